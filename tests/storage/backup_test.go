package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/table/backup"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/metastore"
)

// restored backs a server up, and serves the copy.
func restored(t *testing.T, conn *pgconn.PgConn, watcher io.Writer) *servertest.Server {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "new", "copy")
	if _, err := backup.Save(servertest.Context(t), conn, dir, watcher); err != nil {
		t.Fatal(err)
	}
	return servertest.StartWith(t, engine.Config{Dir: dir})
}

func filesOfTables(t *testing.T, dir string) (names []string) {
	err := fs.WalkDir(os.DirFS(dir), snapshot.TablesFolder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func TestBackupHoldsEverythingCommitted(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	for _, sql := range []string{
		"CREATE DATABASE other",
		"ALTER SYSTEM SET winnow.max_map_size = 512",
		`CREATE TABLE t (id serial PRIMARY KEY, p int, note text, raw bytea DEFAULT '') PARTITION BY LIST (p);
		CREATE INDEX ON t USING bloom (note);
		CREATE VIEW v AS SELECT p, count(*), sum(id), count(raw) AS raws FROM t GROUP BY p;
		INSERT INTO t (p, note) SELECT i % 2, 'note ' || i % 100 FROM generate_series(1, 10000) i;
		DELETE FROM t WHERE id % 50 = 0`,
		"ANALYZE",
		"INSERT INTO t (p) VALUES (7)",
	} {
		servertest.Exec(t, conn, sql)
	}
	servertest.Exec(t, servertest.Connect(t, server.DSN()+" dbname=other"), "CREATE TABLE u AS SELECT 1")
	files := filesOfTables(t, server.Dir())
	servertest.Exec(t, servertest.Connect(t, server.DSN()), `CREATE TEMP TABLE scratch AS SELECT generate_series(1, 5000); COMMIT;
		BEGIN; INSERT INTO t SELECT -i, 1 FROM generate_series(1, 5000) i; DELETE FROM t WHERE id = 1`)

	copied := restored(t, conn, io.Discard)
	if got := filesOfTables(t, copied.Dir()); !slices.Equal(got, files) || len(files) != 8 {
		t.Errorf("the copy has %v, and the original %v", got, files)
	}
	copyConn := servertest.Connect(t, copied.DSN())
	for _, sql := range []string{
		"SELECT * FROM v ORDER BY p", "SHOW winnow.max_map_size", "SELECT note FROM t WHERE id = 77", "SELECT nextval('t_id_seq')",
		"SELECT column_name, row_count, distinct_count, max_map_size, stale FROM winnow.column_stats ORDER BY 1",
	} {
		servertest.Expect(t, copyConn, sql, fmt.Sprint(servertest.Exec(t, conn, sql)))
	}
	servertest.Expect(t, servertest.Connect(t, copied.DSN()+" dbname=other"), "TABLE u", "[[1]]")
	if _, err := servertest.Query(copyConn, "INSERT INTO t VALUES (77)"); servertest.SQLState(err) != "23505" {
		t.Errorf("a duplicate key gave %v", err)
	}
}

func TestBackupHoldsWhatIsKnownOfForeignTables(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	server := servertest.StartWith(t, engine.Config{AllowedPaths: []string{outside}})
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, fmt.Sprintf(`COPY (SELECT generate_series(1, 100) a) TO '%s/f.parquet' (FORMAT parquet);
		CREATE FOREIGN TABLE f () SERVER parquet OPTIONS (path '%[1]s'); CREATE ROLE reader`, outside))
	servertest.Exec(t, conn, "ANALYZE f")
	dir := t.TempDir()
	if _, err := backup.Save(servertest.Context(t), conn, dir, io.Discard); err != nil {
		t.Fatal(err)
	}
	if got, want := filesOfTables(t, dir), filesOfTables(t, server.Dir()); !slices.Equal(got, want) || len(want) != 2 {
		t.Errorf("the copy has %v, and the original %v", got, want)
	}
	copied := servertest.StartWith(t, engine.Config{Dir: dir, AllowedPaths: []string{outside}})
	servertest.Expect(t, servertest.Connect(t, copied.DSN()), "SELECT sum(a), 'reader' IN (SELECT rolname FROM pg_roles) FROM f", "[[5050 t]]")
}

func TestBackupUnderWrites(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, servertest.LedgerSchema)
	var stop atomic.Bool
	var running sync.WaitGroup
	defer running.Wait()
	defer stop.Store(true)
	repeat := func(work func(*pgconn.PgConn) error) {
		conn := servertest.Connect(t, server.DSN())
		running.Go(func() {
			for !stop.Load() && !t.Failed() {
				if err := work(conn); err != nil {
					t.Error(err)
				}
			}
		})
	}
	var acknowledged [2]atomic.Int64
	for i := range acknowledged {
		ledger := servertest.Ledger{Writer: i}
		repeat(func(conn *pgconn.PgConn) error {
			defer func() { acknowledged[i].Store(int64(ledger.Acknowledged)) }()
			return ledger.Advance(conn)
		})
	}
	for _, sql := range []string{"VACUUM FULL entries", "DROP TABLE IF EXISTS swapped; CREATE TABLE swapped AS SELECT generate_series(1, 3000) a"} {
		servertest.Exec(t, conn, sql)
		repeat(func(conn *pgconn.PgConn) error {
			_, err := servertest.Query(conn, sql)
			return err
		})
	}
	for round := range int64(4) {
		servertest.Await(t, "more steps have ended", func() bool { return acknowledged[0].Load() > 2*round || t.Failed() })
		before := [...]int64{acknowledged[0].Load(), acknowledged[1].Load()}
		copied := restored(t, conn, io.Discard)
		copyConn := servertest.Connect(t, copied.DSN())
		for writer, least := range before {
			// The copy may be of any moment since, and must be of one.
			ledger := servertest.Ledger{Writer: writer, Acknowledged: int(least)}
			found := servertest.Exec(t, copyConn, fmt.Sprintf("SELECT greatest(count(*), %d) FROM steps WHERE writer = %d", least, writer))
			if _, err := fmt.Sscan(found[0][0], &ledger.Acknowledged); err != nil {
				t.Fatal(err)
			}
			ledger.Check(t, copyConn)
		}
		servertest.Expect(t, copyConn, "SELECT sum(a) FROM swapped", "[[4501500]]")
		copied.Stop()
	}
}

func TestBackupOutlastsADrop(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn, other := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	// The first table is more than the sockets hold, so the server has not come to the second when the client stalls.
	servertest.Exec(t, conn, `CREATE TABLE large AS SELECT random() a, random() b, random() c, random() d FROM generate_series(1, 700000);
		CREATE TABLE last AS SELECT generate_series(1, 3000) a`)
	stall := sync.OnceFunc(func() {
		rows, err := servertest.Query(other, "DROP TABLE large, last; COMMIT; SELECT phase, backup_streamed < backup_total FROM pg_stat_progress_basebackup")
		if err != nil || fmt.Sprint(rows) != "[[streaming database files t]]" {
			t.Errorf("during the backup: %v, %v", rows, err)
		}
	})
	copied := restored(t, conn, servertest.WriterFunc(func([]byte) { stall() }))
	servertest.Expect(t, servertest.Connect(t, copied.DSN()), "SELECT sum(a), (SELECT count(*) FROM large WHERE d < 1) FROM last", "[[4501500 700000]]")
	server.AwaitNoStrayFiles(conn)
	if left, err := os.ReadDir(filepath.Join(server.Dir(), metastore.TempFolder)); err != nil || len(left) > 0 {
		t.Errorf("the backup left %v, %v", left, err)
	}
}

func TestUnfinishedBackupPassesForNone(t *testing.T) {
	servertest.NeedsDisk(t)
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t AS SELECT generate_series(1, 3000) a")
	var archive bytes.Buffer
	restored(t, conn, &archive)

	fails := func(want string, unpack func(dir string) error) {
		t.Helper()
		dir := t.TempDir()
		err := unpack(dir)
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), want) || len(left) > 0 {
			t.Errorf("got %v, want %q; left %v", err, want, left)
		}
	}
	for _, cut := range []int{0, 512, 1500, archive.Len() / 2, archive.Len() - 1536} {
		fails("", func(dir string) error {
			_, err := backup.Unpack(t.Context(), bytes.NewReader(archive.Bytes()[:cut]), dir)
			return err
		})
	}
	fails("at the last", func(dir string) error {
		_, err := backup.Unpack(t.Context(), io.MultiReader(bytes.NewReader(archive.Bytes()), iotest.ErrReader(errors.New("at the last"))), dir)
		return err
	})

	// Had the client been killed before the end, a server would refuse what it left.
	dir, refusals := t.TempDir(), 0
	_, err := backup.Unpack(t.Context(), io.TeeReader(&archive, servertest.WriterFunc(func([]byte) {
		if _, err := metastore.Open(t.Context(), dir, ""); !strings.Contains(fmt.Sprint(err), "a backup that did not finish") {
			t.Errorf("opening gave %v", err)
		}
		refusals++
	})), dir)
	if err != nil || refusals < 5 {
		t.Errorf("%d refusals: %v", refusals, err)
	}
	if _, err := backup.Save(t.Context(), servertest.Connect(t, server.DSN()), dir, io.Discard); !strings.Contains(fmt.Sprint(err), "is not empty") {
		t.Errorf("a second backup into one folder gave %v", err)
	}

	path := servertest.Exec(t, conn, "SELECT path FROM winnow.locations")[0][0]
	for _, damage := range []func(string) error{func(path string) error { return os.Truncate(path, 10) }, os.Remove} {
		if err := damage(path); err != nil {
			t.Fatal(err)
		}
		fails(filepath.Base(path), func(dir string) error {
			_, err := backup.Save(t.Context(), conn, dir, io.Discard)
			return err
		})
	}
}
