package cache

import (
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
			return new(reads), 100, nil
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
