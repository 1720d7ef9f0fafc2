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

// NotWide stands, in a list, for a numeric that is no Wide. No operation takes it.
var NotWide = Wide{Scale: -1}

// Fits reports whether w is other than NotWide.
func (w Wide) Fits() bool { return w.Scale >= 0 }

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
	sign := -BoolInt(w.negative)
	return int64(w.digits.low) ^ sign - sign, w.digits.high|w.digits.low>>63 == 0 && w.Scale <= MaxScale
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

// Magnitude returns w's.
func (w Wide) Magnitude() Magnitude {
	if w.digits.isZero() {
		return Magnitude{Scale: w.Scale}
	}
	weight, surplus := weigh(w.digits.digits(), w.Scale)
	leading := w.digits
	if leading.high == 0 {
		leading.low /= wordPow10[positive(surplus)]
	} else {
		leading, _ = divide256(uint128{}, leading, widePow10[surplus])
	}
	return Magnitude{Leading: int(leading.low * wordPow10[positive(-surplus)]), Weight: weight, Scale: w.Scale}
}

// Weight returns that of w's Magnitude.
func (w Wide) Weight() int {
	if w.digits.isZero() {
		return 0
	}
	weight, _ := weigh(w.digits.digits(), w.Scale)
	return weight
}

// weigh returns the Weight of a number with so many digits, and how many of them follow those of Leading, which may be negative.
func weigh(digits, scale int) (weight, surplus int) {
	place := digits - 1 - scale
	return place >> 2, digits - 1 - place&3
}

// Floats returns two floats whose sum is the unscaled value, to over a hundred bits.
func (w Wide) Floats() (high, low float64) {
	if high = w.digits.float(); high >= 1<<53 {
		if rounded := uint128OfFloat(high); rounded.less(w.digits) {
			low = w.digits.sub(rounded).float()
		} else {
			low = -rounded.sub(w.digits).float()
		}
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
