package txn

import (
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/retain"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Target gives out the names of new files and the ids of new rows, for one table.
// A file that does not become part of a commit is removed.
type Target struct {
	txn   *Txn
	table types.OID
}

// Target returns where the transaction's new rows of a table go.
func (s *Statement) Target(table *schema.Table) Target { return Target{s.txn, table.OID} }

// NewFile returns a file for the caller to write as objstore.Batched. The commit syncs it.
func (t Target) NewFile() *snapshot.File {
	db := t.txn.db
	f := snapshot.NewFile(db.TableFolder(t.table), db.lastFileID.Add(1))
	db.versions.Expect(f)
	t.txn.mu.Lock()
	defer t.txn.mu.Unlock()
	t.txn.created = append(t.txn.created, f)
	return f
}

// ReserveRows returns the first of n consecutive row ids.
func (t Target) ReserveRows(n int64) int64 {
	db := t.txn.db
	db.mu.Lock()
	defer db.mu.Unlock()
	first := max(db.nextRowID[t.table], 1)
	db.nextRowID[t.table] = first + n
	return first
}

// InUse reports whether a data file is one that this run of the server has made, or has replaced and not yet removed.
func (db *DB) InUse(file objstore.Ref) bool { return db.versions.Accounts(file) }

// Leases returns what keeps files for readers outside the server.
func (db *DB) Leases() *retain.Leases { return db.versions.Leases }

// Discard has a file that no table lists removed, once no lease holds it.
func (db *DB) Discard(file objstore.Ref) { db.versions.Discard(retain.Single(file)) }

// Files returns the store that holds the files of tables.
func (db *DB) Files() objstore.Store { return db.config.Files }

// TableFolder returns the folder of a table's files, which need not exist.
func (db *DB) TableFolder(table types.OID) objstore.Ref {
	return snapshot.TableFolder(db.Files(), table)
}
