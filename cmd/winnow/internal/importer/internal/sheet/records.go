// Package sheet finds the table in a delimited text file: its delimiter, its header, and which lines are rows.
package sheet

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

// record is the fields of a line, or of several if a field has line breaks.
type record struct {
	line   int
	fields []string
}

// dialect says how text is cut into records.
type dialect struct {
	delimiter rune
	// bareQuotes lets a quote stand within a field, and noQuotes makes every quote an ordinary character.
	bareQuotes, noQuotes bool
}

// records returns a function that gives each record, valid until the next call, and then io.EOF.
func (d dialect) records(text io.Reader) func() (record, error) {
	if d.noQuotes {
		lines, line := bufio.NewReader(text), 0
		return func() (record, error) {
			content, err := lines.ReadString('\n')
			if line++; content != "" && errors.Is(err, io.EOF) {
				err = nil
			}
			return record{line, strings.Split(strings.TrimRight(content, "\r\n"), string(d.delimiter))}, err
		}
	}
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.LazyQuotes = d.delimiter, -1, true, d.bareQuotes
	r.TrimLeadingSpace = d.delimiter != '\t' && d.delimiter != ' '
	return func() (record, error) {
		fields, err := r.Read()
		if failure, ok := errors.AsType[*csv.ParseError](err); ok {
			return record{}, fmt.Errorf("line %d: %w; if quotes are ordinary characters in this file, pass --no-quotes", failure.StartLine, failure.Err)
		}
		if err != nil {
			return record{}, err
		}
		line, _ := r.FieldPos(0)
		return record{line, fields}, nil
	}
}

// checkText refuses what cannot be stored as text.
func (r record) checkText() error {
	for _, field := range r.fields {
		if strings.IndexByte(field, 0) >= 0 {
			return fmt.Errorf("line %d has a NUL byte, which text cannot hold; if the file is UTF-16 without a byte-order mark, pass --encoding utf-16le", r.line)
		}
		if !utf8.ValidString(field) {
			return fmt.Errorf("line %d is not UTF-8, at %.40q; name the file's encoding, as in --encoding windows-1252", r.line, field)
		}
	}
	return nil
}

// filled counts the fields that hold more than space.
func (r record) filled() (count int) {
	for _, field := range r.fields {
		if strings.TrimSpace(field) != "" {
			count++
		}
	}
	return count
}

// isBlank reports whether the record is empty, or only draws a line.
func (r record) isBlank() bool {
	for _, field := range r.fields {
		if field = strings.TrimSpace(field); field != "" && (len(field) < 3 || strings.Trim(field, "-=_") != "") {
			return false
		}
	}
	return true
}
