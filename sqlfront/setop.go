package sqlfront

import (
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/aggregate"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func setKeyword(stmt *pg.SelectStmt) string { return strings.TrimPrefix(stmt.Op.String(), "SETOP_") }

func (s *scope) setOperation(stmt *pg.SelectStmt) relation {
	s.forbidLocks(s.locking)
	isUnion := stmt.Op == pg.SetOperation_SETOP_UNION
	if !isUnion && stmt.All {
		s.barrier = setKeyword(stmt)
	}
	left := s.branch(stmt.Larg)
	if stmt.Op == pg.SetOperation_SETOP_EXCEPT {
		s.barrier = setKeyword(stmt)
	}
	right := s.branch(stmt.Rarg)
	s.barrier = ""
	return s.combine(stmt, left, right)
}

func (s *scope) forbidLocks(locking []*pg.LockingClause) {
	if len(locking) > 0 {
		s.fail(nowhere, pgerr.FeatureNotSupported, "%s is not allowed with UNION/INTERSECT/EXCEPT", lockName(locking[0]))
	}
}

func (s *scope) branch(stmt *pg.SelectStmt) relation {
	s.forbidLocks(mapped(stmt.LockingClause, (*pg.Node).GetLockingClause))
	return s.query(stmt, queryOptions{openLiterals: true})
}

func (s *scope) finishSetOperation(stmt *pg.SelectStmt, r relation) relation {
	return s.sortAndLimit(stmt, r, &item{}, func(list *targetList) {
		if len(list.targets) > list.results {
			s.report(list.targets[list.results].at(), pgerr.New(pgerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
				WithDetail("Only result column names can be used, not expressions or functions.").
				WithHint("Add the expression/function to every SELECT, or move the UNION into a FROM clause."))
		}
	})
}

// open returns the column as its reader must see it.
func (c *column) open() value {
	if c.literal != nil {
		return *c.literal
	}
	return c.value
}

// align brings the two sides of a set operation to common types. It returns them, and new columns for the result.
func (s *scope) align(stmt *pg.SelectStmt, left, right relation) (sides [2]plan.Node, columns []*column) {
	sides = [2]plan.Node{left.node, right.node}
	if len(left.columns) != len(right.columns) {
		at := nowhere
		if len(right.columns) > 0 {
			at = right.columns[0].at()
		}
		s.fail(at, pgerr.SyntaxError, "each %s query must have the same number of columns", setKeyword(stmt))
		return sides, nil
	}
	var converted [2][]*column
	for i, first := range left.columns {
		pair := []value{first.open(), right.columns[i].open()}
		t, exprs := s.unify(pair, setKeyword(stmt))
		for side, e := range exprs {
			converted[side] = append(converted[side], &column{name: first.name, value: value{Expr: e}})
		}
		result := s.oneOf(expr.NewColumn(first.name, t).Ref(), pair)
		result.node = first.node
		if stmt.Op != pg.SetOperation_SETOP_UNION || !stmt.All {
			s.requireEquality(result)
		}
		columns = append(columns, &column{name: first.name, value: result})
	}
	for side := range sides {
		if slices.ContainsFunc(converted[side], func(c *column) bool { return c.Op != expr.OpColumn }) {
			sides[side] = project(sides[side], nil, converted[side])
		}
	}
	return sides, columns
}

func (s *scope) combine(stmt *pg.SelectStmt, left, right relation) relation {
	sides, columns := s.align(stmt, left, right)
	if s.failed() {
		return noRelation()
	}
	if stmt.Op != pg.SetOperation_SETOP_UNION {
		return s.compareSides(stmt, sides, columns)
	}
	var node plan.Node = &plan.Union{Branches: append(branchesOf(sides[0], !stmt.All), branchesOf(sides[1], !stmt.All)...), Columns: heldColumns(columns)}
	if !stmt.All {
		node = s.distinctRows(node, columns)
	}
	return relation{node: node, columns: columns}
}

// branchesOf returns the branches that a side adds to a union, so that a chain of them makes one node.
func branchesOf(side plan.Node, distinct bool) []plan.Node {
	union, ok := side.(*plan.Union)
	if dedupe, isAggregate := side.(*plan.Aggregate); isAggregate && distinct {
		// Only distinctRows puts an Aggregate directly between a union and the top of a query.
		union, ok = dedupe.Input.(*plan.Union)
	}
	if !ok {
		return []plan.Node{side}
	}
	return union.Branches
}

// compareSides builds INTERSECT and EXCEPT, by counting how often each side has each row.
func (s *scope) compareSides(stmt *pg.SelectStmt, sides [2]plan.Node, columns []*column) relation {
	isLeft := expr.NewColumn("left", types.Bool)
	union := &plan.Union{Columns: append(heldColumns(columns), isLeft)}
	for i, tag := range []*expr.Expr{expr.True, expr.False} {
		union.Branches = append(union.Branches, extend(sides[i], []expr.Column{expr.NewColumn("left", types.Bool)}, []*expr.Expr{tag}))
	}
	groups := s.groupByAll(union, columns)
	count := func(name string, filter *expr.Expr) *expr.Expr {
		call := plan.AggregateCall{Result: expr.NewColumn(name, types.Int8), Func: aggregate.CountRows, Filter: filter}
		groups.Calls = append(groups.Calls, call)
		return call.Result.Ref()
	}
	left, right := count("left count", isLeft.Ref()), count("right count", expr.Not(isLeft.Ref()))
	zero := int8Const(0)
	var node plan.Node
	switch intersect := stmt.Op == pg.SetOperation_SETOP_INTERSECT; {
	case intersect && stmt.All:
		node = repeatRows(groups, expr.Call(function.Least, types.Int8, left, right))
	case stmt.All:
		node = repeatRows(groups, s.operator("-", nowhere, value{Expr: left}, value{Expr: right}).Expr)
	case intersect:
		node = filtering(groups, []*expr.Expr{expr.Predicate(expr.OpGt, left, zero), expr.Predicate(expr.OpGt, right, zero)})
	default:
		node = filtering(groups, []*expr.Expr{expr.Predicate(expr.OpGt, left, zero), expr.Predicate(expr.OpEq, right, zero)})
	}
	return relation{node: narrow(node, heldColumns(columns)), columns: columns}
}

func repeatRows(input plan.Node, times *expr.Expr) plan.Node {
	series := expr.Call(function.Exact("generate_series", types.Int8, types.Int8), types.Int8, int8Const(1), times)
	return &plan.Expand{Input: input, Calls: []plan.SetCall{{Call: series, Columns: []expr.Column{expr.NewColumn("copy", types.Int8)}}}}
}
