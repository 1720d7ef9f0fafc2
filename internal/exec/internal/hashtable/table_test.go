package hashtable

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// randomColumn draws from a spread that depends on the round, so that the table has to change its layout as it fills.
func randomColumn(random *rand.Rand, t types.Type, rows, round int, extreme bool) *vector.Vector {
	column := vector.New(t)
	for range rows {
		number := random.Int64N(1<<(2*round)) - int64(round)
		switch {
		case round > 2 && random.IntN(20) == 0:
			column.AppendNull()
		case t == types.Text:
			column.AppendString(fmt.Sprint(number % 50))
		case extreme && round > 5 && random.IntN(50) == 0:
			column.AppendInt([]int64{math.MinInt64, math.MaxInt64}[random.IntN(2)])
		default:
			column.AppendInt(number)
		}
	}
	return column
}

func TestTableAgreesWithMap(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 2))
		keyTypes := make([]types.Type, random.IntN(5))
		for i := range keyTypes {
			keyTypes[i] = []types.Type{types.Int8, types.Int8, types.Text}[random.IntN(3)]
		}
		table, want := New(keyTypes, 0), map[string]uint32{}
		for round := range 14 {
			batch := &vector.Batch{Rows: random.IntN(300)}
			for _, keyType := range keyTypes {
				batch.Columns = append(batch.Columns, randomColumn(random, keyType, batch.Rows, round, seed%4 == 0))
			}
			for row, got := range table.NewFinder().Find(batch.Columns, batch.Rows) {
				if id, known := want[fmt.Sprint(batch.Row(row))]; known && got != id || !known && got != Missing {
					t.Fatalf("seed %d: found %v as %d", seed, batch.Row(row), got)
				}
			}
			ids, _ := table.Insert(batch.Columns, batch.Rows)
			for row, got := range ids {
				key := fmt.Sprint(batch.Row(row))
				if _, known := want[key]; !known {
					want[key] = uint32(len(want))
				}
				if got != want[key] {
					t.Fatalf("seed %d: inserted %s as %d, want %d", seed, key, got, want[key])
				}
			}
		}

		stored := vector.NewBatch(keyTypes)
		for i, column := range stored.Columns {
			table.Keys(i, vector.All(table.Len()), column, &vector.Vector{})
		}
		for id := range table.Len() {
			if key := fmt.Sprint(stored.Row(id)); want[key] != uint32(id) {
				t.Fatalf("seed %d: key %d reads back as %s", seed, id, key)
			}
		}
	}
}

func TestKeysThatShareAHashStayApart(t *testing.T) {
	// The second value makes up for whatever the first does to the hash.
	first, second := vector.New(types.Int8), vector.New(types.Int8)
	for _, value := range []int64{math.MinInt64, 1, 2, 1, math.MaxInt64} {
		first.AppendInt(value)
		second.AppendInt(-int64(mix(mix(0) + uint64(value))))
	}
	table, all := New([]types.Type{types.Int8, types.Int8}, 0), &vector.Batch{Columns: []*vector.Vector{first, second}, Rows: 5}
	table.Insert([]*vector.Vector{vector.FromValues(types.Int8, types.IntValue(math.MaxInt64)), vector.FromValues(types.Int8, types.IntValue(0))}, 1)
	table.Insert(all.Slice(0, 1).Columns, 1)
	if got := table.NewFinder().Find(all.Columns, 5); !slices.Equal(got, []uint32{1, Missing, Missing, Missing, Missing}) {
		t.Errorf("found %v", got)
	}
	if got, _ := table.Insert(all.Columns, 5); !table.collides || !slices.Equal(got, []uint32{1, 2, 3, 2, 4}) {
		t.Errorf("inserted as %v", got)
	}
}

func TestFillFindsTheFirstRowOfEachKey(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		rows, values, step := random.IntN(500), 1+random.Int64N(1000), int64(1)<<random.IntN(40)
		column, first := vector.New(types.Int8), map[types.Value]uint32{}
		for row := range rows {
			value := types.IntValue(random.Int64N(values) * step)
			if random.IntN(50) == 0 {
				value = types.Null
			}
			if _, seen := first[value]; !seen {
				first[value] = uint32(row)
			}
			column.AppendValue(value)
		}
		table, columns := New([]types.Type{types.Int8}, rows), []*vector.Vector{column}
		ids, err := table.Fill(flow.Workers{Context: t.Context(), Count: 1 + random.IntN(9)}, columns, rows)
		if err != nil || (ids == nil) != (len(first) == rows) {
			t.Fatalf("%d keys in %d rows: ids %v, error %v", len(first), rows, ids, err)
		}
		for row, found := range table.NewFinder().Find(columns, rows) {
			if want := first[column.Value(row)]; found != want || ids != nil && ids[row] != want {
				t.Fatalf("row %d is found as %d, want %d; ids %v", row, found, want, ids)
			}
		}
	}
}
