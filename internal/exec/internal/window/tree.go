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
}

type slabKey struct {
	level  int
	number int64
}

type slab struct {
	nodes function.Accumulator
	built [slabNodes]bool
	// Node from[i] waits to be merged into group targets[i] of the frames.
	targets, from []uint32
}

func (t *tree) size() int64 {
	if t == nil {
		return 0
	}
	return t.bytes
}

// cover gives a group of the frames the largest blocks that fit in some rows, and the rows left at each end themselves.
func (t *tree) cover(frames *feeder, group uint32, rows span) {
	for level, width := -1, int64(1); rows.from < rows.to; level, width = level+1, width*fanout {
		whole := span{(rows.from + fanout - 1) / fanout, rows.to / fanout}
		ends := [2]span{{rows.from, whole.from * fanout}, {whole.to * fanout, rows.to}}
		if rows.to-rows.from <= 2*fanout {
			ends, whole = [2]span{rows}, span{}
		}
		for _, end := range ends {
			if level < 0 {
				frames.add(group, end)
			} else {
				t.want(level, width, group, end)
			}
		}
		rows = whole
	}
}

// want notes some nodes, of width rows each, to be merged into a group.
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
	if t.builder.flush(); t.builder.err != nil {
		return t.builder.err
	}
	for _, s := range t.wanted {
		if err := frames.Merge(s.targets, s.nodes, s.from); err != nil {
			return err
		}
		s.targets, s.from = nil, nil
	}
	t.wanted, t.bytes = t.wanted[:0], 0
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
	return nil
}
