package exec

import (
	"testing"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A worker whose rows come earlier could otherwise satisfy a LIMIT with a value that was never computed.
func TestSubqueryThatRunsOutOfMemoryFailsForEveryWorker(t *testing.T) {
	env := &function.Env{Context: t.Context(), Memory: memory.NewBudget(1 << 20)}
	s := newScope(&statement{Env: &Env{Function: env}}, flow.Workers{Context: env.Context, Count: 1, Memory: env.Memory}, nil, nil)
	defer s.subqueries.close()
	greedy := function.Vectorized(func([]*vector.Vector, int, *vector.Vector) error {
		panic(pgerr.New(pgerr.OutOfMemory, "out of memory")) // as memory.Expect does
	})
	rows := &plan.Values{Columns: []expr.Column{expr.NewColumn("n", types.Int8)}, Rows: [][]*expr.Expr{{expr.Call(&greedy, types.Int8)}}}
	scalar := &expr.Expr{Op: expr.OpSubquery, Type: types.Int8, Subquery: &expr.Subquery{Kind: expr.SubqueryScalar, Plan: rows}}
	for worker := range 2 {
		err := task.Do(func() error { return s.subqueryKernel(scalar, env)(nil, 1, vector.New(types.Int8)) })
		if !pgerr.Is(err, pgerr.OutOfMemory) {
			t.Errorf("worker %d got %v", worker, err)
		}
	}
}
