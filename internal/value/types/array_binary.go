package types

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

func appendArrayBinary(dst []byte, element Type, array Array) []byte {
	dimensions := array.Dimensions()
	hasNulls := slices.ContainsFunc(array.Elements, func(member Value) bool { return member.Null })
	dst = appendWords(dst, len(dimensions), int(BoolInt(hasNulls)), int(element.OID()))
	for _, d := range dimensions {
		dst = appendWords(dst, int(d.Length), int(d.Lower))
	}
	for _, member := range array.Elements {
		dst = appendMemberBinary(dst, element, member)
	}
	return dst
}

func parseArrayBinary(t Type, data []byte) (Value, error) {
	element := t.Element()
	dimensions, data, err := cutBinaryDimensions(element, data)
	if err != nil {
		return Null, err
	}
	count, err := ArraySize(dimensions)
	if err != nil {
		return Null, err
	}
	var elements []Value
	for ; count > 0; count-- {
		var member Value
		if member, data, err = cutBinaryMember(element, data); err != nil {
			return Null, err
		}
		elements = append(memory.Grow(elements, 1), member)
	}
	return Shaped(dimensions, elements).Pack(t), checkLength(data, 0)
}

func cutBinaryDimensions(element Type, data []byte) (dimensions []Dimension, rest []byte, err error) {
	if len(data) < 12 {
		return nil, nil, errShortBinary
	}
	count := int(int32(uint32At(data, 0)))
	switch sent := OID(uint32At(data, 8)); {
	case count > MaxDimensions:
		return nil, nil, CheckDimensionCount(count)
	case count < 0 || uint32At(data, 4) > 1:
		return nil, nil, errBadBinary
	// The OID of a type that is not built in differs from server to server, so it proves nothing.
	case sent != element.OID() && sent < builtInLimit && element.OID() < builtInLimit:
		named, _ := Lookup(sent)
		return nil, nil, pgerr.New(pgerr.DatatypeMismatch, "binary data has array element type %s instead of expected %s",
			fmt.Sprintf("%d (%s)", sent, named), fmt.Sprintf("%d (%s)", element.OID(), element.Bare()))
	case len(data) < 12+8*count:
		return nil, nil, errShortBinary
	}
	for data = data[12:]; count > 0; count, data = count-1, data[8:] {
		dimensions = append(dimensions, Dimension{Length: int64(int32(uint32At(data, 0))), Lower: int64(int32(uint32At(data, 4)))})
	}
	return dimensions, data, nil
}
