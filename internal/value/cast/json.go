package cast

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	define("json", "jsonb", Assignment, function.Lift1(parseAsResult))
	define("jsonb", "json", Assignment, function.Batchwise(printAll).AsInfallible())
	define("jsonb", "bool", Explicit, function.Checked1(func(document []byte) (bool, error) {
		return jsonb.Value(document).IsTrue(), requireKind(document, jsonb.Bool, types.Bool)
	}))
	define("jsonb", "numeric", Explicit, function.Vectorized(jsonbToNumerics))
	define("jsonb", function.IntegerTypes, Explicit, throughNumeric(numericsToInts))
	define("jsonb", "float4 float8", Explicit, throughNumeric(numericsToFloats))
}

func requireKind(v jsonb.Value, kind jsonb.Kind, target types.Type) error {
	if v.Kind() == kind {
		return nil
	}
	name := v.Kind().String()
	if v.Kind() == jsonb.Number {
		name = "numeric"
	}
	return pgerr.New(pgerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", name, target.Bare())
}

func jsonbToNumerics(args []*vector.Vector, _ int, out *vector.Vector) error {
	return appendNumbers(out, args[0], out.Type)
}

func appendNumbers(numerics, documents *vector.Vector, target types.Type) error {
	for row := range documents.Spans {
		v := jsonb.Value(documents.Bytes(row))
		if err := requireKind(v, jsonb.Number, target); err != nil {
			return err
		}
		if unscaled, scale, ok := types.ParseScaled(v.Bytes()); ok {
			numerics.AppendScaled(unscaled, scale)
		} else {
			numerics.AppendValue(types.BytesValue(string(v.Bytes())))
		}
	}
	return nil
}

func throughNumeric(convert function.Kernel) function.Function {
	return function.Function{NewKernel: func(*function.Env) function.Kernel {
		numerics := []*vector.Vector{{}}
		return func(args []*vector.Vector, rows int, out *vector.Vector) error {
			numerics[0].Reset(types.Numeric)
			if err := appendNumbers(numerics[0], args[0], out.Type); err != nil {
				return err
			}
			return convert(numerics, rows, out)
		}
	}}
}
