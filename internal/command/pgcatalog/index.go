package pgcatalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// heapMethod is the access method that every table claims, so that its dump restores into PostgreSQL.
const heapMethod types.OID = 2

// hashMethod is how a sorted index shows that was declared USING hash.
const hashMethod schema.IndexMethod = "hash"

var methodOIDs = map[schema.IndexMethod]types.OID{schema.SortedIndex: 403, hashMethod: 405, schema.TextIndex: 2742, schema.BloomIndex: 9000}

func init() {
	define(2601, "pg_am", "oid oid, amname, amhandler regproc = 0, amtype char", func(l *listing) {
		l.add(num(heapMethod), text("heap"), num('t'))
		for _, method := range []schema.IndexMethod{schema.SortedIndex, hashMethod, schema.TextIndex, schema.BloomIndex} {
			l.add(num(methodOIDs[method]), text(string(method)), num('i'))
		}
	})
	define(2610, "pg_index", `indexrelid oid, indrelid oid, indnatts int2, indnkeyatts int2, indisunique bool, indnullsnotdistinct bool,
		indisprimary bool, indisexclusion bool = f, indimmediate bool, indisclustered bool = f, indisvalid bool = t, indcheckxmin bool = f,
		indisready bool = t, indislive bool = t, indisreplident bool = f, indkey int2vector, indcollation oidvector, indclass oidvector,
		indoption int2vector, indexprs pg_node_tree, indpred pg_node_tree`, fillIndexes)
	define(12043, "pg_indexes", "schemaname, tablename, indexname, tablespace = null, indexdef text", func(l *listing) {
		for _, table := range l.contents().relations {
			if l.wants(table.Name, "tablename") {
				for _, index := range indexesOf(table) {
					l.add(text(table.Schema), text(table.Name), text(index.Name), text(l.indexDefinition(index, false)))
				}
			}
		}
	})
	provideFact(getColumnProperty, "pg_index_column_has_property(regclass, int4, text) bool")
	provideFact(getIndexDefinition, "pg_get_indexdef(oid) text", "pg_get_indexdef(oid, int4, bool) text")
}

// index is what PostgreSQL calls one: an index, or a key.
type index struct {
	schema.Index
	table *schema.Table
	// key is nil unless the index is unique. Keys is empty for a plain one, and Fields tells.
	key *schema.Constraint
}

func indexesOf(table *schema.Table) (indexes []index) {
	for i := range table.Constraints {
		if key := &table.Constraints[i]; key.IsKey() {
			shown := index{key.Index(), table, key}
			shown.Comment = pick(key.FromIndex, key.Comment, "")
			indexes = append(indexes, shown)
		}
	}
	for _, plain := range table.Indexes {
		plain.Method = pick(plain.Declared.Hash, hashMethod, plain.Method)
		indexes = append(indexes, index{Index: plain, table: table})
	}
	return indexes
}

func (i index) keyCount() int { return pick(i.Keys == nil, len(i.Fields), len(i.Keys)) }

func (i index) columnCount() int { return i.keyCount() + len(i.Declared.Included) }

func (i index) options() []string {
	if i.FalsePositives == 0 {
		return nil
	}
	return []string{fmt.Sprint("fpp=", i.FalsePositives)}
}

// indexKey is a column of the table, or else an expression, whose Field is zero.
type indexKey struct {
	schema.Column
	expression schema.StoredExpr
}

func (i index) columns(fields []schema.FieldID) []indexKey {
	return each(i.table.Positions(fields), func(position int) indexKey { return indexKey{Column: i.table.Columns[position]} })
}

func (c *Catalog) indexKeys(i index) []indexKey {
	if i.Keys == nil {
		return i.columns(i.Fields)
	}
	return each(i.Keys, func(key schema.StoredExpr) indexKey {
		if column := columnNamed(i.table, key); column != nil {
			return indexKey{*column, key}
		}
		column := schema.Column{Name: "expr", Type: types.Unknown}
		if compiled, err := c.binder().CompileExpr(key, i.table, i.table.NewColumns(), types.Type{}); err == nil {
			if column.Type = compiled.Type; isFunctionCall(compiled) {
				column.Name = compiled.Func.Name
			}
		}
		return indexKey{column, key}
	})
}

// columnNamed returns nil unless the text of a key is just the name of a column.
func columnNamed(table *schema.Table, key schema.StoredExpr) *schema.Column {
	if names, ok := types.SplitIdentifiers(key.Text, '.'); ok && len(names) == 1 {
		// Without its quotes, such a name as "true" is something else.
		if position, ok := table.Position(names[0]); ok && sqlfront.SameExpr(key, schema.ColumnExpr(names[0])) {
			return &table.Columns[position]
		}
	}
	return nil
}

func fillIndexes(l *listing) {
	for _, table := range l.relations("indrelid", "indexrelid") {
		for _, index := range indexesOf(table) {
			var fields, collations, classes, options []types.Value
			var expressions []schema.StoredExpr
			for i, key := range l.indexKeys(index) {
				declared := index.Declared.Key(i)
				fields, options = append(fields, num(key.Field)), append(options, num(pick(declared.Descending, 1, 0)|pick(declared.NullsFirst, 2, 0)))
				collations, classes = append(collations, num(collationOID(cmp.Or(key.expression.Collation, key.EffectiveCollation())))), append(classes, num(index.classOf(i, key.Type)))
				if key.Field == 0 {
					expressions = append(expressions, key.expression)
				}
			}
			fields = append(fields, each(index.Declared.Included, num)...)
			unique := index.key != nil
			l.add(num(index.OID), num(table.OID), num(index.columnCount()), num(index.keyCount()), flag(unique), flag(unique && index.key.NullsNotDistinct),
				flag(unique && index.key.Kind == schema.PrimaryKey), flag(!unique || !index.key.Rules.Deferrable),
				catalogVector(types.Int2VectorOID, fields), catalogVector(types.OIDVectorOID, collations),
				catalogVector(types.OIDVectorOID, classes), catalogVector(types.Int2VectorOID, options), nodeTree(0, expressions...),
				pick(index.Where.IsZero(), null, nodeTree(types.BoolOID, index.Where)))
		}
	}
}

func getIndexDefinition(c call) types.Value {
	found := c.indexByOID(c.oid(0))
	if found == nil {
		return null
	}
	if len(c.args) == 1 || c.args[1].Int == 0 {
		return text(c.indexDefinition(*found, c.option(2)))
	}
	keys := append(c.keyTexts(*found, c.option(2)), each(found.table.ColumnNames(found.Declared.Included), c.quote)...)
	if n := c.args[1].Int; n > 0 && n <= int64(len(keys)) {
		return text(keys[n-1])
	}
	return text("")
}

func getColumnProperty(c call) types.Value {
	found := c.indexByOID(c.oid(0))
	if n := c.args[1].Int; found == nil || n < 1 || n > int64(found.keyCount()) {
		return null
	}
	sorted, key := found.Method == schema.SortedIndex, found.Declared.Key(int(c.args[1].Int-1))
	switch property := strings.ToLower(c.text(2)); property {
	case "orderable":
		return flag(sorted)
	case "asc", "desc":
		return flag(sorted && key.Descending == (property == "desc"))
	case "nulls_first", "nulls_last":
		return flag(sorted && key.NullsFirst == (property == "nulls_first"))
	case "distance_orderable":
		return no
	}
	return null
}

func (c *Catalog) keyTexts(i index, pretty bool) []string {
	return each(c.indexKeys(i), func(key indexKey) string {
		collate := ""
		if name, ok := c.collationName(collationOID(key.expression.Collation)); ok && key.expression.Collation != key.EffectiveCollation() {
			collate = " COLLATE " + name
		}
		if key.Field != 0 {
			return c.quote(key.Name) + collate
		}
		shown, isCall := c.showExpression(i.table, key.expression, 0, pretty)
		return pick(isCall, shown, "("+shown+")") + collate
	})
}

func spellDeclared(key schema.DeclaredKey) string {
	nulls := pick(key.NullsFirst == key.Descending, "", pick(key.NullsFirst, " NULLS FIRST", " NULLS LAST"))
	return pick(key.Class == "", "", " "+key.Class) + pick(key.Descending, " DESC", "") + nulls
}

func (c *Catalog) spellIncluded(table *schema.Table, declared schema.Declared) string {
	return pick(len(declared.Included) == 0, "", " INCLUDE "+c.columnList(table, declared.Included))
}

func (c *Catalog) indexDefinition(i index, pretty bool) string {
	table := pick(pretty, c.relationName(i.table), c.qualified(i.table.Schema, i.table.Name))
	keys := c.keyTexts(i, pretty)
	for key := range keys {
		// PostgreSQL leaves out a type's default class.
		keys[key] += pick(i.Class(key) == schema.PathOps, " "+schema.PathOps, "") + spellDeclared(i.Declared.Key(key))
	}
	words := []string{"CREATE", pick(i.key != nil, "UNIQUE INDEX", "INDEX"), c.quote(i.Name), pick(i.table.Tree != nil, "ON ONLY", "ON"), table,
		"USING", c.quote(string(i.Method)), "(" + strings.Join(keys, ", ") + ")" + c.spellIncluded(i.table, i.Declared)}
	if i.key != nil && i.key.NullsNotDistinct {
		words = append(words, "NULLS NOT DISTINCT")
	}
	if options := i.options(); options != nil {
		words = slices.Concat(words, []string{"WITH (" + strings.Join(options, ", ") + ")"})
	}
	if !i.Where.IsZero() {
		predicate, _ := c.showExpression(i.table, i.Where, types.BoolOID, pretty)
		words = append(words, "WHERE", predicate)
	}
	return strings.Join(words, " ")
}
