package function

import (
	"math"
	"math/big"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

const radiansPerDegree = math.Pi / 180

func init() {
	for name, f := range map[string]func(float64) float64{
		"ceil ceiling": math.Ceil, "floor": math.Floor, "round": math.RoundToEven, "trunc": math.Trunc,
	} {
		Define(name+"(float8) float8", Pure1(f).AsRising())
	}
	for name, f := range map[string]func(float64) float64{
		"||/ cbrt": math.Cbrt,
		"atan":     math.Atan, "sinh": math.Sinh, "cosh": math.Cosh, "tanh": math.Tanh, "asinh": math.Asinh, "erf": math.Erf, "erfc": math.Erfc,
		"atand": func(x float64) float64 { return inDegrees(math.Atan(x)) },
		"sign":  func(x float64) float64 { return float64(types.BoolInt(x > 0) - types.BoolInt(x < 0)) },
	} {
		Define(name+"(float8) float8", Pure1(f))
	}
	// These give NaN outside their domains.
	for name, f := range map[string]func(float64) float64{
		"sin": sine, "cos": cosine, "tan": tangent, "asin": math.Asin, "acos": math.Acos, "acosh": math.Acosh, "atanh": math.Atanh,
		"cot":   func(x float64) float64 { return 1 / tangent(x) },
		"asind": func(x float64) float64 { return inDegrees(math.Asin(x)) },
		"acosd": func(x float64) float64 { return inDegrees(math.Acos(x)) },
		"sind":  sineOfDegrees, "cosd": cosineOfDegrees,
		"tand": func(x float64) float64 { return sineOfDegrees(x)/cosineOfDegrees(x) + 0 },
		"cotd": func(x float64) float64 { return cosineOfDegrees(x)/sineOfDegrees(x) + 0 },
	} {
		Define(name+"(float8) float8", Checked1(func(x float64) (float64, error) {
			result := f(x)
			if math.IsNaN(result) && !math.IsNaN(x) {
				return 0, pgerr.New(pgerr.NumericValueOutOfRange, "input is out of range")
			}
			return result, nil
		}))
	}
	Define("atan2(float8, float8) float8", Pure2(math.Atan2))
	Define("atan2d(float8, float8) float8", Pure2(func(y, x float64) float64 { return inDegrees(math.Atan2(y, x)) }))
	Define("pi() float8 infallible", Lift(func(*Call) (float64, error) { return math.Pi, nil }))
	Define("degrees(float8) float8", Checked1(func(x float64) (float64, error) {
		return x / radiansPerDegree, floatOperator('/').check(x/radiansPerDegree, x, radiansPerDegree)
	}))
	Define("radians(float8) float8", Checked1(func(x float64) (float64, error) {
		return x * radiansPerDegree, floatOperator('*').check(x*radiansPerDegree, x, radiansPerDegree)
	}))

	Define("|/ sqrt(float8) float8", Checked1(func(x float64) (float64, error) {
		if x < 0 {
			return 0, errNegativeRoot
		}
		return math.Sqrt(x), nil
	}))
	Define("exp(float8) float8", Checked1(func(x float64) (float64, error) {
		result := exponential(x)
		return result, CheckFloat(result, math.IsInf(x, 0), math.IsInf(x, 0))
	}).AsRevised())
	Define("ln(float8) float8", Checked1(func(x float64) (float64, error) { return logarithm(x, twofold{1, 0}), checkLogarithm(x) }).AsRevised())
	Define("log log10(float8) float8", Checked1(func(x float64) (float64, error) { return logarithm(x, log10OfE), checkLogarithm(x) }).AsRevised())
	Define("^ power pow(float8, float8) float8", Checked2(func(x, y float64) (float64, error) {
		if err := checkPower(x, y, y == math.Floor(y)); err != nil {
			return 0, err
		}
		result, infinite := power(x, y), math.IsInf(x, 0) || math.IsInf(y, 0)
		return result, CheckFloat(result, infinite, infinite || x == 0)
	}).AsRevised())
	Define("width_bucket(float8, float8, float8, int4) int4", Lift4(floatBucket))

	DefineFor("int4 int8", "gcd($, $) $", Lift2(func(c *Call, a, b int64) (int64, error) {
		return fittedInt(c, new(big.Int).GCD(nil, nil, big.NewInt(a), big.NewInt(b)))
	}))
	DefineFor("int4 int8", "lcm($, $) $", Lift2(func(c *Call, a, b int64) (int64, error) {
		return fittedInt(c, leastCommonMultiple(big.NewInt(a), big.NewInt(b)))
	}))
}

func fittedInt(c *Call, magnitude *big.Int) (int64, error) {
	if magnitude.BitLen() >= int(IntegerBits(c.Out.Type)) {
		return 0, ErrOutOfRange(c.Out.Type)
	}
	return magnitude.Int64(), nil
}

func leastCommonMultiple(a, b *big.Int) *big.Int {
	product := new(big.Int).Mul(a, b)
	if product.Sign() == 0 {
		return product
	}
	return product.Quo(product.Abs(product), new(big.Int).GCD(nil, nil, a, b))
}

var errNegativeRoot = pgerr.New(pgerr.InvalidArgumentForPowerFunction, "cannot take square root of a negative number")

func checkLogarithm(x float64) error {
	switch {
	case x == 0:
		return pgerr.New(pgerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	case x < 0:
		return pgerr.New(pgerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
	}
	return nil
}

func checkPower(base, exponent float64, wholeExponent bool) error {
	switch {
	case base == 0 && exponent < 0:
		return pgerr.New(pgerr.InvalidArgumentForPowerFunction, "zero raised to a negative power is undefined")
	case base < 0 && !wholeExponent && !math.IsNaN(exponent):
		return pgerr.New(pgerr.InvalidArgumentForPowerFunction, "a negative number raised to a non-integer power yields a complex result")
	}
	return nil
}

// inDegrees converts an angle, and makes exact those that ought to be multiples of 15 degrees.
func inDegrees(radians float64) float64 {
	degrees := radians / radiansPerDegree
	if near := math.Round(degrees/15) * 15; math.Abs(degrees-near) <= math.Abs(near)*0x1p-52 {
		return near
	}
	return degrees
}

func sineOfDegrees(x float64) float64 {
	sign := math.Copysign(1, x)
	if x = math.Abs(math.Mod(x, 360)); x > 180 {
		x, sign = 360-x, -sign
	}
	switch x = min(x, 180-x); {
	case x == 30:
		return sign / 2
	case x < 45:
		return sign*math.Sin(x*radiansPerDegree) + 0
	}
	return sign * math.Cos((90-x)*radiansPerDegree)
}

func cosineOfDegrees(x float64) float64 { return sineOfDegrees(90 - math.Abs(math.Mod(x, 360))) }

// checkBucket takes the signs of the operand and the bounds.
func checkBucket(operand, from, to float64, sameBounds bool, count int64) error {
	fault := ""
	switch {
	case count <= 0:
		fault = "count must be greater than zero"
	case math.IsNaN(operand) || math.IsNaN(from) || math.IsNaN(to):
		fault = "operand, lower bound, and upper bound cannot be NaN"
	case math.IsInf(from, 0) || math.IsInf(to, 0):
		fault = "lower and upper bounds must be finite"
	case sameBounds:
		fault = "lower bound cannot equal upper bound"
	default:
		return nil
	}
	return pgerr.New(pgerr.InvalidArgumentForWidthBucket, "%s", fault)
}

func floatBucket(c *Call, operand, from, to float64, count int64) (int64, error) {
	if err := checkBucket(operand, from, to, from == to, count); err != nil {
		return 0, err
	}
	if from > to {
		operand, from, to = -operand, -from, -to
	}
	switch {
	case operand < from:
		return 0, nil
	case operand >= to:
		return fittedInt(c, big.NewInt(count+1))
	case math.IsInf(to-from, 0):
		operand, from, to = operand/2, from/2, to/2
	}
	return min(int64(float64(count)*((operand-from)/(to-from))), count-1) + 1, nil
}
