// Package aggregate holds the built-in aggregates, which it adds to the table of package function.
//
// A hot one is an accumulator of its own, with a loop for each batch. Any other is a fold, written for one row.
package aggregate

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// CountRows is count(*), and Count is count(x).
var CountRows, Count *function.Function

func init() {
	counter := function.Function{Associative: true, TakesWide: true, NewAccumulator: func(*function.Env, []types.Type) function.Accumulator { return &rowCounter{} }}.CombinedBy("sum")
	counter.ZeroIfEmpty = true
	function.Define("regr_count(float8, float8) int8", counter)
	counter.Computes = function.Count
	function.Define("count() int8", counter)
	function.Define("count(any) int8", counter)
	CountRows, Count = function.Exact("count"), function.Exact("count", types.Any)
}

// grownStates extends the states of an accumulator with zero values. It doubles, since groups arrive a batch at a time.
func grownStates[T any](states []T, groups int) []T {
	if groups <= len(states) {
		return states
	}
	if groups > cap(states) {
		states = append(memory.Scattered[T](max(groups, 2*cap(states)))[:0], states...)
	}
	// Capacity is zeroed when it is allocated, and when states are cleared.
	return states[:groups]
}

func cleared[T any](states []T) []T {
	clear(states)
	return states[:0]
}

type rowCounter struct {
	counts []int64
}

func (a *rowCounter) Grow(groups int) { a.counts = grownStates(a.counts, groups) }
func (a *rowCounter) Clear()          { a.counts = cleared(a.counts) }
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

func (a *rowCounter) Merge(groups []uint32, other function.Accumulator, from []uint32) error {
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
