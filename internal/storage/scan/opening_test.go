package scan

import (
	"slices"
	"sync"
	"testing"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func TestReadersOpenTheLaterFiles(t *testing.T) {
	const files, rows = 48, 8
	f := newFixture(t, schema.Options{RowGroupRows: rows / 2}, types.Int8)
	for file := range int64(files) {
		f.insert(false, series(types.Int8, rows, func(row int64) int64 { return file*rows + row }))
	}
	open := func() plan.Morsels {
		morsels, err := NewSource(f.Options).Open(f.request())
		check(t, err)
		return morsels
	}
	var mutex sync.Mutex
	got, workers := make([]int64, files*rows), flow.Workers{Context: t.Context(), Count: 4}
	check(t, workers.Drain(open(), func() (flow.Consumer, error) {
		return flow.Consumer{Add: func(morsel int, batch *vector.Batch) error {
			mutex.Lock()
			defer mutex.Unlock()
			copy(got[morsel*rows/2:], batch.Columns[0].Ints)
			return nil
		}}, nil
	}))
	if want := series(types.Int8, files*rows, func(row int64) int64 { return row }).Ints; !slices.Equal(got, want) {
		t.Errorf("the morsels hold %v", got)
	}

	check(t, slices.Collect(f.Rows.Files())[files-1].Data().Delete(t.Context()))
	f.Cache = nil
	seen := 0
	err := workers.InOrder(open()).Each(func(batch *vector.Batch) error {
		seen += batch.Rows
		return nil
	})
	if err == nil || seen != (files-1)*rows {
		t.Errorf("without the last file: %d rows, and then %v", seen, err)
	}
}

func TestTopNOpensOnlyTheFilesThatItNeeds(t *testing.T) {
	const files, rows, top = 6, 8, 10
	f := newFixture(t, schema.Options{RowGroupRows: rows / 2}, types.Int8)
	for file := range int64(files) {
		f.insert(false, series(types.Int8, rows, func(row int64) int64 { return file*rows + row }))
	}
	for _, unneeded := range slices.Collect(f.Rows.Files())[:files-2] {
		check(t, unneeded.Data().Delete(t.Context()))
	}
	var threshold *expr.Expr
	var seen []int64
	request := f.request()
	request.Order, request.Threshold = &plan.ScanOrder{Column: f.columns[0].ID, Descending: true}, func() *expr.Expr { return threshold }
	funnel := f.each(request, func(morsel int, batch *vector.Batch) {
		if first := batch.Columns[0].Ints[0]; int64(morsel) != first {
			t.Errorf("the rows from %d have the number %d", first, morsel)
		}
		seen = append(seen, batch.Columns[0].Ints...)
		if slices.Sort(seen); len(seen) >= top {
			threshold = f.compare(0, expr.OpGe, seen[len(seen)-top])
		}
	})
	if len(seen) != 12 || seen[0] != files*rows-12 || funnel.Files.Read != 2 || funnel.RowGroups.Total != 2*files {
		t.Errorf("saw %v, %+v", seen, funnel)
	}
}
