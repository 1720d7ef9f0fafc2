package rewrite

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// deriveKeys drops the keys that are computed from others, as x - 1 in GROUP BY x, x - 1, and notes how to compute them for each group.
// It keeps one key at least, since without any there is a row even for no input.
func deriveKeys(n *plan.Aggregate, computed expr.Substitution) {
	if n.Sets != nil || len(n.Keys) < 2 {
		return
	}
	known, renamed := expr.ColumnSet{}, expr.Substitution{}
	for i, key := range n.KeyExprs {
		if key.Op == expr.OpColumn && EqualMeansSame(key.Type) {
			known[key.ID], renamed[key.ID] = true, n.Keys[i].Ref()
		}
	}
	keys, exprs := n.Keys, n.KeyExprs
	n.Keys, n.KeyExprs = nil, nil
	for i, key := range exprs {
		if key.Op == expr.OpColumn || !known.Covers(key) || key.Has(expr.OpSubquery) || i == len(exprs)-1 && n.Keys == nil {
			n.Keys, n.KeyExprs = append(n.Keys, keys[i]), append(n.KeyExprs, key)
		} else {
			computed[keys[i].ID] = expr.Relabel(renamed.Apply(key), keys[i].Type)
		}
	}
}

// shiftedSum is a call of sum(x + c), where x is an integer and c a constant.
type shiftedSum struct {
	plan.AggregateCall
	// position is that of x in the addition.
	position int
	rises    bool
}

// minShiftedSums is how many such sums of one x cost more than its sum, its count and its extreme.
const minShiftedSums = 3

func asShiftedSum(call plan.AggregateCall) (_ shiftedSum, ok bool) {
	if !call.Func.Adds || !isPlain(call) || call.Args[0].Op != expr.OpCall || !call.Args[0].Type.IsInteger() {
		return shiftedSum{}, false
	}
	e := call.Args[0]
	for position, sign := range e.Func.Signs {
		if c := e.Args[1-position]; sign > 0 && c.Op == expr.OpConst && !c.Value.Null {
			return shiftedSum{call, position, c.Value.Int > 0 == (e.Func.Signs[1-position] > 0)}, true
		}
	}
	return shiftedSum{}, false
}

func (s shiftedSum) x() *expr.Expr { return s.Args[0].Args[s.position] }

func (s shiftedSum) isCommon(calls []plan.AggregateCall) bool {
	alike := 0
	for _, call := range calls {
		if other, ok := asShiftedSum(call); ok && expr.Equal(other.x(), s.x()) && expr.Equal(other.Filter, s.Filter) {
			if alike++; alike == minShiftedSums {
				return true
			}
		}
	}
	return false
}

// from returns sum(x) + count(x) * c. It gets c as (m + c) - m, where m is the extreme of x that would overflow first,
// so the result fails exactly if some row would have.
func (s shiftedSum) from(calls *CallList, count *expr.Expr) *expr.Expr {
	result, x, extreme := s.Result.Type, s.x(), "min"
	if s.rises {
		extreme = "max"
	}
	of := func(name string) *expr.Expr {
		return calls.Add(alongside(s.AggregateCall, function.Exact(name, types.Of(x.Type.Base)), x))
	}
	apply := func(operator string, a, b *expr.Expr) *expr.Expr {
		return expr.Call(function.Exact(operator, result, result), result, convert(a, result), convert(b, result))
	}
	args := slices.Clone(s.Args[0].Args)
	args[s.position] = of(extreme)
	return apply("+", of("sum"), apply("*", count, apply("-", s.Args[0].WithArgs(args...), args[s.position])))
}
