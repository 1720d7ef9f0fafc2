package shred

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Shape says what some rows have at a path, and below it. It does not change once it is shared. A nil Shape proves nothing.
type Shape struct {
	// Key is the last step of the path.
	Key string
	// Counts has the rows of each class. The path is missing in the rest.
	Counts [classCount]uint32
	// Vague says that the counts are only 1 for a class that some row may have, which is all that another writer's footer tells.
	Vague bool
	// Members are in the order of jsonb's keys. Open says that some object has a key that is not among them.
	Members []*Shape
	Open    bool
	// Stored has a bit for each form that was kept of these rows.
	Stored uint16
	Ranges []Range
}

// Range encloses the values of a leaf. Those of Elements are the keys that are short enough to be listed.
type Range struct {
	Form     Form
	Min, Max types.Value
}

// maxPaths is the most that a shape lists.
const maxPaths = 512

func compareKeys(a, b string) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return strings.Compare(a, b)
}

// nowhere is the shape of a path that is known to be missing in every row.
var nowhere = &Shape{}

// Find returns the shape at a path, or nil if that is not known.
func (s *Shape) Find(path Path) *Shape {
	for _, key := range path {
		if s == nil {
			break
		}
		i, found := slices.BinarySearchFunc(s.Members, key, func(member *Shape, key string) int { return compareKeys(member.Key, key) })
		switch {
		case found:
			s = s.Members[i]
		case s.Open:
			s = nil
		default:
			s = nowhere
		}
	}
	return s
}

// Classes returns those that some row may have.
func (s *Shape) Classes() (present Classes) {
	if s == nil {
		return AllClasses
	}
	for class, count := range s.Counts {
		present |= Classes(min(count, 1)) << class
	}
	return present
}

// Count returns the rows that have a value of some classes.
func (s *Shape) Count(classes Classes) (rows int64) {
	for class, count := range s.Counts {
		if classes.Has(Class(class)) {
			rows += int64(count)
		}
	}
	return rows
}

// Stores reports whether a leaf of some form was kept.
func (s *Shape) Stores(form Form) bool { return s != nil && s.Stored>>form&1 != 0 }

// Lacks reports whether no row has a value of some form.
func (s *Shape) Lacks(form Form) bool { return s.Classes()&form.Classes() == 0 }

// Range returns that of a form, if it is known.
func (s *Shape) Range(form Form) (Range, bool) {
	if s == nil {
		return Range{}, false
	}
	if classes := s.Classes().List(); form == Kind && len(classes) > 0 {
		return Range{Kind, types.IntValue(int64(classes[0])), types.IntValue(int64(classes[len(classes)-1]))}, true
	}
	if i := slices.IndexFunc(s.Ranges, func(r Range) bool { return r.Form == form }); i >= 0 {
		return s.Ranges[i], true
	}
	return Range{}, false
}

// Constant returns the value of a leaf, if the shape of so many documents shows that it is the same in all.
func (s *Shape) Constant(leaf Leaf, rows int64) (types.Value, bool) {
	switch s = s.Find(leaf.Path); {
	case s == nil:
		return types.Null, false
	case leaf.Form == Holds:
		r, bounded := s.Range(Elements)
		outside := bounded && IsListed(leaf.Element) && (leaf.Element < r.Min.Bytes || leaf.Element > r.Max.Bytes)
		return types.BoolValue(false), outside || s.Lacks(Holds)
	case s.Lacks(leaf.Form):
		return types.Null, true
	case leaf.Form == Kind && !s.Vague:
		class := slices.IndexFunc(s.Counts[:], func(count uint32) bool { return int64(count) == rows })
		return types.IntValue(int64(class)), class >= 0
	}
	return types.Null, false
}

// All yields each path with its shape, parents first.
func (s *Shape) All() iter.Seq2[Path, *Shape] {
	return func(yield func(Path, *Shape) bool) { s.visit(nil, yield) }
}

func (s *Shape) visit(path Path, yield func(Path, *Shape) bool) bool {
	return s == nil || yield(path, s) && !slices.ContainsFunc(s.Members, func(member *Shape) bool { return !member.visit(path.To(member.Key), yield) })
}

// Leaves lists those that were kept.
func (s *Shape) Leaves() (leaves []Leaf) {
	for path, at := range s.All() {
		for form := range formCount {
			if at.Stores(form) {
				leaves = append(leaves, Leaf{Path: path, Form: form})
			}
		}
	}
	return leaves
}

// Merge returns the shape of the rows of both. A path stays listed only if both know it. Counts stop at their greatest value.
func Merge(a, b *Shape) *Shape {
	if a == nil || b == nil {
		return nil
	}
	merged := merge(a, b)
	merged.trim(maxPaths)
	return merged
}

func merge(a, b *Shape) *Shape {
	merged := &Shape{Key: cmp.Or(a.Key, b.Key), Open: a.Open || b.Open, Vague: a.Vague || b.Vague, Counts: sum(a, b)}
	for form := String; form < formCount; form++ {
		if merged.Lacks(form) {
			continue
		}
		if (a.Stores(form) || a.Lacks(form)) && (b.Stores(form) || b.Lacks(form)) {
			merged.Stored |= 1 << form
		}
		if r, ok := mergeRanges(a, b, form); ok {
			merged.Ranges = append(merged.Ranges, r)
		}
	}
	for _, key := range keysOf(a, b) {
		if x, y := a.Find(Path{key}), b.Find(Path{key}); x != nil && y != nil {
			merged.Members = append(merged.Members, merge(x, y))
		}
	}
	return merged
}

func mergeRanges(a, b *Shape, form Form) (Range, bool) {
	x, boundsA := a.Range(form)
	y, boundsB := b.Range(form)
	switch {
	case a.Lacks(form):
		return y, boundsB
	case b.Lacks(form) || !boundsA:
		return x, boundsA
	case !boundsB:
		return y, false
	}
	t := form.Type()
	if form == Elements {
		t = types.Bytea
	}
	if types.Compare(t, y.Min, x.Min) < 0 {
		x.Min = y.Min
	}
	if types.Compare(t, y.Max, x.Max) > 0 {
		x.Max = y.Max
	}
	return x, true
}

// trim keeps the commonest paths, and among equals the shallowest. No path is commoner than its parent.
func (s *Shape) trim(limit int) {
	all := []*Shape{s}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Members...)
	}
	if len(all) <= limit {
		return
	}
	slices.SortStableFunc(all, func(a, b *Shape) int { return cmp.Compare(b.Count(AllClasses), a.Count(AllClasses)) })
	dropped := map[*Shape]bool{}
	for _, rare := range all[limit:] {
		dropped[rare] = true
	}
	for _, kept := range all[:limit] {
		listed := len(kept.Members)
		kept.Members = slices.DeleteFunc(kept.Members, func(member *Shape) bool { return dropped[member] })
		kept.Open = kept.Open || len(kept.Members) < listed
	}
}

// Size returns about the memory that the shape takes.
func (s *Shape) Size() (bytes int64) {
	const shapeBytes, rangeBytes = 160, 96
	if s == nil {
		return 0
	}
	for _, r := range s.Ranges {
		bytes += int64(rangeBytes + len(r.Min.Bytes) + len(r.Max.Bytes))
	}
	for _, member := range s.Members {
		bytes += member.Size()
	}
	return bytes + int64(shapeBytes+len(s.Key))
}

// Union is Merge for a list of what either has stored. It proves nothing.
func Union(a, b *Shape) *Shape {
	all := union(a, cmp.Or(b, nowhere))
	all.trim(maxPaths)
	return all
}

func union(a, b *Shape) *Shape {
	all := &Shape{Key: cmp.Or(a.Key, b.Key), Open: true, Counts: sum(a, b), Stored: a.Stored | b.Stored}
	for _, key := range keysOf(a, b) {
		all.Members = append(all.Members, union(cmp.Or(a.Find(Path{key}), nowhere), cmp.Or(b.Find(Path{key}), nowhere)))
	}
	return all
}

func sum(a, b *Shape) (counts [classCount]uint32) {
	for class := range counts {
		counts[class] = a.Counts[class] + min(b.Counts[class], ^a.Counts[class])
	}
	return counts
}

func keysOf(a, b *Shape) (keys []string) {
	for _, member := range slices.Concat(a.Members, b.Members) {
		keys = append(keys, member.Key)
	}
	slices.SortFunc(keys, compareKeys)
	return slices.Compact(keys)
}
