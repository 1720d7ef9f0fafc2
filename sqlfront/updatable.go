package sqlfront

import (
	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

const noUpdatableColumns = "Views that have no updatable columns are not automatically updatable."

// Updatable reports whether rows can be deleted through a relation, and which of its columns can be assigned.
func (b *Binder) Updatable(relation *schema.Table) (deletable bool, columns []bool) {
	s := b.newScope()
	t, obstacle := s.descend(relation)
	deletable, columns = obstacle == "" && !s.failed() && t.table.ShownKind() == schema.Managed, make([]bool, len(relation.Columns))
	for own := range columns {
		columns[own] = deletable && t.position(own) >= 0
	}
	return deletable, columns
}

// RequireCheckable refuses a CHECK OPTION on a view that nothing could be written through, whatever lies below it.
func (b *Binder) RequireCheckable(view *schema.Table) error {
	s := b.newScope()
	l, obstacle := s.layerOf(view)
	if obstacle == "" && !s.failed() && !(&target{views: []*viewLayer{l}}).hasColumns() {
		obstacle = noUpdatableColumns
	}
	if obstacle != "" {
		return pgerr.New(pgerr.FeatureNotSupported, "WITH CHECK OPTION is supported only on automatically updatable views").WithHint("%s", obstacle)
	}
	return s.result()
}

// descend goes down through views as far as it can. If the target's table is then still a view, obstacle says why.
func (s *scope) descend(relation *schema.Table) (t *target, obstacle string) {
	t = newTarget(relation)
	for t.table.Kind == schema.View {
		l, obstacle := s.layerOf(t.table)
		if s.countRepeat(); obstacle != "" || s.failed() {
			return t, obstacle
		}
		for _, outer := range t.views {
			for own, position := range outer.positions {
				if position >= 0 {
					outer.positions[own] = l.positions[position]
				}
			}
		}
		t.views, t.table, t.base = append(t.views, l), l.base, l.base
	}
	return t, ""
}

// layerOf returns a view with the positions of its columns in the relation that it reads, or else why it is not updatable.
func (s *scope) layerOf(view *schema.Table) (_ *viewLayer, obstacle string) {
	tree, err := parseStored(view.View.Query.Text)
	if err != nil {
		s.report(nowhere, err)
		return nil, ""
	}
	if create := tree.GetViewStmt(); create != nil {
		tree = create.Query
	}
	l := &viewLayer{view: view, query: tree.GetSelectStmt()}
	if form := unsuitedForm(l.query); form != "" {
		return nil, "Views " + form + " are not automatically updatable."
	}
	leave := s.enterView(view, true)
	l.base = s.lookup(l.from())
	if leave(); l.base == nil {
		return nil, ""
	}
	if kind := l.base.ShownKind(); kind == schema.Sequence || kind == schema.MaterializedView {
		return nil, "Views " + notOneTable + " are not automatically updatable."
	}
	// This is only a look at the view. What it reads needs rights if a plan comes to read it.
	needed, row := len(s.accesses), tableItem(l.base, l.base.NewColumns())
	row.rowID, row.storage = new(expr.NewColumn("ctid", types.Int8)), nil
	level, columns, _ := s.readThrough(l, row)
	s.accesses = s.accesses[:needed]
	switch {
	case len(level.aggregates) > 0:
		return nil, "Views that return aggregate functions are not automatically updatable."
	case len(level.windows) > 0:
		return nil, "Views that return window functions are not automatically updatable."
	case len(level.sets) > 0:
		return nil, "Views that return set-returning functions are not automatically updatable."
	}
	l.sources = mapped(columns, func(c *column) schema.FieldID { return c.origin.field })
	l.positions = l.base.Positions(l.sources)
	return l, ""
}

const notOneTable = "that do not select from a single table or view"

func unsuitedForm(query *pg.SelectStmt) string {
	switch {
	case len(query.DistinctClause) > 0:
		return "containing DISTINCT"
	case len(query.GroupClause) > 0:
		return "containing GROUP BY"
	case query.HavingClause != nil:
		return "containing HAVING"
	case query.Op != pg.SetOperation_SETOP_NONE:
		return "containing UNION, INTERSECT, or EXCEPT"
	case query.WithClause != nil:
		return "containing WITH"
	case query.LimitCount != nil || query.LimitOffset != nil:
		return "containing LIMIT or OFFSET"
	case len(query.FromClause) != 1 || query.FromClause[0].GetRangeVar() == nil:
		return notOneTable
	}
	return ""
}

// readThrough binds the select list and the conditions of a view over one row of the relation that it reads.
func (s *scope) readThrough(l *viewLayer, row *item) (level *scope, columns []*column, conditions []*expr.Expr) {
	level = &scope{binding: s.binding, depth: s.depth + 1}
	leave := s.enterView(l.view, true)
	s.elsewhere(func() {
		s.recallFiles(&pg.Node{Node: &pg.Node_SelectStmt{SelectStmt: l.query}}, l.view.View.Query.Files)
		row.name = l.from().Relname
		s.mention(l.from(), row)
		level.items = level.add(nil, row, l.from().Alias).items
		level.declareWindows(l.query.WindowClause)
		list := level.targetList(selectClause, l.query.TargetList)
		conditions = level.conditions(whereClause, "WHERE", l.query.WhereClause)
		level.orderBy(list, l.query.SortClause)
		level.settleUnknowns(list, false)
		if columns = list.targets[:list.results]; len(columns) != len(l.view.Columns) {
			s.fail(nowhere, pgerr.InvalidObjectDefinition, "view %q no longer has the columns that it was made with", l.view.Name)
		}
	})
	if leave(); s.failed() {
		return level, tableColumns(l.view, l.view.NewColumns()), nil
	}
	return level, columns, conditions
}
