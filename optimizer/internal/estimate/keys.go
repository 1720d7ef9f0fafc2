package estimate

import (
	"slices"

	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// numbering numbers the values that some keys have in the sample, or returns nil.
func (r *relation) numbering(keys []*expr.Expr) *stats.Numbering {
	switch positions := r.positionsOf(keys); {
	case len(positions) == 1:
		return r.sample().Numbering(positions[0])
	case positions != nil:
		return r.sample().JointNumbering(positions, false)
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

// positionsOf returns those of some keys in the table, or nil unless all are its columns.
func (r *relation) positionsOf(keys []*expr.Expr) (positions []int) {
	for _, key := range keys {
		o, ok := r.originOf(widened(key))
		if !ok || o.position < 0 {
			return nil
		}
		positions = append(positions, o.position)
	}
	return positions
}

// sampledRepeats counts the values of some keys, NULLs too, among the sampled rows that are in use. It finds none if they cannot be computed.
func (r *relation) sampledRepeats(keys []*expr.Expr) (seen stats.Repeats, exact bool) {
	s := r.sample()
	if s == nil {
		return seen, false
	}
	if positions := r.positionsOf(keys); positions != nil && r.thorough && len(r.inUse()) == s.Rows {
		if numbering := s.JointNumbering(positions, true); numbering != nil {
			return numbering.Repeats, true
		}
	}
	hashes, _ := r.keyHashes(r.inUse(), keys, true)
	return r.repeatsAmong(hashes)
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
	s, combined, parts := r.sample(), slices.Repeat([]uint64{stats.NoParts}, len(rows)), make([]uint64, len(rows))
	for _, key := range keys {
		if column := r.sampleColumn(s.Sample, key); column != nil {
			for i, row := range rows {
				parts[i] = column.Hashes[row]
			}
		} else if values := r.evaluate(s.Sample, r.trace(key), rows); values != nil {
			parts = stats.HashValues(values)
		} else {
			return nil, false
		}
		stats.CombineHashes(combined, parts, nullsMatch)
	}
	return combined, true
}
