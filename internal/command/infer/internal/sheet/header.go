package sheet

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/command/infer/internal/cell"
)

// headLine is a record from the start of a file.
type headLine struct {
	line, nextLine int64
	start, end     int
	// fields are trimmed, and filled counts those that are not empty.
	fields []string
	filled int
	flaw   flaw
	// quoted is set if every field is, though some need not be, and firstQuoted if the first is.
	quoted, firstQuoted bool
	// prose is set if a space follows each delimiter, and comment if the line starts with #.
	prose, comment, afterBlank bool
}

func newHeadLine(b *Block, r *Record) headLine {
	fields := b.fieldsOf(r)
	l := headLine{line: r.Line, fields: b.strings(r), filled: b.filled(fields), flaw: r.flaw}
	l.quoted = slices.ContainsFunc(l.fields, func(field string) bool { return !strings.ContainsAny(field, "\",;\t|\r\n") })
	l.prose = r.spaces > 0 && int(r.spaces) >= extent(l.fields)-1
	for i, f := range fields {
		l.quoted = l.quoted && (f.Kind == Quoted || i > 0 && i == len(fields)-1 && l.fields[i] == "") // a delimiter may end the line
	}
	l.firstQuoted = fields[0].Kind == Quoted
	l.comment = fields[0].Kind == Bare && strings.HasPrefix(l.fields[0], "#")
	return l
}

func (l *headLine) field(i int) string {
	if i < len(l.fields) {
		return l.fields[i]
	}
	return ""
}

// extent counts the fields up to the last that is filled.
func extent(fields []string) int {
	for len(fields) > 0 && fields[len(fields)-1] == "" {
		fields = fields[:len(fields)-1]
	}
	return len(fields)
}

// isLabelled reports whether the line is a comment, or such as "Exported:,2024-01-31".
func (l *headLine) isLabelled() bool {
	return l.comment || strings.HasSuffix(l.fields[0], ":") && !strings.HasSuffix(l.field(1), ":")
}

// head is the start of a file, and the shape of the table in it.
type head struct {
	lines []headLine
	// width counts the table's columns up to the last in use, and used those that are.
	width, used int
	// spaced is set if the table's own lines look like prose.
	spaced bool
	nulls  []string
}

// newHead takes the table to be the widest shape that two lines share.
func newHead(lines []headLine, nulls []string) *head {
	h := &head{lines: lines, nulls: nulls}
	plain, prose := map[int]int{}, map[int]int{}
	for _, l := range lines {
		if l.prose && !l.comment {
			prose[len(l.fields)]++
		} else if !l.prose {
			plain[len(l.fields)]++
		}
	}
	widest := func(counts map[int]int, least int) (width int) {
		for own, count := range counts {
			if count >= least {
				width = max(width, own)
			}
		}
		return width
	}
	shared := widest(plain, 2)
	if spaced := widest(prose, 2); spaced > shared && (shared < 2 || prose[spaced] > plain[shared]) {
		h.spaced, shared = true, spaced
	} else if shared < 2 && !slices.ContainsFunc(lines, func(l headLine) bool { return !l.prose && l.filled > 1 }) {
		h.spaced = lines[0].prose && !lines[0].comment
	}
	if shared == 0 {
		shared = len(lines[len(lines)-1].fields)
	}
	used := make([]bool, shared)
	for _, l := range lines {
		for i := 0; i < len(l.fields) && len(l.fields) <= shared && (h.spaced || !l.prose); i++ {
			if l.fields[i] != "" && !used[i] {
				used[i], h.used, h.width = true, h.used+1, max(h.width, i+1)
			}
		}
	}
	return h
}

// spans reports whether a line has a field for each column and fills most, or all but the first, as above an index.
func (h *head) spans(at int) bool {
	l := &h.lines[at]
	isAside := l.prose && !h.spaced && (l.comment || l.filled != h.used) || l.comment && h.commentsEndAfter(at)
	return len(l.fields) >= h.width && (2*l.filled > h.used || h.isFull(at)) && !isAside
}

// commentsEndAfter reports whether the first line that is no comment comes later, and is set apart from them: by its quotes or,
// where one column leaves no other sign, by the values below it or by there being several.
func (h *head) commentsEndAfter(at int) bool {
	next := slices.IndexFunc(h.lines, func(l headLine) bool { return !l.comment })
	several := next > 1 && h.allAbove(next, func(l *headLine) bool { return l.fields[0] == "#" || strings.HasPrefix(l.fields[0], "# ") })
	return next > at && h.valueIn(next) == "" && (h.lines[next].quoted || h.width == 1 && (several || h.proofs(next) > 0))
}

func (h *head) isFull(at int) bool {
	l := &h.lines[at]
	return l.filled >= h.used || l.fields[0] == "" && l.filled+1 == h.used && l.field(h.width-1) != ""
}

var years = regexp.MustCompile(`^(19|20)\d\d$`)

// valueIn returns a field that no header would have, or nothing. Years in order above other values are headings, and so
// are the numbers from 0 that a data frame gives to columns.
func (h *head) valueIn(at int) string {
	var values []string
	areYears, areCounted := true, h.lines[at].fields[0] == ""
	for i, field := range h.lines[at].fields {
		if cell.IsValue([]byte(field)) {
			areYears = areYears && years.MatchString(field) && (at+1 == len(h.lines) || !years.MatchString(h.lines[at+1].field(i)))
			areCounted = areCounted && field == strconv.Itoa(len(values))
			values = append(values, field)
		}
	}
	if areYears && len(values) > 1 && values[0] > values[1] {
		slices.Reverse(values)
	}
	if values == nil || areCounted || areYears && len(values) > 1 && slices.IsSorted(values) && values[0] != values[1] {
		return ""
	}
	return values[0]
}

// placeholders matches what stands among numbers for one that is missing, failed or out of range: marks alone, NaN, #DIV/0!, <0.5.
var placeholders = regexp.MustCompile(`^(?:[^\pL\pN\p{Sc}%]*|(?i:nan|nat|[-+]?inf(?:inity)?|n\.[a-z]\.?)|#\S+[!?]|[<>].*)$`)

// isGap reports whether a field is neither a value nor a word, and so says nothing of the line that it is on.
func (h *head) isGap(field string) bool {
	return cell.IsMarker([]byte(field)) || slices.Contains(h.nulls, field) || placeholders.MatchString(field)
}

// namesUnits reports whether a line has words, and only above numbers, dates and the like.
func (h *head) namesUnits(at int) bool {
	words := len(slices.DeleteFunc(slices.Clone(h.lines[at].fields), h.isGap))
	return words > 0 && h.valueIn(at) == "" && h.proofs(at) == words
}

// proofs counts the columns in which a line has a word, and the lines below have nothing but numbers, dates and the like.
func (h *head) proofs(at int) (count int) {
	const linesSeen = 20
	below := h.lines[at+1 : min(len(h.lines), at+1+linesSeen)]
	for i, heading := range h.lines[at].fields {
		values, words := 0, 0
		for _, l := range below {
			switch field := l.field(i); {
			case l.filled < 2 && h.used > 1, h.isGap(field), slices.Equal(l.fields, h.lines[at].fields):
			case cell.IsValue([]byte(field)):
				values++
			default:
				words++
			}
		}
		if !h.isGap(heading) && values > 4*words {
			count++
		}
	}
	return count
}

func (h *head) allAbove(at int, holds func(*headLine) bool) bool {
	return !slices.ContainsFunc(h.lines[:at], func(l headLine) bool { return !holds(&l) })
}

// mayStartAt reports whether there is reason to skip the narrower lines above a line of words: the values below it, or
// else that they can only be titles and comments.
func (h *head) mayStartAt(at int) bool {
	apart, above := h.lines[at].afterBlank, &h.lines[at-1]
	if !apart && above.fields[0] != "" && extent(above.fields) >= h.width && !above.isLabelled() && !above.prose && h.valueIn(at-1) == "" {
		return h.proofs(at) > 1 // a line that names the first column and the last is seldom a title
	}
	return h.proofs(at) > 0 || h.allAbove(at, func(l *headLine) bool {
		isTitle := l.filled == 1 || l.prose && !h.spaced
		return l.comment || apart && (isTitle || l.isLabelled()) || isTitle && h.used > 2 && !h.spaced && strings.Contains(l.fields[0], " ")
	})
}

// rival returns a later line that looks like a header too, or -1. It follows a blank line, or else the header or its labelled fellows.
func (h *head) rival(header int) int {
	const reach = 50
	labelled := true
	for at := header + 1; at < min(len(h.lines)-1, header+reach); at++ {
		l := &h.lines[at]
		labelled = labelled && h.lines[at-1].isLabelled()
		if at == header+1 && !l.afterBlank && h.isGap(l.fields[0]) && h.namesUnits(at) {
			return at
		}
		if !l.afterBlank && !labelled && at > header+1 || h.used < 2 || !h.spans(at) || h.valueIn(at) != "" || slices.Equal(l.fields, h.lines[header].fields) {
			continue
		}
		// One word among numbers is more often a value, as in "absent".
		if proofs := h.proofs(at); proofs > 1 || labelled && l.afterBlank && !h.lines[header].comment || proofs == 1 && h.isFull(at) && (labelled || !h.isFull(header) || l.afterBlank && at > header+1) {
			return at
		}
	}
	return -1
}

// isPreamble reports whether the lines above one are titles, labelled values, or pairs above a table that is wider.
func (h *head) isPreamble(at int) bool {
	width := min(extent(h.lines[at].fields), extent(h.lines[at+1].fields))
	return h.allAbove(at, func(l *headLine) bool {
		return l.isLabelled() || l.filled == 1 || l.filled == 2 && extent(l.fields) < width
	})
}

// hasRowNames reports whether the rows have one field more than the first line, whose fields and whose rows' first are in quotes.
func (h *head) hasRowNames() bool {
	top := &h.lines[0]
	if !top.quoted || len(h.lines) < 2 || h.width != len(top.fields)+1 || h.lines[1].quoted && h.lines[1].fields[0] != "1" {
		return false
	}
	return !slices.ContainsFunc(h.lines[1:], func(l headLine) bool { return !l.firstQuoted || len(l.fields) != h.width })
}

// header returns the first line that spans the table. It refuses to skip lines that may be a header and its rows.
func (h *head) header(options *Options) (int, error) {
	top, at := &h.lines[0], 0
	for at < len(h.lines) && !h.spans(at) {
		at++
	}
	if at == len(h.lines) {
		at = 0
	}
	value, line, rival := h.valueIn(at), h.lines[at].line, h.rival(at)
	switch {
	case rival >= 0 && (h.lines[rival].afterBlank || value != "") && h.proofs(rival) > 0 && h.isPreamble(rival):
		return rival, nil
	case h.width == 1 && at == 0 && len(h.lines) > 1 && strings.HasPrefix(top.fields[0], "# ") && top.comment && h.valueIn(1) == "":
		return 0, Refuse("cannot tell whether line %d is the header or a comment; pass --header LINE", line)
	case at > 0 && value != "" && len(top.fields) >= h.width && (top.filled > 1 || h.used == 2) && h.valueIn(0) == "" && !top.isLabelled() && at == 1:
		return 0, nil // it leaves most columns without a name
	case at > 0 && (value != "" || !h.mayStartAt(at)) && !h.lines[at].afterBlank && len(h.lines[at-1].fields) < h.width:
		return 0, h.widens(at)
	case value != "" && rival < 0:
		return 0, Refuse("cannot tell whether line %d is the header, since it holds %.40q; pass --header LINE, --no-header or --delimiter", line, value)
	case at > 0 && value == "" && !h.mayStartAt(at):
		return 0, Refuse("cannot tell whether the header is line %d or line %d; pass --header LINE, or --delimiter if the file has one column", top.line, line)
	case rival == at+1 && value == "" && !h.lines[rival].afterBlank && options.SkipRows == nil:
		return 0, Refuse("line %d has words above numbers or dates, as units or a second header do; pass --skip-rows 1 to leave it out, "+
			"--skip-rows 0 to load it, or --header %[1]d", h.lines[rival].line)
	case rival >= 0 && (options.SkipRows == nil || value != ""):
		return 0, Refuse("cannot tell whether the header is line %d or line %d, which may start another table; pass --header LINE", line, h.lines[rival].line)
	}
	return at, nil
}

func (h *head) widens(at int) error {
	l, above := &h.lines[at], &h.lines[at-1]
	advice := "a value that holds the delimiter must be in quotes (see also --delimiter and --header)"
	if h.allAbove(at, func(l *headLine) bool { return l.filled == 1 }) && h.valueIn(at) == "" {
		advice += fmt.Sprintf("; if the lines above it are a title, pass --header %d", l.line)
	}
	if at == 1 && len(l.fields) == len(above.fields)+1 {
		advice += "; if each row starts with a name, as R writes them, pass --row-names"
	}
	return Refuse("line %d has %d fields, and line %d has %d; %s", l.line, len(l.fields), above.line, len(above.fields), advice)
}

// find chooses the header among the first lines.
func (l *Layout) find(lines []headLine, more bool) (err error) {
	options := &l.Options
	if len(lines) == 0 {
		return Refuse("the file is empty")
	}
	if options.SkipRows != nil && *options.SkipRows < 0 || options.SkipFooter != nil && *options.SkipFooter < 0 {
		return Refuse("--skip-rows and --skip-footer cannot be negative")
	}
	if options.SkipFooter != nil && !more {
		lines = lines[:max(1, len(lines)-*options.SkipFooter)]
	}
	h, at := newHead(lines, options.Nulls), 0
	switch {
	case options.NoHeader:
		return l.withoutHeader(h)
	case options.HeaderLine > 0 && lines[0].line != int64(options.HeaderLine):
		return Refuse("line %d is empty, and so cannot be the header", options.HeaderLine)
	case options.RowNames || h.hasRowNames():
		options.RowNames, l.Header = true, []string{""}
	case options.HeaderLine == 0:
		at, err = h.header(options)
	}
	if flawed := slices.IndexFunc(lines, func(l headLine) bool { return l.flaw != sound && !l.comment }); flawed >= 0 && (err != nil || flawed == at) {
		return lines[flawed].flaw.at(lines[flawed].line)
	} else if err != nil {
		return err
	}
	for _, title := range lines[:at] {
		l.Title = append(l.Title, strings.TrimSpace(strings.Join(title.fields, " ")))
	}
	header := &lines[at]
	l.Header, l.QuotedHeader, l.spaced = append(l.Header, header.fields...), header.quoted, header.prose && h.spaced
	l.named, l.firstLine, l.firstByte = extent(l.Header), header.nextLine, int64(header.end)
	return l.skipRows(lines[at+1:], more)
}

func (l *Layout) withoutHeader(h *head) error {
	width := h.width
	for _, own := range h.lines {
		if !own.comment {
			if l.Options.PadRows {
				width = max(width, len(own.fields))
				continue
			}
			width = len(own.fields)
			break
		}
	}
	l.Header, l.named, l.spaced = make([]string, width), width, h.spaced
	if l.firstLine, l.firstByte = h.lines[0].line, int64(h.lines[0].start); h.lines[0].afterBlank && l.Delimiter != "" {
		l.firstLine, l.firstByte = 1, 0 // empty rows may come first
	}
	return l.skipRows(h.lines, false)
}

func (l *Layout) skipRows(rows []headLine, more bool) error {
	if l.Options.SkipRows == nil || *l.Options.SkipRows == 0 || len(rows) == 0 {
		return nil
	}
	if *l.Options.SkipRows > len(rows) && (more || len(rows) >= maxHeadLines-1) {
		return Refuse("--skip-rows can leave out at most %d rows of this file", len(rows))
	}
	last := &rows[min(len(rows), *l.Options.SkipRows)-1]
	l.firstLine, l.firstByte = last.nextLine, int64(last.end)
	return nil
}
