package window

import (
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// aggregator computes an aggregate over frames. Neighbours that have the same frame share a result.
type aggregator struct {
	feeder
	state *callState
	// tree is nil unless the aggregate is associative.
	tree    *tree
	chain   chain
	chained []span
	// For frames that grow, the last of groups holds the rows of added.
	groups int
	added  span

	distinct vector.Vector
	places   []uint32
}

func (e *evaluator) newAggregator(call *callState) *aggregator {
	a := &aggregator{feeder: feeder{evaluator: e, call: call.Call}, state: call, added: span{from: -1}}
	a.restart(0)
	a.distinct.Reset(call.Result)
	if call.Func.Associative {
		a.tree = &tree{builder: feeder{evaluator: e, call: call.Call}}
	}
	return a
}

func (a *aggregator) size() int64 { return a.accumulator.Size() + a.tree.size() }

func (a *aggregator) compute(from int) error {
	if a.places = a.places[:0]; a.call.grows() {
		a.growingFrames(from)
	} else if a.chains(from) {
		a.chainedFrames(from)
	} else {
		a.slidingFrames(from)
	}
	if a.err != nil {
		return a.err
	}
	a.state.results.Gather(&a.distinct, a.places)
	return a.reserve()
}

// growingFrames serves frames that start with their partition. Each row is added once.
func (a *aggregator) growingFrames(from int) {
	// A single result is kept, since it may be that of a whole long partition.
	if a.distinct.Len() > 1 {
		a.distinct.Reset(a.call.Result)
	}
	firsts, ends, group := a.evaluator.partitions.starts, a.state.frames.end.at, []uint32{0}
	for row := from; row < len(ends) && a.err == nil; row++ {
		if frame := (span{firsts[row], ends[row]}); frame != a.added || a.distinct.Len() == 0 {
			if len(a.distinct.Data) >= vector.BatchBytes && row > from {
				return
			}
			// The end moves backwards only for a RANGE in months or days.
			if frame.from != a.added.from || frame.to < a.added.to {
				a.startGroup(frame.from)
			}
			group[0] = uint32(a.groups - 1)
			a.add(group[0], span{a.added.to, frame.to})
			a.added = frame
			a.results(group, &a.distinct)
		}
		a.places = append(a.places, uint32(a.distinct.Len()-1))
	}
}

func (a *aggregator) startGroup(position int64) {
	if a.groups >= vector.BatchRows || a.accumulator.Size() > vector.BatchBytes {
		a.restart(0)
		a.groups = 0
	}
	a.groups, a.added = a.groups+1, span{position, position}
	a.accumulator.Grow(a.groups)
}

// chains reports whether the page's frames are long enough for a chain, and can be in one.
func (a *aggregator) chains(from int) bool {
	if _, compact := a.accumulator.(function.Compact); !compact || a.call.Exclude != plan.ExcludeNoOthers {
		return false
	}
	var rows int64
	for row := from; row < a.page.Rows; row++ {
		rows += max(a.state.frames.end.at[row]-a.state.frames.start.at[row], 0)
	}
	return rows >= int64(min(minChainedRows, vector.BatchRows/4)*(a.page.Rows-from))
}

func (a *aggregator) chainedFrames(from int) {
	room := max(vector.BatchBytes/(a.widest.Load()+8)/2, 1)
	starts, ends := a.state.frames.start.at, a.state.frames.end.at
	a.chained = a.chained[:0]
	for row := from; row < a.page.Rows; row++ {
		if frame := (span{starts[row], max(starts[row], ends[row])}); row == from || frame != a.chained[len(a.chained)-1] {
			if int64(len(a.chained)) == room {
				break
			}
			a.chained = append(a.chained, frame)
		}
		a.places = append(a.places, uint32(len(a.chained)-1))
	}
	a.restart(2 * len(a.chained))
	a.distinct.Reset(a.call.Result)
	a.err = a.chain.cover(a, a.chained)
	a.results(vector.All(len(a.chained)), &a.distinct)
}

// slidingFrames makes a group of each frame. An associative aggregate takes long frames from a tree of blocks.
func (a *aggregator) slidingFrames(from int) {
	// The state of an associative aggregate holds at most one value, and that of any other may hold all of them.
	room := vector.BatchBytes / (a.widest.Load() + 8)
	a.restart(int(min(room+1, int64(a.page.Rows-from))))
	a.distinct.Reset(a.call.Result)
	var previous [3]span
	groups := 0
	for row := from; row < a.page.Rows && a.err == nil; row++ {
		if frame := a.frame(a.state, row); groups == 0 || frame != previous {
			if room <= 0 && groups > 0 {
				break
			}
			previous, groups, room = frame, groups+1, room-1
			for part, rows := range frame {
				switch {
				case rows.from == rows.to:
				case a.tree != nil:
					a.tree.cover(&a.feeder, uint32(groups-1), part, rows)
				default:
					a.add(uint32(groups-1), rows)
					room -= rows.to - rows.from
				}
			}
		}
		a.places = append(a.places, uint32(groups-1))
	}
	if a.tree != nil && a.err == nil {
		a.err = a.tree.mergeInto(a.accumulator)
	}
	a.results(vector.All(groups), &a.distinct)
}
