package columnstore

import (
	"encoding/binary"
	"math"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// forgery is the metadata of a file with one chunk, which a test makes that of another writer.
type forgery struct {
	*meta.File
	element *meta.Element
	stats   *meta.Statistics
	index   meta.ColumnIndex
}

func forge(t testing.TB, createdBy string, pageRows int, values *vector.Vector, edit func(*forgery)) []byte {
	data, f := encodeFile(t, Options{PageRows: pageRows, Compression: "none"}, values.Len(), values), forgery{File: &meta.File{}}
	_, err := meta.Decode(data[footerStart(data):], f.File, nil)
	check(t, err)
	c := &f.RowGroups[0].Chunks[0]
	_, err = meta.Decode(data[c.ColumnIndexOffset:], &f.index, nil)
	check(t, err)
	f.CreatedBy, f.KeyValues, f.element, f.stats = createdBy, nil, &f.Schema[1], &c.Column.Statistics
	f.stats.NaNs.Valid, f.index.NaNs = false, nil
	edit(&f)
	index, err := meta.Encode(&f.index)
	check(t, err)
	c.ColumnIndexOffset, c.ColumnIndexLength = int64(footerStart(data)), int32(len(index))
	footer, err := meta.Encode(f.File)
	check(t, err)
	return slices.Concat(data[:footerStart(data)], index, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))
}

// claimPages gives the chunk the least value of one page, and the greatest of another.
func (f *forgery) claimPages(least, greatest int) {
	f.stats.Min, f.stats.Max = thrift.New(f.index.Mins[least]), thrift.New(f.index.Maxes[greatest])
}

// columnOf takes the text NULL for NULL.
func columnOf(t testing.TB, columnType types.Type, texts ...string) *vector.Vector {
	v := vector.New(columnType)
	for _, text := range texts {
		value, err := types.Null, error(nil)
		if text != "NULL" {
			value, err = types.ParseText(nil, columnType, text)
		}
		check(t, err)
		v.AppendValue(value)
	}
	return v
}

func openAs(t testing.TB, data []byte, as *Projection) *File {
	file := objstore.Object{Ref: objstore.Ref{Store: new(objstore.Memory), Key: "file"}, Size: int64(len(data))}
	check(t, file.WriteBytes(t.Context(), objstore.Durable, data))
	f, err := Open(t.Context(), nil, Location{Object: file, As: as})
	check(t, err)
	return f
}

// checkPages holds the bounds of a file's only chunk and of its pages against the values. It counts the pages that are enclosed.
func checkPages(t *testing.T, f *File) (enclosed int) {
	reader := NewReader(t.Context())
	defer reader.Close()
	column, all := reader.Column(f, 0, 0), vector.New(f.Columns()[0].Type)
	for from, to := uint32(0), uint32(0); int64(from) < f.Rows(); from = to {
		var page vector.Vector
		var err error
		_, to, err = column.Seek(from)
		check(t, err)
		check(t, column.Load())
		column.Read(&page, Selection{From: from, To: to})
		all.Append(&page)
		bounds, err := column.Bounds()
		check(t, err)
		if checkBounds(t, bounds, page); bounds.Has(Enclosure) {
			enclosed++
		}
	}
	checkBounds(t, f.Bounds(0, 0), *all)
	return enclosed
}

type falseClaim struct {
	createdBy string
	values    *vector.Vector
	edit      func(*forgery)
	// What is still known of the chunk, and how many pages of two rows are still enclosed.
	known Facts
	pages int
}

func falseClaims(t testing.TB) map[string]falseClaim {
	const counts, polars, fastparquet = NullCount | NaNCount, "Polars", "fastparquet-python version 2025.12.0 (build 0)"
	firstPageIsLeftOut := func(f *forgery) {
		f.index.NullPages[0] = true
		f.claimPages(1, 2)
	}
	countsEveryPage := func(f *forgery) {
		for page := range f.index.Nulls {
			f.index.Nulls[page] = f.stats.Nulls.V
		}
		f.stats.Nulls.V *= int64(len(f.index.Nulls))
	}
	floats, shops := columnOf(t, types.Float8, "1", "NaN", "3", "4", "5", "6"), []string{"east", "west", "east", "west", "east", "west", "east"}
	decimals := columnOf(t, types.NumericOf(30, 2), "1", "2", "-4", "-3", "5", "6")
	return map[string]falseClaim{
		"a page with NaN":            {polars, floats, firstPageIsLeftOut, NullCount, 2},
		"and with a version":         {"Polars (python) version 2.0.0 (build 1)", floats, firstPageIsLeftOut, NullCount, 2},
		"a page that began with NaN": {"github.com/parquet-go/parquet-go version 0.25.0(build )", floats, firstPageIsLeftOut, NullCount, 2},
		"floats without NaN":         {polars, columnOf(t, types.Float8, "1", "2", "NULL", "NULL", "5", "6"), func(*forgery) {}, NullCount | Enclosure, 3},
		"floats in total order":      {"anyone", floats, func(f *forgery) { f.ColumnOrders[0] = meta.ColumnOrder{Total: thrift.New(struct{}{})} }, NullCount | Enclosure, 3},
		"decimals merged as bytes":   {polars, decimals, func(f *forgery) { f.claimPages(0, 2) }, counts | Enclosure, 3},
		"text equal to its prefix":   {polars, columnOf(t, types.Text, "ab", "abc", "a", "b", "bc", "bd"), func(f *forgery) { f.claimPages(0, 1) }, counts | Enclosure, 3},
		"unsigned merged as signed": {polars, columnOf(t, types.Int4, "1", "-5", "3", "4"), func(f *forgery) {
			f.element.ConvertedType.Set(deprecated.Uint32)
			f.index.Mins[0], f.index.Maxes[0] = f.index.Maxes[0], f.index.Mins[0]
			f.claimPages(0, 1)
		}, counts | Enclosure, 2},
		"no page index to merge": {polars, decimals, func(f *forgery) {
			f.claimPages(0, 2)
			f.RowGroups[0].Chunks[0].OffsetIndexLength = 0
		}, counts, 3},
		"NULLs counted for each page": {polars, columnOf(t, types.Text, append(shops, "NULL")...), countsEveryPage, NaNCount | Enclosure, 4},
		"as many as there are rows":   {polars, columnOf(t, types.Text, append(shops[:6:6], "NULL", "NULL")...), countsEveryPage, NaNCount | Enclosure, 3},
		"a dictionary without NULLs":  {polars, columnOf(t, types.Text, shops...), countsEveryPage, counts | Enclosure, 4},
		"bounds of nothing but NULLs": {"anyone", columnOf(t, types.Int4, "1", "2"), func(f *forgery) { f.stats.Nulls.V, f.index.Nulls[0] = 2, 2 }, NaNCount | Enclosure, 1},
		"the order of categories": {fastparquet, columnOf(t, types.Int8, slices.Repeat([]string{"20", "90000000000", "30"}, 4)...), func(f *forgery) {
			f.ColumnOrders, f.stats.SignedMin, f.stats.SignedMax = nil, thrift.New(f.index.Mins[0]), thrift.New(f.index.Maxes[1])
		}, counts, 0},
		"plain values": {fastparquet, columnOf(t, types.Int8, "20", "90"), func(f *forgery) {
			f.ColumnOrders, f.stats.SignedMin, f.stats.SignedMax = nil, f.stats.Min, f.stats.Max
		}, counts | Enclosure, 1},
		"decimals of any length": {"parquet-rs version 59.0.0", columnOf(t, types.Bytea, `\x01`, `\x02`, `\x03`, `\xff`), func(f *forgery) {
			f.element.LogicalType.Set(format.LogicalType{Value: &format.DecimalType{Precision: 2}})
			f.claimPages(0, 0)
		}, counts, 0},
	}
}

func TestFalseClaimsAreNotBelieved(t *testing.T) {
	for name, c := range falseClaims(t) {
		t.Run(name, func(t *testing.T) {
			f := openAs(t, forge(t, c.createdBy, 2, c.values, c.edit), nil)
			if pages := checkPages(t, f); f.Bounds(0, 0).Known != c.known || pages != c.pages {
				t.Errorf("%d pages are enclosed, and the chunk has %+v; want %d and the facts %d", pages, f.Bounds(0, 0), c.pages, c.known)
			}
		})
	}
}

func TestOurOwnFilesAreKnownWithAndWithoutAVersion(t *testing.T) {
	data := encodeFile(t, Options{}, 9, columnOf(t, types.Interval, "1 mon", "-2 days"))
	var footer meta.File
	_, err := meta.Decode(data[footerStart(data):], &footer, nil)
	if check(t, err); footer.CreatedBy != "winnow version 0.0.0-devel" {
		t.Errorf("created_by is %q", footer.CreatedBy)
	}
	for createdBy, own := range map[string]bool{"winnow": true, footer.CreatedBy: true, "winnow version 9.1.0 (build 5)": true, "winnower version 1": false} {
		footer.CreatedBy = createdBy
		sealed, err := meta.Seal(&footer)
		check(t, err)
		file := withFooter(data, sealed[meta.ChecksumBytes:])
		seal := file[footerStart(file)-meta.ChecksumBytes:][:meta.ChecksumBytes]
		if copy(seal, sealed); (openAs(t, file, nil).Columns()[0].Type == types.Interval) != own {
			t.Errorf("%s: taken for our own: %v", createdBy, !own)
		}
		seal[0]++
		if _, err := openBytes(t, t.TempDir(), file, math.MaxInt32); pgerr.Is(err, pgerr.DataCorrupted) != own {
			t.Errorf("%s: a wrong checksum gave %v", createdBy, err)
		}
	}
}

func TestNullPagesAreWrittenAsApacheThriftDoes(t *testing.T) {
	encoded, err := meta.Encode(&meta.ColumnIndex{NullPages: []bool{false, true, false}, Mins: [][]byte{}, Maxes: [][]byte{}})
	if check(t, err); string(encoded[:5]) != "\x19\x31\x02\x01\x02" {
		t.Errorf("got % x", encoded)
	}
	for _, form := range []string{string(encoded), "\x19\x32\x00\x01\x00" + string(encoded[5:])} {
		var index meta.ColumnIndex
		if _, err := meta.Decode([]byte(form), &index, nil); err != nil || !slices.Equal(index.NullPages, []bool{false, true, false}) {
			t.Errorf("% x gave %v, %v", form, index.NullPages, err)
		}
	}
}
