package scan

import (
	"math"
	"slices"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// filter runs a step in one goroutine.
type filter struct {
	*step
	// general is compiled when first needed.
	general *expr.Filter
	input   vector.Batch
	codes   codeVerdicts
	record
}

func newFilter(t *step) *filter {
	f := &filter{step: t, record: record{cost: t.evaluationCost}}
	if t.isRange {
		f.cost = rangeCost
	}
	return f
}

// apply narrows a window that is not empty.
func (f *filter) apply(r *reader, window columnstore.Selection) (columnstore.Selection, error) {
	if f.resting > 0 {
		f.resting--
		return window, nil
	}
	for _, column := range f.columns {
		r.notePage(&r.cursors[column], window.From)
	}
	rows, err := f.selectRows(r, window)
	f.note(window.Len(), len(rows))
	return r.narrowed(window, rows), err
}

// selectRows writes over r.rows, which window may be using: no row is written ahead of where it is read.
func (f *filter) selectRows(r *reader, window columnstore.Selection) ([]uint32, error) {
	if f.isRange && window.Rows == nil {
		// Each small write to a table with a key looks through all its intraday rows.
		if c := &r.cursors[f.columns[0]]; c.origin == fromVector && c.vector.Kind == types.Int && c.vector.Scale == f.scale && !c.vector.HasNulls() {
			return simd.SelectRange(r.rows[:0], c.vector.Ints[window.From:window.To], f.keys.Low, f.keys.High, window.From), nil
		}
	}
	if len(f.columns) != 1 || r.cursors[f.columns[0]].origin != fromPages {
		return f.evaluate(r, window)
	}
	pages := &r.cursors[f.columns[0]].pages
	if err := pages.Load(); err != nil {
		return nil, err
	}
	f.cost = rangeCost
	switch codes := &f.codes; {
	case f.isRange && pages.HoldsKeys(f.scale):
		return pages.ScanFiltered(r.rows[:0], window, f.keys), nil
	case f.isSet && pages.HoldsKeys(f.scale):
		return f.selectSet(r, pages, window)
	case !f.judgeCodes(r, pages.Dictionary(), window.Len()) || codes.takesNull && pages.HasNulls():
		return f.evaluate(r, window)
	case codes.isGap:
		rows, _ := pages.ScanOutside(r.rows[:0], window, codes.run) // it never declines codes
		return rows, nil
	case !codes.isRun:
		f.cost = codeSetCost
		return pages.SelectCodes(r.rows[:0], window, codes.wanted), nil
	case codes.run == noKeys && !codes.takesNull && pages.OnlyCodes():
		r.next = r.end
		r.counts.skipped(byDictionary)
	}
	return pages.ScanFiltered(r.rows[:0], window, f.codes.run), nil
}

// selectSet skips miniblocks if the page has them. Elsewhere the range around the keys may spare the evaluator most rows.
func (f *filter) selectSet(r *reader, pages *columnstore.ColumnReader, window columnstore.Selection) ([]uint32, error) {
	takesNull := f.set.ofNull == isTrue
	switch gap, isGapped := f.set.keys.Gap(); {
	case pages.SkipsMiniblocks():
		f.cost = codeSetCost
		return pages.ScanRanges(r.rows[:0], window, f.set.keys, takesNull), nil
	case takesNull && pages.HasNulls():
	case isGapped:
		if rows, done := pages.ScanOutside(r.rows[:0], window, gap); done {
			return rows, nil
		}
	case f.keys.Low > math.MinInt64 || f.keys.High < math.MaxInt64:
		// A run of rows is read faster than most of them.
		if rows := pages.ScanFiltered(r.rows[:0], window, f.keys); window.Rows != nil || len(rows) < window.Len()*3/4 {
			window = r.narrowed(window, rows)
		}
	}
	return f.evaluate(r, window)
}

func (f *filter) compile(r *reader) (err error) {
	if f.general != nil {
		return nil
	}
	columns := make([]expr.Column, len(f.columns))
	for i, column := range f.columns {
		columns[i] = r.scan.request.Scan.Columns[column]
	}
	f.input.Columns = make([]*vector.Vector, len(columns))
	general, err := expr.CompileFilter(r.scan.env(), []*expr.Expr{f.expr}, columns)
	if err == nil {
		f.general = general
	}
	return err
}

// evaluate decodes the filter's columns for the window's rows, a batch at a time, and runs the evaluator.
func (f *filter) evaluate(r *reader, window columnstore.Selection) (_ []uint32, err error) {
	if err := f.compile(r); err != nil {
		return nil, conditionError{err}
	}
	kept := r.rows[:0]
	f.cost = f.evaluationCost
	for window.Len() > 0 {
		var head columnstore.Selection
		head, window = cut(window, window.To)
		for i, column := range f.columns {
			if f.input.Columns[i], err = r.cursors[column].read(head); err != nil {
				return nil, err
			}
		}
		if columns := f.input.Columns; f.isPair && !columns[0].HasNulls() && !columns[1].HasNulls() {
			kept = selectPairs(kept, head, f.expr.Op, columns[0].Ints, columns[1].Ints)
			continue
		}
		if e := f.expr; e.Op == expr.OpCall && e.Func.Select != nil && e.Args[0].Op == expr.OpColumn {
			rows, first := listed(head)
			kept, f.cost = e.Func.Select(kept, f.input.Columns[0], rows, first), codeSetCost
			continue
		}
		f.input.Rows = head.Len()
		passed, err := f.general.Select(&f.input)
		if err != nil {
			return nil, conditionError{err}
		}
		start := len(kept)
		kept = slices.Grow(kept, len(passed))[:start+len(passed)]
		if out := kept[start:][:len(passed)]; head.Rows == nil {
			for i, row := range passed {
				out[i] = head.From + row
			}
		} else {
			for i, row := range passed {
				out[i] = head.Rows[row]
			}
		}
	}
	return kept, nil
}

// listed returns the selected rows, counted from first.
func listed(s columnstore.Selection) (rows []uint32, first uint32) {
	if s.Rows == nil {
		return vector.All(s.Len()), s.From
	}
	return s.Rows, 0
}

// selectPairs appends to dst each selected row for which "a op b" holds, where op is <, <=, > or >=.
func selectPairs(dst []uint32, s columnstore.Selection, op expr.Op, a, b []int64) []uint32 {
	rows, first := listed(s)
	if op == expr.OpGt || op == expr.OpLe {
		a, b = b, a
	}
	n, flip := len(dst), types.BoolInt(op.Holds(0))
	dst, a, b = slices.Grow(dst, len(rows))[:n+len(rows)], a[:len(rows)], b[:len(rows)]
	for i, row := range rows {
		dst[n] = first + row
		n += int(types.BoolInt(a[i] < b[i]) ^ flip)
	}
	return dst[:n]
}
