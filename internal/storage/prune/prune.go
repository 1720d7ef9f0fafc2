// Package prune decides from metadata alone whether rows need to be read.
//
// A zone is any run of rows with bounds for its columns: a partition, file, row group or page. A [Predicate]
// works out which of true, false and NULL a condition could still be in a zone, and gives a verdict:
//
//	None   no row can match; skip the zone
//	All    every row matches; skip the filter
//	Maybe  read the rows and test them
//
// Maybe is always correct, and is the answer when a needed fact is missing. A verdict for a zone also
// holds for any part of it.
package prune

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Verdict is what bounds prove about a condition.
type Verdict uint8

// The verdicts.
const (
	Maybe Verdict = iota
	None
	All
)

func (v Verdict) String() string { return [...]string{"Maybe", "None", "All"}[v] }

// Zone has the bounds of each column.
type Zone []*columnstore.Bounds

var nothingKnown columnstore.Bounds

// NewZone returns a zone of whose columns nothing is known.
func NewZone(columns int) Zone {
	zone := make(Zone, columns)
	zone.Forget()
	return zone
}

// Forget leaves nothing known of any column.
func (z Zone) Forget() {
	for i := range z {
		z[i] = &nothingKnown
	}
}

// Predicate is a compiled condition. It belongs to one goroutine.
type Predicate struct{ root node }

// Compile prepares a condition, in the form that expr.Simplify gives, for zones of the given columns.
func Compile(env *expr.Env, condition *expr.Expr, columns []expr.Column) Predicate {
	return Predicate{(&compiler{env: env, columns: columns}).compile(condition)}
}

// Check judges a zone.
func (p Predicate) Check(zone Zone) Verdict {
	switch s := p.root.eval(zone); {
	case !s.mayBe(true):
		return None
	case !s.mayBe(false) && !s.mayBeNull:
		return All
	}
	return Maybe
}

// Only returns the value, of type t, that what was compiled takes in every row of a zone, if bounds prove that there is one.
func (p Predicate) Only(zone Zone, t types.Type) (types.Value, bool) {
	return p.root.eval(zone).sole(t)
}

// span encloses the values that an expression takes in a zone.
type span struct {
	mayBeNull bool
	// mayHaveValue is false when every row is NULL.
	mayHaveValue bool
	// low and high hold only if bounded is set. They are in the order of the type, where NaN is highest.
	bounded   bool
	low, high types.Value
}

var (
	anything = span{mayBeNull: true, mayHaveValue: true}
	onlyNull = span{mayBeNull: true}
)

func only(value types.Value) span {
	if value.Null {
		return onlyNull
	}
	return span{mayHaveValue: true, bounded: true, low: value, high: value}
}

// outcomes returns the span of a condition.
func outcomes(mayBeTrue, mayBeFalse, mayBeNull bool) span {
	return span{
		mayBeNull: mayBeNull, mayHaveValue: mayBeTrue || mayBeFalse, bounded: true,
		low: types.BoolValue(!mayBeFalse), high: types.BoolValue(mayBeTrue),
	}
}

func (s span) sole(t types.Type) (types.Value, bool) {
	if !s.mayHaveValue {
		return types.Null, true
	}
	return s.low, s.bounded && !s.mayBeNull && s.low == s.high && HasOneSpelling(t, s.low)
}

func (s *span) mayBe(outcome bool) bool {
	return s.mayHaveValue && (!s.bounded || s.low.IsTrue() == outcome || s.high.IsTrue() == outcome)
}

func spanOf(b *columnstore.Bounds) span {
	if b.AllNull() {
		return onlyNull
	}
	s := span{mayBeNull: b.MayHaveNull(), mayHaveValue: true}
	s.low, s.high, s.bounded = b.Range()
	return s
}

// node is a compiled expression.
type node interface{ eval(zone Zone) span }

type compiler struct {
	env     *expr.Env
	columns []expr.Column
}

func (c *compiler) compile(e *expr.Expr) node {
	switch {
	case e.Op == expr.OpConst:
		return &constant{only(e.Value)}
	case e.Op == expr.OpColumn:
		return column(expr.Position(c.columns, e.ID))
	case e.Op == expr.OpCast && e.Func == nil && sameOrder(e.Type, e.Args[0].Type):
		return c.compile(e.Args[0])
	case e.Op.IsComparison() || e.Op == expr.OpNotDistinct:
		return &comparison{e.Op, e.Args[0].Type, c.compile(e.Args[0]), c.compile(e.Args[1])}
	case e.Op == expr.OpIn && !slices.ContainsFunc(e.Args[1:], func(item *expr.Expr) bool { return item.Op != expr.OpConst }):
		return newMembership(c.compile(e.Args[0]), e)
	case e.Op == expr.OpIsNull:
		return isNull{c.compile(e.Args[0])}
	case e.Op == expr.OpNot:
		return negation{c.compile(e.Args[0])}
	case e.Op == expr.OpAnd || e.Op == expr.OpOr:
		return &connective{decisive: e.Op == expr.OpOr, args: c.compileAll(e.Args)}
	case e.Op == expr.OpCoalesce:
		return &coalesce{e.Type, c.compileAll(e.Args)}
	}
	general := c.pattern(e)
	if general == nil {
		general = c.monotone(e)
	}
	return c.pointwise(e, general)
}

func (c *compiler) compileAll(exprs []*expr.Expr) []node {
	nodes := make([]node, len(exprs))
	for i, e := range exprs {
		nodes[i] = c.compile(e)
	}
	return nodes
}

func sameOrder(a, b types.Type) bool {
	return a.Is(b) || a.Bytewise() && b.Bytewise() || a.IsInteger() && b.IsInteger()
}
