package encoding

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// MaxDictionaryEntries keeps every code within 16 bits.
const MaxDictionaryEntries = 1 << 16

// maxSortedEntries bounds the dictionaries that are sorted. Sorting makes a range of values a range
// of codes, which is filtered faster; past this size it would show in the time of a load.
const maxSortedEntries = 1 << 13

// Dictionary finds the distinct values of a stored vector. It keeps its memory from one to the next.
type Dictionary struct {
	// Entries borrows the bytes of the stored vector.
	Entries vector.Vector
	Codes   []int32

	// slots is an open-addressed table of code+1.
	slots []int32
	// firstRows holds, for each code, where its value first appears.
	firstRows []uint32
	ranks     []int32
}

// Build fills Entries and Codes, unless there are, or seem to be, more than limit distinct values.
func (d *Dictionary) Build(stored *vector.Vector, limit int) bool {
	d.slots = vector.Resized(d.slots, 2<<bits.Len(uint(limit)))
	clear(d.slots)
	d.Codes, d.firstRows = vector.Resized(d.Codes, stored.Len()), d.firstRows[:0]
	if stored.Kind == types.Int && !d.codeWords(stored.Ints, limit) || stored.Kind == types.Bytes && !d.codeBytes(stored, limit) {
		return false
	}
	if len(d.firstRows) <= maxSortedEntries {
		d.sort(stored)
	}
	d.Entries.Gather(stored, d.firstRows)
	return true
}

func (d *Dictionary) codeWords(words []int64, limit int) bool {
	const fibonacci = 0x9e3779b97f4a7c15
	slots, mask := d.slots, uint64(len(d.slots)-1)
	shift := bits.LeadingZeros64(mask)
	for row, word := range words {
		slot := uint64(word^word>>32) * fibonacci >> shift
		for slots[slot] != 0 && words[d.firstRows[slots[slot]-1]] != word {
			slot = (slot + 1) & mask
		}
		if slots[slot] == 0 && !d.add(slot, row, limit) {
			return false
		}
		d.Codes[row] = slots[slot] - 1
	}
	return true
}

func (d *Dictionary) codeBytes(stored *vector.Vector, limit int) bool {
	slots, mask := d.slots, uint64(len(d.slots)-1)
	for row, span := range stored.Spans {
		value := span.In(stored.Data)
		slot := xxh3.Hash(value) & mask
		for slots[slot] != 0 && !bytes.Equal(stored.Bytes(int(d.firstRows[slots[slot]-1])), value) {
			slot = (slot + 1) & mask
		}
		if slots[slot] == 0 && !d.add(slot, row, limit) {
			return false
		}
		d.Codes[row] = slots[slot] - 1
	}
	return true
}

// add gives a value its code, and reports whether to go on. It gives up early where almost no value repeats.
func (d *Dictionary) add(slot uint64, row, limit int) bool {
	const trialEntries, trialRepeats = 1 << 13, 1 << 8
	d.firstRows = append(d.firstRows, uint32(row))
	d.slots[slot] = int32(len(d.firstRows))
	return len(d.firstRows) <= limit && (len(d.firstRows) != trialEntries || row >= trialEntries+trialRepeats)
}

func (d *Dictionary) sort(stored *vector.Vector) {
	slices.SortFunc(d.firstRows, func(a, b uint32) int {
		if stored.Kind == types.Int {
			return cmp.Compare(stored.Ints[a], stored.Ints[b])
		}
		return bytes.Compare(stored.Bytes(int(a)), stored.Bytes(int(b)))
	})
	d.ranks = vector.Resized(d.ranks, len(d.firstRows))
	for rank, row := range d.firstRows {
		d.ranks[d.Codes[row]] = int32(rank)
	}
	for row, code := range d.Codes {
		d.Codes[row] = d.ranks[code]
	}
}

// FirstRows returns, for each code, a row that has it.
func (d *Dictionary) FirstRows() []uint32 { return d.firstRows }
