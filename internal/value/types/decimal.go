package types

import (
	"bytes"
	"math/big"
	"strings"
)

// Decimal is a finite numeric of any size: Unscaled / 10^Scale. Its methods leave their operands alone.
type Decimal struct {
	Unscaled *big.Int
	Scale    int
}

// DecimalOf reads a finite numeric value.
func DecimalOf(numeric string) Decimal {
	if unscaled, scale, ok := ParseScaled(numeric); ok {
		return Decimal{big.NewInt(unscaled), scale}
	}
	whole, fraction, _ := strings.Cut(numeric, ".")
	unscaled, _ := new(big.Int).SetString(whole+fraction, 10)
	return Decimal{unscaled, len(fraction)}
}

// DecimalOfInt returns i at scale 0.
func DecimalOfInt(i int64) Decimal { return Decimal{Unscaled: big.NewInt(i)} }

// String returns the numeric value.
func (d Decimal) String() string {
	return numericFromDigits(d.Sign() < 0, bytes.TrimPrefix(d.Unscaled.Append(nil, 10), []byte("-")), d.Scale)
}

// Numeric is String with a check that the value is not too large for the type.
func (d Decimal) Numeric() (string, error) {
	text := d.String()
	if len(text) > MaxNumericDigits && wholeDigits(text) > MaxNumericDigits {
		return "", ErrNumericOverflow
	}
	return text, nil
}

// numericFromDigits returns the numeric digits / 10^scale, where scale may be negative.
func numericFromDigits(negative bool, digits []byte, scale int) string {
	var text []byte
	switch digits = bytes.TrimLeft(digits, "0"); {
	case len(digits) == 0:
		return string(AppendPointed(nil, []byte("0"), max(scale, 0)))
	case negative:
		text = append(text, '-')
	}
	return string(AppendPointed(text, digits, max(scale, 0))) + strings.Repeat("0", max(-scale, 0))
}

func bigPow10(n int) *big.Int {
	if n <= MaxScale {
		return big.NewInt(Pow10[n])
	}
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

// Sign returns -1, 0 or 1.
func (d Decimal) Sign() int { return d.Unscaled.Sign() }

// at returns the unscaled value at a scale no smaller than d's own.
func (d Decimal) at(scale int) *big.Int {
	if scale == d.Scale {
		return d.Unscaled
	}
	return new(big.Int).Mul(d.Unscaled, bigPow10(scale-d.Scale))
}

// Compare orders d and e.
func (d Decimal) Compare(e Decimal) int {
	scale := max(d.Scale, e.Scale)
	return d.at(scale).Cmp(e.at(scale))
}

// Add returns d+e.
func (d Decimal) Add(e Decimal) Decimal {
	scale := max(d.Scale, e.Scale)
	return Decimal{new(big.Int).Add(d.at(scale), e.at(scale)), scale}
}

// Sub returns d-e.
func (d Decimal) Sub(e Decimal) Decimal { return d.Add(e.Neg()) }

// Neg returns -d.
func (d Decimal) Neg() Decimal { return Decimal{new(big.Int).Neg(d.Unscaled), d.Scale} }

// Mul returns d*e, exactly.
func (d Decimal) Mul(e Decimal) Decimal {
	return Decimal{new(big.Int).Mul(d.Unscaled, e.Unscaled), d.Scale + e.Scale}
}

// Quo returns d/e, cut off at the given scale. e must not be zero.
func (d Decimal) Quo(e Decimal, scale int) Decimal {
	common := max(d.Scale, e.Scale+scale)
	return Decimal{new(big.Int).Quo(d.at(common), e.at(common-scale)), scale}
}

// Div returns d/e, rounded at the scale that PostgreSQL picks. e must not be zero.
func (d Decimal) Div(e Decimal) Decimal {
	scale := DivisionScale(d.Magnitude(), e.Magnitude())
	return d.Quo(e, scale+1).Round(scale)
}

// Trunc cuts d off at a scale, which may be negative.
func (d Decimal) Trunc(scale int) Decimal {
	if scale >= d.Scale {
		return Decimal{d.at(scale), scale}
	}
	return Decimal{new(big.Int).Quo(d.Unscaled, bigPow10(d.Scale-scale)), scale}
}

// Round rounds d at a scale, which may be negative. Halves go away from zero.
func (d Decimal) Round(scale int) Decimal {
	if scale < d.Scale {
		d = d.Add(Decimal{big.NewInt(5 * int64(d.Sign())), scale + 1})
	}
	return d.Trunc(scale)
}

// Magnitude describes a numeric in base 10,000, on which PostgreSQL bases the scales of inexact results.
type Magnitude struct {
	// Leading is the first digit that is not zero, and Weight its power of 10,000. Both are 0 for zero.
	Leading, Weight int
	Scale           int
}

// Magnitude returns d's.
func (d Decimal) Magnitude() Magnitude {
	if d.Unscaled.IsInt64() {
		return WideOf(d.Unscaled.Int64(), d.Scale).Magnitude()
	}
	digits := strings.TrimPrefix(d.Unscaled.String(), "-")
	head, _, _ := ParseScaled(digits[:4])
	magnitude := WideOf(head, d.Scale-(len(digits)-4)).Magnitude()
	magnitude.Scale = d.Scale
	return magnitude
}

// The bounds of the scale of an inexact result.
const (
	MinSignificantDigits = 16
	MaxResultScale       = 1000
)

// DivisionScale returns the scale of a quotient: enough for 16 significant digits, and no less than either operand's.
func DivisionScale(dividend, divisor Magnitude) int {
	weight := dividend.Weight - divisor.Weight - int(BoolInt(dividend.Leading <= divisor.Leading))
	return min(max(MinSignificantDigits-4*weight, dividend.Scale, divisor.Scale, 0), MaxResultScale)
}
