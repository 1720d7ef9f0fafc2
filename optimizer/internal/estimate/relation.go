package estimate

import (
	"cmp"
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

// relation is one scan of a table, with what has been worked out about its filters.
type relation struct {
	*Estimator
	scan *plan.Scan
	// table is nil when there are only guesses.
	table *stats.Table
	rows  float64
	doubt stats.Doubt

	// clauses are the filters, grouped by column, and with the most selective first.
	clauses []*clause
	// survivors, unless nil, are the few partitions that the filters leave.
	survivors []*snapshot.Partition
	columns   map[int]*stats.Column
	glimpses  map[int]*stats.Glimpse
	sampled   *sampled
	numbered  []numbered
	estimated *plan.Estimate
	// own has the columns of the scan, under the ids that lineage uses.
	own []expr.Column
	joined
}

// clause is all the filters on one column, or one filter on several.
type clause struct {
	conditions []*expr.Expr
	// position is that of the column in the table, or noColumn.
	position int
	input    expr.Column
	columnEstimate
}

const noColumn = -2

func (e *Estimator) relationOf(scan *plan.Scan) *relation {
	if r := e.scans[scan]; r != nil {
		return r
	}
	r := &relation{Estimator: e, scan: scan, rows: guessedRows, columns: map[int]*stats.Column{}, joined: joined{fewest: map[int]float64{}}}
	if scan.Source == nil && e.Table != nil {
		r.table = e.Table(scan.Table).WithLeaves(scan.Leaves)
	}
	if r.table != nil {
		r.rows, r.doubt = float64(r.table.Rows()), r.table.Doubt()
	}
	if e.GuessOnly || scan.Concealed {
		r.table = nil
	}
	for i, column := range scan.Columns {
		r.own = append(r.own, expr.NewColumn(column.Name, column.Type))
		e.origins[r.own[i].ID] = origin{r, scan.Positions[i]}
	}
	r.claimColumns()
	e.scans[scan] = r
	return r
}

// claimColumns makes the scan's columns stand for this relation.
func (r *relation) claimColumns() {
	for i, column := range r.scan.Columns {
		r.lineage[column.ID] = r.own[i].Ref()
	}
}

// inUse returns the rows of the sample that pass the filters and the joins so far.
func (r *relation) inUse() []uint32 {
	if r.reached != nil {
		return r.reached
	}
	return r.sample().hits
}

func (r *relation) rowsInUse() float64 {
	if r.reached != nil {
		return r.estimate().Rows * (float64(len(r.reached)) + unseenShare) / (float64(len(r.sample().hits)) + unseenShare)
	}
	return r.estimate().Rows
}

// column returns the statistics of a column over the partitions that matter, or nil.
func (r *relation) column(position int) *stats.Column {
	if r.table == nil || position < 0 {
		return nil
	}
	column, loaded := r.columns[position]
	if !loaded {
		if r.survivors != nil {
			column = r.table.ColumnIn(position, r.survivors)
		} else {
			column = r.table.Column(position)
		}
		if !column.Known() {
			column = nil
		}
		r.columns[position] = column
	}
	return column
}

// considered returns the number of rows that column describes.
func (r *relation) considered() float64 {
	if r.survivors == nil {
		return r.rows
	}
	var rows int64
	for _, partition := range r.survivors {
		rows += partition.Totals().Rows
	}
	return float64(rows)
}

func (r *relation) analyzed() []*clause {
	if r.clauses != nil || len(r.scan.Filters) == 0 {
		return r.clauses
	}
	byColumn, byPath := map[expr.ColumnID]*clause{}, map[string]*clause{}
	for _, condition := range r.scan.Filters {
		input, single := soleColumn(condition)
		c := byColumn[input.ID]
		if !single || !evaluable(condition) {
			_, path := r.formsOf(condition)
			if c = byPath[path]; c == nil || path == "" || !evaluable(condition) {
				c = &clause{position: noColumn}
				r.clauses, byPath[path] = append(r.clauses, c), c
			}
		} else if c == nil {
			c = &clause{position: r.scan.Positions[expr.Position(r.scan.Columns, input.ID)], input: input}
			r.clauses, byColumn[input.ID] = append(r.clauses, c), c
		}
		c.conditions = append(c.conditions, condition)
	}
	r.findSurvivors()
	for _, c := range r.clauses {
		rewrite.CheckCancel(r.Env)
		if column := r.column(c.position); column != nil {
			c.columnEstimate = r.estimateColumn(column, c.input, c.conditions)
		} else if forms, ok := r.estimateForms(c.conditions); ok {
			c.columnEstimate = forms
		} else {
			c.columnEstimate = r.glimpsed(c, r.withoutSketch(c))
		}
	}
	slices.SortStableFunc(r.clauses, func(a, b *clause) int { return cmp.Compare(a.Rows, b.Rows) })
	return r.clauses
}

// maxSurvivors is the most partitions whose own sketches are consulted in place of the table's.
const maxSurvivors = 32

func (r *relation) findSurvivors() {
	if r.table == nil || r.table.Contents.PartitionCount() < 2 {
		return
	}
	survivors := r.table.Partitions()
	for _, c := range r.clauses {
		if c.position < 0 {
			continue
		}
		column := r.scan.Definition(c.position)
		if limits := constraintOf(column.Type, c.conditions); !limits.null && len(limits.rest) == 0 && len(limits.oneOf) <= maxLookups {
			survivors = slices.DeleteFunc(slices.Clone(survivors), func(p *snapshot.Partition) bool { return !mayHold(p, column, limits) })
		}
	}
	if len(survivors) <= min(maxSurvivors, r.table.Contents.PartitionCount()/2) {
		r.survivors = append([]*snapshot.Partition{}, survivors...)
		clear(r.columns)
	}
}

func mayHold(partition *snapshot.Partition, column *schema.Column, limits *constraint) bool {
	return len(partition.Batches) > 0 || slices.ContainsFunc(partition.Files, func(file *snapshot.File) bool {
		bounds, _ := file.BoundsOf(column)
		low, high, known := bounds.Range()
		return !known || low.Null || limits.overlaps(low, high)
	})
}

// FilterShares returns the share of rows that pass each filter of a scan, together with the others on its column.
// It reads sketches, and no sample.
func (e *Estimator) FilterShares(scan *plan.Scan) map[*expr.Expr]float64 {
	r, shares := e.relationOf(scan), map[*expr.Expr]float64{}
	for _, c := range r.analyzed() {
		for _, condition := range c.conditions {
			shares[condition] = c.Rows / max(1, r.considered())
		}
	}
	return shares
}

// TableRows returns the size of a scan's table.
func (e *Estimator) TableRows(scan *plan.Scan) float64 { return e.relationOf(scan).rows }

// sampled is the outcome of the filters on the sample.
type sampled struct {
	*stats.Sample
	tested int
	// hits are the rows that pass every clause that could be evaluated, and firstHits how many pass the first.
	hits      []uint32
	firstHits int
	// skipped holds the other clauses.
	skipped []*clause
}

// sample returns nil if there is none.
func (r *relation) sample() *sampled {
	if r.sampled != nil || r.table == nil || r.table.Sample().Rows == 0 {
		return r.sampled
	}
	r.sampled = r.test(vector.All(r.table.Sample().Rows))
	return r.sampled
}

// glancedRows is the fewest sampled rows that are tested.
const glancedRows = 512

// glance is sample for no more rows than choosing a plan is worth, or nil.
func (r *relation) glance() *sampled {
	if r.thorough || r.table == nil || r.table.Sample().Rows == 0 {
		return r.sample()
	}
	// Testing a sampled row costs some twenty times what scanning one does.
	const scannedPerTested = 512
	all, affordable := vector.All(r.table.Sample().Rows), int(max(glancedRows, r.rows/scannedPerTested))
	s := r.test(thinned(all, min(affordable, enoughRows)))
	if len(s.hits) < fewHits && affordable > 2*enoughRows {
		s = r.test(thinned(all, affordable))
	}
	return s
}

func (r *relation) test(rows []uint32) *sampled {
	s := &sampled{Sample: r.table.Sample(), tested: len(rows), hits: rows}
	for i, c := range r.analyzed() {
		verdicts := r.evaluate(s.Sample, expr.Substitute(r.scan.Columns, expr.Refs(r.own)).Apply(expr.And(c.conditions...)), s.hits)
		if verdicts == nil {
			s.skipped = append(s.skipped, c)
			continue
		}
		passed := make([]uint32, 0, len(s.hits))
		for j, row := range s.hits {
			if verdicts.Ints[j] != 0 && !verdicts.IsNull(j) {
				passed = append(passed, row)
			}
		}
		if s.hits = passed; i == 0 {
			s.firstHits = len(passed)
		}
	}
	return s
}

// evaluate returns the value of an expression over the scan's columns for some rows of the sample, or nil.
func (r *relation) evaluate(sample *stats.Sample, e *expr.Expr, rows []uint32) *vector.Vector {
	if rewrite.CheckCancel(r.Env); !evaluable(e) {
		return nil
	}
	var columns []expr.Column
	batch := &vector.Batch{Rows: sample.Rows}
	unreadable := e.Contains(func(e *expr.Expr) bool {
		if e.Op != expr.OpColumn || expr.Position(columns, e.ID) >= 0 {
			return false
		}
		column := r.sampleColumn(sample, e)
		if column != nil {
			columns, batch.Columns = append(columns, e.Column()), append(batch.Columns, column.Values)
		}
		return column == nil
	})
	program, err := expr.Compile(r.Env, []*expr.Expr{e}, columns)
	if unreadable || err != nil {
		return nil
	}
	values, err := program.EvalSelected(batch, rows)
	if err != nil {
		return nil
	}
	return values.Columns[0]
}

func (r *relation) sampleColumn(sample *stats.Sample, value *expr.Expr) *stats.SampleColumn {
	if o, ok := r.originOf(value); ok && o.relation == r && o.position >= 0 {
		return sample.Column(o.position)
	}
	return nil
}

// readsCutValues reports whether the sample may have shortened a value that some expressions read, and so proves nothing.
func (r *relation) readsCutValues(sample *stats.Sample, exprs ...*expr.Expr) bool {
	return slices.ContainsFunc(exprs, func(e *expr.Expr) bool {
		return e.Contains(func(e *expr.Expr) bool {
			if e.Op != expr.OpColumn || e.Type.Kind() != types.Bytes && len(r.scan.Leaves) == 0 {
				return false
			}
			column := r.sampleColumn(sample, e)
			return column != nil && column.Cut
		})
	})
}

const (
	// trustedHits is the number of sampled rows from which their share is taken as it is.
	trustedHits = 3
	// priorHits is the weight, in sampled rows, of the estimate that fewer are blended with.
	priorHits = 0.4
)

// blend estimates a rate from events among trials, and from a prior rate that counts when they are few.
func blend(events, trials, prior float64, rowsWithEvents int) float64 {
	if rowsWithEvents >= trustedHits || prior == 0 && trials > 0 {
		return events / trials
	}
	if prior == 0 {
		return 0
	}
	return (events + priorHits) / (trials + priorHits/prior)
}

func (r *relation) estimate() plan.Estimate {
	if r.estimated != nil {
		return *r.estimated
	}
	count, basis := r.filtered()
	if r.table == nil && r.rows == guessedRows {
		count.Low, count.High, basis = 0, Unbounded, fromGuess
	}
	if r.doubt.Most > 0 {
		count.Low = max(0, count.Low-float64(r.doubt.Most))
		count.Rows = max(count.Low, count.Rows*(1-float64(r.doubt.Likely)/r.rows))
	}
	if sample := r.scan.Sample; sample != nil && sample.Percent.Op == expr.OpConst {
		count.Rows, count.Low = count.Rows*max(0, min(1, sample.Percent.Value.Float/100)), 0
	}
	if math.IsNaN(count.Rows) {
		count.Rows = 0
	}
	r.estimated = new(estimate(count, basis))
	return *r.estimated
}

func (r *relation) filtered() (stats.Count, string) {
	clauses := r.analyzed()
	if len(clauses) == 0 {
		return stats.Exactly(r.rows), fromCount
	}
	first, rows := clauses[0], max(1, r.considered())
	count, independent := first.Count, 1.0
	for _, c := range clauses[1:] {
		count.Low, count.High, independent = max(0, count.Low+c.Low-rows), min(count.High, c.High), independent*c.Rows/rows
	}
	count.Rows *= independent
	settled := len(clauses) == 1 && first.basis != fromGuess && (first.basis != fromHistogram || first.High-first.Low < first.Rows/8)
	if count.Low == count.High || settled && (r.rows > stats.SampleRows || !r.thorough) {
		return count, first.basis
	}
	s := r.glance()
	if s == nil {
		return count, first.basis
	}
	hits, perHit, unevaluated := float64(len(s.hits)), r.rows/float64(s.tested), 1.0
	for _, c := range s.skipped {
		unevaluated *= c.Rows / rows
	}
	if len(s.skipped) == len(clauses) {
		return count, first.basis
	}
	cut := r.readsCutValues(s.Sample, r.scan.Filters...)
	if len(s.skipped) == 0 && !cut {
		count.Low = max(count.Low, min(hits, count.High))
	}
	if s.Whole && s.tested == s.Rows && !cut {
		count.Rows, count.High = hits*unevaluated, hits
		return count, fromWhole
	}
	if first.basis == fromGuess || slices.Contains(s.skipped, first) {
		count.Rows = r.rows * unevaluated * blend(hits, float64(s.tested), count.Rows/r.rows/unevaluated, len(s.hits))
		return count, fromSample
	}
	// The first clause's own estimate scales the sample, which then only has to say how the others depend on it.
	firstRows := first.Rows
	if first.basis == fromHistogram {
		firstRows = first.refined(float64(s.firstHits), perHit)
	}
	count.Rows = firstRows * unevaluated * blend(hits, float64(s.firstHits), independent/unevaluated, len(s.hits))
	return count, first.basis + " and " + fromSample
}

// refined weighs the estimate of a histogram and that of the sample by their variances.
func (c columnEstimate) refined(hits, perHit float64) float64 {
	// Interpolation errs by about this share of the distance between the bounds.
	const spread = 0.2
	own, sample := math.Pow(spread*(c.High-c.Low), 2), (hits+1)*perHit*perHit
	return max(c.Low, min((c.Rows*sample+hits*perHit*own)/(own+sample), c.High))
}

// domain returns how many values an expression can have, or 0 if that is not known. Filters on other columns do not
// lower it, since they say nothing about which values those are.
func (e *Estimator) domain(value *expr.Expr) float64 {
	domain := e.filteredDomain(value)
	if o, ok := e.originOf(widened(value)); ok && domain > 0 {
		if fewest := o.relation.fewest[o.position]; fewest > 0 {
			domain = min(domain, fewest)
		}
		if r := o.relation; r.reached != nil {
			hashes, _ := r.keyHashes(r.reached, []*expr.Expr{value}, false)
			seen, _ := e.repeatsAmong(hashes)
			domain = min(domain, max(1, seen[0]+unseen(seen, r.sampledShare())))
		}
	}
	return domain
}

// filteredDomain is domain before any join.
func (e *Estimator) filteredDomain(value *expr.Expr) float64 {
	o, ok := e.originOf(widened(value))
	if !ok {
		if r := e.soleRelation(value); r != nil {
			return r.distinct([]*expr.Expr{value})
		}
		_, t, ok := e.tallyOf(e.trace(value))
		return t.values * float64(types.BoolInt(ok))
	}
	clauses := o.relation.analyzed()
	var distinct, rows float64
	if column := o.relation.column(o.position); column != nil {
		distinct, rows = column.Distinct(), column.NotNull().Rows
	} else if glimpse := o.relation.glimpse(o.position); glimpse != nil {
		distinct, rows = glimpse.Distinct, o.relation.rows
	} else {
		return 0
	}
	for _, c := range clauses {
		if c.position != o.position || c.basis == "" {
			continue
		}
		if listed := constraintOf(c.input.Type, c.conditions).oneOf; listed != nil {
			distinct = min(distinct, float64(len(listed)))
		} else {
			distinct *= min(1, c.Rows/max(1, rows))
		}
	}
	return max(1, distinct)
}
