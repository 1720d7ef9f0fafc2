package unnest

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// expandInPlace lets the set-returning functions of a body that has nothing else take their arguments from the outer rows.
// It declines a left join that could reject a function's rows, or that computes anything from them.
func (o *outer) expandInPlace(kind plan.JoinKind, args expr.Substitution, h hoisted, results []*expr.Expr) bool {
	expand, ok := h.core.(*plan.Expand)
	if !ok || expand.KeepsEmpty {
		return false
	}
	if input, ok := expand.Input.(*plan.Values); !ok || len(input.Columns) > 0 || len(input.Rows) != 1 {
		return false
	}
	rejects := slices.ContainsFunc(h.conditions, func(e *expr.Expr) bool { return e.Op != expr.OpConst || !e.Value.IsTrue() })
	computes := slices.ContainsFunc(results, func(e *expr.Expr) bool { return e.Op != expr.OpColumn })
	if kind != plan.InnerJoin && (kind != plan.LeftJoin || rejects || computes) {
		return false
	}
	direct := expand.Map(func(plan.Node) plan.Node { return o.rows }, args.Apply).(*plan.Expand)
	direct.KeepsEmpty = kind == plan.LeftJoin
	o.rows = rewrite.Filtered(direct, expr.Map(h.conditions, args.Apply)...)
	return true
}
