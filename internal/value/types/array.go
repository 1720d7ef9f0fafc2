package types

import (
	"iter"
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// The limits of an array, which are PostgreSQL's.
const (
	MaxDimensions    = 6
	MaxArrayElements = 1<<27 - 1
)

// Dimension is a range of subscripts.
type Dimension struct {
	Lower, Length int64
}

// Upper returns the last subscript.
func (d Dimension) Upper() int64 { return d.Lower + d.Length - 1 }

// Array is an unpacked array. An empty one has no dimensions.
type Array struct {
	// Lower is the first subscript of the first dimension, whose length follows from the number of elements.
	Lower int32
	// Inner has the dimensions after the first.
	Inner []Dimension
	// Elements is in the order in which they print: the last subscript varies fastest.
	Elements []Value
}

// Shaped returns the array with some dimensions, which must have passed ArraySize.
func Shaped(dimensions []Dimension, elements []Value) Array {
	if len(elements) == 0 {
		return Array{Lower: 1}
	}
	return Array{Lower: int32(dimensions[0].Lower), Inner: dimensions[1:], Elements: elements}
}

// Stride returns how many elements share one subscript of the first dimension.
func (a Array) Stride() int {
	stride := 1
	for _, d := range a.Inner {
		stride *= int(d.Length)
	}
	return stride
}

// Dimensions returns all of them.
func (a Array) Dimensions() []Dimension {
	if len(a.Elements) == 0 {
		return nil
	}
	return append([]Dimension{{int64(a.Lower), int64(len(a.Elements) / a.Stride())}}, a.Inner...)
}

// Items yields the arrays that an array of several dimensions is made of.
func (a Array) Items() iter.Seq[Array] {
	return func(yield func(Array) bool) {
		for elements := range slices.Chunk(a.Elements, a.Stride()) {
			if !yield(Shaped(a.Inner, elements)) {
				return
			}
		}
	}
}

// AppendNested appends the elements with commas between them, and a pair of brackets for each dimension.
func (a Array) AppendNested(dst []byte, opening, closing byte, appendElement func([]byte, Value) []byte) []byte {
	dst = append(dst, opening)
	for i, stride := 0, a.Stride(); i < len(a.Elements); i += stride {
		if i > 0 {
			dst = append(dst, ',')
		}
		if len(a.Inner) == 0 {
			dst = appendElement(dst, a.Elements[i])
		} else {
			dst = Shaped(a.Inner, a.Elements[i:i+stride]).AppendNested(dst, opening, closing, appendElement)
		}
	}
	return append(dst, closing)
}

var errArraySize = pgerr.New(pgerr.ProgramLimitExceeded, "array size exceeds the maximum allowed (%d)", MaxArrayElements)

// CheckDimensionCount refuses more dimensions than an array can have.
func CheckDimensionCount(count int) error {
	if count > MaxDimensions {
		return pgerr.New(pgerr.ProgramLimitExceeded, "number of array dimensions (%d) exceeds the maximum allowed (%d)", count, MaxDimensions)
	}
	return nil
}

// ArraySize returns the number of elements in some dimensions, or refuses them.
func ArraySize(dimensions []Dimension) (int, error) {
	if err := CheckDimensionCount(len(dimensions)); err != nil || len(dimensions) == 0 {
		return 0, err
	}
	size := int64(1)
	for _, d := range dimensions {
		if d.Length < 0 || d.Length > math.MaxInt32 || size*d.Length > math.MaxInt32 {
			return 0, errArraySize
		}
		size *= d.Length
	}
	if size > MaxArrayElements {
		return 0, errArraySize
	}
	for _, d := range dimensions {
		if d.Upper() >= math.MaxInt32 {
			return 0, pgerr.New(pgerr.ProgramLimitExceeded, "array lower bound is too large: %d", d.Lower)
		}
	}
	return int(size), nil
}

// CheckBounds refuses an array that is too large, or whose subscripts would not fit an integer.
func (a Array) CheckBounds() error {
	_, err := ArraySize(a.Dimensions())
	return err
}

// PackArray returns the array of type t that holds the elements from subscript 1.
func PackArray(t Type, elements ...Value) Value { return Array{Lower: 1, Elements: elements}.Pack(t) }

// Pack returns the array as a value of the array type t.
func (a Array) Pack(t Type) Value {
	if len(a.Elements) == 0 {
		a = Array{Lower: 1}
	}
	packed, kind := AppendArrayHeader(nil, a.Lower, a.Inner...), t.Element().Kind()
	for _, element := range a.Elements {
		packed = AppendMember(packed, kind, element)
	}
	return BytesValue(string(packed))
}

// severalDimensions marks a longer header. It cannot be a lower bound.
const severalDimensions = math.MaxInt32

// PlainArrayHeader is that of an empty array, and of one with a single dimension that starts at 1.
const PlainArrayHeader = "\x00\x00\x00\x01"

// AppendArrayHeader starts an array, whose elements AppendMember then adds. An empty one starts at 1.
func AppendArrayHeader(dst []byte, lower int32, inner ...Dimension) []byte {
	if len(inner) > 0 {
		dst = append(appendWords(dst, severalDimensions), byte(len(inner)))
	}
	dst = appendWords(dst, int(lower))
	for _, d := range inner {
		dst = appendWords(dst, int(d.Lower), int(d.Length))
	}
	return dst
}

// CutArrayHeader splits a packed array into its header and its members. No bytes at all stand for an empty array.
func CutArrayHeader[S Text8](packed S) (header, members S) {
	length := min(len(packed), 4)
	if length > 0 && uint32At(packed, 0) == severalDimensions {
		length = 9 + 8*int(packed[4])
	}
	return packed[:length], packed[length:]
}

// ValidArrayHeader returns the header that some bytes from outside begin with, if they do.
func ValidArrayHeader(data []byte) (header []byte, ok bool) {
	if len(data) < 4 || uint32At(data, 0) == severalDimensions && (len(data) < 5 || data[4] == 0 || len(data) < 9+8*int(data[4])) {
		return nil, false
	}
	header, _ = CutArrayHeader(data)
	shape := ArrayShape(header)
	size, err := ArraySize(append(shape.Inner, Dimension{int64(shape.Lower), 1}))
	return header, err == nil && size > 0
}

// ArrayShape returns the array that a header describes, without its elements.
func ArrayShape[S Text8](header S) Array {
	switch len(header) {
	case 0:
		return Array{Lower: 1}
	case 4:
		return Array{Lower: int32(uint32At(header, 0))}
	}
	shape := Array{Lower: int32(uint32At(header, 5)), Inner: make([]Dimension, header[4])}
	for i := range shape.Inner {
		shape.Inner[i] = Dimension{int64(int32(uint32At(header, 9+8*i))), int64(uint32At(header, 13+8*i))}
	}
	return shape
}

// UnpackArray reads a value of the array type t.
func UnpackArray[S Text8](t Type, packed S) Array {
	header, members := CutArrayHeader(packed)
	array, kind := ArrayShape(header), t.Element().Kind()
	array.Elements = memory.Grow(array.Elements, CountMembers(members))
	for rest := string(members); rest != ""; {
		var element Value
		element, rest = nextMember(rest, kind)
		array.Elements = append(array.Elements, element)
	}
	return array
}

// StackArray adds an array as the last item of one that has a dimension more, and is nil until it has an item.
func StackArray(stack []byte, item Value) ([]byte, error) {
	header, members := CutArrayHeader(item.Bytes)
	switch {
	case item.Null:
		return stack, pgerr.New(pgerr.NullValueNotAllowed, "cannot accumulate null arrays")
	case members == "" && stack == nil:
		return stack, pgerr.New(pgerr.ArraySubscriptError, "cannot accumulate empty arrays")
	}
	shape := ArrayShape(header)
	inner := append([]Dimension{{int64(shape.Lower), int64(CountMembers(members) / shape.Stride())}}, shape.Inner...)
	if stack == nil {
		if err := CheckDimensionCount(len(inner) + 1); err != nil {
			return stack, err
		}
		stack = AppendArrayHeader(nil, 1, inner...)
	} else if stacked, _ := CutArrayHeader(stack); !slices.Equal(ArrayShape(stacked).Inner, inner) {
		return stack, pgerr.New(pgerr.ArraySubscriptError, "cannot accumulate arrays of different dimensionality")
	}
	return append(memory.Grow(stack, len(members)), members...), nil
}
