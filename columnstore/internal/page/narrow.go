package page

import (
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// offsets holds integers as their distances from base.
type offsets[T simd.Narrow] struct {
	entries []T
	base    int64
}

func (o *offsets[T]) size() int64 { return int64(len(o.entries) * bits.Len64(uint64(^T(0))) / 8) }

func (o *offsets[T]) read(dst *vector.Vector, from, to int, _ *Scratch) {
	simd.Widen(dst.Ints, o.entries[from:to], o.base)
}

func (o *offsets[T]) gather(dst *vector.Vector, rows []uint32, first uint32, _ *Scratch) {
	out, entries, base := dst.Ints[:len(rows)], o.entries, o.base
	for i, row := range rows {
		out[i] = base + int64(entries[row-first])
	}
}

func (o *offsets[T]) selectRange(dst []uint32, from, to int, first uint32, wanted encoding.Range, _ *Scratch) []uint32 {
	low, high := within[T](wanted, o.base)
	return simd.SelectRange(dst, o.entries[from:to], low, high, first+uint32(from))
}

func (o *offsets[T]) narrowRange(dst, rows []uint32, first uint32, wanted encoding.Range, _ *Scratch) []uint32 {
	low, high := within[T](wanted, o.base)
	return simd.NarrowRange(dst, rows, o.entries, low, high, first)
}

type gapSelector interface {
	selectOutside(dst []uint32, s Selection, first uint32, gap encoding.Range) []uint32
}

func (o *offsets[T]) selectOutside(dst []uint32, s Selection, first uint32, gap encoding.Range) []uint32 {
	low, high := within[T](gap, o.base)
	if s.Rows != nil {
		return simd.NarrowOutside(dst, s.Rows, o.entries, low, high, first)
	}
	return simd.SelectOutside(dst, o.entries[s.From-first:s.To-first], low, high, s.From)
}

// coded holds codes into a dictionary, as offsets from zero.
type coded[T simd.Narrow] struct {
	offsets[T]
	dictionary *vector.Vector
}

type codeSelector interface {
	selectCodes(dst []uint32, s Selection, first uint32, wanted []uint8) []uint32
}

func (c *coded[T]) read(dst *vector.Vector, from, to int, _ *Scratch) {
	codes := c.entries[from:to]
	switch dst.Kind {
	case types.Int:
		lookUp(dst.Ints, c.dictionary.Ints, codes)
	case types.Float:
		lookUp(dst.Floats, c.dictionary.Floats, codes)
	default:
		c.refer(dst, len(codes))
		spans, hints, entries := dst.Spans[:len(codes)], dst.Codes[:len(codes)], c.dictionary.Spans
		for i, code := range codes {
			spans[i], hints[i] = entries[code], uint32(code)
		}
	}
}

func (c *coded[T]) gather(dst *vector.Vector, rows []uint32, first uint32, _ *Scratch) {
	switch dst.Kind {
	case types.Int:
		lookUpRows(dst.Ints, c.dictionary.Ints, c.entries, rows, first)
	case types.Float:
		lookUpRows(dst.Floats, c.dictionary.Floats, c.entries, rows, first)
	default:
		c.refer(dst, len(rows))
		spans, hints, entries, codes := dst.Spans[:len(rows)], dst.Codes[:len(rows)], c.dictionary.Spans, c.entries
		for i, row := range rows {
			code := codes[row-first]
			spans[i], hints[i] = entries[code], uint32(code)
		}
	}
}

func (c *coded[T]) refer(dst *vector.Vector, rows int) {
	dst.Borrow(c.dictionary.Data)
	dst.Dict, dst.Codes = c.dictionary, vector.Resized(dst.Codes, rows)
}

func lookUp[V any, T simd.Narrow](dst, entries []V, codes []T) {
	dst = dst[:len(codes)]
	for i, code := range codes {
		dst[i] = entries[code]
	}
}

func lookUpRows[V any, T simd.Narrow](dst, entries []V, codes []T, rows []uint32, first uint32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = entries[codes[row-first]]
	}
}

func (c *coded[T]) selectCodes(dst []uint32, s Selection, first uint32, wanted []uint8) []uint32 {
	n, codes := len(dst), c.entries
	dst = slices.Grow(dst, s.Len())[:n+s.Len()]
	if s.Rows == nil {
		for i, code := range codes[s.From-first : s.To-first] {
			dst[n] = s.From + uint32(i)
			n += int(wanted[code])
		}
	}
	for _, row := range s.Rows {
		dst[n] = row
		n += int(wanted[codes[row-first]])
	}
	return dst[:n]
}
