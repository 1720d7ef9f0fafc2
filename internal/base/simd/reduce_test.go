package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func checkReduce[T Narrow, W Word](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := 1; n < 200; n++ {
		want, words, base := make([]T, n), make([]W, n), W(random.Uint64())
		for i := range want {
			want[i] = T(random.Uint32())
			words[i] = base + W(want[i])
		}
		got := make([]T, n)
		if Reduce(got, words, base); !slices.Equal(got, want) {
			t.Fatalf("%T to %T: got %v, want %v", words, got, got, want)
		}
		words[random.IntN(n)], words[random.IntN(n)] = W(random.Uint64()), W(random.Uint64())
		if least, greatest := Extent(words); least != slices.Min(words) || greatest != slices.Max(words) {
			t.Fatalf("the extent of %v is not %d to %d", words, least, greatest)
		}
	}
}

func TestReduceAndExtent(t *testing.T) {
	checkReduce[uint8, int32](t)
	checkReduce[uint16, int32](t)
	checkReduce[uint32, int32](t)
	checkReduce[uint8, int64](t)
	checkReduce[uint16, int64](t)
	checkReduce[uint32, int64](t)
}

func checkLookUp[T Narrow](t *testing.T) {
	random, table := rand.New(rand.NewPCG(3, 4)), new([1 << 16]T)
	for used := 1; used < 300; used++ {
		for i := range used {
			table[i] = T(random.Uint32())
		}
		codes := make([]int32, random.IntN(200))
		for i := range codes {
			codes[i] = random.Int32N(int32(used))
		}
		got := make([]T, len(codes))
		if LookUp(got, codes, table, used); !slices.EqualFunc(got, codes, func(entry T, code int32) bool { return entry == table[code] }) {
			t.Fatalf("%v in %v gives %v", codes, table[:used], got)
		}
	}
}

func TestLookUp(t *testing.T) {
	checkLookUp[uint8](t)
	checkLookUp[uint16](t)
}

func TestPresence(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for n := range 300 {
		codes := slices.Repeat([]int32{random.Int32N(40)}, n)
		for range min(n, 4) {
			codes[random.IntN(n)] = random.Int32N(40)
		}
		for code := range int32(32) {
			if seen := Presence(codes); seen>>code&1 == 1 != slices.Contains(codes, code) {
				t.Fatalf("%v gives %b", codes, seen)
			}
		}
	}
}
