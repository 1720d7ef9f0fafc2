package columnstore

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/testkit/vectortest"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func encodeFile(t testing.TB, options Options, groupRows int, values ...*vector.Vector) []byte {
	return encodeAs(t, false, options, groupRows, values...)
}

func encodeAs(t testing.TB, portable bool, options Options, groupRows int, values ...*vector.Vector) []byte {
	var columns []Column
	for i, v := range values {
		columns = append(columns, Column{Name: fmt.Sprint("c", i), Field: int32(i + 1), Type: v.Type, Portable: portable})
	}
	encoder, err := NewEncoder(columns, options)
	check(t, err)
	var out bytes.Buffer
	writer, batch := NewWriter(&out, columns), &vector.Batch{Columns: values, Rows: values[0].Len()}
	for from := 0; from < batch.Rows; from += groupRows {
		group, err := encoder.Encode(batch.Slice(from, min(from+groupRows, batch.Rows)))
		check(t, err)
		check(t, writer.Append(group))
	}
	size, _, err := writer.Finish()
	if check(t, err); size != int64(out.Len()) {
		t.Fatalf("the writer reports %d bytes of %d", size, out.Len())
	}
	return out.Bytes()
}

func openBytes(t testing.TB, dir string, data []byte, limit int64) (*File, error) {
	check(t, os.WriteFile(filepath.Join(dir, "file.parquet"), data, 0o600))
	store, err := objstore.NewLocal(dir)
	check(t, err)
	file, err := store.Stat(t.Context(), "file.parquet")
	check(t, err)
	return Open(t.Context(), NewCache(memory.NewBudget(limit)), Location{Object: file.Object})
}

func readTexts(f *File, column int) (texts []string, err error) {
	reader := NewReader(context.Background())
	defer reader.Close()
	err = reader.Each(f, column, func(_ int64, values *vector.Vector) error {
		texts = append(texts, vectortest.Texts(values)...)
		return nil
	})
	return texts, err
}

func checkBounds(t *testing.T, b *Bounds, values vector.Vector) {
	t.Helper()
	var nulls, nans int64
	var hasMin, hasMax bool
	for i := range values.Len() {
		switch value := values.Value(i); {
		case value.Null:
			nulls++
		case math.IsNaN(value.Float):
			nans++
		case b.Has(Enclosure):
			low, high := types.Compare(values.Type, b.Min, value), types.Compare(values.Type, value, b.Max)
			if hasMin, hasMax = hasMin || low == 0, hasMax || high == 0; low > 0 || high > 0 || b.Min.Null {
				t.Fatalf("%s: %+v leaves out %+v", values.Type, b, value)
			}
		}
	}
	if b.Rows == int64(values.Len()) && (b.Has(NullCount) && b.Nulls != nulls || b.Has(NaNCount) && b.NaNs != nans ||
		b.Has(Extremes) && !b.Min.Null && (!hasMin || !hasMax)) {
		t.Fatalf("%s: %+v for %d NULLs and %d NaNs; ends found: %v, %v", values.Type, b, nulls, nans, hasMin, hasMax)
	}
}

func TestValuesAndBoundsSurvive(t *testing.T) {
	dir := t.TempDir()
	for seed := range uint64(900) {
		random := rand.New(rand.NewPCG(seed, 1))
		values := vectortest.Column(random, vectortest.ColumnTypes[int(seed)%len(vectortest.ColumnTypes)], 1+random.IntN(1500))
		options := Options{
			PageRows: 1 + random.IntN(400), MaxBoundLength: 1 + random.IntN(30), OmitLongBounds: random.IntN(3) == 0,
			Compression: []string{"", "", "none", "lz4", "zstd", "gzip"}[random.IntN(6)],
		}
		f, err := openBytes(t, dir, encodeAs(t, seed%7 < 3, options, 100+random.IntN(1500), values), 1<<(17+random.IntN(10)))
		check(t, err)
		got, err := readTexts(f, 0)
		if check(t, err); !slices.Equal(got, vectortest.Texts(values)) {
			t.Fatalf("seed %d: a column of %s changed", seed, values.Type)
		}
		reader := NewReader(context.Background())
		for g := range f.RowGroups() {
			first, rows := f.RowGroup(g)
			group, column := values.Slice(int(first), int(first)+int(rows)), reader.Column(f, g, 0)
			checkBounds(t, f.Bounds(g, 0), group)
			for from, to := uint32(0), uint32(0); from < rows; from = to {
				_, to, err = column.Seek(from)
				check(t, err)
				bounds, err := column.Bounds()
				check(t, err)
				page := group.Slice(int(from), int(to))
				checkBounds(t, bounds, page)
				// Only a page's own long value may cost it its bounds.
				isLong := func(s vector.Span) bool { return s.Len() > options.MaxBoundLength }
				mustEnclose := page.Kind == types.Bytes && !page.Type.IsArray() && !slices.ContainsFunc(page.Spans, isLong)
				if !bounds.Has(NullCount|NaNCount) || !bounds.Has(Enclosure) && mustEnclose {
					t.Fatalf("seed %d: a page of %s has only %+v", seed, values.Type, bounds)
				}
			}
		}
		reader.Close()
	}
}

func TestPortableIntervalsKeepTheirExtremes(t *testing.T) {
	values := vector.New(types.Interval)
	for _, micros := range []int64{math.MinInt64, math.MinInt64 + 1, -59_999_999, -1, 0, 3_600_000_001, math.MaxInt64} {
		for _, days := range []int32{math.MinInt32, 0, math.MaxInt32} {
			for _, months := range []int32{math.MinInt32, -1, 0, 13, math.MaxInt32} {
				values.AppendBuilt(types.Period{Micros: micros, Days: days, Months: months}.Append(values.Data))
			}
		}
	}
	f, err := openBytes(t, t.TempDir(), encodeAs(t, true, Options{}, 1000, values), 1<<24)
	check(t, err)
	got, err := readTexts(f, 0)
	if check(t, err); !slices.Equal(got, vectortest.Texts(values)) {
		t.Errorf("got %v", got)
	}
}

func TestLongValuesKeepTheFooterSmall(t *testing.T) {
	values := vector.New(types.Text)
	for i := range 500 {
		values.AppendString(fmt.Sprint(i, strings.Repeat("x", 10_000)))
	}
	for omit, want := range map[bool]Facts{false: NullCount | NaNCount | Enclosure, true: NullCount | NaNCount} {
		data := encodeFile(t, Options{OmitLongBounds: omit, Compression: "none"}, 1000, values)
		f, err := openBytes(t, t.TempDir(), data, 1<<30)
		check(t, err)
		if extra := len(data) - len(values.Data); f.Bounds(0, 0).Known != want || extra > 4000 || f.Pages(0, 0) != 3 {
			t.Errorf("omit=%v: facts %b, %d pages, %d bytes besides the values", omit, f.Bounds(0, 0).Known, f.Pages(0, 0), extra)
		}
	}
}

func TestALongValueCostsOnlyItsOwnPage(t *testing.T) {
	values := columnOf(t, types.Text, "a", "b", "c", strings.Repeat("d", 300), "NULL", "NULL", "g", "h")
	data := encodeFile(t, Options{PageRows: 2, OmitLongBounds: true}, 8, values)
	if pages := checkPages(t, openAs(t, data, nil)); pages != 3 {
		t.Errorf("%d of 4 pages are enclosed", pages)
	}
	var footer meta.File
	_, err := meta.Decode(data[footerStart(data):], &footer, nil)
	if check(t, err); footer.RowGroups[0].Chunks[0].ColumnIndexLength != 0 {
		t.Error("other readers would take the page for one of NULLs")
	}
}

func sampleFile(t testing.TB, compression string) ([]byte, []*vector.Vector) {
	random := rand.New(rand.NewPCG(5, 5))
	var values []*vector.Vector
	for _, columnType := range []types.Type{types.Int8, types.Text, types.Float8, types.NumericOf(38, 6)} {
		values = append(values, vectortest.Column(random, columnType, 80))
	}
	return encodeFile(t, Options{PageRows: 50, Compression: compression}, 1000, values...), values
}

var (
	everyBit           = flag.Bool("every-bit", false, "make the damage test flip every bit, and not one in eight")
	damagedCompression = flag.String("compression", "", "that of the damage test's file")
)

func TestDamageNeverChangesAValue(t *testing.T) {
	t.Parallel()
	data, values := sampleFile(t, *damagedCompression)
	file := objstore.Object{Ref: objstore.Ref{Store: new(objstore.Memory), Key: "file"}, Size: int64(len(data))}
	random := rand.New(rand.NewPCG(6, 6))
	for flip := range 8 * len(data) {
		at, bit := flip/8, byte(1)<<(flip%8)
		if !*everyBit && random.IntN(8) > 0 {
			continue
		}
		data[at] ^= bit
		check(t, file.WriteBytes(t.Context(), objstore.Durable, data))
		f, err := Open(t.Context(), NewCache(memory.NewBudget(1<<24)), Location{Object: file, Own: true})
		for column := 0; err == nil && column < len(values); column++ {
			var got []string
			if got, err = readTexts(f, column); err == nil && !slices.Equal(got, vectortest.Texts(values[column])) {
				t.Fatalf("a flipped bit at %d changed column %d", at, column)
			}
		}
		if err != nil && !pgerr.Is(err, pgerr.DataCorrupted) && !pgerr.Is(err, pgerr.OutOfMemory) && !pgerr.Is(err, pgerr.FeatureNotSupported) {
			t.Fatalf("a flipped bit at %d gave %s: %v", at, pgerr.From(err).Code, err)
		}
		data[at] ^= bit
	}
}
