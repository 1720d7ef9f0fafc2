package snapshot

import (
	"math"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Foreign is what the files of a foreign table have in common. They belong to no Snapshot: package lake lists them.
type Foreign struct {
	// Top is the table's file or directory.
	Top        objstore.Ref
	Projection *columnstore.Projection
	// Summaries is the folder of the files' statistics. It does not exist before the first ANALYZE.
	Summaries objstore.Ref
}

// ConstantBounds returns the bounds of a column whose value the path of a file gives.
func ConstantBounds(field schema.FieldID, t types.Type, value types.Value, rows int64) Bounds {
	b := Bounds{Field: field, Constant: true, Min: value, Max: value}
	if value.Null {
		b.Nulls = rows
	} else if t.Kind() == types.Float && math.IsNaN(value.Float) {
		b.Min, b.Max, b.NaNs = types.Null, types.Null, max(rows, 1)
	}
	return b
}

// Constant returns the value that the file's path gives a column, or else NULL and false.
func (f *File) Constant(field schema.FieldID) (types.Value, bool) {
	switch b, _ := f.ColumnBounds(field); {
	case !b.Constant:
		return types.Null, false
	case b.NaNs > 0:
		return types.FloatValue(math.NaN()), true
	default:
		return b.Min, true
	}
}
