package modify

import (
	"bytes"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// claim claims the rows that a batch names, and returns the part of it that takes effect.
func (w *writer) claim(rows *vector.Batch) (*vector.Batch, error) {
	column, ids := rows.Columns[0], roaring64.New()
	for row, id := range column.Ints {
		if !column.IsNull(row) {
			ids.Add(uint64(id))
		}
	}
	if w.node.Kind == plan.Lock {
		return rows, w.lock(ids)
	}
	if err := w.claimToChange(rows, ids); err != nil {
		return nil, err
	}

	gone := w.env.Changes.AlreadyDeleted(w.table, ids)
	w.firsts = w.firsts[:0]
	w.mu.Lock()
	for row, id := range column.Ints {
		if !gone.Contains(uint64(id)) && w.replaced.CheckedAdd(uint64(id)) {
			w.firsts = append(w.firsts, uint32(row))
		}
	}
	w.mu.Unlock()
	if len(w.firsts) == rows.Rows {
		return rows, nil
	}
	w.kept.Gather(rows, w.firsts)
	return &w.kept, nil
}

func (s *sink) claimRows(ids *roaring64.Bitmap, intent lock.Intent) error {
	if ids.IsEmpty() {
		return nil
	}
	return s.env.Locks.ClaimRows(s.env.Exprs.Context, s.table, ids, intent, s.env.Locks.Patience())
}

func (s *sink) claimToChange(rows *vector.Batch, ids *roaring64.Bitmap) error {
	if s.node.Kind == plan.Delete {
		return s.claimRows(ids, lock.Rekeying)
	}
	rekeyed := s.rekeyed(rows)
	if err := s.claimRows(rekeyed, lock.Rekeying); err != nil {
		return err
	}
	return s.claimRows(roaring64.AndNot(ids, rekeyed), lock.Updating)
}

// rekeyed returns the rows to which an update gives another value in some column of a key.
func (s *sink) rekeyed(rows *vector.Batch) *roaring64.Bitmap {
	ids, keys := roaring64.New(), s.node.FormerKeys
	if len(keys) == 0 {
		return ids
	}
	columns, values := make([]expr.Column, len(keys)), make([]*vector.Vector, len(keys))
	for i, position := range keys {
		columns[i].Type, values[i] = s.table.Columns[position].Type, rows.Columns[1+position]
	}
	before, after := newKeyEncoder(columns), newKeyEncoder(columns)
	before.load(rows.Columns[1+len(s.table.Columns):])
	after.load(values)
	for row, id := range rows.Columns[0].Ints {
		former, _ := before.key(row)
		if value, _ := after.key(row); !bytes.Equal(former, value) {
			ids.Add(uint64(id))
		}
	}
	return ids
}

// lock claims rows for a locking clause.
func (s *sink) lock(ids *roaring64.Bitmap) error {
	intent := lock.Intent(s.node.Strength)
	if s.node.Policy == plan.Wait {
		return s.claimRows(ids, intent)
	}
	err := s.env.Locks.ClaimRows(s.env.Exprs.Context, s.table, ids, intent, lock.NoWait)
	switch {
	case !pgerr.Is(err, pgerr.LockNotAvailable):
		return err
	case s.node.Policy == plan.SkipLocked:
		return txn.ErrRetry
	}
	return pgerr.New(pgerr.LockNotAvailable, `could not obtain lock on row in relation "%s"`, s.table.Name)
}
