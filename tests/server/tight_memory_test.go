package server_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// wideRows is larger than tightLimit. Its texts repeat, but only near the end.
const (
	tightLimit = 4 << 20
	wideRows   = `(SELECT i, nullif(i * 7919 % 20011, 7919) AS k, rpad((i % 20011)::text, 200, 'x') AS s FROM generate_series(1, 24000) i)`
)

// serverPair compares a server that is short of memory with one that is not.
type serverPair struct {
	t            *testing.T
	small, large *pgconn.PgConn
	queries      int
}

func newServerPair(t *testing.T, limit int64) *serverPair {
	return &serverPair{
		t: t, small: servertest.Connect(t, servertest.StartWith(t, engine.Config{MemoryLimit: limit}).DSN()), large: servertest.Connect(t, servertest.Start(t).DSN()),
	}
}

// agree runs queries, in which $rows stands for wideRows, on one to three workers.
func (p *serverPair) agree(queries ...string) {
	p.t.Helper()
	for _, query := range queries {
		query, p.queries = strings.ReplaceAll(query, "$rows", wideRows), p.queries+1
		servertest.Exec(p.t, p.small, fmt.Sprint("SET winnow.workers = ", 1+p.queries%3))
		want := fmt.Sprint(servertest.Exec(p.t, p.large, query))
		if got, err := servertest.Query(p.small, query); err != nil || fmt.Sprint(got) != want {
			p.t.Errorf("%s\ngot %.200s (%v), want %.200s", query, fmt.Sprint(got), err, want)
		}
	}
}

// digest returns a query whose answer depends on every row of another, but not on their order.
func digest(query string) string {
	return "SELECT count(*), sum(get_byte(h, 0) * 65536 + get_byte(h, 1) * 256 + get_byte(h, 2)) FROM (SELECT decode(md5(q::text), 'hex') h FROM (" + query + ") q) d"
}

func TestAggregatesSpill(t *testing.T) {
	t.Parallel()
	newServerPair(t, tightLimit).agree(
		"SELECT count(DISTINCT s), count(DISTINCT k), sum(DISTINCT k), count(DISTINCT s) FILTER (WHERE i % 3 > 0), count(*) FROM $rows r",
		digest("SELECT i % 7, count(DISTINCT s), avg(DISTINCT k), max(s) FROM $rows r GROUP BY ROLLUP (1)"),
		"SELECT percentile_disc('{0,0.3,NULL,0.3,1}'::float8[]) WITHIN GROUP (ORDER BY s DESC), percentile_cont(0.37) WITHIN GROUP (ORDER BY k), mode() WITHIN GROUP (ORDER BY s) FROM $rows r",
		digest("SELECT i % 5000, percentile_disc(0.5) WITHIN GROUP (ORDER BY s), count(DISTINCT s) FROM $rows r GROUP BY 1"),
		// Every group is in the table from the start, and grows afterwards.
		digest("SELECT i % 100, string_agg(s, ','), array_agg(k), json_agg(i) FROM $rows r GROUP BY 1"),
		digest("SELECT i % 100, string_agg(s, '' ORDER BY k DESC, i), array_agg(DISTINCT s) FROM $rows r GROUP BY 1"),
		digest("SELECT s FROM $rows a INTERSECT ALL SELECT s FROM $rows b WHERE i > 900 EXCEPT SELECT s FROM $rows c WHERE i % 5 = 0"),
		digest("SELECT DISTINCT ON (s) s, i FROM $rows r ORDER BY s, i DESC"),
		digest("SELECT DISTINCT ON (s, k) i FROM $rows r"),
	)
}

func TestSubqueriesSpill(t *testing.T) {
	t.Parallel()
	pair := newServerPair(t, tightLimit)
	pair.agree(
		"SELECT count(*), sum(i) FROM $rows a WHERE s NOT IN (SELECT s FROM $rows b WHERE i % 11 > 0)",
		digest("SELECT i, nullif(s, rpad('7', 200, 'x')) IN (SELECT CASE WHEN i > 9 THEN s END FROM $rows b WHERE i % 11 > 0) FROM $rows a"),
		digest("SELECT i, (s, k) IN (SELECT s, k FROM $rows b WHERE i % 11 > 0) FROM $rows a WHERE i % 4 = 1"),
		"SELECT count(*) FROM $rows a WHERE k NOT IN (SELECT g * 3 FROM generate_series(1, 150000) g)",
		"SELECT count(*) FROM $rows a WHERE s > ALL (SELECT s FROM $rows b WHERE s < '8')",
		"SELECT count(*) FROM generate_series(0, 9) g WHERE (g * 7777)::text LIKE ANY (SELECT rtrim(s, 'x') FROM $rows b)",
		"WITH c AS (SELECT * FROM $rows r) SELECT count(*), max(a.s), sum(b.i) FROM c a JOIN c b ON a.k = b.i AND a.s <> b.s",
		"WITH c AS (SELECT * FROM $rows r) (SELECT i, s FROM c OFFSET 23990 LIMIT 2) UNION ALL (SELECT i, s FROM c OFFSET 12345 LIMIT 2)",
		digest("WITH RECURSIVE r(n, s) AS (SELECT 0, s FROM $rows a UNION ALL SELECT n + 1, s FROM r WHERE n < 1) TABLE r"),
		digest("WITH RECURSIVE r(n, s) AS (SELECT 0, s FROM $rows a UNION SELECT (n + 1) % 2, s FROM r) TABLE r"),
	)
	for _, conn := range []*pgconn.PgConn{pair.small, pair.large} {
		servertest.Exec(t, conn, "CREATE TABLE t (i int)")
	}
	pair.agree("WITH added AS (INSERT INTO t SELECT generate_series(1, 9000) RETURNING i, rpad(i::text, 600) s) SELECT i, s FROM added OFFSET 8000 LIMIT 3")
}

func TestJoinsSpillWithoutKeysToSplitBy(t *testing.T) {
	t.Parallel()
	pair := newServerPair(t, tightLimit)
	const near = "b.i BETWEEN a.k - 1 AND a.k AND right(b.s, 1) = right(a.s, 1)"
	for _, on := range []string{"b.i BETWEEN a.k - 1 AND a.k AND b.s < a.s", near, "a.i / 23000 = b.i / 23000 AND " + near} {
		pair.agree(
			"SELECT count(*), sum(a.i::int8 * b.i), count(a.s), count(b.s) FROM $rows a LEFT JOIN $rows b ON "+on,
			"SELECT count(*), sum(i) FROM $rows a WHERE NOT EXISTS (SELECT FROM $rows b WHERE "+on+")",
		)
	}
	pair.agree(
		"SELECT count(*), sum(a.i::int8 * b.i), max(a.s || b.s) FROM $rows a JOIN $rows b ON b.i BETWEEN a.k AND a.k + 1",
		"SELECT count(*), sum(a.i::int8 * b.i), count(a.s), count(b.s) FROM $rows a FULL JOIN $rows b ON "+near,
		"SELECT count(*), sum(i) FROM $rows a WHERE EXISTS (SELECT FROM $rows b WHERE b.i BETWEEN a.k - 1 AND a.k AND b.s < a.s)",
		"SELECT count(*), sum(i) FROM $rows a WHERE EXISTS (SELECT FROM $rows b WHERE b.i BETWEEN a.k - 1 AND a.k AND b.s < a.s) OR i < 99",
		"SELECT count(*), max(b.s) FROM generate_series(1, 3) g LEFT JOIN $rows b ON g > 1",
	)
}

func TestWindowsSpill(t *testing.T) {
	t.Parallel()
	pair, random := newServerPair(t, tightLimit), rand.New(rand.NewPCG(14, 1))
	choose := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	bound := func(directions ...string) string {
		return choose("1", "40", "700", "9000") + " " + choose(directions...)
	}
	for range 5 {
		unit, order := choose("ROWS", "RANGE", "GROUPS"), choose("k / 3", "i DESC", "k::numeric / 2 DESC")
		if unit == "ROWS" {
			order += ", i"
		}
		start := choose("UNBOUNDED PRECEDING", bound("PRECEDING"), "CURRENT ROW")
		end := choose("UNBOUNDED FOLLOWING", bound("FOLLOWING"), "CURRENT ROW")
		pair.agree(digest(fmt.Sprintf(`SELECT i, left(s, 9), count(k) OVER w, sum(k) FILTER (WHERE i %% 3 > 0) OVER w, left(%s OVER w, 9), %s OVER w, %s OVER w
			FROM $rows r WINDOW w AS (%s ORDER BY %s %s BETWEEN %s AND %s %s)`,
			choose("min(s)", "first_value(s)", "last_value(s)", "nth_value(s, 3000)", "lag(s, 5000, 'none')"),
			choose("rank()", "dense_rank()", "percent_rank()", "cume_dist()"), choose("row_number()", "ntile(7)", "lead(k)"),
			choose("", "PARTITION BY i > 1000"), order, unit, start, end, choose("", "", "EXCLUDE CURRENT ROW", "EXCLUDE GROUP", "EXCLUDE TIES"))))
	}
	pair.agree(digest("SELECT s, row_number() OVER (), count(*) OVER (), string_agg(s, '') OVER (ROWS 2 PRECEDING) FROM $rows r"))
}

func TestWideValuesComeInSmallBatches(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.StartWith(t, engine.Config{MemoryLimit: 16 << 20}).DSN())
	const series, wide = " FROM generate_series(1, 1000) g", "repeat('x', 20000 + g)"
	const repeated = " FROM (SELECT repeat('x', 20000)::char(20000) s OFFSET 0) a, generate_series(1, 1000) g"
	for query, want := range map[string]string{
		"SELECT max(length(" + wide + "))" + series:                                                                                         "[[21000]]",
		"SELECT sum(length(repeat('x', CASE WHEN g > 500 THEN 50000 ELSE 1 END)))" + series:                                                 "[[25000500]]",
		"SELECT count(*)" + series + " WHERE length(" + wide + " || g) % 2 = 0":                                                             "[[501]]",
		"SELECT sum(length(repeat(left(random()::text || 'x', 1), 20000)))" + series:                                                        "[[20000000]]",
		"SELECT count(DISTINCT " + wide + "), length(max(" + wide + "))" + series:                                                           "[[1000 21000]]",
		"SELECT length(s) FROM (SELECT " + wide + " s" + series + " ORDER BY 1 DESC OFFSET 999) x":                                          "[[20001]]",
		"SELECT sum(length(m)) FROM (SELECT max(" + wide + ") m" + series + " GROUP BY g) x":                                                "[[20500500]]",
		"SELECT sum(length(s)) FROM (SELECT string_agg(repeat('x', 40), '') OVER (ORDER BY g) s" + series + ") x":                           "[[20020000]]",
		"SELECT sum(length((SELECT repeat('x', 20000 + g) FROM generate_series(g, g) h LIMIT 1)))" + series:                                 "[[20500500]]",
		"SELECT sum(length(s || h)) FROM (SELECT repeat('x', 20000) s OFFSET 0) a, generate_series(1000, 1999) h":                           "[[20004000]]",
		"WITH c AS MATERIALIZED (SELECT repeat('x', 20000) s" + series + ") SELECT sum(length(s)) FROM c":                                   "[[20000000]]",
		"SELECT count(*) FROM (SELECT " + wide + " s" + series + ") a JOIN (SELECT " + wide + " s" + series + ") b USING (s)":               "[[1000]]",
		"SELECT count(*) FROM (SELECT DISTINCT s, g" + repeated + ") x":                                                                     "[[1000]]",
		"SELECT min(length(greatest(s, g::text)) + length(ROW(s, g)::text) + length(ARRAY[s, g::text]::varchar(30000)[]::text))" + repeated: "[[60008]]",
	} {
		if got, err := servertest.Query(conn, query); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s\ngot %v (%v), want %s", query, got, err, want)
		}
	}
	// Each run of a subquery, and each round of a recursion, gives back what its functions took.
	servertest.Expect(t, conn, "SELECT max((SELECT length(repeat('x', 2000000 + h)) FROM generate_series(g, g) h LIMIT 1)) FROM generate_series(1, 9) g", "[[2000009]]")
	servertest.Expect(t, conn, "WITH RECURSIVE r(n) AS (SELECT 2000000 UNION ALL SELECT length(repeat('x', n + 1)) FROM r WHERE n < 2000009) SELECT max(n) FROM r", "[[2000009]]")
	// What has side effects is evaluated once for each row.
	servertest.Exec(t, conn, "CREATE SEQUENCE n")
	servertest.Expect(t, conn, "SELECT max(length(repeat('x', 20000 + nextval('n')::int)))"+series, "[[21000]]")
}

func TestQueriesThatFitAloneAllFinish(t *testing.T) {
	t.Parallel()
	server := servertest.StartWith(t, engine.Config{MemoryLimit: 8 << 20})
	const rows = "(SELECT i, rpad(i::text, 300, 'x') s FROM generate_series(1, 8000) i)"
	cases := []struct{ query, want string }{
		// One value cannot spill, and four of these do not fit together.
		{"SELECT length(string_agg(s, '')) FROM " + rows + " r", "[[2400000]]"},
		{"SELECT length(repeat('x', 2000000 + i)) FROM generate_series(1, 1) i", "[[2000001]]"},
		{"SELECT count(*) FROM " + rows + " a JOIN " + rows + " b USING (s)", "[[8000]]"},
		{"SELECT sum(n) FROM (SELECT row_number() OVER (ORDER BY s) n FROM " + rows + " r) w", "[[32004000]]"},
		{"SELECT count(*), count(DISTINCT s) FROM (SELECT s FROM " + rows + " r GROUP BY s) g", "[[8000 8000]]"},
	}
	var running sync.WaitGroup
	start := make(chan struct{})
	for i := range 36 {
		conn, c := servertest.Connect(t, server.DSN()), cases[i%len(cases)]
		running.Go(func() {
			<-start
			if got, err := servertest.Query(conn, c.query); err != nil || fmt.Sprint(got) != c.want {
				t.Errorf("%s\ngot %v (%v)", c.query, got, err)
			}
		})
	}
	close(start)
	running.Wait()
}

func TestWaitForMemoryObeysTimeoutAndCancel(t *testing.T) {
	t.Parallel()
	server := servertest.StartWith(t, engine.Config{MemoryLimit: 16 << 20})
	// repeat reserves two and a half times its result. Two endless queries take the budget, and leave a third no turn.
	const query = "SELECT max(length(repeat('x', %d + g::int %% 2))) FROM generate_series(1, %d) g"
	var holding sync.WaitGroup
	holders := []*pgconn.PgConn{servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())}
	for i, conn := range holders {
		servertest.Exec(t, conn, "SET winnow.workers = 1")
		holding.Go(func() {
			if _, err := servertest.Query(conn, fmt.Sprintf(query, 2_800_000+800_000*i, 1<<30)); servertest.SQLState(err) != "57014" {
				t.Errorf("a holder ended with %v", err)
			}
		})
	}
	waiter, admin, short := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN()), fmt.Sprintf(query, 2_000_000, 1)
	servertest.Exec(t, waiter, "SET statement_timeout = 300")
	servertest.Await(t, "a wait that times out", func() bool {
		_, err := servertest.Query(waiter, short)
		if code := servertest.SQLState(err); err != nil && code != "57014" {
			t.Fatal(err)
		}
		return err != nil
	})
	servertest.Exec(t, waiter, "RESET statement_timeout")
	ended := make(chan error, 1)
	wait := func() {
		go func() {
			_, err := servertest.Query(waiter, short)
			ended <- err
		}()
		servertest.Await(t, "the waiter", func() bool {
			return servertest.Exec(t, admin, fmt.Sprint("SELECT state FROM pg_stat_activity WHERE pid = ", waiter.PID()))[0][0] == "active"
		})
	}
	cancel := func(conn *pgconn.PgConn) {
		servertest.Exec(t, admin, fmt.Sprintf("SELECT pg_cancel_backend(%d)", conn.PID()))
	}
	wait()
	if cancel(waiter); servertest.SQLState(<-ended) != "57014" {
		t.Error("the wait was not canceled")
	}
	wait()
	for _, conn := range holders {
		cancel(conn)
	}
	holding.Wait()
	if err := <-ended; err != nil {
		t.Errorf("once there was room the waiter gave %v", err)
	}
}
