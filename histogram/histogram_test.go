package histogram

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/apache/datasketches-go/common"
	"github.com/apache/datasketches-go/kll"

	"github.com/winnowdb/winnow/internal/base/frame"
)

func linear(value int64) func(low, high int64) float64 {
	return func(low, high int64) float64 { return float64(value-low) / float64(high-low) }
}

func generate(seed uint64, n int) []int64 {
	random := rand.New(rand.NewPCG(seed, 0))
	zipf := rand.NewZipf(random, 1.2, 1, 1e6)
	values := make([]int64, n)
	for i := range values {
		values[i] = [...]int64{random.Int64N(1e9), int64(random.NormFloat64() * 1e4), int64(zipf.Uint64()), int64(i)}[seed%4]
	}
	return values
}

func inParts(t testing.TB, values []int64, parts, size int) *Histogram[int64] {
	merged := NewBuilder[int64](size)
	for chunk := range slices.Chunk(values, len(values)/parts) {
		part := NewBuilder[int64](size)
		for _, value := range chunk {
			part.Add(value, 1)
		}
		parsed, err := Parse[int64](part.Histogram().Bytes())
		if err != nil {
			t.Fatal(err)
		}
		merged.Merge(parsed)
	}
	return merged.Histogram()
}

func TestBoundsHoldThroughMerges(t *testing.T) {
	for seed := range uint64(12) {
		values, parts := generate(seed, 20_000), []int{1, 7, 200}[seed%3]
		h := inParts(t, values, parts, 64)
		if !bytes.Equal(h.Bytes(), inParts(t, values, parts, 64).Bytes()) {
			t.Fatalf("seed %d: two runs differ", seed)
		}
		slices.Sort(values)
		least, greatest, _ := h.Range()
		if h.Len() > 64 || h.Weight() != 20_000 || h.RankError() > 0.04 || least != values[0] || greatest != values[19_999] {
			t.Fatalf("seed %d: %d points from %d to %d, weight %d, error %f", seed, h.Len(), least, greatest, h.Weight(), h.RankError())
		}
		for i := 0; i < len(values); i += 13 {
			for step, inclusive := range []bool{false, true} {
				want, _ := slices.BinarySearch(values, values[i]+int64(step))
				got := h.Below(values[i], inclusive, linear(values[i]))
				if int64(want) < got.Lower || int64(want) > got.Upper || got.Estimate < float64(got.Lower) || got.Estimate > float64(got.Upper) {
					t.Fatalf("seed %d: rank of %d is %d, got %+v", seed, values[i], want, got)
				}
			}
		}
		var total int64
		for _, bucket := range h.Buckets(10) {
			total += bucket.Weight
		}
		if total != h.Weight() || len(h.Buckets(10)) > 10 {
			t.Fatalf("seed %d: buckets %v", seed, h.Buckets(10))
		}
	}
}

func TestAddCountsKeepsExactRanks(t *testing.T) {
	for seed := range uint64(24) {
		random := rand.New(rand.NewPCG(seed, 1))
		values := generate(seed, []int{3, 300, 20_000}[seed%3])
		random.Shuffle(len(values), func(i, j int) { values[i], values[j] = values[j], values[i] })
		checkAddCounts(t, append(values, math.MinInt64, math.MaxInt64))
		// Most share a long prefix, many tie on the eight bytes after it, and a few lack it.
		texts := []string{"", "a", "https://", "https://example.com/\x00", "\xff\xff\xff\xff\xff\xff\xff\xff\xff"}
		for _, value := range values {
			texts = append(texts, fmt.Sprintf("https://example.com/%0*d", value%5*4, value))
		}
		random.Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
		checkAddCounts(t, texts)
	}
}

func checkAddCounts[K Key](t *testing.T, rows []K) {
	t.Helper()
	var values []K
	var weights []int64
	numbers := map[K]int{}
	for _, row := range rows {
		if _, seen := numbers[row]; !seen {
			numbers[row], values, weights = len(values), append(values, row), append(weights, 0)
		}
		weights[numbers[row]]++
	}
	b := NewBuilder[K](64)
	b.AddCounts(values, weights)
	h, sorted := b.Histogram(), slices.Sorted(slices.Values(rows))
	if least, greatest, _ := h.Range(); least != sorted[0] || greatest != sorted[len(sorted)-1] || h.RankError() > 0.04 {
		t.Fatalf("from %v to %v, with error %f", least, greatest, h.RankError())
	}
	for _, p := range h.points {
		below, _ := slices.BinarySearch(sorted, p.value)
		weight := weights[numbers[p.value]]
		if want := (point[K]{p.value, int64(below), weight, int64(below) + weight}); p != want {
			t.Fatalf("got %v, want %v", p, want)
		}
	}
}

func TestFewValuesAreExact(t *testing.T) {
	b := NewBuilder[string](8)
	b.AddSorted([]string{"", "b"}, []int64{3, 90})
	b.Add("c", 7)
	data := b.Histogram().Bytes()
	h, err := Parse[string](data)
	if err != nil {
		t.Fatal(err)
	}
	got := h.Below("a", true, func(_, _ string) float64 { return 0.5 })
	if got != (Rank{3, 3, 3}) || h.RankError() != 0 || h.Quantile(0) != "" || h.Quantile(0.5) != "b" || h.Quantile(1) != "c" {
		t.Fatalf("rank %+v, buckets %v", got, h.Buckets(3))
	}
	for n := range len(data) - 4 {
		if _, err := Parse[string](frame.Seal(bytes.Clone(data[:n]))); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("cut at %d: %v", n, err)
		}
	}
}

// BenchmarkBesideKLL summarises a million values in 50 parts and merges them. It reports the worst
// rank error found, the error stated, and the size.
func BenchmarkBesideKLL(b *testing.B) {
	for seed, name := range []string{"uniform", "normal", "zipf", "rising"} {
		values := generate(uint64(seed), 1e6)
		sorted := slices.Sorted(slices.Values(values))
		report := func(b *testing.B, stated float64, size int, share func(int64) float64) {
			var worst float64
			for i := 0; i < len(sorted); i += 499 {
				want, _ := slices.BinarySearch(sorted, sorted[i])
				worst = max(worst, math.Abs(share(sorted[i])-float64(want)/1e6))
			}
			b.ReportMetric(100*worst, "%worst")
			b.ReportMetric(100*stated, "%stated")
			b.ReportMetric(float64(size), "bytes")
		}
		b.Run(name+"/histogram", func(b *testing.B) {
			var h *Histogram[int64]
			for b.Loop() {
				h = inParts(b, values, 50, DefaultSize)
			}
			report(b, h.RankError(), len(h.Bytes()), func(v int64) float64 { return h.Below(v, false, linear(v)).Estimate / 1e6 })
		})
		b.Run(name+"/kll", func(b *testing.B) {
			var sketch *kll.ItemsSketch[int64]
			for b.Loop() {
				sketch = newKLL(b)
				for chunk := range slices.Chunk(values, len(values)/50) {
					part := newKLL(b)
					for _, value := range chunk {
						part.Update(value)
					}
					sketch.Merge(part)
				}
			}
			data, err := sketch.ToSlice()
			if err != nil {
				b.Fatal(err)
			}
			report(b, sketch.GetNormalizedRankError(false), len(data), func(v int64) float64 {
				share, err := sketch.GetRank(v, false)
				if err != nil {
					b.Fatal(err)
				}
				return share
			})
		})
	}
}

func newKLL(b *testing.B) *kll.ItemsSketch[int64] {
	sketch, err := kll.NewKllItemsSketch[int64](400, 8, common.ItemSketchLongComparator(false), common.ItemSketchLongSerDe{})
	if err != nil {
		b.Fatal(err)
	}
	return sketch
}
