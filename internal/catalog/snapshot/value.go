package snapshot

import (
	"encoding/binary"
	"math"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/value/types"
)

// A value is a tag and what follows it. The zero of every kind is the integer 0, so no type is needed to read one.
const (
	nullTag = iota
	intTag
	floatTag
	bytesTag
)

// AppendValue appends the stored form of a value of any type.
func AppendValue(data []byte, value types.Value) []byte {
	switch bits := math.Float64bits(value.Float); {
	case value.Null:
		return append(data, nullTag)
	case value.Bytes != "":
		return frame.AppendBytes(append(data, bytesTag), value.Bytes)
	case bits != 0:
		return binary.LittleEndian.AppendUint64(append(data, floatTag), bits)
	}
	return binary.AppendVarint(append(data, intTag), value.Int)
}

// ReadValue reads what [AppendValue] wrote.
func ReadValue(r *frame.Reader) types.Value {
	switch r.Uvarint() {
	case nullTag:
	case intTag:
		return types.IntValue(r.Varint())
	case floatTag:
		return types.FloatValue(math.Float64frombits(r.Uint64()))
	case bytesTag:
		return types.BytesValue(string(r.Bytes()))
	default:
		r.Fail()
	}
	return types.Null
}
