package sheet

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/winnowdb/winnow/internal/command/infer/internal/cell"
)

// KeepRows leaves in a block the records that are rows of the table, and remarks on the others.
func (l *Layout) KeepRows(b *Block) error {
	all := len(b.Records)
	if b.Last {
		l.findFooter(b)
	}
	rows := b.Records[:0]
	for i := range b.Records {
		r := &b.Records[i]
		switch {
		case r.Line < l.firstLine || l.endLine > 0 && r.Line >= l.endLine:
		case r.flaw != sound:
			return r.flaw.at(r.Line)
		case b.isBlank(r):
			if int(r.Count) >= l.named {
				b.Remarks.Empty.add(r.Line, nil)
				if l.Options.KeepEmptyRows {
					rows = append(rows, *r)
				}
			}
		case l.isAside(b, r):
			b.Remarks.Skipped.add(r.Line, b.label(r))
		case !l.fits(b, r):
			return l.misfit(b, r, "--skip-footer if it ends the file")
		default:
			// A spreadsheet puts the word after the name of each group that it sums.
			if label := b.label(r); len(label) > 0 && (label[0] >= 'A' && IsTotal(label) || bytes.HasSuffix(label, []byte(" Total"))) {
				b.Remarks.Totals.add(r.Line, label)
			}
			rows, b.Remarks.loose = append(rows, *r), b.Remarks.loose || int(r.Count) != len(l.Header)
		}
	}
	b.Records, b.Remarks.loose = rows, b.Remarks.loose || len(rows) < all || b.Remarks.Empty.Count > 0
	return nil
}

// IsStrict reports whether the text from the first row on is CSV by COPY's rules, with a row for each record.
// remarks are those of all its blocks.
func (l *Layout) IsStrict(remarks *Remarks) bool {
	return len(l.Delimiter) == 1 && strings.Contains(",;|\t", l.Delimiter) && !l.Backslash && !l.spaced && !l.returns &&
		!remarks.loose && !(remarks.bareFeeds && remarks.pairedFeeds)
}

// isBlank reports whether a record has nothing but delimiters and spaces.
func (b *Block) isBlank(r *Record) bool {
	for _, f := range b.fieldsOf(r) {
		if f.Kind != Bare && f.Kind != Label || len(cell.Trim(b.Text(f))) > 0 {
			return false
		}
	}
	return true
}

// isRule reports whether a record only draws a line. Three marks may also stand for a value, so they must be in every field
// that has a name, or between bars.
func (l *Layout) isRule(b *Block, r *Record, named int) bool {
	drawn, least := 0, len("---")
	for i, f := range b.fieldsOf(r) {
		switch text := cell.Trim(b.Text(f)); {
		case len(text) == 0:
			if i < named && l.Delimiter != "|" {
				least = len("----")
			}
		case strings.IndexByte(ruleMarks, text[0]) < 0, len(bytes.Trim(text, ruleMarks)) > 0, !bytes.ContainsAny(text, "-=_"):
			return false
		default:
			drawn = max(drawn, len(text))
		}
	}
	return drawn >= least
}

const ruleMarks = "-=_+: "

// isAside reports whether a record is a rule, the header again where files have been joined, or a comment that could not be a row.
func (l *Layout) isAside(b *Block, r *Record) bool {
	if l.named < 2 {
		return r.Line == l.firstLine && !l.Options.NoHeader && l.isRule(b, r, 1) && len(b.Text(b.Field(r, 0))) > len("---")
	}
	first := b.Fields[r.First]
	if text := b.Text(first); first.Kind == Bare && len(text) > 0 && text[0] == '#' {
		isAlone, isSpaced := r.Count == 1, bytes.HasPrefix(text, []byte("# "))
		if isAlone && isSpaced || (isAlone || isSpaced) && !l.fits(b, r) {
			return true
		}
	}
	return l.isRule(b, r, l.named) || l.repeatsHeader(b, r)
}

// label returns the first field of a record that is not empty.
func (b *Block) label(r *Record) []byte {
	for _, f := range b.fieldsOf(r) {
		if f.End > f.Start {
			return b.Text(f)
		}
	}
	return nil
}

func (l *Layout) repeatsHeader(b *Block, r *Record) bool {
	if int(r.Count) < l.named || l.Options.NoHeader {
		return false
	}
	// The first field is left to the last, since a joined file may bring its byte-order mark.
	for i := l.named - 1; i > 0; i-- {
		if string(cell.Trim(b.Text(b.Field(r, i)))) != l.Header[i] {
			return false
		}
	}
	first := cell.Trim(b.Text(b.Field(r, 0)))
	if rest, marked := bytes.CutPrefix(first, []byte("\ufeff")); marked {
		first = bytes.Trim(rest, `"`)
	}
	return string(first) == l.Header[0]
}

func (l *Layout) fits(b *Block, r *Record) bool {
	if int(r.Count) > len(l.Header) {
		return b.filled(b.fieldsOf(r)[len(l.Header):]) == 0
	}
	return int(r.Count) >= l.named || l.Options.PadRows
}

func (l *Layout) misfit(b *Block, r *Record, footerFlag string) error {
	problem := fmt.Sprintf("line %d has %d fields, and the header %d", r.Line, r.Count, len(l.Header))
	if l.Options.NoHeader {
		problem = fmt.Sprintf("line %d has %d fields, and the first row %d", r.Line, r.Count, len(l.Header))
	}
	for _, f := range b.fieldsOf(r) {
		if f.Kind == Quoted && l.countLines(b.Text(f)) > 0 {
			return Refuse("%s, and a quote there takes in the next line; if quotes are ordinary characters in this file, pass --no-quotes", problem)
		}
	}
	if int(r.Count) < len(l.Header) {
		return Refuse("%s; pass --pad-rows to read the rest as NULL, or %s", problem, footerFlag)
	}
	if l.Options.NoHeader && !l.Options.PadRows {
		return Refuse("%s; a value that holds %q must be in quotes, or else pass --pad-rows to read what shorter rows lack as NULL", problem, l.Delimiter)
	}
	return Refuse("%s; a value that holds %q must be in quotes (see also --delimiter, --header and --row-names)", problem, l.Delimiter)
}
