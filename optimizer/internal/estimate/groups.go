package estimate

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func (e *Estimator) aggregate(n *plan.Aggregate) plan.Estimate {
	if e.repeat(n.Keys, n.KeyExprs); n.Sets == nil {
		groups := e.groups(n.Input, n.KeyExprs)
		for _, key := range n.KeyExprs {
			e.limitDomain(key, groups.Rows)
		}
		e.traceCalls(n.Calls, n.Input.Estimated().Rows/max(1, groups.Rows), groups.Rows)
		e.traceBranchCounts(n, groups.Rows)
		return groups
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
	in, basis, untraced := countOf(input), fromDistinct, false
	var relations []*relation
	keysOf, combinations := map[*relation][]*expr.Expr{}, 1.0
	for _, key := range expr.Map(keys, e.trace) {
		switch r := e.soleRelation(key); {
		case !key.Has(expr.OpColumn):
		case r == nil && e.domain(key) > 0:
			combinations, untraced = combinations*e.domain(key), true
		case r == nil || r.table == nil:
			combinations, basis, untraced = combinations*guessedDistinct, fromGuess, true
		default:
			if keysOf[r] == nil {
				relations = append(relations, r)
			}
			keysOf[r] = append(keysOf[r], key)
		}
	}
	count := stats.Count{Rows: in.Rows, Low: min(1, in.Low), High: in.High}
	for _, r := range relations {
		own, ownBasis := r.groups(keysOf[r])
		if combinations *= own; len(relations) == 1 && !untraced {
			if ownBasis == fromWhole && e.isScanOf(input, keys) {
				return estimate(stats.Exactly(own), ownBasis)
			}
			count.Rows = drawn(own, r.rowsInUse(), in.Rows)
			return estimate(count, ownBasis)
		}
	}
	if !untraced {
		count.Rows = e.independentRows(in.Rows, relations, keysOf)
	}
	combinations = max(1, min(combinations, Unbounded))
	count.Rows = -combinations * math.Expm1(-count.Rows/combinations)
	return estimate(count, basis)
}

// isScanOf reports whether the lineage of some keys is exact, and their rows are all that a scan gives.
func (e *Estimator) isScanOf(input plan.Node, keys []*expr.Expr) bool {
	r := e.baseOf(input)
	return r != nil && r.reached == nil && !slices.ContainsFunc(keys, e.alike.Touches) && r == e.soleRelation(keys...)
}

// drawn returns how many of the values of some rows are among a number of those rows.
func drawn(values, rows, taken float64) float64 {
	if taken >= rows || values == 0 {
		return min(values, taken)
	}
	return -values * math.Expm1(math.Log1p(-taken/rows)*max(1, rows/values))
}

// independentRows returns how many of a join's rows can differ in some keys. If one table's foreign keys choose the rows of all
// the others, that is no more than the combinations of those, which often come in runs: all the lines of a ticket have one customer and day.
func (e *Estimator) independentRows(rows float64, relations []*relation, keysOf map[*relation][]*expr.Expr) float64 {
	var root *relation
	var keys []*expr.Expr
	share, seen := 1.0, map[*relation]bool{}
	for _, r := range relations {
		own := keysOf[r]
		for steps := 0; r != nil && r.chosenBy != nil && steps < MaxInputs; steps++ {
			if !seen[r] {
				share, seen[r] = share*r.share(), true
			}
			own, r = r.chosenBy, e.soleRelation(r.chosenBy...)
		}
		if r == nil || root != nil && r != root {
			return rows
		}
		root, keys = r, append(keys, own...)
	}
	if root == nil {
		return rows
	}
	combinations, _ := root.groupsAmong(keys, false)
	return drawn(combinations*share, root.rowsInUse()*share, rows)
}

// groups estimates the distinct values of keys among the rows that pass the filters and the joins so far.
func (r *relation) groups(keys []*expr.Expr) (float64, string) { return r.groupsAmong(keys, true) }

func (r *relation) groupsAmong(keys []*expr.Expr, joined bool) (float64, string) {
	if r.anyIsGlimpsed(keys) {
		return r.glimpsedGroups(keys), fromGlimpse
	}
	least, most := 1.0, 1.0
	for _, key := range keys {
		column := r.columnOf(key)
		if column == nil {
			most = Unbounded
			continue
		}
		nulls, domain := min(1, column.Nulls().Rows), r.filteredDomain(key)
		if joined {
			domain = r.domain(key)
		}
		if most *= domain + nulls; len(r.scan.Filters) == 0 && r.reached == nil {
			least = max(least, domain+nulls)
		}
	}
	if least == most {
		return least, fromDistinct
	}
	rows := r.rowsInUse()
	seen, exact := r.sampledRepeats(keys)
	if seen[0] == 0 {
		return min(rows, max(least, min(most, math.Pow(guessedDistinct, float64(len(keys)))))), fromDistinct
	}
	if s := r.sample(); s.Whole && exact && len(s.skipped) == 0 && len(r.fewest) == 0 && !r.readsCutValues(s.Sample, slices.Concat(keys, r.scan.Filters)...) {
		return seen[0], fromWhole
	}
	return min(rows, max(least, min(seen[0]+unseen(seen, r.sampledShare()), most))), fromSample
}

// distinct estimates the values of some keys in the whole table, or returns 0.
func (r *relation) distinct(keys []*expr.Expr) float64 {
	if column := r.wholeColumnOf(keys); column != nil {
		return max(1, column.Distinct())
	}
	if len(keys) == 1 && r.anyIsGlimpsed(keys) {
		return max(1, r.glimpseOf(keys[0]).Distinct)
	}
	if !r.thorough && len(keys) == 1 {
		return r.roughDistinct(keys[0])
	}
	if r.sample() == nil {
		return 0
	}
	numbering := r.numbering(keys)
	if numbering == nil {
		return 0
	}
	seen := numbering.Repeats
	return max(1, min(r.rows, seen[0]+unseen(seen, r.sampledShare())))
}

// roughDistinct is distinct for an expression, from a few rows. If those mostly differ it has as many values as its columns allow.
func (r *relation) roughDistinct(key *expr.Expr) float64 {
	if r.table == nil || r.table.Sample().Rows == 0 {
		return 0
	}
	rows := thinned(vector.All(r.table.Sample().Rows), glancedRows)
	values := r.evaluate(r.table.Sample(), r.trace(key), rows)
	if values == nil {
		return 0
	}
	seen := stats.NumberKeys(stats.HashValues(values)).Repeats
	if seen[1] < float64(len(rows))/2 {
		return max(1, seen[0]+unseen(seen, float64(len(rows))/r.rows))
	}
	most := 1.0
	r.trace(key).Walk(func(e *expr.Expr) {
		if e.Op == expr.OpColumn && r.columnOf(e) != nil {
			most *= r.columnOf(e).Distinct()
		}
	})
	return max(seen[0], min(most, r.rows))
}

// wholeColumnOf returns the statistics, over all partitions, of the one column that some keys are, or nil.
func (r *relation) wholeColumnOf(keys []*expr.Expr) *stats.Column {
	if o, ok := r.originOf(widened(keys[0])); ok && len(keys) == 1 && o.position >= 0 && r.table != nil && r.table.Column(o.position).Known() {
		return r.table.Column(o.position)
	}
	return nil
}

// nearlyAll allows for the error of a distinct count.
const nearlyAll = 0.93

// isKey reports whether no two rows seem to have the same values.
func (r *relation) isKey(keys []*expr.Expr) bool {
	var positions []int
	for _, key := range keys {
		if o, ok := r.originOf(widened(key)); ok {
			positions = append(positions, o.position)
		}
	}
	if r.hasUnique(positions) {
		return true
	}
	if column := r.wholeColumnOf(keys); column != nil {
		return column.Distinct() >= nearlyAll*column.NotNull().Rows
	}
	return r.distinct(keys) >= nearlyAll*r.rows
}

// unseen estimates the values that a sample of a given share has missed: the bound of Chao and Lin (2012) for sampling
// without replacement, with the correction of Chiu and others (2014) for values of unequal frequency.
func unseen(seen stats.Repeats, share float64) float64 {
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
