package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// maxColumns is the most columns that a query or a record may have.
const maxColumns = 1664

// targetList is what a query computes for each row: its results, and after them what it only sorts or groups by.
type targetList struct {
	targets []*column
	results int

	order []ordering
	// distinct is set for DISTINCT, and distinctOn for DISTINCT ON.
	distinct   bool
	distinctOn []*column
	// setsFirst is set if DISTINCT sees the rows that set-returning functions give.
	setsFirst bool
}

// ordering is a sort key whose expression is that of a target.
type ordering struct {
	target *column
	key    plan.SortKey
}

func (s *scope) targetList(clause Clause, nodes []*pg.Node) *targetList {
	defer s.enter(clause)()
	list := &targetList{targets: make([]*column, 0, len(nodes))}
	for _, node := range nodes {
		target := node.GetResTarget()
		if columns, isStar := s.expandStar(target.Val); isStar {
			list.targets = append(list.targets, columns...)
		} else {
			c := &column{name: target.Name, value: s.expr(target.Val)}
			if c.name == "" {
				c.name = s.columnName(target.Val)
			}
			list.targets = append(list.targets, c)
		}
		if !s.checkTargetCount(list) {
			break
		}
	}
	list.targets = append(list.targets, s.carried...)
	list.results = len(list.targets)
	return list
}

func (s *scope) checkTargetCount(list *targetList) bool {
	if len(list.targets) > maxColumns {
		s.fail(nowhere, pgerr.TooManyColumns, "target lists can have at most %d entries", maxColumns)
	}
	return !s.failed()
}

// findTarget returns the target that an item of ORDER BY, GROUP BY or DISTINCT ON names, and adds it if there is none.
func (s *scope) findTarget(list *targetList, node *pg.Node, clause Clause) *column {
	if s.failed() && len(list.targets) > 0 {
		return list.targets[0]
	}
	target := s.resultNamed(list, node, clause)
	if target == nil {
		v := s.exprIn(clause, node)
		if target = find(list.targets, func(t *column) bool { return s.same(t.Expr, v.Expr) && sortsAlike(t.value, v) }); target == nil {
			target = &column{name: expr.Format(v.Expr), value: v}
			list.targets = append(list.targets, target)
			s.checkTargetCount(list)
		}
	}
	target.value = s.resolved(target.value)
	return target
}

// resultNamed returns the result that a bare name or a position stands for, or nil.
func (s *scope) resultNamed(list *targetList, node *pg.Node, clause Clause) (match *column) {
	if c := node.GetAConst(); c != nil {
		switch position := int(c.GetIval().GetIval()); {
		case c.GetIval() == nil:
			s.fail(c.Location, pgerr.SyntaxError, "non-integer constant in %s", clause.name())
		case position < 1 || position > list.results:
			s.fail(c.Location, pgerr.InvalidColumnReference, "%s position %d is not in select list", clause.name(), position)
		default:
			return list.targets[position-1]
		}
	}
	ref := node.GetColumnRef()
	if len(ref.GetFields()) != 1 {
		return nil
	}
	name := dotted(ref.Fields)
	if clause == groupByClause {
		if _, input := s.findColumn(name, ref.Location); input != nil {
			return nil
		}
	}
	for _, t := range list.targets[:list.results] {
		switch {
		case t.name != name:
		case match == nil:
			match = t
		case !s.same(match.Expr, t.Expr):
			s.fail(ref.Location, pgerr.AmbiguousColumn, "%s %q is ambiguous", clause.name(), name)
		}
	}
	return match
}

func (s *scope) sortKey(n *pg.SortBy, v value) plan.SortKey {
	key := plan.SortKey{Descending: n.SortbyDir == pg.SortByDir_SORTBY_DESC}
	if n.SortbyDir == pg.SortByDir_SORTBY_USING {
		symbol := builtinName(n.UseOp)
		if s.findOperator(symbol, n.Location, v.Type, v.Type); symbol != "<" && symbol != ">" {
			s.fail(n.Location, pgerr.WrongObjectType, "operator %s is not a valid ordering operator", symbol)
		}
		key.Descending = symbol == ">"
	}
	s.requireOrder(value{Expr: v.Expr, node: n.Node, collation: v.collation})
	key.Expr = s.ordered(v)
	key.NullsFirst = n.SortbyNulls == pg.SortByNulls_SORTBY_NULLS_FIRST || key.Descending && n.SortbyNulls != pg.SortByNulls_SORTBY_NULLS_LAST
	return key
}

func (b *binding) sameOrder(x, y []plan.SortKey) bool {
	return slices.EqualFunc(x, y, func(x, y plan.SortKey) bool {
		return x.Descending == y.Descending && x.NullsFirst == y.NullsFirst && b.same(x.Expr, y.Expr)
	})
}

func (list *targetList) sortsBy(t *column) bool {
	return slices.ContainsFunc(list.order, func(o ordering) bool { return o.target == t })
}

func (s *scope) orderBy(list *targetList, nodes []*pg.Node) {
	for _, node := range nodes {
		n := node.GetSortBy()
		target := s.findTarget(list, n.Node, orderByClause)
		if key := s.sortKey(n, target.value); !list.sortsBy(target) {
			list.order = append(list.order, ordering{target: target, key: key})
		}
	}
}

func (s *scope) distinct(list *targetList, nodes []*pg.Node) {
	switch {
	case len(nodes) == 0:
	case nodes[0].GetNode() != nil:
		s.distinctOn(list, nodes)
	default:
		list.distinct, list.setsFirst = true, true
		for i, t := range list.targets {
			if i < list.results {
				t.value = s.resolved(t.value)
				s.requireEquality(t.value)
			} else if list.sortsBy(t) {
				s.fail(t.at(), pgerr.InvalidColumnReference, "for SELECT DISTINCT, ORDER BY expressions must appear in select list")
			}
		}
	}
}

func (s *scope) distinctOn(list *targetList, nodes []*pg.Node) {
	list.setsFirst = len(list.order) == 0
	list.distinctOn = mapped(nodes, func(node *pg.Node) *column { return s.findTarget(list, node, distinctOnClause) })
	leading := slices.IndexFunc(list.order, func(o ordering) bool { return !slices.Contains(list.distinctOn, o.target) })
	for i, t := range list.distinctOn {
		switch {
		case leading >= 0 && !slices.ContainsFunc(list.order[:leading], func(o ordering) bool { return o.target == t }):
			s.fail(location(nodes[i]), pgerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		case !list.sortsBy(t):
			s.requireEquality(t.value)
			list.order = append(list.order, ordering{target: t})
		}
	}
}

// settleUnknowns gives the type text to the results that are bare literals or parameters, unless their reader will choose one.
func (s *scope) settleUnknowns(list *targetList, leaveOpen bool) {
	for _, t := range list.targets {
		switch {
		case !t.isUnknown():
		case leaveOpen:
			t.literal = new(t.value)
			t.Expr = expr.Null(types.Text)
		default:
			t.value = s.resolved(t.value)
		}
	}
}

// project computes the targets as new columns, after those kept. The targets then refer to those columns.
func project(input plan.Node, kept []expr.Column, targets []*column) *plan.Project {
	columns := append(make([]expr.Column, 0, len(kept)+len(targets)), kept...)
	for _, t := range targets {
		columns = append(columns, expr.NewColumn(t.name, t.Type))
	}
	exprs := expr.Refs(columns)
	for i, t := range targets {
		t.Expr, exprs[len(kept)+i] = exprs[len(kept)+i], t.Expr
	}
	return &plan.Project{Input: input, Columns: columns, Exprs: exprs}
}

// narrow returns the node with just the given columns, which it has.
func narrow(node plan.Node, columns []expr.Column) plan.Node {
	if slices.EqualFunc(node.Output(), columns, func(x, y expr.Column) bool { return x.ID == y.ID }) {
		return node
	}
	return &plan.Project{Input: node, Columns: columns, Exprs: expr.Refs(columns)}
}

// heldColumns returns the plan's columns to which the given ones refer.
func heldColumns(columns []*column) []expr.Column {
	return mapped(columns, func(c *column) expr.Column { return c.Column() })
}
