package ddl

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/storage/index"
)

// Storage keeps a table's files in step with its definition. See [rows.Access].
type Storage interface {
	Rows(table *schema.Table) (*snapshot.Table, error)
	Scan(node *plan.Scan, rows *snapshot.Table) (plan.Morsels, error)
	Workers(count int) flow.Workers
	BuildIndexes(table *schema.Table, wanted func(index.Definition) bool, onlyMissing bool) error
	DefineLocations(table *schema.Table) error
}
