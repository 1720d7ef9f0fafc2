package infer_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/value/types"
)

// dialect is how some program writes a table.
type dialect struct {
	name, delimiter, lineEnd, start string
	// quotes is one of the constants below. quotesEmpty sets the empty text apart from NULL.
	quotes      int
	quotesEmpty bool
	null        string
	// index adds a first column of row numbers, and shortHeader gives it no field in the header.
	index, shortHeader bool
	decimalComma       bool
	date               string
	yes, no            string
}

const (
	quoteNeeded = iota
	quoteText
	quoteAll
	quoteNever
)

var dialects = []dialect{
	{name: "Excel", delimiter: ",", lineEnd: "\r\n", start: "\ufeff", date: "1/2/2006", yes: "TRUE", no: "FALSE"},
	{name: "German Excel", delimiter: ";", lineEnd: "\r\n", decimalComma: true, date: "02.01.2006"},
	{name: "Excel for Mac", delimiter: ",", lineEnd: "\r", date: "02/01/2006"},
	{name: "pandas", delimiter: ",", index: true, yes: "True", no: "False"},
	{name: "R write.csv", delimiter: ",", quotes: quoteText, quotesEmpty: true, null: "NA", index: true, yes: "TRUE", no: "FALSE"},
	{name: "R write.table", delimiter: "\t", quotes: quoteText, quotesEmpty: true, null: "NA", index: true, shortHeader: true},
	{name: "COPY", delimiter: ",", quotesEmpty: true},
	{name: "PowerShell", delimiter: ",", lineEnd: "\r\n", quotes: quoteAll, start: "#TYPE Row\r\n"},
	{name: "a bank", delimiter: ";", quotes: quoteAll, decimalComma: true, date: "02.01.2006", start: "\"Account:\";\"Main\"\n\n"},
	{name: "a script's tabs", delimiter: "\t", quotes: quoteNever},
	{name: "a script's bars", delimiter: "|", quotes: quoteNever},
}

// value is a cell as its author means it, and as a dialect spells it. A nil *value is NULL.
type value struct {
	meant, spelled string
	isText         bool
}

var words = []string{
	"pear", "two words", "Zoë", "a,b", "one, two", "a;b", "a|b", `5" disk`, `"Open`, `shut"`, `"Both" ends`, "#tag", "# more", "Name:", "---", "two\nlines", "a\n1,b", "tab\there", `back\slash`, "",
}

// kinds make the values of one column.
var kinds = []func(r *rand.Rand, d *dialect) value{
	func(r *rand.Rand, d *dialect) value {
		word := words[r.IntN(len(words))]
		if d.quotes == quoteNever && strings.ContainsAny(word, "\n"+d.delimiter) || word == "" && !d.quotesEmpty {
			word = "plain"
		}
		return value{word, word, true}
	},
	func(r *rand.Rand, _ *dialect) value {
		code := [...]string{fmt.Sprintf("0%04d", r.IntN(1e4)), fmt.Sprintf("10.%d.100.200", 100+r.IntN(99)), fmt.Sprintf("%dE%d", r.IntN(99), r.IntN(9))}[r.IntN(3)]
		return value{code, code, true}
	},
	func(r *rand.Rand, _ *dialect) value {
		n := strconv.FormatInt(r.Int64()>>r.IntN(63)*int64(1-2*r.IntN(2)), 10)
		return value{n, n, false}
	},
	func(r *rand.Rand, d *dialect) value {
		return d.number(fmt.Sprintf("%d.%03d", r.IntN(2000), r.IntN(1000)))
	},
	func(r *rand.Rand, d *dialect) value {
		return d.number(strconv.FormatFloat(r.NormFloat64()/100, 'g', -1, 64))
	},
	func(r *rand.Rand, d *dialect) value {
		return d.number(fmt.Sprintf("%d.%07d", r.Int64N(1e11), r.IntN(1e7)))
	},
	func(r *rand.Rand, d *dialect) value {
		day := time.Date(1950, 1, r.IntN(30000), 0, 0, 0, 0, time.UTC)
		return value{day.Format(time.DateOnly), day.Format(cmp.Or(d.date, time.DateOnly)), false}
	},
	func(r *rand.Rand, d *dialect) value {
		at := time.Unix(r.Int64N(2e9), 0).UTC()
		return value{at.Format(time.DateTime), at.Format(cmp.Or(d.date, time.DateOnly) + " 15:04:05"), false}
	},
	func(r *rand.Rand, d *dialect) value {
		return [...]value{{"t", cmp.Or(d.yes, "true"), false}, {"f", cmp.Or(d.no, "false"), false}}[r.IntN(2)]
	},
}

func (d *dialect) number(text string) value {
	if d.decimalComma {
		return value{text, strings.Replace(text, ".", ",", 1), false}
	}
	return value{text, text, false}
}

func (d *dialect) line(values []*value) string {
	fields := make([]string, len(values))
	for i, v := range values {
		switch {
		case v == nil && d.quotes != quoteAll:
			fields[i] = d.null
		case v == nil:
			fields[i] = `""`
		case d.quotes == quoteAll, d.quotes == quoteText && v.isText, d.quotes == quoteNeeded && (strings.ContainsAny(v.spelled, "\"\n"+d.delimiter) || v.spelled == ""):
			fields[i] = `"` + strings.ReplaceAll(v.spelled, `"`, `""`) + `"`
		default:
			fields[i] = v.spelled
		}
	}
	return strings.Join(fields, d.delimiter) + cmp.Or(d.lineEnd, "\n")
}

// randomTable returns rows of which the first has every value, and none has none, and the file that a dialect makes of them.
func randomTable(r *rand.Rand, d *dialect) (rows [][]*value, contents string) {
	headings := []string{"name", "Amount (EUR)", "# of parts", "Note:", "size, cm", "x"}
	r.Shuffle(len(headings), func(i, j int) { headings[i], headings[j] = headings[j], headings[i] })
	width := 1 + r.IntN(5)
	if width == 1 {
		headings[0] = "name" // with no delimiter to go by, a comma is one
	}
	var header []*value
	var columns []int
	for _, heading := range headings[:width] {
		header, columns = append(header, &value{"", heading, true}), append(columns, r.IntN(len(kinds))*r.IntN(2))
	}
	if d.index && !d.shortHeader {
		header = slices.Insert(header, 0, &value{isText: true})
	}
	contents = d.start + d.line(header)
	for i := range 1 + r.IntN(12) {
		var row []*value
		for j, kind := range columns {
			if v := kinds[kind](r, d); i == 0 || j == i%len(columns) || r.IntN(6) > 0 {
				row = append(row, &v)
			} else {
				row = append(row, nil)
			}
		}
		if !slices.ContainsFunc(row, func(v *value) bool { return v == nil || v.meant != "---" }) {
			*row[0] = value{"no rule", "no rule", true}
		}
		if d.index {
			row = slices.Insert(row, 0, &value{strconv.Itoa(i + 1), strconv.Itoa(i + 1), d.quotes == quoteText})
		}
		rows, contents = append(rows, row), contents+d.line(row)
	}
	return rows, contents
}

// differs says how a result is not the table that was written, or nothing.
func differs(got result, rows [][]*value) string {
	if got.rows.Rows != len(rows) || len(got.columns) != len(rows[0]) {
		return fmt.Sprintf("it should have %d rows of %d columns", len(rows), len(rows[0]))
	}
	for i, row := range rows {
		for j, v := range row {
			t, own := got.columns[j].Type, got.rows.Columns[j].Value(i)
			if v == nil && own.Null {
				continue
			}
			if v != nil && !own.Null && v.isText && types.Format(nil, t, own) == v.meant {
				continue
			}
			if v != nil && !own.Null && !v.isText && t != types.Text {
				if t.Kind() == types.Float {
					t, own = types.Numeric, types.BytesValue(strconv.FormatFloat(own.Float, 'f', -1, 64))
				}
				if meant, err := types.ParseText(nil, t.Bare(), v.meant); err == nil && types.Compare(t, meant, own) == 0 {
					continue
				}
			}
			return fmt.Sprintf("row %d, column %d should be %+v", i+1, j+1, v)
		}
	}
	return ""
}

func TestRandomTablesComeBackOrAreRefused(t *testing.T) {
	const tables = 150
	for i := range dialects {
		d, refused := &dialects[i], 0
		for seed := range uint64(tables) {
			rows, contents := randomTable(rand.New(rand.NewPCG(seed, uint64(i))), d)
			got, err := read(options{}, file("f", contents))
			if err != nil {
				if refused++; !strings.Contains(err.Error(), " --") {
					t.Errorf("%s, seed %d: the refusal of %q names no flag: %v", d.name, seed, contents, err)
				}
			} else if problem := differs(got, rows); problem != "" {
				t.Errorf("%s, seed %d: %q gave %s, and %s", d.name, seed, contents, got, problem)
			}
		}
		// Stray quotes are frequent here, and so are three decimals after a comma.
		most := tables / 10
		if d.quotes == quoteNever || d.decimalComma {
			most = tables * 2 / 3
		}
		if refused > most {
			t.Errorf("%s: %d of %d tables were refused", d.name, refused, tables)
		}
	}
}
