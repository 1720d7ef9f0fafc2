// Package rewrite holds the rules that improve a plan whatever its statistics.
//
// Each is a pure function of a whole tree, subqueries included. The result has the same rows, and its output has
// at least the columns that were asked for. No rule makes an expression that can fail run on a row
// that PostgreSQL would not give it.
package rewrite

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// BottomUp applies rule to every node of a tree and of its subqueries, inputs first.
func BottomUp(env *expr.Env, root plan.Node, rule func(plan.Node) plan.Node) plan.Node {
	var visit func(plan.Node) plan.Node
	within := func(e *expr.Expr) *expr.Expr { return MapSubplans(e, visit) }
	visit = func(n plan.Node) plan.Node {
		n = n.Map(visit, within)
		CheckCancel(env)
		return rule(n)
	}
	return visit(root)
}

// CheckCancel ends the planning of a statement that has been canceled. Every loop that can run long calls it.
func CheckCancel(env *expr.Env) {
	if env != nil {
		stopAt(env.Canceled())
	}
}

// stopAt ends planning with an error, unless that is nil. Optimize recovers it.
func stopAt(err error) {
	if err != nil {
		panic(pgerr.From(err))
	}
}

// MapSubplans returns e with f applied to the plan of each subquery in it.
func MapSubplans(e *expr.Expr, f func(plan.Node) plan.Node) *expr.Expr {
	return mapSubqueries(e, func(subquery *expr.Subquery) { subquery.Plan = f(plan.Subplan(subquery)) })
}

// mapSubqueries lets change edit a copy of each subquery in e.
func mapSubqueries(e *expr.Expr, change func(*expr.Subquery)) *expr.Expr {
	if len(e.Args) == 0 && e.Op != expr.OpSubquery {
		return e
	}
	return e.Rewrite(func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.OpSubquery {
			return e
		}
		changed, subquery := *e, *e.Subquery
		change(&subquery)
		changed.Subquery = &subquery
		return &changed
	})
}

// Filtered returns the rows of n that meet the conditions.
func Filtered(n plan.Node, conditions ...*expr.Expr) plan.Node {
	if len(conditions) == 0 {
		return n
	}
	return &plan.Filter{Input: n, Conditions: conditions}
}

// Projected returns n with just the given columns, of which those in computed are computed.
func Projected(n plan.Node, columns []expr.Column, computed expr.Substitution) plan.Node {
	if len(computed) == 0 && slices.EqualFunc(n.Output(), columns, func(a, b expr.Column) bool { return a.ID == b.ID }) {
		return n
	}
	return &plan.Project{Estimate: *n.Estimated(), Input: n, Columns: columns, Exprs: expr.Map(expr.Refs(columns), computed.Apply)}
}

// Partition splits conditions into those that pass a test and the rest, keeping their order.
func Partition(conditions []*expr.Expr, test func(*expr.Expr) bool) (passed, rest []*expr.Expr) {
	for _, condition := range conditions {
		if test(condition) {
			passed = append(passed, condition)
		} else {
			rest = append(rest, condition)
		}
	}
	return passed, rest
}

// Conjuncts flattens a list of conditions.
func Conjuncts(conditions ...*expr.Expr) (flat []*expr.Expr) {
	for _, condition := range conditions {
		flat = append(flat, condition.Conjuncts()...)
	}
	return flat
}

// IsOrdered reports whether the query has put the rows of n in an order, which what reads them may count on.
func IsOrdered(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Sort, *plan.Window, *plan.CTEScan, *plan.Recursive:
		return true
	case *plan.With:
		return IsOrdered(n.Input)
	case *plan.Filter, *plan.Project, *plan.Limit, *plan.DistinctOn, *plan.Expand, *plan.Lateral, *plan.Barrier:
		return IsOrdered(n.Inputs()[0])
	}
	return false
}
