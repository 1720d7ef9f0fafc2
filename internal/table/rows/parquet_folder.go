package rows

import (
	"sync"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/storage/scan"
	"github.com/winnowdb/winnow/internal/storage/stats"
)

// parquetFolder is the source of a table of Parquet files that other programs write.
type parquetFolder struct {
	access *Access
	table  *schema.Table
	// directory and listing do their work once for each statement.
	directory func() (*lake.Directory, error)
	listing   func() (*lake.Listing, error)
}

// newParquetFolder takes any survey of the files that the statement has made.
func newParquetFolder(a *Access, table *schema.Table, survey *lake.Survey) *parquetFolder {
	p, values := &parquetFolder{access: a, table: table}, a.Statement.Settings()
	p.directory = sync.OnceValues(func() (*lake.Directory, error) {
		return a.Locations.Open(a.Env.Context, table, values.Workers, a.NotifierFor(table))
	})
	p.listing = sync.OnceValues(func() (*lake.Listing, error) {
		directory, err := p.directory()
		switch {
		case err != nil:
			return nil, err
		case values.LocationIndex && !table.IsTransient():
			return directory.Listing()
		}
		return directory.List(survey)
	})
	return p
}

func (p *parquetFolder) rows() (*snapshot.Table, error) {
	listing, err := p.listing()
	if err != nil {
		return nil, err
	}
	return listing.Known(), nil
}

func (p *parquetFolder) readable() (*snapshot.Table, error) {
	if p.table.ManualRefresh {
		return p.rows()
	}
	listing, err := p.listing()
	if err != nil {
		return nil, err
	}
	return listing.Current(nil)
}

func (p *parquetFolder) listed() (*snapshot.Table, error) { return p.rows() }

func (p *parquetFolder) Scan() (plan.Source, int64, error) {
	listing, err := p.listing()
	if err != nil {
		return nil, 0, err
	}
	options := p.access.scanOptions(p.table, listing.Known())
	if !p.table.ManualRefresh {
		options.Lister = listing
	} else if directory, err := p.directory(); err == nil {
		options.Check = directory.Check
	}
	// This hides Summarize: an answer from the index alone would not notice a file that has changed.
	return struct{ plan.Source }{scan.NewSource(options)}, options.Rows.Totals().FileBytes, nil
}

func (p *parquetFolder) Statistics() *stats.Table {
	rows, err := p.rows()
	if err != nil {
		return nil
	}
	directory, _ := p.directory() // the rows came from it
	return p.access.statisticsOf(p.table, rows).OnRequest(directory.Analyzed())
}

func (p *parquetFolder) totals() snapshot.Totals {
	if directory, err := p.directory(); err == nil {
		if rows, err := directory.Indexed(); err == nil {
			return rows.Totals()
		}
	}
	return snapshot.Totals{}
}

func (p *parquetFolder) define() error {
	_, err := p.update(false)
	return err
}

func (p *parquetFolder) update(afresh bool) (*snapshot.Table, error) {
	directory, err := p.directory()
	if err != nil {
		return nil, err
	}
	return directory.Update(afresh)
}

func (p *parquetFolder) validate() ([]lake.Problem, error) {
	directory, err := p.directory()
	if err != nil {
		return nil, err
	}
	return directory.Validate()
}
