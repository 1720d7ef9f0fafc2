package function

import (
	"bytes"
	"math"
	"slices"
	"sort"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	Define("@> arraycontains(anyarray, anyarray) bool infallible", comparingElements(func(a, b *elementSet) bool { return a.hasAll(b) }).Accessing(Contains))
	Define("<@ arraycontained(anyarray, anyarray) bool infallible", comparingElements(func(a, b *elementSet) bool { return b.hasAll(a) }).Accessing(IsContained))
	Define("&& arrayoverlap(anyarray, anyarray) bool infallible", comparingElements((*elementSet).overlaps).Accessing(Overlaps))

	Define("array_remove(anycompatiblearray, anycompatible) anycompatiblearray nulls", ofPresentArray(func(c *Call, array types.Array) (types.Value, error) {
		if len(array.Inner) > 0 {
			return types.Null, pgerr.New(pgerr.FeatureNotSupported, "removing elements from multidimensional arrays is not supported")
		}
		array.Elements = slices.DeleteFunc(array.Elements, c.isSought())
		return c.packed(array)
	}))
	Define("array_replace(anycompatiblearray, anycompatible, anycompatible) anycompatiblearray nulls", ofPresentArray(func(c *Call, array types.Array) (types.Value, error) {
		isSought, replacement := c.isSought(), c.Arg(2)
		for i, element := range array.Elements {
			if isSought(element) {
				array.Elements[i] = replacement
			}
		}
		return c.packed(array)
	}))
	Define("array_position(anycompatiblearray, anycompatible) int4 nulls", ofPresentArray(arrayPosition))
	Define("array_position(anycompatiblearray, anycompatible, int4) int4 nulls", ofPresentArray(arrayPosition))
	Define("array_positions(anycompatiblearray, anycompatible) int4[] nulls", ofPresentArray(func(c *Call, array types.Array) (types.Value, error) {
		positions, err := c.positionsOfSought(array)
		if err != nil {
			return types.Null, err
		}
		return c.packed(types.Array{Lower: 1, Elements: positions})
	}))
	Define("width_bucket(anycompatible, anycompatiblearray) int4", Lift(func(c *Call) (int64, error) {
		array, operand := c.array(1), c.Arg(0)
		switch {
		case len(array.Inner) > 0:
			return 0, subscriptError("thresholds must be one-dimensional array")
		case slices.Contains(array.Elements, types.Null):
			return 0, pgerr.New(pgerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
		}
		return int64(sort.Search(len(array.Elements), func(i int) bool { return types.Compare(c.Args[0].Type, operand, array.Elements[i]) < 0 })), nil
	}).equating())
}

func (f Function) equating() Function {
	f.Equates = true
	return f
}

// ofPresentArray is the body of a function that searches its first argument, and is NULL if that is.
func ofPresentArray(compute func(*Call, types.Array) (types.Value, error)) Function {
	return Lift(func(c *Call) (types.Value, error) {
		if c.Args[0].IsNull(c.Row) {
			return types.Null, nil
		}
		return compute(c, c.array(0))
	}).equating()
}

// isSought returns the test of whether an element is not distinct from the second argument.
func (c *Call) isSought() func(element types.Value) bool {
	t, sought := c.Args[1].Type, c.Arg(1)
	return func(element types.Value) bool {
		return element.Null == sought.Null && (sought.Null || types.Compare(t, element, sought) == 0)
	}
}

func (c *Call) positionsOfSought(array types.Array) (positions []types.Value, _ error) {
	if len(array.Inner) > 0 {
		return nil, pgerr.New(pgerr.FeatureNotSupported, "searching for elements in multidimensional arrays is not supported")
	}
	isSought := c.isSought()
	for i, element := range array.Elements {
		if isSought(element) {
			positions = append(positions, types.IntValue(int64(array.Lower)+int64(i)))
		}
	}
	return positions, nil
}

func arrayPosition(c *Call, array types.Array) (types.Value, error) {
	positions, err := c.positionsOfSought(array)
	if err != nil || len(array.Elements) == 0 {
		return types.Null, err
	}
	start := types.IntValue(math.MinInt32)
	if len(c.Args) > 2 {
		if start = c.Arg(2); start.Null {
			return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "initial position must not be null")
		}
	}
	for _, position := range positions {
		if position.Int >= start.Int {
			return position, nil
		}
	}
	return types.Null, nil
}

func comparingElements(test func(a, b *elementSet) bool) Function {
	return Function{Equates: true, NewKernel: func(env *Env) Kernel {
		var a, b elementSet
		return func(args []*vector.Vector, rows int, out *vector.Vector) error {
			for row := range rows {
				a.load(args[0], row)
				b.load(args[1], row)
				if out.AppendInt(types.BoolInt(test(&a, &b))); len(a.keys)+len(b.keys) > maxWalkedMembers {
					if err := env.Canceled(); err != nil {
						return err
					}
				}
			}
			return nil
		}
	}}
}

// elementSet holds the elements of one array as bytes that are equal where the elements are.
type elementSet struct {
	keys    [][]byte
	hasNull bool
	// searches counts those since the array was loaded. Past linearSearches the keys are sorted.
	searches int
	buffer   []byte
}

const linearSearches = 8

// load takes the rows of a batch in order. It keeps an array that the row before had too, as a constant is.
func (s *elementSet) load(arrays *vector.Vector, row int) {
	if row > 0 && (arrays.Constant || arrays.Spans[row] == arrays.Spans[row-1]) {
		return
	}
	t := arrays.Type.Element()
	isOwnKey := t.Kind() == types.Int || t.Bytewise()
	s.keys, s.buffer, s.hasNull, s.searches = s.keys[:0], s.buffer[:0], false, 0
	for _, members := types.CutArrayHeader(arrays.Bytes(row)); len(members) > 0; {
		member, null, rest := types.CutMember(members)
		if members = rest; null {
			s.hasNull = true
			continue
		}
		if start := len(s.buffer); !isOwnKey {
			s.buffer = types.AppendElementKey(s.buffer, t, member)
			member = s.buffer[start:]
		}
		s.keys = append(memory.Grow(s.keys, 1), member)
	}
}

func (s *elementSet) has(key []byte) (found bool) {
	if s.searches++; s.searches <= linearSearches {
		return slices.ContainsFunc(s.keys, func(held []byte) bool { return bytes.Equal(held, key) })
	}
	if s.searches == linearSearches+1 {
		slices.SortFunc(s.keys, bytes.Compare)
	}
	_, found = slices.BinarySearchFunc(s.keys, key, bytes.Compare)
	return found
}

func (s *elementSet) hasAll(other *elementSet) bool {
	return !other.hasNull && !slices.ContainsFunc(other.keys, func(key []byte) bool { return !s.has(key) })
}

func (s *elementSet) overlaps(other *elementSet) bool {
	if len(s.keys) < len(other.keys) {
		s, other = other, s
	}
	return slices.ContainsFunc(other.keys, s.has)
}
