package extsort

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// entry is a row, with the word of its key that is being sorted on.
type entry struct {
	word uint64
	row  uint32
}

// word is either some fields of integers or, for a string, as many words as it takes.
type word struct {
	fields []field
	text   *vector.Vector
	// flip inverts the word of a string that descends.
	flip uint64
}

// field is some bits of an integer key's distance from its first value or, if isFlag, whether it is NULL.
type field struct {
	values       *vector.Vector
	isFlag       bool
	base, flip   uint64
	shift, width int
}

func layOut(batch *vector.Batch, columnTypes []types.Type, keys []Key) (words []word) {
	free := 0
	add := func(f field, width int) {
		for width > 0 {
			if free == 0 {
				words, free = append(words, word{}), 64
			}
			f.width = min(width, free)
			width, free = width-f.width, free-f.width
			f.shift = width
			words[len(words)-1].fields = append(words[len(words)-1].fields, f)
		}
	}
	for _, key := range keys {
		values := batch.Columns[key.Column]
		if !values.IsScaled() {
			values = vector.Canonical(columnTypes[key.Column], values, &vector.Vector{})
		}
		if slices.Contains(values.Nulls, true) {
			add(field{values: values, isFlag: true, flip: uint64(types.BoolInt(key.NullsFirst))}, 1)
		}
		var flip uint64
		if key.Descending {
			flip = math.MaxUint64
		}
		if values.Kind == types.Bytes {
			words, free = append(words, word{text: values, flip: flip}), 0
		} else if low, high, found := values.Extent(); found {
			add(field{values: values, base: uint64(low), flip: flip}, bits.Len64(uint64(high-low)))
		}
	}
	return words
}

// A word of a string has this many of its bytes, and lastly their number, or one more if others follow.
const textBytesPerWord = 7

func (w *word) continues(value uint64) bool {
	return w.text != nil && byte(value^w.flip) > textBytesPerWord
}

func (w *word) load(group []entry, depth int) {
	if w.text != nil {
		w.loadText(group, depth)
		return
	}
	for i := range group {
		group[i].word = 0
	}
	for _, f := range w.fields {
		f.appendTo(group)
	}
}

func (f field) appendTo(group []entry) {
	values, nulls, mask := f.values.Ints, f.values.Nulls, uint64(math.MaxUint64)>>(64-f.width)
	if f.isFlag {
		for i, e := range group {
			group[i].word = e.word<<1 | (uint64(types.BoolInt(nulls[e.row])) ^ f.flip)
		}
		return
	}
	width, shift := f.width&63, f.shift&63
	for i, e := range group {
		bits := ((uint64(values[e.row]) - f.base) ^ f.flip) >> shift & mask
		if len(nulls) > 0 && nulls[e.row] {
			bits = 0
		}
		group[i].word = e.word<<width | bits
	}
}

func (w *word) loadText(group []entry, depth int) {
	spans, data := w.text.Spans, w.text.Data
	// Two passes, so that the cache misses of each overlap.
	for i, e := range group {
		if group[i].word = uint64(spans[e.row]); w.text.IsNull(int(e.row)) {
			group[i].word = 0
		}
	}
	for i, e := range group {
		span := vector.Span(e.word)
		start, length := span.Offset()+depth, min(span.Len()-depth, textBytesPerWord+1)
		var value uint64
		if start+8 <= len(data) {
			value = binary.BigEndian.Uint64(data[start:])
		} else {
			var padded [8]byte
			copy(padded[:], data[start:])
			value = binary.BigEndian.Uint64(padded[:])
		}
		group[i].word = (value&^(math.MaxUint64>>(8*min(length, textBytesPerWord))) | uint64(length)) ^ w.flip
	}
}
