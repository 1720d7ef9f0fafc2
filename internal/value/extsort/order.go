package extsort

import (
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// OrderBytesPerRow is the memory that Arrange needs.
const OrderBytesPerRow = 2*16 + 4

// Arrange returns the rows of a batch in the order of some keys, with equal keys in the order of their rows.
//
// It reads the keys as one string of 64-bit words, in which an integer takes only the bits that its range needs.
// It sorts on one word at a time, and goes on to the next only within a run of ties.
func Arrange(ctx context.Context, batch *vector.Batch, columnTypes []types.Type, keys []Key) ([]uint32, error) {
	words := layOut(batch, columnTypes, keys)
	entries := memory.Scattered[entry](batch.Rows)
	for i := range entries {
		entries[i].row = uint32(i)
	}
	s := wordSorter{ctx: ctx}
	type tie struct{ from, to, word, depth int }
	pending := []tie{{to: len(entries)}}
	for len(pending) > 0 && len(entries) > 1 && len(words) > 0 {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		group, word := entries[next.from:next.to], &words[next.word]
		word.load(group, next.depth)
		if s.sort(group); s.err != nil {
			return nil, s.err
		}
		for start, end := 0, 1; start < len(group); start, end = end, end+1 {
			for end < len(group) && group[end].word == group[start].word {
				end++
			}
			switch {
			case end-start == 1:
			case word.continues(group[start].word):
				pending = append(pending, tie{next.from + start, next.from + end, next.word, next.depth + textBytesPerWord})
			case next.word+1 < len(words):
				pending = append(pending, tie{next.from + start, next.from + end, next.word + 1, 0})
			}
		}
	}
	order := make([]uint32, len(entries))
	for i, e := range entries {
		order[i] = e.row
	}
	return order, nil
}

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
		values := vector.Canonical(columnTypes[key.Column], batch.Columns[key.Column], &vector.Vector{})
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
