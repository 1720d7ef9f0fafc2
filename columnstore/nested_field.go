package columnstore

import (
	"slices"
	"sync"

	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/nested"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
)

// fieldChunks has the leaves that have been computed from a nested chunk, so that their pages are found in the cache.
type fieldChunks struct {
	sync.Mutex
	byName map[string]*chunk
}

// maxFieldChunks bounds them, since the keys of a map and the elements that a query looks for are without number.
const maxFieldChunks = 256

func (f *fieldChunks) keep(name string, fresh *chunk) *chunk {
	f.Lock()
	defer f.Unlock()
	if kept := f.byName[name]; kept != nil {
		return kept
	}
	if f.byName == nil || len(f.byName) == maxFieldChunks {
		f.byName = map[string]*chunk{}
	}
	f.byName[name] = fresh
	return fresh
}

// findField is FindLeaf for a nested column of another writer's.
func (f *File) findField(group, column int, wanted shred.Leaf) Place {
	rows, whole, n := int64(f.groups[group].rows), &f.leaves[column], f.groups[group].chunks[column].nested
	if t := whole.form.Type; t.IsArray() {
		return Place{Bounds: elementBounds(t, &n.parts[0].bounds, wanted, rows)}
	}
	if n.shapes.length > 0 {
		return Place{Bounds: Bounds{Rows: rows}}
	}
	field := whole.tree.Field(wanted)
	if field == nil {
		absent := wanted.ValueIn(types.JSONB, types.Null)
		return Place{Holding: AsConstant, Constant: absent, Bounds: Point(wanted.Form.Type(), absent, rows)}
	}
	parts := n.parts[field.First:][:len(field.Leaves)]
	stored := &parts[0].bounds
	place := Place{Holding: AsColumn, Bounds: fieldBounds(field, stored, rows), File: f, Group: group}
	if low, high, _ := stored.Range(); field.IsStored(low, high) {
		place.Bounds, place.leaf, place.chunk = *stored, whole.part(field.First), &parts[0].chunk
		return place
	}
	place.leaf = &leaf{form: form.Form{Type: field.Type()}, tree: &field.Column, field: field, orders: whole.orders[min(field.First, len(whole.orders)):]}
	place.chunk = n.fields.keep(wanted.Name()+wanted.Element, &chunk{nested: &nestedChunk{parts: parts}, bounds: place.Bounds})
	return place
}

// elementKeys returns the least and the greatest key that an element of a list can have.
func elementKeys(t types.Type, elements *Bounds) (low, high string, known bool) {
	least, greatest, known := elements.Range()
	if !known || least.Null {
		return "", "", false
	}
	return string(types.AppendKey(nil, t.Element(), least)), string(types.AppendKey(nil, t.Element(), greatest)), true
}

// elementBounds returns what the range of a list's elements proves of a leaf.
func elementBounds(t types.Type, elements *Bounds, wanted shred.Leaf, rows int64) Bounds {
	switch low, high, known := elementKeys(t, elements); {
	case wanted.Form != shred.Holds:
		return Bounds{Rows: rows}
	case elements.AllNull(), known && (wanted.Element < low || wanted.Element > high):
		return Point(types.Bool, types.BoolValue(false), rows)
	}
	return Counted(rows, 0, 0)
}

func encloseField(field *nested.Field, stored *Bounds) (classes shred.Classes, least, greatest types.Value) {
	switch classes = field.Classes(); {
	case !field.IsScalar():
	case stored.AllNull():
		classes &= 1 << shred.Null
	case stored.Has(Enclosure) && !stored.Min.Null:
		return field.Enclose(stored.Min, stored.Max, stored.MayHaveNaN())
	}
	return classes, types.Null, types.Null
}

// fieldBounds returns those of a leaf in some rows, given those of the field's first part in as many or more.
func fieldBounds(field *nested.Field, stored *Bounds, rows int64) Bounds {
	classes, least, greatest := encloseField(field, stored)
	b, wanted := Counted(rows, notCounted, 0), field.Form()
	switch possible := (classes & wanted.Classes()).List(); {
	case wanted == shred.Holds:
		return Counted(rows, 0, 0)
	case len(possible) == 0:
		return Counted(rows, rows, 0)
	case wanted == shred.Kind:
		if least, greatest = types.IntValue(int64(possible[0])), types.IntValue(int64(possible[len(possible)-1])); !field.MayBeMissing() {
			b = Counted(rows, 0, 0)
		}
	}
	if !least.Null && !greatest.Null {
		b.Known, b.Min, b.Max = b.Known|Enclosure, least, greatest
	}
	return b
}

// readFieldBounds returns those of each page of a computed leaf, or none if its part has no index.
func (c *ColumnReader) readFieldBounds() (bounds []*Bounds, size int64, _ error) {
	const boundsBytes = 160
	if !c.leaf.field.IsScalar() {
		return nil, boundsBytes, nil
	}
	if err := c.openParts(); err != nil {
		return nil, 0, err
	}
	p := &c.parts[0]
	stored, _, err := c.reader.readPageBounds(c.file, p.leaf, p.chunk, p.layout)
	for page := 0; len(stored) > 0 && page < len(c.layout.pages); page++ {
		first, end := c.layout.starts[page], c.layout.starts[page+1]
		next, _ := slices.BinarySearch(p.layout.starts, first+1)
		bounds = append(bounds, new(fieldBounds(c.leaf.field, stored[next-1], int64(end-first))))
	}
	return bounds, boundsBytes * int64(1+len(bounds)), err
}

// ColumnAt returns a reader for a place that holds AsColumn.
func (r *Reader) ColumnAt(p Place) ColumnReader {
	if p.leaf == nil {
		return r.Column(p.File, p.Group, p.Column)
	}
	return ColumnReader{reader: r, file: p.File, leaf: p.leaf, chunk: p.chunk, rows: p.File.groups[p.Group].rows}
}
