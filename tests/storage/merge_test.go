package storage_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

const fileTotals = "SELECT count(*), coalesce(sum(row_count), 0), coalesce(sum(deleted_count), 0) FROM winnow.locations"

func TestBackgroundMerges(t *testing.T) {
	t.Parallel()
	server := servertest.StartWith(t, engine.Config{MaxIntradayAge: 10 * time.Millisecond})
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (a int)")
	for _, step := range []struct{ sql, files string }{
		{"INSERT INTO t VALUES (1)", "[[1 1 0]]"},
		{"INSERT INTO t VALUES (2)", "[[1 2 0]]"},
		{"TRUNCATE t; INSERT INTO t SELECT generate_series(1, 50000)", "[[1 50000 0]]"},
		{"INSERT INTO t VALUES (0)", "[[2 50001 0]]"},
		{"DELETE FROM t WHERE a > 10000", "[[1 10001 0]]"},
	} {
		servertest.Exec(t, conn, step.sql)
		servertest.Await(t, step.sql+" leaves "+step.files, func() bool { return fmt.Sprint(servertest.Exec(t, conn, fileTotals)) == step.files })
	}
	server.AwaitNoStrayFiles(conn)
}

func TestIntradayRowsAreBounded(t *testing.T) {
	t.Parallel()
	// A table's intraday rows may take a sixteenth of the memory: 4MB, or four of these inserts.
	conn := servertest.Connect(t, servertest.StartWith(t, engine.Config{MemoryLimit: 64 << 20}).DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (s text)")
	for inserted := 100; inserted <= 1500; inserted += 100 {
		servertest.Exec(t, conn, "INSERT INTO t SELECT repeat('x', 10000) FROM generate_series(1, 100)")
		if merged, err := strconv.Atoi(servertest.Exec(t, conn, fileTotals)[0][1]); err != nil || inserted-merged > 500 {
			t.Fatalf("%d of %d rows are in files (%v)", merged, inserted, err)
		}
	}
}

func TestLongTransactionMovesItsRowsToFiles(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (a int) WITH (sort_by='a'); COMMIT; BEGIN")
	fill := func() {
		for range 66 {
			servertest.Exec(t, conn, "INSERT INTO t SELECT generate_series(1, 2000)")
		}
	}
	servertest.Exec(t, conn, "INSERT INTO t VALUES (-1); SAVEPOINT s")
	fill()
	servertest.Expect(t, conn, "ROLLBACK TO s; TABLE t", "[[-1]]")
	fill()
	servertest.Expect(t, conn, "DELETE FROM t WHERE a <= 1;"+fileTotals, "[[1 131934 67]]")
	servertest.Exec(t, conn, "COMMIT")
	server.Restart()
	conn = servertest.Connect(t, server.DSN())
	servertest.Expect(t, conn, "SELECT count(*), min(a) FROM t", "[[131934 2]]")
	server.AwaitNoStrayFiles(conn)
}

func TestSnapshotKeepsItsFiles(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn, reader := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t AS SELECT generate_series(1, 5000) AS a")
	servertest.Exec(t, reader, "BEGIN; DECLARE c CURSOR FOR SELECT sum(a) FROM t")
	servertest.Exec(t, conn, "VACUUM FULL t")
	servertest.Exec(t, conn, "DROP TABLE t")
	servertest.Expect(t, reader, "FETCH ALL FROM c", "[[12502500]]")
	server.AwaitNoStrayFiles(conn)
}

func TestSnapshotKeepsNoLaterFiles(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn, reader := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t AS SELECT generate_series(1, 5000) AS a")
	servertest.Exec(t, reader, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t")
	for range 5 {
		servertest.Exec(t, conn, "UPDATE t SET a = a + 1")
		servertest.Exec(t, conn, "VACUUM FULL t")
	}
	servertest.Await(t, "only the reader's file and the newest are left", func() bool {
		files, err := filepath.Glob(filepath.Join(server.Dir(), "tables/*/*.parquet"))
		return err == nil && len(files) == 2
	})
	servertest.Expect(t, reader, "SELECT sum(a) FROM t", "[[12502500]]")
}

func TestSmallPartitionsOfALargeWriteMakeNoFiles(t *testing.T) {
	t.Parallel()
	server := servertest.StartWith(t, engine.Config{MaxIntradayAge: time.Hour})
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, `CREATE TABLE t (id int PRIMARY KEY, p int, v int) PARTITION BY LIST (p);
		INSERT INTO t SELECT i, CASE WHEN i <= 3000 THEN i % 1000 ELSE 500 END, 0 FROM generate_series(1, 40000) i; COMMIT;
		UPDATE t SET v = 1`)
	servertest.Expect(t, conn, fileTotals, "[[1 37003 0]]")
	// The one key that is taken is in a row that stays intraday.
	_, err := servertest.Query(conn, "INSERT INTO t SELECT 50000 + i, 500 FROM generate_series(1, 40000) i UNION ALL SELECT 7, 8")
	if servertest.SQLState(err) != "23505" {
		t.Errorf("got %v", err)
	}
	server.Restart()
	servertest.Expect(t, servertest.Connect(t, server.DSN()), "SELECT count(*), count(DISTINCT p), sum(v) FROM t", "[[40000 1000 40000]]")
}
