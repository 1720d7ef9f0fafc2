package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// assignPart binds an assignment to a part of a column, as in SET a[1].x = v, for the first of some targets.
// It returns the column's new value. whole is the old one, which is NULL in an INSERT.
func (s *scope) assignPart(whole *expr.Expr, targets []*pg.Node, v value, c *schema.Column) *expr.Expr {
	target := targets[0].GetResTarget()
	switch {
	case isDefault(v) && target.Indirection[0].GetAIndices() == nil:
		return s.fail(target.Location, pgerr.FeatureNotSupported, "cannot set a subfield to DEFAULT").Expr
	case isDefault(v):
		return s.fail(target.Location, pgerr.FeatureNotSupported, "cannot set an array element to DEFAULT").Expr
	}
	changed := partAssignment{scope: s, column: c, at: target.Location, value: v}.within(whole, c.Type.Plain(), target.Indirection)
	// A domain is checked once all the parts have been assigned.
	if slices.ContainsFunc(targets[1:], func(later *pg.Node) bool { return later.GetResTarget().Name == target.Name }) {
		return expr.Relabel(changed, c.Type)
	}
	return s.underDomain(changed, c.Type)
}

// underDomain returns a value that has changed in part as a t. Its parts have been checked already.
func (b *binding) underDomain(changed *expr.Expr, t types.Type) *expr.Expr {
	if t.IsDomain() {
		return b.checked(changed, t)
	}
	return expr.Relabel(changed, t)
}

// partAssignment is one being bound.
type partAssignment struct {
	*scope
	column *schema.Column
	at     int32
	value  value
}

// within returns old, as a type that is no domain, with the value in the part that some steps lead to.
func (p partAssignment) within(old *expr.Expr, t types.Type, steps []*pg.Node) *expr.Expr {
	count := slices.IndexFunc(steps, func(step *pg.Node) bool { return step.GetAIndices() == nil })
	if count < 0 {
		count = len(steps)
	}
	subscripts, rest := mapped(steps[:count], (*pg.Node).GetAIndices), steps[count:]
	switch old = expr.Relabel(old, t); {
	case count == 0:
		return p.withinRecord(old, steps[0], steps[1:])
	case t.IsArray():
		return p.withinArray(old, subscripts, rest)
	case t.Base == types.JSONBOID && len(rest) == 0:
		return p.assignInJSON(old, subscripts, p.value, p.column)
	case t.Base == types.JSONBOID:
		return p.withinRecord(old, rest[0], nil)
	}
	return p.fail(p.at, pgerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", t.Bare()).Expr
}

// part returns the new value of a part, whose old one is needed only if there are steps within it.
func (p partAssignment) part(old *expr.Expr, steps []*pg.Node) *expr.Expr {
	if len(steps) == 0 {
		return p.assignedPart(p.value, old.Type, p.column)
	}
	return p.underDomain(p.within(old, old.Type.Plain(), steps), old.Type)
}

func (p partAssignment) withinRecord(old *expr.Expr, step *pg.Node, rest []*pg.Node) *expr.Expr {
	t, name := old.Type, step.GetString_().GetSval()
	position := slices.IndexFunc(t.Fields(), func(f types.Attribute) bool { return f.Name == name })
	switch {
	case step.GetAStar() != nil:
		return p.fail(p.at, pgerr.FeatureNotSupported, "row expansion via \"*\" is not supported here").Expr
	case !t.IsComposite():
		return p.fail(p.at, pgerr.DatatypeMismatch, "cannot assign to field %q of column %q because its type %s is not a composite type", name, p.column.Name, t.Bare()).Expr
	case position < 0:
		return p.fail(p.at, pgerr.UndefinedColumn, "cannot assign to field %q of column %q because there is no such column in data type %s", name, p.column.Name, t).Expr
	}
	return expr.Let(old, func(old *expr.Expr) *expr.Expr {
		fields := make([]*expr.Expr, len(t.Fields()))
		for i, f := range t.Fields() {
			fields[i] = expr.Call(function.RecordField, f.Type, old, int4Const(i))
		}
		fields[position] = p.part(fields[position], rest)
		return expr.Call(function.MakeRecord, t, fields...)
	})
}

func (p partAssignment) withinArray(old *expr.Expr, subscripts []*pg.A_Indices, rest []*pg.Node) *expr.Expr {
	args, isSlice := p.arraySubscripts(subscripts)
	get, set, part := function.ArrayElement, function.SetArrayElement, old.Type.Element()
	if isSlice {
		get, set, part = function.ArraySlice, function.SetArraySlice, old.Type
	}
	assign := func(args []*expr.Expr) *expr.Expr {
		return expr.Call(set, old.Type, slices.Concat([]*expr.Expr{args[0], p.part(expr.Call(get, part, args...), rest)}, args[1:])...)
	}
	if args = slices.Insert(args, 0, old); len(rest) == 0 {
		return assign(args)
	}
	return letEach(nil, args, assign)
}

// letEach is expr.Let for several values, which body gets after those that are bound already.
func letEach(bound, values []*expr.Expr, body func([]*expr.Expr) *expr.Expr) *expr.Expr {
	if len(values) == 0 {
		return body(bound)
	}
	return expr.Let(values[0], func(first *expr.Expr) *expr.Expr { return letEach(append(bound, first), values[1:], body) })
}

// assignedPart converts the value for a part of a column.
func (s *scope) assignedPart(v value, part types.Type, c *schema.Column) *expr.Expr {
	if !canCast(v.Type, part, assignment) {
		s.report(v.at(), pgerr.New(pgerr.DatatypeMismatch, "subscripted assignment to %q requires type %s but expression is of type %s", c.Name, part.Bare(), v.Type.Bare()).
			WithHint(rewriteOrCast))
	}
	return s.assign(v, part)
}

// isAssignedTwice reports whether the last of some targets names a column again. Only its parts may be named in turn.
func isAssignedTwice(targets []*pg.Node) bool {
	last := targets[len(targets)-1].GetResTarget()
	return slices.ContainsFunc(targets[:len(targets)-1], func(node *pg.Node) bool {
		earlier := node.GetResTarget()
		return earlier.Name == last.Name && (len(earlier.Indirection) == 0 || len(last.Indirection) == 0)
	})
}
