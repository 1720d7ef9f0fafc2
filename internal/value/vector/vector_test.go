package vector

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/internal/value/types"
)

// randomNumerics mixes scales, NULLs and NaN in some vectors and not in others, so that every form arises.
func randomNumerics(random *rand.Rand) (values []types.Value) {
	scale, mixed := random.IntN(3), random.IntN(3) == 0
	for range random.IntN(6) {
		value := types.BytesValue(string(types.AppendScaled(nil, random.Int64N(200)-100, scale)))
		switch choice := random.IntN(6); {
		case choice == 0:
			value = types.Null
		case choice == 1 && mixed:
			value.Bytes = types.NumericNaN
		case mixed:
			scale = random.IntN(3)
		}
		values = append(values, value)
	}
	return values
}

func inAnyForm(random *rand.Rand, t types.Type, values []types.Value) *Vector {
	v := FromValues(t, values...)
	var wides []types.Wide
	if _, fit := v.AllWide(&wides); fit && random.IntN(2) == 0 {
		nulls := slices.Clone(v.Nulls)
		copy(v.ResetWide(len(wides)), wides)
		v.Nulls = nulls
	}
	return v
}

func TestAppendAndGatherKeepValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var all, gathered Vector
	for range 5000 {
		var want []types.Value
		all.Reset(types.Numeric)
		for range 3 {
			values := randomNumerics(random)
			all.Append(inAnyForm(random, types.Numeric, values))
			want = append(want, values...)
		}
		rows := []uint32{NoRow}
		for _, row := range random.Perm(len(want)) {
			rows = append(rows, uint32(row))
		}
		gathered.GatherOrNull(&all, rows, nil)
		read, err := ReadBatch(AppendBatch(nil, &Batch{Columns: []*Vector{&gathered}, Rows: len(rows)}), []types.Type{types.Numeric})
		if err != nil {
			t.Fatal(err)
		}
		for _, v := range []*Vector{&gathered, gathered.Plain(&Vector{}), joined(&gathered), read.Columns[0]} {
			for i, row := range rows {
				if got := v.Value(i); row == NoRow && !got.Null || row != NoRow && got != want[row] {
					t.Fatalf("row %d of %v came back as %v", row, want, got)
				}
			}
		}
	}
}

func TestCanonicalFormsSortAsValuesCompare(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var scratch [2]Vector
	for _, typ := range []types.Type{types.Numeric, types.NumericOf(10, 2)} {
		for range 3000 {
			a, b := inAnyForm(random, typ, randomNumerics(random)), inAnyForm(random, typ, randomNumerics(random))
			aKeys, bKeys := Canonical(typ, a, &scratch[0]), Canonical(typ, b, &scratch[1])
			for row := range min(a.Len(), b.Len()) {
				if a.IsNull(row) || b.IsNull(row) {
					continue
				}
				got := types.Compare(types.Int8, rawValue(aKeys, row), rawValue(bKeys, row)) + types.Compare(types.Bytea, rawValue(aKeys, row), rawValue(bKeys, row))
				if got != types.Compare(typ, a.Value(row), b.Value(row)) {
					t.Fatalf("%s: the keys of %v and %v are out of order", typ, a.Value(row), b.Value(row))
				}
			}
		}
	}
}

func rawValue(v *Vector, row int) types.Value {
	if v.Kind == types.Int {
		return types.IntValue(v.Ints[row])
	}
	return types.BytesValue(string(v.Bytes(row)))
}
