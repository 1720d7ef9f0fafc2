package scan

import (
	"math"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// keySet is a condition on one column, as the keys of the values of which it is true. It is false of all other values.
// The key of a value is the integer that a page holds for it, at the column's scale, or the types.FloatKey of a float.
type keySet struct {
	keys columnstore.Ranges
	// ofNull is what the condition is where the column is NULL.
	ofNull truth
}

// truth is a value of SQL's logic, in the order in which OR takes the greatest and NOT the opposite.
type truth int8

const (
	isFalse truth = iota - 1
	isUnknown
	isTrue
)

func (s keySet) not() keySet { return keySet{s.keys.Complement(), -s.ofNull} }

// keyScale returns the scale of a type's keys, if it has any.
func keyScale(t types.Type) (scale int, ok bool) {
	if _, scale, isScaled := t.PrecisionScale(); isScaled {
		return scale, scale >= 0 && scale <= types.MaxScale
	}
	return 0, t.Kind() == types.Int || t.Kind() == types.Float
}

// keysOf understands comparisons with constants, IN and IS NULL, and AND, OR and NOT of those. e reads one column, of type t.
func keysOf(t types.Type, e *expr.Expr) (set keySet, ok bool) {
	switch {
	case e.Op == expr.OpNot:
		set, ok = keysOf(t, e.Args[0])
		return set.not(), ok
	case e.Op == expr.OpAnd || e.Op == expr.OpOr:
		return keysOfConnective(t, e)
	case len(e.Args) == 0 || e.Args[0].Op != expr.OpColumn:
		return set, false
	case e.Op == expr.OpIsNull:
		return keySet{ofNull: isTrue}, true
	case e.Op == expr.OpNe:
		set, ok = keysOfTests(t, expr.OpEq, e.Args[1:])
		return set.not(), ok
	case e.Op == expr.OpNotDistinct:
		set, ok = keysOfTests(t, expr.OpEq, e.Args[1:])
		return keySet{set.keys, isFalse}, ok
	case e.Op == expr.OpIn && len(e.Args) > 1:
		return keysOfTests(t, expr.OpEq, e.Args[1:])
	case e.Op.IsComparison():
		return keysOfTests(t, e.Op, e.Args[1:])
	}
	return set, false
}

// keysOfConnective takes AND as the opposite of the OR of the opposites.
func keysOfConnective(t types.Type, e *expr.Expr) (keySet, bool) {
	union := keySet{ofNull: isFalse}
	for _, arg := range e.Args {
		part, ok := keysOf(t, arg)
		if !ok {
			return keySet{}, false
		}
		if e.Op == expr.OpAnd {
			part = part.not()
		}
		union.keys, union.ofNull = append(union.keys, part.keys...), max(union.ofNull, part.ofNull)
	}
	if union.keys = columnstore.Union(union.keys); e.Op == expr.OpAnd {
		return union.not(), true
	}
	return union, true
}

// keysOfTests returns the keys of the values x for which "x op constant" is true of any of the constants.
func keysOfTests(t types.Type, op expr.Op, constants []*expr.Expr) (keySet, bool) {
	ranges := make([]columnstore.Range, len(constants))
	for i, constant := range constants {
		var ok bool
		if constant.Op != expr.OpConst || constant.Value.Null {
			return keySet{}, false
		}
		if ranges[i], ok = keyRange(t, op, constant.Value); !ok {
			return keySet{}, false
		}
	}
	return keySet{columnstore.Union(ranges), isUnknown}, true
}

var noKeys = columnstore.Range{Low: 1, High: 0}

func keyRange(t types.Type, op expr.Op, constant types.Value) (keys columnstore.Range, ok bool) {
	// order compares the value of the key with the constant, which may lie between two keys.
	key, order := constant.Int, 0
	switch _, scale, isScaled := t.PrecisionScale(); {
	case t.Kind() == types.Float:
		key = types.FloatKey(constant.Float)
	case isScaled:
		widest := types.NumericOf(types.MaxScale, scale)
		nearest, _ := vector.CanonicalValue(widest, constant)
		if key = nearest.Int; key >= types.Pow10[types.MaxScale] || key <= -types.Pow10[types.MaxScale] {
			return keys, false
		}
		order = types.Compare(t, vector.FromCanonical(widest, nearest), constant)
	}
	keys = columnstore.Range{Low: key, High: key}
	takesLower, takesHigher := op.Holds(-1), op.Holds(1)
	switch {
	case op.Holds(order):
	case takesLower && key > math.MinInt64:
		keys.High--
	case takesHigher && key < math.MaxInt64:
		keys.Low++
	default:
		return noKeys, true
	}
	if takesLower {
		keys.Low = math.MinInt64
	}
	if takesHigher {
		keys.High = math.MaxInt64
	}
	return keys, true
}
