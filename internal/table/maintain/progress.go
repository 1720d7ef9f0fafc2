package maintain

import (
	"context"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Status counts a Maintainer's merges.
type Status struct {
	Running, Committed, Failed int64
	// Stalls counts the writes that waited for one.
	Stalls int64
}

// Status returns the counts since the start.
func (m *Maintainer) Status() Status {
	m.mu.Lock()
	defer m.mu.Unlock()
	return Status{Running: int64(len(m.merging)), Committed: m.committed.Load(), Failed: m.failed.Load(), Stalls: m.stalls.Load()}
}

// beginMerge starts a task afresh, on some inputs.
func beginMerge(task *progress.Task, inputs snapshot.Totals) {
	task.RowsRead.Store(0)
	task.RowsWritten.Store(0)
	task.TotalRows.Store(inputs.Rows)
	task.DeletedRows.Store(inputs.DeletedRows)
	task.TotalBytes.Store(inputs.FileBytes + inputs.IntradayBytes)
	task.Enter("scanning heap")
}

// analysisTracker follows ANALYZE, which goes through the files in order and reads only some.
type analysisTracker struct {
	task   *progress.Task
	places map[*snapshot.File]place
}

// place says how much comes before a file.
type place struct {
	bytes, partitions int64
}

const (
	readingPhase = "acquiring sample rows"
	mergingPhase = "computing statistics"
)

func trackAnalysis(task *progress.Task, partitions []*snapshot.Partition) analysisTracker {
	t := analysisTracker{task, map[*snapshot.File]place{}}
	var bytes int64
	for i, p := range partitions {
		for _, f := range p.Files {
			t.places[f], bytes = place{bytes, int64(i)}, bytes+f.Bytes
		}
	}
	task.TotalBytes.Store(bytes)
	task.TotalPartitions.Store(int64(len(partitions)))
	task.Enter(mergingPhase)
	return t
}

// reading counts the rows of a file as they are read.
func (t analysisTracker) reading(ctx context.Context, file *snapshot.File, morsels plan.Morsels) plan.Morsels {
	at, rows := t.places[file], new(atomic.Int64)
	t.task.Partitions.Store(at.partitions)
	t.task.Enter(readingPhase)
	count := func(_ int, batch *vector.Batch) (*vector.Batch, error) {
		share := float64(rows.Add(int64(batch.Rows))) / float64(file.Rows)
		t.task.Bytes.Store(at.bytes + int64(float64(file.Bytes)*share))
		return batch, nil
	}
	return flow.OnClose(flow.Map(ctx, morsels, func() (flow.Step, error) { return count, nil }), func() { t.task.Enter(mergingPhase) })
}
