package advise

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/table/usage"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// query is an example in the terms of a study.
type query struct {
	*usage.Example
	// weight is how many scans it stands for.
	weight float64
	// bounded has the conditions as bounds judge them, with any threshold last, and searched as indexes know them.
	bounded, searched []*expr.Expr
	// served has those of searched that the table's indexes can serve, and indexes the names of these.
	served  conjunctSet
	indexes []string
	// remedies has, for each of the others, the indexes that would, or nil.
	remedies []*remedy

	// partitions lists those that it reads, which have reach pages.
	partitions []int
	reach      float64
	// byBounds and byIndexes are the pages that rehearsals read.
	byBounds, byIndexes float64
	// share is how much of its pages it reads before it is stopped, and now how many that comes to.
	share, now float64
	// growth is how many times larger the table is than it was.
	growth float64

	shares map[conjunctSet]float64
	judged *judgement
}

// conjunctSet has a bit for each of the first maxConjuncts of some conditions.
type conjunctSet uint64

const maxConjuncts = 63

func (c conjunctSet) of(conditions []*expr.Expr) (chosen []*expr.Expr) {
	for i, e := range conditions {
		if c>>i&1 != 0 {
			chosen = append(chosen, e)
		}
	}
	return chosen
}

func conjunctsWhere(conditions []*expr.Expr, test func(*expr.Expr) bool) (set conjunctSet) {
	for i, e := range conditions[:min(len(conditions), maxConjuncts)] {
		if test(e) {
			set |= 1 << i
		}
	}
	return set
}

// isCounted reports whether RowsPassed is the number of all the rows that met its conditions.
func (q *query) isCounted() bool {
	return q.Pages.Total > 0 && !q.Stopped && !q.Partial && q.Threshold == nil
}

// The examples that are replayed number about so many, and rehearse about so many pages together. Each pattern keeps a few.
const (
	maxQueries        = 512
	maxRehearsedPages = 8 << 20
	minExamples       = 2
)

// replay makes queries of the examples that still fit the table, and finds out what each reads now.
func (s *study) replay(patterns []usage.Pattern) error {
	most := max(minExamples, int(min(maxQueries, maxRehearsedPages/max(1, s.pages)))/max(1, len(patterns)))
	for _, p := range patterns {
		if len(p.Examples) == 0 {
			s.otherPages += p.Pages
		}
		taken := min(most, len(p.Examples))
		for i := range taken {
			if q := s.newQuery(p.Examples[i*len(p.Examples)/taken], p.Scans/float64(taken)); q != nil {
				s.queries = append(s.queries, q)
			}
		}
	}
	places := map[string]int{}
	for i, p := range s.partitions {
		places[p.Key] = i
	}
	for _, q := range s.queries {
		if err := s.measure(q, places); err != nil {
			return err
		}
	}
	return nil
}

// newQuery returns nil if a column has since been dropped or given another type.
func (s *study) newQuery(e *usage.Example, weight float64) *query {
	renamed := expr.Substitution{}
	for id, column := range e.Columns {
		position := s.positionOf(column)
		if position < 0 {
			return nil
		}
		renamed[id] = s.columns[position].Ref()
	}
	q := &query{Example: e, weight: weight, bounded: expr.Map(e.Filters, renamed.Apply), shares: map[conjunctSet]float64{}}
	wholes := expr.SetOf(s.wholes())
	q.searched = slices.DeleteFunc(slices.Concat(q.bounded, expr.Map(e.Written, renamed.Apply)), func(e *expr.Expr) bool { return !wholes.Covers(e) })
	if e.Threshold != nil {
		q.bounded = append(q.bounded, renamed.Apply(e.Threshold))
	}
	if len(q.bounded) == 0 {
		s.otherPages += weight * float64(e.Pages.Read)
		return nil
	}
	q.served = conjunctsWhere(q.searched, func(e *expr.Expr) bool {
		names := s.indexesServing(s.table, e)
		q.indexes = append(q.indexes, names...)
		return names != nil
	})
	return q
}

// positionOf returns the place among the study's columns of one from an earlier definition, or -1. It adds a leaf that is new.
func (s *study) positionOf(column *schema.Column) int {
	whole := column
	if column.Leaf != nil {
		whole = column.Leaf.Whole
	}
	position := s.table.FieldPosition(whole.Field)
	switch {
	case position < 0 || s.table.Columns[position].Type != whole.Type:
		return -1
	case column.Leaf == nil:
		return position
	}
	i := slices.IndexFunc(s.leaves, func(leaf schema.Column) bool { return leaf.Field == column.Field })
	if i < 0 {
		leaf := s.table.Columns[position].LeafColumn(column.Leaf.Leaf)
		s.leaves, s.columns, i = append(s.leaves, leaf), append(s.columns, expr.NewColumn(leaf.Name, leaf.Type)), len(s.leaves)
	}
	return len(s.table.Columns) + i
}

// indexesServing names the indexes of a definition that can serve a condition.
func (s *study) indexesServing(table *schema.Table, condition *expr.Expr) []string {
	lookup, err := index.Access{Table: table, Compiler: s.Compiler, Env: s.Env}.NewLookup([]*expr.Expr{condition}, s.wholes())
	if lookup == nil || err != nil {
		return nil
	}
	defer lookup.Close()
	return lookup.Indexes
}

func (s *study) measure(q *query, places map[string]int) error {
	scan := s.scanOf(q.bounded, q.searched, q.CountsOnly)
	funnel, err := s.rehearse(q.Table.Only, plan.ByBounds, scan)
	if err != nil {
		return err
	}
	for _, key := range funnel.Work.Partitions {
		q.partitions, q.reach = append(q.partitions, places[key]), q.reach+s.pagesOf(places[key])
	}
	slices.Sort(q.partitions)
	q.byBounds, q.growth = float64(funnel.Pages.Read), 1
	if q.Pages.Total > 0 {
		q.growth = max(1, float64(funnel.Pages.Total)/float64(q.Pages.Total))
	}
	// A partial index may serve conditions together that it serves none of alone.
	if q.served != 0 || slices.ContainsFunc(s.table.Indexes, func(i schema.Index) bool { return !i.Where.IsZero() }) {
		if funnel, err = s.rehearse(q.Table.Only, plan.ByBoundsAndIndexes, scan); err != nil {
			return err
		}
	}
	q.byIndexes, q.share = float64(funnel.Pages.Read), 1
	// A rehearsal knows nothing of limits and dictionaries, so what was seen counts for more while it still holds.
	switch seen := float64(q.Pages.Read) * q.growth; {
	case q.Pages.Total > 0 && s.keepsOrderOf(q) && slices.Equal(index.Tags(q.Table), index.Tags(s.table)):
		if q.now = min(seen, q.byIndexes); q.Stopped && q.byIndexes > 0 {
			q.share = q.now / q.byIndexes
		}
		return nil
	case q.Stopped:
		q.share = min(1, float64(q.RowsPassed+1)/(s.shareOf(q, q.bounded)*s.rowsWithin(q.reach)+1))
	}
	q.now = max(q.share*q.byIndexes, min(1, q.byIndexes))
	return nil
}

// keepsOrderOf reports whether the table has the order that it had for a query.
func (s *study) keepsOrderOf(q *query) bool {
	return slices.Equal(q.Table.Options.Order(), s.table.Options.Order())
}

func (s *study) rowsWithin(pages float64) float64 { return s.rows * min(1, pages/max(1, s.pages)) }

// occupied returns how many of some pages get a row, if some rows fall among them at random.
func occupied(rows, pages float64) float64 {
	if pages <= 1 {
		return min(rows, pages)
	}
	return pages * (1 - math.Pow(1-1/pages, rows))
}

// pagesIn predicts what a query reads in a design.
func (s *study) pagesIn(d design, q *query) float64 {
	bounds, pages, served := q.byBounds, q.byIndexes, q.served
	for i, r := range q.remedies {
		if r != nil && r.isPartOf(d) {
			served |= 1 << i
		}
	}
	if d.order != nil {
		bounds = d.order.pagesFor(q)
		pages = bounds
	}
	if served != 0 && (d.order != nil || served != q.served) {
		pages = min(pages, s.indexedPages(q, served, bounds, d.order == nil))
	}
	if pages >= q.byIndexes {
		return q.now + (pages-q.byIndexes)*q.share
	}
	return min(q.now, max(pages*q.share, min(1, pages)))
}

// indexedPages predicts how many of the pages that bounds leave have a row that indexes name.
func (s *study) indexedPages(q *query, served conjunctSet, bounds float64, inStoredOrder bool) float64 {
	passed, within := float64(q.RowsPassed)*q.growth, s.rowsWithin(max(q.reach, bounds))
	if q.isCounted() && len(served.of(q.searched)) == len(q.searched) {
		switch {
		case passed*index.RowsPerMatch > within:
			return bounds
		case inStoredOrder && s.keepsOrderOf(q):
			return float64(q.PagesMatched) * q.growth // rows that belong together often lie together, as no sample could show
		}
		return occupied(passed, bounds)
	}
	share, known := q.shares[served]
	if !known {
		share = s.shareOf(q, served.of(q.searched))
		q.shares[served] = share
	}
	if share*index.RowsPerMatch > 1 {
		return bounds
	}
	return occupied(max(share*within*bounds/max(q.reach, bounds, 1), passed), bounds)
}
