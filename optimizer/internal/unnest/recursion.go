package unnest

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// recursive runs the recursions of all the values of the parameters together, a round at a time: each row carries those of its seed.
// A recursion need not end, so it declines unless each would have been read to its end, and it runs none for a value that no outer row has.
func (l *lifter) recursive(n *plan.Recursive) (lifted, bool) {
	if l.domain == nil || l.mayStop || !l.drained || l.working != nil {
		return lifted{}, false
	}
	params, inner := renewed(l.used), *l
	inner.drained = false
	branch := func(node plan.Node) (plan.Node, bool) {
		below, ok := inner.lift(node)
		if !ok {
			return nil, false
		}
		return rewrite.Projected(below.Node, slices.Concat(node.Output()[:len(n.Columns)], below.params), nil), true
	}
	whole := &plan.Recursive{Working: n.Working, Columns: slices.Concat(n.Columns, params), Distinct: n.Distinct}
	var ok bool
	if whole.Seed, ok = branch(n.Seed); ok {
		inner.working = n
		whole.Step, ok = branch(n.Step)
	}
	return lifted{whole, params}, ok
}

// workingRows lifts the scan of the round before.
func (l *lifter) workingRows(n *plan.CTEScan) (lifted, bool) {
	params := renewed(l.used)
	return lifted{&plan.CTEScan{CTE: n.CTE, Columns: slices.Concat(n.Columns, params)}, params}, len(n.Columns) == len(l.working.Columns)
}

// correlated reports whether the rows of a node depend on the parameters.
func (l *lifter) correlated(node plan.Node) bool {
	return l.readsWorking(node) || l.call.correlated(node)
}

// readsWorking reports whether a node reads the round before. If it could give rows without any from there, it must not be lifted:
// it would go on giving them for the recursions that have ended.
func (l *lifter) readsWorking(node plan.Node) (reads bool) {
	if l.working != nil {
		plan.Walk(node, func(n plan.Node) {
			scan, ok := n.(*plan.CTEScan)
			reads = reads || ok && scan.CTE == l.working.Working
		})
	}
	return reads
}

// drains reports whether a node reads all of its inputs, given whether all of its own rows are read.
func drains(node plan.Node, drained bool) bool {
	switch node.(type) {
	case *plan.Aggregate, *plan.Sort:
		return true
	case *plan.Project, *plan.Filter, *plan.Expand, *plan.Modify, *plan.Barrier, *plan.Union, *plan.Window, *plan.DistinctOn, *plan.Join, *plan.Lateral:
		return drained
	}
	return false
}

// addDrained adds the parameters of the lateral joins whose rows are all read, in an order that does not matter.
func addDrained(node plan.Node, drained bool, params expr.ColumnSet) {
	drained = drains(node, drained)
	switch n := node.(type) {
	case *plan.Lateral:
		for _, param := range n.Params {
			params[param.ID] = drained
		}
	case *plan.Aggregate:
		drained = !slices.ContainsFunc(n.Calls, func(call plan.AggregateCall) bool { return !call.Func.Associative && call.OrderBy == nil })
	case *plan.Filter:
		// A condition that is not moved below the lateral join may be what drops the outer rows whose recursions do not end.
		drained = drained && isMovedBelow(n)
	case *plan.Window, *plan.DistinctOn, *plan.Join:
		// The first two count on the order, and a join may drop outer rows too.
		drained = false
	}
	for _, input := range node.Inputs() {
		addDrained(input, drained, params)
	}
}

// addStoppable adds the parameters of the subqueries and lateral joins that may be needed for only some of their outer rows:
// the first if mayStop is set, and if mayDrop is, those that pass a condition which is yet to be pushed down.
func addStoppable(node plan.Node, mayStop, mayDrop bool, params expr.ColumnSet) {
	if with, ok := node.(*plan.With); ok {
		addStoppable(with.Definition, true, true, params)
		addStoppable(with.Input, mayStop, mayDrop, params)
		return
	}
	mayStop = !drains(node, !mayStop)
	add := func(own []expr.Column) {
		for _, param := range own {
			params[param.ID] = mayStop || mayDrop
		}
	}
	for _, subquery := range plan.Subqueries(node) {
		add(subquery.Params)
		addStoppable(plan.Subplan(subquery), true, true, params)
	}
	switch n := node.(type) {
	case *plan.Lateral:
		add(n.Params)
	case *plan.Filter:
		mayDrop = mayDrop || !isMovedBelow(n)
	case *plan.Join:
		mayDrop = true
	}
	for _, input := range node.Inputs() {
		addStoppable(input, mayStop, mayDrop, params)
	}
}

// isMovedBelow reports whether a filter is over a lateral join, before which filterOuterRows tests all that it asks of the outer rows.
func isMovedBelow(n *plan.Filter) bool {
	_, adjoins := n.Input.(*plan.Lateral)
	return adjoins && !slices.ContainsFunc(n.Conditions, func(e *expr.Expr) bool { return hasSubquery(e) || e.IsVolatile() })
}
