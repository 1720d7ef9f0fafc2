package txn

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Statement is what one statement sees: a snapshot, under the transaction's earlier changes. The rows
// that it writes show only to later statements, and its definitions at once.
type Statement struct {
	txn *Txn
	// ctx ends the reading of files to find rows in them.
	ctx      context.Context
	settings *settings.Values
	base     *version
	earlier  changes
	// fixes says that this statement chose the snapshot of a REPEATABLE READ transaction.
	fixes bool
	// repeatable says that base is that snapshot.
	repeatable bool

	// catalog is committed under the transaction's own definitions.
	committed, catalog snapshot.Catalog
	// newer is set if catalog may be out of date, and decides rights in its place.
	newer snapshot.Catalog

	// claimed counts the rows that it has asked to claim.
	claimed atomic.Int64

	mu   sync.Mutex
	rows map[types.OID]*snapshot.Table
}

// Statement starts a statement, under the isolation level, read-only mode, search path and lock
// timeout in values. It must be released.
func (t *Txn) Statement(ctx context.Context, values *settings.Values) *Statement {
	s := &Statement{txn: t, ctx: ctx, settings: values, base: t.db.pin(t.fixed), earlier: t.changes}
	if (values.Isolation == settings.RepeatableRead || values.Isolation == settings.Serializable) && t.fixed == nil {
		t.fixed, s.fixes = t.db.pin(s.base), true
	}
	s.committed, s.repeatable = s.base.Catalog, t.fixed != nil
	if t.fixed != nil && t.followsCatalog {
		s.committed = t.db.Catalog()
	} else if t.fixed != nil && !s.fixes {
		s.newer = t.NewestCatalog()
	}
	s.catalog = t.changes.catalogOver(s.committed)
	return s
}

// Release ends the statement's reading, and lets go of the files that only it needed.
func (s *Statement) Release() {
	if s.base != nil {
		s.txn.db.unpin(s.base)
		s.base = nil
	}
}

// ForgetSnapshot leaves the choice of a REPEATABLE READ snapshot to the next statement, if this one
// made it. It is for a statement that has read no rows.
func (s *Statement) ForgetSnapshot() {
	if s.fixes {
		s.txn.db.unpin(s.txn.fixed)
		s.txn.fixed, s.txn.sightings, s.fixes, s.repeatable = nil, nil, false, false
	}
}

// Refresh makes the statement see the newest committed rows, and those that it has written itself.
// It is for DDL, on tables that it has locked against writers.
func (s *Statement) Refresh() {
	older := s.base
	s.base, s.repeatable, s.earlier, s.rows = s.txn.db.pin(nil), false, s.txn.changes, nil
	s.txn.db.unpin(older)
}

// SeeAs makes a statement that has read nothing see the rows that another of its transaction does.
func (s *Statement) SeeAs(other *Statement) {
	own := s.base
	s.base, s.earlier, s.repeatable = s.txn.db.pin(other.base), other.earlier, other.repeatable
	s.committed, s.catalog, s.newer = other.committed, other.catalog, other.newer
	s.txn.db.unpin(own)
}

// DB returns the store.
func (s *Statement) DB() *DB { return s.txn.db }

// Settings returns the values that the statement was started with.
func (s *Statement) Settings() *settings.Values { return s.settings }

// Database returns the OID of the session's database.
func (s *Statement) Database() types.OID { return s.txn.session.database }

// TempSchema returns the name of the session's temporary schema, which exists only once it is needed.
func (s *Statement) TempSchema() string { return s.txn.session.tempSchema }

// Catalog returns the definitions of all databases.
func (s *Statement) Catalog() snapshot.Catalog { return s.catalog }

// Rows returns the rows of a table as the statement sees them. Their files stay until it is released.
func (s *Statement) Rows(table *schema.Table) (*snapshot.Table, error) {
	rows, err := s.allRows(table)
	if err != nil {
		return nil, err
	}
	return rows.Within(table.Only), nil
}

func (s *Statement) allRows(table *schema.Table) (*snapshot.Table, error) {
	d := s.earlier.tables.Get(table.OID)
	if stored := s.base.Catalog.Relation(table.OID); stored != nil && stored.Rewrites != table.Rewrites && (d == nil || !d.truncated) {
		return nil, s.Conflict() // the definition is newer than the snapshot, whose files it does not describe
	}
	if d != nil && d.truncated {
		return d.added, nil
	}
	committed := s.committedRows(table.OID)
	if d == nil {
		return committed, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if rows := s.rows[table.OID]; rows != nil {
		return rows, nil
	}
	rows, err := d.over(committed, s.locate)
	if s.rows == nil {
		s.rows = map[types.OID]*snapshot.Table{}
	}
	s.rows[table.OID] = rows
	return rows, err
}

// WithNewestRows calls use with the rows that the table would have if the transaction committed now.
// Constraints are checked against these.
func (s *Statement) WithNewestRows(table *schema.Table, use func(*snapshot.Table) error) error {
	t := s.txn
	newest := t.db.pin(nil)
	defer t.db.unpin(newest)
	t.mu.Lock()
	d := t.changes.delta(table.OID)
	t.mu.Unlock()
	rows, err := d.over(newest.Rows(table.OID), s.locate)
	if err != nil {
		return err
	}
	return use(rows.Within(table.Only))
}

// WithSeenRows is WithNewestRows, but under REPEATABLE READ it leaves out what others have done since the snapshot.
func (s *Statement) WithSeenRows(table *schema.Table, use func(*snapshot.Table) error) error {
	if !s.repeatable {
		return s.WithNewestRows(table, use)
	}
	if _, err := s.Rows(table); err != nil {
		return err
	}
	s.txn.mu.Lock()
	d := s.txn.changes.delta(table.OID)
	s.txn.mu.Unlock()
	rows, err := d.over(s.committedRows(table.OID), s.locate)
	if err != nil {
		return err
	}
	return use(rows.Within(table.Only))
}

// Only returns those of some rows that have the given ids.
func (s *Statement) Only(rows *snapshot.Table, ids *roaring64.Bitmap) (*snapshot.Table, error) {
	return rows.Only(ids, s.locate)
}

// OwnRows returns the live rows that the transaction has added to a table.
func (s *Statement) OwnRows(table *schema.Table) *snapshot.Table {
	s.txn.mu.Lock()
	defer s.txn.mu.Unlock()
	return s.txn.changes.delta(table.OID).added.Within(table.Only)
}

// ReplaceOwnBatches puts files in place of the transaction's intraday rows in their partitions, which they hold under the same ids.
func (s *Statement) ReplaceOwnBatches(table *schema.Table, files []*snapshot.Partition) {
	s.txn.mu.Lock()
	d := s.txn.changes.delta(table.OID)
	d.laid = nil
	for _, p := range files {
		rest := *d.added.Partition(p.Key)
		rest.Batches = nil
		d.added = d.added.With(&rest)
	}
	s.txn.changes.tables = s.txn.changes.tables.Set(table.OID, &d)
	s.txn.mu.Unlock()
	s.Append(table, files)
}

// RequireWritable refuses a command in a transaction that is read-only or serializable.
func (s *Statement) RequireWritable(command string) error {
	switch {
	case s.settings.ReadOnly:
		return pgerr.New(pgerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
	case s.settings.Isolation == settings.Serializable:
		return pgerr.Unsupported("%s in a SERIALIZABLE transaction", command).
			WithHint("Write under REPEATABLE READ, with SELECT FOR UPDATE or LOCK TABLE where a write depends on other rows.")
	}
	return nil
}

// NewOID returns an OID that nothing else has had.
func (s *Statement) NewOID() types.OID { return types.OID(s.txn.db.lastOID.Add(1)) }

// Define adds a definition, or replaces the one with its OID. The caller holds the locks for that.
func (s *Statement) Define(object schema.Object) { s.setCatalog(s.catalog.Put(object)) }

// Drop removes a definition, and with a table its rows. The caller holds the locks for that.
func (s *Statement) Drop(oid types.OID) { s.setCatalog(s.catalog.Remove(oid)) }

func (s *Statement) setCatalog(catalog snapshot.Catalog) {
	s.catalog = catalog
	s.txn.changes.catalogBefore, s.txn.changes.catalogAfter = s.committed, catalog
}

// Append adds files and batches to a table that has been locked for writing.
func (s *Statement) Append(table *schema.Table, added []*snapshot.Partition) {
	s.txn.mu.Lock()
	defer s.txn.mu.Unlock()
	d, _ := s.txn.changes.delta(table.OID).edited(func(rows *snapshot.Table) (*snapshot.Table, error) {
		for _, p := range added {
			rows = rows.Append(p)
		}
		return rows, nil
	})
	s.txn.changes.tables = s.txn.changes.tables.Set(table.OID, d)
}

// Delete deletes rows that have been claimed.
func (s *Statement) Delete(table *schema.Table, ids *roaring64.Bitmap) error {
	if ids.IsEmpty() {
		return nil
	}
	s.txn.mu.Lock()
	defer s.txn.mu.Unlock()
	d, err := s.txn.changes.delta(table.OID).edited(func(rows *snapshot.Table) (*snapshot.Table, error) {
		return rows.DeleteNear(s.txn.expected[table.OID], ids, s.locate)
	})
	if err == nil {
		d.deleted, d.near = roaring64.Or(d.deleted, ids), s.txn.expected[table.OID]
		s.txn.changes.tables = s.txn.changes.tables.Set(table.OID, d)
	}
	return err
}

// AlreadyDeleted returns those of ids that the transaction, this statement included, has deleted.
func (s *Statement) AlreadyDeleted(table *schema.Table, ids *roaring64.Bitmap) *roaring64.Bitmap {
	s.txn.mu.Lock()
	defer s.txn.mu.Unlock()
	return roaring64.And(ids, s.txn.changes.delta(table.OID).deleted)
}

// Truncate deletes all rows of a table that has been locked against all other use.
func (s *Statement) Truncate(table *schema.Table) {
	d := noDelta
	d.truncated = true
	s.txn.changes.tables = s.txn.changes.tables.Set(table.OID, &d)
}

// TransactionID returns the number by which clients tell the transaction from others, or zero if it has none and is not to be
// given one. Nothing stores it. The numbers follow the clock, so that they rise across restarts too.
func (s *Statement) TransactionID(assign bool) int64 {
	t := s.txn
	t.mu.Lock()
	defer t.mu.Unlock()
	for t.id == 0 && (assign || t.changes != changes{}) {
		last := t.db.lastTransactionID.Load()
		if next := max(last+1, time.Now().UnixMicro()); t.db.lastTransactionID.CompareAndSwap(last, next) {
			t.id = next
		}
	}
	return t.id
}
