package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// writableTable returns the table that a statement changes, or nil if that fails.
func (s *scope) writableTable(n *pg.RangeVar, right plan.Right) *schema.Table {
	table := s.lookup(n)
	if table == nil {
		return nil
	}
	switch table.ShownKind() {
	case schema.Managed:
		s.access(table, right)
		return table
	case schema.Sequence, schema.MaterializedView:
		s.fail(nowhere, pgerr.WrongObjectType, "cannot change %s %q", table.ShownKind(), table.Name)
	default:
		s.refuse(n.Location, "changing the rows of %s %q", kindName(table), table.Name)
	}
	return nil
}

// targetItem returns the item by which names find a row of the table being changed.
func (s *scope) targetItem(n *pg.RangeVar, table *schema.Table, row []expr.Column) *item {
	return s.add(nil, &item{name: n.Relname, table: table, columns: tableColumns(table, row)}, n.Alias).items[0]
}

func (s *scope) targetColumn(table *schema.Table, target *pg.ResTarget) (position int, ok bool) {
	position, ok = table.Position(target.Name)
	switch {
	case !ok && (target.Name == "ctid" || target.Name == "tableoid") && s.clause == updateClause:
		s.fail(target.Location, pgerr.FeatureNotSupported, "cannot assign to system column %q", target.Name)
	case !ok:
		s.fail(target.Location, pgerr.UndefinedColumn, "column %q of relation %q does not exist", target.Name, table.Name)
	}
	return position, !s.failed()
}

// noteReads records that the statement needs to read its table, if it has used a column of the item.
func (s *scope) noteReads(it *item) {
	if slices.ContainsFunc(it.columns, func(c *column) bool { return c.used }) {
		s.access(it.table, plan.Reads)
	}
}

func (s *scope) returningList(nodes []*pg.Node, target *item) []*column {
	list := s.targetList(returningClause, nodes)
	s.settleUnknowns(list, false)
	if len(nodes) > 0 && list.results == 0 {
		s.fail(location(nodes[0]), pgerr.SyntaxError, "RETURNING must have at least one column")
	}
	s.noteReads(target)
	return list.targets
}

func returning(node *plan.Modify, results []*column) relation {
	if len(results) == 0 {
		return relation{node: node}
	}
	node.Returning = true
	return relation{node: project(node, nil, results), columns: results}
}

// changedRows binds the table, FROM and WHERE of an UPDATE or DELETE. The item is nil if the table is at fault.
func (s *scope) changedRows(n *pg.RangeVar, right plan.Right, from []*pg.Node, where *pg.Node) (plan.Node, *item) {
	table := s.writableTable(n, right)
	if table == nil {
		return nil, nil
	}
	target := s.storedRelation(n, table)
	s.rowID(target.items[0], nowhere)
	node := s.from(target, from)
	return filtering(node, s.conditions(whereClause, "WHERE", where)), target.items[0]
}

// passThrough adds to the input of a Modify the other columns that RETURNING reads.
func passThrough(row *plan.Project, results []*column) {
	needed := expr.Used(exprsOf(valuesOf(results))...)
	for _, c := range row.Columns {
		delete(needed, c.ID)
	}
	if len(needed) > 0 {
		others := needed.Keep(row.Input.Output())
		row.Columns, row.Exprs = append(row.Columns, others...), append(row.Exprs, expr.Refs(others)...)
	}
}

func (s *scope) delete(stmt *pg.DeleteStmt) relation {
	ctes := s.with(stmt.WithClause)
	node, target := s.changedRows(stmt.Relation, plan.Deletes, stmt.UsingClause, stmt.WhereClause)
	if target == nil {
		return noRelation()
	}
	results := s.returningList(stmt.ReturningList, target)
	s.addMarkers()
	row := project(node, []expr.Column{*target.rowID}, nil)
	passThrough(row, results)
	return ctes.wrap(returning(&plan.Modify{Kind: plan.Delete, Table: target.table, Input: row, Counted: s.depth == 1}, results))
}

func (s *scope) update(stmt *pg.UpdateStmt) relation {
	ctes := s.with(stmt.WithClause)
	node, old := s.changedRows(stmt.Relation, plan.Updates, stmt.FromClause, stmt.WhereClause)
	if old == nil {
		return noRelation()
	}
	table := old.table
	stored := table.NewColumns()
	updated := s.targetItem(stmt.Relation, table, stored)
	updated.rowID, s.items[0] = old.rowID, updated
	results := s.returningList(stmt.ReturningList, updated)
	s.items[0] = old
	set := assignments{row: expr.Refs(old.scan.Columns[:len(stored)])}
	s.setList(table, stmt.TargetList, &set)
	s.noteReads(old)
	s.addMarkers()
	if len(set.records) > 0 {
		node = extend(node, set.records, set.subqueries)
	}
	row := &plan.Project{Input: node, Columns: slices.Insert(stored, 0, *old.rowID), Exprs: slices.Insert(set.row, 0, old.rowID.Ref())}
	change := &plan.Modify{Kind: plan.Update, Table: table, Input: row, Assigned: set.positions, Counted: s.depth == 1}
	for _, position := range set.positions {
		if former := old.scan.Columns[position]; table.InKey(position) && !slices.Contains(change.FormerKeys, position) {
			change.FormerKeys = append(change.FormerKeys, position)
			row.Columns, row.Exprs = append(row.Columns, former), append(row.Exprs, former.Ref())
		}
	}
	passThrough(row, results)
	return ctes.wrap(returning(change, results))
}

// assignments is a bound SET list.
type assignments struct {
	// row has the new value of every column.
	row []*expr.Expr
	// positions are those of the columns that the list names.
	positions []int
	// records are columns that row reads, each to hold the result of a subquery that sets several columns.
	records    []expr.Column
	subqueries []*expr.Expr
	// inline is set where no plan node could compute records. Such a subquery then runs once for each column.
	inline bool
}

func (s *scope) setList(table *schema.Table, nodes []*pg.Node, set *assignments) {
	defer s.enter(updateClause)()
	var several []value
	values := mapped(nodes, func(node *pg.Node) value {
		target := node.GetResTarget()
		part := target.Val.GetMultiAssignRef()
		if part == nil {
			return s.assigned(target.Val)
		}
		if part.Colno == 1 {
			several = s.severalValues(part, set)
		}
		if s.failed() {
			return s.expr(nil)
		}
		return several[part.Colno-1]
	})
	for i, v := range values {
		position, ok := s.targetColumn(table, nodes[i].GetResTarget())
		if !ok {
			break
		}
		c := &table.Columns[position]
		if target := nodes[i].GetResTarget(); len(target.Indirection) > 0 {
			set.row[position] = s.assignPart(set.row[position], target, v, c)
		} else if isDefault(v) {
			set.row[position] = s.defaultOf(c)
		} else if set.row[position] = s.assignColumn(v, c); c.Identity == schema.IdentityAlways {
			s.report(nowhere, pgerr.New(pgerr.GeneratedAlways, "column %q can only be updated to DEFAULT", c.Name).
				WithDetail("Column %q is an identity column defined as GENERATED ALWAYS.", c.Name))
		}
		if !slices.Contains(set.positions, position) {
			set.positions = append(set.positions, position)
		} else if isAssignedTwice(nodes[:i+1]) {
			s.fail(nowhere, pgerr.SyntaxError, "multiple assignments to same column %q", c.Name)
		}
	}
}

// severalValues binds the right side of "SET (a, b) = ...".
func (s *scope) severalValues(n *pg.MultiAssignRef, set *assignments) (values []value) {
	switch link := n.Source.GetSubLink(); {
	case n.Source.GetRowExpr() != nil:
		values = s.assignedList(n.Source.GetRowExpr().Args)
	case link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK && set.inline:
		bind := func() value { return s.asRecord(s.subquery(link)) }
		values = s.separateFields(bind(), bind)
		if len(values) > 1 && values[0].IsVolatile() {
			s.refuse(link.Location, "a volatile subquery that sets several columns in ON CONFLICT")
		}
	case link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK:
		record, held := s.asRecord(s.subquery(link)), expr.NewColumn("row", types.Record)
		set.records, set.subqueries = append(set.records, held), append(set.subqueries, record.Expr)
		values = fieldsOf(record.heldIn(held))
	default:
		s.fail(location(n.Source), pgerr.FeatureNotSupported, "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
	}
	if len(values) != int(n.Ncolumns) {
		s.fail(location(n.Source), pgerr.SyntaxError, "number of columns does not match number of values")
	}
	return values
}
