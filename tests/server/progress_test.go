package server_test

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func awaitRows(t *testing.T, conn *pgconn.PgConn, sql, want string) {
	t.Helper()
	servertest.Await(t, sql+" gives "+want, func() bool { return fmt.Sprint(servertest.Exec(t, conn, sql)) == want })
}

func TestCopyShowsProgress(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn, watcher := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (a int, b text)")
	input, feed := io.Pipe()
	var copying sync.WaitGroup
	copying.Go(func() {
		if _, err := conn.CopyFrom(t.Context(), input, "COPY t FROM STDIN (FORMAT csv) WHERE a > 0"); err != nil {
			t.Error(err)
		}
	})
	data := strings.Repeat("0,\n1,"+strings.Repeat("x", 200)+"\n", 20000)
	if _, err := io.WriteString(feed, data); err != nil {
		t.Fatal(err)
	}
	awaitRows(t, watcher, `SELECT pid, datname, relid::regclass, command, type, bytes_processed, bytes_total,
		tuples_processed BETWEEN 5000 AND 20000, abs(tuples_excluded - tuples_processed) <= 1 FROM pg_stat_progress_copy`,
		fmt.Sprintf("[[%d postgres t COPY FROM PIPE %d 0 t t]]", conn.PID(), len(data)))
	feed.Close()
	copying.Wait()
	servertest.Expect(t, watcher, "TABLE pg_stat_progress_copy", "[]")

	stall := sync.OnceFunc(func() {
		awaitRows(t, watcher, "SELECT relid, command, bytes_processed > 0, tuples_processed > 0 FROM pg_stat_progress_copy", "[[0 COPY TO t t]]")
	})
	if _, err := conn.CopyTo(t.Context(), servertest.WriterFunc(func([]byte) { stall() }), "COPY (SELECT repeat(b, 8) FROM t) TO STDOUT"); err != nil {
		t.Fatal(err)
	}
}

func TestVacuumShowsProgress(t *testing.T) {
	t.Parallel()
	var atSync atomic.Pointer[func()]
	files := new(objstore.Memory)
	files.Intercept(func(op objstore.Operation, _ string) error {
		if look := atSync.Load(); op == objstore.OpFinish && look != nil && atSync.CompareAndSwap(look, nil) {
			(*look)()
		}
		return nil
	})
	server := servertest.StartWith(t, engine.Config{Files: files})
	conn, watcher := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t WITH (sort_by='a') AS SELECT i, random() a FROM generate_series(1, 10000) i; DELETE FROM t WHERE i <= 10")
	seen := make(chan string, 1)
	atSync.Store(new(func() {
		seen <- fmt.Sprint(servertest.Query(watcher, `SELECT relid::regclass, phase, heap_blks_total > 5, heap_blks_scanned = heap_blks_total,
			heap_blks_vacuumed = heap_blks_total, num_dead_tuples FROM pg_stat_progress_vacuum`))
	}))
	servertest.Exec(t, conn, "VACUUM FULL t")
	if got := <-seen; got != "[[t vacuuming heap t t t 10]] <nil>" {
		t.Errorf("as the new file was synced: %s", got)
	}
	servertest.Expect(t, watcher, "TABLE pg_stat_progress_vacuum", "[]")
}

func TestAnalyzeShowsProgress(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn, watcher := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (p int, a float8) PARTITION BY LIST (p); INSERT INTO t SELECT i % 4, random() FROM generate_series(1, 40000) i")
	var stop atomic.Bool
	var analyzing sync.WaitGroup
	analyzing.Go(func() {
		for !stop.Load() {
			if _, err := servertest.Query(conn, "ANALYZE (FULL) t"); err != nil {
				t.Error(err)
				return
			}
		}
	})
	defer analyzing.Wait()
	defer stop.Store(true)
	awaitRows(t, watcher, `SELECT relid::regclass, child_tables_total, child_tables_done > 0, sample_blks_scanned BETWEEN sample_blks_total / 4 AND sample_blks_total
		FROM pg_stat_progress_analyze`, "[[t 4 t t]]")
}
