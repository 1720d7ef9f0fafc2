package function

import (
	"cmp"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	definePopulating[jsonb.Value]("jsonb", "")
	definePopulating[jsonb.Text]("json", ", use_json_as_text bool = false")
}

func definePopulating[D jsonb.Document[D]](name, ignored string) {
	for suffix, body := range map[string]func(string) Function{"_record": populatingOne[D], "_recordset": populatingMany[D]} {
		populate, convert := name+"_populate"+suffix, name+"_to"+suffix
		Define(populate+"(base anyelement, from_json "+name+ignored+") anyelement stable nulls", body(populate))
		Define(convert+"("+name+") record stable", body(convert))
	}
}

// population fills records from documents.
type population[D jsonb.Document[D]] struct {
	*Env
	function string
	// source is json or jsonb.
	source types.Type
	// row is the type of the result, and fields those of a record that no key changes.
	row    types.Type
	fields []namedField
}

// startPopulation reads the arguments of a call. They are the record to start from, unless the function has none,
// then the document, and at the end any column definitions.
func startPopulation[D jsonb.Document[D]](env *Env, function string, argTypes []types.Type, args []types.Value) (p population[D], base types.Value, document D, err error) {
	p, base = population[D]{Env: env, function: function, row: types.Record}, types.Null
	var defined []namedField
	if last := len(args) - 1; last > 0 && argTypes[last].Is(types.Record) {
		defined = namedFields(types.Record, args[last], "")
	}
	if strings.Contains(function, "populate") {
		p.row, base, argTypes, args = argTypes[0], args[0], argTypes[1:], args[1:]
	}
	p.source, p.fields = argTypes[0], fieldsToFill(p.row, base)
	switch isAnonymous := p.row.Is(types.Record); {
	case p.row.Base != types.RecordOID:
		return p, base, nil, pgerr.New(pgerr.DatatypeMismatch, "first argument of %s must be a row type", function)
	case isAnonymous && base.Null && defined == nil:
		return p, base, nil, pgerr.New(pgerr.FeatureNotSupported, "could not determine row type for result of %s", function).
			WithHint("Provide a non-null record argument, or call the function in the FROM clause using a column definition list.")
	case isAnonymous && base.Null:
		p.fields = defined
	case defined != nil && !slices.EqualFunc(p.fields, defined, func(a, b namedField) bool { return a.Type.Is(b.Type) }):
		return p, base, nil, pgerr.New(pgerr.DatatypeMismatch, "function return row and query-specified return row do not match")
	}
	if !args[0].Null {
		document, err = readable[D](p.source, []byte(args[0].Bytes))
	}
	return p, base, document, err
}

// fieldsToFill returns those of a record, or those of its type if it is NULL.
func fieldsToFill(t types.Type, record types.Value) (fields []namedField) {
	if !record.Null {
		return namedFields(t, record, "")
	}
	for _, attribute := range t.Fields() {
		fields = append(fields, namedField{Field: types.Field{Type: attribute.Type, Value: types.Null}, name: attribute.Name})
	}
	return fields
}

func populatingOne[D jsonb.Document[D]](name string) Function {
	body := Lift(func(c *Call) (types.Value, error) {
		argTypes, args := make([]types.Type, len(c.Args)), make([]types.Value, len(c.Args))
		for i, arg := range c.Args {
			argTypes[i], args[i] = arg.Type, c.Arg(i)
		}
		p, base, document, err := startPopulation[D](c.Env, name, argTypes, args)
		switch {
		case err != nil, len(document) == 0 && base.Null:
			return types.Null, err
		case len(document) == 0:
			return p.record(p.row, p.fields, nil)
		case document.Kind() != jsonb.Object:
			return types.Null, errWrongJSONKind(name, document.Kind())
		}
		return p.record(p.row, p.fields, document)
	})
	body.FillsRecord = true
	return body
}

func populatingMany[D jsonb.Document[D]](name string) Function {
	body := SetOf(func(c *Call, argTypes []types.Type, args []types.Value) (func() (types.Value, bool, error), error) {
		p, _, document, err := startPopulation[D](c.Env, name, argTypes, args)
		if len(document) > 0 && document.Kind() != jsonb.Array {
			err = cmp.Or(err, errWrongJSONKind(name, document.Kind()))
		}
		next := document.Items()
		return func() (types.Value, bool, error) {
			element := next()
			if len(element) == 0 {
				return types.Null, false, nil
			} else if element.Kind() != jsonb.Object {
				return types.Null, false, invalidParameter("argument of %s must be an array of objects", name)
			}
			record, err := p.record(p.row, p.fields, element)
			return record, true, err
		}, err
	})
	body.FillsRecord = true
	return body
}

func (p population[D]) record(t types.Type, fields []namedField, object D) (_ types.Value, err error) {
	get := object.Get
	if p.source.Base == types.JSONOID {
		members := map[string]D{}
		for key, value := range object.Members() {
			members[string(key)] = value
		}
		get = func(key []byte) D { return members[string(key)] }
	}
	filled := make([]types.Field, len(fields))
	for i, field := range fields {
		filled[i] = field.Field
		if part := get([]byte(field.name)); len(part) > 0 {
			field.Value, err = p.value(field, part)
		}
		if filled[i].Value = field.Value; err != nil {
			return types.Null, err
		}
	}
	return types.PackRecord(filled), p.Canceled()
}

// value converts a part of a document for a field. A record takes what the part lacks from the field's old value.
func (p population[D]) value(field namedField, part D) (types.Value, error) {
	switch t, kind := field.Type, part.Kind(); {
	case kind == jsonb.Null:
		return types.Null, nil
	case t.Base == types.JSONOID && kind == jsonb.String:
		return types.BytesValue(string(jsonb.AppendQuoted(nil, part.Bytes()))), nil
	case t.IsJSON() && t.Base == p.source.Base:
		return types.BytesValue(string(part)), nil
	case t.IsJSON():
		return types.ParseText(&p.Env.Env, t, string(part.AppendText(nil)))
	case kind == jsonb.String || !isStructured(t):
		return types.ParseText(&p.Env.Env, t, string(part.AppendUnquoted(nil)))
	case t.IsArray():
		return p.array(field, part)
	case kind != jsonb.Object:
		return types.Null, errWrongJSONKind("populate_composite", kind)
	case field.Value.Null && t.Is(types.Record):
		return types.Null, pgerr.New(pgerr.WrongObjectType, "record type has not been registered")
	case field.Value.Null:
		return p.record(t, fieldsToFill(t, types.Null), part)
	default:
		return p.record(t, namedFields(t, field.Value, field.within), part)
	}
}

var errJSONSubarrays = pgerr.New(pgerr.InvalidTextRepresentation, "malformed JSON array").
	WithDetail("Multidimensional arrays must have sub-arrays with matching dimensions.")

// array has as many dimensions as there are arrays at the start of the part.
func (p population[D]) array(field namedField, part D) (types.Value, error) {
	var dimensions []types.Dimension
	for first := part; first.Kind() == jsonb.Array || dimensions == nil; first = first.Index(0) {
		dimensions = append(dimensions, types.Dimension{Lower: 1, Length: int64(first.Len())})
		if err := types.CheckDimensionCount(len(dimensions)); err != nil {
			return types.Null, err
		}
	}
	elements, err := p.appendElements(nil, field, part, dimensions)
	if err != nil {
		return types.Null, err
	} else if len(elements) == 0 {
		return types.PackArray(field.Type), nil
	}
	return types.Shaped(dimensions, elements).Pack(field.Type), nil
}

func (p population[D]) appendElements(dst []types.Value, field namedField, part D, dimensions []types.Dimension) (_ []types.Value, err error) {
	switch {
	case len(dimensions) == 0:
		element, err := p.value(namedField{Field: types.Field{Type: field.Type.Element(), Value: types.Null}, name: field.name}, part)
		return append(memory.Grow(dst, 1), element), err
	case part.Kind() != jsonb.Array:
		return nil, pgerr.New(pgerr.InvalidTextRepresentation, "expected JSON array").WithHint(`See the value of key "%s".`, field.name)
	case int64(part.Len()) != dimensions[0].Length:
		return nil, errJSONSubarrays
	}
	for element := range part.Elements() {
		if dst, err = p.appendElements(dst, field, element, dimensions[1:]); err != nil {
			return nil, err
		}
	}
	return dst, p.Canceled()
}
