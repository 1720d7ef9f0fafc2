// Package jsonb parses, builds, walks and prints JSON documents, by PostgreSQL's rules.
//
// A [Value] is a document of the type jsonb, packed. Any part of it is a Value too, so a lookup allocates nothing.
// Numbers are little-endian, and the low three bits of a value's first byte are its [Kind]:
//
//	null       kind
//	boolean    kind, with bit 3 set for true
//	string     kind, with the length in the high five bits | bytes
//	           or, from 31 bytes: kind, with those bits set | length (4) | bytes
//	number     as a string, of the text that PostgreSQL prints for the numeric
//	array      kind | size (4) | count (4) | depth (2) | element... | offset (4) of each element
//	object     kind | size (4) | count (4) | depth (2) | (string key | value)... | offset (4) of each key
//
// An object's members lie as they were given, so that building never moves one. Its offsets put them in PostgreSQL's
// order, which is by the length of the key and then its bytes, and leave out all but the last of a repeated key.
// Equal documents may therefore differ in their bytes. Intraday rows and samples keep this form, so it is part
// of the store's format. Parquet files hold the text.
//
// A [Text] is a document of the type json, which is kept as it was written.
package jsonb

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"strconv"
)

// Kind is the type of a JSON value.
type Kind uint8

// The kinds, in the order in which they sort. Missing is that of an empty Value, which a failed lookup gives.
const (
	Missing Kind = iota
	Null
	String
	Number
	Bool
	Array
	Object
)

// String returns the name that jsonb_typeof gives.
func (k Kind) String() string {
	return [...]string{"missing", "null", "string", "number", "boolean", "array", "object"}[k]
}

// IsContainer reports whether the kind is Array or Object.
func (k Kind) IsContainer() bool { return k >= Array }

const (
	kindBits = 3
	kindMask = 1<<kindBits - 1
	// longLength in a first byte says that the length follows.
	longLength = 1<<(8-kindBits) - 1

	sizeAt, countAt, depthAt = 1, 5, 9
	containerHeader          = 11
)

// Value is a view of a packed document. Its methods take any kind, and find nothing in one that they do not suit.
type Value []byte

// The scalars without content, and the containers.
var (
	NullValue   = Value{byte(Null)}
	FalseValue  = Value{byte(Bool)}
	TrueValue   = Value{byte(Bool) | 1<<kindBits}
	EmptyArray  = Value{0: byte(Array), sizeAt: containerHeader, depthAt: 1, containerHeader - 1: 0}
	EmptyObject = Value{0: byte(Object), sizeAt: containerHeader, depthAt: 1, containerHeader - 1: 0}
)

// BoolValue returns true or false.
func BoolValue(b bool) Value {
	if b {
		return TrueValue
	}
	return FalseValue
}

// AppendString appends a document that is one string.
func AppendString[S string | []byte](dst []byte, text S) []byte {
	return appendScalar(dst, String, text)
}

// AppendNumber appends a document that is one number, given as the text of a finite numeric.
func AppendNumber[S string | []byte](dst []byte, numeric S) []byte {
	return appendScalar(dst, Number, numeric)
}

func appendScalar[S string | []byte](dst []byte, kind Kind, content S) []byte {
	if len(content) < longLength {
		return append(append(dst, byte(kind)|byte(len(content))<<kindBits), content...)
	}
	dst = binary.LittleEndian.AppendUint32(append(dst, byte(kind)|longLength<<kindBits), uint32(len(content)))
	return append(dst, content...)
}

// Kind returns the type of the value.
func (v Value) Kind() Kind {
	if len(v) == 0 {
		return Missing
	}
	return Kind(v[0] & kindMask)
}

// IsTrue reports whether the value is true.
func (v Value) IsTrue() bool { return len(v) == 1 && v[0] == TrueValue[0] }

// Bytes returns the content of a string, or the text of a number, which is that of a numeric.
func (v Value) Bytes() []byte {
	if kind := v.Kind(); kind != String && kind != Number {
		return nil
	}
	content, _ := v.contentAt(0)
	return content
}

func (v Value) word(at int) int { return int(binary.LittleEndian.Uint32(v[at:])) }

// contentAt returns the bytes of the string or number at an offset, and where it ends.
func (v Value) contentAt(at int) (content []byte, end int) {
	start, length := at+1, int(v[at]>>kindBits)
	if length == longLength {
		start, length = at+5, v.word(at+1)
	}
	return v[start : start+length], start + length
}

func (v Value) valueAt(at int) Value {
	end := at + 1
	switch Kind(v[at] & kindMask) {
	case String, Number:
		_, end = v.contentAt(at)
	case Array, Object:
		end = at + v.word(at+sizeAt)
	}
	return v[at:end]
}

// OffsetIn returns where the value lies in one that it was taken from.
func (v Value) OffsetIn(whole Value) int { return cap(whole) - cap(v) }

// Len returns the number of an array's elements, or of an object's members.
func (v Value) Len() int {
	if !v.Kind().IsContainer() {
		return 0
	}
	return v.word(countAt)
}

// Depth returns how many containers lie within each other. That of a scalar is 0.
func (v Value) Depth() int {
	if !v.Kind().IsContainer() {
		return 0
	}
	return int(binary.LittleEndian.Uint16(v[depthAt:]))
}

// Index returns an element of an array. A negative index counts from the end.
func (v Value) Index(i int) Value {
	count := v.Len()
	if i < 0 {
		i += count
	}
	if v.Kind() != Array || i < 0 || i >= count {
		return nil
	}
	return v.valueAt(v.word(len(v) - 4*(count-i)))
}

// Member returns the key and the value at a position, below Len, of an object.
func (v Value) Member(i int) (key []byte, value Value) {
	key, end := v.contentAt(v.word(len(v) - 4*(v.word(countAt)-i)))
	return key, v.valueAt(end)
}

// Get returns the value that an object has for a key.
func (v Value) Get(key []byte) Value {
	if v.Kind() != Object {
		return nil
	}
	low, high := 0, v.word(countAt)
	for offsets := len(v) - 4*high; low < high; {
		middle := (low + high) / 2
		found, end := v.contentAt(v.word(offsets + 4*middle))
		switch order := CompareKeys(found, key); {
		case order == 0:
			return v.valueAt(end)
		case order < 0:
			low = middle + 1
		default:
			high = middle
		}
	}
	return nil
}

// CompareKeys gives the order of an object's members.
func CompareKeys(a, b []byte) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return bytes.Compare(a, b)
}

// Step takes one step of a path, as #> does: to the member with that key, or to the element with that number.
func (v Value) Step(step []byte) Value {
	if v.Kind() != Array {
		return v.Get(step)
	}
	if i, ok := ParseIndex(step); ok {
		return v.Index(i)
	}
	return nil
}

// ParseIndex reads a step of a path as a position in an array.
func ParseIndex(step []byte) (int, bool) {
	step = bytes.TrimLeft(step, " \t\n\r\v\f")
	if len(step) == 0 || !isDigit(step[len(step)-1]) {
		return 0, false
	}
	i, err := strconv.ParseInt(string(step), 10, 32)
	return int(i), err == nil
}

// Elements yields those of an array, or the values of an object.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		isObject := v.Kind() == Object
		for offset := len(v) - 4*v.Len(); offset < len(v); offset += 4 {
			at := v.word(offset)
			if isObject {
				_, at = v.contentAt(at)
			}
			if !yield(v.valueAt(at)) {
				return
			}
		}
	}
}

// Items returns a function that gives the next element of an array, or each key of an object and then its value, and nil at the end.
func (v Value) Items() (next func() Value) {
	offset, isObject := len(v)-4*v.Len(), v.Kind() == Object
	var waiting Value
	return func() (item Value) {
		if item, waiting = waiting, nil; item == nil && offset < len(v) {
			at := v.word(offset)
			if item, offset = v.valueAt(at), offset+4; isObject {
				waiting = v.valueAt(at + len(item))
			}
		}
		return item
	}
}

// Members yields the keys and values of an object, in order.
func (v Value) Members() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		if v.Kind() != Object {
			return
		}
		for offset := len(v) - 4*v.Len(); offset < len(v); offset += 4 {
			if key, end := v.contentAt(v.word(offset)); !yield(key, v.valueAt(end)) {
				return
			}
		}
	}
}
