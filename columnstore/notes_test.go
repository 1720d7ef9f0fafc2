package columnstore

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/arrow"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// The numbers of Arrow's types and units.
const (
	arrowDate, arrowTime, arrowTimestamp, arrowDuration = 8, 9, 10, 18
	seconds, millis, micros, nanos                      = 0, 1, 2, 3
)

// arrowSchema lays out a message with one field, whose name has two letters. Each line is a vtable or what it describes.
func arrowSchema(name string, kind, unit uint16) []byte {
	data, _ := binary.Append([]byte("\xff\xff\xff\xff\x00\x00\x00\x00"), binary.LittleEndian, []uint16{
		16, 0, // the root
		10, 12, 0, 4, 8, 0,
		12, 0, 1, 0, 12, 0, // a message that holds a schema
		8, 8, 0, 4,
		8, 0, 4, 0, // the schema
		1, 0, 16, 0, // its fields
		12, 16, 4, 0, 8, 12,
		12, 0, 28, 0, kind, 0, 12, 0, // the field
		6, 8, 4, 0,
		8, 0, unit, 0, // its type
		2, 0,
	})
	return append(data, name...)
}

func notedByArrow(name string, kind, unit uint16) func(*forgery) {
	return func(f *forgery) {
		f.KeyValues = []meta.KeyValue{{Key: arrowKey, Value: base64.StdEncoding.EncodeToString(arrowSchema(name, kind, unit))}}
	}
}

func notedByPandas(unit string) func(*forgery) {
	return func(f *forgery) {
		f.CreatedBy = "fastparquet-python version 2025.12.0 (build 0)"
		f.element.ConvertedType.Set(deprecated.TimeMicros)
		f.KeyValues = []meta.KeyValue{{Key: pandasKey, Value: `{"columns": [{"field_name": "c0", "numpy_type": "timedelta64[` + unit + `]"}]}`}}
	}
}

func TestColumnsAreReadAsTheirWritersMeant(t *testing.T) {
	integers := func(texts ...string) *vector.Vector { return columnOf(t, types.Int8, texts...) }
	asIs := func(*forgery) {}
	for i, c := range []struct {
		values *vector.Vector
		edit   func(*forgery)
		as     types.Type
		want   string
	}{
		{values: integers("90", "NULL", "-108000"), edit: notedByArrow("c0", arrowDuration, seconds), want: "interval 00:01:30,(null),-30:00:00"},
		{values: integers("90000"), edit: notedByArrow("c0", arrowDuration, millis), want: "interval 00:01:30"},
		{values: integers("90000000"), edit: notedByArrow("c0", arrowDuration, micros), want: "interval 00:01:30"},
		{values: integers("90000000000", "9223372036854775807"), edit: notedByArrow("c0", arrowDuration, nanos), want: "interval 00:01:30,2562047:47:16.854775"},
		{values: integers("9223372036854775807"), edit: notedByArrow("c0", arrowDuration, seconds), want: string(pgerr.DatetimeFieldOverflow)},
		{values: integers("90"), edit: notedByArrow("c0", arrowDuration, seconds), as: types.Int8, want: "bigint 90"},
		{values: integers("90"), edit: notedByArrow("c1", arrowDuration, seconds), want: "bigint 90"},
		{values: integers("90"), edit: notedByArrow("c0", arrowDuration, 4), want: "bigint 90"},
		{values: integers("-1"), edit: notedByArrow("c0", arrowTimestamp, seconds), want: "timestamp without time zone 1969-12-31 23:59:59"},
		{values: integers("86400000", "-86400000"), edit: notedByArrow("c0", arrowDate, millis), want: "date 1970-01-02,1969-12-31"},
		{values: columnOf(t, types.Int4, "90"), edit: notedByArrow("c0", arrowTime, seconds), want: "time without time zone 00:01:30"},
		{values: integers("90000000", "108000000000"), edit: notedByPandas("us"), want: "interval 00:01:30,30:00:00"},
		{values: integers("90000000"), edit: notedByPandas("ns"), want: "interval 00:01:30"},
		{values: integers("90"), edit: notedByPandas("s"), want: "interval 00:01:30"},
		{values: integers("90000000"), edit: notedByPandas("us"), as: types.Time, want: "time without time zone 00:01:30"},
		{values: columnOf(t, types.NumericOf(10, 2), "12", "-100"), edit: asIs, as: types.Int8, want: "bigint 12,-100"},
		{values: columnOf(t, types.Float8, "1e15", "-0", "4611686018427387904"), edit: asIs, as: types.Int8, want: "bigint 1000000000000000,0,4611686018427387904"},
		{values: columnOf(t, types.Float4, "1e6"), edit: asIs, as: types.Int4, want: "integer 1000000"},
		{values: columnOf(t, types.NumericOf(10, 2), "12.5"), edit: asIs, as: types.Int8, want: string(pgerr.InvalidTextRepresentation)},
		{values: columnOf(t, types.Float8, "1e15"), edit: asIs, as: types.Int4, want: string(pgerr.NumericValueOutOfRange)},
	} {
		var as *Projection
		if c.as != (types.Type{}) {
			as = NewProjection([]Column{{Name: "c0", Field: 1, Type: c.as}})
		}
		f := openAs(t, forge(t, "anyone", 2, c.values, c.edit), as)
		texts, err := readTexts(f, 0)
		got := fmt.Sprint(f.Columns()[0].Type, " ", strings.Join(texts, ","))
		if err != nil {
			got = string(pgerr.From(err).Code)
		} else {
			checkPages(t, f)
		}
		if got != c.want {
			t.Errorf("case %d: got %s, want %s", i, got, c.want)
		}
	}
}

func TestNaTIsNullWhereAColumnHasNoLevels(t *testing.T) {
	type row struct {
		At int64 `parquet:"at,timestamp(microsecond)"`
	}
	f := openAs(t, writtenBy(t, "fastparquet-python", []row{{0}, {math.MinInt64}, {1}}, func(footer *meta.File) {
		footer.RowGroups[0].Chunks[0].Column.Statistics.Min.V, footer.RowGroups[0].Chunks[0].ColumnIndexLength = make([]byte, 8), 0
	}), nil)
	texts, err := readTexts(f, 0)
	if check(t, err); texts[1] != "(null)" || texts[2] != "1970-01-01 00:00:00.000001+00" || checkPages(t, f) != 1 {
		t.Errorf("got %v with %+v", texts, f.Bounds(0, 0))
	}
}

func FuzzArrowSchema(f *testing.F) {
	for _, kind := range []uint16{arrowDate, arrowTime, arrowTimestamp, arrowDuration} {
		f.Add(arrowSchema("c0", kind, millis))
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		fields := 0
		for field := range arrow.TemporalFields(message) {
			if fields++; field.Unit <= 0 || fields > len(message) {
				t.Fatalf("field %d of %d bytes is %+v", fields, len(message), field)
			}
		}
	})
}

// integerForms are ways in which other writers hold values as integers, each with some of those at which it changes its behaviour.
var integerForms = map[string]struct {
	stored  types.Type
	edit    func(*forgery)
	origins []int64
}{
	"seconds":      {types.Int8, notedByArrow("c0", arrowTimestamp, seconds), []int64{0, 946684800}},
	"milliseconds": {types.Int8, func(f *forgery) { f.element.ConvertedType.Set(deprecated.TimestampMillis) }, []int64{0, 946684800000, -1e14}},
	"nanoseconds": {types.Int8, func(f *forgery) {
		f.element.LogicalType.Set(format.LogicalType{Value: &format.TimestampType{Unit: format.TimeUnit{Value: &format.NanoSeconds{}}}})
	}, []int64{0, 946684800e9, math.MaxInt64, math.MinInt64 + 946684800e9}},
	"times":       {types.Int4, func(f *forgery) { f.element.ConvertedType.Set(deprecated.TimeMillis) }, []int64{4e7}},
	"dates":       {types.Int8, notedByArrow("c0", arrowDate, millis), []int64{0, 946684800000}},
	"unsigned 32": {types.Int4, func(f *forgery) { f.element.ConvertedType.Set(deprecated.Uint32) }, []int64{0, 1e9, math.MaxInt32, -1e9}},
	"unsigned 64": {types.Int8, func(f *forgery) { f.element.ConvertedType.Set(deprecated.Uint64) }, []int64{1e12, 0}},
}

// drifting returns integers that pass an origin, rising or wandering, and wrap around at the ends of their type.
func drifting(random *rand.Rand, t types.Type, origin int64) *vector.Vector {
	v, step, back, gaps := vector.New(t), 1+random.Int64N(1<<random.IntN(13)), random.Int64N(2), random.IntN(2) == 0
	for n := origin - 150*step; v.Len() < 700; n += 1 + random.Int64N(step) - back*step/3 {
		if t == types.Int4 {
			n = int64(int32(n))
		}
		if v.AppendInt(n); gaps && random.IntN(9) == 0 {
			v.AppendNull()
		}
	}
	return v
}

func TestSkippingMiniblocksChangesNoAnswer(t *testing.T) {
	for name, c := range integerForms {
		var read, total int64
		for seed := range uint64(60) {
			random := rand.New(rand.NewPCG(seed, 7))
			stored := drifting(random, c.stored, c.origins[int(seed)%len(c.origins)])
			f, reader := openAs(t, forge(t, "anyone", 1000, stored, c.edit), nil), NewReader(t.Context())
			column, all := reader.Column(f, 0, 0), Selection{To: uint32(stored.Len())}
			_, _, err := column.Seek(0)
			check(t, err)
			check(t, column.Load())
			var values vector.Vector
			column.Read(&values, all)
			for row := range values.Len() {
				if stored.IsNull(row) {
					continue
				}
				plain := binary.LittleEndian.AppendUint64(nil, uint64(stored.Ints[row]))[:f.leaves[0].form.Width]
				if want := f.leaves[0].decodeBound(plain); values.Value(row) != want {
					t.Fatalf("%s, seed %d: row %d is %+v, want %+v", name, seed, row, values.Value(row), want)
				}
			}
			reader.SkipMiniblocks(true)
			for i := 0; i < 20 && column.SkipsMiniblocks(); i++ {
				checkScans(t, random, &column, &values)
			}
			emitted, consumed := reader.Miniblocks()
			read, total = read+emitted, total+consumed
			reader.Close()
		}
		if total == 0 || read > total*4/5 {
			t.Errorf("%s: %d miniblocks of %d were read", name, read, total)
		}
	}
}

// checkScans filters random rows of a page by random ranges, whose ends lie on and beside its values.
func checkScans(t *testing.T, random *rand.Rand, column *ColumnReader, values *vector.Vector) {
	ends := []int64{math.MinInt64, math.MaxInt64}
	for range 2 + random.IntN(8) {
		ends = append(ends, values.Ints[random.IntN(values.Len())]+random.Int64N(3)-1)
	}
	slices.Sort(ends)
	var ranges []Range
	for i := random.IntN(2); i+1 < len(ends); i += 2 {
		ranges = append(ranges, Range{Low: ends[i], High: ends[i+1]})
	}
	s := Selection{From: random.Uint32N(100), To: uint32(values.Len()) - random.Uint32N(100)}
	rows := slices.Clone(vector.All(int(s.To))[s.From:])
	if random.IntN(2) == 0 {
		rows = slices.DeleteFunc(rows, func(uint32) bool { return random.IntN(3) == 0 })
		s.Rows = rows
	}
	expect := func(got []uint32, ranges []Range, wantsNull bool) {
		want := slices.DeleteFunc(slices.Clone(rows), func(row uint32) bool {
			if values.IsNull(int(row)) {
				return !wantsNull
			}
			return !slices.ContainsFunc(ranges, func(r Range) bool { return r.Low <= values.Ints[row] && values.Ints[row] <= r.High })
		})
		if !slices.Equal(got, want) {
			t.Fatalf("%s in %v, NULL %v: got %d rows, want %d", values.Type, ranges, wantsNull, len(got), len(want))
		}
	}
	wantsNull := random.IntN(2) == 0
	expect(column.ScanFiltered(nil, s, ranges[0]), ranges[:1], false)
	expect(column.ScanRanges(nil, s, Union(slices.Clone(ranges)), wantsNull), ranges, wantsNull)
}
