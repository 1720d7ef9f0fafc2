package window

import (
	"bytes"
	"cmp"
	"sort"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// span is the rows from up to to.
type span struct {
	from, to int32
}

// frames holds the frame of every row of a chunk.
type frames struct {
	runs
	exclude plan.FrameExclusion
	peers   runs
}

func (c *chunk) frames(call *Call) *frames {
	return &frames{runs: runs{c.edges(call.Unit, call.Start, false), c.edges(call.Unit, call.End, true)}, exclude: call.Exclude, peers: c.peers}
}

// of returns the rows of a frame in order. Any of the spans may be empty.
func (f *frames) of(row int) [3]span {
	from, to, self := f.start[row], f.end[row], int32(row)
	excluded := span{self, self + 1}
	switch f.exclude {
	case plan.ExcludeNoOthers:
		return [3]span{{from, max(from, to)}}
	case plan.ExcludeGroup, plan.ExcludeTies:
		excluded = span{f.peers.start[row], f.peers.end[row]}
	}
	spans := [3]span{{from, min(to, excluded.from)}, {}, {max(from, excluded.to), to}}
	if f.exclude == plan.ExcludeTies {
		spans[1] = span{max(from, self), min(to, self+1)}
	}
	for i := range spans {
		spans[i].to = max(spans[i].from, spans[i].to)
	}
	return spans
}

func (r runs) side(end bool) []int32 {
	if end {
		return r.end
	}
	return r.start
}

// edges returns the first row of each frame or, for its end, the row after the last.
func (c *chunk) edges(unit plan.FrameUnit, bound Bound, end bool) []int32 {
	switch {
	case bound.Kind == plan.UnboundedPreceding:
		return c.partitions.start
	case bound.Kind == plan.UnboundedFollowing:
		return c.partitions.end
	case bound.Kind == plan.CurrentRow && unit != plan.FrameRows:
		return c.peers.side(end)
	case unit == plan.FrameRange:
		return c.rangeEdges(bound, end)
	}
	offset := min(bound.Offset, int64(c.rows.Rows))
	if bound.Kind == plan.Preceding {
		offset = -offset
	}
	offset += types.BoolInt(end)

	// units lists the first row of each thing that the offset counts, and lastly the end of the chunk.
	var units []int32
	for row, start := range c.peers.start {
		if unit == plan.FrameRows || start == int32(row) {
			units = append(units, int32(row))
		}
	}
	units = append(units, int32(c.rows.Rows))
	edges, current := make([]int32, c.rows.Rows), 0
	for row := range edges {
		if units[current+1] == int32(row) {
			current++
		}
		edge := units[max(0, min(int64(current)+offset, int64(len(units)-1)))]
		edges[row] = max(c.partitions.start[row], min(edge, c.partitions.end[row]))
	}
	return edges
}

func (c *chunk) rangeEdges(bound Bound, end bool) []int32 {
	t, order := c.Types[bound.Key].Bare(), c.OrderBy[0]
	keys := vector.Canonical(t, c.rows.Columns[bound.Key], &vector.Vector{})
	limits := vector.Canonical(t, c.rows.Columns[bound.Edge], &vector.Vector{})
	// isPast reports whether a candidate lies at or after the edge of a row's frame.
	isPast := func(candidate, row int) bool {
		var sign int
		switch {
		case keys.IsNull(candidate):
			return !order.NullsFirst
		case keys.Kind == types.Int:
			sign = cmp.Compare(keys.Ints[candidate], limits.Ints[row])
		default:
			sign = bytes.Compare(keys.Bytes(candidate), limits.Bytes(row))
		}
		return sign == 0 && !end || sign != 0 && sign > 0 != order.Descending
	}
	edges := make([]int32, c.rows.Rows)
	for row := range edges {
		if limits.IsNull(row) {
			edges[row] = c.peers.side(end)[row]
			continue
		}
		first, size := int(c.partitions.start[row]), int(c.partitions.end[row]-c.partitions.start[row])
		edges[row] = int32(first + sort.Search(size, func(i int) bool { return isPast(first+i, row) }))
	}
	return edges
}
