package pgcatalog

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// A view or a function knows the columns of its relations as they were when it was made. This file spells its query for today's.

// pinning is a way to give each relation the columns that a query knows.
type pinning int

const (
	// unpinned only gives relations their present names.
	unpinned pinning = iota
	// byAliases writes out the stars, and names columns in the alias of their relation. That stays a table, with its key and
	// its system columns, and can be written through.
	byAliases
	// bySubqueries puts a subquery in place of each relation, which also serves for whole rows and any star.
	bySubqueries
)

// spellQuery returns the plainest text that means what a stored query does. It last calls bind for that text,
// which returns nil for one that does not bind.
func (c *Catalog) spellQuery(stored schema.StoredExpr, bind func(query string) *schema.StoredExpr) string {
	query, _ := c.respell(stored, unpinned)
	if bound := bind(query); bound != nil && sameReads(bound, &stored) {
		return query
	}
	if query, ok := c.respell(stored, byAliases); ok && bind(query) != nil {
		return query
	}
	query, _ = c.respell(stored, bySubqueries)
	bind(query)
	return query
}

func sameReads(a, b *schema.StoredExpr) bool {
	inOrder := func(q *schema.StoredExpr) []schema.ViewRelation {
		return each(slices.Sorted(maps.Keys(q.Relations)), func(at int32) schema.ViewRelation { return q.Relations[at] })
	}
	return slices.EqualFunc(inOrder(a), inOrder(b), func(x, y schema.ViewRelation) bool { return x.OID == y.OID && maps.Equal(x.Columns, y.Columns) })
}

// respelling is the text of a stored query while it is edited.
type respelling struct {
	*Catalog
	*queryText
	reads map[int32]schema.ViewRelation
	// taken has the names that a column which the query does not know must not have. hidden counts those that it has been given.
	taken  map[string]bool
	hidden int
}

// respell returns a query with the present name of each relation. Only byAliases can fail.
func (c *Catalog) respell(stored schema.StoredExpr, how pinning) (query string, ok bool) {
	r := &respelling{Catalog: c, queryText: scanQuery(stored.Text), reads: stored.Relations}
	if how == byAliases && !r.expandStars() {
		return "", false
	}
	if how != unpinned {
		r.dropSchemasOfColumns()
	}
	for _, relation := range nodesOf[*pg_query.RangeVar](r.queryText) {
		if read, ok := r.reads[relation.Location]; ok {
			r.nameRelation(relation, read, pick(read.Written, unpinned, how))
		}
	}
	return r.query(), true
}

// query returns the edited text without any CREATE VIEW around it.
func (r *respelling) query() string {
	first, last := 0, len(r.tokens)-1
	if !r.is(0, pg_query.Token_CREATE) {
		return r.edited(first, last)
	}
	if first = r.index(pg_query.Token_AS) + 1; r.is(last-1, pg_query.Token_CHECK) && r.is(last, pg_query.Token_OPTION) {
		last -= pick(r.is(last-2, pg_query.Token_WITH), 3, 4)
	}
	if !r.is(r.index(pg_query.Token_VIEW)-1, pg_query.Token_RECURSIVE) {
		return r.edited(first, last)
	}
	name := r.index('(') - 1
	return "WITH RECURSIVE " + r.written(name, first-1) + " (" + r.edited(first, last) + ") SELECT * FROM " + r.written(name, name)
}

func (r *respelling) nameRelation(relation *pg_query.RangeVar, read schema.ViewRelation, how pinning) {
	table, first := r.ByOID(read.OID), r.at(relation.Location)
	name := r.endOfName(first)
	spelled, oldName, last := r.relationName(table), r.written(name, name), name
	// The relation may be written as t *, ONLY t or ONLY (t).
	if r.is(first-2, pg_query.Token_ONLY) && r.is(first-1, '(') {
		first, last = first-1, last+1
	} else if r.is(last+1, '*') {
		last++
	}
	if r.is(first-1, pg_query.Token_ONLY) {
		first, spelled = first-1, r.written(first-1, first-1)+" "+spelled
	}
	var aliases []string
	switch how {
	case byAliases:
		aliases = r.columnAliases(relation, table, read)
	case bySubqueries:
		spelled = "(SELECT " + knownColumns(table, read) + " FROM " + spelled + ")"
	}
	if r.is(first-1, pg_query.Token_TABLE) {
		first, spelled = first-1, "SELECT * FROM "+spelled
	}
	switch {
	case aliases != nil && relation.Alias != nil:
		last += pick(r.is(last+1, pg_query.Token_AS), 2, 1)
		if given := len(relation.Alias.Colnames); given > 0 {
			last += 2*given + 1
		}
		fallthrough
	case aliases != nil:
		spelled += " " + types.QuoteIdentifier(visibleName(relation)) + "(" + strings.Join(each(aliases, types.QuoteIdentifier), ", ") + ")"
	case relation.Alias == nil && (how == bySubqueries || relation.Relname != table.Name):
		spelled += pick(read.Written, " AS ", " ") + oldName
	}
	r.replace(first, last, spelled)
}

func visibleName(relation *pg_query.RangeVar) string {
	return pick(relation.Alias != nil, relation.Alias.GetAliasname(), relation.Relname)
}

// knownNames returns the columns that the query knows of a relation, as it names them.
func knownNames(relation *pg_query.RangeVar, read schema.ViewRelation) map[schema.FieldID]string {
	names := maps.Clone(read.Columns)
	fields := slices.Sorted(maps.Keys(names))
	for i, given := range sqlfront.Names(relation.Alias.GetColnames()) {
		names[fields[i]] = given
	}
	return names
}

// columnAliases returns a name for each column of a relation, or nil if their own will do.
func (r *respelling) columnAliases(relation *pg_query.RangeVar, table *schema.Table, read schema.ViewRelation) (aliases []string) {
	known, needed := knownNames(relation, read), false
	for _, column := range table.Columns {
		name, isKnown := known[column.Field]
		if !isKnown {
			name = r.harmless(column.Name)
		}
		aliases, needed = append(aliases, name), needed || name != column.Name
	}
	return pick(needed || relation.Alias.GetColnames() != nil, aliases, nil)
}

// harmless returns a name for a column that the query does not know, by which nothing in the query finds it.
func (r *respelling) harmless(name string) string {
	if r.taken == nil {
		r.taken = map[string]bool{}
		for i := range r.tokens {
			r.taken[r.name(i)] = true
		}
		for _, read := range r.reads {
			for _, known := range read.Columns {
				r.taken[known] = true
			}
		}
	}
	for clashes := r.taken[name] || r.index(pg_query.Token_NATURAL) >= 0; clashes; clashes = r.taken[name] {
		r.hidden++
		name = "unused_" + strconv.Itoa(r.hidden)
	}
	return name
}

func knownColumns(table *schema.Table, read schema.ViewRelation) string {
	return strings.Join(each(slices.Sorted(maps.Keys(read.Columns)), func(field schema.FieldID) string {
		now, then := table.Columns[table.FieldPosition(field)].Name, read.Columns[field]
		return types.QuoteIdentifier(now) + pick(now == then, "", " AS "+types.QuoteIdentifier(then))
	}), ", ")
}

// dropSchemasOfColumns makes t.c of s.t.c, since an alias has no schema.
func (r *respelling) dropSchemasOfColumns() {
	for _, ref := range nodesOf[*pg_query.ColumnRef](r.queryText) {
		first := r.at(ref.Location)
		isEdited := slices.ContainsFunc(r.edits, func(e edit) bool { return e.from == ref.Location })
		if extra := len(ref.Fields) - 2; extra > 0 && !isEdited {
			r.replace(first, first+2*extra-1, "")
		}
	}
}

// expandStars writes out the columns that each star takes from a relation. It fails if a star or a whole row may still take more.
func (r *respelling) expandStars() bool {
	growing := map[string]bool{}
	for _, relation := range nodesOf[*pg_query.RangeVar](r.queryText) {
		if _, isStored := r.reads[relation.Location]; isStored {
			growing[visibleName(relation)] = true
		}
	}
	for _, join := range nodesOf[*pg_query.JoinExpr](r.queryText) {
		growing[join.Alias.GetAliasname()] = true
	}
	growing[""] = true // a bare star
	expanded := map[*pg_query.ColumnRef]bool{}
	for _, stmt := range nodesOf[*pg_query.SelectStmt](r.queryText) {
		for _, target := range stmt.TargetList {
			ref := target.GetResTarget().Val.GetColumnRef()
			if name, isStar := rowNamed(ref); isStar && ref.Location >= 0 {
				if columns, ok := r.columnsOf(stmt.FromClause, name); ok && (name == "" || columns != nil) {
					first := r.at(ref.Location)
					r.replace(first, r.endOfName(first), strings.Join(columns, ", "))
					expanded[ref] = true
				}
			}
		}
	}
	return !slices.ContainsFunc(nodesOf[*pg_query.ColumnRef](r.queryText), func(ref *pg_query.ColumnRef) bool {
		name, isStar := rowNamed(ref)
		isColumn := !isStar && len(ref.Fields) > 1 && growing[ref.Fields[len(ref.Fields)-2].GetString_().GetSval()]
		return growing[name] && !expanded[ref] && !isColumn
	})
}

// rowNamed returns the name before the star of a reference, if it has a star, and otherwise its last name, which may be that of a row.
func rowNamed(ref *pg_query.ColumnRef) (name string, isStar bool) {
	for _, field := range ref.GetFields() {
		if isStar = field.GetAStar() != nil; !isStar {
			name = field.GetString_().GetSval()
		}
	}
	return name, isStar
}

// columnsOf spells the columns of the item with a name among those of a FROM clause, or with "" of them all.
func (r *respelling) columnsOf(from []*pg_query.Node, wanted string) (columns []string, ok bool) {
	for _, node := range from {
		if sample := node.GetRangeTableSample(); sample != nil {
			node = sample.Relation
		}
		relation, join := node.GetRangeVar(), node.GetJoinExpr()
		name := node.GetRangeSubselect().GetAlias().GetAliasname() + node.GetRangeFunction().GetAlias().GetAliasname()
		if relation != nil {
			name = visibleName(relation)
		}
		read, isStored := r.reads[relation.GetLocation()]
		switch {
		case join != nil && join.Alias == nil && (wanted != "" || !join.IsNatural && join.UsingClause == nil):
			sides, ok := r.columnsOf([]*pg_query.Node{join.Larg, join.Rarg}, wanted)
			if columns = append(columns, sides...); !ok {
				return nil, false
			}
		case wanted != "" && name != wanted:
		case name == "":
			return nil, false
		case relation == nil || !isStored:
			columns = append(columns, types.QuoteIdentifier(name)+".*")
		default:
			known := knownNames(relation, read)
			for _, field := range slices.Sorted(maps.Keys(known)) {
				columns = append(columns, types.QuoteIdentifier(name)+"."+types.QuoteIdentifier(known[field]))
			}
		}
	}
	return columns, true
}
