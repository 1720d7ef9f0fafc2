package rewrite

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// Simplify folds the constants in every expression. Like PostgreSQL's planner, it fails if an immutable one does.
func Simplify(env *expr.Env, root plan.Node) plan.Node {
	var simplify func(*expr.Expr) *expr.Expr
	simplify = func(e *expr.Expr) *expr.Expr {
		if len(e.Args) > 0 || e.Op == expr.OpCall {
			var err error
			e, err = expr.Simplify(env, e)
			stopAt(err)
			CheckCancel(env)
		}
		if !e.Has(expr.OpSubquery) {
			return e
		}
		e = mapSubqueries(e, func(subquery *expr.Subquery) {
			subquery.Plan = plan.MapAllExprs(plan.Subplan(subquery), simplify)
			if subquery.Test != nil {
				subquery.Test = simplify(subquery.Test)
			}
		})
		// PostgreSQL takes no subquery for a constant, so what fails now must wait for a row to reach it.
		if folded := e.Rewrite(constantSubquery); folded != e {
			e, _ = expr.Simplify(env, folded)
		}
		return e
	}
	return plan.MapAllExprs(root, simplify)
}

// constantSubquery rewrites (SELECT 5) as 5.
func constantSubquery(e *expr.Expr) *expr.Expr {
	if e.Op != expr.OpSubquery || e.Subquery.Kind != expr.SubqueryScalar {
		return e
	}
	if project, ok := plan.Subplan(e.Subquery).(*plan.Project); ok && len(project.Exprs) == 1 && project.Exprs[0].Op == expr.OpConst {
		if values, ok := project.Input.(*plan.Values); ok && len(values.Rows) == 1 && len(values.Columns) == 0 {
			return expr.Relabel(project.Exprs[0], e.Type)
		}
	}
	return e
}

// maxFactoredTerms bounds the search for common terms, which is quadratic.
const maxFactoredTerms = 64

// factor rewrites (a AND b) OR (a AND c) to a AND (b OR c), which may reveal the key of a join.
// It leaves in place a term that can fail, since the others may guard it.
func factor(condition *expr.Expr) []*expr.Expr {
	if condition.Op != expr.OpOr || condition.IsVolatile() {
		return []*expr.Expr{condition}
	}
	common := condition.Args[0].Conjuncts()
	if len(common) > maxFactoredTerms {
		return []*expr.Expr{condition}
	}
	common = slices.DeleteFunc(common, (*expr.Expr).MayFail)
	for _, arm := range condition.Args[1:] {
		terms := arm.Conjuncts()
		if common = slices.DeleteFunc(common, func(term *expr.Expr) bool { return expr.Index(terms, term) < 0 }); len(common) == 0 {
			return []*expr.Expr{condition}
		}
	}
	arms := make([]*expr.Expr, len(condition.Args))
	for i, arm := range condition.Args {
		rest := slices.DeleteFunc(arm.Conjuncts(), func(term *expr.Expr) bool { return expr.Index(common, term) >= 0 })
		if len(rest) == 0 {
			return common
		}
		arms[i] = expr.And(rest...)
	}
	return append(common, expr.Or(arms...))
}

// impliedOn returns a condition over columns alone that an OR implies, or nil: from (a AND x) OR (b AND y), a OR b.
func impliedOn(condition *expr.Expr, columns expr.ColumnSet) *expr.Expr {
	if condition.Op != expr.OpOr {
		return nil
	}
	arms := make([]*expr.Expr, len(condition.Args))
	for i, arm := range condition.Args {
		terms, _ := Partition(arm.Conjuncts(), func(term *expr.Expr) bool {
			return columns.Covers(term) && columns.Touches(term) && !term.MayFail() && !term.IsVolatile()
		})
		if len(terms) == 0 {
			return nil
		}
		arms[i] = expr.And(terms...)
	}
	return expr.Or(arms...)
}
