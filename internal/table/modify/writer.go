package modify

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/write"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// change is some rows that take effect.
type change struct {
	rows int
	// ids has the row that each removes or replaces, or zero. It is nil if all are inserted.
	ids *vector.Vector
	// former has the old values of the columns that the plan lists, and values the new ones of all. That is nil if the rows are deleted.
	former, values []*vector.Vector
}

// differing returns the updated rows that get other values in some of the listed columns, by their places in former.
func (c change) differing(node *plan.Modify, places []int) []uint32 {
	if c.ids == nil {
		return nil
	}
	var before, after []*vector.Vector
	for _, place := range places {
		before, after = append(before, c.former[place]), append(after, c.values[node.Former[place]])
	}
	return slices.DeleteFunc(differing(before, after, c.rows), func(row uint32) bool { return c.ids.Ints[row] == 0 })
}

// kinds counts the rows by what is done to them.
func (c change) kinds() (counts usage.Changes) {
	if c.values == nil {
		return usage.Changes{Deleted: int64(c.rows)}
	}
	for row := 0; c.ids != nil && row < c.rows; row++ {
		counts.Updated += types.BoolInt(c.ids.Ints[row] != 0)
	}
	counts.Inserted = int64(c.rows) - counts.Updated
	return counts
}

// idsOf returns the ids of some of the rows.
func (c change) idsOf(rows []uint32) *roaring64.Bitmap {
	ids := roaring64.New()
	for _, row := range rows {
		ids.Add(uint64(c.ids.Ints[row]))
	}
	return ids
}

type writer struct {
	*sink
	checker *rowChecker
	worker  *write.Worker

	selected   []uint32
	part, kept vector.Batch
}

func (w *writer) Write(morsel int, rows *vector.Batch) (*vector.Batch, error) {
	switch w.node.Kind {
	case plan.Lock:
		w.addToCount(rows.Rows, usage.Changes{})
		return rows, w.lock(idsIn(rows.Columns[0]))
	case plan.Merge:
		return nil, w.merge(morsel, rows)
	}
	return w.take(w.node.Kind, morsel, rows)
}

func (w *writer) EndMorsel(morsel int) error {
	if w.worker == nil {
		return nil
	}
	return w.worker.EndMorsel(morsel)
}

// merge divides rows by their action.
func (w *writer) merge(morsel int, rows *vector.Batch) error {
	for _, action := range []plan.ModifyKind{plan.Delete, plan.Update, plan.Insert} {
		w.selected = w.selected[:0]
		for row, taken := range rows.Columns[w.node.Layout().Action].Ints[:rows.Rows] {
			if taken == int64(action) {
				w.selected = append(w.selected, uint32(row))
			}
		}
		part := rows
		if len(w.selected) == 0 {
			continue
		} else if len(w.selected) < rows.Rows {
			w.part.Gather(rows, w.selected)
			part = &w.part
		}
		if _, err := w.take(action, morsel, part); err != nil {
			return err
		}
	}
	return nil
}

// take takes one action for some rows of the input, and returns those that took effect.
func (w *writer) take(action plan.ModifyKind, morsel int, rows *vector.Batch) (_ *vector.Batch, err error) {
	layout := w.node.Layout()
	if action != plan.Insert {
		if rows, err = w.claim(action, rows); err != nil || rows.Rows == 0 {
			return rows, err
		}
	}
	if action != plan.Delete {
		if rows, err = w.checker.complete(rows, layout.New); err != nil {
			return nil, err
		}
	}
	var c change
	if w.upsert != nil {
		w.mu.Lock()
		rows, c, err = w.upsert.resolve(rows)
		w.mu.Unlock()
	} else if action != plan.Insert {
		c.ids, c.former = rows.Columns[0], rows.Columns[layout.Old:layout.Action]
	}
	if err != nil || rows.Rows == 0 {
		return rows, err
	}
	if c.rows = rows.Rows; action != plan.Delete {
		c.values = rows.Columns[layout.New:layout.Old:layout.Old]
		if c.values == nil {
			c.values = []*vector.Vector{} // a table may have no columns
		}
	}
	w.addToCount(c.rows, c.kinds())
	return rows, w.apply(morsel, c)
}

func (s *sink) addToCount(rows int, changes usage.Changes) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.count += int64(rows)
	s.changes.Add(changes)
}

// apply carries out a change of rows that have been claimed.
func (w *writer) apply(morsel int, c change) error {
	if c.values == nil {
		return w.trail.noteDeleted(c)
	}
	stored := &vector.Batch{Columns: c.values, Rows: c.rows}
	if err := w.checker.checkViews(stored); err != nil {
		return err
	}
	if c.ids != nil {
		if err := w.noteUpdated(c); err != nil {
			return err
		}
	} else if w.replaces() {
		c.ids = vector.New(types.Int8)
		c.ids.Fill(types.Int8, types.IntValue(0), c.rows)
	}
	if w.replaces() {
		stored.Columns = append(stored.Columns, c.ids)
	}
	return w.worker.Add(morsel, stored)
}

func (w *writer) noteUpdated(c change) error {
	var rekeyed []uint32
	if w.checker.generator != nil || len(w.trail.referrers) > 0 {
		rekeyed = c.differing(w.node, w.trail.keyPlaces)
	}
	if w.checker.generator != nil {
		// A key that is generated had yet to change when the rows were claimed.
		if err := w.claimRows(c.idsOf(rekeyed), lock.Rekeying); err != nil {
			return err
		}
	}
	return w.trail.noteUpdated(c, rekeyed)
}
