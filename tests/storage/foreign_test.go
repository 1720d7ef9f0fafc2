package storage_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/parquet-go/parquet-go"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// lake is a server that may read one folder.
type lake struct {
	*testing.T
	server  *servertest.Server
	conn    *pgconn.PgConn
	dir     string
	notices []string
}

func newLake(t *testing.T) *lake {
	t.Parallel()
	l := &lake{T: t, dir: t.TempDir()}
	l.server = servertest.StartWith(t, engine.Config{AllowedPaths: []string{l.dir}})
	l.connect()
	return l
}

func (l *lake) connect() {
	config, err := pgconn.ParseConfig(l.server.DSN())
	l.must(err)
	config.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { l.notices = append(l.notices, n.Message) }
	conn, err := pgconn.ConnectConfig(l.Context(), config)
	l.must(err)
	l.Cleanup(func() { _ = conn.Close(context.Background()) })
	l.conn = conn
}

func (l *lake) restart() {
	l.server.Restart()
	l.connect()
}

// expectNotice runs a statement whose notices must mention something, or must be none if that is empty.
func (l *lake) expectNotice(sql, mention string) {
	l.Helper()
	l.notices = nil
	l.exec(sql)
	if all := strings.Join(l.notices, "\n"); !strings.Contains(all, mention) || mention == "" && all != "" {
		l.Errorf("%s: got the notices %q, want one about %q", sql, l.notices, mention)
	}
}

func (l *lake) must(err error) {
	if l.Helper(); err != nil {
		l.Fatal(err)
	}
}

// path returns a path in the lake, whose folder it makes.
func (l *lake) path(name string) string {
	if objstore.IsBucketPath(l.dir) {
		return l.dir + "/" + name
	}
	path := filepath.Join(l.dir, name)
	l.must(os.MkdirAll(filepath.Dir(path), 0o700))
	return path
}

// In the SQL and the results of these methods, @ stands for the lake's folder.

func (l *lake) placed(sql string) string {
	return strings.NewReplacer("@>", "@>", "@@", "@@", "@", l.dir).Replace(sql)
}

func (l *lake) exec(sql string) string {
	l.Helper()
	return strings.ReplaceAll(fmt.Sprint(servertest.Exec(l, l.conn, l.placed(sql))), l.dir, "@")
}

func (l *lake) expect(sql, want string) {
	if l.Helper(); l.exec(sql) != want {
		l.Errorf("%s:\n got %s\nwant %s", sql, l.exec(sql), want)
	}
}

func (l *lake) refuse(sql, code, mention string) {
	l.Helper()
	_, err := servertest.Query(l.conn, l.placed(sql))
	if servertest.SQLState(err) != code || !strings.Contains(err.Error(), mention) {
		l.Errorf("%s: got %v, want %s about %s", sql, err, code, mention)
	}
}

func (l *lake) export(name, query string) {
	l.Helper()
	l.exec(fmt.Sprintf("COPY (%s) TO '%s' (FORMAT parquet)", query, strings.ReplaceAll(l.path(name), "'", "''")))
}

func (l *lake) create(name, columns string) {
	l.Helper()
	l.exec(fmt.Sprintf("CREATE FOREIGN TABLE %s (%s) SERVER parquet OPTIONS (path '@/%[1]s')", name, columns))
}

func (l *lake) expectColumns(table, want string) {
	l.Helper()
	l.expect("SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) FROM pg_attribute "+
		"WHERE attrelid = '"+table+"'::regclass AND NOT attisdropped", "[["+want+"]]")
}

// figure returns a number from the plan of a query that has been run.
func (l *lake) figure(name, query string) string {
	l.Helper()
	found := regexp.MustCompile(`"`+name+`": (\d+)`).FindAllStringSubmatch(l.exec("EXPLAIN (ANALYZE, FORMAT JSON) "+query), -1)
	if found == nil {
		l.Fatalf("the plan of %s has no %s", query, name)
	}
	return found[len(found)-1][1]
}

func TestFoldersBecomeTypedColumns(t *testing.T) {
	l := newLake(t)
	l.export("f/day=2024-05-01/n=7/city=S%C3%A3o%2FPaulo/zip=007/at=2024-05-01 10%3A30%3A00/v=1.1/a.parquet", "SELECT 1 AS id")
	l.export("f/day=2024-05-02/n=NULL/city=100%+x/zip=12/at=2024-05-02/v=1.10/000000_0", "SELECT 2 AS id")
	l.export("f/day=__HIVE_DEFAULT_PARTITION__/n=-3/city=NULL/b.PARQUET", "SELECT 3 AS id")
	for _, other := range []string{"_SUCCESS", ".a.parquet.crc", "_temporary/x.parquet", "README", "notes.txt", "c.parquet.tmp"} {
		l.must(os.WriteFile(l.path("f/"+other), []byte("not Parquet"), 0o600))
	}
	l.create("f", "")
	l.expectColumns("f", "id integer, day date, n bigint, city text, zip text, at timestamp without time zone, v text")
	l.expect("SELECT f FROM f ORDER BY id", `[[(1,2024-05-01,7,São/Paulo,007,"2024-05-01 10:30:00",1.1)] `+
		`[(2,2024-05-02,,100%+x,12,"2024-05-02 00:00:00",1.10)] [(3,,-3,NULL,,,)]]`)
	l.expect("SELECT id FROM f WHERE day IS NULL OR n IS NULL ORDER BY day DESC LIMIT 2", "[[3] [2]]")
	if got := l.figure("Files Read", "SELECT id FROM f WHERE day > '2024-05-01'"); got != "1" {
		t.Errorf("read %s files", got)
	}

	l.exec("CREATE FOREIGN TABLE g (ZIP int, id numeric) SERVER parquet OPTIONS (path '@/f')")
	l.expect("SELECT partition, row_count FROM winnow.locations WHERE table_name = 'g' ORDER BY 1", "[[zip=12 1] [zip=7 1] [zip=NULL 1]]")
	l.refuse("CREATE FOREIGN TABLE h (city int) SERVER parquet OPTIONS (path '@/f')", "22P02", "integer")
	l.export("f/stray.parquet", "SELECT 4 AS id, 5 AS n")
	l.refuse("ANALYZE f", "42P16", "stray.parquet")
}

func TestColumnsMatchByName(t *testing.T) {
	l := newLake(t)
	long := strings.Repeat("x", 63)
	l.export("f/a.parquet", `SELECT 1::int2 AS n, 1.5::numeric(3,1) AS d, date '2020-01-01' AS t, 'a' AS only_a, 0.5::float4 AS r`)
	l.export("f/b.parquet", `SELECT 2.25::numeric(4,2) AS d, 5000000000 AS n, timestamp '2021-01-01 12:00' AS t, true AS "Only B", 3 AS r`)
	l.create("f", "")
	l.expectColumns("f", "n bigint, d numeric(4,2), t timestamp without time zone, only_a text, r double precision, Only B boolean")
	l.expect("SELECT * FROM f", "[[1 1.50 2020-01-01 00:00:00 a 0.5 ] [5000000000 2.25 2021-01-01 12:00:00  3 t]]")
	l.expect("SELECT n FROM f WHERE d = 1.5 AND t < '2020-01-01 00:01' AND r < 1", "[[1]]")

	l.exec(`CREATE FOREIGN TABLE g (n int, d text, b bool OPTIONS (column_name 'ONLY b'), t int, absent int) SERVER parquet OPTIONS (path '@/f')`)
	l.expect("SELECT d, b, absent FROM g WHERE d > '1.49'", "[[1.5  ] [2.25 t ]]")
	l.refuse("SELECT n FROM g", "22000", "out of range")
	l.refuse("SELECT count(*) FROM g WHERE t IS NULL", "42804", "a.parquet")
	l.exec("ALTER FOREIGN TABLE g RENAME d TO price; ALTER FOREIGN TABLE g DROP t, DROP n, ADD only_a varchar(3)")
	l.expect("SELECT * FROM g", "[[1.5   a] [2.25 t  ]]")

	l.export("f/c.parquet", "SELECT true AS n")
	l.refuse("CREATE FOREIGN TABLE h () SERVER parquet OPTIONS (path '@/f')", "42804", "c.parquet")

	file, err := os.Create(l.path("names/a.parquet"))
	l.must(err)
	writer := parquet.NewWriter(file, parquet.NewSchema("", parquet.Group{long + "a": parquet.Int(32), long + "b": parquet.Int(32)}))
	l.must(errors.Join(writer.Write(map[string]any{long + "a": int32(1), long + "b": int32(2)}), writer.Close(), file.Close()))
	l.create("names", "")
	l.expect("SELECT "+long+", "+long[:61]+"_2 FROM names", "[[1 2]]")
}

func TestForeignTablesAreReadOnlyAndConfined(t *testing.T) {
	l := newLake(t)
	l.export("f/a.parquet", "SELECT 1 AS id")
	l.create("f", "")
	for _, sql := range []string{"INSERT INTO f VALUES (1)", "UPDATE f SET id = 2", "DELETE FROM f", "TRUNCATE f", "COPY f FROM STDIN", "ALTER TABLE f ADD UNIQUE (id)", "CREATE UNIQUE INDEX ON f (id)"} {
		l.refuse(sql, "0A000", "foreign table")
	}
	l.refuse("DROP TABLE f", "42809", "not a table")
	l.expect("SELECT relkind, reltuples, ftoptions FROM pg_class JOIN pg_foreign_table ON ftrelid = oid", "[[f 1 {path=@/f}]]")
	l.expect("SELECT table_type, is_insertable_into FROM information_schema.tables WHERE table_name = 'f'", "[[FOREIGN NO]]")

	outside := filepath.Join(t.TempDir(), "secret.parquet")
	l.must(errors.Join(os.Link(l.path("f/a.parquet"), outside), os.Symlink(outside, l.path("links/out.parquet"))))
	l.must(errors.Join(os.Symlink("../f", l.path("loop/in")), os.Symlink("..", l.path("loop/sub/up")), syscall.Mkfifo(l.path("loop/pipe.parquet"), 0o600)))
	for options, code := range map[string]string{
		"path '" + outside + "'": "42501", "path '@/..'": "42501", "path '@/links'": "42501", "path 'f'": "42602", "path '@/absent'": "58P01",
		"path '@/loop/pipe.parquet'": "42809", "pth '@/f'": "HV00D", "path ''": "HV00J",
	} {
		l.refuse("CREATE FOREIGN TABLE g () SERVER parquet OPTIONS ("+options+")", code, "")
	}
	l.refuse("CREATE FOREIGN TABLE g () SERVER csv OPTIONS (path '@/f')", "42704", "csv")
	l.create("loop", "")
	l.expect("SELECT count(*) FROM loop", "[[1]]")

	l.exec("BEGIN; CREATE FOREIGN TABLE g () SERVER parquet OPTIONS (path '@/f'); ANALYZE g; ROLLBACK; DROP FOREIGN TABLE loop")
	l.server.Stop()
	if folders, _ := os.ReadDir(filepath.Join(l.server.Dir(), "tables")); len(folders) != 1 {
		t.Errorf("the folders of tables are %v", folders)
	}
	l.conn = servertest.Connect(t, servertest.StartWith(t, l.server.Store()).DSN())
	l.refuse("SELECT * FROM f", "42501", "permission denied")
	l.expect("SELECT count(*) FROM winnow.locations", "[[0]]")
}

func TestOnlySuperusersNamePaths(t *testing.T) {
	l := newLake(t)
	l.export("f/a.parquet", "SELECT 1 AS id")
	l.create("f", "")
	l.export("g/a.parquet", "SELECT 2 AS id")
	l.create("g", "")
	l.exec("CREATE ROLE ann; GRANT CREATE ON SCHEMA public TO ann; ALTER FOREIGN TABLE f OWNER TO ann; SET ROLE ann; CREATE TABLE t (id int)")
	for _, sql := range []string{
		"CREATE FOREIGN TABLE h () SERVER parquet OPTIONS (path '@/f')", "ALTER FOREIGN TABLE f OPTIONS (SET path '@/g')", "TABLE g",
		"COPY t FROM '@/f' (FORMAT parquet)", "COPY t TO '@/x' (FORMAT parquet)", "SELECT winnow.validate_locations('public.g')",
	} {
		l.refuse(sql, "42501", "")
	}
	l.expect("SELECT table_name FROM winnow.update_locations('*')", "[[f] [t]]")
	l.expect("SELECT table_name FROM winnow.locations", "[[f]]")
	l.expect("RESET ROLE; ALTER FOREIGN TABLE f OPTIONS (SET path '@/g'); TABLE f", "[[2]]")
}

func TestManualRefresh(t *testing.T) {
	const problems = "SELECT path, problem FROM winnow.validate_locations('public.f')"
	l := newLake(t)
	for k := 1; k <= 3; k++ {
		l.export(fmt.Sprintf("f/k=%d/a.parquet", k), fmt.Sprint("SELECT ", k, " AS id"))
	}
	l.exec("CREATE FOREIGN TABLE f () SERVER parquet OPTIONS (path '@/f', refresh 'manual')")
	l.expect("SELECT sum(id) FROM f", "[[6]]")
	l.export("f/k=4/a.parquet", "SELECT 4 AS id")
	l.restart()
	l.expect("SELECT sum(id) FROM f", "[[6]]")
	l.expect("SET LOCAL winnow.location_index = off; SELECT sum(id) FROM f", "[[10]]")

	// The pages of both files are cached by now.
	l.export("f/k=1/a.parquet", "SELECT 10 AS id UNION ALL SELECT 20")
	l.must(os.Remove(l.path("f/k=2/a.parquet")))
	l.refuse("SELECT id FROM f WHERE k = 1", "55000", "k=1/a.parquet\" has changed")
	l.refuse("SELECT count(*) FROM f WHERE k > 1", "58P01", "k=2/a.parquet")
	l.refuse("SELECT count(*) FROM f", "55000", "has changed")
	l.expect("SELECT id FROM f WHERE k = 3", "[[3]]")
	l.expect(problems, "[[@/f/k=1/a.parquet changed] [@/f/k=2/a.parquet missing] [@/f/k=4/a.parquet unlisted]]")
	l.expect("SELECT table_name, partitions, files, row_count FROM winnow.update_locations('*')", "[[f 3 3 4]]")
	l.expect(problems, "[]")
	l.expect("SELECT sum(id) FROM f", "[[37]]")

	index := filepath.Join(l.server.Dir(), "tables", strings.Trim(l.exec("SELECT 'f'::regclass::oid"), "[]"), "locations")
	for fault, damage := range map[string]func() error{
		"damaged": func() error { return os.Truncate(index, 40) }, "missing": func() error { return os.Remove(index) },
	} {
		l.must(damage())
		l.expect(problems, "[["+index+" "+fault+"]]")
		l.expect("SELECT sum(id) FROM f", "[[37]]")
		l.expect(problems, "[]")
	}

	// A failed update leaves the index as it was.
	l.must(os.WriteFile(l.path("f/k=5/half.parquet"), []byte("PAR1 and no more"), 0o600))
	l.refuse("SELECT winnow.update_locations('public')", "XX001", "half.parquet")
	l.expect("SELECT sum(id) FROM f", "[[37]]")
	l.expect("SELECT ftoptions FROM pg_foreign_table", "[[{path=@/f,refresh=manual}]]")
	l.refuse("ALTER FOREIGN TABLE f OPTIONS (SET refresh 'never')", "22023", "never")
	l.must(os.RemoveAll(l.path("f/k=5")))
	l.exec("ALTER FOREIGN TABLE f OPTIONS (DROP refresh)")
	l.export("f/k=5/a.parquet", "SELECT 5 AS id")
	l.expect("SELECT sum(id) FROM f", "[[42]]")
	l.refuse("SELECT winnow.update_locations('f')", "3F000", "schema")
	l.refuse("SELECT winnow.update_locations('public.g')", "42P01", "public.g")
}

func TestValidatingManagedFiles(t *testing.T) {
	servertest.NeedsDisk(t)
	const problems = "SELECT problem FROM winnow.validate_locations('public')"
	l := newLake(t)
	l.exec("CREATE TABLE m (k int, id int) PARTITION BY LIST (k); INSERT INTO m SELECT g % 2, g FROM generate_series(1, 5000) g")
	// Neither the files that an old snapshot keeps nor those of an open transaction are strays.
	other := servertest.Connect(t, l.server.DSN())
	servertest.Exec(t, other, "BEGIN ISOLATION LEVEL REPEATABLE READ; INSERT INTO m SELECT * FROM m")
	l.exec("VACUUM FULL m")
	l.expect(problems, "[]")
	servertest.Exec(t, other, "ROLLBACK")

	paths := servertest.Exec(t, l.conn, "SELECT path FROM winnow.locations ORDER BY path")
	l.must(errors.Join(os.Truncate(paths[0][0], 100), os.Rename(paths[1][0], filepath.Join(filepath.Dir(paths[1][0]), "stray.parquet"))))
	l.expect(problems, "[[changed] [missing] [unlisted]]")
}

func TestAnalyzeReadsOnlyNewFiles(t *testing.T) {
	const counts = "SELECT row_count, distinct_count, stale FROM winnow.column_stats WHERE column_name = 'kind'"
	l := newLake(t)
	l.export("f/k=1/a.parquet", "SELECT CASE WHEN g <= 900 THEN 'common' ELSE 'rare' END AS kind FROM generate_series(1, 1000) g")
	l.export("f/k=2/a.parquet", "SELECT 'other' AS kind FROM generate_series(1, 50) g")
	l.create("f", "")
	l.expect(counts, "[]")
	l.exec("ANALYZE f")
	l.restart()
	l.expect(counts, "[[1050 3 f]]")
	l.expect("SELECT most_common_vals FROM pg_stats WHERE attname = 'kind'", "[[{common,rare,other}]]")
	if got := l.figure("Plan Rows", "SELECT * FROM f WHERE kind = 'rare'"); got != "100" {
		t.Errorf("estimated %s rows", got)
	}

	// An old file is spoiled in a way that only reading it would show.
	old := l.path("f/k=1/a.parquet")
	info, err := os.Stat(old)
	l.must(err)
	l.must(errors.Join(os.WriteFile(old, make([]byte, info.Size()), 0o600), os.Chtimes(old, info.ModTime(), info.ModTime())))
	l.must(os.RemoveAll(l.path("f/k=2")))
	l.export("f/k=3/a.parquet", "SELECT 'new' || g % 2 AS kind FROM generate_series(1, 10) g")
	l.restart()
	l.exec("ANALYZE f")
	l.expect(counts, "[[1010 4 f]]")
	l.expect("SELECT partition, row_count, distinct_count FROM winnow.partition_stats WHERE column_name = 'kind'", "[[k=1 1000 2] [k=3 10 2]]")
	if summaries, _ := filepath.Glob(filepath.Join(l.server.Dir(), "tables/*/summaries/*")); len(summaries) != 2 {
		t.Errorf("the summaries are %v", summaries)
	}
	l.refuse("ANALYZE (FULL) f", "XX001", "k=1")
}

func TestForeignFilesArePruned(t *testing.T) {
	type row struct {
		Rising    int64    `parquet:"rising,delta"`
		Scattered int32    `parquet:"scattered,plain"`
		Unsigned  uint32   `parquet:"unsigned"`
		Name      string   `parquet:"name,plain"`
		Real      *float32 `parquet:"real,optional"`
	}
	l, random := newLake(t), rand.New(rand.NewPCG(8, 8))
	for file := range 3 {
		rows := make([]row, 4000)
		for i := range rows {
			n := file*len(rows) + i
			rows[i] = row{Rising: int64(3*n + n%2), Scattered: int32(n * 7919 % 12007), Unsigned: math.MaxInt32 - 6000 + uint32(n), Name: fmt.Sprint("n", n/100)}
			if n%1000 == 999 {
				rows[i].Real = new(float32(math.NaN()))
			} else if n%4000 > 500 {
				rows[i].Real = new(float32(n) / 4)
			}
		}
		l.must(parquet.WriteFile(l.path(fmt.Sprintf("f/k=%d/a.parquet", file)), rows, parquet.MaxRowsPerRowGroup(2000), parquet.PageBufferSize(4096),
			parquet.BloomFilters(parquet.SplitBlockFilter(30, "scattered"))))
	}
	l.create("f", "")
	for _, c := range [][3]string{
		{"rising = 601", "Files Read", "1"}, {"rising = 604", "Row Groups Read", "1"}, {"rising = 604", "Pages Read", "1"},
		{"scattered = 7919", "Row Groups Read", "1"},
	} {
		if got := l.figure(c[1], "SELECT rising FROM f WHERE "+c[0]); got != c[2] {
			t.Errorf("%s: %s is %s", c[0], c[1], got)
		}
	}

	if query := "SELECT rising FROM f WHERE rising = 604"; l.figure("Miniblocks Read", query) == l.figure("Miniblocks Total", query) {
		t.Error("no miniblock was skipped")
	}

	// The same files, read as other types, must answer as a managed copy does.
	l.exec(`CREATE FOREIGN TABLE g (rising numeric(9,1), scattered bigint, unsigned float8, name char(6), real numeric, k int2)
		SERVER parquet OPTIONS (path '@/f'); CREATE TABLE copy_of_f AS TABLE f; CREATE TABLE copy_of_g AS TABLE g`)
	for range 100 {
		n, op := random.IntN(12000), []string{"=", "<", ">=", "<>"}[random.IntN(4)]
		column := random.IntN(6)
		name := []string{"rising", "scattered", "unsigned", "name", "real", "k"}[column]
		constant := []any{3 * n, n, math.MaxInt32 - 6000 + n, fmt.Sprintf("'n%d'", n/100), n / 4, n % 3}[column]
		for _, query := range []string{
			fmt.Sprintf("SELECT count(*), sum(rising), max(real) FROM %%s WHERE %s %s %v", name, op, constant),
			fmt.Sprintf("SELECT %s FROM %%s WHERE scattered > %d ORDER BY 1 %s LIMIT 3", name, n, []string{"ASC", "DESC NULLS LAST"}[n%2]),
		} {
			table := []string{"f", "g"}[random.IntN(2)]
			l.expect(fmt.Sprintf(query, table), l.exec(fmt.Sprintf(query, "copy_of_"+table)))
		}
	}
}

func TestCopyInParquet(t *testing.T) {
	l := newLake(t)
	l.exec(`CREATE TABLE t (id int NOT NULL, n numeric, odd numeric, span interval, back interval, c char(3), at timestamptz, u uuid);
		INSERT INTO t VALUES (1, 1.5, 'NaN', '1 mon 2 days 3 s', '-1 day', 'a', 'infinity', md5('')::uuid), (2, -100.25, 1e50, NULL, '1 us', NULL, '2020-01-01', NULL);
		CREATE TABLE back (LIKE t); COPY t TO '@/f' (FORMAT parquet, COMPRESSION zstd); COPY back FROM '@/f' (FORMAT parquet)`)
	l.expect("SELECT count(*) FROM (TABLE t INTERSECT TABLE back) same", "[[2]]")
	l.create("f", "")
	l.expectColumns("f", "id integer, n numeric(38,2), odd text, span interval, back text, c character(3), at timestamp with time zone, u uuid")
	l.expect("SELECT id FROM f WHERE span > '1 mon'", "[[1]]")

	var sent bytes.Buffer
	_, err := l.conn.CopyTo(t.Context(), &sent, "COPY (SELECT g AS id, ARRAY[g] AS list, g / 4.0 AS n FROM generate_series(1, 5000) g) TO STDOUT (FORMAT parquet)")
	l.must(err)
	l.exec("CREATE TABLE u (note text DEFAULT 'none', n float8, list text, id bigint)")
	_, err = l.conn.CopyFrom(t.Context(), &sent, "COPY u (id, n, list) FROM STDIN (FORMAT parquet) WHERE id > 4998")
	l.must(err)
	l.expect("TABLE u", "[[none 1249.75 {4999} 4999] [none 1250 {5000} 5000]]")
	if _, err = l.conn.CopyFrom(t.Context(), strings.NewReader("1,2"), "COPY u FROM STDIN (FORMAT parquet)"); servertest.SQLState(err) != "XX001" {
		t.Errorf("loading text gave %v", err)
	}
	if left, _ := os.ReadDir(filepath.Join(l.server.Dir(), "tmp")); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}

	// A file is replaced only by a whole one, so it can be the source of its successor.
	l.refuse("COPY (SELECT 1 / (id - 2) FROM f) TO '@/f' (FORMAT parquet)", "22012", "zero")
	l.expect("COPY (SELECT id * 10 AS id FROM f) TO '@/f' (FORMAT parquet); ANALYZE f; SELECT sum(id) FROM f", "[[30]]")
	if files, _ := os.ReadDir(l.dir); len(files) != 1 {
		t.Errorf("the folder holds %v", files)
	}

	l.export("empty", "SELECT 1 AS id WHERE false")
	l.export("null", "SELECT NULL::int AS id")
	l.expect("COPY t (id) FROM '@/empty' (FORMAT parquet); SELECT count(*) FROM t", "[[2]]")
	l.refuse("COPY t (id) FROM '@/null' (FORMAT parquet)", "23502", "id")
	l.refuse("COPY u FROM '@/f' (FORMAT parquet)", "22P04", "note")
	l.refuse("COPY (SELECT 'NaN'::numeric(5,2) AS n) TO '@/x' (FORMAT parquet)", "22003", "NaN")
	l.refuse("COPY (SELECT 1, 2) TO '@/x' (FORMAT parquet)", "42701", "more than once")
	l.refuse("COPY t TO '@/x' (FORMAT parquet, COMPRESSION lzo)", "22023", "lzo")
	l.refuse("COPY t TO '@/x' (FORMAT csv, COMPRESSION zstd)", "42601", "compression")
	l.refuse("COPY t TO '@/../x' (FORMAT parquet)", "42501", "permission denied")
}

// pg_dump would put reloptions in a WITH clause, which CREATE FOREIGN TABLE does not have.
func TestForeignTablesShowNoLayout(t *testing.T) {
	l := newLake(t)
	l.export("f/k=1/a.parquet", "SELECT 1 AS id")
	l.create("f", "")
	l.expect("SET winnow.show_layout = on; SELECT reloptions IS NULL FROM pg_class WHERE relname = 'f'", "[[t]]")
}

func TestColumnOptionsAreListed(t *testing.T) {
	l := newLake(t)
	l.export("f/a.parquet", "SELECT 1 AS id, 2 AS n")
	l.create("f", "id int, m int OPTIONS (column_name 'n')")
	l.expect("TABLE information_schema.column_options", "[[postgres public f m column_name n]]")
}

func TestABrokenTreeLeavesNoOtherOutOfDate(t *testing.T) {
	l := newLake(t)
	for _, name := range []string{"a", "b", "c"} {
		l.export(name+"/1.parquet", "SELECT 1 AS id")
		l.create(name, "")
	}
	l.export("b/2.parquet", "SELECT 2 AS id")
	l.must(errors.Join(os.RemoveAll(l.path("a")), os.RemoveAll(l.path("c"))))
	_, err := servertest.Query(l.conn, "SELECT winnow.update_locations('*')")
	if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Code != "58P01" || !strings.Contains(failure.Detail, "public.a, public.c.") {
		t.Errorf("got %#v", err)
	}
	l.expect("SELECT sum(id) FROM b", "[[3]]")
}
