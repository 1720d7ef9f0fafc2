package unnest

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// asKey rewrites b.t = (SELECT max(t) ... WHERE t <= a.t) over a join of a and b, so that the subquery is computed for the rows of a
// and becomes a key of the join, as it does in PostgreSQL. Otherwise every pair that the other keys leave would have to be listed first.
// It declines a subquery that needs no domain, which can be moved later, and one that is not a lookup of first rows, which may be costly.
func (o *outer) asKey(condition *expr.Expr) (*expr.Expr, bool) {
	if condition.Op != expr.OpEq {
		return nil, false
	}
	at := slices.IndexFunc(condition.Args, func(arg *expr.Expr) bool { return arg.Op == expr.OpSubquery && isLookup(plan.Subplan(arg.Subquery)) })
	if at < 0 || hasSubquery(condition.Args[1-at]) || !condition.Args[at].Has(expr.OpColumn) {
		return nil, false
	}
	args, found := slices.Clone(condition.Args), false
	var descend func(node plan.Node, known []*expr.Expr) plan.Node
	descend = func(node plan.Node, known []*expr.Expr) plan.Node {
		columns := expr.SetOf(node.Output())
		if found || !columns.Covers(args[at]) {
			return node
		}
		if columns.Touches(args[1-at]) {
			if join, ok := node.(*plan.Join); ok && join.Kind == plan.InnerJoin || isFilter(node) {
				known = slices.Concat(rewrite.Conjuncts(plan.Exprs(node)...), known)
				return plan.MapInputs(node, func(input plan.Node) plan.Node { return descend(input, known) })
			}
			return node
		}
		own, _ := rewrite.SplitMovable(rewrite.WithInferred(known), columns.Covers)
		side := &outer{rows: rewrite.Filtered(node, own...), stoppable: o.stoppable}
		value := side.replace(args[at], nil, false)
		if _, found = side.rows.(*plan.With); !found || hasSubquery(value) {
			found = false
			return node
		}
		args[at] = value
		return side.rows
	}
	if rows := descend(o.rows, nil); found {
		o.rows = rows
	}
	return condition.WithArgs(args...), found
}

func isFilter(node plan.Node) bool {
	_, ok := node.(*plan.Filter)
	return ok
}

// isLookup reports whether a subquery gives one extreme, or a first row.
func isLookup(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Project:
		return isLookup(n.Input)
	case *plan.Limit:
		count, ok := rewrite.ConstantCount(n.Count)
		return ok && count == 1
	case *plan.Aggregate:
		return len(n.Keys) == 0 && len(n.Calls) == 1 && (n.Calls[0].Func.Computes == function.Minimum || n.Calls[0].Func.Computes == function.Maximum)
	}
	return false
}
