package copyio

import (
	"bytes"
	"errors"
	"io"

	"github.com/winnowdb/winnow/internal/value/vector"
)

// endMarker ends the data before the stream ends.
const endMarker = `\.`

// errUnfinished means that the row goes on past the bytes at hand.
var errUnfinished = errors.New("unfinished row")

// lineFramer finds the rows of the text and CSV formats.
type lineFramer struct {
	format *Format
	// newline is how the first line ended, which is how all must. It is empty until then.
	newline string
	lines   int64
}

func (l *lineFramer) line() int64 { return l.lines + 1 }

func (l *lineFramer) frame(rows []row, data []byte, last bool) ([]row, int, error) {
	for start := 0; ; {
		length, ok := l.plainRow(data[start:])
		var err error
		if !ok {
			length, err = l.anyRow(data[start:], last)
		}
		switch {
		case errors.Is(err, errUnfinished):
			return rows, start, nil
		case err != nil && (length == 0 || !errors.Is(err, io.EOF)):
			return rows, start, err
		case !ok:
			l.lines += int64(bytes.Count(data[start:start+length], []byte{'\n'}))
		}
		l.lines++
		rows = append(rows, row{vector.NewSpan(start, length), l.lines})
		if err != nil {
			return rows, start, err
		}
		start += length + len(l.newline)
	}
}

// plainRow recognizes, with vector instructions, a row that is one line and needs no closer look.
func (l *lineFramer) plainRow(data []byte) (length int, ok bool) {
	if l.newline != "\n" && l.newline != "\r\n" {
		return 0, false
	}
	length = bytes.IndexByte(data, '\n') + 1 - len(l.newline)
	if length < 0 || data[length] != l.newline[0] {
		return 0, false
	}
	line, f := data[:length], l.format
	switch {
	case bytes.IndexByte(line, '\r') >= 0:
		return 0, false
	case !f.csv:
		return length, bytes.IndexByte(line, '\\') < 0
	}
	quotes := bytes.Count(line, []byte{f.quote})
	return length, data[0] != endMarker[0] && (quotes == 0 || quotes%2 == 0 && f.escape == f.quote)
}

// anyRow returns the length of the first row. With io.EOF it is the last, and no row at all if it is empty.
func (l *lineFramer) anyRow(data []byte, last bool) (int, error) {
	var length int
	if l.format.csv {
		length = l.csvRow(data)
	} else {
		length = textRow(data)
	}
	rest := data[length:]
	// An end marker and a two-byte newline are the most that must be seen at once.
	if len(rest) < len(endMarker)+2 && !last {
		return 0, errUnfinished
	}
	rest, marked := bytes.CutPrefix(rest, []byte(endMarker))
	if len(rest) == 0 {
		return length, io.EOF
	}
	if err := l.checkNewline(rest, marked); err != nil || !marked {
		return length, err
	}
	return length, io.EOF
}

// textRow returns where the first line ending or end marker is that no backslash protects.
func textRow(data []byte) int {
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '\n', '\r':
			return i
		case '\\':
			if i+1 < len(data) && data[i+1] == endMarker[1] {
				return i
			}
			i++
		}
	}
	return len(data)
}

// csvRow returns where the first line ending outside quotes is, or zero for a line that is only the end marker.
func (l *lineFramer) csvRow(data []byte) int {
	if rest, ok := bytes.CutPrefix(data, []byte(endMarker)); ok && len(rest) > 0 && (rest[0] == '\n' || rest[0] == '\r') {
		return 0
	}
	quote, escape, quoted := l.format.quote, l.format.escape, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == quote:
			quoted = !quoted
		case !quoted && (c == '\n' || c == '\r'):
			return i
		case quoted && c == escape && i+1 < len(data) && (data[i+1] == quote || data[i+1] == escape):
			i++
		}
	}
	return len(data)
}

// checkNewline demands that data starts with a line ending like the first.
func (l *lineFramer) checkNewline(data []byte, afterMarker bool) error {
	found := string(data[:1])
	if l.newline != "\r" && l.newline != "\n" && bytes.HasPrefix(data, []byte("\r\n")) {
		found = "\r\n"
	}
	if found[0] != '\n' && found[0] != '\r' {
		return badFormat("end-of-copy marker corrupt")
	}
	if l.newline == "" {
		l.newline = found
	}
	name, escaped := "newline", `\n`
	if found == "\r" {
		name, escaped = "carriage return", `\r`
	}
	switch {
	case found == l.newline:
		return nil
	case afterMarker:
		return badFormat("end-of-copy marker does not match previous newline style")
	case l.format.csv:
		return badFormat("unquoted %s found in data", name).WithHint("Use quoted CSV field to represent %s.", name)
	}
	return badFormat("literal %s found in data", name).WithHint(`Use "%s" to represent %s.`, escaped, name)
}
