package sketches

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"github.com/apache/datasketches-go/frequencies"
	"github.com/zeebo/xxh3"
)

// Key is a type of value that can be counted. Map floats to integers first, so that NaN equals itself.
type Key interface{ int64 | string }

// The limits of a [Frequent]'s map size, which must be a power of two.
const (
	MinMapSize = 8
	MaxMapSize = 1 << 20
)

// ErrorType chooses which way [Frequent.Items] may be wrong.
type ErrorType int

const (
	// NoFalsePositives lists only values that surely occur more often than the maximum error.
	NoFalsePositives ErrorType = iota
	// NoFalseNegatives lists every value that may do so.
	NoFalseNegatives
)

// Item is a value with bounds on its true count.
type Item[K Key] struct {
	Value        K
	Lower, Upper int64
}

// Estimate returns the midpoint of the bounds.
func (i Item[K]) Estimate() int64 { return i.Lower + (i.Upper-i.Lower)/2 }

// Frequent is a frequent-items sketch (ItemsSketch). It is exact until it has seen more than
// three quarters of its map size in distinct values.
type Frequent[K Key] struct {
	mapSize int
	// The library forgets its weight and error once a purge removes every item, so they are kept here.
	weight       int64
	carriedError int64
	// The counters are in live once the sketch has been updated, and until then in sorted.
	live   *frequencies.ItemsSketch[K]
	sorted []counter[K]
}

type counter[K Key] struct {
	value K
	count int64
}

// ValidMapSize reports whether size is a power of two within the limits.
func ValidMapSize(size int) bool {
	return size >= MinMapSize && size <= MaxMapSize && bits.OnesCount(uint(size)) == 1
}

// Epsilon returns the worst maximum error of a sketch of the given size, as a share of its weight.
func Epsilon(mapSize int) float64 { return 3.5 / float64(mapSize) }

// NewFrequent returns an empty sketch. Its memory grows with the values seen, up to mapSize slots.
func NewFrequent[K Key](mapSize int) (*Frequent[K], error) {
	if !ValidMapSize(mapSize) {
		return nil, fmt.Errorf("map size %d is not a power of two from %d to %d", mapSize, MinMapSize, MaxMapSize)
	}
	return &Frequent[K]{mapSize: mapSize}, nil
}

// MapSize returns the size that the sketch was made with.
func (f *Frequent[K]) MapSize() int { return f.mapSize }

// Weight returns the sum of all counts added.
func (f *Frequent[K]) Weight() int64 { return f.weight }

// MaxError returns the distance between the bounds of any value. Zero means the counts are exact.
func (f *Frequent[K]) MaxError() int64 {
	if f.live == nil {
		return f.carriedError
	}
	return f.carriedError + f.live.GetMaximumError()
}

// Len returns the number of values tracked.
func (f *Frequent[K]) Len() int {
	if f.live == nil {
		return len(f.sorted)
	}
	return f.live.GetNumActiveItems()
}

// Add counts value the given number of times. A count below one adds nothing.
func (f *Frequent[K]) Add(value K, count int64) {
	if count > 0 {
		f.weight += count
		f.update(owned(value), count)
	}
}

// AddCounts adds a batch of values, all different, with their positive counts. When the batch has
// more values than the sketch can hold it is purged once as a whole, which is much faster than
// adding them one by one, and no less accurate.
func (f *Frequent[K]) AddCounts(values []K, counts []int64) {
	floor := largestExcluded(counts, f.capacity())
	batch := Frequent[K]{carriedError: floor}
	for i, count := range counts {
		batch.weight += count
		if count > floor {
			batch.sorted = append(batch.sorted, counter[K]{owned(values[i]), count - floor})
		}
	}
	sortCounters(batch.sorted)
	f.Merge(&batch)
}

func sortCounters[K Key](counters []counter[K]) {
	slices.SortFunc(counters, func(a, b counter[K]) int { return cmp.Compare(a.value, b.value) })
}

// largestExcluded returns the least floor that at most keep counts exceed.
func largestExcluded(counts []int64, keep int) int64 {
	if len(counts) <= keep {
		return 0
	}
	// Most counts are small, and are ranked without sorting.
	var small [64]int
	var large []int64
	for _, count := range counts {
		if count < int64(len(small)) {
			small[count]++
		} else {
			large = append(large, count)
		}
	}
	if len(large) > keep {
		slices.Sort(large)
		return large[len(large)-1-keep]
	}
	floor, above := len(small)-1, len(large)
	for ; above+small[floor] <= keep; floor-- {
		above += small[floor]
	}
	return int64(floor)
}

// Merge adds everything that other has seen. The sizes may differ.
func (f *Frequent[K]) Merge(other *Frequent[K]) {
	weight, maxError, counters := other.weight, other.MaxError(), other.counters()
	if f.Len() == 0 && f.live == nil && len(counters) <= f.capacity() {
		f.sorted = counters
	} else {
		for _, c := range counters {
			f.update(c.value, c.count)
		}
	}
	f.weight += weight
	f.carriedError += maxError
}

// Compact frees the memory that only updates need. A later update takes it again.
func (f *Frequent[K]) Compact() {
	f.sorted, f.carriedError = f.counters(), f.MaxError()
	f.live = nil
}

// Lookup bounds the count of any value. The lower bound is zero if the value is not tracked.
func (f *Frequent[K]) Lookup(value K) Item[K] {
	var count int64
	if f.live != nil {
		count = must(f.live.GetLowerBound(value))
	} else if i, found := slices.BinarySearchFunc(f.sorted, value, func(c counter[K], v K) int { return cmp.Compare(c.value, v) }); found {
		count = f.sorted[i].count
	}
	return Item[K]{Value: value, Lower: count, Upper: count + f.MaxError()}
}

// Items lists the frequent values, the most frequent first and equals in value order.
func (f *Frequent[K]) Items(errorType ErrorType) []Item[K] {
	maxError := f.MaxError()
	var items []Item[K]
	for _, c := range f.counters() {
		if errorType == NoFalseNegatives || c.count > maxError {
			items = append(items, Item[K]{Value: c.value, Lower: c.count, Upper: c.count + maxError})
		}
	}
	slices.SortFunc(items, func(a, b Item[K]) int {
		return cmp.Or(cmp.Compare(b.Lower, a.Lower), cmp.Compare(a.Value, b.Value))
	})
	return items
}

func (f *Frequent[K]) capacity() int { return f.mapSize / 4 * 3 }

// counters returns the tracked values in order. The slice is shared and never written to.
func (f *Frequent[K]) counters() []counter[K] {
	if f.live == nil {
		return f.sorted
	}
	rows := must(f.live.GetFrequentItems(frequencies.ErrorTypeEnum.NoFalseNegatives))
	counters := make([]counter[K], len(rows))
	for i, row := range rows {
		counters[i] = counter[K]{row.GetItem(), row.GetLowerBound()}
	}
	sortCounters(counters)
	return counters
}

func (f *Frequent[K]) update(value K, count int64) {
	if f.live == nil {
		f.live = must(frequencies.NewFrequencyItemsSketch[K](log2(f.mapSize), f.log2Slots(), hasher[K]{}, nil))
		for _, c := range f.sorted {
			check(f.live.UpdateMany(c.value, c.count))
		}
		f.sorted = nil
	}
	check(f.live.UpdateMany(value, count))
}

// log2Slots returns the size of the smallest map that holds the sorted counters.
func (f *Frequent[K]) log2Slots() int {
	slots := MinMapSize
	for slots/4*3 < len(f.sorted) {
		slots *= 2
	}
	return log2(slots)
}

func log2(powerOfTwo int) int { return bits.TrailingZeros(uint(powerOfTwo)) }

func owned[K Key](value K) K {
	if text, ok := any(&value).(*string); ok {
		*text = strings.Clone(*text)
	}
	return value
}

type hasher[K Key] struct{}

func (hasher[K]) Hash(value K) uint64 {
	if text, ok := any(&value).(*string); ok {
		return xxh3.HashString(*text)
	}
	return avalanche(uint64(*any(&value).(*int64)))
}
