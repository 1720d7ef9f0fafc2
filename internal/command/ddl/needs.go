package ddl

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Storage keeps a table's files in step with its definition. See [rows.Access].
type Storage interface {
	Rows(table *schema.Table) (*snapshot.Table, error)
	Each(node *plan.Scan, rows *snapshot.Table, visit func(*vector.Batch) error) error
	BuildIndexes(table *schema.Table, wanted func(index.Definition) bool, onlyMissing bool) error
	UpdateLocations(table *schema.Table, afresh bool) (*snapshot.Table, error)
}
