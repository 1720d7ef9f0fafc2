package function

import (
	"math"
	"sync"
)

// Package math may be wrong in the last place, and for powers by much more, where PostgreSQL's C library nearly always
// rounds correctly. Since every digit is printed, the common functions are computed here with twice the bits.

// twofold is the exact sum of two floats, of which the second is too small to change the first.
type twofold struct {
	high, low float64
}

var (
	lnOfTwo  = twofold{math.Ln2, 2.3190468138462996e-17}
	lnOfTen  = twofold{math.Ln10, -2.1707562233822494e-16}
	log10OfE = twofold{math.Log10E, 1.098319650216765e-17}
)

func exactlyAdded(a, b float64) twofold {
	sum := a + b
	part := sum - a
	return twofold{sum, (a - (sum - part)) + (b - part)}
}

func (a twofold) plus(b twofold) twofold {
	sum := exactlyAdded(a.high, b.high)
	return exactlyAdded(sum.high, sum.low+a.low+b.low)
}

func exactlyMultiplied(a, b float64) twofold {
	product := float64(a * b)
	return twofold{product, math.FMA(a, b, -product)}
}

func (a twofold) times(b twofold) twofold {
	product := exactlyMultiplied(a.high, b.high)
	return normalized(product.high, product.low+a.high*b.low+a.low*b.high)
}

// normalized is exactlyAdded where the second is the smaller.
func normalized(high, low float64) twofold {
	sum := high + low
	return twofold{sum, low - (sum - high)}
}

// The table of exponentials has stepsPerUnit entries for each unit of the exponent, up to tableSteps each side of 0.
const (
	stepsPerUnit = 1024
	tableSteps   = 360
)

// expTable holds one less than each power of e.
var expTable = sync.OnceValue(func() *[2*tableSteps + 1]twofold {
	var table [2*tableSteps + 1]twofold
	for i := range table {
		x := twofold{float64(i-tableSteps) / stepsPerUnit, 0}
		for n := 24.0; n > 0; n-- {
			table[i] = table[i].plus(twofold{1, 0}).times(x).over(twofold{n, 0})
		}
	}
	return &table
})

// expMinusOne takes an argument within half of ln(2). Past the nearest entry of the table, a short series is enough.
func (a twofold) expMinusOne() twofold {
	steps := math.RoundToEven(a.high * stepsPerUnit)
	x := exactlyAdded(a.high-steps/stepsPerUnit, a.low)
	h := x.high
	rest := x.plus(x.times(x).times(exactlyAdded(0.5, h*(1./6+h*(1./24+h*(1./120+h*(1./720+h/5040)))))))
	entry := expTable()[int(steps)+tableSteps]
	return entry.plus(rest).plus(entry.times(rest))
}

// beyondFloats is an exponent at which e's power is sure to be infinite, or zero.
const beyondFloats = 750

// expParts returns the power of e as a number near 1 and a power of two.
func (a twofold) expParts() (twofold, int) {
	twos := math.RoundToEven(a.high / math.Ln2)
	return a.plus(lnOfTwo.times(twofold{-twos, 0})).expMinusOne().plus(twofold{1, 0}), int(twos)
}

func (a twofold) exp() float64 {
	mantissa, twos := a.expParts()
	return math.Ldexp(mantissa.high, twos)
}

// The table of logarithms has lnSteps entries for each unit, from the root of a half to that of two.
const (
	lnSteps                 = 2048
	firstLnStep, lastLnStep = 1448, 2897
)

// lnEntry is about the inverse of its step, and the logarithm of just the inverse of that.
type lnEntry struct {
	inverse float64
	ln      twofold
}

// lnTable sums the series of 2 atanh((1-x)/(1+x)), which is -ln(x).
var lnTable = sync.OnceValue(func() *[lastLnStep - firstLnStep + 1]lnEntry {
	var table [lastLnStep - firstLnStep + 1]lnEntry
	for i := range table {
		inverse := lnSteps / float64(firstLnStep+i)
		t := exactlyAdded(1, -inverse).over(exactlyAdded(1, inverse))
		var sum twofold
		for n, square := 43.0, t.times(t); n > 0; n -= 2 {
			sum = sum.times(square).plus(twofold{2, 0}.over(twofold{n, 0}))
		}
		table[i] = lnEntry{inverse, sum.times(t)}
	}
	return &table
})

// preciseLn takes a positive, finite argument. An entry of the table brings it so near to 1 that a short series is enough.
func preciseLn(x float64) twofold {
	const mantissaBits, leastNormal = 52, 0x1p-1022
	twos := 0.0
	if x < leastNormal {
		x, twos = x*0x1p64, -64
	}
	// Taking this power of two leaves a fraction between the root of a half and that of two.
	exponent := int64(math.Float64bits(x)-math.Float64bits(math.Sqrt2/2)) >> mantissaBits
	fraction := math.Float64frombits(math.Float64bits(x) - uint64(exponent)<<mantissaBits)
	twos += float64(exponent)

	entry := &lnTable()[int(fraction*lnSteps+0.5)-firstLnStep]
	product := exactlyMultiplied(fraction, entry.inverse)
	z := product.high - 1
	square, whole := exactlyMultiplied(z, z), exactlyMultiplied(twos, lnOfTwo.high)
	tail := square.high * z * (1./3 - z*(1./4-z*(1./5-z*(1./6-z*(1./7)))))
	series := exactlyAdded(z, -square.high/2)
	rest := exactlyAdded(whole.high, entry.ln.high)
	sum := exactlyAdded(rest.high, series.high)
	low := whole.low + twos*lnOfTwo.low + entry.ln.low + rest.low + series.low + sum.low - square.low/2 + product.low/product.high
	return normalized(sum.high, low+tail)
}

func exponential(x float64) float64 {
	if !(math.Abs(x) < beyondFloats) {
		return math.Exp(x)
	}
	return twofold{x, 0}.exp()
}

// logarithm returns ln(x) times a factor, which picks the base.
func logarithm(x float64, factor twofold) float64 {
	if !(x > 0 && x <= math.MaxFloat64) {
		return math.Log(x)
	}
	return preciseLn(x).times(factor).high
}

func power(x, y float64) float64 {
	if y == 2 {
		return x * x
	}
	rough := math.Pow(x, y)
	if rough == 0 || rough-rough != 0 || x-x != 0 || y-y != 0 || x == 0 || math.Abs(x) == 1 {
		return rough
	}
	return math.Copysign(preciseLn(math.Abs(x)).times(twofold{y, 0}).exp(), rough)
}

func (a twofold) over(b twofold) twofold {
	quotient := a.high / b.high
	return normalized(quotient, (math.FMA(-quotient, b.high, a.high)+a.low-quotient*b.low)/b.high)
}

// halfPi is in three parts, so that a multiple of it can be taken from an angle without loss.
var halfPi = [...]float64{math.Pi / 2, 6.123233995736766e-17, -1.4973849048591698e-33}

func sineAndCosine(x float64) (sine, cosine twofold) {
	if !(math.Abs(x) < 1e15 && math.Abs(x) > 1e-100) {
		return twofold{math.Sin(x), 0}, twofold{math.Cos(x), 0}
	}
	quarters, angle := math.Round(x/halfPi[0]), twofold{x, 0}
	for _, part := range halfPi {
		angle = angle.plus(twofold{part, 0}.times(twofold{-quarters, 0}))
	}
	square, one := angle.times(angle), twofold{1, 0}
	sine, cosine = one, one
	for n := 20.0; n > 0; n -= 2 {
		sine, cosine = one.plus(sine.times(square).over(twofold{-n * (n + 1), 0})), one.plus(cosine.times(square).over(twofold{-n * (n - 1), 0}))
	}
	sine = sine.times(angle)
	for range int64(quarters) & 3 {
		sine, cosine = cosine, twofold{-sine.high, -sine.low}
	}
	return sine, cosine
}

func sine(x float64) float64 {
	sine, _ := sineAndCosine(x)
	return sine.high
}

func cosine(x float64) float64 {
	_, cosine := sineAndCosine(x)
	return cosine.high
}

func tangent(x float64) float64 {
	if x == 0 {
		return x
	}
	sine, cosine := sineAndCosine(x)
	return sine.over(cosine).high
}
