package types

import (
	"encoding/binary"
	"math"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/textsearch"
)

// AppendBinary appends the binary form of a value that is not NULL, without its length.
func AppendBinary(dst []byte, t Type, v Value) []byte {
	switch t.Kind() {
	case Int:
		return AppendIntBinary(dst, t, v.Int)
	case Float:
		return AppendFloatBinary(dst, t, v.Float)
	}
	return AppendBytesBinary(dst, t, v.Bytes)
}

// wireWidth returns the length of the binary form of a type of kind Int or Float.
func (t Type) wireWidth() int {
	switch t.Base {
	case BoolOID, SingleCharOID:
		return 1
	case Int2OID:
		return 2
	case TidOID:
		return 6
	case Int8OID, Float8OID, TimeOID, TimestampOID, TimestampTZOID:
		return 8
	}
	return 4
}

// AppendIntBinary is AppendBinary for a type of kind Int.
func AppendIntBinary(dst []byte, t Type, i int64) []byte {
	if t.Base == AnyEnumOID {
		return appendLabel(dst, nil, t, i)
	}
	width := t.wireWidth()
	return binary.BigEndian.AppendUint64(dst, uint64(i)<<(64-8*width))[:len(dst)+width]
}

// AppendFloatBinary is AppendBinary for a type of kind Float.
func AppendFloatBinary(dst []byte, t Type, f float64) []byte {
	if f != f {
		f = math.Float64frombits(0x7ff8 << 48)
	}
	if t.Base == Float4OID {
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(f)))
	}
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(f))
}

// AppendBytesBinary is AppendBinary for a type of kind Bytes.
func AppendBytesBinary[S Text8](dst []byte, t Type, value S) []byte {
	switch {
	case t.Base == TSVectorOID:
		document, _ := textsearch.ParseDocument(string(value)) // a value is held as valid text
		return document.AppendBinary(dst)
	case t.Base == TSQueryOID:
		query, _ := textsearch.ParseQuery(string(value))
		return query.AppendBinary(dst)
	case t.Base == JSONPathOID:
		return append(append(dst, jsonWireVersion), value...)
	case t.Base == JSONBOID:
		return jsonb.Value(value).AppendText(append(dst, jsonWireVersion))
	case t.IsNetwork():
		return UnpackNetwork(value).appendBinary(dst, t.Base == CIDROID)
	case t.IsBits():
		return appendBitsBinary(dst, value)
	case t.IsRange():
		return UnpackRange(t, value).appendBinary(dst, t.Subtype())
	case t.Bytewise(), t.Base == CharOID, t.Base == IntervalOID:
		return append(dst, value...)
	case t.Base == NumericOID:
		return appendNumericBinary(dst, value)
	case t.Base == RecordOID:
		return appendRecordBinary(dst, FieldsOf(t, value))
	}
	return appendArrayBinary(dst, t.Element(), UnpackArray(t, value))
}

func appendWords(dst []byte, words ...int) []byte {
	for _, word := range words {
		dst = binary.BigEndian.AppendUint32(dst, uint32(word))
	}
	return dst
}

func appendMemberBinary(dst []byte, t Type, v Value) []byte {
	if v.Null {
		return appendWords(dst, -1)
	}
	member := AppendBinary(nil, t, v)
	return append(appendWords(dst, len(member)), member...)
}

func appendRecordBinary(dst []byte, fields []Field) []byte {
	dst = appendWords(dst, len(fields))
	for _, field := range fields {
		dst = appendMemberBinary(appendWords(dst, int(field.Type.OID())), field.Type, field.Value)
	}
	return dst
}

// The sign word of a binary numeric.
const (
	wirePositive         = 0x0000
	wireNegative         = 0x4000
	wireNaN              = 0xc000
	wireInfinity         = 0xd000
	wireNegativeInfinity = 0xf000
)

// appendNumericBinary writes the count of base-10,000 digits, the first one's weight, the sign, the scale and the digits.
func appendNumericBinary[S Text8](dst []byte, text S) []byte {
	sign := wirePositive
	if text[0] == '-' {
		sign, text = wireNegative, text[1:]
	}
	switch {
	case text[0] == 'N':
		return appendWords(dst, 0, wireNaN<<16)
	case text[0] == 'I' && sign == wireNegative:
		return appendWords(dst, 0, wireNegativeInfinity<<16|32) // PostgreSQL sends this scale for an infinity
	case text[0] == 'I':
		return appendWords(dst, 0, wireInfinity<<16|32)
	}
	point := 0
	for point < len(text) && text[point] != '.' {
		point++
	}
	header, weight := len(dst), (point-1)/4
	dst = appendWords(dst, 0, sign<<16|max(len(text)-point-1, 0))
	start, end := len(dst), len(dst)
	for at := point - 4*(weight+1); at < len(text); at += 4 {
		if at == point {
			at++
		}
		var group uint16
		for i := at; i < at+4; i++ {
			if group *= 10; i >= 0 && i < len(text) {
				group += uint16(text[i] - '0')
			}
		}
		if group == 0 && len(dst) == start {
			weight--
		} else if dst = binary.BigEndian.AppendUint16(dst, group); group != 0 {
			end = len(dst)
		}
	}
	if end > start {
		binary.BigEndian.PutUint32(dst[header:], uint32((end-start)/2)<<16|uint32(uint16(weight)))
	}
	return dst[:end]
}

var (
	errShortBinary = pgerr.New(pgerr.ProtocolViolation, "insufficient data left in message")
	errBadBinary   = pgerr.New(pgerr.InvalidBinaryRepresentation, "incorrect binary data format")
)

func checkLength(data []byte, want int) error {
	switch {
	case len(data) < want:
		return errShortBinary
	case len(data) > want:
		return errBadBinary
	}
	return nil
}

// ParseBinary reads the binary form of a value, and applies t's modifier as an assignment does.
func ParseBinary(t Type, data []byte) (Value, error) {
	v, err := parseBinary(t, data)
	if err != nil {
		return Null, err
	}
	return ApplyModifier(t, v, false)
}

func parseBinary(t Type, data []byte) (Value, error) {
	switch {
	case t.Base == AnyEnumOID:
		return parseText(nil, t, string(data))
	case t.Kind() != Bytes:
		return parseFixedBinary(t, data)
	case t.Base == ByteaOID:
		return BytesValue(string(data)), nil
	case t.Base == UUIDOID, t.Base == IntervalOID:
		return BytesValue(string(data)), checkLength(data, 16)
	case t.Base == NumericOID:
		numeric, err := parseNumericBinary(data)
		return BytesValue(numeric), err
	case t.Base == TSVectorOID:
		document, err := textsearch.ParseBinaryDocument(data)
		return BytesValue(document.String()), err
	case t.Base == TSQueryOID:
		query, err := textsearch.ParseBinaryQuery(data)
		return BytesValue(query.String()), err
	case t.Base == JSONBOID, t.Base == JSONPathOID:
		return parseVersionedText(t, data)
	case t.IsNetwork():
		return parseNetworkBinary(t, data)
	case t.IsBits():
		return parseBitsBinary(data)
	case t.IsRange():
		return parseRangeBinary(t, data)
	case t.Verbatim():
		return parseText(nil, t, string(data))
	case t.IsComposite():
		return parseRecordBinary(t, data)
	case t.IsArray():
		return parseArrayBinary(t, data)
	}
	return Null, errNoInput(t)
}

func parseFixedBinary(t Type, data []byte) (Value, error) {
	if err := checkLength(data, t.wireWidth()); err != nil {
		return Null, err
	}
	var word [8]byte
	copy(word[:], data)
	high, shift := binary.BigEndian.Uint64(word[:]), 64-8*len(data)
	i := int64(high) >> shift
	switch t.Base {
	case Int2OID, Int4OID, Int8OID:
	case BoolOID:
		i = BoolInt(i != 0)
	case Float4OID:
		return FloatValue(float64(math.Float32frombits(uint32(i)))), nil
	case Float8OID:
		return FloatValue(math.Float64frombits(high)), nil
	case DateOID:
		if IsFiniteDate(i) && (i < MinDate || i > MaxDate) {
			return Null, ErrDateRange
		}
	case TimeOID:
		if i < 0 || i > MicrosPerDay {
			return Null, pgerr.New(pgerr.DatetimeFieldOverflow, "time out of range")
		}
	case TimestampOID, TimestampTZOID:
		if IsFiniteTimestamp(i) && (i < MinTimestamp || i > MaxTimestamp) {
			return Null, ErrTimestampRange
		}
	default:
		i = int64(high >> shift)
	}
	return IntValue(i), nil
}

func parseNumericBinary(data []byte) (string, error) {
	if len(data) < 8 {
		return "", errShortBinary
	}
	word := func(i int) int { return int(binary.BigEndian.Uint16(data[2*i:])) }
	invalid := func(part string) error {
		return pgerr.New(pgerr.InvalidBinaryRepresentation, `invalid %s in external "numeric" value`, part)
	}
	count, weight, sign, scale := word(0), int(int16(word(1))), word(2), word(3)
	if err := checkLength(data, 8+2*count); err != nil {
		return "", err
	}
	switch {
	case sign == wireNaN:
		return NumericNaN, nil
	case sign == wireInfinity:
		return NumericInfinity, nil
	case sign == wireNegativeInfinity:
		return NumericNegativeInfinity, nil
	case sign != wirePositive && sign != wireNegative:
		return "", invalid("sign")
	case scale > MaxNumericScale:
		return "", invalid("scale")
	}
	digits := make([]byte, 0, 64)
	for i := range count {
		group := uint64(word(4 + i))
		if group > 9999 {
			return "", invalid("digit")
		}
		digits = appendTwoDigits(appendTwoDigits(digits, group/100), group%100)
	}
	want := max(4*(weight+1)+scale, 0)
	digits = append(digits, strings.Repeat("0", max(want-len(digits), 0))...)
	return numericFromDigits(sign == wireNegative, digits[:want], scale), nil
}
