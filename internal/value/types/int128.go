package types

import (
	"math/big"
	"math/bits"
)

// Int128 is a signed integer wide enough for any sum of int64s. Its arithmetic wraps.
type Int128 struct {
	High int64
	Low  uint64
}

// Int128Of widens i.
func Int128Of(i int64) Int128 { return Int128{High: i >> 63, Low: uint64(i)} }

// Mul128 returns the full product of a and b.
func Mul128(a, b int64) Int128 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return Int128{High: int64(high) - (a>>63)&b - (b>>63)&a, Low: low}
}

// Add returns a+b.
func (a Int128) Add(b Int128) Int128 {
	low, carry := bits.Add64(a.Low, b.Low, 0)
	high, _ := bits.Add64(uint64(a.High), uint64(b.High), carry)
	return Int128{High: int64(high), Low: low}
}

// AddInt64 returns a+i.
func (a Int128) AddInt64(i int64) Int128 { return a.Add(Int128Of(i)) }

// Neg returns -a.
func (a Int128) Neg() Int128 { return Int128{High: ^a.High, Low: ^a.Low}.AddInt64(1) }

// Int64 returns a, and whether it fits.
func (a Int128) Int64() (int64, bool) { return int64(a.Low), a.High == int64(a.Low)>>63 }

// Big returns a as a big integer.
func (a Int128) Big() *big.Int {
	n := big.NewInt(a.High)
	return n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(a.Low))
}

// AppendScaled appends the numeric text of a / 10^scale.
func (a Int128) AppendScaled(dst []byte, scale int) []byte {
	if narrow, ok := a.Int64(); ok {
		return AppendScaled(dst, narrow, scale)
	}
	if w, ok := a.Wide(scale); ok {
		return w.Append(dst)
	}
	return append(dst, Decimal{a.Big(), scale}.String()...)
}

// AddInt64 returns a+b, and whether it fits.
func AddInt64(a, b int64) (int64, bool) {
	sum := a + b
	return sum, (a^sum)&(b^sum) >= 0
}

// SubInt64 returns a-b, and whether it fits.
func SubInt64(a, b int64) (int64, bool) {
	difference := a - b
	return difference, (a^b)&(a^difference) >= 0
}

// FloorDiv divides by a positive divisor, rounding down, so that the remainder is never negative.
func FloorDiv(n, divisor int64) (quotient, remainder int64) {
	quotient, remainder = n/divisor, n%divisor
	return quotient + remainder>>63, remainder + divisor&(remainder>>63)
}
