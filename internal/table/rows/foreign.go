package rows

import (
	"sync"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/lake"
)

// Rows returns the rows of a table as the statement sees them. A foreign table's files are looked up once for each statement.
func (a *Access) Rows(table *schema.Table) (*snapshot.Table, error) {
	if table.Kind != schema.Foreign {
		return a.Statement.Rows(table)
	}
	find, _ := a.foreignRows.LoadOrStore(table, sync.OnceValues(func() (*snapshot.Table, error) {
		directory, err := a.Directory(table)
		switch {
		case err != nil:
			return nil, err
		case a.Statement.Settings().LocationIndex:
			return directory.Files(a.Notify)
		}
		return directory.List()
	}))
	return find.(func() (*snapshot.Table, error))()
}

// Directory returns the file or the tree that a foreign table reads.
func (a *Access) Directory(table *schema.Table) (*lake.Directory, error) {
	return a.Locations.Open(a.Env.Context, table, a.Statement.Settings().Workers)
}

// UpdateLocations returns the files of a table, having listed those of a foreign one and replaced its index.
// Unless afresh is set, it reads only the footers of new and changed files.
func (a *Access) UpdateLocations(table *schema.Table, afresh bool) (*snapshot.Table, error) {
	if table.Kind != schema.Foreign {
		return a.Rows(table) // every commit records its files
	}
	directory, err := a.Directory(table)
	if err != nil {
		return nil, err
	}
	return directory.Update(afresh)
}

// ValidateLocations returns how a table's files differ from those that it records.
func (a *Access) ValidateLocations(table *schema.Table) ([]lake.Problem, error) {
	if table.Kind == schema.Foreign {
		directory, err := a.Directory(table)
		if err != nil {
			return nil, err
		}
		return directory.Validate()
	}
	rows, err := a.Rows(table)
	if err != nil {
		return nil, err
	}
	return lake.ValidateManaged(a.Env.Context, rows, a.Statement.DB().TableFolder(table.OID), a.Statement.DB().InUse)
}
