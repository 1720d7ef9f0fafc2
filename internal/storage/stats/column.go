package stats

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sketches"
)

// Count is an estimated number of rows. The true number is from Low to High.
type Count struct {
	Rows, Low, High float64
}

// Exactly returns a count that is known.
func Exactly(rows float64) Count { return Count{rows, rows, rows} }

// Add returns the count of two sets of rows that share none.
func (c Count) Add(other Count) Count {
	return Count{c.Rows + other.Rows, c.Low + other.Low, c.High + other.High}
}

// Sub returns the count of the rows that are not among other, which are all among these.
func (c Count) Sub(other Count) Count {
	return Count{max(0, c.Rows-other.Rows), max(0, c.Low-other.High), max(0, c.High-other.Low)}
}

// Column is what is known of one column over some rows, as one snapshot has them. It belongs to one goroutine.
type Column struct {
	Type types.Type
	// Rows is exact, but for any doubt.
	Rows  int64
	doubt Doubt

	parts []*Summary
	// The parts include excess rows that are gone, and leave out missing ones.
	excess, missing int64
	mapSize         int
	distinct        float64
}

// maxDrift is the share of summarised rows that may be gone before a summary is stale.
const maxDrift = 0.1

// Stale reports whether the column is due for a rebuild.
func (c *Column) Stale() bool {
	for _, part := range c.parts {
		if part.MapSize != c.mapSize {
			return true
		}
	}
	return c.missing > 0 || float64(c.excess) > maxDrift*float64(c.summarized())
}

func (c *Column) summarized() int64 { return c.Rows + c.excess - c.missing }

// Known reports whether the summaries cover enough of the rows to estimate from.
func (c *Column) Known() bool {
	return c.missing-c.gone() <= c.LikelyRows()/2 && (c.summarized() > 0 || c.gone() == 0)
}

// gone returns how many of the missing rows were probably left out for having been deleted.
func (c *Column) gone() int64 { return min(c.missing, c.doubt.Likely) }

// LikelyRows is Rows without those that have probably been deleted.
func (c *Column) LikelyRows() int64 { return c.Rows - c.gone() }

// live turns a count among the summarised rows into one among the live rows.
func (c *Column) live(count Count) Count {
	low, high := max(0, count.Low-float64(c.excess+c.doubt.Most)), min(float64(c.Rows)+c.repeats(), count.High+float64(c.missing))
	return Count{max(low, min(count.Rows*float64(c.Rows)/float64(max(1, c.summarized())), high)), low, high}
}

// Nulls counts the NULLs.
func (c *Column) Nulls() Count {
	var nulls int64
	for _, part := range c.parts {
		nulls += part.Nulls
	}
	return c.live(Exactly(float64(nulls)))
}

// NotNull counts the values.
func (c *Column) NotNull() Count {
	return Count{float64(c.Rows), float64(max(0, c.Rows-c.doubt.Most)), float64(c.Rows)}.Sub(c.Nulls())
}

func (c *Column) repeats() (total float64) {
	for _, part := range c.parts {
		total += float64(part.Repeats)
	}
	return total
}

// Width returns the mean bytes of a value.
func (c *Column) Width() float64 {
	var bytes, values int64
	for _, part := range c.parts {
		bytes, values = bytes+part.Bytes, values+part.values()
	}
	return float64(bytes) / float64(max(1, values))
}

// Distinct estimates how many values there are, NULL aside.
func (c *Column) Distinct() float64 {
	if c.distinct == 0 {
		var union sketches.Distinct
		for _, part := range c.parts {
			if c.distinct = max(c.distinct, part.digest().distinct); len(c.parts) > 1 {
				union.Merge(part.distinct)
			}
		}
		if len(c.parts) > 1 {
			c.distinct = max(c.distinct, math.Round(union.Estimate()))
		}
	}
	return min(c.distinct, c.NotNull().High+c.repeats())
}

// Equal counts the rows with a value. A frequent one takes the midpoint of its bounds. Any other gets an even share
// of the rows that the frequent ones leave, within its bounds.
func (c *Column) Equal(value types.Value, errorType sketches.ErrorType) Count {
	key, exact := keyOf(c.Type, value)
	if !exact || value.Null {
		return Count{}
	}
	var known, rare Count
	var leftRows, frequent float64
	for _, part := range c.parts {
		if least, greatest, ok := part.keys.extremes(); !ok || compareKeys(key, least) < 0 || compareKeys(key, greatest) > 0 {
			continue
		}
		lower, maxError := part.keys.lowerBound(key), part.MaxError()
		count := Count{float64(lower) + float64(maxError)/2, float64(lower), float64(lower + maxError)}
		if maxError == 0 || lower > maxError || lower > 0 && errorType == sketches.NoFalseNegatives {
			known = known.Add(count)
			continue
		}
		digest := part.digest()
		rare, leftRows = rare.Add(count), leftRows+float64(part.values()-digest.frequentRows)
		frequent = max(frequent, float64(digest.frequent))
	}
	if rare.High > 0 {
		rare.Rows = max(rare.Low, min(max(1, leftRows/max(1, c.Distinct()-frequent)), rare.High))
	}
	return c.live(known.Add(rare))
}

func compareKeys(a, b types.Value) int {
	return cmp.Or(cmp.Compare(a.Int, b.Int), strings.Compare(a.Bytes, b.Bytes))
}

// Bound is one end of a range. A NULL Value leaves that end open.
type Bound struct {
	Value     types.Value
	Inclusive bool
}

// Between counts the rows with a value in a range, from the histograms or, where those hold every value, the frequent items.
func (c *Column) Between(low, high Bound) Count {
	var count Count
	for _, part := range c.parts {
		within := Exactly(float64(part.values()))
		if !high.Value.Null {
			within = part.below(high.Value, high.Inclusive)
		}
		if !low.Value.Null {
			within = within.Sub(part.below(low.Value, !low.Inclusive))
		}
		count = count.Add(within)
	}
	return c.live(count)
}

func (s *Summary) below(value types.Value, inclusive bool) Count {
	key, exact := keyOf(s.Type, value)
	if !exact {
		inclusive = types.Compare(s.Type, vector.FromCanonical(s.Type, key), value) < 0
	}
	if s.holdsAll() {
		return Exactly(float64(s.rowsBelow(key, inclusive)))
	}
	if len(key.Bytes) > maxKeyBytes {
		// Keys that share the prefix are in the order of their hashes, so any of them may lie below.
		prefix := key.Bytes[:maxKeyBytes]
		low, high := s.rank(types.BytesValue(prefix), false), s.rank(types.BytesValue(prefix+strings.Repeat("\xff", 8)), true)
		return Count{(low.Rows + high.Rows) / 2, low.Low, high.High}
	}
	return s.rank(key, inclusive)
}

// rowsBelow is rank for a summary that holdsAll.
func (s *Summary) rowsBelow(key types.Value, inclusive bool) int64 {
	items, order := s.digest().items, s.ordered()
	place, found := slices.BinarySearchFunc(order.positions, key, func(i int32, key types.Value) int { return compareKeys(items[i].key, key) })
	return order.rowsBefore[place+int(types.BoolInt(found && inclusive))]
}

func (s *Summary) rank(key types.Value, inclusive bool) Count {
	rank := s.keys.below(key, inclusive, func(low, high types.Value) float64 {
		shared := 0
		for shared < len(low.Bytes) && shared < len(high.Bytes) && low.Bytes[shared] == high.Bytes[shared] {
			shared++
		}
		from := s.onLine(low, shared)
		if position := (s.onLine(key, shared) - from) / (s.onLine(high, shared) - from); position >= 0 && position <= 1 {
			return position
		}
		return 0.5
	})
	return Count{rank.Estimate, float64(rank.Lower), float64(rank.Upper)}
}

// onLine places a key on a line along which values are likely to be spread evenly.
func (s *Summary) onLine(key types.Value, skip int) float64 {
	switch {
	case s.Type.Kind() == types.Float:
		return types.FloatFromKey(key.Int)
	case vector.CanonicalKind(s.Type) == types.Int:
		return float64(key.Int)
	case s.Type.Base == types.NumericOID && len(key.Bytes) <= maxKeyBytes:
		return types.NumericToFloat(vector.FromCanonical(s.Type, key).Bytes)
	}
	var word [8]byte
	copy(word[:], key.Bytes[min(skip, len(key.Bytes)):])
	return float64(binary.BigEndian.Uint64(word[:]))
}

// HoldsAll reports whether the sketches have every value whole, with its count.
func (c *Column) HoldsAll() bool {
	return !slices.ContainsFunc(c.parts, func(part *Summary) bool { return !part.holdsAll() })
}

// Matching counts the rows whose value passes a test, if the sketches hold every value. The test is given distinct
// values, or NULL, and returns the positions of those that pass.
func (c *Column) Matching(test func(values *vector.Vector) ([]uint32, bool)) (count Count, ok bool) {
	if !c.HoldsAll() {
		return count, false
	}
	var rows, nulls int64
	for _, part := range c.parts {
		passed, ok := test(part.digest().values)
		if !ok {
			return count, false
		}
		for _, position := range passed {
			rows += part.digest().items[position].lower
		}
		nulls += part.Nulls
	}
	if nulls > 0 {
		if passed, _ := test(vector.FromValues(c.Type, types.Null)); len(passed) > 0 {
			rows += nulls
		}
	}
	return c.live(Exactly(float64(rows))), true
}

// Exact reports whether the sketches know the count of every value.
func (c *Column) Exact() bool { return c.MaxError() == 0 }

// MaxError returns the greatest distance between the bounds on a value's count.
func (c *Column) MaxError() int64 { return c.excess + c.missing + c.SketchError() }

// SketchError is the part of MaxError that does not come from rows that are gone or not summarised.
func (c *Column) SketchError() (total int64) {
	for _, part := range c.parts {
		total += part.MaxError()
	}
	return total
}
