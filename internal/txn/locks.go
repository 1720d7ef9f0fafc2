package txn

import (
	"context"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/lock"
	"github.com/winnowdb/winnow/internal/pgerr"
	"github.com/winnowdb/winnow/internal/schema"
	"github.com/winnowdb/winnow/internal/snapshot"
	"github.com/winnowdb/winnow/internal/types"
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
	redefined := db.newest.Catalog.Object(table.OID) != s.committed.Object(table.OID)
	overtaken := db.barriers[table.OID] > s.base.number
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
	if stale && s.txn.db.catalog() != s.committed {
		return s.retry()
	}
	return nil
}

func rowsOf(table *schema.Table) lock.Resource {
	return lock.Resource{Object: uint32(table.OID), Part: "rows"}
}

// ClaimRows waits until the transaction alone may change the given rows, which the statement sees.
// If another has changed one since, it fails with [ErrRetry], or under REPEATABLE READ with 40001.
func (s *Statement) ClaimRows(ctx context.Context, table *schema.Table, ids *roaring64.Bitmap) error {
	if err := s.claim(ctx, rowsOf(table), ids); err != nil {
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

// Conflict returns the error for having met a row that was changed after the statement's snapshot.
func (s *Statement) Conflict() error {
	if s.txn.fixed != nil {
		return pgerr.New(pgerr.SerializationFailure, "could not serialize access due to concurrent update")
	}
	return ErrRetry
}

// Sees reports whether all the given rows are among the statement's.
func (s *Statement) Sees(table *schema.Table, ids *roaring64.Bitmap) (bool, error) {
	rows, err := s.Rows(table)
	if err != nil {
		return false, err
	}
	live, err := rows.CountLive(ids, s.txn.db.locate)
	return live == int64(ids.GetCardinality()), err
}

// AwaitRows waits until no other transaction claims any of the rows.
func (s *Statement) AwaitRows(ctx context.Context, table *schema.Table, ids *roaring64.Bitmap) error {
	s.txn.locking.Lock()
	defer s.txn.locking.Unlock()
	return s.txn.locks.Await(ctx, rowsOf(table), ids, s.Patience())
}

// ClaimKeys waits until the transaction alone may write the values of a key that have the given
// hashes. With nil it claims all values.
func (s *Statement) ClaimKeys(ctx context.Context, key schema.Constraint, hashes *roaring64.Bitmap) error {
	resource, mode := lock.Resource{Object: uint32(key.OID), Part: "keys"}, lock.RowExclusive
	if hashes == nil {
		mode = lock.Exclusive
	}
	if _, err := s.acquire(ctx, resource, mode, s.Patience()); err != nil || hashes == nil {
		return err
	}
	return s.claim(ctx, resource, hashes)
}

func (s *Statement) claim(ctx context.Context, resource lock.Resource, numbers *roaring64.Bitmap) error {
	s.txn.locking.Lock()
	defer s.txn.locking.Unlock()
	return s.txn.locks.Claim(ctx, resource, numbers, s.Patience())
}
