package columnstore

import (
	"math"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Facts is a set of the things that a [Bounds] can know.
type Facts uint8

// The facts.
const (
	// NullCount says that Nulls holds.
	NullCount Facts = 1 << iota
	// NaNCount says that NaNs holds.
	NaNCount
	// Enclosure says that no value lies outside Min and Max.
	Enclosure
	// Extremes says that Min and Max are also among the values. It comes only with Enclosure.
	Extremes

	AllFacts = NullCount | NaNCount | Enclosure | Extremes
)

// Bounds is what is proved of one column over some rows: a page, a row group, a file, a partition or a table.
//
// A field means nothing unless its fact is among the Known. So the zero Bounds proves nothing, and is true of any rows.
type Bounds struct {
	Rows  int64
	Known Facts
	// NaNs counts only in float columns, and is known to be 0 in others: the NaN of numeric is simply its greatest value.
	Nulls, NaNs int64
	// Min and Max are about the values that are neither NULL nor a float NaN, in the order of the column's type.
	// Both are NULL when there is no such value.
	Min, Max types.Value
}

// NoRows returns the bounds from which Merge starts.
func NoRows() Bounds { return Bounds{Known: AllFacts, Min: types.Null, Max: types.Null} }

// Point returns the bounds of rows that all have one value.
func Point(t types.Type, value types.Value, rows int64) Bounds {
	b := NoRows()
	switch b.Rows = rows; {
	case value.Null:
		b.Nulls = rows
	case t.Kind() == types.Float && math.IsNaN(value.Float):
		b.NaNs = rows
	default:
		b.Min, b.Max = value, value
	}
	return b
}

// Counted returns the bounds that counts alone give. A count that the rows cannot have, such as -1, is unknown.
func Counted(rows, nulls, nans int64) Bounds {
	b := Bounds{Rows: rows}
	if nulls >= 0 && nulls <= rows {
		b.Known, b.Nulls = NullCount, nulls
	}
	if nans >= 0 && nans <= rows-b.Nulls {
		b.Known, b.NaNs = b.Known|NaNCount, nans
	}
	if b.Nulls+b.NaNs == rows {
		b.Known, b.Min, b.Max = AllFacts, types.Null, types.Null
	}
	return b
}

// Has reports whether all of some facts are known.
func (b *Bounds) Has(facts Facts) bool { return b.Known&facts == facts }

// Forget makes some facts unknown.
func (b *Bounds) Forget(facts Facts) {
	b.Known &^= facts
	if !b.Has(NullCount) {
		b.Nulls = 0
	}
	if !b.Has(NaNCount) {
		b.NaNs = 0
	}
	if !b.Has(Enclosure) {
		b.Known, b.Min, b.Max = b.Known&^Extremes, types.Value{}, types.Value{}
	}
}

// AllNull reports whether every row is known to be NULL.
func (b *Bounds) AllNull() bool { return b.Has(NullCount) && b.Nulls == b.Rows }

// MayHaveNull reports whether a row could be NULL.
func (b *Bounds) MayHaveNull() bool { return !b.Has(NullCount) || b.Nulls > 0 }

// MayHaveNaN reports whether a row could be a float NaN.
func (b *Bounds) MayHaveNaN() bool { return !b.Has(NaNCount) || b.NaNs > 0 }

// Range encloses all the values but NULL, with NaN as the highest. Its ends are NULL if there is no such value.
func (b *Bounds) Range() (low, high types.Value, known bool) {
	switch nan := types.FloatValue(math.NaN()); {
	case !b.Has(Enclosure):
		return types.Null, types.Null, false
	case !b.MayHaveNaN():
		return b.Min, b.Max, true
	case b.Min.Null:
		return nan, nan, true
	default:
		return b.Min, nan, true
	}
}

// Merge widens b to cover the rows of other too.
func (b *Bounds) Merge(t types.Type, other *Bounds) {
	b.Rows, b.Nulls, b.NaNs = b.Rows+other.Rows, b.Nulls+other.Nulls, b.NaNs+other.NaNs
	if b.Forget(^other.Known); !b.Has(Enclosure) || other.Min.Null {
		return
	}
	if b.Min.Null || types.Compare(t, other.Min, b.Min) < 0 {
		b.Min = other.Min
	}
	if b.Max.Null || types.Compare(t, other.Max, b.Max) > 0 {
		b.Max = other.Max
	}
}

// Some returns what holds of any so many of the rows.
func (b *Bounds) Some(rows int64) Bounds {
	some := *b
	switch some.Rows = rows; {
	case rows == b.Rows:
	case b.AllNull() || rows == 0:
		return Counted(rows, rows, 0)
	default:
		if some.Forget(Extremes); b.Nulls > 0 {
			some.Forget(NullCount)
		}
		if b.NaNs > 0 {
			some.Forget(NaNCount)
		}
	}
	return some
}
