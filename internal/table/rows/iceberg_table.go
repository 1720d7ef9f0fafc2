package rows

import (
	"sync"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/storage/lake/icetable"
	"github.com/winnowdb/winnow/internal/storage/scan"
	"github.com/winnowdb/winnow/internal/storage/stats"
)

// icebergTable is the source of a table whose files another writer's manifests list.
type icebergTable struct {
	access *Access
	table  *schema.Table
	// open and planned do their work once for each statement, which so sees one snapshot.
	open    func() (*lake.Iceberg, error)
	planned func() (*icetable.Listing, error)
}

func newIcebergTable(a *Access, table *schema.Table) *icebergTable {
	t := &icebergTable{access: a, table: table}
	t.open = sync.OnceValues(func() (*lake.Iceberg, error) {
		return a.Locations.OpenIceberg(a.Env.Context, table, a.Statement.Settings().Workers)
	})
	// Sketches are found by the files that they are of.
	t.planned = sync.OnceValues(func() (*icetable.Listing, error) { return t.listing((*lake.Iceberg).Analyzed) })
	return t
}

func (t *icebergTable) listing(isThorough func(*lake.Iceberg) bool) (*icetable.Listing, error) {
	opened, err := t.open()
	if err != nil {
		return nil, err
	}
	listing, err := opened.ForPlanning(isThorough(opened))
	if err == nil && !listing.IsOutline {
		totals := listing.Rows.Totals()
		totals.Rows -= listing.Likely
		opened.Note(totals)
	}
	return listing, opened.Heed(err)
}

func (t *icebergTable) listed() (*snapshot.Table, error) {
	listing, err := t.listing(func(*lake.Iceberg) bool { return true })
	if err != nil {
		return nil, err
	}
	return listing.Rows, nil
}

// exact returns the rows as one of the table's methods gives them, without any that is deleted.
func (t *icebergTable) exact(list func(*lake.Iceberg) (*snapshot.Table, error)) (*snapshot.Table, error) {
	opened, err := t.open()
	if err != nil {
		return nil, err
	}
	rows, err := list(opened)
	if err == nil {
		opened.Note(rows.Totals())
	}
	return rows, opened.Heed(err)
}

func (t *icebergTable) rows() (*snapshot.Table, error) { return t.exact((*lake.Iceberg).Counted) }

func (t *icebergTable) readable() (*snapshot.Table, error) { return t.exact((*lake.Iceberg).Opened) }

// CountRows implements plan.Counter.
func (t *icebergTable) CountRows() (int64, error) {
	rows, err := t.rows()
	if err != nil {
		return 0, t.access.Conceal(t.table, err)
	}
	return rows.Totals().Rows, nil
}

func (t *icebergTable) Scan() (plan.Source, int64, error) {
	opened, err := t.open()
	if err != nil {
		return nil, 0, err
	}
	options := t.access.scanOptions(t.table, snapshot.Empty)
	options.Lister = opened
	options.Conceal = func(err error) error { return t.access.Conceal(t.table, opened.Heed(err)) }
	return struct {
		plan.Source
		plan.Counter
	}{scan.NewSource(options), t}, opened.FileBytes(), nil
}

func (t *icebergTable) Statistics() *stats.Table {
	listing, err := t.planned()
	if err != nil {
		return nil
	}
	opened, _ := t.open() // the listing came from it
	known := t.access.statisticsOf(t.table, listing.Rows).OnRequest(!listing.IsOutline && opened.Analyzed())
	return known.WithDoubt(stats.Doubt{Most: listing.Doubtful, Likely: listing.Likely})
}

func (t *icebergTable) totals() snapshot.Totals { return t.access.Locations.NotedTotals(t.table) }

func (t *icebergTable) define() error {
	_, err := t.listed()
	return err
}

func (t *icebergTable) update(bool) (*snapshot.Table, error) {
	return t.exact((*lake.Iceberg).Update)
}

func (t *icebergTable) validate() ([]lake.Problem, error) {
	opened, err := t.open()
	if err != nil {
		return nil, err
	}
	return opened.Problems()
}
