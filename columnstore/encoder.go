package columnstore

import (
	"cmp"
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/codec"
	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/shred"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// The defaults of [Options], and the usual size of a row group.
const (
	DefaultPageRows       = 8192
	DefaultRowGroupRows   = 131072
	DefaultMaxBoundLength = 200
)

// pageBytes is the size past which wide values make pages shorter, since a page is read whole.
const pageBytes = 2 << 20

// Options says how row groups are encoded. A zero field stands for the default.
type Options struct {
	PageRows int
	// A value longer than MaxBoundLength bytes shortens the bounds of its page or, with OmitLongBounds, leaves it none.
	MaxBoundLength int
	OmitLongBounds bool
	// Compression is none, snappy, lz4, zstd or gzip. A chunk that it would hardly shrink is left as it is.
	Compression string
}

// Chunk is one column of a row group, as the encoder saw it.
type Chunk struct {
	Field  int32
	Values *vector.Vector
	Bounds Bounds
	// Entries is nil unless the chunk has a dictionary. It then holds each value other than NULL, and Counts
	// how many rows have it. Values that are equal but spelled differently, such as 0 and -0, have an entry each.
	Entries *vector.Vector
	Counts  []uint32
}

// RowGroup is encoded rows, ready for a [Writer].
type RowGroup struct {
	// Chunks refers to the batch that was encoded, and is valid while that is.
	Chunks []Chunk

	rows    int
	encoded []encodedChunk
	annexes []annex
}

// encodedChunk has offsets that count from the start of its data.
type encodedChunk struct {
	data    []byte
	column  meta.Column
	offsets format.OffsetIndex
	bounds  Bounds
	index   *meta.ColumnIndex
	// private says that other readers would misread the bounds or their index, so that they go where only Winnow looks.
	private bool
	// shape is set once the column has been shredded.
	shape *shred.Shape
}

// Encoder encodes row groups. It belongs to one goroutine, and keeps its scratch space.
type Encoder struct {
	columns []Column
	options Options
	codec   format.CompressionCodec

	// cuts holds the first row of each page and then the number of rows. valueCuts counts only rows that are not NULL.
	cuts, valueCuts               []int
	rows                          []uint32
	present, stored, picked, keys vector.Vector
	dictionary                    encoding.Dictionary
	deltas                        encoding.DeltaEncoder
	levels                        encoding.LevelEncoder
	stamps                        []int32
	values                        [][]byte
	body, compressed, written     []byte
	// list is set while the elements of arrays are encoded.
	list *flatList
}

// NewEncoder returns an encoder for batches of the given columns.
func NewEncoder(columns []Column, options Options) (*Encoder, error) {
	options.PageRows = cmp.Or(options.PageRows, DefaultPageRows)
	options.MaxBoundLength = cmp.Or(options.MaxBoundLength, DefaultMaxBoundLength)
	chosen, err := codec.ByName(options.Compression)
	if chosen == format.Lz4Raw && isPortable(columns) {
		chosen = format.Snappy
	}
	return &Encoder{columns: columns, options: options, codec: chosen}, err
}

// Encode encodes a batch, which has at least one row.
func (e *Encoder) Encode(batch *vector.Batch) (*RowGroup, error) {
	e.cutPages(batch)
	group := &RowGroup{Chunks: make([]Chunk, len(e.columns)), rows: batch.Rows, encoded: make([]encodedChunk, len(e.columns))}
	for i, column := range e.columns {
		group.Chunks[i] = Chunk{Field: column.Field, Values: batch.Columns[i]}
		encode := e.encodeChunk
		if column.Type.IsArray() {
			encode = e.encodeList
		}
		if err := encode(column, &group.Chunks[i], &group.encoded[i]); err != nil {
			return nil, err
		}
	}
	return group, nil
}

// cutPages chooses the same rows for the pages of every column.
func (e *Encoder) cutPages(batch *vector.Batch) {
	e.cuts = append(e.cuts[:0], 0)
	for from := 0; from < batch.Rows; from = e.cuts[len(e.cuts)-1] {
		to := min(from+e.options.PageRows, batch.Rows)
		for _, column := range batch.Columns {
			if column.Kind != types.Bytes || len(column.Data) <= pageBytes {
				continue
			}
			for row, size := from, 0; row < to; row++ {
				if size += column.Spans[row].Len(); size > pageBytes {
					to = max(row, from+1)
				}
			}
		}
		e.cuts = append(e.cuts, to)
	}
}

func (e *Encoder) encodeChunk(column Column, chunk *Chunk, out *encodedChunk) error {
	f, present := column.form(), e.withoutNulls(chunk.Values)
	if err := f.Store(&e.stored, present); err != nil {
		return err
	}
	how, err := e.encodeValues(f)
	if err != nil {
		return err
	}
	out.column = meta.Column{Type: f.Physical, Path: []string{column.Name}, Values: int64(chunk.Values.Len()), Codec: e.codec}
	var codes []int32
	if how == format.RLEDictionary {
		codes, chunk.Entries = e.dictionary.Codes, &vector.Vector{}
		chunk.Entries.Gather(present, e.dictionary.FirstRows())
		chunk.Counts = make([]uint32, chunk.Entries.Len())
		for _, code := range codes {
			chunk.Counts[code]++
		}
	}
	if err := e.summarize(f, present, codes, out); err != nil {
		return err
	}
	chunk.Bounds = out.bounds
	return e.writePages(f, how, chunk.Values.Nulls, out)
}

// withoutNulls also fills valueCuts.
func (e *Encoder) withoutNulls(values *vector.Vector) *vector.Vector {
	e.valueCuts = append(e.valueCuts[:0], e.cuts...)
	if !values.HasNulls() {
		return values
	}
	e.rows = values.SelectNotNull(e.rows[:0], vector.All(values.Len()))
	for i, cut := range e.cuts {
		e.valueCuts[i], _ = slices.BinarySearch(e.rows, uint32(cut))
	}
	e.present.Gather(values, e.rows)
	return &e.present
}

// encodeValues leaves the values of each page in e.values, in the encoding that makes them smallest.
func (e *Encoder) encodeValues(f form.Form) (how format.Encoding, err error) {
	how, size, n := format.Plain, encoding.PlainBytes(f, &e.stored), e.stored.Len()
	if f.IsInteger() && n > 0 {
		deltaSize, err := e.encodePages(f, format.DeltaBinaryPacked)
		if err != nil {
			return how, err
		}
		if deltaSize < size {
			how, size = format.DeltaBinaryPacked, deltaSize
		}
	}
	switch limit := dictionaryLimit(f, n, size); {
	case limit > 0 && e.dictionary.Build(&e.stored, limit) &&
		encoding.PlainBytes(f, &e.dictionary.Entries)+codeBytes(n, e.dictionary.Entries.Len()) < size:
		how = format.RLEDictionary
	case how == format.DeltaBinaryPacked:
		return how, nil
	case f.Physical == format.ByteArray && n > 1:
		how = format.DeltaLengthByteArray
	}
	_, err = e.encodePages(f, how)
	return how, err
}

func codeBytes(values, entries int) int { return values * bits.Len(uint(entries-1)) / 8 }

// dictionaryLimit returns about the most entries with which a dictionary could take less than size bytes.
func dictionaryLimit(f form.Form, values, size int) int {
	if f.Physical == format.Boolean {
		return 0
	}
	limit := min(values/2, encoding.MaxDictionaryEntries)
	for limit > 0 && limit/2*f.Width+codeBytes(values, limit/2+1) >= size {
		limit /= 2
	}
	return limit
}

func (e *Encoder) encodePages(f form.Form, how format.Encoding) (size int, err error) {
	e.values = vector.Resized(e.values, len(e.cuts)-1)
	for i, buffer := range e.values {
		from, to := e.valueCuts[i], e.valueCuts[i+1]
		switch values := e.stored.Slice(from, to); {
		case from == to:
			buffer = buffer[:0]
		case how == format.RLEDictionary:
			buffer, err = encoding.EncodeCodes(buffer, e.dictionary.Codes[from:to])
		case how == format.DeltaBinaryPacked:
			buffer = e.deltas.Encode(buffer, values.Ints, f.Width)
		case how == format.DeltaLengthByteArray:
			buffer = e.deltas.EncodeLengthsFirst(buffer, &values)
		default:
			buffer = encoding.AppendPlain(buffer[:0], f, &values)
		}
		if err != nil {
			return 0, err
		}
		e.values[i], size = buffer, size+len(buffer)
	}
	return size, nil
}

// compressionPays tries the codec on the largest page and on the dictionary, and asks it to save an eighth.
func (e *Encoder) compressionPays(dictionary []byte) (bool, error) {
	largest := slices.MaxFunc(e.values, func(a, b []byte) int { return len(a) - len(b) })
	var size, saved int
	for i, sample := range [][]byte{dictionary, largest} {
		var err error
		if e.compressed, err = codec.Compress(e.codec, e.compressed, sample); err != nil {
			return false, err
		}
		weight := max(1, i*len(e.values))
		size, saved = size+weight*len(sample), saved+weight*(len(sample)-len(e.compressed))
	}
	return saved > size/8, nil
}

func (e *Encoder) writePages(f form.Form, how format.Encoding, nulls []bool, out *encodedChunk) (err error) {
	e.written, e.body = e.written[:0], e.body[:0]
	if how == format.RLEDictionary {
		e.body = encoding.AppendPlain(e.body, f, &e.dictionary.Entries)
	}
	if e.codec != format.Uncompressed {
		pays, err := e.compressionPays(e.body)
		if err != nil {
			return err
		}
		if !pays {
			out.column.Codec = format.Uncompressed
		}
	}
	out.column.Encodings = []format.Encoding{format.RLE}
	if how == format.RLEDictionary {
		entries := format.DictionaryPageHeader{NumValues: int32(e.dictionary.Entries.Len()), Encoding: format.Plain}
		if err := e.writePage(meta.PageHeader{Type: format.DictionaryPage, Dictionary: thrift.New(entries)}, format.Plain, out); err != nil {
			return err
		}
	}
	out.column.DataOffset = int64(len(e.written))
	for i, values := range e.values {
		from, to, start := e.cuts[i], e.cuts[i+1], len(e.written)
		header := meta.DataPageHeader{Values: int32(to - from), Encoding: how, DefinitionEncoding: format.RLE, RepetitionEncoding: format.RLE}
		if len(values) == 0 {
			header.Encoding = format.Plain
		}
		var pageNulls []bool
		if e.valueCuts[i+1]-e.valueCuts[i] < to-from {
			pageNulls = nulls[from:to]
		}
		if e.list != nil {
			e.body, err = e.list.appendLevels(e.body[:0], from, to)
		} else {
			e.body, err = e.levels.Append(e.body[:0], pageNulls, to-from)
		}
		if err != nil {
			return err
		}
		e.body = append(e.body, values...)
		if err := e.writePage(meta.PageHeader{Type: format.DataPage, Data: thrift.New(header)}, header.Encoding, out); err != nil {
			return err
		}
		location := format.PageLocation{Offset: int64(start), CompressedPageSize: int32(len(e.written) - start), FirstRowIndex: int64(from)}
		out.offsets.PageLocations = append(out.offsets.PageLocations, location)
	}
	out.data, out.column.CompressedBytes = slices.Clone(e.written), int64(len(e.written))
	return nil
}

// writePage appends e.body to e.written as a page.
func (e *Encoder) writePage(header meta.PageHeader, how format.Encoding, out *encodedChunk) (err error) {
	body, column := e.body, &out.column
	if column.Codec != format.Uncompressed {
		if e.compressed, err = codec.Compress(column.Codec, e.compressed, body); err != nil {
			return err
		}
		body = e.compressed
	}
	if max(len(body), len(e.body)) > math.MaxInt32 {
		return pgerr.New(pgerr.ProgramLimitExceeded, "a page of column %q would be larger than 2 GB", column.Path[0])
	}
	header.UncompressedBytes, header.CompressedBytes = int32(len(e.body)), int32(len(body))
	header.CRC = thrift.New(int32(crc32.ChecksumIEEE(body)))
	encoded, err := meta.Encode(&header)
	e.written = append(append(e.written, encoded...), body...)
	column.UncompressedBytes += int64(len(encoded) + len(e.body))
	column.CountPage(header.Type, how)
	return err
}
