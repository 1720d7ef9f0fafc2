package sheet

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

var totals = regexp.MustCompile(`(?i)^((grand )?totals?|sum):?$`)

// Each visits the rows of the file, each with a value for every column of the header. They are valid during the call.
// skip is told of each line below the header that holds text, but is no row.
func (l *Layout) Each(text io.Reader, visit func(line int, values []string) error, skip func(line int, fields []string)) error {
	next, footer := l.records(text), 0
	if l.SkipFooter != nil {
		footer = *l.SkipFooter
	}
	// held are the latest records, which may turn out to be the footer.
	var held []record
	var total record
	for rows := 0; ; {
		r, err := next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if !l.isRow(r) {
			if r.line > l.HeaderLine && strings.TrimSpace(strings.Join(r.fields, "")) != "" {
				skip(r.line, r.fields)
			}
			continue
		}
		if footer > 0 {
			if held = append(held, record{r.line, slices.Clone(r.fields)}); len(held) <= footer {
				continue
			}
			r, held = held[0], held[1:]
		}
		if r.fields, err = l.values(r); err == nil {
			err = visit(r.line, r.fields)
		}
		if err != nil {
			return err
		}
		if rows++; rows > 1 {
			total.line, total.fields = r.line, append(total.fields[:0], r.fields[max(0, slices.IndexFunc(r.fields, isFilled))])
		}
	}
	if l.SkipFooter == nil && total.fields != nil && totals.MatchString(total.fields[0]) {
		return fmt.Errorf("the last row, on line %d, starts with %q; pass --skip-footer 1 to leave it out, or --skip-footer 0 to load it", total.line, total.fields[0])
	}
	return nil
}

func isFilled(field string) bool { return field != "" }

// isRow rules out blank lines, comments, and the header where files have been joined.
func (l *Layout) isRow(r record) bool {
	isComment := len(r.fields) == 1 && len(l.Header) > 1 && strings.HasPrefix(r.fields[0], "#")
	return r.line > l.HeaderLine && !r.isBlank() && !isComment && (len(l.Header) == 1 || !slices.Equal(r.fields, l.Header))
}

func (l *Layout) values(r record) ([]string, error) {
	if err := r.checkText(); err != nil {
		return nil, err
	}
	width := len(l.Header)
	if len(r.fields) > width && (record{fields: r.fields[width:]}).filled() > 0 {
		return nil, fmt.Errorf("line %d has %d fields, and the header %d; a value that holds %q must be in quotes (see also --delimiter and --header)",
			r.line, len(r.fields), width, l.delimiter)
	}
	if len(r.fields) < width {
		if !l.PadRows && (record{fields: l.Header[len(r.fields):]}).filled() > 0 {
			return nil, fmt.Errorf("line %d has %d fields, and the header %d; pass --pad-rows to read the rest as NULL, or --skip-footer if it ends the file",
				r.line, len(r.fields), width)
		}
		r.fields = append(r.fields, make([]string, width-len(r.fields))...)
	}
	for i := 0; i < width && !l.KeepSpaces; i++ {
		r.fields[i] = strings.TrimSpace(r.fields[i])
	}
	return r.fields[:width], nil
}

// Relax reports whether reading the file again could get past an error, as it can a quote in a value such as 5" disk.
func (l *Layout) Relax(err error) bool {
	relaxed := !l.bareQuotes && errors.Is(err, csv.ErrBareQuote)
	l.bareQuotes = l.bareQuotes || relaxed
	return relaxed
}
