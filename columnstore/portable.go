package columnstore

import (
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/internal/value/types"
)

// This file has what it takes to hand a file to Iceberg's readers: see [Column.Portable].

// ElementField returns the field id that a portable file gives the elements of an array.
func ElementField(field int32) int32 { return field + 1<<30 }

// AppendPortableText appends a value of a type that a portable file holds as a string, as that string.
func AppendPortableText(dst []byte, t types.Type, value types.Value) []byte {
	return form.AppendPortableText(dst, t, value)
}

func isPortable(columns []Column) bool { return len(columns) > 0 && columns[0].Portable }

// IsPortable reports whether one of Winnow's own files was written as portable, or is as good as that.
func (f *File) IsPortable() bool {
	return f.portable || !slices.ContainsFunc(f.columns, func(c Column) bool { return c.Type.IsArray() || form.HasPortable(c.Type) }) &&
		!slices.ContainsFunc(f.groups, func(g rowGroup) bool {
			for i := range g.chunks {
				if g.chunks[i].codec == format.Lz4Raw {
					return true
				}
			}
			return false
		})
}

// Scalars summarises a column of one of Winnow's own files or, if it holds arrays, their elements. plain is false if an
// array has several dimensions, or does not start at 1.
func (f *File) Scalars(column int) (all Bounds, plain bool) {
	if f.leaves[column].tree == nil {
		return f.ColumnBounds(column), true
	}
	all, plain = NoRows(), true
	for _, group := range f.groups {
		arrays := group.chunks[column].nested
		all.Merge(f.columns[column].Type.Element(), &arrays.parts[0].bounds)
		plain = plain && arrays.shapes.length == 0
	}
	return all, plain
}

// pagesOf returns where the pages of a column lie, or those of its first part.
func (c *chunk) pagesOf() extent {
	if c.nested != nil {
		return c.nested.parts[0].pages
	}
	return c.pages
}

// Footing returns where each row group of one of Winnow's own files starts, and the bytes that each column's pages take.
func (f *File) Footing() (offsets, columnBytes []int64) {
	columnBytes = make([]int64, len(f.columns))
	for _, group := range f.groups {
		for i := range group.chunks {
			pages := group.chunks[i].pagesOf()
			if columnBytes[i] += pages.length; i == 0 {
				offsets = append(offsets, pages.offset)
			}
		}
	}
	return offsets, columnBytes
}
