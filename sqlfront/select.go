package sqlfront

import (
	"slices"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// queryOptions is what the reader of a query asks of it.
type queryOptions struct {
	// openLiterals leaves it to the reader to give a type to a result that is a bare literal or parameter.
	openLiterals bool
	// locking is a FOR UPDATE or the like that covers the whole query.
	locking *pg.LockingClause
}

// query binds a query at a new level within s.
func (s *scope) query(stmt *pg.SelectStmt, options queryOptions) relation {
	if into := stmt.IntoClause; into != nil && into != s.into {
		s.fail(into.Rel.Location, pgerr.SyntaxError, "SELECT ... INTO is not allowed here")
	}
	if s.failed() {
		return noRelation()
	}
	level := s.child()
	level.locking = mapped(stmt.LockingClause, (*pg.Node).GetLockingClause)
	if options.locking != nil {
		level.locking = append(level.locking, &pg.LockingClause{Strength: options.locking.Strength, WaitPolicy: options.locking.WaitPolicy})
	}
	ctes := level.with(stmt.WithClause)
	var r relation
	switch {
	case stmt.Op != pg.SetOperation_SETOP_NONE:
		r = level.finishSetOperation(stmt, level.setOperation(stmt))
	case len(stmt.ValuesLists) > 0:
		r = level.values(stmt)
	default:
		r = level.selectBlock(stmt, options)
	}
	return ctes.wrap(r)
}

func filtering(input plan.Node, conditions []*expr.Expr) plan.Node {
	if len(conditions) == 0 {
		return input
	}
	return &plan.Filter{Input: input, Conditions: conditions}
}

// inCatalogOrder keeps the order of a system catalog's rows through the joins of a top-level query. PostgreSQL's
// indexes give that order without being asked, and drivers have come to rely on it.
func (s *scope) inCatalogOrder(joined plan.Node) plan.Node {
	if s.depth > 1 || len(s.known) < 2 {
		return joined
	}
	for _, it := range s.known {
		if it.scan != nil && it.table.Kind == schema.Virtual && len(it.table.Options.SortBy) > 0 {
			return &plan.Sort{Input: joined, Keys: mapped(it.table.Options.SortBy, func(field schema.FieldID) plan.SortKey {
				return plan.SortKey{Expr: it.row[it.table.FieldPosition(field)].Ref()}
			})}
		}
	}
	return joined
}

// selectBlock binds the clauses in the order that PostgreSQL does, so that of two faults the same one is reported.
func (s *scope) selectBlock(stmt *pg.SelectStmt, options queryOptions) relation {
	node := s.from(source{}, stmt.FromClause)
	s.declareWindows(stmt.WindowClause)
	list := s.targetList(selectClause, stmt.TargetList)
	node = filtering(node, s.conditions(whereClause, "WHERE", stmt.WhereClause))
	if len(stmt.SortClause) == 0 {
		node = s.inCatalogOrder(node)
	}
	having := s.conditions(havingClause, "HAVING", stmt.HavingClause)
	s.orderBy(list, stmt.SortClause)
	groups := s.groupBy(stmt, list)
	s.distinct(list, stmt.DistinctClause)
	limit := s.limit(stmt)
	s.checkUnusedWindows()
	s.settleUnknowns(list, options.openLiterals)
	locks := s.rowLocks(stmt)
	if s.recurses && len(s.aggregates) > 0 {
		s.fail(s.aggregates[0].at, pgerr.InvalidRecursion, "aggregate functions are not allowed in a recursive query's recursive term")
	}
	if s.failed() {
		return noRelation()
	}
	s.addMarkers()
	if len(stmt.GroupClause)+len(s.aggregates)+len(s.groupings) > 0 || stmt.HavingClause != nil {
		node = filtering(groups.node, groups.aggregate(node, having))
	}
	locksHere := len(stmt.LockingClause) > 0
	if locksHere || limit != nil {
		node = skipLocked(node, locks)
	}
	r := s.output(s.addWindows(node), list, limit, locks)
	if locksHere && !s.failed() {
		return lockRows(r)
	}
	return r
}

// limit returns the node for OFFSET and LIMIT without its input, or nil. Its Ties are empty but not nil for WITH TIES.
func (s *scope) limit(stmt *pg.SelectStmt) *plan.Limit {
	if stmt.LimitOffset == nil && stmt.LimitCount == nil {
		return nil
	}
	limit := &plan.Limit{Offset: s.count(offsetClause, stmt.LimitOffset), Count: s.count(limitClause, stmt.LimitCount)}
	if stmt.LimitOption == pg.LimitOption_LIMIT_OPTION_WITH_TIES {
		if limit.Ties = []*expr.Expr{}; stmt.LimitCount.GetAConst().GetIsnull() {
			s.fail(nowhere, pgerr.InvalidRowCountInLimitClause, "row count cannot be null in FETCH FIRST ... WITH TIES clause")
		}
	}
	return limit
}

// output computes the targets, and applies DISTINCT, ORDER BY and LIMIT.
func (s *scope) output(node plan.Node, list *targetList, limit *plan.Limit, locks []rowLock) relation {
	if s.failed() {
		return noRelation()
	}
	// Sets and volatile results that the order does not depend on are computed after the sort, and so in its order.
	early, late := make([]*column, 0, len(list.targets)), []*column(nil)
	setsFirst := list.setsFirst || slices.ContainsFunc(list.order, func(o ordering) bool { return s.hasSets(o.target) })
	for i, t := range list.targets {
		switch {
		case list.sortsBy(t):
			early = append(early, t)
		case i >= list.results:
		case len(list.order) > 0 && !setsFirst && (s.hasSets(t) || t.IsVolatile()):
			late = append(late, t)
		default:
			early = append(early, t)
		}
	}
	node = s.expandSets(node, exprsOf(valuesOf(early)))
	kept := rowIDsOf(locks)
	if len(late) > 0 {
		kept = node.Output()
	}
	node = project(node, kept, early)
	if list.distinct {
		node = s.distinctRows(node, early)
	}
	keys := mapped(list.order, func(o ordering) plan.SortKey {
		o.key.Expr = s.ordered(o.target.value)
		return o.key
	})
	node = sorting(node, keys)
	if list.distinctOn != nil {
		node = &plan.DistinctOn{Input: node, Keys: mapped(valuesOf(list.distinctOn), s.equated)}
	}
	if len(late) > 0 {
		node = project(s.expandSets(node, exprsOf(valuesOf(late))), node.Output(), late)
	}
	node = limiting(node, limit, keys)
	results := list.targets[:list.results]
	return relation{node: narrow(node, append(heldColumns(results), rowIDsOf(locks)...)), columns: results, locks: locks}
}

func (s *scope) hasSets(t *column) bool {
	_, found := s.findCall(setKind, t.Expr)
	return found
}

func limiting(input plan.Node, limit *plan.Limit, order []plan.SortKey) plan.Node {
	if limit == nil {
		return input
	}
	if limit.Input = input; limit.Ties != nil {
		limit.Ties = plan.KeyExprs(order)
	}
	return limit
}

func sorting(input plan.Node, keys []plan.SortKey) plan.Node {
	if len(keys) == 0 {
		return input
	}
	return &plan.Sort{Input: input, Keys: keys}
}

// distinctRows drops repeated rows. The columns, which are all that the input has, then refer to the result.
func (b *binding) distinctRows(input plan.Node, columns []*column) plan.Node {
	if len(columns) == 0 {
		return &plan.Limit{Input: input, Count: int8Const(1)}
	}
	groups := b.groupByAll(input, columns)
	return narrow(groups, heldColumns(columns))
}

func (b *binding) groupByAll(input plan.Node, columns []*column) *plan.Aggregate {
	groups := &plan.Aggregate{Input: input}
	for _, c := range columns {
		key := b.equated(c.value)
		output := expr.NewColumn(c.name, key.Type)
		if groups.Keys, groups.KeyExprs = append(groups.Keys, output), append(groups.KeyExprs, key); c.isLoose() {
			groups.Calls = append(groups.Calls, anyOf(c.Expr))
			output = groups.Calls[len(groups.Calls)-1].Result
		}
		c.value = c.heldIn(output)
	}
	return groups
}

// sortAndLimit applies the last clauses of a VALUES or a set operation, which see its columns as those of a table.
func (s *scope) sortAndLimit(stmt *pg.SelectStmt, r relation, it *item, check func(*targetList)) relation {
	if len(stmt.SortClause) == 0 && stmt.LimitCount == nil && stmt.LimitOffset == nil {
		return r
	}
	it.columns, s.items = r.columns, []*item{it}
	list := &targetList{targets: mapped(r.columns, func(c *column) *column { return new(*c) }), results: len(r.columns)}
	s.orderBy(list, stmt.SortClause)
	check(list)
	s.items = nil
	return s.output(r.node, list, s.limit(stmt), nil)
}

func (s *scope) values(stmt *pg.SelectStmt) relation {
	rows := s.valuesRows(stmt.ValuesLists, func(nodes []*pg.Node) []value {
		defer s.enter(valuesClause)()
		return s.exprList(nodes)
	})
	if len(s.locking) > 0 {
		s.fail(nowhere, pgerr.FeatureNotSupported, "%s cannot be applied to VALUES", lockName(s.locking[0]))
	}
	if s.failed() {
		return noRelation()
	}
	width := len(rows[0])
	node := &plan.Values{Rows: mapped(rows, func([]value) []*expr.Expr { return make([]*expr.Expr, width) })}
	r := relation{node: node}
	for i := range width {
		cells := mapped(rows, func(row []value) value { return row[i] })
		t, exprs := s.unify(cells, "VALUES")
		for row, e := range exprs {
			node.Rows[row][i] = e
		}
		output := expr.NewColumn("column"+strconv.Itoa(i+1), t)
		node.Columns = append(node.Columns, output)
		r.columns = append(r.columns, &column{name: output.Name, value: s.oneOf(output.Ref(), cells)})
	}
	return s.sortAndLimit(stmt, r, &item{name: "*VALUES*"}, func(*targetList) {
		if len(s.aggregates)+len(s.groupings)+len(s.windows) > 0 {
			s.refuse(nowhere, "an aggregate or window function in the ORDER BY of VALUES")
		}
	})
}

// valuesRows binds the rows of VALUES, which must be equally long.
func (s *scope) valuesRows(lists []*pg.Node, bind func([]*pg.Node) []value) [][]value {
	rows := make([][]value, 0, len(lists))
	for _, list := range lists {
		items := list.GetList().Items
		row := bind(items)
		switch {
		case len(rows) > 0 && len(row) != len(rows[0]):
			s.fail(location(items[0]), pgerr.SyntaxError, "VALUES lists must all be the same length")
		case len(row) > maxColumns:
			s.fail(nowhere, pgerr.TooManyColumns, "VALUES lists can have at most %d entries", maxColumns)
		}
		if s.failed() {
			return nil
		}
		rows = append(rows, row)
	}
	return rows
}
