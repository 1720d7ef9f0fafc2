package extsort

import (
	"bytes"
	"encoding/binary"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Key is one key of the order: a position in the sorted batches.
type Key struct {
	Column     int
	Descending bool
	NullsFirst bool
}

// keyEncoder gives each row one string of bytes whose order is the row's. For each key it holds
//
//	a NULL marker, and unless the value is NULL:
//	an integer    8 bytes, big-endian, with the sign bit flipped
//	or bytes      with 00 written as 00 FF, and ended by 00 00
//
// with the value's bits inverted if the key descends. The merge compares rows by it.
type keyEncoder struct {
	keys      []Key
	types     []types.Type
	canonical []*vector.Vector
	scratch   []vector.Vector
}

const (
	nullFirstMarker = 0
	valueMarker     = 1
	nullLastMarker  = 2
)

func newKeyEncoder(keys []Key, columnTypes []types.Type) keyEncoder {
	return keyEncoder{keys: keys, types: columnTypes, canonical: make([]*vector.Vector, len(keys)), scratch: make([]vector.Vector, len(keys))}
}

func (e *keyEncoder) encode(batch *vector.Batch, out *vector.Vector) {
	for i, key := range e.keys {
		e.canonical[i] = vector.Canonical(e.types[key.Column], batch.Columns[key.Column], &e.scratch[i])
	}
	out.Reset(types.Bytea)
	for row := range batch.Rows {
		data := out.Data
		for i, key := range e.keys {
			data = appendKey(data, key, e.canonical[i], row)
		}
		out.AppendBuilt(data)
	}
}

func appendKey(dst []byte, key Key, values *vector.Vector, row int) []byte {
	switch {
	case values.IsNull(row) && key.NullsFirst:
		return append(dst, nullFirstMarker)
	case values.IsNull(row):
		return append(dst, nullLastMarker)
	}
	dst = append(dst, valueMarker)
	if values.Kind == types.Int {
		bits := uint64(values.Ints[row]) ^ 1<<63
		if key.Descending {
			bits = ^bits
		}
		return binary.BigEndian.AppendUint64(dst, bits)
	}
	start, rest := len(dst), values.Bytes(row)
	for zero := bytes.IndexByte(rest, 0); zero >= 0; zero = bytes.IndexByte(rest, 0) {
		dst, rest = append(append(dst, rest[:zero]...), 0, 0xff), rest[zero+1:]
	}
	dst = append(append(dst, rest...), 0, 0)
	if key.Descending {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}
