package estimate

import (
	"math"
	"slices"
	"strconv"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// withoutSketch estimates a clause from the bounds of each file, which foreign files have before any ANALYZE. Values are
// taken to be spread evenly between them. The files may have changed since, so they narrow neither end of the count.
func (r *relation) withoutSketch(c *clause) columnEstimate {
	rows, guessed := r.considered(), r.Selectivity(expr.And(c.conditions...))
	result := columnEstimate{stats.Count{Rows: rows * guessed, High: rows}, fromGuess}
	if r.table == nil || c.position < 0 {
		return result
	}
	column, partitions := r.scan.Definition(c.position), r.survivors
	limits := constraintOf(column.Type, c.conditions)
	if len(limits.rest) > 0 || len(limits.oneOf)+len(limits.noneOf) > maxLookups {
		return result
	}
	if partitions == nil {
		partitions = r.table.Partitions()
	}
	for _, partition := range partitions {
		for _, file := range partition.Files {
			stored, _ := file.BoundsOf(column)
			if share, ok := limits.shareWithin(&stored, guessed); ok {
				result.Rows, result.basis = result.Rows+float64(file.LiveRows())*(share-guessed), fromBounds
			}
		}
	}
	result.Rows = max(0, min(result.Rows, rows))
	return result
}

// shareWithin returns the share of some rows that meet the constraint, if their bounds say anything of it.
// guessed serves for values that have no distance between them.
func (c *constraint) shareWithin(b *columnstore.Bounds, guessed float64) (share float64, ok bool) {
	var nulls float64
	if b.Has(columnstore.NullCount) && b.Rows > 0 {
		nulls = float64(b.Nulls) / float64(b.Rows)
	}
	switch isOpen := c.oneOf == nil && c.low.Value.Null && c.high.Value.Null; {
	case c.null:
		return nulls, b.Has(columnstore.NullCount)
	case isOpen && len(c.noneOf) == 0:
		return 1 - nulls, b.Has(columnstore.NullCount)
	case !b.Has(columnstore.Enclosure):
		return 0, false
	case b.Min.Null || !c.overlaps(b.Min, b.Max):
		return 0, true
	case types.Compare(c.t, b.Min, b.Max) == 0:
		if slices.ContainsFunc(c.noneOf, func(value types.Value) bool { return types.Compare(c.t, value, b.Min) == 0 }) {
			return 0, true
		}
		return 1 - nulls, true
	}
	least, greatest := c.place(b.Min), c.place(b.Max)
	// Each whole number takes up a stretch of length one.
	step := float64(types.BoolInt(c.t.Kind() == types.Int))
	width := greatest - least + step
	switch {
	case c.oneOf == nil && len(c.noneOf) == 0 && c.overlaps(b.Min, b.Min) && c.overlaps(b.Max, b.Max):
		return 1 - nulls, true
	case !(width > 0 && width < math.Inf(1)), c.oneOf != nil && step == 0:
		return guessed, false
	case c.oneOf != nil:
		return (1 - nulls) * min(1, float64(c.among(c.oneOf, b))/min(width, float64(b.Rows))), true
	}
	if !c.low.Value.Null {
		least = max(least, c.place(c.low.Value)+step*float64(types.BoolInt(!c.low.Inclusive)))
	}
	if !c.high.Value.Null {
		greatest = min(greatest, c.place(c.high.Value)-step*float64(types.BoolInt(!c.high.Inclusive)))
	}
	share = (greatest - least + step*float64(1-c.among(c.noneOf, b))) / width
	return (1 - nulls) * max(0, share), !math.IsNaN(share)
}

// among counts those of some values that lie within bounds.
func (c *constraint) among(values []types.Value, b *columnstore.Bounds) (count int) {
	for _, value := range values {
		if types.Compare(c.t, value, b.Min) >= 0 && types.Compare(c.t, value, b.Max) <= 0 {
			count++
		}
	}
	return count
}

// place returns where a value lies on a line, or NaN if its type has none.
func (c *constraint) place(value types.Value) float64 {
	switch {
	case c.t.Kind() == types.Int:
		return float64(value.Int)
	case c.t.Kind() == types.Float:
		return value.Float
	case c.t.Base == types.NumericOID:
		number, _ := strconv.ParseFloat(value.Bytes, 64) // one too large is infinite
		return number
	}
	return math.NaN()
}
