package function

import (
	"slices"
	"strconv"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	toJSON := Lift(func(c *Call) ([]byte, error) {
		w := jsonWriter{env: &c.Env.Env, pretty: len(c.Args) > 1 && c.Arg(1).IsTrue()}
		return c.builtJSON(w.append(c.scratch[:0], c.Args[0].Type, c.Arg(0), ""))
	})
	for _, call := range []string{"to_json(anyelement)", "row_to_json(record)", "row_to_json(record, bool)", "array_to_json(anyarray)", "array_to_json(anyarray, bool)"} {
		Define(call+" json stable", toJSON)
	}
	Define("to_jsonb(anyelement) jsonb stable", toJSON)
}

// builtJSON is Built for the text of a result of type json or jsonb.
func (c *Call) builtJSON(text []byte) ([]byte, error) {
	if c.Out.Type.Base == types.JSONOID {
		return c.Built(text)
	}
	both, err := jsonb.AppendParsed(text, text)
	if c.scratch = both; err != nil {
		return nil, err
	}
	return both[len(text):], c.Reserve(int64(len(both) - len(text)))
}

// NameFields gives a record, or each in an array, the names that JSON needs and that a value does not hold.
// They are the second argument: a record that has, for each field, its name and then the names within it.
// The result has them as a first field of type void, and is only for a function that makes or reads JSON.
var NameFields = Lift2(func(c *Call, v types.Value, names string) (types.Value, error) {
	named := func(record types.Value) types.Value {
		if record.Null {
			return record
		}
		return types.PackRecord(slices.Insert(types.UnpackRecord(record.Bytes), 0, types.Field{Type: types.Of(types.VoidOID), Value: types.BytesValue(names)}))
	}
	if !c.Out.Type.IsArray() {
		return named(v), nil
	}
	array := types.UnpackArray(c.Out.Type, v.Bytes)
	for i, element := range array.Elements {
		array.Elements[i] = named(element)
	}
	return c.packed(array)
}).Named("NAMED")

// namedField is a field of a record. within has the names of its own fields, as NameFields takes them.
type namedField struct {
	types.Field
	name, within string
}

func namedFields(t types.Type, record types.Value, names string) []namedField {
	fields := types.FieldsOf(t, record.Bytes)
	if len(fields) > 0 && fields[0].Type.Base == types.VoidOID && fields[0].Value.Bytes != "" {
		names, fields = fields[0].Value.Bytes, fields[1:]
	}
	given, named := types.UnpackRecord(names), make([]namedField, len(fields))
	for i, field := range fields {
		switch named[i].Field = field; {
		case i < len(t.Fields()):
			named[i].name = t.Fields()[i].Name
		case 2*i < len(given):
			named[i].name, named[i].within = given[2*i].Value.Bytes, given[2*i+1].Value.Bytes
		default:
			named[i].name = "f" + strconv.Itoa(i+1)
		}
	}
	return named
}

// jsonWriter spells SQL values as to_json does.
type jsonWriter struct {
	env *types.Env
	// pretty starts a line for each member of the outermost array or record.
	pretty bool
}

func isStructured(t types.Type) bool { return t.IsArray() || t.Base == types.RecordOID }

func (w jsonWriter) append(dst []byte, t types.Type, v types.Value, names string) []byte {
	switch dst = memory.Grow(dst, len(v.Bytes)); {
	case v.Null:
		return append(dst, "null"...)
	case t.IsArray():
		return w.appendArray(dst, t.Element(), types.UnpackArray(t, v.Bytes), names)
	case t.Base == types.RecordOID:
		dst = append(dst, '{')
		for i, field := range namedFields(t, v, names) {
			dst = append(jsonb.AppendQuoted(w.separate(dst, i), []byte(field.name)), ':')
			dst = jsonWriter{env: w.env}.append(dst, field.Type, field.Value, field.within)
		}
		return append(dst, '}')
	case t.Base == types.BoolOID:
		return strconv.AppendBool(dst, v.IsTrue())
	case t.IsJSON(), t.IsInteger():
		return types.AppendText(dst, w.env, t, v)
	case t.Base == types.DateOID, t.Base == types.TimestampOID, t.Base == types.TimestampTZOID:
		return append(types.AppendXSD(append(dst, '"'), w.env, t, v.Int), '"')
	}
	var buffer [64]byte
	text := types.AppendText(buffer[:0], w.env, t, v)
	if (t.Kind() == types.Float || t.Base == types.NumericOID) && jsonb.IsNumber(text) {
		return append(dst, text...)
	}
	return jsonb.AppendQuoted(dst, text)
}

func (w jsonWriter) separate(dst []byte, position int) []byte {
	switch {
	case position == 0:
		return dst
	case w.pretty:
		return append(dst, ",\n "...)
	}
	return append(dst, ',')
}

func (w jsonWriter) appendArray(dst []byte, element types.Type, array types.Array, names string) []byte {
	inner := jsonWriter{env: w.env}
	dst = append(dst, '[')
	if len(array.Inner) > 0 {
		position := 0
		for item := range array.Items() {
			dst = inner.appendArray(w.separate(dst, position), element, item, names)
			position++
		}
	} else {
		for i, value := range array.Elements {
			dst = inner.append(w.separate(dst, i), element, value, names)
		}
	}
	return append(dst, ']')
}
