package server_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func TestScansAreCounted(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, "CREATE TABLE t "+arrivals+"; CREATE INDEX by_key ON t (key); CREATE USER ann")
	servertest.Exec(t, conn, "SELECT sum(id) FROM t; SELECT count(*) FROM t; SELECT name FROM t WHERE id = 7; SELECT name FROM t WHERE key IN (7919, 2 * 7919)")
	const table = "SELECT seq_scan, seq_tup_read, idx_scan, idx_tup_fetch, last_idx_scan <= now() FROM pg_stat_user_tables"
	const index = "SELECT idx_scan, idx_tup_read, idx_tup_fetch, pg_stat_get_numscans(indexrelid) FROM pg_stat_user_indexes"
	const database = "SELECT tup_returned, tup_fetched, blks_read > 0, blks_hit > 0, stats_reset IS NULL FROM pg_stat_database WHERE datname = current_database()"
	servertest.Expect(t, conn, table, "[[3 8320 1 2 t]]")
	servertest.Expect(t, conn, index, "[[1 2 2 1]]")
	servertest.Expect(t, conn, database, "[[8322 2 t t t]]")
	servertest.Expect(t, conn, "SELECT heap_blks_read > 0, heap_blks_hit > 0, idx_blks_read > 0 FROM pg_statio_user_tables", "[[t t t]]")

	if _, err := servertest.Query(conn, "SET ROLE ann; SELECT pg_stat_reset()"); servertest.SQLState(err) != "42501" {
		t.Errorf("ann's reset gave %v", err)
	}
	servertest.Exec(t, conn, "SELECT pg_stat_reset_single_table_counters('by_key'::regclass)")
	servertest.Expect(t, conn, index, "[[0 0 0 0]]")
	servertest.Expect(t, conn, table, "[[3 8320 1 2 t]]")
	servertest.Exec(t, conn, "SELECT pg_stat_reset()")
	servertest.Expect(t, conn, "SELECT seq_scan, idx_scan, last_seq_scan IS NULL, n_live_tup FROM pg_stat_user_tables", "[[0 0 t 8192]]")
	servertest.Expect(t, conn, database, "[[0 0 f f f]]")
}

func TestEventsOfSessionsAreCounted(t *testing.T) {
	t.Parallel()
	server := servertest.StartWith(t, engine.Config{MemoryLimit: 16 << 20})
	conn, first, second := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	await := func(columns, want string) {
		t.Helper()
		servertest.Await(t, columns+" to be "+want, func() bool {
			return fmt.Sprint(servertest.Exec(t, conn, "SELECT "+columns+" FROM pg_stat_database WHERE datname = current_database()")) == want
		})
	}
	servertest.Exec(t, first, "BEGIN; SELECT pg_advisory_xact_lock(1)")
	servertest.Exec(t, second, "BEGIN; SELECT pg_advisory_xact_lock(2)")
	done := make(chan error)
	go func() {
		_, err := servertest.Query(first, "SELECT pg_advisory_xact_lock(2)")
		done <- err
	}()
	if _, err := servertest.Query(second, "SELECT pg_advisory_xact_lock(1)"); (err == nil) == (<-done == nil) {
		t.Fatal("there was no deadlock")
	}
	servertest.Exec(t, conn, fmt.Sprintf("SELECT pg_terminate_backend(%d)", first.PID()))
	if err := second.Conn().Close(); err != nil {
		t.Fatal(err)
	}
	await("deadlocks, xact_rollback, sessions, sessions_killed, sessions_abandoned, sessions_fatal, idle_in_transaction_time > 0", "[[1 2 3 1 1 0 t]]")

	servertest.Exec(t, conn, "SELECT repeat(i::text, 100) FROM generate_series(1, 40000) i ORDER BY 1 OFFSET 39999")
	await("temp_files > 0, temp_bytes > 1e6, active_time BETWEEN 0.001 AND session_time", "[[t t t]]")
	servertest.Expect(t, conn, "SELECT count(*) FROM pg_stat_statements WHERE temp_blks_written > 100", "[[1]]")
}

func TestEndsOfConsoleSessionsAreCounted(t *testing.T) {
	page, conn := startConsole(t, engine.Config{})
	page.expect("query", "SELECT 1", `["1"]; SELECT 1`)
	page.expect("query?tab=closed", "BEGIN", "BEGIN")
	page.request(t.Context(), http.MethodDelete, "/console/api/session?tab=closed", "")

	killed := lastOf(page.post("query?tab=killed", "BEGIN")).Session.Process
	servertest.Exec(t, conn, fmt.Sprintf("SELECT pg_terminate_backend(%d)", killed))

	page.expect("query?tab=lost", "BEGIN", "BEGIN")
	ctx, lose := context.WithCancel(t.Context())
	page.request(ctx, http.MethodPost, "/console/api/watch?tab=lost", "")
	lose()

	const ends = "SELECT sessions_killed, sessions_abandoned, sessions_fatal FROM pg_stat_database WHERE datname = current_database()"
	servertest.Await(t, "one session is killed and one abandoned", func() bool { return fmt.Sprint(servertest.Exec(t, conn, ends)) == "[[1 1 0]]" })
}
