package pgcatalog

import (
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// These views hold PostgreSQL's running counts. Winnow keeps none of scans, blocks or changes, so those columns are NULL.
func init() {
	const table, index = "relid oid, schemaname, relname, ", "relid oid, indexrelid oid, schemaname, relname, indexrelname, "
	const changes = "idx_tup_fetch n_tup_ins n_tup_upd n_tup_del n_tup_hot_upd n_tup_newpage_upd"
	defineFamily(12146, 12152, 12161, "pg_stat_%_tables", table+`seq_scan int8 = null, last_seq_scan timestamptz = null, seq_tup_read int8 = null,
		idx_scan int8 = null, last_idx_scan timestamptz = null, `+uncounted(changes)+`, n_live_tup int8, n_dead_tup int8,
		n_mod_since_analyze int8 = null, n_ins_since_vacuum int8, last_vacuum timestamptz = null, last_autovacuum timestamptz = null,
		last_analyze timestamptz = null, last_autoanalyze timestamptz = null, `+uncounted("vacuum_count autovacuum_count analyze_count autoanalyze_count"),
		fillTableCounts)
	defineFamily(12147, 12157, 12166, "pg_stat_xact_%_tables", table+uncounted("seq_scan seq_tup_read idx_scan "+changes), listRelations((*schema.Table).IsWritten))
	defineFamily(12170, 12175, 12183, "pg_statio_%_tables", table+uncounted(`heap_blks_read heap_blks_hit idx_blks_read idx_blks_hit toast_blks_read
		toast_blks_hit tidx_blks_read tidx_blks_hit`), listRelations((*schema.Table).IsWritten))
	defineFamily(12209, 12214, 12218, "pg_statio_%_sequences", table+uncounted("blks_read blks_hit"),
		listRelations(func(t *schema.Table) bool { return t.Sequence != nil }))
	defineFamily(12187, 12188, 12196, "pg_stat_%_indexes", index+"idx_scan int8 = null, last_idx_scan timestamptz = null, "+uncounted("idx_tup_read idx_tup_fetch"), listIndexes)
	defineFamily(12197, 12201, 12205, "pg_statio_%_indexes", index+uncounted("idx_blks_read idx_blks_hit"), listIndexes)

	// These are empty in PostgreSQL too while track_functions is none.
	const calls = "funcid oid, schemaname, funcname, calls int8, total_time float8, self_time float8"
	define(12275, "pg_stat_user_functions", calls, nil)
	define(12280, "pg_stat_xact_user_functions", calls, nil)

	const reset = "stats_reset timestamptz = null"
	oneRow := func(l *listing) { l.add() }
	define(12285, "pg_stat_archiver", `archived_count int8 = 0, last_archived_wal text = null, last_archived_time timestamptz = null, failed_count int8 = 0,
		last_failed_wal text = null, last_failed_time timestamptz = null, `+reset, oneRow)
	define(12289, "pg_stat_bgwriter", uncounted("checkpoints_timed checkpoints_req")+", checkpoint_write_time float8 = null, checkpoint_sync_time float8 = null, "+
		uncounted("buffers_checkpoint buffers_clean maxwritten_clean buffers_backend buffers_backend_fsync buffers_alloc")+", "+reset, oneRow)
	define(12297, "pg_stat_wal", uncounted("wal_records wal_fpi")+", wal_bytes numeric = null, "+uncounted("wal_buffers_full wal_write wal_sync")+
		", wal_write_time float8 = null, wal_sync_time float8 = null, "+reset, oneRow)
	define(12240, "pg_stat_recovery_prefetch", reset+`, prefetch int8 = 0, hit int8 = 0, skip_init int8 = 0, skip_new int8 = 0, skip_fpw int8 = 0,
		skip_rep int8 = 0, wal_distance int4 = 0, block_distance int4 = 0, io_depth int4 = 0`, oneRow)
	define(12271, "pg_stat_database_conflicts", `datid oid, datname, confl_tablespace int8 = 0, confl_lock int8 = 0, confl_snapshot int8 = 0,
		confl_bufferpin int8 = 0, confl_deadlock int8 = 0, confl_active_logicalslot int8 = 0`, func(l *listing) {
		for database := range l.Catalog.Catalog().Databases() {
			l.add(num(database.OID), text(database.Name))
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

// defineFamily defines the views of all relations, of the system's and of users', with that word for the % in the name.
// The system's relations are not stored, so there is nothing to count of them.
func defineFamily(all, system, user types.OID, name, columns string, fill func(*listing)) {
	define(all, strings.Replace(name, "%", "all", 1), columns, fill)
	define(system, strings.Replace(name, "%", "sys", 1), columns, nil)
	define(user, strings.Replace(name, "%", "user", 1), columns, fill)
}

// uncounted spells some columns as counts that are NULL.
func uncounted(names string) string {
	return strings.Join(each(strings.Fields(names), func(name string) string { return name + " int8 = null" }), ", ")
}

func listRelations(wanted func(*schema.Table) bool) func(*listing) {
	return func(l *listing) {
		for _, table := range l.relations("relid") {
			if wanted(table) {
				l.add(num(table.OID), text(table.Schema), text(table.Name))
			}
		}
	}
}

func listIndexes(l *listing) {
	for _, table := range l.relations("relid", "indexrelid") {
		for _, index := range indexesOf(table) {
			l.add(num(table.OID), num(index.OID), text(table.Schema), text(table.Name), text(index.Name))
		}
	}
}

func fillTableCounts(l *listing) {
	for _, table := range l.relations("relid") {
		if table.IsWritten() {
			totals := l.totals(table)
			l.add(num(table.OID), text(table.Schema), text(table.Name), num(totals.Rows), num(totals.DeletedRows), num(totals.IntradayRows))
		}
	}
}
