package spill

import (
	"sort"
	"sync"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Buffer is a list of rows, in blocks that never change and stay valid. One goroutine at a time adds, and any may read.
type Buffer struct {
	store *Store
	types []types.Type
	// tail gathers small batches into a block.
	tail *vector.Batch

	mutex  sync.Mutex
	blocks []block
	rows   int64
	// forgotten is how many of the first blocks are gone.
	forgotten int
}

// NewBuffer returns an empty buffer for rows of the given types.
func (s *Store) NewBuffer(columnTypes []types.Type) *Buffer {
	return &Buffer{store: s, types: columnTypes}
}

// Add copies in some rows. Readers may not see them before Flush.
func (b *Buffer) Add(batch *vector.Batch) error {
	most := b.store.blockBytes()
	return batch.EachPiece(most, func(piece *vector.Batch) error {
		if piece.Rows > vector.BatchRows/2 {
			if err := b.Flush(); err != nil {
				return err
			}
			return b.put(piece, false)
		}
		if b.tail == nil {
			b.tail = vector.NewBatch(b.types)
		}
		if b.tail.Append(piece); b.tail.Rows > vector.BatchRows/2 || b.tail.CopiedBytes() > most/2 {
			return b.Flush()
		}
		return nil
	})
}

// Flush lets readers see all the rows.
func (b *Buffer) Flush() error {
	if b.tail == nil || b.tail.Rows == 0 {
		return nil
	}
	tail := b.tail
	b.tail = nil
	return b.put(tail, true)
}

// put adds a block. Any goroutine may call it.
func (b *Buffer) put(rows *vector.Batch, given bool) error {
	added, err := b.store.put(rows, given)
	if err != nil {
		return err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	added.start = b.rows
	b.blocks, b.rows = append(b.blocks, added), b.rows+int64(rows.Rows)
	return nil
}

// Rows returns the number of rows that readers see.
func (b *Buffer) Rows() int64 {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.rows
}

// Blocks returns the number of blocks, with those that are forgotten.
func (b *Buffer) Blocks() int {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.forgotten + len(b.blocks)
}

func (b *Buffer) at(i int) block {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.blocks[i-b.forgotten]
}

// Block returns the rows of a block.
func (b *Buffer) Block(i int) (*vector.Batch, error) { return b.store.get(b.at(i), b.types) }

// Start returns the number of a block's first row.
func (b *Buffer) Start(i int) int64 { return b.at(i).start }

// Find returns the block that holds a row, or the last if there is no such row.
func (b *Buffer) Find(row int64) int {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.forgotten + sort.Search(len(b.blocks), func(i int) bool { return b.blocks[i].start > row }) - 1
}

// Forget frees the blocks before the given one.
func (b *Buffer) Forget(before int) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	for ; b.forgotten < before; b.forgotten++ {
		if first := b.blocks[0]; first.rows != nil {
			if b.store.memory.Release(first.size); b.store.recycles {
				first.rows.Recycle()
			}
		}
		b.blocks[0], b.blocks = block{}, b.blocks[1:]
	}
}

// Read returns the rows of the blocks from up to to.
func (b *Buffer) Read(from, to int) flow.Next {
	return func() (*vector.Batch, error) {
		if from >= to {
			return nil, nil
		}
		from++
		return b.Block(from - 1)
	}
}

// All returns the rows that readers now see.
func (b *Buffer) All() flow.Next { return b.Read(0, b.Blocks()) }

// Drain is All, but forgets each block when the next is asked for.
func (b *Buffer) Drain() flow.Next {
	all, read := b.All(), 0
	return func() (*vector.Batch, error) {
		b.Forget(read)
		batch, err := all()
		if batch != nil {
			read++
		}
		return batch, err
	}
}

// Morsels is All for several workers.
func (b *Buffer) Morsels() plan.Morsels {
	const morselBlocks = 16
	blocks := b.Blocks()
	return flow.Tasks((blocks+morselBlocks-1)/morselBlocks, func(morsel int) (flow.Next, error) {
		return b.Read(morsel*morselBlocks, min((morsel+1)*morselBlocks, blocks)), nil
	})
}
