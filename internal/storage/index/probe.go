package index

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// probe narrows a condition to the rows of a file that may satisfy it. A nil result means all of them.
type probe interface {
	rows(s *search) *roaring.Bitmap
}

type allOf []probe

func (p allOf) rows(s *search) (found *roaring.Bitmap) {
	for _, part := range p {
		if rows := part.rows(s); found == nil {
			found = rows
		} else if rows != nil {
			found.And(rows)
		}
		if found != nil && found.IsEmpty() {
			break
		}
	}
	return found
}

type anyOf []probe

func (p anyOf) rows(s *search) *roaring.Bitmap {
	found := roaring.New()
	for _, part := range p {
		rows := part.rows(s)
		if rows == nil {
			return nil
		}
		found.Or(rows)
	}
	return found
}

// conjunction returns the probe for the AND of some conditions, or nil if no key serves any of them, and the indexes that it asks.
func conjunction(keys []*key, conditions []*expr.Expr) (_ probe, names []string) {
	var parts allOf
	for _, k := range keys {
		before := len(parts)
		switch {
		case k.method == schema.BloomIndex:
			parts = append(parts, k.bloomProbes(conditions)...)
		case k.method == schema.SortedIndex:
			parts = append(parts, k.sortedProbes(conditions)...)
		case k.hasTerms():
			parts = append(parts, k.termProbes(conditions)...)
		case k.method == schema.TextIndex:
			parts = append(parts, k.textProbes(conditions)...)
		}
		if len(parts) > before {
			names = append(names, k.Name)
		}
	}
	for _, condition := range conditions {
		if condition.Op != expr.OpOr {
			continue
		}
		var choices anyOf
		var asked []string
		for _, choice := range condition.Args {
			p, its := conjunction(keys, choice.Conjuncts())
			choices, asked = append(choices, p), append(asked, its...)
		}
		if !slices.Contains(choices, nil) {
			parts, names = append(parts, choices), append(names, asked...)
		}
	}
	if len(parts) == 0 {
		return nil, nil
	}
	slices.Sort(names)
	return parts, slices.Compact(names)
}

// constants returns the other operands of a condition, if its first is the key and they are all constants.
func (k *key) constants(e *expr.Expr) (values []types.Value, ok bool) {
	if len(e.Args) < 2 {
		return nil, false
	}
	operand := e.Args[0]
	if bare := operand.Unwrap(); operand.Type.Bytewise() && bare.Type.Bytewise() && k.expr.Op != expr.OpCast {
		operand = bare
	}
	if !expr.Equal(operand, k.expr) {
		return nil, false
	}
	for _, arg := range e.Args[1:] {
		if arg.Op != expr.OpConst || arg.Value.Null && e.Op != expr.OpIn {
			return nil, false
		}
		if !arg.Value.Null {
			values = append(values, arg.Value)
		}
	}
	return values, true
}

// points returns the only keys for which a condition can be true, if it is a test of equality.
func (k *key) points(e *expr.Expr) (keys []types.Value, ok bool) {
	if e.Op != expr.OpEq && e.Op != expr.OpNotDistinct && e.Op != expr.OpIn {
		return nil, false
	}
	values, ok := k.constants(e)
	for _, value := range values {
		if key, exact := k.keyOf(value); exact {
			keys = append(keys, key)
		}
	}
	return keys, ok
}

func (k *key) bloomProbes(conditions []*expr.Expr) (probes []probe) {
	for _, condition := range conditions {
		// A longer list would pass nearly every filter by chance.
		points, ok := k.points(condition)
		if !ok || float64(len(points))*k.falsePositives > 2 {
			continue
		}
		p, keys := &bloomProbe{key: k}, vector.FromValues(k.storedType(), points...)
		for i := range points {
			p.hashes = append(p.hashes, hashOf(keys, i))
		}
		probes = append(probes, p)
	}
	return probes
}

// sortedProbes joins all bounds into one range, since either end alone may leave too many rows.
func (k *key) sortedProbes(conditions []*expr.Expr) (probes []probe) {
	joined, t := keyRange{types.Null, types.Null}, k.storedType()
	for _, condition := range conditions {
		if points, ok := k.points(condition); ok {
			p := &sortedProbe{key: k}
			for _, point := range points {
				p.ranges = append(p.ranges, keyRange{point, point})
			}
			probes = append(probes, p)
			continue
		}
		r := k.bounds(condition)
		if !r.low.Null && (joined.low.Null || types.Compare(t, r.low, joined.low) > 0) {
			joined.low = r.low
		}
		if !r.high.Null && (joined.high.Null || types.Compare(t, r.high, joined.high) < 0) {
			joined.high = r.high
		}
	}
	if !joined.low.Null || !joined.high.Null {
		probes = append(probes, &sortedProbe{k, []keyRange{joined}})
	}
	return probes
}

// bounds returns a range that holds every key for which a condition is true.
func (k *key) bounds(e *expr.Expr) keyRange {
	r := keyRange{types.Null, types.Null}
	values, ok := k.constants(e)
	switch {
	case !ok:
	case e.Op == expr.OpGt || e.Op == expr.OpGe:
		r.low, _ = k.keyOf(values[0])
	case e.Op == expr.OpLt || e.Op == expr.OpLe:
		r.high, _ = k.keyOf(values[0])
	case e.Op != expr.OpCall || !k.expr.Type.Bytewise():
	default:
		if prefix, _, ok := e.Prefix(); ok && !e.Func.Pattern.Negated && prefix != "" {
			return prefixRange(prefix)
		}
	}
	return r
}
