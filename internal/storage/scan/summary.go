package scan

import (
	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/prune"
)

// Summarize implements plan.Summarizer, from the bounds of files and from the intraday rows.
func (s *source) Summarize(position int) columnstore.Bounds {
	if position == schema.RowID || position >= len(s.Table.Columns) || !s.Settings.MinMaxPruning {
		return columnstore.Bounds{Rows: s.Rows.Totals().Rows}
	}
	t, all := s.Table.Columns[position].Type, columnstore.NoRows()
	for p := range s.Rows.Partitions() {
		mergePartition(&all, p, &s.Table.Columns[position])
	}
	if all.Has(columnstore.Extremes) && !all.Min.Null && !(prune.HasOneSpelling(t, all.Min) && prune.HasOneSpelling(t, all.Max)) {
		all.Forget(columnstore.Extremes)
	}
	return all
}

func mergePartition(all *columnstore.Bounds, p *snapshot.Partition, definition *schema.Column) {
	column := newScanColumn(definition, definition.Type)
	for _, f := range p.Files {
		stored := fileBounds(f, &column)
		live := stored.Some(f.LiveRows())
		all.Merge(column.t, &live)
	}
	for _, b := range p.Batches {
		mergeBatch(all, b, &column)
	}
}

func mergeBatch(all *columnstore.Bounds, b *snapshot.Batch, column *scanColumn) {
	values := b.Values(column.definition)
	for row := range b.Data.Rows {
		one := columnstore.Point(column.t, values.Value(row), 1)
		all.Merge(column.t, &one)
	}
}
