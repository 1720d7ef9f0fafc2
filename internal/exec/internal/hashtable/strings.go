package hashtable

import (
	"bytes"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// stringSet numbers the distinct strings of one column.
type stringSet struct {
	values vector.Vector
	// A slot has 32 bits of hash above one more than the string's number.
	slots []uint64
}

// unknownString is the number of a string that is not in the set. It lies outside every range.
const unknownString = -1

func newStringSet(t types.Type) *stringSet {
	s := &stringSet{slots: make([]uint64, 16)}
	s.values.Reset(t)
	s.values.Kind = types.Bytes
	return s
}

// emptied returns a set with the memory of s. It is another, since the values of s may be known as a dictionary.
func (s *stringSet) emptied() *stringSet {
	clear(s.slots)
	other := *s
	other.values.ResetLike(&s.values)
	return &other
}

func (s *stringSet) size() int64 {
	if s == nil {
		return 0
	}
	return s.values.Size() + 8*int64(len(s.slots))
}

func hashString(value []byte) uint64 { return xxh3.Hash(value) >> 32 }

func (s *stringSet) number(value []byte, hash uint64, insert bool) int64 {
	mask := uint64(len(s.slots) - 1)
	at := hash & mask
	for ; s.slots[at] != 0; at = (at + 1) & mask {
		if number := int(uint32(s.slots[at])) - 1; s.slots[at]>>32 == hash && bytes.Equal(s.values.Bytes(number), value) {
			return int64(number)
		}
	}
	if !insert {
		return unknownString
	}
	if data := s.values.Data; len(data)+len(value) > cap(data) {
		s.values.Data = spareText.Grow(data, len(value))
	}
	s.values.AppendBytes(value)
	s.slots[at] = hash<<32 | uint64(s.values.Len())
	if s.values.Len() >= len(s.slots)/2 {
		s.grow()
	}
	return int64(s.values.Len() - 1)
}

// warm is Table.warm for the three reads of a lookup: the slot, the span and the bytes. It overwrites scratch.
func (s *stringSet) warm(hashes []uint64, scratch []int64) {
	if s.size() <= cacheBytes || len(s.values.Data) == 0 {
		return
	}
	slots, mask, spans, data := s.slots, uint64(len(s.slots)-1), s.values.Spans, s.values.Data
	for i, hash := range hashes {
		scratch[i] = int64(slots[hash&mask])
	}
	for i, hash := range hashes {
		slot := uint64(scratch[i])
		scratch[i] = int64(spans[(max(1, uint32(slot))-1)*uint32(types.BoolInt(slot>>32 == hash))].Offset())
	}
	for i, offset := range scratch {
		scratch[i] = int64(data[min(int(offset), len(data)-1)])
	}
}

func (s *stringSet) grow() {
	old := s.slots
	s.slots = spareWords.Zeroed(2 * len(old))
	defer spareWords.Give(old)
	s.values.Spans = spareSpans.Grow(s.values.Spans, len(old)-s.values.Len())
	mask := uint64(len(s.slots) - 1)
	for _, entry := range old {
		if entry != 0 {
			at := entry >> 32 & mask
			for s.slots[at] != 0 {
				at = (at + 1) & mask
			}
			s.slots[at] = entry
		}
	}
}

// A table must be cleared whenever the dictionary changes. Past maxRememberedCodes, and up to maxLastingCodes,
// that is done only for one that has come twice running.
const maxRememberedCodes, maxLastingCodes = 1 << 16, 1 << 19

// numberer turns a vector of strings into their numbers, remembering those of a dictionary's codes.
type numberer struct {
	dict, previous *vector.Vector
	// byCode holds two more than each code's number, or 0 until it is looked up.
	byCode  []uint32
	rows    []uint32
	hashes  []uint64
	numbers vector.Vector
}

func (n *numberer) number(set *stringSet, column *vector.Vector, insert bool) *vector.Vector {
	n.numbers.Reset(types.Int8)
	n.numbers.Resize(column.Len())
	n.numbers.Nulls = append(n.numbers.Nulls, column.Nulls...)
	numbers := n.numbers.Ints
	most := maxRememberedCodes
	if n.previous == column.Dict {
		most = maxLastingCodes
	}
	if n.previous = column.Dict; column.Dict == nil || column.Dict.Len() > most {
		// Hashing in a pass of its own leaves the probes close enough together for their cache misses to overlap.
		n.hashes = vector.Resized(n.hashes, len(numbers))
		for i := range numbers {
			n.hashes[i] = hashString(column.Bytes(i))
		}
		set.warm(n.hashes, numbers)
		for i, hash := range n.hashes {
			if numbers[i] = 0; !column.IsNull(i) {
				numbers[i] = set.number(column.Bytes(i), hash, insert)
			}
		}
		return &n.numbers
	}

	if n.dict != column.Dict {
		n.dict, n.byCode = column.Dict, vector.Resized(n.byCode, column.Dict.Len())
		clear(n.byCode)
	}
	if !column.HasNulls() && translate(numbers, column.Codes, n.byCode) {
		return &n.numbers
	}
	n.rows, n.hashes = n.rows[:0], n.hashes[:0]
	for i, code := range column.Codes {
		if n.byCode[code] == 0 && !column.IsNull(i) {
			n.byCode[code], n.rows, n.hashes = 1, append(n.rows, uint32(i)), append(n.hashes, hashString(column.Bytes(i)))
		}
	}
	set.warm(n.hashes, numbers[:len(n.hashes)])
	for i, row := range n.rows {
		n.byCode[column.Codes[row]] = uint32(set.number(column.Bytes(int(row)), n.hashes[i], insert) + 2)
	}
	for i, code := range column.Codes {
		if numbers[i] = int64(n.byCode[code]) - 2; column.IsNull(i) {
			numbers[i] = 0
		}
	}
	return &n.numbers
}

// translate is the hot loop. It gives up at a code that has not been looked up.
func translate(numbers []int64, codes, byCode []uint32) bool {
	numbers = numbers[:len(codes)]
	for i, code := range codes {
		known := byCode[code]
		if known == 0 {
			return false
		}
		numbers[i] = int64(known) - 2
	}
	return true
}
