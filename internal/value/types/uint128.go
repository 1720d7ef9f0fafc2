package types

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// uint128 holds the digits of a Wide.
type uint128 struct {
	high, low uint64
}

// widePow10 holds the powers of ten that fit.
var widePow10 = func() (powers [wideDigits + 1]uint128) {
	powers[0].low = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1].mulAdd(10, 0)
	}
	return powers
}()

// wordPow10 holds those that fit a word. Its length lets a mask stand in for a check of the index.
var wordPow10 = func() (powers [32]uint64) {
	for i := range wordDigits + 1 {
		powers[i] = widePow10[i].low
	}
	return powers
}()

func (a uint128) isZero() bool { return a.high|a.low == 0 }

func (a uint128) less(b uint128) bool { return a.borrows(b) != 0 }

// borrows returns 1 if a is less than b, and otherwise 0.
func (a uint128) borrows(b uint128) uint64 {
	_, borrow := bits.Sub64(a.low, b.low, 0)
	_, borrow = bits.Sub64(a.high, b.high, borrow)
	return borrow
}

func (a uint128) add(b uint128) uint128 {
	low, carry := bits.Add64(a.low, b.low, 0)
	high, _ := bits.Add64(a.high, b.high, carry)
	return uint128{high, low}
}

func (a uint128) sub(b uint128) uint128 {
	low, borrow := bits.Sub64(a.low, b.low, 0)
	high, _ := bits.Sub64(a.high, b.high, borrow)
	return uint128{high, low}
}

func (a uint128) half() uint128 { return uint128{a.high >> 1, a.high<<63 | a.low>>1} }

// mulAdd returns a*factor + term, which may wrap.
func (a uint128) mulAdd(factor, term uint64) uint128 {
	high, low := bits.Mul64(a.low, factor)
	return uint128{high + a.high*factor, low}.add(uint128{low: term})
}

// times returns a*factor, and the word above that.
func (a uint128) times(factor uint64) (product uint128, carry uint64) {
	high, low := bits.Mul64(a.low, factor)
	top, middle := bits.Mul64(a.high, factor)
	high, carry = bits.Add64(high, middle, 0)
	return uint128{high, low}, top + carry
}

// mul returns the full product.
func (a uint128) mul(b uint128) (upper, lower uint128) {
	if lower.high, lower.low = bits.Mul64(a.low, b.low); a.high|b.high == 0 {
		return upper, lower
	}
	upper.high, upper.low = bits.Mul64(a.high, b.high)
	xHigh, xLow := bits.Mul64(a.high, b.low)
	yHigh, yLow := bits.Mul64(a.low, b.high)
	middle := uint128{low: lower.high}.add(uint128{low: xLow}).add(uint128{low: yLow})
	return upper.add(uint128{low: xHigh}).add(uint128{low: yHigh}).add(uint128{low: middle.high}), uint128{middle.low, lower.low}
}

// divide256 divides a number of two halves, of which the upper is less than the divisor.
func divide256(upper, lower, divisor uint128) (quotient, remainder uint128) {
	if divisor.high == 0 {
		if upper.low != 0 || lower.high >= divisor.low {
			quotient.high, lower.high = bits.Div64(upper.low, lower.high, divisor.low)
		}
		quotient.low, remainder.low = bits.Div64(lower.high, lower.low, divisor.low)
		return quotient, remainder
	}
	shift := bits.LeadingZeros64(divisor.high)
	raised := func(high, low uint64) uint64 { return high<<shift | low>>(64-shift) }
	divisor, remainder = uint128{raised(divisor.high, divisor.low), divisor.low << shift}, uint128{raised(upper.high, upper.low), raised(upper.low, lower.high)}
	quotient.high, remainder = divideStep(remainder, raised(lower.high, lower.low), divisor)
	quotient.low, remainder = divideStep(remainder, lower.low<<shift, divisor)
	return quotient, uint128{remainder.high >> shift, remainder.high<<(64-shift) | remainder.low>>shift}
}

// divideStep is one step of long division. The divisor has its top bit set, so the leading words overestimate the digit by at most 2.
func divideStep(rest uint128, next uint64, divisor uint128) (digit uint64, remainder uint128) {
	if digit = math.MaxUint64; rest.high < divisor.high {
		digit, _ = bits.Div64(rest.high, rest.low, divisor.high)
	}
	upper, lower := divisor.mul(uint128{low: digit})
	remainder = uint128{rest.low, next}
	owed := upper.low + uint64(BoolInt(remainder.less(lower))) - rest.high
	for remainder = remainder.sub(lower); owed != 0; digit-- {
		remainder = remainder.add(divisor)
		owed -= uint64(BoolInt(remainder.less(divisor)))
	}
	return digit, remainder
}

// float takes the low word in halves, since converting it whole would branch on its top bit.
func (a uint128) float() float64 {
	return float64(a.high)*(1<<64) + (float64(uint32(a.low>>32))*(1<<32) + float64(uint32(a.low)))
}

// uint128OfFloat cuts off a float between 0 and 2^128.
func uint128OfFloat(f float64) uint128 {
	if f < 1<<63 {
		return uint128{low: uint64(int64(f))}
	}
	high := math.Floor(f / (1 << 64))
	return uint128{uint64(high), uint64(f - high*(1<<64))}
}

// sqrt256 returns the root, rounded down, of a number below 2^254 that is not zero. Newton's method falls to it from above.
func sqrt256(upper, lower uint128) uint128 {
	root := uint128OfFloat(math.Sqrt(upper.float()*(1<<128)+lower.float())*(1+1./(1<<50)) + 1)
	for {
		quotient, _ := divide256(upper, lower, root)
		if !quotient.less(root) {
			return root
		}
		root = root.add(quotient).half()
	}
}

// digits returns the number of decimal digits, which is 0 for zero.
func (a uint128) digits() int {
	length := bits.Len64(a.low)
	if a.high != 0 {
		length = 64 + bits.Len64(a.high)
	}
	fewest := length * 1233 >> 12 // times log10(2)
	return fewest + int(BoolInt(!a.less(widePow10[fewest])))
}

// digitsOf is digits for one word.
func digitsOf(n uint64) int {
	fewest := bits.Len64(n|1) * 1233 >> 12
	return fewest + int(BoolInt(n >= wordPow10[fewest&31]))
}

// appendEight appends the last count digits of a number of up to eight. It may overwrite a few bytes of dst's spare room.
func appendEight(dst []byte, n uint64, count int) []byte {
	const zeros = 0x3030303030303030
	return binary.LittleEndian.AppendUint64(dst, (spreadDigits(n)|zeros)>>(8*(8-count)&63))[:len(dst)+count]
}

// appendDigits appends a number with just count digits, which are enough for it and at most 24.
func appendDigits(dst []byte, n uint64, count int) []byte {
	if count > 16 {
		dst, n, count = appendEight(dst, n/1e16, count-16), n%1e16, 16
	}
	if count > 8 {
		dst, n, count = appendEight(dst, n/1e8, count-8), n%1e8, 8
	}
	return appendEight(dst, n, count)
}

// appendFixedPoint appends n / 10^scale, for a scale of at most 19.
func appendFixedPoint(dst []byte, n uint64, scale int) []byte {
	if scale == 0 {
		return appendDigits(dst, n, max(digitsOf(n), 1))
	}
	whole := n / widePow10[scale].low
	dst = appendDigits(dst, whole, max(digitsOf(whole), 1))
	return appendDigits(append(dst, '.'), n-whole*widePow10[scale].low, scale)
}

// spreadDigits gives each of the eight digits of a number a byte, the first the lowest. It halves all the parts at once, three times.
func spreadDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	hundreds := fours * 10486 >> 20 & 0x7f0000007f
	twos := hundreds | (fours-100*hundreds)<<16
	tens := twos * 103 >> 10 & 0x000f000f000f000f
	return tens | (twos-10*tens)<<8
}

// joinDigits is the inverse of spreadDigits, for digits in ASCII too.
func joinDigits(word uint64) uint64 {
	word &= 0x0f0f0f0f0f0f0f0f
	word = (word*10 + word>>8) & 0x00ff00ff00ff00ff
	word = (word*100 + word>>16) & 0x0000ffff0000ffff
	return (word*1e4 + word>>32) & 0xffffffff
}
