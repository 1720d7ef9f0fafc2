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

// SimplifyAggregates shares work among the calls of each aggregation, its keys and its grouping sets,
// and makes a DISTINCT call a grouping of its own.
func SimplifyAggregates(env *expr.Env, root plan.Node) plan.Node {
	return BottomUp(env, root, func(node plan.Node) plan.Node {
		n, ok := node.(*plan.Aggregate)
		if !ok || len(n.Calls) > maxComparedConditions || slices.ContainsFunc(plan.Exprs(n), (*expr.Expr).IsVolatile) {
			return node
		}
		output := n.Output()
		hasDistinct := n.Sets == nil && slices.ContainsFunc(n.Calls, isDistinct)
		computed := shareCalls(n, hasDistinct || hasFinestSet(n))
		switch deriveKeys(n, computed); {
		case hasDistinct:
			node = splitDistinct(n)
		case hasFinestSet(n):
			node = fromFinestSet(n)
		}
		return Projected(node, output, computed)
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
// A count of what is never NULL is count(*). An exact average is a sum divided by a count, if that sum is there too
// or the calls are to be computed in steps.
func shareCalls(n *plan.Aggregate, stepwise bool) expr.Substitution {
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
		switch shifted, isShifted := asShiftedSum(call); {
		case isShifted && shifted.isCommon(original):
			result = shifted.from(&calls, count(alongside(call, aggregate.Count, shifted.x())))
		case call.Func.Computes == function.Count && isPlain(call):
			result = count(call)
		case sum.Func != nil && isPlain(call) && (stepwise || original.index(sum) >= 0):
			divide := function.Exact("/", types.Numeric, types.Numeric)
			result = expr.Call(divide, call.Result.Type, convert(calls.Add(sum), types.Numeric), convert(count(call), types.Numeric))
		default:
			call.Distinct = isDistinct(call)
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
