package server_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

const (
	inTab = "query?tab=a"
	sleep = "SELECT pg_sleep(600)"
)

func TestConsoleRunsScripts(t *testing.T) {
	page, conn := startConsole(t, engine.Config{})
	for _, c := range [][2]string{
		{`SELECT 9007199254740993, 1.10, NULL, '', 'NULL', E'"\n'`, `["9007199254740993","1.10",null,"","NULL","\"\n"]; SELECT 1`},
		{"CREATE TABLE t (a int UNIQUE DEFERRABLE INITIALLY DEFERRED); INSERT INTO t VALUES (1); VACUUM t; SELECT 1 / 0; DROP TABLE t", "CREATE TABLE; INSERT 0 1; VACUUM; 22012"},
		{"INSERT INTO t VALUES (1)", "23505"}, // at the commit, and so with no tag
		{"DROP TABLE t; SELEC", "42601"},
		{" -- nothing\n;", ""},
		{"SELECT $1::int", "42P02"},
		{"SELECT '\x00'", "22021"},
		{"PREPARE p AS SELECT $1::int; EXECUTE p(3)", `PREPARE; ["3"]; SELECT 1`},
		{"COPY t FROM STDIN", "0A000"},
		{"COPY t TO STDOUT", "0A000"},
	} {
		page.expect(inTab, c[0], c[1])
	}
	servertest.Expect(t, conn, "TABLE t", "[[1]]")
	for sql, want := range map[string]int{"SELECT '😀é'; SELECT '😀', nope": 27, "SELECT '😀'; SELEC": 13} {
		if got := lastOf(page.post(inTab, sql)).Error.Offset; got != want {
			t.Errorf("%s: the error is at %d, want %d", sql, got, want)
		}
	}
	page.expect(inTab, strings.Repeat(" ", 16<<20+1), "54000")
}

func TestConsoleCapsWhatItSends(t *testing.T) {
	page, conn := startConsole(t, engine.Config{})
	servertest.Exec(t, conn, "CREATE TABLE t (a int)")
	for _, c := range [][2]string{
		{"SELECT generate_series(1, 2)", `["1"]; ["2"]; SELECT 2`},
		{"SELECT n FROM generate_series(1, 1e15::int8) n WHERE random() < 2", `["1"]; ["2"]; rows`},
		{"INSERT INTO t SELECT generate_series(1, 5000) RETURNING 0", `["0"]; ["0"]; INSERT 0 5000 rows`},
		{"WITH gone AS (DELETE FROM t WHERE a > 10 RETURNING 0) TABLE gone", `["0"]; ["0"]; SELECT 4990 rows`},
		{"SELECT repeat('x', n) FROM unnest(ARRAY[1, 34000000]) n", `["x"]; SELECT 2 bytes`},
	} {
		page.expect(inTab+"&limit=2", c[0], c[1])
	}
	servertest.Expect(t, conn, "SELECT count(*) FROM t", "[[10]]")
	// The pages of a query that was stopped are its own, and not the next statement's.
	servertest.Exec(t, conn, "CREATE TABLE paged AS SELECT 0 AS a FROM generate_series(1, 20000)")
	page.expect(inTab+"&limit=1", "TABLE paged; SHOW timezone", `["0"]; rows; ["UTC"]; SHOW`)
	servertest.Expect(t, conn, "SELECT pages_read > 0 FROM pg_stat_statements WHERE query ~ '^ ?(TABLE|SHOW)' ORDER BY query ~ 'paged'", "[[f] [t]]")
	page.expect(inTab+"&limit=100001", "SELECT", "22023")
}

func TestConsoleSessionsLast(t *testing.T) {
	page, conn := startConsole(t, engine.Config{})
	state := lastOf(page.post(inTab, "SET timezone = 'Asia/Tokyo'; CREATE TEMP TABLE mine (); BEGIN; CREATE TABLE t ()")).Session
	if state.Transaction != "open" || fmt.Sprint(state.Settings) != "map[TimeZone:Asia/Tokyo]" {
		t.Errorf("the session is %+v", state)
	}
	same := fmt.Sprint(inTab, "&process=", state.Process)
	page.expect("query", "TABLE t", "42P01")
	page.expect("query?tab=b", "TABLE mine", "42P01")
	page.as("", "").expect(same, "TABLE mine", "08006") // the tab of another login
	page.expect(same, "TABLE mine; TABLE t", "SELECT 0; SELECT 0")
	if state := lastOf(page.post(same, "SELEC")).Session; state.Transaction != "failed" {
		t.Errorf("after an error the session is %+v", state)
	}

	// A statement that was meant for the transaction must not commit by itself.
	servertest.Expect(t, conn, fmt.Sprintf("SELECT pg_terminate_backend(%d, 60000)", state.Process), "[[t]]")
	page.expect(same, "CREATE TABLE t ()", "08006")
	page.expect(inTab, "SET idle_in_transaction_session_timeout = 1; TABLE t", "SET; 42P01")
	page.expect(inTab, "BEGIN", "BEGIN")
	awaitConsoleSessions(t, conn, "true", "1")
	page.request(t.Context(), http.MethodDelete, "/console/api/session?tab=b", "")
	awaitConsoleSessions(t, conn, "true", "0")
}

func TestConsoleStatementsCanBeStopped(t *testing.T) {
	page, conn := startConsole(t, engine.Config{})
	const itself = "(pid) FROM pg_stat_activity WHERE application_name = 'winnow console'"
	for _, c := range []struct {
		stop func()
		want string
	}{
		{func() { page.expect("cancel?tab=a", "", "") }, "57014"},
		{func() { servertest.Exec(t, conn, "SELECT pg_cancel_backend"+itself) }, "57014"},
		{func() { servertest.Exec(t, conn, "SELECT pg_terminate_backend"+itself) }, "57P01"},
	} {
		running := page.post(inTab, sleep+"; SELECT 1")
		awaitConsoleSessions(t, conn, "state = 'active'", "1")
		page.expect("query", "SELECT 2", `["2"]; SELECT 1`) // it does not wait
		if c.stop(); transcript(running) != c.want {
			t.Errorf("the statement did not end with %s", c.want)
		}
	}
	ctx, closeTab := context.WithCancel(t.Context())
	page.request(ctx, http.MethodPost, "/console/api/"+inTab, sleep)
	awaitConsoleSessions(t, conn, "state = 'active'", "1")
	closeTab()
	awaitConsoleSessions(t, conn, "state = 'active'", "0")
	page.post(inTab, "BEGIN; "+sleep) // the server stops all the same
}

func TestConsoleOutlastsItsClients(t *testing.T) {
	page, conn := startConsole(t, engine.Config{})
	page.expect(inTab, "BEGIN", "BEGIN")
	watch := page.post("watch?tab=a", "")
	page.expect(inTab, "COMMIT", "COMMIT")
	lastOf(watch) // it ends with the transaction, and the session does not
	awaitConsoleSessions(t, conn, "true", "1")

	page.expect(inTab, "BEGIN", "BEGIN")
	ctx, vanish := context.WithCancel(t.Context())
	page.request(ctx, http.MethodPost, "/console/api/watch?tab=a", "")
	vanish()
	awaitConsoleSessions(t, conn, "true", "0")

	// Nobody reads these rows.
	page.post(inTab, "SELECT repeat('x', 3000) FROM generate_series(1, 10000); "+sleep)
	awaitConsoleSessions(t, conn, "state = 'active'", "1")
	servertest.Expect(t, conn, "SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE pid <> pg_backend_pid()", "[[t]]")
}

func TestConsoleLogins(t *testing.T) {
	first, conn := startConsole(t, engine.Config{})
	servertest.Exec(t, conn, `CREATE USER ann PASSWORD 'right' CONNECTION LIMIT 1; CREATE ROLE team PASSWORD 'right'; CREATE USER bob;
		CREATE USER late PASSWORD 'right' VALID UNTIL '2001-01-01'; CREATE TABLE secret ()`)
	for user, want := range map[string]string{"team": "28000", "late": "28P01", "nobody": "28P01"} {
		first.expect("login", `{"password": "right", "user": "`+user+`"}`, want)
	}
	first.expect("login", `{"user": "ann"}`, "28P01")
	first.expect("login", `{"user": `, "08P01")
	first.with("Authorization", "").expect("query", "SELECT", "28000")

	ann := first.as("ann", "right")
	ann.expect(inTab, "TABLE secret", "42501")
	ann.expect("query?tab=b", "SELECT", "53300")
	running := ann.post(inTab, sleep)
	servertest.Exec(t, conn, "ALTER USER ann PASSWORD 'other'")
	ann.expect("query", "SELECT", "28000")
	if got := transcript(running); got != "28000" {
		t.Errorf("what was running ended with %s", got)
	}

	// A role of the same name is another role.
	bob := first.as("bob", "")
	servertest.Exec(t, conn, "DROP USER bob; CREATE USER bob")
	bob.expect("query", "SELECT", "28000")
	bob = first.as("bob", "")
	bob.request(t.Context(), http.MethodDelete, "/console/api/login", "")
	bob.expect("query", "SELECT", "28000")

	bob = first.as("bob", "")
	servertest.Exec(t, conn, "ALTER USER postgres PASSWORD 'now'")
	bob.expect("query", "SELECT", "28000")
	first.expect("query", "SELECT", "28000")
}

func TestConsoleBoundsItsSessions(t *testing.T) {
	page, _ := startConsole(t, engine.Config{})
	for i := range 32 {
		page.expect(fmt.Sprint("query?tab=", i), "", "")
	}
	page.expect(inTab, "", "53300")
	page.expect("query", "SELECT count(DISTINCT pid) FROM pg_stat_activity", `["34"]; SELECT 1`)
}
