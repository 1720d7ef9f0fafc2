package metastore

import (
	"encoding/binary"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/value/types"
)

// A row's checksum is the CRC-32C of its table's name, and then of each column in order:
//
//	NULL                      'n'
//	integer, boolean, float   'i', 'b' or 'f', and 8 bytes, little-endian
//	text, bytes               't' or 'x', the length as a uvarint, and the bytes

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func (t *table) checksum(values []any) int64 {
	return int64(crc32.Checksum(t.encode(values), castagnoli))
}

func (t *table) encode(values []any) []byte { return t.appendRow(make([]byte, 0, 256), values) }

func (t *table) appendRow(data []byte, values []any) []byte {
	data = append(data, t.name...)
	for _, value := range values {
		data = appendColumn(data, value)
	}
	return data
}

func appendColumn(data []byte, value any) []byte {
	switch value := value.(type) {
	case int64:
		return binary.LittleEndian.AppendUint64(append(data, 'i'), uint64(value))
	case bool:
		return binary.LittleEndian.AppendUint64(append(data, 'b'), uint64(types.BoolInt(value)))
	case float64:
		return binary.LittleEndian.AppendUint64(append(data, 'f'), math.Float64bits(value))
	case string:
		return frame.AppendBytes(append(data, 't'), value)
	case []byte:
		if value != nil {
			return frame.AppendBytes(append(data, 'x'), value)
		}
	}
	return append(data, 'n')
}

// maxMendedBytes keeps under 1 in 8,000 the chance that other damage passes for one flipped bit.
const maxMendedBytes = 64 << 10

// mend puts right a row that is one flipped bit away from its checksum, and reports whether it was.
func (t *table) mend(r *row) bool {
	data := t.encode(r.values)
	found := crc32.Checksum(data, castagnoli)
	if bits.OnesCount64(uint64(r.checksum)^uint64(found)) == 1 {
		r.checksum = int64(found)
		return true
	}
	if len(data) > maxMendedBytes {
		return false
	}
	// What a flipped bit does to a CRC depends only on how far it is from the end.
	effect := uint32(1)
	for bit := 8*len(data) - 1; bit >= 0; bit-- {
		if effect = effect>>1 ^ crc32.Castagnoli*(effect&1); int64(effect^found) == r.checksum {
			return t.flip(r, bit) && r.sound(t)
		}
	}
	return false
}

// flip changes a bit, counted within the row's encoding, if it belongs to an integer or a string.
func (t *table) flip(r *row, bit int) bool {
	for i, value := range r.values {
		fromEnd := len(t.encode(r.values[:i+1])) - bit/8
		if fromEnd <= 0 {
			continue
		}
		flipped := func(data []byte) []byte {
			if fromEnd <= len(data) {
				data[len(data)-fromEnd] ^= 1 << (bit % 8)
			}
			return data
		}
		switch value := value.(type) {
		case int64:
			r.values[i] = int64(binary.LittleEndian.Uint64(flipped(binary.LittleEndian.AppendUint64(nil, uint64(value)))))
		case string:
			r.values[i] = string(flipped([]byte(value)))
		case []byte:
			r.values[i] = flipped(slices.Clone(value))
		default:
			return false
		}
		return true
	}
	return false
}
