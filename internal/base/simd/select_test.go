package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func checkSelect[T Element](t *testing.T, edges ...T) {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	draw := func() T { return edges[random.IntN(len(edges))] + T(random.IntN(3)) }
	for range 2000 {
		values := make([]T, random.IntN(70))
		low, high := draw(), draw()
		var all, want, others []uint32
		for i := range values {
			values[i] = draw()
			all = append(all, uint32(i))
			if low <= values[i] && values[i] <= high {
				want = append(want, uint32(i))
			} else {
				others = append(others, uint32(i))
			}
		}
		if got := SelectOutside(nil, values, low, high, 0); !slices.Equal(got, others) {
			t.Fatalf("SelectOutside(%v, %v, %v) = %v, want %v", values, low, high, got, others)
		}
		if rows := slices.Clone(all); !slices.Equal(NarrowOutside(rows[:0], rows, values, low, high, 0), others) {
			t.Fatalf("NarrowOutside(%v, %v, %v) is not %v", values, low, high, others)
		}
		if got := NarrowRange(all[:0], all, values, low, high, 0); !slices.Equal(got, want) {
			t.Fatalf("NarrowRange(%v, %v, %v) = %v, want %v", values, low, high, got, want)
		}
		for i := range want {
			want[i] += 100
		}
		if got := SelectRange([]uint32{7}, values, low, high, 100); got[0] != 7 || !slices.Equal(got[1:], want) {
			t.Fatalf("SelectRange(%v, %v, %v) = %v, want 7 and %v", values, low, high, got, want)
		}
		twin := make([]uint32, len(values))
		if low <= high && !slices.Equal(twin[:selectRangePlain(twin, values, low, high, 100, false)], want) {
			t.Fatalf("selectRangePlain(%v, %v, %v) = %v, want %v", values, low, high, twin, want)
		}
	}
}

func TestSelectRangeAgreesWithItsTwin(t *testing.T) {
	checkSelect[int64](t, math.MinInt64, -1, 1<<32, math.MaxInt64-1)
	checkSelect[uint8](t, 0, 126, 254)
	checkSelect[uint16](t, 0, 255, 32766, 65534)
	checkSelect[uint32](t, 0, math.MaxInt32, math.MaxUint32-1)
}

func benchmarkSelect[T Element](b *testing.B) {
	values, rows := make([]T, 8192), make([]uint32, 8192)
	for i := range values {
		values[i] = T(rand.IntN(200))
	}
	b.Run("chosen", func(b *testing.B) {
		for b.Loop() {
			SelectRange(rows[:0], values, 50, 99, 0)
		}
	})
	b.Run("plain", func(b *testing.B) {
		for b.Loop() {
			selectRangePlain(rows, values, 50, 99, 0, false)
		}
	})
}

func BenchmarkSelectRange(b *testing.B) {
	b.Run("int64", benchmarkSelect[int64])
	b.Run("uint8", benchmarkSelect[uint8])
	b.Run("uint16", benchmarkSelect[uint16])
}
