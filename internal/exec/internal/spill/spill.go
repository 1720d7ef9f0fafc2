// Package spill splits rows by the hash of a key, so that a join or a grouping can take them a part at a time.
// The parts stay in memory while the budget allows, and otherwise go to a temporary file.
package spill

import (
	"os"
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	partBits = 6
	// Parts is how many ways rows are split.
	Parts = 1 << partBits
	// MaxDepth bounds how often a part is split again. Rows that still do not fit share a key, so no split helps.
	MaxDepth = 3

	// pieceBytes bounds what a writer buffers for each part.
	pieceBytes = 64 << 10
	// memoryShare is the inverse of the share of the budget that one split may hold.
	memoryShare = 8
)

// Options describes a split. Two with the same KeyTypes and Depth put equal keys in the same part.
type Options struct {
	Types    []types.Type
	Keys     []int
	KeyTypes []types.Type
	// Depth is how many splits the rows have already been through.
	Depth   int
	Memory  *memory.Budget
	TempDir string
}

// Split holds the parts. The rows that one writer gives to a part keep their order.
type Split struct {
	options Options
	memory  *memory.Budget

	mutex sync.Mutex
	parts [Parts][]piece
	file  *os.File
	size  int64
}

// piece is either rows, or a place in the file.
type piece struct {
	rows           *vector.Batch
	offset, length int64
}

// New returns an empty split. It must be closed.
func New(options Options) *Split { return &Split{options: options, memory: options.Memory.Child()} }

// Close frees the memory and the file.
func (s *Split) Close() {
	s.memory.Close()
	if s.file != nil {
		_ = s.file.Close() // nothing more will be read from it
	}
}

// Router finds the parts of keys, for one goroutine.
type Router struct {
	hasher hashtable.Hasher
	rows   [Parts][]uint32
}

// NewRouter returns a router that agrees with the split's writers.
func (s *Split) NewRouter() *Router {
	return &Router{hasher: hashtable.Hasher{Types: s.options.KeyTypes, Seed: uint64(s.options.Depth+1) * 0x9e3779b97f4a7c15}}
}

// Route returns the rows of each part, valid until the next call.
func (r *Router) Route(keys []*vector.Vector, rows int) *[Parts][]uint32 {
	for part := range r.rows {
		r.rows[part] = r.rows[part][:0]
	}
	for row, hash := range r.hasher.Hash(keys, rows) {
		part := hash >> (64 - partBits)
		r.rows[part] = append(r.rows[part], uint32(row))
	}
	return &r.rows
}

// Writer adds the rows of one goroutine.
type Writer struct {
	split   *Split
	router  *Router
	keys    []*vector.Vector
	buffers [Parts]*vector.Batch
	encoded []byte
}

// NewWriter returns a writer, which must be flushed.
func (s *Split) NewWriter() *Writer {
	w := &Writer{split: s, router: s.NewRouter()}
	for part := range w.buffers {
		w.buffers[part] = vector.NewBatch(s.options.Types)
	}
	return w
}

// Add copies in a batch.
func (w *Writer) Add(batch *vector.Batch) error {
	w.keys = flow.Columns(w.keys, batch, w.split.options.Keys)
	for part, rows := range w.router.Route(w.keys, batch.Rows) {
		if len(rows) == 0 {
			continue
		}
		buffer := w.buffers[part]
		if buffer.AppendSelected(batch, rows); buffer.Rows >= vector.BatchRows || dataBytes(buffer) >= pieceBytes {
			if err := w.flushPart(part); err != nil {
				return err
			}
		}
	}
	return nil
}

func dataBytes(batch *vector.Batch) int {
	size := 8 * batch.Rows * len(batch.Columns)
	for _, column := range batch.Columns {
		size += len(column.Data)
	}
	return size
}

// Flush hands over the rows that are still buffered.
func (w *Writer) Flush() error {
	for part, buffer := range w.buffers {
		if buffer.Rows > 0 {
			if err := w.flushPart(part); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) flushPart(part int) error {
	s, buffer := w.split, w.buffers[part]
	defer buffer.Reset()
	if s.memory.Used() < s.memory.Limit()/memoryShare {
		if rows := buffer.Clone(); s.memory.TryReserve(rows.Size()) {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.parts[part] = append(s.parts[part], piece{rows: rows})
			return nil
		}
	}
	w.encoded = vector.AppendBatch(w.encoded[:0], buffer)
	return s.write(part, w.encoded)
}

func (s *Split) write(part int, encoded []byte) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.file == nil {
		file, err := memory.NewSpillFile(s.options.TempDir)
		if err != nil {
			return err
		}
		s.file = file
	}
	if _, err := s.file.Write(encoded); err != nil {
		return err
	}
	s.parts[part] = append(s.parts[part], piece{offset: s.size, length: int64(len(encoded))})
	s.size += int64(len(encoded))
	return nil
}

// Read returns the rows of a part, once. Every writer must have been flushed.
func (s *Split) Read(part int) flow.Next {
	pieces := s.parts[part]
	var encoded []byte
	return func() (*vector.Batch, error) {
		if len(pieces) == 0 {
			return nil, nil
		}
		next := pieces[0]
		pieces[0], pieces = piece{}, pieces[1:]
		if next.rows != nil {
			s.memory.Release(next.rows.Size())
			return next.rows, nil
		}
		encoded = vector.Resized(encoded, int(next.length))
		if _, err := s.file.ReadAt(encoded, next.offset); err != nil {
			return nil, err
		}
		return vector.ReadBatch(encoded, s.options.Types)
	}
}
