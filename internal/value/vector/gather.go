package vector

import (
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/value/types"
)

// NoRow, given to GatherOrNull, asks for a NULL.
const NoRow = ^uint32(0)

var identity atomic.Pointer[[]uint32]

// sharedIdentityRows bounds the list that All keeps for good.
const sharedIdentityRows = 1 << 18

// All returns the selection 0, 1, ..., n-1. It may be shared, and must not be changed.
func All(n int) []uint32 {
	if shared := identity.Load(); shared != nil && n <= len(*shared) {
		return (*shared)[:n:n]
	}
	rows := make([]uint32, max(n, sharedIdentityRows))
	for i := range rows {
		rows[i] = uint32(i)
	}
	if len(rows) == sharedIdentityRows {
		identity.Store(&rows)
	}
	return rows[:n:n]
}

func gather[T any](dst, src []T, rows []uint32) {
	dst = dst[:len(rows)]
	for i, row := range rows {
		dst[i] = src[row]
	}
}

// Gather makes v the given rows of src, in that order. It keeps the hints, and borrows the bytes of src.
func (v *Vector) Gather(src *Vector, rows []uint32) {
	v.ResetLike(src)
	v.Resize(len(rows))
	switch v.Kind {
	case types.Int:
		gather(v.Ints, src.Ints, rows)
	case types.Float:
		gather(v.Floats, src.Floats, rows)
	case types.Bytes:
		gather(v.Spans, src.Spans, rows)
		v.Borrow(src.Data)
	case types.WideNumeric:
		gather(v.Wides, src.Wides, rows)
	}
	if src.HasNulls() {
		v.Nulls = Resized(v.Nulls, len(rows))
		gather(v.Nulls, src.Nulls, rows)
	}
	if src.Dict != nil {
		v.Codes = Resized(v.Codes, len(rows))
		gather(v.Codes, src.Codes, rows)
	}
	v.Constant, v.Dict = src.Constant, src.Dict
}

// GatherOrNull is Gather where a row may be NoRow. It may overwrite scratch, and returns it for reuse.
func (v *Vector) GatherOrNull(src *Vector, rows, scratch []uint32) []uint32 {
	if src.Len() == 0 {
		v.Fill(src.Type, types.Null, len(rows))
		return scratch
	}
	scratch = Resized(scratch, len(rows))
	missing := false
	for i, row := range rows {
		if row == NoRow {
			row, missing = 0, true
		}
		scratch[i] = row
	}
	v.Gather(src, scratch)
	if missing {
		v.Constant = false
		v.padNulls(len(rows))
		for i, row := range rows {
			v.Nulls[i] = v.Nulls[i] || row == NoRow
		}
	}
	return scratch
}

// Fill makes v a constant vector of n entries.
func (v *Vector) Fill(t types.Type, value types.Value, n int) {
	v.Reset(t)
	if n == 0 {
		return
	}
	v.AppendValue(value)
	v.Repeat(n)
}

// Repeat makes v a constant vector of n copies of its first entry.
func (v *Vector) Repeat(n int) {
	v.dropHints()
	v.Constant = true
	v.Ints, v.Floats, v.Wides = repeatFirst(v.Ints, n), repeatFirst(v.Floats, n), repeatFirst(v.Wides, n)
	v.Spans, v.Nulls = repeatFirst(v.Spans, n), repeatFirst(v.Nulls, n)
}

func repeatFirst[T any](s []T, n int) []T {
	if len(s) == 0 {
		return s
	}
	s = Resized(s, n)
	for filled := 1; filled < n; filled *= 2 {
		copy(s[filled:], s[:filled])
	}
	return s
}

// Slice returns a view of the entries from up to to. The view must not be reset or appended to.
func (v *Vector) Slice(from, to int) Vector {
	view := Vector{Type: v.Type, Kind: v.Kind, Scale: v.Scale, Constant: v.Constant, Dict: v.Dict, Data: v.Data, borrowed: true}
	view.Ints, view.Floats, view.Spans = part(v.Ints, from, to), part(v.Floats, from, to), part(v.Spans, from, to)
	view.Wides, view.Nulls, view.Codes = part(v.Wides, from, to), part(v.Nulls, from, to), part(v.Codes, from, to)
	return view
}

func part[T any](s []T, from, to int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[from:to:to]
}

// SelectNotNull appends to dst those of the given rows where v is not NULL. dst may be rows[:0].
func (v *Vector) SelectNotNull(dst, rows []uint32) []uint32 {
	if !v.HasNulls() {
		return append(dst, rows...)
	}
	n := len(dst)
	dst = Resized(dst, n+len(rows))
	for _, row := range rows {
		dst[n] = row
		n += int(types.BoolInt(!v.Nulls[row]))
	}
	return dst[:n]
}
