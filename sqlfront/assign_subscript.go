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

// assignPart binds an assignment to a part of a column, as in SET a[1] = v. It returns the column's new value.
// whole is the old one, which is NULL in an INSERT.
func (s *scope) assignPart(whole *expr.Expr, target *pg.ResTarget, v value, c *schema.Column) *expr.Expr {
	fieldAt := slices.IndexFunc(target.Indirection, func(step *pg.Node) bool { return step.GetAIndices() == nil })
	subscripts := mapped(target.Indirection, (*pg.Node).GetAIndices)
	switch {
	case isDefault(v) && fieldAt == 0:
		return s.fail(target.Location, pgerr.FeatureNotSupported, "cannot set a subfield to DEFAULT").Expr
	case isDefault(v):
		return s.fail(target.Location, pgerr.FeatureNotSupported, "cannot set an array element to DEFAULT").Expr
	case fieldAt >= 0:
		return s.fail(target.Location, pgerr.DatatypeMismatch, "cannot assign to field %q of column %q because its type %s is not a composite type",
			lastWord(target.Indirection[:fieldAt+1]), target.Name, c.Type.Bare()).Expr
	case c.Type.Base == types.JSONBOID:
		return s.assignInJSON(whole, subscripts, v, c)
	case c.Type.IsArray():
		return s.assignInArray(whole, subscripts, v, c)
	}
	return s.fail(target.Location, pgerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", c.Type.Bare()).Expr
}

func (s *scope) assignInArray(array *expr.Expr, subscripts []*pg.A_Indices, v value, c *schema.Column) *expr.Expr {
	args, isSlice := s.arraySubscripts(subscripts)
	set, part := function.SetArrayElement, c.Type.Element()
	if isSlice {
		set, part = function.SetArraySlice, c.Type
	}
	return expr.Call(set, c.Type, slices.Insert(args, 0, array, s.assignedPart(v, part, c))...)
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
