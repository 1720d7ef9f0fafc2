package join

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// ranks gives each built row an integer in the order of some value, or in the reverse.
type ranks struct {
	keyType types.Type
	values  *vector.Vector
	// reverse is all ones, or zero.
	reverse int64
	// Where canonical keys are bytes, sorted has rows of keys with each once. They rank 1, 3, 5, and what lies between is even.
	keys   *vector.Vector
	sorted []uint32
}

const minRank = math.MinInt64

func canRank(t types.Type) bool { return !t.IsArray() && t.Base != types.RecordOID }

func newRanks(keyType types.Type, values *vector.Vector, reversed bool) ranks {
	r := ranks{keyType: keyType, values: vector.Canonical(keyType, values, &vector.Vector{}), reverse: -types.BoolInt(reversed)}
	if r.values.Kind == types.Int {
		return r
	}
	keys := r.values
	r.keys, r.values = keys, vector.New(types.Int8)
	r.values.Resize(keys.Len())
	r.values.Nulls = keys.Nulls
	rows := keys.SelectNotNull(nil, vector.All(keys.Len()))
	slices.SortFunc(rows, func(x, y uint32) int { return bytes.Compare(keys.Bytes(int(x)), keys.Bytes(int(y))) })
	r.sorted = rows[:0]
	for _, row := range rows {
		if last := len(r.sorted) - 1; last < 0 || !bytes.Equal(keys.Bytes(int(r.sorted[last])), keys.Bytes(int(row))) {
			r.sorted = append(r.sorted, row)
		}
		r.values.Ints[row] = 2*int64(len(r.sorted)) - 1
	}
	return r
}

func (r *ranks) of(row uint32) int64 { return r.values.Ints[row] ^ r.reverse }

// place returns the rank that one of some other canonical keys would have.
func (r *ranks) place(keys *vector.Vector, row int) int64 {
	if r.keys == nil {
		return keys.Ints[row] ^ r.reverse
	}
	at, found := slices.BinarySearchFunc(r.sorted, keys.Bytes(row), func(own uint32, key []byte) int { return bytes.Compare(r.keys.Bytes(int(own)), key) })
	return (2*int64(at) + types.BoolInt(found)) ^ r.reverse
}

func (r *ranks) size() int64 {
	if r.keys == nil {
		return r.values.Size()
	}
	return r.values.Size() + r.keys.Size() + 4*int64(cap(r.sorted))
}

// minRadixRows is the number of rows from which counting their digits is faster than comparing them.
const minRadixRows = 64

// radixSort orders some rows by their ranks, a byte at a time from the lowest. It is stable.
func radixSort(rows []uint32, r ranks) {
	low, high := int64(math.MaxInt64), int64(math.MinInt64)
	for _, row := range rows {
		low, high = min(low, r.of(row)), max(high, r.of(row))
	}
	from, to := rows, make([]uint32, len(rows))
	for shift := 0; shift < bits.Len64(uint64(high-low)); shift += 8 {
		var starts [257]uint32
		for _, row := range from {
			starts[1+int(uint8(uint64(r.of(row)-low)>>shift))]++
		}
		for digit := range 256 {
			starts[digit+1] += starts[digit]
		}
		for _, row := range from {
			at := &starts[uint8(uint64(r.of(row)-low)>>shift)]
			to[*at] = row
			*at++
		}
		from, to = to, from
	}
	copy(rows, from)
}
