package server_test

import (
	"fmt"
	"testing"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// Each query holds several times the small server's memory, so it fails unless it spills.
func TestSpillingChangesNoAnswer(t *testing.T) {
	t.Parallel()
	const rows = "(SELECT i, nullif(i % 150001, 5) AS k, lpad((i % 150001)::text, 40, 'k') AS s FROM generate_series(1, 200000) i)"
	small := servertest.Connect(t, servertest.StartWith(t, engine.Config{MemoryLimit: 8 << 20}).DSN())
	large := servertest.Connect(t, servertest.Start(t).DSN())
	for i, query := range []string{
		"SELECT count(*), sum(n * n), sum(m), max(s) FROM (SELECT s, count(*) n, min(i) m FROM %[1]s a GROUP BY s) g",
		"SELECT count(*), sum(length(list)), max(list) FROM (SELECT s, string_agg(i::text, ',') list FROM %[1]s a GROUP BY s) g",
		"SELECT count(DISTINCT s), count(*), sum(k) FROM %[1]s a",
		"SELECT count(*), sum(a.i - b.i), sum(a.i::int8 * b.k) FROM %[1]s a JOIN %[1]s b USING (s)",
		"SELECT count(*), count(a.s), count(b.s) FROM %[1]s a FULL JOIN %[1]s b ON a.k = b.k + 1000 AND a.s > b.s",
		"SELECT count(*), sum(i) FROM %[1]s a WHERE NOT EXISTS (SELECT FROM %[1]s b WHERE b.s = a.s AND b.i <> a.i)",
		"SELECT * FROM %[1]s a ORDER BY s DESC, i OFFSET 199995",
		"SELECT sum(n * i) FROM (SELECT i, row_number() OVER (PARTITION BY s ORDER BY i DESC) n FROM %[1]s a) w",
	} {
		query = fmt.Sprintf(query, rows)
		servertest.Exec(t, small, fmt.Sprint("SET winnow.workers = ", 1+i%3))
		servertest.Expect(t, small, query, fmt.Sprint(servertest.Exec(t, large, query)))
	}
	if _, err := servertest.Query(small, fmt.Sprintf("SELECT length(string_agg(s || s, '')) FROM %s a", rows)); servertest.SQLState(err) != "53200" {
		t.Errorf("what cannot spill gave %v", err)
	}
}

// The small inputs of other tests fit one morsel, and so one worker.
func TestWorkersChangeNoAnswer(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, `CREATE TABLE big WITH (row_group_rows = 8192, page_rows = 1024) AS
			SELECT i, i % 97 AS g, nullif(i::int8 * 7919 % 300007 * 1000003, 1000003) AS sparse, 'v' || i % 5003 AS s FROM generate_series(1, 600000) i;
		CREATE TABLE small AS SELECT i * 3 AS g, 'v' || i AS s FROM generate_series(1, 60) i`)
	for _, query := range []string{
		"SELECT i FROM big WHERE g = 5 LIMIT 3 OFFSET 5000",
		"SELECT count(*), sum(n * n), sum(low) FROM (SELECT sparse, count(*) n, min(i) low FROM big GROUP BY sparse) x",
		"SELECT g, s, count(*) FROM big WHERE i < 40000 GROUP BY ROLLUP (g, s) ORDER BY 3 DESC, 1, 2 LIMIT 5",
		"SELECT count(*), count(i), sum(small.g) FROM small LEFT JOIN big USING (g)",
		"SELECT count(*), sum(i) FROM (SELECT i FROM small FULL JOIN big USING (s) UNION ALL SELECT i FROM small LEFT JOIN big USING (g)) u",
		"SELECT count(*) FROM small WHERE NOT EXISTS (SELECT FROM big WHERE big.g = small.g AND big.s = small.s)",
		"SELECT i, sparse FROM big JOIN small USING (g) ORDER BY sparse DESC, i LIMIT 4",
		"SELECT md5(string_agg(i::text, '')) FROM big WHERE g < 2",
		"SELECT sum(w) FROM (SELECT sum(i) OVER (PARTITION BY g ORDER BY i ROWS BETWEEN 700 PRECEDING AND 3 FOLLOWING) w FROM big WHERE g < 9) x",
		"WITH c AS MATERIALIZED (SELECT g, i FROM big WHERE i % 11 = 0) SELECT count(*) FROM c a WHERE i > (SELECT avg(i + 1) FROM c b WHERE b.g = a.g)",
	} {
		servertest.Exec(t, conn, "SET winnow.workers = 1; SET winnow.runtime_filters = off; SET winnow.use_statistics = off")
		want := fmt.Sprint(servertest.Exec(t, conn, query))
		servertest.Exec(t, conn, "RESET ALL; SET winnow.workers = 3")
		servertest.Expect(t, conn, query, want)
	}
	// The long frames above come from a tree of blocks, and these sums can be known without one.
	servertest.Expect(t, conn, `SELECT bool_and(w = (greatest(1, i - 700) + least(5000, i + 3)) * (least(5000, i + 3) - greatest(1, i - 700) + 1) / 2)
		FROM (SELECT i, sum(i) OVER (ORDER BY i ROWS BETWEEN 700 PRECEDING AND 3 FOLLOWING) w FROM big WHERE i <= 5000) x`, "[[t]]")
}
