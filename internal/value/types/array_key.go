package types

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// An array's key is that of each element, endOfMembers, and then its shape, which decides only between equal elements:
//
//	lower bound, or for several dimensions  severalDimensions + their number | length... | lower bound...
func appendArrayKey[S Text8](dst []byte, t Type, packed S) []byte {
	header, members := CutArrayHeader(packed)
	element, count := keyedAs(t.Element()), 0
	kind, bytewise := element.Kind(), element.Bytewise()
	var buffer [32]byte
	for ; len(members) > 0; count++ {
		member, null, rest := CutMember(members)
		if members = rest; null {
			dst = append(dst, nullMember)
			continue
		}
		// Keys are stored, and a handle of a type that is not built in lasts only as long as the process.
		dst = binary.BigEndian.AppendUint32(append(memory.Grow(dst, 2*len(member)+8), presentMember), uint32(element.Base))
		if kind == Bytes && bytewise {
			dst = appendEscapedKey(dst, member)
		} else {
			dst = appendEscapedKey(dst, AppendElementKey(buffer[:0], element, member))
		}
	}
	shape := ArrayShape(header)
	if dst = append(dst, endOfMembers); len(shape.Inner) == 0 {
		return appendIntKey(dst, int64(shape.Lower))
	}
	dst = appendIntKey(appendIntKey(dst, severalDimensions+1+int64(len(shape.Inner))), int64(count/shape.Stride()))
	for _, d := range shape.Inner {
		dst = appendIntKey(dst, d.Length)
	}
	dst = appendIntKey(dst, int64(shape.Lower))
	for _, d := range shape.Inner {
		dst = appendIntKey(dst, d.Lower)
	}
	return dst
}

// AppendElementKey is AppendKey for a member that CutMember gave.
func AppendElementKey[S Text8](dst []byte, t Type, member S) []byte {
	switch t.Kind() {
	case Int:
		return appendIntKey(dst, int64(uint64At(member, 0)))
	case Float:
		return appendIntKey(dst, FloatKey(math.Float64frombits(uint64At(member, 0))))
	}
	return AppendBytesKey(dst, t, member)
}

// FirstElements returns those that the start of an array's key has whole.
func FirstElements(t Type, start string) []Value {
	elements, _ := cutElementKeys(t, start)
	return elements
}

func cutElementKeys(t Type, key string) (elements []Value, rest string) {
	const markAndType = 5
	for key != "" && (key[0] == nullMember || key[0] == presentMember && strings.Contains(key[min(len(key), markAndType):], "\x00\x00")) {
		element := Null
		if key[0] == nullMember {
			key = key[1:]
		} else {
			element, key = cutMemberKey(t.Element(), key)
		}
		elements = append(elements, element)
	}
	return elements, key
}

func arrayFromKey(t Type, key string) Value {
	elements, key := cutElementKeys(t, key)
	word := func(i int) int64 { return intFromKey(key[1+8*i:]) }
	if word(0) < severalDimensions {
		return Array{Lower: int32(word(0)), Elements: elements}.Pack(t)
	}
	dimensions := make([]Dimension, word(0)-severalDimensions)
	for i := range dimensions {
		dimensions[i] = Dimension{Lower: word(1 + len(dimensions) + i), Length: word(1 + i)}
	}
	return Shaped(dimensions, elements).Pack(t)
}
