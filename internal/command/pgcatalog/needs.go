package pgcatalog

import (
	"github.com/winnowdb/winnow/internal/catalog/resolve"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Statement is what the system's relations show of a transaction. See [txn.Statement].
type Statement interface {
	resolve.Scope
	SessionRole() types.OID
	// Rows returns those of a managed table, and reads no folder.
	Rows(table *schema.Table) (*snapshot.Table, error)
	ExportSnapshot() string
}

// Storage finds the files of tables. See [rows.Access].
type Storage interface {
	Rows(table *schema.Table) (*snapshot.Table, error)
	Totals(table *schema.Table) snapshot.Totals
	UpdateLocations(table *schema.Table, afresh bool) (*snapshot.Table, error)
	ValidateLocations(table *schema.Table) ([]lake.Problem, error)
}
