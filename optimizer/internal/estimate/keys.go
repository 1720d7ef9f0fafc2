package estimate

import (
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// numbering numbers the values that some keys have in the sample, or returns nil.
func (r *relation) numbering(keys []*expr.Expr) *stats.Numbering {
	if o, ok := r.originOf(widened(keys[0])); ok && len(keys) == 1 && o.position >= 0 {
		return r.sample().Numbering(o.position)
	}
	keys = expr.Map(keys, r.trace)
	for _, known := range r.numbered {
		if slices.EqualFunc(known.keys, keys, expr.Equal) {
			return known.Numbering
		}
	}
	var numbering *stats.Numbering
	if hashes, ok := r.keyHashes(vector.All(r.sample().Rows), keys, false); ok {
		numbering = stats.NumberKeys(hashes)
	}
	r.numbered = append(r.numbered, numbered{keys, numbering})
	return numbering
}

type numbered struct {
	keys []*expr.Expr
	*stats.Numbering
}

// widened returns what lies beneath a cast between integers, which changes no hash.
func widened(value *expr.Expr) *expr.Expr {
	if value.Op == expr.OpCast && value.Type.IsInteger() && value.Args[0].Type.IsInteger() {
		return value.Args[0]
	}
	return value
}

// keyHashes returns a hash of keys for some rows of the sample. Unless nullsMatch, it is NullHash where any is NULL.
func (r *relation) keyHashes(rows []uint32, keys []*expr.Expr, nullsMatch bool) ([]uint64, bool) {
	s, combined := r.sample(), make([]uint64, len(rows))
	for k, key := range keys {
		var hashes []uint64
		column := r.sampleColumn(s.Sample, key)
		if column == nil {
			values := r.evaluate(s.Sample, r.trace(key), rows)
			if values == nil {
				return nil, false
			}
			hashes = stats.HashValues(values)
		}
		for i, row := range rows {
			var hash uint64
			if column != nil {
				hash = column.Hashes[row]
			} else {
				hash = hashes[i]
			}
			if nullsMatch || hash != stats.NullHash && (k == 0 || combined[i] != stats.NullHash) {
				combined[i] = (bits.RotateLeft64(combined[i], 23)*0x9e3779b97f4a7c15 + hash) | 1
			} else {
				combined[i] = stats.NullHash
			}
		}
	}
	return combined, true
}
