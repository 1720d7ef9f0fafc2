package histogram

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"
)

const (
	// splitterFactor is how many splitters are drawn for each value of the result.
	splitterFactor = 4
	// maxSplitters keeps a splitter's number within 16 bits.
	maxSplitters = 1 << 15
)

// AddCounts adds values, all different and in any order, with positive weights.
//
// It does not sort them all. It draws some as splitters, finds the exact rank of each by weighing the values
// between them, and sorts only where two splitters are much further apart than the result should be.
func (b *Builder[K]) AddCounts(values []K, weights []int64) {
	if slices.IsSorted(values) {
		b.AddSorted(values, weights)
		return
	}
	var total int64
	for _, weight := range weights {
		total += weight
	}
	splitters := drawSplitters(values, weights, total, min(splitterFactor*b.size, maxSplitters)-1)
	// Gap i holds the values above splitter i-1, up to and including splitter i.
	gapOf := locate(values, splitters)
	gapWeights := make([]int64, len(splitters)+1)
	for i, gap := range gapOf {
		gapWeights[gap] += weights[i]
	}
	opened := wideGaps(gapWeights, splitters, total, b.size)
	var inside []point[K]
	for i, gap := range gapOf {
		if opened[gap] {
			inside = append(inside, point[K]{value: values[i], minAt: weights[i]})
		}
	}
	sortByValue(inside)

	run := make([]point[K], 0, len(splitters)+len(inside))
	var through int64
	for gap, weight := range gapWeights {
		below := through
		through += weight
		if !opened[gap] {
			s := splitters[gap]
			run = append(run, point[K]{s.value, through - s.minAt, s.minAt, through})
			continue
		}
		for ; below < through; inside = inside[1:] {
			p := inside[0]
			run = append(run, point[K]{p.value, below, p.minAt, below + p.minAt})
			below += p.minAt
		}
	}
	run = thin(run, workingFactor*b.size)
	for i := range run {
		run[i].value = owned(run[i].value)
	}
	b.push(run)
}

func sortByValue[K Key](points []point[K]) {
	if texts, ok := any(points).([]point[string]); ok {
		slices.SortFunc(texts, func(x, y point[string]) int { return strings.Compare(x.value, y.value) }) // one pass, not two
	} else {
		slices.SortFunc(points, func(x, y point[K]) int { return cmp.Compare(x.value, y.value) })
	}
}

// drawSplitters returns at most n values, sorted, with their weights. They are evenly spread over the total weight.
func drawSplitters[K Key](values []K, weights []int64, total int64, n int) []point[K] {
	splitters := make([]point[K], 0, min(n, len(values)))
	step, next := total/int64(n)+1, int64(0)
	for i, weight := range weights {
		if next -= weight; next < 0 || len(values) <= n {
			splitters = append(splitters, point[K]{value: values[i], minAt: weight})
			next = max(next+step, 0)
		}
	}
	sortByValue(splitters)
	return splitters
}

// wideGaps marks the gaps at both ends, and those over three times as wide as the targets at their rank are apart.
func wideGaps[K Key](gapWeights []int64, splitters []point[K], total int64, size int) []bool {
	wide := make([]bool, len(gapWeights))
	wide[0], wide[len(splitters)] = true, true
	below := gapWeights[0]
	for gap := 1; gap < len(splitters); gap++ {
		between := gapWeights[gap] - splitters[gap].minAt
		rank := float64(below + between/2)
		spacing := math.Pi / float64(size) * math.Sqrt(rank*(float64(total)-rank))
		wide[gap] = float64(between) > 3*spacing
		below += gapWeights[gap]
	}
	return wide
}

// locate returns, for each value, the number of splitters that are less than it.
func locate[K Key](values []K, splitters []point[K]) []uint16 {
	if ints, ok := any(values).([]int64); ok {
		words := make([]int64, len(splitters))
		for i, s := range any(splitters).([]point[int64]) {
			words[i] = s.value
		}
		gaps := make([]uint16, len(ints))
		newSearchTree(words).countLess(ints, gaps)
		return gaps
	}
	return locateStrings(any(values).([]string), any(splitters).([]point[string]))
}

// locateStrings searches on the eight bytes after the splitters' common prefix, and compares whole strings on a tie.
func locateStrings(values []string, splitters []point[string]) []uint16 {
	prefix := commonPrefix(splitters[0].value, splitters[len(splitters)-1].value)
	words, ties := make([]int64, len(splitters)), make([]int, len(splitters))
	for i, s := range slices.Backward(splitters) {
		if words[i], ties[i] = abbreviate(s.value, prefix), 1; i+1 < len(words) && words[i+1] == words[i] {
			ties[i] += ties[i+1]
		}
	}
	tree, gaps := newSearchTree(words), make([]uint16, len(values))
	var block [256]int64
	for start := 0; start < len(values); start += len(block) {
		some := values[start:min(start+len(block), len(values))]
		for i, value := range some {
			block[i] = abbreviate(value, prefix)
		}
		tree.countLess(block[:len(some)], gaps[start:])
		for i, value := range some {
			if gap := int(gaps[start+i]); gap < len(words) && words[gap] == block[i] {
				less, _ := slices.BinarySearchFunc(splitters[gap:gap+ties[gap]], value, func(s point[string], v string) int {
					return strings.Compare(s.value, v)
				})
				gaps[start+i] += uint16(less)
			}
		}
	}
	return gaps
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// abbreviate maps strings to integers so that their order is never reversed.
func abbreviate(value, prefix string) int64 {
	rest, found := strings.CutPrefix(value, prefix)
	switch {
	case !found && value < prefix:
		return math.MinInt64
	case !found:
		return math.MaxInt64
	case len(rest) >= 8:
		return int64(binary.BigEndian.Uint64([]byte(rest[:8]))) ^ math.MinInt64
	}
	var padded [8]byte
	copy(padded[:], rest)
	return int64(binary.BigEndian.Uint64(padded[:])) ^ math.MinInt64
}

// searchTree is sorted words, padded with the greatest integer to a power of two.
type searchTree []int64

func newSearchTree(words []int64) searchTree {
	tree := append(slices.Clone(words), math.MaxInt64)
	for len(tree)&(len(tree)-1) != 0 {
		tree = append(tree, math.MaxInt64)
	}
	return tree
}

// countLess searches for a block of values a level at a time, so that no search waits on a branch or on another.
func (t searchTree) countLess(values []int64, counts []uint16) {
	for block := range slices.Chunk(values, 256) {
		found := counts[:len(block)]
		for step := len(t) / 2; step > 0; step /= 2 {
			level := t[step-1:]
			for i, value := range block {
				var advance int
				if level[found[i]] < value {
					advance = 1
				}
				found[i] += uint16(-advance & step)
			}
		}
		counts = counts[len(block):]
	}
}
