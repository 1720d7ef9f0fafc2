package types

import (
	"encoding/binary"
	"strings"

	"github.com/winnowdb/winnow/internal/value/jsonb"
)

// AppendKey appends bytes whose order and equality are those of the value, which is not NULL.
// One key may be a prefix of another, so keys cannot simply be joined.
func AppendKey(dst []byte, t Type, v Value) []byte {
	switch t.Kind() {
	case Int:
		return appendIntKey(dst, v.Int)
	case Float:
		return appendIntKey(dst, FloatKey(v.Float))
	}
	return AppendBytesKey(dst, t, v.Bytes)
}

// AppendBytesKey is AppendKey for the bytes of a value of kind Bytes.
func AppendBytesKey[S Text8](dst []byte, t Type, value S) []byte {
	switch {
	case t.Bytewise():
		return append(dst, value...)
	case t.Base == CharOID:
		return append(dst, TrimPadding(value)...)
	case t.Base == NumericOID:
		return AppendNumericKey(dst, value)
	case t.Base == JSONBOID:
		return appendJSONBKey(dst, jsonb.Value(value))
	case t.Base == IntervalOID:
		days, micros := UnpackInterval(value).span()
		return appendIntKey(appendIntKey(dst, days), micros)
	case t.IsRange():
		return UnpackRange(t, value).appendKey(dst, t.Subtype())
	case t.Base == RecordOID:
		for _, field := range UnpackRecord(value) {
			dst = appendMemberKey(dst, field.Type, field.Value)
		}
		return dst
	}
	return appendArrayKey(dst, t, value)
}

// FromKey returns a value that has the given key.
func FromKey(t Type, key string) Value {
	switch {
	case t.Kind() == Int:
		return IntValue(intFromKey(key))
	case t.Kind() == Float:
		return FloatValue(FloatFromKey(intFromKey(key)))
	case t.Bytewise(), t.Base == CharOID:
		return BytesValue(key)
	case t.Base == NumericOID:
		return BytesValue(numericFromKey(key))
	case t.Base == JSONBOID:
		return jsonbFromKey(key)
	case t.IsRange():
		return rangeFromKey(t, key)
	case t.Base == IntervalOID:
		return intervalOfSpan(intFromKey(key), intFromKey(key[8:])).Value()
	case t.Base == RecordOID:
		return PackRecord(fieldsFromKey(key))
	}
	return arrayFromKey(t, key)
}

func appendIntKey(dst []byte, i int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(i)^1<<63)
}

func intFromKey(key string) int64 { return int64(uint64At(key, 0) ^ 1<<63) }

func uint32At[S Text8](s S, at int) uint32 {
	return uint32(s[at])<<24 | uint32(s[at+1])<<16 | uint32(s[at+2])<<8 | uint32(s[at+3])
}

func uint64At[S Text8](s S, at int) uint64 {
	return uint64(uint32At(s, at))<<32 | uint64(uint32At(s, at+4))
}

// A member of an array or record is a mark, then its type and its own key, with 00 written 00 FF and ended by 00 00.
const (
	endOfMembers = iota
	presentMember
	nullMember
)

func appendMemberKey(dst []byte, t Type, v Value) []byte {
	if v.Null {
		return append(dst, nullMember)
	}
	t = keyedAs(t)
	return appendEscapedKey(binary.BigEndian.AppendUint32(append(dst, presentMember), t.descriptor.handle), AppendKey(nil, t, v))
}

// keyedAs returns one type for all those whose members can be equal.
func keyedAs(t Type) Type {
	switch {
	case t.IsInteger():
		return Int8
	case t.Base == VarcharOID || t.Base == NameOID || t.Base == UnknownOID:
		return Text
	}
	return t
}

func appendEscapedKey[S Text8](dst []byte, key S) []byte {
	for i := range len(key) {
		if dst = append(dst, key[i]); key[i] == 0 {
			dst = append(dst, 0xff)
		}
	}
	return append(dst, 0, 0)
}

// cutMemberKey reads a member that is not NULL.
func cutMemberKey(t Type, key string) (member Value, rest string) {
	return cutEscapedKey(t, key[5:])
}

func cutEscapedKey(t Type, key string) (member Value, rest string) {
	escaped, rest, _ := strings.Cut(key, "\x00\x00")
	return FromKey(t, strings.ReplaceAll(escaped, "\x00\xff", "\x00")), rest
}

func fieldsFromKey(key string) (fields []Field) {
	for key != "" {
		field := Field{Text, Null}
		if key[0] == nullMember {
			key = key[1:]
		} else {
			field.Type = ofHandle(uint32At(key, 1))
			field.Value, key = cutMemberKey(field.Type, key)
		}
		fields = append(fields, field)
	}
	return fields
}

// A numeric's key is its class, then the place of its first digit and its digits, both inverted if it is negative.
const (
	negativeInfinityClass = iota
	negativeClass
	zeroClass
	positiveClass
	infinityClass
	nanClass
)

// AppendNumericKey is AppendKey for a numeric.
func AppendNumericKey[S Text8](dst []byte, text S) []byte {
	class, invert := byte(positiveClass), uint32(0)
	if len(text) > 0 && text[0] == '-' {
		class, invert, text = negativeClass, ^invert, text[1:]
	}
	first, last, point := -1, -1, len(text)
	for i := range len(text) {
		switch c := text[i]; {
		case c == 'N':
			return append(dst, nanClass)
		case c == 'I' && class == negativeClass:
			return append(dst, negativeInfinityClass)
		case c == 'I':
			return append(dst, infinityClass)
		case c == '.':
			point = i
		case c != '0':
			if last = i; first < 0 {
				first = i
			}
		}
	}
	if first < 0 {
		return append(dst, zeroClass)
	}
	place := point - first + int(BoolInt(first > point))
	dst = binary.BigEndian.AppendUint32(append(dst, class), uint32(place)^1<<31^invert)
	for i := first; i <= last; i++ {
		if i != point {
			dst = append(dst, text[i]^byte(invert))
		}
	}
	if class == negativeClass {
		dst = append(dst, 0xff)
	}
	return dst
}

func numericFromKey(key string) string {
	switch key[0] {
	case negativeInfinityClass:
		return NumericNegativeInfinity
	case zeroClass:
		return "0"
	case infinityClass:
		return NumericInfinity
	case nanClass:
		return NumericNaN
	}
	body, negative := []byte(key[1:]), key[0] == negativeClass
	if negative {
		body = body[:len(body)-1]
		for i := range body {
			body[i] = ^body[i]
		}
	}
	place, digits := int(int32(uint32At(body, 0)^1<<31)), body[4:]
	return numericFromDigits(negative, digits, len(digits)-place)
}
