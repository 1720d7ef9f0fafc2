package types

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// The numerics that are not finite.
const (
	NumericNaN              = "NaN"
	NumericInfinity         = "Infinity"
	NumericNegativeInfinity = "-Infinity"
)

// The most digits that a numeric has before its point, and after it.
const (
	MaxNumericDigits = 131072
	MaxNumericScale  = 16383
)

// Errors that many operations share.
var (
	ErrNumericOverflow = pgerr.New(pgerr.NumericValueOutOfRange, "value overflows numeric format")
	ErrDivisionByZero  = pgerr.New(pgerr.DivisionByZero, "division by zero")
)

// IsFiniteNumeric reports whether a numeric is neither NaN nor infinite.
func IsFiniteNumeric[S Text8](numeric S) bool {
	return len(numeric) > 0 && numeric[len(numeric)-1] <= '9'
}

// NumericSign returns -1, 0 or 1 as a float, or the float NaN or infinity. Arithmetic on
// these settles any operation that has an operand which is not finite.
func NumericSign(numeric string) float64 {
	switch {
	case !IsFiniteNumeric(numeric):
		return NumericToFloat(numeric)
	case strings.Trim(numeric, "0.") == "":
		return 0
	case numeric[0] == '-':
		return -1
	}
	return 1
}

// NumericToFloat returns the nearest float, which is infinite or zero if the value is out of range.
func NumericToFloat(numeric string) float64 {
	f, _ := strconv.ParseFloat(numeric, 64)
	return f
}

// FloatToNumeric returns f rounded to some significant digits, without trailing zeros.
func FloatToNumeric(f float64, digits int) string {
	switch {
	case math.IsNaN(f):
		return NumericNaN
	case math.IsInf(f, 1):
		return NumericInfinity
	case math.IsInf(f, -1):
		return NumericNegativeInfinity
	}
	numeric, _ := parseNumeric(strconv.FormatFloat(f, 'g', digits, 64)) // every float is in range
	return numeric
}

// FloatToWide is FloatToNumeric for a float of a usual size, and at most 18 digits.
func FloatToWide(f float64, digits int) (Wide, bool) {
	if size := math.Abs(f); !(size > 1e-20 && size < 1e18) {
		return Wide{}, f == 0
	}
	var buffer [32]byte
	text := strconv.AppendFloat(buffer[:0], f, 'e', digits-1, 64)
	mantissa, exponent := bytes.TrimRight(text[:len(text)-len("e+00")], "0"), text[len(text)-len("+00"):]
	unscaled, scale, _ := ParseScaled(mantissa)
	if power := int(exponent[1]-'0')*10 + int(exponent[2]-'0'); exponent[0] == '-' {
		scale += power
	} else {
		scale -= power
	}
	return WideOf(unscaled*Pow10[max(-scale, 0)], max(scale, 0)), true
}

func wholeDigits(numeric string) int {
	whole, _, _ := strings.Cut(numeric, ".")
	return len(strings.TrimLeft(whole, "-0"))
}

// AddNumeric returns a+b.
func AddNumeric(a, b string) (string, error) {
	if !IsFiniteNumeric(a) || !IsFiniteNumeric(b) {
		return FloatToNumeric(NumericSign(a)+NumericSign(b), 1), nil
	}
	return DecimalOf(a).Add(DecimalOf(b)).Numeric()
}

// SubNumeric returns a-b.
func SubNumeric(a, b string) (string, error) { return AddNumeric(a, NegateNumeric(b)) }

// NegateNumeric returns -a.
func NegateNumeric(a string) string {
	if NumericSign(a) > 0 {
		return "-" + a
	}
	return strings.TrimPrefix(a, "-")
}

// MulNumeric returns a*b.
func MulNumeric(a, b string) (string, error) {
	if !IsFiniteNumeric(a) || !IsFiniteNumeric(b) {
		return FloatToNumeric(NumericSign(a)*NumericSign(b), 1), nil
	}
	product := DecimalOf(a).Mul(DecimalOf(b))
	return product.Round(min(product.Scale, MaxNumericScale)).Numeric()
}

// DivNumeric returns a/b, at the scale that PostgreSQL picks.
func DivNumeric(a, b string) (string, error) {
	switch {
	case a != NumericNaN && NumericSign(b) == 0:
		return "", ErrDivisionByZero
	case !IsFiniteNumeric(a) || !IsFiniteNumeric(b):
		return FloatToNumeric(NumericSign(a)/NumericSign(b), 1), nil
	}
	return DecimalOf(a).Div(DecimalOf(b)).Numeric()
}

// Rescale moves a scaled integer between scales of 0 to MaxScale, rounding, and reports whether it fits.
func Rescale(unscaled int64, from, to int) (int64, bool) {
	if to >= from {
		return MulInt64(unscaled, Pow10[to-from])
	}
	return DivRound(unscaled, Pow10[from-to]), true
}

func fitNumeric(t Type, numeric string) (string, error) {
	precision, scale, ok := t.PrecisionScale()
	if !ok || numeric == NumericNaN {
		return numeric, nil
	}
	overflow := pgerr.Error{Code: pgerr.NumericValueOutOfRange, Message: "numeric field overflow"}
	if !IsFiniteNumeric(numeric) {
		return "", overflow.WithDetail("A field with precision %d, scale %d cannot hold an infinite value.", precision, scale)
	}
	rounded := DecimalOf(numeric).Round(scale)
	if rounded.Unscaled.CmpAbs(bigPow10(precision)) < 0 {
		return rounded.String(), nil
	}
	bound := "1"
	if precision != scale {
		bound = "10^" + strconv.Itoa(precision-scale)
	}
	return "", overflow.WithDetail("A field with precision %d, scale %d must round to an absolute value less than %s.", precision, scale, bound)
}

func parseNumeric(input string) (string, error) {
	text := strings.ToLower(TrimSpace(input))
	negative, body := cutSign(text)
	switch {
	case text == "nan":
		return NumericNaN, nil
	case (body == "inf" || body == "infinity") && negative:
		return NumericNegativeInfinity, nil
	case body == "inf" || body == "infinity":
		return NumericInfinity, nil
	case hasBasePrefix(body):
		whole, ok := new(big.Int).SetString(text, 0)
		if !ok {
			return "", invalidText(Numeric, input)
		}
		return Decimal{Unscaled: whole}.Numeric()
	}
	mantissa, exponentText, hasExponent := strings.Cut(body, "e")
	whole, fraction, _ := strings.Cut(mantissa, ".")
	negativeExponent, exponentText := cutSign(exponentText)
	whole, wholeOK := plainDigits(whole)
	fraction, fractionOK := plainDigits(fraction)
	exponentText, exponentOK := plainDigits(exponentText)
	if !wholeOK || !fractionOK || !exponentOK || whole+fraction == "" || hasExponent && exponentText == "" {
		return "", invalidText(Numeric, input)
	}
	exponent, err := strconv.ParseInt("0"+exponentText, 10, 31)
	if negativeExponent {
		exponent = -exponent
	}
	digits, scale := strings.TrimLeft(whole+fraction, "0"), len(fraction)-int(exponent)
	if err != nil || scale > MaxNumericScale || digits != "" && len(digits)-scale > MaxNumericDigits {
		return "", ErrNumericOverflow
	}
	return numericFromDigits(negative, []byte(digits), scale), nil
}

func cutSign(text string) (negative bool, rest string) {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[0] == '-', text[1:]
	}
	return false, text
}

func hasBasePrefix(text string) bool {
	return len(text) > 1 && text[0] == '0' && strings.IndexByte("xXoObB", text[1]) >= 0
}

// plainDigits checks that text holds only digits, with single underscores between them, and drops those.
func plainDigits(text string) (string, bool) {
	for i := range len(text) {
		if !isDigit(text[i]) && (text[i] != '_' || i == 0 || i == len(text)-1 || text[i-1] == '_') {
			return "", false
		}
	}
	return strings.ReplaceAll(text, "_", ""), true
}

func isDigit(c byte) bool { return c-'0' <= 9 }

const spaces = " \t\n\r\v\f"

// IsSpace reports whether c is white space in ASCII.
func IsSpace(c byte) bool { return c == ' ' || c-'\t' <= '\r'-'\t' }

// TrimSpace drops the white space that may surround a value's text.
func TrimSpace(text string) string { return strings.Trim(text, spaces) }
