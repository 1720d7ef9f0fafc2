package page

import (
	"errors"
	"hash/crc32"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/codec"
	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/memory"
	"github.com/winnowdb/winnow/internal/types"
	"github.com/winnowdb/winnow/internal/vector"
)

// Chunk is what the pages of one column chunk have in common.
type Chunk struct {
	Form     form.Form
	Optional bool
	Codec    format.CompressionCodec
	// Linear, if it is valid, loads every value of the chunk.
	Linear form.Linear
	// Dictionary returns the chunk's dictionary. It is called only for a page that needs it.
	Dictionary func() (*vector.Vector, error)
	// Memory is asked for what decoding takes, before anything is allocated.
	Memory *memory.Reservation
}

// workingBytesPerRow is about what the steps of decoding hold for a row at once.
const workingBytesPerRow = 24

var errHeader = errors.New("a page header is invalid")

// open returns a page's header and what follows it. raw must have encoding.Padding bytes of spare capacity.
func (c *Chunk) open(raw []byte) (header meta.PageHeader, body []byte, err error) {
	n, err := meta.Decode(raw, &header)
	if err != nil {
		return header, nil, err
	}
	values := max(header.Rows(), int(header.Dictionary.V.NumValues))
	if header.CompressedBytes < 0 || int(header.CompressedBytes) > len(raw)-n || header.UncompressedBytes < 0 || values < 0 {
		return header, nil, errHeader
	}
	body = raw[n:][:header.CompressedBytes]
	if crc, ok := header.CRC.Get(); ok && uint32(crc) != crc32.ChecksumIEEE(body) {
		return header, nil, errors.New("a page does not match its checksum")
	}
	return header, body, c.Memory.Grow(int64(header.UncompressedBytes) + int64(values)*workingBytesPerRow)
}

func (c *Chunk) decompress(body []byte, size int) ([]byte, error) {
	if c.Codec == format.Uncompressed {
		return body, nil
	}
	plain := make([]byte, size, size+encoding.Padding)
	return plain, codec.Decompress(c.Codec, plain, body)
}

func (c *Chunk) load(how format.Encoding, data []byte, n int) (*vector.Vector, error) {
	stored, err := encoding.Decode(c.Form, how, data, n, c.Memory.Grow)
	if err != nil {
		return nil, err
	}
	return c.Form.Load(stored)
}

// DecodeDictionary reads a dictionary page, and may keep raw.
func (c *Chunk) DecodeDictionary(raw []byte) (*vector.Vector, error) {
	header, body, err := c.open(raw)
	if err != nil {
		return nil, err
	}
	if header.Type != format.DictionaryPage || header.Dictionary.V.NumValues < 0 {
		return nil, errHeader
	}
	if body, err = c.decompress(body, int(header.UncompressedBytes)); err != nil {
		return nil, err
	}
	return c.load(format.Plain, body, int(header.Dictionary.V.NumValues))
}

// contents is a data page with its levels read.
type contents struct {
	nulls    []bool
	values   int
	encoding format.Encoding
	data     []byte
}

// Decode reads the data page that holds the rows from first up to end, and may keep raw.
func (c *Chunk) Decode(raw []byte, first, end uint32, scratch *Scratch) (*Page, error) {
	header, body, err := c.open(raw)
	if err != nil {
		return nil, err
	}
	if header.Rows() != int(end-first) {
		return nil, errors.New("a page has the wrong number of rows")
	}
	scratch.levels = vector.Resized(scratch.levels, header.Rows())
	split := c.splitV1
	if header.Type == format.DataPageV2 {
		split = c.splitV2
	}
	in, err := split(&header, body, scratch.levels)
	if err != nil {
		return nil, err
	}
	p := &Page{First: first, End: end, nulls: in.nulls}
	switch {
	case in.values > 0 && (in.encoding == format.RLEDictionary || in.encoding == format.PlainDictionary):
		return p, c.decodeCodes(p, in, scratch)
	case in.values > 0 && in.encoding == format.DeltaBinaryPacked && c.Linear.Valid:
		return p, c.decodeDeltas(p, in, scratch)
	}
	loaded, err := c.load(in.encoding, in.data, in.values)
	if err == nil {
		p.hold(loaded)
	}
	return p, err
}

func (c *Chunk) splitV1(header *meta.PageHeader, body []byte, levels []int32) (in contents, err error) {
	in.values, in.encoding = len(levels), header.Data.V.Encoding
	if in.data, err = c.decompress(body, int(header.UncompressedBytes)); err != nil || !c.Optional {
		return in, err
	}
	if header.Data.V.DefinitionEncoding == format.BitPacked {
		in.nulls, in.values, in.data, err = encoding.DecodeBitPackedLevels(in.data, levels)
		return in, err
	}
	if body, in.data, err = encoding.CutPrefixed(in.data); err == nil {
		in.nulls, in.values, err = encoding.DecodeLevels(body, levels)
	}
	return in, err
}

func (c *Chunk) splitV2(header *meta.PageHeader, body []byte, levels []int32) (in contents, err error) {
	h := header.DataV2.V
	start, end := int(h.RepetitionBytes), int(h.RepetitionBytes)+int(h.DefinitionBytes)
	if start < 0 || end < start || end > len(body) || end > int(header.UncompressedBytes) {
		return in, errHeader
	}
	in.values, in.encoding, in.data = len(levels), h.Encoding, body[end:]
	if c.Optional {
		in.nulls, in.values, err = encoding.DecodeLevels(body[start:end], levels)
	}
	if err == nil && (h.Compressed.V || !h.Compressed.Valid) {
		in.data, err = c.decompress(in.data, int(header.UncompressedBytes)-end)
	}
	return in, err
}

func (c *Chunk) decodeCodes(p *Page, in contents, scratch *Scratch) error {
	dictionary, err := c.Dictionary()
	if err != nil {
		return err
	}
	codes := scratch.levels[:in.values]
	if err := encoding.DecodeCodes(codes, in.data); err != nil {
		return err
	}
	var greatest uint32
	for _, code := range codes {
		greatest = max(greatest, uint32(code))
	}
	if int(greatest) >= dictionary.Len() {
		return errors.New("a code lies outside the dictionary")
	}
	// Integers that lie close together are as small without the dictionary, and faster to read.
	if dictionary.Kind == types.Int && dictionary.Len() <= 4*len(codes) {
		if _, span := extent(dictionary.Ints); span <= math.MaxUint16 {
			scratch.words = vector.Resized(scratch.words, len(codes))
			for i, code := range codes {
				scratch.words[i] = dictionary.Ints[code]
			}
			p.hold(&vector.Vector{Type: dictionary.Type, Scale: dictionary.Scale, Ints: scratch.words})
			return nil
		}
	}
	p.shape.ResetLike(dictionary)
	switch p.Dictionary = dictionary; {
	case greatest <= math.MaxUint8:
		p.values = &coded[uint8]{offsets[uint8]{entries: narrowed[uint8](codes, 0, p.nulls)}, dictionary}
	case greatest <= math.MaxUint16:
		p.values = &coded[uint16]{offsets[uint16]{entries: narrowed[uint16](codes, 0, p.nulls)}, dictionary}
	default:
		p.values = &coded[uint32]{offsets[uint32]{entries: narrowed[uint32](codes, 0, p.nulls)}, dictionary}
	}
	return nil
}

// decodeDeltas keeps the encoding if it lets miniblocks be skipped. Scattered values take no more room
// as offsets, where any one of them can be fetched alone.
func (c *Chunk) decodeDeltas(p *Page, in contents, scratch *Scratch) error {
	stream, err := encoding.OpenDelta(in.data, in.values, c.Form.Width, c.Linear.Shift)
	if err != nil {
		return err
	}
	if stream.Skips() {
		p.shape.ResetScaled(c.Form.Type, c.Linear.Scale)
		p.values = newDeltas(stream, in.nulls, in.values)
		return nil
	}
	p.hold(&vector.Vector{Type: c.Form.Type, Scale: c.Linear.Scale, Ints: stream.Decode(0, in.values, &scratch.words)})
	return nil
}

// hold keeps the values of the rows that are not NULL, in the smallest form. It copies integers, and takes over anything else.
func (p *Page) hold(loaded *vector.Vector) {
	p.shape.ResetLike(loaded)
	switch base, span := extent(loaded.Ints); {
	case loaded.Kind == types.Bytes:
		loaded.Spans = spread(loaded.Spans, p.nulls)
		p.values = flat{loaded}
	case loaded.Kind == types.Float:
		loaded.Floats = spread(loaded.Floats, p.nulls)
		p.values = flat{loaded}
	case len(loaded.Ints) == 0:
		p.values = &offsets[uint8]{entries: make([]uint8, len(p.nulls))}
	case span <= math.MaxUint8:
		p.values = &offsets[uint8]{narrowed[uint8](loaded.Ints, base, p.nulls), base}
	case span <= math.MaxUint16:
		p.values = &offsets[uint16]{narrowed[uint16](loaded.Ints, base, p.nulls), base}
	case span <= math.MaxUint32:
		p.values = &offsets[uint32]{narrowed[uint32](loaded.Ints, base, p.nulls), base}
	default:
		loaded.Ints = spread(append([]int64(nil), loaded.Ints...), p.nulls)
		p.values = flat{loaded}
	}
}
