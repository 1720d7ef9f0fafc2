// Package nested makes one value for each row of a nested Parquet column: an array of a list of scalars, and a
// jsonb of anything else.
//
// Parquet stores each scalar of the column's tree as a leaf of its own, in which every entry has two levels. The
// definition level counts the optional and repeated fields on the way to the leaf that are present. The repetition
// level is 0 where a row begins, and otherwise names the repeated field that the entry adds an item to. Every level
// is held to what the tree and the other leaves demand, so damage is an error and never another value.
package nested

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Kind is what a node stands for.
type Kind uint8

// The kinds.
const (
	ScalarKind Kind = iota
	StructKind
	ListKind    // its child is the element
	MapKind     // its children are the key and the value
	VariantKind // its children are those of a struct
)

type node struct {
	kind     Kind
	name     string
	id       int32
	optional bool
	// definition is the level from which the node is not NULL. A list or a map has an item from the next.
	definition uint8
	// repetition is the level at which a list or a map gains an item.
	repetition uint8
	children   []*node
	// The node's leaves are those from first up to end.
	first, end int
	// A conformed struct passes over the children that are dropped, and has the absent members too.
	dropped bool
	absent  []member
}

func (n *node) lacks(name string) bool {
	return slices.ContainsFunc(n.absent, func(m member) bool { return m.name == name })
}

func (n *node) child(name string) *node {
	if i := slices.IndexFunc(n.children, func(c *node) bool { return c.name == name && !c.dropped }); i >= 0 {
		return n.children[i]
	}
	return nil
}

// Leaf is a scalar of the tree, which has a chunk in each row group.
type Leaf struct {
	Form form.Form
	// Levels has the greatest ones.
	Levels page.Levels
}

// Column is a nested column, and the type in which it is read.
type Column struct {
	// Leaves are in the order of their chunks.
	Leaves []Leaf
	root   *node
	// as is the zero Type unless As has chosen one.
	as types.Type
}

// MaxDepth bounds the groups that lie within each other, and so the levels too.
const MaxDepth = 200

// group is an entry of the schema with those within it.
type group struct {
	meta.Element
	fields []*group
}

func (g *group) isRepeated() bool { return g.RepetitionType.V == format.Repeated }

func (g *group) isConverted(to ...deprecated.ConvertedType) bool {
	return g.ConvertedType.Valid && slices.Contains(to, g.ConvertedType.V)
}

// parser keeps the first reason to refuse a column.
type parser struct {
	elements []meta.Element
	leaves   []Leaf
	refusal  string
}

// Parse reads a column's part of the schema, which must be a whole tree.
func Parse(elements []meta.Element) (*Column, error) {
	p := parser{elements: elements}
	var root *node
	if top := p.group(0); p.refusal == "" {
		root = p.field(top, page.Levels{})
	}
	if p.refusal != "" {
		return nil, pgerr.Unsupported("%s in column %q", p.refusal, elements[0].Name)
	}
	return &Column{Leaves: p.leaves, root: root}, nil
}

func (p *parser) group(depth int) *group {
	g := &group{Element: p.elements[0]}
	switch p.elements = p.elements[1:]; {
	case depth == MaxDepth:
		p.refusal = fmt.Sprintf("nesting more than %d levels deep", MaxDepth)
	case g.NumChildren.V == 0 && !g.Type.Valid:
		p.refusal = "a struct without fields"
	}
	for len(g.fields) < int(g.NumChildren.V) && p.refusal == "" {
		g.fields = append(g.fields, p.group(depth+1))
	}
	return g
}

// field returns the node of an entry within a parent of the given levels. One that is repeated is a list of itself.
func (p *parser) field(g *group, at page.Levels) *node {
	if g.isRepeated() {
		n := &node{kind: ListKind, name: strings.Clone(g.Name), id: g.FieldID, definition: at.Definition, repetition: at.Repetition + 1, first: len(p.leaves)}
		n.children, n.end = []*node{p.value(g, inItem(at))}, len(p.leaves)
		return n
	}
	optional := g.RepetitionType.V == format.Optional
	at.Definition += uint8(types.BoolInt(optional))
	n := p.value(g, at)
	n.optional = optional
	return n
}

func inItem(at page.Levels) page.Levels {
	return page.Levels{Definition: at.Definition + 1, Repetition: at.Repetition + 1}
}

// value returns the node of an entry whose own repetition has been counted. A list or a map that is not laid out as
// one is read as a struct.
func (p *parser) value(g *group, at page.Levels) *node {
	n := &node{name: strings.Clone(g.Name), id: g.FieldID, definition: at.Definition, repetition: at.Repetition + 1, first: len(p.leaves)}
	_, isList := g.LogicalType.V.Value.(*format.ListType)
	_, isMap := g.LogicalType.V.Value.(*format.MapType)
	holdsItems := len(g.fields) == 1 && g.fields[0].isRepeated()
	switch {
	case len(g.fields) == 0:
		stored, known := form.OfElement(g.Element)
		if p.leaves = append(p.leaves, Leaf{stored, at}); !known {
			p.refusal = fmt.Sprintf("the type of field %q", g.Name)
		}
	case holdsItems && (isList || g.isConverted(deprecated.List)):
		n.kind, n.children = ListKind, []*node{p.element(g, inItem(at))}
	case holdsItems && (isMap || g.isConverted(deprecated.Map, deprecated.MapKeyValue)) && len(g.fields[0].fields) == 1:
		n.kind, n.children = ListKind, p.fields(g.fields[0], inItem(at)) // it has only keys
	case holdsItems && (isMap || g.isConverted(deprecated.Map, deprecated.MapKeyValue)) && len(g.fields[0].fields) == 2:
		n.kind, n.children = MapKind, p.fields(g.fields[0], inItem(at))
	default:
		n.kind, n.children = StructKind, p.fields(g, at)
		if _, isVariant := g.LogicalType.V.Value.(*format.VariantType); isVariant {
			p.makeVariant(n)
		}
	}
	n.end = len(p.leaves)
	return n
}

func (p *parser) fields(g *group, at page.Levels) (children []*node) {
	names := make(map[string]bool, len(g.fields))
	for _, field := range g.fields {
		if names[field.Name] || types.CheckUTF8([]byte(field.Name)) != nil {
			p.refusal = fmt.Sprintf("the repeated or invalid field name %q", field.Name)
		}
		names[field.Name], children = true, append(children, p.field(field, at))
	}
	return children
}

// element finds that of a list by the format's rules for older writers, whose repeated field is itself the element.
func (p *parser) element(list *group, at page.Levels) *node {
	item := list.fields[0]
	if len(item.fields) != 1 || item.fields[0].isRepeated() || item.Name == "array" || item.Name == list.Name+"_tuple" {
		return p.value(item, at)
	}
	return p.field(item.fields[0], at)
}

// dimensions returns how many lists lie within each other, if the column is only those and a scalar, and otherwise 0.
func (c *Column) dimensions() (count int) {
	for n := c.root; n.kind != ScalarKind; n = n.children[0] {
		if count++; n.kind != ListKind {
			return 0
		}
	}
	return count
}

// IsList reports whether the column is a list of scalars.
func (c *Column) IsList() bool { return c.dimensions() == 1 }

// Untyped reports a list that has no element but NULL, and whose writer knew no type for them.
func (c *Column) Untyped() bool { return c.IsList() && c.Leaves[0].Form.Untyped }

// Type returns the type in which the column is read.
func (c *Column) Type() types.Type { return cmp.Or(c.as, c.ownType()) }

func (c *Column) ownType() types.Type {
	if c.Untyped() {
		return types.Of(types.TextArrayOID)
	}
	if array, ok := types.ArrayOf(c.Leaves[0].Form.Type); ok && c.IsList() {
		return array
	}
	return types.JSONB
}

// As returns the column read as another type: JSON or text, or an array if it is only lists and a scalar that can
// be read as the element. Unless rounds is set, an element that would have to be rounded is an error.
func (c *Column) As(t types.Type, rounds bool) (*Column, bool) {
	recast := &Column{Leaves: c.Leaves, root: c.root, as: t}
	switch count, stored := c.dimensions(), c.Leaves[0].Form; {
	case !t.IsArray():
		return recast, t.IsJSON() || t.IsString()
	case count == 0 || count > types.MaxDimensions:
		return nil, false
	case !stored.Untyped:
		element, ok := stored.As(t.Element())
		element.Exact = !rounds && form.MayRound(stored.Type, t.Element())
		recast.Leaves = []Leaf{{element, c.Leaves[0].Levels}}
		return recast, ok
	}
	return recast, true
}
