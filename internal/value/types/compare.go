package types

import (
	"bytes"
	"cmp"
	"math"

	"github.com/winnowdb/winnow/internal/value/jsonb"
)

// Text8 is the bytes of a value, owned or viewed.
type Text8 interface{ string | []byte }

// Bytewise reports whether the type is of kind Bytes, and its order and equality are those of the bytes.
func (t Type) Bytewise() bool {
	switch t.Base {
	case TextOID, VarcharOID, NameOID, ByteaOID, UUIDOID, UnknownOID, JSONOID, JSONPathOID, NodeTreeOID, ACLItemOID, VoidOID, TSVectorOID, TSQueryOID,
		InetOID, CIDROID, BitOID, VarbitOID:
		return true
	}
	return false
}

// Compare orders two values of type t, neither of them NULL.
func Compare(t Type, a, b Value) int {
	switch t.Kind() {
	case Int:
		return cmp.Compare(a.Int, b.Int)
	case Float:
		return cmp.Compare(FloatKey(a.Float), FloatKey(b.Float))
	}
	if t.Bytewise() {
		return cmp.Compare(a.Bytes, b.Bytes)
	}
	return compareEncoded(t, a.Bytes, b.Bytes)
}

// CompareBytes is Compare for views of values of kind Bytes.
func CompareBytes(t Type, a, b []byte) int {
	switch {
	case t.Bytewise():
		return bytes.Compare(a, b)
	case t.Base == CharOID:
		return bytes.Compare(TrimPadding(a), TrimPadding(b))
	}
	return compareEncoded(t, a, b)
}

func compareEncoded[S Text8](t Type, a, b S) int {
	if t.Base == NumericOID {
		return compareNumerics(a, b)
	}
	if t.Base == JSONBOID {
		return compareJSONB(jsonb.Value(a), jsonb.Value(b))
	}
	if t.Base == IntervalOID {
		return UnpackInterval(a).Compare(UnpackInterval(b))
	}
	return bytes.Compare(AppendBytesKey(nil, t, a), AppendBytesKey(nil, t, b))
}

// FloatKey maps floats to integers in the same order. NaN is highest, and -0 is 0.
func FloatKey(f float64) int64 {
	if f != f {
		return math.MaxInt64
	}
	bits := int64(math.Float64bits(f))
	sign := bits >> 63
	return (bits&math.MaxInt64 ^ sign) - sign
}

// FloatFromKey is the inverse of FloatKey.
func FloatFromKey(key int64) float64 {
	switch {
	case key == math.MaxInt64:
		return math.NaN()
	case key < 0:
		return -math.Float64frombits(uint64(-key))
	}
	return math.Float64frombits(uint64(key))
}
