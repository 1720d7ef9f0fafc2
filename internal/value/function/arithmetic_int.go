package function

import (
	"fmt"
	"math"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	notZero := func(divisor types.Value) bool { return divisor.Int != 0 }
	divide := Vectorized(divideInts).Guarded(1, func(divisor types.Value) bool { return divisor.Int > 0 })
	divide.Trend = func(position int, args []types.Value) Trend {
		switch {
		case position != 0:
			return Erratic
		case args[1].Int > 0:
			return Rising
		}
		return Monotone
	}
	for left := range strings.FieldsSeq(IntegerTypes) {
		for right := range strings.FieldsSeq(IntegerTypes) {
			operands := fmt.Sprintf("(%s, %s) %s", left, right, max(left, right))
			Define("+"+operands, intOperator(addInts).AsMonotone().AsOneToOne().adding(1, 1))
			Define("-"+operands, intOperator(subtractInts).AsMonotone().AsOneToOne().adding(1, -1))
			Define("*"+operands, intOperator(multiplyInts).AsMonotone())
			Define("/"+operands, divide)
		}
	}
	DefineFor(IntegerTypes, "% mod($, $) $", Vectorized(remainderInts).Guarded(1, notZero))
	DefineFor(IntegerTypes+" float4 float8 numeric", "+($) $", Vectorized(identity).AsInfallible().AsMonotone())
	DefineFor(IntegerTypes, "-($) $", signChange(func(i int64) int64 { return -i }).AsMonotone().AsOneToOne())
	DefineFor(IntegerTypes, "@ abs($) $", signChange(func(i int64) int64 { return max(i, -i) }))

	DefineFor(IntegerTypes, "&($, $) $", Pure2(func(a, b int64) int64 { return a & b }))
	DefineFor(IntegerTypes, "|($, $) $", Pure2(func(a, b int64) int64 { return a | b }))
	DefineFor(IntegerTypes, "#($, $) $", Pure2(func(a, b int64) int64 { return a ^ b }))
	DefineFor(IntegerTypes, "~($) $", Pure1(func(i int64) int64 { return ^i }))
	// The count wraps at the width of the register in which PostgreSQL shifts.
	Define("<<(int2, int4) int2", Pure2(func(i, n int64) int64 { return int64(int16(i << (n & 31))) }))
	Define("<<(int4, int4) int4", Pure2(func(i, n int64) int64 { return int64(int32(i << (n & 31))) }))
	Define("<<(int8, int4) int8", Pure2(func(i, n int64) int64 { return i << (n & 63) }))
	DefineFor("int2 int4", ">>($, int4) $", Pure2(func(i, n int64) int64 { return i >> (n & 31) }))
	Define(">>(int8, int4) int8", Pure2(func(i, n int64) int64 { return i >> (n & 63) }))
}

func identity(args []*vector.Vector, _ int, out *vector.Vector) error {
	out.Append(args[0])
	return nil
}

// intOperator is the body of a loop that reports whether all its results fit an int64.
func intOperator(loop func(out, a, b []int64) bool) Function {
	return Vectorized(func(args []*vector.Vector, rows int, out *vector.Vector) error {
		out.Resize(rows)
		if !loop(out.Ints, args[0].Ints, args[1].Ints) {
			return ErrOutOfRange(out.Type)
		}
		return CheckWidth(out)
	})
}

func addInts(out, a, b []int64) bool {
	a, b = a[:len(out)], b[:len(out)]
	var overflow int64
	for i := range out {
		sum := a[i] + b[i]
		overflow |= (sum ^ a[i]) & (sum ^ b[i])
		out[i] = sum
	}
	return overflow >= 0
}

func subtractInts(out, a, b []int64) bool {
	a, b = a[:len(out)], b[:len(out)]
	var overflow int64
	for i := range out {
		difference := a[i] - b[i]
		overflow |= (a[i] ^ b[i]) & (a[i] ^ difference)
		out[i] = difference
	}
	return overflow >= 0
}

func multiplyInts(out, a, b []int64) bool {
	a, b = a[:len(out)], b[:len(out)]
	// A product that wraps is taken again, with a check. One of factors below 2^31 cannot, and few are larger.
	for i := range out {
		x, y := a[i], b[i]
		out[i] = x * y
		if uint64((x+1<<31)|(y+1<<31))>>32 != 0 {
			if _, fits := types.MulInt64(x, y); !fits {
				return false
			}
		}
	}
	return true
}

func divideInts(args []*vector.Vector, rows int, out *vector.Vector) error {
	out.Resize(rows)
	quotients, a, b := out.Ints, args[0].Ints[:rows], args[1].Ints[:rows]
	for i := range quotients {
		switch x, y := a[i], b[i]; {
		case y == 0:
			return types.ErrDivisionByZero
		case uint64(x|y)>>32 == 0: // several times faster on older processors
			quotients[i] = int64(uint32(x) / uint32(y))
		case y == -1 && x == math.MinInt64:
			return ErrOutOfRange(out.Type)
		default:
			quotients[i] = x / y
		}
	}
	return CheckWidth(out)
}

func remainderInts(args []*vector.Vector, rows int, out *vector.Vector) error {
	out.Resize(rows)
	remainders, a, b := out.Ints, args[0].Ints[:rows], args[1].Ints[:rows]
	for i := range remainders {
		switch x, y := a[i], b[i]; {
		case y == 0:
			return types.ErrDivisionByZero
		case uint64(x|y)>>32 == 0:
			remainders[i] = int64(uint32(x) % uint32(y))
		default:
			remainders[i] = x % y
		}
	}
	return nil
}

func signChange(change func(int64) int64) Function {
	return Vectorized(func(args []*vector.Vector, rows int, out *vector.Vector) error {
		out.Resize(rows)
		for i, value := range args[0].Ints {
			if value == math.MinInt64 {
				return ErrOutOfRange(out.Type)
			}
			out.Ints[i] = change(value)
		}
		return CheckWidth(out)
	})
}
