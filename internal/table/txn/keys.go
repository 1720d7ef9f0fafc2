package txn

import (
	"context"
	"iter"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Writers of one key keep out of each other's way in two ways. A small write reserves the hashes of its values. A load,
// whose hashes might not fit in memory, shows its uncommitted rows instead. Each does so before it looks at the
// reservations and loads of others, so of two writes with a value in common at least one sees the other, and waits.
// Writes with no value in common never wait, whatever their size.

// KeyCheck is a search for the rows that are in the way of some values of a key.
type KeyCheck struct {
	Table *schema.Table
	Key   schema.Constraint
	// Intent is that with which those rows are claimed. With lock.Observing they are not.
	Intent lock.Intent
	// Probe searches the newest rows. It may be called again.
	Probe func(newest *snapshot.Table) (KeyConflicts, error)
}

// KeyConflicts is what a probe found.
type KeyConflicts struct {
	Rows *roaring64.Bitmap
	// Unwritten has the hashes of the values that will therefore not be written, and need not stay reserved.
	Unwritten map[uint64]bool
	// Within, unless nil, has the keys of the partitions that the rows lie in.
	Within []string
}

// resource names the table too, since the copy of one keeps the OIDs of its keys.
func (c KeyCheck) resource() lock.Resource {
	return lock.Resource{Object: uint32(c.Table.OID), Part: "key " + strconv.Itoa(int(c.Key.OID))}
}

// HoldKeys waits until the transaction alone may write the values that have the given hashes, and probes. If another
// transaction is changing a row that was found, it lets go of the values, waits and starts again. The rows that it returns are live.
func (s *Statement) HoldKeys(ctx context.Context, check KeyCheck, hashes []uint64) (*roaring64.Bitmap, error) {
	t := s.txn
	t.locking.Lock()
	defer t.locking.Unlock()
	for mark := t.locks.Mark(); ; {
		if err := t.locks.Reserve(ctx, check.resource(), hashes, s.Patience()); err != nil {
			return nil, err
		}
		found, settled, err := s.probe(ctx, check, t.db.loads.ofOthers(t, check.resource()))
		if settled && len(found.Unwritten) > 0 {
			t.locks.Unreserve(mark, found.Unwritten)
		}
		if settled || err != nil {
			return found.Rows, err
		}
		t.locks.ReleaseTo(mark)
		if err := t.locks.Await(ctx, rowsOf(check.Table.OID), found.Rows, check.Intent, s.Patience()); err != nil {
			return nil, err
		}
	}
}

// HoldLoad is HoldKeys for the values of rows that the transaction has just added. hashes yields theirs, some at a time.
func (s *Statement) HoldLoad(ctx context.Context, check KeyCheck, added *snapshot.Table, hashes iter.Seq2[[]uint64, error]) (*roaring64.Bitmap, error) {
	t, rows := s.txn, rowsOf(check.Table.OID)
	t.locking.Lock()
	defer t.locking.Unlock()
	for shown, mark := len(t.loads), t.locks.Mark(); ; {
		// Whoever meets one of the rows waits for this claim.
		if err := t.locks.Claim(ctx, rows, added.RowIDs(), lock.Rekeying, lock.NoWait); err != nil {
			return nil, err
		}
		mine := &load{txn: t, key: check.resource(), rows: added}
		t.loads = append(t.loads, mine)
		earlier := t.db.loads.add(mine)
		reserved, err := s.firstReserved(ctx, check, hashes)
		if err != nil {
			return nil, err
		}
		found, settled := KeyConflicts{Rows: roaring64.New()}, false
		if reserved == nil {
			if found, settled, err = s.probe(ctx, check, earlier); settled || err != nil {
				return found.Rows, err
			}
		}
		t.withdrawLoads(shown)
		t.locks.ReleaseTo(mark)
		if err := t.locks.AwaitUnreserved(ctx, check.resource(), reserved, s.Patience()); err != nil {
			return nil, err
		}
		if err := t.locks.Await(ctx, rows, found.Rows, check.Intent, s.Patience()); err != nil {
			return nil, err
		}
	}
}

// firstReserved returns some hashes of which another transaction has reserved at least one, or nil.
func (s *Statement) firstReserved(ctx context.Context, check KeyCheck, hashes iter.Seq2[[]uint64, error]) ([]uint64, error) {
	if !s.txn.locks.OthersReserve(check.resource()) {
		return nil, nil
	}
	for some, err := range hashes {
		if err == nil {
			err = s.txn.locks.AwaitUnreserved(ctx, check.resource(), some, lock.NoWait)
		}
		if pgerr.Is(err, pgerr.LockNotAvailable) {
			return slices.Clone(some), nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// probe searches the newest rows and some loads. It reports whether what it found is settled: no other transaction is
// changing those rows, or has since.
func (s *Statement) probe(ctx context.Context, check KeyCheck, loads []*load) (found KeyConflicts, settled bool, err error) {
	err = s.WithNewestRows(check.Table, func(rows *snapshot.Table) (err error) {
		for _, l := range loads {
			for p := range l.rows.Partitions() {
				rows = rows.Append(p)
			}
		}
		found, err = check.Probe(rows)
		return err
	})
	switch {
	case err != nil && ctx.Err() == nil && slices.ContainsFunc(loads, func(l *load) bool { return l.withdrawn.Load() }):
		return KeyConflicts{Rows: roaring64.New()}, false, nil // its files may have gone
	case err != nil:
		return found, false, err
	case found.Rows.IsEmpty():
		return found, true, nil
	}
	s.txn.expectRows(check.Table.OID, found.Within)
	settled, err = s.settle(ctx, check, found.Rows)
	return found, settled, err
}

func (s *Statement) settle(ctx context.Context, check KeyCheck, ids *roaring64.Bitmap) (settled bool, err error) {
	request := s.txn.locks.Claim
	if check.Intent == lock.Observing {
		request = s.txn.locks.Await
	}
	if err := request(ctx, rowsOf(check.Table.OID), ids, check.Intent, lock.NoWait); pgerr.Is(err, pgerr.LockNotAvailable) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return s.allLive(s.WithNewestRows, check.Table, ids)
}

func (s *Statement) allLive(with func(*schema.Table, func(*snapshot.Table) error) error, table *schema.Table, ids *roaring64.Bitmap) (all bool, err error) {
	s.txn.mu.Lock()
	near := s.txn.expected[table.OID]
	s.txn.mu.Unlock()
	err = with(table, func(rows *snapshot.Table) error {
		for _, part := range []*snapshot.Table{rows.Among(near), rows} {
			live, err := part.CountLive(ids, s.locate)
			if all = live == int64(ids.GetCardinality()); all || err != nil {
				return err
			}
		}
		return nil
	})
	return all, err
}

// maxExpected is how many partitions of a table are worth looking in first.
const maxExpected = 64

// expectRows notes partitions in which rows have been found that the transaction may go on to change.
func (t *Txn) expectRows(table types.OID, partitions []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if partitions == nil || len(t.expected[table])+len(partitions) > maxExpected {
		return
	}
	if t.expected == nil {
		t.expected = map[types.OID][]string{}
	}
	t.expected[table] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.expected[table], partitions))))
}

// load is fresh rows that a transaction has added and not yet committed, as the other writers of one key see them.
type load struct {
	txn       *Txn
	key       lock.Resource
	rows      *snapshot.Table
	withdrawn atomic.Bool
}

// loadList holds the loads of all transactions.
type loadList struct {
	mu    sync.Mutex
	loads []*load
}

// add returns the earlier loads that other transactions have for the same key.
func (list *loadList) add(l *load) []*load {
	list.mu.Lock()
	defer list.mu.Unlock()
	list.loads = append(list.loads, l)
	return list.matching(l.txn, l.key)
}

func (list *loadList) ofOthers(t *Txn, key lock.Resource) []*load {
	list.mu.Lock()
	defer list.mu.Unlock()
	return list.matching(t, key)
}

func (list *loadList) matching(except *Txn, key lock.Resource) (loads []*load) {
	for _, l := range list.loads {
		if l.txn != except && l.key == key {
			loads = append(loads, l)
		}
	}
	return loads
}

// withdrawLoads hides all but the transaction's first few loads. It comes before their files and claims go.
func (t *Txn) withdrawLoads(kept int) {
	if len(t.loads) == kept {
		return
	}
	for _, l := range t.loads[kept:] {
		l.withdrawn.Store(true)
	}
	t.loads = t.loads[:kept]
	list := &t.db.loads
	list.mu.Lock()
	defer list.mu.Unlock()
	list.loads = slices.DeleteFunc(list.loads, func(l *load) bool { return l.withdrawn.Load() })
}
