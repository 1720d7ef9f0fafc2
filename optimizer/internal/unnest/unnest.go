// Package unnest makes joins of subqueries and of lateral loops.
//
// The conditions that tie a subquery to the outer row are first hoisted out of it, to become those of a join. If its
// core still reads the outer row, the core is lifted: computed once for all the values of its parameters, which become
// columns of its result (after Neumann and Kemper, "Unnesting Arbitrary Queries", 2015). What resists both
// is left to the executor, which runs it for each distinct set of arguments.
package unnest

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// Subqueries rewrites a whole tree, from its innermost subqueries out.
func Subqueries(env *expr.Env, root plan.Node) plan.Node {
	drained, stoppable := expr.ColumnSet{}, expr.ColumnSet{}
	if addDrained(root, false, drained); len(drained) > 0 {
		root = rewrite.BottomUp(env, root, filterOuterRows)
	}
	addStoppable(root, false, false, stoppable)
	return rewrite.BottomUp(env, root, func(node plan.Node) plan.Node {
		switch n := node.(type) {
		case *plan.Filter:
			return filter(n.Input, n.Conditions, stoppable)
		case *plan.Join:
			if nested, plain := rewrite.Partition(rewrite.Conjuncts(n.Conditions...), hasSubquery); n.Kind == plan.InnerJoin && nested != nil {
				n.Conditions = plain
				return filter(n, nested, stoppable)
			}
		case *plan.Project, *plan.Aggregate:
			return values(n, stoppable)
		case *plan.Lateral:
			return lateral(n, len(n.Params) > 0 && drained[n.Params[0].ID], stoppable)
		}
		return node
	})
}

func hasSubquery(e *expr.Expr) bool { return e.Has(expr.OpSubquery) }

// outer is the rows on which expressions are evaluated. Each subquery that is joined to it adds to its columns.
type outer struct {
	rows plan.Node
	// stoppable has the parameters of the subqueries that may be needed for only some of the rows.
	stoppable expr.ColumnSet
}

func filter(input plan.Node, conditions []*expr.Expr, stoppable expr.ColumnSet) plan.Node {
	nested, plain := rewrite.Partition(rewrite.Conjuncts(conditions...), hasSubquery)
	if nested == nil || rewrite.IsOrdered(input) {
		return rewrite.Filtered(input, conditions...)
	}
	o := &outer{rows: rewrite.Filtered(input, plain...), stoppable: stoppable}
	for _, condition := range nested {
		if keyed, ok := o.asKey(condition); ok {
			o.rows = rewrite.Filtered(o.rows, keyed)
		} else if !o.keepWhere(condition) {
			condition = o.replace(condition, nil, true)
			o.rows = rewrite.Filtered(o.rows, condition)
		}
	}
	return rewrite.Projected(o.rows, input.Output(), nil)
}

func values(n plan.Node, stoppable expr.ColumnSet) plan.Node {
	input := n.Inputs()[0]
	if !slices.ContainsFunc(plan.Exprs(n), hasSubquery) || rewrite.IsOrdered(input) {
		return n
	}
	if aggregate, ok := n.(*plan.Aggregate); ok && slices.ContainsFunc(aggregate.Calls, func(call plan.AggregateCall) bool {
		return call.Filter != nil || !call.Func.Associative
	}) {
		return n
	}
	o := &outer{rows: input, stoppable: stoppable}
	n = plan.MapExprs(n, func(e *expr.Expr) *expr.Expr { return o.replace(e, nil, false) })
	return plan.MapInputs(n, func(plan.Node) plan.Node { return o.rows })
}

// keepWhere makes a semi or an anti join of a whole condition, if it can.
func (o *outer) keepWhere(condition *expr.Expr) bool {
	kind, e := plan.SemiJoin, condition
	if e.Op == expr.OpNot {
		kind, e = plan.AntiJoin, e.Args[0]
	}
	if e.Op != expr.OpSubquery || len(e.Args) == 0 || e.Subquery.Kind != expr.SubqueryExists && e.Subquery.Kind != expr.SubqueryAny {
		return false
	}
	call := callOf(e, nil)
	if kind == plan.AntiJoin && call.test != nil && !o.hasNoNulls(call) {
		equalities := !slices.ContainsFunc(call.test.Conjuncts(), func(test *expr.Expr) bool { return test.Op != expr.OpEq })
		if !call.correlated(call.body) && (equalities || call.test.Op.IsComparison()) {
			// The executor hashes the members or keeps their extremes, NULLs and all.
			return false
		}
		// NOT IN drops a row unless every test is false.
		call.test = expr.Coalesce(types.Bool, call.test, expr.True)
	}
	_, ok := o.join(kind, call)
	return ok
}

// hasNoNulls reports whether the test of an ANY compares values that are never NULL.
func (o *outer) hasNoNulls(c *call) bool {
	inner, own, args := rewrite.NotNull(c.body), rewrite.NotNull(o.rows), expr.Substitute(c.params, c.args)
	return !slices.ContainsFunc(c.test.Conjuncts(), func(test *expr.Expr) bool {
		return !test.Op.IsComparison() || slices.ContainsFunc(test.Args, func(arg *expr.Expr) bool {
			return !rewrite.IsNotNull(arg, inner) && !rewrite.IsNotNull(args.Apply(arg), own)
		})
	})
}

// replace joins the subqueries in e to the rows, and returns e over their results. e is evaluated only where all of
// guard holds. nullIsFalse says that its reader treats NULL as false.
func (o *outer) replace(e *expr.Expr, guard []*expr.Expr, nullIsFalse bool) *expr.Expr {
	if !hasSubquery(e) || e.Op == expr.OpLet || e.Op == expr.OpAny {
		return e
	}
	e = e.WithArgs(slices.Clone(e.Args)...)
	guard = slices.Clip(guard)
	for i, arg := range e.Args {
		switch isCondition := i%2 == 0 && i < len(e.Args)-1; {
		case e.Op == expr.OpAnd:
			e.Args[i] = o.replace(arg, guard, nullIsFalse)
			guard = append(guard, expr.Coalesce(types.Bool, e.Args[i], expr.True))
		case e.Op == expr.OpOr:
			e.Args[i] = o.replace(arg, guard, nullIsFalse)
			guard = append(guard, isNotTrue(e.Args[i]))
		case e.Op == expr.OpCoalesce:
			e.Args[i] = o.replace(arg, guard, false)
			guard = append(guard, expr.IsNull(e.Args[i]))
		case e.Op == expr.OpCase && isCondition:
			e.Args[i] = o.replace(arg, guard, true)
		case e.Op == expr.OpCase && i%2 == 1:
			e.Args[i] = o.replace(arg, append(slices.Clip(guard), e.Args[i-1]), nullIsFalse)
			guard = append(guard, isNotTrue(e.Args[i-1]))
		default:
			e.Args[i] = o.replace(arg, guard, false)
		}
	}
	if e.Op != expr.OpSubquery {
		return e
	}
	call := callOf(e, guard)
	if !call.correlated(call.body) {
		return e
	}
	switch kind := e.Subquery.Kind; {
	case kind == expr.SubqueryScalar:
		if results, ok := o.join(plan.SingleJoin, call); ok {
			return expr.Relabel(results[0], e.Type)
		}
	case kind == expr.SubqueryExists || kind == expr.SubqueryAny && (nullIsFalse || o.hasNoNulls(call)):
		if results, ok := o.join(plan.MarkJoin, call); ok {
			return results[0]
		}
	}
	return e
}

func isNotTrue(e *expr.Expr) *expr.Expr { return expr.Not(expr.Coalesce(types.Bool, e, expr.False)) }

// filterOuterRows tests before a lateral join what reads only its left side, so that nothing is computed for the rows that fail.
func filterOuterRows(node plan.Node) plan.Node {
	n, ok := node.(*plan.Filter)
	if !ok {
		return node
	}
	loop, ok := n.Input.(*plan.Lateral)
	if !ok {
		return node
	}
	own, rest := rewrite.SplitMovable(rewrite.Conjuncts(n.Conditions...), expr.SetOf(loop.Left.Output()).Covers)
	loop.Left = filterOuterRows(rewrite.Filtered(loop.Left, own...))
	return rewrite.Filtered(loop, rest...)
}

func lateral(n *plan.Lateral, drained bool, stoppable expr.ColumnSet) plan.Node {
	if rewrite.IsOrdered(n.Left) || len(n.Conditions) > 0 && hasSubquery(expr.And(n.Conditions...)) {
		return n
	}
	o := &outer{rows: n.Left, stoppable: stoppable}
	results, ok := o.join(n.Kind, &call{params: n.Params, args: n.Args, body: n.Right, on: n.Conditions, drained: drained})
	if !ok {
		return n
	}
	return rewrite.Projected(o.rows, n.Output(), expr.Substitute(n.Right.Output(), results))
}
