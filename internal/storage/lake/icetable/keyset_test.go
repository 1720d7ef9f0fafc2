package icetable

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/testkit/seeded"
)

func TestKeySetKeepsTheFirstNumberOfEachKey(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		keys := rapid.SliceOfN(rapid.SliceOfN(rapid.ByteRange(0, 3), 0, 5), 0, 300)
		set, want, reserved := &keySet{}, map[string]int{}, memory.NewBudget(1<<20).NewReservation()
		for i, key := range keys.Draw(t, "added") {
			if _, known := want[string(key)]; !known {
				want[string(key)] = i
			}
			if err := set.add(key, i, &reserved); err != nil {
				t.Fatal(err)
			}
		}
		for _, key := range keys.Draw(t, "sought") {
			number, known := want[string(key)]
			if got, found := set.find(key); got != number || found != known {
				t.Errorf("%v: got %d, %t, want %d, %t", key, got, found, number, known)
			}
		}
	})
}

func TestKeySetStaysWithinItsBudget(t *testing.T) {
	const limit = 1 << 20
	set, reserved := &keySet{}, memory.NewBudget(limit).NewReservation()
	var err error
	for i := 0; i < limit && err == nil; i++ {
		err = set.add(strconv.AppendInt(nil, int64(i), 10), 0, &reserved)
	}
	if !pgerr.Is(err, pgerr.OutOfMemory) || set.size() > limit || set.count < limit/64 {
		t.Errorf("got %v, with %d keys in %d bytes", err, set.count, set.size())
	}
}
