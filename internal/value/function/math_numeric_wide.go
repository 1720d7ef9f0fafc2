package function

import (
	"math"

	"github.com/winnowdb/winnow/internal/value/types"
)

// These compute what math_numeric_power.go does, with twofolds in place of big floats. Each declines a result that lies
// too near a half for its error, and an argument for which an estimate of the result's size could go either way.

const (
	// twofoldError bounds the error of a logarithm, and that of expMinusOne and so of a power relative to its size.
	twofoldError = 3e-26
	// weightDoubt is more than the error of PostgreSQL's estimates of a logarithm.
	weightDoubt = 2e-4
	// maxTwofoldDigits is the size past which twofoldError leaves the last digit in doubt.
	maxTwofoldDigits = 26
)

// twofoldPow10 is exact.
var twofoldPow10 = func() (powers [39]twofold) {
	powers[0].high = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1].times(twofold{10, 0})
	}
	return powers
}()

func twofoldOf(w types.Wide) (twofold, bool) {
	if w.Scale >= len(twofoldPow10) {
		return twofold{}, false
	}
	return exactlyAdded(w.Floats()).over(twofoldPow10[w.Scale]), true
}

// rounded declines unless all that lies within an error of a rounds to the same digits.
func (a twofold) rounded(scale int, within float64) (types.Wide, bool) {
	if scale >= len(twofoldPow10) {
		return types.Wide{}, false
	}
	a = a.times(twofoldPow10[scale])
	whole := math.Floor(a.high)
	rest := a.high - whole + a.low
	more := math.RoundToEven(rest)
	if doubt := within*twofoldPow10[scale].high + math.Abs(rest)/(1<<50); !(math.Abs(rest-more)+doubt < 0.5) {
		return types.Wide{}, false
	} else if math.Abs(whole) < 1<<62 {
		return types.WideOf(int64(whole)+int64(more), scale), true
	}
	high, ok := types.WideOfFloat(whole, scale)
	if !ok {
		return high, false
	}
	return high.Add(types.WideOf(int64(more), scale))
}

func sqrtWide(x types.Wide) (types.Wide, bool) {
	return x.Sqrt(resultScale(2*x.Weight()+1, x.Scale))
}

// lnOfPow10 holds minus the logarithm of each of twofoldPow10.
var lnOfPow10 = func() (logarithms [len(twofoldPow10)]twofold) {
	for i := range logarithms {
		logarithms[i] = lnOfTen.times(twofold{float64(-i), 0})
	}
	return logarithms
}()

// twofoldLn also returns what lnWeight does.
func twofoldLn(x types.Wide) (ln twofold, weight int, ok bool) {
	if x.Sign() <= 0 || x.Scale >= len(lnOfPow10) {
		return ln, 0, false
	}
	high, low := x.Floats()
	shift := lnOfPow10[x.Scale]
	ln = preciseLn(high).plus(twofold{shift.high, shift.low + low/high})
	size := math.Abs(ln.high)
	if size < 0.11 {
		distance, ok := x.Sub(types.WideOf(1, 0))
		if !ok || distance.Sign() == 0 {
			return twofold{}, 0, ok
		} else if distance.Abs().Compare(types.WideOf(1, 1)) <= 0 {
			return ln, distance.Digits() - 1 - distance.Scale, true
		}
	}
	return ln, int(types.BoolInt(size >= 10) - types.BoolInt(size <= 0.1)), math.Abs(size-10) > weightDoubt && math.Abs(size-0.1) > weightDoubt
}

func lnWide(x types.Wide) (types.Wide, bool) {
	ln, weight, ok := twofoldLn(x)
	if !ok {
		return x, false
	}
	return ln.rounded(resultScale(weight, x.Scale), twofoldError)
}

func logWide(base, x types.Wide) (types.Wide, bool) {
	divisor, baseWeight, ok := twofoldLn(base)
	if !ok || divisor.high == 0 {
		return x, false
	}
	return logOver(divisor, baseWeight, base.Scale, x)
}

func log10Wide(x types.Wide) (types.Wide, bool) { return logOver(lnOfTen, 0, 0, x) }

func logOver(divisor twofold, baseWeight, baseScale int, x types.Wide) (types.Wide, bool) {
	ln, weight, ok := twofoldLn(x)
	if !ok {
		return x, false
	}
	log := ln.over(divisor)
	return log.rounded(resultScale(weight-baseWeight, max(baseScale, x.Scale)), twofoldError*(1+math.Abs(log.high))/math.Abs(divisor.high))
}

// roundedPower returns e to a power that has some error, where the result has about the given power of ten.
func roundedPower(exponent twofold, within, size float64, operandScale int) (types.Wide, bool) {
	if !(math.Abs(size) < maxTwofoldDigits) {
		return types.Wide{}, false
	}
	mantissa, twos := exponent.expParts()
	factor := math.Float64frombits(uint64(twos+1023) << 52) // the size keeps it far from both ends of the exponents
	result := twofold{mantissa.high * factor, mantissa.low * factor}
	return result.rounded(resultScale(int(size), operandScale), (within+twofoldError)*result.high)
}

// isSteady reports whether an error leaves the whole part of a size as it is.
func isSteady(size, within float64) bool { return int(size-within) == int(size+within) }

func expWide(x types.Wide) (types.Wide, bool) {
	a, ok := twofoldOf(x)
	if size := a.high * roughLog10E; ok && isSteady(size, 1e-12) {
		return roundedPower(a, 0, size, x.Scale)
	}
	return x, false
}

func powerWide(x, y types.Wide) (types.Wide, bool) {
	if result, ok := shortPower(x, y); ok {
		return result, true
	}
	base, baseOK := twofoldOf(x.Abs())
	exponent, exponentOK := twofoldOf(y)
	if !baseOK || !exponentOK || x.Sign() == 0 || math.Abs(exponent.high) > 1e6 {
		return x, false
	}
	whole, ok := y.At(0, types.TowardZero)
	n, isWhole := int64(exponent.high), whole.Compare(y) == 0
	if !ok || !isWhole && x.Sign() < 0 {
		return x, false
	}
	ln := preciseLn(base.high)
	product := ln.plus(twofold{base.low / base.high, 0}).times(exponent)
	size := product.high * roughLog10E
	if isWhole {
		size = float64(n) * ln.times(log10OfE).high
		// A short product is exact, and may be just a half.
		if exact, ok := exactPower(x, n); ok {
			return exact.Round(resultScale(int(size), max(x.Scale, y.Scale)))
		}
	} else if !isSteady(size, 1e-7*(1+math.Abs(exponent.high))) {
		return x, false
	}
	result, ok := roundedPower(product, twofoldError*math.Abs(exponent.high), size, max(x.Scale, y.Scale))
	if x.Sign() < 0 && n&1 == 1 {
		result = result.Neg()
	}
	return result, ok
}

// shortPower serves squares and cubes, where a rough logarithm leaves no doubt of the size.
func shortPower(x, y types.Wide) (types.Wide, bool) {
	base, baseOK := x.Scaled()
	n, exponentOK := y.Scaled()
	if !baseOK || !exponentOK || base == 0 || y.Scale != 0 {
		return x, false
	}
	size := float64(n) * (math.Log10(math.Abs(float64(base))) - float64(x.Scale))
	exact, ok := exactPower(x, n)
	if !ok || !isSteady(size, 1e-9) {
		return x, false
	}
	return exact.Round(resultScale(int(size), x.Scale))
}

func exactPower(x types.Wide, n int64) (result types.Wide, ok bool) {
	result, ok = types.WideOf(1, 0), n >= 0 && n <= maxTwofoldDigits
	for ; n > 0 && ok; n-- {
		result, ok = result.Mul(x)
	}
	return result, ok
}
