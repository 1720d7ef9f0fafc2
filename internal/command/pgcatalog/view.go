package pgcatalog

import (
	"slices"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

func init() {
	define(12038, "pg_matviews", "schemaname, matviewname, matviewowner, tablespace = null, hasindexes bool, ispopulated bool, definition text", func(l *listing) {
		for _, view := range l.contents().relations {
			if relkind(view) == 'm' && l.wants(view.Name, "matviewname") {
				l.add(text(view.Schema), text(view.Name), l.ownerName(view), flag(len(indexesOf(view)) > 0), flag(!view.View.Unpopulated), l.viewDefinition(view))
			}
		}
	})
	provideFact(func(c call) types.Value { return c.viewDefinition(c.ByOID(c.oid(0))) },
		"pg_get_viewdef(oid) text", "pg_get_viewdef(oid, bool) text", "pg_get_viewdef(oid, int4) text")
	provide(func(c call) (types.Value, error) {
		oid, err := c.ObjectByName(types.RegClassOID, c.text(0))
		return c.viewDefinition(c.ByOID(oid)), err
	}, "pg_get_viewdef(text) text", "pg_get_viewdef(text, bool) text")
}

// viewDefinition returns a query that means today, under the session's search path, what the view's own text meant
// when it was made. It is NULL for anything but a view.
func (c *Catalog) viewDefinition(view *schema.Table) types.Value {
	if view == nil || view.View == nil {
		return null
	}
	var results []plan.Result
	bind := func(query string) (bound *schema.StoredExpr) {
		results, bound = c.bindText(view, query)
		return bound
	}
	shown, names := c.binder().ShowView(view), view.ColumnNames(view.Fields())
	query := c.spellQuery(shown, bind)
	if slices.EqualFunc(results, names, func(r plan.Result, name string) bool { return r.Name == name }) {
		return text(" " + query + ";")
	}
	// A subquery could rename the results of any query, but nothing can be written through one.
	if updatable, _ := c.binder().Updatable(view); updatable {
		if flat, ok := c.respell(shown, byAliases); ok && bind(flat) != nil {
			if renamed, ok := renameResults(flat, results, names); ok && bind(renamed) != nil {
				return text(" " + renamed + ";")
			}
		}
	}
	return text(" SELECT * FROM (" + query + ") AS " + c.quote(view.Name) + c.columnList(view, view.Fields()) + ";")
}

// bindText returns nothing for a query that does not bind.
func (c *Catalog) bindText(view *schema.Table, query string) ([]plan.Result, *schema.StoredExpr) {
	statements, err := sqlfront.Parse(query)
	if err != nil {
		return nil, nil
	}
	results, bound, _ := c.binder().RebindView(view, statements[0])
	return results, bound
}

// renameResults returns a SELECT of one table, without stars, with other names for its results.
func renameResults(query string, results []plan.Result, names []string) (string, bool) {
	q := scanQuery(query)
	stmt := q.statements[0].Node.GetSelectStmt()
	if len(stmt.TargetList) != len(names) {
		return "", false
	}
	for i, node := range stmt.TargetList {
		target := node.GetResTarget()
		switch last, name := q.endOfTarget(q.at(target.Location)), types.QuoteIdentifier(names[i]); {
		case results[i].Name == names[i]:
		case target.Name != "":
			q.replace(last, last, pick(q.is(last-1, pg_query.Token_AS), "", "AS ")+name)
		default:
			q.insertAfter(last, " AS "+name)
		}
	}
	// In ORDER BY, a bare name means a result before it means a column.
	for _, node := range stmt.SortClause {
		ref := node.GetSortBy().Node.GetColumnRef()
		if len(ref.GetFields()) != 1 {
			continue
		}
		name := ref.Fields[0].GetString_().GetSval()
		if i := slices.IndexFunc(results, func(r plan.Result) bool { return r.Name == name }); i >= 0 {
			q.replace(q.at(ref.Location), q.at(ref.Location), strconv.Itoa(i+1))
		} else if slices.Contains(names, name) {
			return "", false
		}
	}
	return q.edited(0, len(q.tokens)-1), true
}
