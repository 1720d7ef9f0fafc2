package prune

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Partitions judges a condition by the values of partition expressions. It belongs to one goroutine.
type Partitions struct {
	predicate Predicate
	keys      []expr.Column
	bounds    []columnstore.Bounds
	zone      Zone
}

// CompilePartitions prepares a condition for partitions whose values are those of exprs, computed in UTC.
// Both are over the given columns.
func CompilePartitions(env *expr.Env, condition *expr.Expr, exprs []*expr.Expr, columns []expr.Column) *Partitions {
	neutral := *env.Env
	neutral.Env = types.Env{}
	t := translator{neutral: &expr.Env{Env: &neutral}, inUTC: InUTC(env), exprs: exprs}
	for _, e := range exprs {
		t.keys = append(t.keys, expr.NewColumn("key", e.Type))
	}
	p := &Partitions{keys: t.keys, bounds: make([]columnstore.Bounds, len(exprs)), zone: NewZone(len(exprs) + len(columns))}
	for i := range p.bounds {
		p.zone[i] = &p.bounds[i]
	}
	p.predicate = Compile(env, t.translate(condition), slices.Concat(t.keys, columns))
	return p
}

// Excludes reports whether no row of the partition with these values can match.
func (p *Partitions) Excludes(values []types.Value) bool {
	for i, value := range values {
		p.bounds[i] = columnstore.Point(p.keys[i].Type, value, 1)
	}
	return p.predicate.Check(p.zone) == None
}

// ExcludesPartly is Excludes for all the partitions that have some values, whatever those are that are nil.
func (p *Partitions) ExcludesPartly(values []*types.Value) bool {
	for i, value := range values {
		if p.bounds[i] = (columnstore.Bounds{}); value != nil {
			p.bounds[i] = columnstore.Point(p.keys[i].Type, *value, 1)
		}
	}
	return p.predicate.Check(p.zone) == None
}

// translator rewrites a condition to one that is true wherever it is, in terms of the partition keys.
type translator struct {
	neutral *expr.Env
	inUTC   bool
	exprs   []*expr.Expr
	keys    []expr.Column
}

func (t *translator) translate(e *expr.Expr) *expr.Expr {
	if e.Op == expr.OpAnd || e.Op == expr.OpOr {
		return e.MapArgs(t.translate)
	}
	conditions := []*expr.Expr{t.substitute(e)}
	for i, partition := range t.exprs {
		if implied := t.imply(e, partition, t.keys[i].Ref()); implied != nil {
			conditions = append(conditions, implied)
		}
	}
	return expr.And(conditions...)
}

func (t *translator) substitute(e *expr.Expr) *expr.Expr {
	if i := expr.Index(t.exprs, e); i >= 0 {
		// Of the session's settings, only the zone matters to a monotone function.
		if _, _, monotone := monotoneArgument(e); e.Volatility() == function.Immutable || t.inUTC && monotone && e.Args[len(e.Args)-1].Op == expr.OpColumn {
			return t.keys[i].Ref()
		}
	}
	return e.MapArgs(t.substitute)
}

// imply carries a test of a column against constants over to a function of that column: x >= c gives f(x) >= f(c).
func (t *translator) imply(e, partition, key *expr.Expr) *expr.Expr {
	if !e.Op.IsComparison() && e.Op != expr.OpIn || e.Op == expr.OpNe || e.Args[0].Op != expr.OpColumn || partition.Op == expr.OpColumn {
		return nil
	}
	column, isEquality := e.Args[0], e.Op == expr.OpEq || e.Op == expr.OpIn
	if !expr.SetOf([]expr.Column{column.Column()}).Covers(partition) || column.Type.Kind() != types.Int && !column.Type.Bytewise() ||
		!isEquality && !rises(partition) || dependsOnTheClock(partition) {
		return nil
	}
	f := evaluator{env: t.neutral, e: partition, columns: []expr.Column{column.Column()}}
	args := []*expr.Expr{key}
	for _, operand := range e.Args[1:] {
		value := operand.Value
		if operand.Op != expr.OpConst || value.Null || !fits(column.Type, value) {
			return nil
		}
		// x < c is x <= c-1, which keeps the first instant of a month from letting that month in.
		if column.Type.Kind() == types.Int && (column.Type.IsInteger() || isOrdinaryTime(column.Type, value.Int)) {
			if value.Int += types.BoolInt(e.Op == expr.OpGt) - types.BoolInt(e.Op == expr.OpLt); !fits(column.Type, value) {
				return nil
			}
		}
		mapped, ok := f.at(value)
		if !ok || mapped.Null {
			return nil
		}
		args = append(args, expr.Const(key.Type, mapped))
	}
	switch e.Op {
	case expr.OpLt:
		return expr.Predicate(expr.OpLe, args...)
	case expr.OpGt:
		return expr.Predicate(expr.OpGe, args...)
	}
	return expr.Predicate(e.Op, args...)
}

// dependsOnTheClock reports a stable function that may have given another value when the rows were written.
func dependsOnTheClock(e *expr.Expr) bool { return e.Volatility() != function.Immutable && !rises(e) }

// fits reports whether a value that was compared with a column could be in it.
func fits(t types.Type, value types.Value) bool {
	switch t.Base {
	case types.Int2OID:
		return value.Int == int64(int16(value.Int))
	case types.Int4OID:
		return value.Int == int64(int32(value.Int))
	}
	return true
}

func rises(e *expr.Expr) bool {
	if e.Op == expr.OpCast && e.Func == nil && sameOrder(e.Type, e.Args[0].Type) {
		return rises(e.Args[0])
	}
	position, rising, _ := monotoneArgument(e)
	return e.Op == expr.OpColumn || rising && rises(e.Args[position])
}
