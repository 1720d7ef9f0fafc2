package copyio

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/value/types"
)

type fieldKind uint8

const (
	valueField fieldKind = iota
	nullField
	defaultField
)

// field is one value of a row, with its quotes or escapes resolved.
type field struct {
	data []byte
	kind fieldKind
}

// splitter cuts rows into fields, which are valid until the next row.
type splitter struct {
	format *Format
	fields []field
	// scratch holds the fields that differ from their text in the row.
	scratch []byte
}

// split returns the fields of a row. It stops at one more than limit, which is enough to refuse the row.
func (s *splitter) split(line []byte, limit int) ([]field, error) {
	f := s.format
	if f.Binary {
		return s.splitBinary(line), nil
	}
	special := byte('\\')
	if f.csv {
		special = f.quote
	}
	s.fields, s.scratch = s.fields[:0], slices.Grow(s.scratch[:0], len(line))
	for start := 0; start <= len(line) && len(s.fields) <= limit; {
		end := start + indexEither(line[start:], f.delimiter, special)
		next := field{data: line[start:end]}
		var length int
		var err error
		switch {
		case end == len(line) || line[end] == f.delimiter:
			next.kind, length = f.marker(next.data), end-start
		case f.csv:
			next, length, err = s.unquote(line[start:])
		default:
			next, length, err = s.unescape(line[start:])
		}
		if err != nil {
			return nil, err
		}
		s.fields = append(s.fields, next)
		start += length + 1
	}
	return s.fields, nil
}

// indexEither returns the place of the first a or b, or else the length.
func indexEither(data []byte, a, b byte) int {
	for i, c := range data {
		if c == a || c == b {
			return i
		}
	}
	return len(data)
}

// marker says what a field stands for, given its raw text.
func (f *Format) marker(raw []byte) fieldKind {
	switch {
	case string(raw) == f.null:
		return nullField
	case f.useDefault != nil && string(raw) == *f.useDefault:
		return defaultField
	}
	return valueField
}

// unquote reads a CSV field that has a quote in it, and so is never a marker. Quotes may open and close anywhere.
func (s *splitter) unquote(text []byte) (_ field, length int, _ error) {
	f, start := s.format, len(s.scratch)
	for i := 0; ; {
		run := indexEither(text[i:], f.delimiter, f.quote)
		s.scratch = append(s.scratch, text[i:i+run]...)
		if i += run; i == len(text) || text[i] == f.delimiter {
			return field{data: s.scratch[start:]}, i, nil
		}
		for i++; ; i++ {
			run := indexEither(text[i:], f.quote, f.escape)
			s.scratch = append(s.scratch, text[i:i+run]...)
			if i += run; i == len(text) {
				return field{}, 0, badFormat("unterminated CSV quoted field")
			}
			if text[i] == f.escape && i+1 < len(text) && (text[i+1] == f.quote || text[i+1] == f.escape) {
				i++
			} else if text[i] == f.quote {
				break
			}
			s.scratch = append(s.scratch, text[i])
		}
		i++
	}
}

// unescape reads a text field that has a backslash in it. Markers are matched before escapes are resolved.
func (s *splitter) unescape(text []byte) (_ field, length int, _ error) {
	start := len(s.scratch)
	for length < len(text) && text[length] != s.format.delimiter {
		c, size := text[length], 1
		if c == '\\' {
			if length++; length == len(text) {
				break
			}
			c, size = escaped(text[length:])
		}
		s.scratch = append(s.scratch, c)
		length += size
	}
	next := field{data: s.scratch[start:], kind: s.format.marker(text[:length])}
	if next.kind != valueField {
		return next, length, nil
	}
	return next, length, types.CheckUTF8(next.data)
}

// The control characters that have an escape of their own, and the letter of each.
const (
	controlCharacters = "\b\f\n\r\t\v"
	controlLetters    = "bfnrtv"
)

// escaped returns the byte that the text after a backslash stands for, and how much of the text that takes.
func escaped(text []byte) (c byte, size int) {
	if c, size = leadingNumber(text, 8, 3); size > 0 {
		return c, size
	}
	if c, size = leadingNumber(text[1:], 16, 2); text[0] == 'x' && size > 0 {
		return c, size + 1
	}
	if i := strings.IndexByte(controlLetters, text[0]); i >= 0 {
		return controlCharacters[i], 1
	}
	return text[0], 1
}

// leadingNumber reads up to most digits, and returns the low byte of their value.
func leadingNumber(text []byte, base, most int) (value byte, digits int) {
	for _, c := range text[:min(most, len(text))] {
		digit := max(strings.IndexByte("0123456789abcdef"[:base], c), strings.IndexByte("0123456789ABCDEF"[:base], c))
		if digit < 0 {
			break
		}
		value, digits = value*byte(base)+byte(digit), digits+1
	}
	return value, digits
}
