package stats

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zstd"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// The file beside a data file is a header and then sections, so that one column can be read alone.
// Each section is a zstd frame with a checksum. Numbers are uvarints.
//
//	header length (4, little-endian) | kind | version | rows summarised | sample limit | length of the sampled rows' section |
//	columns | for each: field, map size, summary length, sample length | CRC-32C
//	sampled rows: a batch of their hashes and their positions
//	for each column: its summary, and a batch of its sampled values
//
// A leaf counts as a column without sampled values. In place of a summary, the Kind of a whole column has its shape.
var sidecarFormat = frame.Format{Kind: 's', Version: 1}

// sidecar is the header of such a file.
type sidecar struct {
	file objstore.Ref
	rows int64
	// limit is the hash up to which every row is in the sample.
	limit   uint64
	sampled section
	columns map[schema.FieldID]sidecarColumn
}

type sidecarColumn struct {
	mapSize         int
	summary, sample section
}

type section struct {
	offset, length int64
}

// maxSectionBytes is far above the largest sketch or sample, and bounds what damage can make us allocate.
const maxSectionBytes = 256 << 20

// windowBytes is small because the compressor keeps twice as much for each processor, outside the budget.
const windowBytes = 256 << 10

var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowBytes)) // the options are valid
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxSectionBytes))
)

var sampledTypes = []types.Type{types.Int8, types.Int8}

// sidecarWriter takes a file's columns in turn. The header comes first and lists them, so their sections wait.
type sidecarWriter struct {
	waiting *waitingRoom
	header  []byte
	// The number of columns goes into the header at countAt.
	columns, countAt int
	// The sections are those of spilled, and then of pending.
	spilled []section
	pending []byte
}

// maxPendingBytes is how much of the sections waits in memory.
const maxPendingBytes = 4 << 20

func newSidecarWriter(waiting *waitingRoom, rows int64, limit uint64, sampled *vector.Batch) *sidecarWriter {
	w := &sidecarWriter{waiting: waiting, header: binary.AppendUvarint(binary.AppendUvarint(sidecarFormat.Start(), uint64(rows)), limit)}
	w.addSection(vector.AppendBatch(nil, sampled))
	w.countAt = len(w.header)
	return w
}

func (w *sidecarWriter) addSection(data []byte) {
	start := len(w.pending)
	w.pending = compressor.EncodeAll(data, w.pending)
	w.header = binary.AppendUvarint(w.header, uint64(len(w.pending)-start))
}

func sampleBytes(sample *vector.Vector) []byte {
	return vector.AppendBatch(nil, &vector.Batch{Columns: []*vector.Vector{sample}, Rows: sample.Len()})
}

func (w *sidecarWriter) addColumn(field schema.FieldID, summary *Summary, sample *vector.Vector) error {
	return w.add(field, summary.MapSize, summary.bytes(), sampleBytes(sample))
}

func (w *sidecarWriter) add(field schema.FieldID, mapSize int, summary, sample []byte) error {
	w.header, w.columns = binary.AppendUvarint(binary.AppendUvarint(w.header, uint64(field)), uint64(mapSize)), w.columns+1
	w.addSection(summary)
	if w.addSection(sample); len(w.pending) < maxPendingBytes {
		return nil
	}
	stored, err := w.waiting.spill(w.pending)
	w.spilled, w.pending = append(w.spilled, stored), w.pending[:0]
	return err
}

func (w *sidecarWriter) writeTo(out io.Writer) error {
	header := frame.Seal(slices.Insert(w.header, w.countAt, binary.AppendUvarint(nil, uint64(w.columns))...))
	parts := []io.Reader{bytes.NewReader(append(binary.LittleEndian.AppendUint32(nil, uint32(len(header))), header...))}
	for _, stored := range w.spilled {
		parts = append(parts, io.NewSectionReader(w.waiting.file, stored.offset, stored.length))
	}
	_, err := io.Copy(out, io.MultiReader(append(parts, bytes.NewReader(w.pending))...))
	return err
}

func readAt(ctx context.Context, file objstore.Ref, offset, length int64) ([]byte, error) {
	if length < 0 || length > maxSectionBytes {
		return nil, frame.ErrCorrupt
	}
	return objstore.Object{Ref: file}.ReadRange(ctx, offset, length)
}

func readSidecar(ctx context.Context, file objstore.Ref) (*sidecar, error) {
	const lengthBytes, maxHeaderBytes = 4, 64 << 20
	length, err := readAt(ctx, file, 0, lengthBytes)
	if err != nil {
		return nil, err
	}
	header, err := readAt(ctx, file, lengthBytes, min(maxHeaderBytes, int64(binary.LittleEndian.Uint32(length))))
	if err != nil {
		return nil, err
	}
	r, err := sidecarFormat.Open(header)
	if err != nil {
		return nil, err
	}
	end := int64(lengthBytes + len(header))
	next := func() section {
		s := section{end, int64(r.Uvarint())}
		end += s.length
		return s
	}
	s := &sidecar{file: file, rows: int64(r.Uvarint()), limit: r.Uvarint(), sampled: next(), columns: map[schema.FieldID]sidecarColumn{}}
	for range r.Count() {
		field := schema.FieldID(r.Uvarint())
		s.columns[field] = sidecarColumn{mapSize: int(r.Uvarint()), summary: next(), sample: next()}
	}
	return s, r.Close()
}

func (s *sidecar) size() int64 { return 200 + 64*int64(len(s.columns)) }

func (s *sidecar) read(ctx context.Context, part section) ([]byte, error) {
	if part.length == 0 {
		return nil, fmt.Errorf("%w: a column is missing", frame.ErrCorrupt)
	}
	compressed, err := readAt(ctx, s.file, part.offset, part.length)
	if err != nil {
		return nil, err
	}
	return decompressor.DecodeAll(compressed, nil)
}

func (s *sidecar) summary(ctx context.Context, column *schema.Column) (*Summary, error) {
	data, err := s.read(ctx, s.columns[column.Field].summary)
	if err != nil {
		return nil, err
	}
	return parseSummary(data, column.Type)
}

func (s *sidecar) batch(ctx context.Context, part section, columnTypes ...types.Type) (*vector.Batch, error) {
	data, err := s.read(ctx, part)
	if err != nil {
		return nil, err
	}
	return vector.ReadBatch(data, columnTypes)
}
