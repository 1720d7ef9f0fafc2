package estimate

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// A walk runs a join on the samples, from the leaves of its tree to the root. Each sampled row gets a weight: how many
// rows of the join below it it is part of. So filters and keys that favour the same rows show in the result.
//
// What a key finds in the next table is the weight of its sampled rows there, which is known, and of the others, which is not.
// Their number comes from the sketch, or else from keys of similar weight; their mean weight from the key's own sampled rows,
// and again from similar keys. Heavy keys differ from light ones: users with many posts are not those with no votes.

// weighted is some rows of a sample.
type weighted struct {
	rows    []uint32
	weights []float64
}

func (w weighted) sum() (total float64) {
	for _, weight := range w.weights {
		total += weight
	}
	return total
}

// drawn returns the rows that more likely than not are part of the join.
func (w weighted) drawn() (rows []uint32) {
	for i, row := range w.rows {
		if w.weights[i] >= 0.5 {
			rows = append(rows, row)
		}
	}
	return rows
}

func evenly(rows []uint32) weighted { return weighted{rows, slices.Repeat([]float64{1}, len(rows))} }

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
	const screeningShare = 0.25
	r.screens = l.kind == plan.InnerJoin && r.ceiling <= 1 && r.own == 0 && r.target.sampledShare() >= screeningShare &&
		len(r.target.inUse()) >= 4*enoughReached && len(r.target.scan.Filters) > 0 && r.dropsRows()
	l.route = r
	return r
}

func sum(counts []uint32) (total uint32) {
	for _, count := range counts {
		total += count
	}
	return total
}

const (
	// fewHits is the number of sampled rows below which they say too little of a condition.
	fewHits = 8
	// enoughRows of a root's sample serve to choose a plan.
	enoughRows = 4096
)

// start returns the sampled rows that stand for those of a scan, and how many of the scan's rows there are for each that they stand for.
func (r *relation) start() (rows []uint32, scale float64) {
	s := r.sample()
	if rows = r.inUse(); len(rows) == 0 && !s.Whole {
		rows = vector.All(s.Rows)
	}
	return rows, r.estimate().Rows / max(1e-9, float64(len(rows))/r.sampledShare())
}

func (r *relation) sampledShare() float64 { return min(1, float64(r.sample().Rows)/r.rows) }

// walkKey names the weights of a relation's rows once some inputs are joined below it.
type walkKey struct {
	relation *relation
	with     Set
}

// maxWalks bounds the memory of the weights that are remembered.
const maxWalks = 32

// walk returns rows of a relation of an input, weighted by the links that lead from there, and the inputs that those reach.
func (g *Graph) walk(input int, r *relation, rows []uint32, links []*link) (weighted, Set) {
	w, with := weighted{rows: rows}, Set(0)
	own := slices.DeleteFunc(slices.Clone(links), func(l *link) bool { return l.from != input || g.routeOf(l) == nil || l.route.source != r })
	slices.SortStableFunc(own, func(a, b *link) int { return cmp.Compare(a.route.turn(), b.route.turn()) })
	for _, l := range own {
		with |= g.reach(l, links)
		next, known := g.walks[walkKey{r, with}]
		if !known {
			if w.weights == nil {
				w = evenly(rows)
			}
			next = g.follow(l, w, links)
			if len(g.walks) == maxWalks {
				clear(g.walks)
			}
			g.walks[walkKey{r, with}] = next
		}
		w = next
	}
	if with == 0 {
		w = evenly(rows)
	}
	return w, with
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

// reach returns the inputs that a walk comes to through a link.
func (g *Graph) reach(through *link, links []*link) Set {
	set := Only(through.to)
	for _, l := range links {
		if l.from == through.to && g.routeOf(l) != nil && l.route.source == through.route.target {
			set |= g.reach(l, links)
		}
	}
	return set
}

// follow multiplies the weights of some rows by what each finds through a link.
func (g *Graph) follow(l *link, w weighted, links []*link) (next weighted) {
	rewrite.CheckCancel(g.estimator.Env)
	rows, scale := l.route.target.start()
	below, _ := g.walk(l.to, l.route.target, rows, links)
	factors := l.route.factors(w, below, scale*l.share, l.kind)
	next = weighted{make([]uint32, 0, len(w.rows)), make([]float64, 0, len(w.rows))}
	for i, row := range w.rows {
		if weight := w.weights[i] * factors[l.route.from.OfRow[row]]; weight > 0 {
			next.rows, next.weights = append(next.rows, row), append(next.weights, weight)
		}
	}
	return next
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
	rowsPerKey, meanWeight := r.expected, total/float64(len(r.to.OfRow))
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

// meanFanout returns the rows that a row of an input makes through the links that lead from one of its relations, and the inputs that those reach.
func (g *Graph) meanFanout(input int, r *relation, links []*link) (float64, Set) {
	rows, _ := r.start()
	w, with := g.walk(input, r, rows, links)
	if w.sum() == 0 && !r.sample().Whole {
		// Few rows find any, though each of those may find many.
		independent, most := 1.0, unseenShare/float64(len(rows))
		for _, l := range links {
			if with.Has(Only(l.to)) {
				independent, most = independent*g.fanout(l), most*max(1, g.fanout(l))
			}
		}
		return min(independent, most), with
	}
	return w.sum() / float64(max(1, len(rows))), with
}

const unseenShare = 0.5

// sampledFanout walks one link, from a part of its source's sample.
func (g *Graph) sampledFanout(l *link) float64 {
	rows, _ := l.route.source.start()
	part := thinned(rows, enoughRows)
	total := g.follow(l, evenly(part), nil).sum()
	if total == 0 && (len(part) < len(rows) || !l.route.source.sample().Whole) {
		total = min(unseenShare, l.factor(l.kind, minUnmatched)*float64(len(part)))
	}
	return total / float64(max(1, len(part)))
}

// thinned returns at most a number of some rows, evenly spread.
func thinned(rows []uint32, most int) []uint32 {
	if len(rows) <= most {
		return rows
	}
	part := make([]uint32, most)
	for i := range part {
		// An uneven step within each stretch keeps a pattern in the rows from passing for all of them.
		from, to := i*len(rows)/most, (i+1)*len(rows)/most
		part[i] = rows[from+int(uint32(i)*0x9e3779b9>>16)*(to-from)>>16]
	}
	return part
}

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
