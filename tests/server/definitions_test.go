package server_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// A dump restores a view or a function from the text that the catalog shows, which must mean the same after its tables have changed.
func TestShownDefinitionsMeanTheSame(t *testing.T) {
	views := []struct {
		columns, query string
		updatable      bool
	}{
		{"", "SELECT * FROM t WHERE a > 0 WITH CHECK OPTION", true},
		{"(p, q)", "SELECT a AS b, b a FROM t AS k WHERE a > 0 ORDER BY a WITH CHECK OPTION", true},
		{"(c1, c2, c3, c4)", "(SELECT *, a IS DISTINCT FROM b FROM ONLY (t))", true},
		{"", "SELECT k.m, b FROM t k(m) WHERE EXISTS (SELECT * FROM s WHERE x > b)", true},
		{"", "SELECT public.t.b, public.t.t, tableoid > 0 AS stored FROM public.t *", false},
		{"", "SELECT t.*, count(*) FROM t GROUP BY a", false},
		{"", "SELECT b FROM t TABLESAMPLE BERNOULLI (100)", false},
		{"", "SELECT * FROM t JOIN s USING (a)", false},
		{"", "SELECT t.*, x FROM t NATURAL JOIN s", false},
		{"", "SELECT count(*) FROM (SELECT DISTINCT * FROM s) q", false},
		{"", "SELECT to_json(s)::text FROM s, t", false},
		{"", "SELECT * FROM t, LATERAL (SELECT s.* FROM s) q(a2), generate_series(1, 1) g", false},
		{"", "WITH c AS (TABLE t) SELECT j.* FROM (c CROSS JOIN (SELECT 1 AS one) q) j", false},
	}
	functions := []string{"SELECT a + x FROM t", "SELECT sum(b) FROM (SELECT * FROM t) q", "SELECT b FROM t GROUP BY a"}

	conn := servertest.Connect(t, servertest.Start(t).DSN())
	run := func(format string, args ...string) [][]string {
		t.Helper()
		for i, arg := range args {
			format = strings.ReplaceAll(format, "$"+strconv.Itoa(i+1), arg)
		}
		return servertest.Exec(t, conn, format)
	}
	run("CREATE TABLE t (a int PRIMARY KEY, b int, t int); CREATE TABLE s (a int, x int); INSERT INTO t VALUES (1, 2, 3); INSERT INTO s VALUES (1, 5), (1, 5)")
	for i, view := range views {
		run("CREATE VIEW v$1 $2 AS $3", strconv.Itoa(i), view.columns, view.query)
	}
	for i, body := range functions {
		run("CREATE FUNCTION f$1(x int) RETURNS bigint LANGUAGE sql BEGIN ATOMIC $2; END", strconv.Itoa(i), body)
	}
	for _, change := range []string{
		"SELECT", "ALTER TABLE t ADD x int DEFAULT 77; ALTER TABLE s ADD b serial", "ALTER TABLE t RENAME b TO old; ALTER TABLE t ADD b int DEFAULT 99",
		"CREATE SCHEMA elsewhere; ALTER TABLE t RENAME TO other; ALTER TABLE other SET SCHEMA elsewhere",
	} {
		run(change)
		for i, view := range views {
			shown := run("SELECT pg_get_viewdef('v$1')", strconv.Itoa(i))[0][0]
			run("CREATE VIEW restored AS " + shown)
			servertest.Expect(t, conn, "SELECT to_json(whole) FROM restored whole", fmt.Sprint(run("SELECT to_json(whole) FROM v$1 whole", strconv.Itoa(i))))
			if view.updatable && run("SELECT pg_relation_is_updatable('restored', false)")[0][0] != "28" {
				t.Errorf("after %s, nothing can be written through %s", change, shown)
			}
			run("DROP VIEW restored")
		}
		for i := range functions {
			shown := run("SELECT pg_get_function_sqlbody('f$1'::regproc)", strconv.Itoa(i))[0][0]
			run("CREATE FUNCTION restored(x int) RETURNS bigint LANGUAGE sql " + shown)
			servertest.Expect(t, conn, "SELECT restored(1)", fmt.Sprint(run("SELECT f$1(1)", strconv.Itoa(i))))
			run("DROP FUNCTION restored")
		}
	}
}
