package simd

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func checkWiden[T Narrow](t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for n := range 100 {
		offsets, base := make([]T, n), int64(random.Uint64())
		for i := range offsets {
			offsets[i] = T(random.Uint32())
		}
		got, want := make([]int64, n), make([]int64, n)
		Widen(got, offsets, base)
		if widenPlain(want, offsets, base); !slices.Equal(got, want) {
			t.Fatalf("%T of %d: got %v, want %v", offsets, n, got, want)
		}
	}
}

func TestWidenMatchesItsTwin(t *testing.T) {
	checkWiden[uint8](t)
	checkWiden[uint16](t)
	checkWiden[uint32](t)
}
