package scan

import (
	"slices"
	"sync"
	"testing"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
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
