package optimizer

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// ranking says that a node needs only the first few of the rows of a join that agree in some keys.
//
// That is how a lookup "as of" a time arrives: as max(b.t), row_number() <= 1 or DISTINCT ON, over a join on b.t <= a.t.
// If the keys read one side and the order the other, all the matches of a row have the same keys, so only its first few can be needed.
type ranking struct {
	keys []*expr.Expr
	plan.FirstMatches
	join *plan.Join
}

// rankingOf finds the ranking that a node makes of a join beneath it, which has conditions besides its equalities.
func rankingOf(node plan.Node) (r ranking, ok bool) {
	var below plan.Node
	switch n := node.(type) {
	case *plan.Aggregate:
		r, below = extremeOf(n), n.Input
	case *plan.Filter:
		if window, ok := n.Input.(*plan.Window); ok {
			r, below = numberedBy(window, n.Conditions), window.Input
		}
	case *plan.DistinctOn:
		if sorted, ok := n.Input.(*plan.Sort); ok && sorted.Top == 0 {
			order := slices.DeleteFunc(slices.Clone(sorted.Keys), func(key plan.SortKey) bool { return expr.Index(n.Keys, key.Expr) >= 0 })
			r, below = ranking{keys: n.Keys, FirstMatches: plan.FirstMatches{Order: order, Count: 1}}, sorted.Input
		}
	}
	for r.Count > 0 && r.join == nil {
		switch n := below.(type) {
		case *plan.Project:
			if rewrite.Multiplies(n) || slices.ContainsFunc(n.Exprs, (*expr.Expr).IsVolatile) {
				return r, false
			}
			computed := expr.Substitute(n.Columns, n.Exprs)
			r.keys, r.Order, below = expr.Map(r.keys, computed.Apply), plan.MapKeys(r.Order, computed.Apply), n.Input
		case *plan.Join:
			r.join = n
		default:
			return r, false
		}
	}
	return r, r.join != nil && (r.join.Kind == plan.InnerJoin || r.join.Kind == plan.LeftJoin) &&
		slices.ContainsFunc(r.join.Conditions, func(e *expr.Expr) bool { return e.Op != expr.OpEq }) &&
		!slices.ContainsFunc(slices.Concat(r.keys, plan.KeyExprs(r.Order), r.join.Conditions), func(e *expr.Expr) bool {
			return e.IsVolatile() || e.Has(expr.OpSubquery)
		})
}

// extremeOf knows a grouping that computes one minimum or maximum.
func extremeOf(n *plan.Aggregate) ranking {
	if len(n.Calls) != 1 || n.Calls[0].Filter != nil {
		return ranking{}
	}
	call := n.Calls[0]
	if call.Func.Computes != function.Minimum && call.Func.Computes != function.Maximum {
		return ranking{}
	}
	order := []plan.SortKey{{Expr: call.Args[0], Descending: call.Func.Computes == function.Maximum}}
	return ranking{keys: n.KeyExprs, FirstMatches: plan.FirstMatches{Order: order, Count: 1}}
}

// numberedBy knows a window that only numbers rows, of which some conditions keep the first.
func numberedBy(n *plan.Window, conditions []*expr.Expr) ranking {
	if len(n.Calls) != 1 || n.Calls[0].Func.Window != function.RowNumber {
		return ranking{}
	}
	for _, e := range conditions {
		if (e.Op == expr.OpEq || e.Op == expr.OpLt || e.Op == expr.OpLe) && e.Args[0].Op == expr.OpColumn && e.Args[0].ID == n.Calls[0].Result.ID {
			if last, ok := rewrite.ConstantCount(e.Args[1]); ok {
				return ranking{keys: n.PartitionBy, FirstMatches: plan.FirstMatches{Order: n.OrderBy, Count: last}}
			}
		}
	}
	return ranking{}
}

// minPairsPerRankedRow is how many pairs must be expected for each row of the ranked side, before sorting that side pays.
const minPairsPerRankedRow = 16

// keepFirstMatches tells the join beneath a node, which is planned and has its estimates, which matches are needed.
func (c *chooser) keepFirstMatches(node plan.Node) {
	r, ok := rankingOf(node)
	if !ok {
		return
	}
	keys, order := expr.And(r.keys...), expr.And(plan.KeyExprs(r.Order)...)
	for i, ranked := range r.join.Inputs() {
		own, isLeft := expr.SetOf(ranked.Output()), i == 0
		if own.Covers(order) && !own.Touches(keys) && (!isLeft || r.join.Kind == plan.InnerJoin) &&
			(isLeft == r.join.BuildLeft || r.join.Rows >= minPairsPerRankedRow*ranked.Estimated().Rows) {
			c.joins.Build(r.join, isLeft)
			r.join.First = &r.FirstMatches
			return
		}
	}
}
