package memory

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// pool shares a budget among statements, so that all that fit alone finish.
//
// The statement that holds the most never waits for one that is working, and may take what it could have had alone.
// The others together stay within half the limit, and wait for their turn past that. So some statement can always
// go on, and the total passes the limit only while one needs over half of it, and then by at most half.
// Whenever the largest ends there is room for whoever has waited longest.
//
// A statement may stop for good, at a lock or because its client reads no more. Such an idle one loses its place as the
// largest, its memory counts against the limit of all the others, and nobody waits long for it.
type pool struct {
	root *Budget

	mutex      sync.Mutex
	statements map[*statement]bool
	// queue is in the order of arrival.
	queue []*waiter
}

const (
	// A statement that holds under the inverse of smallShare of the limit does not wait for its turn.
	smallShare = 256
	// A statement is idle when it has shown no sign of work for idleAfter, and is given up on after abandonedAfter.
	idleAfter      = time.Second
	abandonedAfter = 5 * time.Second
	// retryEvery is how soon a waiter sees memory that was given back before the end of a statement.
	retryEvery = 20 * time.Millisecond
)

// statement is also its context. Whatever works checks Err for each batch, and whatever is blocked does not.
type statement struct {
	context.Context
	budget *Budget
	worked atomic.Bool
	// lastWorked and waiters are under the pool's mutex.
	lastWorked time.Time
	waiters    int
}

func (s *statement) Err() error {
	if !s.worked.Load() {
		s.worked.Store(true)
	}
	return s.Context.Err()
}

func (s *statement) isSmallWith(bytes int64) bool {
	return s.budget.Used()+bytes <= s.budget.limit/smallShare
}

// ForStatement returns a child that takes turns with those of other statements, and the context under which to do
// the statement's work. The child must be closed.
func (b *Budget) ForStatement(ctx context.Context) (*Budget, context.Context) {
	if b == nil {
		return nil, ctx
	}
	s := &statement{Context: ctx, budget: b.Child()}
	s.budget.statement = s
	s.worked.Store(true)
	b.pool.mutex.Lock()
	defer b.pool.mutex.Unlock()
	b.pool.statements[s] = true
	return s.budget, s
}

func (p *pool) leave(s *statement) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	delete(p.statements, s)
	p.serve()
}

// census is what the statements hold, seen from one of them or from outside.
type census struct {
	own int64
	// working and largest are of the others that are not idle. paused is the part of idle that may still come back.
	working, largest int64
	idle, paused     int64
}

func (p *pool) census(asking *statement) (c census) {
	now := time.Now()
	for s := range p.statements {
		if s == asking || s.waiters > 0 || s.worked.Load() {
			s.worked.Store(false)
			s.lastWorked = now
		}
		switch used, quiet := s.budget.Used(), now.Sub(s.lastWorked); {
		case s == asking:
			c.own = used
		case quiet < idleAfter:
			c.working, c.largest = c.working+used, max(c.largest, used)
		case quiet < abandonedAfter:
			c.idle, c.paused = c.idle+used, c.paused+used
		default:
			c.idle += used
		}
	}
	return c
}

// besideLargest returns what all the working statements but the largest would hold after a request.
func (c census) besideLargest(bytes int64) int64 {
	return c.working + min(c.own+bytes, c.largest) - c.largest
}

// crowding returns about how much of the heap belongs to the working statements other than the largest, up to their half.
func (p *pool) crowding() int64 {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return min(2*p.census(nil).besideLargest(0), p.root.limit/2) // each holds more than it counts
}

// take reserves bytes and shrinks the caches to make up for them. It returns by how much the limit is still passed.
func (p *pool) take(b *Budget, bytes int64) (excess int64) {
	b.Release(-bytes) // first, so that no cache refills the room
	for level := b; level != nil; level = level.parent {
		if excess := p.root.Used() - b.limit; excess > 0 && level.reclaim != nil {
			level.reclaim(excess)
		}
	}
	return p.root.Used() - b.limit
}

// requestSpare leaves a quarter of what is free, and of the half that the lesser statements share, to those who must have it.
func (p *pool) requestSpare(b *Budget, bytes int64) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	c := p.census(b.statement)
	room := b.limit - c.idle
	if c.own+bytes > (room-c.working)/4*3 || c.own < c.largest && (len(p.queue) > 0 || c.besideLargest(bytes) > room/8*3) {
		return false
	}
	if p.take(b, bytes) > 0 {
		b.Release(bytes)
		return false
	}
	return true
}

// decide grants a request or refuses it, unless it should wait. Outside a statement nothing waits.
func (p *pool) decide(b *Budget, bytes int64) (decided bool, err error) {
	s := b.statement
	if c := p.census(s); bytes <= b.limit-c.own {
		if s != nil && c.own < c.largest && !s.isSmallWith(bytes) && c.besideLargest(bytes) > (b.limit-c.idle)/2 {
			return false, nil
		}
		excess := p.take(b, bytes)
		if excess <= c.working {
			return true, nil
		}
		if b.Release(bytes); s != nil && excess <= c.working+c.paused {
			return false, nil
		}
	}
	return true, errOutOfMemory.WithDetail("A request for %d bytes would pass the limit of %d.", bytes, b.limit)
}

type waiter struct {
	budget *Budget
	bytes  int64
	answer chan error
}

func (p *pool) request(b *Budget, bytes int64) error {
	p.mutex.Lock()
	if decided, err := p.decide(b, bytes); decided {
		p.mutex.Unlock()
		return err
	}
	w := &waiter{budget: b, bytes: bytes, answer: make(chan error, 1)}
	p.queue = append(p.queue, w)
	b.statement.waiters++
	p.mutex.Unlock()

	retry := time.NewTicker(retryEvery)
	defer retry.Stop()
	for {
		select {
		case err := <-w.answer:
			return err
		case <-retry.C:
		case <-b.statement.Done():
		}
		p.mutex.Lock()
		if len(p.queue) > 0 && p.queue[0] == w || b.statement.Context.Err() != nil {
			p.serve()
		}
		p.mutex.Unlock()
	}
}

// serve answers every waiter that need wait no longer.
func (p *pool) serve() {
	p.queue = slices.DeleteFunc(p.queue, func(w *waiter) (decided bool) {
		s := w.budget.statement
		err := s.Err()
		if decided = err != nil; !decided {
			decided, err = p.decide(w.budget, w.bytes)
		}
		if decided {
			s.waiters--
			w.answer <- err
		}
		return decided
	})
}
