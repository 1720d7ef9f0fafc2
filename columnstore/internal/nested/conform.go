package nested

import (
	"fmt"
	"slices"

	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/value/jsonb"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Declared is a field as a table format has it now. A file may have been written when it had another name, a narrower type or other fields.
type Declared struct {
	ID   int32
	Name string
	// Aliases are its names in files that have no ids.
	Aliases []string
	Kind    Kind
	// Type is that of a scalar. It is zero for one that is NULL whatever a file holds.
	Type types.Type
	// Fields has those of a struct, the element of a list, or the key and the value of a map.
	Fields []*Declared
	// Default, unless nil, is its value within a struct that lacks it.
	Default jsonb.Value
}

// Is reports whether a stored field is the declared one.
func (d *Declared) Is(id int32, name string, byName bool) bool {
	if byName {
		return slices.Contains(d.Aliases, name)
	}
	return id == d.ID
}

// IsVoid reports a field that is always NULL.
func (d *Declared) IsVoid() bool { return d.Kind == ScalarKind && d.Type == types.Type{} }

// member is a field that a struct has been given since its file was written.
type member struct {
	name  string
	value jsonb.Value
}

func absentMember(d *Declared) member {
	if d.Default == nil {
		return member{d.Name, jsonb.NullValue}
	}
	return member{d.Name, d.Default}
}

// Conform gives a column, which nothing else may use yet, the names, fields and types that are declared.
func (c *Column) Conform(d *Declared, byName bool) error { return c.conform(c.root, d, byName) }

func (c *Column) conform(n *node, d *Declared, byName bool) error {
	if n.kind == StructKind && d.Kind == VariantKind {
		p := parser{leaves: c.Leaves}
		if p.makeVariant(n); p.refusal != "" {
			return fmt.Errorf("field %q is %s", d.Name, p.refusal)
		}
	}
	switch {
	case n.kind != d.Kind:
		return fmt.Errorf("field %q is not nested as its table says", d.Name)
	case n.kind == ScalarKind:
		return c.conformScalar(&c.Leaves[n.first].Form, d)
	case n.kind == StructKind:
		return c.conformStruct(n, d, byName)
	case n.kind == VariantKind:
		return nil
	}
	for i, child := range n.children {
		if d.Fields[i].IsVoid() {
			continue
		}
		if err := c.conform(child, d.Fields[i], byName); err != nil {
			return err
		}
	}
	return nil
}

func (c *Column) conformScalar(stored *form.Form, d *Declared) error {
	if stored.Untyped {
		return nil
	}
	recast, ok := stored.As(d.Type)
	if !ok {
		return fmt.Errorf("field %q has type %s, and cannot be read as %s", d.Name, stored.Type, d.Type)
	}
	recast.Exact = form.MayRound(stored.Type, d.Type)
	*stored = recast
	return nil
}

func (c *Column) conformStruct(n *node, d *Declared, byName bool) error {
	matches := map[*node]*Declared{}
	for _, field := range d.Fields {
		is := func(child *node) bool { return field.Is(child.id, child.name, byName) }
		switch i := slices.IndexFunc(n.children, is); {
		case i < 0 || field.IsVoid():
			n.absent = append(n.absent, absentMember(field))
		case matches[n.children[i]] != nil || slices.ContainsFunc(n.children[i+1:], is):
			return fmt.Errorf("it is not clear which stored field is %q", field.Name)
		default:
			matches[n.children[i]] = field
		}
	}
	for _, child := range n.children {
		field := matches[child]
		if child.dropped = field == nil; child.dropped {
			continue
		}
		child.name = field.Name
		if err := c.conform(child, field, byName); err != nil {
			return err
		}
	}
	return nil
}

// Scalar returns the place among the leaves of the scalar at a path through structs, or -1 if there is none.
func (c *Column) Scalar(path []string) int {
	n := c.root
	for _, name := range path {
		if n.kind != StructKind {
			return -1
		}
		if n = n.child(name); n == nil {
			return -1
		}
	}
	if n.kind != ScalarKind {
		return -1
	}
	return n.first
}

// Outline returns a column that is laid out as a field is declared, and allows NULL everywhere, with the id of each leaf that
// has one value for each row, or else -1. It cannot be read, but says what any file's documents may hold.
func Outline(d *Declared) (_ *Column, ids []int32) {
	c := &Column{}
	var outline func(d *Declared, definition uint8, repeated bool) *node
	outline = func(d *Declared, definition uint8, repeated bool) *node {
		n := &node{kind: d.Kind, name: d.Name, optional: true, definition: definition + 1, first: len(c.Leaves)}
		for _, field := range d.Fields {
			if field.IsVoid() {
				n.absent = append(n.absent, absentMember(field))
			} else {
				n.children = append(n.children, outline(field, n.definition, repeated || d.Kind != StructKind))
			}
		}
		if len(n.children) == 0 {
			c.Leaves, ids = append(c.Leaves, Leaf{form.Form{Type: d.Type}, page.Levels{Definition: n.definition}}), append(ids, d.ID)
			if repeated || d.Kind != ScalarKind {
				c.Leaves[n.first].Form.Type, ids[n.first] = types.Text, -1
			}
		}
		n.end = len(c.Leaves)
		return n
	}
	c.root = outline(d, 0, false)
	return c, ids
}

// Document returns a value of any type as a document of a file has it, or nil if none can.
func Document(t types.Type, v types.Value) jsonb.Value {
	if !t.IsArray() || v.Null {
		return documentOf(t, v)
	}
	a := assembler{builder: &jsonb.Builder{}}
	a.addArray(t.Element(), types.UnpackArray(t, v.Bytes))
	return a.finish()
}

// discard moves past a field that its struct no longer has.
func (a *assembler) discard(n *node, repetition uint8) {
	within := func(repetition uint8) {
		for _, child := range n.children {
			a.discard(child, repetition)
		}
	}
	switch {
	case a.takeNull(n, repetition):
	case n.kind == ScalarKind:
		a.takeScalar(n, repetition)
	case n.kind == ListKind || n.kind == MapKind:
		a.eachItem(n, repetition, within)
	default:
		within(repetition)
	}
}

// Clone returns a copy that may be conformed.
func (c *Column) Clone() *Column {
	return &Column{Leaves: slices.Clone(c.Leaves), root: c.root.copied(0, false), as: c.as}
}
