package vector

import (
	"bytes"
	"math"

	"github.com/winnowdb/winnow/internal/value/types"
)

// nanKey is the canonical form of NaN among scaled numerics.
const nanKey = math.MaxInt64

// canonicalScale returns the scale at which every value of a numeric type is an int64, if there is one.
func canonicalScale(t types.Type) (int, bool) {
	precision, scale, ok := t.PrecisionScale()
	return scale, ok && precision <= types.MaxScale && scale >= 0 && scale <= types.MaxScale
}

// SameCanonical reports whether a value that two types can both hold has one canonical form under both.
func SameCanonical(a, b types.Type) bool {
	scaleA, scaledA := canonicalScale(a)
	scaleB, scaledB := canonicalScale(b)
	return (a.Is(b) || a.Bytewise() && b.Bytewise()) && scaledA == scaledB && (!scaledA || scaleA == scaleB)
}

// CanonicalKind returns the kind of the canonical form of a type: Int or Bytes.
func CanonicalKind(t types.Type) types.Kind {
	if _, scaled := canonicalScale(t); scaled || t.Kind() != types.Bytes {
		return types.Int
	}
	return types.Bytes
}

// Canonical returns a vector with src's NULLs whose raw order and equality are those of type t.
// It is src itself or scratch, which may borrow from src.
//
// The form depends on t's modifier, so keys that are to meet must be made with the same t,
// and every value of src must be one that t can hold.
func Canonical(t types.Type, src, scratch *Vector) *Vector {
	scale, scaled := canonicalScale(t)
	switch {
	case t.Kind() == types.Int, t.Bytewise(), scaled && src.IsScaled() && src.Scale == scale:
		return src
	case t.Kind() == types.Float:
		scratch.Reset(types.Int8)
		scratch.Resize(src.Len())
		for i, f := range src.Floats {
			scratch.Ints[i] = types.FloatKey(f)
		}
	case t.Base == types.CharOID:
		scratch.trimPadding(src)
		scratch.trimDictionary(src)
	case scaled:
		scratch.scaledKeys(src, scale)
	case src.IsScaled() && scratch.keysFromRange(src):
	default:
		scratch.byteKeys(t, src)
	}
	scratch.Nulls, scratch.Constant = append(scratch.Nulls, src.Nulls...), src.Constant
	return scratch
}

func (v *Vector) trimPadding(src *Vector) {
	v.Reset(types.Text)
	v.Resize(src.Len())
	v.Borrow(src.Data)
	for i, span := range src.Spans {
		v.Spans[i] = NewSpan(span.Offset(), len(types.TrimPadding(span.In(src.Data))))
	}
}

// trimDictionary carries the dictionary hint over, trimming each dictionary once.
func (v *Vector) trimDictionary(src *Vector) {
	if src.Dict == nil {
		return
	}
	if v.paddedDict != src.Dict {
		v.paddedDict, v.trimmedDict = src.Dict, &Vector{}
		v.trimmedDict.trimPadding(src.Dict)
	}
	v.Dict, v.Codes = v.trimmedDict, append(v.Codes, src.Codes...)
}

// TrimPadding makes v the char values of src as text, without their trailing spaces. It borrows src's bytes.
func (v *Vector) TrimPadding(src *Vector) {
	t := v.Type
	Canonical(types.Char, src, v).Type = t
}

func (v *Vector) scaledKeys(src *Vector, scale int) {
	v.Reset(types.Int8)
	v.Resize(src.Len())
	var buffer NumericBuffer
	for i := range v.Ints {
		switch {
		case src.IsNull(i):
			v.Ints[i] = 0
		case src.IsScaled():
			v.Ints[i], _ = types.Rescale(src.Ints[i], src.Scale, scale)
		default:
			v.Ints[i], _ = scaledKey(src.NumericText(i, &buffer), scale)
		}
	}
}

// scaledKey returns the key of a numeric, or the nearest one if it has too many digits.
func scaledKey[S types.Text8](numeric S, scale int) (key int64, exact bool) {
	limit := types.Pow10[types.MaxScale]
	if unscaled, own, ok := types.ParseScaled(numeric); ok && own <= scale {
		if key, ok = types.Rescale(unscaled, own, scale); ok && key < limit && key > -limit {
			return key, true
		}
	}
	if string(numeric) == types.NumericNaN {
		return nanKey, true
	}
	if types.IsFiniteNumeric(numeric) {
		d := types.DecimalOf(string(numeric))
		rounded := d.Round(scale)
		if key = rounded.Unscaled.Int64(); rounded.Unscaled.IsInt64() && key < limit && key > -limit {
			return key, rounded.Compare(d) == 0
		}
	}
	if numeric[0] == '-' {
		return -limit, false
	}
	return limit, false
}

// keyRange is a dictionary of the keys of the scaled integers from low on.
type keyRange struct {
	keys  Vector
	low   int64
	scale int
}

// keysFromRange serves numerics that lie close together, as years and hours do, from a dictionary. It declines others.
func (v *Vector) keysFromRange(src *Vector) bool {
	const rowsPerKey = 4
	low, high, found := src.Extent()
	if !found || uint64(high-low) >= uint64(min(src.Len(), UsualBatchRows)/rowsPerKey) {
		return false
	}
	r := v.nearKeys
	if r == nil || r.scale != src.Scale || low < r.low || uint64(high-r.low) >= uint64(r.keys.Len()) {
		values := Vector{Type: src.Type, Kind: types.Int, Scale: src.Scale}
		for i := range high - low + 1 {
			values.AppendInt(low + i)
		}
		r = &keyRange{low: low, scale: src.Scale}
		r.keys.byteKeys(src.Type, &values)
	}
	v.Reset(types.Bytea)
	v.Resize(src.Len())
	v.Borrow(r.keys.Data)
	v.nearKeys, v.Dict, v.Codes = r, &r.keys, Resized(v.Codes, src.Len())
	for i, value := range src.Ints {
		code := min(uint64(value-r.low), uint64(high-r.low)) // what lies under a NULL may be outside
		v.Codes[i], v.Spans[i] = uint32(code), r.keys.Spans[code]
	}
	return true
}

func (v *Vector) byteKeys(t types.Type, src *Vector) {
	v.Reset(types.Bytea)
	var buffer NumericBuffer
	for i := range src.Len() {
		switch {
		case src.IsNull(i):
			v.AppendBuilt(v.Data)
		case src.Kind != types.Bytes:
			v.AppendBuilt(types.AppendNumericKey(v.Data, src.NumericText(i, &buffer)))
		default:
			v.AppendBuilt(types.AppendBytesKey(v.Data, t, src.Bytes(i)))
		}
	}
}

// CanonicalValue is Canonical for one value. If exact is false, no value of t equals it and the key is the nearest.
func CanonicalValue(t types.Type, value types.Value) (key types.Value, exact bool) {
	switch scale, scaled := canonicalScale(t); {
	case value.Null, t.Kind() == types.Int, t.Bytewise():
		return value, true
	case t.Kind() == types.Float:
		return types.IntValue(types.FloatKey(value.Float)), true
	case scaled:
		key.Int, exact = scaledKey(value.Bytes, scale)
		return key, exact
	}
	return types.BytesValue(string(types.AppendKey(nil, t, value))), true
}

// FromCanonical returns a value of type t that has the given key.
func FromCanonical(t types.Type, key types.Value) types.Value {
	switch scale, scaled := canonicalScale(t); {
	case key.Null, t.Kind() == types.Int:
		return key
	case t.Kind() == types.Float:
		return types.FloatValue(types.FloatFromKey(key.Int))
	case scaled && key.Int == nanKey:
		return types.BytesValue(types.NumericNaN)
	case scaled:
		return types.BytesValue(string(types.AppendScaled(nil, key.Int, scale)))
	}
	value := types.FromKey(t, key.Bytes)
	if fitted, err := types.ApplyModifier(t, value, false); err == nil && types.Compare(t, fitted, value) == 0 {
		return fitted
	}
	return value
}

// SameKey reports whether two rows of a vector of canonical keys are equal, or both NULL.
func SameKey(keys *Vector, a, b int) bool {
	switch {
	case keys.IsNull(a) || keys.IsNull(b):
		return keys.IsNull(a) == keys.IsNull(b)
	case keys.Kind == types.Int:
		return keys.Ints[a] == keys.Ints[b]
	}
	return bytes.Equal(keys.Bytes(a), keys.Bytes(b))
}

// Runs finds where keys change in rows that come a batch at a time. The zero Runs has seen no rows.
type Runs struct {
	last    []types.Value
	scratch Vector
}

// MarkStarts sets starts to 1 for each row that differs from the one before in the columns at some positions.
// It leaves the other entries as they are. The batch must have rows.
func (r *Runs) MarkStarts(batch *Batch, columnTypes []types.Type, positions []int, starts []int64) {
	if r.last == nil {
		starts[0], r.last = 1, make([]types.Value, len(positions))
	}
	for i, position := range positions {
		keys := Canonical(columnTypes[position], batch.Columns[position], &r.scratch)
		if keyAt(keys, 0) != r.last[i] {
			starts[0] = 1
		}
		if keys.Kind == types.Int && !keys.HasNulls() {
			for row, key := range keys.Ints[1:len(starts)] {
				starts[row+1] |= types.BoolInt(key != keys.Ints[row])
			}
		} else {
			for row := 1; row < len(starts); row++ {
				if starts[row] == 0 && !SameKey(keys, row-1, row) {
					starts[row] = 1
				}
			}
		}
		r.last[i] = keyAt(keys, batch.Rows-1)
	}
}

// keyAt returns a canonical key, which for a numeric Value would not.
func keyAt(keys *Vector, row int) types.Value {
	if keys.Kind == types.Int && !keys.IsNull(row) {
		return types.IntValue(keys.Ints[row])
	}
	return keys.Value(row)
}
