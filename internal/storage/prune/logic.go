package prune

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

type constant struct{ span span }

func (n *constant) eval(Zone) span { return n.span }

type column int

func (n column) eval(zone Zone) span { return spanOf(zone[n]) }

type comparison struct {
	op          expr.Op
	t           types.Type
	left, right node
}

func (n *comparison) eval(zone Zone) span {
	a, b := n.left.eval(zone), n.right.eval(zone)
	var mayBeTrue, mayBeFalse bool
	if a.mayHaveValue && b.mayHaveValue {
		// The operands may be in any order from least to greatest.
		least, greatest := -1, 1
		if a.bounded && b.bounded {
			least, greatest = types.Compare(n.t, a.low, b.high), types.Compare(n.t, a.high, b.low)
		}
		for order := least; order <= greatest; order++ {
			holds := n.op.Holds(order)
			mayBeTrue, mayBeFalse = mayBeTrue || holds, mayBeFalse || !holds
		}
	}
	if n.op == expr.OpNotDistinct {
		oneNull := a.mayBeNull && b.mayHaveValue || b.mayBeNull && a.mayHaveValue
		return outcomes(mayBeTrue || a.mayBeNull && b.mayBeNull, mayBeFalse || oneNull, false)
	}
	return outcomes(mayBeTrue, mayBeFalse, a.mayBeNull || b.mayBeNull)
}

// membership is IN over constants.
type membership struct {
	t       types.Type
	arg     node
	sorted  []types.Value
	hasNull bool
}

func newMembership(arg node, e *expr.Expr) node {
	n := &membership{t: e.Args[0].Type, arg: arg, sorted: make([]types.Value, 0, len(e.Args)-1)}
	for _, item := range e.Args[1:] {
		if item.Value.Null {
			n.hasNull = true
		} else {
			n.sorted = append(n.sorted, item.Value)
		}
	}
	if len(e.Args) == 1 {
		return &constant{only(types.BoolValue(false))}
	}
	slices.SortFunc(n.sorted, n.compare)
	return n
}

func (n *membership) compare(a, b types.Value) int { return types.Compare(n.t, a, b) }

func (n *membership) eval(zone Zone) span {
	s := n.arg.eval(zone)
	mayHit, mayMiss := s.mayHaveValue && len(n.sorted) > 0, s.mayHaveValue
	if s.mayHaveValue && s.bounded {
		i, found := slices.BinarySearchFunc(n.sorted, s.low, n.compare)
		mayHit = i < len(n.sorted) && n.compare(n.sorted[i], s.high) <= 0
		mayMiss = !found || n.compare(s.low, s.high) != 0
	}
	return outcomes(mayHit, mayMiss && !n.hasNull, s.mayBeNull || mayMiss && n.hasNull)
}

type isNull struct{ arg node }

func (n isNull) eval(zone Zone) span {
	s := n.arg.eval(zone)
	return outcomes(s.mayBeNull, s.mayHaveValue, false)
}

type negation struct{ arg node }

func (n negation) eval(zone Zone) span {
	s := n.arg.eval(zone)
	return outcomes(s.mayBe(false), s.mayBe(true), s.mayBeNull)
}

// connective is AND, which false decides, or OR, which true decides.
type connective struct {
	decisive bool
	args     []node
}

func (n *connective) eval(zone Zone) span {
	mayBeDecided, allMayYield, mayBeNull := false, true, false
	for _, arg := range n.args {
		s := arg.eval(zone)
		yields := s.mayBe(!n.decisive)
		if !yields && !s.mayBeNull {
			return only(types.BoolValue(n.decisive))
		}
		mayBeDecided, allMayYield, mayBeNull = mayBeDecided || s.mayBe(n.decisive), allMayYield && yields, mayBeNull || s.mayBeNull
	}
	if n.decisive {
		return outcomes(mayBeDecided, allMayYield, mayBeNull)
	}
	return outcomes(allMayYield, mayBeDecided, mayBeNull)
}

type coalesce struct {
	t    types.Type
	args []node
}

func (n *coalesce) eval(zone Zone) span {
	all := onlyNull
	for _, arg := range n.args {
		s := arg.eval(zone)
		switch all.mayBeNull = s.mayBeNull; {
		case !all.mayHaveValue:
			all = s
		case s.mayHaveValue && all.bounded && s.bounded:
			all.include(n.t, s.low)
			all.include(n.t, s.high)
		case s.mayHaveValue:
			all.bounded = false
		}
		if !all.mayBeNull {
			break
		}
	}
	return all
}

// include widens a bounded span to hold a value.
func (s *span) include(t types.Type, value types.Value) {
	if types.Compare(t, value, s.low) < 0 {
		s.low = value
	}
	if types.Compare(t, value, s.high) > 0 {
		s.high = value
	}
}
