package function

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func init() {
	Define("|| jsonb_concat(jsonb, jsonb) jsonb", editingJSON(func(c *Call, b *jsonb.Builder, left jsonb.Value) error {
		b.Concatenation(left, c.Args[1].Bytes(c.Row))
		return nil
	}))
	Define("- jsonb_delete(jsonb, text) jsonb", editingJSON(deleteKey))
	Define("- jsonb_delete(jsonb, int4) jsonb", editingJSON(deleteElement))
	Define("-(jsonb, text[]) jsonb", editingJSON(deleteKeys))
	Define("#- jsonb_delete_path(jsonb, text[]) jsonb", editingJSON(func(c *Call, b *jsonb.Builder, v jsonb.Value) error {
		return c.editAtPath(b, v, jsonb.Delete, nil)
	}))
	Define("jsonb_set(jsonb_in jsonb, path text[], replacement jsonb, create_if_missing bool = true) jsonb",
		editingJSON(func(c *Call, b *jsonb.Builder, v jsonb.Value) error { return c.setAtPath(b, v, c.Args[2].Bytes(c.Row)) }))
	Define("jsonb_insert(jsonb_in jsonb, path text[], replacement jsonb, insert_after bool = false) jsonb",
		editingJSON(func(c *Call, b *jsonb.Builder, v jsonb.Value) error {
			return c.editAtPath(b, v, jsonb.InsertBefore+jsonb.Action(c.Args[3].Ints[c.Row]), c.Args[2].Bytes(c.Row))
		}))
	setLax := declared("jsonb_set_lax", "(jsonb_in jsonb, path text[], replacement jsonb, create_if_missing bool = true, null_value_treatment text = ) jsonb nulls", Lift(setOrTreatNull))
	setLax.Defaults[1] = types.BytesValue("use_json_null")
	Register(setLax)

	Define("jsonb_strip_nulls(jsonb) jsonb", editingJSON(func(_ *Call, b *jsonb.Builder, v jsonb.Value) error {
		b.WithoutNulls(v)
		return nil
	}))
	Define("json_strip_nulls(json) json", Lift1(func(c *Call, text []byte) ([]byte, error) {
		if err := jsonb.CheckEscapes(text); err != nil {
			return nil, err
		}
		return c.Built(jsonb.Text(text).AppendWithoutNulls(c.scratch[:0]))
	}))
	Define("jsonb_pretty(jsonb) text", Lift1(func(c *Call, document []byte) ([]byte, error) {
		return c.Built(jsonb.Value(document).AppendPretty(c.scratch[:0], vector.MaxValueBytes))
	}))
}

// AssignJSON is an assignment through subscripts. It takes the document, the new value, whether a document that is NULL
// starts as an array, and each subscript as text.
var AssignJSON = declared("SET_SUBSCRIPT", "(jsonb, jsonb, bool, text...) jsonb nulls", Lift(func(c *Call) ([]byte, error) {
	argOr := func(i int, otherwise jsonb.Value) jsonb.Value {
		if c.Args[i].IsNull(c.Row) {
			return otherwise
		}
		return c.Args[i].Bytes(c.Row)
	}
	edit, empty := jsonb.Edit{Action: jsonb.Assign, Value: argOr(1, jsonb.NullValue)}, jsonb.EmptyObject
	for _, step := range c.Args[3:] {
		if step.IsNull(c.Row) {
			return nil, pgerr.New(pgerr.NullValueNotAllowed, "jsonb subscript in assignment must not be null")
		}
		edit.Path = append(edit.Path, append([]byte{}, step.Bytes(c.Row)...))
	}
	if c.Args[2].Ints[c.Row] != 0 {
		empty = jsonb.EmptyArray
	}
	c.startDocument().Edited(argOr(0, empty), edit)
	return c.finishDocument()
}))

// startDocument returns the builder of a result of type jsonb, which finishDocument then gives.
func (c *Call) startDocument() *jsonb.Builder {
	if c.document == nil {
		c.document = &jsonb.Builder{}
	}
	c.document.Reset(c.scratch[:0])
	return c.document
}

func (c *Call) finishDocument() ([]byte, error) {
	packed, err := c.document.Finish()
	if err != nil {
		return nil, err
	}
	return c.Built(packed)
}

// editingJSON is the body of a function that builds its result from its first argument.
func editingJSON(edit func(*Call, *jsonb.Builder, jsonb.Value) error) Function {
	return Lift1(func(c *Call, document []byte) ([]byte, error) {
		if err := edit(c, c.startDocument(), document); err != nil {
			return nil, err
		}
		return c.finishDocument()
	})
}

var (
	errDeleteFromScalar = invalidParameter("cannot delete from scalar")
	errJSONDimensions   = pgerr.New(pgerr.ArraySubscriptError, "wrong number of array subscripts")
)

func deleteKey(c *Call, b *jsonb.Builder, v jsonb.Value) error {
	if !v.Kind().IsContainer() {
		return errDeleteFromScalar
	}
	b.Filtered(v, func(text []byte) bool { return !bytes.Equal(text, c.Args[1].Bytes(c.Row)) })
	return nil
}

// listAt is textsAt for an array that must have at most one dimension.
func (c *Call) listAt(i int) ([][]byte, error) {
	if header, _ := types.CutArrayHeader(c.Args[i].Bytes(c.Row)); len(types.ArrayShape(header).Inner) > 0 {
		return nil, errJSONDimensions
	}
	return c.textsAt(i), nil
}

func deleteKeys(c *Call, b *jsonb.Builder, v jsonb.Value) error {
	keys, err := c.listAt(1)
	if err != nil {
		return err
	} else if !v.Kind().IsContainer() {
		return errDeleteFromScalar
	}
	keys = slices.DeleteFunc(slices.Clone(keys), func(key []byte) bool { return key == nil })
	slices.SortFunc(keys, bytes.Compare)
	b.Filtered(v, func(text []byte) bool {
		_, found := slices.BinarySearchFunc(keys, text, bytes.Compare)
		return !found
	})
	return nil
}

func deleteElement(c *Call, b *jsonb.Builder, v jsonb.Value) error {
	if v.Kind() == jsonb.Object {
		return invalidParameter("cannot delete from object using integer index")
	} else if v.Kind() != jsonb.Array {
		return errDeleteFromScalar
	}
	b.Edited(v, jsonb.Edit{Action: jsonb.Delete, Path: [][]byte{strconv.AppendInt(nil, c.Args[1].Ints[c.Row], 10)}})
	return nil
}

// editAtPath takes the path from the second argument.
func (c *Call) editAtPath(b *jsonb.Builder, v jsonb.Value, action jsonb.Action, value jsonb.Value) error {
	switch path, err := c.listAt(1); {
	case err != nil:
		return err
	case !v.Kind().IsContainer() && action == jsonb.Delete:
		return invalidParameter("cannot delete path in scalar")
	case !v.Kind().IsContainer():
		return invalidParameter("cannot set path in scalar")
	case len(path) == 0, v.Len() == 0 && action < jsonb.Set:
		b.Value(v)
	default:
		b.Edited(v, jsonb.Edit{Action: action, Path: path, Value: value})
	}
	return nil
}

func (c *Call) setAtPath(b *jsonb.Builder, v, value jsonb.Value) error {
	if c.Args[3].Ints[c.Row] != 0 {
		return c.editAtPath(b, v, jsonb.Set, value)
	}
	return c.editAtPath(b, v, jsonb.Replace, value)
}

var errNullTreatment = invalidParameter(`null_value_treatment must be "delete_key", "return_target", "use_json_null", or "raise_exception"`)

func setOrTreatNull(c *Call) (_ types.Value, err error) {
	if c.Args[0].IsNull(c.Row) || c.Args[1].IsNull(c.Row) || c.Args[3].IsNull(c.Row) {
		return types.Null, nil
	}
	b, document := c.startDocument(), jsonb.Value(c.Args[0].Bytes(c.Row))
	switch treatment := c.Arg(4); {
	case !c.Args[2].IsNull(c.Row) && !treatment.Null:
		err = c.setAtPath(b, document, c.Args[2].Bytes(c.Row))
	case treatment.Bytes == "use_json_null":
		err = c.setAtPath(b, document, jsonb.NullValue)
	case treatment.Bytes == "delete_key":
		err = c.editAtPath(b, document, jsonb.Delete, nil)
	case treatment.Bytes == "return_target":
		b.Value(document)
	case treatment.Bytes == "raise_exception":
		err = pgerr.New(pgerr.NullValueNotAllowed, "JSON value must not be null").
			WithDetail(`Exception was raised because null_value_treatment is "raise_exception".`).
			WithHint("To avoid, either change the null_value_treatment argument or ensure that an SQL NULL is not passed.")
	default:
		err = errNullTreatment
	}
	if err != nil {
		return types.Null, err
	}
	packed, err := c.finishDocument()
	return types.BytesValue(string(packed)), err
}
