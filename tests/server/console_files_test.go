package server_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// download returns the file, if one was offered and came whole, and the tag or the SQLSTATE.
func (b tab) download(format, sql string) (file, ending string) {
	for event := range b.post("download?tab=a&format="+format, sql) {
		switch {
		case event.File != "":
			if contents, err := io.ReadAll(b.get("/" + event.File).Body); err == nil {
				file = string(contents)
			}
			expectStatuses(b, map[string]int{"/" + event.File: http.StatusNotFound})
		case event.Done != nil:
			ending = event.Done.Tag
		case event.Error != nil:
			ending = event.Error.Code
		}
	}
	return file, ending
}

// upload returns the start of a request to import a file.
func (b tab) upload(name, contents string) string {
	return fmt.Sprintf(`{"files": [%q], `, lastOf(b.post("files?name="+name, contents)).ID)
}

func TestConsoleDownloads(t *testing.T) {
	page, _ := startConsole(t, engine.Config{})
	page.expect(inTab, "CREATE SEQUENCE s; CREATE TEMP TABLE t (a int); BEGIN; INSERT INTO t VALUES (-1)", "CREATE SEQUENCE; CREATE TABLE; BEGIN; INSERT 0 1")
	for _, c := range []struct{ sql, file, ending string }{
		{`SELECT a AS "=a", -1.5e0::float8 AS f, '-2' AS t, true AS b, NULL AS n, '' AS e FROM t -- end`, `"'=a","f","t","b","n","e"` + "\n" + `-1,-1.5,"-2",true,,""` + "\n", "SELECT 1"},
		{`SELECT unnest(ARRAY['=1+1', '+a', '-1+1', '@a', E'\t=a', ' =a', 'a;=b', 'a"b']) AS v`, `"v"` + "\n\"'=1+1\"\n\"'+a\"\n\"'-1+1\"\n\"'@a\"\n\"'\t=a\"\n\"' =a\"\n\"a;=b\"\n\"a\"\"b\"\n", "SELECT 8"},
		{"SELECT 1 / (n - 50000), repeat('x', 20) FROM generate_series(1, 50000) n", "", "22012"},
		{"INSERT INTO t VALUES (2) RETURNING a", "", "25006"},
		{"WITH made AS (INSERT INTO t VALUES (2) RETURNING a) TABLE made", "", "25006"},
		{"SELECT 1; COMMIT", "", "25006"},
		{"SELECT nextval('s')", "", "25006"},
	} {
		if file, ending := page.download("csv", c.sql); strings.TrimPrefix(file, "\ufeff") != c.file || ending != c.ending {
			t.Errorf("%s: got %.300q and %s, want %q and %s", c.sql, file, ending, c.file, c.ending)
		}
	}
	// The transaction is as it was.
	page.expect(inTab, "TABLE t; SELECT nextval('s'); COMMIT", `["-1"]; SELECT 1; ["1"]; SELECT 1; COMMIT`)

	file, ending := page.download("parquet", "SELECT n, n * 0.5 AS half FROM generate_series(1, 20000) n -- end")
	if ending != "COPY 20000" {
		t.Errorf("the download of Parquet ended with %s", ending)
	}
	page.expect("load", page.upload("a.parquet", file)+`"table": "back"}`, "COPY 20000")
	page.expect(inTab, "SELECT sum(n), sum(half) FROM back", `["200010000","100005000.0"]; SELECT 1`)
}

func workbook(t *testing.T, cells map[string]string) string {
	book := excelize.NewFile()
	for place, value := range cells {
		if err := book.SetCellStr("Sheet1", place, value); err != nil {
			t.Fatal(err)
		}
	}
	contents, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return contents.String()
}

func TestConsoleImports(t *testing.T) {
	dir := t.TempDir()
	page, conn := startConsole(t, engine.Config{Dir: dir, MemoryLimit: 64 << 20})
	orders := page.upload("orders.csv", "Id,Day,Code,Junk\n1,01/02/2024,7,x\n2,03/04/2024,8.5,y\n") + `"table": "orders"`
	if failure := lastOf(page.post("preview", orders+"}")).Error; failure == nil || !strings.Contains(failure.Message, "--date-order") {
		t.Errorf("the preview of unclear dates gave %+v", failure)
	}
	var shown string
	for event := range page.post("preview", orders+`, "options": {"date_order": ["dmy"]}}`) {
		if event.Preview != nil {
			shown = fmt.Sprint(*event.Preview)
		}
	}
	if shown != "{[{id bigint} {day date} {code numeric(18,1)} {junk text}] 2}" {
		t.Errorf("the preview is %s", shown)
	}
	for _, step := range []string{"preview", "load?tab=a"} {
		if failure := lastOf(page.post(step, orders+`, "options": {"date_order": ["dmy"], "types": ["code=int"]}}`)).Error; failure == nil || !strings.Contains(failure.Message, "line 3") {
			t.Errorf("%s of a value that does not fit gave %+v", step, failure)
		}
	}
	page.expect(inTab, "SELECT to_regclass('orders')", "[null]; SELECT 1")
	page.expect("load", orders+`, "options": {"date_order": ["dmy"], "types": ["code=text"], "skip_columns": ["junk"]}, "renamed": {"id": "a\"; --"}, "sortBy": ["id"]}`, "COPY 2")
	servertest.Expect(t, conn, `SELECT "a""; --", day, code || '!' FROM orders`, "[[1 2024-02-01 7!] [2 2024-04-03 8.5!]]")

	var gzipped bytes.Buffer
	compressor := gzip.NewWriter(&gzipped)
	_, _ = io.WriteString(compressor, `{"code": "json"}`)
	_ = compressor.Close()
	page.expect("load", page.upload("a.jsonl.gz", gzipped.String())+`"table": "orders"}`, "COPY 1")
	page.expect("load", page.upload("a.xlsx", workbook(t, map[string]string{"A1": "code", "A2": "sheet"}))+`"table": "orders"}`, "COPY 1")
	servertest.Expect(t, conn, "SELECT code FROM orders WHERE day IS NULL ORDER BY 1", "[[json] [sheet]]")
	// A few bytes of a workbook can stand for very many cells.
	page.expect("preview", page.upload("a.xlsx", workbook(t, map[string]string{"A1": "code", "A400000": "far"}))+`"table": "far"}`, "53200")

	// So can the header of a zstd frame ask for a window of 256 MB.
	page.expect("preview", page.upload("a.csv.zst", "\x28\xb5\x2f\xfd\x00\x90\x21\x00\x00a\n1\n")+`"table": "wide"}`, "53200")

	page.expect("load", page.upload("a.csv", "a,b\n1,2\n")+`"table": "swapped", "renamed": {"a": "b", "b": "A"}, "sortBy": ["b", " A"]}`, "COPY 1")
	servertest.Expect(t, conn, "SELECT sort_by ~ '^b, ?.A.$' FROM winnow.table_layout WHERE table_name = 'swapped'", "[[t]]")

	servertest.Exec(t, conn, "CREATE USER bob")
	bob := page.as("bob", "")
	bob.expect("preview", orders+"}", "42704")
	bob.expect("load", bob.upload("a.csv", "a,b\n1,2\n")+`"table": "his"}`, "42501")
	awaitFiles := func(want int) {
		servertest.Await(t, fmt.Sprint(want, " files wait"), func() bool {
			left, err := filepath.Glob(filepath.Join(dir, "*", "upload-*"))
			return err == nil && len(left) == want
		})
	}
	awaitFiles(7)
	page.request(t.Context(), http.MethodDelete, "/console/api/login", "")
	awaitFiles(1)
}
