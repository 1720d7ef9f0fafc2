package server_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// chain joins n copies of a term, in each of which # is its number and @ the one before.
func chain(term, separator string, n int) string {
	terms := make([]string, n)
	for i := range terms {
		terms[i] = strings.ReplaceAll(strings.ReplaceAll(term, "#", strconv.Itoa(i+1)), "@", strconv.Itoa(i))
	}
	return strings.Join(terms, separator)
}

func nested(before, inner, after string, n int) string {
	return strings.Repeat(before, n) + inner + strings.Repeat(after, n)
}

const smallTable = "CREATE TABLE t AS SELECT a, a::text AS s FROM generate_series(1, 100) a"

func TestLimitsAreRefusedAndForgotten(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.StartWith(t, engine.Config{MemoryLimit: 32 << 20}).DSN())
	servertest.Exec(t, conn, smallTable)
	for sql, code := range map[string]string{
		"SELECT " + nested("(", "1", ")", 3000):                                      "54001",
		"SELECT " + nested("(SELECT ", "a", ")", 51) + " FROM t":                     "54001",
		chain("SELECT #", " UNION ALL ", 3000):                                       "54001",
		"SELECT " + chain("a", ",", 2000) + " FROM t":                                "54011",
		"SELECT FROM t ORDER BY " + chain("a+#", ",", 5000):                          "54011",
		"CREATE TABLE wide (" + chain("c# int", ",", 1601) + ")":                     "54011",
		"SELECT 1 IN (" + chain("#", ",", 100_000) + ")":                             "53200",
		"SELECT FROM t WHERE " + chain("a <> #", " AND ", 3000):                      "53200",
		strings.Repeat(";", 5_000_001):                                               "54000",
		"SELECT '" + strings.Repeat("x", 6<<20) + "'":                                "53200",
		"SELECT '" + strings.Repeat("x", 20<<20) + "'":                               "53200",
		"SELECT repeat('x', 2000000000)":                                             "54000",
		"SELECT lpad('x', 100000000)":                                                "53200",
		"SELECT string_agg(repeat('x', 1000), '') FROM generate_series(1, 1000000)":  "53200",
		"WITH RECURSIVE r(s) AS (SELECT 'x' UNION ALL SELECT s || s FROM r) TABLE r": "53200",
		"SELECT 'a' ~ repeat('a{200}', 2000)":                                        "2201B",
		"SELECT 'a' LIKE repeat('%_a', 400000)":                                      "54000",
		"SELECT to_char(now(), repeat('Month', 400000))":                             "54000",
		`SELECT repeat('a', 301) ~ '^(a*)(a*)(a*)(a*)\1\2\3\4$'`:                     "2201B",
		"SELECT set_config('my.n' || a, repeat('x', 100000), true) FROM t":           "54000",
		"BEGIN; " + chain("DECLARE c# CURSOR FOR SELECT", ";", 1001):                 "54000",
	} {
		expectFailure(t, conn, sql, code)
		servertest.Exec(t, conn, "ROLLBACK")
	}
	// Each prepared statement is counted until it is closed. All that was refused above has been given back.
	list := "SELECT 1 IN (" + chain("#", ",", 20_000) + ")"
	for i, code := range []string{"", "", "53200"} {
		if _, err := conn.Prepare(t.Context(), fmt.Sprint("p", i), list, nil); servertest.SQLState(err) != code {
			t.Errorf("prepared statement %d: got %v, want %q", i, err, code)
		}
	}
	servertest.Exec(t, conn, "DEALLOCATE ALL")
	servertest.Expect(t, conn, list, "[[t]]")
}

func TestLargeStatementsAreAnswered(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.StartWith(t, engine.Config{MemoryLimit: 64 << 20}).DSN())
	servertest.Exec(t, conn, smallTable)
	// Each level uses its column three times, so that one expression for the last would have 3^40 parts.
	tripling := func(first string) string {
		return "WITH c0 AS (" + first + "), " + chain("c# AS (SELECT a + a - a AS a FROM c@)", ",", 40)
	}
	const longArray = "(SELECT array_agg(i) AS a FROM generate_series(1, 50000) i) q"
	for sql, want := range map[string]string{
		"SELECT count(*) FROM t WHERE " + chain("a = 5#", " OR ", 10_000):                                                 "[[9]]",
		"SELECT count(*) FROM t WHERE " + chain("a <> 5#", " AND ", 1000):                                                 "[[91]]",
		"SELECT sum(CASE a " + chain("WHEN # THEN -#", " ", 1000) + " END) FROM t":                                        "[[-5050]]",
		"SELECT sum(" + nested("(SELECT ", "a", ")", 20) + ") FROM t":                                                     "[[5050]]",
		tripling("SELECT a FROM t") + " SELECT count(*) FROM c40 WHERE a > 90":                                            "[[10]]",
		tripling("SELECT a FROM t JOIN t u USING (a)") + " SELECT count(*) FROM c40 JOIN t USING (a)":                     "[[100]]",
		"SELECT sum((" + tripling("SELECT a FROM t u WHERE u.a = t.a") + " SELECT max(a) FROM c40)) FROM t":               "[[5050]]",
		"SELECT repeat('a', 50000) ~ '^(a+)+b$', repeat('a', 50000) LIKE repeat('%a', 1000) || 'b'":                       "[[f f]]",
		"SELECT btrim(repeat('é', 100000) || 'a', repeat('y', 1000000) || 'é')":                                           "[[a]]",
		"SELECT regexp_replace(repeat('a', 20000) || 'xby', 'x(b|' || repeat('c', 1000) || ')', '\\1') LIKE '%aby'":       "[[t]]",
		"SELECT sum(a[g] + cardinality(a[g:g]) - array_length(a, 1)) FROM " + longArray + ", generate_series(1, 50000) g": "[[-1249925000]]",
	} {
		if rows, err := servertest.Query(conn, sql); err != nil || fmt.Sprint(rows) != want {
			t.Errorf("%.100s: got %v (%v), want %s", sql, rows, err, want)
		}
	}
}

// Each of these would run for an hour or more, most within one call of a function.
func TestRunawaysCanBeStopped(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN()+" statement_timeout=150")
	// In either direction, the pattern's automaton meets a new state at each character of the text.
	const pattern = "('a' || repeat('[ab]', 10000) || 'c' || repeat('[ab]', 10000) || 'a')"
	const irregular = "(SELECT repeat(string_agg(translate(md5(i::text), '0123456789abcdef', repeat('ab', 8)), ''), 100) FROM generate_series(1, 2000) i)"
	for _, sql := range []string{
		"WITH RECURSIVE r(a) AS (SELECT 1::int8 UNION ALL SELECT a + 1 FROM r) SELECT count(*) FROM r",
		"SELECT " + irregular + " ~ " + pattern,
		"SELECT regexp_match(" + irregular + ", " + pattern + ")",
		"SELECT repeat('a', 5000000) LIKE '%' || repeat('a_', 100000) || 'b%'",
		"SELECT count(*) FROM (SELECT array_agg(-i) AS a FROM generate_series(1, 300000) i) q, generate_series(1, 1000000) g WHERE g = ANY (a)",
		"SELECT translate(repeat('z', 5000000), repeat('y', 1000000) || 'z', 'b')",
	} {
		expectFailure(t, conn, sql, "57014")
	}
}

func TestOperatorsAreLimitedWhateverTheMemory(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	expectFailure(t, conn, "SELECT FROM generate_series(1, 9) a WHERE "+chain(strings.Repeat("- ", 100)+"a > #", " AND ", 500), "54001")
}
