package vector

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
)

// AppendInt adds an entry to a vector of kind Int.
func (v *Vector) AppendInt(i int64) {
	v.Ints = append(v.Ints, i)
	v.noteNotNull()
}

// AppendFloat adds an entry to a vector of kind Float.
func (v *Vector) AppendFloat(f float64) {
	v.Floats = append(v.Floats, f)
	v.noteNotNull()
}

// AppendBytes adds a copy of value to a vector of kind Bytes.
func (v *Vector) AppendBytes(value []byte) { v.AppendBuilt(append(v.Data, value...)) }

// AppendString adds an entry to a vector of kind Bytes.
func (v *Vector) AppendString(value string) { v.AppendBuilt(append(v.Data, value...)) }

// Expect comes before appending a value that may be one of many copies of a long one. See [memory.Expect].
func (v *Vector) Expect(length int) {
	if needed := len(v.Data) + length; needed > cap(v.Data) {
		memory.Expect(needed + needed/4)
	}
}

// AppendBuilt adds an entry that was built in place, as in v.AppendBuilt(strconv.AppendInt(v.Data, i, 10)).
func (v *Vector) AppendBuilt(extended []byte) {
	v.Spans = append(v.Spans, NewSpan(len(v.Data), len(extended)-len(v.Data)))
	v.Data = extended
	v.noteNotNull()
}

func (v *Vector) noteNotNull() {
	if len(v.Nulls) > 0 {
		v.Nulls = append(v.Nulls, false)
	}
}

// AppendNull adds a NULL.
func (v *Vector) AppendNull() {
	switch v.Kind {
	case types.Int:
		v.Ints = append(v.Ints, 0)
	case types.Float:
		v.Floats = append(v.Floats, 0)
	case types.Bytes:
		v.Spans = append(v.Spans, 0)
	case types.WideNumeric:
		v.Wides = append(v.Wides, types.Wide{})
	}
	v.SetNull(v.Len() - 1)
}

// AppendValue adds a value of the vector's type.
func (v *Vector) AppendValue(value types.Value) {
	switch {
	case value.Null:
		v.AppendNull()
	case v.Type.Base == types.NumericOID:
		if unscaled, scale, ok := types.ParseScaled(value.Bytes); ok {
			v.AppendScaled(unscaled, scale)
		} else {
			v.ToText()
			v.AppendString(value.Bytes)
		}
	case v.Kind == types.Int:
		v.AppendInt(value.Int)
	case v.Kind == types.Float:
		v.AppendFloat(value.Float)
	default:
		v.Expect(len(value.Bytes))
		v.AppendString(value.Bytes)
	}
}

// AppendFrom adds a copy of entry i of src.
func (v *Vector) AppendFrom(src *Vector, i int) {
	switch {
	case src.IsNull(i):
		v.AppendNull()
	case src.IsScaled():
		v.AppendScaled(src.Ints[i], src.Scale)
	case src.Kind == types.Int:
		v.AppendInt(src.Ints[i])
	case src.Kind == types.Float:
		v.AppendFloat(src.Floats[i])
	case src.Kind == types.WideNumeric:
		v.AppendWide(src.Wides[i])
	default:
		v.ToText()
		v.Expect(src.Spans[i].Len())
		v.AppendBytes(src.Bytes(i))
	}
}

// Append adds a copy of all of src.
func (v *Vector) Append(src *Vector) {
	if src.Kind == types.Bytes || !v.takeFormOf(src) {
		v.AppendSelected(src, All(src.Len()))
		return
	}
	v.dropHints()
	start := v.Len()
	switch v.Resize(start + src.Len()); v.Kind {
	case types.Int:
		copy(v.Ints[start:], src.Ints)
	case types.Float:
		copy(v.Floats[start:], src.Floats)
	case types.WideNumeric:
		copyWides(v.Wides[start:], src, All(src.Len()))
	}
	if v.HasNulls() || src.HasNulls() {
		v.padNulls(v.Len())
		copy(v.Nulls[start:], src.Nulls)
	}
}

// AppendSelected adds copies of the given rows of src, and drops the vector's hints.
func (v *Vector) AppendSelected(src *Vector, rows []uint32) {
	v.dropHints()
	if !v.takeFormOf(src) {
		for _, row := range rows {
			v.AppendFrom(src, int(row))
		}
		return
	}
	start := v.Len()
	v.Resize(start + len(rows))
	switch v.Kind {
	case types.Int:
		gather(v.Ints[start:], src.Ints, rows)
	case types.Float:
		gather(v.Floats[start:], src.Floats, rows)
	case types.Bytes:
		v.copyBytes(v.Spans[start:], src, rows)
	case types.WideNumeric:
		copyWides(v.Wides[start:], src, rows)
	}
	if v.HasNulls() || src.HasNulls() {
		v.padNulls(start + len(rows))
	}
	if src.HasNulls() {
		gather(v.Nulls[start:], src.Nulls, rows)
	}
}

// copySlack is the size of the blocks in which short values are moved. That is faster than a call, but writes past their end.
const copySlack = 32

func (v *Vector) copyBytes(spans []Span, src *Vector, rows []uint32) {
	gather(spans, src.Spans, rows)
	end, total := len(v.Data), 0
	for _, span := range spans {
		total += span.Len()
	}
	data, from := Resized(v.Data, end+total+copySlack), src.Data
	for i, span := range spans {
		if offset := span.Offset(); span.Len() <= copySlack && offset+copySlack <= len(from) {
			*(*[copySlack]byte)(data[end:]) = [copySlack]byte(from[offset:])
		} else {
			copy(data[end:], span.In(from))
		}
		spans[i] = NewSpan(end, span.Len())
		end += span.Len()
	}
	v.Data = data[:end]
}

// Clone returns a copy that shares nothing with v.
func (v *Vector) Clone() *Vector {
	clone := New(v.Type)
	clone.Append(v)
	return clone
}
