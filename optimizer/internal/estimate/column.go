package estimate

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// constraint is what some conditions say about one column, in the terms that its sketches answer.
type constraint struct {
	t         types.Type
	low, high stats.Bound
	// oneOf is nil unless the column must be among some values.
	oneOf, noneOf []types.Value
	null          bool
	// rest holds the conditions that are none of these.
	rest []*expr.Expr
}

func constraintOf(t types.Type, conditions []*expr.Expr) *constraint {
	open := stats.Bound{Value: types.Null}
	c := &constraint{t: t, low: open, high: open}
	for _, condition := range conditions {
		if !c.add(condition) {
			c.rest = append(c.rest, condition)
		}
	}
	return c
}

// constants returns the values that a condition compares a plain column with.
func constants(condition *expr.Expr) (values []types.Value, ok bool) {
	if len(condition.Args) == 0 {
		return nil, false
	}
	column := unwrapped(condition.Args[0])
	if column.Op != expr.OpColumn || !column.Type.Is(condition.Args[0].Type) && !column.Type.Bytewise() {
		return nil, false
	}
	for _, arg := range condition.Args[1:] {
		if arg.Op != expr.OpConst {
			return nil, false
		}
		if !arg.Value.Null {
			values = append(values, arg.Value)
		}
	}
	return values, true
}

func (c *constraint) add(condition *expr.Expr) bool {
	negated := condition.Op == expr.OpNot
	if negated {
		condition = condition.Args[0]
	}
	values, ok := constants(condition)
	switch op := condition.Op; {
	case !ok:
		return false
	case op == expr.OpIsNull:
		c.null = c.null || !negated
	case (op == expr.OpNe || op == expr.OpIn && negated) && len(values) < len(condition.Args)-1:
		// No value is known to differ from NULL.
		c.oneOf = []types.Value{}
	case op == expr.OpNe || op == expr.OpIn && negated:
		c.noneOf = append(c.noneOf, values...)
	case negated || len(values) == 0:
		return false
	case op == expr.OpEq || op == expr.OpIn || op == expr.OpNotDistinct:
		if c.oneOf == nil || len(values) < len(c.oneOf) {
			c.oneOf = values
		}
	case op.IsComparison():
		c.narrow(op, values[0])
	default:
		prefix, suffices, ok := condition.Prefix()
		if !ok || condition.Func.Pattern.Negated || !c.t.Bytewise() {
			return false
		}
		c.narrow(expr.OpGe, types.BytesValue(prefix))
		if beyond, ok := firstBeyond(prefix); ok {
			c.narrow(expr.OpLt, types.BytesValue(beyond))
		}
		return suffices
	}
	return true
}

// firstBeyond returns the least string that is greater than all that start with a prefix, if there is one.
func firstBeyond(prefix string) (_ string, ok bool) {
	for end := len(prefix) - 1; end >= 0; end-- {
		if prefix[end] < math.MaxUint8 {
			return prefix[:end] + string([]byte{prefix[end] + 1}), true
		}
	}
	return "", false
}

func (c *constraint) narrow(op expr.Op, value types.Value) {
	bound, sign := &c.low, 1
	if op == expr.OpLt || op == expr.OpLe {
		bound, sign = &c.high, -1
	}
	inclusive := op == expr.OpLe || op == expr.OpGe
	if bound.Value.Null {
		*bound = stats.Bound{Value: value, Inclusive: inclusive}
	} else if order := sign * types.Compare(c.t, value, bound.Value); order > 0 || order == 0 && !inclusive {
		*bound = stats.Bound{Value: value, Inclusive: inclusive}
	}
}

// overlaps reports whether some value from least to greatest may meet the constraint.
func (c *constraint) overlaps(least, greatest types.Value) bool {
	beyond := func(value types.Value, bound stats.Bound, sign int) bool {
		if bound.Value.Null {
			return false
		}
		order := sign * types.Compare(c.t, value, bound.Value)
		return order > 0 || order == 0 && !bound.Inclusive
	}
	return !beyond(least, c.high, 1) && !beyond(greatest, c.low, -1) && (c.oneOf == nil || slices.ContainsFunc(c.oneOf, func(value types.Value) bool {
		return types.Compare(c.t, value, least) >= 0 && types.Compare(c.t, value, greatest) <= 0
	}))
}

// maxLookups bounds the values of a list that are looked up. The others are taken to be like them.
const maxLookups = 1000

func (e *Estimator) countValues(column *stats.Column, c *constraint, values []types.Value) (total stats.Count) {
	compare := func(a, b types.Value) int { return types.Compare(c.t, a, b) }
	listed := slices.Clone(values[:min(len(values), maxLookups)])
	slices.SortFunc(listed, compare)
	for _, value := range slices.CompactFunc(listed, func(a, b types.Value) bool { return compare(a, b) == 0 }) {
		if (&constraint{t: c.t, low: c.low, high: c.high}).overlaps(value, value) {
			total = total.Add(column.Equal(value, e.ErrorType))
		}
	}
	if len(values) > maxLookups {
		total.Rows, total.High = total.Rows*float64(len(values))/maxLookups, float64(column.Rows)
	}
	total.High = min(total.High, float64(column.Rows))
	return total
}

// columnEstimate is the rows that pass the conditions on one column.
type columnEstimate struct {
	stats.Count
	basis string
}

func (e *Estimator) estimateColumn(column *stats.Column, input expr.Column, conditions []*expr.Expr) columnEstimate {
	c := constraintOf(column.Type, conditions)
	// A lookup is as exact as a test of every value.
	lookup := len(c.rest) == 0 && (c.null || len(conditions) == 1 && c.oneOf != nil || c.oneOf == nil && c.noneOf == nil)
	if !lookup {
		if count, ok := column.Matching(e.valueTest(input, conditions)); ok {
			// The sketch keeps one spelling of equal values, such as 1.0 and 1.00, which a function may tell apart.
			if !rewrite.SeesOnlyEquality(expr.And(conditions...), func(e *expr.Expr) bool { return e.Op == expr.OpColumn }) {
				count.Low, count.High = 0, float64(column.Rows)
			}
			return columnEstimate{count, fromSketch}
		}
	}
	result := columnEstimate{basis: fromSketch}
	switch {
	case c.null:
		result.Count, result.basis = column.Nulls(), fromCount
	case c.oneOf != nil:
		result.Count = e.countValues(column, c, c.oneOf)
	case len(c.rest) == len(conditions) && c.low.Value.Null:
		result.Count = stats.Exactly(float64(column.Rows))
	case c.low.Value.Null && c.high.Value.Null:
		result.Count = column.NotNull().Sub(e.countValues(column, c, c.noneOf))
	default:
		if result.Count = column.Between(c.low, c.high).Sub(e.countValues(column, c, c.noneOf)); !column.HoldsAll() {
			result.basis = fromHistogram
		}
	}
	if len(c.rest) > 0 {
		result.Rows, result.basis = result.Rows*guess(expr.And(c.rest...)), fromGuess
	}
	if len(c.rest) > 0 || len(conditions) > 1 && (c.null || c.oneOf != nil) {
		result.Low = 0
	}
	return result
}

// valueTest returns a test of some values of a column, which declines if the conditions cannot be evaluated.
func (e *Estimator) valueTest(column expr.Column, conditions []*expr.Expr) func(*vector.Vector) ([]uint32, bool) {
	var filter *expr.Filter
	return func(values *vector.Vector) (passed []uint32, ok bool) {
		var err error
		if filter == nil {
			if filter, err = expr.CompileFilter(e.Env, conditions, []expr.Column{column}); err != nil || !evaluable(expr.And(conditions...)) {
				return nil, false
			}
		}
		passed, err = filter.Select(&vector.Batch{Columns: []*vector.Vector{values}, Rows: values.Len()})
		return passed, err == nil
	}
}

// evaluable reports whether the planner may evaluate e on rows of its choosing.
func evaluable(e *expr.Expr) bool {
	return !e.IsVolatile() && !e.Contains(func(e *expr.Expr) bool {
		return e.Op == expr.OpSubquery || e.Op == expr.OpOuter || e.Op == expr.OpParam
	})
}

// guess returns the share of rows that pass a condition about which nothing is known.
func guess(condition *expr.Expr) float64 { return combine(condition, guessSimple) }

// combine takes the operands of AND and OR to be independent.
func combine(condition *expr.Expr, simple func(*expr.Expr) float64) float64 {
	share := 1.0
	switch condition.Op {
	case expr.OpConst:
		return float64(types.BoolInt(condition.Value.IsTrue()))
	case expr.OpAnd:
		for _, arg := range condition.Args {
			share *= combine(arg, simple)
		}
		return share
	case expr.OpOr:
		for _, arg := range condition.Args {
			share *= 1 - combine(arg, simple)
		}
		return 1 - share
	case expr.OpNot:
		return 1 - combine(condition.Args[0], simple)
	}
	return simple(condition)
}

func guessSimple(condition *expr.Expr) float64 {
	switch op := condition.Op; {
	case op == expr.OpEq || op == expr.OpNotDistinct || op == expr.OpIsNull:
		return guessedEquality
	case op == expr.OpIn:
		return min(guessedOther, guessedEquality*float64(len(condition.Args)-1))
	case op == expr.OpNe:
		return 1 - guessedEquality
	case op.IsComparison():
		return guessedRange
	case op == expr.OpCall && condition.Func.Pattern != nil:
		if condition.Func.Pattern.Negated {
			return 1 - guessedPattern
		}
		return guessedPattern
	}
	return guessedOther
}

// Selectivity returns the share of rows that pass a condition above the scans, from each column's own statistics.
func (e *Estimator) Selectivity(condition *expr.Expr) float64 {
	return combine(condition, func(condition *expr.Expr) float64 {
		// Lineage says nothing of how a column that only resembles it goes with another.
		if !e.alike.Touches(condition) || len(expr.Used(condition)) == 1 {
			if share, ok := e.sampledSelectivity(condition); ok {
				return share
			}
			if share, ok := e.talliedSelectivity(condition); ok {
				return share
			}
		}
		if input, ok := soleColumn(condition); ok {
			if column := e.columnOf(input.Ref()); column != nil && column.Rows > 0 {
				return e.unknownValueShare(column, input, condition)
			}
		}
		if condition.Op == expr.OpEq || condition.Op == expr.OpNotDistinct {
			if distinct := max(e.domain(condition.Args[0]), e.domain(condition.Args[1])); distinct > 0 {
				return 1 / distinct
			}
		}
		return guessSimple(condition)
	})
}

// sampledSelectivity tests a condition on the sampled rows of the one scan that it reads, as far as they have come.
func (e *Estimator) sampledSelectivity(condition *expr.Expr) (share float64, ok bool) {
	r := e.soleRelation(condition)
	// A scan's own filters come here while it has no estimate.
	if r == nil || r.estimated == nil || !evaluable(condition) || r.sample() == nil {
		return 0, false
	}
	rows := thinned(r.inUse(), enoughRows)
	if !e.thorough {
		rows = thinned(rows, glancedRows)
	}
	verdicts := r.evaluate(r.sample().Sample, e.trace(condition), rows)
	if verdicts == nil || verdicts.Len() < fewHits && !r.sample().Whole || verdicts.Len() == 0 {
		return 0, false
	}
	passed := unseenShare
	for row := range verdicts.Len() {
		passed += float64(types.BoolInt(verdicts.Ints[row] != 0 && !verdicts.IsNull(row)))
	}
	return passed / (float64(verdicts.Len()) + unseenShare), true
}

// unknownValueShare also serves a column that is equated with a value that is not known yet.
func (e *Estimator) unknownValueShare(column *stats.Column, input expr.Column, condition *expr.Expr) float64 {
	if condition = e.presumed(condition); condition.Op == expr.OpEq && !evaluable(condition) {
		return 1 / max(1, column.Distinct())
	}
	return e.estimateColumn(column, input, []*expr.Expr{condition}).Rows / float64(column.Rows)
}

// soleColumn returns the one column that e reads.
func soleColumn(e *expr.Expr) (column expr.Column, ok bool) {
	several := e.Contains(func(e *expr.Expr) bool {
		if e.Op == expr.OpColumn && !ok {
			column, ok = e.Column(), true
		}
		return e.Op == expr.OpColumn && e.ID != column.ID
	})
	return column, ok && !several
}
