package textsearch

import (
	"slices"
	"sort"
	"strings"
)

// Matches is the operator @@.
func (q *Query) Matches(d Document) bool {
	if q == nil {
		return false
	}
	switch q.Op {
	case Not:
		return !q.Left.Matches(d)
	case And:
		return q.Left.Matches(d) && q.Right.Matches(d)
	case Or:
		return q.Left.Matches(d) || q.Right.Matches(d)
	}
	found := q.places(d)
	return found.inverted || len(found.ends) > 0 || q.Op == Term && found.unplaced
}

// places says where the matches of a query end: at the given positions or, if inverted, at all others.
type places struct {
	ends     []int
	inverted bool
	// width is the distance from a match's first word to its last.
	width int
	// unplaced is set if a term is there, without positions.
	unplaced bool
}

func (p places) has(at int) bool {
	_, listed := slices.BinarySearch(p.ends, at)
	return listed != p.inverted
}

func (q *Query) termPlaces(d Document) (found places) {
	first := sort.Search(len(d), func(i int) bool { return d[i].Lexeme >= q.Lexeme })
	for _, entry := range d[first:] {
		if entry.Lexeme != q.Lexeme && (!q.Prefix || !strings.HasPrefix(entry.Lexeme, q.Lexeme)) {
			break
		}
		found.unplaced = found.unplaced || len(entry.Positions) == 0
		for _, position := range entry.Positions {
			if q.Weights == 0 || q.Weights>>position.Weight&1 != 0 {
				found.ends = append(found.ends, position.At)
			}
		}
	}
	slices.Sort(found.ends)
	return found
}

func (q *Query) places(d Document) places {
	if q.Op == Term {
		return q.termPlaces(d)
	}
	left := q.Left.places(d)
	if q.Op == Not {
		left.inverted = !left.inverted && !left.unplaced
		return left
	}
	right := q.Right.places(d)
	// The operands of And and Or are lined up at their starts.
	width := max(left.width, right.width)
	leftShift, rightShift := width-left.width, width-right.width
	if q.Op == Phrase {
		width, leftShift, rightShift = left.width+q.Distance+right.width, q.Distance+right.width, 0
	}
	combine := func(a, b bool) bool { return a && b || q.Op == Or && (a || b) }
	result := places{inverted: combine(left.inverted, right.inverted)}
	for side, ends := range [...][]int{left.ends, right.ends} {
		for _, end := range ends {
			end += [...]int{leftShift, rightShift}[side]
			if combine(left.has(end-leftShift), right.has(end-rightShift)) != result.inverted {
				result.ends = append(result.ends, end)
			}
		}
	}
	slices.Sort(result.ends)
	if result.ends = slices.Compact(result.ends); result.inverted || len(result.ends) > 0 {
		result.width = width
	}
	return result
}

// Candidates computes, from the sets of documents that hold each term, a set that holds every match of a query
// that is not empty. It reports false if any document could match.
func Candidates[Set any](q *Query, holding func(term *Query) Set, and, or func(a, b Set) Set) (set Set, narrowed bool) {
	switch q.Op {
	case Term:
		return holding(q), true
	case Not:
		return set, false
	}
	left, leftNarrowed := Candidates(q.Left, holding, and, or)
	right, rightNarrowed := Candidates(q.Right, holding, and, or)
	switch both := leftNarrowed && rightNarrowed; {
	case both && q.Op == Or:
		return or(left, right), true
	case both:
		return and(left, right), true
	case leftNarrowed:
		return left, q.Op != Or
	}
	return right, rightNarrowed && q.Op != Or
}
