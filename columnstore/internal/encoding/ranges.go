package encoding

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"github.com/winnowdb/winnow/internal/base/simd"
)

// Range is the integers from Low to High, both included.
type Range struct{ Low, High int64 }

func (r Range) meets(other Range) bool { return other.High >= r.Low && other.Low <= r.High }

func (r Range) holds(other Range) bool { return other.Low >= r.Low && other.High <= r.High }

func (r Range) exceeds(other Range) bool { return r.Low < other.Low && other.High < r.High }

// Ranges is a set of integers. Its ranges rise, and none is empty or overlaps another.
type Ranges []Range

// Union returns the integers that lie in any of some ranges, whose memory it takes over.
func Union(ranges []Range) Ranges {
	slices.SortFunc(ranges, func(a, b Range) int { return cmp.Compare(a.Low, b.Low) })
	set := ranges[:0]
	for _, r := range ranges {
		switch last := len(set) - 1; {
		case r.Low > r.High:
		case last >= 0 && (r.Low <= set[last].High || r.Low-1 == set[last].High):
			set[last].High = max(set[last].High, r.High)
		default:
			set = append(set, r)
		}
	}
	return set
}

// Complement returns all the other integers.
func (s Ranges) Complement() Ranges {
	others, next := make(Ranges, 0, len(s)+1), int64(math.MinInt64)
	for _, r := range s {
		if r.Low > next {
			others = append(others, Range{next, r.Low - 1})
		}
		if next = r.High + 1; r.High == math.MaxInt64 {
			return others
		}
	}
	return append(others, Range{next, math.MaxInt64})
}

// Gap returns the one range that the set lacks, if it has all integers but those.
func (s Ranges) Gap() (_ Range, ok bool) {
	if len(s) != 2 || s[0].Low != math.MinInt64 || s[1].High != math.MaxInt64 {
		return Range{}, false
	}
	return Range{s[0].High + 1, s[1].Low - 1}, true
}

// Meeting returns the ranges that share an integer with r.
func (s Ranges) Meeting(r Range) Ranges {
	s = s[sort.Search(len(s), func(i int) bool { return s[i].High >= r.Low }):]
	return s[:sort.Search(len(s), func(i int) bool { return s[i].Low > r.High })]
}

// selectIn appends first+i to dst for each of values, i, that is in the set.
func (s Ranges) selectIn(dst []uint32, values []int64, first uint32) []uint32 {
	if len(s) == 1 {
		return simd.SelectRange(dst, values, s[0].Low, s[0].High, first)
	}
	if gap, ok := s.Gap(); ok {
		return simd.SelectOutside(dst, values, gap.Low, gap.High, first)
	}
	for i, value := range values {
		rest := s
		for len(rest) > 1 {
			if half := len(rest) / 2; rest[half].Low <= value {
				rest = rest[half:]
			} else {
				rest = rest[:half]
			}
		}
		if rest[0].Low <= value && value <= rest[0].High {
			dst = append(dst, first+uint32(i))
		}
	}
	return dst
}
