package types

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

const (
	maxCharLength       = 10 << 20
	maxNumericPrecision = 1000
	// MaxTimePrecision is the number of decimals that a time keeps of its seconds.
	MaxTimePrecision = 6
)

// The fields that an interval's modifier can name, as the parser encodes them.
const (
	monthField            = 1 << 1
	yearField             = 1 << 2
	dayField              = 1 << 3
	hourField             = 1 << 10
	minuteField           = 1 << 11
	secondField           = 1 << 12
	allIntervalFields     = 0x7fff
	fullIntervalPrecision = 0xffff
)

var intervalRanges = map[int]string{
	allIntervalFields: "", yearField: " year", monthField: " month", dayField: " day", hourField: " hour",
	minuteField: " minute", secondField: " second", yearField | monthField: " year to month",
	dayField | hourField: " day to hour", dayField | hourField | minuteField: " day to minute",
	dayField | hourField | minuteField | secondField: " day to second", hourField | minuteField: " hour to minute",
	hourField | minuteField | secondField: " hour to second", minuteField | secondField: " minute to second",
}

func (t Type) intervalModifier() (fields, precision int) {
	if t.Mod < 0 {
		return allIntervalFields, fullIntervalPrecision
	}
	return int(t.Mod >> 16), int(t.Mod & 0xffff)
}

// MaxLength returns the declared length of a char or varchar, in characters.
func (t Type) MaxLength() (length int, ok bool) {
	return int(t.Mod - modHeader), (t.Base == CharOID || t.Base == VarcharOID) && t.Mod >= modHeader
}

// TakesModifier reports whether a scalar type can have a length, a precision or a scale.
func (t Type) TakesModifier() bool {
	return slices.Contains([]OID{NumericOID, IntervalOID, CharOID, VarcharOID, TimeOID, TimestampOID, TimestampTZOID, BitOID, VarbitOID}, t.Base)
}

// WithModifier returns the type with the arguments written after its name, as the parser lists them.
func (t Type) WithModifier(args ...int) (Type, error) {
	switch {
	case t.IsDefined() && len(args) > 0:
		return t, pgerr.New(pgerr.SyntaxError, "type modifier is not allowed for type %q", t.Info().Name)
	case t.IsDefined():
		return t, nil
	case len(args) == 0:
		return t.Bare(), nil
	}
	if t.IsArray() {
		element, err := t.Element().WithModifier(args...)
		return t.WithMod(element.Mod), err
	}
	switch {
	case t.Base == NumericOID:
		return numericWithModifier(args)
	case t.Base == IntervalOID:
		return intervalWithModifier(args)
	case !t.TakesModifier():
		return t, pgerr.New(pgerr.SyntaxError, "type modifier is not allowed for type %q", t.Info().Name)
	}
	name := strings.TrimPrefix(t.Info().Name, "bp")
	switch {
	case len(args) > 1:
		return t, invalidParameter("invalid type modifier")
	case t.IsBits() && (args[0] < 1 || args[0] > maxBits):
		return t, invalidParameter("length for type %s must be between 1 and %d", name, maxBits)
	case t.IsBits():
		return t.WithMod(int32(args[0])), nil
	case !t.IsString() && args[0] < 0:
		return t, invalidParameter("%s(%d) precision must not be negative", strings.ToUpper(name), args[0])
	case !t.IsString():
		return t.WithMod(int32(min(args[0], MaxTimePrecision))), nil
	case args[0] < 1:
		return t, invalidParameter("length for type %s must be at least 1", name)
	case args[0] > maxCharLength:
		return t, invalidParameter("length for type %s cannot exceed %d", name, maxCharLength)
	}
	return t.WithMod(int32(args[0]) + modHeader), nil
}

func numericWithModifier(args []int) (Type, error) {
	precision, scale := args[0], 0
	if len(args) > 1 {
		scale = args[1]
	}
	switch {
	case len(args) > 2:
		return Numeric, invalidParameter("invalid NUMERIC type modifier")
	case precision < 1 || precision > maxNumericPrecision:
		return Numeric, invalidParameter("NUMERIC precision %d must be between 1 and %d", precision, maxNumericPrecision)
	case scale < -maxNumericPrecision || scale > maxNumericPrecision:
		return Numeric, invalidParameter("NUMERIC scale %d must be between %d and %d", scale, -maxNumericPrecision, maxNumericPrecision)
	}
	return NumericOf(precision, scale), nil
}

func intervalWithModifier(args []int) (Type, error) {
	precision := fullIntervalPrecision
	if _, known := intervalRanges[args[0]]; !known || len(args) > 2 {
		return Interval, invalidParameter("invalid INTERVAL type modifier")
	}
	if len(args) == 2 {
		if args[1] < 0 {
			return Interval, invalidParameter("INTERVAL(%d) precision must not be negative", args[1])
		}
		precision = min(args[1], MaxTimePrecision)
	} else if args[0] == allIntervalFields {
		return Interval, nil
	}
	return Interval.WithMod(int32(args[0]<<16 | precision)), nil
}

func invalidParameter(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InvalidParameterValue, format, args...)
}

// ApplyModifier makes a value fit the length, precision or scale of t.
// An explicit cast cuts a long string short, where an assignment refuses it.
func ApplyModifier(t Type, v Value, explicit bool) (Value, error) {
	if t.Mod < 0 || v.Null {
		return v, nil
	}
	switch t.Base {
	case CharOID, VarcharOID:
		fitted, err := AppendFitted(nil, t, []byte(v.Bytes), explicit)
		return BytesValue(string(fitted)), err
	case BitOID, VarbitOID:
		return fitBits(t, v.Bytes, explicit)
	case NumericOID:
		fitted, err := fitNumeric(t, v.Bytes)
		return BytesValue(fitted), err
	case TimeOID, TimestampOID, TimestampTZOID:
		return IntValue(RoundMicros(v.Int, int(t.Mod))), nil
	case IntervalOID:
		fitted, err := UnpackInterval(v.Bytes).fit(t)
		return fitted.Value(), err
	}
	if !t.IsArray() {
		return v, nil
	}
	array := UnpackArray(t, v.Bytes)
	for i, element := range array.Elements {
		var err error
		if array.Elements[i], err = ApplyModifier(t.Element(), element, explicit); err != nil {
			return Null, err
		}
	}
	return array.Pack(t), nil
}

// AppendFitted is ApplyModifier for a string type.
func AppendFitted(dst []byte, t Type, text []byte, explicit bool) ([]byte, error) {
	length, limited := t.MaxLength()
	if !limited || t.Base == VarcharOID && len(text) <= length {
		return append(dst, text...), nil
	}
	count := utf8.RuneCount(text)
	if count > length {
		end := RuneOffset(text, length)
		if !explicit && len(TrimPadding(text)) > end {
			return dst, pgerr.New(pgerr.StringDataRightTruncation, "value too long for type %s", t)
		}
		text = text[:end]
	}
	dst = append(dst, text...)
	for ; t.Base == CharOID && count < length; count++ {
		dst = append(dst, ' ')
	}
	return dst, nil
}

// RuneOffset returns the bytes in the first n characters of UTF-8 text, or in all of it if it has fewer.
func RuneOffset[S Text8](text S, n int) int {
	for i := range len(text) {
		if text[i]&0xc0 != 0x80 {
			if n <= 0 {
				return i
			}
			n--
		}
	}
	return len(text)
}

// TrimPadding drops trailing spaces, which mean nothing in a char.
func TrimPadding[S Text8](text S) S {
	end := len(text)
	for end > 0 && text[end-1] == ' ' {
		end--
	}
	return text[:end]
}

// RoundMicros rounds a time or timestamp to a number of decimals of a second.
func RoundMicros(micros int64, precision int) int64 {
	if precision >= MaxTimePrecision || !IsFiniteTimestamp(micros) {
		return micros
	}
	unit := Pow10[MaxTimePrecision-precision]
	return DivRound(micros, unit) * unit
}

// DivRound divides by a positive divisor, rounding halves away from zero.
func DivRound(n, divisor int64) int64 {
	quotient, remainder := n/divisor, n%divisor
	half := divisor - divisor/2
	return quotient + BoolInt(remainder >= half) - BoolInt(remainder <= -half)
}
