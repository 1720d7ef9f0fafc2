package function

import (
	"math"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	for _, operands := range []string{"(float4, float4) float4", "(float4, float8) float8", "(float8, float4) float8", "(float8, float8) float8"} {
		for _, operator := range "+-*" {
			Define(string(operator)+operands, Vectorized(floatOperator(operator).apply).AsMonotone())
		}
		Define("/"+operands, Vectorized(floatOperator('/').apply).Trending(Monotone, 0, nil))
	}
	DefineFor("float4 float8", "-($) $", Pure1(func(f float64) float64 { return -f }).AsMonotone())
	DefineFor("float4 float8", "@ abs($) $", Pure1(math.Abs))
}

var (
	ErrFloatOverflow  = pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: overflow")
	errFloatUnderflow = pgerr.New(pgerr.NumericValueOutOfRange, "value out of range: underflow")
)

// CheckFloat refuses a result that is infinite or zero only because it does not fit.
func CheckFloat(result float64, mayBeInfinite, mayBeZero bool) error {
	switch {
	case math.IsInf(result, 0) && !mayBeInfinite:
		return ErrFloatOverflow
	case result == 0 && !mayBeZero:
		return errFloatUnderflow
	}
	return nil
}

type floatOperator rune

func (op floatOperator) apply(args []*vector.Vector, rows int, out *vector.Vector) error {
	out.Resize(rows)
	results := out.Floats
	a, b := args[0].Floats[:len(results)], args[1].Floats[:len(results)]
	switch op {
	case '+':
		for i := range results {
			results[i] = a[i] + b[i]
		}
	case '-':
		for i := range results {
			results[i] = a[i] - b[i]
		}
	case '*':
		for i := range results {
			results[i] = a[i] * b[i]
		}
	default:
		for i := range results {
			results[i] = a[i] / b[i]
		}
	}
	// A double has enough bits that rounding twice gives the result of single precision.
	if out.Type.Base == types.Float4OID {
		for i, result := range results {
			results[i] = float64(float32(result))
		}
	}
	for i, result := range results {
		if zeroOrNotFinite := math.Float64bits(result)<<1-1 >= 0x7ff<<53-1; zeroOrNotFinite {
			if err := op.check(result, a[i], b[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (op floatOperator) check(result, a, b float64) error {
	infinite := math.IsInf(a, 0) || math.IsInf(b, 0)
	switch {
	case op == '*':
		return CheckFloat(result, infinite, a == 0 || b == 0)
	case op == '/' && b == 0 && !math.IsNaN(a):
		return types.ErrDivisionByZero
	case op == '/':
		return CheckFloat(result, infinite, a == 0 || infinite)
	}
	return CheckFloat(result, infinite, true)
}
