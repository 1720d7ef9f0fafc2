package stats

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sketches"
)

// Sketches returns the column as approximate aggregates read it, unless its summaries are of other rows than the live ones.
// It returns nil for a column with no value.
func (c *Column) Sketches() (function.Sketches, bool) {
	if c.excess > 0 || c.missing > 0 {
		return nil, false
	}
	if c.NotNull().Rows == 0 {
		return nil, true
	}
	return answers{c.whole()}, true
}

// answers declines to give a value of which the summary has only the start.
type answers struct{ *Summary }

func (a answers) Distinct() float64 { return a.digest().distinct }

func (a answers) Quantile(share float64) (types.Value, bool) {
	key, rankError := a.keys.quantile(share)
	if len(key.Bytes) > maxKeyBytes || 2*rankError > function.QuantileError {
		return types.Null, false
	}
	return vector.FromCanonical(a.Type, key), true
}

func (a answers) Top(k int) ([]types.Value, bool) {
	if float64(a.MaxError()) > sketches.Epsilon(function.TopMapSize)*float64(a.values()) {
		return nil, false
	}
	var keys []types.Value
	for _, item := range a.digest().items[:min(k, len(a.digest().items))] {
		keys = append(keys, item.key)
	}
	if len(keys) < k && a.MaxError() > 0 {
		for _, bucket := range a.keys.buckets(2 * k) {
			if len(keys) < k && !slices.Contains(keys, bucket.high) {
				keys = append(keys, bucket.high)
			}
		}
	}
	for i, key := range keys {
		if len(key.Bytes) > maxKeyBytes {
			return nil, false
		}
		keys[i] = vector.FromCanonical(a.Type, key)
	}
	return keys, len(keys) == k || a.MaxError() == 0
}
