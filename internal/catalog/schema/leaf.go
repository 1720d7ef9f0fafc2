package schema

import (
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Leaf is what a column that no table declares gives of one that holds documents or arrays.
type Leaf struct {
	shred.Leaf
	Whole *Column
}

// The field id of a leaf is that of its column, and then so many bits of a hash of its name. Only statistics go by it.
const leafHashBits = 46

// LeafColumn returns the column that has a leaf's values.
func (c *Column) LeafColumn(leaf shred.Leaf) Column {
	hash := xxh3.HashString(leaf.Name()+leaf.Element) >> (64 - leafHashBits)
	column := Column{
		Field: c.Field<<leafHashBits | FieldID(hash), Name: c.Name + leaf.Path.String(), Type: leaf.Form.Type(), Leaf: &Leaf{leaf, c},
	}
	switch element := shred.ElementType(c.Type); leaf.Form {
	case shred.String:
	case shred.Elements:
		column.Name, column.Type = column.Name+"[*]", element
		return column
	case shred.Holds:
		column.Name = "(" + column.Name + " holds " + types.Format(nil, element, types.FromKey(element, leaf.Element)) + ")"
	default:
		column.Name += ":" + leaf.Form.String()
	}
	column.Missing = new(leaf.ValueIn(c.Type, c.MissingValue()))
	return column
}
