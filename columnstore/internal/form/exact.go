package form

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// floatDigits has how many decimal digits survive any trip through each type of float.
var floatDigits = map[types.OID]int{types.Float4OID: 6, types.Float8OID: 15}

// MayRound reports whether some value of one type would be read as another value of a second, and not refused.
func MayRound(from, to types.Type) bool {
	precision, scale, limited := from.PrecisionScale()
	if from.IsInteger() {
		precision, scale, limited = integerDigits[from.Base], 0, true
	}
	switch _, toScale, toLimited := to.PrecisionScale(); {
	case from == to, to.IsInteger():
		return false
	case from.IsArray() && to.IsArray():
		return MayRound(from.Element(), to.Element())
	case familyOf(to) == byteStrings:
		return to.Base == types.VarcharOID && to.Mod >= 0 || to.Base == types.NameOID // which cut spaces, or long names
	case to.Kind() == types.Float:
		return from.Base != types.Float4OID && (!limited || precision > floatDigits[to.Base])
	case to.Base == types.NumericOID:
		return toLimited && (!limited || scale > toScale)
	}
	return from.Base != types.DateOID && (to.Base == types.DateOID || to.Mod >= 0 || familyOf(from) == byteStrings)
}

// CheckExact refuses a value of a type if it is not all that the text from which it was parsed says.
func CheckExact(text string, t types.Type, value types.Value) error {
	wide := t.Bare()
	switch family := familyOf(t); {
	case t.IsInteger(), t.Base == types.Float8OID && len(text) <= floatDigits[t.Base], t.Base == types.CharOID, t.Base == types.ByteaOID:
		return nil
	case family == numbers:
		wide = types.Numeric
	case family == instants:
		wide = types.TimestampTZ
	case family == byteStrings:
		wide = types.Text
	}
	before, errBefore := types.ParseText(nil, wide, text)
	after, errAfter := types.ParseText(nil, wide, types.Format(nil, t, value))
	// What only the narrower type can read, such as a date beyond all timestamps, has lost nothing.
	if errBefore == nil && errAfter == nil && types.Compare(wide, before, after) != 0 {
		return pgerr.New(pgerr.DataException, "a value would be rounded or cut to fit type %s", t).
			WithHint("Give the column a wider type, as with ALTER FOREIGN TABLE ... ALTER COLUMN ... TYPE.")
	}
	return nil
}
