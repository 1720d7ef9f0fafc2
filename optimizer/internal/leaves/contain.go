package leaves

import (
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
)

// test is a condition on a document or an array, in terms of leaves.
type test struct {
	of place
	// truth is true just where the condition is.
	truth *expr.Expr
	// isTwoValued says that the condition is NULL just where the value at its place is.
	isTwoValued bool
}

func (t test) as(filters bool) *expr.Expr {
	if filters {
		return t.truth
	}
	return expr.Case(types.Bool, isPresent(t.of), expr.Not(isNotTrue(t.truth)), expr.Null(types.Bool))
}

// isNotTrue returns a condition that is never NULL.
func isNotTrue(e *expr.Expr) *expr.Expr {
	switch {
	case e.Op == expr.OpAnd:
		return expr.Or(expr.Map(e.Args, isNotTrue)...)
	case e.Op == expr.OpOr:
		return expr.And(expr.Map(e.Args, isNotTrue)...)
	case e.Op == expr.OpNot && e.Args[0].Op == expr.OpIsNull:
		return e.Args[0]
	}
	return expr.Not(expr.Coalesce(types.Bool, e, expr.False))
}

func isPresent(p place) *expr.Expr { return expr.Not(expr.IsNull(p.leaf(shred.Kind))) }

func isOf(p place, classes shred.Classes) *expr.Expr {
	var tests []*expr.Expr
	for _, class := range classes.List() {
		tests = append(tests, compared(expr.OpEq, p.leaf(shred.Kind), types.IntValue(int64(class))))
	}
	return expr.Or(tests...)
}

// maxTested is the most values in a constant that each get a leaf. Past that, reading the whole is cheaper.
const maxTested = 64

// test returns a condition of one operand that is a constant, if leaves can answer it.
func (s scope) test(e *expr.Expr) (t test, ok bool) {
	access, subject, constant := e.Searched()
	if access == function.NoAccess {
		return t, false
	}
	if t.of, ok = s.placeOf(subject); !ok {
		return t, false
	}
	switch t.isTwoValued = e.Op != expr.OpAny; {
	case constant.Type.IsArray():
		t.truth = t.of.testEach(access, types.UnpackArray(constant.Type, constant.Value.Bytes).Elements)
	case access == function.HasKey:
		t.truth = t.of.hasKey(constant.Value.Bytes)
	case access == function.FindsPath || access == function.MatchesPath:
		t.truth, t.isTwoValued = t.of.testPath(access, constant.Value.Bytes)
	default:
		c := containment{call: e, room: maxTested}
		part := jsonb.Value(constant.Value.Bytes)
		if t.truth = c.within(t.of, part); !part.Kind().IsContainer() {
			t.truth = expr.Or(t.truth, t.of.holdsScalar(part))
		}
		ok = c.room >= 0
	}
	return t, ok && t.truth != nil
}

// testEach takes an array of keys, or of the elements of an SQL array. It returns nil if they are too many.
func (p place) testEach(access function.Access, values []types.Value) *expr.Expr {
	if len(values) > maxTested {
		return nil
	}
	var tests []*expr.Expr
	for _, value := range values {
		switch {
		case value.Null && access == function.Contains:
			return expr.False
		case value.Null:
		case p.wholeType().IsArray():
			tests = append(tests, p.holds(value))
		default:
			tests = append(tests, p.hasKey(value.Bytes))
		}
	}
	switch {
	case access == function.Overlaps || access == function.HasAnyKey:
		return expr.Or(tests...)
	case len(tests) == 0:
		return isPresent(p)
	}
	return expr.And(tests...)
}

func (p place) hasKey(key string) *expr.Expr {
	text := jsonb.Value(jsonb.AppendString(nil, key))
	tests := []*expr.Expr{p.equals(text), p.holdsScalar(text)}
	if p.mayBe(1 << shred.Object) {
		tests = append(tests, isPresent(p.to(key)))
	}
	return expr.Or(tests...)
}

func (p place) equals(scalar jsonb.Value) *expr.Expr {
	if scalar.Kind() == jsonb.Null {
		return isOf(p, 1<<shred.Null)
	}
	return p.compareScalar(expr.OpEq, scalar)
}

func (p place) holdsScalar(scalar jsonb.Value) *expr.Expr {
	if !p.mayBe(shred.Arrays) {
		return expr.False
	}
	return p.holds(types.BytesValue(string(scalar)))
}

// containment takes apart the constant of one call.
type containment struct {
	call *expr.Expr
	// room is how many more values it may test.
	room int
}

// within returns the condition that the value at a place contains a part that is of its own kind.
func (c *containment) within(p place, part jsonb.Value) *expr.Expr {
	var tests []*expr.Expr
	switch c.room--; {
	case c.room < 0:
		return expr.False
	case !part.Kind().IsContainer():
		return p.equals(part)
	case part.Kind() == jsonb.Object:
		for key, value := range part.Members() {
			tests = append(tests, c.within(p.to(string(key)), value))
		}
		if len(tests) == 0 {
			return isOf(p, 1<<shred.Object)
		}
		return expr.And(tests...)
	case part.Len() == 0:
		return isOf(p, shred.Arrays)
	}
	for element := range part.Elements() {
		if c.room -= int(types.BoolInt(!element.Kind().IsContainer())); c.room >= 0 && !element.Kind().IsContainer() {
			tests = append(tests, p.holdsScalar(element))
		}
	}
	if part.Depth() > 1 {
		whole, constant := p.leaf(shred.Other), expr.Const(types.JSONB, types.BytesValue(string(part)))
		if c.call.Func.Access == function.IsContained {
			whole, constant = constant, whole
		}
		tests = append(tests, c.call.WithArgs(whole, constant))
	}
	return expr.And(tests...)
}
