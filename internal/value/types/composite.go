package types

import (
	"encoding/binary"
	"math"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// Arrays and records are held as a run of members, all numbers big-endian:
//
//	array   header | member...
//	header  lower bound (4), or for several dimensions
//	        7FFFFFFF | further dimensions (1) | lower bound (4) | ( lower bound (4) | length (4) )...
//	record  ( type handle (4) | modifier (4) | member )...
//	member  length (4), or all ones for NULL | 8 bytes of an Int or Float, or the Bytes
const nullLength = math.MaxUint32

// AppendMember appends an element of an array.
func AppendMember(dst []byte, kind Kind, v Value) []byte {
	switch dst = memory.Grow(dst, 4+max(len(v.Bytes), 8)); {
	case v.Null:
		return binary.BigEndian.AppendUint32(dst, nullLength)
	case kind == Int:
		return AppendWordMember(dst, uint64(v.Int))
	case kind == Float:
		return AppendWordMember(dst, math.Float64bits(v.Float))
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(v.Bytes))), v.Bytes...)
}

// AppendWordMember is AppendMember for an Int, or the bits of a Float.
func AppendWordMember(dst []byte, word uint64) []byte {
	return binary.BigEndian.AppendUint64(append(dst, 0, 0, 0, 8), word)
}

// CutMember splits off the first of some members. That of an Int or a Float is its eight bytes.
func CutMember[S Text8](members S) (member S, null bool, rest S) {
	length := uint32At(members, 0)
	if length == nullLength {
		return members[:0], true, members[4:]
	}
	return members[4 : 4+length], false, members[4+length:]
}

// CountMembers returns how many members there are.
func CountMembers[S Text8](members S) (count int) {
	for ; len(members) > 0; count++ {
		_, _, members = CutMember(members)
	}
	return count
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

// Field is a member of a record, which carries the types of its own fields.
type Field struct {
	Type  Type
	Value Value
}

// PackRecord returns the record of the given fields.
func PackRecord(fields []Field) Value {
	var packed []byte
	for _, field := range fields {
		packed = binary.BigEndian.AppendUint32(packed, field.Type.inRecord().descriptor.handle)
		packed = binary.BigEndian.AppendUint32(packed, uint32(field.Type.Mod))
		packed = AppendMember(packed, field.Type.Kind(), field.Value)
	}
	return BytesValue(string(packed))
}

// FieldAt reads one field of a record, if it has so many.
func FieldAt(packed []byte, position int) (_ Field, ok bool) {
	for ; position > 0 && len(packed) > 0; position-- {
		_, _, packed = CutMember(packed[8:])
	}
	if len(packed) == 0 {
		return Field{}, false
	}
	field := Field{Type: ofHandle(uint32At(packed, 0)).WithMod(int32(uint32At(packed, 4)))}
	_, _, rest := CutMember(packed[8:])
	field.Value, _ = nextMember(string(packed[8:len(packed)-len(rest)]), field.Type.Kind())
	return field, true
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
