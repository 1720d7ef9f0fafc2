package columnstore

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/types"
)

// foreignRow is written by parquet-go, in forms and encodings that Winnow's own writer never uses.
type foreignRow struct {
	Flag     bool             `parquet:"flag"`
	Unsigned uint32           `parquet:"unsigned,delta"`
	Huge     uint64           `parquet:"huge"`
	Nested   []int32          `parquet:"nested,list"`
	Sparse   *int64           `parquet:"sparse,optional"`
	Split    float64          `parquet:"split,split"`
	Prefixed string           `parquet:"prefixed,delta"`
	Coded    string           `parquet:"coded,dict"`
	Millis   int64            `parquet:"millis,timestamp(millisecond)"`
	Legacy   deprecated.Int96 `parquet:"legacy"`
	Decimal  [3]byte          `parquet:"decimal,decimal(2:6)"`
}

// foreignFile returns a file, and the text of each column's values.
func foreignFile(t testing.TB, rows, pageVersion int, codec compress.Codec) ([]byte, map[string][]string) {
	var out bytes.Buffer
	writer := parquet.NewGenericWriter[foreignRow](&out, parquet.Compression(codec), parquet.DataPageVersion(pageVersion),
		parquet.PageBufferSize(200), parquet.MaxRowsPerRowGroup(300), parquet.BloomFilters(parquet.SplitBlockFilter(20, "prefixed")))
	want := map[string][]string{}
	for i := range int64(rows) {
		row := foreignRow{
			Flag: i%3 == 0, Unsigned: math.MaxInt32 - 9 + uint32(i), Huge: math.MaxUint64 - uint64(i)<<55, Nested: []int32{1, 2}, Split: float64(i) / 4,
			Prefixed: fmt.Sprint("key-", i), Coded: fmt.Sprint(i % 4), Millis: -1000 * i, Legacy: deprecated.Int96{uint32(1000 * (i%9 + 1)), 0, 2451545},
			Decimal: [3]byte{0xff, 0xff, byte(i % 100)},
		}
		sparse := "(null)"
		if i%5 > 0 {
			row.Sparse, sparse = &i, fmt.Sprint(i)
		}
		for name, value := range map[string]string{
			"flag": map[bool]string{true: "t", false: "f"}[row.Flag], "unsigned": fmt.Sprint(row.Unsigned), "huge": fmt.Sprint(row.Huge),
			"nested": "{1,2}", "sparse": sparse, "split": fmt.Sprint(row.Split), "prefixed": row.Prefixed, "coded": row.Coded,
			"millis": time.Unix(-i, 0).UTC().Format(time.DateTime) + "+00", "legacy": fmt.Sprint("2000-01-01 00:00:00.00000", i%9+1),
			"decimal": fmt.Sprintf("%.2f", float64(i%100-256)/100),
		} {
			want[name] = append(want[name], value)
		}
		_, err := writer.Write([]foreignRow{row})
		check(t, err)
	}
	check(t, writer.Close())
	return out.Bytes(), want
}

// writtenBy returns a file of parquet-go's under another name, with an edited footer.
func writtenBy[Row any](t testing.TB, application string, rows []Row, edit func(*meta.File)) []byte {
	var out bytes.Buffer
	check(t, parquet.Write(&out, rows, parquet.CreatedBy(application, "1", "0")))
	var footer meta.File
	_, err := meta.Decode(out.Bytes()[footerStart(out.Bytes()):], &footer, nil)
	check(t, err)
	edit(&footer)
	encoded, err := meta.Encode(&footer)
	check(t, err)
	return withFooter(out.Bytes(), encoded)
}

func TestFilesOfAnotherWriter(t *testing.T) {
	for _, codec := range []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Gzip, &parquet.Zstd, &parquet.Lz4Raw, &parquet.Brotli} {
		for _, pageVersion := range []int{1, 2} {
			data, want := foreignFile(t, 400, pageVersion, codec)
			f, err := openBytes(t, t.TempDir(), data, 1<<30)
			if check(t, err); len(f.Columns()) != len(want) {
				t.Fatalf("the columns are %v", f.Columns())
			}
			for i, column := range f.Columns() {
				got, err := readTexts(f, i)
				if check(t, err); !slices.Equal(got, want[column.Name]) {
					t.Errorf("%s, version %d: %s starts %v, want %v", codec, pageVersion, column.Name, got[:3], want[column.Name][:3])
				}
			}
		}
	}
}

func TestStatisticsOfAnotherWriter(t *testing.T) {
	const unsigned, split, prefixed, legacy = 1, 5, 6, 9
	data, _ := foreignFile(t, 400, 2, &parquet.Snappy)
	f, err := openBytes(t, t.TempDir(), data, 1<<30)
	check(t, err)
	if b := f.Bounds(0, unsigned); b.Known != AllFacts&^Extremes || b.Min.Int != math.MaxInt32-9 || b.Max.Int != math.MaxInt32+290 {
		t.Errorf("unsigned values have bounds %+v", b)
	}
	if f.Bounds(0, split).Has(NaNCount) || f.Bounds(0, legacy).Has(Enclosure) {
		t.Errorf("trusted %+v or %+v", f.Bounds(0, split), f.Bounds(0, legacy))
	}
	reader := NewReader(context.Background())
	defer reader.Close()
	for group, want := range []bool{false, true} {
		if got, err := reader.MayContain(f, group, prefixed, []types.Value{types.BytesValue("key-333")}); got != want || err != nil {
			t.Errorf("the bloom filter of row group %d says %v, %v", group, got, err)
		}
	}
}
