package flow

import (
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// queuedBatches is how far a worker may run ahead within its morsel.
	queuedBatches = 16
	// morselsAhead is how many morsels for each worker may be taken and not yet read.
	morselsAhead = 4
)

// Iterator gives the rows of morsels in their order. The first morsel is read on the caller's goroutine, so a
// short query or a LIMIT starts no other. Then workers read ahead, into queues that the budget pays for.
type Iterator struct {
	workers Workers
	input   plan.Morsels
	// own is the caller's reader, which is within a morsel if reading is set.
	own          plan.Reader
	reading      bool
	ended, ahead bool

	current *morselQueue
	backlog *backlog
	queues  chan *morselQueue
	taking  sync.Mutex
	stop    chan struct{}
	group   task.Group
}

// morselQueue carries the rows of one morsel. failure is set before batches is closed.
type morselQueue struct {
	batches chan *vector.Batch
	failure error
}

// InOrder returns an iterator that owns input. It must be closed.
func (w Workers) InOrder(input plan.Morsels) *Iterator { return &Iterator{workers: w, input: input} }

// Next returns the next rows, or nil at the end. They are valid until the next call.
func (it *Iterator) Next() (*vector.Batch, error) {
	for !it.ended {
		err := it.workers.Context.Err()
		var batch *vector.Batch
		switch {
		case err != nil:
		case it.ahead:
			batch, err = it.nextQueued()
		default:
			batch, err = it.nextOwn()
		}
		if err != nil {
			it.ended = true
			return nil, err
		}
		if batch != nil && batch.Rows > 0 {
			return batch, nil
		}
	}
	return nil, nil
}

func (it *Iterator) nextOwn() (batch *vector.Batch, err error) {
	if it.own == nil {
		if it.own, err = it.input.NewReader(); err != nil {
			return nil, err
		}
	}
	if !it.reading {
		if _, it.reading, err = it.own.NextMorsel(); !it.reading || err != nil {
			it.ended = true
			return nil, err
		}
	}
	batch, err = it.own.NextBatch()
	if it.reading = batch != nil; !it.reading && err == nil && it.workers.useful(it.input) > 1 {
		err = it.startWorkers()
	}
	return batch, err
}

func (it *Iterator) startWorkers() error {
	readers := []plan.Reader{it.own}
	for range it.workers.useful(it.input) - 1 {
		reader, err := it.input.NewReader()
		if err != nil {
			return err
		}
		readers = append(readers, reader)
	}
	it.ahead, it.stop, it.queues = true, make(chan struct{}), make(chan *morselQueue, morselsAhead*len(readers))
	it.backlog = newBacklog(it.workers.Memory)
	var working atomic.Int64
	working.Store(int64(len(readers)))
	for _, reader := range readers {
		it.group.Go(func() error {
			for it.readMorsel(reader) {
			}
			if working.Add(-1) == 0 {
				close(it.queues)
			}
			return nil
		})
	}
	return nil
}

// readMorsel reports whether the worker should go on.
func (it *Iterator) readMorsel(reader plan.Reader) (more bool) {
	queue := &morselQueue{batches: make(chan *vector.Batch, queuedBatches)}
	defer close(queue.batches)
	defer pgerr.Recover(&queue.failure)
	if !it.take(reader, queue) {
		return false
	}
	out := outbox{it: it, queue: queue}
	for {
		batch, err := reader.NextBatch()
		if err == nil {
			err = it.workers.Context.Err()
		}
		last := batch == nil || err != nil
		if last {
			out.send()
		} else {
			_ = batch.EachPiece(vector.BatchBytes, out.add) // add cannot fail
		}
		if stopped := it.stopped(); last || stopped {
			queue.failure = err
			return err == nil && !stopped
		}
	}
}

// outbox copies a worker's rows into batches that are worth a place in its queue.
type outbox struct {
	it      *Iterator
	queue   *morselQueue
	pending *vector.Batch
}

func (o *outbox) add(batch *vector.Batch) error {
	if o.pending == nil {
		o.pending = batch.Clone()
	} else {
		o.pending.Append(batch)
	}
	if o.pending.Rows >= vector.BatchRows/2 || o.pending.Size() >= vector.BatchBytes/2 {
		o.send()
	}
	return nil
}

func (o *outbox) send() {
	if o.pending == nil {
		return
	}
	o.it.backlog.add(o.queue, o.pending.Footprint())
	select {
	case o.queue.batches <- o.pending:
	case <-o.it.stop:
	}
	o.pending = nil
}

func (it *Iterator) stopped() bool {
	select {
	case <-it.stop:
		return true
	default:
		return false
	}
}

// take lists the queue and takes its morsel under one lock, so that the queues are in the order of the morsels.
func (it *Iterator) take(reader plan.Reader, queue *morselQueue) (ok bool) {
	it.taking.Lock()
	defer it.taking.Unlock()
	select {
	case it.queues <- queue:
	case <-it.stop:
		return false
	}
	_, ok, queue.failure = reader.NextMorsel()
	return ok && queue.failure == nil
}

func (it *Iterator) nextQueued() (*vector.Batch, error) {
	if it.current == nil {
		if it.current = <-it.queues; it.current == nil {
			it.ended = true
			return nil, nil
		}
		it.backlog.reach(it.current)
	}
	if batch := <-it.current.batches; batch != nil {
		it.backlog.remove(batch.Footprint())
		return batch, nil
	}
	failure := it.current.failure
	it.current = nil
	return nil, failure
}

// Close stops the workers and closes the input. It may be called more than once.
func (it *Iterator) Close() {
	if it.input == nil {
		return
	}
	if it.ahead {
		close(it.stop)
		it.backlog.stop()
		_ = it.group.Wait() // failures travel in the queues
		it.backlog.release()
	}
	it.input.Close()
	it.input, it.ended = nil, true
}

// Each calls use for every batch, and closes the iterator.
func (it *Iterator) Each(use func(*vector.Batch) error) error {
	defer it.Close()
	return Next(it.Next).Each(use)
}
