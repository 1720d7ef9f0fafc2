package maintain

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Analysis is the options of ANALYZE. The zero value does whatever the whole table needs.
type Analysis struct {
	Fields    []schema.FieldID
	Partition string
	Full      bool
	// Exact leaves no deleted row in the statistics, as a user who asks for them expects.
	Exact bool
	// Foreign is the definition of a foreign table, which need not be committed.
	Foreign *schema.Table
	// Settings, unless nil, are those of a session that waits. Without them it uses the server's, and one thread.
	Settings *settings.Values
	Report   func(message string)
	Progress *progress.Task
}

// Analyze brings the statistics of a table's committed rows up to date. It first lists the files of a foreign one.
func (m *Maintainer) Analyze(ctx context.Context, oid types.OID, analysis Analysis) (err error) {
	defer pgerr.Recover(&err)
	job := m.config.NewJob(ctx)
	defer job.End()
	table := cmp.Or(analysis.Foreign, job.Statement.Catalog().Relation(oid))
	if table == nil {
		return nil // it is temporary or uncommitted, and its files' own summaries serve
	}
	rows, err := job.Storage.UpdateLocations(table, analysis.Full)
	if err != nil {
		return err
	}
	refresh := stats.Refresh{Full: analysis.Full, Exact: analysis.Exact, Report: analysis.Report, Workers: job.Storage.Workers(1), Room: job.Storage.Room()}
	if analysis.Settings != nil {
		refresh.Workers = job.Storage.Workers(analysis.Settings.Workers).For(len(table.Columns))
	}
	if analysis.Fields != nil {
		refresh.Positions = slices.DeleteFunc(table.Positions(analysis.Fields), func(position int) bool { return position < 0 })
	}
	nameOf := snapshot.PartitionNames(table)
	for partition := range rows.Partitions() {
		if analysis.Partition != "" && nameOf(partition) == analysis.Partition {
			refresh.Partitions = append(refresh.Partitions, partition)
		}
	}
	if analysis.Partition != "" && refresh.Partitions == nil {
		return pgerr.New(pgerr.UndefinedObject, `partition "%s" of table "%s" does not exist`, analysis.Partition, table.Name).
			WithHint("winnow.partition_stats lists the partitions.")
	}
	partitions := refresh.Partitions
	if partitions == nil {
		partitions = slices.Collect(rows.Partitions())
	}
	tracker := trackAnalysis(cmp.Or(analysis.Progress, &progress.Task{}), partitions)
	refresh.Scan = func(partition *snapshot.Partition, file *snapshot.File) (plan.Morsels, error) {
		morsels, err := job.Storage.ScanWhole(table, partition, file)
		if err != nil {
			return nil, err
		}
		return tracker.reading(ctx, file, morsels), nil
	}
	err = m.config.Stats.Table(ctx, table, rows, cmp.Or(analysis.Settings, job.Statement.Settings())).Refresh(refresh)
	if err == nil && analysis.Settings == nil {
		m.config.Activity.Maintained(table, usage.Autoanalyze)
	}
	return err
}

// maxStatisticsDelay is how long the statistics of a table whose files keep changing wait for it to rest.
const maxStatisticsDelay = 30 * time.Second

// freshness is what is remembered of a table between looks.
type freshness struct {
	totals snapshot.Totals
	// dueSince is when it was first seen to need a refresh, or zero.
	dueSince, pausedUntil time.Time
}

// keepStatistics refreshes, now and then, the tables that need it.
func (m *Maintainer) keepStatistics(ctx context.Context) {
	ticker := time.NewTicker(patrolInterval)
	defer ticker.Stop()
	var known map[types.OID]freshness
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		next := map[types.OID]freshness{}
		for oid, totals := range m.tablesDue(ctx) {
			next[oid] = m.refreshWhenQuiet(ctx, oid, totals, known[oid])
		}
		known = next
	}
}

func (m *Maintainer) tablesDue(ctx context.Context) map[types.OID]snapshot.Totals {
	job := m.config.NewJob(ctx)
	defer job.End()
	due := map[types.OID]snapshot.Totals{}
	for object := range job.Statement.Catalog().Objects() {
		if table, ok := object.(*schema.Table); ok && table.Kind == schema.Managed {
			if known := job.Storage.Statistics(table); known != nil && known.NeedsRefresh() {
				totals := known.Contents.Totals()
				due[table.OID] = snapshot.Totals{Files: totals.Files, FileBytes: totals.FileBytes, DeletedRows: totals.DeletedRows}
			}
		}
	}
	return due
}

func (m *Maintainer) refreshWhenQuiet(ctx context.Context, oid types.OID, totals snapshot.Totals, before freshness) freshness {
	now := time.Now()
	after := freshness{totals: totals, dueSince: cmp.Or(before.dueSince, now), pausedUntil: before.pausedUntil}
	if now.Before(after.pausedUntil) || totals != before.totals && now.Sub(after.dueSince) < maxStatisticsDelay {
		return after
	}
	if err := m.Analyze(ctx, oid, Analysis{}); err != nil && ctx.Err() == nil {
		m.config.Log.Error().Err(err).Uint32("table", uint32(oid)).Msg("cannot refresh statistics")
		return freshness{pausedUntil: time.Now().Add(failurePause)}
	}
	return freshness{}
}
