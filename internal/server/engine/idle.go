package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A paused query keeps its sorts, hash tables and queues for as long as its client likes, so nobody can wait for that
// memory. All idle cursors and portals together may therefore hold only a share of the budget. One that does not fit
// is parked by its own session: its query runs on into a file, and ends.

// These are the inverses of shares of the budget.
const (
	// Past manyIdleShare a new cursor gets one worker, with which a scan holds little.
	manyIdleShare = 8
	idleShare     = 4
	// A query that holds less than smallQueryBytes and than its smallQueryShare may have far more to give, and so is parked last.
	smallIdleShare  = 2
	smallQueryShare = 64
	smallQueryBytes = 1 << 20
)

// A query may have no end. Parking gives up after minParkedBytes, or parkedFactor times what it would free, or parkPatience.
const (
	minParkedBytes = 1 << 30
	parkedFactor   = 8
	parkPatience   = 30 * time.Second
)

// idlePortals is the portals of all sessions that have been read, and are still open.
type idlePortals struct {
	limit int64

	mutex sync.Mutex
	all   map[*portal]holding
}

// holding is the memory of a portal. That of its query may grow while workers read ahead.
type holding struct {
	query  *memory.Budget
	spools int64
}

func (p *portal) holding() holding {
	return holding{p.result.rows.memory, p.history.footprint() + p.result.rows.spool.footprint()}
}

// enter notes what a portal holds now, and returns what they all do.
func (idle *idlePortals) enter(p *portal) int64 {
	idle.mutex.Lock()
	defer idle.mutex.Unlock()
	idle.all[p] = p.holding()
	return idle.bytes()
}

func (idle *idlePortals) leave(p *portal) {
	if !p.hasRested {
		return
	}
	idle.mutex.Lock()
	defer idle.mutex.Unlock()
	delete(idle.all, p)
}

func (idle *idlePortals) areMany() bool {
	idle.mutex.Lock()
	defer idle.mutex.Unlock()
	return idle.bytes() > idle.limit/manyIdleShare
}

func (idle *idlePortals) bytes() (total int64) {
	for _, held := range idle.all {
		total += held.query.Used() + held.spools
	}
	return total
}

// rest is called when a portal has been read, and stays open.
func (s *session) rest(ctx context.Context, p *portal) (err error) {
	idle, rows := &s.engine.idle, p.result.rows
	p.hasRested = true
	total := idle.enter(p)
	if total <= idle.limit/idleShare {
		return nil
	}
	isWorthIt := rows.memory.Used() >= min(smallQueryBytes, idle.limit/smallQueryShare) || total > idle.limit/smallIdleShare
	if isWorthIt && rows.pauses() && rows.hasEffects != nil && !rows.hasEffects() {
		err = s.park(ctx, p.result)
	}
	err = cmp.Or(err, p.history.shrink(), p.result.rows.spool.shrink())
	p.failed = err != nil
	idle.enter(p)
	return err
}

// park runs a query on into a spool. An error of the query waits there until the rows before it have been read.
func (s *session) park(ctx context.Context, r *result) error {
	query, kept := r.rows, s.newSpool(columnTypes(r.columns))
	mostBytes, deadline := max(minParkedBytes, parkedFactor*query.memory.Used()), time.Now().Add(parkPatience)
	var failure, unkept error
	for !query.ended && failure == nil && kept.bytes() < mostBytes && time.Now().Before(deadline) {
		_, failure = query.read(ctx, int64(vector.BatchRows), func(batch *vector.Batch) error {
			unkept = kept.add(batch)
			return unkept
		})
	}
	if err := cmp.Or(unkept, context.Cause(ctx)); err != nil {
		kept.close()
		return err
	}
	if query.ended {
		query.close()
	}
	r.rows = &stream{
		cancel: query.cancel, memory: query.memory, spool: kept,
		produce: func(emit emitter) error {
			if err := cmp.Or(kept.replay(emit), failure); err != nil {
				return err
			}
			_, err := query.read(context.Background(), allRows, emit)
			return err
		},
		release: func() {
			kept.close()
			query.close()
		},
	}
	return nil
}

// streamsEffects reports whether a plan calls a volatile function for rows that it has not given yet.
func streamsEffects(n plan.Node) bool {
	switch n.(type) {
	case *plan.Sort, *plan.Aggregate:
		return false // it has read all its input
	case *plan.Union:
		return plan.IsVolatile(n) // a later branch has not started
	}
	return slices.ContainsFunc(plan.Exprs(n), (*expr.Expr).IsVolatile) || slices.ContainsFunc(n.Inputs(), streamsEffects)
}
