package expr

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Simplify folds constants and brings conditions to a normal form: NOT pushed inward, constants on the right,
// and casts moved from columns to constants where that is exact. The result has the same value for every row.
//
// Stable functions are folded too, so the result holds for one statement. A constant part that fails is left in place,
// to fail if a row reaches it. The first such error of an immutable part is returned as well, unless constants
// show that part to be unreachable: PostgreSQL raises it while planning.
func Simplify(env *Env, e *Expr) (*Expr, error) {
	s := simplifier{env: env}
	return s.simplify(e), s.err
}

type simplifier struct {
	env *Env
	err error
}

func (s *simplifier) simplify(e *Expr) *Expr {
	switch e.Op {
	case OpAnd, OpOr:
		return s.connective(e)
	case OpCase:
		return s.caseArms(e)
	case OpCoalesce:
		return s.coalesce(e)
	case OpLet:
		value := s.simplify(e.Args[0])
		if bare := value.Unwrap(); bare.Op == OpConst || bare.Op == OpColumn {
			return s.simplify(Substitution{e.ID: value}.Apply(e.Args[1]))
		}
		return e.WithArgs(value, s.simplify(e.Args[1]))
	}
	e = s.fold(e.MapArgs(s.simplify), e)
	switch {
	case e.Op == OpNot:
		return negate(e.Args[0])
	case e.Op.IsComparison() || e.Op == OpNotDistinct:
		return s.comparison(e)
	case e.Op == OpCall && e.Func.Encloses != nil:
		return s.enclosure(e)
	case e.Op == OpIn && len(e.Args) == 2:
		return s.simplify(Predicate(OpEq, e.Args...))
	case e.Op == OpAny && e.Args[0].Op == OpConst:
		return s.anyOfConstant(e)
	}
	return e
}

func isConst(e *Expr) bool { return e.Op == OpConst }

// IsNullConst reports whether e is a NULL constant.
func (e *Expr) IsNullConst() bool { return e.Op == OpConst && e.Value.Null }

// IsStrict reports whether e is NULL whenever one of its own arguments is.
func (e *Expr) IsStrict() bool {
	switch e.Op {
	case OpCall, OpCast:
		return e.Func == nil || !e.Func.TakesNulls && e.Func.NewKernel != nil
	case OpNot:
		return true
	}
	return e.Op.IsComparison()
}

// fold evaluates e if it can. written is e before its arguments were folded.
func (s *simplifier) fold(e, written *Expr) *Expr {
	if e.IsStrict() && slices.ContainsFunc(e.Args, (*Expr).IsNullConst) {
		return Null(e.Type)
	}
	foldable := e.Op >= OpCall && e.Op <= OpNot &&
		(e.Func == nil || e.Func.NewKernel != nil && e.Func.Volatility != function.Volatile)
	if !foldable || slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !isConst(arg) }) {
		return e
	}
	value, err := Evaluate(s.env, e)
	if err != nil {
		// A domain's constraints can change, so PostgreSQL checks them only for a value that is computed.
		if s.err == nil && e.Func != function.MeetsDomain && written.Volatility() == function.Immutable {
			s.err = err
		}
		return e
	}
	return Const(e.Type, value)
}

func negate(e *Expr) *Expr {
	switch {
	case e.Op == OpConst && !e.Value.Null:
		return Const(types.Bool, types.BoolValue(!e.Value.IsTrue()))
	case e.Op == OpConst:
		return e
	case e.Op == OpNot:
		return e.Args[0]
	case e.Op.IsComparison():
		return Predicate(e.Op.Negate(), e.Args...)
	case e.Op == OpAnd:
		return Or(Map(e.Args, negate)...)
	case e.Op == OpOr:
		return And(Map(e.Args, negate)...)
	}
	return Not(e)
}

func (s *simplifier) connective(e *Expr) *Expr {
	decisive := e.Op == OpOr
	var args []*Expr
	for _, arg := range e.Args {
		switch arg = s.simplify(arg); {
		case !isConst(arg) || arg.Value.Null:
			args = append(args, arg)
		case arg.Value.IsTrue() == decisive:
			return arg
		}
	}
	if len(args) > 0 && !slices.ContainsFunc(args, func(arg *Expr) bool { return !arg.IsNullConst() }) {
		return Null(types.Bool)
	}
	if decisive {
		return Or(mergeEqualities(Or(args...).Disjuncts())...)
	}
	return And(args...)
}

// mergeEqualities rewrites neighbours such as x = 1 OR x IN (2, 3) to one IN.
func mergeEqualities(disjuncts []*Expr) []*Expr {
	testsConstants := func(e *Expr) bool {
		return (e.Op == OpEq || e.Op == OpIn) && !e.Args[0].IsVolatile() &&
			!slices.ContainsFunc(e.Args[1:], func(arg *Expr) bool { return !isConst(arg) })
	}
	var merged []*Expr
	for len(disjuncts) > 0 {
		first, run := disjuncts[0], 1
		if testsConstants(first) {
			args := slices.Clone(first.Args)
			for ; run < len(disjuncts) && testsConstants(disjuncts[run]) && Equal(disjuncts[run].Args[0], args[0]); run++ {
				args = append(args, disjuncts[run].Args[1:]...)
			}
			if run > 1 {
				first = Predicate(OpIn, args...)
			}
		}
		merged, disjuncts = append(merged, first), disjuncts[run:]
	}
	return merged
}

func (s *simplifier) caseArms(e *Expr) *Expr {
	var args []*Expr
	rest := e.Args
	for ; len(rest) > 1; rest = rest[2:] {
		condition := s.simplify(rest[0])
		if !isConst(condition) {
			args = append(args, condition, s.simplify(rest[1]))
		} else if condition.Value.IsTrue() {
			rest = rest[1:]
			break
		}
	}
	otherwise := s.simplify(rest[0])
	if len(args) == 0 {
		return Relabel(otherwise, e.Type)
	}
	return e.WithArgs(append(args, otherwise)...)
}

func (s *simplifier) coalesce(e *Expr) *Expr {
	var args []*Expr
	for _, arg := range e.Args {
		if arg = s.simplify(arg); arg.IsNullConst() {
			continue
		}
		if args = append(args, arg); isConst(arg) {
			break
		}
	}
	switch len(args) {
	case 0:
		return Null(e.Type)
	case 1:
		return Relabel(args[0], e.Type)
	}
	return e.WithArgs(args...)
}

// Relabel returns e under a type that holds its values in the same bits.
func Relabel(e *Expr, t types.Type) *Expr {
	switch {
	case e.Type == t:
		return e
	case isConst(e):
		return Const(t, e.Value)
	}
	return Cast(nil, t, e)
}
