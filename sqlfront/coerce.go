package sqlfront

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/cast"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	implicit   = cast.Implicit
	assignment = cast.Assignment
	explicit   = cast.Explicit
)

const rewriteOrCast = "You will need to rewrite or cast the expression."

func canCast(from, to types.Type, context cast.Context) bool {
	if from.Is(to) || from.Base == types.UnknownOID || from == types.Record && to.IsComposite() {
		return true
	}
	_, needed, ok := cast.Lookup(from, to)
	return ok && needed <= context
}

// coerce converts v to a type. If that has no modifier and v is already of it, v keeps its own.
func (b *binding) coerce(v value, to types.Type, context cast.Context) *expr.Expr {
	switch {
	case !to.IsDefined() || v.Type.Is(to):
	case v.isUnknown() && v.Op == expr.OpParam:
		return b.inferParameter(v, to)
	case v.Type == types.Record && to.IsComposite():
		return b.checked(b.recordAs(v, to.Plain(), context), to)
	case hasConstraints(to):
		return b.checked(b.convert(v, to.Unconstrained(), context), to)
	}
	return b.convert(v, to, context)
}

// convert is coerce without the constraints of domains.
func (b *binding) convert(v value, to types.Type, context cast.Context) *expr.Expr {
	e := v.Expr
	if e.Type.Plain().Is(to) {
		e = expr.Relabel(e, e.Type.Plain())
	}
	switch {
	case e.Type.Is(to):
	case v.isUnknown() && e.Op == expr.OpConst:
		e = b.readLiteral(v, to)
	case v.isUnknown() && e.Op == expr.OpParam:
		e = b.inferParameter(v, to.Bare())
	case v.isUnknown():
		return b.convert(v.with(expr.Relabel(e, types.Text)), to, explicit)
	default:
		f, needed, ok := cast.Lookup(e.Type, to)
		switch {
		case !ok || needed > context:
			b.fail(v.at(), pgerr.CannotCoerce, "cannot cast type %s to %s", e.Type.Bare(), to.Bare())
			return expr.Null(to)
		// A constant that names an object keeps its cast, so that a definition can be shown with the name.
		case f == nil && !namesObjects(e.Type):
			e = expr.Relabel(e, to.Bare())
		case cast.ReadsModifier(e.Type, to):
			e = expr.Cast(f, to, e)
		default:
			e = expr.Cast(f, to.Bare(), e)
		}
	}
	if to.Mod < 0 || e.Type == to {
		return e
	}
	if e.Op == expr.OpConst {
		// A constant that does not fit fails later, and only if a row reaches it.
		if fitted, err := types.ApplyModifier(to, e.Value, context == explicit); err == nil {
			return expr.Const(to, fitted)
		}
	}
	return expr.Cast(cast.Fit(context == explicit), to, e)
}

func (b *binding) readLiteral(v value, to types.Type) *expr.Expr {
	// An interval's fields decide what a bare number means. Any other modifier is applied afterwards.
	if to.Base != types.IntervalOID {
		to = to.Bare()
	}
	if v.Value.Null {
		return expr.Null(to)
	}
	parsed, err := types.ParseText(b.Env, to, v.Value.Bytes)
	if err != nil {
		b.report(v.at(), err)
		return expr.Null(to)
	}
	b.noteLiteral(v, to, parsed)
	return expr.Const(to, parsed)
}

// assign converts v to exactly the type of a place that will hold it.
func (b *binding) assign(v value, to types.Type) *expr.Expr {
	return expr.Relabel(b.coerce(v, to, assignment), to)
}

// resolved gives the type text to a value that has no other.
func (b *binding) resolved(v value) value {
	if v = b.refreshed(v); v.isUnknown() {
		return v.with(b.coerce(v, types.Text, implicit))
	}
	return v
}

// argument converts the operand of a construct that takes only one type.
func (s *scope) argument(v value, to types.Type, construct string) *expr.Expr {
	if !canCast(v.Type, to, assignment) {
		s.fail(v.at(), pgerr.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, to, v.Type.Bare())
		return expr.Null(to)
	}
	if _, found := s.findCall(setKind, v.Expr); found {
		s.fail(v.at(), pgerr.DatatypeMismatch, "argument of %s must not return a set", construct)
	}
	return s.coerce(v, to, assignment)
}

func (s *scope) boolean(v value, construct string) *expr.Expr {
	return s.argument(v, types.Bool, construct)
}

// commonType chooses the type to which several others convert. If there is none,
// it returns the choice so far and the position of a type from another category, and otherwise -1.
func commonType(candidates []types.Type) (common types.Type, misfit int) {
	if len(candidates) > 0 && candidates[0].IsDomain() && !slices.ContainsFunc(candidates, func(t types.Type) bool { return !t.Is(candidates[0]) }) {
		return candidates[0], -1
	}
	common = types.Unknown
	for i, t := range candidates {
		switch t = t.Plain(); {
		case t.Is(common) || t.Base == types.UnknownOID:
		case common == types.Unknown:
			common = t.Bare()
		case t.Info().Category != common.Info().Category:
			return common, i
		case !common.Info().Preferred && canCast(common, t, implicit) && !canCast(t, common, implicit):
			common = t.Bare()
		}
	}
	if common == types.Unknown {
		return types.Text, -1
	}
	return common, -1
}

// convergentType is commonType, provided that every candidate converts to the result.
func convergentType(candidates []types.Type) (types.Type, bool) {
	common, misfit := commonType(candidates)
	for _, t := range candidates {
		if !canCast(t, common, implicit) {
			return common, false
		}
	}
	return common, misfit < 0
}

// unify converts the alternatives of a construct to their common type, which has a modifier if they all have the same.
func (b *binding) unify(values []value, construct string) (types.Type, []*expr.Expr) {
	common, misfit := commonType(typesOf(values))
	if misfit >= 0 {
		b.fail(values[misfit].at(), pgerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, common, values[misfit].Type.Bare())
	}
	exprs := mapped(values, func(v value) *expr.Expr {
		if !canCast(v.Type, common, implicit) {
			b.fail(v.at(), pgerr.CannotCoerce, "%s could not convert type %s to %s", construct, v.Type.Bare(), common)
		}
		return b.coerce(v, common, implicit)
	})
	for _, e := range exprs {
		if e.Type != exprs[0].Type {
			return common, mapped(exprs, func(e *expr.Expr) *expr.Expr { return expr.Relabel(e, common) })
		}
	}
	return exprs[0].Type, exprs
}

// requireEquality refuses to group values that cannot be compared, and requireOrder to sort them.
func (b *binding) requireEquality(v value) {
	b.requireOneCollation(v)
	if !hasEquality(v.Type) {
		b.fail(v.at(), pgerr.UndefinedFunction, "could not identify an equality operator for type %s", v.Type.Bare())
	}
}

func (b *binding) requireOrder(v value) {
	b.requireOneCollation(v)
	if !hasEquality(v.Type) || v.Type.Base == types.XidOID || v.Type.Base == types.ACLItemOID {
		b.report(v.at(), pgerr.New(pgerr.UndefinedFunction, "could not identify an ordering operator for type %s", v.Type.Bare()).
			WithHint("Use an explicit ordering operator or modify the query."))
	}
	b.refuseSearchOrder(v)
}

func (b *binding) refuseSearchOrder(v value) {
	t := v.Type
	if t.IsArray() {
		t = t.Element()
	}
	// Their bytes are their text, which PostgreSQL does not sort by.
	if t.Base == types.TSVectorOID || t.Base == types.TSQueryOID {
		b.report(v.at(), pgerr.New(pgerr.FeatureNotSupported, "sorting values of type %s is not supported", t).WithHint("Cast them to text."))
	}
}

func hasEquality(t types.Type) bool {
	if t.IsArray() {
		t = t.Element()
	}
	return t.Base != types.JSONOID && t.Base != types.JSONPathOID && t.Base != types.VoidOID
}
