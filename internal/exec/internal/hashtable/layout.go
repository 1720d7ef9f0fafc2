package hashtable

import (
	"math"
	"math/bits"

	"github.com/winnowdb/winnow/internal/value/vector"
)

// valueRange covers size values from low, and lastly NULL if nullable.
type valueRange struct {
	low      int64
	size     uint64
	nullable bool
}

func (r valueRange) digits() uint64 {
	if r.nullable {
		return r.size + 1
	}
	return r.size
}

// layout packs a key as a number in mixed radix, with a digit for each column.
type layout struct {
	ranges       []valueRange
	combinations uint64
	// wide is set for good once the combinations do not fit 63 bits.
	wide bool
}

func (l *layout) measure() {
	l.combinations = 1
	for _, r := range l.ranges {
		high, low := bits.Mul64(l.combinations, r.digits())
		l.combinations, l.wide = low, l.wide || high != 0 || low > math.MaxInt64
	}
}

// widen stretches the ranges over the columns. A range that has to grow at least doubles, so it does so only a few times.
func (l *layout) widen(columns []*vector.Vector) {
	for i, column := range columns {
		r := &l.ranges[i]
		r.nullable = r.nullable || column.HasNulls()
		low, high, found := column.Extent()
		if !found {
			continue
		}
		if r.size > 0 {
			knownHigh := r.low + int64(r.size-1)
			low, high = min(low, r.low), max(high, knownHigh)
			if low < r.low {
				low = min(low, saturatingAdd(r.low, -int64(r.size)))
			}
			if high > knownHigh {
				high = max(high, saturatingAdd(knownHigh, int64(r.size)))
			}
		}
		r.low, r.size = low, uint64(high-low)+1
		l.wide = l.wide || uint64(high-low) >= math.MaxInt64
	}
	l.measure()
}

func saturatingAdd(a, b int64) int64 {
	switch sum := a + b; {
	case b > 0 && sum < a:
		return math.MaxInt64
	case b < 0 && sum > a:
		return math.MinInt64
	default:
		return sum
	}
}

// outside marks a packed key with a value that lies beyond its column's range.
const outside = 1 << 63

// pack sets words from columns, and reports whether every value lay within its range.
func (f *Finder) pack() bool {
	words, stride, all := f.words, uint64(1), uint64(0)
	clear(words)
	for c, r := range f.table.layout.ranges {
		column := f.columns[c]
		if !column.HasNulls() {
			all |= addDigits(words, column.Ints, r, stride)
		} else {
			for i, value := range column.Ints {
				digit := uint64(value - r.low)
				fits := digit < r.size
				if column.Nulls[i] {
					digit, fits = r.size, r.nullable
				}
				if fits {
					words[i] += digit * stride
				} else {
					words[i], all = outside, outside
				}
			}
		}
		stride *= r.digits()
	}
	return all&outside == 0
}

// addDigits returns the OR of the words. The digits that follow cannot clear a mark, since they add up to less.
func addDigits(words []uint64, values []int64, r valueRange, stride uint64) (all uint64) {
	values = values[:len(words)]
	for i, value := range values {
		digit := uint64(value - r.low)
		word := words[i] + digit*stride
		if digit >= r.size {
			word = outside
		}
		words[i] = word
		all |= word
	}
	return all
}

// nullHash stands for NULL in a wide key's hash. Any number would do.
const nullHash = 0x5bd1e9955bd1e995

// hash sets words to a hash of the columns. Keys that differ only in their last value never share one.
func (f *Finder) hash() {
	words := f.words
	clear(words)
	for _, column := range f.columns {
		nulls := column.Nulls
		for i, value := range column.Ints[:len(words)] {
			if len(nulls) > 0 && nulls[i] {
				value = nullHash
			}
			words[i] = mix(words[i]) + uint64(value)
		}
	}
}
