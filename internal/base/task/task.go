// Package task starts the goroutines of a statement.
//
// A panic in one becomes an error, so it fails the statement and not the server. Whoever starts goroutines waits for
// them, so none outlives its statement. Work on rows belongs in package flow, which is built on this one.
package task

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Do calls f on this goroutine, and returns its panic as an error.
func Do(f func() error) (err error) {
	defer pgerr.Recover(&err)
	return f()
}

// Group is some goroutines that are waited for together. The zero Group has no limit, and cancels nothing.
type Group struct {
	running sync.WaitGroup
	slots   chan struct{}
	cancel  context.CancelFunc

	failed  sync.Once
	failure error
}

// NewGroup returns a group that runs at most limit functions at once, and a context that ends when one fails or Wait returns.
func NewGroup(ctx context.Context, limit int) (*Group, context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	g := NewLimited(limit)
	g.cancel = cancel
	return g, ctx
}

// NewLimited returns a group that runs at most limit functions at once, and cancels nothing.
func NewLimited(limit int) *Group { return &Group{slots: make(chan struct{}, max(1, limit))} }

// Go calls f on a new goroutine, once the group is below its limit.
func (g *Group) Go(f func() error) {
	if g.slots != nil {
		g.slots <- struct{}{}
	}
	g.running.Go(func() {
		if err := Do(f); err != nil {
			g.failed.Do(func() { g.failure = err })
			g.stop()
		}
		if g.slots != nil {
			<-g.slots
		}
	})
}

func (g *Group) stop() {
	if g.cancel != nil {
		g.cancel()
	}
}

// Wait returns the first error, after every function has ended.
func (g *Group) Wait() error {
	g.running.Wait()
	g.stop()
	return g.failure
}

// Each does jobs 0 to n-1 on up to workers goroutines, of which the caller's is one. After a failure it starts no more.
// Of several errors it returns that of the lowest job, as one worker would have.
func Each(ctx context.Context, workers, n int, do func(job int) error) error {
	var next atomic.Int64
	failures := make([]error, n)
	work := func() error {
		for job := int(next.Add(1) - 1); job < n; job = int(next.Add(1) - 1) {
			if failures[job] = ctx.Err(); failures[job] == nil {
				failures[job] = Do(func() error { return do(job) })
			}
			if failures[job] != nil {
				next.Store(int64(n))
			}
		}
		return nil
	}
	var others Group
	for range min(workers, n) - 1 {
		others.Go(work)
	}
	return cmp.Or(work(), others.Wait(), cmp.Or(failures...))
}
