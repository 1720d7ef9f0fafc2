package columnstore

import (
	"bytes"
	"context"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/columnstore/internal/page"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const fuzzBudget = 1 << 24

var fuzzRanges = Ranges{{Low: -1 << 50, High: 1}, {Low: 3, High: 3}, {Low: 9, High: 1 << 31}}

// fuzzSeeds pass for another writer's files, so that no checksum guards their metadata.
func fuzzSeeds(t testing.TB) (seeds [][]byte) {
	for _, compression := range []string{"none", "snappy"} {
		data, _ := sampleFile(t, compression)
		seeds = append(seeds, bytes.ReplaceAll(data, []byte(ownName), bytes.ToUpper([]byte(ownName))))
	}
	for _, pageVersion := range []int{1, 2} {
		data, _ := foreignFile(t, 20, pageVersion, &parquet.Uncompressed)
		seeds = append(seeds, data)
	}
	claims := falseClaims(t)
	for _, name := range slices.Sorted(maps.Keys(claims)) {
		seeds = append(seeds, forge(t, claims[name].createdBy, 2, claims[name].values, claims[name].edit))
	}
	random := rand.New(rand.NewPCG(1, 8))
	for _, name := range slices.Sorted(maps.Keys(integerForms)) {
		c := integerForms[name]
		seeds = append(seeds, forge(t, "anyone", 400, drifting(random, c.stored, c.origins[0]), c.edit))
	}
	for _, edit := range []func(*forgery){notedByPandas("ms"), notedByArrow("c0", arrowDuration, nanos)} {
		seeds = append(seeds, forge(t, "anyone", 400, drifting(random, types.Int8, 0), edit))
	}
	return seeds
}

// readAll reads all that a file claims to hold. Any error will do that has a code, and comes before much is allocated.
func readAll(t *testing.T, dir string, data []byte) (err error) {
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	before := allocated[0].Value.Uint64()
	file, err := openBytes(t, dir, data, fuzzBudget)
	for column := 0; file != nil && err == nil && file.Rows() <= 1<<14 && column < len(file.Columns()); column++ {
		if file.Readable(column) == nil {
			err = readColumn(t, file, column)
		}
	}
	if pgerr.Is(err, pgerr.InternalError) {
		t.Fatal(err)
	}
	if metrics.Read(allocated); allocated[0].Value.Uint64()-before > 16*fuzzBudget {
		t.Fatalf("allocated %d bytes for a file of %d", allocated[0].Value.Uint64()-before, len(data))
	}
	return err
}

func readColumn(t *testing.T, file *File, column int) error {
	reader := NewReader(context.Background())
	defer reader.Close()
	texts, err := readTexts(file, column)
	if err == nil && int64(len(texts)) != file.Rows() {
		t.Fatalf("read %d rows of %d", len(texts), file.Rows())
	}
	for g := 0; err == nil && g < file.RowGroups(); g++ {
		pages := reader.Column(file, g, column)
		_, rows := file.RowGroup(g)
		for row, end := uint32(0), uint32(0); err == nil && row < rows; row = end {
			if _, end, err = pages.Seek(row); err == nil {
				_, err = pages.Bounds()
			}
			if err == nil && pages.Load() == nil && pages.HoldsKeys(0) {
				reader.SkipMiniblocks(true)
				pages.ScanFiltered(nil, Selection{From: row, To: end}, Range{Low: 3, High: 1 << 31})
				if pages.SkipsMiniblocks() {
					pages.ScanRanges(nil, Selection{From: row, To: end}, fuzzRanges, true)
				}
			}
		}
		if least, _, _ := file.Bounds(g, column).Range(); err == nil {
			_, err = reader.MayContain(file, g, column, []types.Value{least})
		}
	}
	return err
}

func FuzzFile(f *testing.F) {
	for _, seed := range fuzzSeeds(f) {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) { _ = readAll(t, dir, data) })
}

func footerStart(data []byte) int {
	return len(data) - tailBytes - int(binary.LittleEndian.Uint32(data[len(data)-tailBytes:]))
}

func withFooter(data, footer []byte) []byte {
	return slices.Concat(data[:footerStart(data)], footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))
}

func FuzzFooter(f *testing.F) {
	seeds, dir := fuzzSeeds(f), f.TempDir()
	for i, seed := range seeds {
		f.Add(uint(i), seed[footerStart(seed):len(seed)-tailBytes])
	}
	f.Fuzz(func(t *testing.T, seed uint, footer []byte) {
		_ = readAll(t, dir, withFooter(seeds[seed%uint(len(seeds))], footer))
	})
}

// fuzzParts overwrites one part of a sound file at a time.
func fuzzParts(f *testing.F, partsOf func(*chunk) []extent) {
	type part struct {
		extent
		file []byte
	}
	var parts []part
	dir := f.TempDir()
	for _, seed := range fuzzSeeds(f) {
		file, err := openBytes(f, dir, seed, fuzzBudget)
		check(f, err)
		for i := range file.groups[0].chunks {
			for _, e := range partsOf(&file.groups[0].chunks[i]) {
				if e.offset > 0 && e.length > 0 {
					f.Add(uint(len(parts)), seed[e.offset:][:e.length])
					parts = append(parts, part{e, seed})
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, which uint, contents []byte) {
		p := parts[which%uint(len(parts))]
		data := slices.Clone(p.file)
		copy(data[p.offset:][:p.length], contents)
		_ = readAll(t, dir, data)
	})
}

func FuzzIndex(f *testing.F) {
	fuzzParts(f, func(c *chunk) []extent { return []extent{c.offsetIndex, c.columnIndex, {c.bloomOffset, 32}} })
}

// FuzzPage gives the decoders a page directly, where no checksum stands in the way.
func FuzzPage(f *testing.F) {
	var forms []form.Form
	for _, t := range []types.Type{types.Bool, types.Int4, types.Int8, types.Float4, types.Text, types.UUID, types.NumericOf(30, 2), types.Timestamp, types.Interval} {
		stored, _ := form.OfElement(form.Of(t).Element("", 0))
		forms = append(forms, stored)
	}
	for _, name := range slices.Sorted(maps.Keys(integerForms)) {
		c := integerForms[name]
		forms = append(forms, openAs(f, forge(f, "anyone", 1, columnOf(f, c.stored, "1"), c.edit), nil).leaves[0].form)
	}
	marked, _ := form.OfElement(form.Of(types.Timestamp).Element("", 0))
	marked.MarksNull = true
	forms = append(forms, marked)
	for shape := range uint8(len(forms)) {
		for how := range uint8(format.ByteStreamSplit + 1) {
			f.Add(shape, how, uint8(0), uint16(2), uint32(0), []byte("\x80\x01\x04\x02\x02\x02\x01\x00\x00\x00\x01\x00\x00\x00ab"))
		}
	}
	f.Fuzz(func(t *testing.T, shape, how, flags uint8, rows uint16, plainBytes uint32, body []byte) {
		header := meta.PageHeader{Type: format.DataPage, CompressedBytes: int32(len(body)), UncompressedBytes: int32(plainBytes)}
		header.Data.Set(meta.DataPageHeader{Values: int32(rows), Encoding: format.Encoding(how), DefinitionEncoding: format.RLE + format.Encoding(flags>>4&1)})
		if flags&0x20 != 0 {
			header.Type = format.DataPageV2
			header.DataV2.Set(meta.DataPageHeaderV2{Values: int32(rows), Encoding: format.Encoding(how), DefinitionBytes: int32(flags >> 6)})
		}
		raw, err := meta.Encode(&header)
		check(t, err)
		reserved := memory.NewBudget(fuzzBudget).NewReservation()
		c := page.Chunk{Form: forms[int(shape)%len(forms)], Optional: flags&8 != 0, Codec: format.CompressionCodec(flags & 7), Memory: &reserved}
		c.Dictionary = func() (*vector.Vector, error) {
			return vector.FromValues(c.Form.Type, types.Value{}, types.Value{}), nil
		}
		var scratch page.Scratch
		decoded, err := c.Decode(encoding.Clone(append(raw, body...)), 0, uint32(rows), &scratch)
		if all := (Selection{To: uint32(rows)}); err == nil && rows > 0 {
			var values vector.Vector
			if decoded.Read(&values, all, &scratch); values.Len() != int(rows) {
				t.Fatalf("read %d rows of %d", values.Len(), rows)
			}
			if scratch.SkipMiniblocks = true; decoded.HoldsKeys(0) {
				decoded.ScanFiltered(nil, all, Range{Low: 3, High: 1 << 31}, &scratch)
			}
			if decoded.HasMiniblocks() {
				decoded.ScanRanges(nil, all, fuzzRanges, true, &scratch)
			}
		}
	})
}

func TestHostileFooters(t *testing.T) {
	seed, dir := fuzzSeeds(t)[0], t.TempDir()
	for name, footer := range map[string][]byte{
		"endless nesting":          bytes.Repeat([]byte{0xfc}, 4<<20),
		"a list beyond the footer": []byte("\x29\xfc\xff\xff\xff\xff\x07"),
		"millions of empty chunks": slices.Concat([]byte("\x49\x1c\x19\xfc\x80\x80\x80\x01"), make([]byte, 1<<21+2)),
	} {
		if readAll(t, dir, withFooter(seed, footer)) == nil {
			t.Errorf("read a footer with %s", name)
		}
	}
}

// TestEditedFooters covers what other writers put in a footer, and ours cannot be made to.
func TestEditedFooters(t *testing.T) {
	open := func(edit func(*meta.File)) (*File, error) {
		var footer meta.File
		seed := fuzzSeeds(t)[0]
		_, err := meta.Decode(seed[footerStart(seed):], &footer, nil)
		check(t, err)
		edit(&footer)
		encoded, err := meta.Encode(&footer)
		check(t, err)
		return openBytes(t, t.TempDir(), withFooter(seed, encoded), fuzzBudget)
	}
	const integers, decimals = 0, 3
	for name, c := range map[string]struct {
		edit    func(*meta.File)
		column  int
		bounded bool
	}{
		"integers":              {func(*meta.File) {}, integers, true},
		"decimals":              {func(*meta.File) {}, decimals, true},
		"no stated order":       {func(f *meta.File) { f.ColumnOrders = nil }, decimals, false},
		"an old parquet-cpp":    {func(f *meta.File) { f.CreatedBy = "parquet-cpp version 1.5.1-SNAPSHOT" }, decimals, false},
		"an unknown annotation": {func(f *meta.File) { f.Schema[1].LogicalType.Valid = true }, integers, false},
		"a misplaced one":       {func(f *meta.File) { f.Schema[1].ConvertedType.Set(deprecated.Date) }, integers, false},
	} {
		f, err := open(c.edit)
		if check(t, err); f.Bounds(0, c.column).Has(Enclosure) != c.bounded {
			t.Errorf("%s: the bounds are %+v", name, f.Bounds(0, c.column))
		}
	}
	for name, edit := range map[string]func(*meta.File){
		"columns of different lengths": func(f *meta.File) { f.RowGroups[0].Chunks[1].Column.Values-- },
		"no such physical type":        func(f *meta.File) { f.Schema[1].Type.V = -7 },
	} {
		if _, err := open(edit); !pgerr.Is(err, pgerr.DataCorrupted) {
			t.Errorf("%s: %v", name, err)
		}
	}
	f, err := open(func(f *meta.File) { f.RowGroups[0].Chunks[1].Encryption.Valid = true })
	if check(t, err); !pgerr.Is(f.Readable(1), pgerr.FeatureNotSupported) || f.Readable(0) != nil {
		t.Errorf("beside an encrypted column: %v, %v", f.Readable(0), f.Readable(1))
	}
}
