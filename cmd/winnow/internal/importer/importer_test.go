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
	"github.com/parquet-go/parquet-go"

	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/internal/value/types"
)

// fixture is a server, and a folder that is the current one.
type fixture struct {
	*testing.T
	server *servertest.Server
	conn   *pgconn.PgConn
}

func start(t *testing.T) fixture {
	server := servertest.Start(t)
	t.Chdir(t.TempDir())
	return fixture{t, server, servertest.Connect(t, server.DSN())}
}

// write takes each file's path, and then its contents.
func (f fixture) write(files ...string) {
	for i := 0; i < len(files); i += 2 {
		_ = os.MkdirAll(filepath.Dir(files[i]), 0o700)
		if err := os.WriteFile(files[i], []byte(files[i+1]), 0o600); err != nil {
			f.Fatal(err)
		}
	}
}

// load demands a part of what the import prints, notes and error included.
func (f fixture) load(job Job, want string, paths ...string) {
	f.Helper()
	var out strings.Builder
	job.Paths, job.Workers, job.Out, job.Notes = paths, 3, &out, &out
	client := servertest.Connect(f, f.server.DSN())
	defer client.Close(f.Context())
	if err := job.Run(f.Context(), client); err != nil {
		out.WriteString("error: " + err.Error())
	}
	if !strings.Contains(out.String(), want) || strings.Contains(out.String(), "error: ") != strings.Contains(want, "error: ") {
		f.Errorf("%v: got %s, want %s", paths, out.String(), want)
	}
}

func (f fixture) expect(sql, want string) {
	f.Helper()
	servertest.Expect(f, f.conn, sql, want)
}

func (f fixture) parquet(query string) string {
	var file bytes.Buffer
	if _, err := f.conn.CopyTo(f.Context(), &file, "COPY ("+query+") TO STDOUT (FORMAT parquet)"); err != nil {
		f.Fatal(err)
	}
	return file.String()
}

func gzipped(text string) string {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return compressed.String()
}

func TestFilesLoadTogetherOrNotAtAll(t *testing.T) {
	f := start(t)
	f.write("a.csv", "shop,n\nx,2\nx,1\n", "b.jsonl", `{"n": 0.5, "shop": "y"}`, "New Shops.csv.gz", gzipped("shop\nz\n"), "sales.csv", "shop,n\nz,1\nz,1e30\n")
	f.load(Job{Table: "sales", PartitionBy: []string{"Shop"}, SortBy: []string{"n"}}, `loaded 1 rows into sales from "b.jsonl"`, "a.csv", "b.jsonl")
	f.expect("SELECT * FROM sales ORDER BY n", "[[y 0.5] [x 1.0] [x 2.0]]")
	f.load(Job{Table: "sales"}, "error: sales.csv: ERROR: numeric field overflow (SQLSTATE 22003), at line 2 from the first row, column n", "a.csv", "sales.csv")
	f.load(Job{}, "error: sales.csv", "New Shops.csv.gz", "sales.csv")
	if _, err := servertest.Query(f.conn, `SELECT FROM "new shops"`); servertest.SQLState(err) != "42P01" {
		t.Errorf("a failed import left its table: %v", err)
	}
	f.expect("SELECT count(*) FROM sales", "[[3]]")
}

func TestExistingTables(t *testing.T) {
	f := start(t)
	servertest.Exec(t, f.conn, `CREATE TABLE t ("Name" text, n int DEFAULT 7, day date)`)
	f.write("a.csv", "name,n\n\"a\tb\\N\r\nc\",\n", "b.csv", "NAME,day\n\"\",1 2 2024\n", "c.csv", "name,other\nx,1\n")
	f.load(Job{Table: "t", Options: infer.Options{DateOrder: new(types.DMY)}}, "loaded 1", "a.csv", "b.csv")
	f.expect(`SELECT "Name", n IS NULL, day FROM t ORDER BY 1`, "[[ f 2024-02-01] [a\tb\\N\r\nc t ]]")
	f.load(Job{Table: "t"}, `error: table t has no column "other"`, "c.csv")
	f.load(Job{Table: "t", Options: infer.Options{SkipColumns: []string{"Other"}}}, "loaded 1", "c.csv")
}

func TestJSONListsFillArrays(t *testing.T) {
	f := start(t)
	servertest.Exec(t, f.conn, `CREATE TABLE t (n int[], s text[], d date[], j jsonb[], p numeric(4,1)[])`)
	f.write("a.jsonl", `{"n": [[1, null], [3.0, "4"]], "s": ["NULL", "", " a\\\"}", null, 1.50, {"k": [1]}], "d": ["2024-02-13"], "j": ["x", {"a": 1}, [2]], "p": []}
		{"n": "{5}", "s": null}`, "round.jsonl", `{"p": [1.25]}`, "order.jsonl", `{"d": ["1/2/2024"]}`, "ragged.jsonl", `{"n": [[1], 2]}`, "lists.jsonl", `{"j": [[1]]}`)
	f.load(Job{Table: "t"}, "loaded 2", "a.jsonl")
	f.expect("SELECT n, s, d, j, p FROM t ORDER BY n", `[[{{1,NULL},{3,4}} {"NULL",""," a\\\"}",NULL,1.50,"{\"k\":[1]}"} {2024-02-13} {"\"x\"","{\"a\": 1}",[2]} {}] [{5}    ]]`)
	f.load(Job{Table: "t"}, `error: round.jsonl: column "p"`, "round.jsonl")
	f.load(Job{Table: "t"}, `error: order.jsonl: column "d"`, "order.jsonl")
	f.load(Job{Table: "t"}, `error: ragged.jsonl: ERROR: malformed array literal`, "ragged.jsonl")
	f.load(Job{Table: "t"}, `error: lists.jsonl: column "j"`, "lists.jsonl")
	f.load(Job{Table: "t", Options: infer.Options{DateOrder: new(types.DMY), Round: true}}, "loaded 1", "order.jsonl", "round.jsonl")
	f.expect("SELECT max(d), max(p) FROM t WHERE n IS NULL", "[[{2024-02-01} {1.3}]]")
}

func TestEmptyValuesAreNotNull(t *testing.T) {
	f := start(t)
	servertest.Exec(t, f.conn, "CREATE TABLE t (words tsvector, bits varbit, raw bytea, n int)")
	f.write("a.csv", "words,bits,raw,n\n\"\",\"\",\"\",\"\"\n,,,1\n", "b.jsonl", `{"words": "", "bits": "", "raw": "", "n": ""}`,
		"c.parquet", f.parquet("SELECT ''::tsvector AS words, ''::varbit AS bits, ''::bytea AS raw, '' AS n"))
	f.load(Job{Table: "t"}, `column "n": values such as "" in record 1 are read as NULL`, "a.csv", "b.jsonl", "c.parquet")
	f.expect("SELECT count(*), count(words), count(bits), count(raw), count(n) FROM t", "[[4 3 3 3 1]]")
}

func TestRowsKeepTheirOrder(t *testing.T) {
	f, text := start(t), []byte("n,half\n")
	const rows = 100_000
	for i := range rows {
		text = fmt.Appendf(text, "%d,%d\n", i+1, i/2)
	}
	f.load(Job{Table: "t", In: bytes.NewReader(append(text, "0.0,late\n"...)), ShowProgress: true}, "half text", StandardInput)
	f.expect("SELECT n FROM (SELECT n, row_number() OVER () AS place FROM t) numbered WHERE n <> place", "[[0]]")
	f.load(Job{Table: "u", In: bytes.NewReader(append(text, "0,0.5\n"+string(text[7:])...)), Options: infer.Options{Given: []infer.Column{{Name: "half", Type: types.Int4}}}},
		fmt.Sprintf(`error: standard input: column "half": "0.5" on line %d would be rounded`, rows+2), StandardInput)
}

func TestFolders(t *testing.T) {
	f := start(t)
	one := f.parquet("SELECT 1 AS id")
	f.write("sales/land=a%2Fb/day=2024-01-02/0.parquet", one, "sales/land=__HIVE_DEFAULT_PARTITION__/day=2024-01-03/1.csv", "id\n2\n", "sales/_SUCCESS", "", "sales/README", "hello")
	f.load(Job{}, "README: skipped", "sales/")
	f.expect("SELECT id, land, land IS NULL, day + 1 FROM sales ORDER BY id", "[[1 a/b f 2024-01-03] [2  t 2024-01-04]]")
	f.load(Job{Table: "t"}, "land text,\n    day date", "sales/land=a%2Fb/day=2024-01-02/0.parquet")
	servertest.Exec(t, f.conn, "CREATE TABLE keyless (id int, day date)")
	f.load(Job{Table: "keyless"}, `error: table keyless has no column "land"`, "sales")
	f.load(Job{Table: "keyless"}, `the value "a/b" of the files' folder is not loaded`, "sales/land=a%2Fb")
}

func TestParquetIsHeldToTheSameRules(t *testing.T) {
	f := start(t)
	for _, c := range []struct{ value, column, want string }{
		{"1.230::numeric(6,3)", "numeric(4,2)", "1.23"}, {"1.239::numeric(6,3)", "numeric(4,2)", "error: "}, {"1.239::float8", "numeric(4,2)", "error: "},
		{"1e15::float8", "int8", "1000000000000000"}, {"1.5::float8", "int8", "error: "}, {"0.123456789::float8", "float4", "error: "},
		{"9007199254740993", "float8", "error: "}, {"'2024-01-02'::timestamp", "date", "2024-01-02"}, {"'2024-01-02 23:59'::timestamp", "date", "error: "},
		{"'2024-01-02 10:00Z'::timestamptz", "timestamp", "error: "}, {"'10:00:00.5'::time", "time(0)", "error: "}, {"'1.5 s'::interval", "interval(0)", "error: "},
		{"'ab  '", "varchar(2)", "error: "}, {"'01/02/2024'", "date", "error: "}, {"'13/02/2024'", "date", "2024-02-13"}, {"' NA '", "text", " NA "},
		{"'abc'::bytea", "text", "abc"}, {`'\xff'::bytea`, "text", "error: "}, {`'\x00ff'::bytea`, "bytea", `\x00ff`}, {"'infinity'::date", "timestamp", "infinity"},
	} {
		servertest.Exec(t, f.conn, "DROP TABLE IF EXISTS t; CREATE TABLE t (v "+c.column+")")
		f.write("t.parquet", f.parquet("SELECT "+c.value+" AS v"))
		if c.want == "error: " {
			f.load(Job{}, `error: t.parquet: column "v"`, "t.parquet")
			continue
		}
		f.load(Job{}, "loaded 1", "t.parquet")
		f.expect("SELECT * FROM t", "[["+c.want+"]]")
	}
	f.write("a.parquet.gz", gzipped(f.parquet("SELECT 1::int2 AS n, true AS b")), "b.parquet", f.parquet("SELECT 2.5::float8 AS n"))
	f.load(Job{Table: "u"}, "n numeric,\n    b boolean", "a.parquet.gz", "b.parquet")
	f.expect("SELECT * FROM u ORDER BY n", "[[1 t] [2.5 ]]")
}

func TestNanosecondsAreCutWithANote(t *testing.T) {
	type row struct {
		At int64 `parquet:"at,timestamp(nanosecond)"`
	}
	f := start(t)
	if err := parquet.WriteFile("t.parquet", []row{{1_999}}); err != nil {
		t.Fatal(err)
	}
	f.load(Job{}, `column "at" is stored in nanoseconds`, "t.parquet")
	f.expect("SELECT extract(microseconds FROM at) FROM t", "[[1]]")
}
