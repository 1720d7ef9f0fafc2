package sketches

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/datasketches-go/common"
	"github.com/apache/datasketches-go/frequencies"
	"github.com/apache/datasketches-go/hll"

	"github.com/winnowdb/winnow/internal/base/frame"
)

func TestBoundsHoldThroughBatchesBytesAndMerges(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		zipf := rand.NewZipf(random, 1.01+random.Float64(), 1, 5000)
		merged := must(NewFrequent[string](64))
		truth, total := map[string]int64{}, int64(0)
		for range 1 + random.IntN(12) {
			batch := map[string]int64{}
			for range random.IntN(2000) {
				batch[strings.TrimPrefix(fmt.Sprint(zipf.Uint64()), "0")]++
			}
			values := slices.Sorted(maps.Keys(batch))
			counts := make([]int64, len(values))
			for i, value := range values {
				counts[i] = batch[value]
				truth[value] += counts[i]
				total += counts[i]
			}
			part := must(NewFrequent[string](64 << random.IntN(3)))
			split := random.IntN(len(values) + 1)
			part.AddCounts(values[:split], counts[:split])
			for i := split; i < len(values); i++ {
				part.Add(values[i], counts[i])
			}
			merged.Merge(must(ParseFrequent[string](part.Bytes())))
		}
		if merged.Weight() != total || float64(merged.MaxError()) > Epsilon(64)*float64(total) {
			t.Fatalf("seed %d: weight %d of %d, error %d", seed, merged.Weight(), total, merged.MaxError())
		}
		for value, count := range truth {
			if item := merged.Lookup(value); count < item.Lower || count > item.Upper {
				t.Fatalf("seed %d: %+v occurs %d times", seed, item, count)
			}
		}
		for _, item := range merged.Items(NoFalsePositives) {
			if truth[item.Value] <= merged.MaxError() {
				t.Fatalf("seed %d: %+v is a false positive", seed, item)
			}
		}
	}
}

func TestPurgingEveryItemKeepsWeightAndError(t *testing.T) {
	part := must(NewFrequent[int64](1024))
	for value := range int64(769) {
		part.Add(value, 1000)
	}
	merged := must(NewFrequent[int64](1024))
	merged.Merge(must(ParseFrequent[int64](part.Bytes())))
	if merged.Len() != 0 || merged.Weight() != 769_000 || merged.Lookup(5).Upper != 1000 {
		t.Fatalf("%d items, weight %d, %+v", merged.Len(), merged.Weight(), merged.Lookup(5))
	}
}

func TestLibraryReadsOurFrequentBytes(t *testing.T) {
	ours := must(NewFrequent[string](16))
	for i := range 40 {
		ours.Add(fmt.Sprint(i), int64(i*i))
	}
	data := ours.Bytes()
	theirs := must(frequencies.NewFrequencyItemsSketchFromSlice[string](data[2:len(data)-4], hasher[string]{}, common.ItemSketchStringSerDe{}))
	if got := must(theirs.GetUpperBound("39")); got != ours.Lookup("39").Upper || theirs.GetStreamLength() != ours.Weight() {
		t.Fatalf("library read bound %d and weight %d", got, theirs.GetStreamLength())
	}
}

func TestInvalidMapSize(t *testing.T) {
	for _, size := range []int{-8, 0, 1, 4, 100, MaxMapSize * 2} {
		if _, err := NewFrequent[int64](size); err == nil {
			t.Errorf("size %d accepted", size)
		}
	}
}

func TestSkippedUpdatesChangeNothing(t *testing.T) {
	var ours Distinct
	theirs := must(hll.NewHllSketch(log2Registers, hll.TgtHllTypeHll8))
	for value := range int64(200_000) {
		ours.AddInt(value * 7)
		check(theirs.UpdateInt64(value * 7))
	}
	if data := ours.Bytes(); !bytes.Equal(data[2:len(data)-4], must(theirs.ToCompactSlice())) || ours.added > 40_000 {
		t.Fatalf("estimate %f after %d updates, library %f", ours.Estimate(), ours.added, must(theirs.GetEstimate()))
	}
}

func TestDistinctMerges(t *testing.T) {
	for _, step := range []int{1, 10, 300, 5000} {
		var merged Distinct
		for part := range 20 {
			var d Distinct
			d.AddString("")
			for i := range 2 * step {
				d.AddString(fmt.Sprint(part*step + i))
			}
			merged.Merge(must(ParseDistinct(d.Bytes())))
		}
		want := float64(21*step + 1)
		if lower, upper := merged.Bounds(); math.Abs(merged.Estimate()/want-1) > 0.04 || lower > want || upper < want {
			t.Errorf("estimate %f in [%f, %f], want %f", merged.Estimate(), lower, upper, want)
		}
	}
}

func TestDamagedBytes(t *testing.T) {
	frequent, distinct := must(NewFrequent[int64](8)), new(Distinct)
	for value := range int64(1000) {
		frequent.Add(value%5, 1)
		distinct.AddInt(value)
	}
	for name, c := range map[string]struct {
		data  []byte
		parse func([]byte) error
	}{
		"frequent": {frequent.Bytes(), func(b []byte) error { _, err := ParseFrequent[int64](b); return err }},
		"distinct": {distinct.Bytes(), func(b []byte) error { _, err := ParseDistinct(b); return err }},
	} {
		for n := range 60 {
			flipped := bytes.Clone(c.data)
			flipped[n] ^= 1
			for _, data := range [][]byte{c.data[:n], frame.Seal(bytes.Clone(c.data[:n])), flipped} {
				if err := c.parse(data); !errors.Is(err, ErrCorrupt) {
					t.Fatalf("%s damaged at %d: %v", name, n, err)
				}
			}
		}
	}
}
