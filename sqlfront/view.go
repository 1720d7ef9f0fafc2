package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
)

// BindView binds the query of a view, which is part of stmt. It returns the view's columns and its definition.
// That lists, of each relation, only the columns that the view depends on.
func (b *Binder) BindView(stmt Statement, query *pg.Node) ([]plan.Result, *schema.StoredExpr, error) {
	return (&Binder{Catalog: b.Catalog, Env: b.Env, Files: b.Files}).newScope().bindView(stmt, query)
}

// RebindView is BindView for another spelling of a view's query. It reads no files, and takes them to be as they were.
func (b *Binder) RebindView(view *schema.Table, stmt Statement) ([]plan.Result, *schema.StoredExpr, error) {
	s := (&Binder{Catalog: b.Catalog, Env: b.Env}).newScope()
	s.recallFiles(stmt.Node, view.View.Query.Files)
	return s.bindView(stmt, stmt.Node)
}

// BindRefresh returns the plan that adds the rows of a materialized view's query to it.
func (b *Binder) BindRefresh(view *schema.Table) (*plan.Query, error) {
	s := b.newScope()
	query, err := s.finish(s.expandView(view, nil))
	if err != nil {
		return nil, err
	}
	return InsertInto(view, query), nil
}

func (s *scope) bindView(stmt Statement, query *pg.Node) ([]plan.Result, *schema.StoredExpr, error) {
	s.definesView = true
	s.logLiterals(0)
	if query.GetSelectStmt().GetIntoClause() != nil {
		s.fail(nowhere, pgerr.FeatureNotSupported, "views must not contain SELECT INTO")
	}
	bound, err := s.finish(s.statement(query))
	if err != nil {
		return nil, nil, err
	}
	for _, cte := range query.GetSelectStmt().GetWithClause().GetCtes() {
		if cte.GetCommonTableExpr().Ctequery.GetSelectStmt() == nil {
			return nil, nil, pgerr.New(pgerr.FeatureNotSupported, "views must not contain data-modifying statements in WITH")
		}
	}
	written := schema.StoredExpr{Text: stmt.Text(), Relations: s.relationsRead()}
	for _, call := range fileCalls(query) {
		written.Files = append(written.Files, s.fileTables[call])
	}
	return bound.Results, new(s.settled(written, stmt.Start)), nil
}

// relationsRead returns what each name of a relation in the statement's own text means, and which of its columns are used.
func (b *binding) relationsRead() map[int32]schema.ViewRelation {
	relations := map[int32]schema.ViewRelation{}
	for _, m := range b.mentions {
		read := schema.ViewRelation{OID: m.table.OID, Columns: map[schema.FieldID]string{}, NeedsKey: m.item != nil && m.item.needsKey}
		for _, c := range m.columns {
			if c.used {
				read.Columns[c.origin.field] = c.name
			}
		}
		if read.Written = m.target != nil; read.Written {
			for _, c := range m.table.Columns {
				if m.target.uses(c.Field) {
					read.Columns[c.Field] = c.Name
				}
			}
		}
		relations[m.at] = read
	}
	return relations
}

// mention is a place where the statement's own text names a relation.
type mention struct {
	at      int32
	table   *schema.Table
	item    *item
	columns []*column
	// target is set in place of the item and its columns if the statement changes the relation.
	target *target
}

func (b *binding) currentView() *schema.Table {
	if len(b.views) == 0 {
		return nil
	}
	return b.views[len(b.views)-1]
}

// enterView makes names mean what they do in a view's query, until the returned function is called.
func (b *binding) enterView(view *schema.Table, settled bool) (leave func()) {
	b.views = append(b.views, view)
	leaveText := b.enterStored(view.View.Query, settled)
	return func() {
		b.views = b.views[:len(b.views)-1]
		leaveText()
	}
}

func (b *binding) behindBarrier() bool {
	return slices.ContainsFunc(b.views, func(view *schema.Table) bool { return view.View.SecurityBarrier })
}

// viewRelation returns what a name meant when the view being expanded was made.
func (b *binding) viewRelation(n *pg.RangeVar) (recorded schema.ViewRelation, ok bool) {
	if view := b.currentView(); view != nil {
		recorded, ok = view.View.Query.Relations[n.Location]
	}
	return recorded, ok
}

// mention notes a relation in the statement's text. Within a view, it restores the columns that the view knew.
func (b *binding) mention(n *pg.RangeVar, it *item) {
	if recorded, ok := b.viewRelation(n); ok {
		it.columns = slices.DeleteFunc(it.columns, func(c *column) bool {
			c.name = recorded.Columns[c.origin.field]
			return c.name == ""
		})
		if len(it.columns) < len(recorded.Columns) {
			b.fail(nowhere, pgerr.UndefinedColumn, "relation %q lacks a column that view %q reads", it.table.Name, b.currentView().Name)
		}
	} else if b.currentView() == nil {
		b.mentions = append(b.mentions, mention{at: n.Location, table: it.table, item: it, columns: it.columns})
	}
}

func (s *scope) expandView(view *schema.Table, locking *pg.LockingClause) relation {
	s.countRepeat()
	if slices.ContainsFunc(s.views, func(open *schema.Table) bool { return open.OID == view.OID }) {
		s.fail(nowhere, pgerr.InvalidObjectDefinition, "infinite recursion detected in rules for relation %q", view.Name)
	}
	r := noRelation()
	leave := s.enterView(view, true)
	s.elsewhere(func() {
		query, err := parseStored(view.View.Query.Text)
		if err != nil {
			s.report(nowhere, err)
			return
		}
		if create := query.GetViewStmt(); create != nil {
			query = create.Query
		}
		s.recallFiles(query, view.View.Query.Files)
		r = (&scope{binding: s.binding, depth: s.depth + 1}).query(query.GetSelectStmt(), queryOptions{locking: locking})
	})
	leave()
	if len(r.columns) != len(view.Columns) {
		s.fail(nowhere, pgerr.InvalidObjectDefinition, "view %q no longer has the columns that it was made with", view.Name)
		return noRelation()
	}
	for i, c := range r.columns {
		c.name, c.node, c.used = view.Columns[i].Name, nil, false
		c.origin = origin{table: view.OID, field: view.Columns[i].Field}
	}
	return r
}
