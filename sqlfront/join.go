package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

const joinKind = "a join"

func (s *scope) join(n *pg.JoinExpr) source {
	padsLeft := n.Jointype == pg.JoinType_JOIN_RIGHT || n.Jointype == pg.JoinType_JOIN_FULL
	padsRight := n.Jointype == pg.JoinType_JOIN_LEFT || n.Jointype == pg.JoinType_JOIN_FULL
	outer, firstLeft := s.barrier, len(s.known)
	raiseBarrier := func(padded bool) {
		if s.barrier = outer; padded {
			s.barrier = "an outer join"
		}
	}
	raiseBarrier(padsLeft)
	left := s.fromItem(n.Larg)
	raiseBarrier(padsRight)
	firstRight := len(s.known)
	right, side := s.rightSide(left, n.Rarg, padsLeft)
	s.barrier = outer

	joined := source{items: slices.Concat(left.items, right.items)}
	var conditions []*expr.Expr
	var merged, all []*column
	merges := n.IsNatural || len(n.UsingClause) > 0
	if merges {
		merged, all, conditions = s.using(n, visibleColumns(left.items), visibleColumns(right.items))
	} else {
		s.items = joined.items
		conditions = s.conditions(joinClause, "JOIN/ON", n.Quals)
		s.items = nil
	}

	switch n.Jointype {
	case pg.JoinType_JOIN_LEFT:
		joined.node = connect(plan.LeftJoin, left.node, right.node, side, conditions)
		s.pad(s.known[firstRight:], rightInput(joined.node))
	case pg.JoinType_JOIN_RIGHT:
		joined.node = connect(plan.LeftJoin, right.node, left.node, side, conditions)
		s.pad(s.known[firstLeft:firstRight], rightInput(joined.node))
	case pg.JoinType_JOIN_FULL:
		node := &plan.Join{Kind: plan.FullJoin, Left: left.node, Right: right.node, Conditions: conditions}
		joined.node = node
		s.pad(s.known[firstLeft:firstRight], &node.Left)
		s.pad(s.known[firstRight:], &node.Right)
	default:
		joined.node = connect(plan.InnerJoin, left.node, right.node, side, conditions)
	}

	if !merges && n.Alias == nil {
		return joined
	}
	if !merges {
		all = visibleColumns(joined.items)
	}
	whole := s.add(joined.node, &item{columns: all, kind: joinKind}, n.Alias)
	if n.Alias != nil {
		return whole
	}
	for _, it := range joined.items {
		it.hidesColumns = true
	}
	if n.JoinUsingAlias != nil {
		alias := s.add(nil, &item{columns: merged, kind: joinKind, hidesColumns: true}, n.JoinUsingAlias)
		s.checkNames(alias.items, joined.items)
		joined.items = append(joined.items, alias.items...)
	}
	joined.items = append(joined.items, whole.items...)
	return joined
}

// rightSide binds the right side of a join, and returns what it reads of the left.
func (s *scope) rightSide(left source, node *pg.Node, forbidsLateral bool) (source, *leftSide) {
	side := &leftSide{items: left.items, forbidden: forbidsLateral}
	s.leftSides = append(s.leftSides, side)
	right := s.fromItem(node)
	s.leftSides = s.leftSides[:len(s.leftSides)-1]
	s.checkNames(left.items, right.items)
	return right, side
}

func connect(kind plan.JoinKind, left, right plan.Node, side *leftSide, conditions []*expr.Expr) plan.Node {
	if len(side.params) == 0 {
		return &plan.Join{Kind: kind, Left: left, Right: right, Conditions: conditions}
	}
	if expand, ok := right.(*plan.Expand); ok && kind == plan.InnerJoin {
		// Functions can take their arguments straight from the rows on their left.
		if input, ok := expand.Input.(*plan.Values); ok && len(input.Columns) == 0 {
			return filtering(expand.Map(func(plan.Node) plan.Node { return left }, expr.Substitute(side.params, side.args).Apply), conditions)
		}
	}
	return &plan.Lateral{Kind: kind, Left: left, Right: right, Params: side.params, Args: side.args, Conditions: conditions}
}

func rightInput(join plan.Node) *plan.Node {
	if lateral, ok := join.(*plan.Lateral); ok {
		return &lateral.Right
	}
	return &join.(*plan.Join).Right
}

// pad notes that an outer join may give NULLs in place of the rows of one of its inputs.
func (s *scope) pad(items []*item, input *plan.Node) {
	p := &presence{side: input}
	s.presences = append(s.presences, p)
	for _, it := range items {
		if it.presence == nil {
			it.presence = p
		}
	}
}

func visibleColumns(items []*item) (columns []*column) {
	for _, it := range items {
		if !it.hidesColumns {
			columns = append(columns, it.columns...)
		}
	}
	return columns
}

// using binds USING or NATURAL. It returns the merged columns, all of the join's columns, and its conditions.
func (s *scope) using(n *pg.JoinExpr, left, right []*column) (merged, all []*column, conditions []*expr.Expr) {
	names := Names(n.UsingClause)
	if n.IsNatural {
		for _, c := range left {
			if slices.ContainsFunc(right, func(other *column) bool { return other.name == c.name }) {
				names = append(names, c.name)
			}
		}
	}
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			s.fail(nowhere, pgerr.DuplicateColumn, "column name %q appears more than once in USING clause", name)
		}
		l, r := s.usingColumn(left, name, "left"), s.usingColumn(right, name, "right")
		conditions = append(conditions, s.operator("=", nowhere, l, r).Expr)
		t, pair := s.unify([]value{l, r}, "JOIN/USING")
		result := l.with(pair[0])
		switch {
		case n.Jointype == pg.JoinType_JOIN_FULL:
			result = s.oneOf(expr.Coalesce(t, pair...), []value{l, r})
		case n.Jointype == pg.JoinType_JOIN_RIGHT, n.Jointype == pg.JoinType_JOIN_INNER && pair[0] != l.Expr && pair[1] == r.Expr:
			result = r.with(pair[1])
		}
		merged = append(merged, &column{name: name, value: result})
	}
	others := slices.DeleteFunc(slices.Concat(left, right), func(c *column) bool { return slices.Contains(names, c.name) })
	return merged, slices.Concat(merged, others), conditions
}

func (s *scope) usingColumn(columns []*column, name, side string) value {
	named := func(c *column) bool { return c.name == name }
	i := slices.IndexFunc(columns, named)
	switch {
	case i < 0:
		return s.fail(nowhere, pgerr.UndefinedColumn, "column %q specified in USING clause does not exist in %s table", name, side)
	case slices.ContainsFunc(columns[i+1:], named):
		return s.fail(nowhere, pgerr.AmbiguousColumn, "common column name %q appears more than once in %s table", name, side)
	}
	columns[i].used = true
	v := columns[i].value
	v.node, v.collation = nil, v.collation.asColumn()
	return v
}
