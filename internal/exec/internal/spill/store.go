// Package spill keeps rows in memory while the budget allows, and otherwise in a temporary file.
//
// A [Buffer] is a list of blocks of rows, which may be read in any order and any number of times. Buffers live in a
// [Store], which owns their memory and their file. A [Split] is a buffer for each of some ranges of a hash.
package spill

import (
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Store holds the blocks of some buffers. It is safe for concurrent use.
type Store struct {
	memory *memory.Budget
	dir    string
	// share is the inverse of the share of the budget that it may hold.
	share    int64
	recycles bool

	mutex sync.Mutex
	file  *memory.SpillFile
	size  int64
}

// storeShare leaves most of the budget to the operators that read the rows.
const storeShare = 4

// NewStore returns an empty store. It must be closed.
func NewStore(budget *memory.Budget, dir string) *Store {
	return &Store{memory: budget.Child(), dir: dir, share: storeShare}
}

// Recycling makes the rows of a block invalid once it is forgotten, so that their memory can be used again. It returns s.
func (s *Store) Recycling() *Store {
	s.recycles = true
	return s
}

// Close frees the memory and the file.
func (s *Store) Close() {
	s.memory.Close()
	if s.file != nil {
		_ = s.file.Close() // nothing more will be read from it
	}
}

// blockBytes bounds a block. A reader may hold a few that the budget does not see.
func (s *Store) blockBytes() int {
	const blocksInBudget, least = 128, 16 << 10
	return int(max(least, min(s.memory.Limit()/blocksInBudget, vector.BatchBytes)))
}

// block is either rows, which take size of the budget, or size bytes of the file.
type block struct {
	// start is the number of its first row in the buffer.
	start        int64
	rows         *vector.Batch
	offset, size int64
}

// encodings holds *[]byte.
var encodings = sync.Pool{New: func() any { return new([]byte) }}

// put keeps some rows, or a copy of them unless they are given away.
func (s *Store) put(rows *vector.Batch, given bool) (block, error) {
	if s.memory.Used() < s.memory.Limit()/s.share {
		if !given && s.recycles {
			rows = rows.Keep()
		} else if !given {
			rows = rows.Clone()
		}
		if size := rows.Footprint(); s.memory.ReserveSpare(size) {
			return block{rows: rows, size: size}, nil
		}
	}
	encoded := encodings.Get().(*[]byte)
	defer encodings.Put(encoded)
	*encoded = vector.AppendBatch((*encoded)[:0], rows)
	written := block{size: int64(len(*encoded))}
	var err error
	if written.offset, err = s.extend(written.size); err == nil {
		_, err = s.file.WriteAt(*encoded, written.offset)
	}
	return written, err
}

func (s *Store) extend(bytes int64) (offset int64, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.file == nil {
		s.file, err = s.memory.NewSpillFile(s.dir)
	}
	s.size += bytes
	return s.size - bytes, err
}

func (s *Store) get(b block, columnTypes []types.Type) (*vector.Batch, error) {
	if b.rows != nil {
		return b.rows, nil
	}
	encoded := encodings.Get().(*[]byte)
	defer encodings.Put(encoded)
	*encoded = vector.Resized(*encoded, int(b.size))
	if _, err := s.file.ReadAt(*encoded, b.offset); err != nil {
		return nil, err
	}
	return vector.ReadBatch(*encoded, columnTypes)
}
