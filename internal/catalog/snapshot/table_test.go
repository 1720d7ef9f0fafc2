package snapshot

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/testkit/seeded"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// batchOf has rows whose first column is their id.
func batchOf(first int64, rows, textBytes int, textField schema.FieldID) *Batch {
	b := &Batch{Fields: []schema.FieldID{1, textField}, Data: vector.NewBatch([]types.Type{types.Int8, types.Text})}
	for id := first; id < first+int64(rows); id++ {
		b.Data.AppendRow(types.IntValue(id), types.BytesValue(strings.Repeat("x", textBytes)))
		b.RowIDs = append(b.RowIDs, id)
	}
	return b
}

func TestAppendKeepsRowsAndTotals(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		table, rows := Empty, int64(0)
		for i := range rapid.IntRange(1, 100).Draw(t, "appends") {
			count := rapid.SampledFrom([]int{1, 1, 1, 1, 2, 30}).Draw(t, "rows")
			textBytes := rapid.SampledFrom([]int{0, 0, 0, 10, 5000}).Draw(t, "bytes")
			table = table.Append(&Partition{Batches: []*Batch{batchOf(rows, count, textBytes, schema.FieldID(2+i/50))}})
			rows += int64(count)
		}
		p := table.Partition("")
		if table.Totals() != p.Totals() || p.Totals().Rows != rows {
			t.Fatalf("%d rows have the totals %+v, which add up to %+v", rows, table.Totals(), p.Totals())
		}
		var ids []int64
		for _, b := range p.Batches {
			if ids = append(ids, b.RowIDs...); !slices.Equal(b.RowIDs, b.Column(1).Ints) {
				t.Fatalf("the rows %v have the ids %v", b.Column(1).Ints, b.RowIDs)
			}
		}
		if !slices.IsSorted(ids) {
			t.Fatalf("the rows are out of order: %v", ids)
		}
	})
}

func TestSingleRowsAreJoined(t *testing.T) {
	table := Empty
	for id := range int64(5 * vector.BatchRows) {
		table = table.Append(&Partition{Batches: []*Batch{batchOf(id, 1, 0, 2)}})
	}
	if batches := len(table.Partition("").Batches); batches > 50 {
		t.Errorf("%d rows lie in %d batches", table.Totals().Rows, batches)
	}
}
