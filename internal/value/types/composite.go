package types

import (
	"encoding/binary"
	"math"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// Arrays and records are held as a run of members, all numbers big-endian:
//
//	array   lower bound (4) | member...
//	record  ( type handle (4) | modifier (4) | member )...
//	member  length (4), or all ones for NULL | 8 bytes of an Int or Float, or the Bytes
const nullLength = math.MaxUint32

// Array is an unpacked array. It has one dimension, or none if it is empty.
type Array struct {
	// Lower is the subscript of the first element.
	Lower    int32
	Elements []Value
}

// PackArray returns the array of type t that holds the elements from subscript 1.
func PackArray(t Type, elements ...Value) Value { return Array{Lower: 1, Elements: elements}.Pack(t) }

// Pack returns the array as a value of the array type t.
func (a Array) Pack(t Type) Value {
	if len(a.Elements) == 0 {
		a.Lower = 1
	}
	packed, kind := AppendArrayHeader(nil, a.Lower), t.Element().Kind()
	for _, element := range a.Elements {
		packed = AppendMember(packed, kind, element)
	}
	return BytesValue(string(packed))
}

// AppendArrayHeader starts an array, whose elements AppendMember then adds. An empty one starts at 1.
func AppendArrayHeader(dst []byte, lower int32) []byte {
	return binary.BigEndian.AppendUint32(dst, uint32(lower))
}

// AppendMember appends an element of an array.
func AppendMember(dst []byte, kind Kind, v Value) []byte {
	switch dst = memory.Grow(dst, 4+max(len(v.Bytes), 8)); {
	case v.Null:
		return binary.BigEndian.AppendUint32(dst, nullLength)
	case kind == Int:
		return binary.BigEndian.AppendUint64(append(dst, 0, 0, 0, 8), uint64(v.Int))
	case kind == Float:
		return binary.BigEndian.AppendUint64(append(dst, 0, 0, 0, 8), math.Float64bits(v.Float))
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(v.Bytes))), v.Bytes...)
}

func nextMember(packed string, kind Kind) (Value, string) {
	length, packed := uint32At(packed, 0), packed[4:]
	switch {
	case length == nullLength:
		return Null, packed
	case kind == Int:
		return IntValue(int64(uint64At(packed, 0))), packed[8:]
	case kind == Float:
		return FloatValue(math.Float64frombits(uint64At(packed, 0))), packed[8:]
	}
	return BytesValue(packed[:length]), packed[length:]
}

// UnpackArray reads a value of the array type t.
func UnpackArray[S Text8](t Type, packed S) Array {
	if len(packed) == 0 {
		return Array{Lower: 1}
	}
	array, kind := Array{Lower: int32(uint32At(packed, 0))}, t.Element().Kind()
	for rest := string(packed[4:]); rest != ""; {
		var element Value
		element, rest = nextMember(rest, kind)
		array.Elements = append(memory.Grow(array.Elements, 1), element)
	}
	return array
}

// Field is a member of a record, which carries the types of its own fields.
type Field struct {
	Type  Type
	Value Value
}

// PackRecord returns the record of the given fields.
func PackRecord(fields []Field) Value {
	var packed []byte
	for _, field := range fields {
		packed = binary.BigEndian.AppendUint32(packed, field.Type.descriptor.handle)
		packed = binary.BigEndian.AppendUint32(packed, uint32(field.Type.Mod))
		packed = AppendMember(packed, field.Type.Kind(), field.Value)
	}
	return BytesValue(string(packed))
}

// UnpackRecord reads a record.
func UnpackRecord[S Text8](packed S) []Field {
	var fields []Field
	for rest := string(packed); rest != ""; {
		field := Field{Type: ofHandle(uint32At(rest, 0)).WithMod(int32(uint32At(rest, 4)))}
		field.Value, rest = nextMember(rest[8:], field.Type.Kind())
		fields = append(fields, field)
	}
	return fields
}
