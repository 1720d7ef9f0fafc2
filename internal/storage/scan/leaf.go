package scan

import (
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// leafField is the field of every leaf in a scan. No file has it, since each row group holds a leaf in its own way.
const leafField schema.FieldID = -1

// place returns where a row group has a column of the scan.
func (s *scan) place(files *columnstore.Reader, file *dataFile, footer *columnstore.File, group, column int) (columnstore.Place, error) {
	c, stored, value := &s.columns[column], file.stored[column], file.absent[column]
	if stored >= 0 {
		return columnstore.Place{Holding: columnstore.AsColumn, Bounds: *footer.Bounds(group, stored), File: footer, Group: group, Column: stored}, nil
	}
	_, rows := footer.RowGroup(group)
	if c.leaf != nil {
		whole := footer.Find(int32(c.leaf.Whole.Field))
		if constant, ok := file.Constant(c.leaf.Whole.Field); ok {
			value = c.leaf.ValueIn(c.leaf.Whole.Type, constant)
		} else if whole >= 0 {
			if err := footer.Readable(whole); err != nil {
				return columnstore.Place{}, err
			}
			return files.FindLeaf(footer, group, whole, c.leaf.Leaf)
		}
	}
	return columnstore.Place{Holding: columnstore.AsConstant, Constant: value, Bounds: columnstore.Point(c.t, value, int64(rows))}, nil
}

// enterLeaves narrows the zone's leaves to a row group. One that cannot be found fails when it is read.
func (j *judge) enterLeaves(files *columnstore.Reader, file *dataFile, footer *columnstore.File, group int) {
	for _, i := range j.columns {
		if j.scan.columns[i].leaf == nil {
			continue
		}
		j.zone[i] = &j.ofFile[i]
		if place, err := j.scan.place(files, file, footer, group, i); err == nil {
			j.zone[i] = &place.Bounds
		}
	}
}

// leafCursor is what a cursor needs for a leaf that no column holds. The cursor's pages are then those of the whole values.
type leafCursor struct {
	wholes vector.Vector
	// listed has the rows in which the leaf is true.
	listed []uint32
	bounds columnstore.Bounds
}

func (c *cursor) enterLeaf(r *reader, footer *columnstore.File, g *rowGroup, column int) error {
	place, err := r.scan.place(&r.files, g.file, footer, g.ordinal, column)
	switch {
	case err != nil:
		return err
	case place.Holding == columnstore.AsConstant:
		c.origin, c.constant = fromConstant, place.Constant
	case place.Holding == columnstore.AsColumn:
		c.origin, c.pages = fromPages, r.files.ColumnAt(place)
	default:
		c.origin, c.pages = fromWholePages, r.files.Column(footer, g.ordinal, footer.Find(int32(c.leaf.Whole.Field)))
		if place.Holding == columnstore.AsList {
			c.origin, c.listed = fromList, place.AppendRows(c.listed[:0])
		}
	}
	c.bounds = place.Bounds
	r.judge.zone[column] = &c.bounds
	return nil
}

func (c *cursor) enterLeafBatch(b *snapshot.Batch) {
	if c.origin, c.vector = fromWholeVector, b.Column(c.leaf.Whole.Field); c.vector == nil {
		c.origin, c.constant = fromConstant, c.missing
	}
}

func (c *cursor) readLeaf(s columnstore.Selection) error {
	switch c.origin {
	case fromList:
		c.readList(s)
		return nil
	case fromWholeVector:
		c.wholes.Gather(c.vector, rowsOf(s))
	default:
		if err := c.pages.Load(); err != nil {
			return err
		}
		c.pages.Read(&c.wholes, s)
	}
	c.wholes.Type = c.leaf.Whole.Type
	c.leaf.Read(&c.out, &c.wholes)
	return nil
}

func (c *cursor) listedIn(from, to uint32) []uint32 {
	first, _ := slices.BinarySearch(c.listed, from)
	count, _ := slices.BinarySearch(c.listed[first:], to)
	return c.listed[first : first+count]
}

func (c *cursor) readList(s columnstore.Selection) {
	c.out.Reset(types.Bool)
	c.out.Resize(s.Len())
	clear(c.out.Ints)
	listed := c.listedIn(rowAt(s, 0), rowAt(s, s.Len()-1)+1)
	if s.Rows == nil {
		for _, row := range listed {
			c.out.Ints[row-s.From] = 1
		}
		return
	}
	for i, j := 0, 0; i < len(s.Rows) && j < len(listed); {
		selected, held := s.Rows[i], listed[j]
		c.out.Ints[i] = types.BoolInt(selected == held)
		i, j = i+int(types.BoolInt(selected <= held)), j+int(types.BoolInt(held <= selected))
	}
}

// listBounds returns those of some rows.
func (c *cursor) listBounds(from, to uint32) *columnstore.Bounds {
	held, rows := len(c.listedIn(from, to)), int(to-from)
	c.bounds = columnstore.Point(types.Bool, types.BoolValue(held == rows), int64(rows))
	c.bounds.Max = types.BoolValue(held > 0)
	return &c.bounds
}
