package types

import (
	"math"
	"math/bits"
	"strconv"
)

// MaxScale is the largest scale of a scaled integer: 10^18 is the last power of ten in an int64.
const MaxScale = 18

// Pow10 holds the powers of ten that fit an int64.
var Pow10 = func() (powers [MaxScale + 1]int64) {
	powers[0] = 1
	for i := 1; i <= MaxScale; i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

// ParseScaled reads plain decimal text, such as "-12.50", as an integer and the number of its
// digits that follow the point. It declines anything else, and what does not fit.
func ParseScaled[S string | []byte](text S) (unscaled int64, scale int, ok bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	point := -1
	for i := range len(text) {
		digit := text[i] - '0'
		switch {
		case digit <= 9 && unscaled < math.MaxInt64/10:
			unscaled = unscaled*10 + int64(digit)
		case text[i] == '.' && point < 0 && i > 0:
			point = i
		default:
			return 0, 0, false
		}
	}
	if point >= 0 {
		scale = len(text) - 1 - point
	}
	if negative {
		unscaled = -unscaled
	}
	return unscaled, scale, len(text) > 0 && scale <= MaxScale
}

// AppendScaled appends the numeric text of unscaled / 10^scale.
func AppendScaled(dst []byte, unscaled int64, scale int) []byte {
	magnitude := uint64(unscaled)
	if unscaled < 0 {
		dst, magnitude = append(dst, '-'), -magnitude
	}
	if scale <= MaxScale {
		return appendFixedPoint(dst, magnitude, scale)
	}
	var buffer [20]byte
	return AppendPointed(dst, strconv.AppendUint(buffer[:0], magnitude, 10), scale)
}

// AppendPointed appends digits with a decimal point before the last scale of them.
func AppendPointed(dst, digits []byte, scale int) []byte {
	if scale == 0 {
		return append(dst, digits...)
	}
	if whole := len(digits) - scale; whole > 0 {
		dst = append(append(dst, digits[:whole]...), '.')
		return append(dst, digits[whole:]...)
	}
	dst = append(dst, '0', '.')
	for range scale - len(digits) {
		dst = append(dst, '0')
	}
	return append(dst, digits...)
}

// MulInt64 returns a*b, and whether it fits.
func MulInt64(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	signedHigh := int64(high) - (a>>63)&b - (b>>63)&a
	return int64(low), signedHigh == int64(low)>>63
}
