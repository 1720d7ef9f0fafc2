package exec

import (
	"cmp"
	"math"
	"sync"

	"github.com/winnowdb/winnow/internal/exec/internal/spill"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// cteBinding is a CTE with its rows, which are computed as far as the furthest reader has come.
type cteBinding struct {
	cte  *plan.CTE
	next *cteBinding
	// recompute, unless nil, gives a reader rows of its own, and none are kept.
	recompute func(*plan.CTEScan, demand) (plan.Morsels, error)

	mutex sync.Mutex
	store *spill.Store
	rows  *spill.Buffer
	// open is nil once it has been called, and rest once it has ended.
	open    func(demand) (*flow.Iterator, error)
	rest    *flow.Iterator
	failure error
}

func (s *scope) newBinding(cte *plan.CTE, columns []expr.Column) *cteBinding {
	store := s.newStore()
	return &cteBinding{cte: cte, store: store, rows: store.NewBuffer(expr.Types(columns))}
}

// reach computes rows until there is a block number i, and reports whether there is. If not, a failure may be why.
func (c *cteBinding) reach(i int, d demand) (bool, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if open := c.open; open != nil {
		c.open = nil
		if c.rest, c.failure = open(d); c.failure != nil {
			c.rest = nil
		}
	}
	for i >= c.rows.Blocks() && c.rest != nil {
		var batch *vector.Batch
		if batch, c.failure = c.rest.Next(); batch != nil {
			c.failure = c.rows.Add(batch)
		}
		if batch == nil || !d.drained {
			c.failure = cmp.Or(c.failure, c.rows.Flush())
		}
		if batch == nil || c.failure != nil {
			c.stop()
		}
	}
	if i < c.rows.Blocks() {
		return true, nil
	}
	return false, c.failure
}

func (c *cteBinding) computeAll() error {
	_, err := c.reach(math.MaxInt, allRows)
	return err
}

func (c *cteBinding) stop() {
	if c.rest != nil {
		c.rest.Close()
		c.rest = nil
	}
}

func (c *cteBinding) close() {
	if c != nil {
		c.stop()
		c.store.Close()
	}
}

func (s *scope) withBinding(binding *cteBinding) *scope {
	binding.next = s.ctes
	return newScope(s.statement, s.workers, s.outer, binding)
}

func (s *scope) with(n *plan.With, d demand) (morsels plan.Morsels, err error) {
	binding := s.newBinding(n.CTE, n.Definition.Output())
	binding.open = func(d demand) (*flow.Iterator, error) { return s.iterate(n.Definition, d) }
	if n.Recomputed {
		binding.recompute = func(reader *plan.CTEScan, d demand) (plan.Morsels, error) {
			columns := expr.Refs(n.Definition.Output()[:len(reader.Columns)])
			return s.openProjected(n.Definition, columns, d.through(reader.Columns, columns))
		}
	}
	within := s.withBinding(binding)
	release := func() {
		within.close()
		binding.close()
	}
	if writes(n.Definition) {
		err = binding.computeAll()
	}
	if err == nil {
		morsels, err = within.open(n.Input, d)
	}
	if err != nil {
		release()
		return nil, err
	}
	return flow.OnClose(morsels, release), nil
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
	if binding.recompute != nil {
		return binding.recompute(n, d)
	}
	if d.drained {
		err := binding.computeAll()
		return s.firstColumns(binding.rows.Morsels(), len(n.Columns)), err
	}
	position := -1
	return s.firstColumns(flow.Serial(func() (*vector.Batch, error) {
		position++
		if found, err := binding.reach(position, demand{}); !found {
			return nil, err
		}
		return binding.rows.Block(position)
	}, func() {}), len(n.Columns)), nil
}

// recursion is the state of a recursive union.
type recursion struct {
	*plan.Recursive
	scope *scope
	// unique is nil for UNION ALL.
	unique *deduplicator
	round  *flow.Iterator
	// made holds the rows of this round, and working those of the round before, if there was one.
	made, working *cteBinding
}

func (s *scope) recursive(n *plan.Recursive) (plan.Morsels, error) {
	seed, err := s.iterate(n.Seed, demand{})
	if err != nil {
		return nil, err
	}
	r := &recursion{Recursive: n, scope: s, round: seed, made: s.newBinding(n.Working, n.Columns)}
	if n.Distinct {
		var all operands
		r.unique = s.newDeduplicator(expr.Types(n.Columns), all.addAll(expr.Refs(n.Columns)))
	}
	return flow.Serial(r.next, r.close), nil
}

func (r *recursion) close() {
	r.round.Close()
	r.made.close()
	r.working.close()
	if r.unique != nil {
		r.unique.seen.Close()
	}
}

func (r *recursion) next() (*vector.Batch, error) {
	for {
		batch, err := r.round.Next()
		if batch == nil {
			err = cmp.Or(err, r.made.rows.Flush())
		} else if r.unique != nil {
			batch, err = r.unique.newRows(batch)
		}
		switch {
		// The step runs once even for an empty seed, as in PostgreSQL.
		case err != nil, batch == nil && r.made.rows.Rows() == 0 && r.working != nil:
			return nil, err
		case batch == nil:
			if err := r.startRound(); err != nil {
				return nil, err
			}
		case batch.Rows > 0:
			return batch, r.made.rows.Add(batch)
		}
	}
}

func (r *recursion) startRound() error {
	r.round.Close()
	r.working.close()
	r.working, r.made = r.made, r.scope.newBinding(r.Working, r.Columns)
	round, err := r.scope.withBinding(r.working).repeated().iterateLast(r.Step)
	if err == nil {
		r.round = round
	}
	return err
}
