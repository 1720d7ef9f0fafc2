package expr

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Implies reports whether every row that meets all the conditions is proven to meet a predicate. All are simplified,
// and the predicate is immutable.
func Implies(conditions []*Expr, predicate *Expr) bool {
	for _, wanted := range predicate.Conjuncts() {
		proven := slices.ContainsFunc(conditions, func(given *Expr) bool { return impliedBy(given, wanted) }) ||
			wanted.Op == OpOr && slices.ContainsFunc(wanted.Args, func(arm *Expr) bool { return Implies(conditions, arm) })
		if !proven {
			return false
		}
	}
	return true
}

func impliedBy(given, wanted *Expr) bool {
	switch {
	case Equal(given, wanted):
		return true
	case given.Op == OpAnd:
		return Implies(given.Args, wanted)
	case given.Op == OpOr:
		return !slices.ContainsFunc(given.Args, func(arm *Expr) bool { return !Implies([]*Expr{arm}, wanted) })
	case wanted.Op == OpNot && wanted.Args[0].Op == OpIsNull:
		return given.IsStrict() && Index(given.Args, wanted.Args[0].Args[0]) >= 0
	case !comparesWithConstants(given) || !comparesWithConstants(wanted) || !Equal(given.Args[0], wanted.Args[0]):
		return false
	case given.Op == OpEq || given.Op == OpIn:
		return !slices.ContainsFunc(given.Args[1:], func(value *Expr) bool { return !holdsOf(wanted, value) })
	}
	// Of two bounds on one side, the tighter implies the other.
	below := func(op Op) bool { return op == OpLt || op == OpLe }
	above := func(op Op) bool { return op == OpGt || op == OpGe }
	return (below(given.Op) && below(wanted.Op) || above(given.Op) && above(wanted.Op)) && holdsOf(wanted, given.Args[1])
}

func comparesWithConstants(e *Expr) bool {
	return (e.Op.IsComparison() || e.Op == OpIn) && !slices.ContainsFunc(e.Args[1:], func(arg *Expr) bool {
		return arg.Op != OpConst || arg.Value.Null || !arg.Type.Is(e.Args[0].Type) && !arg.Type.IsInteger()
	})
}

// holdsOf reports whether a comparison with constants is true of a constant.
func holdsOf(test, value *Expr) bool {
	op := test.Op
	if op == OpIn {
		op = OpEq
	}
	return slices.ContainsFunc(test.Args[1:], func(bound *Expr) bool { return op.Holds(types.Compare(value.Type.Bare(), value.Value, bound.Value)) })
}
