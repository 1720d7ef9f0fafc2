package pgcatalog

import (
	"context"

	"github.com/winnowdb/winnow/internal/catalog/resolve"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	keys "github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Statement is what the system's relations show of a transaction. See [txn.Statement].
type Statement interface {
	resolve.Scope
	SessionRole() types.OID
	// Rows returns those of a managed table, and reads no folder.
	Rows(table *schema.Table) (*snapshot.Table, error)
	ExportSnapshot() string
	TransactionID(assign bool) int64
	Locks
}

// Locks takes and lists locks. See [txn.Statement].
type Locks interface {
	Patience() lock.Patience
	LockForSession(ctx context.Context, key lock.Advisory, mode lock.Mode, patience lock.Patience) error
	LockForTransaction(ctx context.Context, key lock.Advisory, mode lock.Mode, patience lock.Patience) error
	Unlock(key lock.Advisory, mode lock.Mode) bool
	UnlockAll()
	Locks() []lock.Status
}

type locker func(Locks, context.Context, lock.Advisory, lock.Mode, lock.Patience) error

// Storage finds the files of tables. See [rows.Access].
type Storage interface {
	Rows(table *schema.Table) (*snapshot.Table, error)
	Totals(table *schema.Table) snapshot.Totals
	UpdateLocations(table *schema.Table, afresh bool) (*snapshot.Table, error)
	BuildIndexes(table *schema.Table, wanted func(keys.Definition) bool, onlyMissing bool) error
	ForeignIndexBytes(table *schema.Table, only types.OID) int64
	ValidateLocations(table *schema.Table) ([]lake.Problem, error)
}
