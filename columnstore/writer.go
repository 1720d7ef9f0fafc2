package columnstore

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"io"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/base/release"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Writer writes one file. After an error it must not be used again.
type Writer struct {
	out     io.Writer
	columns []Column
	size    int64
	// pending holds bytes that count in size, and are not yet written.
	pending []byte
	footer  meta.File
	chunks  [][]encodedChunk
	bounds  []Bounds
	annexes []annex
	// notes are more keys for the footer.
	notes []meta.KeyValue
}

// NewWriter starts a file with the given columns.
func NewWriter(out io.Writer, columns []Column) *Writer {
	w := &Writer{out: out, columns: columns, bounds: make([]Bounds, len(columns))}
	for i := range w.bounds {
		w.bounds[i] = NoRows()
	}
	w.buffer([]byte(magic))
	return w
}

func (w *Writer) buffer(data []byte) {
	w.pending, w.size = append(w.pending, data...), w.size+int64(len(data))
}

func (w *Writer) flush() error {
	_, err := w.out.Write(w.pending)
	w.pending = w.pending[:0]
	return err
}

// write joins small chunks, and copies no large one.
func (w *Writer) write(chunk []byte) error {
	const writeBytes = 256 << 10
	if len(w.pending)+len(chunk) < writeBytes {
		w.buffer(chunk)
		return nil
	}
	if err := w.flush(); err != nil {
		return err
	}
	w.size += int64(len(chunk))
	_, err := w.out.Write(chunk)
	return err
}

// Append writes a row group that was encoded for the same columns, and uses it up.
func (w *Writer) Append(group *RowGroup) error {
	stored := meta.RowGroup{Rows: int64(group.rows), Offset: w.size}
	for i := range group.encoded {
		c := &group.encoded[i]
		if c.column.DataOffset > 0 {
			c.column.DictionaryOffset = w.size
		}
		c.column.DataOffset += w.size
		for page := range c.offsets.PageLocations {
			c.offsets.PageLocations[page].Offset += w.size
		}
		if err := w.write(c.data); err != nil {
			return err
		}
		c.data = nil
		stored.UncompressedBytes += c.column.UncompressedBytes
		stored.CompressedBytes += c.column.CompressedBytes
		w.bounds[i].Merge(w.columns[i].Type, &c.bounds)
	}
	if err := w.writeAnnexes(group); err != nil {
		return err
	}
	w.footer.Rows += stored.Rows
	w.footer.RowGroups, w.chunks = append(w.footer.RowGroups, stored), append(w.chunks, group.encoded)
	return nil
}

// Finish writes the page indexes and the footer. It returns the file's size, and the bounds of each column.
func (w *Writer) Finish() (size int64, bounds []Bounds, err error) {
	for g, chunks := range w.chunks {
		stored := make([]meta.Chunk, len(chunks))
		for i := range chunks {
			if stored[i], err = w.indexChunk(&chunks[i]); err != nil {
				return 0, nil, err
			}
		}
		w.footer.RowGroups[g].Chunks = stored
	}
	if err := cmp.Or(w.describeColumns(), w.describeAnnexes()); err != nil {
		return 0, nil, err
	}
	_, length, err := bufferSealed(w, &w.footer)
	if err != nil {
		return 0, nil, err
	}
	w.buffer(append(binary.LittleEndian.AppendUint32(nil, uint32(length)), magic...))
	return w.size, w.bounds, w.flush()
}

// bufferSealed adds a piece of metadata after its checksum, and returns where the piece itself lies.
func bufferSealed[T meta.Struct](w *Writer, value *T) (offset int64, length int32, err error) {
	sealed, err := meta.Seal(value)
	offset = w.size + meta.ChecksumBytes
	w.buffer(sealed)
	return offset, int32(len(sealed) - meta.ChecksumBytes), err
}

func (w *Writer) indexChunk(c *encodedChunk) (stored meta.Chunk, err error) {
	stored.Column = c.column
	if stored.OffsetIndexOffset, stored.OffsetIndexLength, err = bufferSealed(w, &c.offsets); err != nil {
		return stored, err
	}
	own := meta.OwnBounds{Statistics: c.column.Statistics}
	if c.index != nil {
		if own.ColumnIndexOffset, own.ColumnIndexLength, err = bufferSealed(w, c.index); err != nil {
			return stored, err
		}
	}
	if !c.private {
		stored.ColumnIndexOffset, stored.ColumnIndexLength = own.ColumnIndexOffset, own.ColumnIndexLength
		return stored, nil
	}
	encoded, err := meta.Encode(&own)
	stored.Column.Statistics = meta.Statistics{Nulls: own.Statistics.Nulls}
	stored.Column.KeyValues = append(stored.Column.KeyValues, meta.KeyValue{Key: boundsKey, Value: base64.StdEncoding.EncodeToString(encoded)})
	return stored, err
}

func (w *Writer) describeColumns() error {
	footer, columnTypes := &w.footer, make([]types.Type, len(w.columns))
	footer.Version, footer.CreatedBy = 2, ownName+" version "+strings.TrimPrefix(release.Version(), "v")
	footer.Schema = []meta.Element{{Name: "schema", NumChildren: thrift.New(int32(len(w.columns)))}}
	for i, column := range w.columns {
		columnTypes[i] = column.Type
		footer.Schema = append(footer.Schema, column.elements()...)
		footer.ColumnOrders = append(footer.ColumnOrders, meta.ColumnOrder{OfType: thrift.New(struct{}{})})
	}
	text, err := json.Marshal(columnTypes)
	version := formatVersion
	if isPortable(w.columns) {
		version = portableVersion
	}
	footer.KeyValues = []meta.KeyValue{{Key: versionKey, Value: version}, {Key: typesKey, Value: string(text)}}
	return err
}
