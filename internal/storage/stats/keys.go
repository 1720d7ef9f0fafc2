package stats

import (
	"errors"

	"github.com/winnowdb/winnow/histogram"
	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sketches"
)

var errOtherType = errors.New("the summary is of another type")

// keySketches is the frequent-items sketch and the histogram of a column, whichever kind of key it has.
type keySketches interface {
	len() int
	// tracked counts the keys of the frequent-items sketch.
	tracked() int
	maxError() int64
	// lowerBound returns 0 for a key that is not tracked.
	lowerBound(key types.Value) int64
	items(sketches.ErrorType) []keyCount
	below(key types.Value, inclusive bool, position func(low, high types.Value) float64) histogram.Rank
	extremes() (least, greatest types.Value, ok bool)
	buckets(n int) []keyBucket
	quantile(share float64) (key types.Value, rankError float64)
	// mergeAll merges sketches of the receiver's kind.
	mergeAll(all []keySketches, mapSize int) keySketches
	appendTo(data []byte) []byte
}

type keyCount struct {
	key   types.Value
	lower int64
}

type keyBucket struct {
	low, high types.Value
	rows      int64
}

type sketchesOf[K sketches.Key] struct {
	frequent  *sketches.Frequent[K]
	histogram *histogram.Histogram[K]
}

func boxed[K sketches.Key](key K) types.Value {
	if text, ok := any(key).(string); ok {
		return types.BytesValue(text)
	}
	return types.IntValue(any(key).(int64))
}

func unboxed[K sketches.Key](value types.Value) (key K) {
	switch target := any(&key).(type) {
	case *string:
		*target = value.Bytes
	case *int64:
		*target = value.Int
	}
	return key
}

func newFrequent[K sketches.Key](mapSize int) *sketches.Frequent[K] {
	frequent, err := sketches.NewFrequent[K](mapSize)
	if err != nil {
		panic(err) // sizes are checked when they are set
	}
	return frequent
}

// sketchCounts sketches keys, all different, with their positive totals.
func sketchCounts[K sketches.Key](keys []K, totals []int64, mapSize int) keySketches {
	frequent, builder := newFrequent[K](mapSize), histogram.NewBuilder[K](histogram.DefaultSize)
	frequent.AddCounts(keys, totals)
	builder.AddCounts(keys, totals)
	return sketchesOf[K]{frequent, builder.Histogram()}
}

func (sketchesOf[K]) mergeAll(all []keySketches, mapSize int) keySketches {
	frequent, builder := newFrequent[K](mapSize), histogram.NewBuilder[K](histogram.DefaultSize)
	for _, part := range all {
		frequent.Merge(part.(sketchesOf[K]).frequent)
		builder.Merge(part.(sketchesOf[K]).histogram)
	}
	frequent.Compact()
	return sketchesOf[K]{frequent, builder.Histogram()}
}

func (s sketchesOf[K]) len() int        { return s.frequent.Len() + s.histogram.Len() }
func (s sketchesOf[K]) tracked() int    { return s.frequent.Len() }
func (s sketchesOf[K]) maxError() int64 { return s.frequent.MaxError() }

func (s sketchesOf[K]) lowerBound(key types.Value) int64 {
	return s.frequent.Lookup(unboxed[K](key)).Lower
}

func (s sketchesOf[K]) items(errorType sketches.ErrorType) []keyCount {
	var items []keyCount
	for _, item := range s.frequent.Items(errorType) {
		items = append(items, keyCount{boxed(item.Value), item.Lower})
	}
	return items
}

func (s sketchesOf[K]) below(key types.Value, inclusive bool, position func(low, high types.Value) float64) histogram.Rank {
	return s.histogram.Below(unboxed[K](key), inclusive, func(low, high K) float64 { return position(boxed(low), boxed(high)) })
}

func (s sketchesOf[K]) extremes() (types.Value, types.Value, bool) {
	least, greatest, ok := s.histogram.Range()
	return boxed(least), boxed(greatest), ok
}

func (s sketchesOf[K]) quantile(share float64) (types.Value, float64) {
	return boxed(s.histogram.Quantile(share)), s.histogram.RankError()
}

func (s sketchesOf[K]) buckets(n int) []keyBucket {
	var buckets []keyBucket
	for _, bucket := range s.histogram.Buckets(n) {
		buckets = append(buckets, keyBucket{boxed(bucket.Low), boxed(bucket.High), bucket.Weight})
	}
	return buckets
}

func (s sketchesOf[K]) appendTo(data []byte) []byte {
	return frame.AppendBytes(frame.AppendBytes(data, s.frequent.Bytes()), s.histogram.Bytes())
}

func parseSketches[K sketches.Key](r *frame.Reader) (keySketches, error) {
	frequent, err := sketches.ParseFrequent[K](r.Bytes())
	if err != nil {
		return nil, err
	}
	parsed, err := histogram.Parse[K](r.Bytes())
	frequent.Compact()
	return sketchesOf[K]{frequent, parsed}, err
}
