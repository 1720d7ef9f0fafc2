package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// value is a bound expression, with what else is known of it while binding.
// One of type unknown is a literal or a parameter, which takes the type that its context asks for.
type value struct {
	*expr.Expr
	// node is its syntax, to which errors point. It may be nil.
	node *pg.Node
	// shape lists the fields of a record, or of the records in an array, if they are known.
	shape     []field
	origin    origin
	collation collation
}

// field describes a member of a record.
type field struct {
	name      string
	t         types.Type
	shape     []field
	collation collation
	// open is the literal or parameter in a ROW before it was taken for text, which a cast to a composite type may read otherwise.
	open *value
}

// origin is the table's column of which a value is a plain copy, or zero.
type origin struct {
	table types.OID
	field schema.FieldID
}

func (v value) at() int32 { return location(v.node) }

func (v value) isUnknown() bool { return v.Type.Base == types.UnknownOID }

// with returns e, which is made from v, in its place.
func (v value) with(e *expr.Expr) value {
	if e != v.Expr {
		v.Expr, v.origin, v.collation = e, origin{}, v.collated().within(e.Type)
	}
	return v
}

// heldIn returns v as read from the column that holds it.
func (v value) heldIn(c expr.Column) value {
	v.Expr = c.Ref()
	return v
}

func exprsOf(values []value) []*expr.Expr {
	return mapped(values, func(v value) *expr.Expr { return v.Expr })
}

func typesOf(values []value) []types.Type {
	return mapped(values, func(v value) types.Type { return v.Type })
}

func int4Const(i int) *expr.Expr { return expr.Const(types.Int4, types.IntValue(int64(i))) }

func int8Const(i int64) *expr.Expr { return expr.Const(types.Int8, types.IntValue(i)) }

// maxCopiedNodes is the size up to which an operand is written out at each use.
// The optimizer sees through copies, but copies of copies would grow without bound.
const maxCopiedNodes = 24

// isCostly reports whether an expression should not be written out more than once.
func isCostly(e *expr.Expr) bool {
	nodes := 0
	return e.Contains(func(e *expr.Expr) bool {
		nodes++
		return nodes > maxCopiedNodes || e.Op == expr.OpSubquery || e.Func != nil && e.Func.Volatility == function.Volatile
	})
}

// share returns body applied to v, which body may use several times.
func share(v value, body func(value) *expr.Expr) *expr.Expr {
	if !isCostly(v.Expr) {
		return body(v)
	}
	return expr.Let(v.Expr, func(local *expr.Expr) *expr.Expr { return body(v.with(local)) })
}

// shareAll is share for a list of values.
func shareAll(values []value, body func([]value) *expr.Expr) *expr.Expr {
	shared := slices.Clone(values)
	var from func(int) *expr.Expr
	from = func(i int) *expr.Expr {
		if i == len(values) {
			return body(shared)
		}
		return share(values[i], func(v value) *expr.Expr {
			shared[i] = v
			return from(i + 1)
		})
	}
	return from(0)
}

// again returns v for a second place in the plan. A subquery may stand in only one, so it is bound anew.
func (s *scope) again(v value) *expr.Expr {
	if !v.Has(expr.OpSubquery) {
		return v.Expr
	}
	s.countRepeat()
	return s.coerce(s.expr(v.node), v.Type.Bare(), explicit)
}

// same is expr.Equal, except that it takes subqueries that are written alike to be equal.
func (b *binding) same(x, y *expr.Expr) bool {
	if expr.Equal(x, y) {
		return true
	}
	if x == nil || y == nil || len(b.sublinks) < 2 || x.Op != y.Op || !x.Has(expr.OpSubquery) {
		return false
	}
	return expr.Equal(x, y.Rewrite(func(e *expr.Expr) *expr.Expr {
		if e.Op != expr.OpSubquery {
			return e
		}
		x.Walk(func(twin *expr.Expr) {
			if twin.Op == expr.OpSubquery && sameSyntax(b.sublinks[twin.Subquery].ProtoReflect(), b.sublinks[e.Subquery].ProtoReflect()) {
				e = twin.WithArgs(e.Args...)
			}
		})
		return e
	}))
}

func (b *binding) sameAll(x, y []*expr.Expr) bool { return slices.EqualFunc(x, y, b.same) }

func (b *binding) indexOf(list []*expr.Expr, e *expr.Expr) int {
	return slices.IndexFunc(list, func(other *expr.Expr) bool { return b.same(other, e) })
}
