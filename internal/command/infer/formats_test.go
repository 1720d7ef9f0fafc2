package infer_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
	"github.com/xuri/excelize/v2"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

func TestCompression(t *testing.T) {
	const text = "a,b\nx,1\n"
	bzip2, _ := hex.DecodeString("425a683931415926535939f88d44000002d98000100004200030000040200022186830074012c2ee48a70a12073f11a880")
	files := [][]byte{bzip2}
	for _, compress := range []func(io.Writer) (io.WriteCloser, error){
		func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriter(w), nil },
		func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) },
		func(w io.Writer) (io.WriteCloser, error) { return xz.NewWriter(w) },
	} {
		var out bytes.Buffer
		w, _ := compress(&out)
		_, _ = io.WriteString(w, text)
		_ = w.Close()
		files = append(files, out.Bytes())
	}
	for _, contents := range files {
		check(t, options{}, "a text, b bigint: x|1", file("f", string(contents)))
		check(t, options{}, "a text, b bigint: x|1 / x|1 -- repeats", file("f", string(contents)+string(contents)))
		for length := 12; length < len(contents); length += 4 {
			if r, err := read(options{}, file("f", string(contents[:length]))); !pgerr.Is(err, pgerr.BadCopyFileFormat) {
				t.Errorf("%q, which is cut short, gave %v and %v", contents[:length], r.columns, err)
			}
		}
	}
}

func TestOtherFormatsAreNamed(t *testing.T) {
	const text = "a,b\nx,1\n"
	var tarred, zipped bytes.Buffer
	tars, zips := tar.NewWriter(&tarred), zip.NewWriter(&zipped)
	folder := fstest.MapFS{"a.csv": {Data: []byte(text)}}
	if err := errors.Join(tars.AddFS(folder), tars.Close(), zips.AddFS(folder), zips.Close()); err != nil {
		t.Fatal(err)
	}
	checkAll(t, []textCase{
		{tarred.String(), options{}, "error: a tar archive"},
		{zipped.String(), options{}, "error: unpack it first"},
		{"SQLite format 3\x00\x10", options{}, "error: an SQLite database"},
		{"\xd0\xcf\x11\xe0\xa1", options{}, "error: an xls workbook"},
	})
}

func TestJSON(t *testing.T) {
	const table = `id bigint, name text, tags jsonb, at date: 1|" A\n"|{"k": [1.50]}|NULL / 2|""|NULL|2024-01-02`
	const first, second = `{"id": 1, "Name": " A\n", "tags": {"k": [1.50]}}`, `{"at": "2024-01-02", "tags": null, "Name": "", "id": 2}`
	checkAll(t, []textCase{
		{first + "\n" + second, options{}, table},
		{"\ufeff [\r\n" + first + ",\r\n" + second + "\r\n]\r\n", options{}, table},
		{`{"a":"12","b":"true","c":"NA","d":true}`, options{}, "a text, b text, c text, d boolean: 12|true|NA|t -- as text -- as text"},
		{`{"a":1.234,"b":1E3,"c":12345678901234567890123}`, options{DecimalMark: ','}, "a numeric(18,3), b double precision, c numeric: 1.234|1000|12345678901234567890123"},
		{`{"a":1}{}{"a":"x"}`, options{}, `a text: 1 / NULL / x -- "x" in record 3`},
		{`{"rows":[{"a":1}]}`, options{}, `rows jsonb: [{"a": 1}] -- one JSON object`},
		{`{"a":[1]}{"a":"NA"}{"a":""}{"a":" [2]"}{"a":1e2}{"a":null}`, options{}, `a jsonb: [1] / "NA" / "" / " [2]" / 100 / NULL`},
		{`{"a":{"k":1,"k":2}}{"a":["\u0000"]}`, options{}, `a json: {"k":1,"k":2} / ["\u0000"] -- repeats a key`},
		{`{"a":1,"a":2}`, options{}, `error: the key "a" twice`},
		{`{"a":1}` + "\n" + `{"a":NaN}`, options{}, "error: invalid JSON in record 2"},
		{`[{"a":1},`, options{}, "error: invalid JSON in record 2"},
		{`{"a":1}{"a":`, options{}, "error: invalid JSON in record 2"},
		{`[[1,2]]`, options{}, "error: JSON record 1 is not an object"},
		{`{"a":"\u0000"}`, options{}, `error: \u0000`},
		{`[]`, options{}, "error: no column"},
		{"[id],[name]\n1,x\n", options{}, "[id] bigint, [name] text: 1|x"},
		{"<!DOCTYPE html>\n<p>Sign in", options{}, "error: HTML"},
	})
	r, err := read(options{}, file("f", strings.Repeat(`{"a":1}`, 70_000)+`{"b":true}`))
	if err != nil || r.rows.Rows != 70_001 || r.cell(0, 1)+r.cell(70_000, 0)+r.cell(70_000, 1) != "NULLNULLt" {
		t.Errorf("a key in the last of several blocks gave %v and %v", r.columns, err)
	}
}

func TestWorkbooks(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	book := excelize.NewFile()
	for cell, row := range map[string][]any{
		"B1": {"Staff"},
		"B3": {"Born", "Pay", "Code", "Ok", "Start", "Seen", "Days"},
		"B4": {time.Date(1931, 2, 3, 0, 0, 0, 0, time.UTC), 1234.5678, "007", true, 0.375, time.Date(2024, 2, 13, 14, 5, 9, 0, time.UTC), 3},
		"B6": {59, 1234.56, "12", false},
	} {
		must(book.SetSheetRow("Sheet1", cell, &row))
	}
	for cells, style := range map[[2]string]*excelize.Style{
		{"B4", "B6"}: {NumFmt: 14}, {"C4", "C6"}: {NumFmt: 4}, {"F4", "F4"}: {CustomNumFmt: new("h:mm AM/PM")}, {"H4", "H4"}: {CustomNumFmt: new(`[Red]0 "days"`)},
	} {
		id, err := book.NewStyle(style)
		must(err)
		must(book.SetCellStyle("Sheet1", cells[0], cells[1], id))
	}
	_, err := book.NewSheet("Other")
	must(err)
	must(book.SetSheetCol("Other", "A1", &[]any{"v", 1, 2}))
	saved := func() string {
		contents, err := book.WriteToBuffer()
		must(err)
		return contents.String()
	}
	checkAll(t, []textCase{
		{saved(), options{}, "born date, pay numeric(18,4), code text, ok boolean, start time without time zone, seen timestamp without time zone, days bigint: " +
			`1931-02-03|1234.5678|007|t|09:00:00|2024-02-13 14:05:09|3 / 1900-02-28|1234.5600|12|f|NULL|NULL|NULL -- pass --sheet for one of ["Other"] -- "Staff"`},
		{saved(), options{Sheet: "other"}, "v bigint: 1 / 2"},
		{saved(), options{Sheet: "2", Layout: layout{SkipFooter: new(1)}}, "v bigint: 1"},
		{saved(), options{Sheet: "Third"}, `error: ["Sheet1" "Other"]`},
		{saved()[:900], options{}, "error: xlsx"},
	})
	must(book.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: new(true)}))
	if r, err := read(options{}, file("f", saved())); err != nil || r.cell(1, 0) != "1904-02-29" {
		t.Errorf("day 59 from 1904 gave %v and %v", r, err)
	}
	must(book.MergeCell("Sheet1", "D4", "D5"))
	if r, err := read(options{}, file("f", saved())); err != nil || !strings.Contains(r.String(), "merged cells, such as D4:D5") {
		t.Errorf("merged cells gave %v and %v", r, err)
	}
	must(book.SetCellFormula("Other", "A4", "A2+A3"))
	check(t, options{Sheet: "Other"}, "v bigint: 1 / 2 -- as in cell A4 -- empty rows", file("f", saved()))
	// Some writers give such a cell no type either.
	const part = "xl/worksheets/sheet2.xml"
	book, err = excelize.OpenReader(strings.NewReader(saved()))
	must(err)
	written, _ := book.Pkg.Load(part)
	book.Pkg.Store(part, bytes.ReplaceAll(written.([]byte), []byte(` t="str"`), nil))
	check(t, options{Sheet: "Other"}, "error: cell A4 has a formula and no saved value", file("f", saved()))
}
