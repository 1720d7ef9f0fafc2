package rows

import (
	"context"
	"sync"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/write"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Rewrite copies the live rows of some files and batches into new files, under the same ids.
func (a *Access) Rewrite(table *schema.Table, inputs []*snapshot.Partition, workers int, task *progress.Task) ([]*snapshot.Partition, error) {
	// A worker that fails must wake those that wait for its morsel.
	ctx, stop := context.WithCancelCause(a.Env.Context)
	defer stop(nil)
	functions := *a.Env.Env
	functions.Context = ctx
	env := &expr.Env{Env: &functions}

	options := a.writeOptions(table, false)
	options.Env, options.KeepRowIDs = env, true
	observe := options.Observe
	options.Observe = func(file *snapshot.File) write.Observer { return countingObserver{observe(file), task} }
	writer, err := write.New(options)
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	node := NewScan(table, append(table.Positions(table.Fields()), schema.RowID)...)
	morsels, err := a.Source(table, RowsOf(inputs...)).Open(&plan.ScanRequest{Scan: node, Env: env})
	if err != nil {
		return nil, err
	}
	defer morsels.Close()

	var running sync.WaitGroup
	for range max(1, min(workers, morsels.Count())) {
		running.Go(func() {
			if err := copyMorsels(ctx, morsels, writer, task); err != nil {
				stop(err)
			}
		})
	}
	running.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	task.Enter("vacuuming heap")
	return writer.Finish()
}

func copyMorsels(ctx context.Context, morsels plan.Morsels, writer *write.Writer, task *progress.Task) (err error) {
	defer pgerr.Recover(&err)
	worker, err := writer.NewWorker()
	if err != nil {
		return err
	}
	return drain(ctx, morsels, func(morsel int, batch *vector.Batch) error {
		task.RowsRead.Add(int64(batch.Rows))
		return worker.Add(morsel, batch)
	}, worker.EndMorsel)
}

type countingObserver struct {
	write.Observer
	task *progress.Task
}

func (o countingObserver) RowGroup(ordinal int, rowIDs []int64, chunks []columnstore.Chunk) error {
	o.task.RowsWritten.Add(int64(len(rowIDs)))
	return o.Observer.RowGroup(ordinal, rowIDs, chunks)
}
