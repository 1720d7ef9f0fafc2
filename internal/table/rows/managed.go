package rows

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/storage/stats"
)

// managed is the source of a table whose files every commit records.
type managed struct {
	access *Access
	table  *schema.Table
}

func (m managed) rows() (*snapshot.Table, error) { return m.access.Statement.Rows(m.table) }

func (m managed) listed() (*snapshot.Table, error) { return m.rows() }

func (m managed) define() error { return nil }

func (m managed) readable() (*snapshot.Table, error) { return m.rows() }

func (m managed) update(bool) (*snapshot.Table, error) { return m.rows() }

func (m managed) Scan() (plan.Source, int64, error) {
	rows, err := m.rows()
	if err != nil {
		return nil, 0, err
	}
	return m.access.Source(m.table, rows), rows.Totals().FileBytes, nil
}

func (m managed) Statistics() *stats.Table {
	rows, err := m.rows()
	if err != nil {
		return nil
	}
	return m.access.statisticsOf(m.table, rows)
}

func (m managed) totals() snapshot.Totals {
	rows, err := m.rows()
	if err != nil {
		return snapshot.Totals{}
	}
	return rows.Totals()
}

func (m managed) validate() ([]lake.Problem, error) {
	rows, err := m.rows()
	if err != nil {
		return nil, err
	}
	db := m.access.Statement.DB()
	return lake.ValidateManaged(m.access.Env.Context, rows, db.TableFolder(m.table.OID), db.InUse)
}
