package expr

import (
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// enclosure rewrites a test such as tstzrange(a, b) @> x, or x <<= '10/8', as the comparisons that it stands for, which
// prune and join. A range whose bounds are in the wrong order then holds nothing, where making it would have failed.
func (s *simplifier) enclosure(e *Expr) *Expr {
	set, x := e.Args[e.Func.Encloses.Set].Unwrap(), e.Args[1-e.Func.Encloses.Set]
	var lower, upper *Expr
	lowerIncluded, upperIncluded := true, false
	switch {
	case e.IsVolatile() || e.Has(OpSubquery) || e.Has(OpLet):
		return e
	case isConst(set):
		members, ok := e.Func.Encloses.Members(set.Type, set.Value)
		if !ok || members.Empty {
			return e
		}
		lower, upper = Const(x.Type.Bare(), members.Lower.Value), Const(x.Type.Bare(), members.Upper.Value)
		lowerIncluded, upperIncluded = members.Lower.Included, members.Upper.Included
	case set.Op != OpCall || !set.Func.MakesRange || isConst(set.Args[0]) && isConst(set.Args[1]):
		return e
	default:
		if lower, upper = set.Args[0], set.Args[1]; len(set.Args) > 2 {
			var err error
			if lowerIncluded, upperIncluded, err = function.RangeEnds(set.Args[2].Value); err != nil || !isConst(set.Args[2]) {
				return e
			}
		}
	}
	if lower.IsNullConst() && upper.IsNullConst() {
		return e
	}
	return s.simplify(And(withinBound(x, OpGt, lower, lowerIncluded), withinBound(x, OpLt, upper, upperIncluded)))
}

// withinBound returns "x op bound", for an op that is strict unless the bound is included. A NULL bound holds any x.
func withinBound(x *Expr, strict Op, bound *Expr, included bool) *Expr {
	op, loose := strict, strict.Mirror().Negate()
	if included {
		op = loose
	}
	switch {
	case bound.IsNullConst():
		return True
	case isConst(bound):
		return Predicate(op, x, bound)
	case isConst(x):
		return Or(IsNull(bound), Predicate(op, x, bound))
	}
	// A join can search by a comparison, but not by an OR.
	t := x.Type.Bare()
	test := Predicate(loose, x, Coalesce(t, Relabel(bound, t), Const(t, extremeOf(t, strict == OpLt))))
	if included {
		return test
	}
	return And(test, Or(IsNull(bound), Predicate(OpNe, x, bound)))
}

// extremeOf returns the least or the greatest value of the subtype of a range.
func extremeOf(t types.Type, greatest bool) types.Value {
	switch {
	case t.Base == types.NumericOID && greatest:
		return types.BytesValue(types.NumericNaN)
	case t.Base == types.NumericOID:
		return types.BytesValue(types.NumericNegativeInfinity)
	}
	least := int64(-1) << (8*t.Info().Length - 1)
	return types.IntValue(least ^ -types.BoolInt(greatest))
}
