package spill

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// PartBits is how many bits of the hash choose a part.
	PartBits = 6
	// Parts is how many ways rows are split.
	Parts = 1 << PartBits
	// MaxDepth bounds how often a part is split again. Rows that still do not fit share a key, so no split helps.
	MaxDepth = 3

	// A writer gathers a block for each part. Those of all writers may take the inverse of writersShare of the budget.
	minGatheredBytes, maxGatheredBytes = 2 << 10, 64 << 10
	writersShare                       = 16
	// splitShare is the inverse of the share of the budget that the parts of one split may hold.
	splitShare = 8
)

// Options describes a split. Two with the same KeyTypes and Depth put equal keys in the same part.
type Options struct {
	Types    []types.Type
	Keys     []int
	KeyTypes []types.Type
	// Depth is how many splits the rows have already been through.
	Depth int
	// Writers is how many the operator may have at once, in all its splits.
	Writers int
	// Recycles is as for [Store.Recycling].
	Recycles bool
	Memory   *memory.Budget
	TempDir  string
}

// Split divides rows by the hash of a key, so that a join or a grouping can take them a part at a time.
// The rows that one writer gives to a part keep their order.
type Split struct {
	options Options
	store   *Store
	parts   [Parts]*Buffer
	// gathering is for the blocks that writers have not yet handed over.
	gathering *memory.Budget
}

// New returns an empty split. It must be closed.
func New(options Options) *Split {
	s := &Split{options: options, store: NewStore(options.Memory, options.TempDir), gathering: options.Memory.Child()}
	s.store.share, s.store.recycles = splitShare, options.Recycles
	for part := range s.parts {
		s.parts[part] = s.store.NewBuffer(options.Types)
	}
	return s
}

// Close frees the memory and the file.
func (s *Split) Close() {
	s.store.Close()
	s.gathering.Close()
}

// Part returns the rows of a part. Every writer must have been flushed.
func (s *Split) Part(part int) *Buffer { return s.parts[part] }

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
		part := hash >> (64 - PartBits)
		r.rows[part] = append(r.rows[part], uint32(row))
	}
	return &r.rows
}

// Writer adds the rows of one goroutine.
type Writer struct {
	split      *Split
	router     *Router
	keys       []*vector.Vector
	gathered   [Parts]*vector.Batch
	blockBytes int
	reserved   memory.Reservation
}

// NewWriter returns a writer, which must be flushed.
func (s *Split) NewWriter() *Writer {
	w := &Writer{split: s, router: s.NewRouter(), reserved: s.gathering.NewReservation()}
	// A vector that grows by doubling holds up to twice its values.
	const bytesPerBlockByte = 2 * Parts
	share := s.gathering.Limit() / writersShare / int64(max(1, s.options.Writers))
	w.blockBytes = int(max(minGatheredBytes, min(share/bytesPerBlockByte, maxGatheredBytes)))
	for !w.reserved.TryResize(int64(w.blockBytes)*bytesPerBlockByte) && w.blockBytes > minGatheredBytes {
		w.blockBytes /= 2
	}
	return w
}

// Add copies in a batch.
func (w *Writer) Add(batch *vector.Batch) error { return batch.EachPiece(vector.BatchBytes, w.add) }

func (w *Writer) add(batch *vector.Batch) error {
	w.keys = flow.Columns(w.keys, batch, w.split.options.Keys)
	for part, rows := range w.router.Route(w.keys, batch.Rows) {
		if len(rows) == 0 {
			continue
		}
		if w.gathered[part] == nil {
			w.gathered[part] = vector.NewBatch(w.split.options.Types)
		}
		block := w.gathered[part]
		if block.AppendSelected(batch, rows); block.Rows >= vector.BatchRows || block.CopiedBytes() >= w.blockBytes {
			if err := w.flushPart(part); err != nil {
				return err
			}
		}
	}
	return nil
}

// Flush hands over the rows that are still gathered. No more may be added.
func (w *Writer) Flush() error {
	defer w.reserved.Release()
	for part, block := range w.gathered {
		if block != nil && block.Rows > 0 {
			if err := w.flushPart(part); err != nil {
				return err
			}
		}
		w.gathered[part] = nil
	}
	return nil
}

func (w *Writer) flushPart(part int) error {
	block := w.gathered[part]
	defer block.Reset()
	if block.CopiedBytes() > 2*w.blockBytes {
		w.gathered[part] = nil // a wide row would leave its room behind in every part
	}
	return w.split.parts[part].put(block, false)
}
