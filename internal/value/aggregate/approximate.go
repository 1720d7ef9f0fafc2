package aggregate

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/histogram"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sketches"
)

// Each approximate aggregate is an answer from function.Sketches. Those are the table's own, or else made in a pass over the rows.

func init() {
	distinct := approximate(countsDistinct, distinctCount)
	distinct.ZeroIfEmpty, distinct.IgnoresRepeats = true, true
	function.Define("approx_count_distinct(any) int8", distinct)
	function.Define("approx_quantile(anyelement, float8) anyelement", approximate(ranks, quantile))
	function.Define("approx_quantile(anynonarray, float8[]) anyarray", approximate(ranks, quantiles))
	function.Define("approx_top_k(anynonarray, int8) anyarray", approximate(countsEach, mostFrequent))
}

func distinctCount(s function.Sketches, _ []types.Value, _ types.Type) (types.Value, bool, error) {
	return types.IntValue(int64(math.Round(s.Distinct()))), true, nil
}

func quantile(s function.Sketches, args []types.Value, _ types.Type) (types.Value, bool, error) {
	if err := checkFraction(args[0]); err != nil || args[0].Null {
		return types.Null, true, err
	}
	value, ok := s.Quantile(args[0].Float)
	return value, ok, nil
}

func quantiles(s function.Sketches, args []types.Value, result types.Type) (_ types.Value, ok bool, err error) {
	array := types.UnpackArray(types.Of(types.Float8ArrayOID), args[0].Bytes)
	for i := range array.Elements {
		if array.Elements[i], ok, err = quantile(s, array.Elements[i:], result); !ok || err != nil {
			return types.Null, ok, err
		}
	}
	return array.Pack(result), true, nil
}

func mostFrequent(s function.Sketches, args []types.Value, result types.Type) (types.Value, bool, error) {
	if k := args[0].Int; k < 1 || k > function.MaxTop {
		return types.Null, true, pgerr.New(pgerr.InvalidParameterValue, "the number of values for approx_top_k must be from 1 to %d", function.MaxTop)
	}
	values, ok := s.Top(int(args[0].Int))
	return types.Array{Lower: 1, Elements: values}.Pack(result), ok, nil
}

// sketchKind says which sketch a pass makes.
type sketchKind uint8

const (
	countsDistinct sketchKind = iota
	ranks
	countsEach
)

type answer = func(function.Sketches, []types.Value, types.Type) (types.Value, bool, error)

func approximate(kind sketchKind, from answer) function.Function {
	return function.Function{
		Associative: true, Compares: []int{0}, Properties: function.Properties{FromSketches: from},
		NewAccumulator: func(_ *function.Env, args []types.Type) function.Accumulator {
			if vector.CanonicalKind(args[0]) == types.Int {
				return &sketcher[int64]{t: args[0], kind: kind, answer: from, keyAt: intAt, boxed: types.IntValue, count: (*sketches.Distinct).AddInt}
			}
			return &sketcher[string]{t: args[0], kind: kind, answer: from, keyAt: stringAt, boxed: types.BytesValue, count: (*sketches.Distinct).AddString}
		},
	}
}

func intAt(keys *vector.Vector, row int) (key int64, bytes int) { return keys.Ints[row], 0 }

func stringAt(keys *vector.Vector, row int) (key string, bytes int) {
	return string(keys.Bytes(row)), keys.Spans[row].Len()
}

// sketcher sketches the canonical keys of each group.
type sketcher[K sketches.Key] struct {
	t      types.Type
	kind   sketchKind
	answer answer
	keyAt  func(keys *vector.Vector, row int) (key K, bytes int)
	boxed  func(K) types.Value
	count  func(*sketches.Distinct, K)

	groups  []sketched[K]
	bytes   int64
	scratch vector.Vector
}

// sketched is one group. It has the sketch of its kind once it has a row.
type sketched[K sketches.Key] struct {
	of *sketcher[K]
	// args are the arguments after the first.
	args []types.Value
	// charged is how many keys are counted in the sketcher's bytes.
	charged int

	distinct *sketches.Distinct
	ranks    *histogram.Builder[K]
	frequent *sketches.Frequent[K]
	// first holds the first keys, which make up the number where no value stands out.
	first []K
}

// heldKeys is the most keys that a sketch of each kind holds, and keyBytes what each costs beside its text.
var heldKeys, keyBytes = [...]int{512, 32 * histogram.DefaultSize, function.TopMapSize}, [...]int{16, 48, 40}

func (a *sketcher[K]) Grow(groups int) { a.groups = grownStates(a.groups, groups) }
func (a *sketcher[K]) Size() int64     { return 96*int64(cap(a.groups)) + a.bytes }

func (a *sketcher[K]) start(s *sketched[K], args []types.Value) (err error) {
	if s.of != nil {
		if !slices.Equal(s.args, args) && !math.IsNaN(args[0].Float) {
			return pgerr.New(pgerr.InvalidParameterValue, "the second argument of an approximate aggregate must be the same for all the rows of a group")
		}
		return nil
	}
	s.of, s.args, a.bytes = a, args, a.bytes+320
	switch a.kind {
	case countsDistinct:
		s.distinct = &sketches.Distinct{}
	case ranks:
		s.ranks = histogram.NewBuilder[K](histogram.DefaultSize)
	case countsEach:
		s.frequent, err = sketches.NewFrequent[K](function.TopMapSize)
	}
	return err
}

func (a *sketcher[K]) Update(groups []uint32, args []*vector.Vector) error {
	keys := vector.Canonical(a.t, args[0], &a.scratch)
	var rest []types.Value
	for row, group := range groups {
		if len(args) > 1 && (row == 0 || !args[1].Constant) {
			rest = []types.Value{args[1].Value(row)}
		}
		s := &a.groups[group]
		if err := a.start(s, rest); err != nil {
			return err
		}
		key, bytes := a.keyAt(keys, row)
		switch a.kind {
		case countsDistinct:
			a.count(s.distinct, key)
			bytes = 0
		case ranks:
			s.ranks.Add(key, 1)
		case countsEach:
			// Until the sketch first forgets, it knows a new key by its size.
			known := s.frequent.Len()
			if s.frequent.Add(key, 1); s.frequent.Len() > known && s.frequent.MaxError() == 0 && s.wantsMore() {
				s.first = append(s.first, key)
			}
		}
		if s.charged < heldKeys[a.kind] {
			s.charged, a.bytes = s.charged+1, a.bytes+int64(keyBytes[a.kind]+bytes)
		}
	}
	return nil
}

func (s *sketched[K]) wantsMore() bool {
	return int64(len(s.first)) < min(s.args[0].Int, function.MaxTop)
}

func (a *sketcher[K]) Merge(groups []uint32, other function.Accumulator, from []uint32) error {
	for i, group := range groups {
		s, theirs := &a.groups[group], &other.(*sketcher[K]).groups[from[i]]
		if theirs.of == nil {
			continue
		}
		if err := a.start(s, theirs.args); err != nil {
			return err
		}
		switch a.kind {
		case countsDistinct:
			s.distinct.Merge(theirs.distinct)
		case ranks:
			s.ranks.Absorb(theirs.ranks)
		case countsEach:
			s.frequent.Merge(theirs.frequent)
			s.first = withOthers(s.first, theirs.first, max(len(s.first), int(min(s.args[0].Int, function.MaxTop))))
		}
		more := min(theirs.charged, heldKeys[a.kind]-s.charged)
		s.charged, a.bytes = s.charged+more, a.bytes+int64(more*keyBytes[a.kind])
	}
	return nil
}

// withOthers adds those of others that keys lacks, up to a length.
func withOthers[K sketches.Key](keys, others []K, length int) []K {
	for _, key := range others {
		if len(keys) < length && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
	}
	return keys
}

func (a *sketcher[K]) Results(groups []uint32, out *vector.Vector) (err error) {
	for _, group := range groups {
		value := types.Value{Null: a.kind != countsDistinct}
		if s := &a.groups[group]; s.of != nil {
			if value, _, err = a.answer(s, s.args, out.Type); err != nil {
				return err
			}
		}
		out.AppendValue(value)
	}
	return nil
}

func (s *sketched[K]) value(key K) types.Value { return vector.FromCanonical(s.of.t, s.of.boxed(key)) }

func (s *sketched[K]) Distinct() float64 { return s.distinct.Estimate() }

func (s *sketched[K]) Quantile(share float64) (types.Value, bool) {
	return s.value(s.ranks.Histogram().Quantile(share)), true
}

func (s *sketched[K]) Top(k int) (values []types.Value, _ bool) {
	var keys []K
	for _, item := range s.frequent.Items(sketches.NoFalseNegatives) {
		if len(keys) < k {
			keys = append(keys, item.Value)
		}
	}
	for _, key := range withOthers(keys, s.first, k) {
		values = append(values, s.value(key))
	}
	return values, true
}
