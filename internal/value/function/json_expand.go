package function

import (
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	defineJSONExpansion[jsonb.Value]("jsonb")
	defineJSONExpansion[jsonb.Text]("json")
}

func defineJSONExpansion[D jsonb.Document[D]](name string) {
	for suffix, result := range map[string]string{"": name, "_text": "text"} {
		value := Column{"value", TypeNamed(result)}
		Define(name+"_each"+suffix+"(from_json "+name+") record", expandingJSON[D](name+"_each"+suffix, jsonb.Object, Column{"key", types.Text}, value))
		Define(name+"_array_elements"+suffix+"(from_json "+name+") "+result, expandingJSON[D](name+"_array_elements"+suffix, jsonb.Array, value))
	}
	Define(name+"_object_keys("+name+") text", expandingJSON[D](name+"_object_keys", jsonb.Object))
	Define(name+"_array_length("+name+") int4", Checked1(func(document []byte) (int64, error) {
		switch D(document).Kind() {
		case jsonb.Array:
			return int64(D(document).Len()), nil
		case jsonb.Object:
			return 0, invalidParameter("cannot get array length of a non-array")
		}
		return 0, invalidParameter("cannot get array length of a scalar")
	}))
}

func errWrongJSONKind(function string, found jsonb.Kind) error {
	if found.IsContainer() {
		return invalidParameter("cannot call %s on an %s", function, found)
	}
	return invalidParameter("cannot call %s on a scalar", function)
}

// expandingJSON is the body of a function that gives a row for each element or member. Without columns it gives the keys.
func expandingJSON[D jsonb.Document[D]](name string, kind jsonb.Kind, columns ...Column) Function {
	readsStrings := kind == jsonb.Object || !columns[0].Type.IsJSON()
	return Function{Columns: columns, Expand: func(_ *Env, argTypes []types.Type, args []types.Value) (_ RowSet, err error) {
		document := D(args[0].Bytes)
		if document.Kind() != kind {
			return nil, errWrongJSONKind(name, document.Kind())
		} else if readsStrings {
			document, err = readable[D](argTypes[0], document)
		}
		next := document.Items()
		return func(out []*vector.Vector, limit int) (int, error) {
			for row := range limit {
				item := next()
				if len(item) == 0 {
					return row, nil
				}
				if appendJSONPart(out[0], item); kind == jsonb.Object {
					if value := next(); len(out) > 1 {
						appendJSONPart(out[1], value)
					}
				}
			}
			return limit, nil
		}, err
	}}
}

// appendJSONPart adds a part of a document as JSON or as text, whichever the vector holds.
func appendJSONPart[D jsonb.Document[D]](out *vector.Vector, part D) {
	switch {
	case len(part) > 0 && out.Type.IsJSON():
		out.Expect(len(part))
		out.AppendBytes(part)
	case len(part) == 0, part.Kind() == jsonb.Null:
		out.AppendNull()
	default:
		out.AppendBuilt(part.AppendUnquoted(out.Data))
	}
}
