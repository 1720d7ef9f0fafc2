package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

const endless = "SELECT count(*) FROM generate_series(1, 1000000) a, generate_series(1, 1000000) b WHERE a + b < 0"

// begin sends a query and some more messages, and reads the reply up to a message of type T.
func begin[T pgproto3.BackendMessage](t *testing.T, conn *pgconn.PgConn, sql string, more ...pgproto3.FrontendMessage) {
	t.Helper()
	err := servertest.Send(conn, append([]pgproto3.FrontendMessage{&pgproto3.Query{String: sql}}, more...)...)
	for ok := false; !ok && err == nil; {
		var message pgproto3.BackendMessage
		message, err = conn.ReceiveMessage(servertest.Context(t))
		_, ok = message.(T)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestCancelStopsWorkAndWaits(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	holder, conn := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, holder, "CREATE TABLE t AS SELECT 1 AS a; CREATE TABLE u (a int8); COMMIT; BEGIN; DELETE FROM t")
	for _, sql := range []string{endless, "DELETE FROM t", "DROP TABLE t", "INSERT INTO u SELECT generate_series(1, 1e12::int8)"} {
		var failure atomic.Pointer[error]
		go func() {
			_, err := servertest.Query(conn, sql)
			failure.Store(&err)
		}()
		servertest.Await(t, "the statement stops", func() bool { return failure.Load() != nil || conn.CancelRequest(t.Context()) != nil })
		if err := *failure.Load(); servertest.SQLState(err) != "57014" {
			t.Errorf("%s: got %v", sql, err)
		}
	}
	servertest.Expect(t, conn, "SELECT (SELECT count(*) FROM t), count(*) FROM u", "[[1 0]]")
}

func TestStalledClientsBlockNoOne(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (a int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 5000)")
	begin[*pgproto3.CopyInResponse](t, servertest.Connect(t, server.DSN()), "COPY t FROM STDIN", &pgproto3.CopyData{Data: []byte("0\n")})
	begin[*pgproto3.DataRow](t, servertest.Connect(t, server.DSN()), "SELECT * FROM t, generate_series(1, 100000)")
	servertest.Exec(t, conn, "INSERT INTO t VALUES (0); DELETE FROM t WHERE a > 10")
	servertest.Exec(t, conn, "VACUUM FULL t")
	servertest.Expect(t, conn, "SELECT count(*) FROM t", "[[11]]")
}

func TestCancelStopsAStatementWhoseClientDoesNotRead(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	stalled, conn := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t AS SELECT 1 AS a")
	const flood = "SELECT repeat('x', 100), i FROM generate_series(1, 1e12::int8) i"
	for _, sql := range []string{flood, "COPY (" + flood + ") TO STDOUT"} {
		servertest.Exec(t, stalled, "BEGIN; DELETE FROM t")
		reply := stalled.Exec(servertest.Context(t), sql)
		awaitRows(t, conn, "SELECT count(*) FROM pg_stat_activity WHERE state = 'active'", "[[2]]")
		// By the end of this the sockets are full. If they are not, the test only proves less.
		servertest.Exec(t, conn, fmt.Sprintf("SELECT pg_sleep(0.2); SELECT pg_cancel_backend(%d)", stalled.PID()))
		servertest.Expect(t, conn, "UPDATE t SET a = 1 RETURNING a", "[[1]]")
		if err := reply.Close(); servertest.SQLState(err) != "57014" {
			t.Errorf("%s: got %v", sql, err)
		}
		servertest.Expect(t, stalled, "ROLLBACK; TABLE t", "[[1]]")
	}
}

func TestTimeoutEndsAStalledCopy(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (a int); COMMIT; SET statement_timeout = 200")
	begin[*pgproto3.ErrorResponse](t, conn, "COPY t FROM STDIN", &pgproto3.CopyData{Data: []byte("0\n")})
	if _, err := conn.ReceiveMessage(servertest.Context(t)); err != nil {
		t.Fatal(err)
	}
	if err := servertest.Send(conn, &pgproto3.CopyData{Data: []byte("1\n")}, &pgproto3.CopyDone{}); err != nil {
		t.Fatal(err)
	}
	servertest.Expect(t, conn, "RESET ALL; SELECT count(*) FROM t", "[[0]]")
}

func TestTimeoutEndsAnIdleTransaction(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	idler, conn := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	// Neither work nor waiting outside a transaction counts as idling in one.
	servertest.Exec(t, conn, "CREATE TABLE t AS SELECT 1 AS a; SET idle_in_transaction_session_timeout = 1; BEGIN; SELECT pg_sleep(0.02); COMMIT")
	servertest.Exec(t, idler, "BEGIN; SET idle_in_transaction_session_timeout = 20; UPDATE t SET a = 2")
	if _, err := idler.ReceiveMessage(servertest.Context(t)); servertest.SQLState(err) != "25P03" {
		t.Errorf("the client was told %v", err)
	}
	servertest.Expect(t, conn, "UPDATE t SET a = a + 10 RETURNING a", "[[11]]")
}

func TestVanishedClientLeavesNothing(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (a int)")
	for _, last := range []string{"SELECT", endless, "COPY t FROM STDIN", "SELECT * FROM t, generate_series(1, 100000)"} {
		doomed := servertest.Connect(t, server.DSN())
		servertest.Exec(t, doomed, "CREATE TEMP TABLE mine AS SELECT generate_series(1, 5000) AS a; COMMIT; BEGIN; INSERT INTO t SELECT * FROM mine")
		if err := servertest.Send(doomed, &pgproto3.Query{String: last}); err != nil {
			t.Fatal(err)
		}
		if err := doomed.Conn().Close(); err != nil {
			t.Fatal(err)
		}
		servertest.Expect(t, conn, "LOCK t; SELECT count(*) FROM t", "[[0]]")
		server.AwaitNoStrayFiles(conn)
	}
}

func TestPortalsResumeWhereTheyStopped(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	err := servertest.Send(conn,
		&pgproto3.Parse{Name: "s", Query: "SELECT i FROM generate_series($1, 3) i"},
		&pgproto3.Bind{DestinationPortal: "a", PreparedStatement: "s", Parameters: [][]byte{[]byte("1")}},
		&pgproto3.Bind{DestinationPortal: "b", PreparedStatement: "s", Parameters: [][]byte{{0, 0, 0, 2}}, ParameterFormatCodes: []int16{1}},
		&pgproto3.Execute{Portal: "a", MaxRows: 2}, &pgproto3.Execute{Portal: "b", MaxRows: 1}, &pgproto3.Execute{Portal: "a"},
		&pgproto3.Execute{Portal: "missing"}, &pgproto3.Execute{Portal: "b"}, &pgproto3.Sync{})
	var got []string
	for ready := false; !ready && err == nil; {
		var message pgproto3.BackendMessage
		message, err = conn.ReceiveMessage(servertest.Context(t))
		switch m := message.(type) {
		case *pgproto3.DataRow:
			got = append(got, string(m.Values[0]))
		case *pgproto3.PortalSuspended:
			got = append(got, "suspended")
		case *pgproto3.ErrorResponse:
			got = append(got, m.Code)
		case *pgproto3.ReadyForQuery:
			ready = true
		}
	}
	if want := "1 2 suspended 2 suspended 3 34000"; err != nil || strings.Join(got, " ") != want {
		t.Errorf("got %v (%v), want %s", got, err, want)
	}
}

func TestDatabasesAreApart(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	servertest.Exec(t, servertest.Connect(t, server.DSN()), "CREATE DATABASE other ENCODING 'UTF8' TEMPLATE template0")
	servertest.Exec(t, servertest.Connect(t, server.DSN()+" dbname=other"), "CREATE TABLE t AS SELECT generate_series(1, 5000) AS a")
	server.Restart()
	conn, other := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN()+" dbname=other")
	servertest.Expect(t, other, "SELECT current_database(), count(*) FROM other.public.t", "[[other 5000]]")
	if _, err := servertest.Query(conn, "TABLE t"); servertest.SQLState(err) != "42P01" {
		t.Errorf("got %v", err)
	}
	if err := other.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	servertest.Exec(t, conn, "DROP DATABASE other")
	if _, err := pgconn.Connect(t.Context(), server.DSN()+" dbname=other"); servertest.SQLState(err) != "3D000" {
		t.Errorf("got %v", err)
	}
	server.AwaitNoStrayFiles(conn)
}

func TestCopyNotesAMisleadingName(t *testing.T) {
	t.Parallel()
	allowed := t.TempDir()
	config, err := pgconn.ParseConfig(servertest.StartWith(t, engine.Config{AllowedPaths: []string{allowed}}).DSN())
	if err != nil {
		t.Fatal(err)
	}
	var hints string
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) { hints += notice.Hint }
	conn, err := pgconn.ConnectConfig(servertest.Context(t), config)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	for target, want := range map[string]string{
		"x.parquet'": "(FORMAT parquet)", "x.CSV'": "(FORMAT csv)", "x.csv.gz' (FORMAT csv)": "winnow export",
		"x.parquet' (FORMAT parquet)": "", "x.csv' CSV": "", "x.txt'": "",
	} {
		hints = ""
		if servertest.Exec(t, conn, "COPY (SELECT 1) TO '"+allowed+"/"+target); !strings.Contains(hints, want) || want == "" && hints != "" {
			t.Errorf("%s: got %q", target, hints)
		}
	}
}

func TestCopyStaysInAllowedPaths(t *testing.T) {
	t.Parallel()
	allowed, outside := t.TempDir(), t.TempDir()
	if err := os.Symlink(outside, filepath.Join(allowed, "link")); err != nil {
		t.Fatal(err)
	}
	conn := servertest.Connect(t, servertest.StartWith(t, engine.Config{AllowedPaths: []string{allowed}}).DSN())
	servertest.Expect(t, conn, fmt.Sprintf("CREATE TABLE t AS SELECT 7 AS a; COPY t TO '%s/t'; COPY t FROM '%[1]s/t'; TABLE t", allowed), "[[7] [7]]")
	for _, path := range []string{outside + "/t", allowed + "/link/t", allowed + "/../" + filepath.Base(outside) + "/t"} {
		if _, err := servertest.Query(conn, "COPY t TO '"+path+"'"); servertest.SQLState(err) != "42501" {
			t.Errorf("%s: got %v", path, err)
		}
	}
	if written, err := os.ReadDir(outside); err != nil || len(written) > 0 {
		t.Errorf("found %v (%v)", written, err)
	}
}
