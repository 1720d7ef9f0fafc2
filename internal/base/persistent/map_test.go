package persistent

import (
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

func TestAgreesWithBuiltInMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var m Map[int, int]
	model := map[int]int{}
	for range 300 {
		before, modelBefore := m, maps.Clone(model)
		for range random.IntN(20) {
			if key, value := random.IntN(200), random.IntN(3); value == 0 {
				m = m.Delete(key)
				delete(model, key)
			} else {
				m, model[key] = m.Set(key, value), value
			}
		}
		var want []Change[int, int]
		for key := range 200 {
			if m.Get(key) != model[key] || before.Get(key) != modelBefore[key] {
				t.Fatalf("key %d is wrong", key)
			}
			if model[key] != modelBefore[key] {
				want = append(want, Change[int, int]{key, modelBefore[key], model[key]})
			}
		}
		if got := before.Diff(m); !slices.Equal(got, want) {
			t.Fatalf("diff is %v, want %v", got, want)
		}
		keys, built := slices.Sorted(maps.Keys(model)), Map[int, int]{}
		for _, key := range keys {
			built = built.Set(key, key)
		}
		if got := FromSorted(keys, func(key int) int { return key }); !reflect.DeepEqual(got, built) {
			t.Fatalf("the map from sorted keys has another shape: %v", keys)
		}
		if m.Len() != len(model) || !maps.Equal(maps.Collect(m.All()), model) {
			t.Fatalf("contents are %v, want %v", maps.Collect(m.All()), model)
		}
	}
}
