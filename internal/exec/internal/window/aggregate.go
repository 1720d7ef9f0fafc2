package window

import (
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// feeder adds rows of a chunk to the groups of an accumulator, a batch at a time.
type feeder struct {
	*chunk
	call *Call
	args vector.Batch
	// accepted is whether the call sees each row.
	accepted []bool

	accumulator  function.Accumulator
	groups, list []uint32
	gathered     vector.Batch
	err          error
}

func (c *chunk) aggregate(call *Call, out *vector.Vector) error {
	f := &feeder{chunk: c, call: call, accepted: make([]bool, c.rows.Rows)}
	f.args = vector.Batch{Columns: flow.Columns(nil, c.rows, call.Args), Rows: c.rows.Rows}
	for _, row := range call.Accepted(c.rows, new([]uint32)) {
		f.accepted[row] = true
	}
	frames := c.frames(call)
	if call.Start.Kind == plan.UnboundedPreceding && call.Exclude == plan.ExcludeNoOthers && endsRise(frames) {
		f.growingFrames(frames, out)
	} else {
		f.slidingFrames(frames, out)
	}
	return f.err
}

// endsRise fails only for a RANGE in months or days, whose edge can move backwards.
func endsRise(frames *frames) bool {
	for row := 1; row < len(frames.end); row++ {
		if frames.end[row] < frames.end[row-1] {
			return false
		}
	}
	return true
}

func (f *feeder) restart(groups int) {
	f.accumulator = f.call.NewAccumulator(f.Env, f.Types)
	f.accumulator.Grow(groups)
}

func (f *feeder) add(group uint32, rows span) {
	for row := rows.from; row < rows.to && f.err == nil; row++ {
		if f.accepted[row] {
			f.groups, f.list = append(f.groups, group), append(f.list, uint32(row))
		}
		if len(f.list) == vector.BatchRows {
			f.flush()
		}
	}
}

func (f *feeder) flush() {
	if f.err == nil && len(f.list) > 0 {
		f.gathered.Gather(&f.args, f.list)
		for _, arg := range f.gathered.Columns {
			if !f.call.Func.TakesNulls {
				arg.Nulls = arg.Nulls[:0]
			}
		}
		f.err = f.accumulator.Update(f.groups, f.gathered.Columns)
	}
	if f.groups, f.list = f.groups[:0], f.list[:0]; f.err == nil {
		f.err = f.Env.Context.Err()
	}
}

func (f *feeder) results(groups []uint32, out *vector.Vector) {
	if f.flush(); f.err != nil {
		return
	}
	before := out.Size()
	if f.err = f.accumulator.Results(groups, out); f.err == nil && len(out.Data) > 0 {
		f.err = f.reserved.Grow(max(0, out.Size()-before))
	}
}

// growingFrames serves frames that start with their partition. Each row is added once.
func (f *feeder) growingFrames(frames *frames, out *vector.Vector) {
	distinct, places := vector.New(out.Type), make([]uint32, f.rows.Rows)
	f.restart(0)
	var partitions uint32
	var added int32
	group := make([]uint32, 1)
	for row, start := range f.partitions.start {
		first := int(start) == row
		if first {
			group[0], partitions, added = partitions, partitions+1, start
			f.accumulator.Grow(int(partitions))
		}
		if first || frames.end[row] > added {
			f.add(group[0], span{added, frames.end[row]})
			if f.results(group, distinct); f.err != nil {
				return
			}
			added = max(added, frames.end[row])
		}
		places[row] = uint32(distinct.Len() - 1)
	}
	out.Gather(distinct, places)
}

// fanout is how many nodes of one level of a tree make a node of the next.
const fanout = 16

// tree holds the aggregates of aligned blocks: level i has a group for every fanout^(i+1) rows.
type tree []level

type level struct {
	blocks function.Accumulator
	// Group from[i] of blocks waits to be merged into group targets[i] of the frames.
	targets, from []uint32
}

func (f *feeder) buildTree(longest int32) (t tree) {
	for size := fanout; size*2 < int(longest) && f.err == nil; size *= fanout {
		blocks := f.rows.Rows / size
		f.restart(blocks)
		if t == nil {
			for block := range int32(blocks) {
				f.add(uint32(block), span{block * fanout, (block + 1) * fanout})
			}
			f.flush()
		} else {
			parents := make([]uint32, blocks*fanout)
			for child := range parents {
				parents[child] = uint32(child / fanout)
			}
			f.err = f.accumulator.Merge(parents, t[len(t)-1].blocks, vector.All(len(parents)))
		}
		t = append(t, level{blocks: f.accumulator})
	}
	return t
}

// addSpan covers rows with the largest blocks that fit, and adds the rows left at each end themselves.
func (f *feeder) addSpan(t tree, group uint32, rows span) {
	for depth := -1; rows.from < rows.to; depth++ {
		whole := span{(rows.from + fanout - 1) / fanout, rows.to / fanout}
		ends := [2]span{{rows.from, whole.from * fanout}, {whole.to * fanout, rows.to}}
		if depth+1 == len(t) || whole.from >= whole.to {
			ends, whole = [2]span{rows}, span{}
		}
		for _, end := range ends {
			if depth < 0 {
				f.add(group, end)
				continue
			}
			for block, l := end.from, &t[depth]; block < end.to; block++ {
				l.targets, l.from = append(l.targets, group), append(l.from, uint32(block))
			}
		}
		rows = whole
	}
}

// slidingFrames makes a group of each frame. An associative aggregate takes long frames from a tree of blocks.
func (f *feeder) slidingFrames(frames *frames, out *vector.Vector) {
	var longest int32
	for row, start := range frames.start {
		longest = max(longest, frames.end[row]-start)
	}
	var t tree
	framesAtOnce := max(1, min(vector.BatchRows, 64*vector.BatchRows/int(longest+1)))
	if f.call.Func.Associative {
		t, framesAtOnce = f.buildTree(longest), vector.BatchRows
	}
	for from := 0; from < f.rows.Rows && f.err == nil; from += framesAtOnce {
		groups := vector.All(min(framesAtOnce, f.rows.Rows-from))
		f.restart(len(groups))
		for _, group := range groups {
			for _, rows := range frames.of(from + int(group)) {
				f.addSpan(t, group, rows)
			}
		}
		for i := 0; i < len(t) && f.err == nil; i++ {
			f.err = f.accumulator.Merge(t[i].targets, t[i].blocks, t[i].from)
			t[i].targets, t[i].from = t[i].targets[:0], t[i].from[:0]
		}
		f.results(groups, out)
	}
}
