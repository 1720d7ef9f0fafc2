package window

import (
	"slices"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// marker adds to the sorted rows the columns by which positions are found: the number of each row's partition,
// that of its group of peers, and the canonical form of the key of each RANGE.
type marker struct {
	*Spec
	sorted            flow.Next
	types             []types.Type
	partitions, peers numbering
	// rangeKeys lists the columns whose canonical forms follow the numbers.
	rangeKeys []int
	// widest is the longest argument of an aggregate so far.
	widest atomic.Int64

	canonical, views []vector.Vector
	out              vector.Batch
}

// numbering numbers, from 1, the runs of rows that are equal in some keys.
type numbering struct {
	keys []int
	// column is where the numbers go.
	column int
	// number is that of the latest row.
	number  int64
	runs    vector.Runs
	numbers vector.Vector
}

func newMarker(s *Spec, sorted flow.Next) *marker {
	m := &marker{Spec: s, sorted: sorted, types: append(slices.Clone(s.Types), types.Int8, types.Int8)}
	m.partitions, m.peers = numbering{keys: s.PartitionBy, column: len(s.Types)}, numbering{column: len(s.Types) + 1}
	if slices.ContainsFunc(s.Calls, Call.usesPeers) {
		for _, key := range s.OrderBy {
			m.peers.keys = append(m.peers.keys, key.Column)
		}
	}
	for _, call := range s.Calls {
		for _, bound := range []Bound{call.Start, call.End} {
			if !call.measures(bound) || slices.Contains(m.rangeKeys, bound.Key) {
				continue
			}
			form := types.Bytea
			if vector.CanonicalKind(s.Types[bound.Key].Bare()) == types.Int {
				form = types.Int8
			}
			m.rangeKeys, m.types = append(m.rangeKeys, bound.Key), append(m.types, form)
		}
	}
	m.canonical, m.views = make([]vector.Vector, len(m.rangeKeys)), make([]vector.Vector, len(m.rangeKeys))
	return m
}

// rangeColumn returns the position of the canonical form of a bound's key.
func (m *marker) rangeColumn(bound Bound) int {
	return m.peers.column + 1 + slices.Index(m.rangeKeys, bound.Key)
}

func (m *marker) next() (*vector.Batch, error) {
	batch, err := m.sorted()
	if batch == nil || err != nil {
		return nil, err
	}
	partitions := m.partitions.findStarts(m.Types, batch, nil)
	m.peers.findStarts(m.Types, batch, partitions)
	m.out.Columns, m.out.Rows = append(append(m.out.Columns[:0], batch.Columns...), m.partitions.count(), m.peers.count()), batch.Rows
	for i, key := range m.rangeKeys {
		m.views[i] = vector.Canonical(m.Types[key].Bare(), batch.Columns[key], &m.canonical[i]).Slice(0, batch.Rows)
		m.views[i].Type = m.types[len(m.out.Columns)]
		m.out.Columns = append(m.out.Columns, &m.views[i])
	}
	widest := m.widest.Load()
	for _, call := range m.Calls {
		for i := 0; i < len(call.Args) && !call.Func.IsWindow(); i++ {
			for _, span := range batch.Columns[call.Args[i]].Spans {
				widest = max(widest, int64(span.Len()))
			}
		}
	}
	m.widest.Store(widest)
	return &m.out, nil
}

// findStarts returns 1 for each row that starts a run, which all that start one of within do.
func (n *numbering) findStarts(columnTypes []types.Type, batch *vector.Batch, within []int64) []int64 {
	n.numbers.Reset(types.Int8)
	n.numbers.Resize(batch.Rows)
	starts := n.numbers.Ints
	clear(starts[copy(starts, within):])
	n.runs.MarkStarts(batch, columnTypes, n.keys, starts)
	return starts
}

// count turns the starts into numbers.
func (n *numbering) count() *vector.Vector {
	number := n.number
	for row, start := range n.numbers.Ints {
		number += start
		n.numbers.Ints[row] = number
	}
	n.number = number
	return &n.numbers
}
