package shred

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// These functions give back, from leaves, what an operator would have given from the document. A Float comes with its Scale.
var (
	// AsJSON takes a String, an Integer, a Float or a Bool.
	AsJSON = restoring("to_jsonb", func(out *vector.Vector, args []*vector.Vector, row int) {
		var number [maxFractionBytes]byte
		switch v := args[0]; {
		case v.Kind == types.Bytes:
			out.Expect(v.Spans[row].Len())
			out.AppendBuilt(jsonb.AppendString(out.Data, v.Bytes(row)))
		case v.Type.Base == types.BoolOID:
			out.AppendBytes(jsonb.BoolValue(v.Ints[row] != 0))
		default:
			out.AppendBuilt(jsonb.AppendNumber(out.Data, appendNumber(number[:0], args, row)))
		}
	})
	// AsText takes an Integer or a Float.
	AsText = restoring("text", func(out *vector.Vector, args []*vector.Vector, row int) {
		out.AppendBuilt(appendNumber(out.Data, args, row))
	})
	// AsNumeric takes a Float or an Integer, and a scale above zero that is no less than its own.
	AsNumeric = function.Vectorized(numbersToNumerics).AsInfallible().Named("numeric")
	// TypeName takes a Kind, and gives what jsonb_typeof does.
	TypeName = restoring("jsonb_typeof", func(out *vector.Vector, args []*vector.Vector, row int) {
		out.AppendString(Class(args[0].Ints[row]).Kind().String())
	})
)

func restoring(name string, appendRow func(out *vector.Vector, args []*vector.Vector, row int)) *function.Function {
	return function.Batchwise(func(c *function.Call, rows int) error {
		for row := range rows {
			if appendRow(c.Out, c.Args, row); c.IsFull(c.Out, rows) {
				return function.ErrBatchFull
			}
		}
		return nil
	}).AsInfallible().Named(name)
}

func appendNumber(dst []byte, args []*vector.Vector, row int) []byte {
	if args[0].Kind == types.Int {
		return strconv.AppendInt(dst, args[0].Ints[row], 10)
	}
	return appendFraction(dst, args[0].Floats[row], int(args[1].Ints[row]))
}

func numbersToNumerics(args []*vector.Vector, rows int, out *vector.Vector) error {
	if scaleAll(args[0], args[1].Ints[:rows], out) {
		return nil
	}
	out.Reset(out.Type)
	for row := range rows {
		scale := int(args[1].Ints[row])
		if args[0].Kind == types.Float {
			out.AppendBuilt(appendFraction(out.Data, args[0].Floats[row], scale))
		} else {
			out.AppendBuilt(append(strconv.AppendInt(out.Data, args[0].Ints[row], 10), "."+strings.Repeat("0", scale)...))
		}
	}
	return nil
}

// scaleAll makes scaled integers of some numbers, if they have one scale and few enough digits.
func scaleAll(numbers *vector.Vector, scales []int64, out *vector.Vector) bool {
	scale := scales[0]
	if scale > types.MaxScale || slices.ContainsFunc(scales, func(other int64) bool { return other != scale }) {
		return false
	}
	out.ResetScaled(out.Type, int(scale))
	out.Resize(len(scales))
	factor, exact, fits := types.Pow10[scale], types.Pow10[exactDigits], true
	for row, f := range numbers.Floats {
		unscaled := f * float64(factor)
		out.Ints[row], fits = int64(math.RoundToEven(unscaled)), fits && math.Abs(unscaled) < float64(exact)
	}
	limit := types.Pow10[types.MaxScale] / factor
	for row, whole := range numbers.Ints {
		out.Ints[row], fits = whole*factor, fits && whole < limit && whole > -limit
	}
	return fits
}
