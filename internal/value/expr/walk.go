package expr

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/value/function"
)

// Contains reports whether test holds of e or of any expression within it.
func (e *Expr) Contains(test func(*Expr) bool) bool {
	if test(e) {
		return true
	}
	for _, arg := range e.Args {
		if arg.Contains(test) {
			return true
		}
	}
	return false
}

// Has reports whether e contains the operation.
func (e *Expr) Has(op Op) bool { return e.Contains(func(e *Expr) bool { return e.Op == op }) }

// Walk visits e and every expression within it, parents first.
func (e *Expr) Walk(visit func(*Expr)) {
	visit(e)
	for _, arg := range e.Args {
		arg.Walk(visit)
	}
}

// WithArgs returns a copy of e with other arguments.
func (e *Expr) WithArgs(args ...*Expr) *Expr {
	changed := *e
	changed.Args = args
	return &changed
}

// MapArgs returns e with f applied to each argument. It returns e itself if none changes.
func (e *Expr) MapArgs(f func(*Expr) *Expr) *Expr {
	var args []*Expr
	for i, arg := range e.Args {
		if mapped := f(arg); mapped != arg {
			if args == nil {
				args = slices.Clone(e.Args)
			}
			args[i] = mapped
		}
	}
	if args == nil {
		return e
	}
	return e.WithArgs(args...)
}

// Rewrite applies f to every expression in e, children first.
func (e *Expr) Rewrite(f func(*Expr) *Expr) *Expr {
	return f(e.MapArgs(func(arg *Expr) *Expr { return arg.Rewrite(f) }))
}

// Substitution maps ids to the expressions that replace references to them, of any kind.
type Substitution map[ColumnID]*Expr

// Substitute returns the substitution of values for columns.
func Substitute(columns []Column, values []*Expr) Substitution {
	s := make(Substitution, len(columns))
	for i, column := range columns {
		s[column.ID] = values[i]
	}
	return s
}

// Apply returns e with the replacements made.
func (s Substitution) Apply(e *Expr) *Expr {
	if len(s) == 0 {
		return e
	}
	return e.Rewrite(func(e *Expr) *Expr {
		if replacement, ok := s[e.ID]; ok && len(e.Args) == 0 {
			return replacement
		}
		return e
	})
}

// Map applies f to each expression that is not nil, in a new slice.
func Map(exprs []*Expr, f func(*Expr) *Expr) []*Expr {
	mapped := slices.Clone(exprs)
	for i, e := range mapped {
		if e != nil {
			mapped[i] = f(e)
		}
	}
	return mapped
}

// Equal reports whether two expressions are written alike, and so have the same value unless they are volatile.
func Equal(a, b *Expr) bool {
	if a == b || a == nil || b == nil {
		return a == b
	}
	if a.Op != b.Op || a.Type != b.Type || a.Func != b.Func || a.Subquery != b.Subquery {
		return false
	}
	switch a.Op {
	case OpConst:
		// Bits, so that NaN matches itself and -0 does not match 0.
		x, y := a.Value, b.Value
		return x.Null == y.Null && x.Int == y.Int && x.Bytes == y.Bytes && math.Float64bits(x.Float) == math.Float64bits(y.Float)
	case OpParam:
		return a.Name == b.Name
	case OpLet, OpAny:
		renamed := b.Args[1].Rewrite(func(e *Expr) *Expr {
			if e.Op == OpLocal && e.ID == b.ID {
				return Column{ID: a.ID, Type: e.Type}.Local()
			}
			return e
		})
		return Equal(a.Args[0], b.Args[0]) && Equal(a.Args[1], renamed)
	}
	return a.ID == b.ID && slices.EqualFunc(a.Args, b.Args, Equal)
}

// Index returns the position of the first expression equal to e, or -1.
func Index(exprs []*Expr, e *Expr) int {
	return slices.IndexFunc(exprs, func(other *Expr) bool { return Equal(other, e) })
}

// Conjuncts returns the conditions whose AND is e. True has none.
func (e *Expr) Conjuncts() []*Expr {
	if e.Op == OpConst && e.Value.IsTrue() {
		return nil
	}
	return e.operands(OpAnd)
}

// Disjuncts returns the conditions whose OR is e.
func (e *Expr) Disjuncts() []*Expr { return e.operands(OpOr) }

func (e *Expr) operands(op Op) []*Expr {
	if e.Op != op {
		return []*Expr{e}
	}
	var operands []*Expr
	for _, arg := range e.Args {
		operands = append(operands, arg.operands(op)...)
	}
	return operands
}

// Unwrap returns the expression beneath any casts that leave the bits as they are.
func (e *Expr) Unwrap() *Expr {
	for e.Op == OpCast && e.Func == nil {
		e = e.Args[0]
	}
	return e
}

// Volatility returns that of the least predictable function in e. A subquery is at least stable.
func (e *Expr) Volatility() function.Volatility {
	volatility := function.Immutable
	e.Walk(func(e *Expr) {
		switch {
		case e.Func != nil:
			volatility = max(volatility, e.Func.Volatility)
		case e.Subquery != nil && e.Subquery.Volatile:
			volatility = function.Volatile
		case e.Subquery != nil:
			volatility = max(volatility, function.Stable)
		}
	})
	return volatility
}

// IsVolatile reports whether e may give different values for the same row.
func (e *Expr) IsVolatile() bool { return e.Volatility() == function.Volatile }

// MayFail reports whether some row could make e raise an error.
func (e *Expr) MayFail() bool {
	return e.Contains(func(e *Expr) bool { return e.Op == OpSubquery || e.Func != nil && !e.Func.Infallible && !e.isGuarded() })
}

func (e *Expr) isGuarded() bool {
	guard := e.Func.Guard
	if guard == nil {
		return false
	}
	arg := e.Args[guard.Arg]
	return arg.Op == OpConst && (arg.Value.Null || guard.Accepts(arg.Value))
}

// Prefix returns what every match starts with, and whether all that start so match, if e tests bytes against a
// constant pattern that tells. The test may be a negated one.
func (e *Expr) Prefix() (prefix string, suffices, ok bool) {
	if e.Op != OpCall || e.Func.Pattern == nil || e.Func.Pattern.Prefix == nil ||
		!e.Args[0].Type.Bytewise() || e.Args[1].Op != OpConst || e.Args[1].Value.Null {
		return "", false, false
	}
	prefix, suffices = e.Func.Pattern.Prefix(e.Args[1].Value.Bytes)
	return prefix, suffices, true
}

// ColumnSet is a set of column ids.
type ColumnSet map[ColumnID]bool

// SetOf returns the set of the given columns.
func SetOf(columns []Column) ColumnSet {
	set := make(ColumnSet, len(columns))
	for _, column := range columns {
		set[column.ID] = true
	}
	return set
}

// AddUsed adds the input columns that the expressions read. It skips any that is nil.
func (s ColumnSet) AddUsed(exprs ...*Expr) ColumnSet {
	for _, e := range exprs {
		if e == nil {
			continue
		}
		if e.Op == OpColumn {
			s[e.ID] = true
		}
		s.AddUsed(e.Args...)
	}
	return s
}

// Used returns the input columns that the expressions read.
func Used(exprs ...*Expr) ColumnSet { return ColumnSet{}.AddUsed(exprs...) }

// Covers reports whether e reads only columns of the set.
func (s ColumnSet) Covers(e *Expr) bool {
	return !e.Contains(func(e *Expr) bool { return e.Op == OpColumn && !s[e.ID] })
}

// Touches reports whether e reads any column of the set.
func (s ColumnSet) Touches(e *Expr) bool {
	return e.Contains(func(e *Expr) bool { return e.Op == OpColumn && s[e.ID] })
}

// Keep returns those of the columns that are in the set, in a new slice.
func (s ColumnSet) Keep(columns []Column) []Column {
	kept := make([]Column, 0, len(s))
	for _, column := range columns {
		if s[column.ID] {
			kept = append(kept, column)
		}
	}
	return kept
}

// Position returns the place of the column with the given id, or -1.
func Position(columns []Column, id ColumnID) int {
	return slices.IndexFunc(columns, func(column Column) bool { return column.ID == id })
}
