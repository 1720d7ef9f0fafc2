// Package histogram summarises the order of a stream of values, with proven bounds on every rank.
//
// A [Histogram] keeps some of the values, each with bounds on the weight below it and at it: the
// weighted quantile summary of Chen and Guestrin (XGBoost, 2016). Merging adds bounds and loses
// nothing. Thinning drops values and widens the gaps between them; it keeps more of them near
// both ends, where a small rank error is a large share of a range.
//
// Nothing is random: the same updates in the same order give the same bytes. The least and
// greatest values are always kept. A Histogram is immutable; a [Builder] is for one goroutine.
package histogram

import (
	"cmp"
	"slices"
)

// Key is a type of value that can be ranked. Strings are ordered by their bytes.
type Key interface{ int64 | string }

// point is a kept value with what is known of its place.
type point[K Key] struct {
	value      K
	minBelow   int64 // at least this much weight is below value
	minAt      int64 // at least this much is at it
	maxThrough int64 // at most this much is below or at it
}

func (p point[K]) minThrough() int64 { return p.minBelow + p.minAt }
func (p point[K]) maxBelow() int64   { return p.maxThrough - p.minAt }

// Histogram is a finished summary. The zero value is empty.
type Histogram[K Key] struct {
	points []point[K]
}

// Rank is the weight of some of the values. The true weight is always from Lower to Upper.
type Rank struct {
	Estimate     float64
	Lower, Upper int64
}

// Bucket is a range of values, both ends included, with its estimated weight.
// All of a bucket's values are above the High of the one before it.
type Bucket[K Key] struct {
	Low, High K
	Weight    int64
}

// Len returns the number of values kept.
func (h *Histogram[K]) Len() int { return len(h.points) }

// Weight returns the sum of all weights added.
func (h *Histogram[K]) Weight() int64 { return weightOf(h.points) }

func weightOf[K Key](points []point[K]) int64 {
	if len(points) == 0 {
		return 0
	}
	return points[len(points)-1].maxThrough
}

// Range returns the least and greatest values, or false if there are none.
func (h *Histogram[K]) Range() (least, greatest K, ok bool) {
	if len(h.points) == 0 {
		return least, greatest, false
	}
	return h.points[0].value, h.points[len(h.points)-1].value, true
}

// RankError returns the most by which the midpoint of any [Rank] can be wrong, as a share of the weight.
func (h *Histogram[K]) RankError() float64 {
	var widest int64
	for i := 1; i < len(h.points); i++ {
		widest = max(widest, h.points[i].maxBelow()-h.points[i-1].minThrough())
	}
	return float64(widest) / 2 / float64(max(h.Weight(), 1))
}

// Below returns the weight of the values less than value, or with inclusive no greater than it.
// When value lies between two kept values, position says how far along it is, from 0 to 1.
func (h *Histogram[K]) Below(value K, inclusive bool, position func(low, high K) float64) Rank {
	i, found := slices.BinarySearchFunc(h.points, value, func(p point[K], v K) int { return cmp.Compare(p.value, v) })
	switch {
	case found && inclusive:
		return midpoint(h.points[i].minThrough(), h.points[i].maxThrough)
	case found:
		return midpoint(h.points[i].minBelow, h.points[i].maxBelow())
	case i == 0:
		return Rank{}
	case i == len(h.points):
		return midpoint(h.Weight(), h.Weight())
	}
	low, high := h.points[i-1], h.points[i]
	from := midpoint(low.minThrough(), low.maxThrough).Estimate
	to := midpoint(high.minBelow, high.maxBelow()).Estimate
	along := min(max(position(low.value, high.value), 0), 1)
	return Rank{Estimate: from + (to-from)*along, Lower: low.minThrough(), Upper: high.maxBelow()}
}

func midpoint(lower, upper int64) Rank {
	return Rank{Estimate: (float64(lower) + float64(upper)) / 2, Lower: lower, Upper: upper}
}

// Quantile returns the first kept value at or below which lies about the given share of the weight.
// It returns the zero value if the histogram is empty.
func (h *Histogram[K]) Quantile(share float64) (value K) {
	if len(h.points) == 0 {
		return value
	}
	i, _ := slices.BinarySearchFunc(h.points, share*float64(h.Weight()), func(p point[K], rank float64) int {
		return cmp.Compare(midpoint(p.minThrough(), p.maxThrough).Estimate, rank)
	})
	return h.points[min(i, len(h.points)-1)].value
}

// Buckets divides the values into at most n ranges of about equal weight. Their weights add up to
// [Histogram.Weight]. Low and High are kept values, so a bucket may also hold some just below its Low.
func (h *Histogram[K]) Buckets(n int) []Bucket[K] {
	var buckets []Bucket[K]
	var done int64
	first := 0
	for i, p := range h.points {
		through := (p.minThrough() + p.maxThrough) / 2
		if left := int64(n - len(buckets)); i == len(h.points)-1 || left > 1 && through-done >= (h.Weight()-done)/left {
			buckets = append(buckets, Bucket[K]{Low: h.points[first].value, High: p.value, Weight: through - done})
			done, first = through, i+1
		}
	}
	return buckets
}
