// Package flow moves batches between operators, and between the goroutines of a statement or a merge.
//
// Every operator gives its rows as [plan.Morsels]. A streaming one wraps the readers of its input, so a worker carries
// a batch through the whole pipeline on its own stack. [Drain] and [InOrder] are the only places that start goroutines.
package flow

import (
	"context"
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Next returns the next rows, valid until it is called again, or nil at the end.
type Next func() (*vector.Batch, error)

// Workers is the goroutines that a query may use, and what stops them.
type Workers struct {
	Context context.Context
	Count   int
	// Memory pays for the rows that wait between goroutines.
	Memory *memory.Budget
}

// Alone returns w with a single worker.
func (w Workers) Alone() Workers {
	w.Count = 1
	return w
}

const (
	// bytesPerColumn is about what a worker holds for each column that it reads or writes: a page, and a vector or two.
	bytesPerColumn = 64 << 10
	// columnsShare is the inverse of the share of the budget that the columns of all workers should stay within.
	columnsShare = 4
)

// For returns w with no more workers than have room for rows of so many columns, and at least one.
func (w Workers) For(columns int) Workers {
	w.Count = int(max(1, min(int64(w.Count), w.Memory.Limit()/columnsShare/bytesPerColumn/int64(max(1, columns)))))
	return w
}

func (w Workers) useful(m plan.Morsels) int {
	if morsels := m.Count(); morsels >= 0 {
		return max(1, min(w.Count, morsels))
	}
	return max(1, w.Count)
}

// Empty returns no rows.
func Empty() plan.Morsels { return plan.SplitBatches() }

// Over returns the given batches in turn.
func Over(batches ...*vector.Batch) Next {
	return func() (*vector.Batch, error) {
		if len(batches) == 0 {
			return nil, nil
		}
		batch := batches[0]
		batches = batches[1:]
		return batch, nil
	}
}

// Each calls use for every batch.
func (next Next) Each(use func(*vector.Batch) error) error {
	for {
		batch, err := next()
		if batch == nil || err != nil {
			return err
		}
		if err := use(batch); err != nil {
			return err
		}
	}
}

// Lazily puts off start until the first rows are asked for.
func Lazily(start func() (Next, error)) Next {
	var next Next
	return func() (batch *vector.Batch, err error) {
		if next == nil {
			if next, err = start(); err != nil {
				return nil, err
			}
		}
		return next()
	}
}

// OnClose returns m, which calls release after it is closed.
func OnClose(m plan.Morsels, release func()) plan.Morsels { return &closing{m, release} }

type closing struct {
	plan.Morsels
	release func()
}

func (c *closing) Close() plan.Funnel {
	defer c.release()
	return c.Morsels.Close()
}

// Serial returns one morsel.
func Serial(next Next, release func()) plan.Morsels {
	return OnClose(Tasks(1, func(int) (Next, error) { return next, nil }), release)
}

// Tasks returns count morsels or, if that is -1, as many as come before take returns nil.
// take is called in order and under a lock. What it returns runs outside the lock.
func Tasks(count int, take func(morsel int) (Next, error)) plan.Morsels {
	return &tasks{count: count, take: take}
}

type tasks struct {
	count int
	take  func(int) (Next, error)

	mutex sync.Mutex
	taken int
	ended bool
}

func (t *tasks) Count() int                      { return t.count }
func (t *tasks) NewReader() (plan.Reader, error) { return &taskReader{tasks: t}, nil }
func (t *tasks) Close() plan.Funnel              { return plan.Funnel{} }

type taskReader struct {
	tasks *tasks
	next  Next
}

func (r *taskReader) NextMorsel() (int, bool, error) {
	t := r.tasks
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.ended || t.taken == t.count {
		return 0, false, nil
	}
	next, err := t.take(t.taken)
	t.ended = next == nil || err != nil
	switch {
	case err != nil:
		// The error takes its place in the order of morsels, so that a LIMIT met before it does not see it.
		next = func() (*vector.Batch, error) { return nil, err }
	case next == nil:
		return 0, false, nil
	}
	r.next = next
	t.taken++
	return t.taken - 1, true, nil
}

func (r *taskReader) NextBatch() (*vector.Batch, error) { return r.next() }

// chunkRows and chunkBytes bound the morsels that Rechunk makes.
var chunkRows = 16 * vector.BatchRows

const chunkBytes = 2 * vector.BatchBytes

// Rechunk cuts a stream into morsels, so that what follows can run in parallel. It reads ahead.
func Rechunk(next Next, release func()) plan.Morsels {
	var (
		batch   *vector.Batch
		copied  int
		failure error
		ended   bool
	)
	return OnClose(Tasks(-1, func(int) (Next, error) {
		var chunk []*vector.Batch
		for rows, bytes := 0, 0; rows < chunkRows && bytes < chunkBytes && !ended; {
			if batch == nil || copied == batch.Rows {
				batch, failure = next()
				copied, ended = 0, batch == nil || failure != nil
				continue
			}
			piece := batch.Slice(copied, batch.EndOfPiece(copied, vector.BatchBytes)).Clone()
			chunk, copied, rows, bytes = append(chunk, piece), copied+piece.Rows, rows+piece.Rows, bytes+piece.CopiedBytes()
		}
		if chunk == nil {
			return nil, failure
		}
		return Over(chunk...), nil
	}), release)
}
