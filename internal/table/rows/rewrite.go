package rows

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/storage/write"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Fullest returns the partitions that have intraday rows, those with most first.
func Fullest(rows *snapshot.Table) []*snapshot.Partition {
	var partitions []*snapshot.Partition
	sizes := map[*snapshot.Partition]int64{}
	for p := range rows.Partitions() {
		if len(p.Batches) > 0 {
			partitions, sizes[p] = append(partitions, p), p.Totals().IntradayBytes
		}
	}
	slices.SortStableFunc(partitions, func(a, b *snapshot.Partition) int { return cmp.Compare(sizes[b], sizes[a]) })
	return partitions
}

// Rewrite copies the live rows of some files and batches into new files, under the same ids.
func (a *Access) Rewrite(table *schema.Table, inputs []*snapshot.Partition, workers int, task *progress.Task) ([]*snapshot.Partition, error) {
	options := a.writeOptions(table, false)
	options.KeepRowIDs = true
	observe := options.Observe
	options.Observe = func(file *snapshot.File) write.Observer { return countingObserver{observe(file), task} }
	writer, err := write.New(options)
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	node := NewScan(table, append(table.Positions(table.Fields()), schema.RowID)...)
	morsels, err := a.Scan(node, RowsOf(inputs...))
	if err != nil {
		return nil, err
	}
	err = a.Workers(workers).For(len(node.Columns)).Drain(morsels, func() (flow.Consumer, error) {
		worker, err := writer.NewWorker()
		return flow.Consumer{EndMorsel: worker.EndMorsel, Add: func(morsel int, batch *vector.Batch) error {
			task.RowsRead.Add(int64(batch.Rows))
			return worker.Add(morsel, batch)
		}}, err
	})
	if err != nil {
		return nil, err
	}
	task.Enter("vacuuming heap")
	return writer.Finish()
}

type countingObserver struct {
	write.Observer
	task *progress.Task
}

func (o countingObserver) RowGroup(ordinal int, rowIDs []int64, chunks []columnstore.Chunk) error {
	o.task.RowsWritten.Add(int64(len(rowIDs)))
	return o.Observer.RowGroup(ordinal, rowIDs, chunks)
}
