package stats

import (
	"context"
	"encoding/binary"
	"fmt"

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

var (
	compressor, _   = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest)) // the options are valid
	decompressor, _ = zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxSectionBytes))
)

var sampledTypes = []types.Type{types.Int8, types.Int8}

// sidecarContents is what a builder has gathered. sample has a column for each field, and then sampledTypes.
type sidecarContents struct {
	rows      int64
	limit     uint64
	fields    []schema.FieldID
	summaries []*Summary
	sample    *vector.Batch
}

func (c *sidecarContents) bytes() []byte {
	var sections []byte
	header := binary.AppendUvarint(binary.AppendUvarint(sidecarFormat.Start(), uint64(c.rows)), c.limit)
	add := func(data []byte) {
		start := len(sections)
		sections = compressor.EncodeAll(data, sections)
		header = binary.AppendUvarint(header, uint64(len(sections)-start))
	}
	addSample := func(columns []*vector.Vector) {
		add(vector.AppendBatch(nil, &vector.Batch{Columns: columns, Rows: c.sample.Rows}))
	}
	addSample(c.sample.Columns[len(c.fields):])
	header = binary.AppendUvarint(header, uint64(len(c.fields)))
	for i, field := range c.fields {
		header = binary.AppendUvarint(binary.AppendUvarint(header, uint64(field)), uint64(c.summaries[i].MapSize))
		add(c.summaries[i].bytes())
		addSample(c.sample.Columns[i : i+1])
	}
	header = frame.Seal(header)
	return append(append(binary.LittleEndian.AppendUint32(nil, uint32(len(header))), header...), sections...)
}

func readAt(ctx context.Context, file objstore.Ref, offset, length int64) ([]byte, error) {
	if length < 0 || length > maxSectionBytes {
		return nil, frame.ErrCorrupt
	}
	return objstore.Object{Ref: file}.ReadRange(ctx, offset, length)
}

func readSidecar(ctx context.Context, file objstore.Ref) (*sidecar, error) {
	const lengthBytes, maxHeaderBytes = 4, 1 << 20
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
