package estimate

import (
	"math"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
)

func (e *Estimator) aggregate(n *plan.Aggregate) plan.Estimate {
	if n.Sets == nil {
		e.repeat(n.Keys, n.KeyExprs)
		return e.groups(n.Input, n.KeyExprs)
	}
	var total stats.Count
	for _, set := range n.Sets {
		keys := make([]*expr.Expr, len(set))
		for i, key := range set {
			keys[i] = n.KeyExprs[key]
		}
		groups := e.groups(n.Input, keys)
		total = total.Add(stats.Count{Rows: groups.Rows, Low: groups.Low, High: groups.High})
	}
	return estimate(total, fromDistinct)
}

// groups estimates the distinct values of keys: those of each table multiply, and the input's rows draw from them.
func (e *Estimator) groups(input plan.Node, keys []*expr.Expr) plan.Estimate {
	if len(keys) == 0 {
		return estimate(stats.Exactly(1), fromCount)
	}
	in, basis := countOf(input), fromDistinct
	var relations []*relation
	keysOf, combinations := map[*relation][]*expr.Expr{}, 1.0
	for _, key := range keys {
		switch r := e.soleRelation(key); {
		case len(expr.Used(key)) == 0:
		case r == nil || r.table == nil:
			combinations, basis = combinations*guessedDistinct, fromGuess
		default:
			if keysOf[r] == nil {
				relations = append(relations, r)
			}
			keysOf[r] = append(keysOf[r], key)
		}
	}
	for _, r := range relations {
		own, ownBasis := r.groups(keysOf[r])
		if combinations *= own; len(keysOf[r]) == len(keys) && e.baseOf(input) == r {
			if ownBasis == fromWhole {
				return estimate(stats.Exactly(own), ownBasis)
			}
			return estimate(stats.Count{Rows: min(own, in.Rows), Low: min(1, in.Low), High: in.High}, ownBasis)
		}
	}
	combinations = max(1, min(combinations, Unbounded))
	return estimate(stats.Count{Rows: -combinations * math.Expm1(-in.Rows/combinations), Low: min(1, in.Low), High: in.High}, basis)
}

// soleRelation returns the scan that all the columns of e come from, or nil.
func (e *Estimator) soleRelation(value *expr.Expr) (r *relation) {
	for id := range expr.Used(value) {
		o, ok := e.origins[id]
		if !ok || r != nil && r != o.relation {
			return nil
		}
		r = o.relation
	}
	return r
}

// baseOf returns the scan whose rows a node gives, or nil.
func (e *Estimator) baseOf(node plan.Node) *relation {
	switch n := node.(type) {
	case *plan.Scan:
		if n.Sample == nil {
			return e.relationOf(n)
		}
	case *plan.Project, *plan.Sort, *plan.Window, *plan.Barrier:
		return e.baseOf(n.Inputs()[0])
	}
	return nil
}

// keyHashes returns a hash of keys for each hit of the sample. Unless nullsMatch, it is NullHash where any is NULL.
func (r *relation) keyHashes(s *sampled, keys []*expr.Expr, nullsMatch bool) ([]uint64, bool) {
	combined := make([]uint64, len(s.hits))
	for k, key := range keys {
		var hashes []uint64
		column := r.sampleColumn(s.Sample, key)
		if column == nil {
			values := r.evaluate(s.Sample, key, s.hits)
			if values == nil {
				return nil, false
			}
			hashes = stats.HashValues(values)
		}
		for i, row := range s.hits {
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

// tally counts hashes. NullHash marks an empty slot, and is not counted.
type tally struct {
	hashes []uint64
	counts []uint32
}

func newTally(hashes []uint64) *tally {
	slots := 1 << bits.Len(uint(len(hashes)+len(hashes)/2))
	t := &tally{make([]uint64, slots), make([]uint32, slots)}
	for _, hash := range hashes {
		if hash != stats.NullHash {
			slot := t.slot(hash)
			t.hashes[slot] = hash
			t.counts[slot]++
		}
	}
	return t
}

func (t *tally) slot(hash uint64) int {
	mask := len(t.hashes) - 1
	slot := int(hash>>20) & mask
	for t.hashes[slot] != hash && t.hashes[slot] != stats.NullHash {
		slot = (slot + 1) & mask
	}
	return slot
}

// groups estimates the distinct values of keys among the rows that pass the filters.
func (r *relation) groups(keys []*expr.Expr) (float64, string) {
	least, most := 1.0, 1.0
	for _, key := range keys {
		column := r.columnOf(key)
		if column == nil {
			most = Unbounded
			continue
		}
		nulls := min(1, column.Nulls().Rows)
		if most *= r.domain(key) + nulls; len(r.scan.Filters) == 0 {
			least = max(least, column.Distinct()+nulls)
		}
	}
	if least == most {
		return least, fromDistinct
	}
	rows := r.estimate().Rows
	var hashes []uint64
	s := r.sample()
	if s != nil {
		hashes, _ = r.keyHashes(s, keys, true)
	}
	if len(hashes) == 0 {
		return min(rows, max(least, min(most, math.Pow(guessedDistinct, float64(len(keys)))))), fromDistinct
	}
	// seen[k] is the number of values that the sample has k times, up to 4, and seen[0] that of all.
	var seen [5]float64
	for _, count := range newTally(hashes).counts {
		if count > 0 {
			seen[0]++
		}
		if count > 0 && count < 5 {
			seen[count]++
		}
	}
	if s.Whole && len(s.skipped) == 0 && !r.readsCutValues(s.Sample, slices.Concat(keys, r.scan.Filters)...) {
		return seen[0], fromWhole
	}
	return min(rows, max(least, min(seen[0]+unseen(seen, float64(s.Rows)/r.rows), most))), fromSample
}

// unseen estimates the values that a sample of a given share has missed: the bound of Chao and Lin (2012) for sampling
// without replacement, with the correction of Chiu and others (2014) for values of unequal frequency.
func unseen(seen [5]float64, share float64) float64 {
	if seen[1] == 0 || share >= 1 {
		return 0
	}
	bound := seen[1] * seen[1] / (2*seen[2] + share/(1-share)*seen[1])
	const fewest = 5
	if slices.Min(seen[2:]) < fewest {
		return bound
	}
	return bound + (1-share)*seen[3]/(4*seen[4])*max(0, seen[1]-seen[2]*seen[3]/(2*seen[4]))
}
