package extsort

import (
	"bytes"
	"os"

	"github.com/winnowdb/winnow/internal/vector"
)

// cursor walks one sorted run.
type cursor struct {
	rows *vector.Batch
	// order lists the rows not yet given out. The first taken of them are in the batch being merged.
	order []uint32
	taken int
	key   []byte
	// rank orders the runs by age, to break ties.
	rank int
	// start is where the taken rows lie in the staging batch.
	start uint32

	file   *os.File
	blocks []block
}

func (c *cursor) before(other *cursor) bool {
	order := bytes.Compare(c.key, other.key)
	return order < 0 || order == 0 && c.rank < other.rank
}

func (c *cursor) loadKey() { c.key = keysOf(c.rows).Bytes(int(c.order[c.taken])) }

// Merge gives out the sorted rows.
type Merge struct {
	sorter *Sorter
	// heap has the run with the least key on top.
	heap []*cursor

	sources      []*cursor
	place        []uint32
	encoded      []byte
	staging, out *vector.Batch
}

func newMerge(s *Sorter, cursors []*cursor) (*Merge, error) {
	m := &Merge{sorter: s, staging: vector.NewBatch(s.options.Types), out: vector.NewBatch(s.options.Types)}
	for rank, c := range cursors {
		c.rank = rank
		if err := m.refill(c); err != nil {
			return nil, err
		}
		if len(c.order) > 0 {
			m.heap = append(m.heap, c)
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.siftDown(i)
	}
	return m, nil
}

// refill reads the run's next block if it needs one.
func (m *Merge) refill(c *cursor) (err error) {
	if len(c.order) == 0 && len(c.blocks) > 0 {
		m.encoded = vector.Resized(m.encoded, c.blocks[0].length)
		if _, err = c.file.ReadAt(m.encoded, c.blocks[0].offset); err != nil {
			return err
		}
		if c.rows, err = vector.ReadBatch(m.encoded, m.sorter.stored); err != nil {
			return err
		}
		c.order, c.blocks = vector.All(c.rows.Rows), c.blocks[1:]
	}
	if len(c.order) > 0 {
		c.loadKey()
	}
	return nil
}

func (m *Merge) siftDown(i int) {
	heap, moving := m.heap, m.heap[i]
	for child := 2*i + 1; child < len(heap); child = 2*i + 1 {
		if child+1 < len(heap) && heap[child+1].before(heap[child]) {
			child++
		}
		if !heap[child].before(moving) {
			break
		}
		heap[i], i = heap[child], child
	}
	heap[i] = moving
}

// Next returns the next rows, or nil at the end. They are valid until the next call.
func (m *Merge) Next() (*vector.Batch, error) {
	if err := m.sorter.ctx.Err(); err != nil || len(m.heap) == 0 {
		return nil, err
	}
	if top := m.heap[0]; len(m.heap) == 1 {
		n := min(len(top.order), vector.BatchRows)
		m.out.Gather(&vector.Batch{Columns: top.rows.Columns[:len(m.out.Columns)]}, top.order[:n])
		top.order = top.order[n:]
	} else {
		m.pickRows()
		m.gatherRows()
	}
	top := m.heap[0]
	if err := m.refill(top); err != nil {
		return nil, err
	}
	if len(top.order) == 0 {
		m.heap[0], m.heap = m.heap[len(m.heap)-1], m.heap[:len(m.heap)-1]
	}
	if len(m.heap) > 0 {
		m.siftDown(0)
	}
	return m.out, nil
}

// pickRows notes the run of each next row. It replaces the heap's top and sifts down once for each,
// and stops early when the top run has no more rows in memory.
func (m *Merge) pickRows() {
	m.sources, m.place = m.sources[:0], m.place[:0]
	for len(m.sources) < vector.BatchRows {
		top := m.heap[0]
		m.sources, m.place = append(m.sources, top), append(m.place, uint32(top.taken))
		if top.taken++; top.taken == len(top.order) {
			return
		}
		top.loadKey()
		m.siftDown(0)
	}
}

// gatherRows copies the picked rows a run at a time, and then interleaves them.
func (m *Merge) gatherRows() {
	m.staging.Reset()
	for _, c := range m.heap {
		if c.taken > 0 {
			c.start = uint32(m.staging.Rows)
			m.staging.AppendSelected(c.rows, c.order[:c.taken])
			c.order, c.taken = c.order[c.taken:], 0
		}
	}
	for i, c := range m.sources {
		m.place[i] += c.start
	}
	m.out.Gather(m.staging, m.place)
}
