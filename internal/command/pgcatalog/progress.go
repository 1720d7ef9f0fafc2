package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	const who = "pid int4, datid oid, datname, relid oid, "
	define(12326, "pg_stat_progress_copy", who+`command text, type text, bytes_processed int8, bytes_total int8, tuples_processed int8,
		tuples_excluded int8`, listTasks(copyProgress, progress.CopyFrom, progress.CopyTo))
	define(12306, "pg_stat_progress_vacuum", who+`phase text, heap_blks_total int8, heap_blks_scanned int8, heap_blks_vacuumed int8,
		index_vacuum_count int8 = 0, max_dead_tuples int8, num_dead_tuples int8`, listTasks(vacuumProgress, progress.Vacuum))
	define(12301, "pg_stat_progress_analyze", who+`phase text, sample_blks_total int8, sample_blks_scanned int8, ext_stats_total int8 = 0,
		ext_stats_computed int8 = 0, child_tables_total int8, child_tables_done int8, current_child_table_relid oid = 0`,
		listTasks(analyzeProgress, progress.Analyze))
	define(12316, "pg_stat_progress_create_index", who+`index_relid oid = 0, command text, phase text = building index, `+
		uncounted("lockers_total lockers_done current_locker_pid blocks_total blocks_done tuples_total tuples_done partitions_total partitions_done"),
		listTasks(func(t *progress.Task) []types.Value { return []types.Value{text(string(t.Command))} }, progress.CreateIndex, progress.Reindex))
	define(12321, "pg_stat_progress_basebackup", `pid int4, phase text, backup_total int8, backup_streamed int8, tablespaces_total int8 = 1,
		tablespaces_streamed int8 = 0`, listTasks(backupProgress, progress.Backup))
}

// listTasks returns the fill of a view with a row for each session that runs one of the commands.
func listTasks(describe func(*progress.Task) []types.Value, commands ...progress.Command) func(*listing) {
	return func(l *listing) {
		for _, a := range l.Session.Activities() {
			if a.Task == nil || !slices.Contains(commands, a.Task.Command) {
				continue
			}
			who, details := []types.Value{num(a.ProcessID)}, describe(a.Task)
			if a.Task.Command != progress.Backup {
				who, details = append(who, num(a.DatabaseOID), text(a.Database)), slices.Insert(details, 0, num(a.Task.Table))
			}
			if !l.Rights().MayWatch(a.Role) {
				details = slices.Repeat([]types.Value{null}, len(details))
			}
			l.add(append(who, details...)...)
		}
	}
}

func copyProgress(t *progress.Task) []types.Value {
	written := t.RowsWritten.Load()
	return []types.Value{text(string(t.Command)), text(pick(t.File, "FILE", "PIPE")), num(t.Bytes.Load()), num(t.TotalBytes.Load()),
		num(written), num(pick(t.Filtered, max(0, t.RowsRead.Load()-written), 0))}
}

func progressBlocks(bytes int64) int64 { return (bytes + pageBytes - 1) / pageBytes }

// vacuumProgress spreads the blocks of a merge's inputs evenly over their rows.
func vacuumProgress(t *progress.Task) []types.Value {
	blocks, rows := progressBlocks(t.TotalBytes.Load()), max(1, t.TotalRows.Load())
	share := func(done int64) types.Value { return num(int64(float64(blocks) * min(1, float64(done)/float64(rows)))) }
	dead := num(t.DeletedRows.Load())
	return []types.Value{text(t.Phase()), num(blocks), share(t.RowsRead.Load()), share(t.RowsWritten.Load()), dead, dead}
}

func analyzeProgress(t *progress.Task) []types.Value {
	return []types.Value{text(t.Phase()), num(progressBlocks(t.TotalBytes.Load())), num(progressBlocks(t.Bytes.Load())),
		num(t.TotalPartitions.Load()), num(t.Partitions.Load())}
}

// backupProgress lets the total grow with the archive's headers, which it does not foresee.
func backupProgress(t *progress.Task) []types.Value {
	total, done := t.TotalBytes.Load(), t.Bytes.Load()
	return []types.Value{text(t.Phase()), pick(total > 0, num(max(total, done)), null), num(done)}
}
