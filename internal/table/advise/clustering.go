package advise

import (
	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Survey measures how the rows of a table lie in its files. It belongs to one goroutine, and must be closed.
type Survey struct{ study *study }

// NewSurvey reads the footer of each file.
func NewSurvey(access *rows.Access, table *schema.Table) (Survey, error) {
	s, err := newStudy(access, table)
	return Survey{s}, err
}

// Close frees its memory.
func (s Survey) Close() { s.study.close() }

// Pages returns how many the table has.
func (s Survey) Pages() int64 { return int64(s.study.pages) }

// ColumnBytes returns the room that each column takes in the files.
func (s Survey) ColumnBytes() ([]int64, error) {
	columns := s.study.table.Columns
	bytes := make([]int64, len(columns))
	for f := range s.study.contents.Files() {
		footer, err := columnstore.Open(s.study.Env.Context, s.study.Cache, f.Location())
		if err != nil {
			return nil, err
		}
		for i := range columns {
			if stored := footer.Find(int32(columns[i].Field)); stored >= 0 {
				bytes[i] += footer.ColumnBytes(stored)
			}
		}
	}
	return bytes, nil
}

// Clustering says how well the bounds of a column serve a search for one of its values.
type Clustering struct {
	// Pages is how many such a search reads, in the mean over the rows. It is 0 if no value is known.
	Pages float64
	// Score is 1 if that is as few as sorting would give, and 0 if it is all. It is known only if the two differ enough.
	Score    float64
	HasScore bool
}

// A column is searched for about so many values, as far as that goes through no more than so many pages.
const (
	maxProbes, minProbes = 32, 3
	maxProbedPages       = 1 << 18
)

// Clustering rehearses searches for sampled values of the column at a position.
func (s Survey) Clustering(position int) (c Clustering, _ error) {
	t, column := s.study, s.study.columns[position]
	if !isSortable(column.Type) || t.pages == 0 {
		return c, nil
	}
	values := t.sampled().values(position)
	if values == nil {
		return c, nil
	}
	var present []types.Value
	for row := range values.Len() {
		if !values.IsNull(row) {
			present = append(present, values.Value(row))
		}
	}
	probes, ideal := min(len(present), max(minProbes, min(maxProbes, int(maxProbedPages/t.pages)))), 0.0
	for i := range probes {
		sought := present[(2*i+1)*len(present)/(2*probes)]
		filters := []*expr.Expr{expr.Predicate(expr.OpEq, column.Ref(), expr.Const(column.Type, sought))}
		funnel, err := t.rehearse(nil, plan.ByBounds, t.scanOf(filters, nil, false))
		if err != nil {
			return c, err
		}
		passed, _ := t.sample.count(filters, nil)
		c.Pages += float64(funnel.Pages.Read) / float64(probes)
		ideal += (1 + (t.pages-1)*float64(max(0, passed-1))/float64(values.Len())) / float64(probes)
	}
	if c.HasScore = probes > 0 && t.pages-ideal >= 1; c.HasScore {
		c.Score = max(0, min(1, (t.pages-c.Pages)/(t.pages-ideal)))
	}
	return c, nil
}
