package leaves

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/aggregate"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// maxCommonScale leaves a scaled integer room for the digits before the point.
const maxCommonScale = 9

// addAtOneScale rewrites the sums and means of numerics such as 12.5 and 12.25, which a vector would hold as text.
// They are added with the most decimals that any may have, and the sum is then cut to the most that one did have.
func (r *rewriter) addAtOneScale(n *plan.Aggregate, restored expr.Substitution) {
	var calls rewrite.CallList
	for _, call := range n.Calls {
		sum, padded, scale := call.Func, (*expr.Expr)(nil), (*expr.Expr)(nil)
		if call.Func.MeanOf != nil {
			sum = call.Func.MeanOf
		}
		if sum.Adds && len(call.Args) == 1 && call.Args[0].Type == types.Numeric && !call.Distinct && len(call.OrderBy) == 0 {
			padded, scale = r.spellings[call.Args[0]].padded()
		}
		if padded == nil {
			calls = append(calls, call)
			continue
		}
		add := func(f *function.Function, arg *expr.Expr, t types.Type) *expr.Expr {
			return calls.Add(plan.AggregateCall{Result: expr.NewColumn(call.Result.Name, t), Func: f, Args: []*expr.Expr{arg}, Filter: call.Filter})
		}
		most := add(function.Exact("max", types.Int2), scale, types.Int2)
		decimals := expr.Coalesce(types.Int4, expr.Relabel(most, types.Int4), expr.Const(types.Int4, types.IntValue(0)))
		result := expr.Call(function.Exact("round", types.Numeric, types.Int4), types.Numeric, add(sum, padded, types.Numeric), decimals)
		if sum != call.Func {
			count, _ := rewrite.Convert(add(aggregate.Count, padded, types.Int8), types.Numeric)
			result = expr.Call(function.Exact("/", types.Numeric, types.Numeric), types.Numeric, result, count)
		}
		restored[call.Result.ID] = result
	}
	n.Calls = calls
}

// padded returns the numeric with one scale in all rows, and the leaf of its own scale. It returns nil if they agree anyway, or cannot.
func (s *spelling) padded() (value, scale *expr.Expr) {
	isFloat := func(t term) bool { return t.form == shred.Float }
	if s == nil || !slices.ContainsFunc(s.terms, isFloat) || slices.ContainsFunc(s.terms, func(t term) bool { return !isFloat(t) && t.form != shred.Integer }) {
		return nil, nil
	}
	scales := s.of.facts().Scales
	if scales.High > maxCommonScale || scales.Low == scales.High && len(s.terms) == 1 {
		return nil, nil
	}
	values := make([]*expr.Expr, len(s.terms))
	for i, t := range s.terms {
		values[i] = expr.Call(shred.AsNumeric, types.Numeric, t.leaf, expr.Const(types.Int2, types.IntValue(scales.High)))
	}
	return firstOf(types.Numeric, values), s.of.leaf(shred.Scale)
}
