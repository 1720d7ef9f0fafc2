package define

import (
	"context"

	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Definitions is the catalog that a statement sees and changes. See [txn.Statement].
type Definitions interface {
	Catalog() snapshot.Catalog
	NewOID() types.OID
	Define(object schema.Object)
	Drop(oid types.OID)
	Truncate(table *schema.Table)
	Refresh()
	ShareRows(ctx context.Context, table *schema.Table, rows *snapshot.Table) error
	ShareSequence(copied, original *schema.Table)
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
