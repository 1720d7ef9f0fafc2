package extsort

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// held is the rows of a run that is no top. They are put together only once their number is known.
type held struct {
	pieces []piece
	// tail gathers small batches of the latest morsel.
	tail        piece
	rows, bytes int64
}

// piece is some rows of one morsel.
type piece struct {
	*vector.Batch
	morsel int
}

func (h *held) add(morsel int, batch *vector.Batch) {
	large := batch.Rows > vector.BatchRows/2
	if large || morsel != h.tail.morsel {
		h.flush()
	}
	h.rows += int64(batch.Rows)
	switch {
	case large:
		h.keep(piece{batch.Keep(), morsel})
	case h.tail.Batch == nil:
		h.tail = piece{batch.Clone(), morsel}
	default:
		if h.tail.Append(batch); h.tail.Rows > vector.BatchRows/2 || h.tail.CopiedBytes() > vector.BatchBytes/2 {
			h.flush()
		}
	}
}

func (h *held) keep(p piece) {
	h.pieces, h.bytes = append(h.pieces, p), h.bytes+p.Footprint()
}

func (h *held) flush() {
	if h.tail.Batch != nil {
		h.keep(h.tail)
		h.tail = piece{}
	}
}

// size allows for a copy of the pieces with their morsels, and then for arranging that.
func (h *held) size() int64 {
	bytes := h.bytes
	if h.tail.Batch != nil {
		bytes += h.tail.Size()
	}
	return bytes + 8*h.rows + max(bytes, OrderBytesPerRow*h.rows)
}

func (h *held) take() []piece {
	h.flush()
	pieces := h.pieces
	*h = held{}
	return pieces
}

// join puts some pieces together in the order of their morsels, and recycles them.
func (s *Sorter) join(pieces []piece, workers int) (*vector.Batch, error) {
	if len(pieces) == 0 {
		return vector.NewBatch(s.options.Types), nil
	} else if len(pieces) == 1 {
		for i, column := range pieces[0].Columns {
			column.Type = s.options.Types[i]
		}
		return pieces[0].Batch, nil
	}
	slices.SortStableFunc(pieces, func(a, b piece) int { return cmp.Compare(a.morsel, b.morsel) })
	whole := &vector.Batch{Columns: make([]*vector.Vector, len(s.options.Types))}
	batches := make([]*vector.Batch, len(pieces))
	for i, p := range pieces {
		batches[i] = p.Batch
	}
	err := task.Each(s.ctx, workers, len(whole.Columns), func(column int) error {
		whole.Columns[column] = vector.JoinedColumn(s.options.Types[column], batches, column)
		return nil
	})
	for _, p := range pieces {
		whole.Rows += p.Rows
		p.Recycle()
	}
	return whole, err
}

// number makes the rows that a run holds one batch, with the morsel of each.
func (r *Run) number() (err error) {
	if r.held.rows == 0 {
		return nil
	}
	morsels := vector.New(types.Int8)
	morsels.Resize(int(r.held.rows))
	pieces := r.held.take()
	if r.rows, err = r.sorter.join(pieces, 1); err != nil {
		return err
	}
	rest := morsels.Ints
	for _, p := range pieces {
		for i := range rest[:p.Rows] {
			rest[i] = int64(p.morsel)
		}
		rest = rest[p.Rows:]
	}
	r.rows.Columns = append(r.rows.Columns, morsels)
	return nil
}

// Arranged sorts all the rows as one batch, which needs no merge, and returns that with their order. Both are valid until Close.
// It returns no batch if some rows were spilled, and for a top. No row may be added afterwards.
func (s *Sorter) Arranged() (_ *vector.Batch, _ []uint32, err error) {
	var size int64
	for _, run := range s.runs {
		size += run.held.size()
	}
	if s.whole.rows != nil || s.options.Top > 0 || size > maxRunBytes || slices.ContainsFunc(s.runs, func(r *Run) bool { return r.spilled != nil }) {
		return s.whole.rows, s.whole.order, nil
	}
	var pieces []piece
	for _, run := range s.runs {
		pieces = append(pieces, run.held.take()...)
	}
	if s.workers = max(s.options.Workers, len(s.runs), 1); size < OrderBytesPerRow*int64(minSharedRows) {
		s.workers = 1
	}
	rows, err := s.join(pieces, s.workers)
	if err != nil {
		return nil, nil, err
	}
	order, err := arrange(s.ctx, s.workers, rows, s.options.Types, s.options.Keys)
	if err != nil {
		return nil, nil, err
	}
	s.whole = source{rows: rows, order: order}
	return rows, order, nil
}
