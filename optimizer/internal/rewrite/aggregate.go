package rewrite

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/aggregate"
	"github.com/winnowdb/winnow/internal/value/cast"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// SimplifyAggregates shares work among the calls of each aggregation, and makes a DISTINCT call a grouping of its own.
func SimplifyAggregates(env *expr.Env, root plan.Node) plan.Node {
	return BottomUp(env, root, func(node plan.Node) plan.Node {
		n, ok := node.(*plan.Aggregate)
		if !ok || len(n.Calls) == 0 || len(n.Calls) > maxComparedConditions || slices.ContainsFunc(plan.Exprs(n), (*expr.Expr).IsVolatile) {
			return node
		}
		output := n.Output()
		computed := shareCalls(n)
		return Projected(splitDistinct(n), output, computed)
	})
}

func isPlain(call plan.AggregateCall) bool { return !call.Distinct && len(call.OrderBy) == 0 }

// CallList collects aggregate calls, once each.
type CallList []plan.AggregateCall

// Add returns the result of the call, or of an equal one that was added before.
func (l *CallList) Add(call plan.AggregateCall) *expr.Expr {
	if i := l.index(call); i >= 0 {
		return (*l)[i].Result.Ref()
	}
	*l = append(*l, call)
	return call.Result.Ref()
}

func (l *CallList) index(call plan.AggregateCall) int {
	return slices.IndexFunc(*l, func(other plan.AggregateCall) bool {
		return other.Func == call.Func && other.Distinct == call.Distinct && len(other.OrderBy)+len(call.OrderBy) == 0 &&
			expr.Equal(other.Filter, call.Filter) && slices.EqualFunc(other.Args, call.Args, expr.Equal)
	})
}

// alongside returns a plain call of f with the filter of another.
func alongside(call plan.AggregateCall, f *function.Function, args ...*expr.Expr) plan.AggregateCall {
	return plan.AggregateCall{Result: expr.NewColumn(f.Name, f.Result), Func: f, Args: args, Filter: call.Filter}
}

// Convert returns e as another type, if there is a cast to it.
func Convert(e *expr.Expr, to types.Type) (*expr.Expr, bool) {
	if e.Type.Is(to) {
		return expr.Relabel(e, to), true
	}
	conversion, _, ok := cast.Lookup(e.Type, to)
	if !ok {
		return nil, false
	}
	return expr.Cast(conversion, to, e), true
}

// convert is for types that are known to have a cast.
func convert(e *expr.Expr, to types.Type) *expr.Expr {
	converted, _ := Convert(e, to)
	return converted
}

// shareCalls leaves n with the fewest calls, and returns how to compute the results of those that it had.
// An exact average is a sum divided by a count, and a count of what is never NULL is count(*).
func shareCalls(n *plan.Aggregate) expr.Substitution {
	notNull, original, computed := NotNull(n.Input), CallList(n.Calls), expr.Substitution{}
	var calls CallList
	count := func(call plan.AggregateCall) *expr.Expr {
		if len(call.Args) == 0 || IsNotNull(call.Args[0], notNull) {
			return calls.Add(alongside(call, aggregate.CountRows))
		}
		return calls.Add(alongside(call, aggregate.Count, call.Args...))
	}
	for _, call := range n.Calls {
		var result *expr.Expr
		var sum plan.AggregateCall
		if call.Func.MeanOf != nil {
			sum = alongside(call, call.Func.MeanOf, call.Args...)
		}
		switch {
		case call.Func.Computes == function.Count && isPlain(call):
			result = count(call)
		case sum.Func != nil && isPlain(call) && original.index(sum) >= 0:
			divide := function.Exact("/", types.Numeric, types.Numeric)
			result = expr.Call(divide, call.Result.Type, convert(calls.Add(sum), types.Numeric), convert(count(call), types.Numeric))
		default:
			call.Distinct = call.Distinct && !call.Func.IgnoresRepeats
			result = calls.Add(call)
		}
		if result.ID != call.Result.ID {
			computed[call.Result.ID] = expr.Relabel(result, call.Result.Type)
		}
	}
	n.Calls = calls
	return computed
}

// Combine returns a call that computes from the partial results of call what it would from all the rows,
// and that result. It declines a call that has none.
func Combine(call plan.AggregateCall, partial *expr.Expr) (combining plan.AggregateCall, result *expr.Expr, ok bool) {
	if !isPlain(call) || call.Func.Combiner == nil {
		return combining, nil, false
	}
	combiner := call.Func.Combiner(partial.Type)
	if combiner == nil {
		return combining, nil, false
	}
	combining = plan.AggregateCall{Result: expr.NewColumn(combiner.Name, combiner.Result), Func: combiner, Args: []*expr.Expr{partial}}
	result = convert(combining.Result.Ref(), call.Result.Type)
	if call.Func.ZeroIfEmpty {
		result = expr.Coalesce(result.Type, result, expr.Const(result.Type, types.IntValue(0)))
	}
	return combining, result, true
}

// splitDistinct rewrites f(DISTINCT x) GROUP BY k as f(x) over GROUP BY k, x, which runs in parallel and can spill.
// It declines unless the DISTINCT calls share their argument, and the others can be computed in two steps.
func splitDistinct(n *plan.Aggregate) plan.Node {
	first := slices.IndexFunc(n.Calls, func(call plan.AggregateCall) bool { return call.Distinct })
	if first < 0 || n.Sets != nil || len(n.Calls[first].Args) != 1 {
		return n
	}
	arg := n.Calls[first].Args[0]
	lower := &plan.Aggregate{Input: n.Input, KeyExprs: append(slices.Clone(n.KeyExprs), arg)}
	for _, key := range lower.KeyExprs {
		lower.Keys = append(lower.Keys, expr.NewColumn(expr.Format(key), key.Type))
	}
	upper := &plan.Aggregate{Input: lower, Keys: n.Keys, KeyExprs: expr.Refs(lower.Keys[:len(n.Keys)])}
	computed := expr.Substitution{}
	for _, call := range n.Calls {
		if call.Distinct {
			if !call.Func.Associative || call.Filter != nil || len(call.OrderBy) > 0 || len(call.Args) != 1 || !expr.Equal(call.Args[0], arg) {
				return n
			}
			call.Distinct, call.Args = false, expr.Refs(lower.Keys[len(n.Keys):])
			upper.Calls = append(upper.Calls, call)
			continue
		}
		partial := call
		partial.Result = expr.NewColumn(call.Result.Name, call.Result.Type)
		combining, result, ok := Combine(call, partial.Result.Ref())
		if !ok {
			return n
		}
		lower.Calls, upper.Calls, computed[call.Result.ID] = append(lower.Calls, partial), append(upper.Calls, combining), result
	}
	return Projected(upper, n.Output(), computed)
}
