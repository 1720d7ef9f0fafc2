package cast

import (
	"math"
	"strconv"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	define("int2", "int4 int8", Implicit, relabel)
	define("int4", "int8", Implicit, relabel)
	define("int4 int8", "int2", Assignment, function.Vectorized(narrowInts))
	define("int8", "int4", Assignment, function.Vectorized(narrowInts))
	define(function.IntegerTypes, "numeric", Implicit, function.Vectorized(intsToNumeric).AsInfallible())
	define(function.IntegerTypes, "float8", Implicit, function.Vectorized(intsToFloat8).AsInfallible())
	define(function.IntegerTypes, "float4", Implicit, function.Pure1(func(i int64) float64 { return float64(float32(i)) }))

	define("float4", "float8", Implicit, relabel)
	define("float8", "float4", Assignment, function.Checked1(toFloat4))
	define("float4 float8", function.IntegerTypes, Assignment, function.Vectorized(floatsToInts))
	define("float4", "numeric", Assignment, floatsToNumerics(6))
	define("float8", "numeric", Assignment, floatsToNumerics(15))

	define("numeric", function.IntegerTypes, Assignment, function.Vectorized(numericsToInts).TakingWide())
	define("numeric", "float4 float8", Implicit, function.Vectorized(numericsToFloats).TakingWide())

	define("bool", "int4", Explicit, relabel)
	define("int4", "bool", Explicit, function.Pure1(func(i int64) bool { return i != 0 }))

	define("int2 int4", "oid "+types.ObjectTypes, Implicit, function.Pure1(func(i int64) int64 { return int64(uint32(i)) }))
	define("int8", "oid "+types.ObjectTypes, Implicit, function.Checked1(func(i int64) (int64, error) {
		if i != int64(uint32(i)) {
			return 0, pgerr.New(pgerr.NumericValueOutOfRange, "OID out of range")
		}
		return i, nil
	}))
	define("regproc", "regprocedure", Implicit, relabel)
	define("regprocedure", "regproc", Implicit, relabel)
	define("oid", types.ObjectTypes, Implicit, relabel)
	define(types.ObjectTypes, "oid", Implicit, relabel)
	define("oid "+types.ObjectTypes, "int8", Assignment, relabel)
	define("oid "+types.ObjectTypes, "int4", Assignment, function.Pure1(func(i int64) int64 { return int64(int32(i)) }))
}

func narrowInts(args []*vector.Vector, _ int, out *vector.Vector) error {
	out.Ints = append(out.Ints, args[0].Ints...)
	return function.CheckWidth(out)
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
	return single, function.CheckFloat(single, math.IsInf(f, 0), f == 0)
}

func floatsToInts(args []*vector.Vector, rows int, out *vector.Vector) error {
	out.Resize(rows)
	for i, f := range args[0].Floats {
		if f = math.RoundToEven(f); !(f >= -1<<63 && f < 1<<63) {
			return function.ErrOutOfRange(out.Type)
		}
		out.Ints[i] = int64(f)
	}
	return function.CheckWidth(out)
}

func floatsToNumerics(digits int) function.Function {
	return function.Vectorized(func(args []*vector.Vector, _ int, out *vector.Vector) error {
		for _, f := range args[0].Floats {
			if w, ok := types.FloatToWide(f, digits); ok {
				out.AppendWide(w)
			} else {
				out.AppendValue(types.BytesValue(types.FloatToNumeric(f, digits)))
			}
		}
		return nil
	}).AsInfallible()
}

// scaledAt returns a numeric rounded to a scale, if it is then a scaled integer.
func scaledAt(v *vector.Vector, row, scale int) (int64, bool) {
	if v.IsScaled() {
		return types.Rescale(v.Ints[row], v.Scale, scale)
	}
	w, parsed := v.Wide(row)
	w, rounded := w.Round(scale)
	unscaled, fits := w.Scaled()
	return unscaled, parsed && rounded && fits
}

func numericsToInts(args []*vector.Vector, rows int, out *vector.Vector) (err error) {
	out.Resize(rows)
	for row := range rows {
		if whole, ok := scaledAt(args[0], row, 0); ok {
			out.Ints[row] = whole
		} else if out.Ints[row], err = numericToInt(args[0].Value(row).Bytes, out.Type); err != nil {
			return err
		}
	}
	return function.CheckWidth(out)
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
		return 0, function.ErrOutOfRange(t)
	}
	return whole.Int64(), nil
}

func numericsToFloats(args []*vector.Vector, rows int, out *vector.Vector) error {
	out.Resize(rows)
	numerics, floats := args[0], out.Floats
	// Division rounds correctly when both operands are exact, as every power of ten up to 10^22 is.
	if numerics.IsScaled() && out.Type.Base == types.Float8OID && function.Magnitudes(numerics.Ints)>>53 == 0 {
		divisor := float64(types.Pow10[numerics.Scale])
		for i, unscaled := range numerics.Ints[:len(floats)] {
			floats[i] = float64(unscaled) / divisor
		}
		return nil
	}
	bits := int(function.IntegerBits(out.Type))
	var buffer vector.NumericBuffer
	for row := range floats {
		numeric := numerics.NumericText(row, &buffer)
		f, err := strconv.ParseFloat(string(numeric), bits)
		if err != nil || f == 0 && types.NumericSign(string(numeric)) != 0 {
			return pgerr.New(pgerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, string(numeric), out.Type)
		}
		floats[row] = f
	}
	return nil
}
