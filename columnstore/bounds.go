package columnstore

import "github.com/winnowdb/winnow/internal/value/types"

// BoundsKind says how far the Min and Max of a Bounds can be trusted. The numbers are stored.
type BoundsKind uint8

// The kinds, from the least informative.
const (
	// Absent bounds say nothing about the values.
	Absent BoundsKind = iota
	// Shortened bounds enclose the values, but need not be among them.
	Shortened
	// Exact bounds are the least and the greatest value.
	Exact
)

// UnknownCount stands for a count that a file does not record.
const UnknownCount = -1

// Bounds summarises one column over a run of rows: a page, a row group or a file.
type Bounds struct {
	Rows int64
	// Nulls and NaNs may be UnknownCount. NaNs counts only in float columns: the NaN of numeric is
	// simply its greatest value.
	Nulls, NaNs int64
	Kind        BoundsKind
	// Min and Max enclose, in the order of the column's type, the values that are neither NULL nor a
	// float NaN. Both are NULL when there is no such value, or when Kind is Absent.
	Min, Max types.Value
}

// AllNull reports whether every row is known to be NULL.
func (b *Bounds) AllNull() bool { return b.Nulls == b.Rows }

// Merge widens b to cover the rows of other too.
func (b *Bounds) Merge(t types.Type, other Bounds) {
	add := func(x, y int64) int64 {
		if x == UnknownCount || y == UnknownCount {
			return UnknownCount
		}
		return x + y
	}
	b.Rows, b.Nulls, b.NaNs = b.Rows+other.Rows, add(b.Nulls, other.Nulls), add(b.NaNs, other.NaNs)
	if b.Kind = min(b.Kind, other.Kind); b.Kind == Absent {
		b.Min, b.Max = types.Null, types.Null
		return
	}
	if b.Min.Null || !other.Min.Null && types.Compare(t, other.Min, b.Min) < 0 {
		b.Min = other.Min
	}
	if b.Max.Null || !other.Max.Null && types.Compare(t, other.Max, b.Max) > 0 {
		b.Max = other.Max
	}
}

// noRows is the bounds that Merge starts from.
var noRows = Bounds{Kind: Exact, Min: types.Null, Max: types.Null}
