package function

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	counter := Function{Associative: true, NewAccumulator: func(*Env, []types.Type) Accumulator { return &rowCounter{} }}.combinedBy("sum")
	counter.ZeroIfEmpty = true
	define("regr_count(float8, float8) int8", counter)
	counter.Computes = Count
	define("count() int8", counter)
	define("count(any) int8", counter)
}

// grownStates extends the states of an accumulator with zero values. It doubles, since groups arrive a batch at a time.
func grownStates[T any](states []T, groups int) []T {
	if groups <= len(states) {
		return states
	}
	if groups > cap(states) {
		states = slices.Grow(states, max(groups, 2*cap(states))-len(states))
	}
	// Capacity is zeroed when it is allocated, and states never shrink.
	return states[:groups]
}

type rowCounter struct {
	counts []int64
}

func (a *rowCounter) Grow(groups int) { a.counts = grownStates(a.counts, groups) }
func (a *rowCounter) Size() int64     { return 8 * int64(cap(a.counts)) }

func (a *rowCounter) Update(groups []uint32, _ []*vector.Vector) error {
	counts := a.counts
	if len(counts) == 1 {
		counts[0] += int64(len(groups))
		return nil
	}
	for _, group := range groups {
		counts[group]++
	}
	return nil
}

func (a *rowCounter) Merge(groups []uint32, other Accumulator, from []uint32) error {
	counts := other.(*rowCounter).counts
	for i, group := range groups {
		a.counts[group] += counts[from[i]]
	}
	return nil
}

func (a *rowCounter) Results(groups []uint32, out *vector.Vector) error {
	for _, group := range groups {
		out.AppendInt(a.counts[group])
	}
	return nil
}
