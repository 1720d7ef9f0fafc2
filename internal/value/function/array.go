package function

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	Define("cardinality(anyarray) int4 infallible", Lift(func(c *Call) (int64, error) { return int64(len(c.sharedArray().Elements)), nil }))
	Define("array_ndims(anyarray) int4", ofBounds(func(_, _ int64) types.Value { return types.IntValue(1) }))
	Define("array_dims(anyarray) text", ofBounds(func(lower, upper int64) types.Value { return types.BytesValue(fmt.Sprintf("[%d:%d]", lower, upper)) }))
	Define("array_lower(anyarray, int4) int4", ofBounds(func(lower, _ int64) types.Value { return types.IntValue(lower) }))
	Define("array_upper(anyarray, int4) int4", ofBounds(func(_, upper int64) types.Value { return types.IntValue(upper) }))
	Define("array_length(anyarray, int4) int4", ofBounds(func(lower, upper int64) types.Value { return types.IntValue(upper - lower + 1) }))

	Define("|| array_append(anycompatiblearray, anycompatible) anycompatiblearray nulls", Lift(func(c *Call) (types.Value, error) {
		return c.packed(c.array(0).Lower, append(c.array(0).Elements, c.Arg(1)))
	}))
	Define("|| array_prepend(anycompatible, anycompatiblearray) anycompatiblearray nulls", Lift(func(c *Call) (types.Value, error) {
		return c.packed(c.array(1).Lower, slices.Insert(c.array(1).Elements, 0, c.Arg(0)))
	}))
	Define("|| array_cat(anycompatiblearray, anycompatiblearray) anycompatiblearray nulls", Lift(func(c *Call) (types.Value, error) {
		switch first := c.array(0); {
		case c.Arg(1).Null:
			return c.Arg(0), nil
		case len(first.Elements) > 0:
			return c.packed(first.Lower, append(first.Elements, c.array(1).Elements...))
		}
		return c.Arg(1), nil
	}))
	Define("array_remove(anycompatiblearray, anycompatible) anycompatiblearray nulls", editing(func(c *Call, elements []types.Value) []types.Value {
		return slices.DeleteFunc(elements, c.isSought)
	}))
	Define("array_replace(anycompatiblearray, anycompatible, anycompatible) anycompatiblearray nulls", editing(func(c *Call, elements []types.Value) []types.Value {
		for i, element := range elements {
			if c.isSought(element) {
				elements[i] = c.Arg(2)
			}
		}
		return elements
	}))
	Define("array_position(anycompatiblearray, anycompatible) int4 nulls", Lift(arrayPosition))
	Define("array_position(anycompatiblearray, anycompatible, int4) int4 nulls", Lift(arrayPosition))
	Define("array_positions(anycompatiblearray, anycompatible) int4[] nulls", Lift(func(c *Call) (types.Value, error) {
		if c.Args[0].IsNull(c.Row) {
			return types.Null, nil
		}
		return c.packed(1, positionsOfSought(c))
	}))

	Define("@>(anyarray, anyarray) bool infallible", Lift(func(c *Call) (bool, error) { _, all := sharedElements(c, 0, 1); return all, nil }))
	Define("<@(anyarray, anyarray) bool infallible", Lift(func(c *Call) (bool, error) { _, all := sharedElements(c, 1, 0); return all, nil }))
	Define("&&(anyarray, anyarray) bool infallible", Lift(func(c *Call) (bool, error) { some, _ := sharedElements(c, 0, 1); return some, nil }))

	Define("array_to_string(anyarray, text) text stable", Lift(arrayToString))
	Define("array_to_string(anyarray, text, text) text stable nulls", Lift(arrayToString))
	Define("array_fill(anyelement, int4[]) anyarray nulls", Lift(arrayFill))
	Define("array_fill(anyelement, int4[], int4[]) anyarray nulls", Lift(arrayFill))
	Define("trim_array(anyarray, int4) anyarray", Lift(func(c *Call) (types.Value, error) {
		elements, n := c.array(0).Elements, int(c.Arg(1).Int)
		if n < 0 || n > len(elements) {
			return types.Null, pgerr.New(pgerr.ArraySubscriptError, "number of elements to trim must be between 0 and %d", len(elements))
		}
		return c.packed(1, elements[:len(elements)-n])
	}))
	Define("width_bucket(anycompatible, anycompatiblearray) int4", Lift(func(c *Call) (int64, error) {
		thresholds, operand := c.array(1).Elements, c.Arg(0)
		if slices.Contains(thresholds, types.Null) {
			return 0, pgerr.New(pgerr.NullValueNotAllowed, "thresholds array must not contain NULLs")
		}
		return int64(sort.Search(len(thresholds), func(i int) bool { return types.Compare(c.Args[0].Type, operand, thresholds[i]) < 0 })), nil
	}))
}

// array unpacks an argument. NULL reads as empty.
func (c *Call) array(i int) types.Array { return types.UnpackArray(c.Args[i].Type, c.Arg(i).Bytes) }

// sharedArray is array(0) for a function that changes no element, and may read only a few.
func (c *Call) sharedArray() types.Array { return c.arrays.At(c.Args[0], c.Row) }

func (c *Call) packed(lower int32, elements []types.Value) (types.Value, error) {
	array := types.Array{Lower: lower, Elements: elements}
	if err := array.CheckBounds(); err != nil {
		return types.Null, err
	}
	length := 0
	for _, element := range elements {
		length += len(element.Bytes) + valueBytes/4
	}
	if err := c.Reserve(int64(length)); err != nil {
		return types.Null, err
	}
	return array.Pack(c.Out.Type), nil
}

// ofBounds is the body of a function that is NULL for an empty array, or for a dimension other than the first.
func ofBounds(compute func(lower, upper int64) types.Value) Function {
	return Lift(func(c *Call) (types.Value, error) {
		array := c.sharedArray()
		if len(array.Elements) == 0 || len(c.Args) > 1 && c.Arg(1).Int != 1 {
			return types.Null, nil
		}
		return compute(int64(array.Lower), int64(array.Lower)+int64(len(array.Elements))-1), nil
	}).AsInfallible()
}

func editing(edit func(*Call, []types.Value) []types.Value) Function {
	return Lift(func(c *Call) (types.Value, error) {
		if c.Args[0].IsNull(c.Row) {
			return types.Null, nil
		}
		array := c.array(0)
		return c.packed(array.Lower, edit(c, array.Elements))
	})
}

// isSought reports whether an element is not distinct from the second argument.
func (c *Call) isSought(element types.Value) bool {
	sought := c.Arg(1)
	return element.Null == sought.Null && (sought.Null || types.Compare(c.Args[1].Type, element, sought) == 0)
}

func positionsOfSought(c *Call) (positions []types.Value) {
	array := c.array(0)
	for i, element := range array.Elements {
		if c.isSought(element) {
			positions = append(positions, types.IntValue(int64(array.Lower)+int64(i)))
		}
	}
	return positions
}

func arrayPosition(c *Call) (types.Value, error) {
	start := types.IntValue(math.MinInt32)
	if len(c.Args) > 2 && !c.Args[0].IsNull(c.Row) {
		if start = c.Arg(2); start.Null {
			return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "initial position must not be null")
		}
	}
	for _, position := range positionsOfSought(c) {
		if position.Int >= start.Int {
			return position, nil
		}
	}
	return types.Null, nil
}

// sharedElements reports whether one argument holds some, and all, of the elements of another.
func sharedElements(c *Call, holder, other int) (some, all bool) {
	t := c.Args[holder].Type.Element()
	compare := func(a, b types.Value) int { return types.Compare(t, a, b) }
	held := slices.DeleteFunc(c.array(holder).Elements, func(v types.Value) bool { return v.Null })
	slices.SortFunc(held, compare)
	all = true
	for _, element := range c.array(other).Elements {
		found := false
		if !element.Null {
			_, found = slices.BinarySearchFunc(held, element, compare)
		}
		some, all = some || found, all && found
	}
	return some, all
}

func arrayToString(c *Call) (types.Value, error) {
	if c.Args[0].IsNull(c.Row) || c.Args[1].IsNull(c.Row) {
		return types.Null, nil
	}
	var joined, before []byte
	t := c.Args[0].Type.Element()
	for _, element := range c.array(0).Elements {
		if !element.Null {
			joined, before = types.AppendText(append(joined, before...), &c.Env.Env, t, element), c.Args[1].Bytes(c.Row)
		} else if len(c.Args) > 2 && !c.Args[2].IsNull(c.Row) {
			joined, before = append(append(joined, before...), c.Args[2].Bytes(c.Row)...), c.Args[1].Bytes(c.Row)
		}
		if err := c.Reserve(int64(len(joined))); err != nil {
			return types.Null, err
		}
	}
	return types.BytesValue(string(joined)), nil
}

func arrayFill(c *Call) (types.Value, error) {
	lengthAndLower := [2]int64{0, 1}
	for i := 1; i < len(c.Args); i++ {
		switch values := c.array(i).Elements; {
		case c.Args[i].IsNull(c.Row) || slices.Contains(values, types.Null):
			return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "dimension values cannot be null")
		case len(values) != len(c.array(1).Elements):
			return types.Null, pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
		case len(values) > 1:
			return types.Null, types.ErrMultidimensional
		case len(values) == 1:
			lengthAndLower[i-1] = values[0].Int
		}
	}
	if lengthAndLower[0] < 0 {
		return types.Null, ErrTooLong
	}
	if err := c.Reserve(lengthAndLower[0] * valueBytes); err != nil {
		return types.Null, err
	}
	return c.packed(int32(lengthAndLower[1]), slices.Repeat([]types.Value{c.Arg(0)}, int(lengthAndLower[0])))
}
