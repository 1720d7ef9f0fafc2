package modify

import (
	"math/rand/v2"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

func TestMarksHoldTheIDsThatWereAdded(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 5))
	for range 200 {
		marks, want := idMarks{}, roaring64.New()
		for range random.IntN(5) {
			ids, base := make([]int64, random.IntN(50)), 1<<32-1<<20+random.Int64N(1<<21)
			for i := range ids {
				ids[i] = base + random.Int64N(1<<random.IntN(18))
				want.Add(uint64(ids[i]))
			}
			marks.add(ids)
		}
		if got := marks.bitmap(); !got.Equals(want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}
