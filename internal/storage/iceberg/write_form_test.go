package iceberg

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/testkit/vectortest"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A reader knows only the published type, and compares in its order.
func TestPublishedBoundsEncloseEveryValue(t *testing.T) {
	enclosed := 0
	for seed := range uint64(600) {
		random := rand.New(rand.NewPCG(seed, 2))
		own := vectortest.ColumnTypes[int(seed)%len(vectortest.ColumnTypes)]
		if own.IsArray() {
			continue
		}
		values, form := vectortest.Column(random, own, 1+random.IntN(30)), FormOf(own)
		encoder, err := columnstore.NewEncoder([]columnstore.Column{{Name: "x", Type: own, Portable: true}}, columnstore.Options{MaxBoundLength: 1 + random.IntN(60)})
		if err != nil {
			t.Fatal(err)
		}
		group, err := encoder.Encode(&vector.Batch{Columns: []*vector.Vector{values}, Rows: values.Len()})
		if err != nil {
			t.Fatal(err)
		}
		theirs, _ := form.SQL()
		read := func(data []byte) types.Value {
			value, ok := form.Value(data)
			if !ok {
				t.Fatalf("seed %d: %x is no %s", seed, data, form.Type)
			}
			return value
		}
		lower, upper, bounded := form.Enclose(&group.Chunks[0].Bounds)
		_, refused := form.Misfit(&group.Chunks[0].Bounds)
		allFit := true
		for i := range values.Len() {
			if values.IsNull(i) {
				continue
			}
			single, fits := form.Append(nil, values.Value(i))
			if quick, _ := form.appendEntry(nil, values, i); !bytes.Equal(quick, single) {
				t.Fatalf("seed %d: a value of %s is sketched as %x, and not %x", seed, own, quick, single)
			}
			if allFit = allFit && fits; !bounded {
				continue
			}
			if enclosed++; types.Compare(theirs, read(lower), read(single)) > 0 || types.Compare(theirs, read(single), read(upper)) > 0 {
				t.Fatalf("seed %d: %q of %s lies outside %q and %q", seed, single, own, lower, upper)
			}
		}
		if refused == allFit {
			t.Fatalf("seed %d: a column of %s is refused: %v", seed, own, refused)
		}
	}
	if enclosed < 1000 {
		t.Errorf("only %d values had bounds", enclosed)
	}
}
