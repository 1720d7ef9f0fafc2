package stats

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// rebuildRows is how many rows are summarised at a time.
	rebuildRows = 1 << 17
	// rebuildShare is the inverse of the share of the budget that those of all workers may take.
	rebuildShare = 8
)

// addStored adds the rows of a whole file: every column and then the row id. The workers take turns to read a group,
// so the summary does not depend on how the scan cuts its morsels.
func (b *Builder) addStored(workers flow.Workers, rows plan.Morsels, deleted *roaring.Bitmap) error {
	stored, budget := workers.Alone().InOrder(rows), b.room.Memory.Child()
	defer stored.Close()
	defer budget.Close()
	mostBytes, read := budget.Limit()/rebuildShare/int64(workers.Count), uint32(0)
	idle := make(chan *vector.Batch, workers.Count)
	for range workers.Count {
		idle <- vector.NewBatch(append(b.table.Types(), types.Int8))
	}
	return workers.Each(-1, func(ordinal int) (flow.Job, error) {
		group, first := <-idle, read
		held := group.Size()
		if err := refill(group, stored, mostBytes); err != nil || group.Rows == 0 {
			return nil, err
		}
		read += uint32(group.Rows)
		return func() error {
			defer func() { idle <- group }()
			chunks := make([]columnstore.Chunk, len(b.table.Columns))
			for i := range chunks {
				chunks[i].Values = group.Columns[i]
			}
			live := liveRows(first, group.Rows, deleted)
			if err := b.shred(ordinal, group, live); err != nil {
				return err
			}
			return b.add(ordinal, group.Columns[len(chunks)].Ints, chunks, live)
		}, budget.Reserve(max(0, group.Size()-held))
	})
}

// refill makes group the next rows, until they are enough or take mostBytes.
func refill(group *vector.Batch, from *flow.Iterator, mostBytes int64) error {
	group.Reset()
	for bytes := int64(0); group.Rows < rebuildRows && bytes < mostBytes; {
		batch, err := from.Next()
		if batch == nil || err != nil {
			return err
		}
		group.Append(batch)
		bytes += int64(batch.Bytes())
	}
	return nil
}

// liveRows returns those of some rows that are not deleted, counting from the position of the first.
func liveRows(first uint32, rows int, deleted *roaring.Bitmap) []uint32 {
	if deleted == nil {
		return vector.All(rows)
	}
	return slices.DeleteFunc(slices.Clone(vector.All(rows)), func(row uint32) bool { return deleted.Contains(first + row) })
}
