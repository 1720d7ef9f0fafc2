package vector

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
)

// NumericBuffer has room for the text of most numerics.
type NumericBuffer [48]byte

// NumericText returns the text of an entry of a numeric vector, which may lie in buffer.
func (v *Vector) NumericText(i int, buffer *NumericBuffer) []byte {
	switch v.Kind {
	case types.Int:
		return types.AppendScaled(buffer[:0], v.Ints[i], v.Scale)
	case types.WideNumeric:
		return v.Wides[i].Append(buffer[:0])
	}
	return v.Bytes(i)
}

// Wide returns an entry of a numeric vector, or of one of integers, if it fits. The entry must not be NULL.
func (v *Vector) Wide(i int) (types.Wide, bool) {
	switch v.Kind {
	case types.Int:
		return types.WideOf(v.Ints[i], v.Scale), true
	case types.WideNumeric:
		return v.Wides[i], true
	}
	return types.ParseWide(v.Bytes(i))
}

// AllWide is Wide for every entry, with types.NotWide for those that do not fit. It may use scratch.
func (v *Vector) AllWide(scratch *[]types.Wide) (wides []types.Wide, allFit bool) {
	if v.Kind == types.WideNumeric {
		return v.Wides, true
	}
	*scratch = Resized(*scratch, v.Len())
	if wides, allFit = *scratch, true; v.Kind == types.Int {
		copyWides(wides, v, All(len(wides)))
		return wides, true
	}
	for i := range wides {
		fits := true
		switch {
		case v.IsNull(i):
			wides[i] = types.Wide{}
		case v.Constant && i > 0:
			wides[i] = wides[0]
		default:
			wides[i], fits = types.ParseWide(v.Bytes(i))
		}
		if !fits {
			wides[i], allFit = types.NotWide, false
		}
	}
	return wides, allFit
}

// copyWides takes rows of a vector that is scaled or wide.
func copyWides(dst []types.Wide, src *Vector, rows []uint32) {
	if src.Kind == types.WideNumeric {
		gather(dst, src.Wides, rows)
		return
	}
	dst, values, scale := dst[:len(rows)], src.Ints, src.Scale
	for i, row := range rows {
		dst[i] = types.WideOf(values[row], scale)
	}
}

// ResetWide makes v a wide vector of n entries, and returns them for the caller to set.
func (v *Vector) ResetWide(n int) []types.Wide {
	v.Reset(v.Type)
	v.Kind, v.Wides = types.WideNumeric, Resized(v.Wides, n)
	return v.Wides
}

// AppendScaled adds the numeric unscaled / 10^scale. A scaled vector stays so while all its scales agree, and then turns to text.
func (v *Vector) AppendScaled(unscaled int64, scale int) {
	switch {
	case v.Kind == types.WideNumeric:
		v.AppendWide(types.WideOf(unscaled, scale))
	case v.tryScale(scale):
		v.AppendInt(unscaled)
	default:
		v.ToText()
		v.AppendBuilt(types.AppendScaled(v.Data, unscaled, scale))
	}
}

// AppendWide adds a numeric. A scaled vector stays so while its values allow, and then turns wide.
func (v *Vector) AppendWide(w types.Wide) {
	if v.Kind != types.WideNumeric {
		if unscaled, ok := w.Scaled(); ok && v.tryScale(w.Scale) {
			v.AppendInt(unscaled)
			return
		} else if !v.TryWide() {
			v.AppendBuilt(w.Append(v.Data))
			return
		}
	}
	v.Wides = append(v.Wides, w)
	v.noteNotNull()
}

// SetNumeric replaces an entry of a numeric vector that is not scaled.
func (v *Vector) SetNumeric(i int, numeric string) {
	if w, fits := types.ParseWide([]byte(numeric[:min(len(numeric), len(NumericBuffer{}))])); fits && v.Kind == types.WideNumeric {
		v.Wides[i] = w
		return
	}
	v.ToText()
	v.Expect(len(numeric))
	v.Spans[i], v.Data = NewSpan(len(v.Data), len(numeric)), append(v.Data, numeric...)
}

// tryScale readies a numeric vector to take integers of the given scale, unless it holds other values.
func (v *Vector) tryScale(scale int) bool {
	if v.Kind == types.Int && v.Scale == scale {
		return true
	} else if !v.allNull() {
		return false
	}
	v.Ints = Resized(v.Ints, v.Len())
	clear(v.Ints)
	v.Kind, v.Scale, v.Spans, v.Wides = types.Int, scale, v.Spans[:0], v.Wides[:0]
	return true
}

// TryWide makes a numeric vector wide, unless it holds text.
func (v *Vector) TryWide() bool {
	switch {
	case v.Kind == types.WideNumeric:
	case v.Kind == types.Int:
		v.AllWide(&v.Wides)
	case v.allNull():
		v.Wides = Resized(v.Wides, v.Len())
		clear(v.Wides)
	default:
		return false
	}
	v.Kind, v.Scale, v.Ints, v.Spans = types.WideNumeric, 0, v.Ints[:0], v.Spans[:0]
	return true
}

// allNull looks from the end, where a value that was just appended ends the search.
func (v *Vector) allNull() bool {
	for i := v.Len() - 1; i >= 0; i-- {
		if !v.IsNull(i) {
			return false
		}
	}
	return true
}

// takeFormOf tries to give a numeric vector a form into which the entries of src can be copied in one loop.
func (v *Vector) takeFormOf(src *Vector) bool {
	switch {
	case src.Kind == types.WideNumeric:
		return v.TryWide()
	case src.IsScaled():
		return v.Kind == types.WideNumeric || v.tryScale(src.Scale)
	case v.Kind != src.Kind && src.allNull():
		return false
	}
	v.ToText()
	return true
}

// ToText turns numerics into text, and leaves any other vector as it is.
func (v *Vector) ToText() {
	if !v.IsScaled() && v.Kind != types.WideNumeric {
		return
	}
	v.Spans = Resized(v.Spans, v.Len())
	for i := range v.Spans {
		start := len(v.Data)
		if v.Kind == types.Int {
			v.Data = types.AppendScaled(v.Data, v.Ints[i], v.Scale)
		} else {
			v.Data = v.Wides[i].Append(v.Data)
		}
		v.Spans[i] = NewSpan(start, len(v.Data)-start)
	}
	v.Kind, v.Scale, v.Ints, v.Wides = types.Bytes, 0, v.Ints[:0], v.Wides[:0]
}

// Narrow makes a wide vector scaled if its values allow, and leaves any other as it is.
func (v *Vector) Narrow() {
	if v.Kind != types.WideNumeric {
		return
	}
	scale := 0
	if first := max(slices.Index(v.Nulls, false), 0); first < len(v.Wides) {
		scale = min(v.Wides[first].Scale, types.MaxScale)
	}
	ints := Resized(v.Ints, len(v.Wides))
	for i, w := range v.Wides {
		var fits bool
		if ints[i], fits = w.Scaled(); (!fits || w.Scale != scale) && !v.IsNull(i) {
			v.Ints = ints[:0]
			return
		}
	}
	v.Kind, v.Scale, v.Ints, v.Wides = types.Int, scale, ints, v.Wides[:0]
}

// Plain returns v unless it is wide, and otherwise its values in scratch, as scaled integers or as text.
func (v *Vector) Plain(scratch *Vector) *Vector {
	if v.Kind != types.WideNumeric {
		return v
	}
	scratch.Gather(v, All(v.Len()))
	if scratch.Narrow(); !scratch.IsScaled() {
		scratch.ToText()
	}
	return scratch
}

// Plainer gives columns in their [Vector.Plain] form, each time in the same memory. The zero Plainer is ready.
type Plainer struct {
	scratch []Vector
	out     Batch
}

func isWide(v *Vector) bool { return v.Kind == types.WideNumeric }

// Columns returns columns itself unless one is wide.
func (p *Plainer) Columns(columns []*Vector) []*Vector {
	if !slices.ContainsFunc(columns, isWide) {
		return columns
	}
	p.scratch, p.out.Columns = Resized(p.scratch, len(columns)), p.out.Columns[:0]
	for i, column := range columns {
		p.out.Columns = append(p.out.Columns, column.Plain(&p.scratch[i]))
	}
	return p.out.Columns
}

// Batch is Columns for a batch.
func (p *Plainer) Batch(batch *Batch) *Batch {
	if !slices.ContainsFunc(batch.Columns, isWide) {
		return batch
	}
	p.out.Columns, p.out.Rows = p.Columns(batch.Columns), batch.Rows
	return &p.out
}
