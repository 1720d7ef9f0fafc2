package storage_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/table/backup"
	"github.com/winnowdb/winnow/internal/table/check"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/internal/testkit/servertest/testmeta"
	"github.com/winnowdb/winnow/metastore"
)

var flips = flag.Int("flips", 4, "how many bits the damage test flips in each kind of file")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// image is the files of a data directory, by relative path.
type image map[string][]byte

func imageOf(t *testing.T, dir string) image {
	t.Helper()
	files := image{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[path], err = os.ReadFile(filepath.Join(dir, path))
		}
		return err
	}))
	return files
}

// stored leaves out the files that hold nothing of the database.
func (files image) stored() image {
	files = maps.Clone(files)
	maps.DeleteFunc(files, func(path string, data []byte) bool {
		return len(data) == 0 || path == "winnow.reserve" || path == "winnow.counts" || path == "metastore.db-shm"
	})
	return files
}

func (files image) write(t *testing.T) (dir string) {
	dir = t.TempDir()
	for path, data := range files {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, path)), 0o700))
		must(t, os.WriteFile(filepath.Join(dir, path), data, 0o600))
	}
	return dir
}

// with returns a copy in which a file has other contents or, for nil, is missing.
func (files image) with(path string, data []byte) image {
	files = maps.Clone(files)
	if files[path] = data; data == nil {
		delete(files, path)
	}
	return files
}

func (files image) flipped(path string, bit int) image {
	data := slices.Clone(files[path])
	data[bit/8] ^= 1 << (bit % 8)
	return files.with(path, data)
}

func (files image) equal(other image) bool { return maps.EqualFunc(files, other, bytes.Equal) }

// requireKept fails unless each data file is still in dir, in its place or set aside.
func (files image) requireKept(t *testing.T, dir string) {
	t.Helper()
	now := slices.Collect(maps.Values(imageOf(t, dir)))
	for path, data := range files {
		if strings.HasSuffix(path, ".parquet") && !slices.ContainsFunc(now, func(kept []byte) bool { return bytes.Equal(kept, data) }) {
			t.Errorf("%s is gone", path)
		}
	}
}

var questions = []string{
	"SELECT venue, count(*), sum(id), sum(price), md5(string_agg(note, '' ORDER BY id)) FROM trades GROUP BY 1 ORDER BY 1",
	"SELECT * FROM trades WHERE id IN (5, 7, 2501, 4400, 9001) ORDER BY id",
	"SELECT count(*) FROM trades WHERE venue = 'XNYS' AND price > 100",
	"TABLE dear",
	"SELECT last_value FROM tickets",
	"SELECT rolname, rolsuper, has_table_privilege(oid, 'trades', 'SELECT') FROM pg_roles WHERE rolname = 'reader'",
	"SHOW statement_timeout",
}

// crashed is a store with one of each stored thing, as kill -9 would leave it: some commits lie only in SQLite's log.
type crashed struct {
	image
	// earlier is the same store when it was last stopped.
	earlier image
	answers []string
}

func crash(t *testing.T) (c crashed) {
	server := servertest.StartWith(t, engine.Config{Dir: t.TempDir()})
	run := func(statements ...string) {
		conn := servertest.Connect(t, server.DSN())
		for _, statement := range statements {
			servertest.Exec(t, conn, statement)
		}
	}
	load := func(from, to int, venue string) string {
		return fmt.Sprintf("INSERT INTO trades SELECT i, '%s', i %% 500, 'n' || i %% 7 FROM generate_series(%d, %d) i", venue, from, to)
	}
	run("CREATE TABLE trades (id int PRIMARY KEY, venue text, price numeric(9,2), note text) PARTITION BY LIST (venue)",
		"CREATE VIEW dear AS SELECT count(*) FROM trades WHERE price > 4321 - 4000",
		"CREATE ROLE reader; GRANT SELECT ON trades TO reader; CREATE SEQUENCE tickets; SELECT setval('tickets', 77)",
		"ALTER SYSTEM SET statement_timeout = '1h'", load(1, 2100, "XNYS"), load(9000, 9020, "XLON"), "DELETE FROM trades WHERE id = 7", "ANALYZE")
	server.Stop()
	c.earlier = imageOf(t, server.Dir()).stored()
	server.Restart()
	run(load(2101, 4200, "XLON"), load(4201, 6300, "XNYS"), "ANALYZE", "UPDATE trades SET price = 1 WHERE id = 4400", load(9100, 9102, "XPAR"))
	conn := servertest.Connect(t, server.DSN())
	for _, question := range questions {
		c.answers = append(c.answers, fmt.Sprint(servertest.Exec(t, conn, question)))
	}
	c.image = imageOf(t, server.Dir()).stored()
	server.Stop()
	return c
}

// requireAnswers lets a question fail only by naming a damaged file.
func (c crashed) requireAnswers(t *testing.T, dir, damagedFile string) (refused bool) {
	t.Helper()
	server := servertest.StartOn(t, engine.Config{Dir: dir}, servertest.Network{LogTo: io.Discard})
	defer server.Stop()
	conn := servertest.Connect(t, server.DSN())
	for i, question := range questions {
		rows, err := servertest.Query(conn, question)
		if damagedFile != "" && servertest.SQLState(err) == "XX001" && strings.Contains(err.Error(), damagedFile) {
			refused = true
		} else if err != nil || fmt.Sprint(rows) != c.answers[i] {
			t.Errorf("%s: got %v and %v, want %s", question, rows, err, c.answers[i])
		}
	}
	return refused
}

// refusal returns why a server does not start, if it does not.
func refusal(t *testing.T, dir, location string) error {
	db, err := engine.Open(t.Context(), engine.Config{Dir: dir, Metastore: location, MemoryLimit: 1 << 30})
	if err == nil {
		must(t, db.Close())
	}
	return err
}

// tooNew is what a flipped bit in a version number leads to.
var tooNew = regexp.MustCompile(`has (format|version) \d+, and this build`)

// survive checks, serves and if need be repairs a damaged copy. It returns the server's refusal and the check's report.
func (c crashed) survive(t *testing.T, damaged image, damagedFile string) (*check.Report, error) {
	t.Helper()
	dir := damaged.write(t)
	defer damaged.requireKept(t, dir)
	report, unchecked := check.Target{Dir: dir}.Check(t.Context())
	if !imageOf(t, dir).equal(damaged) {
		t.Error("the check changed the directory")
	}
	refused := refusal(t, dir, "")
	if refused != nil && !imageOf(t, dir).stored().equal(damaged.stored()) {
		t.Error("the server refused the directory, and changed it")
	}
	switch {
	case tooNew.MatchString(fmt.Sprint(refused)):
		return report, refused
	case unchecked != nil:
		t.Fatalf("could not check: %v", unchecked)
	case refused == nil:
		if c.requireAnswers(t, dir, damagedFile) && !report.Loss() {
			t.Error("the check missed what a query found")
		}
		return report, nil
	case len(report.Problems) == 0 || !strings.Contains(refused.Error(), "winnow check") && !strings.Contains(refused.Error(), "winnow repair"):
		t.Fatalf("the server said %q, and the check %v", refused, report.Problems)
	}
	if _, err := (check.Target{Dir: dir}).Repair(t.Context(), false); report.Loss() != errors.Is(err, check.ErrWouldLose) || !report.Loss() && err != nil {
		t.Fatalf("the check said %v, and a repair %v", report.Problems, err)
	}
	_, err := check.Target{Dir: dir}.Repair(t.Context(), true)
	must(t, err)
	if after, err := (check.Target{Dir: dir}).Check(t.Context()); err != nil || len(after.Problems) > 0 {
		t.Fatalf("after a repair the check gave %+v and %v", after, err)
	}
	if report.Loss() {
		must(t, refusal(t, dir, ""))
	} else {
		c.requireAnswers(t, dir, "")
	}
	return report, refused
}

func TestDamageGivesRightAnswersOrARefusal(t *testing.T) {
	t.Parallel()
	c := crash(t)
	const db, log, witness = "metastore.db", "metastore.db-wal", "winnow.witness"
	within := func(text string) image {
		// The database's own copy counts only for pages that the log does not replace.
		if bytes.Contains(c.image[log], []byte(text)) {
			t.Fatalf("the log has %q", text)
		}
		return c.flipped(db, 8*bytes.Index(c.image[db], []byte(text)))
	}
	for _, known := range []struct {
		name    string
		damaged image
		want    string
		loss    bool
	}{
		{"early in the log", c.flipped(log, 8*200), "acknowledged commits are missing", true},
		{"the log's header", c.flipped(log, 8*17), "acknowledged commits are missing", true},
		{"no log", c.with(log, nil), "acknowledged commits are missing", true},
		{"an older database", c.with(log, nil).with(db, c.earlier[db]), "acknowledged commits are missing", true},
		{"no database", c.with(db, nil), "is missing or empty", true},
		{"an empty database", c.with(db, []byte{}), "is missing or empty", true},
		{"no witness", c.with(witness, nil), "no telling", true},
		{"no identity", c.with("winnow.json", nil), "not a Winnow data directory", false},
		{"a view's text", within("4321"), `the definition of "dear"`, false},
		{"a setting", within("statement_timeout1h"), "a row of settings", false},
	} {
		t.Run(known.name, func(t *testing.T) {
			t.Parallel()
			if report, err := c.survive(t, known.damaged, ""); !strings.Contains(fmt.Sprint(err), known.want) || report.Loss() != known.loss {
				t.Errorf("the server said %q, and the check %v", err, report.Problems)
			}
		})
	}
	random := rand.New(rand.NewPCG(14, 0))
	for _, kind := range []string{`\.db$`, `-wal$`, `\.json$|\.witness$`, `\.parquet$`, `\.stats$|\.indexes/`} {
		paths := slices.DeleteFunc(slices.Sorted(maps.Keys(c.image)), func(path string) bool { return !regexp.MustCompile(kind).MatchString(path) })
		for range *flips {
			path := paths[random.IntN(len(paths))]
			bit := random.IntN(8 * len(c.image[path]))
			// Most of a small database is zeros that nothing reads.
			for try := 0; try < 20 && c.image[path][bit/8] == 0; try++ {
				bit = random.IntN(8 * len(c.image[path]))
			}
			t.Run(fmt.Sprint(strings.ReplaceAll(path, "/", "-"), "@", bit), func(t *testing.T) {
				t.Parallel()
				_, _ = c.survive(t, c.flipped(path, bit), filepath.Base(path)) // a refusal will do
			})
		}
	}
}

func TestMissingFileStopsTheSweep(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t AS SELECT i FROM generate_series(1, 3000) i; INSERT INTO t VALUES (0)")
	path := servertest.Exec(t, conn, "SELECT path FROM winnow.locations")[0][0]
	server.Stop()
	before, store := imageOf(t, server.Dir()), server.Store()
	must(t, os.Rename(path, filepath.Join(filepath.Dir(path), "99.parquet")))
	must(t, refusal(t, store.Dir, store.Metastore))
	before.requireKept(t, store.Dir)

	report, err := check.Target{Dir: store.Dir, Metastore: store.Metastore}.Repair(t.Context(), true)
	if err != nil || len(report.Problems) != 1 || !strings.Contains(report.Problems[0].Text, path+` of table "public.t" is missing: it holds 3000 rows`) {
		t.Fatalf("got %+v and %v", report, err)
	}
	server.Restart()
	servertest.Expect(t, servertest.Connect(t, server.DSN()), "TABLE t", "[[0]]")
}

func TestCheckFindsASoundFileInAnothersPlace(t *testing.T) {
	servertest.NeedsDisk(t)
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, `CREATE TABLE t (day date, i int) PARTITION BY LIST (day);
		INSERT INTO t SELECT date '2024-01-01' + d, i FROM generate_series(1, 2) d, generate_series(1, 3000) i;
		CREATE TABLE edges (f float8, n numeric, m numeric(6, 2), at timestamptz, d date, span interval, c char(3), long text);
		INSERT INTO edges VALUES ('-0', 'NaN', 'NaN', 'infinity', '-infinity', '1 mon', 'a', repeat('z', 9000)),
			('NaN', '-inf', -1, '-infinity', 'infinity', '30 days', E'a\t', ''), (0, 1.50, NULL, NULL, NULL, NULL, NULL, NULL)`)
	servertest.Exec(t, conn, "VACUUM")
	paths := servertest.Exec(t, conn, "SELECT path FROM winnow.locations WHERE table_name = 't' ORDER BY 1")
	server.Stop()
	other, err := os.ReadFile(paths[0][0])
	must(t, err)
	must(t, os.WriteFile(paths[1][0], other, 0o600))

	report, err := check.Target{Dir: server.Store().Dir, Metastore: server.Store().Metastore}.Check(t.Context())
	if err != nil || len(report.Problems) != 1 || !strings.Contains(report.Problems[0].Text, `other values in column "day"`) {
		t.Fatalf("got %+v and %v", report, err)
	}
}

func TestDamageInPostgreSQL(t *testing.T) {
	t.Parallel()
	store := engine.Config{Dir: t.TempDir(), Metastore: testmeta.InPostgreSQL(t)}
	server := servertest.StartWith(t, store)
	servertest.Exec(t, servertest.Connect(t, server.DSN()), "CREATE SCHEMA s; CREATE TABLE s.t AS SELECT i FROM generate_series(1, 3) i; CREATE VIEW v AS SELECT 4321")
	for _, step := range []struct{ damage, want string }{
		{"UPDATE objects SET definition = replace(definition, '4321', '5321')", "[[4321 6]]"},
		{"DELETE FROM intraday_rows WHERE row_id = 2", "[[4321 4]]"},
		{"UPDATE objects SET definition = '' WHERE name = 's'", "[[4321 4]]"},
	} {
		server.Stop()
		testmeta.Exec(t, store.Metastore, step.damage)
		if err := refusal(t, store.Dir, store.Metastore); !errors.Is(err, metastore.ErrDamaged) {
			t.Fatalf("%s: got %v", step.damage, err)
		}
		_, err := check.Target{Dir: store.Dir, Metastore: store.Metastore}.Repair(t.Context(), true)
		must(t, err)
		server.Restart()
		servertest.Expect(t, servertest.Connect(t, server.DSN()), "SELECT (TABLE v), sum(i) FROM s.t", step.want)
	}
}

func TestStoreIsClosedToOtherAccounts(t *testing.T) {
	t.Parallel()
	made, released := t.TempDir(), t.TempDir()
	must(t, os.CopyFS(released, os.DirFS("../fixtures/format-1")))
	for _, dir := range []string{made, released} {
		must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error { return errors.Join(err, os.Chmod(path, 0o755)) }))
		conn := servertest.Connect(t, servertest.StartWith(t, engine.Config{Dir: dir}).DSN())
		servertest.Exec(t, conn, "CREATE TABLE private (i int PRIMARY KEY); INSERT INTO private SELECT generate_series(1, 3000)")
		copied := t.TempDir()
		_, err := backup.Save(t.Context(), conn, copied, io.Discard)
		must(t, err)
		if report, err := (check.Target{Dir: copied}).Check(t.Context()); err != nil || len(report.Problems) > 0 {
			t.Errorf("the check of a backup gave %+v and %v", report, err)
		}
		for _, top := range []string{dir, copied} {
			must(t, filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
				if info, err := os.Stat(path); err == nil && path != top && info.Mode().Perm()&0o077 != 0 {
					t.Errorf("%s has mode %v", path, info.Mode())
				}
				return err
			}))
		}
	}
}

// Format 1 cannot show that commits are lost, so its first start trusts nothing to be left over.
func TestUpgradeRemovesNoDataFile(t *testing.T) {
	t.Parallel()
	released := imageOf(t, "../fixtures/format-1").with("tables/16385/99.parquet", []byte("rows of a lost commit"))
	dir := released.write(t)
	if report, err := (check.Target{Dir: dir}).Check(t.Context()); err != nil || len(report.Problems) > 0 || report.Files != 5 || !imageOf(t, dir).equal(released) {
		t.Errorf("the check gave %+v and %v", report, err)
	}
	must(t, refusal(t, dir, ""))
	released.requireKept(t, dir)
	// The release's metastore is now an older one.
	if err := refusal(t, imageOf(t, dir).with("metastore.db", released["metastore.db"]).write(t), ""); !errors.Is(err, metastore.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}
