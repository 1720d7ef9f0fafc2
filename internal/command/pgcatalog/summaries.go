package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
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
	// Winnow keeps no count of scans or of changes, so those columns are NULL.
	const tableCounts = `relid oid, schemaname, relname, seq_scan int8 = null, last_seq_scan timestamptz = null, seq_tup_read int8 = null,
		idx_scan int8 = null, last_idx_scan timestamptz = null, idx_tup_fetch int8 = null, n_tup_ins int8 = null, n_tup_upd int8 = null,
		n_tup_del int8 = null, n_tup_hot_upd int8 = null, n_tup_newpage_upd int8 = null, n_live_tup int8, n_dead_tup int8,
		n_mod_since_analyze int8 = null, n_ins_since_vacuum int8, last_vacuum timestamptz = null, last_autovacuum timestamptz = null,
		last_analyze timestamptz = null, last_autoanalyze timestamptz = null, vacuum_count int8 = null, autovacuum_count int8 = null,
		analyze_count int8 = null, autoanalyze_count int8 = null`
	fillTableCounts := func(l *listing) {
		for _, table := range l.relations("relid") {
			if table.IsWritten() {
				totals := l.totals(table)
				l.add(num(table.OID), text(table.Schema), text(table.Name), num(totals.Rows), num(totals.DeletedRows), num(totals.IntradayRows))
			}
		}
	}
	define(12146, "pg_stat_all_tables", tableCounts, fillTableCounts)
	define(12161, "pg_stat_user_tables", tableCounts, fillTableCounts)
	const indexCounts = `relid oid, indexrelid oid, schemaname, relname, indexrelname, idx_scan int8 = null, last_idx_scan timestamptz = null,
		idx_tup_read int8 = null, idx_tup_fetch int8 = null`
	fillIndexCounts := func(l *listing) {
		for _, table := range l.relations("relid", "indexrelid") {
			for _, index := range indexesOf(table) {
				l.add(num(table.OID), num(index.OID), text(table.Schema), text(table.Name), text(index.Name))
			}
		}
	}
	define(12187, "pg_stat_all_indexes", indexCounts, fillIndexCounts)
	define(12196, "pg_stat_user_indexes", indexCounts, fillIndexCounts)
	define(12183, "pg_statio_user_tables", `relid oid, schemaname, relname, heap_blks_read int8 = null, heap_blks_hit int8 = null, idx_blks_read int8 = null,
		idx_blks_hit int8 = null, toast_blks_read int8 = null, toast_blks_hit int8 = null, tidx_blks_read int8 = null, tidx_blks_hit int8 = null`,
		func(l *listing) {
			for _, table := range l.relations("relid") {
				if table.IsWritten() {
					l.add(num(table.OID), text(table.Schema), text(table.Name))
				}
			}
		})
	provideConstant(null, "pg_stat_get_numscans(oid) int8")
	provideFact(func(c call) types.Value {
		if table := c.ByOID(c.oid(0)); table != nil {
			return num(c.totals(table).Rows)
		}
		return num(0)
	}, "pg_stat_get_live_tuples(oid) int8")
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
