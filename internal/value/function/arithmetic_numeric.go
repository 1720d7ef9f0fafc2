package function

import (
	"math"
	"math/bits"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Each operator tries three ways in turn: a whole batch of scaled integers, one row of them, and exact decimals.

func init() {
	notZero := func(divisor types.Value) bool { return types.NumericSign(divisor.Bytes) != 0 }
	Define("+(numeric, numeric) numeric", numericOperator(scaledSum(1).batch, scaledSum(1).row, types.AddNumeric).AsMonotone())
	Define("-(numeric, numeric) numeric", numericOperator(scaledSum(-1).batch, scaledSum(-1).row, types.SubNumeric).AsMonotone())
	Define("*(numeric, numeric) numeric", numericOperator(multiplyScaledBatch, multiplyScaled, types.MulNumeric).AsMonotone())
	// A quotient is not monotone: it is rounded at a scale that depends on the dividend.
	Define("/(numeric, numeric) numeric", numericOperator(nil, divideScaled, types.DivNumeric))
	Define("% mod(numeric, numeric) numeric", numericOperator(nil, remainderScaled, remainderNumeric).Guarded(1, notZero))
	Define("-(numeric) numeric", numericSignChange(func(i int64) int64 { return -i }, types.NegateNumeric).AsMonotone())
	Define("@ abs(numeric) numeric", numericSignChange(func(i int64) int64 { return max(i, -i) }, absNumeric))
}

func absNumeric(numeric string) string { return strings.TrimPrefix(numeric, "-") }

// scaled is the numeric unscaled / 10^scale.
type scaled struct {
	unscaled int64
	scale    int
}

// ScaledAt returns an entry of a numeric vector as a scaled integer, if it is one.
func ScaledAt(v *vector.Vector, row int) (unscaled int64, scale int, ok bool) {
	if v.Kind == types.Int {
		return v.Ints[row], v.Scale, true
	}
	return types.ParseScaled(v.Bytes(row))
}

func numericOperator(
	batch func(out, a, b *vector.Vector) bool,
	row func(out *vector.Vector, a, b scaled) bool,
	exact func(a, b string) (string, error),
) Function {
	return Batchwise(func(c *Call, rows int) error {
		left, right, out := c.Args[0], c.Args[1], c.Out
		if batch != nil && left.IsScaled() && right.IsScaled() {
			if batch(out, left, right) {
				return nil
			}
			out.Reset(out.Type)
		}
		for i := range rows {
			a, aScale, aOK := ScaledAt(left, i)
			b, bScale, bOK := ScaledAt(right, i)
			if aOK && bOK && a != math.MinInt64 && b != math.MinInt64 && row(out, scaled{a, aScale}, scaled{b, bScale}) {
				continue
			}
			result, err := exact(left.Value(i).Bytes, right.Value(i).Bytes)
			if err == nil {
				err = c.Canceled()
			}
			if err == nil {
				err = c.Reserve(int64(len(result)))
			}
			if err != nil {
				return err
			}
			out.AppendValue(types.BytesValue(result))
		}
		return nil
	})
}

// productFits reports whether the product of values with the given magnitudes is at most 2^61, so two can be added.
func productFits(a, b int64) bool { return bits.Len64(uint64(a))+bits.Len64(uint64(b)) <= 61 }

// scaledSum is the sign of the second operand.
type scaledSum int64

func (sign scaledSum) batch(out, a, b *vector.Vector) bool {
	scale := max(a.Scale, b.Scale)
	out.ResetScaled(out.Type, scale)
	out.Resize(len(a.Ints))
	aFactor, bFactor := types.Pow10[scale-a.Scale], types.Pow10[scale-b.Scale]
	var aBits, bBits int64
	switch {
	case a.Constant:
		aBits, bBits = Magnitudes(a.Ints[:1]), multiplyAdd(out.Ints, b.Ints, int64(sign)*bFactor, a.Ints[0]*aFactor)
	case b.Constant:
		aBits, bBits = multiplyAdd(out.Ints, a.Ints, aFactor, int64(sign)*bFactor*b.Ints[0]), Magnitudes(b.Ints[:1])
	default:
		aBits, bBits = weightedSum(out.Ints, a.Ints, b.Ints, aFactor, int64(sign)*bFactor)
	}
	return productFits(aBits, aFactor) && productFits(bBits, bFactor)
}

// multiplyAdd sets out to values*factor + term, which may wrap, and returns the magnitudes of the values.
func multiplyAdd(out, values []int64, factor, term int64) (all int64) {
	values = values[:len(out)]
	for i, value := range values {
		out[i] = value*factor + term
		all |= value ^ value>>63
	}
	return all
}

func weightedSum(out, a, b []int64, aFactor, bFactor int64) (aBits, bBits int64) {
	a, b = a[:len(out)], b[:len(out)]
	for i := range out {
		x, y := a[i], b[i]
		out[i] = x*aFactor + y*bFactor
		aBits, bBits = aBits|(x^x>>63), bBits|(y^y>>63)
	}
	return aBits, bBits
}

// aligned returns both operands at the larger of their scales, if they fit.
func aligned(a, b scaled) (x, y int64, scale int, ok bool) {
	scale = max(a.scale, b.scale)
	x, xFits := types.Rescale(a.unscaled, a.scale, scale)
	y, yFits := types.Rescale(b.unscaled, b.scale, scale)
	return x, y, scale, xFits && yFits
}

func (sign scaledSum) row(out *vector.Vector, a, b scaled) bool {
	x, y, scale, ok := aligned(a, scaled{int64(sign) * b.unscaled, b.scale})
	sum, fits := types.AddInt64(x, y)
	if ok && fits {
		out.AppendScaled(sum, scale)
	}
	return ok && fits
}

func multiplyScaledBatch(out, a, b *vector.Vector) bool {
	if a.Scale+b.Scale > types.MaxScale {
		return false
	}
	out.ResetScaled(out.Type, a.Scale+b.Scale)
	out.Resize(len(a.Ints))
	return multiplyInts(out.Ints, a.Ints, b.Ints)
}

func multiplyScaled(out *vector.Vector, a, b scaled) bool {
	appendWide(out, types.Mul128(a.unscaled, b.unscaled), a.scale+b.scale)
	return true
}

// appendWide appends the numeric unscaled / 10^scale.
func appendWide(out *vector.Vector, unscaled types.Int128, scale int) {
	if narrow, fits := unscaled.Int64(); fits && scale <= types.MaxScale {
		out.AppendScaled(narrow, scale)
		return
	}
	out.Widen()
	out.AppendBuilt(unscaled.AppendScaled(out.Data, scale))
}

func divideScaled(out *vector.Vector, a, b scaled) bool {
	if b.unscaled == 0 {
		return false
	}
	scale := types.DivisionScale(types.ScaledMagnitude(a.unscaled, a.scale), types.ScaledMagnitude(b.unscaled, b.scale))
	shift := scale + b.scale - a.scale
	if shift > 2*types.MaxScale {
		return false
	}
	dividend, fits := types.MulInt64(max(a.unscaled, -a.unscaled), types.Pow10[max(shift-types.MaxScale, 0)])
	if !fits {
		return false
	}
	divisor := max(b.unscaled, -b.unscaled)
	wide := types.Mul128(dividend, types.Pow10[min(shift, types.MaxScale)]).AddInt64(divisor / 2)
	quotient := types.Int128{High: wide.High / divisor}
	quotient.Low, _ = bits.Div64(uint64(wide.High%divisor), wide.Low, uint64(divisor))
	if a.unscaled^b.unscaled < 0 {
		quotient = quotient.Neg()
	}
	appendWide(out, quotient, scale)
	return true
}

func remainderScaled(out *vector.Vector, a, b scaled) bool {
	x, y, scale, ok := aligned(a, b)
	if ok = ok && y != 0; ok {
		out.AppendScaled(x%y, scale)
	}
	return ok
}

func remainderNumeric(a, b string) (string, error) {
	switch {
	case a == types.NumericNaN || b == types.NumericNaN:
		return types.NumericNaN, nil
	case types.NumericSign(b) == 0:
		return "", types.ErrDivisionByZero
	case !types.IsFiniteNumeric(a):
		return types.NumericNaN, nil
	case !types.IsFiniteNumeric(b):
		return a, nil
	}
	return remainderDecimal(types.DecimalOf(a), types.DecimalOf(b)).String(), nil
}

func remainderDecimal(a, b types.Decimal) types.Decimal { return a.Sub(a.Quo(b, 0).Mul(b)) }

func numericSignChange(change func(int64) int64, exact func(string) string) Function {
	return Vectorized(func(args []*vector.Vector, rows int, out *vector.Vector) error {
		for row := range rows {
			if unscaled, scale, ok := ScaledAt(args[0], row); ok && unscaled != math.MinInt64 {
				out.AppendScaled(change(unscaled), scale)
			} else {
				out.AppendValue(types.BytesValue(exact(args[0].Value(row).Bytes)))
			}
		}
		return nil
	}).AsInfallible()
}
