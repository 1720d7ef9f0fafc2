package sqlfront

import (
	"maps"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// target is the relation that a statement changes: a table, or a view that stands for some rows and columns of one.
type target struct {
	name *pg.RangeVar
	// relation is what the name means, and table where the rows lie.
	relation, table *schema.Table
	// base is the table or the partition that is named, or that the views read.
	base *schema.Table
	// views leads from the relation to the base, outermost first.
	views []*viewLayer
	// fields has those of the relation that the statement assigns, or infers a key from. shown has all columns by which it can read others.
	fields map[plan.Right][]schema.FieldID
	shown  []*column
}

func newTarget(relation *schema.Table) *target {
	return &target{relation: relation, table: relation, base: relation, fields: map[plan.Right][]schema.FieldID{}}
}

// viewLayer is a view whose every row is one row of the relation that it reads.
type viewLayer struct {
	view, base *schema.Table
	query      *pg.SelectStmt
	// positions has, for each of its columns, that of the base which it is, or -1.
	positions []int
	// sources has, for each, the field that it is of the relation which the view reads, or 0.
	sources []schema.FieldID
}

func (l *viewLayer) from() *pg.RangeVar { return l.query.FromClause[0].GetRangeVar() }

// position returns the column of the table that one of the relation's is, or -1.
func (t *target) position(own int) int {
	if len(t.views) > 0 {
		own = t.views[0].positions[own]
	}
	return storedPosition(t.base, t.table, own)
}

var changeVerbs = [...]string{plan.Inserts: "insert into", plan.Updates: "update", plan.Deletes: "delete from"}

// writable returns the target of a statement, or nil if that fails.
func (s *scope) writable(n *pg.RangeVar, right plan.Right) *target {
	relation := s.lookup(n)
	if relation == nil {
		return nil
	}
	t, obstacle := s.descend(relation)
	if obstacle == "" && right != plan.Deletes && len(t.views) > 0 && !t.hasColumns() {
		t.table, obstacle = relation, noUpdatableColumns
	}
	switch kind := t.table.ShownKind(); {
	case s.failed():
	case obstacle != "":
		s.report(nowhere, pgerr.New(pgerr.ObjectNotInPrerequisiteState, "cannot %s view %q", changeVerbs[right], t.table.Name).WithDetail("%s", obstacle))
	case kind == schema.Sequence, kind == schema.MaterializedView:
		s.fail(nowhere, pgerr.WrongObjectType, "cannot change %s %q", kind, t.table.Name)
	case kind != schema.Managed:
		s.refuse(n.Location, "changing the rows of %s %q", kindName(t.table), t.table.Name)
	default:
		named := n
		if len(t.views) > 0 {
			named = t.views[len(t.views)-1].from()
		}
		if right == plan.Inserts {
			named = nil
		}
		t.name, t.table = n, s.storageOf(named, t.base)
		s.accessTarget(t, right)
		if s.currentView() == nil {
			s.mentions = append(s.mentions, mention{at: n.Location, table: relation, target: t})
		}
		return t
	}
	return nil
}

// accessTarget asks for a right on the relation, and for the same on what each view reads, on behalf of that view.
func (s *scope) accessTarget(t *target, right plan.Right) {
	s.accessColumns(t.relation, right, func() []schema.FieldID {
		if right == plan.Reads {
			return append(fieldsUsed(t.shown), t.fields[right]...)
		}
		return t.fields[right]
	})
	for depth, l := range t.views {
		s.accesses = append(s.accesses, plan.Access{Table: l.base, Right: right, View: l.view, Columns: func() []schema.FieldID { return t.fieldsBelow(depth, right) }})
	}
}

// fieldsBelow returns the fields on which one of the views needs a right: all that it reads, or those that are assigned through it.
func (t *target) fieldsBelow(depth int, right plan.Right) []schema.FieldID {
	if l := t.views[depth]; right == plan.Reads {
		return slices.Collect(maps.Keys(l.view.View.Query.Relations[l.from().Location].Columns))
	}
	fields := t.fields[right]
	for _, l := range t.views[:depth+1] {
		fields = slices.DeleteFunc(mapped(l.view.Positions(fields), func(own int) schema.FieldID { return l.sources[own] }), func(f schema.FieldID) bool { return f == 0 })
	}
	return fields
}

// uses reports whether the statement assigns or reads a field of the relation.
func (t *target) uses(field schema.FieldID) bool {
	return slices.Contains(slices.Concat(t.fields[plan.Inserts], t.fields[plan.Updates], t.fields[plan.Reads], fieldsUsed(t.shown)), field)
}

func (t *target) hasColumns() bool {
	return slices.Max(append([]int{-1}, t.views[0].positions...)) >= 0
}

// targetColumn returns the position in the table of a column that a statement assigns.
func (s *scope) targetColumn(t *target, assigned *pg.ResTarget, right plan.Right) (position int, ok bool) {
	own, ok := t.relation.Position(assigned.Name)
	switch {
	case ok:
		position, t.fields[right] = s.requireUpdatable(t, own, right), append(t.fields[right], t.relation.Columns[own].Field)
	case (assigned.Name == "ctid" || assigned.Name == "tableoid") && right == plan.Updates && len(t.views) == 0:
		s.fail(assigned.Location, pgerr.FeatureNotSupported, "cannot assign to system column %q", assigned.Name)
	default:
		s.fail(assigned.Location, pgerr.UndefinedColumn, "column %q of relation %q does not exist", assigned.Name, t.relation.Name)
	}
	return position, !s.failed()
}

func (s *scope) requireUpdatable(t *target, own int, right plan.Right) int {
	if t.position(own) < 0 {
		s.report(nowhere, pgerr.New(pgerr.FeatureNotSupported, "cannot %s column %q of view %q", changeVerbs[right], t.relation.Columns[own].Name, t.relation.Name).
			WithDetail("View columns that are not columns of their base relation are not updatable."))
	}
	return t.position(own)
}

// initial returns what an INSERT puts in a column of the table that it gives no value. The outermost default holds.
func (s *scope) initial(t *target, position int) *expr.Expr {
	for _, l := range t.views {
		for own := range l.view.Columns {
			if c := &l.view.Columns[own]; storedPosition(t.base, t.table, l.positions[own]) == position && !c.Default.IsZero() {
				if stored := &t.table.Columns[position]; stored.Generated {
					s.refuseValueFor(stored)
				}
				return s.defaultOf(c)
			}
		}
	}
	return s.defaultOf(&t.table.Columns[position])
}

// shownRow is a row of the table as the target's relation shows it.
type shownRow struct {
	*item
	// steps are those of the views, innermost first.
	steps []viewStep
}

// viewStep is what a view does to a row: it tests some conditions, and computes some columns.
type viewStep struct {
	*viewLayer
	conditions, exprs []*expr.Expr
	columns           []expr.Column
}

// tableItem returns the item of a row that some columns hold.
func tableItem(table *schema.Table, row []expr.Column) *item {
	return &item{table: table, storage: table, row: row, columns: tableColumns(table, row)}
}

// show takes a row of the table through the views. With inline their columns are expressions over that row, and need no plan.
func (s *scope) show(t *target, row *item, inline bool) shownRow {
	row.showAs(t.base)
	shown := shownRow{item: row}
	for _, l := range slices.Backward(t.views) {
		_, columns, conditions := s.readThrough(l, shown.item)
		step := viewStep{viewLayer: l, conditions: conditions}
		for i, c := range columns {
			if c.Op != expr.OpColumn && !inline {
				held := expr.NewColumn(c.name, c.Type)
				step.columns, step.exprs, c.value = append(step.columns, held), append(step.exprs, c.Expr), c.heldIn(held)
			}
			c.name, c.node, c.used, c.origin = l.view.Columns[i].Name, nil, false, origin{table: l.view.OID, field: l.view.Columns[i].Field}
		}
		shown.item, shown.steps = &item{table: l.view, columns: columns}, append(shown.steps, step)
	}
	return shown
}

// named makes the row an item of the scope, under the name that the statement gives its target.
func (s *scope) named(t *target, row shownRow) *item {
	row.name, t.shown = t.name.Relname, append(t.shown, row.columns...)
	return s.add(nil, row.item, t.name.Alias).items[0]
}

// computed adds the columns of the views to a node that has the row.
func (r shownRow) computed(node plan.Node) plan.Node {
	for _, step := range r.steps {
		node = step.computed(node)
	}
	return node
}

func (step viewStep) computed(node plan.Node) plan.Node {
	if len(step.columns) == 0 {
		return node
	}
	return extend(node, step.columns, step.exprs)
}

// selected is computed, and leaves out the rows that the views do not show.
func (r shownRow) selected(node plan.Node) plan.Node {
	for _, step := range r.steps {
		if node = step.computed(filtering(node, step.conditions)); step.view.View.SecurityBarrier {
			node = &plan.Barrier{Input: node}
		}
	}
	return node
}

// addViewChecks gives a change the conditions that WITH CHECK OPTION demands of the rows that it stores.
func (s *scope) addViewChecks(node *plan.Modify, t *target) {
	checked, cascades := map[*viewLayer]bool{}, false
	for _, l := range t.views {
		if option := l.view.View.CheckOption; cascades || option != "" {
			checked[l], cascades = true, cascades || option == schema.CascadedCheck
		}
	}
	if len(checked) == 0 {
		return
	}
	node.Checked = t.table.NewColumns()
	for _, step := range s.show(t, tableItem(t.table, node.Checked), true).steps {
		if checked[step.viewLayer] && len(step.conditions) > 0 {
			node.Checks = append(node.Checks, plan.ViewCheck{View: step.view.Name, Condition: expr.And(step.conditions...)})
		}
	}
}
