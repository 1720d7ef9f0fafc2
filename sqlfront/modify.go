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

// noteReads records that the statement needs to read its target, if it has used a column of the item.
func (s *scope) noteReads(t *target, it *item) {
	if slices.ContainsFunc(it.columns, func(c *column) bool { return c.used }) {
		s.accessTarget(t, plan.Reads)
	}
}

func (s *scope) returningList(nodes []*pg.Node, t *target, row *item) []*column {
	list := s.targetList(returningClause, nodes)
	s.settleUnknowns(list, false)
	if len(nodes) > 0 && list.results == 0 {
		s.fail(location(nodes[0]), pgerr.SyntaxError, "RETURNING must have at least one column")
	}
	s.noteReads(t, row)
	return list.targets
}

// returning returns a change with its results, which may read the stored row as it is shown.
func returning(node *plan.Modify, stored shownRow, results []*column) relation {
	if len(results) == 0 {
		return relation{node: node}
	}
	node.Returning = true
	return relation{node: project(stored.computed(node), nil, results), columns: results}
}

// oldRows is the rows that a statement may change.
type oldRows struct {
	*target
	source
	// row has the table's columns, as they are.
	row   []expr.Column
	rowID expr.Column
}

func (s *scope) oldRows(t *target) oldRows {
	scan := plan.NewScan(t.table)
	scan.Alias = t.name.Alias.GetAliasname()
	scan.Concealed = slices.ContainsFunc(t.views, func(l *viewLayer) bool { return l.view.View.SecurityBarrier })
	old, stored := oldRows{target: t, row: scan.Columns}, tableItem(t.table, scan.Columns)
	stored.scan = scan
	old.rowID = s.rowID(stored, nowhere)
	shown := s.show(t, stored, false)
	old.source = source{node: shown.selected(scan), items: []*item{s.named(t, shown)}}
	return old
}

// withFormer adds to the input of a change the old values that it needs.
func (s *scope) withFormer(change *plan.Modify, input *plan.Project, old oldRows, deletes bool) {
	change.Former = old.table.FormerPositions(change.Assigned, deletes && s.Referenced != nil && s.Referenced(old.table))
	for _, position := range change.Former {
		input.Columns, input.Exprs = append(input.Columns, old.row[position]), append(input.Exprs, old.row[position].Ref())
	}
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
	t := s.writable(stmt.Relation, plan.Deletes)
	if t == nil {
		return noRelation()
	}
	old := s.oldRows(t)
	node := filtering(s.from(old.source, stmt.UsingClause), s.conditions(whereClause, "WHERE", stmt.WhereClause))
	results := s.returningList(stmt.ReturningList, t, old.items[0])
	s.addMarkers()
	row := project(node, []expr.Column{old.rowID}, nil)
	change := &plan.Modify{Kind: plan.Delete, Table: t.table, Input: row, Counted: s.depth == 1}
	s.withFormer(change, row, old, true)
	passThrough(row, results)
	return ctes.wrap(returning(change, shownRow{}, results))
}

func (s *scope) update(stmt *pg.UpdateStmt) relation {
	ctes := s.with(stmt.WithClause)
	t := s.writable(stmt.Relation, plan.Updates)
	if t == nil {
		return noRelation()
	}
	old := s.oldRows(t)
	node := filtering(s.from(old.source, stmt.FromClause), s.conditions(whereClause, "WHERE", stmt.WhereClause))

	stored := t.table.NewColumns()
	var updated shownRow
	var results []*column
	if len(stmt.ReturningList) > 0 {
		row := tableItem(t.table, stored)
		row.rowID = &old.rowID
		updated = s.show(t, row, false)
		s.items[0] = s.named(t, updated)
		results = s.returningList(stmt.ReturningList, t, updated.item)
		s.items[0] = old.items[0]
	}

	set := assignments{row: expr.Refs(old.row)}
	s.setList(t, stmt.TargetList, &set)
	s.noteReads(t, old.items[0])
	s.addMarkers()
	if len(set.records) > 0 {
		node = extend(node, set.records, set.subqueries)
	}
	row := &plan.Project{Input: node, Columns: slices.Insert(stored, 0, old.rowID), Exprs: slices.Insert(set.row, 0, old.rowID.Ref())}
	change := &plan.Modify{Kind: plan.Update, Table: t.table, Input: row, Assigned: t.table.WithGenerated(set.positions), Counted: s.depth == 1}
	s.withFormer(change, row, old, false)
	s.addViewChecks(change, t)
	passThrough(row, results)
	return ctes.wrap(returning(change, updated, results))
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

func (s *scope) setList(t *target, nodes []*pg.Node, set *assignments) {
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
		assigned := nodes[i].GetResTarget()
		position, ok := s.targetColumn(t, assigned, plan.Updates)
		if !ok {
			break
		}
		c := &t.table.Columns[position]
		switch own, _ := t.relation.Position(assigned.Name); {
		case len(assigned.Indirection) > 0:
			set.row[position] = s.assignPart(set.row[position], nodes[i:], v, c)
		case isDefault(v):
			set.row[position] = s.defaultOf(&t.relation.Columns[own])
		default:
			set.row[position] = s.assignColumn(v, c)
		}
		if reason := alwaysGenerated(c); reason != "" && (!isDefault(v) || len(t.views) > 0) {
			s.report(nowhere, pgerr.New(pgerr.GeneratedAlways, "column %q can only be updated to DEFAULT", c.Name).WithDetail("%s", reason))
		}
		if !slices.Contains(set.positions, position) {
			set.positions = append(set.positions, position)
		} else if len(assigned.Indirection) == 0 || isAssignedTwice(nodes[:i+1]) {
			s.fail(nowhere, pgerr.SyntaxError, "multiple assignments to same column %q", c.Name)
		}
	}
}

// alwaysGenerated returns why a statement may not give a column a value, if that is so.
func alwaysGenerated(c *schema.Column) string {
	switch {
	case c.Generated:
		return `Column "` + c.Name + `" is a generated column.`
	case c.Identity == schema.IdentityAlways:
		return `Column "` + c.Name + `" is an identity column defined as GENERATED ALWAYS.`
	}
	return ""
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
			s.refuse(link.Location, "a volatile subquery that sets several columns in ON CONFLICT or MERGE")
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
