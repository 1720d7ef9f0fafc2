package publish

import (
	"bytes"
	"testing"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func FuzzTally(f *testing.F) {
	sketcher, err := iceberg.NewSketcher(iceberg.FormOf(types.Int4))
	if err != nil {
		f.Fatal(err)
	}
	sketcher.Add(vector.FromValues(types.Int4, types.IntValue(1), types.Null, types.IntValue(2), types.IntValue(1)))
	sketch, err := sketcher.With(iceberg.Theta{})
	if err != nil {
		f.Fatal(err)
	}
	saved := (&tally{columns: "columns", sketches: []iceberg.Theta{sketch}, rows: 4, files: map[int64]bool{7: true, 300: true}}).bytes()
	if read, err := parseTally(saved); err != nil || read.sketches[0].Estimate != 2 || !bytes.Equal(read.bytes(), saved) {
		f.Fatalf("a tally came back as %+v: %v", read, err)
	}
	const checksumBytes = 4
	for end := range len(saved) - checksumBytes + 1 {
		f.Add(saved[:end])
	}
	f.Fuzz(func(t *testing.T, unsealed []byte) {
		if read, err := parseTally(frame.Seal(bytes.Clone(unsealed))); err == nil {
			if _, err := parseTally(read.bytes()); err != nil {
				t.Error(err)
			}
		}
	})
}
