package rewrite

import (
	"maps"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// NarrowOuterJoins stops a join from padding rows that something further up drops for their NULLs:
//
//	(A ⟕ B) ⋈ C on B.x = C.x  =  (A ⋈ B) ⋈ C on B.x = C.x
//
// It looks through projections, groupings, sorts and unions. It leaves the joins that were subqueries.
func NarrowOuterJoins(env *expr.Env, root plan.Node) plan.Node {
	return narrower{env}.narrow(root, nil)
}

type narrower struct {
	env *expr.Env
}

// narrow may leave out the rows in which any of the required columns is NULL.
func (w narrower) narrow(node plan.Node, required expr.ColumnSet) plan.Node {
	CheckCancel(w.env)
	alone := func(n plan.Node) plan.Node { return w.narrow(n, nil) }
	node = plan.MapExprs(node, func(e *expr.Expr) *expr.Expr { return MapSubplans(e, alone) })
	switch n := node.(type) {
	case *plan.Filter:
		n.Input = w.narrow(n.Input, withRequired(required, n.Conditions))
	case *plan.Project:
		n.Input = w.narrow(n.Input, requiredOfInput(required, n.Columns, n.Exprs))
	case *plan.Sort:
		n.Input = w.narrow(n.Input, required)
	case *plan.Aggregate:
		if n.Sets != nil {
			required = nil
		}
		n.Input = w.narrow(n.Input, requiredOfInput(required, n.Keys, n.KeyExprs))
	case *plan.Union:
		for i, branch := range n.Branches {
			n.Branches[i] = w.narrow(branch, requiredOfInput(required, n.Columns, expr.Refs(branch.Output())))
		}
	case *plan.Join:
		return w.join(n, required)
	default:
		return plan.MapInputs(node, alone)
	}
	return node
}

func (w narrower) join(n *plan.Join, required expr.ColumnSet) plan.Node {
	output := n.Output()
	if !n.Speculative {
		stopPadding(n, func(side []expr.Column) bool { return len(required.Keep(side)) > 0 })
	}
	var left, right expr.ColumnSet
	switch n.Kind {
	case plan.FullJoin:
	case plan.InnerJoin:
		left = withRequired(required, n.Conditions)
		right = left
	case plan.SemiJoin:
		left, right = withRequired(required, n.Conditions), withRequired(nil, n.Conditions)
	default:
		left, right = required, withRequired(nil, n.Conditions)
	}
	n.Left, n.Right = w.narrow(n.Left, left), w.narrow(n.Right, right)
	return Projected(n, output, nil)
}

// stopPadding changes the kind of an outer join, given a test of whether the rows with NULLs for a side are dropped.
// It may swap the sides.
func stopPadding(n *plan.Join, dropped func(side []expr.Column) bool) {
	switch n.Kind {
	case plan.FullJoin:
		switch {
		case dropped(n.Left.Output()):
		case dropped(n.Right.Output()):
			n.Left, n.Right = n.Right, n.Left
		default:
			return
		}
		n.Kind = plan.LeftJoin
		fallthrough
	case plan.LeftJoin:
		if dropped(n.Right.Output()) {
			n.Kind = plan.InnerJoin
		}
	}
}

// withRequired returns some columns together with those whose NULLs make one of the conditions reject a row.
func withRequired(required expr.ColumnSet, conditions []*expr.Expr) expr.ColumnSet {
	all := make(expr.ColumnSet, len(required))
	maps.Copy(all, required)
	for _, condition := range Conjuncts(conditions...) {
		addWhere(all, condition, rejectsNulls)
	}
	return all
}

// requiredOfInput returns the columns whose NULLs make NULL one of the required columns, which exprs compute.
func requiredOfInput(required expr.ColumnSet, columns []expr.Column, exprs []*expr.Expr) expr.ColumnSet {
	below := expr.ColumnSet{}
	for i, column := range columns {
		if required[column.ID] {
			addWhere(below, exprs[i], IsNullWhen)
		}
	}
	return below
}

// addWhere adds each column of e for which a test holds. It skips a large e, for which that is quadratic.
func addWhere(columns expr.ColumnSet, e *expr.Expr, holds func(*expr.Expr, expr.ColumnSet) bool) {
	if !IsSmall(e) {
		return
	}
	e.Walk(func(part *expr.Expr) {
		if isColumn(part) && !columns[part.ID] && holds(e, expr.ColumnSet{part.ID: true}) {
			columns[part.ID] = true
		}
	})
}
