package exec

import (
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// cteBinding is a CTE with its rows, which are computed as far as the furthest reader has come.
type cteBinding struct {
	cte  *plan.CTE
	next *cteBinding

	mutex   sync.Mutex
	batches []*vector.Batch
	// open is nil once it has been called, and rest once it has ended.
	open    func(demand) (*flow.Iterator, error)
	rest    *flow.Iterator
	failure error
	memory  *memory.Budget
}

// batch returns batch number i, or nil if there are fewer.
func (c *cteBinding) batch(i int, d demand) (*vector.Batch, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if open := c.open; open != nil {
		c.open = nil
		if c.rest, c.failure = open(d); c.failure != nil {
			c.rest = nil
		}
	}
	for i >= len(c.batches) && c.rest != nil {
		var batch *vector.Batch
		if batch, c.failure = c.rest.Next(); batch != nil {
			c.batches = append(c.batches, batch.Clone())
			c.failure = c.memory.Reserve(flow.Footprint(c.batches[len(c.batches)-1]))
		}
		if batch == nil || c.failure != nil {
			c.stop()
		}
	}
	if i < len(c.batches) {
		return c.batches[i], nil
	}
	return nil, c.failure
}

func (c *cteBinding) all() ([]*vector.Batch, error) {
	_, err := c.batch(1<<62, allRows)
	return c.batches, err
}

func (c *cteBinding) stop() {
	if c.rest != nil {
		c.rest.Close()
		c.rest = nil
	}
}

func (c *cteBinding) close() {
	c.stop()
	c.memory.Close()
}

func (s *scope) withBinding(binding *cteBinding) *scope {
	binding.next = s.ctes
	return newScope(s.statement, s.workers, s.outer, binding)
}

func (s *scope) with(n *plan.With, d demand) (morsels plan.Morsels, err error) {
	binding := &cteBinding{cte: n.CTE, memory: s.Function.Memory.Child()}
	binding.open = func(d demand) (*flow.Iterator, error) { return s.iterate(n.Definition, d) }
	if writes(n.Definition) {
		_, err = binding.all()
	}
	if err == nil {
		morsels, err = s.withBinding(binding).open(n.Input, d)
	}
	if err != nil {
		binding.close()
		return nil, err
	}
	return flow.OnClose(morsels, binding.close), nil
}

func writes(root plan.Node) (found bool) {
	plan.Walk(root, func(n plan.Node) {
		modify, ok := n.(*plan.Modify)
		found = found || ok && modify.Kind != plan.Lock
	})
	return found
}

func (s *scope) cteScan(n *plan.CTEScan, d demand) (plan.Morsels, error) {
	binding := s.ctes
	for binding.cte != n.CTE {
		binding = binding.next
	}
	if d.drained {
		batches, err := binding.all()
		return s.firstColumns(plan.SplitBatches(batches...), len(n.Columns)), err
	}
	position := -1
	return s.firstColumns(flow.Serial(func() (*vector.Batch, error) {
		position++
		return binding.batch(position, demand{})
	}, func() {}), len(n.Columns)), nil
}

// recursion is the state of a recursive union.
type recursion struct {
	*plan.Recursive
	scope *scope
	// unique is nil for UNION ALL.
	unique *deduplicator
	round  *flow.Iterator
	// made holds the rows of this round. Those of the round before take working bytes of held.
	made    *vector.Batch
	working int64
	held    memory.Reservation
}

func (s *scope) recursive(n *plan.Recursive) (plan.Morsels, error) {
	seed, err := s.iterate(n.Seed, demand{})
	if err != nil {
		return nil, err
	}
	r := &recursion{Recursive: n, scope: s, round: seed, made: vector.NewBatch(expr.Types(n.Columns)), held: s.Function.Memory.NewReservation()}
	if n.Distinct {
		var all operands
		r.unique = s.newDeduplicator(expr.Types(n.Columns), all.addAll(expr.Refs(n.Columns)))
	}
	return flow.Serial(r.next, r.close), nil
}

func (r *recursion) close() {
	r.round.Close()
	r.held.Release()
	if r.unique != nil {
		r.unique.reserved.Release()
	}
}

func (r *recursion) next() (*vector.Batch, error) {
	for {
		batch, err := r.round.Next()
		if batch != nil && r.unique != nil {
			batch, err = r.unique.newRows(batch)
		}
		switch {
		case err != nil, batch == nil && r.made.Rows == 0:
			return nil, err
		case batch == nil:
			if err := r.startRound(); err != nil {
				return nil, err
			}
		case batch.Rows > 0:
			r.made.Append(batch)
			return batch, r.held.Resize(r.working + r.made.Size())
		}
	}
}

func (r *recursion) startRound() error {
	r.round.Close()
	working := &cteBinding{cte: r.Working}
	for from := 0; from < r.made.Rows; from += vector.BatchRows {
		working.batches = append(working.batches, r.made.Slice(from, min(from+vector.BatchRows, r.made.Rows)))
	}
	r.working, r.made = r.made.Size(), vector.NewBatch(expr.Types(r.Columns))
	round, err := r.scope.withBinding(working).iterate(r.Step, demand{})
	if err == nil {
		r.round = round
	}
	return err
}
