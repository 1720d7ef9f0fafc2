package exec

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A call is made for a whole batch before the next call is made for any row. That shows where two calls share state, as nextval and
// currval do. So in a statement that has such a pair, the nodes with such calls take their rows one at a time.

// statefulCalls returns those among the expressions of one node.
func statefulCalls(n plan.Node) (calls []*expr.Expr) {
	for _, e := range plan.Exprs(n) {
		e.Walk(func(part *expr.Expr) {
			if part.Func != nil && part.Func.Uses != function.NoState {
				calls = append(calls, part)
			}
		})
	}
	return calls
}

// sharesState reports whether one call of a plan could see what another has done. The cells of a Values are computed in order anyway.
func sharesState(root plan.Node) (shares bool) {
	const anyState = -1
	users := map[int64]plan.Node{}
	plan.Walk(root, func(n plan.Node) {
		_, isOrdered := n.(*plan.Values)
		for _, call := range statefulCalls(n) {
			state := int64(anyState)
			if call.Func.Uses == function.NamedState && call.Args[0].Op == expr.OpConst {
				state = call.Args[0].Value.Int
			}
			for other, user := range users {
				shares = shares || (other == state || other == anyState || state == anyState) && !(isOrdered && user == n)
			}
			users[state] = n
		}
	})
	return shares
}

func (st *statement) interleaves(n plan.Node) bool {
	if statefulCalls(n) == nil && !slices.ContainsFunc(plan.Subqueries(n), func(q *expr.Subquery) bool { return q.Volatile }) {
		return false
	}
	st.findSharing.Do(func() { st.sharesState = sharesState(st.root) })
	return st.sharesState
}

// singly gives the rows of an input of the scope's interleaved node one at a time.
func (s *scope) singly(n plan.Node, rows plan.Morsels) plan.Morsels {
	_, isChange := n.(*plan.Modify)
	isLate := isChange && slices.ContainsFunc(statefulCalls(s.interleaved), func(call *expr.Expr) bool { return call.Func.Routine == 0 })
	return flow.Through(s.workers.Context, rows, func() (flow.Stage, error) { return &singleRows{isLate: isLate}, nil })
}

type singleRows struct {
	// isLate says that all the rows were made before the first is given, so that the state is right for the last alone.
	isLate      bool
	batch       *vector.Batch
	next, total int
}

func (r *singleRows) Push(_ int, batch *vector.Batch) error {
	if r.batch, r.next, r.total = batch, 0, r.total+batch.Rows; r.isLate && r.total > 1 {
		return pgerr.Unsupported("RETURNING the state of a sequence for several rows").
			WithHint("Return the column that takes the sequence's values.")
	}
	return nil
}

func (r *singleRows) Pull() (*vector.Batch, error) {
	if r.next == r.batch.Rows {
		return nil, nil
	}
	r.next++
	return r.batch.Slice(r.next-1, r.next), nil
}
