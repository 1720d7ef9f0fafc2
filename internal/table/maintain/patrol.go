package maintain

import (
	"context"
	"slices"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	patrolInterval = time.Second
	// overduePartitions is how many partitions of a table are merged at a time for their age alone.
	overduePartitions = 256
	// failurePause is how long a table is left alone after its merge has failed.
	failurePause = 30 * time.Second
)

// watch is what the patrol remembers of a table.
type watch struct {
	// settled is the table's totals when it last had nothing worth merging.
	settled snapshot.Totals
	// intradaySince is when it was first seen with intraday rows, and zero if it has none.
	intradaySince time.Time
	pausedUntil   time.Time
}

// patrol looks over all tables now and then, and merges those that need it.
func (m *Maintainer) patrol(ctx context.Context) {
	ticker := time.NewTicker(min(patrolInterval, m.config.MaxIntradayAge))
	defer ticker.Stop()
	var watches map[types.OID]watch
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		next := make(map[types.OID]watch, len(watches))
		for oid, rows := range m.config.DB.Newest().Tables.All() {
			next[oid] = m.visit(ctx, oid, rows.Totals(), watches[oid])
		}
		watches = next
	}
}

func (m *Maintainer) visit(ctx context.Context, table types.OID, totals snapshot.Totals, w watch) watch {
	now := time.Now()
	if totals.IntradayRows == 0 {
		w.intradaySince = time.Time{}
	} else if w.intradaySince.IsZero() {
		w.intradaySince = now
	}
	overdue := totals.IntradayRows > 0 && now.Sub(w.intradaySince) >= m.config.MaxIntradayAge
	if totals == w.settled && !overdue || now.Before(w.pausedUntil) || ctx.Err() != nil {
		return w
	}
	var merged *schema.Table
	report, err := m.merge(ctx, table, false, &progress.Task{}, func(definition *schema.Table, rows *snapshot.Table) []*snapshot.Partition {
		merged = definition
		if inputs := m.relieve(definition, rows); inputs != nil {
			return inputs
		}
		if overdue {
			return policy(overduePolicy).over(fullest(rows, overduePartitions))
		}
		return policy(backgroundPolicy).over(slices.Collect(rows.Partitions()))
	})
	if err == nil && report != (Report{}) {
		m.config.Activity.Maintained(merged, usage.Autovacuum)
	}
	switch {
	case err != nil && ctx.Err() == nil:
		m.config.Log.Error().Err(err).Uint32("table", uint32(table)).Msg("cannot merge")
		w.pausedUntil = time.Now().Add(failurePause)
	case overdue:
		w.intradaySince = time.Time{}
	case report == Report{}:
		w.settled = totals
	}
	return w
}

// expireLeases ends, now and then, the leases whose term has passed. It has a goroutine of its own, so that no merge delays it.
func (m *Maintainer) expireLeases(ctx context.Context) {
	for pause := min(patrolInterval, m.config.MaxIntradayAge); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		pause = min(patrolInterval, m.config.MaxIntradayAge)
		if err := m.config.DB.Leases().Expire(time.Now().Add(-m.config.LeaseTerm())); err != nil {
			m.config.Log.Error().Err(err).Msg("cannot end leases")
			pause = failurePause
		}
	}
}
