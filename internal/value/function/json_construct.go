package function

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

// JSONStyle says how an array or an object is made of SQL values.
type JSONStyle struct {
	Object bool
	// Binary makes it a jsonb.
	Binary bool
	// OmitsNulls leaves out each element or member whose value is NULL. UniqueKeys refuses a key twice, even of those.
	OmitsNulls, UniqueKeys bool
}

// Type returns json or jsonb.
func (s JSONStyle) Type() types.Type {
	if s.Binary {
		return types.JSONB
	}
	return types.JSON
}

// JSONStyles lists them all.
func JSONStyles() (styles []JSONStyle) {
	for bits := range 16 {
		if s := (JSONStyle{bits&1 != 0, bits&2 != 0, bits&4 != 0, bits&8 != 0}); s.Object || !s.UniqueKeys {
			styles = append(styles, s)
		}
	}
	return styles
}

// AggregateName returns the name of the aggregate that has the style.
func (s JSONStyle) AggregateName() string {
	name := s.Type().String()
	if s.Object {
		name += "_object"
	}
	if name += "_agg"; s.UniqueKeys {
		name += "_unique"
	}
	if s.OmitsNulls {
		name += "_strict"
	}
	return name
}

// JSONConstructors has the function behind JSON_OBJECT or JSON_ARRAY for each style.
var JSONConstructors = map[JSONStyle]*Function{}

func init() {
	for _, style := range JSONStyles() {
		name, syntax := style.Type().String()+"_build_array", "JSON_ARRAY"
		if style.Object {
			name, syntax = style.Type().String()+"_build_object", "JSON_OBJECT"
		}
		body, result := Lift(style.construct), " "+style.Type().String()+" stable nulls"
		JSONConstructors[style] = declared(syntax, "(any...)"+result, body)
		if !style.OmitsNulls && !style.UniqueKeys {
			Define(name+"()"+result, body)
			Define(name+"(any...)"+result, body)
		}
	}
	DefineFor("json jsonb", "$_object(text[]) $", Lift(objectOfPairs))
	DefineFor("json jsonb", "$_object(text[], text[]) $", Lift(objectOfLists))
}

// JSONList is the text, without its brackets, of an array or an object that is being made. The zero JSONList is empty.
type JSONList struct {
	Text []byte
	// keys holds those so far, if they must be unique. keyBytes is about the memory that it takes.
	keys     map[string]struct{}
	keyBytes int
}

// Size returns the bytes of memory held.
func (l *JSONList) Size() int { return cap(l.Text) + l.keyBytes }

var errNullKey = pgerr.New(pgerr.NullValueNotAllowed, "null value not allowed for object key")

// Add appends an argument of the current row, or for an object that one as the key and the next as its value.
// With breaks, as in json_agg, an array or a record starts a line.
func (l *JSONList) Add(c *Call, style JSONStyle, arg int, breaks bool) (err error) {
	w, text := jsonWriter{env: &c.Env.Env}, l.Text
	if len(text) > 0 {
		text = append(text, ", "...)
	}
	if style.Object {
		if text, err = l.appendKey(text, c, style, arg); err != nil {
			return err
		}
		arg++
	}
	t, value := c.Args[arg].Type, c.Arg(arg)
	if value.Null && style.OmitsNulls {
		return nil
	}
	if breaks && len(text) > 0 && isStructured(t) && !value.Null {
		text = append(text, "\n "...)
	}
	l.Text = w.append(text, t, value, "")
	return nil
}

func (l *JSONList) appendKey(dst []byte, c *Call, style JSONStyle, arg int) ([]byte, error) {
	const bytesPerKey = 48
	t, key := c.Args[arg].Type, c.Arg(arg)
	switch {
	case key.Null && style.Binary:
		return nil, invalidParameter("argument %d: key must not be null", arg+1)
	case key.Null:
		return nil, errNullKey
	case isStructured(t) || t.IsJSON():
		return nil, invalidParameter("key value must be scalar, not array, composite, or json")
	}
	start := len(dst)
	if dst = (jsonWriter{env: &c.Env.Env}).append(dst, t, key, ""); dst[start] != '"' {
		dst = jsonb.AppendQuoted(dst[:start], []byte(string(dst[start:])))
	}
	if quoted := dst[start:]; style.UniqueKeys {
		if _, seen := l.keys[string(quoted)]; seen {
			return nil, pgerr.New(pgerr.DuplicateJSONObjectKey, "duplicate JSON object key value: %s", quoted)
		} else if l.keys == nil {
			l.keys = map[string]struct{}{}
		}
		l.keys[string(quoted)], l.keyBytes = struct{}{}, l.keyBytes+len(quoted)+bytesPerKey
	}
	return append(dst, " : "...), nil
}

func (s JSONStyle) construct(c *Call) ([]byte, error) {
	step, brackets := 1, "[]"
	if s.Object {
		step, brackets = 2, "{}"
	}
	if len(c.Args)%step != 0 {
		return nil, invalidParameter("argument list must have even number of elements").
			WithHint("The arguments of %s_build_object() must consist of alternating keys and values.", s.Type())
	}
	// The list starts one byte in, which leaves room for the bracket.
	c.scratch = append(c.scratch[:0], brackets[0])
	list := JSONList{Text: c.scratch[1:]}
	for arg := 0; arg < len(c.Args); arg += step {
		if err := list.Add(c, s, arg, false); err != nil {
			return nil, err
		}
	}
	return c.builtJSON(append(append(c.scratch, list.Text...), brackets[1]))
}

func errJSONShape(message string) error { return pgerr.New(pgerr.ArraySubscriptError, "%s", message) }

func objectOfPairs(c *Call) ([]byte, error) {
	array := types.UnpackArray(c.Args[0].Type, c.Arg(0).Bytes)
	switch {
	case len(array.Inner) > 1:
		return nil, errJSONDimensions
	case len(array.Inner) == 1 && array.Inner[0].Length != 2:
		return nil, errJSONShape("array must have two columns")
	case len(array.Elements)%2 != 0:
		return nil, errJSONShape("array must have even number of elements")
	}
	return c.objectOfTexts(len(array.Elements)/2, func(i int) (key, value types.Value) { return array.Elements[2*i], array.Elements[2*i+1] })
}

func objectOfLists(c *Call) ([]byte, error) {
	keys, values := types.UnpackArray(c.Args[0].Type, c.Arg(0).Bytes), types.UnpackArray(c.Args[1].Type, c.Arg(1).Bytes)
	switch {
	case len(keys.Inner)+len(values.Inner) > 0, (len(keys.Elements) == 0) != (len(values.Elements) == 0):
		return nil, errJSONDimensions
	case len(keys.Elements) != len(values.Elements):
		return nil, errJSONShape("mismatched array dimensions")
	}
	return c.objectOfTexts(len(keys.Elements), func(i int) (key, value types.Value) { return keys.Elements[i], values.Elements[i] })
}

func (c *Call) objectOfTexts(count int, member func(i int) (key, value types.Value)) ([]byte, error) {
	text := append(c.scratch[:0], '{')
	for i := range count {
		key, value := member(i)
		if key.Null {
			return nil, errNullKey
		} else if i > 0 {
			text = append(text, ", "...)
		}
		text = append(jsonWriter{}.append(text, types.Text, key, ""), " : "...)
		text = jsonWriter{}.append(text, types.Text, value, "")
	}
	return c.builtJSON(append(text, '}'))
}

// The kinds of value that IS JSON can ask for, as bits of the second argument of IsJSON.
const (
	JSONObjects = 1 << jsonb.Object
	JSONArrays  = 1 << jsonb.Array
	JSONScalars = 1<<jsonb.Null | 1<<jsonb.String | 1<<jsonb.Number | 1<<jsonb.Bool
)

// IsJSON is the predicate of that name. It takes a text, a json or a jsonb, the kinds that pass, and whether keys must be unique.
var IsJSON = Lift3(func(c *Call, document []byte, kinds int64, unique bool) (bool, error) {
	if c.Args[0].Type.Base == types.JSONBOID {
		return kinds>>jsonb.Value(document).Kind()&1 != 0, nil
	}
	var repeats bool
	var err error
	switch {
	case kinds>>jsonb.Text(document).Kind()&1 == 0:
		return false, nil
	case unique:
		_, repeats, err = jsonb.RepeatedKey(document)
	case c.Args[0].Type.Base != types.JSONOID:
		err = jsonb.Check(document)
	}
	if pgerr.Is(err, pgerr.StatementTooComplex) || pgerr.Is(err, pgerr.ProgramLimitExceeded) {
		return false, err
	}
	return err == nil && !repeats, nil
}).Named("IS_JSON")
