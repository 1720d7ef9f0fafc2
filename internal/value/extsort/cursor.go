package extsort

import (
	"bytes"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// source is the rest of a sorted run: some rows in memory, or blocks of a file.
type source struct {
	rows  *vector.Batch
	order []uint32

	file   *memory.SpillFile
	blocks []block
	// largest is the bytes of the rows of the largest block.
	largest int
}

func (s *source) isEmpty() bool { return len(s.order)+len(s.blocks) == 0 }

// stretch is the next rows of a run, gathered so that the merge finds them in the cache.
type stretch struct {
	rows *vector.Batch
	// keys is left empty when there is only one run.
	keys    vector.Vector
	encoder keyEncoder
	encoded []byte
	failure error
}

// stretchRows is large enough to be worth a goroutine.
var stretchRows = 4 * vector.BatchRows

func (st *stretch) fill(s *Sorter, from *source, merged bool) {
	defer pgerr.Recover(&st.failure)
	if st.rows == nil {
		st.rows, st.encoder = vector.NewBatch(s.stored), newKeyEncoder(s.keys, s.stored)
	}
	if from.rows != nil {
		fitting := vector.BatchBytes * from.rows.Rows / max(from.rows.CopiedBytes(), 1)
		taken := from.order[:min(len(from.order), stretchRows, max(fitting, 1))]
		from.order = from.order[len(taken):]
		st.rows.Gather(from.rows, taken)
	} else {
		next := from.blocks[0]
		from.blocks, st.encoded = from.blocks[1:], vector.Resized(st.encoded, next.length)
		if _, st.failure = from.file.ReadAt(st.encoded, next.offset); st.failure == nil {
			st.rows, st.failure = vector.ReadBatch(st.encoded, s.stored)
		}
	}
	if merged && st.failure == nil {
		st.encoder.encode(st.rows, &st.keys)
	}
}

// cursor walks one sorted run.
type cursor struct {
	source source
	// Of the current stretch, the rows before given are out, and those from there to taken are in the batch being merged.
	current      *stretch
	given, taken int
	key          []byte
	// rank orders the runs by age, to break ties.
	rank int
	// start is where the taken rows lie in the staging batch.
	start uint32

	// spare is being filled by another goroutine unless ready is nil.
	spare *stretch
	ready chan struct{}
}

func (c *cursor) before(other *cursor) bool {
	order := bytes.Compare(c.key, other.key)
	return order < 0 || order == 0 && c.rank < other.rank
}

// advance moves to the next stretch, and reports whether there is one.
// With ahead, another goroutine starts on the one after.
func (c *cursor) advance(s *Sorter, merged, ahead bool) (bool, error) {
	switch {
	case c.ready != nil:
		<-c.ready
		c.current, c.spare, c.ready = c.spare, c.current, nil
	case c.source.isEmpty():
		return false, nil
	default:
		c.current.fill(s, &c.source, merged)
	}
	c.given, c.taken = 0, 0
	if c.current.failure != nil {
		return false, c.current.failure
	}
	if ahead && !c.source.isEmpty() {
		spare, ready := c.spare, make(chan struct{})
		c.ready = ready
		s.reading.Go(func() error {
			defer close(ready)
			spare.fill(s, &c.source, merged)
			return nil
		})
	}
	if merged {
		c.key = c.current.keys.Bytes(0)
	}
	return true, nil
}
