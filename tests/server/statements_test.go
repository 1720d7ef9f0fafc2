package server_test

import (
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func TestStatementsAreCountedByKind(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, "CREATE TABLE t WITH (page_rows = 1024) AS SELECT i FROM generate_series(1, 4096) i; CREATE USER ann PASSWORD 'secret'")
	servertest.Exec(t, conn, "SELECT i FROM t WHERE i < 3; /* again */ select  i from t where i < 11")
	if _, err := servertest.Query(conn, "SELECT i FROM t WHERE i < 'many'"); err == nil {
		t.Fatal("the query did not fail")
	}
	const counts = "SELECT query, calls, rows, pages_read, pages_skipped, min_exec_time <= max_exec_time FROM pg_stat_statements WHERE calls = 2"
	servertest.Expect(t, conn, counts, "[[SELECT i FROM t WHERE i < $1 2 12 2 6 t]]")
	servertest.Expect(t, conn, "SELECT count(*), bool_or(query LIKE '%secret%') FROM pg_stat_statements WHERE query LIKE 'CREATE USER%'", "[[1 f]]")

	servertest.Exec(t, conn, "INSERT INTO t VALUES (1)"+strings.Repeat(", (2)", 20)+"; INSERT INTO t VALUES (3)"+strings.Repeat(", (4)", 30))
	servertest.Expect(t, conn, "SELECT query, calls, rows FROM pg_stat_statements WHERE query LIKE 'INSERT%'", "[[INSERT INTO t VALUES (...), ... 2 52]]")

	servertest.Exec(t, conn, "SET ROLE ann")
	servertest.Expect(t, conn, "SELECT DISTINCT queryid IS NULL, query FROM pg_stat_statements WHERE userid <> 'ann'::regrole", "[[t <insufficient privilege>]]")
	if _, err := servertest.Query(conn, "SELECT pg_stat_statements_reset()"); servertest.SQLState(err) != "42501" {
		t.Errorf("ann's reset gave %v", err)
	}
	servertest.Exec(t, conn, "RESET ROLE; SELECT pg_stat_statements_reset('ann'::regrole)")
	servertest.Expect(t, conn, "SELECT count(*) FILTER (WHERE userid = 'ann'::regrole), count(*) > 3 FROM pg_stat_statements", "[[0 t]]")
}
