package stats

import (
	"math/bits"
	"slices"
	"sync"
	"unsafe"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sketches"
)

// tally finds the distinct keys of a vector, and how many rows have each. Its slices are reused.
type tally struct {
	ints    []int64
	strings []string
	totals  []int64

	hashes []uint64
	slots  []uint32
	firsts []uint32
}

var tallies = sync.Pool{New: func() any { return new(tally) }}

func (t *tally) release() {
	clear(t.strings)
	tallies.Put(t)
}

func weightAt(counts []uint32, row int) uint32 {
	if counts == nil {
		return 1
	}
	return counts[row]
}

// denseFactor is how many integers to a row a range may have, for an array over it to beat a hash table.
const denseFactor = 4

func (t *tally) sketchInts(keys *vector.Vector, counts []uint32, mapSize int, distinct *sketches.Distinct) keySketches {
	if low, high, found := keys.Extent(); found && uint64(high-low) < denseFactor*uint64(keys.Len()) {
		t.countDense(keys, counts, low, int(high-low)+1)
	} else {
		t.hashes = vector.Resized(t.hashes, keys.Len())
		for row, key := range keys.Ints {
			t.hashes[row] = rowHash(key, 0)
		}
		t.countHashes(keys, counts)
		t.ints = vector.Resized(t.ints, len(t.firsts))
		for i, row := range t.firsts {
			t.ints[i] = keys.Ints[row]
		}
	}
	for _, key := range t.ints {
		distinct.AddInt(key)
	}
	return sketchCounts(t.ints, t.totals, mapSize)
}

func (t *tally) countDense(keys *vector.Vector, counts []uint32, low int64, span int) {
	t.slots = vector.Resized(t.slots, span)
	clear(t.slots)
	for row, key := range keys.Ints {
		if !keys.IsNull(row) {
			t.slots[key-low] += weightAt(counts, row)
		}
	}
	ints, totals, n := vector.Resized(t.ints, keys.Len()+1), vector.Resized(t.totals, keys.Len()+1), 0
	for offset, total := range t.slots {
		ints[n], totals[n] = low+int64(offset), int64(total) // always stored, so only n depends on the data
		n += int(min(total, 1))
	}
	t.ints, t.totals = ints[:n], totals[:n]
}

func (t *tally) sketchStrings(keys *vector.Vector, counts []uint32, mapSize int, distinct *sketches.Distinct) keySketches {
	t.hashes = vector.Resized(t.hashes, keys.Len())
	// The sketches clone what they keep. Copying all of it here took a tenth of their time.
	text := unsafe.String(unsafe.SliceData(keys.Data), len(keys.Data))
	at := func(row int) string { return text[keys.Spans[row].Offset():][:keys.Spans[row].Len()] }
	for row := range t.hashes {
		if !keys.IsNull(row) {
			t.hashes[row] = xxh3.HashString(at(row))
		}
	}
	t.countHashes(keys, counts)
	t.strings = vector.Resized(t.strings, len(t.firsts))
	for i, row := range t.firsts {
		t.strings[i] = at(int(row))
		distinct.AddInt(int64(t.hashes[row])) // as AddString would, without hashing again
	}
	return sketchCounts(t.strings, t.totals, mapSize)
}

// countHashes lists the first row of each key in firsts, and its rows in totals.
func (t *tally) countHashes(keys *vector.Vector, counts []uint32) {
	// A slot holds the number of a key plus one in its low bits, and more of the key's hash above them.
	numberBits := bits.Len(uint(len(t.hashes)))
	numberMask, slotMask := uint32(1)<<numberBits-1, uint64(2)<<numberBits-1
	t.slots = vector.Resized(t.slots, int(slotMask)+1)
	t.firsts, t.totals = slices.Grow(t.firsts[:0], len(t.hashes)), slices.Grow(t.totals[:0], len(t.hashes))
	clear(t.slots)
	for row, hash := range t.hashes {
		weight := int64(weightAt(counts, row))
		if keys.IsNull(row) || weight == 0 {
			continue
		}
		tag := uint32(hash>>32) &^ numberMask
		for at := hash & slotMask; ; at = (at + 1) & slotMask {
			slot := t.slots[at]
			if slot == 0 {
				t.firsts, t.totals = append(t.firsts, uint32(row)), append(t.totals, weight)
				t.slots[at] = tag | uint32(len(t.firsts))
				break
			}
			if number := slot&numberMask - 1; slot&^numberMask == tag && vector.SameKey(keys, int(t.firsts[number]), row) {
				t.totals[number] += weight
				break
			}
		}
	}
}
