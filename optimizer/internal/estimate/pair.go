package estimate

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/sketches"
)

// pairing says how the rows of one input match those of another on some keys.
type pairing struct {
	// fanout is the mean number of matches of a row, and matched the share of rows that have one.
	fanout, matched float64
	// matches, unless nil, has the number for each hit of the first input's sample.
	matches []uint32
	basis   string
}

const (
	// maxSummedKeys is the most rows whose keys are each looked up in the other side's sketch.
	maxSummedKeys = 4096
	// comparedItems is how many of each side's frequent values are paired exactly.
	comparedItems = 64
)

func (e *Estimator) pair(from, to plan.Node, fromKeys, toKeys []*expr.Expr) pairing {
	p := e.pairByDistinct(from, to, fromKeys, toKeys)
	source, target := e.baseOf(from), e.baseOf(to)
	if source == nil || target == nil || source.table == nil {
		return p
	}
	if target.rows > stats.SampleRows {
		p.scale(dependence(source, target, fromKeys, toKeys, p.fanout))
		return p
	}
	whole := target.sample()
	if whole == nil || !whole.Whole || len(whole.skipped) > 0 {
		return p
	}
	if len(fromKeys) == 1 && len(whole.hits) <= maxSummedKeys {
		if exact := e.pairBySketch(&p, source, fromKeys[0], target, toKeys[0]); exact && len(source.scan.Filters) == 0 && p.fanout == 1 && p.matched == 1 {
			return p
		}
	}
	sample := source.sample()
	targets, ok := target.keyHashes(whole, toKeys, false)
	if sample == nil || !ok {
		return p
	}
	sources, ok := source.keyHashes(sample, fromKeys, false)
	if !ok {
		return p
	}
	counts, total, matched := newTally(targets), 0.0, 0
	p.matches = make([]uint32, len(sources))
	for i, hash := range sources {
		if p.matches[i] = counts.counts[counts.slot(hash)]; p.matches[i] > 0 {
			total, matched = total+float64(p.matches[i]), matched+1
		}
	}
	switch trials := float64(len(sources)); {
	case p.basis == fromSketch && len(source.scan.Filters) == 0:
	case sample.Whole && trials > 0:
		p.fanout, p.matched, p.basis = total/trials, float64(matched)/trials, fromWhole
	default:
		p.fanout, p.matched, p.basis = blend(total, trials, p.fanout, matched), blend(float64(matched), trials, p.matched, matched), fromSample
	}
	return p
}

func (p *pairing) scale(factor float64) {
	if factor != 1 {
		p.fanout, p.matched, p.basis = p.fanout*factor, min(1, p.matched*factor), fromSample
	}
}

// priorKeys is the weight, in keys that both samples have, of an estimate that ignores how filters and keys are related.
const priorKeys = 4

// dependence joins the filtered samples of two tables, and returns the factor by which that corrects a fanout.
func dependence(source, target *relation, sourceKeys, targetKeys []*expr.Expr, fanout float64) float64 {
	// The samples of one table are the same rows, and would match far too often.
	if len(source.scan.Filters)+len(target.scan.Filters) == 0 || source.scan.Table.Salt == target.scan.Table.Salt || fanout == 0 {
		return 1
	}
	// Reading the samples is wasted if hardly any of their rows could meet.
	if fanout*source.scan.Estimated().Rows*min(1, stats.SampleRows/source.rows)*stats.SampleRows/target.rows < 1 {
		return 1
	}
	from, to := source.sample(), target.sample()
	if from == nil || to == nil || len(from.skipped)+len(to.skipped) > 0 {
		return 1
	}
	sources, sourcesOK := source.keyHashes(from, sourceKeys, false)
	targets, targetsOK := target.keyHashes(to, targetKeys, false)
	if !sourcesOK || !targetsOK || len(sources) == 0 || len(targets) == 0 {
		return 1
	}
	expected := fanout * float64(len(sources)) * float64(len(targets)) / max(1, target.scan.Estimated().Rows)
	if len(sources) < len(targets) {
		sources, targets = targets, sources
	}
	counts := newTally(targets)
	pairsOf := make([]float64, len(counts.counts))
	var pairs, squares float64
	for _, hash := range sources {
		if slot := counts.slot(hash); counts.counts[slot] > 0 {
			more := float64(counts.counts[slot])
			pairs, squares = pairs+more, squares+more*(2*pairsOf[slot]+more)
			pairsOf[slot] += more
		}
	}
	// A few frequent keys can give most of the pairs, so the evidence is counted in keys of equal weight.
	if pairs == 0 {
		return priorKeys / (priorKeys + min(expected, float64(len(targets))))
	}
	keys := pairs * pairs / squares
	return math.Pow(pairs/expected, keys/(keys+priorKeys))
}

// pairBySketch looks up the key of each row of a small table in the other's sketch, and reports whether that is exact.
func (e *Estimator) pairBySketch(p *pairing, source *relation, key *expr.Expr, target *relation, targetKey *expr.Expr) bool {
	column, whole := e.columnOf(key), target.sample()
	values := target.evaluate(whole.Sample, targetKey, whole.hits)
	if column == nil || values == nil || column.Type.Kind() != values.Type.Kind() {
		return false
	}
	rows := float64(column.Rows)
	for _, c := range source.analyzed() {
		if o, _ := e.originOf(key); c.position == o.position {
			rows = c.Rows
		}
	}
	seen, matches, matched := map[uint64]bool{}, 0.0, 0.0
	for i, hash := range stats.HashValues(values) {
		count := column.Equal(values.Value(i), e.ErrorType).Rows
		if matches += count; !seen[hash] {
			matched, seen[hash] = matched+count, true
		}
	}
	if matched > rows {
		matches, matched = matches*rows/matched, rows
	}
	if p.fanout, p.matched = matches/max(1, rows), matched/max(1, rows); column.Exact() {
		p.basis = fromSketch
	}
	return column.Exact()
}

// keyDomain returns how many values some keys of a node can have together.
func (e *Estimator) keyDomain(n plan.Node, keys []*expr.Expr) (domain, notNull float64) {
	domain, notNull = 1, 1
	rows := n.Estimated().Rows
	for _, key := range keys {
		if r := e.soleRelation(key); r != nil {
			rows = max(rows, r.rows)
		}
		own := e.domain(key)
		if own == 0 {
			own = Unbounded
		}
		if column := e.columnOf(key); column != nil && column.Rows > 0 {
			notNull *= column.NotNull().Rows / float64(column.Rows)
		}
		domain *= own
	}
	return max(1, min(domain, rows)), notNull
}

// pairByDistinct takes the side with fewer values to have only values of the other, apart from the frequent ones.
func (e *Estimator) pairByDistinct(from, to plan.Node, fromKeys, toKeys []*expr.Expr) pairing {
	fromDomain, fromNotNull := e.keyDomain(from, fromKeys)
	toDomain, toNotNull := e.keyDomain(to, toKeys)
	domain, basis := max(fromDomain, toDomain), fromDistinct
	known := func(key *expr.Expr) bool { return e.domain(key) > 0 }
	if !slices.ContainsFunc(fromKeys, known) && !slices.ContainsFunc(toKeys, known) {
		// Most joins follow a foreign key to the smaller table.
		domain, basis = min(fromDomain, toDomain), fromGuess
	} else if len(fromKeys) > 1 {
		domain = max(min(fromDomain, toDomain), e.largestDomain(slices.Concat(fromKeys, toKeys)))
	}
	share, rows := fromNotNull*toNotNull/domain, to.Estimated().Rows
	if a, b := e.columnOf(fromKeys[0]), e.columnOf(toKeys[0]); len(fromKeys) == 1 && a != nil && b != nil && a.Type.Kind() == b.Type.Kind() &&
		e.baseOf(from) != nil && e.baseOf(to) != nil && fromDomain == a.Distinct() && toDomain == b.Distinct() {
		share = e.skewedShare(a, b, domain)
	}
	// A filter that keeps a share of the rows leaves a value unless it drops all the value's rows.
	values := -toDomain * math.Expm1(-rows*toNotNull/toDomain)
	if rows <= toDomain {
		values = rows * toNotNull
	}
	return pairing{fanout: share * rows, matched: min(share*rows, fromNotNull*min(1, values/domain)), basis: basis}
}

func (e *Estimator) largestDomain(keys []*expr.Expr) (largest float64) {
	for _, key := range keys {
		largest = max(largest, e.domain(key))
	}
	return largest
}

// skewedShare returns the share of all pairs of rows that have equal values.
func (e *Estimator) skewedShare(a, b *stats.Column, domain float64) float64 {
	pairs, restA, restB := 0.0, a.NotNull().Rows, b.NotNull().Rows
	seen := map[stats.Shown]bool{}
	for _, side := range []*stats.Column{a, b} {
		for _, item := range side.Leading(comparedItems) {
			if item.Shortened || seen[item] {
				continue
			}
			inA, inB := a.Equal(item.Value, sketches.NoFalsePositives).Rows, b.Equal(item.Value, sketches.NoFalsePositives).Rows
			pairs, restA, restB, seen[item] = pairs+inA*inB, restA-inA, restB-inB, true
		}
	}
	pairs += max(0, restA) * max(0, restB) / max(1, domain-float64(len(seen)))
	return pairs / max(1, float64(a.Rows)*float64(b.Rows))
}

// minFilteredRows is the size below which a stored table is not worth a runtime filter. A virtual one computes each row.
const minFilteredRows = 4096

// WorthFiltering reports whether the keys of a built side are likely to rule out many rows of the table behind probeKey.
func (e *Estimator) WorthFiltering(probeKey *expr.Expr, build plan.Node, buildKey *expr.Expr) bool {
	if o, ok := e.originOf(probeKey); ok && o.relation.rows < minFilteredRows && o.relation.scan.Table.Kind != schema.Virtual {
		return false
	}
	scan, whole := build.(*plan.Scan)
	return !whole || len(scan.Filters) > 0 || e.domain(buildKey) < 0.9*e.domain(probeKey)
}
