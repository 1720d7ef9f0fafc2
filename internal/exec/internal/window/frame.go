package window

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func (c Call) usesFrame() bool {
	kind := c.Func.Window
	return kind == function.NotWindow || kind == function.FirstValue || kind == function.LastValue || kind == function.NthValue
}

func (c Call) usesPeers() bool {
	return c.Func.IsHypothetical() || c.usesFrame() && (c.Unit != plan.FrameRows || c.excludesPeers())
}

func (c Call) excludesPeers() bool {
	return c.Exclude == plan.ExcludeGroup || c.Exclude == plan.ExcludeTies
}

// measures reports whether a bound lies at a distance in the order's key.
func (c Call) measures(bound Bound) bool {
	return c.Unit == plan.FrameRange && (bound.Kind == plan.Preceding || bound.Kind == plan.Following)
}

// grows reports whether every frame is a prefix of its partition.
func (c Call) grows() bool {
	return c.Start.Kind == plan.UnboundedPreceding && c.Exclude == plan.ExcludeNoOthers
}

// span is the rows from up to to.
type span struct {
	from, to int64
}

// frames holds a call's frame for every row of the page.
type frames struct {
	start, end edge
}

// edge holds the first row of each frame or, for its end, the row after the last. Either may lie past the tape's end.
type edge struct {
	at []int64
	// found is where the last search ended. The next will not end far from it.
	found   int64
	scratch vector.Vector
}

func (e *evaluator) findFrames(call *callState) {
	e.findEdges(call.Call, call.Start, false, &call.frames.start)
	e.findEdges(call.Call, call.End, true, &call.frames.end)
	if call.excludesPeers() {
		e.peers.findEnds(e.tape)
	}
	// These two count from the start of a frame, and need not read to its end.
	if kind := call.Func.Window; kind != function.FirstValue && kind != function.NthValue {
		ends := call.frames.end.at
		known := e.tape.reach(slices.Max(ends))
		for row, end := range ends {
			ends[row] = min(end, known)
		}
	}
}

// frame returns the rows of a frame in order. Any of the spans may be empty.
func (e *evaluator) frame(call *callState, row int) [3]span {
	from, to, self := call.frames.start.at[row], call.frames.end.at[row], e.page.start+int64(row)
	excluded := span{self, self + 1}
	switch call.Exclude {
	case plan.ExcludeNoOthers:
		return [3]span{{from, max(from, to)}}
	case plan.ExcludeGroup, plan.ExcludeTies:
		excluded = span{e.peers.starts[row], e.peers.ends[row]}
	}
	spans := [3]span{{from, min(to, excluded.from)}, {}, {max(from, excluded.to), to}}
	if call.Exclude == plan.ExcludeTies {
		spans[1] = span{max(from, self), min(to, self+1)}
	}
	for i := range spans {
		spans[i].to = max(spans[i].from, spans[i].to)
	}
	return spans
}

func (e *evaluator) findEdges(call *Call, bound Bound, end bool, edge *edge) {
	edge.at = vector.Resized(edge.at, e.page.Rows)
	switch {
	case bound.Kind == plan.UnboundedPreceding || bound.Kind == plan.UnboundedFollowing:
		copy(edge.at, e.partitions.side(e.tape, end))
	case bound.Kind == plan.CurrentRow && call.Unit != plan.FrameRows:
		copy(edge.at, e.peers.side(e.tape, end))
	case call.measures(bound):
		e.measureEdges(bound, end, edge)
	default:
		e.countEdges(call.Unit, bound, end, edge)
	}
}

// countEdges serves ROWS and GROUPS.
func (e *evaluator) countEdges(unit plan.FrameUnit, bound Bound, end bool, edge *edge) {
	offset := min(bound.Offset, openEnd/2)
	if bound.Kind == plan.Preceding {
		offset = -offset
	}
	offset += types.BoolInt(end)
	firsts, ends := e.partitions.starts, e.partitions.findEnds(e.tape)
	for row := range edge.at {
		if unit == plan.FrameRows {
			edge.found = e.page.start + int64(row) + offset
		} else if row == 0 || e.peers.numbers[row] != e.peers.numbers[row-1] {
			edge.found = e.tape.seek(e.peers.column, e.peers.numbers[row]+offset, edge.found)
		}
		edge.at[row] = max(firsts[row], min(edge.found, ends[row]))
	}
}

// measureEdges serves a RANGE with an offset.
func (e *evaluator) measureEdges(bound Bound, end bool, edge *edge) {
	order, column := e.OrderBy[0], e.rangeColumn(bound)
	limits := vector.Canonical(e.Types[bound.Key].Bare(), e.page.Columns[bound.Edge], &edge.scratch)
	// isPast reports whether a position lies at or after the edge of a row's frame.
	isPast := func(position int64, row int) bool {
		p := e.tape.page(position)
		if p == nil {
			return true
		}
		var sign int
		switch keys, candidate := p.Columns[column], int(position-p.start); {
		case keys.IsNull(candidate):
			return !order.NullsFirst
		case keys.Kind == types.Int:
			sign = cmp.Compare(keys.Ints[candidate], limits.Ints[row])
		default:
			sign = bytes.Compare(keys.Bytes(candidate), limits.Bytes(row))
		}
		return sign == 0 && !end || sign != 0 && sign > 0 != order.Descending
	}
	firsts, ends := e.partitions.starts, e.partitions.findEnds(e.tape)
	for row := range edge.at {
		if limits.IsNull(row) {
			edge.at[row] = e.peers.side(e.tape, end)[row]
			continue
		}
		position := max(edge.found, firsts[row])
		if found, ok := e.nearEdge(column, position, span{firsts[row], ends[row]}, limits, row, end); ok {
			edge.at[row], edge.found = found, found
			continue
		}
		for position > firsts[row] && isPast(position-1, row) {
			position--
		}
		for position < ends[row] && !isPast(position, row) {
			position++
		}
		edge.at[row], edge.found = position, position
	}
}

// nearEdge is the usual case of measureEdges: keys that are integers, and an edge a little after a position on the same page.
func (e *evaluator) nearEdge(column int, position int64, partition span, limits *vector.Vector, row int, end bool) (int64, bool) {
	p := e.tape.page(position)
	if p == nil || position == p.start || limits.Kind != types.Int || p.Columns[column].HasNulls() {
		return 0, false
	}
	flip, keys := -types.BoolInt(e.OrderBy[0].Descending), p.Columns[column].Ints
	limit := limits.Ints[row] ^ flip
	isPast := func(position int64) bool {
		key := keys[position-p.start] ^ flip
		return key > limit || key == limit && !end
	}
	if position > partition.from && isPast(position-1) {
		return 0, false
	}
	for position < min(partition.to, p.end) && !isPast(position) {
		position++
	}
	return position, position < p.end
}
