package maintain

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/table/progress"
)

// Job is one statement of no session, in which a table is merged or analyzed.
type Job struct {
	Statement Statement
	Storage   Storage
	// End releases the statement, and removes the files that it has not committed.
	End func()
}

// Statement is a snapshot that a merge can commit over. See [txn.Statement].
type Statement interface {
	Catalog() snapshot.Catalog
	Settings() *settings.Values
	CommitMerge(table *schema.Table, inputs, outputs []*snapshot.Partition) error
}

// Storage reads and writes a table's files. See [rows.Access].
type Storage interface {
	Rows(table *schema.Table) (*snapshot.Table, error)
	Rewrite(table *schema.Table, inputs []*snapshot.Partition, workers int, task *progress.Task) ([]*snapshot.Partition, error)
	BuildIndexes(table *schema.Table, wanted func(index.Definition) bool, onlyMissing bool) error
	UpdateLocations(table *schema.Table, afresh bool) (*snapshot.Table, error)
	ScanWhole(table *schema.Table, partition *snapshot.Partition, file *snapshot.File) (plan.Morsels, error)
	Workers(count int) flow.Workers
	Room() stats.Room
	Statistics(table *schema.Table) *stats.Table
}
