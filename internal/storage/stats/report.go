package stats

import (
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sketches"
)

// Merged returns the column as one summary, which is what the methods that list its contents describe.
func (c *Column) Merged() *Column {
	merged := *c
	merged.parts, merged.distinct = []*Summary{merge(c.Type, c.mapSize, c.parts)}, 0
	return &merged
}

func (c *Column) whole() *Summary {
	if len(c.parts) != 1 {
		*c = *c.Merged()
	}
	return c.parts[0]
}

// MapSize returns the size of the frequent-items sketch.
func (c *Column) MapSize() int { return c.whole().MapSize }

// Shown is a value of a column or, for a long one, its start.
type Shown struct {
	Value     types.Value
	Shortened bool
}

// Text returns the value as users see it.
func (s Shown) Text(env *types.Env, t types.Type) string {
	switch {
	case !s.Shortened:
		return types.Format(env, t, s.Value)
	case t.IsString():
		return strings.ToValidUTF8(s.Value.Bytes, "") + "…"
	case t.Base == types.ByteaOID:
		return types.Format(env, t, s.Value) + "…"
	case t.IsArray():
		if first := types.FirstElements(t, s.Value.Bytes); len(first) > 0 {
			return strings.TrimSuffix(types.Format(env, t, types.PackArray(t, first...)), "}") + "…"
		}
	}
	return "…"
}

func (c *Column) show(key types.Value) Shown {
	if len(key.Bytes) > maxKeyBytes {
		return Shown{types.BytesValue(key.Bytes[:maxKeyBytes]), true}
	}
	return Shown{Value: vector.FromCanonical(c.Type, key)}
}

// Extremes returns the least and greatest values, which may have been deleted since.
func (c *Column) Extremes() (least, greatest Shown, ok bool) {
	low, high, ok := c.whole().keys.extremes()
	if !ok {
		return least, greatest, false
	}
	return c.show(low), c.show(high), true
}

// Item is a frequent value.
type Item struct {
	Shown
	Count
}

// Frequent lists at most limit frequent values, the most frequent first.
func (c *Column) Frequent(errorType sketches.ErrorType, limit int) []Item {
	var items []Item
	maxError := c.whole().MaxError()
	for _, item := range c.whole().digest().items {
		if len(items) == limit || errorType == sketches.NoFalsePositives && item.lower <= maxError {
			break
		}
		count := Count{float64(item.lower) + float64(maxError)/2, float64(item.lower), float64(item.lower + maxError)}
		items = append(items, Item{c.show(item.key), c.live(count)})
	}
	return items
}

// Bucket is a range of values, both ends included.
type Bucket struct {
	Low, High Shown
	Rows      float64
}

// EqualDepth divides the values into at most n ranges with about as many rows each.
func (c *Column) EqualDepth(n int) []Bucket {
	var buckets []Bucket
	for _, bucket := range c.whole().keys.buckets(n) {
		buckets = append(buckets, Bucket{c.show(bucket.low), c.show(bucket.high), c.live(Exactly(float64(bucket.rows))).Rows})
	}
	return buckets
}

// EqualWidth divides finite numbers or times into at most n ranges of one width, which shows their shape.
// Other values, and few, are divided as by EqualDepth.
func (c *Column) EqualWidth(n int) []Bucket {
	s := c.whole()
	least, greatest, ok := s.keys.extremes()
	from, to := s.onLine(least, 0), s.onLine(greatest, 0)
	const largest = 1 << 62
	if !ok || vector.CanonicalKind(c.Type) != types.Int || c.Distinct() <= float64(n) || !(from > -largest && to < largest) ||
		c.Type.Base == types.DateOID && !(types.IsFiniteDate(least.Int) && types.IsFiniteDate(greatest.Int)) {
		return c.EqualDepth(n)
	}
	var buckets []Bucket
	low, below := least, 0.0
	for i := 1; compareKeys(low, greatest) <= 0; i++ {
		next, high := low, greatest
		if c.Type.Kind() == types.Float {
			next.Int = types.FloatKey(from + (to-from)*float64(i)/float64(n))
			high = next
		} else {
			next.Int += (greatest.Int-least.Int)/int64(n) + 1
			high.Int = min(high.Int, next.Int-1)
		}
		if i == n {
			high, next.Int = greatest, greatest.Int+1
		}
		through := s.rank(next, false).Rows
		buckets = append(buckets, Bucket{c.show(low), c.show(high), c.live(Exactly(through - below)).Rows})
		low, below = next, through
	}
	return buckets
}

// Leading returns about limit of the most frequent values, without the cost of merging summaries.
func (c *Column) Leading(limit int) []Shown {
	var values []Shown
	for _, part := range c.parts {
		digest := part.digest()
		for _, item := range digest.items[:min(digest.frequent, int64(limit/len(c.parts)+1))] {
			values = append(values, c.show(item.key))
		}
	}
	return values
}

// Describes reports whether there is anything to show of a column. A foreign table's has no statistics before ANALYZE.
func (t *Table) Describes(position int) bool {
	return !t.onRequest || t.Column(position).summarized() > 0
}
