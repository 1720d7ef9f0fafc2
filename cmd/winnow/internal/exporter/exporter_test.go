package exporter

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/cmd/winnow/internal/importer"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

const table = `CREATE TABLE t (n int, k text, ok bool, price numeric, f float8, at timestamptz, raw bytea);
	INSERT INTO t VALUES (1, '../up/50%', true, 1.5, 'NaN', '2024-01-02 03:04:05.6+01', '\x00ff'), (2, '', false, 12.25, 1e-7, NULL, ''),
		(3, NULL, NULL, NULL, NULL, NULL, NULL), (4, E'=a,"b"\n', true, 0, 0.1, 'infinity', NULL)`

// start returns a function that runs an export, and gives what it printed or its error.
func start(t *testing.T) (server *servertest.Server, export func(Job) string) {
	server = servertest.Start(t)
	servertest.Exec(t, servertest.Connect(t, server.DSN()), table)
	t.Chdir(t.TempDir())
	return server, func(job Job) string {
		var out strings.Builder
		job.Out, job.Notes = &out, io.Discard
		conn := servertest.Connect(t, server.DSN()+" timezone=Asia/Tokyo")
		defer conn.Close(t.Context())
		if err := job.Run(t.Context(), conn); err != nil {
			return err.Error()
		}
		return out.String()
	}
}

func files() (paths []string) {
	_ = filepath.WalkDir(".", func(path string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() || strings.HasPrefix(entry.Name(), ".w") {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

func TestExportsComeBack(t *testing.T) {
	server, export := start(t)
	conn := servertest.Connect(t, server.DSN())
	for _, job := range []Job{
		{Path: "a.csv"}, {Path: "b.TSV.gz"}, {Path: "c.jsonl.zst"}, {Path: "d.json.xz"}, {Path: "e.parquet"},
		{Path: "f.parquet", PartitionBy: []string{"k", "OK"}}, {Path: "g", Format: "csv", PartitionBy: []string{"at"}},
	} {
		job.Query = "SELECT * FROM t; -- all"
		if got := export(job); !strings.Contains(got, "wrote 4 rows") {
			t.Fatalf("%s: %s", job.Path, got)
		}
		servertest.Exec(t, conn, "DROP TABLE IF EXISTS back; CREATE TABLE back AS SELECT * FROM t WHERE false")
		back := importer.Job{Paths: []string{job.Path}, Table: "back", Out: io.Discard, Notes: io.Discard, Options: infer.Options{KeepSpaces: true}}
		if err := back.Run(t.Context(), conn); err != nil {
			t.Fatalf("%s: %v", job.Path, err)
		}
		servertest.Expect(t, conn, "(TABLE t EXCEPT ALL TABLE back) UNION ALL (TABLE back EXCEPT ALL TABLE t)", "[]")
	}
	if want := "f.parquet/k=%2E.%2Fup%2F50%25/ok=true/data.parquet"; !slices.Contains(files(), want) {
		t.Errorf("%q lacks %s", files(), want)
	}
}

func TestSpellings(t *testing.T) {
	_, export := start(t)
	for want, job := range map[string]Job{
		`{"n":1,"ok":true,"f":"NaN","at":"2024-01-02T02:04:05.6+00:00","list":[1.5,null],"k":"../up/50%"}` + "\n": {
			Format: "jsonl", Query: "SELECT n, ok, f, at, ARRAY[price, NULL] AS list, k FROM t WHERE n = 1"},
		"[]\n":                              {Format: "json", Query: "SELECT n FROM t WHERE false"},
		"k,ok\n\"\",false\n,\n":             {Query: "SELECT k, ok FROM t WHERE n IN (2, 3) ORDER BY n"},
		"\ufeff'@k,n\n'=1+1,-1\n":           {Query: `SELECT '=1+1' AS "@k", -1 AS n`, Spreadsheet: true},
		"@k\n=1+1\n":                        {Query: `SELECT '=1+1' AS "@k"`},
		`two columns are named "n"; give`:   {Query: "SELECT n, n FROM t"},
		"ERROR: cannot execute DELETE in a": {Query: "DELETE FROM t RETURNING n"},
	} {
		job.Path = StandardOutput
		if got := export(job); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", job.Query, got, want)
		}
	}
}

func TestNoFileIsHalfWrittenOrReplacedUnasked(t *testing.T) {
	_, export := start(t)
	_ = os.MkdirAll("mine", 0o700)
	_ = os.WriteFile("mine/out.csv", []byte("precious"), 0o600)
	const fails, byN = "SELECT n, 1 / (9000 - n) AS v FROM generate_series(1, 9000) n", "SELECT n, k FROM t WHERE n = "
	for _, c := range []struct {
		job  Job
		want string
	}{
		{Job{Path: "mine/out.csv", Query: "SELECT 1"}, "pass --overwrite"},
		{Job{Path: "mine/out.csv", Query: fails, Overwrite: true}, "division by zero"},
		{Job{Path: "new.parquet", Query: fails, PartitionBy: []string{"v"}}, "division by zero"},
		{Job{Path: "new.csv", Query: "SELECT n, 1 AS v FROM generate_series(0, 10000) n", PartitionBy: []string{"n"}}, "more than 10000 folders"},
		{Job{Path: "mine", Format: "csv", Query: byN + "1", PartitionBy: []string{"n"}, Overwrite: true}, "which no export wrote"},
		{Job{Path: "new.txt", Query: "SELECT 1"}, "--format"},
		{Job{Path: "parts.csv.gz", Query: byN + "1", PartitionBy: []string{"n"}}, "wrote 1"},
		{Job{Path: "parts.csv.gz", Query: byN + "2", PartitionBy: []string{"n"}}, "pass --overwrite"},
		{Job{Path: "parts.csv.gz", Query: byN + "3", PartitionBy: []string{"n"}, Overwrite: true}, "wrote 1"},
	} {
		if got := export(c.job); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c.job, got)
		}
	}
	if kept, _ := os.ReadFile("mine/out.csv"); string(kept) != "precious" || !slices.Equal(files(), []string{"mine/out.csv", "parts.csv.gz/n=3/data.csv.gz"}) {
		t.Errorf("the files are %q, and the first holds %q", files(), kept)
	}
	export(Job{Path: "mine/out.csv", Query: "SELECT 1 AS n", Overwrite: true})
	info, _ := os.Stat("mine/out.csv")
	if written, _ := os.ReadFile("mine/out.csv"); string(written) != "n\n1\n" || info.Mode().Perm() != 0o600 {
		t.Errorf("the file holds %q, with mode %v", written, info.Mode())
	}
}

func TestRowsPastMemoryKeepTheirOrder(t *testing.T) {
	_, export := start(t)
	export(Job{Path: "big.csv", Query: "SELECT n % 2 AS odd, n || repeat('x', 1000000) AS v FROM generate_series(1, 40) n", PartitionBy: []string{"odd"}})
	written, _ := os.ReadFile("big.csv/odd=0/data.csv")
	if got := strings.Fields(strings.ReplaceAll(string(written), strings.Repeat("x", 1000000), "")); strings.Join(got, " ") != "v 2 4 6 8 10 12 14 16 18 20 22 24 26 28 30 32 34 36 38 40" {
		t.Errorf("got %.100q", got)
	}
}
