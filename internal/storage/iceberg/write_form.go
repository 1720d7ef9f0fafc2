package iceberg

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Form is how the values of one of Winnow's types, or the elements of its arrays, are published. A type that Iceberg lacks
// becomes the string that a portable file holds for it.
type Form struct {
	Type
	own types.Type
	// spelled says that the strings are not the values as they are held.
	spelled bool
}

// FormOf returns the form of a column's type.
func FormOf(own types.Type) Form {
	if own.IsArray() {
		own = own.Element()
	}
	if same, ok := TypeOf(own); ok {
		return Form{Type: same, own: own}
	}
	if own.Base == types.ObjectIDOID {
		return Form{Type: Type{Kind: Long}, own: own}
	}
	return Form{Type: Type{Kind: String}, own: own, spelled: true}
}

// Append appends a value that is not NULL as a single value, or reports false if Iceberg cannot hold it.
func (f Form) Append(dst []byte, v types.Value) ([]byte, bool) {
	if f.spelled {
		return columnstore.AppendPortableText(dst, f.own, v), true
	}
	return f.AppendValue(dst, v)
}

// appendEntry is Append for an entry of a vector. It allocates nothing for the common types.
func (f Form) appendEntry(dst []byte, v *vector.Vector, i int) ([]byte, bool) {
	switch {
	case f.Kind == Decimal && v.IsScaled() && v.Scale == f.Scale:
		var word [8]byte
		binary.BigEndian.PutUint64(word[:], uint64(v.Ints[i]))
		digits := word[:]
		for len(digits) > 1 && int8(digits[0]) == int8(digits[1])>>7 {
			digits = digits[1:]
		}
		return append(dst, digits...), true
	case f.isPadded():
		return append(dst, types.TrimPadding(v.Bytes(i))...), true
	case v.Kind == types.Bytes && !f.spelled && f.Kind != Decimal:
		return append(dst, v.Bytes(i)...), true
	}
	return f.Append(dst, v.Value(i))
}

func (f Form) isPadded() bool {
	_, limited := f.own.MaxLength()
	return limited && f.own.Base == types.CharOID
}

// Misfit returns a value within some bounds that Iceberg cannot hold, if there is one. All such lie at the ends of their types.
func (f Form) Misfit(b *columnstore.Bounds) (types.Value, bool) {
	for _, end := range []types.Value{b.Min, b.Max} {
		if !f.spelled && b.Has(columnstore.Enclosure) && !end.Null {
			if _, fits := f.Append(nil, end); !fits {
				return end, true
			}
		}
	}
	return types.Null, false
}

// Enclose returns bounds that hold in the order of every reader, if there are any.
func (f Form) Enclose(b *columnstore.Bounds) (lower, upper []byte, ok bool) {
	switch {
	// Spark and Polars put NaN above all numbers, yet prune by bounds that leave it out. Java compares a UUID as signed.
	case !b.Has(columnstore.Enclosure) || b.Min.Null || b.MayHaveNaN() || f.Kind == UUID:
		return nil, nil, false
	case f.own.IsEnum():
		var names []string
		for _, label := range f.own.Labels() {
			if b.Min.Int <= label.Rank && label.Rank <= b.Max.Int {
				names = append(names, label.Name)
			}
		}
		if names == nil {
			return nil, nil, false
		}
		return []byte(slices.Min(names)), []byte(slices.Max(names)), true
	case f.spelled && !f.isPadded():
		return nil, nil, false
	}
	lower, lowerFits := f.Append([]byte{}, b.Min)
	upper, upperFits := f.Append([]byte{}, b.Max)
	return lower, upper, lowerFits && upperFits
}

// partitions reports whether values that share a partition of ours are the very same to a reader, who takes them from the
// manifest and not the file. That is not so of 0 and -0, nor of 1.0 and 1.00.
func (f Form) partitions() bool {
	if f.spelled {
		return f.own.IsEnum() || f.isPadded()
	}
	if f.Kind == Decimal {
		return f.Scale > 0 // the manifest's Avro schema would leave out a scale of 0, and PyIceberg then cannot read it
	}
	return slices.Contains([]Kind{Boolean, Int, Long, Date, Timestamp, TimestampTZ, String}, f.Kind)
}

// compare orders two values of a type that partitions as readers do.
func (f Form) compare(a, b types.Value) int {
	if f.own.IsEnum() {
		return strings.Compare(types.Format(nil, f.own, a), types.Format(nil, f.own, b))
	}
	return types.Compare(f.own, a, b)
}

// Reads reports whether what a portable file holds for values of another type is right for this one.
func (f Form) Reads(stored Form) bool {
	if f.own.IsEnum() && stored.own != f.own {
		return !slices.ContainsFunc(stored.own.Labels(), func(then types.Label) bool {
			rank, found := types.RankOf(f.own, then.Name)
			return !found || rank != then.Rank
		})
	}
	return f.String() == stored.String()
}
