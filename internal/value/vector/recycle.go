package vector

import (
	"slices"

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

// SpareRows keeps lists of row numbers.
var SpareRows memory.Shelf[uint32]

// JoinedColumn returns a copy of the column at one position of some batches, in memory that was recycled if there is any.
func JoinedColumn(t types.Type, pieces []*Batch, position int) *Vector {
	if len(pieces) == 0 {
		return New(t)
	}
	parts := make([]*Vector, len(pieces))
	for i, piece := range pieces {
		parts[i] = piece.Columns[position]
	}
	v := joined(parts...)
	v.Type = t
	return v
}

func joined(parts ...*Vector) *Vector {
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
		kept.Columns[i] = joined(column)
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

// RecycleNumbers is Recycle for a batch whose bytes are still referred to, by rows gathered from it or as a dictionary.
func (b *Batch) RecycleNumbers() {
	b.Columns = slices.DeleteFunc(b.Columns, func(v *Vector) bool { return v == nil || v.Kind == types.Bytes })
	b.Recycle()
}
