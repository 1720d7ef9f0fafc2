package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/cmd/winnow/internal/importer/internal/cell"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	// HeadBytes is how much of a file its layout is judged from.
	HeadBytes = 1 << 20
	// maxHeadRecords bounds the records that are looked at, and maxTitleRecords those that may come before the header.
	maxHeadRecords  = 1000
	maxTitleRecords = 20
)

// Options settles what would otherwise be inferred.
type Options struct {
	// Delimiter is 0 if it is not known. HeaderLine counts from 1, and is 0 if it is not known.
	Delimiter  rune
	HeaderLine int
	NoHeader   bool
	NoQuotes   bool
	// SkipFooter is how many of the last rows to leave out. Nil refuses a last row that looks like a total.
	SkipFooter *int
	// PadRows lets a row have too few fields. KeepSpaces leaves the spaces around values.
	PadRows, KeepSpaces bool
}

// Layout is where a file's table is.
type Layout struct {
	Options
	dialect
	// Header has the heading of each column, which may be empty.
	Header []string
	// Title holds the records before the header, which are not loaded.
	Title []string
}

// Separator returns the delimiter that was given or found.
func (l *Layout) Separator() rune { return l.delimiter }

// Find judges the layout of a file from its start, which is all of it unless more is set.
func Find(head []byte, more bool, options Options) (*Layout, error) {
	l := &Layout{Options: options, dialect: dialect{delimiter: options.Delimiter, noQuotes: options.NoQuotes}}
	declared := declaredDelimiter(head)
	if l.delimiter == 0 {
		l.delimiter = declared
	}
	if l.delimiter == 0 {
		l.delimiter = l.findDelimiter(head, more)
	}
	records := l.headRecords(l.delimiter, head, more)
	if declared != 0 {
		records = slices.DeleteFunc(records, func(r record) bool { return r.line == 1 })
	}
	if len(records) == 0 {
		return nil, errors.New("the file is empty")
	}
	for _, r := range records {
		if err := r.checkText(); err != nil {
			return nil, err
		}
	}
	if l.NoHeader {
		width, _ := commonWidth(records)
		l.HeaderLine, l.Header = records[0].line-1, make([]string, width)
		return l, nil
	}
	at, err := l.findHeader(records)
	if err != nil {
		return nil, err
	}
	for _, r := range records[:at] {
		l.Title = append(l.Title, strings.TrimSpace(strings.Join(r.fields, " ")))
	}
	l.HeaderLine, l.Header = records[at].line, records[at].fields
	return l, nil
}

// declaredDelimiter reads Excel's first line "sep=;", or returns 0.
func declaredDelimiter(head []byte) rune {
	first, _, _ := bytes.Cut(head, []byte("\n"))
	if rest, ok := bytes.CutPrefix(bytes.Trim(first, "\r\""), []byte("sep=")); ok && len(rest) == 1 {
		return rune(rest[0])
	}
	return 0
}

// headRecords returns the first records that are not blank, from the header if that is known.
func (l *Layout) headRecords(delimiter rune, head []byte, more bool) (records []record) {
	next := dialect{delimiter: delimiter, bareQuotes: true, noQuotes: l.noQuotes}.records(bytes.NewReader(head))
	for len(records) < maxHeadRecords {
		r, err := next()
		if err != nil {
			if more && len(records) > 1 {
				records = records[:len(records)-1] // it was cut short
			}
			break
		}
		if !r.isBlank() && r.line >= l.HeaderLine {
			records = append(records, record{r.line, slices.Clone(r.fields)})
		}
	}
	return records
}

// commonWidth returns the number of fields that most records have, and how many do.
func commonWidth(records []record) (width, count int) {
	counts := map[int]int{}
	for _, r := range records {
		counts[len(r.fields)]++
		if n := counts[len(r.fields)]; n > count || n == count && len(r.fields) > width {
			width, count = len(r.fields), n
		}
	}
	return width, count
}

// findDelimiter picks the one that cuts the most records alike. Commas also occur in numbers and in prose, so they lose a tie.
func (l *Layout) findDelimiter(head []byte, more bool) rune {
	best, most := ',', 0
	for _, delimiter := range "\t;|," {
		records := l.headRecords(delimiter, head, more)
		split := slices.DeleteFunc(slices.Clone(records), func(r record) bool { return len(r.fields) < 2 })
		if _, count := commonWidth(split); count > most && len(split) >= len(records)-max(maxTitleRecords, len(records)/2) && 2*count > len(split) {
			best, most = delimiter, count
		}
	}
	return best
}

// findHeader returns the first record that names every column in use. Only the first may lack a name, as an index does.
func (l *Layout) findHeader(records []record) (int, error) {
	if l.HeaderLine > 0 {
		if records[0].line != l.HeaderLine {
			return 0, fmt.Errorf("line %d is empty, and so cannot be the header", l.HeaderLine)
		}
		return 0, nil
	}
	width, _ := commonWidth(records)
	used := 0
	for _, r := range records {
		if len(r.fields) <= width {
			used = max(used, r.filled())
		}
	}
	candidates := records[:min(len(records), maxTitleRecords+1)]
	for _, fits := range []func(i int, r record) bool{
		func(i int, r record) bool {
			indexed := used > 2 && len(r.fields) >= used && strings.TrimSpace(r.fields[0]) == ""
			return r.filled()+int(types.BoolInt(indexed)) >= used && !isPreamble(candidates, i)
		},
		func(_ int, r record) bool { return r.filled() > used/2 && len(r.fields) >= used },
	} {
		for i, r := range candidates {
			if !fits(i, r) {
				continue
			}
			if dataIn(r) == "" {
				return i, nil
			}
			break
		}
	}
	first := candidates[max(0, slices.IndexFunc(candidates, func(r record) bool { return r.filled() >= used }))]
	return 0, fmt.Errorf("cannot tell whether line %d is the header, since it holds %q; pass --header LINE, --no-header or --delimiter",
		first.line, dataIn(first))
}

// isPreamble reports whether a record is a comment, or among lines such as "Exported:,2024-01-31" above the table.
func isPreamble(records []record, at int) bool {
	first := strings.TrimSpace(records[at].fields[0])
	if strings.HasPrefix(first, "# ") || strings.HasSuffix(first, ":") {
		return true
	}
	for i := at + 1; i < len(records) && records[at].filled() <= 2; i++ {
		if slices.Equal(records[i].fields, records[at].fields) {
			return false // files have been joined
		}
		if records[i].line > records[i-1].line+1 {
			// A blank line leads to words alone, above other values.
			return records[i].filled() >= 2 && dataIn(records[i]) == "" && i+1 < len(records) && dataIn(records[i+1]) != "" && !isBody(records[at+1:i])
		}
	}
	return false
}

// isBody reports whether records are too many, or too alike, to be a preamble.
func isBody(records []record) bool {
	return len(records) > 2 && !slices.ContainsFunc(records, func(r record) bool { return dataIn(r) == "" })
}

// dataIn returns a field that is a number or a date, or nothing. Years that follow one another are headings.
func dataIn(r record) string {
	var years []string
	for _, field := range r.fields {
		field = strings.TrimSpace(field)
		if year, err := strconv.Atoi(field); err == nil && year >= 1900 && year <= 2100 && (years == nil || years[len(years)-1] == strconv.Itoa(year-1)) {
			years = append(years, field)
			continue
		}
		if cell.IsNumberOrMoment(field) {
			return field
		}
	}
	if len(years) == 1 {
		return years[0]
	}
	return ""
}
