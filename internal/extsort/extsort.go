// Package extsort sorts rows on several cores, in memory or through temporary files.
//
// Each worker adds rows to a Run of its own and shares no lock. A run that outgrows its memory is sorted and spilled.
// Sorted then merges all that the runs hold. The sort is stable: rows with equal keys come out by morsel, and within
// a morsel in the order of their arrival, so the result does not depend on the number of workers.
package extsort

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/memory"
	"github.com/winnowdb/winnow/internal/pgerr"
	"github.com/winnowdb/winnow/internal/types"
	"github.com/winnowdb/winnow/internal/vector"
)

// Options describes a sort.
type Options struct {
	Types []types.Type
	Keys  []Key
	// Top, when positive, is how many of the first rows are needed. Others may be dropped.
	Top    int64
	Memory *memory.Budget
	// TempDir takes the spills. Empty means the system's.
	TempDir string
}

// Sorter is one sort.
type Sorter struct {
	ctx     context.Context
	options Options
	// stored is Types and then the encoded key, which travels with the row as one more column.
	stored []types.Type

	mutex sync.Mutex
	runs  []*Run
}

// New starts a sort. It must be closed.
func New(ctx context.Context, options Options) *Sorter {
	return &Sorter{ctx: ctx, options: options, stored: append(slices.Clone(options.Types), types.Bytea)}
}

// Run takes the rows of one goroutine.
type Run struct {
	sorter   *Sorter
	encoder  keyEncoder
	rows     *vector.Batch
	reserved memory.Reservation
	spill    spillFile

	// cutoff is the last row of the top, once that is full.
	cutoff *vector.Batch

	keys  vector.Vector
	keyed vector.Batch
	kept  []uint32
}

// NewRun returns an empty run.
func (s *Sorter) NewRun() *Run {
	run := &Run{
		sorter:   s,
		encoder:  newKeyEncoder(s.options.Keys, s.options.Types),
		rows:     vector.NewBatch(s.stored),
		reserved: s.options.Memory.NewReservation(),
	}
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
	r.encoder.encode(batch, morsel, &r.keys)
	r.keyed.Columns, r.keyed.Rows = append(append(r.keyed.Columns[:0], batch.Columns...), &r.keys), batch.Rows
	r.rows.AppendSelected(&r.keyed, r.beforeCutoff())

	options := &r.sorter.options
	if options.Top > 0 && int64(r.rows.Rows)/2 >= max(options.Top, vector.BatchRows/4) {
		if err := r.keepTop(); err != nil {
			return err
		}
	}
	size := r.rows.Size() + int64(r.rows.Rows)*orderBytesPerRow
	if size > min(options.Memory.Limit()/runShare, maxRunBytes) || r.reserved.Resize(size) != nil {
		return r.spillRows()
	}
	return nil
}

func keysOf(rows *vector.Batch) *vector.Vector { return rows.Columns[len(rows.Columns)-1] }

func (r *Run) beforeCutoff() []uint32 {
	if r.cutoff == nil {
		return vector.All(r.keys.Len())
	}
	cutoff := keysOf(r.cutoff).Bytes(0)
	r.kept = r.kept[:0]
	for row := range r.keys.Len() {
		if bytes.Compare(r.keys.Bytes(row), cutoff) < 0 {
			r.kept = append(r.kept, uint32(row))
		}
	}
	return r.kept
}

func (r *Run) keepTop() error {
	order, err := sortedOrder(r.sorter.ctx, keysOf(r.rows))
	if err != nil {
		return err
	}
	top := vector.NewBatch(r.sorter.stored)
	top.AppendSelected(r.rows, order[:r.sorter.options.Top])
	r.rows, r.cutoff = top, top.Slice(top.Rows-1, top.Rows).Clone()
	return nil
}

// Cutoff returns the first key of the last row that may still be in the top, once the run has seen enough to know.
func (r *Run) Cutoff() (value types.Value, known bool, err error) {
	options := &r.sorter.options
	if int64(r.rows.Rows) >= options.Top && (r.cutoff == nil || int64(r.rows.Rows) > options.Top+options.Top/2) {
		err = r.keepTop()
	}
	if r.cutoff == nil {
		return types.Null, false, err
	}
	return r.cutoff.Columns[options.Keys[0].Column].Value(0), true, err
}

func (r *Run) spillRows() error {
	order, err := sortedOrder(r.sorter.ctx, keysOf(r.rows))
	if err == nil {
		err = r.spill.writeRun(r.sorter, r.rows, order)
	}
	r.rows = vector.NewBatch(r.sorter.stored)
	r.reserved.Release()
	return err
}

// Sorted sorts the runs, each on a goroutine of its own, and starts to merge them. No row may be added afterwards.
func (s *Sorter) Sorted() (*Merge, error) {
	orders, failures := make([][]uint32, len(s.runs)), make([]error, len(s.runs))
	sortRun := func(i int) {
		defer pgerr.Recover(&failures[i])
		orders[i], failures[i] = sortedOrder(s.ctx, keysOf(s.runs[i].rows))
	}
	var group sync.WaitGroup
	for i := range s.runs {
		if i < len(s.runs)-1 {
			group.Go(func() { sortRun(i) })
		} else {
			sortRun(i)
		}
	}
	group.Wait()
	if err := errors.Join(failures...); err != nil {
		return nil, err
	}

	var cursors []*cursor
	for i, run := range s.runs {
		for _, blocks := range run.spill.runs {
			cursors = append(cursors, &cursor{file: run.spill.file, blocks: blocks})
		}
		cursors = append(cursors, &cursor{rows: run.rows, order: orders[i]})
	}
	return newMerge(s, cursors)
}

// Close frees the memory and the files.
func (s *Sorter) Close() {
	for _, run := range s.runs {
		run.reserved.Release()
		run.spill.close()
	}
	s.runs = nil
}
