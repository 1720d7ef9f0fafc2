package shred

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// maxListedBytes is the longest key of an element that has a list.
const maxListedBytes = 256

// IsListed reports whether lists know of an element with this key.
func IsListed(key string) bool { return len(key) <= maxListedBytes }

// Lists says which rows hold each element of the arrays at a path.
type Lists struct {
	// Keys has those of the distinct elements. The rows of element i, in order, are Rows[Starts[i]:Starts[i+1]].
	Keys         []string
	Starts, Rows []uint32
	// Holders counts the rows that have any.
	Holders int
}

// lists gathers them.
type lists struct {
	// abandoned says that there were too many elements.
	abandoned bool
	numbers   map[string]uint32
	keys      []string
	// counts and lastRows are by the number of an element.
	counts, lastRows []uint32
	// held and rows have an entry for each element of each row.
	held, rows []uint32
}

func (s *Shredded) list(n *node, row uint32, array []byte) {
	l := &n.lists
	if l.abandoned {
		return
	}
	for key := range s.keys.Of(s.wholes.Type, array) {
		number, known := l.numbers[string(key)]
		switch {
		case known && l.lastRows[number] == row, len(key) > maxListedBytes:
			continue
		case !known:
			if s.makeElementRoom(); l.abandoned {
				return
			}
			number, s.elementRoom = l.addKey(string(key)), s.elementRoom-1
		}
		l.counts[number], l.lastRows[number] = l.counts[number]+1, row
		l.held, l.rows = append(memory.Grow(l.held, 1), number), append(memory.Grow(l.rows, 1), row)
	}
}

func (l *lists) addKey(key string) (number uint32) {
	if l.numbers == nil {
		l.numbers = map[string]uint32{}
	}
	number = uint32(len(l.keys))
	l.numbers[key], l.keys, l.counts, l.lastRows = number, append(l.keys, key), append(l.counts, 0), append(l.lastRows, 0)
	return number
}

// makeElementRoom gives up the path with the most distinct elements, once there is no room for another.
func (s *Shredded) makeElementRoom() {
	if s.elementRoom == 0 {
		largest := slices.MaxFunc(s.nodes, func(a, b *node) int { return len(a.lists.keys) - len(b.lists.keys) })
		s.elementRoom, largest.lists = len(largest.lists.keys), lists{abandoned: true}
	}
}

func (l *lists) describe(part *Part, element types.Type) {
	sorted := &Lists{Keys: l.keys, Starts: make([]uint32, len(l.keys)+1), Rows: make([]uint32, len(l.rows))}
	part.Values, part.Counts, part.Lists = vector.New(element), l.counts, sorted
	for number, key := range l.keys {
		part.Values.AppendValue(types.FromKey(element, key))
		sorted.Starts[number+1] = sorted.Starts[number] + l.counts[number]
	}
	next := slices.Clone(sorted.Starts)
	for i, number := range l.held {
		sorted.Rows[next[number]] = l.rows[i]
		if next[number]++; i == 0 || l.rows[i] != l.rows[i-1] {
			sorted.Holders++
		}
	}
	if len(l.keys) > 0 {
		part.Enclose(types.BytesValue(slices.Min(l.keys)), types.BytesValue(slices.Max(l.keys)))
	}
}

// ElementsIn returns the Elements at the path in some rows, or nil if they are too many.
func (p Path) ElementsIn(wholes *vector.Vector) *Part {
	n, part := &node{}, &Part{Leaf: Leaf{Path: p, Form: Elements}, shape: &Shape{}}
	s := &Shredded{wholes: wholes, nodes: []*node{n}, elementRoom: elementRoom(wholes.Len())}
	for row := range wholes.Spans {
		if v := p.in(wholes, row); len(v) > 0 {
			s.list(n, uint32(row), v)
		}
	}
	if n.lists.abandoned {
		return nil
	}
	n.lists.describe(part, ElementType(wholes.Type))
	return part
}

// elementRoom returns how many distinct elements the arrays of some rows may have.
func elementRoom(rows int) int { return 2*rows + 4096 }
