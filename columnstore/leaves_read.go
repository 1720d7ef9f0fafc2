package columnstore

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Holding says how a row group has a leaf.
type Holding uint8

// The ways.
const (
	// InWhole means that it does not: the leaf must be computed from the column.
	InWhole Holding = iota
	AsConstant
	AsColumn
	AsList
)

// Place is where to find a leaf of one row group.
type Place struct {
	Holding
	Bounds   Bounds
	Constant types.Value
	// File, Group and Column are for [Reader.ColumnAt], and so are leaf and chunk, if no column of the file has the values.
	File          *File
	Group, Column int
	leaf          *leaf
	chunk         *chunk
	// list has the rows in which a Holds is true.
	list []byte
}

// LeafBounds returns what the shape of so many rows proves of a leaf.
func LeafBounds(shape *shred.Shape, leaf shred.Leaf, rows int64) Bounds {
	if value, ok := shape.Constant(leaf, rows); ok {
		return Point(leaf.Form.Type(), value, rows)
	}
	at := shape.Find(leaf.Path)
	switch {
	case leaf.Form == shred.Holds:
		return Counted(rows, 0, 0)
	case at == nil:
		return Bounds{Rows: rows}
	}
	b := Counted(rows, notCounted, 0)
	if !at.Vague {
		b = Counted(rows, rows-at.Count(leaf.Form.Classes()), 0)
	}
	if r, ok := at.Range(leaf.Form); ok {
		b.Known, b.Min, b.Max = b.Known|Enclosure, r.Min, r.Max
	}
	return b
}

func (f *File) readShape(footer *meta.File) error {
	text, found := meta.Lookup(footer.KeyValues, shapeKey)
	if !found || !f.own {
		return nil
	}
	data, err := base64.StdEncoding.DecodeString(text)
	if err == nil {
		f.shape, err = shred.ParseShape(data)
	}
	return err
}

// FindLeaf looks for a leaf of a column in a row group.
func (r *Reader) FindLeaf(f *File, group, column int, leaf shred.Leaf) (Place, error) {
	rows, field := int64(f.groups[group].rows), f.leaves[column].annexField
	leaves, err := f.openAnnex(r.ctx, group, field, leavesAnnex)
	if leaves == nil && err == nil && f.leaves[column].tree != nil {
		return f.findField(group, column, leaf), nil
	}
	if leaves == nil || err != nil {
		return Place{Bounds: Bounds{Rows: rows}}, err
	}
	place, at := Place{Bounds: LeafBounds(leaves.shape, leaf, rows)}, leaves.shape.Find(leaf.Path)
	if value, ok := leaves.shape.Constant(leaf, rows); ok {
		place.Holding, place.Constant = AsConstant, value
		return place, nil
	}
	switch name := leaf.Name(); {
	case leaf.Form == shred.Holds && at.Stores(shred.Elements) && shred.IsListed(leaf.Element):
		lists, err := f.openAnnex(r.ctx, group, field, listsAnnex)
		if lists != nil && err == nil {
			place.list, err = r.findList(lists, entryName(nil, leaf.Path.String(), leaf.Element))
		}
		if place.Holding = AsList; place.list == nil {
			place = Place{Holding: AsConstant, Constant: types.BoolValue(false), Bounds: Point(types.Bool, types.BoolValue(false), rows)}
		}
		return place, err
	case at.Stores(leaf.Form):
		stored := slices.IndexFunc(leaves.columns, func(c Column) bool { return c.Name == name })
		if stored < 0 || leaves.rows != rows || len(leaves.groups) != 1 || leaves.columns[stored].Type != leaf.Form.Type() {
			return place, f.describe(errors.New("its leaves do not match their shape"))
		}
		place = Place{Holding: AsColumn, Bounds: *leaves.Bounds(0, stored), File: leaves, Column: stored}
	}
	return place, nil
}

// findList returns nil if no row has the element.
func (r *Reader) findList(lists *File, name []byte) (list []byte, err error) {
	if !slices.Equal(lists.columns, listColumns) || len(lists.groups) != 1 {
		return nil, lists.describe(errors.New("its lists have other columns"))
	}
	hash, pages := entryHash(name), r.Column(lists, 0, 0)
	for first, end := uint32(0), uint32(0); int64(end) < lists.rows && list == nil && err == nil; {
		var bounds *Bounds
		if first, end, err = pages.Seek(end); err == nil {
			bounds, err = pages.Bounds()
		}
		if err != nil || bounds.Min.Int > hash {
			return nil, err
		}
		if bounds.Max.Int >= hash {
			err = r.EachIn(lists, 0, int64(first), int64(end), func(first int64, hashes *vector.Vector) (err error) {
				for i, _ := slices.BinarySearch(hashes.Ints, hash); i < hashes.Len() && hashes.Ints[i] == hash && list == nil && err == nil; i++ {
					list, err = r.listAt(lists, first+int64(i), name)
				}
				return err
			})
		}
	}
	return list, err
}

// listAt returns that of an entry, if it has a name.
func (r *Reader) listAt(lists *File, entry int64, name []byte) (list []byte, _ error) {
	err := r.EachIn(lists, 1, entry, entry+1, func(_ int64, names *vector.Vector) error {
		if !bytes.Equal(names.Bytes(0), name) {
			return nil
		}
		return r.EachIn(lists, 2, entry, entry+1, func(_ int64, rows *vector.Vector) error {
			list = rows.Bytes(0)
			return nil
		})
	})
	return list, err
}

// AppendRows appends those in which a leaf that is held AsList is true, in order.
func (p *Place) AppendRows(dst []uint32) []uint32 {
	for row, list := uint32(0), p.list; len(list) > 0; {
		distance, n := uint64(list[0]), 1
		if distance >= 0x80 {
			if distance, n = binary.Uvarint(list); n <= 0 {
				break
			}
		}
		row, list = row+uint32(distance), list[n:]
		dst = append(dst, row)
	}
	return dst
}
