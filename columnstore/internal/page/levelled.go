package page

import (
	"bytes"

	"github.com/parquet-go/parquet-go/format"

	"github.com/winnowdb/winnow/columnstore/internal/encoding"
	"github.com/winnowdb/winnow/columnstore/internal/meta"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Levels is a repetition level and a definition level.
type Levels struct {
	Repetition, Definition uint8
}

// Entries is a stretch of a leaf of a nested column.
type Entries struct {
	Repetitions, Definitions []uint8
	// Values has one for each entry of the greatest definition level, from FirstValue on.
	Values     *vector.Vector
	FirstValue int
}

// Levelled is a page of a leaf of a nested column. Its first entries may belong to a row of the page before.
type Levelled struct {
	all Entries
	// marks has the place of each row that begins in the page, and then that of its end.
	marks []mark
}

type mark struct{ entry, value uint32 }

// Rows returns how many rows begin in the page.
func (l *Levelled) Rows() int { return len(l.marks) - 1 }

// Continues reports whether the page begins within a row.
func (l *Levelled) Continues() bool { return l.marks[0].entry > 0 }

// Size returns the bytes of memory held, apart from the dictionary.
func (l *Levelled) Size() int64 {
	const overhead = 512
	return overhead + int64(2*len(l.all.Definitions)+8*cap(l.marks)) + l.all.Values.Size()
}

// Between returns the entries of the rows from up to to, counted from the first that begins in the page.
func (l *Levelled) Between(from, to int) Entries {
	start, end := mark{}, l.marks[min(to, l.Rows())]
	if from >= 0 {
		start = l.marks[from]
	}
	return Entries{l.all.Repetitions[start.entry:end.entry], l.all.Definitions[start.entry:end.entry], l.all.Values, int(start.value)}
}

// CountRows returns how many rows begin in a data page, and whether it begins within one.
func (c *Chunk) CountRows(raw []byte, greatest Levels, scratch *Scratch) (rows int, continues bool, err error) {
	entries, _, err := c.openLevelled(raw, greatest, scratch)
	levels := entries.Repetitions
	return bytes.Count(levels, []byte{0}), len(levels) > 0 && levels[0] > 0, err
}

// DecodeLevelled reads a data page of a leaf with the given greatest levels. It keeps no reference to raw.
func (c *Chunk) DecodeLevelled(raw []byte, greatest Levels, scratch *Scratch) (*Levelled, error) {
	entries, in, err := c.openLevelled(raw, greatest, scratch)
	if err != nil {
		return nil, err
	}
	l := &Levelled{all: entries, marks: make([]mark, 0, bytes.Count(entries.Repetitions, []byte{0})+1)}
	for i, level := range entries.Definitions {
		if entries.Repetitions[i] == 0 {
			l.marks = append(l.marks, mark{uint32(i), uint32(in.values)})
		}
		in.values += int(types.BoolInt(level == greatest.Definition))
	}
	l.marks = append(l.marks, mark{uint32(len(entries.Definitions)), uint32(in.values)})
	switch {
	case in.values == 0:
		l.all.Values = &vector.Vector{}
	case c.Form.Untyped || c.Encodings != 0 && c.Encodings.With(in.encoding) != c.Encodings:
		return nil, errHeader
	case encoding.IsCoded(in.encoding):
		l.all.Values, err = c.lookUp(in, scratch)
	default:
		l.all.Values, err = c.load(in.encoding, in.data, in.values, nil)
	}
	return l, err
}

func (c *Chunk) openLevelled(raw []byte, greatest Levels, scratch *Scratch) (entries Entries, in contents, err error) {
	header, body, err := c.open(raw)
	if err != nil {
		return entries, in, err
	}
	if header.Rows() < 0 {
		return entries, in, errHeader
	}
	scratch.levels = vector.Resized(scratch.levels, header.Rows())
	return c.splitLevelled(&header, body, greatest, scratch)
}

// splitField reads the levels of a scalar within structs, which is NULL wherever one of those is.
func (c *Chunk) splitField(header *meta.PageHeader, body []byte, scratch *Scratch) (contents, error) {
	entries, in, err := c.splitLevelled(header, body, Levels{Definition: c.Definition}, scratch)
	if in.values = bytes.Count(entries.Definitions, []byte{c.Definition}); in.values < len(entries.Definitions) {
		in.nulls = make([]bool, len(entries.Definitions))
		for row, level := range entries.Definitions {
			in.nulls[row] = level < c.Definition
		}
	}
	return in, err
}

// splitLevelled reads as many levels as scratch.levels has entries.
func (c *Chunk) splitLevelled(header *meta.PageHeader, body []byte, greatest Levels, scratch *Scratch) (entries Entries, in contents, err error) {
	size, levels := int(header.UncompressedBytes), scratch.levels
	if header.Type != format.DataPageV2 {
		h := header.Data.V
		in.encoding = h.Encoding
		if in.data, err = c.decompress(body, size, in.encoding, true, scratch); err == nil {
			entries.Repetitions, in.data, err = encoding.CutNestedLevels(in.data, h.RepetitionEncoding, greatest.Repetition, levels)
		}
		if err == nil {
			entries.Definitions, in.data, err = encoding.CutNestedLevels(in.data, h.DefinitionEncoding, greatest.Definition, levels)
		}
		return entries, in, err
	}
	h := header.DataV2.V
	start, end := int(h.RepetitionBytes), int(h.RepetitionBytes)+int(h.DefinitionBytes)
	if in.encoding = h.Encoding; start < 0 || end < start || end > len(body) || end > size {
		return entries, in, errHeader
	}
	if entries.Repetitions, err = encoding.DecodeNestedLevels(body[:start], greatest.Repetition, levels); err == nil {
		entries.Definitions, err = encoding.DecodeNestedLevels(body[start:end], greatest.Definition, levels)
	}
	if err == nil {
		in.data, err = c.decompress(body[end:], size-end, in.encoding, h.Compressed.V || !h.Compressed.Valid, scratch)
	}
	return entries, in, err
}

// lookUp returns the values that a page's codes stand for. They borrow the dictionary's bytes.
func (c *Chunk) lookUp(in contents, scratch *Scratch) (*vector.Vector, error) {
	dictionary, err := c.Dictionary()
	if err != nil {
		return nil, err
	}
	codes := scratch.levels[:in.values]
	if err := encoding.DecodeCodes(codes, in.data); err != nil {
		return nil, err
	}
	scratch.matches = vector.Resized(scratch.matches, len(codes))
	for i, code := range codes {
		if scratch.matches[i] = uint32(code); uint32(code) >= uint32(dictionary.Len()) {
			return nil, errCode
		}
	}
	values := &vector.Vector{}
	values.Gather(dictionary, scratch.matches)
	return values, nil
}

// Of returns a page of the given values, which start at a row. It takes them over.
func Of(first uint32, values *vector.Vector) *Page {
	p := &Page{First: first, End: first + uint32(values.Len()), values: flat{values}}
	if p.shape.ResetLike(values); values.HasNulls() {
		p.nulls, values.Nulls = values.Nulls, nil
	}
	return p
}
