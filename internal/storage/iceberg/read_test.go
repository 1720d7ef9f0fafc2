package iceberg_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"testing"

	reference "github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table/dv"
	"pgregory.net/rapid"

	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/testkit/seeded"
	"github.com/winnowdb/winnow/internal/value/types"
)

const sampleMetadata = `{"format-version": 3, "location": "/t", "current-schema-id": 1, "current-snapshot-id": 7,
	"snapshots": [{"snapshot-id": 7, "manifest-list": "/t/list"}], "properties": {"schema.name-mapping.default": "[{\"field-id\": 1, \"names\": [\"n\"]}]"},
	"partition-specs": [{"spec-id": 0, "fields": [{"source-id": 1, "field-id": 1000, "name": "part", "transform": "truncate[10]"}]}],
	"schemas": [{"schema-id": 1, "fields": [{"id": 1, "name": "n", "type": "long"},
		{"id": 2, "name": "price", "type": "decimal(9, 2)", "initial-default": "-1.50"},
		{"id": 3, "name": "at", "type": "timestamptz_ns", "initial-default": "2020-01-02T03:04:05.999999999+00:00"},
		{"id": 4, "name": "m", "initial-default": {"keys": [5], "values": [{"8": "ff"}]}, "type": {"type": "map", "key-id": 5, "key": "int", "value-id": 6,
			"value": {"type": "struct", "fields": [{"id": 7, "name": "on", "type": "boolean", "initial-default": true}, {"id": 8, "name": "raw", "type": "fixed[1]"}]}}}]}]}`

func unlimited(int64) error { return nil }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestDefaultsAreReadInTheirTypes(t *testing.T) {
	m := must(iceberg.ParseMetadata([]byte(sampleMetadata), unlimited))
	for name, want := range map[string]string{"price": "-1.50", "AT": "2020-01-02 03:04:05.999999+00", "m": `{"5": {"on": true, "raw": "\\xff"}}`} {
		field := m.Column(name)
		if got := types.Format(nil, must(field.ReadAs()), must(field.Default())); got != want {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

// The hashes are those that the specification lists.
func TestBucketsAreThoseOfTheSpecification(t *testing.T) {
	const transform, count = "bucket[2147483647]", 1<<31 - 1
	for _, c := range []struct {
		t    iceberg.Type
		text string
		hash int32
	}{
		{iceberg.Type{Kind: iceberg.Int}, "34", 2017239379}, {iceberg.Type{Kind: iceberg.Decimal, Precision: 4, Scale: 2}, "14.2", -500754589},
		{iceberg.Type{Kind: iceberg.Date}, "2017-11-16", -653330422}, {iceberg.Type{Kind: iceberg.Time}, "22:31:08", -662762989},
		{iceberg.Type{Kind: iceberg.TimestampTZNanos}, "2017-11-16 14:31:08.000001-08", -1207196810}, {iceberg.Type{Kind: iceberg.String}, "iceberg", 1210000089},
		{iceberg.Type{Kind: iceberg.UUID}, "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340}, {iceberg.Type{Kind: iceberg.Binary}, `\x00010203`, -188683207},
	} {
		sql, _ := c.t.SQL()
		got, ok := iceberg.Transform(transform).BucketsOf(c.t, []types.Value{must(types.ParseText(nil, sql, c.text))})
		if !ok || got[0] != int64(c.hash&count)%count {
			t.Errorf("%s %s: got %v", c.t, c.text, got)
		}
	}
}

func TestDecimalsKeepTheirValues(t *testing.T) {
	seeded.Check(t, func(t *rapid.T) {
		decimal := iceberg.Type{Kind: iceberg.Decimal, Precision: 38, Scale: 3}
		sql, _ := decimal.SQL()
		value := must(types.ParseText(nil, sql, rapid.StringMatching(`-?\d{1,35}\.\d{0,3}`).Draw(t, "text")))
		data, _ := decimal.AppendValue(nil, value)
		if got, ok := decimal.Value(data); !ok || got != value {
			t.Errorf("got %v, want %v", got, value)
		}
	})
}

// sampleManifest returns a list and its one manifest, as another library writes them.
func sampleManifest() (list, manifest []byte) {
	schema := reference.NewSchema(1, reference.NestedField{ID: 1, Name: "n", Type: reference.PrimitiveTypes.Int64})
	spec := reference.NewPartitionSpec(reference.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "part", Transform: reference.TruncateTransform{Width: 10}})
	file := must(reference.NewDataFileBuilder(spec, reference.EntryContentData, "/t/1.parquet", reference.ParquetFile, map[int]any{1000: int64(-20)}, nil, nil, 5, 100)).
		LowerBoundValues(map[int][]byte{1: binary.LittleEndian.AppendUint32(nil, 0xffffffee)}).UpperBoundValues(map[int][]byte{1: {3, 0, 0, 0}}).Build()
	var manifestFile, listFile bytes.Buffer
	id, sequence := int64(7), int64(4)
	entry := reference.NewManifestEntry(reference.EntryStatusADDED, &id, nil, nil, file)
	written := must(reference.WriteManifest("/t/manifest", &manifestFile, 2, spec, schema, id, []reference.ManifestEntry{entry}))
	must(0, reference.WriteManifestList(2, &listFile, id, nil, &sequence, 0, []reference.ManifestFile{written}))
	return listFile.Bytes(), manifestFile.Bytes()
}

func TestManifestsAreReadWholeOrNotAtAll(t *testing.T) {
	m := must(iceberg.ParseMetadata([]byte(sampleMetadata), unlimited))
	list, manifest := sampleManifest()
	listed := must(iceberg.ReadManifestList(list, m.Current(), unlimited))
	entries, spec, err := iceberg.ReadManifest(manifest, &listed[0], m, unlimited)
	if err != nil || len(entries) != 1 || entries[0].Sequence != 4 {
		t.Fatalf("got %v, %v", entries, err)
	}
	long := m.Column("n").Type
	b := iceberg.Narrowed(types.Int8, entries[0].MetricsOf(1).Bounds(long, 5), spec.Fields[0].Transform.Bounds(long, entries[0].Partition[0], 5))
	if b.Min.Int != -18 || b.Max.Int != -11 || b.MayHaveNull() {
		t.Errorf("got the bounds %+v", b)
	}
	for length := len(manifest) - 1; length >= 0; length -= 1 + (len(manifest)-length)/200*50 {
		if _, _, err := iceberg.ReadManifest(manifest[:length], &listed[0], m, unlimited); err == nil {
			t.Errorf("%d of %d bytes were taken for a manifest", length, len(manifest))
		}
	}
}

func FuzzParseMetadata(f *testing.F) {
	f.Add([]byte(sampleMetadata))
	f.Add([]byte(`{"format-version": 1, "schema": {"fields": [{"id": 1, "name": "l", "initial-default": [1], "type": {"type": "list", "element-id": 2, "element": "int"}}]}}`))
	f.Fuzz(func(_ *testing.T, data []byte) {
		m, err := iceberg.ParseMetadata(data, unlimited)
		if err != nil {
			return
		}
		mapping, _ := m.NameMapping()
		for _, field := range m.Columns() {
			if t, err := field.ReadAs(); err == nil {
				_, _ = field.Declared(mapping)
				if value, err := field.Default(); err == nil && !value.Null {
					types.Format(nil, t, value)
				}
			}
		}
	})
}

func FuzzReadManifests(f *testing.F) {
	m := must(iceberg.ParseMetadata([]byte(sampleMetadata), unlimited))
	list, manifest := sampleManifest()
	f.Add(list)
	f.Add(manifest)
	f.Fuzz(func(_ *testing.T, data []byte) {
		_, _ = iceberg.ReadManifestList(data, m.Current(), unlimited)
		_, _, _ = iceberg.ReadManifest(data, new(iceberg.UnlistedManifest("", 0)), m, unlimited)
	})
}

func FuzzPartitionBounds(f *testing.F) {
	f.Add("truncate[2]", `"string"`, "aé", "b")
	f.Add("truncate[5]", `"decimal(9,2)"`, "\xff", "\x05")
	f.Add("month", `"date"`, "\xff\xff\xff\xff", "\x01\x00\x00\x00")
	f.Fuzz(func(t *testing.T, transform, spelled, lower, upper string) {
		var source iceberg.Type
		if spelled == "" || source.UnmarshalJSON([]byte(spelled)) != nil {
			return
		}
		summary := iceberg.Summary{Bounded: true, Lower: lower, Upper: upper}
		iceberg.Transform(transform).Spell(source, summary)
		b := iceberg.Transform(transform).Bounds(source, summary, 1)
		sql, _ := source.SQL()
		if low, high, known := b.Range(); known && types.Compare(sql, low, high) > 0 {
			t.Errorf("got the bounds %+v", b)
		}
	})
}

func FuzzReadDeletionVector(f *testing.F) {
	positions := dv.NewRoaringPositionBitmap()
	positions.SetRange(3, 100_000)
	positions.Set(1 << 40)
	sample := must(dv.SerializeDV(positions))
	if read := must(iceberg.ReadDeletionVector(sample, 99_998)); read.Minimum() != 3 || read.GetCardinality() != 99_997 {
		f.Errorf("got %d positions from %d", read.GetCardinality(), read.Minimum())
	}
	f.Add(sample[4:len(sample)-4], int64(99_998))
	f.Fuzz(func(t *testing.T, body []byte, count int64) {
		data := binary.BigEndian.AppendUint32(append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...), crc32.ChecksumIEEE(body))
		if read, err := iceberg.ReadDeletionVector(data, count); err == nil && int64(read.GetCardinality()) > count {
			t.Errorf("got %d positions, and at most %d were listed", read.GetCardinality(), count)
		}
	})
}
