package nested

import (
	"bytes"

	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// document adds a node that is not NULL as a jsonb.
func (a *assembler) document(out *vector.Vector, n *node) {
	a.builder.Reset(out.Data)
	a.addPresent(n, 0)
	if data := a.finish(); a.err == nil {
		out.AppendBuilt(data)
		a.fail(a.reserve(0))
	}
}

func (a *assembler) finish() []byte {
	data, err := a.builder.Finish()
	a.fail(err)
	return data
}

func (a *assembler) add(n *node, repetition uint8) {
	if a.takeNull(n, repetition) {
		a.builder.Null()
	} else {
		a.addPresent(n, repetition)
	}
}

func (a *assembler) addPresent(n *node, repetition uint8) {
	switch n.kind {
	case ScalarKind:
		if values, at := a.takeScalar(n, repetition); values != nil {
			a.addEntry(values, at)
		}
	case VariantKind:
		a.addVariant(n, repetition)
	case StructKind:
		a.builder.Begin(jsonb.Object)
		for _, field := range n.children {
			if field.dropped {
				a.discard(field, repetition)
				continue
			}
			a.builder.Key([]byte(field.name))
			a.add(field, repetition)
		}
		for _, m := range n.absent {
			a.builder.Key([]byte(m.name))
			a.builder.Value(m.value)
		}
		a.endContainer()
	case ListKind:
		a.builder.Begin(jsonb.Array)
		a.eachItem(n, repetition, func(repetition uint8) { a.add(n.children[0], repetition) })
		a.endContainer()
	case MapKind:
		a.builder.Begin(jsonb.Object)
		var keys jsonb.Builder
		var key []byte
		a.eachItem(n, repetition, func(repetition uint8) {
			whole := a.builder
			a.builder = &keys
			keys.Reset(key[:0])
			a.add(n.children[0], repetition)
			if key, a.builder = a.finish(), whole; a.err == nil {
				a.text = jsonb.Value(key).AppendUnquoted(a.text[:0])
				whole.Key(a.text)
				a.add(n.children[1], repetition)
			}
		})
		a.endContainer()
	}
}

// endContainer closes one, unless an error may have left a key without its value.
func (a *assembler) endContainer() {
	if a.err == nil {
		a.builder.End()
	}
}

func (a *assembler) addEntry(values *vector.Vector, at int) {
	if values.Type.IsString() {
		a.builder.String(values.Bytes(at))
	} else {
		a.addScalar(values.Type, values.Value(at))
	}
}

// addScalar adds a value as to_jsonb gives it in UTC.
func (a *assembler) addScalar(t types.Type, v types.Value) {
	switch {
	case v.Null:
		a.builder.Null()
	case t.Base == types.BoolOID:
		a.builder.Bool(v.IsTrue())
	case t.Base == types.JSONBOID:
		a.builder.Value(jsonb.Value(v.Bytes))
	case t.Base == types.JSONOID:
		a.fail(a.builder.Parse([]byte(v.Bytes)))
	default:
		a.text = types.AppendText(a.text[:0], nil, t, v)
		a.addText(t, a.text)
	}
}

func (a *assembler) addText(t types.Type, text []byte) {
	switch {
	case t.IsInteger(), t.Base == types.NumericOID && types.IsFiniteNumeric(text):
		a.builder.Number(text)
	case t.Kind() == types.Float && types.IsFiniteNumeric(text):
		a.fail(a.builder.Parse(text))
	case t.Base == types.TimestampOID || t.Base == types.TimestampTZOID:
		a.builder.String(bytes.Replace(bytes.Replace(text, []byte(" "), []byte("T"), 1), []byte("+00"), []byte("+00:00"), 1))
	default:
		a.builder.String(text)
	}
}

func (a *assembler) addArray(element types.Type, array types.Array) {
	a.builder.Begin(jsonb.Array)
	if len(array.Inner) > 0 {
		for item := range array.Items() {
			a.addArray(element, item)
		}
	} else {
		for _, v := range array.Elements {
			a.addScalar(element, v)
		}
	}
	a.endContainer()
}
