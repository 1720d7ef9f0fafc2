package expr

import (
	"time"

	"github.com/winnowdb/winnow/internal/value/cast"
	"github.com/winnowdb/winnow/internal/value/types"
)

func (s *simplifier) comparison(e *Expr) *Expr {
	op, left, right := e.Op, comparedAs(e.Args[0]), comparedAs(e.Args[1])
	if isConst(left) {
		op, left, right = op.Mirror(), right, left
	}
	switch {
	case !isConst(right):
	case right.Value.Null && op == OpNotDistinct:
		return IsNull(left)
	case right.Type.Base == types.BoolOID && (op == OpEq || op == OpNe):
		if right.Value.IsTrue() == (op == OpEq) {
			return Relabel(left, types.Bool)
		}
		return negate(Relabel(left, types.Bool))
	case left.Op == OpCast && s.keepsOrder(left.Args[0].Type.Base, left.Type.Base):
		if moved := s.moveCast(op, left, right); moved != nil {
			return moved
		}
	}
	return Predicate(op, left, right)
}

// comparedAs drops a cast that a comparison does not need, since it takes the types on both sides of it alike.
func comparedAs(e *Expr) *Expr {
	for e.Op == OpCast && e.Func == nil && comparisonFamily(e.Type.Base) == comparisonFamily(e.Args[0].Type.Base) {
		e = e.Args[0]
	}
	return e
}

func comparisonFamily(oid types.OID) types.OID {
	switch oid {
	case types.Int2OID, types.Int4OID:
		return types.Int8OID
	case types.CIDROID:
		return types.InetOID
	case types.VarbitOID:
		return types.BitOID
	case types.VarcharOID:
		return types.TextOID
	}
	return oid
}

// keepsOrder reports whether a cast is strictly increasing, and its reverse gives a nearest value on one side.
func (s *simplifier) keepsOrder(from, to types.OID) bool {
	switch to {
	case types.NumericOID:
		return comparisonFamily(from) == types.Int8OID
	case types.Float8OID:
		return from == types.Int2OID || from == types.Int4OID || from == types.Float4OID
	case types.TimestampOID:
		return from == types.DateOID
	case types.TimestampTZOID:
		// Any other zone may repeat or skip local times.
		return (from == types.DateOID || from == types.TimestampOID) && s.env.Zone().String() == time.UTC.String()
	}
	return false
}

// moveCast rewrites "cast(x) op constant" as a comparison of x itself, or returns nil.
func (s *simplifier) moveCast(op Op, widened, constant *Expr) *Expr {
	arg := widened.Args[0]
	narrowType := arg.Type.Bare()
	reverse, _, ok := cast.Lookup(widened.Type, narrowType)
	if !ok {
		return nil
	}
	narrowed, err := Evaluate(s.env, Cast(reverse, narrowType, constant))
	if err != nil {
		return nil
	}
	restored, err := Evaluate(s.env, widened.WithArgs(Const(narrowType, narrowed)))
	if err != nil {
		return nil
	}
	// When the constant lies between two values of x, narrowed is one of the two.
	switch order := types.Compare(widened.Type, restored, constant.Value); {
	case order == 0:
	case op == OpEq || op == OpNe || op == OpNotDistinct:
		return nil
	case order < 0 && (op == OpLt || op == OpLe):
		op = OpLe
	case order < 0:
		op = OpGt
	case op == OpLt || op == OpLe:
		op = OpLt
	default:
		op = OpGe
	}
	return Predicate(op, arg, Const(narrowType, narrowed))
}
