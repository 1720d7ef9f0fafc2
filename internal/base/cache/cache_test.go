package cache

import (
	"math/rand/v2"
	"testing"

	"github.com/winnowdb/winnow/internal/base/memory"
)

func fill(c *Cache, slots []Slot[int]) (kept int) {
	for i := range slots {
		slots[i].Put(c, &i, 10)
	}
	for i := range slots {
		if slots[i].value.Load() != nil {
			kept++
		}
	}
	return kept
}

func TestCacheTakesHalfTheBudgetAndGivesItBack(t *testing.T) {
	budget := memory.NewBudget(1000)
	c, slots := New(budget), make([]Slot[int], 200)
	if kept := fill(c, slots); kept != 50 || budget.Used() != 500 {
		t.Fatalf("%d values in %d bytes", kept, budget.Used())
	}
	if err := budget.Child().Reserve(1000); err != nil {
		t.Fatal(err)
	}
	if kept := fill(c, slots); kept != 0 || budget.Used() != 1000 {
		t.Fatalf("%d values and %d bytes with no room", kept, budget.Used())
	}
}

func TestLoadReadsEachVersionOnceUntilEvicted(t *testing.T) {
	budget := memory.NewBudget(1000)
	c, reads := New(budget), 0
	load := func(version int64, want int) {
		t.Helper()
		got, err := Load(c, Key{Path: "a", Version: version}, func() (*int, int64, error) {
			reads++
			return new(reads), 10, nil
		})
		if err != nil || *got != want {
			t.Fatalf("version %d gave read %d, want %d; %v", version, *got, want, err)
		}
	}
	load(1, 1)
	load(2, 2)
	load(1, 1)
	if err := budget.Reserve(1000); err != nil {
		t.Fatal(err)
	}
	load(1, 3)
}

func TestMapsOutlastAFloodOfSlots(t *testing.T) {
	budget := memory.NewBudget(100_000)
	c := New(budget)
	m := NewMap[int, int](c)
	for key := range 10 {
		m.Put(key, key, 1000-itemBytes)
	}
	if kept := fill(c, make([]Slot[int], 100_000)); kept != 4000 || len(m.items) != 10 {
		t.Fatalf("%d slots and %d keys are kept", kept, len(m.items))
	}
	if err := budget.Reserve(100_000); err != nil || len(m.items) != 0 {
		t.Fatalf("%d keys are kept with no room; %v", len(m.items), err)
	}
}

func TestMapsCountExactlyWhatTheyHold(t *testing.T) {
	budget, random := memory.NewBudget(100_000), rand.New(rand.NewPCG(1, 2))
	c := New(budget)
	all, newest := []*Map[int, int64]{NewMap[int, int64](c), NewMap[int, int64](c)}, map[[2]int]int64{}
	for range 5000 {
		which, key, size := random.IntN(len(all)), random.IntN(40), random.Int64N(1<<random.IntN(16))
		all[which].Put(key, size, size)
		newest[[2]int{which, key}] = size
		var held int64
		for place, want := range newest {
			if got, ok := all[place[0]].Get(place[1]); ok && got != want {
				t.Fatalf("%v has %d, which was replaced by %d", place, got, want)
			} else if ok {
				held += got + itemBytes
			}
		}
		if held != budget.Used() || held > 50_000 {
			t.Fatalf("%d bytes are held, and %d counted", held, budget.Used())
		}
	}
}
