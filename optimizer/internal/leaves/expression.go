package leaves

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/cast"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// expression rewrites one of a node. If it filters, only its being true matters, and false may stand for NULL or the reverse.
func (r *rewriter) expression(s scope, e *expr.Expr, filters bool) *expr.Expr {
	e = rewrite.MapSubplans(e, func(subplan plan.Node) plan.Node { return r.whole(subplan) })
	if len(s) == 0 {
		return e
	}
	rewritten := r.rewrite(s, e, filters)
	if rewritten == e {
		return e
	}
	if r.changed = true; r.spellings[rewritten] == nil {
		rewritten, _ = expr.Simplify(r.env, rewritten) // what fails did so before
	}
	return rewritten
}

func (r *rewriter) rewrite(s scope, e *expr.Expr, filters bool) *expr.Expr {
	if len(e.Args) == 0 {
		return e
	}
	if value := r.value(s, e); value != nil {
		return value
	}
	if test, ok := s.test(e); ok && (filters || test.isTwoValued) {
		return test.as(filters)
	}
	if e.Op == expr.OpNot && filters {
		if test, ok := s.test(e.Args[0]); ok && test.isTwoValued {
			return expr.And(isPresent(test.of), isNotTrue(test.truth))
		}
	}
	if e.Op == expr.OpIsNull {
		if p, ok := s.placeOf(e.Args[0]); ok && len(p.path) > 0 {
			return expr.IsNull(p.leaf(shred.Kind))
		}
	}
	e = e.MapArgs(func(arg *expr.Expr) *expr.Expr {
		return r.rewrite(s, arg, filters && (e.Op == expr.OpAnd || e.Op == expr.OpOr))
	})
	spelled, isConstant := r.spellings[e.Args[0]], func(arg *expr.Expr) bool { return arg.Op == expr.OpConst && !arg.Value.Null }
	switch {
	case spelled == nil:
	case e.Op == expr.OpIsNull && !e.Args[0].MayFail():
		return spelled.isNull()
	case (e.Op.IsComparison() || e.Op == expr.OpIn) && len(e.Args) > 1 && !slices.ContainsFunc(e.Args[1:], func(arg *expr.Expr) bool { return !isConstant(arg) }):
		return spelled.compare(e, filters)
	}
	return e
}

// value returns e as it is made of leaves, if it is a part of a document, its text, its type or a cast of one. Otherwise it returns nil.
func (r *rewriter) value(s scope, e *expr.Expr) *expr.Expr {
	if e.Op == expr.OpCall && e.Func.Access == function.NamesType {
		if p, ok := s.placeOf(e.Args[0]); ok {
			kind := p.leaf(shred.Kind)
			return r.spell(&spelling{of: p, terms: []term{{form: shred.Kind, leaf: kind, value: expr.Call(shred.TypeName, e.Type, kind)}}}, e.Type)
		}
	}
	part := e
	if e.Op == expr.OpCast && isPlainCast(e) {
		part = e.Args[0]
	}
	p, rest, ok := s.follow(part)
	if part != e && part.Op == expr.OpColumn && part.Type.Base == types.JSONBOID {
		p, ok = s[part.ID]
	}
	// A path that no file lists would be read from the document once for each form.
	if !ok || len(p.path) == 0 || p.facts().Seen == 0 && p.mayBe(shred.AllClasses) {
		return nil
	}
	switch {
	case len(rest) > 0 && part == e:
		return withSteps(e, r.spell(p.spelledAs(types.JSONB), types.JSONB), rest)
	case len(rest) > 0:
		return nil
	case part == e:
		return r.spell(p.spelledAs(e.Type), e.Type)
	}
	return r.spell(p.spelledAs(part.Type).cast(e), e.Type)
}

// isPlainCast reports whether a cast is a built-in one that takes the value of a document's part as it is.
func isPlainCast(e *expr.Expr) bool {
	convert, _, ok := cast.Lookup(e.Args[0].Type, e.Type)
	return ok && convert == e.Func && e.Func != nil && e.Type == types.Of(e.Type.Base) && !e.Type.IsArray()
}

func (r *rewriter) spell(s *spelling, t types.Type) *expr.Expr {
	values := make([]*expr.Expr, len(s.terms))
	for i, term := range s.terms {
		values[i] = term.value
	}
	// The copy keeps a bare leaf from standing for more than this use of it.
	e := new(*firstOf(t, values))
	r.spellings[e] = s
	return e
}

func firstOf(t types.Type, values []*expr.Expr) *expr.Expr {
	if len(values) == 1 {
		return values[0]
	}
	return expr.Coalesce(t, values...)
}

// spelling is a value as the first of some terms that is not NULL.
type spelling struct {
	of    place
	terms []term
	// overlaps says that a row may have more than one.
	overlaps bool
}

// term is the value in the rows where a leaf is not NULL. That of the Kind of a jsonb is only for the rows that are null.
type term struct {
	form        shred.Form
	leaf, value *expr.Expr
	// keepsApart says that the value, which cannot fail, is made from the leaf alone, and differs where that does.
	// keepsOrder says that it cannot fail, and sorts as the leaf does.
	keepsApart, keepsOrder bool
	// hasNumberBounds marks the Other of another writer's files, cast to a number, where only the leaf has bounds.
	hasNumberBounds bool
}

// spelledAs returns the value at the place as jsonb or as text. It has at least one term.
func (p place) spelledAs(t types.Type) *spelling {
	s, isJSON := &spelling{of: p}, t.Base == types.JSONBOID
	for _, form := range shred.Homes {
		if !p.mayBe(form.Classes()) && (form != shred.String || p.mayBe(shred.AllClasses&^(1<<shred.Null))) {
			continue
		}
		leaf := p.leaf(form)
		args := []*expr.Expr{leaf}
		if form == shred.Float {
			args = append(args, p.leaf(shred.Scale))
		}
		next := term{form: form, leaf: leaf, value: leaf, keepsApart: form != shred.Float && leaf.Type != types.JSONB, keepsOrder: isJSON}
		switch {
		case leaf.Type.Is(t):
		case isJSON:
			next.value = expr.Call(shred.AsJSON, t, args...)
		case form == shred.Integer || form == shred.Float:
			next.value = expr.Call(shred.AsText, t, args...)
		default:
			next.value, _ = rewrite.Convert(leaf, t)
		}
		s.terms = append(s.terms, next)
	}
	if isJSON && p.mayBe(1<<shred.Null) {
		null := expr.Case(t, isOf(p, 1<<shred.Null), expr.Const(t, types.BytesValue(string(jsonb.NullValue))), expr.Null(t))
		s.terms = append(s.terms, term{form: shred.Kind, leaf: p.leaf(shred.Kind), value: null})
	}
	return s
}

// cast returns the spelling of a cast of the value. A term that has no shorter way goes through that very cast, and fails as it does.
func (s *spelling) cast(e *expr.Expr) *spelling {
	p, result, to := s.of, &spelling{of: s.of}, e.Type
	isTime := to == types.TimestampTZ || to == types.Timestamp || to == types.Date
	for _, t := range s.terms {
		next := term{form: t.form, leaf: t.leaf, value: e.WithArgs(t.value)}
		switch facts := p.facts(); {
		case t.isJSONNull():
		case t.leaf.Type == to && to != types.Text:
			next.value = t.leaf
		case t.form == shred.Integer && to.IsInteger() && fits(to, facts.Integers.Low) && fits(to, facts.Integers.High):
			next.value, next.keepsOrder = expr.Relabel(t.leaf, to), true
		case t.form == shred.Integer && (to.IsInteger() || to == types.Float8 || to == types.Numeric):
			next.value, _ = rewrite.Convert(t.leaf, to)
			next.keepsApart, next.keepsOrder = to == types.Numeric, to == types.Numeric
		case t.form == shred.Float && to == types.Numeric:
			next.value, next.keepsOrder = expr.Call(shred.AsNumeric, to, t.leaf, p.leaf(shred.Scale)), true
		case t.form == shred.Other:
			next.hasNumberBounds = facts.Vague && (to == types.Float8 || to == types.Numeric)
		case t.form == shred.String && e.Args[0].Type == types.Text && isTime && facts.Vague:
			result.terms = append(result.terms, p.dividedTimes(e)...)
			continue
		case t.form == shred.String && e.Args[0].Type == types.Text && isTime:
			times, left := p.times(to)
			if result.terms = append(result.terms, times...); len(times) > 0 && !p.mayBe(left) {
				continue
			}
			result.overlaps = len(times) > 0
		}
		result.terms = append(result.terms, next)
	}
	return result
}

func fits(t types.Type, value int64) bool {
	unused := 64 - 8*t.Info().Length
	return value<<unused>>unused == value
}

// times returns the terms of the strings that are times, and the classes of strings that those leave.
func (p place) times(to types.Type) (terms []term, left shred.Classes) {
	left = shred.Strings
	add := func(form shred.Form, as types.Type) {
		if p.facts().Seen&form.Classes() != 0 {
			leaf := p.leaf(form)
			value, _ := rewrite.Convert(expr.Relabel(leaf, as), to)
			terms, left = append(terms, term{form: form, leaf: leaf, value: value, keepsOrder: as == to}), left&^form.Classes()
		}
	}
	// A cast to another type ignores the offset, which the instant no longer has.
	if to == types.TimestampTZ {
		add(shred.Instant, to)
	} else if !p.mayBe(1 << shred.ZonedTime) {
		add(shred.Instant, types.Timestamp)
	}
	add(shred.Local, types.Timestamp)
	return terms, left
}

// dividedTimes returns terms for a cast of the strings to a time, of which no row has two. Where a file has a field
// of times, all but one are then NULL throughout, and its bounds decide.
func (p place) dividedTimes(e *expr.Expr) (terms []term) {
	forms, rest := []shred.Form{shred.Local}, shred.NotLocal
	if e.Type == types.TimestampTZ {
		forms, rest = append(forms, shred.Instant), shred.Untimed
	}
	for _, form := range forms {
		value, _ := rewrite.Convert(p.leaf(form), e.Type)
		terms = append(terms, term{form: form, leaf: p.leaf(form), value: value})
	}
	return append(terms, term{form: rest, leaf: p.leaf(rest), value: e.WithArgs(p.leaf(rest))})
}

func (s *spelling) isNull() *expr.Expr {
	tests := make([]*expr.Expr, len(s.terms))
	for i, t := range s.terms {
		if tests[i] = expr.IsNull(t.leaf); t.isJSONNull() {
			tests[i] = expr.IsNull(t.value)
		}
	}
	return expr.And(tests...)
}

func (t term) isJSONNull() bool { return t.form == shred.Kind && t.value.Func != shred.TypeName }
