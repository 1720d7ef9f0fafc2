package estimate

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// What a key finds in the next table is the weight of its sampled rows there, which is known, and of the others, which is not.
// Their number comes from the sketch, or else from keys of similar weight; their mean weight from the key's own sampled rows,
// and again from similar keys. Heavy keys differ from light ones: users with many posts are not those with no votes.

// route is a link whose keys can be followed from one sample to another.
type route struct {
	source, target *relation
	from, to       *stats.Numbering
	// found has, by number in from, the number in to plus 1, or 0 until that is looked up.
	found []int32
	// ceiling is the most rows that a key of the target has, unless the sketch counts it. usual is the mean of those
	// that are there, and expected the mean over the source's keys, if the table with fewer has only keys of the other.
	ceiling, usual, expected float64
	// own is 1 if both samples are the same rows, so that each key is sure to find one.
	own float64
	// screens says that the target has one row for each key, filters out many, and is so well sampled that the keys in its sample
	// stand for all. A fraction of another key, which may well fail, would go on to find many rows.
	screens bool
	// eligible is the share of the target's rows that pass those filters on its keys which the source's keys have passed too.
	eligible float64
}

// routeOf returns nil for a link that has none.
func (g *Graph) routeOf(l *link) *route {
	if l.routed {
		return l.route
	}
	l.routed = true
	e := g.estimator
	r := &route{source: e.soleRelation(l.fromKeys...), target: e.baseOf(g.Inputs[l.to].Node)}
	if r.source == nil || r.target == nil || r.source.sample() == nil || r.target.sample() == nil || e.soleRelation(l.toKeys...) != r.target {
		return nil
	}
	if r.from, r.to = r.source.numbering(l.fromKeys), r.target.numbering(l.toKeys); r.from == nil || r.to == nil {
		return nil
	}
	rows, keys := r.target.rows*float64(sum(r.to.Sampled))/float64(len(r.to.OfRow)), r.target.distinct(l.toKeys)
	contained, counted := min(1, keys/r.source.distinct(l.fromKeys)), 0.0
	r.ceiling = rows
	if column := r.target.wholeColumnOf(l.toKeys); column != nil {
		for _, count := range r.to.Counted {
			if count > 0 {
				rows, counted = rows-float64(count), counted+1
			}
		}
		// A key that is not counted has a lower bound of at most the error.
		r.ceiling = 2 * float64(column.SketchError())
	}
	if r.target.isKey(l.toKeys) {
		r.ceiling = min(r.ceiling, 1)
	}
	r.usual = max(1, min(rows/max(1, keys-counted), r.ceiling))
	r.expected, r.found = min(r.ceiling, r.usual*contained), make([]int32, len(r.from.Hashes))
	if r.source.scan.Table.Salt == r.target.scan.Table.Salt && slices.Equal(r.from.OfRow, r.to.OfRow) {
		if r.own = 1; l.share < 1 && l.kind != plan.InnerJoin {
			// The other conditions are most often there to keep a row from finding itself.
			return nil
		}
	}
	r.eligible = 1
	for i, key := range l.toKeys {
		// A filter on a key is carried across the equality, so one on both sides is the same.
		if r.source.keyShare(l.fromKeys[i]) < 1 {
			r.eligible *= r.target.keyShare(key)
		}
	}
	const screeningShare = 0.25
	r.screens = l.kind == plan.InnerJoin && r.ceiling <= 1 && r.own == 0 && r.target.sampledShare() >= screeningShare &&
		len(r.target.inUse()) >= 4*enoughReached && len(r.target.scan.Filters) > 0 && r.dropsRows()
	l.route = r
	return r
}

// keyShare returns the share of rows that pass the filters on a key's own column.
func (r *relation) keyShare(key *expr.Expr) float64 {
	o, ok := r.originOf(widened(key))
	for _, c := range r.analyzed() {
		if ok && c.position == o.position {
			return max(1, c.Rows) / max(1, r.considered())
		}
	}
	return 1
}

func sum(counts []uint32) (total uint32) {
	for _, count := range counts {
		total += count
	}
	return total
}

// turn orders the links of a walk. One that screens comes first, so that the others are judged on the keys that pass.
// Any other lookup comes last, so that it sees which keys are heavy in the whole join.
func (r *route) turn() int {
	switch {
	case r.screens:
		return 0
	case r.ceiling > 1:
		return 1
	}
	return 2
}

// dropsRows reports whether the target's filters fail more than a few of the source's rows, as far as the samples meet.
func (r *route) dropsRows() bool {
	const few = 0.05
	passes := byKey(evenly(r.target.inUse()), r.to)
	var met, dropped float64
	for key, rows := range r.from.Sampled {
		if other := r.partner(key); r.to.Sampled[other] > 0 {
			met, dropped = met+float64(rows), dropped+float64(rows)*(1-min(1, passes[other]))
		}
	}
	return dropped > few*met
}

// partner returns the number in to of a key of from.
func (r *route) partner(key int) int32 {
	if r.found[key] == 0 {
		r.found[key] = r.to.Find(r.from.Hashes[key]) + 1
	}
	return r.found[key] - 1
}

// byKey adds up the weights of each key.
func byKey(w weighted, keys *stats.Numbering) []float64 {
	totals := make([]float64, len(keys.Hashes))
	for i, row := range w.rows {
		totals[keys.OfRow[row]] += w.weights[i]
	}
	totals[0] = 0
	return totals
}

// stratum is the keys of the source whose weights are within a factor of 4.
type stratum struct {
	// uncounted is how many of them the target's sketch does not count, and met the sampled rows that those find.
	uncounted, met float64
	// sampled is the sampled rows that all of them find, and weight their weight.
	sampled, weight float64
	// rowsPerKey is the mean for those that are not counted, and meanWeight that of the rows that all find.
	rowsPerKey, meanWeight float64
	// hits is how many passing rows they find, in the sample or likely outside it.
	hits float64
}

const strata = 64

func stratumOf(weight float64) int {
	exponent := int(math.Float64bits(weight)>>52) - 1023
	return max(0, min(strata/2+exponent>>1, strata-1))
}

// factors returns, by number of the source's keys, what a join makes of a row. scale applies to the weights below.
func (r *route) factors(source, below weighted, scale float64, kind plan.JoinKind) []float64 {
	factors, found, share := byKey(source, r.from), byKey(below, r.to), r.target.sampledShare()
	if r.screens {
		for key, weight := range factors {
			if weight > 0 {
				factors[key] = scale * found[r.partner(key)] / share
			}
		}
		return factors
	}
	var all [strata]stratum
	for key, weight := range factors {
		if weight == 0 {
			continue
		}
		s, other := &all[stratumOf(weight)], r.partner(key)
		sampled := float64(r.to.Sampled[other])
		if s.sampled, s.weight = s.sampled+sampled, s.weight+found[other]; r.to.Counted[other] == 0 {
			s.uncounted, s.met = s.uncounted+1, s.met+sampled-r.own
		}
	}

	// unit is what one more row that counts adds to a sum of weights.
	total, unit := below.sum(), 0.0
	for _, weight := range below.weights {
		unit += weight * weight
	}
	unit /= max(total, math.SmallestNonzeroFloat64)
	// Each stratum starts from the one below, which is most like it.
	rowsPerKey, meanWeight := r.expected, total/max(float64(len(below.rows)), r.eligible*float64(len(r.to.OfRow)), 1)
	if r.own > 0 {
		rowsPerKey = max(r.usual-1, 1e-3)
	}
	for i := range all {
		s, cluster := &all[i], 1+share*(r.usual-1)
		rowsPerKey = min(r.ceiling, rowsPerKey*surprise(s.met/cluster, s.uncounted*share*rowsPerKey/cluster))
		if unit > 0 {
			meanWeight *= surprise(s.weight/unit, s.sampled*meanWeight/unit)
		}
		s.rowsPerKey, s.meanWeight = rowsPerKey, meanWeight
	}

	levels := make([]uint8, len(factors))
	for key, weight := range factors {
		if weight == 0 {
			continue
		}
		levels[key] = uint8(stratumOf(weight))
		s, other := &all[levels[key]], r.found[key]-1
		sampled := float64(r.to.Sampled[other])
		unsampled, each := r.unsampled(other, s.rowsPerKey, share), s.meanWeight
		if sampled > 0 && each > 0 {
			each = (found[other] + unit) / (sampled + unit/each)
		}
		if unit > 0 {
			s.hits += math.Ceil(min(1, found[other])) + unsampled*each/unit
		}
		if factors[key] = scale * (found[other] + unsampled*each); kind != plan.InnerJoin {
			matched := 1 - math.Pow(1-min(1, scale), found[other])*r.misses(unsampled, sampled, min(1, scale*each))
			factors[key] = (&pairing{fanout: factors[key], matched: matched}).factor(kind, 0)
		}
	}
	if heaviest := heaviestLikely(&all); kind == plan.InnerJoin && heaviest >= 0 {
		for key, level := range levels {
			if int(level) > heaviest {
				factors[key] = 0
			}
		}
	}
	factors[0] = (&pairing{}).factor(kind, 0)
	return factors
}

// heaviestLikely returns the stratum above which it is likelier than not that no key finds a row, or -1 if that holds of all.
// Those above are left out: a slight chance of a huge weight would set the mean, and the median is the better estimate.
func heaviestLikely(all *[strata]stratum) int {
	hits := 0.0
	for i := strata - 1; i >= 0; i-- {
		if hits += all[i].hits; hits >= math.Ln2 {
			return i
		}
	}
	return -1
}

// unsampled estimates how many rows of the target have a key and are not in its sample.
func (r *route) unsampled(key int32, rowsPerKey, share float64) float64 {
	sampled := float64(r.to.Sampled[key])
	switch {
	case share == 1:
		return 0
	case r.to.Counted[key] > 0:
		return max(0, float64(r.to.Counted[key])-sampled)
	case r.ceiling <= 1 && sampled == 0:
		return (1 - share) * rowsPerKey / (1 - share*rowsPerKey)
	}
	// The more of a key's rows are sampled, the more it is likely to have.
	return max(0, min((1-share)*rowsPerKey*(sampled-r.own+1)/(share*rowsPerKey+1), r.ceiling-sampled))
}

// misses returns the chance that none of a key's unsampled rows passes. Few rows for each key means that few keys have any.
func (r *route) misses(unsampled, sampled, passes float64) float64 {
	rows := unsampled
	if sampled == 0 {
		rows = max(unsampled, r.usual*(1-r.target.sampledShare()))
	}
	if rows = max(rows, 1); unsampled == 0 {
		return 1
	}
	return 1 - unsampled/rows*(1-math.Pow(1-passes, rows))
}

// surprise returns the factor by which to correct a rate that has given a number of events, where another was expected.
// It is 1 for what chance explains, and nears their ratio as the evidence grows.
func surprise(events, expected float64) float64 {
	// tolerance is in variances. No event at all still leaves room for half of one.
	const tolerance, unseen = 1.5, 0.5
	difference := max(events, min(unseen, expected)) - expected
	if expected == 0 || difference == 0 {
		return 1
	}
	variance := max(expected, events/2)
	return 1 + difference*max(0, 1-tolerance*variance/(difference*difference))/expected
}
