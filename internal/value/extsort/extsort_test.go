package extsort

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

var testTypes = []types.Type{types.Int8, types.Float8, types.Bytea, types.Numeric, types.Int4}

// randomRow ends with the row's number, which shows whether ties kept their order.
func randomRow(random *rand.Rand, number int) []types.Value {
	row := []types.Value{
		types.IntValue([]int64{math.MinInt64, -1, 0, math.MaxInt64, random.Int64N(500)}[random.IntN(5)]),
		types.FloatValue([]float64{math.NaN(), math.Inf(-1), 0, random.NormFloat64()}[random.IntN(4)]),
		types.BytesValue(strings.Repeat([]string{"a", "\x00", "\xff"}[random.IntN(3)], random.IntN(20))),
		types.BytesValue([]string{"1.0", "1.00", "-3", "NaN", fmt.Sprint(random.IntN(99))}[random.IntN(5)]),
	}
	if i := random.IntN(12); i < len(row) {
		row[i] = types.Null
	}
	return append(row, types.IntValue(int64(number)))
}

func compareRows(keys []Key, a, b []types.Value) int {
	for _, key := range keys {
		x, y := a[key.Column], b[key.Column]
		switch {
		case x.Null && y.Null:
			continue
		case x.Null || y.Null:
			return int(1 - 2*types.BoolInt(x.Null == key.NullsFirst))
		case key.Descending:
			x, y = y, x
		}
		if order := types.Compare(testTypes[key.Column], x, y); order != 0 {
			return order
		}
	}
	return 0
}

func TestSortAgreesWithStableSort(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		options := Options{Types: testTypes, TempDir: t.TempDir(), Memory: memory.NewBudget([]int64{1 << 18, 1 << 30}[seed%2])}
		for _, column := range random.Perm(4)[:1+random.IntN(3)] {
			options.Keys = append(options.Keys, Key{Column: column, Descending: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0})
		}
		if seed%3 == 0 {
			options.Top = 1 + random.Int64N(700)
		}
		sorter := New(t.Context(), options)
		runs := []*Run{sorter.NewRun(), sorter.NewRun(), sorter.NewRun()}[:1+random.IntN(3)]
		var want [][]types.Value
		for morsel := range random.IntN(12) {
			batch := vector.NewBatch(testTypes)
			for range random.IntN(900) {
				want = append(want, randomRow(random, len(want)))
				batch.AppendRow(want[len(want)-1]...)
			}
			if err := runs[random.IntN(len(runs))].Add(morsel, batch); err != nil {
				t.Fatal(err)
			}
		}
		slices.SortStableFunc(want, func(a, b []types.Value) int { return compareRows(options.Keys, a, b) })

		got := drain(t, sorter)
		if options.Top > 0 {
			want, got = want[:min(len(want), int(options.Top))], got[:min(len(got), int(options.Top))]
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("seed %d: rows differ for keys %+v", seed, options.Keys)
		}
		if sorter.Close(); options.Memory.Used() != 0 {
			t.Errorf("seed %d: %d bytes are still reserved", seed, options.Memory.Used())
		}
	}
}

func drain(t *testing.T, sorter *Sorter) (rows [][]types.Value) {
	merge, err := sorter.Sorted()
	for err == nil {
		var batch *vector.Batch
		if batch, err = merge.Next(); batch == nil {
			break
		}
		for row := range batch.Rows {
			rows = append(rows, batch.Row(row))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	return rows
}
