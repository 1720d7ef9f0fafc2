package function

import (
	"cmp"
	"math/bits"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Each operator tries three ways in turn: a whole batch of scaled integers, one row of up to 38 digits, and decimals of any size.

func init() {
	notZero := func(divisor types.Value) bool { return types.NumericSign(divisor.Bytes) != 0 }
	Define("+(numeric, numeric) numeric", numericOperator(scaledSum(1).batch, types.Wide.Add, types.AddNumeric).AsMonotone().asPolynomial())
	Define("-(numeric, numeric) numeric", numericOperator(scaledSum(-1).batch, types.Wide.Sub, types.SubNumeric).AsMonotone().asPolynomial())
	Define("*(numeric, numeric) numeric", numericOperator(multiplyScaledBatch, types.Wide.Mul, types.MulNumeric).AsMonotone().asPolynomial())
	// A quotient is not monotone: it is rounded at a scale that depends on the dividend.
	Define("/(numeric, numeric) numeric", numericOperator(nil, types.Wide.Div, types.DivNumeric).asQuotient())
	Define("% mod(numeric, numeric) numeric", numericOperator(nil, types.Wide.Rem, remainderNumeric).Guarded(1, notZero))
	Define("-(numeric) numeric", numericFunction(always(types.Wide.Neg), infallibly(types.NegateNumeric)).AsInfallible().AsMonotone().asPolynomial())
	Define("@ abs(numeric) numeric", numericFunction(always(types.Wide.Abs), infallibly(absNumeric)).AsInfallible())
}

func absNumeric(numeric string) string { return strings.TrimPrefix(numeric, "-") }

func numericOperator(
	batch func(out, a, b *vector.Vector) bool,
	row func(a, b types.Wide) (types.Wide, bool),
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
			a, aOK := left.Wide(i)
			if b, bOK := right.Wide(i); aOK && bOK {
				if result, ok := row(a, b); ok {
					out.AppendWide(result)
					continue
				}
			}
			if err := c.appendNumeric(exact(left.Value(i).Bytes, right.Value(i).Bytes)); err != nil {
				return err
			}
		}
		return nil
	})
}

// numericFunction is numericOperator for one argument.
func numericFunction(row func(types.Wide) (types.Wide, bool), exact func(string) (string, error)) Function {
	return Batchwise(func(c *Call, rows int) error {
		for i := range rows {
			if x, ok := c.Args[0].Wide(i); ok {
				if result, ok := row(x); ok {
					c.Out.AppendWide(result)
					continue
				}
			}
			if err := c.appendNumeric(exact(c.Args[0].Value(i).Bytes)); err != nil {
				return err
			}
		}
		return nil
	})
}

func always(f func(types.Wide) types.Wide) func(types.Wide) (types.Wide, bool) {
	return func(x types.Wide) (types.Wide, bool) { return f(x), true }
}

func infallibly(f func(string) string) func(string) (string, error) {
	return func(x string) (string, error) { return f(x), nil }
}

// appendNumeric takes a result of any size, which may have taken long.
func (c *Call) appendNumeric(result string, err error) error {
	if err == nil {
		err = cmp.Or(c.Canceled(), c.Reserve(int64(len(result))))
	}
	if err == nil {
		c.Out.AppendValue(types.BytesValue(result))
	}
	return err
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

func multiplyScaledBatch(out, a, b *vector.Vector) bool {
	if a.Scale+b.Scale > types.MaxScale {
		return false
	}
	out.ResetScaled(out.Type, a.Scale+b.Scale)
	out.Resize(len(a.Ints))
	return multiplyInts(out.Ints, a.Ints, b.Ints)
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
