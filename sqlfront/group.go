package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	maxGroupingSets = 4096
	maxCubeElements = 12
)

// grouping builds the Aggregate of a query, and rewrites what comes after it in terms of its output.
type grouping struct {
	*scope
	list *targetList
	node *plan.Aggregate
	// keySets holds positions in node.Keys, in rising order. A plain GROUP BY has one set.
	keySets [][]int
	// masks replaces the columns that stand for GROUPING.
	masks expr.Substitution
	// standIns gives a value of each key that has a nondeterministic collation.
	standIns []plan.AggregateCall
}

func (s *scope) groupBy(stmt *pg.SelectStmt, list *targetList) *grouping {
	g := &grouping{scope: s, list: list, node: &plan.Aggregate{}, keySets: [][]int{nil}}
	for _, element := range flattenRows(stmt.GroupClause) {
		factor := g.element(element)
		if !g.checkSetCount(len(g.keySets)*len(factor), element) {
			break
		}
		var product [][]int
		for _, left := range g.keySets {
			for _, right := range factor {
				product = append(product, unionOf(left, right))
			}
		}
		g.keySets = product
	}
	if stmt.GroupDistinct {
		slices.SortFunc(g.keySets, slices.Compare)
		g.keySets = slices.CompactFunc(g.keySets, slices.Equal)
	}
	return g
}

func unionOf(sets ...[]int) []int {
	all := slices.Concat(sets...)
	slices.Sort(all)
	return slices.Compact(all)
}

// flattenRows replaces each bracketed list with its members.
func flattenRows(nodes []*pg.Node) (flat []*pg.Node) {
	for _, node := range nodes {
		if row := node.GetRowExpr(); row.GetRowFormat() == pg.CoercionForm_COERCE_IMPLICIT_CAST {
			flat = append(flat, flattenRows(row.Args)...)
		} else {
			flat = append(flat, node)
		}
	}
	return flat
}

func (g *grouping) checkSetCount(count int, node *pg.Node) bool {
	if count > maxGroupingSets {
		g.fail(location(node), pgerr.StatementTooComplex, "too many grouping sets present (maximum %d)", maxGroupingSets)
	}
	return !g.failed()
}

// element returns the sets that one element of GROUP BY stands for.
func (g *grouping) element(node *pg.Node) (sets [][]int) {
	n := node.GetGroupingSet()
	switch n.GetKind() {
	case pg.GroupingSetKind_GROUPING_SET_EMPTY:
		return [][]int{nil}
	case pg.GroupingSetKind_GROUPING_SET_SETS:
		for _, member := range n.Content {
			if sets = append(sets, g.element(member)...); !g.checkSetCount(len(sets), node) {
				break
			}
		}
	case pg.GroupingSetKind_GROUPING_SET_ROLLUP:
		units := mapped(n.Content, g.unit)
		for length := len(units); length >= 0 && g.checkSetCount(len(units)+1, node); length-- {
			sets = append(sets, unionOf(units[:length]...))
		}
	case pg.GroupingSetKind_GROUPING_SET_CUBE:
		if len(n.Content) > maxCubeElements {
			g.fail(n.Location, pgerr.TooManyColumns, "CUBE is limited to %d elements", maxCubeElements)
			return nil
		}
		sets = [][]int{nil}
		for _, unit := range mapped(n.Content, g.unit) {
			sets = append(mapped(sets, func(set []int) []int { return unionOf(set, unit) }), sets...)
		}
	default:
		return [][]int{g.unit(node)}
	}
	return sets
}

// unit returns the keys of an expression, or of a bracketed list of them.
func (g *grouping) unit(node *pg.Node) []int {
	return mapped(flattenRows([]*pg.Node{node}), func(node *pg.Node) int {
		t := g.findTarget(g.list, node, groupByClause)
		if at, found := g.findCall(aggregateKind, t.Expr); found {
			g.fail(at, pgerr.GroupingError, "aggregate functions are not allowed in GROUP BY")
		}
		if at, found := g.findCall(windowKind, t.Expr); found {
			g.fail(at, pgerr.WindowingError, "window functions are not allowed in GROUP BY")
		}
		g.requireEquality(value{Expr: t.Expr, node: node, collation: t.collation})
		if t.isLoose() {
			return g.looseKey(t.value)
		}
		if i := slices.Index(g.node.KeyExprs, t.Expr); i >= 0 {
			return i
		}
		return g.addKey(t.Expr)
	})
}

func (g *grouping) addKey(e *expr.Expr) int {
	g.node.Keys, g.node.KeyExprs = append(g.node.Keys, expr.NewColumn(expr.Format(e), e.Type)), append(g.node.KeyExprs, e)
	return len(g.node.Keys) - 1
}

// aggregate groups the input, and rewrites the scope's other calls and its targets to read the result.
// It returns the conditions of HAVING, rewritten too.
func (g *grouping) aggregate(input plan.Node, having []*expr.Expr) []*expr.Expr {
	g.node.Input = g.expandSets(input, g.node.KeyExprs)
	if len(g.keySets) > 1 {
		g.node.SetIndex = expr.NewColumn("grouping set", types.Int4)
	}
	if g.node.Calls = g.standIns; len(g.standIns) > 0 && len(g.keySets)+len(g.groupings) > 1 {
		g.refuse(nowhere, "a nondeterministic collation in grouping sets")
	}
	g.masks = expr.Substitution{}
	for _, call := range g.groupings {
		g.masks[call.result.ID] = g.mask(call)
	}
	for _, t := range g.list.targets {
		t.Expr = g.grouped(t.Expr)
	}
	for i, window := range g.windows {
		g.windows[i] = plan.MapExprs(window, g.grouped).(*plan.Window)
	}
	for _, set := range g.sets {
		if !set.expanded {
			set.Call = g.grouped(set.Call)
		}
	}
	having = expr.Map(having, g.grouped)
	for _, a := range g.aggregates {
		g.checkDirect(a)
		g.node.Calls = append(g.node.Calls, a.AggregateCall)
	}
	if len(g.keySets) > 1 {
		g.node.Sets = g.keySets
	}
	if len(g.node.Keys)+len(g.node.Calls) == 0 {
		g.node.Input = oneRow() // no row of the input can matter, nor raise an error
	}
	return having
}

// checkDirect makes sure that the arguments before WITHIN GROUP have one value in each group, which its rows hold.
func (g *grouping) checkDirect(a *aggregateCall) {
	used := expr.Used(expr.Map(a.direct, g.grouped)...)
	for i, key := range g.node.Keys {
		if used[key.ID] && !g.inEverySet(i) {
			g.refuse(a.at, "an argument before WITHIN GROUP that some grouping sets leave out")
		}
	}
}

func (g *grouping) inEverySet(key int) bool {
	return !slices.ContainsFunc(g.keySets, func(set []int) bool { return !slices.Contains(set, key) })
}

// mask returns the value of GROUPING, which has a bit for each argument that a row's set leaves out.
func (g *grouping) mask(call groupingCall) *expr.Expr {
	keys := mapped(call.args, func(arg value) int {
		key := g.indexOf(g.node.KeyExprs, arg.Expr)
		if key < 0 {
			g.fail(arg.at(), pgerr.GroupingError, "arguments to GROUPING must be grouping expressions of the associated query level")
		}
		return key
	})
	if len(g.keySets) < 2 {
		return int4Const(0)
	}
	var arms []*expr.Expr
	for i, set := range g.keySets {
		mask := 0
		for _, key := range keys {
			mask = mask<<1 | int(types.BoolInt(!slices.Contains(set, key)))
		}
		arms = append(arms, expr.Predicate(expr.OpEq, g.node.SetIndex.Ref(), int4Const(i)), int4Const(mask))
	}
	return expr.Case(types.Int4, append(arms, expr.Null(types.Int4))...)
}

// grouped returns e as computed from the Aggregate's output.
func (g *grouping) grouped(e *expr.Expr) *expr.Expr {
	key := slices.Index(g.node.KeyExprs, e)
	// A constant is a key only where GROUP BY names it, and not wherever the same number appears.
	if key < 0 && e.Op != expr.OpConst && e.Op != expr.OpParam {
		key = g.indexOf(g.node.KeyExprs, e)
	}
	d, isDerived := g.derived[e.ID]
	standIn := slices.IndexFunc(g.standIns, func(a plan.AggregateCall) bool { return g.same(a.Args[0], e) })
	switch {
	case key >= 0:
		return g.node.Keys[key].Ref()
	case standIn >= 0:
		return g.standIns[standIn].Result.Ref()
	case e.Op != expr.OpColumn:
		return e.MapArgs(g.grouped)
	case g.masks[e.ID] != nil:
		return g.masks[e.ID]
	case isDerived && d.kind == setKind && d.set.expanded:
		return g.refuse(d.at, "a set-returning function that is both inside and outside a GROUP BY expression").Expr
	case isDerived:
		return e
	}
	return g.ungrouped(e)
}

// ungrouped handles a column that is not a key. It becomes one if the keys determine it.
func (g *grouping) ungrouped(e *expr.Expr) *expr.Expr {
	name := e.Name
	for _, it := range slices.Backward(g.known) {
		c := find(it.columns, func(c *column) bool { return c.ID == e.ID })
		if c != nil {
			name = it.name + "." + c.name
		}
		if it.scan != nil && expr.Position(it.scan.Columns, e.ID) >= 0 && g.hasPrimaryKey(it) {
			it.needsKey = true
			key := g.addKey(e)
			g.keySets = mapped(g.keySets, func(set []int) []int { return append(slices.Clip(set), key) })
			return g.node.Keys[key].Ref()
		}
	}
	for _, r := range g.references {
		if r.owner == g.scope && r.Contains(func(part *expr.Expr) bool { return part == e }) {
			if r.user != g.scope {
				return g.fail(location(r.node), pgerr.GroupingError, "subquery uses ungrouped column %q from outer query", name).Expr
			}
			return g.notGrouped(name, location(r.node))
		}
	}
	return g.notGrouped(name, nowhere)
}

func (g *grouping) notGrouped(name string, at int32) *expr.Expr {
	return g.fail(at, pgerr.GroupingError, "column %q must appear in the GROUP BY clause or be used in an aggregate function", name).Expr
}

// hasPrimaryKey reports whether every set holds all of the item's primary key.
func (g *grouping) hasPrimaryKey(it *item) bool {
	key := it.table.PrimaryKey()
	return key.IsSureKey() && !slices.ContainsFunc(it.table.ColumnNames(key.Fields), func(name string) bool {
		position, _ := it.scan.Table.Position(name) // a partition may have its columns in another order than its root
		return !g.inEverySet(expr.Index(g.node.KeyExprs, it.scan.Columns[position].Ref()))
	})
}
