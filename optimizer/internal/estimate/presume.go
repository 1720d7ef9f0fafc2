package estimate

import (
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
)

// presumed puts in a condition the likely values of subqueries such as (SELECT max(day) - 7 FROM t).
// A sketch may still hold a deleted extreme, so the result proves nothing.
func (e *Estimator) presumed(condition *expr.Expr) *expr.Expr {
	if !condition.Has(expr.OpSubquery) {
		return condition
	}
	likely := condition.Rewrite(func(part *expr.Expr) *expr.Expr {
		if part.Op == expr.OpSubquery && part.Subquery.Kind == expr.SubqueryScalar && len(part.Args) == 0 {
			if row := e.presumedRow(plan.Subplan(part.Subquery)); len(row) == 1 {
				return row[0]
			}
		}
		return part
	})
	if evaluable(likely) {
		if folded, err := expr.Simplify(e.Env, likely); err == nil {
			return folded
		}
	}
	return condition
}

// presumedRow returns the row of a node that is computed from the extremes of a whole table's columns, or nil.
func (e *Estimator) presumedRow(node plan.Node) (row []*expr.Expr) {
	switch n := node.(type) {
	case *plan.Project:
		if input := e.presumedRow(n.Input); input != nil {
			return expr.Map(n.Exprs, expr.Substitute(n.Input.Output(), input).Apply)
		}
	case *plan.Aggregate:
		if len(n.Keys) > 0 || n.Sets != nil {
			return nil
		}
		for _, call := range n.Calls {
			extreme := e.presumedExtreme(n.Input, call)
			if extreme == nil {
				return nil
			}
			row = append(row, extreme)
		}
	}
	return row
}

func (e *Estimator) presumedExtreme(input plan.Node, call plan.AggregateCall) *expr.Expr {
	if call.Filter != nil || call.Func.Computes != function.Minimum && call.Func.Computes != function.Maximum {
		return nil
	}
	column := e.wholeColumn(input, call.Args[0])
	if column == nil {
		return nil
	}
	extreme, greatest, ok := column.Extremes()
	if call.Func.Computes == function.Maximum {
		extreme = greatest
	}
	if !ok || extreme.Shortened {
		return nil
	}
	return expr.Const(call.Result.Type, extreme.Value)
}
