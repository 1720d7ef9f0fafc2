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

// traversal is the SEARCH and CYCLE clauses of a recursive query. Each adds columns,
// which a row of the step computes from those of the row that led to it.
type traversal struct {
	*scope
	search *pg.CTESearchClause
	cycle  *pg.CTECycleClause
	// searchKeys and cycleKeys are positions among the query's own columns.
	searchKeys, cycleKeys []int
	marked, unmarked      *expr.Expr
	// own are the query's own columns, and added counts the others.
	own   []*column
	added int
}

func hasTraversal(n *pg.CommonTableExpr) bool { return n.SearchClause != nil || n.CycleClause != nil }

func (s *scope) traversal(n *pg.CommonTableExpr, own []*column) *traversal {
	t := &traversal{scope: s, search: n.SearchClause, cycle: n.CycleClause, own: own}
	taken := mapped(own, func(c *column) string { return c.name })
	add := func(name, role string, at int32) {
		if slices.Contains(taken, name) {
			s.fail(at, pgerr.SyntaxError, "%s column name %q already used in WITH query column list", role, name)
		}
		taken, t.added = append(taken, name), t.added+1
	}
	if t.search != nil {
		t.searchKeys = t.keys(t.search.SearchColList, "search", t.search.Location)
		add(t.search.SearchSeqColumn, "search sequence", t.search.Location)
	}
	if t.cycle != nil {
		_, marks := s.unify([]value{s.expr(t.cycle.CycleMarkValue), s.expr(t.cycle.CycleMarkDefault)}, "CYCLE")
		t.marked, t.unmarked = marks[0], marks[1]
		t.cycleKeys = t.keys(t.cycle.CycleColList, "cycle", t.cycle.Location)
		add(t.cycle.CycleMarkColumn, "cycle mark", t.cycle.Location)
		add(t.cycle.CyclePathColumn, "cycle path", t.cycle.Location)
	}
	return t
}

func (t *traversal) keys(names []*pg.Node, role string, at int32) (positions []int) {
	for _, name := range Names(names) {
		switch i := slices.IndexFunc(t.own, func(c *column) bool { return c.name == name }); {
		case i < 0:
			t.fail(at, pgerr.SyntaxError, "%s column %q not in WITH query column list", role, name)
		case slices.Contains(positions, i):
			t.fail(at, pgerr.DuplicateColumn, "%s column %q specified more than once", role, name)
		default:
			positions = append(positions, i)
		}
	}
	return positions
}

// extendSeed and extendStep add the columns to a side of the union. The step ends with those of the row before.
func (t *traversal) extendSeed(seed relation) relation {
	return t.extended(seed.node, mapped(seed.columns, func(c *column) value { return t.resolved(c.open()) }), nil)
}

func (t *traversal) extendStep(step relation) relation {
	if t.failed() || len(step.columns) != len(t.own)+t.added {
		return step
	}
	return t.extended(step.node, mapped(step.columns[:len(t.own)], (*column).open), valuesOf(step.columns[len(t.own):]))
}

func (t *traversal) extended(node plan.Node, row, before []value) relation {
	var columns []*column
	for i, v := range row {
		if v.isUnknown() {
			v = v.with(t.coerce(v, t.own[i].Type, implicit))
		}
		columns = append(columns, &column{name: t.own[i].name, value: v})
	}
	key := func(positions []int, first ...value) value {
		return t.row(append(first, mapped(positions, func(i int) value { return value{Expr: t.coerce(columns[i].value, t.own[i].Type, implicit)} })...))
	}
	path := func(positions []int, place int) value {
		if before == nil {
			return value{Expr: expr.Call(function.MakeArray, types.Of(types.RecordArrayOID), key(positions).Expr)}
		}
		return t.builtin("array_append", before[place], key(positions))
	}
	add := func(name string, v value) { columns = append(columns, &column{name: name, value: v}) }
	switch {
	case t.search == nil:
	case !t.search.SearchBreadthFirst:
		add(t.search.SearchSeqColumn, path(t.searchKeys, 0))
	case before == nil:
		add(t.search.SearchSeqColumn, key(t.searchKeys, value{Expr: int8Const(0)}))
	default:
		add(t.search.SearchSeqColumn, key(t.searchKeys, t.operator("+", nowhere, fieldAt(before[0], 0), value{Expr: int8Const(1)})))
	}
	if t.cycle != nil {
		t.refuseLoose("CYCLE", mapped(t.cycleKeys, func(i int) value { return columns[i].value })...)
		mark := t.unmarked
		if before != nil {
			visited := expr.NewColumn("visited", types.Record)
			revisits := expr.Any(before[t.added-1].Expr, visited, expr.Predicate(expr.OpEq, key(t.cycleKeys).Expr, visited.Local()))
			mark = expr.Case(mark.Type, revisits, t.marked, t.unmarked)
		}
		add(t.cycle.CycleMarkColumn, value{Expr: mark})
		add(t.cycle.CyclePathColumn, path(t.cycleKeys, t.added-1))
	}
	return relation{node: project(node, nil, columns), columns: columns}
}

// feed prepares the step's reference to its own query: the step carries the added columns along, and stops at a cycle.
func (t *traversal) feed(step *scope, working relation) relation {
	if step.parent != t.scope {
		t.fail(nowhere, pgerr.FeatureNotSupported, "with a SEARCH or CYCLE clause, the recursive reference must be at the top level of its right-hand SELECT")
	}
	if t.failed() {
		return working
	}
	for _, c := range working.columns[len(t.own):] {
		step.carried = append(step.carried, new(*c))
		c.unlisted = true
	}
	if t.cycle != nil {
		mark := working.columns[len(working.columns)-2]
		working.node = filtering(working.node, []*expr.Expr{t.operator("<>", nowhere, mark.value, value{Expr: t.marked}).Expr})
	}
	return working
}
