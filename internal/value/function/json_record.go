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
	for suffix, body := range map[string]func(populator) Function{"_record": populatingOne[D], "_recordset": populatingMany[D]} {
		populate := populator{name: name + "_populate" + suffix, documentAt: 1, definitionsAt: 2 + strings.Count(ignored, ",")}
		Define(populate.name+"(base anyelement, from_json "+name+ignored+") anyelement stable nulls", body(populate))
		convert := populator{name: name + "_to" + suffix, definitionsAt: 1}
		Define(convert.name+"("+name+") record stable nulls", body(convert))
	}
}

// populator places a function's arguments. The record to start from comes before the document, if it takes one.
type populator struct {
	name                      string
	documentAt, definitionsAt int
}

// population fills records from the documents of one call.
type population[D jsonb.Document[D]] struct {
	populator
	*Env
	// source is json or jsonb, and row the type of the result.
	source, row types.Type
	// defined are the fields of the column definition list, or else those that the type declares, all NULL.
	defined []namedField
	// tests check the domains within row or, if that is a plain record, within each field.
	tests []func(types.Value) error
}

func newPopulation[D jsonb.Document[D]](f populator, env *Env, argTypes []types.Type, args []types.Value) (*population[D], error) {
	p := &population[D]{populator: f, Env: env, source: argTypes[f.documentAt], row: types.Record}
	if f.documentAt > 0 {
		p.row = argTypes[0]
	}
	if p.row.Base != types.RecordOID {
		return nil, pgerr.New(pgerr.DatatypeMismatch, "first argument of %s must be a row type", f.name)
	}
	if p.row.IsComposite() {
		p.defined = declaredFields(p.row)
		return p, p.addTest(p.row)
	}
	for i := f.definitionsAt; i < len(args); i += 2 {
		p.defined = append(p.defined, namedField{Field: types.Field{Type: argTypes[i+1], Value: types.Null}, name: args[i].Bytes})
		if err := p.addTest(argTypes[i+1]); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *population[D]) addTest(t types.Type) (err error) {
	test := func(types.Value) error { return nil }
	if t.Contains(types.Type.IsDomain) {
		if p.Domains == nil {
			return pgerr.Unsupported("%s of a type with a domain, in a stored expression,", p.name)
		}
		test, err = p.Domains.DomainTest(p.Env, t)
	}
	p.tests = append(p.tests, test)
	return err
}

func declaredFields(t types.Type) (fields []namedField) {
	for _, attribute := range t.Fields() {
		fields = append(fields, namedField{Field: types.Field{Type: attribute.Type, Value: types.Null}, name: attribute.Name})
	}
	return fields
}

// start returns the fields of a row that no key changes, and the document, which is empty for NULL.
func (p *population[D]) start(args []types.Value) (fields []namedField, document D, err error) {
	if fields = p.defined; p.documentAt > 0 && !args[0].Null {
		fields = namedFields(p.row, args[0], "")
	}
	switch {
	case fields == nil && !p.row.IsComposite():
		err = pgerr.New(pgerr.FeatureNotSupported, "could not determine row type for result of %s", p.name).
			WithHint("Provide a non-null record argument, or call the function in the FROM clause using a column definition list.")
	case p.defined != nil && !slices.EqualFunc(fields, p.defined, func(a, b namedField) bool { return a.Type.Base == b.Type.Base }):
		err = pgerr.New(pgerr.DatatypeMismatch, "function return row and query-specified return row do not match")
	case !args[p.documentAt].Null:
		document, err = readable[D](p.source, []byte(args[p.documentAt].Bytes))
	}
	return fields, document, err
}

func populatingOne[D jsonb.Document[D]](f populator) Function {
	body := Lift(func(c *Call) (_ types.Value, err error) {
		argTypes, args := make([]types.Type, len(c.Args)), make([]types.Value, len(c.Args))
		for i, arg := range c.Args {
			argTypes[i], args[i] = arg.Type, c.Arg(i)
		}
		p, known := c.compiled.(*population[D])
		if !known {
			if p, err = newPopulation[D](f, c.Env, argTypes, args); err != nil {
				return types.Null, err
			}
			c.compiled = p
		}
		switch fields, document, err := p.start(args); {
		case args[0].Null && args[f.documentAt].Null:
			return types.Null, nil
		case err != nil:
			return types.Null, err
		case len(document) > 0 && document.Kind() != jsonb.Object:
			return types.Null, errWrongJSONKind(f.name, document.Kind())
		default:
			return p.result(fields, document)
		}
	})
	body.FillsRecord = true
	return body
}

func populatingMany[D jsonb.Document[D]](f populator) Function {
	body := SetOf(func(c *Call, argTypes []types.Type, args []types.Value) (func() (types.Value, bool, error), error) {
		p, err := newPopulation[D](f, c.Env, argTypes, args)
		if err != nil {
			return nil, err
		}
		fields, document, err := p.start(args)
		if len(document) > 0 && document.Kind() != jsonb.Array {
			err = cmp.Or(err, errWrongJSONKind(f.name, document.Kind()))
		}
		next := document.Items()
		return func() (types.Value, bool, error) {
			element := next()
			if len(element) == 0 {
				return types.Null, false, nil
			} else if element.Kind() != jsonb.Object {
				return types.Null, false, invalidParameter("argument of %s must be an array of objects", f.name)
			}
			record, err := p.result(fields, element)
			return record, true, err
		}, err
	})
	body.FillsRecord = true
	return body
}

// result fills a row, and checks its domains.
func (p *population[D]) result(fields []namedField, object D) (types.Value, error) {
	filled, err := p.fill(fields, object)
	if err != nil {
		return types.Null, err
	}
	record := types.PackRecord(filled)
	if p.row.IsComposite() {
		return record, p.tests[0](record)
	}
	for i := 0; i < len(p.tests) && err == nil; i++ {
		err = p.tests[i](filled[i].Value)
	}
	return record, err
}

func (p *population[D]) fill(fields []namedField, object D) (_ []types.Field, err error) {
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
			if filled[i].Value, err = p.value(field, part); err != nil {
				return nil, err
			}
		}
	}
	return filled, p.Canceled()
}

// value converts a part of a document for a field. A record takes what the part lacks from the field's old value.
func (p *population[D]) value(field namedField, part D) (types.Value, error) {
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
	case field.Value.Null && !t.IsComposite():
		return types.Null, pgerr.New(pgerr.WrongObjectType, "record type has not been registered")
	}
	fields := declaredFields(field.Type)
	if !field.Value.Null {
		fields = namedFields(field.Type, field.Value, field.within)
	}
	filled, err := p.fill(fields, part)
	return types.PackRecord(filled), err
}

var errJSONSubarrays = pgerr.New(pgerr.InvalidTextRepresentation, "malformed JSON array").
	WithDetail("Multidimensional arrays must have sub-arrays with matching dimensions.")

// array has as many dimensions as there are arrays at the start of the part.
func (p *population[D]) array(field namedField, part D) (types.Value, error) {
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

func (p *population[D]) appendElements(dst []types.Value, field namedField, part D, dimensions []types.Dimension) (_ []types.Value, err error) {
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
