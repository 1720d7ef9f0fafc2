package function

import (
	"math"
	"strconv"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	integerTypes = "int2 int4 int8"
	objectTypes  = "regproc regclass regtype regnamespace regrole"
)

func init() {
	defineCast("int2", "int4 int8", Implicit, relabel)
	defineCast("int4", "int8", Implicit, relabel)
	defineCast("int4 int8", "int2", Assignment, vectorized(narrowInts))
	defineCast("int8", "int4", Assignment, vectorized(narrowInts))
	defineCast(integerTypes, "numeric", Implicit, vectorized(intsToNumeric).infallible())
	defineCast(integerTypes, "float8", Implicit, vectorized(intsToFloat8).infallible())
	defineCast(integerTypes, "float4", Implicit, pure1(func(i int64) float64 { return float64(float32(i)) }))

	defineCast("float4", "float8", Implicit, relabel)
	defineCast("float8", "float4", Assignment, checked1(toFloat4))
	defineCast("float4 float8", integerTypes, Assignment, vectorized(floatsToInts))
	defineCast("float4", "numeric", Assignment, pure1(func(f float64) string { return types.FloatToNumeric(f, 6) }))
	defineCast("float8", "numeric", Assignment, pure1(func(f float64) string { return types.FloatToNumeric(f, 15) }))

	defineCast("numeric", integerTypes, Assignment, vectorized(numericsToInts))
	defineCast("numeric", "float4 float8", Implicit, vectorized(numericsToFloats))

	defineCast("bool", "int4", Explicit, relabel)
	defineCast("int4", "bool", Explicit, pure1(func(i int64) bool { return i != 0 }))

	defineCast("int2 int4", "oid "+objectTypes, Implicit, pure1(func(i int64) int64 { return int64(uint32(i)) }))
	defineCast("int8", "oid "+objectTypes, Implicit, checked1(func(i int64) (int64, error) {
		if i != int64(uint32(i)) {
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "OID out of range")
		}
		return i, nil
	}))
	defineCast("oid", objectTypes, Implicit, relabel)
	defineCast(objectTypes, "oid", Implicit, relabel)
	defineCast("oid "+objectTypes, "int8", Assignment, relabel)
	defineCast("oid "+objectTypes, "int4", Assignment, pure1(func(i int64) int64 { return int64(int32(i)) }))
}

func errOutOfRange(t types.Type) error {
	return pgerr.New(pgerr.NumericValueOutOfRange, "%s out of range", t)
}

func integerBits(t types.Type) uint { return 8 * uint(t.Info().Length) }

// checkWidth refuses a vector of integers unless they all fit its type.
func checkWidth(v *vector.Vector) error {
	if v.Type.Base != types.Int8OID && magnitudes(v.Ints)>>(integerBits(v.Type)-1) != 0 {
		return errOutOfRange(v.Type)
	}
	return nil
}

// magnitudes returns a number whose bits are enough for each of the values, apart from the sign.
func magnitudes(values []int64) (all int64) {
	for _, value := range values {
		all |= value ^ value>>63
	}
	return all
}

func narrowInts(args []*vector.Vector, _ int, out *vector.Vector) error {
	out.Ints = append(out.Ints, args[0].Ints...)
	return checkWidth(out)
}

func intsToNumeric(args []*vector.Vector, _ int, out *vector.Vector) error {
	out.ResetScaled(out.Type, 0)
	out.Ints, out.Constant = append(out.Ints, args[0].Ints...), args[0].Constant
	return nil
}

func intsToFloat8(args []*vector.Vector, rows int, out *vector.Vector) error {
	out.Resize(rows)
	floats := out.Floats
	for i, value := range args[0].Ints[:len(floats)] {
		floats[i] = float64(value)
	}
	return nil
}

func toFloat4(f float64) (float64, error) {
	single := float64(float32(f))
	return single, checkFloat(single, math.IsInf(f, 0), f == 0)
}

func floatsToInts(args []*vector.Vector, rows int, out *vector.Vector) error {
	out.Resize(rows)
	for i, f := range args[0].Floats {
		if f = math.RoundToEven(f); !(f >= -1<<63 && f < 1<<63) {
			return errOutOfRange(out.Type)
		}
		out.Ints[i] = int64(f)
	}
	return checkWidth(out)
}

func numericsToInts(args []*vector.Vector, rows int, out *vector.Vector) (err error) {
	out.Resize(rows)
	for row := range rows {
		if unscaled, scale, ok := scaledAt(args[0], row); ok {
			out.Ints[row], _ = types.Rescale(unscaled, scale, 0)
		} else if out.Ints[row], err = numericToInt(string(args[0].Bytes(row)), out.Type); err != nil {
			return err
		}
	}
	return checkWidth(out)
}

// numericToInt rounds a numeric to an int64. Its errors name the type t.
func numericToInt(numeric string, t types.Type) (int64, error) {
	switch {
	case numeric == types.NumericNaN:
		return 0, pgerr.New(pgerr.FeatureNotSupported, "cannot convert NaN to %s", t)
	case !types.IsFiniteNumeric(numeric):
		return 0, pgerr.New(pgerr.FeatureNotSupported, "cannot convert infinity to %s", t)
	}
	whole := types.DecimalOf(numeric).Round(0).Unscaled
	if !whole.IsInt64() {
		return 0, errOutOfRange(t)
	}
	return whole.Int64(), nil
}

func numericsToFloats(args []*vector.Vector, rows int, out *vector.Vector) error {
	out.Resize(rows)
	numerics, floats := args[0], out.Floats
	// Division rounds correctly when both operands are exact, as every power of ten up to 10^22 is.
	if numerics.IsScaled() && out.Type.Base == types.Float8OID && magnitudes(numerics.Ints)>>53 == 0 {
		divisor := float64(types.Pow10[numerics.Scale])
		for i, unscaled := range numerics.Ints[:len(floats)] {
			floats[i] = float64(unscaled) / divisor
		}
		return nil
	}
	bits := int(integerBits(out.Type))
	for row := range floats {
		numeric := numerics.Value(row).Bytes
		f, err := strconv.ParseFloat(numeric, bits)
		if err != nil || f == 0 && types.NumericSign(numeric) != 0 {
			return pgerr.New(pgerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, numeric, out.Type)
		}
		floats[row] = f
	}
	return nil
}
