package sheet

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

const (
	// HeadBytes is how much of a file its layout is judged from.
	HeadBytes = 1 << 20
	// maxHeadLines bounds the records that are looked at, apart from comments.
	maxHeadLines = 1000
)

// Options settles what would otherwise be inferred.
type Options struct {
	// Delimiter is 0 if it is not known. HeaderLine counts from 1, and is 0 if it is not known.
	Delimiter  rune
	HeaderLine int
	NoHeader   bool
	// RowNames says that the header has no field for the first column, as R writes it.
	RowNames bool
	// NoQuotes makes quotes ordinary characters. Quotes says that they mean what they do to COPY, however the file looks.
	NoQuotes, Quotes bool
	Backslash        bool
	// SkipRows is how many of the first rows to leave out, and SkipFooter of the last. Nil refuses what looks like units or a total.
	SkipRows, SkipFooter *int
	// PadRows lets a row have too few fields. KeepEmptyRows keeps a row of delimiters alone.
	PadRows, KeepEmptyRows bool
	// Nulls are values that mean NULL in every column.
	Nulls []string
}

// Layout is where a file's table is.
type Layout struct {
	Options Options
	Dialect
	// Header has the heading of each column, which may be empty. QuotedHeader says that they were all in quotes, needed or not.
	Header       []string
	QuotedHeader bool
	// Title holds the lines before the header, which are not loaded.
	Title []string

	// named is how many fields a row needs: up to the last heading.
	named int
	// The rows start on firstLine, which in text is at firstByte, and end before endLine unless that is 0.
	firstLine, firstByte, endLine int64
}

// Find judges the layout of a text file from its start, which is all of it unless more is set.
func Find(head []byte, more bool, options Options) (*Layout, error) {
	l := &Layout{Options: options, Dialect: Dialect{NoQuotes: options.NoQuotes, Backslash: options.Backslash}}
	l.returns = endsLinesWithReturn(head, options.NoQuotes)
	start, line := 0, int64(1)
	declared, isDeclared := declaredDelimiter(head)
	for start < len(head) && (line < int64(options.HeaderLine) || line == 1 && isDeclared) {
		start, line = afterLineEnd(head, indexAny(head, start, l.otherLineEnd(), '\n')), line+1
	}
	read := func(delimiter string) []headLine {
		l.Delimiter = delimiter
		return l.headLines(head, start, line, more)
	}
	var lines []headLine
	switch {
	case options.Delimiter != 0:
		lines = read(string(options.Delimiter))
	case isDeclared:
		lines = read(declared)
	default:
		lines = read(findDelimiter(read))
	}
	if len(lines) == 0 && more {
		return nil, Refuse("no whole line of text is in the first %d bytes, where the header must be; see --no-quotes and --header", HeadBytes)
	}
	return l, l.find(lines, more)
}

// FindInSheet judges the layout of a worksheet, whose records may be short.
func FindInSheet(b *Block, options Options) (*Layout, error) {
	options.PadRows = true
	l := &Layout{Options: options}
	var lines []headLine
	width, previous := 0, int64(0)
	for i := range b.Records {
		r := &b.Records[i]
		if width = max(width, int(r.Count)); len(lines) < maxHeadLines && r.Line >= int64(options.HeaderLine) && !b.isBlank(r) {
			own := newHeadLine(b, r)
			own.afterBlank, own.nextLine, previous = r.Line > previous+1, r.Line+1, r.Line
			lines = append(lines, own)
		}
	}
	for i := range lines {
		lines[i].fields = append(lines[i].fields, make([]string, width-len(lines[i].fields))...)
	}
	return l, l.find(lines, len(lines) == maxHeadLines)
}

// SkipHead reads a file up to its first row.
func (l *Layout) SkipHead(text io.Reader) error {
	_, err := io.CopyN(io.Discard, text, l.firstByte)
	return err
}

// Cutter returns the cutter of the text from the first row on.
func (l *Layout) Cutter(text io.Reader) *Cutter {
	return &Cutter{dialect: &l.Dialect, input: text, line: l.firstLine}
}

// endsLinesWithReturn goes by the first line end that is outside quotes.
func endsLinesWithReturn(head []byte, noQuotes bool) bool {
	quoted := false
	for i, c := range head {
		if quoted = quoted != (c == '"' && !noQuotes); !quoted && (c == '\r' || c == '\n') {
			return c == '\r' && afterLineEnd(head, i) == i+1
		}
	}
	return !bytes.Contains(head, []byte("\n"))
}

// declaredDelimiter reads Excel's first line "sep=;".
func declaredDelimiter(head []byte) (string, bool) {
	first := strings.Trim(string(head[:min(16, indexAny(head, 0, '\r', '\n'))]), `"`)
	delimiter, ok := strings.CutPrefix(first, "sep=")
	return delimiter, ok && len(delimiter) == 1 && delimiter != `"`
}

// headLines returns the first records from a place on that are not blank.
func (l *Layout) headLines(head []byte, at int, line int64, more bool) (lines []headLine) {
	b, afterBlank := &Block{Data: slices.Clip(head)}, false
	for counted := 0; at < len(head) && counted < maxHeadLines; {
		start := at
		b.Fields, b.Records = b.Fields[:0], b.Records[:0]
		at, line = l.splitRecord(b, head, at, line)
		r := &b.Records[0]
		if more && (at == len(head) || r.flaw == unclosed && len(lines) > 0) {
			break // it may have been cut short
		}
		if b.filled(b.Fields) == 0 || !l.Options.NoHeader && l.isRule(b, r, int(r.Count)) {
			afterBlank = afterBlank || b.filled(b.Fields) == 0
			continue
		}
		own := newHeadLine(b, r)
		own.afterBlank, own.start, own.end, own.nextLine, afterBlank = afterBlank, start, at, line, false
		if lines = append(lines, own); !own.comment {
			counted++
		}
	}
	return lines
}

// findDelimiter picks the one that cuts the most neighbouring lines alike. Commas also occur in numbers and in prose, so they
// lose a tie. One that the first line lacks must cut a good part of the lines below it.
func findDelimiter(read func(delimiter string) []headLine) string {
	const leastShare = 8
	best, most := ",", 0
	for _, delimiter := range []string{"\t", ";", "|", ",", " "} {
		lines := read(delimiter)
		if len(lines) == 0 {
			continue
		}
		// Spaces separate only what R writes by default: headings that are all in quotes.
		if delimiter == " " && (most > 0 || !lines[0].quoted) {
			break
		}
		if top := slices.IndexFunc(lines, func(l headLine) bool { return !l.comment }); top > 0 {
			lines = lines[top-1:]
		}
		score, from := 0, 0
		for i, own := range lines {
			if len(own.fields) < 2 {
				continue
			}
			if i == 0 && !own.prose {
				score++
			} else if i > 0 && (len(own.fields) == len(lines[i-1].fields) || len(lines[i-1].fields) > 1 && max(own.flaw, lines[i-1].flaw) != sound) {
				if score += 2; score == 2 {
					from = i
				}
			}
		}
		if score > most && (from == 0 || score/2*leastShare >= len(lines)-from) {
			best, most = delimiter, score
		}
	}
	return best
}
