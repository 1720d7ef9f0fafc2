package pgcatalog

import (
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
)

// These are there with or without CREATE EXTENSION pg_stat_statements. Planning counts as part of the execution.
func init() {
	define(15010, "pg_stat_statements", `userid oid, dbid oid, toplevel bool = t, queryid int8, query text, plans int8 = 0, total_plan_time float8 = 0,
		min_plan_time float8 = 0, max_plan_time float8 = 0, mean_plan_time float8 = 0, stddev_plan_time float8 = 0, calls int8, total_exec_time float8,
		min_exec_time float8, max_exec_time float8, mean_exec_time float8, stddev_exec_time float8, rows int8, shared_blks_hit int8, shared_blks_read int8, `+
		uncounted("shared_blks_dirtied shared_blks_written local_blks_hit local_blks_read local_blks_dirtied local_blks_written temp_blks_read")+
		`, temp_blks_written int8, blk_read_time float8 = null, blk_write_time float8 = null,
		temp_blk_read_time float8 = null, temp_blk_write_time float8 = null, wal_records int8 = 0, wal_fpi int8 = 0, wal_bytes numeric = 0,
		jit_functions int8 = 0, jit_generation_time float8 = 0, jit_inlining_count int8 = 0, jit_inlining_time float8 = 0,
		jit_optimization_count int8 = 0, jit_optimization_time float8 = 0, jit_emission_count int8 = 0, jit_emission_time float8 = 0,
		pages_read int8, pages_skipped int8`, fillStatements)
	define(15011, "pg_stat_statements_info", "dealloc int8, stats_reset timestamptz", func(l *listing) {
		evictions, since := l.Usage.Evictions()
		l.add(num(evictions), timeOrNull(since))
	})
	provide(func(c call) (types.Value, error) {
		err := c.Rights().RequireSuperuser("reset the statistics of statements")
		if err == nil {
			c.Usage.Reset(usage.Key{Role: c.oid(0), Database: c.oid(1), QueryID: c.args[2].Int})
		}
		return text(""), err
	}, "pg_stat_statements_reset(userid oid = 0, dbid oid = 0, queryid int8 = 0) void volatile")
}

func fillStatements(l *listing) {
	float := types.FloatValue
	for _, s := range l.Usage.List() {
		shown := l.Rights().MayWatch(s.Role)
		l.add(num(s.Role), num(s.Database), pick(shown, num(s.QueryID), null), text(pick(shown, s.Text, hiddenQuery)), num(s.Calls), float(s.Total),
			float(s.Least), float(s.Most), float(s.Mean), float(s.Deviation()), num(s.Rows), num(s.Blocks.Hit), num(s.Blocks.Read), num(s.TempBlocks),
			num(s.PagesRead), num(s.PagesSkipped))
	}
}
