package estimate

import (
	"slices"

	"github.com/winnowdb/winnow/internal/storage/stats"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/optimizer/internal/rewrite"
)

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
	own := expr.Substitute(r.scan.Columns, r.own)
	for i, c := range r.analyzed() {
		passed, ok := r.passing(s.Sample, expr.Map(c.conditions, own.Apply), s.hits)
		if !ok {
			s.skipped = append(s.skipped, c)
		} else if s.hits = passed; i == 0 {
			s.firstHits = len(passed)
		}
	}
	return s
}

// testedAtOnce keeps the vectors of a test small, since each is made for that test alone.
const testedAtOnce = 512

// passing returns those of some rows of the sample that meet conditions over the scan's columns, unless that cannot be told.
func (r *relation) passing(sample *stats.Sample, conditions []*expr.Expr, rows []uint32) (passed []uint32, ok bool) {
	columns, all := r.inputsOf(sample, expr.And(conditions...))
	if all == nil {
		return nil, false
	}
	filter, err := expr.CompileFilter(r.Env, conditions, columns)
	if err != nil {
		return nil, false
	}
	var piece vector.Batch
	for some := range slices.Chunk(rows, testedAtOnce) {
		piece.Gather(all, some)
		selected, err := filter.Select(&piece)
		if err != nil {
			return nil, false
		}
		for _, i := range selected {
			passed = append(passed, some[i])
		}
	}
	return passed, true
}

// evaluate returns the value of an expression over the scan's columns for some rows of the sample, or nil.
func (r *relation) evaluate(sample *stats.Sample, e *expr.Expr, rows []uint32) *vector.Vector {
	columns, all := r.inputsOf(sample, e)
	if all == nil {
		return nil
	}
	program, err := expr.Compile(r.Env, []*expr.Expr{e}, columns)
	if err != nil {
		return nil
	}
	values, err := program.EvalSelected(all, rows)
	if err != nil {
		return nil
	}
	return values.Columns[0]
}

// inputsOf returns the columns of the sample that e reads, or no batch if it cannot be evaluated there.
func (r *relation) inputsOf(sample *stats.Sample, e *expr.Expr) (columns []expr.Column, all *vector.Batch) {
	rewrite.CheckCancel(r.Env)
	all = &vector.Batch{Rows: sample.Rows}
	if !evaluable(e) || e.Contains(func(e *expr.Expr) bool {
		if e.Op != expr.OpColumn || expr.Position(columns, e.ID) >= 0 {
			return false
		}
		column := r.sampleColumn(sample, e)
		if column != nil {
			columns, all.Columns = append(columns, e.Column()), append(all.Columns, column.Values)
		}
		return column == nil
	}) {
		return nil, nil
	}
	return columns, all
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
