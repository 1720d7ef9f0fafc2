package storage_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func (n ranNode) readsRows() bool {
	return n.Type == "Seq Scan" && n.Loops > 0 || slices.ContainsFunc(n.Plans, ranNode.readsRows)
}

func TestApproximateAggregatesKeepTheirErrors(t *testing.T) {
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, `CREATE TABLE t (p int, at timestamp, k int, s text, f float8, n numeric(12,2), u bigint) WITH (partition_by = 'p, date_trunc(''month'', at)');
		INSERT INTO t SELECT i % 2, '2024-01-01'::timestamp + i % 59 * interval '1 day', nullif(k, 7), 'v' || k, k / 7.0, k / 4.0, i
		FROM (SELECT i, floor(90000 ^ (i::bigint * 7919 % 60013 / 60013.0))::int AS k FROM generate_series(1, 60000) i) drawn;
		INSERT INTO t VALUES (1, '2024-01-02', 1, 'v1', 0, 0, 0)`)
	check := func(filter string, stored bool) {
		t.Helper()
		for _, column := range []string{"k", "s", "f", "n", "u"} {
			answers := fmt.Sprintf("SELECT approx_count_distinct(%[1]s) AS d, approx_quantile(%[1]s, 0.7) AS q, approx_top_k(%[1]s, 3) AS top, count(%[1]s) AS n FROM t WHERE %s", column, filter)
			if ran(t, conn, answers).readsRows() == stored {
				t.Errorf("answered from stored sketches: want %v: %s", stored, answers)
			}
			servertest.Expect(t, conn, fmt.Sprintf(`WITH a AS MATERIALIZED (%s), c AS (SELECT %s AS v, count(*) AS m FROM t WHERE %s AND %[2]s IS NOT NULL GROUP BY 1)
				SELECT abs(d::float8 / (SELECT count(*) FROM c) - 1) < 0.05
					AND (SELECT sum(m) FROM c WHERE v < q) < 0.71 * a.n AND (SELECT sum(m) FROM c WHERE v <= q) > 0.69 * a.n
					AND (SELECT count(*) FROM c WHERE v = ANY (top)) = 3
					AND (SELECT min(m) FROM c WHERE v = ANY (top)) + 0.0005 * a.n >= (SELECT max(m) FROM c WHERE v <> ALL (top)) FROM a`, answers, column, filter), "[[t]]")
		}
	}
	check("true", true)
	check("p = 1", true)
	check("p = 0 AND at >= '2024-02-01'", true)
	check("at >= '2024-01-10'", false)

	const grouped = "SELECT p, date_trunc('month', at), count(*), approx_top_k(k, 1), max(u) FROM t GROUP BY 1, 2 ORDER BY 1, 2"
	stored := fmt.Sprint(servertest.Exec(t, conn, grouped))
	if ran(t, conn, grouped).readsRows() {
		t.Error("groups of whole partitions were read")
	}
	servertest.Exec(t, conn, "SET winnow.use_statistics = off")
	if read := fmt.Sprint(servertest.Exec(t, conn, grouped)); read != stored {
		t.Errorf("from sketches %s, and from rows %s", stored, read)
	}

	// The sketches still count deleted rows, and would give the most frequent value that is gone.
	servertest.Exec(t, conn, "RESET winnow.use_statistics; BEGIN; DELETE FROM t WHERE k = 1 AND p = 0")
	check("p = 0", false)
	check("p = 1", true)
}
