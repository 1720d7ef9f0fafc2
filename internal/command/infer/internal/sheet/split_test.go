package sheet

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// split returns the line and the fields of each record, up to the first with a flaw.
func split(d *Dialect, text string, line int64) (records []string, flawed bool) {
	b := &Block{Data: []byte(text), Line: line}
	d.Split(b)
	for i := range b.Records {
		if b.Records[i].flaw != sound {
			return records, true
		}
		var fields []string
		for _, f := range b.fieldsOf(&b.Records[i]) {
			fields = append(fields, string(b.Text(f)))
		}
		if !b.isBlank(&b.Records[i]) || len(fields) > 1 {
			records = append(records, fmt.Sprintf("%d %q", b.Records[i].Line, fields))
		}
	}
	return records, false
}

// FuzzSplit demands that a cut changes no record, and that the standard library agrees on text that keeps to RFC 4180.
func FuzzSplit(f *testing.F) {
	for flags := range uint8(16) {
		f.Add("a,\"b\n\"\"c\"\n5\" x, \"y,\"\r\n\\\n,§\"\n\"\rlast\n", flags, 20+flags)
		f.Add("a,\"b\n\"\"c\"\n\n,\"\"\n", flags, uint8(12))
	}
	f.Fuzz(func(t *testing.T, text string, flags, limit uint8) {
		d := &Dialect{Delimiter: []string{",", "§"}[flags&1], NoQuotes: flags&2 != 0, Backslash: flags&4 != 0, returns: flags&8 != 0}
		whole, flawed := split(d, text, 1)
		if flawed {
			return
		}
		at := d.lastRecordEnd([]byte(text), min(int(limit), len(text)))
		before, _ := split(d, text[:at], 1)
		after, _ := split(d, text[at:], 1+d.countLines([]byte(text[:at])))
		if parts := append(before, after...); !slices.Equal(parts, whole) {
			t.Fatalf("cut at %d: %v, and whole: %v", at, parts, whole)
		}
		if flags&15 != 0 || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && (r <= ' ' || r > '~') }) {
			return
		}
		reader := csv.NewReader(strings.NewReader(text))
		reader.FieldsPerRecord = -1
		for i := 0; ; i++ {
			fields, err := reader.Read()
			if err != nil {
				return
			}
			if line, _ := reader.FieldPos(0); i >= len(whole) || whole[i] != fmt.Sprintf("%d %q", line, fields) {
				t.Fatalf("got %v, and record %d should be %q", whole, i, fields)
			}
		}
	})
}
