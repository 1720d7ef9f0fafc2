package copyio

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/winnowdb/winnow/internal/value/vector"
)

// blockRows is how many rows are split before their columns are decoded. Their text stays in the first-level cache.
const blockRows = 128

// block is consecutive plain rows of a chunk: those whose every field is NULL or stands in the text as it is.
// It is the fast way through the usual row. It declines all others, and leaves it to them to word an error.
type block struct {
	format  *Format
	columns int
	// rows holds the rows, and fields their values: blockRows for one column, then for the next.
	rows   []row
	fields []vector.Span
}

// newBlock returns nil if the format makes no row plain.
func newBlock(format *Format, columns int) *block {
	for i := range columns {
		if format.forceNull[i] || format.forceNotNull[i] {
			return nil
		}
	}
	if format.Binary || format.useDefault != nil || format.escape != format.quote || columns == 0 {
		return nil
	}
	return &block{format: format, columns: columns, fields: make([]vector.Span, columns*blockRows)}
}

func (b *block) column(i int) []vector.Span { return b.fields[i*blockRows:][:len(b.rows)] }

// add splits a row of data, and reports whether it was plain.
func (b *block) add(data []byte, r row) bool {
	f := b.format
	special := byte('\\')
	if f.csv {
		special = f.quote
	}
	start, end := r.Offset(), r.Offset()+r.Len()
	for place := len(b.rows); place < len(b.fields); place += blockRows {
		if start > end {
			return false
		}
		stop := indexEitherFrom(data, start, end, f.delimiter, special)
		field := vector.NewSpan(start, stop-start)
		if stop < end && data[stop] == special {
			if field, stop = b.specialField(data, start, end); stop < 0 {
				return false
			}
		} else if stop-start == len(f.null) && string(data[start:stop]) == f.null {
			field = vector.NullSpan
		}
		b.fields[place], start = field, stop+1
	}
	if start <= end {
		return false
	}
	b.rows = append(b.rows, r)
	return true
}

// specialField reads a CSV field that is one pair of quotes, or a NULL spelled with a backslash.
// It returns where the field stops, or -1 for any other.
func (b *block) specialField(data []byte, start, end int) (field vector.Span, stop int) {
	f, text := b.format, data[start:end]
	switch {
	case !f.csv && f.null == `\N` && bytes.HasPrefix(text, []byte(`\N`)):
		field, stop = vector.NullSpan, start+len(f.null)
	case f.csv && text[0] == f.quote && bytes.IndexByte(text[1:], f.quote) >= 0:
		length := bytes.IndexByte(text[1:], f.quote)
		field, stop = vector.NewSpan(start+1, length), start+length+2
	default:
		return 0, -1
	}
	if stop < end && data[stop] != f.delimiter {
		return 0, -1
	}
	return field, stop
}

// indexEitherFrom returns the place of the first a or b from start, or end if none comes before it.
// It tests eight bytes at a time: the lowest byte that is zero is the lowest to borrow in the subtraction.
func indexEitherFrom(data []byte, start, end int, a, b byte) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; start < end && start+8 <= len(data); start += 8 {
		word := binary.LittleEndian.Uint64(data[start:])
		x, y := word^ones*uint64(a), word^ones*uint64(b)
		if found := ((x-ones)&^x | (y-ones)&^y) & tops; found != 0 {
			return min(end, start+bits.TrailingZeros64(found)/8)
		}
	}
	if start >= end {
		return end
	}
	return start + indexEither(data[start:end], a, b)
}
