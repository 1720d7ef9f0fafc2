package shred

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// What lies past these limits is not listed, and is read from the document.
const (
	maxDepth    = 16
	maxKeyBytes = 128
	// maxRareKeys is how many keys an object may have besides its common ones. With more they are taken to be data.
	maxRareKeys = 96
)

const (
	// A path is rare if it is in fewer than one in rareShare rows. A leaf takes time and room for every row,
	// so only the commonest maxRarePaths of those get leaves.
	rareShare    = 64
	maxRarePaths = 128
	// Values that are longer than this on average, and most of their documents, are not stored twice.
	bulkyBytes = 256
)

// Shredded is some rows taken apart. It is valid while they are.
type Shredded struct {
	// Shape is complete once Each has returned.
	Shape  *Shape
	wholes *vector.Vector
	nodes  []*node
	// elementRoom is how many more distinct elements the arrays may have.
	elementRoom int
	keys        ElementKeys
	dense       vector.Vector
}

// node gathers the values at one path.
type node struct {
	*Shape
	path    Path
	members []*node
	// rare counts the members that the survey did not find.
	rare int
	// rows, classes and words have an entry for each value. The word of a string is its span in text, and that of an Other its span in others.
	rows    []uint32
	classes []Class
	words   []int64
	// times and scales have an entry for each value that has one.
	times        []int64
	scales       []uint8
	text, others []byte
	lists        lists
}

// Shred takes apart a column of a type that Splits.
func Shred(wholes *vector.Vector) *Shredded {
	s := &Shredded{wholes: wholes, elementRoom: elementRoom(wholes.Len())}
	isArray, common, sampled := wholes.Type.IsArray(), &Shape{}, 0
	if !isArray {
		common, sampled = commonPaths(wholes)
	}
	root := s.adopt(common, nil, max(1, sampled))
	for row := range wholes.Spans {
		switch {
		case wholes.IsNull(row):
		case isArray:
			root.note(uint32(row), List, 0)
			s.list(root, uint32(row), wholes.Bytes(row))
		default:
			s.add(root, uint32(row), wholes.Bytes(row))
		}
	}
	s.nodes = s.nodes[:0]
	s.settle(root)
	s.Shape = root.Shape
	return s
}

// adopt makes the nodes of some surveyed paths.
func (s *Shredded) adopt(surveyed *Shape, path Path, sampled int) *node {
	expected := s.wholes.Len() * int(surveyed.Counts[Object]) / sampled
	n := s.newNode(path)
	n.rows, n.classes, n.words = make([]uint32, 0, expected), make([]Class, 0, expected), make([]int64, 0, expected)
	for _, member := range surveyed.Members {
		n.members = append(n.members, s.adopt(member, path.To(member.Key), sampled))
	}
	return n
}

func (s *Shredded) newNode(path Path) *node {
	n := &node{Shape: &Shape{}, path: path}
	if len(path) > 0 {
		n.Key = path[len(path)-1]
	}
	s.nodes = append(s.nodes, n)
	return n
}

func (n *node) note(row uint32, class Class, word int64) {
	n.Counts[class]++
	n.rows, n.classes, n.words = append(n.rows, row), append(n.classes, class), append(n.words, word)
}

// keep appends a value to a buffer, which it doubles when it is full, and returns its span.
func keep(buffer *[]byte, value []byte) int64 {
	start := len(*buffer)
	*buffer = vector.Resized(*buffer, start+len(value))
	copy((*buffer)[start:], value)
	return int64(vector.NewSpan(start, len(value)))
}

func (s *Shredded) add(n *node, row uint32, v jsonb.Value) {
	found := classify(v)
	switch found.class {
	case UTCTime, ZonedTime, LocalTime:
		n.times = append(n.times, found.word)
		fallthrough
	case Text:
		found.word = keep(&n.text, v.Bytes())
	case Fraction:
		n.scales = append(n.scales, found.scale)
	case List, Nested:
		s.list(n, row, v)
		fallthrough
	case Number:
		found.word = keep(&n.others, v)
	case Object:
		s.addMembers(n, row, v)
	}
	n.note(row, found.class, found.word)
}

func (s *Shredded) addMembers(n *node, row uint32, object jsonb.Value) {
	next := 0
	for i := range object.Len() {
		key, value := object.Member(i)
		if next == len(n.members) || n.members[next].Key != string(key) {
			var listed bool
			if next, listed = s.findMember(n, next, key); !listed {
				continue
			}
		}
		s.add(n.members[next], row, value)
		next++
	}
}

// findMember returns the place of a key, which is not before from, and lists it if there is room. Room never comes back,
// so a path that is listed has all its values.
func (s *Shredded) findMember(n *node, from int, key []byte) (at int, listed bool) {
	at = from
	for end := len(n.members); at < end; {
		middle := (at + end) / 2
		if known := n.members[middle].Key; len(known) < len(key) || len(known) == len(key) && known < string(key) {
			at = middle + 1
		} else {
			end = middle
		}
	}
	switch {
	case at < len(n.members) && n.members[at].Key == string(key):
	case len(s.nodes) >= maxPaths || n.rare == maxRareKeys || len(n.path) == maxDepth || len(key) > maxKeyBytes:
		n.Open = true
		return at, false
	default:
		n.members, n.rare = slices.Insert(n.members, at, s.newNode(n.path.To(string(key)))), n.rare+1
	}
	return at, true
}

func (s *Shredded) isRare(n *node) bool { return len(n.rows)*rareShare < s.wholes.Len() }

// settle completes the shapes, without the keys that have turned out to be data.
func (s *Shredded) settle(n *node) {
	s.nodes = append(s.nodes, n)
	for _, member := range n.members {
		if n.rare < maxRareKeys || !n.Open || len(member.rows) > 1 && !s.isRare(member) {
			n.Members = append(n.Members, member.Shape)
			s.settle(member)
		}
	}
	n.encloseNumbers()
}

// encloseNumbers notes the ranges that plans rely on, whether or not their leaves are kept.
func (n *node) encloseNumbers() {
	if len(n.scales) > 0 {
		n.Ranges = append(n.Ranges, Range{Scale, types.IntValue(int64(slices.Min(n.scales))), types.IntValue(int64(slices.Max(n.scales)))})
	}
	if n.Counts[Whole] == 0 {
		return
	}
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for i, word := range n.words {
		if n.classes[i] == Whole {
			low, high = min(low, word), max(high, word)
		}
	}
	n.Ranges = append(n.Ranges, Range{Integer, types.IntValue(low), types.IntValue(high)})
}

// Part is the values of one leaf. It is valid until the next is made.
type Part struct {
	Leaf
	// Values has one for each row or, if Counts is set, each distinct one, which that many rows have.
	Values *vector.Vector
	Counts []uint32
	// Lists is set for Elements, whose Values are distinct.
	Lists *Lists

	shape *Shape
}

// Enclose notes the bounds of the part in its shape.
func (p *Part) Enclose(low, high types.Value) {
	if _, known := p.shape.Range(p.Form); !known && p.Form != Other {
		p.shape.Ranges = append(p.shape.Ranges, Range{p.Form, low, high})
	}
}

// Each makes the leaves that are worth keeping, one at a time. The shape gives any other of a listed path, or the document does.
func (s *Shredded) Each(visit func(*Part) error) error {
	slices.SortStableFunc(s.nodes, func(a, b *node) int { return cmp.Compare(len(b.rows), len(a.rows)) })
	rare := 0
	for _, n := range s.nodes {
		if rare += int(types.BoolInt(s.isRare(n))); rare > maxRarePaths {
			break
		}
		for form := range Holds {
			if !s.isWorthKeeping(n, form) {
				continue
			}
			part := &Part{Leaf: Leaf{Path: n.path, Form: form}, shape: n.Shape}
			if n.Stored |= 1 << form; form == Elements {
				n.lists.describe(part, ElementType(s.wholes.Type))
			} else {
				part.Values = s.spread(n, form)
			}
			if err := visit(part); err != nil {
				return err
			}
		}
		*n = node{Shape: n.Shape}
	}
	return nil
}

func (s *Shredded) isWorthKeeping(n *node, form Form) bool {
	if _, constant := n.Constant(Leaf{Form: form}, int64(s.wholes.Len())); constant {
		return false
	}
	bulky := func(values []byte) bool {
		return int64(len(values)) > bulkyBytes*n.Count(form.Classes()) && 2*len(values) > len(s.wholes.Data)
	}
	switch form {
	case String:
		return !bulky(n.text)
	case Other:
		return len(n.path) > 0 && !bulky(n.others)
	case Elements:
		return !n.lists.abandoned
	}
	return form != Members
}

// spread returns a leaf's value for every row.
func (s *Shredded) spread(n *node, form Form) *vector.Vector {
	v, rows, classes := &s.dense, s.wholes.Len(), form.Classes()
	v.Reset(form.Type())
	v.Resize(rows)
	if n.Count(classes) < int64(rows) {
		clear(v.Ints)
		clear(v.Floats)
		clear(v.Spans)
		v.Nulls = vector.Resized(v.Nulls, rows)
		for row := range v.Nulls {
			v.Nulls[row] = true
		}
		for i, row := range n.rows {
			v.Nulls[row] = !classes.Has(n.classes[i])
		}
	}
	extra := 0
	for i, row := range n.rows {
		class := n.classes[i]
		switch {
		case !classes.Has(class):
			if (form == Instant || form == Local) && class != Text && Strings.Has(class) {
				extra++
			}
		case v.Kind == types.Bytes:
			v.Spans[row] = vector.Span(n.words[i])
		case form == Float:
			v.Floats[row] = math.Float64frombits(uint64(n.words[i]))
		case form == Kind:
			v.Ints[row] = int64(class)
		case form == Scale:
			v.Ints[row], extra = int64(n.scales[extra]), extra+1
		case form == Instant || form == Local:
			v.Ints[row], extra = n.times[extra], extra+1
		default:
			v.Ints[row] = n.words[i]
		}
	}
	switch form {
	case String:
		v.Borrow(n.text)
	case Other:
		v.Borrow(n.others)
	}
	return v
}
