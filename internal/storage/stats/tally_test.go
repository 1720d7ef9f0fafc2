package stats

import (
	"maps"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sketches"
)

func TestSummariesCountEveryValue(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		columnType, spread := []types.Type{types.Int8, types.Text}[seed%2], []int64{1, 1 << 50}[seed/2%2]
		values, want, wantNulls := vector.New(columnType), map[types.Value]int64{}, int64(0)
		var counts []uint32
		var rows int64
		for range random.IntN(3000) {
			number, weight := (random.Int64N(2000)-1000)*spread, uint32(1)
			value := types.IntValue(number)
			if columnType == types.Text {
				value = types.BytesValue(strconv.FormatInt(number, 36))
			}
			if seed%3 == 0 {
				weight = random.Uint32N(4)
				counts = append(counts, weight)
			}
			if rows += int64(weight); random.IntN(10) == 0 {
				value, wantNulls = types.Null, wantNulls+int64(weight)
			} else if weight > 0 {
				want[value] += int64(weight)
			}
			values.AppendValue(value)
		}
		s, got := summarize(columnType, values, counts, rows, 4096), map[types.Value]int64{}
		for _, item := range s.keys.items(sketches.NoFalseNegatives) {
			got[item.key] = item.lower
		}
		if !maps.Equal(got, want) || s.Nulls != wantNulls || s.MaxError() != 0 {
			t.Fatalf("seed %d: %d values and %d NULLs, want %d and %d", seed, len(got), s.Nulls, len(want), wantNulls)
		}
	}
}
