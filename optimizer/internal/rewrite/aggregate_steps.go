package rewrite

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// steps is an aggregation in two: the upper one groups the groups of the lower.
type steps struct {
	lower, upper *plan.Aggregate
	computed     expr.Substitution
}

// inSteps starts with the keys of n in both, and without calls.
func inSteps(n *plan.Aggregate) steps {
	s := steps{lower: &plan.Aggregate{Input: n.Input}, computed: expr.Substitution{}}
	s.upper = &plan.Aggregate{Input: s.lower, Keys: n.Keys, KeyExprs: expr.Map(n.KeyExprs, s.addKey), Sets: n.Sets, SetIndex: n.SetIndex}
	return s
}

func (s steps) addKey(key *expr.Expr) *expr.Expr {
	column := expr.NewColumn(expr.Format(key), key.Type)
	s.lower.Keys, s.lower.KeyExprs = append(s.lower.Keys, column), append(s.lower.KeyExprs, key)
	return column.Ref()
}

// addCombined computes a call in both steps, and reports whether it can be.
func (s steps) addCombined(call plan.AggregateCall) bool {
	partial := call
	partial.Result = expr.NewColumn(call.Result.Name, call.Result.Type)
	combining, result, ok := Combine(call, partial.Result.Ref())
	s.lower.Calls, s.upper.Calls, s.computed[call.Result.ID] = append(s.lower.Calls, partial), append(s.upper.Calls, combining), result
	return ok
}

func isDistinct(call plan.AggregateCall) bool { return call.Distinct && !call.Func.IgnoresRepeats }

// hasFinestSet reports whether one of several grouping sets has all the keys, as in ROLLUP and CUBE.
func hasFinestSet(n *plan.Aggregate) bool {
	return len(n.Sets) > 1 && len(n.Keys) > 0 && slices.ContainsFunc(n.Sets, func(set []int) bool {
		return len(slices.Compact(slices.Sorted(slices.Values(set)))) == len(n.Keys)
	})
}

// fromFinestSet computes grouping sets from the groups of the finest, so that each row is hashed once.
// It declines unless every call can be computed in two steps.
func fromFinestSet(n *plan.Aggregate) plan.Node {
	s := inSteps(n)
	for _, call := range n.Calls {
		if !s.addCombined(call) {
			return n
		}
	}
	return Projected(s.upper, n.Output(), s.computed)
}

// splitDistinct rewrites f(DISTINCT x) GROUP BY k as f(x) over GROUP BY k, x, which runs in parallel and can spill.
// With several such arguments each has a grouping set, in whose rows the others are NULL.
// It declines unless those calls take one argument in any order, and the others can be computed in two steps.
func splitDistinct(n *plan.Aggregate) plan.Node {
	s := inSteps(n)
	var combined []int
	for _, call := range n.Calls {
		if !call.Distinct {
			if combined = append(combined, len(s.upper.Calls)); !s.addCombined(call) {
				return n
			}
			continue
		}
		if !call.Func.Associative || call.Func.TakesNulls || len(call.OrderBy) > 0 || len(call.Args) != 1 {
			return n
		}
		arg := call.Args[0]
		if call.Filter != nil {
			arg = expr.Case(arg.Type, call.Filter, arg, expr.Null(arg.Type))
		}
		if known := expr.Index(s.lower.KeyExprs[len(n.Keys):], arg); known >= 0 {
			arg = s.lower.Keys[len(n.Keys)+known].Ref()
		} else {
			arg = s.addKey(arg)
		}
		call.Distinct, call.Args, call.Filter = false, []*expr.Expr{arg}, nil
		s.upper.Calls = append(s.upper.Calls, call)
	}
	if len(s.lower.Keys) > len(n.Keys)+1 {
		var keys []int
		for position := range s.lower.Keys {
			if position < len(n.Keys) {
				keys = append(keys, position)
			} else {
				s.lower.Sets = append(s.lower.Sets, append(slices.Clone(keys), position))
			}
		}
		s.lower.SetIndex = expr.NewColumn("set", types.Int4)
		for _, call := range combined {
			s.upper.Calls[call].Filter = expr.Predicate(expr.OpEq, s.lower.SetIndex.Ref(), expr.Const(types.Int4, types.IntValue(0)))
		}
	}
	return Projected(s.upper, n.Output(), s.computed)
}
