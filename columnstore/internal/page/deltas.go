package page

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// deltas reads DELTA_BINARY_PACKED in place.
type deltas struct {
	// stream holds words, of which rule makes values. Those all lie in enclosure.
	stream    *encoding.Delta
	rule      form.Linear
	enclosure encoding.Range
	// rowOf gives the row of each value. It is nil when no row is NULL.
	rowOf []uint32
}

func newDeltas(stream *encoding.Delta, rule form.Linear, enclosure encoding.Range, nulls []bool, values int) *deltas {
	d := &deltas{stream: stream, rule: rule, enclosure: enclosure}
	if nulls != nil {
		d.rowOf = make([]uint32, 0, values)
	}
	for row, null := range nulls {
		if !null {
			d.rowOf = append(d.rowOf, uint32(row))
		}
	}
	return d
}

func (d *deltas) size() int64 { return d.stream.Size() + int64(4*len(d.rowOf)) }

// valuesOf returns which values lie in the rows from up to to.
func (d *deltas) valuesOf(from, to int) (low, high int) {
	if d.rowOf == nil {
		return from, to
	}
	low, _ = slices.BinarySearch(d.rowOf, uint32(from))
	high, _ = slices.BinarySearch(d.rowOf, uint32(to))
	return low, high
}

// decode returns an entry for each row from up to to.
func (d *deltas) decode(from, to int, scratch *Scratch) []int64 {
	low, high := d.valuesOf(from, to)
	values := d.stream.Decode(low, high, &scratch.words)
	if d.rule.Convert(values); d.rowOf == nil {
		return values
	}
	scratch.spread = vector.Resized(scratch.spread, to-from)
	clear(scratch.spread)
	for i, row := range d.rowOf[low:high] {
		scratch.spread[int(row)-from] = values[i]
	}
	return scratch.spread
}

func (d *deltas) read(dst *vector.Vector, from, to int, scratch *Scratch) {
	if d.rowOf == nil && from%encoding.MiniblockValues == 0 {
		dst.Ints = d.stream.Decode(from, to, &dst.Ints)
		d.rule.Convert(dst.Ints)
	} else {
		copy(dst.Ints, d.decode(from, to, scratch))
	}
}

// gather decodes a stretch at a time, and leaves out those in which no row is wanted.
func (d *deltas) gather(dst *vector.Vector, rows []uint32, first uint32, scratch *Scratch) {
	const sparseGap, denseStretch = 4 * encoding.MiniblockValues, 2048
	stretch := uint32(denseStretch)
	if len(rows) > 0 && int(rows[len(rows)-1]-rows[0]) > len(rows)*sparseGap {
		stretch = encoding.MiniblockValues
	}
	for out := dst.Ints; len(rows) > 0; {
		n, _ := slices.BinarySearch(rows, rows[0]+stretch)
		gather(out, d.decode(int(rows[0]-first), int(rows[n-1]-first)+1, scratch), rows[:n], rows[0])
		out, rows = out[n:], rows[n:]
	}
}

func (d *deltas) selectRange(dst []uint32, from, to int, first uint32, wanted encoding.Range, scratch *Scratch) []uint32 {
	low, high := d.valuesOf(from, to)
	if !scratch.SkipMiniblocks {
		d.countDecoded(low, high, scratch)
		return simd.SelectRange(dst, d.decode(from, to, scratch), wanted.Low, wanted.High, first+uint32(from))
	}
	if wanted.Low, wanted.High = d.rule.Words(wanted.Low, wanted.High); wanted.Low > wanted.High {
		return d.selectRanges(dst, from, to, first, nil, scratch)
	}
	found, scanned := d.stream.ScanFiltered(dst, low, high, wanted, first, &scratch.words)
	return d.toRows(found, len(dst), first, scanned, scratch)
}

func (d *deltas) selectRanges(dst []uint32, from, to int, first uint32, wanted encoding.Ranges, scratch *Scratch) []uint32 {
	scratch.ranges = scratch.ranges[:0]
	for _, r := range wanted.Meeting(d.enclosure) {
		if r.Low, r.High = d.rule.Words(r.Low, r.High); r.Low <= r.High {
			scratch.ranges = append(scratch.ranges, r)
		}
	}
	low, high := d.valuesOf(from, to)
	found, scanned := d.stream.ScanRanges(dst, low, high, scratch.ranges, first, &scratch.words)
	return d.toRows(found, len(dst), first, scanned, scratch)
}

// toRows ends a scan of the stream, which has appended the numbers of values to dst from start on.
func (d *deltas) toRows(dst []uint32, start int, first uint32, scanned encoding.Scanned, scratch *Scratch) []uint32 {
	scratch.Scanned.Consumed += scanned.Consumed
	scratch.Scanned.Emitted += scanned.Emitted
	if d.rowOf != nil {
		for i := start; i < len(dst); i++ {
			dst[i] = first + d.rowOf[dst[i]-first]
		}
	}
	return dst
}

func (d *deltas) countDecoded(low, high int, scratch *Scratch) {
	miniblocks := int64((high+encoding.MiniblockValues-1)/encoding.MiniblockValues - low/encoding.MiniblockValues)
	scratch.Scanned.Consumed += miniblocks
	scratch.Scanned.Emitted += miniblocks
}

// narrowRange fetches a few rows one by one. For more it filters their whole stretch, where miniblocks can be skipped.
func (d *deltas) narrowRange(dst, rows []uint32, first uint32, wanted encoding.Range, scratch *Scratch) []uint32 {
	if len(rows) < encoding.MiniblockValues {
		scratch.picked.Ints = vector.Resized(scratch.picked.Ints, len(rows))
		d.gather(&scratch.picked, rows, first, scratch)
		return keepWithin(dst, rows, scratch.picked.Ints, wanted)
	}
	scratch.matches = d.selectRange(scratch.matches[:0], int(rows[0]-first), int(rows[len(rows)-1]-first)+1, first, wanted, scratch)
	return intersect(dst, rows, scratch.matches)
}

// intersect appends to dst, which may be a[:0], the rows that are in both a and b.
func intersect(dst, a, b []uint32) []uint32 {
	if len(b) == 0 {
		return dst
	}
	from, _ := slices.BinarySearch(a, b[0])
	to, _ := slices.BinarySearch(a, b[len(b)-1]+1)
	if a = a[from:to]; int(b[len(b)-1]-b[0]) == len(b)-1 {
		return append(dst, a...)
	}
	for _, row := range a {
		for b[0] < row {
			b = b[1:]
		}
		if b[0] == row {
			dst = append(dst, row)
		}
	}
	return dst
}
