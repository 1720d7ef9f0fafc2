package flow

import (
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// backlogShare is the inverse of the share of the budget that the queues of one iterator may take.
const backlogShare = 32

// backlog counts the batches that wait in an iterator's queues. Past its share, or while the budget is short, only the
// worker whose morsel is being read goes on.
type backlog struct {
	mutex   sync.Mutex
	changed sync.Cond
	head    *morselQueue
	stopped bool
	// peak is the most that bytes has been, and is what is reserved.
	bytes, peak, most int64
	budget            *memory.Budget
}

func newBacklog(budget *memory.Budget) *backlog {
	b := &backlog{most: budget.Limit() / backlogShare, budget: budget}
	b.changed.L = &b.mutex
	return b
}

// add waits until a batch may join a queue.
func (b *backlog) add(queue *morselQueue, bytes int64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for !b.stopped && !b.reserve(b.bytes+bytes, queue == b.head && len(queue.batches) == 0) {
		b.changed.Wait()
	}
	b.bytes += bytes
}

func (b *backlog) reserve(bytes int64, isAwaited bool) bool {
	switch {
	case bytes <= b.peak:
		return true
	case isAwaited:
		b.budget.Force(bytes - b.peak)
	case bytes > b.most || !b.budget.ReserveSpare(bytes-b.peak):
		return false
	}
	b.peak = bytes
	return true
}

func (b *backlog) remove(bytes int64)       { b.change(func() { b.bytes -= bytes }) }
func (b *backlog) reach(queue *morselQueue) { b.change(func() { b.head = queue }) }
func (b *backlog) stop()                    { b.change(func() { b.stopped = true }) }

// release is called once the workers have ended.
func (b *backlog) release() { b.budget.Release(b.peak) }

func (b *backlog) change(apply func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	apply()
	b.changed.Broadcast()
}
