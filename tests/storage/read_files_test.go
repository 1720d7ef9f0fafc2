package storage_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func (l *lake) write(name, text string) { l.must(os.WriteFile(l.path(name), []byte(text), 0o600)) }

// refuseWithHint runs a statement that must fail, and returns the hint.
func (l *lake) refuseWithHint(sql, code string) string {
	l.Helper()
	_, err := servertest.Query(l.conn, strings.ReplaceAll(sql, "@", l.dir))
	failure, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || failure.Code != code {
		l.Fatalf("%s: got %v, want %s", sql, err, code)
	}
	return failure.Hint
}

func TestReadParquet(t *testing.T) {
	l := newLake(t)
	for k := 1; k <= 3; k++ {
		l.export(fmt.Sprintf("f/k=%d/a.parquet", k), fmt.Sprintf("SELECT g AS id, (g / 4.0)::numeric(9,2) AS v FROM generate_series(%d001, %[1]d100) g", k))
	}
	l.expect("SELECT * FROM read_parquet('@/f/k=1/a.parquet') WHERE id = 1001", "[[1001 250.25]]")
	l.expect("SELECT k, count(*), pg_typeof(min(k)) FROM read_parquet('@' || '/f') WHERE id > 2050 GROUP BY k ORDER BY k", "[[2 50 bigint] [3 100 bigint]]")
	l.expect("SELECT read_parquet.k, t FROM read_parquet(path => '@/f') JOIN read_parquet('@/f') t(n) ON n = id + 1000 WHERE id = 1001", "[[1 (2001,500.25,2)]]")
	l.expect("SELECT * FROM read_parquet('@/f') AS t(k text, id float8) LIMIT 1", "[[1 1001]]")
	l.expect("CREATE TABLE m AS SELECT * FROM read_parquet('@/f'); INSERT INTO m SELECT * FROM read_parquet('@/f') FOR UPDATE; SELECT count(*) FROM m", "[[600]]")
	for _, c := range [][3]string{
		{"k = 2", "Partitions Read", "1"}, {"id = 3007", "Files Read", "1"}, {"true", "Plan Rows", "300"},
		{"id > 2050", "Plan Rows", "150"}, {"id IN (1001, 2001, 2500)", "Plan Rows", "2"}, {"k <> 2", "Plan Rows", "200"},
		{"v >= 500 AND v < 512.625", "Plan Rows", "50"}, {"v IS NOT NULL AND k > 1", "Plan Rows", "200"},
	} {
		if got := l.figure(c[1], "SELECT id FROM read_parquet('@/f') WHERE "+c[0]); got != c[2] {
			t.Errorf("%s: %s is %s", c[0], c[1], got)
		}
	}
	for from, code := range map[string]string{
		"read_parquet()": "42883", "read_parquet(1)": "42883", "read_parquet('@/f', '@/f')": "42883", "read_parquet('@/f', hive => true)": "42883",
		"read_parquet(NULL)": "22004", "read_parquet('f')": "42602", "read_parquet('@/..')": "42501", "read_parquet('@/f/*.parquet')": "58P01",
		"read_parquet('@/f') WITH ORDINALITY": "0A000", "m, read_parquet('@/' || m.id)": "0A000", "read_parquet((SELECT '@/f'))": "0A000",
		"read_parquet('@/' || random())": "0A000", "read_parquet('@/f') t(a int, a int)": "42701", "read_parquet('@/f') t(a record)": "0A000",
		"read_parquet('@/f') WHERE ctid IS NULL": "42703", "read_csv('@/f')": "0A000", "m WHERE EXISTS (SELECT FROM read_csv(m.id::text))": "0A000",
	} {
		l.refuse("SELECT * FROM "+from, code, "")
	}
}

func TestReadCSV(t *testing.T) {
	l := newLake(t)
	l.write("a.csv", "Id;Name;Price;Day\r\n1;\"a;b\";1.234,50;13.02.2024\r\n2;5\" disk;2,00;01.03.2024\r\n3;;;\r\n")
	l.expect("SELECT *, pg_typeof(day) FROM read_csv('@/a.csv')", `[[1 a;b 1234.50 2024-02-13 date] [2 5" disk 2.00 2024-03-01 date] [3    date]]`)
	l.expectNotice("SELECT count(*) FROM read_csv('@/a.csv')", "(see decimal_mark and types)")
	l.expect("SELECT * FROM read_csv('@/a.csv') t(day text, id int2) WHERE id = 2", "[[01.03.2024 2]]")
	l.expect("SELECT * FROM read_csv('@/a.csv', types => 'Price=text', skip_columns => ARRAY['name', 'day']) LIMIT 1", "[[1 1.234,50]]")
	l.refuse("SELECT * FROM read_csv('@/a.csv') t(absent int)", "42703", "absent")
	l.refuse("SELECT * FROM read_csv('@/a.csv') t(price int)", "22023", "rounded")
	l.expect("SELECT sum(price) FROM read_csv('@/a.csv', round => true) t(price int)", "[[1237]]")

	// Each refusal's hint names the argument that settles it.
	for i, c := range []struct{ text, argument, want string }{
		{"d\n01/02/2024\n", "date_order => 'dmy'", "[[2024-02-01]]"},
		{"a;n\nx;1.200\n", "decimal_mark => 'point'", "[[x 1.200]]"},
		{"a,n\nx,1\ny,2\nTotal,3\n", "skip_footer => 1", "[[x 1] [y 2]]"},
		{"a,b,c\n1,2,3\n4,5\n6,7,8\n9,9,9\n", "pad_rows => true", "[[1 2 3] [4 5 ] [6 7 8] [9 9 9]]"},
		{"a,n\nZ\xfcrich,1\n", "encoding => 'windows-1252'", "[[Zürich 1]]"},
	} {
		l.write(fmt.Sprint(i), c.text)
		call := fmt.Sprintf("SELECT * FROM read_csv('@/%d'", i)
		_, err := servertest.Query(l.conn, strings.ReplaceAll(call, "@", l.dir)+")")
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code[:2] != "22" || !strings.Contains(failure.Hint, c.argument) {
			t.Errorf("%q: got %#v", c.text, err)
		}
		l.expect(call+", "+c.argument+")", c.want)
	}
	l.write("bare", "a|-\nb|7\n")
	l.expect("SELECT n, s FROM read_csv('@/bare', header => false, delimiter => '|', nulls => '-') t(s text, n int)", "[[ a] [7 b]]")
	for arguments, code := range map[string]string{
		"delim => ','": "42883", "delimiter => 'ab'": "22023", "header => NULL": "22004", "round => 'maybe'": "22P02", "types => 'id'": "22023",
		"types => 'id=nothing'": "42704", "header => 2, no_header => true": "22023", "encoding => ARRAY['a']": "42804",
	} {
		l.refuse("SELECT * FROM read_csv('@/a.csv', "+arguments+")", code, "read_csv")
	}

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte("n,extra\n2.5,x\n"))
	l.must(errors.Join(err, packer.Close()))
	l.write("f/k=1/a.csv", "n\n1\n")
	l.write("f/k=2/b.csv.gz", packed.String())
	l.write("f/README", "These are the files.")
	l.expect("SELECT k, n, extra FROM read_csv('@/f')", "[[1 1.0 ] [2 2.5 x]]")
	l.expectNotice("SELECT FROM read_csv('@/f')", "README: skipped")
}

func TestReadCSVStaysInTheBudget(t *testing.T) {
	l := &lake{T: t, dir: t.TempDir()}
	t.Parallel()
	l.server = servertest.StartWith(t, engine.Config{AllowedPaths: []string{l.dir}, MemoryLimit: 16 << 20})
	l.connect()
	var text strings.Builder
	text.WriteString("id,note\n")
	for id := range 200_000 {
		fmt.Fprintf(&text, "%d,%s\n", id, strings.Repeat("x", 100))
	}
	l.write("large.csv", text.String())
	settle()
	l.expect("SELECT count(*), sum(id), sum(length(note)) FROM read_csv('@/large.csv')", "[[200000 19999900000 20000000]]")
	l.expect("SELECT id FROM read_csv('@/large.csv') OFFSET 150000 LIMIT 2", "[[150000] [150001]]")
	if got := l.figure("Plan Rows", "SELECT * FROM read_csv('@/large.csv')"); got != "200000" {
		t.Errorf("estimated %s rows", got)
	}
	l.write("long.csv", text.String()[:2<<20]+"\n1,\""+text.String())
	l.refuse("SELECT count(*) FROM read_csv('@/long.csv', pad_rows => true)", "53200", "")
}

func TestPreparedStatementsReadFilesAsTheyAre(t *testing.T) {
	l := newLake(t)
	l.put("f/a.parquet", 1)
	l.write("a.csv", "id\n1\n")
	l.exec(`PREPARE parquet AS SELECT * FROM read_parquet('@/f'); PREPARE csv AS SELECT * FROM read_csv('@/a.csv');
		PREPARE named AS SELECT id FROM read_csv($1, delimiter => $2) AS t(id int)`)
	settle()
	l.expect("EXECUTE csv", "[[1]]")
	l.put("f/b.parquet", 2)
	l.write("a.csv", "id\n2\n")
	l.expect("EXECUTE parquet", "[[1] [2]]")
	l.expect("EXECUTE csv", "[[2]]")
	l.expect("EXECUTE named('@/a.csv', ',')", "[[2]]")
	l.write("a.csv", "id\n2.5\n")
	l.refuse("EXECUTE csv", "0A000", "must not change result type")
	if hint := l.refuseWithHint("PREPARE open AS SELECT * FROM read_parquet($1)", "0A000"); !strings.Contains(hint, "list the columns") {
		t.Errorf("the hint is %q", hint)
	}
	l.exec("CREATE ROLE ann; SET ROLE ann")
	l.refuse("EXECUTE parquet", "42501", "read_parquet")
	l.refuse("EXECUTE named('@/a.csv', ',')", "42501", "read_csv")
}

func TestViewsOverFiles(t *testing.T) {
	l := newLake(t)
	l.export("f/k=1/a.parquet", "SELECT 1 AS id, 1.5::numeric(3,1) AS v")
	l.write("a.csv", "id,secret\n1,\"1,200\"\n")
	const query = "SELECT (SELECT max(c.id) FROM read_csv('@/a.csv', quotes => true) c) AS most, p.* FROM read_parquet('@/f') p WHERE now() > '2020-01-01'"
	l.exec("CREATE VIEW v AS " + query + "; CREATE VIEW outer_view AS SELECT most + k AS n FROM v")
	l.refuse("CREATE VIEW moving AS SELECT * FROM read_csv(current_setting('application_name'))", "0A000", "in a view")

	// A view keeps its columns, whatever comes later.
	l.export("f/k=2/a.parquet", "SELECT true AS first, 2 AS id")
	l.write("a.csv", "secret,id,more\n\"1,200\",7,x\n")
	l.restart()
	l.expect("TABLE v", "[[7 1 1.5 1] [7 2  2]]")
	l.expect("SELECT n FROM outer_view, v WHERE id = 1", "[[8] [9]]")
	l.expectNotice("TABLE v", "1,200")
	l.export("f/k=3/a.parquet", "SELECT 1.55::numeric(3,2) AS v")
	l.refuse("TABLE v", "22000", "rounded")
	l.must(os.RemoveAll(l.path("f/k=3")))

	l.exec("CREATE ROLE ann; CREATE ROLE all_data IN ROLE pg_read_all_data; GRANT CREATE ON SCHEMA public TO ann; SET ROLE ann")
	for _, sql := range []string{
		"TABLE v", "SELECT * FROM read_csv('@/a.csv')", "SELECT * FROM read_parquet('@/absent')", "EXPLAIN SELECT * FROM read_parquet('@/f')",
		"PREPARE p AS SELECT * FROM read_csv('@/a.csv')", "CREATE VIEW mine AS SELECT * FROM read_parquet('@/f') t(id int)",
		"CREATE TABLE mine AS SELECT * FROM read_parquet('@/f') WITH NO DATA", "COPY (SELECT * FROM read_csv('@/a.csv')) TO STDOUT",
	} {
		l.refuse(sql, "42501", "permission denied")
	}
	l.exec("RESET ROLE; GRANT SELECT ON v TO ann; SET ROLE ann")
	l.expect("SELECT most FROM v WHERE k = 2", "[[7]]")
	l.expectNotice("TABLE v", "")
	l.write("a.csv", "id,secret\nhidden,1\n")
	l.refuse("TABLE v", "22P02", "cannot be read")
	l.exec("RESET ROLE")
	l.refuse("TABLE v", "22P02", "hidden")

	// Its text is shown, and its reader refused, without a look at the files.
	l.must(os.Remove(l.path("a.csv")))
	l.refuse("TABLE v", "58P01", "a.csv")
	l.expect("SET ROLE ann; SELECT pg_get_viewdef('v')", "[[ "+strings.Replace(query, "2020-01-01", "2020-01-01 00:00:00+00", 1)+";]]")
	l.refuse("TABLE outer_view", "42501", "outer_view")
	l.exec("RESET ROLE; ALTER VIEW v SET (security_invoker); SET ROLE all_data")
	l.refuse("TABLE v", "42501", "read files")
	l.exec("RESET ROLE; ALTER VIEW v RESET (security_invoker); ALTER VIEW v OWNER TO ann")
	l.refuse("TABLE v", "42501", "read files")
}
