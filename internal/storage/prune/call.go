package prune

import (
	"math"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// evaluator computes an expression for one row. It compiles when first used, which most never are.
type evaluator struct {
	env     *expr.Env
	e       *expr.Expr
	columns []expr.Column
	program *expr.Program
	row     *vector.Batch
}

// at reports false if the expression fails: its error is for the rows themselves to raise.
func (v *evaluator) at(values ...types.Value) (types.Value, bool) {
	if v.program == nil {
		program, err := expr.Compile(v.env, []*expr.Expr{v.e}, v.columns)
		if err != nil {
			return types.Null, false
		}
		v.program, v.row = program, vector.NewBatch(expr.Types(v.columns))
	}
	v.row.Reset()
	v.row.AppendRow(values...)
	result, err := v.program.Eval(v.row)
	if err != nil {
		return types.Null, false
	}
	return result.Columns[0].Value(0), true
}

// pointwise evaluates any expression in a zone where each of its columns has one value. Elsewhere it asks general.
type pointwise struct {
	evaluator
	positions []int
	values    []types.Value
	general   node
}

func (c *compiler) pointwise(e *expr.Expr, general node) node {
	if general == nil {
		general = &constant{anything}
	}
	if e.IsVolatile() || e.Has(expr.OpSubquery) {
		return general
	}
	n := &pointwise{evaluator: evaluator{env: c.env, e: e, columns: expr.Used(e).Keep(c.columns)}, general: general}
	for _, column := range n.columns {
		n.positions = append(n.positions, expr.Position(c.columns, column.ID))
	}
	return n
}

func (n *pointwise) eval(zone Zone) span {
	n.values = n.values[:0]
	for i, position := range n.positions {
		value, ok := spanOf(zone[position]).sole(n.columns[i].Type)
		if !ok && len(n.positions) == 1 {
			return n.evalWithNull(zone)
		}
		if !ok {
			return n.general.eval(zone)
		}
		n.values = append(n.values, value)
	}
	if value, ok := n.at(n.values...); ok {
		return only(value)
	}
	return anything
}

// evalWithNull takes an expression of one column, which may have one value beside NULL.
func (n *pointwise) evalWithNull(zone Zone) span {
	present := spanOf(zone[n.positions[0]])
	present.mayBeNull = false
	if value, ok := present.sole(n.columns[0].Type); ok {
		result, hasResult := n.at(value)
		if ofNull, ok := n.at(types.Null); ok && hasResult && ofNull.Null {
			either := only(result)
			either.mayBeNull = true
			return either
		}
	}
	return n.general.eval(zone)
}

// HasOneSpelling reports whether every value of the type that equals this one is the same in all respects.
// That is not so of 0 and -0, of 1.0 and 1.00, or of 1 day and 24 hours.
func HasOneSpelling(t types.Type, value types.Value) bool {
	if length, fixed := t.MaxLength(); fixed && t.Base == types.CharOID {
		return utf8.RuneCountInString(value.Bytes) == length
	}
	_, _, scaled := t.PrecisionScale()
	return t.Kind() == types.Int || t.Bytewise() || scaled || t.Kind() == types.Float && value.Float != 0
}

// monotone is a strict function of one argument that never rises and then falls, so its ends bound it.
type monotone struct {
	evaluator
	arg node
	// slack widens the argument first, for a function that is monotone only over greater distances.
	slack int64
}

// zoneSlackDays is more than any change of a time zone's offset.
const zoneSlackDays = 2

func (c *compiler) monotone(e *expr.Expr) node {
	position, _, ok := monotoneArgument(e)
	if !ok {
		return nil
	}
	arg := e.Args[position]
	input := expr.NewColumn("argument", arg.Type)
	args := slices.Clone(e.Args)
	args[position] = input.Ref()
	n := &monotone{evaluator: evaluator{env: c.env, e: e.WithArgs(args...), columns: []expr.Column{input}}, arg: c.compile(arg)}
	if (arg.Type.Base == types.TimestampTZOID || e.Type.Base == types.TimestampTZOID) && !InUTC(c.env) {
		if n.slack = zoneSlackDays; arg.Type.Base != types.DateOID {
			n.slack *= (24 * time.Hour).Microseconds()
		}
	}
	return n
}

// InUTC reports whether local times are those of UTC.
func InUTC(env *expr.Env) bool { return env.Zone().String() == time.UTC.String() }

func (n *monotone) eval(zone Zone) span {
	s := n.arg.eval(zone)
	if !s.mayHaveValue || !s.bounded {
		return s
	}
	if n.slack > 0 {
		if !isOrdinaryTime(n.columns[0].Type, s.low.Int) || !isOrdinaryTime(n.columns[0].Type, s.high.Int) {
			return anything
		}
		s.low.Int, s.high.Int = s.low.Int-n.slack, s.high.Int+n.slack
	}
	first, firstOK := n.at(s.low)
	last, lastOK := n.at(s.high)
	if t := n.columns[0].Type; !firstOK || !lastOK || !isFinite(t, s.low) || !isFinite(t, s.high) || !isFinite(n.e.Type, first) || !isFinite(n.e.Type, last) {
		return anything
	}
	s.low, s.high = first, first
	s.include(n.e.Type, last)
	return s
}

// isOrdinaryTime keeps slack from reaching past the ends of a type.
func isOrdinaryTime(t types.Type, value int64) bool {
	if t.Base != types.DateOID {
		value, _ = types.SplitTimestamp(value)
	}
	const days = 1_000_000
	return -days < value && value < days
}

// isFinite rules out the values around which arithmetic keeps no order, and NULL.
func isFinite(t types.Type, value types.Value) bool {
	switch {
	case value.Null:
		return false
	case t.Base == types.NumericOID:
		return types.IsFiniteNumeric(value.Bytes)
	}
	return !math.IsNaN(value.Float) && !math.IsInf(value.Float, 0)
}

func isNumber(t types.Type) bool {
	return t.IsInteger() || t.Kind() == types.Float || t.Base == types.NumericOID
}

func isInstant(t types.Type) bool {
	return t.Base == types.DateOID || t.Base == types.TimestampOID || t.Base == types.TimestampTZOID
}

// monotoneArgument returns the position of the one argument that is not a constant, if e is monotone in it.
// rising says that e is known never to fall as that argument rises.
func monotoneArgument(e *expr.Expr) (position int, rising, ok bool) {
	varies := func(arg *expr.Expr) bool { return arg.Op != expr.OpConst }
	position = slices.IndexFunc(e.Args, varies)
	if e.Op != expr.OpCall && e.Op != expr.OpCast || position < 0 || slices.ContainsFunc(e.Args[position+1:], varies) {
		return 0, false, false
	}
	if e.Op == expr.OpCast {
		from := e.Args[0].Type
		ok = isNumber(from) && isNumber(e.Type) || isInstant(from) && isInstant(e.Type)
		return position, ok, ok
	}
	if e.Func.Trend == nil || slices.ContainsFunc(e.Args, (*expr.Expr).IsNullConst) {
		return 0, false, false
	}
	constants := make([]types.Value, len(e.Args))
	for i, arg := range e.Args {
		constants[i] = arg.Value
	}
	trend := e.Func.Trend(position, constants)
	return position, trend == function.Rising, trend != function.Erratic
}
