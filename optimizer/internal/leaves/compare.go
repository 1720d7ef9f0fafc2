package leaves

import (
	"math"
	"strconv"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// compare rewrites a comparison or an IN of the value with constants, so that it tests the leaves themselves where it can.
func (s *spelling) compare(e *expr.Expr, filters bool) *expr.Expr {
	tests := make([]*expr.Expr, len(s.terms))
	for i, t := range s.terms {
		switch tests[i] = t.compareAll(e); {
		case tests[i] == expr.True && filters:
			tests[i] = expr.Not(expr.IsNull(t.leaf))
		case tests[i] == nil, tests[i] == expr.True, tests[i] == expr.False && (!filters || s.overlaps):
			tests[i] = e.WithArgs(append([]*expr.Expr{t.value}, e.Args[1:]...)...)
		}
	}
	if filters && !s.overlaps {
		return expr.Or(tests...)
	}
	return firstOf(types.Bool, tests)
}

func (t term) compareAll(e *expr.Expr) *expr.Expr {
	if e.Op != expr.OpIn {
		return t.compare(e.Op, e.Args[1].Value)
	}
	var tests []*expr.Expr
	for _, item := range e.Args[1:] {
		if test := t.compare(expr.OpEq, item.Value); test == nil {
			return nil
		} else if test != expr.False {
			tests = append(tests, test)
		}
	}
	return expr.Or(tests...)
}

// compare returns a test of the leaf that has the outcome of "value op constant", or nil. It returns expr.True or expr.False
// if that is the outcome wherever the leaf is not NULL.
func (t term) compare(op expr.Op, constant types.Value) *expr.Expr {
	isNumber := t.form == shred.Integer || t.form == shred.Float
	switch to := t.value.Type; {
	case t.value.Unwrap() == t.leaf:
		return compared(op, t.leaf, constant)
	case t.isJSONNull():
		if to == types.JSONB && !op.Holds(types.Compare(to, types.BytesValue(string(jsonb.NullValue)), constant)) {
			return expr.False
		}
	case t.hasNumberBounds:
		return t.compareWithinBounds(op, constant)
	case t.value.Func == shred.AsJSON:
		return compareJSON(op, t.form, t.leaf, jsonb.Value(constant.Bytes))
	case to == types.Numeric && isNumber && types.IsFiniteNumeric(constant.Bytes):
		return compareNumber(op, t.leaf, constant.Bytes)
	case to == types.Float8 && t.form == shred.Integer && math.Abs(constant.Float) < 1<<53:
		// Below that size a float holds every integer, so none rounds across the constant.
		return compareNumber(op, t.leaf, shortestDigits(constant.Float))
	case to == types.Text && (op == expr.OpEq || op == expr.OpNe):
		return t.compareText(op, constant.Bytes)
	}
	return nil
}

// compareWithinBounds adds to the comparison a wider one of the leaf, which its bounds can decide. Arrays pass that, to fail in the cast.
func (t term) compareWithinBounds(op expr.Op, constant types.Value) *expr.Expr {
	nearest := constant.Float
	if t.value.Type == types.Numeric {
		nearest = types.NumericToFloat(constant.Bytes)
	}
	if op == expr.OpNe || !(math.Abs(nearest) < math.MaxFloat64) {
		return nil
	}
	against := func(op expr.Op, document []byte) *expr.Expr {
		return compared(op, t.leaf, types.BytesValue(string(document)))
	}
	var near []*expr.Expr
	if !op.Holds(-1) {
		near = append(near, against(expr.OpGe, jsonb.AppendNumber(nil, shortestDigits(math.Nextafter(nearest, math.Inf(-1))))))
	}
	if !op.Holds(1) {
		near = append(near, against(expr.OpLe, jsonb.AppendNumber(nil, shortestDigits(math.Nextafter(nearest, math.Inf(1))))))
	}
	wider := expr.Or(expr.And(near...), against(expr.OpGt, jsonb.TrueValue), against(expr.OpEq, jsonb.EmptyArray))
	return expr.And(wider, compared(op, t.value, constant))
}

func compared(op expr.Op, leaf *expr.Expr, constant types.Value) *expr.Expr {
	return expr.Predicate(op, leaf, expr.Const(leaf.Type, constant))
}

func outcome(holds bool) *expr.Expr {
	if holds {
		return expr.True
	}
	return expr.False
}

// compareText takes = or <>.
func (t term) compareText(op expr.Op, text string) *expr.Expr {
	switch t.form {
	case shred.Kind:
		var classes []*expr.Expr
		for _, class := range shred.AllClasses.List() {
			if (class.Kind().String() == text) == (op == expr.OpEq) {
				classes = append(classes, compared(expr.OpEq, t.leaf, types.IntValue(int64(class))))
			}
		}
		return expr.Or(classes...)
	case shred.Integer:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
			return compared(op, t.leaf, types.IntValue(n))
		}
	case shred.Bool:
		if text == "true" || text == "false" {
			return compared(op, t.leaf, types.BoolValue(text == "true"))
		}
	case shred.Float:
		if f, err := strconv.ParseFloat(text, 64); err == nil && op == expr.OpEq {
			return expr.And(compared(op, t.leaf, types.FloatValue(f)), expr.Predicate(op, t.value, expr.Const(types.Text, types.BytesValue(text))))
		} else if err == nil {
			return nil
		}
	default:
		return nil
	}
	return outcome(op == expr.OpNe)
}

// compareJSON is term.compare for the jsonb of a String, an Integer, a Float or a Bool.
func compareJSON(op expr.Op, form shred.Form, leaf *expr.Expr, constant jsonb.Value) *expr.Expr {
	switch own := form.Classes().List()[0].Kind(); {
	case constant.Kind() == jsonb.Array && constant.Len() == 0:
		return outcome(op.Holds(1)) // it sorts before all else
	case own != constant.Kind():
		return outcome(op.Holds(int(own) - int(constant.Kind())))
	case own == jsonb.String:
		return compared(op, leaf, types.BytesValue(string(constant.Bytes())))
	case own == jsonb.Bool:
		return compared(op, leaf, types.BoolValue(constant.IsTrue()))
	}
	return compareNumber(op, leaf, string(constant.Bytes()))
}

// compareNumber is term.compare for the numeric of an Integer or a Float, and a finite constant.
func compareNumber(op expr.Op, leaf *expr.Expr, numeric string) *expr.Expr {
	constant := types.BytesValue(numeric)
	if leaf.Type == types.Int8 {
		widened, _ := rewrite.Convert(leaf, types.Numeric)
		return compared(op, widened, constant)
	}
	// A Float stands for its shortest digits, and no others of those lie between the constant and the float that is nearest to it.
	nearest, _ := strconv.ParseFloat(numeric, 64)
	if math.IsInf(nearest, 0) {
		return outcome(op.Holds(-int(math.Copysign(1, nearest))))
	}
	switch order := types.Compare(types.Numeric, types.BytesValue(shortestDigits(nearest)), constant); {
	case order == 0:
	case op == expr.OpEq || op == expr.OpNe:
		return outcome(op == expr.OpNe)
	case op.Holds(-1) && order < 0:
		op = expr.OpLe
	case op.Holds(-1):
		op = expr.OpLt
	case order < 0:
		op = expr.OpGt
	default:
		op = expr.OpGe
	}
	return compared(op, leaf, types.FloatValue(nearest))
}

// shortestDigits returns a numeric, which has no negative zero.
func shortestDigits(f float64) string {
	if f == 0 {
		return "0"
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

// compareScalar returns a condition that is true just where the value is of the kind of a scalar other than null, and compares with it so.
func (p place) compareScalar(op expr.Op, constant jsonb.Value) *expr.Expr {
	var tests []*expr.Expr
	for _, form := range []shred.Form{shred.String, shred.Integer, shred.Float, shred.Bool} {
		if form.Classes().List()[0].Kind() != constant.Kind() || !p.mayBe(form.Classes()) {
			continue
		}
		test := compareJSON(op, form, p.leaf(form), constant)
		if test == expr.True {
			test = expr.Not(expr.IsNull(p.leaf(form)))
		}
		tests = append(tests, test)
	}
	if constant.Kind() == jsonb.Number && p.mayBe(1<<shred.Number) {
		tests = append(tests, expr.And(isOf(p, 1<<shred.Number), compared(op, p.leaf(shred.Other), types.BytesValue(string(constant)))))
	}
	return expr.Or(tests...)
}
