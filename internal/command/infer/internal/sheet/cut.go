package sheet

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

const (
	// BlockBytes is the usual size of a block: enough to make its lock cheap, and small enough to stay in cache.
	BlockBytes = 256 << 10
	// tailBytes is the least that the last block holds, so that a footer is seen whole.
	tailBytes = 16 << 10
	// MaxRecordBytes bounds a record, and so what a quote that never closes can make the reader hold.
	MaxRecordBytes = 128 << 20
)

// Cutter cuts a stream into blocks of whole records.
type Cutter struct {
	dialect *Dialect
	input   io.Reader
	line    int64
	// rest has been read, and not yet given.
	rest []byte
	done bool
}

// Cut fills an empty block's data, and reports whether there was any left.
func (c *Cutter) Cut(b *Block) (bool, error) {
	if c.done {
		return false, nil
	}
	b.Data, b.Line = append(b.Data, c.rest...), c.line
	for size := BlockBytes; size <= MaxRecordBytes; size *= 2 {
		if size > BlockBytes {
			// One long row may be all fields.
			if err := b.Reserve(size + fieldBytes*bytes.Count(b.Data, []byte(c.dialect.Delimiter))); err != nil {
				return false, err
			}
		}
		if err := c.fill(b, size+tailBytes); errors.Is(err, io.EOF) {
			b.Last, c.done = true, true
			return true, nil
		} else if err != nil {
			return false, err
		}
		if end := c.dialect.lastRecordEnd(b.Data, size); end > 0 {
			b.Data, c.rest = b.Data[:end], append(c.rest[:0], b.Data[end:]...)
			c.line += c.dialect.countLines(b.Data)
			return true, nil
		}
	}
	return false, pgerr.New(pgerr.ProgramLimitExceeded,
		"the row on line %d is longer than %d MB; if it opens a quote that is an ordinary character, pass --no-quotes", c.line, MaxRecordBytes>>20)
}

// fill differs from io.ReadFull in that a compressed stream's unexpected end stays an error of its own.
func (c *Cutter) fill(b *Block, size int) (err error) {
	for len(b.Data) < size && err == nil {
		b.Data = slices.Grow(b.Data, min(size-len(b.Data), max(len(b.Data), tailBytes)))
		var n int
		n, err = c.input.Read(b.Data[len(b.Data):min(size, cap(b.Data))])
		b.Data = b.Data[:len(b.Data)+n]
	}
	return err
}

// lastRecordEnd returns where the last record to end before limit does, or 0. It goes from quote to quote.
func (d *Dialect) lastRecordEnd(text []byte, limit int) (end int) {
	for at := 0; at < limit; {
		opening := d.nextOpening(text[:limit], at)
		for stop := opening; stop-at > 0; {
			found := bytes.LastIndexByte(text[at:stop], '\n')
			if d.returns {
				found = max(found, bytes.LastIndexByte(text[at:stop], '\r'))
			}
			if stop = at + found; found >= 0 && !d.isEscaped(text, stop) {
				end = afterLineEnd(text, stop)
				break
			}
		}
		if opening == limit {
			break
		}
		closing, _ := d.closingQuote(text, opening+1)
		if closing < 0 {
			break
		}
		at = closing + 1
	}
	return end
}

// nextOpening returns the place of the first quote from at on that starts a field, or the end of text.
func (d *Dialect) nextOpening(text []byte, at int) int {
	for ; !d.NoQuotes; at++ {
		next := bytes.IndexByte(text[at:], '"')
		if next < 0 {
			break
		}
		at += next
		start := at
		for start > 0 && text[start-1] == ' ' && d.Delimiter != " " {
			start--
		}
		before := start - len(d.Delimiter)
		if start == 0 || before >= 0 && d.delimits(text, before) && !d.isEscaped(text, before) ||
			(text[start-1] == '\n' || text[start-1] == d.otherLineEnd()) && !d.isEscaped(text, start-1) {
			return at
		}
	}
	return len(text)
}

// CheckText refuses a block whose data cannot be stored as text. With decoded set, so is what a decoder could not read.
func (d *Dialect) CheckText(b *Block, decoded bool) error {
	text := b.Data
	if at := bytes.IndexByte(text, 0); at >= 0 {
		return pgerr.New(pgerr.CharacterNotInRepertoire,
			"line %d has a NUL byte, which text cannot hold; if the file is UTF-16 without a byte-order mark, pass --encoding utf-16le", b.Line+d.countLines(text[:at]))
	}
	if utf8.Valid(text) && !(decoded && bytes.Contains(text, []byte("\ufffd"))) {
		return nil
	}
	at, encoding := 0, "UTF-8"
	for r, size := utf8.DecodeRune(text); r != utf8.RuneError || size > 1 && !decoded; r, size = utf8.DecodeRune(text[at:]) {
		at += size
	}
	if decoded {
		encoding = "in the encoding given"
	}
	from := max(at-20, bytes.LastIndexAny(text[:at], "\r\n")+1)
	return pgerr.New(pgerr.CharacterNotInRepertoire, "line %d is not %s, at %.40q; name the file's encoding, as in --encoding windows-1252",
		b.Line+d.countLines(text[:at]), encoding, text[from:indexAny(text, at, '\r', '\n')])
}

// CheckHead is CheckText for the first lines of a file, before its dialect is known.
func CheckHead(head []byte, decoded bool) error {
	return (&Dialect{returns: true}).CheckText(&Block{Data: head, Line: 1}, decoded)
}
