package sheet

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"
)

// Dialect says how text is cut into records and fields.
//
// A quote is special only at the start of a field, after any spaces. It must then close where the field ends.
type Dialect struct {
	Delimiter string
	NoQuotes  bool
	// Backslash makes that character escape the next, as in the dumps of PostgreSQL and MySQL.
	Backslash bool
	// returns is set if a carriage return alone ends a line, and spaced if a space belongs to each delimiter.
	returns, spaced bool
}

// flaw is what is wrong with a record's quotes. A record with one is the rest of its first line, as a last field.
type flaw uint8

const (
	sound flaw = iota
	unclosed
	closedEarly
	closedByEscape
)

func (f flaw) at(line int64) error {
	const flag = "if quotes are ordinary characters in this file, pass --no-quotes"
	switch f {
	case unclosed:
		return Refuse("line %d opens a quote that is never closed; %s", line, flag)
	case closedByEscape:
		return Refuse(`line %d has \" within quotes; if a backslash escapes the next character in this file, pass --backslash`, line)
	}
	return Refuse("line %d opens a quote that closes before its field ends; %s", line, flag)
}

// otherLineEnd returns the byte that ends a line as a line feed does.
func (d *Dialect) otherLineEnd() byte {
	if d.returns {
		return '\r'
	}
	return '\n'
}

func (d *Dialect) countLines(text []byte) int64 {
	lines := bytes.Count(text, []byte("\n"))
	if d.returns {
		lines += bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
	}
	return int64(lines)
}

// afterLineEnd returns where the next line starts, given where one ends.
func afterLineEnd(text []byte, at int) int {
	if at+1 < len(text) && text[at] == '\r' && text[at+1] == '\n' {
		return at + 2
	}
	return min(at+1, len(text))
}

// indexAny returns the place of the first a, b or line feed from at on, or the end of text.
// It tests eight bytes at a time: the lowest byte that is zero is the lowest to borrow in the subtraction.
func indexAny(text []byte, at int, a, b byte) int {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	as, bs := ones*uint64(a), ones*uint64(b)
	for ; at+8 <= len(text); at += 8 {
		word := binary.LittleEndian.Uint64(text[at:])
		x, y, z := word^as, word^bs, word^ones*'\n'
		if found := ((x-ones)&^x | (y-ones)&^y | (z-ones)&^z) & tops; found != 0 {
			return at + bits.TrailingZeros64(found)/8
		}
	}
	for at < len(text) && text[at] != a && text[at] != b && text[at] != '\n' {
		at++
	}
	return at
}

func (d *Dialect) delimits(text []byte, at int) bool {
	return at < len(text) && text[at] == d.Delimiter[0] && (len(d.Delimiter) == 1 || bytes.HasPrefix(text[at:], []byte(d.Delimiter)))
}

// isEscaped reports whether an odd number of backslashes come before a place.
func (d *Dialect) isEscaped(text []byte, at int) bool {
	return d.Backslash && (at-len(bytes.TrimRight(text[:at], `\`)))%2 == 1
}

func (d *Dialect) skipSpaces(text []byte, at int) int {
	for at < len(text) && text[at] == ' ' && d.Delimiter != " " {
		at++
	}
	return at
}

// closingQuote returns the place of the quote that ends a value, or -1, and whether any was doubled before it.
func (d *Dialect) closingQuote(text []byte, at int) (end int, doubled bool) {
	for {
		next := bytes.IndexByte(text[at:], '"')
		switch at += next; {
		case next < 0:
			return -1, doubled
		case d.isEscaped(text, at):
			at++
		case at+1 < len(text) && text[at+1] == '"':
			at, doubled = at+2, true
		default:
			return at, doubled
		}
	}
}

// Split makes records of all a block's data.
func (d *Dialect) Split(b *Block) {
	text := b.Data
	for at, line := 0, b.Line; at < len(text); {
		at, line = d.splitRecord(b, text, at, line)
	}
	r := &b.Remarks
	r.StrayQuotes = bytes.Count(text, []byte(`"`)) > r.quotes
	returns, feeds := bytes.Count(text, []byte("\r")), bytes.Count(text, []byte("\n"))
	r.bareFeeds, r.pairedFeeds = feeds > returns, returns > 0
	r.loose = r.loose || r.StrayQuotes || returns > 0 && returns != bytes.Count(text, []byte("\r\n")) || bytes.Contains(text, []byte(`\.`))
}

// splitRecord adds the record that starts at a place in text, and returns the place and the line of the next.
func (d *Dialect) splitRecord(b *Block, text []byte, start int, line int64) (int, int64) {
	delimiter, lineEnd, unusual := d.Delimiter[0], d.otherLineEnd(), d.Backslash || len(d.Delimiter) > 1
	first, at, lines, fields := len(b.Fields), start, int64(1), b.Fields
	var flawed flaw
	var spaces int32
	for {
		opening := at
		if at < len(text) && text[at] == ' ' {
			if at > start {
				spaces++
			}
			if opening = d.skipSpaces(text, at); d.spaced {
				at = opening
			}
		}
		var f Field
		switch {
		case opening < len(text) && text[opening] == '"' && !d.NoQuotes:
			var breaks int64
			padded := opening > at
			f, at, breaks, flawed = d.quoted(b, text, opening)
			lines, b.Remarks.loose = lines+breaks, b.Remarks.loose || padded
		case unusual:
			end := d.bareEnd(text, at)
			lines += d.countLines(text[at:end])
			f, at = d.unescaped(b, text, at, end), end
		default:
			end := indexAny(text, at, delimiter, lineEnd)
			f, at = Field{uint32(at), uint32(end), Bare}, end
		}
		if fields = append(fields, f); at == len(text) || text[at] != delimiter {
			break
		}
		at += len(d.Delimiter)
	}
	if last := &fields[len(fields)-1]; last.Kind == Bare && int(last.End) == at && last.End > last.Start && text[at-1] == '\r' {
		last.End--
	}
	b.Fields = fields
	b.Records = append(b.Records, Record{line, int32(first), int32(len(fields) - first), spaces, flawed})
	if lines > 1 && !d.Backslash && d.mayBeRows(text[start:at], len(fields)-first) {
		b.Remarks.Swallowed.add(line, text[start:at])
	} else if lines > 1 {
		b.Remarks.NeedsQuotes = true
	}
	return afterLineEnd(text, at), line + lines
}

// quoted reads the field whose quote opens at a place, and returns where it ends and how many line breaks it has.
func (d *Dialect) quoted(b *Block, text []byte, opening int) (f Field, end int, breaks int64, flawed flaw) {
	closing, doubled := d.closingQuote(text, opening+1)
	if end = d.skipSpaces(text, closing+1); end < len(text) && text[end] == '\r' && !d.returns && (end+1 == len(text) || text[end+1] == '\n') {
		end++
	}
	switch {
	case closing < 0:
		flawed = unclosed
	case end == len(text) || text[end] == '\n' || text[end] == d.otherLineEnd() || d.delimits(text, end):
	case text[closing-1] == '\\':
		flawed = closedByEscape
	default:
		flawed = closedEarly
	}
	if flawed != sound {
		end = indexAny(text, opening, d.otherLineEnd(), '\n')
		if !d.Backslash && bytes.Contains(text[opening:end], []byte(`\"`)) {
			flawed = closedByEscape
		}
		return Field{uint32(opening), uint32(end), Bare}, end, 0, flawed
	}
	value := text[opening+1 : closing]
	if b.Remarks.quotes += 2; doubled {
		b.Remarks.quotes += bytes.Count(value, []byte(`"`))
	}
	b.Remarks.loose = b.Remarks.loose || end > closing+1 && text[closing+1] == ' '
	if indexAny(text[:closing], opening, d.otherLineEnd(), '\n') < closing {
		breaks = d.countLines(value)
	} else if !b.Remarks.NeedsQuotes {
		b.Remarks.NeedsQuotes = doubled || bytes.Contains(value, []byte(d.Delimiter))
	}
	if doubled || d.Backslash {
		return b.Built(d.appendUnescaped(b.Data, value, true), Quoted), end, breaks, sound
	}
	return Field{uint32(opening + 1), uint32(closing), Quoted}, end, breaks, sound
}

// bareEnd returns where a field without quotes ends, in any dialect.
func (d *Dialect) bareEnd(text []byte, at int) int {
	for ; ; at++ {
		at = indexAny(text, at, d.Delimiter[0], d.otherLineEnd())
		if at == len(text) || !d.isEscaped(text, at) && (text[at] != d.Delimiter[0] || d.delimits(text, at)) {
			return at
		}
	}
}

// unescaped returns the field without quotes that lies between two places.
func (d *Dialect) unescaped(b *Block, text []byte, start, end int) Field {
	value := bytes.TrimSuffix(text[start:end], []byte("\r"))
	switch {
	case !d.Backslash:
		return Field{uint32(start), uint32(end), Bare}
	case string(value) == `\N`:
		return Field{}
	case len(value) == 0 && d.Delimiter == "\t" && (start > 0 && text[start-1] == '\t' || d.delimits(text, end)):
		return Field{Kind: String} // a dump has another spelling for NULL
	}
	return b.Built(d.appendUnescaped(b.Data, value, false), Bare)
}

func (d *Dialect) appendUnescaped(dst, value []byte, quoted bool) []byte {
	const letters, controls = "bfnrtv0Z", "\b\f\n\r\t\v\x00\x1a"
	for i := 0; i < len(value); i++ {
		c := value[i]
		if c == '"' && quoted {
			i++
		} else if c == '\\' && d.Backslash && i+1 < len(value) {
			i++
			if c = value[i]; strings.IndexByte(letters, c) >= 0 {
				c = controls[strings.IndexByte(letters, c)]
			}
		}
		dst = append(dst, c)
	}
	return dst
}

// mayBeRows reports whether the lines of a record, were its quotes ordinary, would be rows: none narrower than the record,
// all of one width, and starting alike. A comma before a space is taken for prose.
func (d *Dialect) mayBeRows(record []byte, fields int) bool {
	delimiter, width, rows := []byte(d.Delimiter), 0, 0
	for line := range bytes.FieldsFuncSeq(record, func(r rune) bool { return r == '\n' || r == '\r' }) {
		own := 1 + bytes.Count(line, delimiter)
		if d.Delimiter == "," && !d.spaced && rows > 0 {
			own -= bytes.Count(line, []byte(", "))
			if isDigit(record[0]) && !isDigit(line[0]) {
				return false
			}
		}
		if rows++; own < fields || rows > 1 && own != width {
			return false
		}
		width = own
	}
	return rows > 1
}

func isDigit(c byte) bool { return c-'0' < 10 }
