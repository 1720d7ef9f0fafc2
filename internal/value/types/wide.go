package types

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
)

// wideDigits is the most that a Wide has.
const wideDigits = 38

// Wide is a finite numeric of up to 38 digits, which is enough for nearly every quotient, mean and root. It computes
// as a Decimal does, but allocates nothing. An operation reports whether its result fits; if not, Decimal must do it.
type Wide struct {
	digits uint128
	// Scale is not negative.
	Scale int
	// negative is never set for zero.
	negative bool
}

// WideOf returns unscaled / 10^scale.
func WideOf(unscaled int64, scale int) Wide {
	return Wide{uint128{low: uint64(max(unscaled, -unscaled))}, scale, unscaled < 0}
}

// Wide returns a / 10^scale.
func (a Int128) Wide(scale int) (Wide, bool) {
	negative := a.High < 0
	if negative {
		a = a.Neg()
	}
	return newWide(uint128{uint64(a.High), a.Low}, scale, negative)
}

func newWide(digits uint128, scale int, negative bool) (Wide, bool) {
	return Wide{digits, scale, negative && !digits.isZero()}, digits.less(widePow10[wideDigits])
}

// ParseWide reads a numeric value.
func ParseWide(numeric []byte) (w Wide, ok bool) {
	if len(numeric) > wideDigits || !IsFiniteNumeric(numeric) {
		return w, false
	}
	if w.negative = numeric[0] == '-'; w.negative {
		numeric = numeric[1:]
	}
	point, whole := 0, uint64(0)
	for ; point < min(len(numeric), 19) && numeric[point] != '.'; point++ {
		whole = whole*10 + uint64(numeric[point]-'0')
	}
	w.digits.low = whole
	for ; point < len(numeric) && numeric[point] != '.'; point++ {
		w.digits = w.digits.mulAdd(10, uint64(numeric[point]-'0'))
	}
	rest := numeric[min(point+1, len(numeric)):]
	for w.Scale = len(rest); len(rest) >= 8; rest = rest[8:] {
		w.digits = w.digits.mulAdd(1e8, joinDigits(binary.LittleEndian.Uint64(rest)))
	}
	var last uint64
	for _, digit := range rest {
		last = last*10 + uint64(digit-'0')
	}
	w.digits = w.digits.mulAdd(uint64(Pow10[len(rest)]), last)
	return w, true
}

// Append appends the numeric value.
func (w Wide) Append(dst []byte) []byte {
	if w.negative {
		dst = append(dst, '-')
	}
	switch {
	case w.digits.high == 0 && w.Scale <= 19:
		return appendFixedPoint(dst, w.digits.low, w.Scale)
	case w.digits.high < 1e16 && w.Scale >= 16 && w.Scale <= 16+19:
		first, last := bits.Div64(w.digits.high, w.digits.low, 1e16)
		if dst = appendFixedPoint(dst, first, w.Scale-16); w.Scale == 16 {
			dst = append(dst, '.')
		}
		return appendDigits(dst, last, 16)
	}
	var buffer [48]byte
	first, last := bits.Div64(w.digits.high, w.digits.low, 1e19)
	digits := appendDigits(appendDigits(buffer[:0], first, 19), last, 19)
	return AppendPointed(dst, digits[len(digits)-max(w.digits.digits(), 1):], w.Scale)
}

// String returns the numeric value.
func (w Wide) String() string { return string(w.Append(nil)) }

// Scaled returns w as a scaled integer, if it is one.
func (w Wide) Scaled() (unscaled int64, ok bool) {
	if unscaled = int64(w.digits.low); w.negative {
		unscaled = -unscaled
	}
	return unscaled, w.digits.high|w.digits.low>>63 == 0 && w.Scale <= MaxScale
}

// Sign returns -1, 0 or 1.
func (w Wide) Sign() int { return int(BoolInt(!w.digits.isZero()) - 2*BoolInt(w.negative)) }

// Neg returns -w.
func (w Wide) Neg() Wide {
	w.negative = !w.negative && !w.digits.isZero()
	return w
}

// Abs returns w without its sign.
func (w Wide) Abs() Wide {
	w.negative = false
	return w
}

// Digits returns the number of digits in the unscaled value, which is 0 for zero.
func (w Wide) Digits() int { return w.digits.digits() }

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

// padded returns w at a scale no less than its own.
func (w Wide) padded(scale int) (Wide, bool) {
	upper, lower, ok := w.raised(scale - w.Scale)
	w, fits := newWide(lower, scale, w.negative)
	return w, ok && fits && upper.isZero()
}

// Add returns w+v.
func (w Wide) Add(v Wide) (Wide, bool) {
	ok := true
	if w.Scale < v.Scale {
		w, ok = w.padded(v.Scale)
	} else if v.Scale < w.Scale {
		v, ok = v.padded(w.Scale)
	}
	switch {
	case !ok:
		return w, false
	case w.negative == v.negative:
		return newWide(w.digits.add(v.digits), w.Scale, w.negative)
	case w.digits.less(v.digits):
		return newWide(v.digits.sub(w.digits), w.Scale, v.negative)
	}
	return newWide(w.digits.sub(v.digits), w.Scale, w.negative)
}

// Sub returns w-v.
func (w Wide) Sub(v Wide) (Wide, bool) { return w.Add(v.Neg()) }

// Mul returns w*v, exactly.
func (w Wide) Mul(v Wide) (Wide, bool) {
	upper, lower := w.digits.mul(v.digits)
	product, fits := newWide(lower, w.Scale+v.Scale, w.negative != v.negative)
	return product, fits && upper.isZero() && product.Scale <= MaxResultScale
}

// Div returns w/v, rounded at the scale that PostgreSQL picks. It declines a divisor of zero.
func (w Wide) Div(v Wide) (Wide, bool) {
	scale := DivisionScale(w.Magnitude(), v.Magnitude())
	zeros := scale + v.Scale - w.Scale
	if w.digits.high|v.digits.high|v.digits.low>>63 == 0 && zeros <= 19 && v.digits.low != 0 {
		dividend := w.digits.mulAdd(widePow10[zeros].low, v.digits.low/2)
		quotient, _ := divide256(uint128{}, dividend, v.digits)
		return newWide(quotient, scale, w.negative != v.negative)
	}
	upper, lower, ok := w.raised(zeros)
	if !ok || !upper.less(v.digits.half()) && !upper.isZero() || v.digits.isZero() {
		return w, false
	}
	quotient, remainder := divide256(upper, lower, v.digits)
	roundsUp := !remainder.less(v.digits.sub(remainder))
	return newWide(quotient.add(uint128{low: uint64(BoolInt(roundsUp))}), scale, w.negative != v.negative)
}

// Rem returns what is left of w after the whole multiples of v. It declines a divisor of zero.
func (w Wide) Rem(v Wide) (Wide, bool) {
	w, wFits := w.padded(max(w.Scale, v.Scale))
	v, vFits := v.padded(w.Scale)
	if !wFits || !vFits || v.digits.isZero() {
		return w, false
	}
	_, remainder := divide256(uint128{}, w.digits, v.digits)
	return newWide(remainder, w.Scale, w.negative)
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
	// The root of four times the number has one more bit, which says how to round.
	twice := sqrt256(upper.mulAdd(4, lower.high>>62), lower.mulAdd(4, 0))
	return newWide(twice.add(uint128{low: 1}).half(), scale, false)
}

// At returns w at a scale that is not negative. Digits that are cut off round as they do in divide, which divides by a positive number.
func (w Wide) At(scale int, divide func(n, unit int64) int64) (Wide, bool) {
	if scale >= w.Scale {
		return w.padded(scale)
	} else if w.Scale-scale > wideDigits {
		return w, false
	}
	unit := widePow10[w.Scale-scale]
	quotient, remainder := divide256(uint128{}, w.digits, unit)
	quarters := BoolInt(!remainder.isZero()) + BoolInt(!remainder.less(unit.half()))
	carry := divide(int64(w.Sign())*quarters, 4) != 0
	return newWide(quotient.add(uint128{low: uint64(BoolInt(carry))}), scale, w.negative)
}

// Round is At where halves go away from zero.
func (w Wide) Round(scale int) (Wide, bool) { return w.At(scale, DivRound) }

// Magnitude returns w's.
func (w Wide) Magnitude() Magnitude {
	digits := w.digits.digits()
	if digits == 0 {
		return Magnitude{Scale: w.Scale}
	}
	place := digits - 1 - w.Scale
	surplus, leading := digits-(place&3+1), uint64(0)
	if w.digits.high == 0 {
		leading = w.digits.low * widePow10[max(-surplus, 0)].low / widePow10[max(surplus, 0)].low
	} else {
		quotient, _ := divide256(uint128{}, w.digits, widePow10[surplus])
		leading = quotient.low
	}
	return Magnitude{Leading: int(leading), Weight: place >> 2, Scale: w.Scale}
}

// Floats returns two floats whose sum is the unscaled value, to over a hundred bits.
func (w Wide) Floats() (high, low float64) {
	high = w.digits.float()
	if rounded := uint128OfFloat(high); rounded.less(w.digits) {
		low = w.digits.sub(rounded).float()
	} else {
		low = -rounded.sub(w.digits).float()
	}
	if w.negative {
		return -high, -low
	}
	return high, low
}

// WideOfFloat returns the numeric whose unscaled value is a whole float.
func WideOfFloat(unscaled float64, scale int) (Wide, bool) {
	if !(math.Abs(unscaled) < 1<<127) {
		return Wide{}, false
	}
	return newWide(uint128OfFloat(math.Abs(unscaled)), scale, unscaled < 0)
}

// compareNumerics orders two numeric values by their text.
func compareNumerics[S Text8](a, b S) int {
	if !IsFiniteNumeric(a) || !IsFiniteNumeric(b) {
		return cmp.Compare(FloatKey(NumericSign(string(a))), FloatKey(NumericSign(string(b))))
	}
	sign := 1 - 2*int(BoolInt(a[0] == '-'))
	if (a[0] == '-') != (b[0] == '-') {
		return sign
	}
	// No zero leads, so the longer whole part is the greater. Of equal ones, the first digit that differs decides.
	order, i := 0, 0
	for ; i < len(a) && i < len(b) && a[i] != '.' && b[i] != '.'; i++ {
		if order == 0 {
			order = int(a[i]) - int(b[i])
		}
	}
	if longer := int(BoolInt(i < len(a) && a[i] != '.') - BoolInt(i < len(b) && b[i] != '.')); longer != 0 {
		return sign * longer
	}
	for i++; order == 0 && i < max(len(a), len(b)); i++ {
		order = digitAt(a, i) - digitAt(b, i)
	}
	return sign * cmp.Compare(order, 0)
}

func digitAt[S Text8](numeric S, i int) int {
	if i < len(numeric) {
		return int(numeric[i] - '0')
	}
	return 0
}
