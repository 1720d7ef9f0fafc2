package function

import (
	"math"
	"math/big"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// An inexact result has the scale that PostgreSQL gives it: enough for 16 significant digits, by an estimate of its size,
// and no less than an operand's. The digits come from binary floats with bits to spare.

func init() {
	Define("sqrt(numeric) numeric", numericFunction(sqrtWide, sqrtNumeric))
	Define("exp(numeric) numeric", numericFunction(expWide, expNumeric).AsRevised())
	Define("ln(numeric) numeric", numericFunction(lnWide, lnNumeric).AsRevised())
	Define("log(numeric, numeric) numeric", numericOperator(nil, logWide, logNumeric).AsRevised())
	Define("log log10(numeric) numeric", numericFunction(log10Wide, func(x string) (string, error) { return logNumeric("10", x) }).AsRevised())
	Define("^ power pow(numeric, numeric) numeric", numericOperator(nil, powerWide, powerNumeric).AsRevised())
}

func errNumericRange(message string) error {
	return pgerr.New(pgerr.NumericValueOutOfRange, "%s", message)
}

// roughLog10E has the digits that PostgreSQL's estimates use.
const roughLog10E = 0.434294481903252

// resultScale takes the power of ten of the result's first digit, and the greatest scale of an operand.
func resultScale(weight, operandScale int) int {
	return min(max(types.MinSignificantDigits-weight, operandScale), types.MaxResultScale)
}

// bitsFor returns the precision at which to compute a result of some decimal digits.
func bitsFor(digits int) uint { return uint(max(digits, 0))*10/3 + 128 }

func floatOfInt(i int64, bits uint) *big.Float { return new(big.Float).SetPrec(bits).SetInt64(i) }

func tenToThe(n int) *big.Float {
	return new(big.Float).SetInt(types.DecimalOfInt(1).Trunc(n).Unscaled)
}

func floatOfDecimal(d types.Decimal, bits uint) *big.Float {
	return new(big.Float).SetPrec(bits).Quo(new(big.Float).SetInt(d.Unscaled), tenToThe(d.Scale))
}

func roundedDecimal(f *big.Float, scale int) types.Decimal {
	// Rounding at a few more digits first puts an exact half, as in 0.25 ^ 0.5, on the right side.
	const extra = 12
	unscaled, _ := new(big.Float).SetPrec(f.Prec()).Mul(f, tenToThe(scale+2*extra)).Int(nil)
	return types.Decimal{Unscaled: unscaled, Scale: scale + 2*extra}.Round(scale + extra).Round(scale)
}

// SqrtDecimal returns a square root, rounded to a scale.
func SqrtDecimal(d types.Decimal, scale int) types.Decimal {
	return types.Decimal{Unscaled: new(big.Int).Sqrt(d.Trunc(2*scale + 2).Unscaled), Scale: scale + 1}.Round(scale)
}

func sqrtNumeric(x string) (string, error) {
	switch {
	case types.NumericSign(x) < 0:
		return "", errNegativeRoot
	case !types.IsFiniteNumeric(x):
		return x, nil
	}
	d := types.DecimalOf(x)
	return SqrtDecimal(d, resultScale(2*d.Magnitude().Weight+1, d.Scale)).String(), nil
}

// bigExp halves its argument until the series converges quickly, and squares the sum as often.
func bigExp(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil)+int(math.Sqrt(float64(x.Prec()))), 0)
	bits := x.Prec() + uint(halvings)
	small := new(big.Float).SetMantExp(x, -halvings)
	sum, term := floatOfInt(1, bits), floatOfInt(1, bits)
	for n := int64(1); term.Sign() != 0 && term.MantExp(nil) > -int(bits); n++ {
		sum.Add(sum, term.Quo(term.Mul(term, small), floatOfInt(n, 64)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// bigLn returns the logarithm of a positive number to some significant bits, by Halley's method.
func bigLn(d types.Decimal, bits uint) *big.Float {
	nearOne := d.Sub(types.DecimalOfInt(1))
	if nearOne.Sign() == 0 {
		return floatOfInt(0, bits)
	}
	distance := floatOfDecimal(nearOne, bits)
	lost := uint(max(-distance.MantExp(nil), 0))
	if lost > bits {
		return distance
	}
	x, mantissa := floatOfDecimal(d, bits+lost), new(big.Float)
	exponent := x.MantExp(mantissa)
	fraction, _ := mantissa.Float64()
	y := big.NewFloat(math.Log(fraction) + float64(exponent)*math.Ln2).SetPrec(x.Prec())
	for correct := uint(30); correct < x.Prec(); correct *= 3 {
		power := bigExp(y)
		step := new(big.Float).Sub(x, power)
		step.Quo(step, power.Add(power, x))
		y.Add(y, step.SetMantExp(step, 1))
	}
	return y
}

func roughLn(d types.Decimal) float64 {
	ln, _ := bigLn(d, 80).Float64()
	return ln
}

// lnWeight estimates the power of ten of ln(d).
func lnWeight(d types.Decimal) int {
	distance := d.Sub(types.DecimalOfInt(1))
	if distance.Sign() == 0 {
		return 0
	}
	if tenth := (types.Decimal{Unscaled: big.NewInt(1), Scale: 1}); distance.Compare(tenth) <= 0 && distance.Compare(tenth.Neg()) >= 0 {
		return len(absNumeric(distance.Unscaled.String())) - 1 - distance.Scale
	}
	// PostgreSQL looks at two digits in base 10,000.
	scale := 4 * (1 - d.Magnitude().Weight)
	return int(math.Log10(math.Abs(math.Log(float64(d.Trunc(scale).Unscaled.Int64())) - float64(scale)*math.Ln10)))
}

// The limits on an exponent of e, past which PostgreSQL says that the result overflows or is zero.
const (
	maxExponent      = 6000
	maxPowerExponent = 6020
)

func expNumeric(x string) (string, error) {
	if !types.IsFiniteNumeric(x) {
		return types.FloatToNumeric(math.Exp(types.NumericSign(x)), 1), nil
	}
	d, rough := types.DecimalOf(x), max(types.NumericToFloat(x), -maxExponent)
	if rough >= maxExponent {
		return "", types.ErrNumericOverflow
	}
	weight := int(rough * roughLog10E)
	scale := resultScale(weight, d.Scale)
	if rough == -maxExponent {
		return types.DecimalOfInt(0).Trunc(scale).String(), nil
	}
	return roundedDecimal(bigExp(floatOfDecimal(d, bitsFor(weight+scale))), scale).String(), nil
}

func lnNumeric(x string) (string, error) {
	if err := checkLogarithm(types.NumericSign(x)); err != nil || !types.IsFiniteNumeric(x) {
		return x, err
	}
	d := types.DecimalOf(x)
	weight := lnWeight(d)
	scale := resultScale(weight, d.Scale)
	return roundedDecimal(bigLn(d, bitsFor(weight+scale)), scale).String(), nil
}

func logNumeric(base, x string) (string, error) {
	if base == types.NumericNaN || x == types.NumericNaN {
		return types.NumericNaN, nil
	}
	for _, operand := range []string{base, x} {
		if err := checkLogarithm(types.NumericSign(operand)); err != nil {
			return "", err
		}
	}
	if !types.IsFiniteNumeric(base) || !types.IsFiniteNumeric(x) {
		return types.DivNumeric(x, base)
	}
	b, d := types.DecimalOf(base), types.DecimalOf(x)
	weight := lnWeight(d) - lnWeight(b)
	scale := resultScale(weight, max(b.Scale, d.Scale))
	quotient, divisor := bigLn(d, bitsFor(weight+scale)), bigLn(b, bitsFor(weight+scale))
	if divisor.Sign() == 0 {
		return "", types.ErrDivisionByZero
	}
	return roundedDecimal(quotient.Quo(quotient, divisor), scale).String(), nil
}

func powerNumeric(base, exponent string) (string, error) {
	whole := trimScale(exponent)
	isWhole := !strings.Contains(whole, ".")
	odd := isWhole && types.IsFiniteNumeric(whole) && whole[len(whole)-1]&1 == 1
	if err := checkPower(types.NumericSign(base), types.NumericSign(exponent), isWhole); err != nil {
		return "", err
	}
	if !types.IsFiniteNumeric(base) || !types.IsFiniteNumeric(exponent) {
		return powerOfSpecial(base, exponent, odd), nil
	}
	x, y := types.DecimalOf(absNumeric(base)), types.DecimalOf(exponent)
	n, _, small := types.ParseScaled(whole)
	small = small && isWhole && n == int64(int32(n))
	var result types.Decimal
	var err error
	switch {
	case x.Sign() == 0 && small:
		result = types.DecimalOfInt(types.BoolInt(n == 0)).Trunc(resultScale(0, max(x.Scale, y.Scale)))
	case x.Sign() == 0:
		result = x.Trunc(types.MinSignificantDigits)
	case small:
		result, err = wholePower(x, y, n)
	default:
		result, err = fractionalPower(x, y)
	}
	if err != nil {
		return "", err
	}
	if odd && base[0] == '-' {
		result = result.Neg()
	}
	return result.Numeric()
}

// powerOfSpecial asks floats, with stand-ins for finite operands that keep all that matters of them.
func powerOfSpecial(base, exponent string, odd bool) string {
	x, y := types.NumericSign(base), types.NumericSign(exponent)
	if types.IsFiniteNumeric(base) {
		x = math.Ldexp(x, types.DecimalOf(absNumeric(base)).Compare(types.DecimalOfInt(1)))
	}
	if !odd {
		y *= 2
	}
	return types.FloatToNumeric(math.Pow(x, y)+0, 1)
}

func wholePower(x, y types.Decimal, n int64) (types.Decimal, error) {
	estimate := float64(n) * logarithm(types.NumericToFloat(x.String()), log10OfE)
	if estimate-estimate != 0 {
		estimate = float64(n) * roughLn(x) * math.Log10E
	}
	switch {
	case estimate > types.MaxNumericDigits:
		return x, types.ErrNumericOverflow
	case estimate+1 < -types.MaxResultScale:
		return types.DecimalOfInt(0).Trunc(types.MaxResultScale), nil
	}
	scale := resultScale(int(estimate), max(x.Scale, y.Scale))
	bits := bitsFor(int(estimate)+scale) + 32
	result, square := floatOfInt(1, bits), floatOfDecimal(x, bits)
	for rest := max(n, -n); rest > 0; rest /= 2 {
		if rest%2 == 1 {
			result.Mul(result, square)
		}
		square.Mul(square, square)
	}
	if n < 0 {
		result.Quo(floatOfInt(1, bits), result)
	}
	return roundedDecimal(result, scale), nil
}

func fractionalPower(x, y types.Decimal) (types.Decimal, error) {
	// The size comes from a logarithm of about eight digits, which decides it where the result is near a power of ten.
	roughScale := max(8-lnWeight(x), 0)
	rough := types.NumericToFloat(roundedDecimal(bigLn(x, bitsFor(roughScale)), roughScale).Mul(y).Round(roughScale).String())
	switch {
	case rough >= maxExponent:
		return x, types.ErrNumericOverflow
	case rough < -maxPowerExponent:
		return types.DecimalOfInt(0).Trunc(types.MaxResultScale), nil
	}
	weight := int(rough * roughLog10E)
	scale := resultScale(weight, max(x.Scale, y.Scale))
	bits := bitsFor(weight + scale)
	ln := bigLn(x, bits)
	return roundedDecimal(bigExp(ln.Mul(ln, floatOfDecimal(y, bits))), scale), nil
}
