package modify

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/vector"
)

var errMergedTwice = pgerr.New(pgerr.CardinalityViolation, "MERGE command cannot affect row a second time").
	WithHint("Ensure that not more than one source row matches any one target row.")

func idsIn(column *vector.Vector) *roaring64.Bitmap {
	ids := roaring64.New()
	for row, id := range column.Ints {
		if !column.IsNull(row) {
			ids.Add(uint64(id))
		}
	}
	return ids
}

// claim claims the rows that a batch names, and returns the part of it that takes effect.
func (w *writer) claim(action plan.ModifyKind, rows *vector.Batch) (*vector.Batch, error) {
	column, ids := rows.Columns[0], idsIn(rows.Columns[0])
	rekeyed := ids
	if action == plan.Update {
		layout := w.node.Layout()
		c := change{rows.Rows, column, rows.Columns[layout.Old:], rows.Columns[layout.New:]}
		rekeyed = c.idsOf(c.differing(w.node, w.trail.keyPlaces))
	}
	if err := w.claimRows(rekeyed, lock.Rekeying); err != nil {
		return nil, err
	}
	if err := w.claimRows(roaring64.AndNot(ids, rekeyed), lock.Updating); err != nil {
		return nil, err
	}
	gone := w.env.Changes.AlreadyDeleted(w.table, ids)
	w.selected = w.selected[:0]
	w.mu.Lock()
	for row, id := range column.Ints {
		if !gone.Contains(uint64(id)) && w.replaced.CheckedAdd(uint64(id)) {
			w.selected = append(w.selected, uint32(row))
		}
	}
	w.mu.Unlock()
	switch {
	case len(w.selected) == rows.Rows:
		return rows, nil
	case w.node.Kind == plan.Merge:
		return nil, errMergedTwice
	}
	w.kept.Gather(rows, w.selected)
	return &w.kept, nil
}

func (s *sink) claimRows(ids *roaring64.Bitmap, intent lock.Intent) error {
	switch {
	case ids.IsEmpty():
		return nil
	case s.upsert != nil, s.env.Aftermath != nil && s.env.Aftermath.begun:
		// These rows may be newer than the statement's, and are held already.
		_, err := s.env.Locks.HoldRows(s.env.Exprs.Context, s.table, ids, intent)
		return err
	}
	return s.env.Locks.ClaimRows(s.env.Exprs.Context, s.table, ids, intent, s.env.Locks.Patience())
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
