package engine

import (
	"context"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A cursor moves backward through its history: the rows that it has read. One that was declared neither SCROLL
// nor NO SCROLL keeps them only while they are few, so that a large result streams without being written.
const maxUnaskedHistoryBytes = 8 << 20

// remember returns an emitter that also adds to the history.
func (p *portal) remember(emit emitter) emitter {
	return func(batch *vector.Batch) error {
		if p.history != nil && !p.scroll && p.history.bytes() >= maxUnaskedHistoryBytes {
			p.history.close()
			p.history = nil
		}
		if p.history != nil {
			if err := p.history.add(batch); err != nil {
				return err
			}
		}
		return emit(batch)
	}
}

// reread gives emit up to limit rows of the history from the present position, and returns how many.
func (p *portal) reread(ctx context.Context, limit int64, emit emitter) (int64, error) {
	if p.history == nil {
		return 0, nil
	}
	count := min(limit, p.history.rows()-p.position)
	return count, p.history.each(ctx, p.position, p.position+count, false, emit)
}

// row returns the number of the row that the cursor is on, which is one past the last if it is beyond them all.
func (p *portal) row() int64 {
	if p.pastEnd {
		return p.position + 1
	}
	return p.position
}

// rewind puts the cursor on a row that it has passed, or before the first.
func (p *portal) rewind(row int64) error {
	switch {
	case p.noScroll:
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cursor can only scan forward").
			WithHint("Declare it with SCROLL option to enable backward scan.")
	case p.history == nil:
		return pgerr.Unsupported("moving this cursor backward").WithHint("Declare it with SCROLL.")
	}
	p.position, p.pastEnd = max(row, 0), false
	return nil
}

// seek puts the cursor just before a row, and returns how many rows to read to be on it: none if there is no such row.
func (p *portal) seek(ctx context.Context, row int64) (take int64, err error) {
	switch {
	case row > p.row():
		_, err = p.read(ctx, row-1-p.position, discardRows)
	case row > 0 || p.row() > 0:
		err = p.rewind(row - 1)
	}
	return min(max(row, 0), 1), err
}

// readBackward moves the cursor back, and gives emit the rows that it lands on, the nearest first.
func (p *portal) readBackward(ctx context.Context, count int64, emit emitter) (int64, error) {
	from := p.row()
	if err := p.rewind(from - count); err != nil {
		return 0, err
	}
	first, end := max(p.position-1, 0), max(from-1, 0)
	var reversed vector.Batch
	return end - first, p.history.each(ctx, first, end, true, func(batch *vector.Batch) error {
		rows := slices.Clone(vector.All(batch.Rows))
		slices.Reverse(rows)
		reversed.Gather(batch, rows)
		return emit(&reversed)
	})
}
