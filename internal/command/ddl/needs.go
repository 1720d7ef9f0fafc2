package ddl

import (
	"context"

	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Definitions is the catalog that a statement sees and changes. See [txn.Statement].
type Definitions interface {
	Catalog() snapshot.Catalog
	NewOID() types.OID
	Define(object schema.Object)
	Drop(oid types.OID)
	Truncate(table *schema.Table)
	Refresh()
}

// Caller is who runs a statement, and where. See [txn.Statement].
type Caller interface {
	Database() types.OID
	Settings() *settings.Values
	Rights() auth.Rights
	SessionRole() types.OID
	RequireWritable(command string) error
	TempSchema() string
}

// Locks keeps other transactions from what a statement changes. See [txn.Statement].
type Locks interface {
	Patience() lock.Patience
	LockObject(ctx context.Context, oid types.OID, mode lock.Mode, patience lock.Patience) error
	LockName(ctx context.Context, path schema.Path) error
	ForgetSnapshot()
}

// Storage keeps a table's files in step with its definition. See [rows.Access].
type Storage interface {
	Rows(table *schema.Table) (*snapshot.Table, error)
	Each(node *plan.Scan, rows *snapshot.Table, visit func(*vector.Batch) error) error
	BuildIndexes(table *schema.Table, wanted func(index.Definition) bool, onlyMissing bool) error
	UpdateLocations(table *schema.Table, afresh bool) (*snapshot.Table, error)
}
