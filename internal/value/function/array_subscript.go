package function

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// The functions behind subscripts. An element takes an int4 for each dimension, and a slice two.
var (
	// ArrayElement is array[i]...
	ArrayElement = Batchwise(arrayElements).Named("ELEMENT")
	// ArraySlice is array[lower:upper]...
	ArraySlice = Lift(func(c *Call) (types.Value, error) { return c.packed(slice(c.sharedArray(), c.ranges(1))) }).Named("SLICE")
	// SetArrayElement and SetArraySlice take the array, the new value and then the subscripts. They return the changed array.
	SetArrayElement = assigning("SET_ELEMENT", setElement)
	SetArraySlice   = assigning("SET_SLICE", setSlice)
)

// NoLowerBound and NoUpperBound, which are of type int8, stand for a bound that a slice leaves out.
const (
	NoLowerBound = math.MinInt64
	NoUpperBound = math.MaxInt64
)

func subscriptError(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.ArraySubscriptError, format, args...)
}

var (
	errSubscriptCount = subscriptError("wrong number of array subscripts")
	errSourceTooSmall = subscriptError("source array too small")
)

// maxWalkedMembers is how far into a packed array it is cheaper to walk than to unpack it once for many rows.
const maxWalkedMembers = 64

func arrayElements(c *Call, rows int) error {
	for c.Row = 0; c.Row < rows; c.Row++ {
		header, members := types.CutArrayHeader(c.Args[0].Bytes(c.Row))
		switch position := c.elementPosition(types.ArrayShape(header)); {
		case position < 0:
			c.Out.AppendNull()
		case position <= maxWalkedMembers:
			for ; position > 0 && len(members) > 0; position-- {
				_, _, members = types.CutMember(members)
			}
			if len(members) == 0 {
				c.Out.AppendNull()
			} else {
				c.Out.AppendFirstMember(members)
			}
		default:
			element, elements := types.Null, c.sharedArray().Elements
			if position < int64(len(elements)) {
				element = elements[position]
			}
			c.Out.AppendValue(element)
		}
		if c.IsFull(c.Out, rows) {
			return ErrBatchFull
		}
	}
	return nil
}

// elementPosition returns the place among the elements that the subscripts name. It is negative, or past the last, if there is none.
func (c *Call) elementPosition(shape types.Array) int64 {
	position := c.Args[1].Ints[c.Row] - int64(shape.Lower)
	if position < 0 || len(c.Args) != 2+len(shape.Inner) {
		return -1
	}
	for i, d := range shape.Inner {
		subscript := c.Args[2+i].Ints[c.Row]
		if subscript < d.Lower || subscript > d.Upper() {
			return -1
		}
		position = position*d.Length + subscript - d.Lower
	}
	return position
}

// subscriptRange is one dimension of a slice, with both ends included.
type subscriptRange struct{ lower, upper int64 }

// ranges reads the arguments from a position on, in pairs.
func (c *Call) ranges(from int) (ranges []subscriptRange) {
	for i := from; i < len(c.Args); i += 2 {
		ranges = append(ranges, subscriptRange{c.Args[i].Ints[c.Row], c.Args[i+1].Ints[c.Row]})
	}
	return ranges
}

// eachRun visits the stretches of an array's elements that make up a part of it. They are counted from offset.
func eachRun(whole, part []types.Dimension, offset int64, visit func(from, to int64)) {
	first := offset*whole[0].Length + part[0].Lower - whole[0].Lower
	if len(whole) == 1 {
		visit(first, first+part[0].Length)
		return
	}
	for i := range part[0].Length {
		eachRun(whole[1:], part[1:], first+i, visit)
	}
}

// slice returns as much as an array has within some ranges, with every dimension starting at 1.
func slice(array types.Array, ranges []subscriptRange) types.Array {
	whole := array.Dimensions()
	if len(whole) < len(ranges) {
		return types.Array{}
	}
	part := slices.Clone(whole)
	for i, r := range ranges {
		lower, upper := max(r.lower, whole[i].Lower), min(r.upper, whole[i].Upper())
		if lower > upper {
			return types.Array{}
		}
		part[i] = types.Dimension{Lower: lower, Length: upper - lower + 1}
	}
	var elements []types.Value
	eachRun(whole, part, 0, func(from, to int64) {
		elements = append(memory.Grow(elements, int(to-from)), array.Elements[from:to]...)
	})
	for i := range part {
		part[i].Lower = 1
	}
	return types.Shaped(part, elements)
}

func assigning(name string, assign func(*Call, types.Array) (types.Array, error)) *Function {
	f := Lift(func(c *Call) (types.Value, error) {
		if slices.ContainsFunc(c.Args[2:], func(subscript *vector.Vector) bool { return subscript.IsNull(c.Row) }) {
			return types.Null, pgerr.New(pgerr.NullValueNotAllowed, "array subscript in assignment must not be null")
		}
		array, err := assign(c, c.array(0))
		if err != nil {
			return types.Null, err
		}
		return c.packed(array)
	})
	f.TakesNulls = true
	return f.Named(name)
}

func setElement(c *Call, array types.Array) (types.Array, error) {
	var part []types.Dimension
	for _, subscript := range c.Args[2:] {
		part = append(part, types.Dimension{Lower: subscript.Ints[c.Row], Length: 1})
	}
	if len(array.Elements) > 0 && len(part) != 1+len(array.Inner) {
		return array, errSubscriptCount
	}
	return c.overwrite(array, part, []types.Value{c.Arg(1)})
}

func setSlice(c *Call, array types.Array) (types.Array, error) {
	ranges, part := c.ranges(2), array.Dimensions()
	switch {
	case c.Args[1].IsNull(c.Row):
		return array, nil
	case part == nil:
		part = make([]types.Dimension, len(ranges))
	case len(part) < len(ranges):
		return array, errSubscriptCount
	}
	for i, r := range ranges {
		if len(array.Elements) == 0 && (r.lower == NoLowerBound || r.upper == NoUpperBound) {
			return array, subscriptError("array slice subscript must provide both boundaries").
				WithDetail("An empty or NULL array has no bounds to stand in for those that are left out.")
		}
		if r.lower == NoLowerBound {
			r.lower = part[i].Lower
		}
		if r.upper == NoUpperBound {
			r.upper = part[i].Upper()
		}
		if len(array.Elements) > 0 && r.lower > r.upper {
			return array, subscriptError("upper bound cannot be less than lower bound")
		}
		part[i] = types.Dimension{Lower: r.lower, Length: r.upper - r.lower + 1}
	}
	return c.overwrite(array, part, c.array(1).Elements)
}

// overwrite fills a part of an array with the first elements of source. An empty array becomes that part, and one
// of a single dimension grows to hold it, with NULL in any gap.
func (c *Call) overwrite(array types.Array, part []types.Dimension, source []types.Value) (types.Array, error) {
	whole := array.Dimensions()
	switch len(whole) {
	case 0:
		whole = part
	case 1:
		lower := min(whole[0].Lower, part[0].Lower)
		whole[0] = types.Dimension{Lower: lower, Length: max(whole[0].Upper(), part[0].Upper()) - lower + 1}
	}
	for i, d := range part {
		if d.Lower < whole[i].Lower || d.Upper() > whole[i].Upper() {
			return array, subscriptError("array subscript out of range")
		}
	}
	size, err := types.ArraySize(whole)
	if err != nil || size == 0 {
		return array, err
	}
	if needed, _ := types.ArraySize(part); needed > len(source) { // the part lies within the whole, which has passed
		return array, errSourceTooSmall
	}
	elements := array.Elements
	if size > len(elements) {
		if elements, err = c.repeated(types.Null, size); err != nil {
			return array, err
		}
		if len(array.Elements) > 0 {
			copy(elements[int64(array.Lower)-whole[0].Lower:], array.Elements)
		}
	}
	eachRun(whole, part, 0, func(from, to int64) { source = source[copy(elements[from:to], source):] })
	return types.Shaped(whole, elements), nil
}
