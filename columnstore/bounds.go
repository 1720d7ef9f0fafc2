package columnstore

import "github.com/winnowdb/winnow/internal/types"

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
