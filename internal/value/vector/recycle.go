package vector

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
)

var (
	spareInts   memory.Shelf[int64]
	spareFloats memory.Shelf[float64]
	spareWides  memory.Shelf[types.Wide]
	spareSpans  memory.Shelf[Span]
	spareData   memory.Shelf[byte]
)

// Joined returns a copy of the entries of some vectors, at least one, in memory that was recycled if there is any.
func Joined(parts ...*Vector) *Vector {
	v, entries, bytes := &Vector{}, 0, 0
	for _, part := range parts {
		entries += part.Len()
		for _, span := range part.Spans {
			bytes += span.Len()
		}
	}
	switch v.ResetLike(parts[0]); v.Kind {
	case types.Int:
		v.Ints = spareInts.Take(entries)[:0]
	case types.Float:
		v.Floats = spareFloats.Take(entries)[:0]
	case types.Bytes:
		v.Spans, v.Data = spareSpans.Take(entries)[:0], spareData.Take(bytes + copySlack)[:0]
	case types.WideNumeric:
		v.Wides = spareWides.Take(entries)[:0]
	}
	for _, part := range parts {
		v.Append(part)
	}
	return v
}

// Keep is Clone for a batch that will be recycled.
func (b *Batch) Keep() *Batch {
	kept := &Batch{Columns: make([]*Vector, len(b.Columns)), Rows: b.Rows}
	for i, column := range b.Columns {
		kept.Columns[i] = Joined(column)
	}
	return kept
}

// Recycle gives up the memory of a batch that owns it, once no view of it is in use. The batch is left without columns.
func (b *Batch) Recycle() {
	for _, v := range b.Columns {
		spareInts.Give(v.Ints)
		spareFloats.Give(v.Floats)
		spareWides.Give(v.Wides)
		spareSpans.Give(v.Spans)
		if !v.borrowed {
			spareData.Give(v.Data)
		}
	}
	b.Columns = nil
}
