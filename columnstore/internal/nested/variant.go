package nested

import (
	"errors"
	"slices"

	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

// A Variant is a group of metadata, which lists the keys, and of an encoded value. Where it is shredded a typed value
// stands beside that, or in its place: a scalar, a list of such pairs, or a struct that has a pair for some keys.
const (
	metadataField = "metadata"
	encodedField  = "value"
	typedField    = "typed_value"
)

var errShredding = errors.New("a Variant has both an encoded and a typed value")

func (p *parser) makeVariant(n *node) {
	if n.kind = VariantKind; !p.isBytes(n.child(metadataField)) || !p.isPair(n, metadataField) {
		p.refusal = "a Variant of an unknown layout"
	}
}

func (p *parser) isBytes(n *node) bool {
	return n != nil && n.kind == ScalarKind && p.leaves[n.first].Form.Type == types.Bytea
}

// isPair reports whether a group has an encoded value, a typed one or both, and beside them only the named fields.
func (p *parser) isPair(n *node, others ...string) bool {
	for _, field := range n.children {
		switch {
		case slices.Contains(others, field.name):
		case field.name == encodedField && p.isBytes(field):
		case field.name != typedField || field.kind == MapKind || field.kind == VariantKind:
			return false
		case slices.ContainsFunc(field.children, func(pair *node) bool { return pair.kind != StructKind || !p.isPair(pair) }):
			return false
		}
	}
	return true
}

// takeBytes returns the value of a scalar, which may be absent from the schema, unless it is NULL.
func (a *assembler) takeBytes(n *node, repetition uint8) (_ []byte, present bool) {
	if n == nil || a.takeNull(n, repetition) {
		return nil, false
	}
	values, at := a.takeScalar(n, repetition)
	if values == nil {
		return nil, false
	}
	return values.Bytes(at), true
}

func (a *assembler) addVariant(n *node, repetition uint8) {
	metadata, _ := a.takeBytes(n.child(metadataField), repetition)
	keys, err := openKeys(metadata)
	if a.fail(err); a.err == nil && !a.addPair(n, repetition, keys, nil) {
		a.builder.Null()
	}
}

// addPair adds the value of a pair that is not NULL, after its key unless that is nil. If it has none, it adds nothing.
func (a *assembler) addPair(pair *node, repetition uint8, keys variantKeys, key []byte) (added bool) {
	encoded, isEncoded := a.takeBytes(pair.child(encodedField), repetition)
	typed := pair.child(typedField)
	isTyped := typed != nil && !a.takeNull(typed, repetition)
	if key != nil && (isEncoded || isTyped) {
		a.builder.Key(key)
	}
	decoder := variantDecoder{assembler: a, keys: keys, budget: len(encoded)}
	switch {
	case !isTyped && isEncoded:
		decoder.value(encoded, 0)
	case !isTyped:
		return false
	case typed.kind == StructKind:
		a.builder.Begin(jsonb.Object)
		if isEncoded {
			decoder.otherMembers(encoded, typed)
		}
		for _, field := range typed.children {
			if !a.takeNull(field, repetition) {
				a.addPair(field, repetition, keys, append([]byte{}, field.name...))
			}
		}
		a.endContainer()
	case isEncoded:
		a.fail(errShredding)
	case typed.kind == ListKind:
		a.builder.Begin(jsonb.Array)
		a.eachItem(typed, repetition, func(repetition uint8) {
			if item := typed.children[0]; a.takeNull(item, repetition) || !a.addPair(item, repetition, keys, nil) {
				a.builder.Null()
			}
		})
		a.endContainer()
	default:
		a.addPresent(typed, repetition)
	}
	return true
}
