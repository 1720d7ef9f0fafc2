package function

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// The functions behind the syntax that builds arrays and records and takes them apart. No name finds them:
// the binder calls them with the result type that it has worked out.
var (
	// MakeArray is ARRAY[args...].
	MakeArray = syntaxFunction("ARRAY", true, func(result types.Type, _ []*vector.Vector, args []types.Value) (types.Value, error) {
		return types.PackArray(result, args...), nil
	})
	// StackArrays is ARRAY[args...] of arrays, which has a dimension more than they do.
	StackArrays = syntaxFunction("ARRAY", true, stackArrays)

	// MakeRecord is ROW(args...).
	MakeRecord = syntaxFunction("ROW", true, func(_ types.Type, columns []*vector.Vector, args []types.Value) (types.Value, error) {
		fields := make([]types.Field, len(args))
		for i, arg := range args {
			fields[i] = types.Field{Type: columns[i].Type, Value: arg}
		}
		return types.PackRecord(fields), nil
	})
	// RecordField takes a record and an int4 position, counted from 0.
	RecordField = Lift2(recordField).Named("FIELD")
	// AllFieldsNull and NoFieldNull are IS NULL and IS NOT NULL, of a record that is not itself NULL.
	AllFieldsNull = syntaxFunction("ALL_FIELDS_NULL", false, everyField(true))
	NoFieldNull   = syntaxFunction("NO_FIELD_NULL", false, everyField(false))
)

func stackArrays(result types.Type, _ []*vector.Vector, args []types.Value) (_ types.Value, err error) {
	isEmpty := func(array types.Value) bool {
		_, members := types.CutArrayHeader(array.Bytes)
		return array.Null || members == ""
	}
	if !slices.ContainsFunc(args, func(array types.Value) bool { return !isEmpty(array) }) {
		return types.PackArray(result), nil
	}
	var stack []byte
	for _, array := range args {
		switch stack, err = types.StackArray(stack, array); {
		case pgerr.Is(err, pgerr.ProgramLimitExceeded):
			return types.Null, err
		case err != nil:
			return types.Null, subscriptError("multidimensional arrays must have array expressions with matching dimensions")
		case len(stack) > vector.MaxValueBytes:
			return types.Null, ErrTooLong
		}
	}
	return types.BytesValue(string(stack)), nil
}

func recordField(c *Call, record []byte, position int64) (types.Value, error) {
	field, ok := types.FieldAt(record, int(position))
	if !ok || field.Type.Base != c.Out.Type.Base {
		return types.Null, pgerr.New(pgerr.DatatypeMismatch, "field %d of the record is not of type %s", position+1, c.Out.Type)
	}
	return field.Value, nil
}

func everyField(null bool) func(types.Type, []*vector.Vector, []types.Value) (types.Value, error) {
	return func(_ types.Type, _ []*vector.Vector, args []types.Value) (types.Value, error) {
		differs := func(field types.Field) bool { return field.Value.Null != null }
		return types.BoolValue(!slices.ContainsFunc(types.UnpackRecord(args[0].Bytes), differs)), nil
	}
}

func syntaxFunction(name string, takesNulls bool, compute func(types.Type, []*vector.Vector, []types.Value) (types.Value, error)) *Function {
	f := Batchwise(func(c *Call, rows int) error {
		columns, out, args := c.Args, c.Out, make([]types.Value, len(c.Args))
		for row := range rows {
			for i, column := range columns {
				args[i] = column.Value(row)
			}
			value, err := compute(out.Type, columns, args)
			if err != nil {
				return err
			}
			if out.AppendValue(value); c.IsFull(out, rows) {
				return ErrBatchFull
			}
		}
		return nil
	})
	f.Name, f.TakesNulls = name, takesNulls
	return &f
}
