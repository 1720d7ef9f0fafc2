package engine

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The scans that advice is drawn from may take so small a share of the memory limit, within these sizes.
const (
	workloadShare                      = 32
	minWorkloadBytes, maxWorkloadBytes = 2 << 20, 32 << 20
)

func (e *Engine) newActivity(lastOID types.OID) *usage.Activity {
	return usage.NewActivity(usage.Config{
		Exists:     func(oid types.OID) bool { return e.db.Catalog().Object(oid) != nil },
		LastOldOID: lastOID, WorkloadBytes: min(max(e.memory.Limit()/workloadShare, minWorkloadBytes), maxWorkloadBytes),
	})
}

// countsFile holds the counts from a clean stop until the next start. As in PostgreSQL, a crash loses them.
func (e *Engine) countsFile() objstore.Ref { return e.db.Metastore().Dir().At("winnow.counts") }

func (e *Engine) saveCounts() {
	data, err := e.activity.Save(time.Now())
	if err == nil {
		err = e.countsFile().WriteBytes(context.Background(), objstore.Durable, data)
	}
	if err != nil {
		e.log.Warn().Err(err).Msg("the running counts could not be saved")
	}
}

func (e *Engine) restoreCounts(ctx context.Context) {
	data, err := e.countsFile().ReadAll(ctx)
	if err == nil {
		err = e.countsFile().Delete(ctx) // after a crash it would pass for a record of this run too
	}
	if err == nil {
		err = e.activity.Restore(data, time.Now())
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		e.log.Warn().Err(err).Msg("the running counts start afresh")
	}
}

// stopwatch divides a session's time by its state.
type stopwatch struct {
	state string
	since time.Time
	// spent has only the times.
	spent usage.Database
}

func (w *stopwatch) enter(state string, now time.Time) {
	if took := now.Sub(w.since); w.state != "" {
		switch w.spent.Connected += took; w.state {
		case activeState:
			w.spent.Active += took
		case waitingStates[backend.InBlock], waitingStates[backend.Failed]:
			w.spent.IdleInTransaction += took
		}
	}
	w.state, w.since = state, now
}

// flushCounts hands on what the session has counted, with some last events.
func (s *session) flushCounts(events usage.Database) {
	w := &s.stopwatch
	w.enter(w.state, time.Now())
	events.Connected, events.Active, events.IdleInTransaction = w.spent.Connected, w.spent.Active, w.spent.IdleInTransaction
	w.spent = usage.Database{}
	s.tally.Flush(&events)
}

func (s *session) countFailure(cause error) {
	switch {
	case pgerr.Is(cause, pgerr.DeadlockDetected):
		s.tally.Add(&usage.Database{Deadlocks: 1})
	case pgerr.Is(cause, pgerr.DataCorrupted):
		s.tally.Add(&usage.Database{Damages: 1, LastDamage: time.Now()})
	}
}

func (s *session) countEnd() {
	var events usage.Database
	if s.login.Cause != nil {
		switch cause := s.login.Cause(); {
		case cause == nil:
		case errors.Is(cause, backend.ErrTerminated):
			events.Killed = 1
		case pgerr.Is(cause, pgerr.ConnectionFailure):
			events.Abandoned = 1
		default:
			events.Fatal = 1
		}
	}
	s.flushCounts(events)
}

// Scanned implements monitor.Observer.
func (st *statement) Scanned(request *plan.ScanRequest, funnel *plan.Funnel) {
	st.session.tally.Scanned(request, funnel, st.session.roleFor(st.Settings()), st.env.StatementTime)
}

func (st *statement) countSummary(scan *plan.Scan) {
	if scan.Table.Kind == schema.Managed {
		st.session.tally.Summarized(scan.Table, st.env.StatementTime)
	}
}
