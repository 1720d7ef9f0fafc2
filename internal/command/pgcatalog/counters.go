package pgcatalog

import (
	"slices"
	"strings"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
)

// These views hold PostgreSQL's running counts. One of something that Winnow does not have is NULL, or 0 where it can only be that.
func init() {
	const table, index = "relid oid, schemaname, relname, ", "relid oid, indexrelid oid, schemaname, relname, indexrelname, "
	const changes = "idx_tup_fetch int8, n_tup_ins int8, n_tup_upd int8, n_tup_del int8, n_tup_hot_upd int8 = 0, n_tup_newpage_upd int8"
	defineFamily(12146, 12152, 12161, "pg_stat_%_tables", table+`seq_scan int8, last_seq_scan timestamptz, seq_tup_read int8, idx_scan int8,
		last_idx_scan timestamptz, `+changes+`, n_live_tup int8, n_dead_tup int8, n_mod_since_analyze int8, n_ins_since_vacuum int8,
		last_vacuum timestamptz, last_autovacuum timestamptz, last_analyze timestamptz, last_autoanalyze timestamptz,
		vacuum_count int8, autovacuum_count int8, analyze_count int8, autoanalyze_count int8`, listRelations((*schema.Table).IsWritten, tableCounts))
	defineFamily(12147, 12157, 12166, "pg_stat_xact_%_tables", table+"seq_scan int8, seq_tup_read int8, idx_scan int8, "+changes,
		listRelations((*schema.Table).IsWritten, pendingCounts))
	defineFamily(12170, 12175, 12183, "pg_statio_%_tables", table+"heap_blks_read int8, heap_blks_hit int8, idx_blks_read int8, idx_blks_hit int8, "+
		uncounted("toast_blks_read toast_blks_hit tidx_blks_read tidx_blks_hit"), listRelations((*schema.Table).IsWritten, tableBlocks))
	defineFamily(12209, 12214, 12218, "pg_statio_%_sequences", table+uncounted("blks_read blks_hit"),
		listRelations(func(t *schema.Table) bool { return t.Sequence != nil }, func(*listing, *schema.Table) []types.Value { return nil }))
	defineFamily(12187, 12188, 12196, "pg_stat_%_indexes", index+"idx_scan int8, last_idx_scan timestamptz, idx_tup_read int8, idx_tup_fetch int8",
		listIndexes(func(i usage.Index) []types.Value {
			return []types.Value{num(i.Count), timeOrNull(i.Last), num(i.Named), num(i.Rows)}
		}))
	defineFamily(12197, 12201, 12205, "pg_statio_%_indexes", index+"idx_blks_read int8, idx_blks_hit int8",
		listIndexes(func(i usage.Index) []types.Value { return []types.Value{num(i.Blocks.Read), num(i.Blocks.Hit)} }))
	define(12270, "pg_stat_database", `datid oid, datname, numbackends int4, xact_commit int8, xact_rollback int8, blks_read int8, blks_hit int8,
		tup_returned int8, tup_fetched int8, tup_inserted int8, tup_updated int8, tup_deleted int8, conflicts int8 = 0, temp_files int8,
		temp_bytes int8, deadlocks int8, checksum_failures int8, checksum_last_failure timestamptz, blk_read_time float8 = 0,
		blk_write_time float8 = 0, session_time float8, active_time float8, idle_in_transaction_time float8, sessions int8,
		sessions_abandoned int8, sessions_fatal int8, sessions_killed int8, stats_reset timestamptz`, fillDatabaseCounts)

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

	provide(resetting(func(c call) { c.Activity.Reset(c.Database()) }), "pg_stat_reset() void volatile")
	provide(resetting(func(c call) {
		if table := c.tableOf(c.oid(0)); table != nil {
			c.Activity.ResetRelation(table, c.oid(0))
		}
	}), "pg_stat_reset_single_table_counters(oid) void volatile")
	// Every transaction hands on its counts as it ends, and every statement reads them afresh.
	provideConstant(text(""), "pg_stat_force_next_flush pg_stat_clear_snapshot() void volatile")
	provideFact(func(c call) types.Value {
		if table := c.tableOf(c.oid(0)); table != nil && table.OID != c.oid(0) {
			return num(c.Activity.Index(table.OID, c.oid(0)).Count)
		}
		return num(c.Activity.Table(c.oid(0)).Sequential.Count)
	}, "pg_stat_get_numscans(oid) int8")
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

func resetting(reset func(call)) func(call) (types.Value, error) {
	return func(c call) (types.Value, error) {
		err := c.Rights().RequireSuperuser("reset statistics")
		if err == nil {
			reset(c)
		}
		return text(""), err
	}
}

func listRelations(wanted func(*schema.Table) bool, counts func(*listing, *schema.Table) []types.Value) func(*listing) {
	return func(l *listing) {
		for _, table := range l.relations("relid") {
			if wanted(table) {
				l.add(append([]types.Value{num(table.OID), text(table.Schema), text(table.Name)}, counts(l, table)...)...)
			}
		}
	}
}

func listIndexes(counts func(usage.Index) []types.Value) func(*listing) {
	return func(l *listing) {
		for _, table := range l.relations("relid", "indexrelid") {
			for _, index := range indexesOf(table) {
				names := []types.Value{num(table.OID), num(index.OID), text(table.Schema), text(table.Name), text(index.Name)}
				l.add(append(names, counts(l.Activity.Index(table.OID, index.OID))...)...)
			}
		}
	}
}

// ifIndexed returns a count of the use of indexes. As in PostgreSQL it is NULL for a table that has none.
func ifIndexed(table *schema.Table, count int64) types.Value {
	return pick(count > 0 || indexesOf(table) != nil, num(count), null)
}

// changeCounts has every update among those that move a row to another page.
func changeCounts(table *schema.Table, a *usage.Access) []types.Value {
	return []types.Value{ifIndexed(table, a.Indexed.Rows), num(a.Inserted), num(a.Updated), num(a.Deleted), num(a.Updated)}
}

func tableCounts(l *listing, table *schema.Table) []types.Value {
	t, totals := l.Activity.Table(table.OID), l.totals(table)
	return slices.Concat(
		[]types.Value{num(t.Sequential.Count), timeOrNull(t.Sequential.Last), num(t.Sequential.Rows), ifIndexed(table, t.Indexed.Count), timeOrNull(t.Indexed.Last)},
		changeCounts(table, &t.Access),
		[]types.Value{num(totals.Rows), num(totals.DeletedRows), num(t.ChangedSinceAnalyze), num(t.InsertedSinceVacuum)},
		each(t.LastMaintained[:], timeOrNull), each(t.Maintained[:], num))
}

func pendingCounts(l *listing, table *schema.Table) []types.Value {
	a := l.Tally.Pending(table.OID)
	return append([]types.Value{num(a.Sequential.Count), num(a.Sequential.Rows), ifIndexed(table, a.Indexed.Count)}, changeCounts(table, &a)...)
}

func tableBlocks(l *listing, table *schema.Table) []types.Value {
	t := l.Activity.Table(table.OID)
	return []types.Value{num(t.Data.Read), num(t.Data.Hit), ifIndexed(table, t.Index.Read), ifIndexed(table, t.Index.Hit)}
}

func fillDatabaseCounts(l *listing) {
	sessions := map[types.OID]int{}
	for _, a := range l.Session.Activities() {
		sessions[a.DatabaseOID]++
	}
	milliseconds := func(d time.Duration) types.Value { return types.FloatValue(float64(d.Microseconds()) / 1000) }
	for database := range l.Catalog.Catalog().Databases() {
		d := l.Activity.Database(database.OID)
		l.add(num(database.OID), text(database.Name), num(sessions[database.OID]), num(d.Commits), num(d.Rollbacks), num(d.Blocks.Read), num(d.Blocks.Hit),
			num(d.Returned), num(d.Fetched), num(d.Inserted), num(d.Updated), num(d.Deleted), num(d.TempFiles), num(d.TempBytes), num(d.Deadlocks),
			num(d.Damages), timeOrNull(d.LastDamage), milliseconds(d.Connected), milliseconds(d.Active), milliseconds(d.IdleInTransaction),
			num(d.Sessions), num(d.Abandoned), num(d.Fatal), num(d.Killed), timeOrNull(d.Reset))
	}
}
