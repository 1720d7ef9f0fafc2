package txn

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Patience returns the statement's lock timeout.
func (s *Statement) Patience() lock.Patience { return lock.Patience(s.settings.LockTimeout) }

// acquire takes a lock, and reports whether the transaction did not have it before.
func (s *Statement) acquire(ctx context.Context, resource lock.Resource, mode lock.Mode, patience lock.Patience) (bool, error) {
	t := s.txn
	t.locking.Lock()
	defer t.locking.Unlock()
	mark := t.locks.Mark()
	err := t.locks.Lock(ctx, resource, mode, patience)
	if table := types.OID(resource.Object); err == nil && resource.Part == "" && mode >= lock.Share && !slices.Contains(t.barriers, table) {
		t.barriers = append(t.barriers, table)
	}
	return t.locks.Mark() != mark, err
}

// retry returns ErrRetry, having made sure that the next statement sees the newest definitions.
func (s *Statement) retry() error {
	s.txn.followsCatalog = true
	s.ForgetSnapshot()
	return ErrRetry
}

// LockRows locks a table so that its rows can be written or claimed. It is best called before the
// statement reads any input: it fails with [ErrRetry] if the table was changed by one who locked out writers.
// addsOnly says that the statement will change or lock none of the rows that are there.
func (s *Statement) LockRows(ctx context.Context, table *schema.Table, mode lock.Mode, addsOnly bool) error {
	fresh, err := s.acquire(ctx, lock.Resource{Object: uint32(table.OID)}, mode, s.Patience())
	if err != nil {
		return err
	}
	db := s.txn.db
	db.mu.Lock()
	redefined := db.versions.Newest().Catalog.Object(table.OID) != s.committed.Object(table.OID)
	overtaken := db.barriers[table.OID] > s.base.Number
	truncated := db.truncations[table.OID] > s.base.Number
	db.mu.Unlock()
	if fresh && (redefined || overtaken && (s.txn.fixed == nil || s.fixes)) {
		return s.retry()
	}
	if truncated && s.repeatable {
		return s.acceptTruncation(table.OID, addsOnly)
	}
	return nil
}

// LockObject locks an object on behalf of DDL. It fails with [ErrRetry] unless the statement's
// definitions, all of them, are the newest as of when the lock was granted.
func (s *Statement) LockObject(ctx context.Context, oid types.OID, mode lock.Mode, patience lock.Patience) error {
	return s.lockDefinition(ctx, lock.Resource{Object: uint32(oid)}, mode, patience)
}

// LockName is LockObject for a name that is about to be taken.
func (s *Statement) LockName(ctx context.Context, path schema.Path) error {
	return s.lockDefinition(ctx, lock.Resource{Part: snapshot.PathKey(path)}, lock.AccessExclusive, s.Patience())
}

func (s *Statement) lockDefinition(ctx context.Context, resource lock.Resource, mode lock.Mode, patience lock.Patience) error {
	fresh, err := s.acquire(ctx, resource, mode, patience)
	if err != nil {
		return err
	}
	stale := fresh || s.txn.fixed != nil && !s.txn.followsCatalog
	s.txn.followsCatalog = true
	if stale && s.txn.db.Catalog() != s.committed {
		return s.retry()
	}
	return nil
}

func rowsOf(table types.OID) lock.Resource {
	return lock.Resource{Object: uint32(table), Part: "rows"}
}

// ClaimRows waits until the transaction may lock or change the given rows, which the statement sees.
// If another has changed one since, it fails with [ErrRetry], or under REPEATABLE READ with 40001.
func (s *Statement) ClaimRows(ctx context.Context, table *schema.Table, ids *roaring64.Bitmap, intent lock.Intent, patience lock.Patience) error {
	s.claimed.Add(int64(ids.GetCardinality()))
	s.txn.locking.Lock()
	err := s.txn.locks.Claim(ctx, rowsOf(table.OID), ids, intent, patience)
	s.txn.locking.Unlock()
	if err != nil {
		return err
	}
	db := s.txn.db
	newest := db.pin(nil)
	defer db.unpin(newest)
	seen, now := s.base.Rows(table.OID), newest.Rows(table.OID)
	if seen == now {
		return nil
	}
	// The transaction's own rows are in neither, and cannot have been changed.
	before, err := seen.CountLive(ids, s.locate)
	if err != nil {
		return err
	}
	after, err := now.CountLive(ids, s.locate)
	if err != nil || after == before {
		return err
	}
	return s.Conflict()
}

// HoldRows is ClaimRows for rows that may be newer than the statement's. If another transaction has changed one before it could
// be claimed, it returns some of the ids that include all such, and otherwise nil.
func (s *Statement) HoldRows(ctx context.Context, table *schema.Table, ids *roaring64.Bitmap, intent lock.Intent) (unsure *roaring64.Bitmap, err error) {
	s.txn.locking.Lock()
	// What the transaction holds already, no one has been able to take away.
	if unsure = s.txn.locks.Unclaimed(rowsOf(table.OID), ids, intent); !unsure.IsEmpty() {
		err = s.txn.locks.Claim(ctx, rowsOf(table.OID), unsure, intent, s.Patience())
	}
	s.txn.locking.Unlock()
	if err != nil || unsure.IsEmpty() {
		return nil, err
	}
	s.claimed.Add(int64(unsure.GetCardinality()))
	if live, err := s.allLive(s.WithNewestRows, table, unsure); live || err != nil {
		return nil, err
	}
	return unsure, nil
}

// NoteReplaced says that the new rows from first on replace the given ones, which have been claimed. A zero replaces none.
func (s *Statement) NoteReplaced(table *schema.Table, replaced []int64, first int64) {
	s.txn.locking.Lock()
	defer s.txn.locking.Unlock()
	s.txn.locks.Replace(rowsOf(table.OID), replaced, first)
}

// Unlocked implements function.RowLocks.
func (s *Statement) Unlocked(table types.OID, strength uint8, rows, free []int64) {
	ids := roaring64.New()
	for _, id := range rows {
		ids.Add(uint64(id))
	}
	held := s.txn.locks.Unavailable(rowsOf(table), ids, lock.Intent(strength))
	for i, id := range rows {
		if free[i] = 1; held.Contains(uint64(id)) {
			free[i] = 0
		}
	}
}

// Blockers returns the process ids of the sessions that a session is waiting for.
func (db *DB) Blockers(processID int32) []int32 { return db.locks.Blockers(processID) }

// Claimed returns how many rows the statement has asked to claim.
func (s *Statement) Claimed() int64 { return s.claimed.Load() }

// Conflict returns the error for having met a row that was changed after the statement's snapshot.
func (s *Statement) Conflict() error {
	if s.txn.fixed != nil {
		return pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent update")
	}
	return ErrRetry
}

// RequireSeen fails under REPEATABLE READ, with 40001, unless all the given rows are in the snapshot, or the transaction's own.
func (s *Statement) RequireSeen(table *schema.Table, ids *roaring64.Bitmap) error {
	if s.txn.fixed == nil {
		return nil
	}
	seen, err := s.allLive(s.WithSeenRows, table, ids)
	if err == nil && !seen {
		return s.Conflict()
	}
	return err
}

// PledgeParents waits until no other transaction is giving one of a table's groups another parent.
// parents maps the hash of each group to that of its parent.
func (s *Statement) PledgeParents(ctx context.Context, table *schema.Table, parents map[uint64]uint64) error {
	s.txn.locking.Lock()
	defer s.txn.locking.Unlock()
	return s.txn.locks.Pledge(ctx, lock.Resource{Object: uint32(table.OID), Part: "groups"}, parents, s.Patience())
}

// Locks lists those of all sessions.
func (s *Statement) Locks() []lock.Status { return s.txn.db.locks.List() }
