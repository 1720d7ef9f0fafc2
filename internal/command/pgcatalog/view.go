package pgcatalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"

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
// when it was made. That is the same text with the present names of its relations, unless their columns have changed.
// It is NULL for anything but a view.
func (c *Catalog) viewDefinition(view *schema.Table) types.Value {
	if view == nil || view.View == nil {
		return null
	}
	shown := c.binder().ShowView(view)
	query := c.respell(shown, false)
	results, bound := c.bindText(view, query)
	if bound == nil || !sameReads(bound, &view.View.Query) {
		query = c.respell(shown, true)
		results, _ = c.bindText(view, query)
	}
	if !slices.EqualFunc(results, view.Columns, func(r plan.Result, column schema.Column) bool { return r.Name == column.Name }) {
		query = "SELECT * FROM (" + query + ") AS " + c.quote(view.Name) + c.columnList(view, view.Fields())
	}
	return text(" " + query + ";")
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

func sameReads(a, b *schema.StoredExpr) bool {
	inOrder := func(q *schema.StoredExpr) []schema.ViewRelation {
		return each(slices.Sorted(maps.Keys(q.Relations)), func(at int32) schema.ViewRelation { return q.Relations[at] })
	}
	return slices.EqualFunc(inOrder(a), inOrder(b), func(x, y schema.ViewRelation) bool { return x.OID == y.OID && maps.Equal(x.Columns, y.Columns) })
}

// respell returns a view's query with the present name of each relation. With pinColumns, each becomes
// a subquery that gives the columns that the view knows, under the names that it knows.
func (c *Catalog) respell(stored schema.StoredExpr, pinColumns bool) string {
	source := stored.Text
	scanned, _ := pg_query.Scan(source) // it has been parsed before
	tokens := slices.DeleteFunc(scanned.GetTokens(), func(t *pg_query.ScanToken) bool {
		return t.Token == pg_query.Token_SQL_COMMENT || t.Token == pg_query.Token_C_COMMENT || t.Token == ';'
	})
	is := func(i int, token pg_query.Token) bool { return i >= 0 && i < len(tokens) && tokens[i].Token == token }
	if end := len(tokens); is(end-2, pg_query.Token_CHECK) && is(end-1, pg_query.Token_OPTION) {
		tokens = tokens[:end-pick(is(end-3, pg_query.Token_WITH), 3, 4)]
	}
	start := 0
	if is(0, pg_query.Token_CREATE) {
		start = 1 + slices.IndexFunc(tokens, func(t *pg_query.ScanToken) bool { return t.Token == pg_query.Token_AS })
	}
	var query strings.Builder
	copied := tokens[start].Start
	for first := start; first < len(tokens); first++ {
		read, ok := stored.Relations[tokens[first].Start]
		if !ok {
			continue
		}
		last := first
		for is(last+1, '.') {
			last += 2
		}
		table := c.ByOID(read.OID)
		name, oldName := c.relationName(table), source[tokens[last].Start:tokens[last].End]
		spelled, _ := types.SplitIdentifiers(oldName, '.')
		from, needsAlias := tokens[first].Start, !slices.Equal(spelled, []string{table.Name})
		if pinColumns && !read.Written {
			name, needsAlias = "(SELECT "+knownColumns(table, read)+" FROM "+name+")", true
			if is(first-1, pg_query.Token_ONLY) {
				from = tokens[first-1].Start
			}
		}
		if is(first-1, pg_query.Token_TABLE) {
			from, name = tokens[first-1].Start, "SELECT * FROM "+name
		}
		if needsAlias && (last+1 == len(tokens) || !startsAlias(tokens[last+1], read.Written)) {
			name += pick(read.Written, " AS ", " ") + oldName
		}
		query.WriteString(source[copied:from] + name)
		copied = tokens[last].End
	}
	query.WriteString(source[copied:tokens[len(tokens)-1].End])

	if at := slices.IndexFunc(tokens[:start], func(t *pg_query.ScanToken) bool { return t.Token == pg_query.Token_VIEW }); is(at-1, pg_query.Token_RECURSIVE) {
		open := slices.IndexFunc(tokens, func(t *pg_query.ScanToken) bool { return t.Token == '(' })
		name := tokens[open-1]
		return "WITH RECURSIVE " + source[name.Start:tokens[start-1].End] + " (" + query.String() + ") SELECT * FROM " + source[name.Start:name.End]
	}
	return query.String()
}

func startsAlias(t *pg_query.ScanToken, ofTarget bool) bool {
	if ofTarget && slices.Contains([]pg_query.Token{pg_query.Token_SET, pg_query.Token_VALUES, pg_query.Token_OVERRIDING}, t.Token) {
		return false
	}
	return t.Token == pg_query.Token_AS || t.Token == pg_query.Token_IDENT ||
		t.KeywordKind == pg_query.KeywordKind_UNRESERVED_KEYWORD || t.KeywordKind == pg_query.KeywordKind_COL_NAME_KEYWORD
}

// readsRenamed reports whether a query knows some column by a name that it no longer has.
func (c *Catalog) readsRenamed(stored schema.StoredExpr) bool {
	for _, read := range stored.Relations {
		if slices.ContainsFunc(c.ByOID(read.OID).Columns, func(now schema.Column) bool { return cmp.Or(read.Columns[now.Field], now.Name) != now.Name }) {
			return true
		}
	}
	return false
}

func knownColumns(table *schema.Table, read schema.ViewRelation) string {
	return strings.Join(each(slices.SortedFunc(maps.Keys(read.Columns), cmp.Compare), func(field schema.FieldID) string {
		now, then := table.Columns[table.FieldPosition(field)].Name, read.Columns[field]
		return types.QuoteIdentifier(now) + pick(now == then, "", " AS "+types.QuoteIdentifier(then))
	}), ", ")
}
