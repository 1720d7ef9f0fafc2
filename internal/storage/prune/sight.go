package prune

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/expr"
)

// Hider returns the outermost part of an expression through which the bounds of its columns tell nothing, or nil if there is none.
func Hider(e *expr.Expr) *expr.Expr {
	seen := e.Args
	prefix, _, isPattern := e.Prefix()
	position, _, isMonotone := monotoneArgument(e)
	switch {
	case e.Op == expr.OpColumn || !e.Has(expr.OpColumn):
		return nil
	case e.Op == expr.OpCast && e.Func == nil && sameOrder(e.Type, e.Args[0].Type):
	case e.Op.IsComparison(), slices.Contains([]expr.Op{expr.OpNotDistinct, expr.OpIsNull, expr.OpNot, expr.OpAnd, expr.OpOr, expr.OpCoalesce}, e.Op):
	case e.Op == expr.OpIn && !slices.ContainsFunc(e.Args[1:], func(item *expr.Expr) bool { return item.Has(expr.OpColumn) }):
	case isPattern && prefix != "":
	case isMonotone:
		seen = e.Args[position : position+1]
	default:
		return e
	}
	for _, arg := range seen {
		if hider := Hider(arg); hider != nil {
			return hider
		}
	}
	return nil
}
