package extsort

import (
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Merge gives out the sorted rows.
type Merge struct {
	sorter *Sorter
	// heap has the run with the least key on top.
	heap []*cursor
	// ahead has other goroutines prepare the next rows of each run.
	ahead bool

	sources []*cursor
	place   []uint32
	staging *vector.Batch
	out     vector.Batch
}

// newMerge gives the first columns of the runs, which have the given types.
func newMerge(s *Sorter, sources []source, columnTypes []types.Type, ahead bool) (*Merge, error) {
	m := &Merge{sorter: s, heap: make([]*cursor, len(sources)), ahead: ahead, staging: vector.NewBatch(columnTypes)}
	for rank, from := range sources {
		c := &cursor{source: from, rank: rank, current: &stretch{}, spare: &stretch{}}
		m.heap[rank] = c
		if _, err := m.advance(c); err != nil {
			return nil, err
		}
	}
	for i := len(m.heap)/2 - 1; i >= 0; i-- {
		m.siftDown(i)
	}
	return m, nil
}

func (m *Merge) advance(c *cursor) (bool, error) {
	return c.advance(m.sorter, len(m.heap) > 1, m.ahead)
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
	if err := m.refillTop(); err != nil || len(m.heap) == 0 {
		return nil, err
	}
	if top := m.heap[0]; len(m.heap) == 1 {
		top.taken = min(top.given+vector.BatchRows, top.current.rows.Rows)
		rows := top.current.rows.Slice(top.given, top.taken)
		rows.Columns, top.given = rows.Columns[:len(m.staging.Columns)], top.taken
		return rows, nil
	}
	m.pickRows()
	m.gatherRows()
	return &m.out, nil
}

// refillTop moves the top run on if it has given out its stretch. No other can have.
func (m *Merge) refillTop() error {
	if err := m.sorter.ctx.Err(); err != nil || len(m.heap) == 0 || m.heap[0].given < m.heap[0].current.rows.Rows {
		return err
	}
	more, err := m.advance(m.heap[0])
	if !more {
		m.heap[0], m.heap = m.heap[len(m.heap)-1], m.heap[:len(m.heap)-1]
	}
	if len(m.heap) > 0 {
		m.siftDown(0)
	}
	return err
}

// pickRows notes the run of each next row. It replaces the heap's top and sifts down once for each,
// and stops early at the end of the top run's stretch.
func (m *Merge) pickRows() {
	m.sources, m.place = m.sources[:0], m.place[:0]
	for range vector.BatchRows {
		top := m.heap[0]
		m.sources, m.place = append(m.sources, top), append(m.place, uint32(top.taken-top.given))
		if top.taken++; top.taken == top.current.rows.Rows {
			return
		}
		top.key = top.current.keys.Bytes(top.taken)
		m.siftDown(0)
	}
}

// gatherRows copies the picked rows a run at a time, and then interleaves them.
func (m *Merge) gatherRows() {
	m.staging.Reset()
	for _, c := range m.heap {
		if c.taken > c.given {
			c.start = uint32(m.staging.Rows)
			m.staging.AppendSelected(c.current.rows, vector.All(c.taken)[c.given:])
			c.given = c.taken
		}
	}
	for i, c := range m.sources {
		m.place[i] += c.start
	}
	m.out.Gather(m.staging, m.place)
}
