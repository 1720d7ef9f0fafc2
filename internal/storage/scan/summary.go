package scan

import (
	"math"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/storage/prune"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Summarize implements plan.Summarizer, from the bounds of files and from the intraday rows.
func (s *source) Summarize(position int) plan.ColumnSummary {
	summary := plan.ColumnSummary{Rows: s.Rows.Totals().Rows, Min: types.Null, Max: types.Null}
	if position == schema.RowID || !s.Settings.MinMaxPruning {
		return summary
	}
	definition := &s.Table.Columns[position]
	sum := summer{summary, scanColumn{definition.Field, definition.Type, definition.MissingValue()}}
	sum.Counted, sum.Bounded = true, true
	for p := range s.Rows.Partitions() {
		for _, f := range p.Files {
			sum.addFile(f)
		}
		for _, b := range p.Batches {
			sum.addBatch(b)
		}
	}
	for _, end := range []types.Value{sum.Min, sum.Max} {
		sum.Bounded = sum.Bounded && (end.Null || prune.HasOneSpelling(sum.t, end))
	}
	return sum.ColumnSummary
}

type summer struct {
	plan.ColumnSummary
	scanColumn
}

func (s *summer) addFile(f *snapshot.File) {
	b := fileBounds(f, &s.scanColumn)
	switch {
	case b.AllNull():
		return
	case b.Nulls == 0:
		s.NotNull += f.LiveRows()
	case b.Nulls > 0 && f.Deleted == nil:
		s.NotNull += f.Rows - b.Nulls
	default:
		s.Counted = false
	}
	s.Bounded = s.Bounded && b.Kind == columnstore.Exact && b.NaNs >= 0 && f.Deleted == nil
	s.include(b.Min)
	s.include(b.Max)
	if b.NaNs > 0 {
		s.include(types.FloatValue(math.NaN()))
	}
}

func (s *summer) addBatch(b *snapshot.Batch) {
	values := b.Column(s.field)
	for row := range b.Data.Rows {
		value := s.missing
		if values != nil {
			value = values.Value(row)
		}
		s.NotNull += types.BoolInt(!value.Null)
		s.include(value)
	}
}

func (s *summer) include(value types.Value) {
	if value.Null {
		return
	}
	if s.Min.Null || types.Compare(s.t, value, s.Min) < 0 {
		s.Min = value
	}
	if s.Max.Null || types.Compare(s.t, value, s.Max) > 0 {
		s.Max = value
	}
}
