package shred

import (
	"encoding/binary"
	"iter"
	"math"
	"strings"
	"unicode"

	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Form says what a leaf gives of the value at its path. Files store these numbers.
type Form uint8

// The forms. Every value but null has its home in just one of those from String to Members.
const (
	Kind Form = iota // its Class
	String
	Integer
	Float
	Bool
	Other    // an array, or a number that is neither an Integer nor a Float, as jsonb
	Members  // an object, as jsonb. No file stores it
	Scale    // the digits that a Float has after its point
	Instant  // a string that is a time with an offset
	Local    // one that is a time without
	Elements // the scalars in an array. It has no value for a row, but lists and statistics
	Holds    // whether one of those is Leaf.Element. It is never NULL
	Untimed  // a string that is no time. No file stores it, or the next
	NotLocal // one that is not a Local
	formCount
)

// Homes lists the forms that divide the values among them.
var Homes = []Form{String, Integer, Float, Bool, Other, Members}

var forms = [formCount]struct {
	name    string
	classes Classes
	t       types.OID
}{
	Kind:     {"kind", AllClasses, types.Int2OID},
	String:   {"string", Strings, types.TextOID},
	Integer:  {"integer", 1 << Whole, types.Int8OID},
	Float:    {"float", 1 << Fraction, types.Float8OID},
	Bool:     {"boolean", 1 << Boolean, types.BoolOID},
	Other:    {"other", 1<<Number | Arrays, types.JSONBOID},
	Members:  {"object", 1 << Object, types.JSONBOID},
	Scale:    {"scale", 1 << Fraction, types.Int2OID},
	Instant:  {"instant", 1<<UTCTime | 1<<ZonedTime, types.TimestampTZOID},
	Local:    {"local", 1 << LocalTime, types.TimestampOID},
	Elements: {"elements", Arrays, types.JSONBOID},
	Holds:    {"holds", Arrays, types.BoolOID},
	Untimed:  {"untimed", 1 << Text, types.TextOID},
	NotLocal: {"not_local", Strings &^ (1 << LocalTime), types.TextOID},
}

func (f Form) String() string { return forms[f].name }

// Classes returns those of the values that the form gives anything of.
func (f Form) Classes() Classes { return forms[f].classes }

// Type returns that of the form's leaves. The Elements of an SQL array have their own.
func (f Form) Type() types.Type { return types.Of(forms[f].t) }

// Path leads from a document to a value, through the keys of objects.
type Path []string

// To returns the path one key further.
func (p Path) To(key string) Path { return append(p[:len(p):len(p)], key) }

// in returns the value at the path in a row, or nil.
func (p Path) in(wholes *vector.Vector, row int) (v jsonb.Value) {
	if !wholes.IsNull(row) {
		v = wholes.Bytes(row)
	}
	for _, key := range p {
		v = v.Get([]byte(key))
	}
	return v
}

// ShapeIn returns the counts at the path in some rows, and the ranges of its Integer and its Scale.
func (p Path) ShapeIn(wholes *vector.Vector) *Shape {
	n := &node{Shape: &Shape{Open: true}}
	for row := range wholes.Spans {
		found := scalar{class: List}
		if v := p.in(wholes, row); len(v) == 0 {
			continue
		} else if !wholes.Type.IsArray() {
			found = classify(v)
		}
		if n.note(uint32(row), found.class, found.word); found.class == Fraction {
			n.scales = append(n.scales, found.scale)
		}
	}
	n.encloseNumbers()
	return n.Shape
}

// String spells the path as jsonpath does, without the $.
func (p Path) String() string {
	var text []byte
	for _, key := range p {
		quoted := key == "" || key[0]-'0' <= 9 || strings.ContainsFunc(key, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) })
		if text = append(text, '.'); quoted {
			text = jsonb.AppendQuoted(text, []byte(key))
		} else {
			text = append(text, key...)
		}
	}
	return string(text)
}

// Leaf is one form of the values at one path.
type Leaf struct {
	Path Path
	Form Form
	// Element is what Holds looks for: the types.AppendKey of a value of the ElementType.
	Element string
}

// Name returns what files call the leaf. It leaves out the Element.
func (l Leaf) Name() string { return l.Path.String() + ":" + l.Form.String() }

// Splits reports whether the values of a type have leaves. The keys of an array's elements must never change.
func Splits(t types.Type) bool {
	return t.Base == types.JSONBOID || t.IsArray() && t.Element().OID() == t.Element().Base && t.Element().Base != types.JSONOID
}

// ElementType returns that of the elements within a type that Splits.
func ElementType(t types.Type) types.Type {
	if t.IsArray() {
		return t.Element().Bare()
	}
	return types.JSONB
}

// Read makes dst the leaf's value for each of some documents or arrays. dst borrows nothing.
func (l Leaf) Read(dst, wholes *vector.Vector) {
	dst.Reset(l.Form.Type())
	isArray, classes := wholes.Type.IsArray(), l.Form.Classes()
	var keys ElementKeys
	for row := range wholes.Spans {
		switch v := l.Path.in(wholes, row); {
		case l.Form == Holds:
			dst.AppendInt(types.BoolInt(!wholes.IsNull(row) && keys.holds(wholes.Type, v, l.Element)))
		case isArray && !wholes.IsNull(row):
			dst.AppendInt(int64(List))
		case len(v) == 0:
			dst.AppendNull()
		default:
			if found := classify(v); classes.Has(found.class) {
				l.Form.append(dst, v, found)
			} else {
				dst.AppendNull()
			}
		}
	}
}

func (f Form) append(dst *vector.Vector, v jsonb.Value, found scalar) {
	switch f {
	case Kind:
		dst.AppendInt(int64(found.class))
	case Scale:
		dst.AppendInt(int64(found.scale))
	case Float:
		dst.AppendFloat(math.Float64frombits(uint64(found.word)))
	case String, Untimed, NotLocal:
		dst.Expect(len(v))
		dst.AppendBytes(v.Bytes())
	case Other, Members:
		dst.Expect(len(v))
		dst.AppendBytes(v)
	default:
		dst.AppendInt(found.word)
	}
}

// ValueIn is Read for one value of type t.
func (l Leaf) ValueIn(t types.Type, whole types.Value) types.Value {
	var one vector.Vector
	l.Read(&one, vector.FromValues(t, whole))
	return one.Value(0)
}

// ElementKeys has room for the key of one element.
type ElementKeys struct{ key []byte }

// Of yields the key of each scalar in a JSON array, or of each element but NULL in an SQL array. t is the column's type.
func (k *ElementKeys) Of(t types.Type, array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if t.IsArray() {
			k.ofMembers(t.Element(), array, yield)
			return
		}
		v := jsonb.Value(array)
		for i := 0; v.Kind() == jsonb.Array && i < v.Len(); i++ {
			if element := v.Index(i); !element.Kind().IsContainer() {
				if k.key = types.AppendBytesKey(k.key[:0], types.JSONB, []byte(element)); !yield(k.key) {
					return
				}
			}
		}
	}
}

func (k *ElementKeys) ofMembers(element types.Type, array []byte, yield func([]byte) bool) {
	for _, members := types.CutArrayHeader(array); len(members) > 0; {
		member, null, rest := types.CutMember(members)
		switch members = rest; {
		case null:
			continue
		case element.Kind() == types.Bytes:
			k.key = types.AppendBytesKey(k.key[:0], element, member)
		default:
			word := binary.BigEndian.Uint64(member)
			k.key = types.AppendKey(k.key[:0], element, types.Value{Int: int64(word), Float: math.Float64frombits(word)})
		}
		if !yield(k.key) {
			return
		}
	}
}

func (k *ElementKeys) holds(t types.Type, array []byte, wanted string) bool {
	for key := range k.Of(t, array) {
		if string(key) == wanted {
			return true
		}
	}
	return false
}
