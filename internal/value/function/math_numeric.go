package function

import (
	"math/big"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	round, trunc := rounding(types.ToNearest, types.Decimal.Round), rounding(types.TowardZero, types.Decimal.Trunc)
	Define("round(numeric) numeric infallible", round)
	Define("round(numeric, int4) numeric", round.Guarded(1, func(scale types.Value) bool { return scale.Int >= 0 }))
	Define("trunc(numeric) numeric infallible", trunc)
	Define("trunc(numeric, int4) numeric infallible", trunc)
	Define("floor(numeric) numeric infallible", rounding(types.Downward, floorDecimal))
	Define("ceil ceiling(numeric) numeric infallible", rounding(types.Upward, ceilDecimal))

	Define("sign(numeric) numeric", Pure1(func(numeric string) string {
		return types.FloatToNumeric(max(-1, min(1, types.NumericSign(numeric))), 1)
	}))
	Define("trim_scale(numeric) numeric", Pure1(trimScale))
	Define("scale(numeric) int4", Pure1(scaleOf))
	Define("min_scale(numeric) int4", Pure1(func(numeric string) types.Value { return scaleOf(trimScale(numeric)) }))
	Define("div(numeric, numeric) numeric", Checked2(func(a, b string) (string, error) {
		if !types.IsFiniteNumeric(a) || !types.IsFiniteNumeric(b) || types.NumericSign(b) == 0 {
			return types.DivNumeric(a, b)
		}
		return types.DecimalOf(a).Quo(types.DecimalOf(b), 0).Numeric()
	}))
	Define("gcd(numeric, numeric) numeric", onCommonScale(func(a, b *big.Int) *big.Int { return new(big.Int).GCD(nil, nil, a, b) }))
	Define("lcm(numeric, numeric) numeric", onCommonScale(leastCommonMultiple))
	Define("factorial(int8) numeric", Checked1(factorial))
	Define("width_bucket(numeric, numeric, numeric, int4) int4", Lift4(numericBucket))
}

func floorDecimal(d types.Decimal, scale int) types.Decimal {
	cut := d.Trunc(scale)
	if cut.Compare(d) > 0 {
		return cut.Sub(types.Decimal{Unscaled: big.NewInt(1), Scale: scale})
	}
	return cut
}

func ceilDecimal(d types.Decimal, scale int) types.Decimal { return floorDecimal(d.Neg(), scale).Neg() }

// rounding is the body of a function that brings a numeric to the scale in its second argument, or to 0.
func rounding(mode types.Rounding, exact func(types.Decimal, int) types.Decimal) Function {
	return Batchwise(func(c *Call, rows int) error {
		scale := func(row int) int {
			if len(c.Args) == 1 {
				return 0
			}
			return int(max(-types.MaxNumericDigits-1, min(c.Args[1].Ints[row], types.MaxNumericScale)))
		}
		values, _ := c.Args[0].AllWide(&c.wides[0])
		results := c.startNumerics(rows)
		for row, x := range values {
			to := scale(row)
			ok := x.Fits() && to >= 0 && to <= maxWideRounding
			if ok {
				results[row], ok = x.At(to, mode)
			}
			if !ok {
				c.decline(row)
			}
		}
		return c.finishNumerics(func(row int) (string, error) {
			numeric := c.Args[0].Value(row).Bytes
			if !types.IsFiniteNumeric(numeric) {
				return numeric, nil
			}
			return exact(types.DecimalOf(numeric), scale(row)).Numeric()
		})
	}).AsRising().TakingWide()
}

// maxWideRounding leaves to decimals, whose text the budget sees, a zero that is padded to a great length.
const maxWideRounding = 64

func trimScale(numeric string) string {
	if !strings.Contains(numeric, ".") {
		return numeric
	}
	return strings.TrimSuffix(strings.TrimRight(numeric, "0"), ".")
}

func scaleOf(numeric string) types.Value {
	_, fraction, _ := strings.Cut(numeric, ".")
	if !types.IsFiniteNumeric(numeric) {
		return types.Null
	}
	return types.IntValue(int64(len(fraction)))
}

func onCommonScale(combine func(a, b *big.Int) *big.Int) Function {
	return Checked2(func(left, right string) (string, error) {
		if !types.IsFiniteNumeric(left) || !types.IsFiniteNumeric(right) {
			return types.NumericNaN, nil
		}
		a, b := types.DecimalOf(left), types.DecimalOf(right)
		scale := max(a.Scale, b.Scale)
		return types.Decimal{Unscaled: combine(a.Trunc(scale).Unscaled, b.Trunc(scale).Unscaled), Scale: scale}.Numeric()
	})
}

func factorial(n int64) (string, error) {
	const largest = 32177
	switch {
	case n < 0:
		return "", errNumericRange("factorial of a negative number is undefined")
	case n > largest:
		return "", types.ErrNumericOverflow
	}
	return new(big.Int).MulRange(1, n).String(), nil
}

func numericBucket(c *Call, operand, from, to string, count int64) (int64, error) {
	compare := func(a, b string) int { return types.Compare(types.Numeric, types.BytesValue(a), types.BytesValue(b)) }
	direction := compare(to, from)
	switch err := checkBucket(types.NumericSign(operand), types.NumericSign(from), types.NumericSign(to), direction == 0, count); {
	case err != nil:
		return 0, err
	case compare(operand, from) == -direction:
		return 0, nil
	case compare(operand, to) != -direction:
		return fittedInt(c, big.NewInt(count+1))
	}
	start := types.DecimalOf(from)
	return types.DecimalOf(operand).Sub(start).Mul(types.DecimalOfInt(count)).Quo(types.DecimalOf(to).Sub(start), 0).Unscaled.Int64() + 1, nil
}
