package columnstore

import (
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/columnstore/internal/nested"
	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The marks of a file that Winnow wrote. Other programs copy the keys when they rewrite a file, so those count
// only if created_by starts with ownName.
const (
	ownName       = "winnow"
	versionKey    = "winnow.version"
	formatVersion = "1"
	// portableVersion is that of a file whose columns are [Column.Portable].
	portableVersion = "2"
	typesKey        = "winnow.types"
	boundsKey       = "winnow.bounds"
)

// RowIDField is the field id of the hidden column in which a rewritten file keeps its rows' ids. It is Iceberg's _row_id.
const RowIDField = 2147483540

// Column describes a column of a file.
type Column struct {
	Name string
	// Field is the field id, or 0 if there is none.
	Field int32
	Type  types.Type
	// Standard asks a writer to store an interval as Parquet's INTERVAL, which other readers know. Every value must
	// be one that [FitsStandardInterval].
	Standard bool
	// Portable asks a writer for what every reader of Iceberg takes: the type's portable form, a field id for an array's
	// elements, and Snappy in place of LZ4. It is set in all the columns of a file, or in none.
	Portable bool
	// Rounds lets a [Projection] round a stored value to fit Type. Otherwise loading such a value is an error.
	Rounds bool
}

// FitsStandardInterval reports whether no part of an interval is negative, and its time is in whole milliseconds that fit 32 bits.
func FitsStandardInterval(p types.Period) bool {
	return p.Months >= 0 && p.Days >= 0 && p.Micros >= 0 && p.Micros%1000 == 0 && p.Micros/1000 <= math.MaxUint32
}

func (c Column) form() form.Form {
	if c.Portable {
		return form.Portable(c.Type)
	}
	if c.Standard && c.Type.Base == types.IntervalOID {
		return form.StandardInterval()
	}
	return form.Of(c.Type)
}

// leaf is how a top-level column is stored.
type leaf struct {
	form     form.Form
	optional bool
	// ordered says that the footer vouches for the order of the column's bounds.
	ordered bool
	// chunk is the column's place in a row group.
	chunk   int
	refusal error
	// tree is set for a nested column, whose form has only its Type, and orders then has the footer's for its parts.
	// field is set too if it stands for a leaf of documents.
	tree   *nested.Column
	orders []meta.ColumnOrder
	field  *nested.Field
	// levels has the greatest ones of a part of a nested column.
	levels page.Levels
	// annexField is the field id that the file itself gives the column. It is 0 if its annexes are of another type.
	annexField int32
	// constant is set for a column that the file lacks, and to which a projection gives a default.
	constant *types.Value
}

// Readable returns nil, or the error that says why a column cannot be read. Such a column has no Type.
func (f *File) Readable(column int) error { return f.leaves[column].refusal }

// Untyped reports a column that holds only NULL, or lists of it, and whose writer knew no type for it.
func (f *File) Untyped(column int) bool {
	l := &f.leaves[column]
	return l.form.Untyped || l.tree != nil && l.tree.Untyped()
}

// InNanoseconds reports a column of times that are rounded down to microseconds as they are read.
func (f *File) InNanoseconds(column int) bool {
	l := &f.leaves[column]
	return l.form.InNanoseconds() || l.tree != nil && slices.ContainsFunc(l.tree.Leaves, func(part nested.Leaf) bool { return part.Form.InNanoseconds() })
}

// Find returns the position of the column with a field id, or -1.
func (f *File) Find(field int32) int {
	if guess := int(field) - 1; guess >= 0 && guess < len(f.columns) && f.columns[guess].Field == field {
		return guess
	}
	for i := range f.columns {
		if f.columns[i].Field == field {
			return i
		}
	}
	return -1
}

var errSchema = errors.New("its schema is invalid")

func (f *File) readSchema(footer *meta.File) error {
	if len(footer.Schema) == 0 {
		return errSchema
	}
	ownTypes, err := f.ownTypes(footer)
	if err != nil {
		return err
	}
	elements := footer.Schema[1:]
	for range footer.Schema[0].NumChildren.V {
		size, leaves := subtree(elements)
		if size == 0 {
			return errSchema
		}
		e := elements[0]
		column := Column{Name: strings.Clone(e.Name), Field: e.FieldID}
		l := leaf{optional: e.RepetitionType.V == format.Optional, chunk: f.chunks}
		known := true
		switch {
		case size > 1 || leaves == 0 || e.RepetitionType.V == format.Repeated:
			var ownType types.Type
			if len(f.columns) < len(ownTypes) {
				ownType = ownTypes[len(f.columns)]
			}
			l = f.nestedLeaf(footer, elements[:size], l.chunk, ownType)
		case e.Type.V < format.Boolean || e.Type.V > format.FixedLenByteArray:
			return errSchema
		case isEncrypted(footer, l.chunk):
			l.refusal = pgerr.Unsupported("the encrypted column %q", column.Name)
		case f.own && len(f.columns) < len(ownTypes):
			l.form = f.ownForm(ownTypes[len(f.columns)], e)
		default:
			l.form, known = form.OfElement(e)
		}
		if !known {
			l.refusal = pgerr.Unsupported("the type of column %q", column.Name)
		}
		if l.annexField = e.FieldID; l.refusal == nil {
			column.Type = l.form.Type
		}
		if l.chunk < len(footer.ColumnOrders) {
			l.ordered = footer.ColumnOrders[l.chunk].Orders(l.form.Type.Kind() == types.Float)
		}
		f.columns, f.leaves = append(f.columns, column), append(f.leaves, l)
		elements, f.chunks = elements[size:], f.chunks+leaves
	}
	f.applyNotes(footer)
	return nil
}

func isEncrypted(footer *meta.File, chunk int) bool {
	return len(footer.RowGroups) > 0 && chunk < len(footer.RowGroups[0].Chunks) && footer.RowGroups[0].Chunks[chunk].Encryption.Valid
}

// subtree measures the tree that elements start with. Its size is 0 if it is cut short.
func subtree(elements []meta.Element) (size, leaves int) {
	for open := 1; open > 0; size++ {
		if size == len(elements) || elements[size].NumChildren.V < 0 {
			return 0, 0
		}
		children := int(elements[size].NumChildren.V)
		if open += children - 1; children == 0 && elements[size].Type.Valid {
			leaves++
		}
	}
	return size, leaves
}

func (f *File) ownTypes(footer *meta.File) (columnTypes []types.Type, err error) {
	if !f.own {
		return nil, nil
	}
	version, _ := meta.Lookup(footer.KeyValues, versionKey)
	if f.portable = version == portableVersion; !f.portable && version != formatVersion {
		return nil, pgerr.Unsupported("version %q of Winnow's file format", version)
	}
	text, _ := meta.Lookup(footer.KeyValues, typesKey)
	err = json.Unmarshal([]byte(text), &columnTypes)
	return columnTypes, err
}

// ownForm returns how Winnow stored values of a type.
func (f *File) ownForm(t types.Type, e meta.Element) form.Form {
	stored := Column{Type: t, Standard: e.ConvertedType.Valid, Portable: f.portable}.form()
	if !f.location.Own {
		return stored.Abroad()
	}
	return stored
}
