package sheet

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Footer is how a table ends.
type Footer struct {
	// Rows are the last few that have values, from the end up.
	Rows []FooterRow
	// Below counts the lines after those, which only have some text at their start.
	Below int
	// Refusal, unless nil, says why those lines cannot be rows. They have been left out of the block.
	Refusal error
}

// FooterRow is a row near the end, and how many lines that hold anything come after it.
type FooterRow struct {
	Fields []string
	Line   int64
	Below  int
}

// footerRows is how far up a total is looked for, above such rows as an average and a source.
const footerRows = 8

// totalWords are the labels of a total in the languages that most files come in.
var totalWords = func() map[string]bool {
	words := map[string]bool{"grand total": true, "sub total": true, "sub-total": true, "total général": true, "total general": true}
	for word := range strings.FieldsSeq(`total totals subtotal sum summe gesamt gesamtsumme gesamtergebnis insgesamt totaal totale totalt
		totales totaux somme suma soma summa razem celkem összesen yhteensä toplam итого всего 合计 合計 总计 總計 総計 합계`) {
		words[word] = true
	}
	return words
}()

// IsTotal reports whether a label is just a word for a total.
func IsTotal(label []byte) bool {
	const longest = 18
	if len(label) > longest {
		return false
	}
	var buffer [2 * longest]byte
	lower := buffer[:0]
	for _, r := range string(bytes.TrimRight(label, ": ")) {
		lower = append(lower, string(unicode.ToLower(r))...)
	}
	return totalWords[string(lower)]
}

// MentionsTotal reports whether any word of a label is one for a total.
func MentionsTotal(label string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(label), func(r rune) bool { return !unicode.IsLetter(r) }),
		func(word string) bool { return totalWords[word] })
}

// footnotes matches how a source or a note starts.
var footnotes = regexp.MustCompile(`(?i)^((data )?sources?|(foot)?notes?|quelle|fuente|fonte|bron) ?:|^©|^copyright `)

// rowCounts matches what psql and sqlcmd print below a result.
var rowCounts = regexp.MustCompile(`^\(\d+ rows?( affected)?\)$`)

// findFooter describes the end of the last block.
func (l *Layout) findFooter(b *Block) {
	f := &Footer{}
	b.Footer = f
	cut := len(b.Records)
	for i := len(b.Records) - 1; i >= 0 && b.Records[i].Line >= l.firstLine && len(f.Rows) < footerRows; i-- {
		r := &b.Records[i]
		if l.endLine > 0 && r.Line >= l.endLine || b.isBlank(r) || r.flaw == sound && l.isAside(b, r) {
			continue
		}
		fields := b.strings(r)
		isText, isFootnote := l.named > 1 && extent(fields) == 1, l.named > 1 && footnotes.MatchString(fields[0]) || rowCounts.MatchString(fields[0])
		isShort := int(r.Count) < l.named && !l.Options.PadRows
		if f.Rows != nil || !isText && !isFootnote && !isShort || r.flaw != sound || IsTotal([]byte(fields[0])) && l.fits(b, r) {
			f.Rows = append(f.Rows, FooterRow{fields, r.Line, f.Below + len(f.Rows)})
			continue
		}
		f.Below++
		isApart := i > 0 && (b.isBlank(&b.Records[i-1]) || l.Delimiter == "" && b.Records[i-1].Line < r.Line-1)
		switch flag := fmt.Sprintf("--skip-footer %d to leave out the lines from there on", f.Below); {
		case l.Options.SkipFooter != nil:
		case !l.fits(b, r) && !isFootnote:
			f.Refusal, cut = l.misfit(b, r, flag), i
		case isFootnote || isApart && strings.Contains(fields[0], " "):
			f.Refusal, cut = Refuse("line %d, %.40q, looks like a note below the table; pass %s, or --skip-footer 0 to load them", r.Line, fields[0], flag), i
		}
	}
	if f.Rows == nil && !l.Options.PadRows && cut < len(b.Records) && !l.fits(b, &b.Records[cut]) {
		f.Refusal, cut = nil, len(b.Records) // the short rows begin before this block, or are the whole table
	}
	b.Records = b.Records[:cut]
}

// EndBefore makes the table end before its last rows. each must visit the blocks of the file in order.
func (l *Layout) EndBefore(rows int, each func(visit func(*Block)) error) error {
	var lines []int64
	err := each(func(b *Block) {
		for i := range b.Records {
			if r := &b.Records[i]; r.Line >= l.firstLine && !b.isBlank(r) && !l.isAside(b, r) {
				lines = append(lines, r.Line)
			}
		}
		lines = lines[max(0, len(lines)-rows):]
	})
	if len(lines) > 0 {
		l.endLine = lines[0]
	}
	return err
}
