package shred

import (
	"math"
	"strconv"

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
	// AsNumeric takes a Float.
	AsNumeric = function.Vectorized(fractionsToNumerics).AsInfallible().Named("numeric")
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

func fractionsToNumerics(args []*vector.Vector, _ int, out *vector.Vector) error {
	exact := float64(types.Pow10[exactDigits])
	for row, f := range args[0].Floats {
		scale := int(args[1].Ints[row])
		if unscaled := f * float64(types.Pow10[min(scale, types.MaxScale)]); scale <= types.MaxScale && math.Abs(unscaled) < exact {
			out.AppendScaled(int64(math.RoundToEven(unscaled)), scale)
		} else {
			out.AppendValue(types.BytesValue(string(appendFraction(nil, f, scale))))
		}
	}
	return nil
}
