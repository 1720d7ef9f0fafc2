package lake

import (
	"errors"
	"fmt"
	"hash/crc32"
	"reflect"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

func sampleIndex(t testing.TB) (*Directory, *index) {
	table := &schema.Table{Kind: schema.Foreign, Storage: schema.Storage{PartitionFields: []schema.FieldID{2}}, Columns: []schema.Column{
		{Field: 1, StoredName: "name", Type: types.Text}, {Field: 2, StoredName: "k", Type: types.Float8},
	}}
	disk := new(objstore.Memory)
	store := NewStore(disk, func(string) (objstore.Ref, error) { return objstore.Ref{Store: disk}, nil }, columnstore.NewCache(memory.NewBudget(1<<24)))
	d, err := store.Open(t.Context(), table, 1, nil)
	if err != nil {
		t.Fatal(err)
	}
	var files []*snapshot.File
	for i, k := range []types.Value{types.FloatValue(1.5), types.Null, types.FloatValue(-2), types.FloatValue(1.5)} {
		id := d.fileID(entry{size: int64(i)})
		files = append(files, &snapshot.File{ID: id, FirstRowID: id, Path: fmt.Sprint("k=", i%2, "/\xff", i), Stamp: 7, Bytes: 100, Modified: -5, Rows: 9, Foreign: d.source(), Bounds: []snapshot.FileColumn{
			{Field: 1, Bounds: columnstore.Bounds{Rows: 9, Known: columnstore.NaNCount | columnstore.Enclosure, Min: types.BytesValue(""), Max: types.BytesValue("z")}},
			snapshot.ConstantColumn(2, types.Float8, k, 9),
		}})
	}
	rows, folders := d.partition(files), planter{d.tree, map[string]*folder{"": d.newFolder("")}}
	empty := folders.folder("k=3/empty")
	empty.stamp, empty.files = 9, []entry{{path: "k=3/empty/a.parquet.bak", size: 1, modified: 2, stamp: 3, role: asideRole}}
	return d, &index{folders.finish(rows), rows}
}

func TestIndexKeepsEverythingAndNoticesDamage(t *testing.T) {
	d, rows := sampleIndex(t)
	data := d.encode(rows)
	if got, _, err := d.decode(data); err != nil || !reflect.DeepEqual(got, rows) || got.rows.PartitionCount() != 3 {
		t.Fatalf("read %+v, %v", got, err)
	}
	for at := range data {
		data[at] ^= 1
		_, _, flipped := d.decode(data)
		data[at] ^= 1
		if _, _, cut := d.decode(data[:at]); !errors.Is(flipped, frame.ErrCorrupt) || !errors.Is(cut, frame.ErrCorrupt) {
			t.Fatalf("damage at %d gave %v and %v", at, flipped, cut)
		}
	}
}

// FuzzIndex seals its input, so that it gets past the checksum.
func FuzzIndex(f *testing.F) {
	d, rows := sampleIndex(f)
	seed := d.encode(rows)
	f.Add(seed[:len(seed)-crc32.Size])
	f.Fuzz(func(t *testing.T, data []byte) {
		if rows, _, err := d.decode(frame.Seal(slices.Clone(data))); err == nil {
			if again, _, err := d.decode(d.encode(rows)); err != nil || again.rows.Totals() != rows.rows.Totals() {
				t.Fatalf("wrote what it cannot read: %v", err)
			}
		}
	})
}
