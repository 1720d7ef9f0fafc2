package importer

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/text/encoding/unicode"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	clean = "id,day,zip,amount,note\n1,2024-02-13,01000,1234.50,\"late, again\"\n2,2024-02-03,10001,-87.25,Zoë\n"
	// cleanTable is the definition that it gives, and its rows.
	cleanTable = "id bigint, day date, zip text, amount numeric(18,2), note text: [[1 2024-02-13 01000 1234.50 late, again] [2 2024-02-03 10001 -87.25 Zoë]]"
)

// run imports one file from standard input, and describes the table or the error.
func run(t *testing.T, conn *pgconn.PgConn, job Job, contents string) string {
	t.Helper()
	servertest.Exec(t, conn, "ROLLBACK; DROP TABLE IF EXISTS t")
	var out strings.Builder
	job.Paths, job.Table, job.In, job.Out, job.Notes = []string{StandardInput}, "t", strings.NewReader(contents), &out, io.Discard
	if err := job.Run(t.Context(), conn); err != nil {
		return err.Error()
	}
	definition, _, _ := strings.Cut(strings.TrimPrefix(out.String(), "CREATE TABLE t ("), "\n)")
	return fmt.Sprintf("%s: %v", strings.Join(strings.Fields(definition), " "), servertest.Exec(t, conn, "SELECT * FROM t"))
}

func gzipped(text string) string {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return compressed.String()
}

func TestSavedFilesGiveTheCleanTable(t *testing.T) {
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, contents := range map[string]string{
		"clean":      clean,
		"gzip":       gzipped(clean),
		"UTF-16":     utf16,
		"BOM, CRLF":  "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":         strings.ReplaceAll(clean, "\n", "\r"),
		"title":      "Sales,,,,\nExported:,2024-03-01,,,\n,,,,\n" + clean + ",,,,\n\n",
		"joined":     strings.Replace(clean, "\n2,", "\nid,day,zip,amount,note\n2,", 1),
		"German":     "sep=;\nID;Day;ZIP;Amount;Note;\n1;13.02.2024;01000;1.234,50;late, again;\n2;03.02.2024;10001;-87,25;Zoë;\n",
		"American":   " ID , Day,zip,amount,note\n1.0, 2/13/2024,01000, \"1,234.50\", \"late, again\"\n2.0,\"Feb 3, 2024\",10001,(87.25),Zoë ",
		"tabs":       "id\tday\tzip\tamount\tnote\n---\t---\t---\t---\t---\n1\t13-Feb-24\t01000\t1 234.5\tlate, again\n2\t3 February 2024\t10001\t−87.25\tZoë\n",
		"slashes":    strings.NewReplacer("2024-02-13", "13/02/2024", "2024-02-03", "03/02/2024").Replace(clean),
		"year first": strings.NewReplacer("2024-02-13", "2024/2/13", "2024-02-03", "2024/02/03").Replace(clean),
	} {
		if got := run(t, conn, Job{}, contents); got != cleanTable {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestInferenceAndRefusals(t *testing.T) {
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	for _, c := range []struct {
		contents string
		job      Job
		want     string
	}{
		{"a\n" + strings.Repeat("1\n", 600000) + "x\n", Job{}, "a text:"},
		{"a,b,c\n1,1,1\n2.5,9223372036854775808,1e3\n", Job{}, "a numeric(18,1), b numeric, c double precision: [[1.0 1 1] [2.5 9223372036854775808 1000]]"},
		{"n,country\nNA,NA\n5,US\n", Job{}, "n bigint, country text: [[ NA] [5 US]]"},
		{"ip,phone,version\n192.168.100.200,+4912345678,1.2.10\n", Job{}, "ip text, phone text, version text:"},
		{"a,b,c\n2024-01-02,2024-01-02T03:04:05+02:00,TRUE\n1/13/2024 1:05 PM,2024-01-02 03:04:05Z,false\n", Job{},
			"[[2024-01-02 00:00:00 2024-01-02 01:04:05+00 t] [2024-01-13 13:05:00 2024-01-02 03:04:05+00 f]]"},
		{",a,a,\"x\"\"); DROP\"\n0,b,c,d\n", Job{}, `column1 bigint, a text, a_2 text, "x""); drop" text:`},
		{"country,2020,2021\nUS,1,2\n", Job{}, `country text, "2020" bigint, "2021" bigint:`},
		{"a,b\nx,1\n\na,b\ny,2\n", Job{}, "[[x 1] [y 2]]"},
		{"item\tn\n5\" disk\t1\n", Job{}, `[[5" disk 1]]`},

		{"day\n01/02/2024\n", Job{}, `"01/02/2024" on line 2 could have the day or the month first; pass --date-order`},
		{"day\n01/02/2024\n", Job{DateOrder: new(types.DMY)}, "[[2024-02-01]]"},
		{"from_day,to_day\n01/02/2024,01/13/2024\n", Job{}, "[[2024-01-02 2024-01-13]]"},
		{"a;b\n1.234;x\n", Job{}, `"1.234" on line 2 could have decimals or thousands; pass --decimal`},
		{"a;b\n1.234;x\n", Job{DecimalMark: ','}, "[[1234 x]]"},
		{"a;b\n1.234;0,5\n", Job{}, "[[1234 0.5]]"},
		{"a,b\nZo\xeb,1\n", Job{}, "line 2 is not UTF-8"},
		{"a,b\nZo\xeb,1\n", Job{Encoding: "windows-1252"}, "[[Zoë 1]]"},
		{"x,1\ny,2\n", Job{}, "cannot tell whether line 1 is the header"},
		{"x,1\ny,2\n", Job{NoHeader: true}, "column1 text, column2 bigint: [[x 1] [y 2]]"},
		{"amount\n1,5\n2,5\n", Job{}, "--delimiter"},
		{"a,b\nx,1\ny,2\nTotal,3\n", Job{}, "pass --skip-footer 1"},
		{"a,b\nx,1\ny,2\nTotal,3\n", Job{SkipFooter: new(1)}, "[[x 1] [y 2]]"},
		{"a,b\nx,1\ny\nz,3\n", Job{}, "line 3 has 1 fields"},
		{"a,b\nx,1\ny,2,3\nz,3\n", Job{}, "line 3 has 3 fields"},
		{"a,b\nx,1\n\"y,2\nz,3\n", Job{}, "line 3: extraneous or missing"},
		{"a\n007\n", Job{Types: map[string]types.Type{"A": types.Int4}}, "a integer: [[7]]"},
		{"a\n1.255\n", Job{Types: map[string]types.Type{"a": types.NumericOf(5, 2)}}, "would be rounded"},
	} {
		if got := run(t, conn, c.job, c.contents); !strings.Contains(got, c.want) {
			t.Errorf("%.60q: got %.200s, want %s", c.contents, got, c.want)
		}
	}
}

func TestAssumptionsAreNoted(t *testing.T) {
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	for contents, want := range map[string]string{
		clean + ",,,,\n\n":                   "",
		"a,b\nx,1\n# y\n---,---\na,b\nz,2\n": `repeats of the header: 3, such as "# y" on line 3`,
		"born\n13/02/1984\n31/12/69\n":       `two-digit years, as in "31/12/69" on line 3, are read as 1970 to 2069`,
	} {
		servertest.Exec(t, conn, "DROP TABLE IF EXISTS t")
		var notes strings.Builder
		job := Job{Paths: []string{StandardInput}, Table: "t", In: strings.NewReader(contents), Out: io.Discard, Notes: &notes}
		if err := job.Run(t.Context(), conn); err != nil || !strings.Contains(notes.String(), want) || want == "" && notes.Len() > 0 {
			t.Errorf("%q: got %q and %v, want %q", contents, notes.String(), err, want)
		}
	}
}

func TestFilesLoadTogetherOrNotAtAll(t *testing.T) {
	server, dir := servertest.Start(t), t.TempDir()
	conn := servertest.Connect(t, server.DSN())
	load := func(job Job, files ...string) error {
		for i := 0; i < len(files); i += 2 {
			job.Paths = append(job.Paths, filepath.Join(dir, files[i]))
			if err := os.WriteFile(job.Paths[i/2], []byte(files[i+1]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		job.Out, job.Notes = io.Discard, io.Discard
		client := servertest.Connect(t, server.DSN())
		defer client.Close(t.Context())
		return job.Run(t.Context(), client)
	}
	if err := load(Job{Table: "sales", PartitionBy: []string{"Shop"}, SortBy: []string{"n"}}, "a.csv", "shop,n\nx,2\nx,1\n", "b.csv", "n,shop\n0.5,y\n"); err != nil {
		t.Fatal(err)
	}
	err := load(Job{}, "New Shops.csv.gz", gzipped("shop\nz\n"), "sales.csv", "shop,n\nz,many\n")
	if err == nil || !strings.Contains(err.Error(), "nothing was loaded") {
		t.Errorf("a value that does not fit gave %v", err)
	}
	if _, err := servertest.Query(conn, `SELECT FROM "new shops"`); servertest.SQLState(err) != "42P01" {
		t.Errorf("a failed import left its table: %v", err)
	}

	servertest.Exec(t, conn, "VACUUM sales")
	parquet, err := os.ReadFile(servertest.Exec(t, conn, "SELECT path FROM winnow.locations WHERE partition = 'shop=x'")[0][0])
	if err == nil {
		err = load(Job{}, "sales.parquet.gz", gzipped(string(parquet)), "copy.parquet", string(parquet))
	}
	if err != nil {
		t.Fatal(err)
	}
	servertest.Expect(t, conn, "SELECT * FROM sales ORDER BY n", "[[y 0.5] [x 1] [x 1] [x 2] [x 2]]")
	servertest.Expect(t, conn, "SELECT * FROM copy", "[[x 1] [x 2]]")
}
