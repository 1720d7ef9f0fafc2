package histogram

import (
	"math"
	"slices"
	"strings"
)

const (
	// DefaultSize gives a rank error of about 0.3%.
	DefaultSize = 512
	// workingFactor is how much finer than the result the partial summaries are. Each level of
	// merging adds its own thinning error, and this keeps their sum near that of the last one.
	workingFactor = 4
	// pendingFactor is how many single updates are sorted together, in multiples of the size.
	pendingFactor = 16
)

// Builder takes values and other histograms. Its memory grows with the logarithm of their weight.
type Builder[K Key] struct {
	size    int
	pending []point[K]
	// runs are partial summaries, each at least twice as heavy as the next, so that no value
	// is thinned more than a logarithmic number of times.
	runs [][]point[K]
}

// NewBuilder returns a builder of histograms that keep at most size values, and at least two.
func NewBuilder[K Key](size int) *Builder[K] { return &Builder[K]{size: max(size, 2)} }

// Add adds a value with a weight. A weight below one adds nothing.
func (b *Builder[K]) Add(value K, weight int64) {
	if weight <= 0 {
		return
	}
	b.pending = append(b.pending, point[K]{value: owned(value), minAt: weight})
	if len(b.pending) >= pendingFactor*b.size {
		b.flush()
	}
}

// AddSorted adds values in strictly rising order, with positive weights.
// It is much faster than [Builder.Add].
func (b *Builder[K]) AddSorted(values []K, weights []int64) {
	var total int64
	for _, weight := range weights {
		total += weight
	}
	targets := newTargets(total, workingFactor*b.size)
	keepAll := len(values) <= targets.size
	run := make([]point[K], 0, min(len(values), targets.size))
	var below int64
	for i, weight := range weights {
		if keepAll || i == 0 || i == len(weights)-1 || float64(below+weight) > targets.rank {
			run = append(run, point[K]{owned(values[i]), below, weight, below + weight})
			if !keepAll {
				targets.pass(float64(below + weight))
			}
		}
		below += weight
	}
	b.push(run)
}

// Merge adds everything that h summarises.
func (b *Builder[K]) Merge(h *Histogram[K]) { b.push(h.points) }

// Absorb adds everything that another builder has seen, which loses less than a merge of its histogram. The other can go on.
func (b *Builder[K]) Absorb(other *Builder[K]) {
	other.flush()
	for _, run := range other.runs {
		b.push(run)
	}
}

// Histogram returns the summary of everything added so far. The builder can go on.
func (b *Builder[K]) Histogram() *Histogram[K] {
	b.flush()
	var all []point[K]
	for _, run := range slices.Backward(b.runs) {
		all = merge(run, all)
	}
	return &Histogram[K]{points: thin(all, b.size)}
}

func (b *Builder[K]) flush() {
	sortByValue(b.pending)
	values, weights := make([]K, 0, len(b.pending)), make([]int64, 0, len(b.pending))
	for _, p := range b.pending {
		if last := len(values) - 1; last >= 0 && values[last] == p.value {
			weights[last] += p.minAt
		} else {
			values, weights = append(values, p.value), append(weights, p.minAt)
		}
	}
	b.pending = b.pending[:0]
	b.AddSorted(values, weights)
}

func (b *Builder[K]) push(run []point[K]) {
	if len(run) == 0 {
		return
	}
	for n := len(b.runs); n > 0 && weightOf(b.runs[n-1])/2 < weightOf(run); n-- {
		run = thin(merge(b.runs[n-1], run), workingFactor*b.size)
		b.runs = b.runs[:n-1]
	}
	b.runs = append(b.runs, run)
}

// merge returns the summary of both streams. It may return either argument.
func merge[K Key](a, b []point[K]) []point[K] {
	if len(b) == 0 {
		return a
	}
	merged := make([]point[K], 0, len(a)+len(b))
	for i, j := 0, 0; i < len(a) || j < len(b); {
		switch {
		case j == len(b) || i < len(a) && a[i].value < b[j].value:
			merged = append(merged, inGap(a[i], b, j))
			i++
		case i == len(a) || b[j].value < a[i].value:
			merged = append(merged, inGap(b[j], a, i))
			j++
		default:
			x, y := a[i], b[j]
			merged = append(merged, point[K]{x.value, x.minBelow + y.minBelow, x.minAt + y.minAt, x.maxThrough + y.maxThrough})
			i, j = i+1, j+1
		}
	}
	return merged
}

// inGap adds to p what other knows of a value that lies just before other[next].
func inGap[K Key](p point[K], other []point[K], next int) point[K] {
	if next > 0 {
		p.minBelow += other[next-1].minThrough()
	}
	if next < len(other) {
		p.maxThrough += other[next].maxBelow()
	} else {
		p.maxThrough += weightOf(other)
	}
	return p
}

// thin keeps both ends and the point nearest to each target rank. It may return its argument.
func thin[K Key](points []point[K], size int) []point[K] {
	if len(points) <= size {
		return points
	}
	targets := newTargets(weightOf(points), size)
	kept := make([]point[K], 0, size)
	for i, p := range points[:len(points)-1] {
		reach := midpoint(p.minThrough(), points[i+1].maxBelow()).Estimate
		if i == 0 || reach > targets.rank {
			kept = append(kept, p)
			targets.pass(reach)
		}
	}
	return append(kept, points[len(points)-1])
}

// targets walks the size-2 inner ranks at which values are kept. They are spaced on the arcsine
// scale of the t-digest (Dunning and Ertl, 2019).
type targets struct {
	rank, total float64
	index, size int
}

func newTargets(total int64, size int) targets { return targets{total: float64(total), size: size} }

// pass moves to the first target at or above rank.
func (t *targets) pass(rank float64) {
	steps := float64(t.size - 1)
	t.index = max(t.index+1, int(math.Ceil(math.Acos(1-2*rank/t.total)/math.Pi*steps)))
	t.rank = t.total * (1 - math.Cos(math.Pi*float64(t.index)/steps)) / 2
	if t.index >= t.size-1 {
		t.rank = math.Inf(1)
	}
}

func owned[K Key](value K) K {
	if text, ok := any(&value).(*string); ok {
		*text = strings.Clone(*text)
	}
	return value
}
