package aggregate

import (
	"reflect"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// fold is an aggregate written for one row and one group, whose state is an S. The zero S has seen no rows.
type fold[S any] struct {
	// add and merge return the bytes by which the state grew, beyond its own size.
	add func(state *S, c *function.Call) (grown int, err error)
	// merge is nil if the result depends on the order of the rows.
	merge  func(state, other *S) (grown int)
	result func(state *S, c *function.Call) (types.Value, error)
}

func (f fold[S]) body() function.Function {
	return function.Function{Associative: f.merge != nil, NewAccumulator: func(env *function.Env, _ []types.Type) function.Accumulator {
		return &folder[S]{fold: f, call: function.NewCall(env)}
	}}
}

type folder[S any] struct {
	fold[S]
	call   *function.Call
	states []S
	grown  int64
}

func (a *folder[S]) Grow(groups int) { a.states = grownStates(a.states, groups) }

func (a *folder[S]) Size() int64 {
	return int64(reflect.TypeFor[S]().Size())*int64(cap(a.states)) + a.grown
}

func (a *folder[S]) Update(groups []uint32, args []*vector.Vector) error {
	a.call.Args = args
	for row, group := range groups {
		a.call.Row = row
		grown, err := a.add(&a.states[group], a.call)
		if err != nil {
			return err
		}
		a.grown += int64(grown)
	}
	return nil
}

func (a *folder[S]) Merge(groups []uint32, other function.Accumulator, from []uint32) error {
	states := other.(*folder[S]).states
	for i, group := range groups {
		a.grown += int64(a.merge(&a.states[group], &states[from[i]]))
	}
	return nil
}

func (a *folder[S]) Results(groups []uint32, out *vector.Vector) error {
	a.call.Out = out
	for _, group := range groups {
		value, err := a.result(&a.states[group], a.call)
		if err != nil {
			return err
		}
		out.AppendValue(value)
	}
	return nil
}

// discarder is a folder whose states hold bytes beyond their own size.
type discarder[S any] struct {
	folder[S]
	held func(*S) int
}

func (a *discarder[S]) Discard(groups []uint32) {
	for _, group := range groups {
		a.grown -= int64(a.held(&a.states[group]))
		a.states[group] = *new(S)
	}
}

// builder is an aggregate that builds its result as bytes, in the order of its rows. A state is nil until it has a row.
type builder struct {
	discarder[[]byte]
}

// Update makes room for all of a run of rows at once, going by the size of its first.
func (a *builder) Update(groups []uint32, args []*vector.Vector) error {
	const mostGuessedBytes = 4 << 10
	a.call.Args = args
	for row, group := range groups {
		state := &a.states[group]
		isFirst := *state == nil
		a.call.Row = row
		grown, err := a.add(state, a.call)
		if err != nil {
			return err
		}
		if isFirst && *state != nil {
			end := row + 1
			for end < len(groups) && groups[end] == group {
				end++
			}
			before := cap(*state)
			*state = memory.Grow(*state, min(len(*state)*(end-row-1), mostGuessedBytes))
			grown += cap(*state) - before
		}
		a.grown += int64(grown)
	}
	return nil
}

func (a *builder) Results(groups []uint32, out *vector.Vector) error {
	for _, group := range groups {
		if built := a.states[group]; built == nil {
			out.AppendNull()
		} else {
			out.Expect(len(built))
			out.AppendBytes(built)
		}
	}
	return nil
}

func building(add func(state *[]byte, c *function.Call) (grown int, err error)) function.Function {
	return function.Function{NewAccumulator: func(env *function.Env, _ []types.Type) function.Accumulator {
		return &builder{discarder[[]byte]{
			folder: folder[[]byte]{fold: fold[[]byte]{add: add}, call: function.NewCall(env)},
			held:   func(state *[]byte) int { return cap(*state) },
		}}
	}}
}

func init() {
	and, or := bitwise(func(a, b int64) int64 { return a & b }), bitwise(func(a, b int64) int64 { return a | b })
	function.Define("bool_and every(bool) bool", and.CombinedBy("bool_and"))
	function.Define("bool_or(bool) bool", or.CombinedBy("bool_or"))
	function.DefineFor(function.IntegerTypes, "bit_and($) $", and)
	function.DefineFor(function.IntegerTypes, "bit_or($) $", or)
	function.DefineFor(function.IntegerTypes, "bit_xor($) $", bitwise(func(a, b int64) int64 { return a ^ b }))

	function.Define("any_value(anyelement) anyelement", fold[optional]{
		add: func(state *optional, c *function.Call) (int, error) {
			if state.seen {
				return 0, nil
			}
			*state = optional{c.Arg(0), true}
			return len(state.value.Bytes), nil
		},
		result: (*optional).result,
	}.body())

	function.DefineFor("text bytea", "string_agg($, $) $ nulls", building(addToString))
	function.Define("array_agg(anynonarray) anyarray nulls", building(addToArray))
	function.Define("array_agg(anyarray) anyarray nulls", building(addToStack))
}

type optional struct {
	value types.Value
	seen  bool
}

func (o *optional) result(*function.Call) (types.Value, error) {
	if !o.seen {
		return types.Null, nil
	}
	return o.value, nil
}

func bitwise(combine func(a, b int64) int64) function.Function {
	add := func(state *optional, bits int64) {
		if state.seen {
			bits = combine(state.value.Int, bits)
		}
		state.value.Int, state.seen = bits, true
	}
	return fold[optional]{
		add: func(state *optional, c *function.Call) (int, error) {
			add(state, c.Args[0].Ints[c.Row])
			return 0, nil
		},
		merge: func(state, other *optional) int {
			if other.seen {
				add(state, other.value.Int)
			}
			return 0
		},
		result: (*optional).result,
	}.body()
}

// extend replaces a value that is being built, which is nil until it has a row, and returns by how much it grew.
func extend(state *[]byte, longer []byte) (int, error) {
	grown := cap(longer) - cap(*state)
	if *state = longer; len(longer) > vector.MaxValueBytes {
		return grown, function.ErrTooLong
	}
	return grown, nil
}

func addToString(state *[]byte, c *function.Call) (int, error) {
	joined := *state
	switch {
	case c.Args[0].IsNull(c.Row):
		return 0, nil
	case joined == nil:
		joined = []byte{}
	case !c.Args[1].IsNull(c.Row):
		joined = appendLong(joined, c.Args[1].Bytes(c.Row))
	}
	return extend(state, appendLong(joined, c.Args[0].Bytes(c.Row)))
}

func appendLong(dst, more []byte) []byte { return append(memory.Grow(dst, len(more)), more...) }

func addToArray(state *[]byte, c *function.Call) (int, error) {
	array := *state
	if array == nil {
		array = append(make([]byte, 0, 16), types.PlainArrayHeader...)
	}
	return extend(state, c.Args[0].PackEntry(array, c.Row))
}

func addToStack(state *[]byte, c *function.Call) (int, error) {
	stack, err := types.StackArray(*state, c.Arg(0))
	if err != nil {
		return 0, err
	}
	return extend(state, stack)
}
