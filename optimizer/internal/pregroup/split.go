package pregroup

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/aggregate"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// split is the calls of an aggregation, in two steps.
type split struct {
	// below has the columns that the lower step reads. padded says that an outer join may make them all NULL afterwards.
	below  expr.ColumnSet
	padded bool

	lower, upper rewrite.CallList
	// results computes those of the original calls from those of the upper step.
	results expr.Substitution
}

func splitCalls(calls []plan.AggregateCall, below expr.ColumnSet, padded bool) (*split, bool) {
	s := &split{below: below, padded: padded, results: expr.Substitution{}}
	for _, call := range calls {
		result, ok := s.call(call)
		if !ok {
			return nil, false
		}
		if result.ID != call.Result.ID {
			s.results[call.Result.ID] = expr.Relabel(result, call.Result.Type)
		}
	}
	return s, true
}

func (s *split) call(call plan.AggregateCall) (*expr.Expr, bool) {
	if !call.Func.Associative || len(call.OrderBy) > 0 {
		return nil, false
	}
	if call.Func.MeanOf != nil && !call.Distinct {
		return s.mean(call)
	}
	if result, ok := s.combined(call); ok {
		return result, true
	}
	// Such a call needs each of its values only once, so the columns that it reads can be keys of the lower step.
	return s.upper.Add(call), call.Distinct || call.Func.IgnoresRepeats
}

func (s *split) mean(call plan.AggregateCall) (*expr.Expr, bool) {
	var operands []*expr.Expr
	for _, f := range []*function.Function{call.Func.MeanOf, aggregate.Count} {
		call.Func, call.Result = f, expr.NewColumn(f.Name, f.Result)
		operand, ok := s.combined(call)
		if ok {
			operand, ok = rewrite.Convert(operand, types.Numeric)
		}
		if !ok {
			return nil, false
		}
		operands = append(operands, operand)
	}
	return expr.Call(function.Exact("/", types.Numeric, types.Numeric), types.Numeric, operands...), true
}

// combined adds both steps of a call, and returns its result.
func (s *split) combined(call plan.AggregateCall) (*expr.Expr, bool) {
	// A sum of floats or intervals can overflow, on rows that a join would have dropped.
	overflows := call.Func.Adds && !call.Result.Type.IsInteger() && call.Result.Type.Base != types.NumericOID
	if overflows || call.Distinct || call.Func.Combiner == nil || len(call.Args) > 1 {
		return nil, false
	}
	known, filter := len(s.lower), call.Filter
	if filter != nil && s.computesBelow(filter) && !s.padded {
		filter = nil
	} else {
		call.Filter = nil
	}
	if partial, ok := s.partial(call); ok {
		if combining, result, ok := rewrite.Combine(call, partial); ok {
			combining.Filter = filter
			return expr.Substitution{combining.Result.ID: s.upper.Add(combining)}.Apply(result), true
		}
	}
	s.lower = s.lower[:known]
	return nil, false
}

// partial returns what a call makes of the rows that one joined row now stands for. The conditions of a CASE
// that reads both sides are the same for all of those, so f(CASE WHEN c THEN x END) is CASE WHEN c THEN f(x) END.
func (s *split) partial(call plan.AggregateCall) (*expr.Expr, bool) {
	call.Result = expr.NewColumn(call.Result.Name, call.Result.Type)
	if len(call.Args) == 0 {
		count := s.lower.Add(call)
		if s.padded {
			count = expr.Coalesce(count.Type, count, expr.Const(count.Type, types.IntValue(1)))
		}
		return count, true
	}
	arg := call.Args[0]
	switch {
	case arg.IsNullConst():
		return expr.Null(call.Result.Type), true
	case s.computesBelow(arg) && (!s.padded || rewrite.IsNullWhen(arg, s.below)):
		return s.lower.Add(call), true
	case arg.Op != expr.OpCase || s.below.Covers(arg):
		return nil, false
	}
	arms := slices.Clone(arg.Args)
	for i := range arms {
		if i%2 == 1 || i == len(arms)-1 {
			var ok bool
			call.Args = []*expr.Expr{arms[i]}
			if arms[i], ok = s.partial(call); !ok {
				return nil, false
			}
		}
	}
	return expr.Case(call.Result.Type, arms...), true
}

// computesBelow reports whether e may run on every row of the lower step, whatever becomes of it.
func (s *split) computesBelow(e *expr.Expr) bool {
	return s.below.Covers(e) && (!e.MayFail() || rewrite.IsSmall(e) && staysModest(e))
}

// maxModestDigits is the greatest precision that a numeric can declare.
const maxModestDigits = 1000

// staysModest reports whether a small e could fail only by making a huge numeric, and has none to make it from.
func staysModest(e *expr.Expr) bool {
	if len(e.Args) == 0 {
		return e.Op != expr.OpSubquery && e.Op != expr.OpCall &&
			(e.Type.Base != types.NumericOID || e.Type.Mod >= 0 || e.Op == expr.OpConst && len(e.Value.Bytes) <= maxModestDigits)
	}
	constants := make([]types.Value, len(e.Args))
	for i, arg := range e.Args {
		if constants[i] = types.Null; arg.Op == expr.OpConst {
			constants[i] = arg.Value
		}
		if !staysModest(arg) {
			return false
		}
	}
	switch {
	case e.Func == nil:
		return e.Op != expr.OpSubquery
	case e.Func.FailsOnlyIfHuge != nil:
		return e.Func.FailsOnlyIfHuge(constants)
	}
	return e.Func.Infallible && (e.Type.Base != types.NumericOID || e.Args[0].Type.IsInteger())
}
