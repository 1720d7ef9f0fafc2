package metastore

import (
	"hash/crc32"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// FuzzValues seals its input, so that it gets past the checksum. Its first byte chooses the decoder that accepts it.
func FuzzValues(f *testing.F) {
	values := []types.Value{types.FloatValue(1.5), types.BytesValue("text")}
	data := vector.NewBatch(testTable.Types())
	data.AppendRow(values...)
	for _, seed := range [][]byte{
		encodeValues(values), encodeRow(&snapshot.Batch{Fields: testTable.Fields(), Data: data}, 0),
		encodeBounds([]snapshot.FileColumn{{Field: 1, Bounds: columnstore.Point(types.Float8, values[0], 3)}}), testimony{"id", 1, 2, true, 3}.encode()[:sectorBytes],
	} {
		f.Add(seed[:len(seed)-crc32.Size])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		data = frame.Seal(slices.Clone(data))
		if values, err := decodeValues(data); err == nil {
			if again, err := decodeValues(encodeValues(values)); err != nil || len(again) != len(values) {
				t.Fatalf("%v came back as %v and %v", values, again, err)
			}
		}
		if values, err := decodeRow(testTable, data); err == nil {
			vector.NewBatch(testTable.Types()).AppendRow(values...)
		}
		if bounds, err := decodeBounds(data, 3); err == nil && len(bounds) > len(data) {
			t.Fatalf("%d bounds in %d bytes", len(bounds), len(data))
		}
		if found, _ := decodeWitness(data); found != nil {
			if again, _ := decodeWitness(found.encode()); again == nil || *again != *found {
				t.Fatalf("%v came back as %v", found, again)
			}
		}
	})
}

func FuzzDefinition(f *testing.F) {
	kind, seed, err := encodeObject(testTable)
	if err != nil {
		f.Fatal(err)
	}
	f.Add(kind, seed)
	f.Add(roleKind, []byte(`{"oid": 1, "name": "r"}`))
	f.Fuzz(func(t *testing.T, kind string, definition []byte) {
		object, err := decodeObject(kind, definition)
		if err != nil {
			return
		}
		if again, _, err := encodeObject(snapshot.Catalog{}.Put(object).Object(object.ID())); err != nil || again != kind {
			t.Fatalf("a %s came back as %q and %v", kind, again, err)
		}
	})
}
