package function

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	for _, signature := range []string{"to_json(anyelement)", "row_to_json(record)", "array_to_json(anyarray)"} {
		Define(signature+" json stable", Lift(func(c *Call) ([]byte, error) { return c.Built(c.AppendJSONArg(c.scratch[:0], 0)) }))
	}
	for _, args := range []string{"()", "(any...)"} {
		Define("json_build_object"+args+" json stable nulls", Lift(buildJSONObject))
		Define("json_build_array"+args+" json stable nulls", Lift(func(c *Call) ([]byte, error) {
			text := append(c.scratch[:0], '[')
			for i := range c.Args {
				text = c.AppendJSONArg(append(text, ", "[:2*min(i, 1)]...), i)
			}
			return c.Built(append(text, ']'))
		}))
	}
}

// NamedJSON is to_json for a record, or an array of them, whose fields have names. A value does not hold those,
// so they are the second argument: a record that has, for each field, its name and then the names within it.
var NamedJSON = func() *Function {
	f := Lift(func(c *Call) ([]byte, error) {
		return c.Built(appendJSON(c.scratch[:0], &c.Env.Env, c.Args[0].Type, c.Arg(0), c.Arg(1).Bytes))
	})
	f.Name, f.Volatility = "to_json", Stable
	return &f
}()

func buildJSONObject(c *Call) ([]byte, error) {
	if len(c.Args)%2 != 0 {
		return nil, invalidParameter("argument list must have even number of elements")
	}
	text := append(c.scratch[:0], '{')
	for i := 0; i < len(c.Args); i += 2 {
		switch t := c.Args[i].Type; {
		case c.Args[i].IsNull(c.Row):
			return nil, pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for object key")
		case t.IsArray() || t.Base == types.RecordOID || t.Base == types.JSONOID:
			return nil, invalidParameter("key value must be scalar, not array, composite, or json")
		}
		key := c.AppendJSONArg(nil, i)
		if key[0] != '"' {
			key = appendJSONString(nil, key)
		}
		text = c.AppendJSONArg(append(append(append(text, ", "[:min(i, 2)]...), key...), " : "...), i+1)
	}
	return c.Built(append(text, '}'))
}

// AppendJSONArg appends an argument of the current row as to_json gives it.
func (c *Call) AppendJSONArg(dst []byte, i int) []byte {
	return appendJSON(dst, &c.Env.Env, c.Args[i].Type, c.Arg(i), "")
}

func appendJSON(dst []byte, env *types.Env, t types.Type, v types.Value, names string) []byte {
	switch {
	case v.Null:
		return append(dst, "null"...)
	case t.Base == types.BoolOID:
		return fmt.Append(dst, v.IsTrue())
	case t.IsArray():
		dst = append(dst, '[')
		for i, element := range types.UnpackArray(t, v.Bytes).Elements {
			dst = appendJSON(append(dst, ","[:min(i, 1)]...), env, t.Element(), element, names)
		}
		return append(dst, ']')
	case t.Base == types.RecordOID:
		dst = append(dst, '{')
		named := types.UnpackRecord(names)
		for i, field := range types.UnpackRecord(v.Bytes) {
			name, within := fmt.Sprint("f", i+1), ""
			if 2*i < len(named) {
				name, within = named[2*i].Value.Bytes, named[2*i+1].Value.Bytes
			}
			dst = append(appendJSONString(append(dst, ","[:min(i, 1)]...), []byte(name)), ':')
			dst = appendJSON(dst, env, field.Type, field.Value, within)
		}
		return append(dst, '}')
	}
	text := types.AppendText(nil, env, t, v)
	isNumber := t.IsInteger() || t.Kind() == types.Float || t.Base == types.NumericOID
	switch {
	case t.Base == types.JSONOID || isNumber && json.Valid(text):
		return append(dst, text...)
	case t.Base == types.TimestampOID || t.Base == types.TimestampTZOID:
		text = bytes.Replace(text, space, []byte("T"), 1)
		if n := len(text); t.Base == types.TimestampTZOID && (text[n-3] == '+' || text[n-3] == '-') {
			text = append(text, ":00"...)
		}
	}
	return appendJSONString(dst, text)
}

func appendJSONString(dst, text []byte) []byte {
	quoted := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(string(text)) // a string always encodes
	return bytes.TrimSuffix(quoted.Bytes(), []byte("\n"))
}
