package types

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
)

// The types of JSON.
var (
	JSON  = Of(JSONOID)
	JSONB = Of(JSONBOID)
)

// IsJSON reports whether the type is json or jsonb.
func (t Type) IsJSON() bool { return t.Base == JSONOID || t.Base == JSONBOID }

// jsonWireVersion comes before the text in the binary forms of jsonb and jsonpath.
const jsonWireVersion = 1

func parseVersionedText(t Type, data []byte) (Value, error) {
	switch {
	case len(data) == 0:
		return Null, errShortBinary
	case data[0] != jsonWireVersion:
		return Null, pgerr.New(pgerr.InvalidBinaryRepresentation, "unsupported %s version number %d", t, data[0])
	}
	return parseText(nil, t, string(data[1:]))
}

// compareJSONB gives the order of the keys without making them, and stops at the first difference.
func compareJSONB(a, b jsonb.Value) int {
	if first, second := isEmptyArray(a), isEmptyArray(b); first || second {
		return int(BoolInt(second) - BoolInt(first))
	}
	return compareJSON(a, b)
}

func isEmptyArray(v jsonb.Value) bool { return v.Kind() == jsonb.Array && v.Len() == 0 }

func compareJSON(a, b jsonb.Value) int {
	order := cmp.Or(cmp.Compare(a.Kind(), b.Kind()), cmp.Compare(a.Len(), b.Len()))
	switch kind := a.Kind(); {
	case order != 0:
	case kind == jsonb.Number:
		return CompareBytes(Numeric, a.Bytes(), b.Bytes())
	case !kind.IsContainer():
		return cmp.Or(bytes.Compare(a.Bytes(), b.Bytes()), int(BoolInt(a.IsTrue())-BoolInt(b.IsTrue())))
	}
	for i := 0; order == 0 && i < a.Len(); i++ {
		first, second := a.Index(i), b.Index(i)
		if a.Kind() == jsonb.Object {
			var firstKey, secondKey []byte
			firstKey, first = a.Member(i)
			secondKey, second = b.Member(i)
			order = bytes.Compare(firstKey, secondKey)
		}
		if order == 0 {
			order = compareJSON(first, second)
		}
	}
	return order
}

// The key of a jsonb is that of each value in turn: its kind, and then a string or a numeric's key ended by NUL, a boolean,
// or a container's count. PostgreSQL sorts a document that is an empty array before all others, and its key is empty.
func appendJSONBKey(dst []byte, v jsonb.Value) []byte {
	if isEmptyArray(v) {
		return dst
	}
	return appendJSONKey(memory.Grow(dst, len(v)), v)
}

// longCount stands before a count of four bytes.
const longCount = 0xff

func appendJSONKey(dst []byte, v jsonb.Value) []byte {
	switch dst = append(dst, byte(v.Kind())); v.Kind() {
	case jsonb.String:
		return append(append(dst, v.Bytes()...), 0)
	case jsonb.Number:
		return append(AppendNumericKey(dst, v.Bytes()), 0)
	case jsonb.Bool:
		return append(dst, byte(BoolInt(v.IsTrue())))
	case jsonb.Array, jsonb.Object:
		count := v.Len()
		if dst = append(dst, byte(min(count, longCount))); count >= longCount {
			dst = binary.BigEndian.AppendUint32(dst, uint32(count))
		}
		for i := range count {
			if v.Kind() == jsonb.Array {
				dst = appendJSONKey(dst, v.Index(i))
			} else {
				key, value := v.Member(i)
				dst = appendJSONKey(append(append(dst, key...), 0), value)
			}
		}
	}
	return dst
}

func jsonbFromKey(key string) Value {
	if key == "" {
		return BytesValue(string(jsonb.EmptyArray))
	}
	var b jsonb.Builder
	buildFromKey(&b, key)
	packed, _ := b.Finish() // it is no larger than the document that gave the key
	return BytesValue(string(packed))
}

func buildFromKey(b *jsonb.Builder, key string) (rest string) {
	kind, key := jsonb.Kind(key[0]), key[1:]
	switch kind {
	case jsonb.Null:
		b.Null()
		return key
	case jsonb.String:
		text, rest, _ := strings.Cut(key, "\x00")
		b.String([]byte(text))
		return rest
	case jsonb.Number:
		// The place of the first digit may hold a NUL.
		end := 1
		if key[0] != zeroClass {
			end = 5 + strings.IndexByte(key[5:], 0)
		}
		b.Number([]byte(numericFromKey(key[:end])))
		return key[end+1:]
	case jsonb.Bool:
		b.Bool(key[0] != 0)
		return key[1:]
	}
	count, key := uint32(key[0]), key[1:]
	if count == longCount {
		count, key = uint32At(key, 0), key[4:]
	}
	b.Begin(kind)
	for range count {
		if kind == jsonb.Object {
			var name string
			name, key, _ = strings.Cut(key, "\x00")
			b.Key([]byte(name))
		}
		key = buildFromKey(b, key)
	}
	b.End()
	return key
}

// AppendXSD appends a date or a timestamp as JSON has them, whatever DateStyle says.
func AppendXSD(dst []byte, env *Env, t Type, i int64) []byte {
	if t.Base == DateOID || !IsFiniteTimestamp(i) {
		return AppendIntText(dst, nil, t, i)
	}
	var offset int64
	if t.Base == TimestampTZOID {
		offset = ZoneOffset(env.Zone(), i)
	}
	date, clock := SplitTimestamp(i + offset)
	return AppendXSDTimestamp(dst, date, clock, offset, t.Base == TimestampTZOID)
}

// AppendXSDTimestamp appends a local time as in 2026-01-31T09:30:00, with its offset if it is zoned.
func AppendXSDTimestamp(dst []byte, date, clock, offset int64, zoned bool) []byte {
	dst, era := appendDay(dst, date)
	if dst = appendClock(append(dst, 'T'), uint64(clock)); zoned {
		dst = AppendXSDOffset(dst, offset)
	}
	return append(dst, era...)
}

// AppendXSDOffset is AppendZoneOffset, but always shows the minutes.
func AppendXSDOffset(dst []byte, offset int64) []byte {
	if dst = AppendZoneOffset(dst, offset); offset%MicrosPerHour == 0 {
		dst = append(dst, ":00"...)
	}
	return dst
}
