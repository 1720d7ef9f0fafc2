package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
)

// These relations each sum up several catalogs.
func init() {
	define(12033, "pg_tables", `schemaname, tablename, tableowner, tablespace = null, hasindexes bool, hasrules bool = f, hastriggers bool,
		rowsecurity bool = f`, func(l *listing) {
		referenced := l.referencedTables()
		for _, table := range slices.Concat(l.relationsOfKind('r', "tablename"), l.relationsOfKind('p', "tablename")) {
			refers := slices.ContainsFunc(table.Constraints, func(c schema.Constraint) bool { return c.Kind == schema.ForeignKey })
			l.add(text(table.Schema), text(table.Name), l.ownerName(table), flag(indexesOf(table) != nil), flag(refers || referenced[table.OID]))
		}
	})
	define(12028, "pg_views", "schemaname, viewname, viewowner, definition text", func(l *listing) {
		for _, view := range l.relationsOfKind('v', "viewname") {
			l.add(text(view.Schema), text(view.Name), l.ownerName(view), l.viewDefinition(view))
		}
	})
	define(12048, "pg_sequences", `schemaname, sequencename, sequenceowner, data_type regtype, start_value int8, min_value int8, max_value int8,
		increment_by int8, cycle bool, cache_size int8 = 1, last_value int8`, func(l *listing) {
		for _, table := range l.relationsOfKind('S', "sequencename") {
			position, err := l.Sequences.Position(table.OID)
			s, shown := table.Sequence, err == nil && position.Used && l.Rights().Has(table, schema.Select|schema.Usage)
			l.add(text(table.Schema), text(table.Name), l.ownerName(table), num(s.Type), num(s.Start), num(s.Min), num(s.Max),
				num(s.Increment), flag(s.Cycle), pick(shown, num(position.Last), null))
		}
	})
}

// relationsOfKind returns the relations with a relkind, whose names the scan wants in a column.
func (l *listing) relationsOfKind(kind byte, nameColumn string) (tables []*schema.Table) {
	for _, table := range l.contents().relations {
		if relkind(table) == kind && l.wants(table.Name, nameColumn) {
			tables = append(tables, table)
		}
	}
	return tables
}
