package function

import (
	"cmp"
	"math/bits"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Each operator tries three ways in turn: a whole batch of scaled integers, each row of up to 38 digits, and decimals of any size.

func init() {
	notZero := func(divisor types.Value) bool { return types.NumericSign(divisor.Bytes) != 0 }
	Define("+(numeric, numeric) numeric", numericOperator(scaledSum(1).batch, types.Wide.Add, types.AddNumeric).AsMonotone().asPolynomial())
	Define("-(numeric, numeric) numeric", numericOperator(scaledSum(-1).batch, types.Wide.Sub, types.SubNumeric).AsMonotone().asPolynomial())
	Define("*(numeric, numeric) numeric", numericOperator(multiplyScaledBatch, types.Wide.Mul, types.MulNumeric).AsMonotone().asPolynomial())
	// A quotient is not monotone: it is rounded at a scale that depends on the dividend.
	Define("/(numeric, numeric) numeric", numericOperator(divideScaledBatch, types.Wide.Div, types.DivNumeric).asQuotient())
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
		left, right := c.Args[0], c.Args[1]
		if batch != nil && left.IsScaled() && right.IsScaled() && batch(c.Out, left, right) {
			return nil
		}
		a, _ := left.AllWide(&c.wides[0])
		b, _ := right.AllWide(&c.wides[1])
		results := c.startNumerics(rows)
		for i := range results {
			ok := a[i].Fits() && b[i].Fits()
			if ok {
				results[i], ok = row(a[i], b[i])
			}
			if !ok {
				c.decline(i)
			}
		}
		return c.finishNumerics(func(i int) (string, error) { return exact(left.Value(i).Bytes, right.Value(i).Bytes) })
	}).TakingWide()
}

// numericFunction is numericOperator for one argument.
func numericFunction(row func(types.Wide) (types.Wide, bool), exact func(string) (string, error)) Function {
	return Batchwise(func(c *Call, rows int) error {
		values, _ := c.Args[0].AllWide(&c.wides[0])
		results := c.startNumerics(rows)
		for i, x := range values {
			ok := x.Fits()
			if ok {
				results[i], ok = row(x)
			}
			if !ok {
				c.decline(i)
			}
		}
		return c.finishNumerics(func(i int) (string, error) { return exact(c.Args[0].Value(i).Bytes) })
	}).TakingWide()
}

// startNumerics returns the results, each of which must be set or declined.
func (c *Call) startNumerics(rows int) []types.Wide {
	c.declined = c.declined[:0]
	return c.Out.ResetWide(rows)
}

func (c *Call) decline(row int) {
	c.Out.Wides[row], c.declined = types.Wide{}, append(c.declined, row)
}

// finishNumerics computes the results that were declined, which may be of any size and take long.
func (c *Call) finishNumerics(exact func(row int) (string, error)) error {
	for _, row := range c.declined {
		result, err := exact(row)
		if err == nil {
			err = cmp.Or(c.Canceled(), c.Reserve(int64(len(result))))
		}
		if err != nil {
			return err
		}
		c.Out.SetNumeric(row, result)
	}
	c.Out.Narrow()
	return nil
}

func always(f func(types.Wide) types.Wide) func(types.Wide) (types.Wide, bool) {
	return func(x types.Wide) (types.Wide, bool) { return f(x), true }
}

func infallibly(f func(string) string) func(string) (string, error) {
	return func(x string) (string, error) { return f(x), nil }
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

func divideScaledBatch(out, a, b *vector.Vector) bool {
	done := types.DivideScaled(out.ResetWide(len(a.Ints)), a.Ints, b.Ints, a.Scale, b.Scale)
	if done {
		out.Narrow()
	}
	return done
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
