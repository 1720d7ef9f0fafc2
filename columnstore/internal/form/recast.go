package form

import (
	"math"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// family groups the types that can stand for each other.
type family uint8

const (
	otherFamily family = iota
	numbers
	instants
	byteStrings
)

func familyOf(t types.Type) family {
	switch {
	case t.IsInteger() || t.Kind() == types.Float || t.Base == types.NumericOID:
		return numbers
	case t.Base == types.DateOID || t.Base == types.TimestampOID || t.Base == types.TimestampTZOID:
		return instants
	case t.IsString() || t.Base == types.ByteaOID:
		return byteStrings
	}
	return otherFamily
}

// As returns the form that loads the same stored values as another type: one of their family, or text, or any type if they
// are text. A value that the type cannot hold is an error when it is loaded. Times without a zone are taken to be in UTC.
func (f Form) As(t types.Type) (Form, bool) {
	from := f.Type
	related := from.Is(t) || familyOf(from) == familyOf(t) && familyOf(t) != otherFamily
	switch {
	case from == t:
	case f.holdsAsItIs(t):
		// The stricter type must see its values checked, even in our own files.
		f.Type, f.foreign = t, f.foreign || t.IsInteger() || from.Base == types.ByteaOID
	case related || t.IsString() || familyOf(from) == byteStrings:
		source := f
		f.Type, f.source = t, &source
		// The bounds of floats leave NaN out, char ignores its padding, and an interval may lose whole fields.
		f.unordered = f.unordered || !related || from.Kind() == types.Float && t.Kind() != types.Float ||
			from.Base == types.CharOID || t.Base == types.CharOID || t.Base == types.IntervalOID
	case f.unnoted != nil:
		return f.unnoted.As(t)
	default:
		return f, false
	}
	return f, true
}

// holdsAsItIs reports whether a loaded value is held in the same way, and has the same order, in another type.
func (f Form) holdsAsItIs(t types.Type) bool {
	from := f.Type
	precision, scale, _ := from.PrecisionScale()
	switch toPrecision, toScale, declared := t.PrecisionScale(); t.Base {
	case types.Int2OID, types.Int4OID, types.Int8OID:
		return from.IsInteger()
	case types.Float8OID:
		return from.Base == types.Float4OID
	case types.NumericOID:
		return from.Is(t) && (!declared || precision > 0 && toScale == scale && toPrecision >= precision)
	case types.TimestampOID, types.TimestampTZOID:
		return f.isTimestamp() && t == t.Bare()
	case types.TextOID, types.VarcharOID, types.ByteaOID:
		return familyOf(from) == byteStrings && from.Bytewise() && t == t.Bare()
	}
	return false
}

// loadRecast goes by way of text, so that the input rules of the type decide what fits.
func (f Form) loadRecast(stored *vector.Vector) (*vector.Vector, error) {
	loaded, err := f.source.Load(stored)
	if err != nil {
		return nil, err
	}
	from, v := f.source.Type, vector.New(f.Type)
	for i := range loaded.Len() {
		value := loaded.Value(i)
		switch {
		case from.Base == types.CharOID:
			value.Bytes = types.TrimPadding(value.Bytes)
		case f.Type.IsInteger() && familyOf(from) == numbers:
			value.Bytes = withoutZeroFraction(from, value)
		case from.Base != types.ByteaOID:
			value.Bytes = types.Format(nil, from, value)
		case f.Type.Base == types.UUIDOID && len(value.Bytes) == 16:
			value.Bytes = types.Format(nil, f.Type, value)
		default:
			err = types.CheckUTF8(loaded.Bytes(i))
		}
		if err == nil && f.Type.Base != types.ByteaOID {
			text := value.Bytes
			value, err = types.ParseText(nil, f.Type, text)
			// A float prints with fewer digits in a narrower type, even if that holds it.
			if sameFloat := v.Kind == types.Float && loaded.Kind == types.Float && value.Float == loaded.Floats[i]; err == nil && f.Exact && !sameFloat {
				err = CheckExact(text, f.Type, value)
			}
		}
		if err != nil {
			return nil, err
		}
		v.AppendValue(value)
	}
	return v, nil
}

// withoutZeroFraction spells a whole number as an integer, as in 12 for 12.00 or 1.2e1. Any other keeps its fraction.
func withoutZeroFraction(t types.Type, value types.Value) string {
	if t.Kind() == types.Float && value.Float == math.Trunc(value.Float) && !math.IsInf(value.Float, 0) {
		return strconv.FormatFloat(value.Float, 'f', 0, 64)
	}
	text := types.Format(nil, t, value)
	if whole, fraction, _ := strings.Cut(text, "."); strings.Trim(fraction, "0") == "" {
		return whole
	}
	return text
}

// Common returns the type in which columns of two types can both be read, if they are of one family.
func Common(a, b types.Type) (types.Type, bool) {
	either := func(oid types.OID) bool { return a.Base == oid || b.Base == oid }
	switch family := familyOf(a); {
	case a == b:
		return a, true
	case a.IsArray() && b.IsArray():
		element, related := Common(a.Element(), b.Element())
		array, _ := types.ArrayOf(element)
		return array, related
	case a.IsArray() && b.IsJSON() || a.IsJSON() && b.IsArray():
		return types.JSONB, true
	case family != familyOf(b) || family == otherFamily:
		return a.Bare(), a.Is(b)
	case family == byteStrings:
		return types.Text, true
	case either(types.TimestampTZOID):
		return types.TimestampTZ, true
	case family == instants:
		return types.Timestamp, true
	case a.Kind() == types.Float || b.Kind() == types.Float:
		return types.Float8, true
	case either(types.NumericOID):
		return commonNumeric(a, b), true
	case either(types.Int8OID):
		return types.Int8, true
	}
	return types.Int4, true
}

var integerDigits = map[types.OID]int{types.Int2OID: 5, types.Int4OID: 10, types.Int8OID: 19}

func commonNumeric(a, b types.Type) types.Type {
	var whole, fraction int
	for _, t := range []types.Type{a, b} {
		precision, scale, declared := t.PrecisionScale()
		if t.IsInteger() {
			precision, scale = integerDigits[t.Base], 0
		} else if !declared {
			return t
		}
		whole, fraction = max(whole, precision-scale), max(fraction, scale)
	}
	if whole+fraction > maxPrecision {
		return types.Of(types.NumericOID)
	}
	return types.NumericOf(whole+fraction, fraction)
}
