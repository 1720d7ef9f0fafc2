package window

import (
	"maps"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// fanout is how many nodes of one level of a tree make a node of the next.
	fanout = 16
	// slabNodes is how many neighbouring nodes share an accumulator.
	slabNodes = 256
	// The nodes of the first cheapLevels are many and quickly made again, so they are dropped when they fill a batch's bytes.
	cheapLevels = 2
)

// tree holds the aggregates of aligned blocks of the tape: level i has a node for every fanout^(i+1) rows.
// A node is computed when a frame first covers it.
type tree struct {
	builder feeder
	slabs   map[slabKey]*slab
	// wanted lists the slabs that have nodes to merge.
	wanted []*slab
	bytes  int64

	// The middle of a span is its nodes of the first level, which neighbouring frames mostly share. Each has a group
	// of middles, and latest has the last one for each span of a frame.
	middles function.Accumulator
	count   int
	latest  [3]middle
	// Group from[i] of middles waits to be merged into group targets[i] of the frames.
	targets, from []uint32
}

type middle struct {
	nodes span
	group uint32
}

type slabKey struct {
	level  int
	number int64
}

type slab struct {
	nodes function.Accumulator
	built [slabNodes]bool
	// Node from[i] waits to be merged into group targets[i] of the middles.
	targets, from []uint32
}

func (t *tree) size() int64 {
	if t == nil {
		return 0
	}
	return t.bytes
}

// divide returns the nodes of the next level that lie within some of one level, and those that are left at each end.
func divide(nodes span) (whole span, ends [2]span) {
	if nodes.to-nodes.from <= 2*fanout {
		return span{}, [2]span{nodes}
	}
	whole = span{(nodes.from + fanout - 1) / fanout, nodes.to / fanout}
	return whole, [2]span{{nodes.from, whole.from * fanout}, {whole.to * fanout, nodes.to}}
}

// cover gives a group of the frames the middle of one of its spans, and the rows left at each end themselves.
func (t *tree) cover(frames *feeder, group uint32, part int, rows span) {
	if rows.to-rows.from <= 2*fanout {
		frames.add(group, rows)
		return
	}
	nodes, ends := divide(rows)
	frames.add(group, ends[0])
	frames.add(group, ends[1])
	if nodes != t.latest[part].nodes {
		t.latest[part] = middle{nodes, t.addMiddle(nodes)}
	}
	t.targets, t.from = append(t.targets, group), append(t.from, t.latest[part].group)
}

// addMiddle makes a group of the largest nodes that fit.
func (t *tree) addMiddle(nodes span) (group uint32) {
	if t.count == 0 {
		t.middles = t.builder.call.NewAccumulator(t.builder.Env, t.builder.Types)
	}
	group, t.count = uint32(t.count), t.count+1
	t.middles.Grow(t.count)
	for level, width := 0, int64(fanout); nodes.from < nodes.to; level, width = level+1, width*fanout {
		var ends [2]span
		nodes, ends = divide(nodes)
		t.want(level, width, group, ends[0])
		t.want(level, width, group, ends[1])
	}
	return group
}

// want notes some nodes, of width rows each, to be merged into a middle.
func (t *tree) want(level int, width int64, group uint32, nodes span) {
	var s *slab
	for node := nodes.from; node < nodes.to; node++ {
		place := uint32(node % slabNodes)
		if s == nil || place == 0 {
			if s = t.slab(slabKey{level, node / slabNodes}); len(s.from) == 0 {
				t.wanted = append(t.wanted, s)
			}
		}
		if !s.built[place] {
			if t.builder.accumulator != s.nodes {
				t.builder.flush()
				t.builder.accumulator = s.nodes
			}
			t.builder.add(place, span{node * width, (node + 1) * width})
			s.built[place] = true
		}
		s.targets, s.from = append(s.targets, group), append(s.from, place)
	}
}

func (t *tree) slab(key slabKey) *slab {
	s := t.slabs[key]
	if s == nil {
		if t.slabs == nil {
			t.slabs = map[slabKey]*slab{}
		}
		s = &slab{nodes: t.builder.call.NewAccumulator(t.builder.Env, t.builder.Types)}
		s.nodes.Grow(slabNodes)
		t.slabs[key] = s
	}
	return s
}

// mergeInto merges the nodes that cover has noted.
func (t *tree) mergeInto(frames function.Accumulator) error {
	if t.builder.flush(); t.builder.err != nil || t.count == 0 {
		return t.builder.err
	}
	for _, s := range t.wanted {
		if err := t.middles.Merge(s.targets, s.nodes, s.from); err != nil {
			return err
		}
		s.targets, s.from = nil, nil
	}
	if err := frames.Merge(t.targets, t.middles, t.from); err != nil {
		return err
	}
	t.wanted, t.targets, t.from, t.count, t.latest = t.wanted[:0], t.targets[:0], t.from[:0], 0, [3]middle{}
	t.dropCheapNodes()
	return nil
}

func (t *tree) dropCheapNodes() {
	t.bytes = 0
	var cheap int64
	for key, s := range t.slabs {
		if t.bytes += s.nodes.Size(); key.level < cheapLevels {
			cheap += s.nodes.Size()
		}
	}
	if cheap > vector.BatchBytes {
		maps.DeleteFunc(t.slabs, func(key slabKey, _ *slab) bool { return key.level < cheapLevels })
		t.bytes -= cheap
	}
}
