// Package vector holds columns of values, and the batches of them that flow through a query.
//
// Every vector is flat: entry i is Ints[i], Floats[i] or Bytes(i), unless IsNull(i). The entry under a
// NULL is meaningless but safe to read. Constant and Dict are hints on top of that, which a hot loop
// may use and any other code may ignore. No entry holds a Go pointer.
//
// Batches are dense. Selection vectors, which are lists of row numbers, stay inside the scan and the
// evaluator, so an operator or a kernel is one plain loop.
//
// A numeric vector has three forms, chosen by its values and not by its type. Kind Int means that every entry is
// Ints[i] / 10^Scale and prints with Scale decimals; kind Bytes holds each entry as text. Code that reads numerics must
// look at Kind, or use Value. The third, WideNumeric, is for computed values of many digits or of differing scales.
// It stays within the evaluator and the executor, which give others the [Vector.Plain] form.
//
// A vector belongs to its producer, which reuses it for the next batch. A consumer never changes one,
// and copies what it keeps.
package vector

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Span locates a value in a buffer: 34 bits of offset above 30 bits of length.
type Span uint64

const spanLengthBits = 30

// MaxValueBytes is the longest value, as in PostgreSQL.
const MaxValueBytes = 1<<spanLengthBits - 1

// MaxDataBytes is the most that one vector's spans can address.
const MaxDataBytes = 1<<(64-spanLengthBits) - 1

// NewSpan returns the span of length bytes from offset.
func NewSpan(offset, length int) Span { return Span(offset)<<spanLengthBits | Span(length) }

// Offset returns where the value starts.
func (s Span) Offset() int { return int(s >> spanLengthBits) }

// Len returns the value's length.
func (s Span) Len() int { return int(s & MaxValueBytes) }

// In returns the value within its buffer.
func (s Span) In(data []byte) []byte {
	end := s.Offset() + s.Len()
	return data[s.Offset():end:end]
}

// Vector is a column of values of one type. The zero Vector is ready for Reset.
type Vector struct {
	Type types.Type
	Kind types.Kind
	// Scale applies to a numeric of kind Int. It lies between 0 and types.MaxScale.
	Scale int

	Ints   []int64
	Floats []float64
	Wides  []types.Wide
	Spans  []Span
	Data   []byte
	// Nulls is empty when no entry is NULL, and otherwise as long as the vector.
	Nulls []bool

	// Constant promises that all entries are the same.
	Constant bool
	// Dict, when set, promises that each entry that is not NULL equals entry Codes[i] of Dict, and that
	// every code is in range. A dictionary is of kind Bytes, has no NULL and never changes, so what is
	// computed from one may be remembered under its pointer. It may hold values that no row does.
	Dict  *Vector
	Codes []uint32

	// spare is the vector's own buffer, set aside while Data is borrowed.
	spare    []byte
	borrowed bool
	// trimmedDict is paddedDict without padding. Canonical keeps the pair in its scratch vector.
	paddedDict, trimmedDict *Vector
	// nearKeys holds the keys of some neighbouring numerics, likewise.
	nearKeys *keyRange
}

// New returns an empty vector.
func New(t types.Type) *Vector {
	v := &Vector{}
	v.Reset(t)
	return v
}

// FromValues returns a vector of the given values.
func FromValues(t types.Type, values ...types.Value) *Vector {
	v := New(t)
	for _, value := range values {
		v.AppendValue(value)
	}
	return v
}

// Reset empties the vector and gives it a type, keeping its memory.
func (v *Vector) Reset(t types.Type) {
	v.Type, v.Kind, v.Scale = t, t.Kind(), 0
	v.Ints, v.Floats, v.Wides, v.Spans, v.Nulls = v.Ints[:0], v.Floats[:0], v.Wides[:0], v.Spans[:0], v.Nulls[:0]
	if v.borrowed {
		v.Data, v.spare, v.borrowed = v.spare, nil, false
	}
	v.Data = v.Data[:0]
	v.dropHints()
}

// ResetScaled is Reset for a numeric vector of scaled integers.
func (v *Vector) ResetScaled(t types.Type, scale int) {
	v.Reset(t)
	v.Kind, v.Scale = types.Int, scale
}

// ResetLike is Reset to the type and form of another vector.
func (v *Vector) ResetLike(other *Vector) {
	v.Reset(other.Type)
	v.Kind, v.Scale = other.Kind, other.Scale
}

func (v *Vector) dropHints() { v.Constant, v.Dict, v.Codes = false, nil, v.Codes[:0] }

// Borrow makes the spans refer to a buffer that belongs to someone else. The vector never writes to it.
func (v *Vector) Borrow(data []byte) {
	if !v.borrowed {
		v.spare, v.borrowed = v.Data, true
	}
	v.Data = slices.Clip(data)
}

// Resize sets the length of a vector that has no NULLs yet. The caller must set every new entry.
func (v *Vector) Resize(n int) {
	switch v.Kind {
	case types.Int:
		v.Ints = Resized(v.Ints, n)
	case types.Float:
		v.Floats = Resized(v.Floats, n)
	case types.Bytes:
		v.Spans = Resized(v.Spans, n)
	case types.WideNumeric:
		v.Wides = Resized(v.Wides, n)
	}
}

// Resized returns s with length n, reallocated only if it must be. New elements may hold anything.
func Resized[T any](s []T, n int) []T {
	if n > cap(s) {
		// append would grow a large slice by only a quarter, and so copy each element five times.
		s = append(memory.Scattered[T](max(n, 2*len(s)))[:0], s...)
	}
	return s[:n]
}

// Len returns the number of entries.
func (v *Vector) Len() int {
	switch v.Kind {
	case types.Int:
		return len(v.Ints)
	case types.Float:
		return len(v.Floats)
	case types.WideNumeric:
		return len(v.Wides)
	}
	return len(v.Spans)
}

// HasNulls reports whether an entry may be NULL.
func (v *Vector) HasNulls() bool { return len(v.Nulls) > 0 }

// IsNull reports whether entry i is NULL.
func (v *Vector) IsNull(i int) bool { return len(v.Nulls) > 0 && v.Nulls[i] }

// SetNull makes the existing entry i NULL.
func (v *Vector) SetNull(i int) {
	v.padNulls(v.Len())
	v.Nulls[i] = true
}

// padNulls extends Nulls to n entries, none of the new ones NULL.
func (v *Vector) padNulls(n int) {
	known := len(v.Nulls)
	v.Nulls = Resized(v.Nulls, n)
	clear(v.Nulls[known:])
}

// Bytes returns a view of entry i of a vector of kind Bytes.
func (v *Vector) Bytes(i int) []byte { return v.Spans[i].In(v.Data) }

// IsScaled reports whether the vector holds numerics as scaled integers.
func (v *Vector) IsScaled() bool { return v.Kind == types.Int && v.Type.Base == types.NumericOID }

// Value returns a copy of entry i.
func (v *Vector) Value(i int) types.Value {
	switch {
	case v.IsNull(i):
		return types.Null
	case v.Type.Base == types.NumericOID:
		var buffer NumericBuffer
		return types.BytesValue(string(v.NumericText(i, &buffer)))
	case v.Kind == types.Int:
		return types.IntValue(v.Ints[i])
	case v.Kind == types.Float:
		return types.FloatValue(v.Floats[i])
	}
	return types.BytesValue(string(v.Bytes(i)))
}

// Extent returns the least and the greatest entry of a vector of kind Int, unless all are NULL.
func (v *Vector) Extent() (low, high int64, found bool) {
	low, high = math.MaxInt64, math.MinInt64
	if !v.HasNulls() {
		for _, value := range v.Ints {
			low, high = min(low, value), max(high, value)
		}
		return low, high, low <= high
	}
	for i, value := range v.Ints {
		if !v.Nulls[i] {
			low, high = min(low, value), max(high, value)
		}
	}
	return low, high, low <= high
}

// Size returns the bytes of memory that the vector owns.
func (v *Vector) Size() int64 {
	data := cap(v.Data)
	if v.borrowed {
		data = cap(v.spare)
	}
	return int64(8*(cap(v.Ints)+cap(v.Floats)+cap(v.Spans)) + wideBytes*cap(v.Wides) + 4*cap(v.Codes) + cap(v.Nulls) + data)
}
