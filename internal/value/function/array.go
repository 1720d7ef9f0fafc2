package function

import (
	"math/rand/v2"
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	Define("cardinality(anyarray) int4 infallible", Lift(func(c *Call) (int64, error) { _, size := c.shape(); return size, nil }))
	Define("array_ndims(anyarray) int4", ofDimensions(func(all []types.Dimension) types.Value { return types.IntValue(int64(len(all))) }))
	Define("array_dims(anyarray) text", ofDimensions(func(all []types.Dimension) types.Value {
		return types.BytesValue(string(types.AppendDimensions(nil, all)))
	}))
	Define("array_lower(anyarray, int4) int4", ofDimension(func(d types.Dimension) int64 { return d.Lower }))
	Define("array_upper(anyarray, int4) int4", ofDimension(types.Dimension.Upper))
	Define("array_length(anyarray, int4) int4", ofDimension(func(d types.Dimension) int64 { return d.Length }))

	Define("|| array_append(anycompatiblearray, anycompatible) anycompatiblearray nulls", Lift(func(c *Call) (types.Value, error) {
		array := c.array(0)
		return c.inserted(array, len(array.Elements), c.Arg(1))
	}))
	Define("|| array_prepend(anycompatible, anycompatiblearray) anycompatiblearray nulls", Lift(func(c *Call) (types.Value, error) {
		return c.inserted(c.array(1), 0, c.Arg(0))
	}))
	Define("|| array_cat(anycompatiblearray, anycompatiblearray) anycompatiblearray nulls", Lift(arrayCat))

	Define("array_to_string(anyarray, text) text stable", Lift(arrayToString))
	Define("array_to_string(anyarray, text, text) text stable nulls", Lift(arrayToString))
	Define("array_fill(anyelement, int4[]) anyarray nulls", Lift(arrayFill))
	Define("array_fill(anyelement, int4[], int4[]) anyarray nulls", Lift(arrayFill))
	Define("trim_array(anyarray, int4) anyarray", Lift(func(c *Call) (types.Value, error) {
		array, n := c.array(0), c.Arg(1).Int
		items := int64(len(array.Elements) / array.Stride())
		if n < 0 || n > items {
			return types.Null, subscriptError("number of elements to trim must be between 0 and %d", items)
		}
		return c.packed(slice(array, []subscriptRange{{NoLowerBound, int64(array.Lower) + items - n - 1}}))
	}))
	Define("array_shuffle(anyarray) anyarray volatile", Lift(func(c *Call) (types.Value, error) {
		array := c.array(0)
		return c.packed(c.drawItems(array, len(array.Elements)/array.Stride()))
	}))
	Define("array_sample(anyarray, int4) anyarray volatile", Lift(func(c *Call) (types.Value, error) {
		array, n := c.array(0), int(c.Arg(1).Int)
		if items := len(array.Elements) / array.Stride(); n < 0 || n > items {
			return types.Null, invalidParameter("sample size must be between 0 and %d", items)
		}
		array.Lower = 1
		return c.packed(c.drawItems(array, n))
	}))
}

// array unpacks an argument. NULL reads as empty.
func (c *Call) array(i int) types.Array { return types.UnpackArray(c.Args[i].Type, c.Arg(i).Bytes) }

// sharedArray is array(0) for a function that changes no element, and may read only a few.
func (c *Call) sharedArray() types.Array { return c.arrays.At(c.Args[0], c.Row) }

// shape returns the first argument, whose elements may be left out, and their number.
func (c *Call) shape() (shape types.Array, size int64) {
	const shortBytes = 16 * maxWalkedMembers
	if header, members := types.CutArrayHeader(c.Args[0].Bytes(c.Row)); len(members) < shortBytes {
		return types.ArrayShape(header), int64(types.CountMembers(members))
	}
	shape = c.sharedArray()
	return shape, int64(len(shape.Elements))
}

// memberBytes is the most that a packed element takes beyond its Bytes.
const memberBytes = 12

func (c *Call) packed(array types.Array) (types.Value, error) {
	if err := array.CheckBounds(); err != nil {
		return types.Null, err
	}
	length := 0
	for _, element := range array.Elements {
		length += len(element.Bytes) + memberBytes
	}
	if err := c.Reserve(int64(length)); err != nil {
		return types.Null, err
	}
	return array.Pack(c.Out.Type), nil
}

// repeated returns many elements, once it is sure that they fit.
func (c *Call) repeated(element types.Value, count int) ([]types.Value, error) {
	if err := c.Reserve(int64(count) * int64(max(valueBytes, len(element.Bytes)+memberBytes))); err != nil {
		return nil, err
	}
	return slices.Repeat([]types.Value{element}, count), nil
}

// ofDimensions is the body of a function that is NULL for an empty array.
func ofDimensions(compute func([]types.Dimension) types.Value) Function {
	return Lift(func(c *Call) (types.Value, error) {
		if all := c.sharedArray().Dimensions(); all != nil {
			return compute(all), nil
		}
		return types.Null, nil
	}).AsInfallible()
}

// ofDimension is the body of a function that is NULL unless the array has the dimension that its second argument counts to.
func ofDimension(compute func(types.Dimension) int64) Function {
	return Lift(func(c *Call) (types.Value, error) {
		shape, size := c.shape()
		switch number := c.Args[1].Ints[c.Row]; {
		case size == 0 || number < 1 || number > int64(1+len(shape.Inner)):
			return types.Null, nil
		case number > 1:
			return types.IntValue(compute(shape.Inner[number-2])), nil
		}
		return types.IntValue(compute(types.Dimension{Lower: int64(shape.Lower), Length: size / int64(shape.Stride())})), nil
	}).AsInfallible()
}

func (c *Call) inserted(array types.Array, position int, element types.Value) (types.Value, error) {
	if len(array.Inner) > 0 {
		return types.Null, pgerr.New(pgerr.DataException, "argument must be empty or one-dimensional array")
	}
	array.Elements = slices.Insert(array.Elements, position, element)
	return c.packed(array)
}

// arrayCat joins two arrays along their first dimension. One that has a dimension less becomes an item of the other.
func arrayCat(c *Call) (types.Value, error) {
	first, second := c.array(0), c.array(1)
	joined := first
	switch {
	case c.Args[1].IsNull(c.Row):
		return c.Arg(0), nil
	case len(first.Elements) == 0:
		return c.Arg(1), nil
	case len(second.Elements) == 0, slices.Equal(first.Inner, second.Inner), slices.Equal(first.Inner, second.Dimensions()):
	case slices.Equal(first.Dimensions(), second.Inner):
		joined = second
	default:
		return types.Null, subscriptError("cannot concatenate incompatible arrays").WithDetail("Their dimensions are %s and %s.",
			types.AppendDimensions(nil, first.Dimensions()), types.AppendDimensions(nil, second.Dimensions()))
	}
	joined.Elements = append(memory.Grow(first.Elements, len(second.Elements)), second.Elements...)
	return c.packed(joined)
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
	if slices.ContainsFunc(c.Args[1:], func(arg *vector.Vector) bool { return arg.IsNull(c.Row) }) {
		return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "dimension array or low bound array cannot be null")
	}
	var dimensions []types.Dimension
	for i := 1; i < len(c.Args); i++ {
		given := c.array(i)
		switch {
		case len(given.Inner) > 0:
			return types.Null, errSubscriptCount.WithDetail("Dimension array must be one dimensional.")
		case slices.Contains(given.Elements, types.Null):
			return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "dimension values cannot be null")
		case i == 2 && len(given.Elements) != len(dimensions):
			return types.Null, errSubscriptCount.WithDetail("Low bound array has different size than dimensions array.")
		}
		for d, number := range given.Elements {
			if i == 1 {
				dimensions = append(dimensions, types.Dimension{Lower: 1, Length: number.Int})
			} else {
				dimensions[d].Lower = number.Int
			}
		}
	}
	size, err := types.ArraySize(dimensions)
	if err != nil {
		return types.Null, err
	}
	elements, err := c.repeated(c.Arg(0), size)
	if err != nil {
		return types.Null, err
	}
	return c.packed(types.Shaped(dimensions, elements))
}

// drawItems leaves an array with n of the items of its first dimension, chosen and ordered at random.
func (c *Call) drawItems(array types.Array, n int) types.Array {
	stride, draws := array.Stride(), make([]float64, n)
	c.Random.fill(draws, (*rand.Rand).Float64)
	for i, draw := range draws {
		left := array.Elements[i*stride:]
		drawn := left[stride*int(draw*float64(len(left)/stride)):]
		for j := range stride {
			left[j], drawn[j] = drawn[j], left[j]
		}
	}
	array.Elements = array.Elements[:n*stride]
	return array
}
