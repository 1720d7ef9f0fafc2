// Package memory keeps the one budget that every growing structure draws on.
//
// A statement opens a child of the server's Budget, and closes it when it ends, which returns whatever
// it still holds. Each structure keeps a Reservation that follows its size. A nil Budget has no limit.
//
// There are three ways to ask:
//
//	TryReserve    for a cache; takes only what is free
//	ReserveSpare  for what can go to disk instead; shrinks caches, and leaves room for others
//	Reserve       for what cannot; shrinks caches, and may wait for other statements
package memory

import (
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Budget counts bytes against a limit. It is safe for concurrent use.
type Budget struct {
	parent *Budget
	limit  int64
	used   atomic.Int64
	// peak is the most that used has been. The spills are those of the budget and of its children.
	peak, spillFiles, spilledBytes atomic.Int64
	// reclaim asks a cache to give back some bytes.
	reclaim func(bytes int64)
	pool    *pool
	// statement is nil outside a statement.
	statement *statement
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget {
	b := &Budget{limit: limit}
	b.pool = &pool{root: b, statements: map[*statement]bool{}}
	return b
}

// Child returns a budget that draws on b.
func (b *Budget) Child() *Budget {
	if b == nil {
		return nil
	}
	return &Budget{parent: b, limit: b.limit, pool: b.pool, statement: b.statement}
}

// Limit returns the most that can be reserved.
func (b *Budget) Limit() int64 {
	if b == nil {
		return 1<<63 - 1
	}
	return b.limit
}

// Used returns the bytes now reserved.
func (b *Budget) Used() int64 {
	if b == nil {
		return 0
	}
	return b.used.Load()
}

// Usage is what a budget and its children have needed so far.
type Usage struct{ PeakBytes, SpillFiles, SpilledBytes int64 }

// Usage is zero for a nil budget.
func (b *Budget) Usage() Usage {
	if b == nil {
		return Usage{}
	}
	return Usage{b.peak.Load(), b.spillFiles.Load(), b.spilledBytes.Load()}
}

func (b *Budget) notePeak(used int64) {
	for peak := b.peak.Load(); used > peak && !b.peak.CompareAndSwap(peak, used); {
		peak = b.peak.Load()
	}
}

// OnShortage names a cache to shrink before a reservation is refused. It is called while the server starts.
func (b *Budget) OnShortage(shrink func(bytes int64)) {
	if b == nil {
		return
	}
	earlier := b.reclaim
	b.reclaim = func(bytes int64) {
		if earlier != nil {
			earlier(bytes)
		}
		shrink(bytes)
	}
}

// TryReserve takes bytes if they are free, and never shrinks a cache.
func (b *Budget) TryReserve(bytes int64) bool {
	if b == nil {
		return true
	}
	if !b.parent.TryReserve(bytes) {
		return false
	}
	used := b.used.Add(bytes)
	if used > b.limit {
		b.Release(bytes)
		return false
	}
	b.notePeak(used)
	return true
}

// Reserve takes bytes from the budget, or fails with 53200 and takes nothing. Within a statement it waits
// for memory that other statements will give back, unless the statement is canceled.
func (b *Budget) Reserve(bytes int64) error {
	if !b.reserveSmall(bytes) {
		if err := b.pool.request(b, bytes); err != nil {
			return err
		}
	}
	err := noteReserved(bytes)
	if err != nil {
		b.Release(bytes)
	}
	return err
}

// ReserveSpare takes bytes that the caller can do without, if that leaves enough for those who cannot.
func (b *Budget) ReserveSpare(bytes int64) bool {
	if !b.reserveSmall(bytes) && !b.pool.requestSpare(b, bytes) {
		return false
	}
	if noteReserved(bytes) != nil {
		b.Release(bytes)
		return false
	}
	return true
}

// reserveSmall serves most requests without a lock.
func (b *Budget) reserveSmall(bytes int64) bool {
	return b == nil || (b.statement == nil || b.statement.isSmallWith(bytes)) && b.TryReserve(bytes)
}

var errOutOfMemory = pgerr.New(pgerr.OutOfMemory, "out of memory").WithHint("Raise --memory-limit, or make the query keep less.")

// Release gives bytes back.
func (b *Budget) Release(bytes int64) {
	for ; b != nil; b = b.parent {
		if used := b.used.Add(-bytes); bytes < 0 {
			b.notePeak(used)
		}
	}
}

// Close gives back all that a child still holds.
func (b *Budget) Close() {
	b.Release(b.Used())
	if b != nil && b.statement != nil && b.statement.budget == b {
		b.pool.leave(b.statement)
	}
}

// Reservation is the share of one structure. It belongs to one goroutine at a time.
type Reservation struct {
	budget *Budget
	bytes  int64
}

// NewReservation returns an empty reservation.
func (b *Budget) NewReservation() Reservation { return Reservation{budget: b} }

// Resize makes the reservation the given size. On failure it is unchanged.
func (r *Reservation) Resize(bytes int64) error {
	if bytes > r.bytes {
		if err := r.budget.Reserve(bytes - r.bytes); err != nil {
			return err
		}
	} else if bytes < r.bytes {
		r.budget.Release(r.bytes - bytes)
	}
	r.bytes = bytes
	return nil
}

// leastShare is the inverse of the share of the limit below which a structure does better to wait than to spill.
const leastShare = 64

// isWorthWaitingFor reports whether a structure of some size is too small to spill. A statement may have very many
// such, so once it nears the limit only the smallest are.
func (b *Budget) isWorthWaitingFor(bytes int64) bool {
	if b != nil && b.statement != nil && b.statement.budget.Used() > b.limit/8*7 {
		return bytes <= b.limit/leastShare/8
	}
	return bytes <= b.Limit()/leastShare
}

// TryResize is Resize for a structure that spills if it is refused.
func (r *Reservation) TryResize(bytes int64) bool {
	if bytes <= r.bytes || r.budget.isWorthWaitingFor(bytes) {
		return r.Resize(bytes) == nil
	}
	if !r.budget.ReserveSpare(bytes - r.bytes) {
		return false
	}
	r.bytes = bytes
	return true
}

// TrySpare adds to the reservation by [Budget.ReserveSpare], which never waits.
func (r *Reservation) TrySpare(bytes int64) bool {
	granted := r.budget.ReserveSpare(bytes)
	if granted {
		r.bytes += bytes
	}
	return granted
}

// Grow adds to the reservation.
func (r *Reservation) Grow(bytes int64) error { return r.Resize(r.bytes + bytes) }

// Release gives the whole reservation back.
func (r *Reservation) Release() {
	r.budget.Release(r.bytes)
	r.bytes = 0
}
