package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

type aggregateCall struct {
	plan.AggregateCall
	// direct are the arguments before WITHIN GROUP, which must have one value for a whole group.
	direct []*expr.Expr
	at     int32
}

// mark is how far the binding's logs had got when a call's arguments began.
type mark struct {
	references, captured int
}

func (b *binding) mark() mark { return mark{references: len(b.references), captured: len(b.captured)} }

// levelOf returns the scope that an aggregate belongs to: the innermost whose columns it has read since the mark.
func (s *scope) levelOf(since mark) *scope {
	var level *scope
	for _, r := range s.references[since.references:] {
		if (level == nil || r.owner.depth > level.depth) && s.isWithin(r.owner) {
			level = r.owner
		}
	}
	if level == nil {
		return s
	}
	return level
}

// hoist binds a call anew in the outer scope that it belongs to, and returns its result as s sees it.
func (s *scope) hoist(level *scope, since mark, bind func() value) value {
	s.countRepeat()
	s.release(since.captured)
	s.references = s.references[:since.references]
	v := bind()
	s.references = append(s.references, reference{Expr: v.Expr, node: v.node, owner: level, user: s})
	return v.with(s.carry(level, v.Expr))
}

func (s *scope) filter(n *pg.FuncCall) *expr.Expr {
	if n.AggFilter == nil {
		return nil
	}
	return s.boolean(s.exprIn(filterClause, n.AggFilter), "FILTER")
}

func (s *scope) aggregateCall(n *pg.FuncCall, c call, since mark) value {
	a := &aggregateCall{at: n.Location}
	a.Func, a.Args, a.Distinct, a.Filter = c.Function, exprsOf(c.args), n.AggDistinct, s.filter(n)
	for _, node := range n.AggOrder {
		key := s.resolved(s.expr(node.GetSortBy().Node))
		if a.Distinct {
			if c.Result.IsJSON() {
				key = withFieldNames(key)
			}
			// A key may match an argument as it was before its conversion.
			i := slices.IndexFunc(a.Args, func(arg *expr.Expr) bool {
				return s.same(arg, key.Expr) || arg.Op == expr.OpCast && arg.Func == nil && s.same(arg.Args[0], key.Expr)
			})
			if i < 0 {
				return s.fail(key.at(), pgerr.InvalidColumnReference, "in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
			}
			key = key.with(expr.Relabel(key.Expr, a.Args[i].Type))
		}
		a.OrderBy = append(a.OrderBy, s.sortKey(node.GetSortBy(), key))
	}
	if a.Distinct && a.Func.Computes == function.Count {
		a.Args[0] = s.equated(c.args[0])
	} else if a.Distinct && !a.Func.IgnoresRepeats {
		s.refuseLoose("DISTINCT in "+c.Name, c.args...)
	}
	if a.Distinct {
		for _, arg := range c.args {
			if s.requireEquality(arg); !a.Func.Associative && len(n.AggOrder) == 0 && slices.ContainsFunc(c.args, value.isLinguistic) {
				a.OrderBy = append(a.OrderBy, plan.SortKey{Expr: s.ordered(arg.with(s.again(arg)))}) // as the others come, sorted
			}
		}
	}
	if c.WhenSorted != nil {
		a.Func, a.OrderBy = c.WhenSorted, []plan.SortKey{{Expr: a.Args[0]}}
	}
	return s.placeAggregate(n, c, a, since)
}

func (s *scope) orderedSetCall(n *pg.FuncCall, match signature, args []value, since mark) value {
	name, direct := dotted(n.Funcname), len(n.Args)
	switch {
	case !n.AggWithinGroup:
		return s.fail(n.Location, pgerr.WrongObjectType, "WITHIN GROUP is required for ordered-set aggregate %s", name)
	case n.Over != nil:
		return s.fail(n.Location, pgerr.FeatureNotSupported, "OVER is not supported for ordered-set aggregate %s", name)
	case direct != match.DirectArgs:
		return s.noMatch(name, arguments{values: args}, false, n.Location)
	}
	c := s.apply(match, args)
	a := &aggregateCall{direct: exprsOf(c.args[:direct]), at: n.Location}
	a.Func, a.Args, a.Filter = c.Function, exprsOf(c.args), s.filter(n)
	for i, node := range n.AggOrder {
		key := c.args[direct+i]
		a.OrderBy = append(a.OrderBy, s.sortKey(node.GetSortBy(), key.with(s.again(key))))
	}
	return s.placeAggregate(n, c, a, since)
}

// placeAggregate adds an aggregate to the scope that it belongs to.
func (s *scope) placeAggregate(n *pg.FuncCall, c call, a *aggregateCall, since mark) value {
	if level := s.levelOf(since); level != s {
		return s.hoist(level, since, func() value { return level.funcCall(n) })
	}
	return s.addAggregate(a, c)
}

func (s *scope) addAggregate(a *aggregateCall, c call) value {
	inputs := slices.Concat(a.Args, plan.KeyExprs(a.OrderBy), []*expr.Expr{a.Filter})
	s.checkAggregate(a.at, "aggregate functions", inputs)
	if !s.failed() && (s.clause != selectClause || !slices.ContainsFunc(a.Args, (*expr.Expr).IsVolatile)) {
		if twin := find(s.aggregates, func(other *aggregateCall) bool { return s.sameCall(other.AggregateCall, a.AggregateCall) }); twin != nil {
			return c.resultIn(twin.Result.Ref())
		}
	}
	a.Result = expr.NewColumn(a.Func.Name, c.result)
	s.aggregates = append(s.aggregates, a)
	s.derive(a.Result, derivation{kind: aggregateKind, at: a.at})
	return c.resultIn(a.Result.Ref())
}

// checkAggregate refuses an aggregate or GROUPING that holds another such call, or stands where it cannot be computed.
func (s *scope) checkAggregate(at int32, what string, inputs []*expr.Expr) {
	if inner, found := s.findCall(aggregateKind, inputs...); found {
		s.fail(inner, pgerr.GroupingError, "aggregate function calls cannot be nested")
	}
	if inner, found := s.findCall(setKind, inputs...); found {
		s.report(inner, pgerr.New(pgerr.FeatureNotSupported, "aggregate function calls cannot contain set-returning function calls").WithHint(moveToLateral))
	}
	if inner, found := s.findCall(windowKind, inputs...); found {
		s.fail(inner, pgerr.GroupingError, "aggregate function calls cannot contain window function calls")
	}
	if !clauses[s.clause].aggregates {
		s.fail(at, pgerr.GroupingError, "%s are not allowed in %s", what, s.clause.name())
	}
}

func (b *binding) sameCall(x, y plan.AggregateCall) bool {
	return x.Func == y.Func && x.Distinct == y.Distinct && b.sameAll(x.Args, y.Args) && b.same(x.Filter, y.Filter) && b.sameOrder(x.OrderBy, y.OrderBy)
}

// groupingCall is a call of GROUPING, for which a column stands until the grouping sets are known.
type groupingCall struct {
	result expr.Column
	args   []value
}

// maxGroupingArguments is how many bits the result of GROUPING has.
const maxGroupingArguments = 31

func (s *scope) groupingFunc(n *pg.GroupingFunc) value {
	if len(n.Args) > maxGroupingArguments {
		return s.fail(n.Location, pgerr.TooManyArguments, "GROUPING must have fewer than %d arguments", maxGroupingArguments+1)
	}
	since := s.mark()
	args := mapped(n.Args, s.expr)
	if level := s.levelOf(since); level != s {
		return s.hoist(level, since, func() value { return level.groupingFunc(n) })
	}
	s.checkAggregate(n.Location, "grouping operations", exprsOf(args))
	for _, twin := range s.groupings {
		if s.sameAll(exprsOf(twin.args), exprsOf(args)) {
			return value{Expr: twin.result.Ref()}
		}
	}
	result := expr.NewColumn("grouping", types.Int4)
	s.groupings = append(s.groupings, groupingCall{result: result, args: args})
	s.derive(result, derivation{kind: aggregateKind, at: n.Location})
	return value{Expr: result.Ref()}
}
