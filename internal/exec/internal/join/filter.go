package join

import (
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// maxListedKeys is the most built rows whose keys are sent as a list, which partitions and indexes can answer.
	maxListedKeys = 32
	// Keys get a bit for each value of their range while that is at most maxBitsPerKey each, or minExactBits in all.
	// Otherwise they are hashed to at least hashedBitsPerKey each.
	maxBitsPerKey    = 256
	minExactBits     = 1 << 23
	hashedBitsPerKey = 16
)

// runtimeFilters returns conditions that every row of the probe with a match meets.
func (s *Spec) runtimeFilters(t *table) (filters []*expr.Expr) {
	if s.keepsUnmatched(!s.Join.BuildLeft) {
		return nil
	}
	for k, key := range s.Join.Keys {
		if !key.FiltersProbe && !s.Thinned || key.NullsMatch {
			continue
		}
		values, probe := t.rows.Columns[s.Build.Keys[k]], s.Probe.Columns[s.Probe.Keys[k]].Ref()
		built := s.Build.Columns[s.Build.Keys[k]].Type
		switch {
		case values.Len() <= maxListedKeys:
			filters = append(filters, listFilter(probe, built, values))
		case built.Kind() == types.Int:
			filters = append(filters, rangeFilters(probe, built, values)...)
		}
	}
	return filters
}

func listFilter(probe *expr.Expr, t types.Type, values *vector.Vector) *expr.Expr {
	args := []*expr.Expr{probe}
	for i := range values.Len() {
		if value := expr.Const(t, values.Value(i)); !value.Value.Null && expr.Index(args, value) < 0 {
			args = append(args, value)
		}
	}
	switch len(args) {
	case 1:
		return expr.False
	case 2:
		return expr.Predicate(expr.OpEq, args...)
	}
	return expr.Predicate(expr.OpIn, args...)
}

func rangeFilters(probe *expr.Expr, t types.Type, values *vector.Vector) []*expr.Expr {
	low, high, found := values.Extent()
	if !found {
		return []*expr.Expr{expr.False}
	}
	filters := []*expr.Expr{
		expr.Predicate(expr.OpGe, probe, expr.Const(t, types.IntValue(low))),
		expr.Predicate(expr.OpLe, probe, expr.Const(t, types.IntValue(high))),
	}
	if set := newKeySet(values, low, high); !set.isFull() {
		test := &function.Function{
			Name: "in_join_keys", Volatility: function.Stable, Infallible: true,
			NewKernel: func(*function.Env) function.Kernel { return set.test }, Select: set.selectRows,
		}
		filters = append(filters, expr.Call(test, types.Bool, probe))
	}
	return filters
}

// keySet is a bitmap of integers. Key k has bit ((k-low)*multiplier)>>shift, so one loop serves both its forms.
type keySet struct {
	words            []uint64
	low              int64
	multiplier, size uint64
	shift            uint
}

func newKeySet(values *vector.Vector, low, high int64) *keySet {
	s := &keySet{low: low, multiplier: 1, size: uint64(high-low) + 1}
	if uint64(high-low) >= max(minExactBits, maxBitsPerKey*uint64(values.Len())) {
		width := uint(bits.Len(uint(values.Len() * hashedBitsPerKey)))
		s.multiplier, s.shift, s.size = 0x9e3779b97f4a7c15, 64-width, 1<<width
	}
	s.words = make([]uint64, s.size/64+1)
	for i, value := range values.Ints {
		if !values.IsNull(i) {
			bit := uint64(value-low) * s.multiplier >> s.shift
			s.words[bit/64] |= 1 << (bit % 64)
		}
	}
	return s
}

// isFull reports whether the set would reject too little of its range to be worth testing.
func (s *keySet) isFull() bool {
	members := 0
	for _, word := range s.words {
		members += bits.OnesCount64(word)
	}
	return uint64(members) > s.size/4*3
}

func (s *keySet) test(args []*vector.Vector, rows int, out *vector.Vector) error {
	out.Resize(rows)
	words, low, multiplier, shift, size, found := s.words, s.low, s.multiplier, s.shift&63, s.size, out.Ints
	for i, value := range args[0].Ints[:len(found)] {
		// Bit number size is never set, and stands for all that lie outside.
		bit := min(uint64(value-low)*multiplier>>shift, size)
		found[i] = int64(words[bit/64] >> (bit % 64) & 1)
	}
	return nil
}

// selectRows tests 64 keys before it writes any row. A write to a place that depends on a test would hold up the reads of the next.
func (s *keySet) selectRows(dst []uint32, values *vector.Vector, rows []uint32, first uint32) []uint32 {
	n := len(dst)
	dst = slices.Grow(dst, len(rows))[:n+len(rows)]
	for from := 0; from < len(rows); from += 64 {
		for found := s.members(values.Ints[from:min(from+64, len(rows))]); found != 0; found &= found - 1 {
			if i := from + bits.TrailingZeros64(found); !values.IsNull(i) {
				dst[n] = first + rows[i]
				n++
			}
		}
	}
	return dst[:n]
}

// members returns a bit for each of up to 64 keys.
func (s *keySet) members(keys []int64) (found uint64) {
	words, low, multiplier, shift, size := s.words, s.low, s.multiplier, s.shift&63, s.size
	for i := len(keys) - 1; i >= 0; i-- {
		bit := min(uint64(keys[i]-low)*multiplier>>shift, size)
		found = 2*found + words[bit/64]>>(bit%64)&1
	}
	return found
}
