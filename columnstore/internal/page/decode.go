package page

import (
	"errors"
	"hash/crc32"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/codec"
	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/form"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Chunk is what the pages of one column chunk have in common.
type Chunk struct {
	Form     form.Form
	Optional bool
	// Definition is the greatest definition level of a leaf of a nested column.
	Definition uint8
	Codec      format.CompressionCodec
	// Encodings, unless empty, has those of all data pages. No checksum covers the header in which a page names its own.
	Encodings Encodings
	// Dictionary returns the chunk's dictionary. It is called only for a page that needs it.
	Dictionary func() (*vector.Vector, error)
	// Memory is asked for what decoding takes, before anything is allocated.
	Memory *memory.Reservation
}

// Encodings is a set.
type Encodings uint32

// With returns the set with one more.
func (e Encodings) With(how format.Encoding) Encodings { return e | 1<<min(uint32(how), 31) }

// workingBytesPerRow is about what the steps of decoding hold for a row at once.
const workingBytesPerRow = 24

var errHeader = errors.New("a page header is invalid")

// open returns a page's header and what follows it. raw must have encoding.Padding bytes of spare capacity.
func (c *Chunk) open(raw []byte) (header meta.PageHeader, body []byte, err error) {
	n, err := meta.Decode(raw, &header, nil)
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

// decompress returns memory of its own if the values will refer to it, and otherwise scratch space or body itself.
func (c *Chunk) decompress(body []byte, size int, how format.Encoding, compressed bool, scratch *Scratch) ([]byte, error) {
	kept := c.Form.IsBytes() && !encoding.IsCoded(how)
	if !compressed || c.Codec == format.Uncompressed {
		if kept {
			body = encoding.Copy(scratch.loan, body, encoding.Padding)
		}
		return body, nil
	}
	if !codec.MayExpand(c.Codec, len(body), size) {
		return nil, errHeader
	}
	var buffer []byte
	if kept {
		buffer = encoding.Take[byte](scratch.loan, size+encoding.Padding)
	} else {
		scratch.plain = vector.Resized(scratch.plain[:0], size+encoding.Padding)
		buffer = scratch.plain
	}
	return buffer[:size], codec.Decompress(c.Codec, buffer[:size], body)
}

func (c *Chunk) load(how format.Encoding, data []byte, n int, loan *encoding.Loan) (*vector.Vector, error) {
	stored, err := encoding.Decode(c.Form, how, data, n, c.Memory.Grow, loan)
	if err != nil {
		return nil, err
	}
	return c.Form.Load(stored)
}

// DecodeDictionary reads a dictionary page.
func (c *Chunk) DecodeDictionary(raw []byte) (*vector.Vector, error) {
	header, body, err := c.open(raw)
	if err != nil {
		return nil, err
	}
	if header.Type != format.DictionaryPage || header.Dictionary.V.NumValues < 0 {
		return nil, errHeader
	}
	if body, err = c.decompress(body, int(header.UncompressedBytes), format.Plain, true, &Scratch{}); err != nil {
		return nil, err
	}
	return c.load(format.Plain, body, int(header.Dictionary.V.NumValues), nil)
}

// contents is a data page with its levels read.
type contents struct {
	nulls    []bool
	values   int
	encoding format.Encoding
	data     []byte
}

// DecodeOnLoan is Decode for a page that is used only until the loan, unless nil, is returned.
func (c *Chunk) DecodeOnLoan(raw []byte, first, end uint32, scratch *Scratch, loan *encoding.Loan) (*Page, error) {
	scratch.loan = loan
	defer func() { scratch.loan = nil }()
	return c.Decode(raw, first, end, scratch)
}

// Decode reads the data page that holds the rows from first up to end. It keeps no reference to raw.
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
	if c.Definition > 1 {
		split = c.splitField
	} else if header.Type == format.DataPageV2 {
		split = c.splitV2
	}
	in, err := split(&header, body, scratch)
	if err != nil {
		return nil, err
	}
	if c.Encodings != 0 && c.Encodings.With(in.encoding) != c.Encodings {
		return nil, errHeader
	}
	p := &Page{First: first, End: end, nulls: in.nulls, loan: scratch.loan}
	switch linear, isLinear := c.Form.Linear(); {
	case in.values > 0 && encoding.IsCoded(in.encoding):
		return p, c.decodeCodes(p, in, scratch)
	case c.Form.MarksNull && !c.Optional:
		return p, c.decodeMarked(p, in)
	case in.values > 0 && in.encoding == format.DeltaBinaryPacked && isLinear:
		if done, err := c.decodeDeltas(p, in, linear, scratch); done || err != nil {
			return p, err
		}
	case in.values > 0 && in.encoding == format.Plain:
		if isLinear && c.decodePlainIntegers(p, in, linear, scratch) || c.decodePlainDoubles(p, in) {
			return p, nil
		}
	}
	loaded, err := c.load(in.encoding, in.data, in.values, p.loan)
	if err == nil {
		p.hold(loaded)
	}
	return p, err
}

func (c *Chunk) splitV1(header *meta.PageHeader, body []byte, scratch *Scratch) (in contents, err error) {
	levels := scratch.levels
	in.values, in.encoding = len(levels), header.Data.V.Encoding
	if in.data, err = c.decompress(body, int(header.UncompressedBytes), in.encoding, true, scratch); err != nil || !c.Optional {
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

func (c *Chunk) splitV2(header *meta.PageHeader, body []byte, scratch *Scratch) (in contents, err error) {
	h, levels := header.DataV2.V, scratch.levels
	start, end := int(h.RepetitionBytes), int(h.RepetitionBytes)+int(h.DefinitionBytes)
	if start < 0 || end < start || end > len(body) || end > int(header.UncompressedBytes) {
		return in, errHeader
	}
	in.values, in.encoding, in.data = len(levels), h.Encoding, body[end:]
	if c.Optional {
		in.nulls, in.values, err = encoding.DecodeLevels(body[start:end], levels)
	}
	if err == nil {
		in.data, err = c.decompress(in.data, int(header.UncompressedBytes)-end, in.encoding, h.Compressed.V || !h.Compressed.Valid, scratch)
	}
	return in, err
}

// decodeMarked reads a column without levels, in which a stored value stands for NULL.
func (c *Chunk) decodeMarked(p *Page, in contents) error {
	stored, err := encoding.Decode(c.Form, in.encoding, in.data, in.values, c.Memory.Grow, p.loan)
	if err != nil {
		return err
	}
	if isMark := func(word int64) bool { return word == math.MinInt64 }; slices.ContainsFunc(stored.Ints, isMark) {
		p.nulls = make([]bool, in.values)
		for row, word := range stored.Ints {
			p.nulls[row] = isMark(word)
		}
		stored.Ints = slices.DeleteFunc(stored.Ints, isMark)
	}
	loaded, err := c.Form.Load(stored)
	if err == nil {
		p.hold(loaded)
	}
	return err
}

// hold keeps the values of the rows that are not NULL, in the smallest form. It copies integers, and takes over anything else.
func (p *Page) hold(loaded *vector.Vector) {
	switch p.shape.ResetLike(loaded); {
	case loaded.Kind == types.Bytes:
		loaded.Spans = spread(loaded.Spans, p.nulls)
		p.values = flat{loaded}
	case loaded.Kind == types.Float:
		loaded.Floats = spread(loaded.Floats, p.nulls)
		p.values = flat{loaded}
	case len(loaded.Ints) == 0:
		p.values = &offsets[uint8]{entries: make([]uint8, len(p.nulls))}
	default:
		least, greatest := simd.Extent(loaded.Ints)
		holdIntegers(p, loaded.Ints, least, greatest, 0)
	}
}
