package types

import (
	"math"
	"math/bits"
)

// The scales of neighbouring rows often differ at random, so the usual paths have no branch on a scale or on a result.

// wordDigits is the most zeros by which one multiplication can pad a number.
const wordDigits = 19

// positive is max(n, 0). The compiler would branch for that, where the result picks from a table.
func positive(n int) int { return n &^ (n >> (bits.UintSize - 1)) }

// raised returns the digits followed by some zeros, in two halves.
func (w Wide) raised(zeros int) (upper, lower uint128, ok bool) {
	if zeros > wideDigits {
		if upper, w.digits, ok = w.raised(zeros - wideDigits); !ok || !upper.isZero() {
			return upper, lower, false
		}
		zeros = wideDigits
	}
	upper, lower = w.digits.mul(widePow10[zeros])
	return upper, lower, true
}

// padded returns the digits at a scale no less than w's own. If they do not fit it returns 10^38, which no Wide reaches.
func (w Wide) padded(scale int) uint128 {
	upper, lower, ok := w.raised(scale - w.Scale)
	if !w.digits.isZero() && (!ok || !upper.isZero() || !lower.less(widePow10[wideDigits])) {
		return widePow10[wideDigits]
	}
	return lower
}

// aligned returns the digits of w and v at the greater of their scales, as padded does.
func aligned(w, v Wide) (a, b uint128, scale int) {
	wZeros, vZeros := positive(v.Scale-w.Scale), positive(w.Scale-v.Scale)
	if scale = w.Scale + wZeros; wZeros+vZeros <= wordDigits {
		a, aCarry := w.digits.times(wordPow10[wZeros&31])
		b, bCarry := v.digits.times(wordPow10[vZeros&31])
		if aCarry|bCarry|(a.high|b.high)>>62 == 0 {
			return a, b, scale
		}
	}
	return w.padded(scale), v.padded(scale), scale
}

// Compare orders w and v.
func (w Wide) Compare(v Wide) int {
	if w.negative != v.negative {
		return int(1 - 2*BoolInt(w.negative))
	}
	a, b, _ := aligned(w, v)
	return int(b.borrows(a)-a.borrows(b)) * int(1-2*BoolInt(w.negative))
}

// Add returns w+v.
func (w Wide) Add(v Wide) (Wide, bool) {
	a, b, scale := aligned(w, v)
	switch {
	case w.negative == v.negative:
		return newWide(a.add(b), scale, w.negative)
	case a.less(b):
		return Wide{b.sub(a), scale, v.negative}, b.less(widePow10[wideDigits])
	}
	return Wide{a.sub(b), scale, w.negative && a != b}, a.less(widePow10[wideDigits])
}

// SumOf returns the sum of some numerics. It totals those of each scale apart, and so pads only the totals.
func SumOf(values []Wide) (sum Wide, ok bool) {
	var totals [64]Int128
	var scales, highs uint64
	greatest := 0
	for _, w := range values {
		sign, total := -BoolInt(w.negative), &totals[w.Scale&63]
		low, carry := bits.Add64(total.Low, w.digits.low^uint64(sign), uint64(sign)&1)
		high, _ := bits.Add64(uint64(total.High), w.digits.high^uint64(sign), carry)
		total.High, total.Low = int64(high), low
		scales, highs, greatest = scales|1<<(w.Scale&63), highs|w.digits.high, greatest|w.Scale
	}
	ok = greatest < len(totals) && bits.Len64(highs)+bits.Len(uint(len(values))) < 62
	for ; scales != 0 && ok; scales &= scales - 1 {
		scale := bits.TrailingZeros64(scales)
		total, _ := totals[scale].Wide(scale) // it is below 2^126
		sum, ok = sum.Add(total)
	}
	return sum, ok
}

// Sub returns w-v.
func (w Wide) Sub(v Wide) (Wide, bool) { return w.Add(v.Neg()) }

// Mul returns w*v, exactly.
func (w Wide) Mul(v Wide) (Wide, bool) {
	lower, carry := w.digits.times(v.digits.low)
	if v.digits.high != 0 {
		var upper uint128
		upper, lower = w.digits.mul(v.digits)
		carry = upper.high | upper.low
	}
	product, fits := newWide(lower, w.Scale+v.Scale, w.negative != v.negative)
	return product, fits && carry == 0 && product.Scale <= MaxResultScale
}

// Div returns w/v, rounded at the scale that PostgreSQL picks. It declines a divisor of zero.
func (w Wide) Div(v Wide) (Wide, bool) {
	if w.digits.high|v.digits.high == 0 {
		if quotient, scale, ok := divideWords(w.digits.low, v.digits.low, w.Scale, v.Scale); ok {
			return Wide{quotient, scale, w.negative != v.negative}, true
		}
	}
	scale := DivisionScale(w.Magnitude(), v.Magnitude())
	upper, lower, ok := w.raised(scale + v.Scale - w.Scale)
	if !ok || !upper.less(v.digits.half()) && !upper.isZero() || v.digits.isZero() {
		return w, false
	}
	quotient, remainder := divide256(upper, lower, v.digits)
	return newWide(quotient.add(uint128{low: 1 - remainder.borrows(v.digits.sub(remainder))}), scale, w.negative != v.negative)
}

// DivideScaled sets out to the quotients of scaled integers, and reports whether every one is a Wide.
func DivideScaled(out []Wide, a, b []int64, aScale, bScale int) bool {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		x, y := a[i], b[i]
		quotient, scale, ok := divideWords(uint64(max(x, -x)), uint64(max(y, -y)), aScale, bScale)
		if out[i] = (Wide{quotient, scale, x^y < 0}); !ok {
			if out[i], ok = WideOf(x, aScale).Div(WideOf(y, bScale)); !ok {
				return false
			}
		}
	}
	return true
}

// divideWords is Div for magnitudes of one word. It declines zeros, and a dividend that would have to be padded past a Wide.
func divideWords(a, b uint64, aScale, bScale int) (quotient uint128, scale int, ok bool) {
	aDigits := digitsOf(a)
	aWeight, aSurplus := weigh(aDigits, aScale)
	bWeight, bSurplus := weigh(digitsOf(b), bScale)
	bLeading := b * wordPow10[positive(-bSurplus)&31]
	if bSurplus > 0 {
		bLeading /= wordPow10[bSurplus&31]
	}
	// The leading digits of a are no greater just if a lies below the next number with those of b, which spares a division.
	high, next := bits.Mul64(bLeading+1, wordPow10[positive(aSurplus)&31])
	noGreater := uint128{low: a * wordPow10[positive(-aSurplus)&31]}.borrows(uint128{high, next})
	least := max(aScale, bScale)
	scale = least + positive(MinSignificantDigits-4*(aWeight-bWeight-int(noGreater))-least)
	zeros := scale + bScale - aScale
	if a == 0 || b == 0 || aDigits+zeros >= wideDigits || scale > MaxResultScale {
		return quotient, 0, false
	}
	dividend := widePow10[zeros].mulAdd(a, b/2)
	if dividend.high >= b {
		quotient.high, dividend.high = dividend.high/b, dividend.high%b
	}
	quotient.low, _ = bits.Div64(dividend.high, dividend.low, b)
	return quotient, scale, true
}

// Rem returns what is left of w after the whole multiples of v. It declines a divisor of zero.
func (w Wide) Rem(v Wide) (Wide, bool) {
	a, b, scale := aligned(w, v)
	if !a.less(widePow10[wideDigits]) || b.isZero() {
		return w, false
	}
	_, remainder := divide256(uint128{}, a, b)
	return newWide(remainder, scale, w.negative)
}

// Sqrt returns the square root, rounded to a scale no less than w's. It declines a negative number.
func (w Wide) Sqrt(scale int) (Wide, bool) {
	if w.digits.isZero() {
		return Wide{Scale: scale}, true
	}
	upper, lower, ok := w.raised(2*scale - w.Scale)
	if !ok || w.negative || upper.high>>60 != 0 {
		return w, false
	}
	if upper.isZero() && lower.high>>60 == 0 {
		if root, ok := nearestRoot(lower); ok {
			return Wide{digits: uint128{low: root}, Scale: scale}, true
		}
	}
	// The root of four times the number has one more bit, which says how to round.
	twice := sqrt256(upper.mulAdd(4, lower.high>>62), lower.mulAdd(4, 0))
	return newWide(twice.add(uint128{low: 1}).half(), scale, false)
}

// nearestRoot takes a number below 2^124. It mends the root in floats by one step of Newton's method, and declines unless that is right.
func nearestRoot(n uint128) (root uint64, ok bool) {
	// The residue has up to 74 bits, and drops some to fit a word. Adding bias makes truncation round.
	const dropped, bias = 12, 1 << 12
	guess := math.Sqrt(n.float())
	root = uint64(int64(guess))
	residue := n.sub(uint128{low: root}.mulAdd(root, 0))
	step := float64(int64(residue.high<<(64-dropped)|residue.low>>dropped)) * (1 << (dropped - 1)) / guess
	root += uint64(int64(step+(bias+0.5)) - bias)
	least := uint128{low: root}.mulAdd(root-1, 1)
	return root, n.sub(least).less(uint128{low: 2 * root})
}

// Rounding says when cutting digits off adds one to those that stay. It has a bit for each case: nothing was cut off,
// less than half, and half or more; first of a positive number, and then of a negative one.
type Rounding uint8

// The roundings.
const (
	TowardZero Rounding = 0b000_000
	ToNearest  Rounding = 0b100_100 // halves go away from zero
	Downward   Rounding = 0b110_000
	Upward     Rounding = 0b000_110
)

// At returns w at a scale that is not negative.
func (w Wide) At(scale int, rounding Rounding) (Wide, bool) {
	if scale >= w.Scale {
		return newWide(w.padded(scale), scale, w.negative)
	} else if w.Scale-scale > wideDigits {
		return w, false
	}
	unit := widePow10[w.Scale-scale]
	quotient, remainder := divide256(uint128{}, w.digits, unit)
	cut := uint128{}.borrows(remainder) + 1 - remainder.borrows(unit.half())
	carry := uint64(rounding) >> ((cut + 3*uint64(BoolInt(w.negative))) & 7) & 1
	return newWide(quotient.add(uint128{low: carry}), scale, w.negative)
}

// Round is At where halves go away from zero.
func (w Wide) Round(scale int) (Wide, bool) { return w.At(scale, ToNearest) }
