package page

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// flat holds values as a vector does.
type flat struct{ all *vector.Vector }

func (f flat) size() int64 { return f.all.Size() }

func (f flat) read(dst *vector.Vector, from, to int, _ *Scratch) {
	switch dst.Kind {
	case types.Int:
		copy(dst.Ints, f.all.Ints[from:to])
	case types.Float:
		copy(dst.Floats, f.all.Floats[from:to])
	default:
		copy(dst.Spans, f.all.Spans[from:to])
		dst.Borrow(f.all.Data)
	}
}

func (f flat) gather(dst *vector.Vector, rows []uint32, first uint32, _ *Scratch) {
	switch dst.Kind {
	case types.Int:
		gather(dst.Ints, f.all.Ints, rows, first)
	case types.Float:
		gather(dst.Floats, f.all.Floats, rows, first)
	default:
		gather(dst.Spans, f.all.Spans, rows, first)
		dst.Borrow(f.all.Data)
	}
}

func (f flat) selectRange(dst []uint32, from, to int, first uint32, wanted encoding.Range, scratch *Scratch) []uint32 {
	if f.all.Kind == types.Int {
		return simd.SelectRange(dst, f.all.Ints[from:to], wanted.Low, wanted.High, first+uint32(from))
	}
	scratch.words = vector.Resized(scratch.words, to-from)
	for i, value := range f.all.Floats[from:to] {
		scratch.words[i] = types.FloatKey(value)
	}
	return simd.SelectRange(dst, scratch.words, wanted.Low, wanted.High, first+uint32(from))
}

func (f flat) narrowRange(dst, rows []uint32, first uint32, wanted encoding.Range, scratch *Scratch) []uint32 {
	if f.all.Kind == types.Int {
		return simd.NarrowRange(dst, rows, f.all.Ints, wanted.Low, wanted.High, first)
	}
	scratch.words = vector.Resized(scratch.words, len(rows))
	for i, row := range rows {
		scratch.words[i] = types.FloatKey(f.all.Floats[row-first])
	}
	return keepWithin(dst, rows, scratch.words, wanted)
}

// keepWithin appends to dst each of rows whose entry in keys lies in wanted.
func keepWithin(dst, rows []uint32, keys []int64, wanted encoding.Range) []uint32 {
	n, span := len(dst), uint64(wanted.High-wanted.Low)
	dst = slices.Grow(dst, len(rows))[:n+len(rows)]
	for i, row := range rows {
		dst[n] = row
		n += int(types.BoolInt(uint64(keys[i]-wanted.Low) <= span))
	}
	return dst[:n]
}
