package snapshot

import (
	"encoding/binary"
	"math"
	"slices"
	"sort"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
)

// FileColumn is one column of a file. Its bounds include the deleted rows.
type FileColumn struct {
	Field schema.FieldID
	// Constant says that the file's path gives every row its value, whatever the file holds.
	Constant bool
	// SortKey is the column's place, from 1, among those that the file's rows were sorted by. It is 0 if it is not known to be one.
	SortKey uint16
	columnstore.Bounds
	// Shape, unless nil, says what the documents or arrays of the column hold.
	Shape *shred.Shape
}

// ConstantColumn returns a column whose value the path of a file gives. A file without rows keeps the value too.
func ConstantColumn(field schema.FieldID, t types.Type, value types.Value, rows int64) FileColumn {
	return FileColumn{Field: field, Constant: true, Bounds: columnstore.Point(t, value, max(rows, 1))}
}

// ColumnBounds returns the bounds of a column. If it was added after the file, it returns false and bounds that prove nothing.
func (f *File) ColumnBounds(field schema.FieldID) (FileColumn, bool) {
	i := sort.Search(len(f.Bounds), func(i int) bool { return f.Bounds[i].Field >= field }) // the other search would copy each one
	if i == len(f.Bounds) || f.Bounds[i].Field != field {
		return FileColumn{}, false
	}
	return f.Bounds[i], true
}

// BoundsOf is ColumnBounds for a column that may be a leaf.
func (f *File) BoundsOf(column *schema.Column) (columnstore.Bounds, bool) {
	if column.Leaf == nil {
		c, found := f.ColumnBounds(column.Field)
		return c.Bounds, found
	}
	whole, found := f.ColumnBounds(column.Leaf.Whole.Field)
	return columnstore.LeafBounds(whole.Shape, column.Leaf.Leaf, f.Rows), found
}

// IsUnsorted reports whether the rows were written in another order than the table's.
func (f *File) IsUnsorted(table *schema.Table) bool {
	for i, field := range table.Options.Order() {
		if c, _ := f.ColumnBounds(field); int(c.SortKey) != i+1 {
			return table.TracksOrder || slices.ContainsFunc(f.Bounds, func(c FileColumn) bool { return c.SortKey != 0 })
		}
	}
	return false
}

// UnsortedRows counts the live rows of the files for which [File.IsUnsorted] holds.
func (t *Table) UnsortedRows(table *schema.Table) (rows int64) {
	for f := range t.Files() {
		if f.IsUnsorted(table) {
			rows += f.LiveRows()
		}
	}
	return rows
}

// Constant returns the value that the file's path gives a column, or else NULL and false.
func (f *File) Constant(field schema.FieldID) (types.Value, bool) {
	switch c, _ := f.ColumnBounds(field); {
	case !c.Constant:
		return types.Null, false
	case c.NaNs > 0:
		return types.FloatValue(math.NaN()), true
	default:
		return c.Min, true
	}
}

// StoredBounds is the fields of a stored FileColumn.
type StoredBounds struct {
	Field, Flags int64
	// Nulls and NaNs are -1 when unknown, and Min and Max are NULL.
	Nulls, NaNs int64
	Min, Max    types.Value
}

const (
	inexactFlag = 1 << iota
	constantFlag
	shapeFlag
	// sortKeyShift is where FileColumn.SortKey starts among the flags.
	sortKeyShift = 8
)

// Restore returns the column of a file with so many rows.
func (s StoredBounds) Restore(rows int64) FileColumn {
	c := FileColumn{Field: schema.FieldID(s.Field), Constant: s.Flags&constantFlag != 0, SortKey: uint16(s.Flags >> sortKeyShift)}
	if c.Constant {
		rows, s.Nulls = max(rows, 1), max(s.Nulls, types.BoolInt(s.Min.Null && s.NaNs == 0))
	}
	if c.Bounds = columnstore.Counted(rows, s.Nulls, s.NaNs); !c.Has(columnstore.Enclosure) && !s.Min.Null && !s.Max.Null {
		if c.Known, c.Min, c.Max = c.Known|columnstore.Enclosure, s.Min, s.Max; s.Flags&inexactFlag == 0 {
			c.Known |= columnstore.Extremes
		}
	}
	return c
}

// AppendBounds appends field | NULLs | NaNs | flags | minimum | maximum, and then any shape.
func AppendBounds(data []byte, c *FileColumn) []byte {
	nulls, nans, low, high := int64(-1), int64(-1), types.Null, types.Null
	if c.Has(columnstore.NullCount) {
		nulls = c.Nulls
	}
	if c.Has(columnstore.NaNCount) {
		nans = c.NaNs
	}
	if c.Has(columnstore.Enclosure) {
		low, high = c.Min, c.Max
	}
	flags := types.BoolInt(!c.Has(columnstore.Extremes))*inexactFlag | types.BoolInt(c.Constant)*constantFlag | types.BoolInt(c.Shape != nil)*shapeFlag
	for _, number := range []int64{int64(c.Field), nulls, nans, flags | int64(c.SortKey)<<sortKeyShift} {
		data = binary.AppendVarint(data, number)
	}
	if data = AppendValue(AppendValue(data, low), high); c.Shape != nil {
		data = frame.AppendBytes(data, c.Shape.Bytes())
	}
	return data
}

// ReadBounds reads what [AppendBounds] wrote for a file with so many rows.
func ReadBounds(r *frame.Reader, rows int64) FileColumn {
	stored := StoredBounds{Field: r.Varint(), Nulls: r.Varint(), NaNs: r.Varint(), Flags: r.Varint(), Min: ReadValue(r), Max: ReadValue(r)}
	c := stored.Restore(rows)
	if stored.Flags&shapeFlag != 0 {
		var err error
		if c.Shape, err = shred.ParseShape(r.Bytes()); err != nil {
			r.Fail()
		}
	}
	return c
}
