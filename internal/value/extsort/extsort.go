// Package extsort sorts rows on several cores, in memory or through temporary files.
//
// Each worker adds rows to a Run of its own and shares no lock. A run that outgrows its memory is sorted and spilled.
// If none was, all the rows are sorted together. Otherwise the runs are merged, in several passes if a block of each does not fit.
// The sort is stable: rows with equal keys come out by morsel, and within a morsel in the order of their arrival,
// so the result does not depend on the number of workers.
package extsort

import (
	"context"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Options describes a sort.
type Options struct {
	Types []types.Type
	Keys  []Key
	// Top, when positive, is how many of the first rows are needed. Others may be dropped.
	Top int64
	// Workers is how many goroutines may sort, if that is more than the runs.
	Workers int
	Memory  *memory.Budget
	// TempDir takes the spills. Empty means the system's.
	TempDir string
}

// Sorter is one sort.
type Sorter struct {
	ctx     context.Context
	options Options
	// stored is Types and then the morsel number. As the last of keys, that makes the sort stable.
	stored []types.Type
	keys   []Key

	mutex sync.Mutex
	runs  []*Run
	// whole is all the rows, if so many workers have sorted them together.
	whole   source
	workers int
	// merged holds the runs that were merged from others, and merging is the memory of the blocks that a merge reads.
	merged  spillFile
	merging memory.Reservation
	// reading counts the goroutines that prepare blocks for the merge.
	reading task.Group
}

// New starts a sort. It must be closed.
func New(ctx context.Context, options Options) *Sorter {
	return &Sorter{
		ctx: ctx, options: options, merging: options.Memory.NewReservation(),
		stored: append(slices.Clone(options.Types), types.Int8), keys: append(slices.Clone(options.Keys), Key{Column: len(options.Types)}),
	}
}

// Run takes the rows of one goroutine.
type Run struct {
	sorter *Sorter
	// The rows of a top go straight to rows, and others are held until they are sorted.
	held     held
	rows     *vector.Batch
	reserved memory.Reservation
	spill    spillFile
	spilled  []source
	// shuffled is set once a morsel has come after a later one.
	shuffled bool

	top cutoff

	morsels  vector.Vector
	numbered vector.Batch
}

// NewRun returns an empty run.
func (s *Sorter) NewRun() *Run {
	run := &Run{sorter: s, rows: vector.NewBatch(s.stored), reserved: s.options.Memory.NewReservation()}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.runs = append(s.runs, run)
	return run
}

const (
	// runShare is how many runs of the greatest size fit the budget, which leaves room for the rest of the query.
	runShare = 8
	// maxRunBytes keeps a run within what spans and row numbers can address.
	maxRunBytes = 4 << 30
)

// Add copies in some rows of a morsel. A morsel's rows must all go to one run.
func (r *Run) Add(morsel int, batch *vector.Batch) error {
	if batch.Rows == 0 {
		return nil
	}
	return batch.EachPiece(vector.BatchBytes, func(piece *vector.Batch) error { return r.add(morsel, piece) })
}

func (r *Run) add(morsel int, batch *vector.Batch) error {
	s := r.sorter
	if s.options.Top == 0 {
		r.held.add(morsel, batch)
	} else if err := r.addToTop(morsel, batch); err != nil {
		return err
	}
	size := r.held.size() + r.rows.Size() + int64(r.rows.Rows)*OrderBytesPerRow
	if size > min(s.options.Memory.Limit()/runShare, maxRunBytes) || !r.reserved.TryResize(size) {
		return r.spillRows()
	}
	return nil
}

func (r *Run) addToTop(morsel int, batch *vector.Batch) error {
	r.shuffled = r.shuffled || r.morsels.Len() > 0 && r.morsels.Ints[0] > int64(morsel)
	r.morsels.Fill(types.Int8, types.IntValue(int64(morsel)), batch.Rows)
	r.numbered.Columns, r.numbered.Rows = append(append(r.numbered.Columns[:0], batch.Columns...), &r.morsels), batch.Rows
	r.rows.AppendSelected(&r.numbered, r.top.rowsBefore(r.sorter, &r.numbered))
	if int64(r.rows.Rows)/2 >= max(r.sorter.options.Top, int64(vector.BatchRows/4)) {
		return r.keepTop()
	}
	return nil
}

func (r *Run) order() ([]uint32, error) {
	if err := r.number(); err != nil {
		return nil, err
	}
	keys := r.sorter.options.Keys
	if r.shuffled {
		keys = r.sorter.keys
	}
	return Arrange(r.sorter.ctx, r.rows, r.sorter.stored, keys)
}

func (r *Run) spillRows() error {
	if r.rows.Rows == 0 && r.held.rows == 0 {
		return nil
	}
	order, err := r.order()
	if err != nil {
		return err
	}
	return r.spillInOrder(order)
}

func (r *Run) spillInOrder(order []uint32) error {
	var piece vector.Batch
	rows := max(1, r.sorter.blockBytes()*r.rows.Rows/max(r.rows.CopiedBytes(), 1))
	written, err := r.spill.writeRun(r.sorter, func() (*vector.Batch, error) {
		if len(order) == 0 {
			return nil, nil
		}
		piece.Gather(r.rows, order[:min(len(order), rows)])
		order = order[piece.Rows:]
		return &piece, nil
	})
	r.spilled = append(r.spilled, written)
	r.rows = vector.NewBatch(r.sorter.stored)
	r.reserved.Release()
	return err
}

// Sorted gives the rows in order. No row may be added afterwards.
func (s *Sorter) Sorted() (*Merge, error) {
	switch rows, _, err := s.Arranged(); {
	case err != nil:
		return nil, err
	case rows == nil:
		return s.mergeRuns()
	case rows.Rows == 0:
		return newMerge(s, nil, s.options.Types, false)
	}
	return newMerge(s, []source{s.whole}, s.options.Types, s.workers > 1)
}

// mergeRuns sorts the runs, each on a goroutine of its own, and starts to merge them.
func (s *Sorter) mergeRuns() (*Merge, error) {
	orders := make([][]uint32, len(s.runs))
	err := task.Each(s.ctx, len(s.runs), len(s.runs), func(i int) (err error) {
		orders[i], err = s.runs[i].order()
		return err
	})
	if err != nil {
		return nil, err
	}

	sources := s.sources(orders)
	if need := mergeBytes(sources); need == 0 || s.reserveMerge(2*need) {
		return newMerge(s, sources, s.options.Types, len(s.runs) > 1)
	} else if s.reserveMerge(need) {
		return newMerge(s, sources, s.options.Types, false)
	}
	for i, run := range s.runs {
		if len(orders[i]) > 0 {
			if err := run.spillInOrder(orders[i]); err != nil {
				return nil, err
			}
		}
		orders[i] = nil
	}
	if sources, err = s.mergeDown(s.sources(orders)); err != nil {
		return nil, err
	}
	return newMerge(s, sources, s.options.Types, false)
}

// sources lists the sorted runs, each worker's from the oldest.
func (s *Sorter) sources(orders [][]uint32) (sources []source) {
	for i, run := range s.runs {
		if sources = append(sources, run.spilled...); len(orders[i]) > 0 {
			sources = append(sources, source{rows: run.rows, order: orders[i]})
		}
	}
	return sources
}

// Close frees the memory and the files.
func (s *Sorter) Close() {
	_ = s.reading.Wait() // each stretch keeps its own failure
	for _, run := range s.runs {
		run.reserved.Release()
		run.spill.close()
	}
	if s.whole.rows != nil {
		for _, column := range s.whole.rows.Columns {
			column.Data = nil // the last rows given out still refer to it
		}
		s.whole.rows.Recycle()
		vector.SpareRows.Give(s.whole.order)
	}
	s.runs, s.whole = nil, source{}
	s.merged.close()
	s.merging.Release()
}
