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
	own []*expr.Expr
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
	own := make([]expr.Column, len(scan.Columns))
	for i, column := range scan.Columns {
		own[i] = expr.NewColumn(column.Name, column.Type)
		e.origins[own[i].ID] = origin{r, scan.Positions[i]}
	}
	r.own = expr.Refs(own)
	r.claimColumns()
	e.scans[scan] = r
	return r
}

// claimColumns makes the scan's columns stand for this relation.
func (r *relation) claimColumns() {
	for i, column := range r.scan.Columns {
		r.lineage[column.ID] = r.own[i]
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
