package iceberg

import (
	"math"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Metrics is what a manifest says of one field in one file.
type Metrics struct {
	ID                 int32
	hasLower, hasUpper bool
	// nulls and nans are -1 if it does not say.
	nulls, nans  int64
	lower, upper string
}

// IsGiven reports whether the manifest says anything, and so that the file has the field.
func (m Metrics) IsGiven() bool { return m.nulls >= 0 || m.hasLower }

// Bounds returns what they prove of a column of so many rows, in the type [Type.SQL]. A bound may have been cut short, or
// rounded outwards, so none is taken to be a value.
func (m Metrics) Bounds(t Type, rows int64) columnstore.Bounds {
	if !t.isFloat() {
		m.nans = 0
	}
	b := columnstore.Counted(rows, m.nulls, m.nans)
	if !m.hasLower || !m.hasUpper {
		return b
	}
	if b.Has(columnstore.Enclosure) {
		return columnstore.Bounds{Rows: rows} // the counts leave no room for a value
	}
	low, hasLow := t.Value([]byte(m.lower))
	high, hasHigh := t.Value([]byte(m.upper))
	if hasLow && hasHigh {
		t.enclose(&b, low, high)
	}
	return b
}

// NestedBounds is Bounds for a field within a struct, whose NULLs writers count in different ways.
func (m Metrics) NestedBounds(t Type, rows int64) columnstore.Bounds {
	m.nulls = -1
	return m.Bounds(t, rows)
}

func (t Type) isFloat() bool { return t.Kind == Float || t.Kind == Double }

// enclose gives bounds a range, if that can be believed.
func (t Type) enclose(b *columnstore.Bounds, low, high types.Value) {
	sql, _ := t.SQL()
	switch {
	case math.IsNaN(low.Float) || math.IsNaN(high.Float):
	case t.Kind == UUID && low != high: // the Java library orders them as two signed numbers
	case t.Kind == String && (types.CheckUTF8([]byte(low.Bytes)) != nil || types.CheckUTF8([]byte(high.Bytes)) != nil):
	case types.Compare(sql, low, high) <= 0:
		b.Known, b.Min, b.Max = b.Known|columnstore.Enclosure, low, high
	}
}

// Narrowed returns the bounds that two of the same rows prove together. Where they contradict each other it proves nothing.
func Narrowed(t types.Type, a, b columnstore.Bounds) columnstore.Bounds {
	both := func(fact columnstore.Facts) bool { return a.Has(fact) && b.Has(fact) }
	switch {
	case both(columnstore.NullCount) && a.Nulls != b.Nulls, both(columnstore.NaNCount) && a.NaNs != b.NaNs:
		return columnstore.Bounds{Rows: a.Rows}
	case !b.Has(columnstore.Enclosure):
	case !a.Has(columnstore.Enclosure):
		a.Min, a.Max = b.Min, b.Max
	case a.Min.Null != b.Min.Null, !a.Min.Null && (types.Compare(t, a.Min, b.Max) > 0 || types.Compare(t, b.Min, a.Max) > 0):
		return columnstore.Bounds{Rows: a.Rows}
	case !a.Min.Null:
		if types.Compare(t, b.Min, a.Min) > 0 {
			a.Min = b.Min
		}
		if types.Compare(t, b.Max, a.Max) < 0 {
			a.Max = b.Max
		}
	}
	a.Known, a.Nulls, a.NaNs = (a.Known|b.Known)&^columnstore.Extremes, max(a.Nulls, b.Nulls), max(a.NaNs, b.NaNs)
	return a
}
