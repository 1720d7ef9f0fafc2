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
func (s *Statement) LockRows(ctx context.Context, table *schema.Table, mode lock.Mode) error {
	fresh, err := s.acquire(ctx, lock.Resource{Object: uint32(table.OID)}, mode, s.Patience())
	if err != nil || !fresh {
		return err
	}
	db := s.txn.db
	db.mu.Lock()
	redefined := db.versions.Newest().Catalog.Object(table.OID) != s.committed.Object(table.OID)
	overtaken := db.barriers[table.OID] > s.base.Number
	db.mu.Unlock()
	if redefined || overtaken && (s.txn.fixed == nil || s.fixes) {
		return s.retry()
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

// ClaimRows waits until the transaction alone may change the given rows, which the statement sees.
// If another has changed one since, it fails with [ErrRetry], or under REPEATABLE READ with 40001.
func (s *Statement) ClaimRows(ctx context.Context, table *schema.Table, ids *roaring64.Bitmap, patience lock.Patience) error {
	s.claimed.Add(int64(ids.GetCardinality()))
	s.txn.locking.Lock()
	err := s.txn.locks.Claim(ctx, rowsOf(table.OID), ids, patience)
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
	before, err := seen.CountLive(ids, db.locate)
	if err != nil {
		return err
	}
	after, err := now.CountLive(ids, db.locate)
	if err != nil || after == before {
		return err
	}
	return s.Conflict()
}

// Unlocked implements function.RowLocks.
func (s *Statement) Unlocked(table types.OID, rows, free []int64) {
	ids := roaring64.New()
	for _, id := range rows {
		ids.Add(uint64(id))
	}
	held := s.txn.locks.ClaimedByOthers(rowsOf(table), ids)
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

// RequireSeen fails under REPEATABLE READ, with 40001, unless all the given rows are among the statement's.
func (s *Statement) RequireSeen(table *schema.Table, ids *roaring64.Bitmap) error {
	if s.txn.fixed == nil {
		return nil
	}
	rows, err := s.Rows(table)
	if err != nil {
		return err
	}
	live, err := rows.CountLive(ids, s.txn.db.locate)
	if err == nil && live != int64(ids.GetCardinality()) {
		return s.Conflict()
	}
	return err
}

// HoldKeys waits until the transaction alone may write the values of a key that have the given hashes,
// or with nil all values, and then calls probe, which returns the ids of the newest rows that are in
// its way. If another transaction is changing one of those, HoldKeys lets go of the values, waits and starts again.
// Otherwise it returns the ids, and with claim it has claimed those rows, which are still live.
func (s *Statement) HoldKeys(ctx context.Context, table *schema.Table, key schema.Constraint, hashes *roaring64.Bitmap, claim bool,
	probe func(newest *snapshot.Table) (*roaring64.Bitmap, error)) (ids *roaring64.Bitmap, err error) {
	t := s.txn
	t.locking.Lock()
	defer t.locking.Unlock()
	for mark := t.locks.Mark(); ; {
		if err := s.claimKeys(ctx, key, hashes); err != nil {
			return nil, err
		}
		err = s.WithNewestRows(table, func(newest *snapshot.Table) (err error) {
			ids, err = probe(newest)
			return err
		})
		if err != nil || ids.IsEmpty() {
			return ids, err
		}
		if settled, err := s.settle(ctx, table, ids, claim); settled || err != nil {
			return ids, err
		}
		t.locks.ReleaseTo(mark)
		if err := t.locks.Await(ctx, rowsOf(table.OID), ids, s.Patience()); err != nil {
			return nil, err
		}
	}
}

func (s *Statement) claimKeys(ctx context.Context, key schema.Constraint, hashes *roaring64.Bitmap) error {
	resource := lock.Resource{Object: uint32(key.OID), Part: "keys"}
	if hashes == nil {
		return s.txn.locks.Lock(ctx, resource, lock.Exclusive, s.Patience())
	}
	if err := s.txn.locks.Lock(ctx, resource, lock.RowExclusive, s.Patience()); err != nil {
		return err
	}
	return s.txn.locks.Claim(ctx, resource, hashes, s.Patience())
}

// settle reports whether no other transaction is changing the rows, or has since they were found.
func (s *Statement) settle(ctx context.Context, table *schema.Table, ids *roaring64.Bitmap, claim bool) (settled bool, err error) {
	if claim {
		err = s.txn.locks.Claim(ctx, rowsOf(table.OID), ids, lock.NoWait)
	}
	if pgerr.Is(err, pgerr.LockNotAvailable) || s.txn.locks.Contested(rowsOf(table.OID), ids) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	err = s.WithNewestRows(table, func(newest *snapshot.Table) error {
		live, err := newest.CountLive(ids, s.txn.db.locate)
		settled = live == int64(ids.GetCardinality())
		return err
	})
	return settled, err
}

// PledgeParents waits until no other transaction is giving one of a table's groups another parent.
// parents maps the hash of each group to that of its parent.
func (s *Statement) PledgeParents(ctx context.Context, table *schema.Table, parents map[uint64]uint64) error {
	s.txn.locking.Lock()
	defer s.txn.locking.Unlock()
	return s.txn.locks.Pledge(ctx, lock.Resource{Object: uint32(table.OID), Part: "groups"}, parents, s.Patience())
}
