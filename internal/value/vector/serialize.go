package vector

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// AppendBatch appends a batch as bytes. Whoever stores them adds a version and a checksum.
//
//	rows uvarint, then for each column:
//	kind byte | scale byte | has NULLs byte | a byte for each row, if it has | the values
//
// An integer is a varint, a float its 8 bytes in little-endian order, and bytes follow their uvarint length.
func AppendBatch(dst []byte, batch *Batch) []byte {
	dst = binary.AppendUvarint(dst, uint64(batch.Rows))
	for _, v := range batch.Columns {
		if v.Kind == types.WideNumeric {
			v = v.Plain(&Vector{})
		}
		dst = append(dst, byte(v.Kind), byte(v.Scale), byte(types.BoolInt(v.HasNulls())))
		for _, null := range v.Nulls {
			dst = append(dst, byte(types.BoolInt(null)))
		}
		for i := range batch.Rows {
			switch {
			case v.IsNull(i):
			case v.Kind == types.Int:
				dst = binary.AppendVarint(dst, v.Ints[i])
			case v.Kind == types.Float:
				dst = binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Floats[i]))
			default:
				dst = append(binary.AppendUvarint(dst, uint64(v.Spans[i].Len())), v.Bytes(i)...)
			}
		}
	}
	return dst
}

var errDamagedBatch = pgerr.New(pgerr.DataCorrupted, "stored rows are damaged")

// ReadBatch reverses AppendBatch. The batch shares nothing with data.
func ReadBatch(data []byte, columnTypes []types.Type) (*Batch, error) {
	rows, n := binary.Uvarint(data)
	// Every row of a column takes at least a byte, which bounds what damage can make us allocate.
	if n <= 0 || rows > math.MaxInt32 || len(columnTypes) > 0 && rows > uint64(len(data)) {
		return nil, errDamagedBatch
	}
	data = data[n:]
	batch := NewBatch(columnTypes)
	batch.Rows = int(rows)
	for _, v := range batch.Columns {
		var ok bool
		if data, ok = v.read(data, batch.Rows); !ok {
			return nil, errDamagedBatch
		}
	}
	return batch, nil
}

func (v *Vector) read(data []byte, rows int) (rest []byte, ok bool) {
	if len(data) < 3 {
		return nil, false
	}
	kind, scale, nullBytes := types.Kind(data[0]), int(data[1]), rows*int(data[2]&1)
	if kind == types.Int && v.Type.Base == types.NumericOID && scale <= types.MaxScale {
		v.ResetScaled(v.Type, scale)
	}
	if data = data[3:]; kind != v.Kind || len(data) < nullBytes {
		return nil, false
	}
	nulls, data := data[:nullBytes], data[nullBytes:]
	v.Resize(rows)
	v.Resize(0)
	if kind == types.Bytes {
		v.Data = make([]byte, 0, valueBytes(data, rows-bytes.Count(nulls, []byte{1})))
	}
	for i := range rows {
		used := 0
		switch {
		case len(nulls) > 0 && nulls[i] != 0:
			v.AppendNull()
			continue
		case kind == types.Int:
			var value int64
			value, used = binary.Varint(data)
			v.AppendInt(value)
		case kind == types.Float && len(data) >= 8:
			v.AppendFloat(math.Float64frombits(binary.LittleEndian.Uint64(data)))
			used = 8
		case kind == types.Bytes:
			if length, n := binary.Uvarint(data); n > 0 && length <= uint64(len(data)-n) {
				used = n + int(length)
				v.AppendBytes(data[n:used])
			}
		}
		if used <= 0 {
			return nil, false
		}
		data = data[used:]
	}
	return data, true
}

// valueBytes returns the total length of some values that follow their lengths, as far as they are whole.
func valueBytes(data []byte, values int) (total int) {
	for ; values > 0; values-- {
		length, n := binary.Uvarint(data)
		if n <= 0 || length > uint64(len(data)-n) {
			break
		}
		total, data = total+int(length), data[n+int(length):]
	}
	return total
}
