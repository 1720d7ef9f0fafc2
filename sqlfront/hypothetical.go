package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/aggregate"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// hypotheticalCall binds rank or the like WITHIN GROUP as counts of the rows that sort ahead of the new one, so that nothing is sorted.
func (s *scope) hypotheticalCall(n *pg.FuncCall, kind function.WindowKind, args []value, since mark) value {
	name, added, stored := dotted(n.Funcname), args[:len(n.Args)], args[len(n.Args):]
	switch level := s.levelOf(since); {
	case len(added) != len(stored):
		return s.noMatch(name, arguments{values: args}, false, n.Location)
	case n.Over != nil:
		return s.fail(n.Location, pgerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", name)
	case slices.ContainsFunc(args, func(v value) bool { return v.Has(expr.OpSubquery) || v.IsVolatile() }):
		return s.refuse(n.Location, "a subquery or volatile function in the arguments of %s WITHIN GROUP", name)
	case level != s:
		return s.hoist(level, since, func() value { return level.funcCall(n) })
	}
	s.refuseLoose(name, args...)
	// A tie counts as ahead only for cume_dist.
	ahead := expr.Const(types.Bool, types.BoolValue(kind == function.CumulativeDistribution))
	for i := len(added) - 1; i >= 0; i-- {
		_, pair := s.unify([]value{stored[i], added[i]}, "WITHIN GROUP")
		key := s.sortKey(n.AggOrder[i].GetSortBy(), stored[i].with(pair[0]))
		keys := s.orderedTogether(stored[i].with(pair[0]), added[i].with(pair[1]))
		key.Expr = keys[0]
		ahead = expr.Case(types.Bool, expr.Predicate(expr.OpNotDistinct, pair...), ahead, sortsAhead(key, keys[1]))
	}
	count := func(filter *expr.Expr, distinct ...*expr.Expr) value {
		a := &aggregateCall{direct: exprsOf(added), at: n.Location}
		a.Func, a.Filter = aggregate.CountRows, filter
		if own := s.filter(n); own != nil {
			a.Filter = expr.And(own, filter)
		}
		if len(distinct) > 0 {
			a.Func, a.Args, a.Distinct = aggregate.Count, distinct, true
		}
		return s.addAggregate(a, call{result: types.Int8})
	}
	one := value{Expr: int8Const(1)}
	plusOne := func(v value) value { return s.operator("+", nowhere, v, one) }
	ratio := func(part, whole value) value {
		return s.operator("/", nowhere, s.cast(part, types.Float8, nowhere), whole)
	}
	switch kind {
	case function.Rank:
		return plusOne(count(ahead))
	case function.DenseRank:
		return plusOne(count(ahead, s.row(stored).Expr))
	case function.CumulativeDistribution:
		return ratio(plusOne(count(ahead)), plusOne(count(expr.True)))
	}
	return ratio(count(ahead), value{Expr: expr.Call(function.Greatest, types.Int8, count(expr.True).Expr, one.Expr)})
}

// sortsAhead returns whether a key comes before another value, from which it is distinct.
func sortsAhead(key plan.SortKey, other *expr.Expr) *expr.Expr {
	op, null := expr.OpLt, other
	if key.Descending {
		op = expr.OpGt
	}
	if key.NullsFirst {
		null = key.Expr
	}
	return expr.Coalesce(types.Bool, expr.Predicate(op, key.Expr, other), expr.IsNull(null))
}
