package storage_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

type estimate struct {
	Rows float64 `json:"Plan Rows"`
	Low  float64 `json:"Plan Rows Low"`
	High float64 `json:"Plan Rows High"`
}

func estimateOf(t testing.TB, conn *pgconn.PgConn, query string) estimate {
	t.Helper()
	var plans []struct{ Plan estimate }
	if err := json.Unmarshal([]byte(servertest.Exec(t, conn, "EXPLAIN (VERBOSE, FORMAT JSON) "+query)[0][0]), &plans); err != nil {
		t.Fatal(err)
	}
	return plans[0].Plan
}

func countOf(t testing.TB, conn *pgconn.PgConn, query string) float64 {
	t.Helper()
	count, err := strconv.ParseFloat(servertest.Exec(t, conn, "SELECT count(*) FROM ("+query+") counted")[0][0], 64)
	if err != nil {
		t.Fatal(err)
	}
	return count
}

// skewedRows draws k from about Zipf's law. The other columns follow from it.
const skewedRows = `INSERT INTO t SELECT i %% 3, nullif(k, 7), repeat('x', k %% 3 * 40) || k, CASE k WHEN 9 THEN 'NaN' ELSE k / 7.0 END, k / 4.0
	FROM (SELECT i, floor(2000 ^ random())::int AS k FROM generate_series(1, %d) i) drawn`

func randomCondition(random *rand.Rand) string {
	k := 1 + random.IntN(1<<random.IntN(12))
	conditions := []string{
		fmt.Sprintf("k = %d", k), fmt.Sprintf("k <> %d", k), fmt.Sprintf("k IN (%d, %d, 1)", k, k+3), fmt.Sprintf("k NOT IN (%d, 2)", k),
		fmt.Sprintf("k BETWEEN %d AND %d", k, 2*k), "k IS NULL", fmt.Sprintf("p = %d", k%4), fmt.Sprintf("k %% 10 = %d", k%10),
		fmt.Sprintf("s = repeat('x', %d) || %d", k%3*40, k), fmt.Sprintf("s < repeat('x', %d) || %d", k%3*40, k), fmt.Sprintf("s LIKE '%d%%'", k%10),
		fmt.Sprintf("f > %d", k), "f = 'NaN'", fmt.Sprintf("n <= %d.255", k), fmt.Sprintf("n = %d.25", k),
	}
	if condition := conditions[random.IntN(len(conditions))]; random.IntN(3) > 0 {
		return condition
	}
	return conditions[random.IntN(len(conditions))] + " AND " + randomCondition(random)
}

func TestTrueCountsLieWithinStatedBounds(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			random, server := rand.New(rand.NewPCG(seed, 5)), servertest.Start(t)
			conn := servertest.Connect(t, server.DSN())
			servertest.Exec(t, conn, "ALTER SYSTEM SET winnow.max_map_size = 64")
			servertest.Exec(t, conn, "CREATE TABLE t (p int, k int, s text, f float8, n numeric(10,2)) PARTITION BY LIST (p)")
			for step := range 16 {
				change := []string{
					fmt.Sprintf(skewedRows, 40000), fmt.Sprintf(skewedRows, 5000), fmt.Sprintf(skewedRows, 100),
					"DELETE FROM t WHERE k % 5 = 1 AND " + randomCondition(random), "UPDATE t SET k = k + 1, p = 2 WHERE k > 300 AND " + randomCondition(random),
					"VACUUM t", "ANALYZE t", "restart", fmt.Sprintf("ALTER TABLE t ALTER COLUMN k SET (max_map_size = %d)", 8<<random.IntN(10)),
				}[min(step, 1)*random.IntN(9)]
				if change == "restart" {
					server.Restart()
					conn = servertest.Connect(t, server.DSN())
				} else {
					servertest.Exec(t, conn, fmt.Sprintf("SELECT setseed(%v)", random.Float64()))
					servertest.Exec(t, conn, change)
				}
				for range 12 {
					query := "SELECT * FROM t WHERE " + randomCondition(random)
					if e, truth := estimateOf(t, conn, query), countOf(t, conn, query); truth < e.Low || truth > e.High {
						t.Fatalf("after %s\n%s has %v rows, and was estimated as %+v", change, query, truth, e)
					}
				}
				servertest.Expect(t, conn, `SELECT count(*) FROM winnow.frequent_items i LEFT JOIN (SELECT k, count(*) FROM t GROUP BY k) c ON value = k::text
					WHERE column_name = 'k' AND coalesce(count, 0) NOT BETWEEN lower_bound AND upper_bound`, "[[0]]")
				servertest.Expect(t, conn, "SELECT bool_and(row_count = (SELECT count(*) FROM t)) FROM winnow.column_stats", "[[t]]")
			}
		})
	}
}

// The sketches keep one spelling of equal values, and the sample only the start of a long one.
func TestBoundsHoldWhereSummariesLoseDetail(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, `CREATE TABLE t AS SELECT nullif(i % 50, 7) AS k, (ARRAY[1.0, 1.00, 2])[i % 3 + 1] AS n,
		(ARRAY['0', '-0']::float8[])[i % 2 + 1] AS f, (ARRAY['1 year', '360 days']::interval[])[i % 2 + 1] AS v,
		repeat('é', 200) || i % 5 AS s, i FROM generate_series(1, 9000) i`)
	for _, query := range []string{
		"SELECT * FROM t WHERE scale(n) = 2", "SELECT * FROM t WHERE scale(n) = 0", "SELECT * FROM t WHERE f::text = '-0'",
		"SELECT * FROM t WHERE extract(year FROM v) = 1", "SELECT * FROM t WHERE extract(year FROM v) = 0",
		"SELECT * FROM t WHERE length(s) > 150", "SELECT * FROM t WHERE s NOT LIKE '%3'", "SELECT * FROM t WHERE s = repeat('é', 200) || 1 AND k < 20",
		"SELECT DISTINCT s, k % 2 FROM t", "SELECT DISTINCT k FROM t WHERE s LIKE '%3'", "SELECT * FROM t WHERE i NOT IN (1, 2, NULL)",
	} {
		if e, truth := estimateOf(t, conn, query), countOf(t, conn, query); truth < e.Low || truth > e.High {
			t.Errorf("%s has %v rows, and was estimated as %+v", query, truth, e)
		}
	}
}

func TestJoinOfLargeTablesSeesCorrelatedFilters(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, `CREATE TABLE parents AS SELECT i AS id, i % 10 AS kind FROM generate_series(1, 80000) i;
		CREATE TABLE children AS SELECT i % 80000 + 1 AS parent, (i + 1) % 10 AS kind FROM generate_series(1, 160000) i`)
	const query = "SELECT c.* FROM children c JOIN parents p ON p.id = c.parent WHERE p.kind = 3 AND c.kind = 3"
	// Taken as independent, the filters would leave a tenth of the true count.
	if got, want := estimateOf(t, conn, query).Rows, countOf(t, conn, query); got < want*0.8 || got > want*1.25 {
		t.Errorf("estimated %v rows of %v", got, want)
	}
}

func TestAnalyzeLeavesNoDeletedRowInTheStatistics(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	for _, layout := range []string{"", "PARTITION BY LIST (p)"} {
		servertest.Exec(t, conn, "DROP TABLE IF EXISTS t; CREATE TABLE t (p int, k int) "+layout+"; ALTER TABLE t ALTER k SET (target_error = 0.0001)")
		for range 2 {
			servertest.Exec(t, conn, "INSERT INTO t SELECT i % 3, CASE WHEN i % 13 = 0 THEN -1 ELSE i % 9000 END FROM generate_series(1, 20000) i")
		}
		servertest.Exec(t, conn, "INSERT INTO t SELECT 3, -2 FROM generate_series(1, 2500)")
		servertest.Exec(t, conn, "ANALYZE t")
		// These take a thirteenth of each file, one whole file, and a row or two.
		for i, gone := range []string{"k = -1", "k = -2", "k = 8999", "k = 8998"} {
			statements := []string{"DELETE FROM t WHERE " + gone, "ANALYZE t"}
			if i == 3 {
				statements = []string{statements[0] + "; " + statements[1]} // one transaction
			}
			for _, statement := range statements {
				servertest.Exec(t, conn, statement)
			}
			servertest.Expect(t, conn, `SELECT max_error <= 0.0001 * row_count, min_value::int = (SELECT min(k) FROM t), max_value::int = (SELECT max(k) FROM t)
				FROM winnow.column_stats WHERE column_name = 'k'`, "[[t t t]]")
			if e := estimateOf(t, conn, "SELECT * FROM t WHERE "+gone); e.High > 0 {
				t.Errorf("%s: %s is estimated as %+v", layout, gone, e)
			}
		}
	}
}

func TestStaleStatisticsAreRebuiltInTheBackground(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	becomes := func(want string) {
		t.Helper()
		servertest.Await(t, "the summary is "+want, func() bool {
			return fmt.Sprint(servertest.Exec(t, conn, "SELECT max_map_size, max_value, max_error, stale FROM winnow.column_stats")) == want
		})
	}
	servertest.Exec(t, conn, "CREATE TABLE t AS SELECT i % 100 AS k FROM generate_series(1, 10000) i")
	servertest.Exec(t, conn, "DELETE FROM t WHERE k >= 85")
	becomes("[[8192 84 0 f]]")
	servertest.Exec(t, conn, "ALTER SYSTEM SET winnow.max_map_size = 256")
	becomes("[[256 84 0 f]]")

	server.Stop()
	summaries, err := filepath.Glob(filepath.Join(server.Dir(), "tables", "*", "*.stats"))
	if err != nil || len(summaries) == 0 {
		t.Fatal("found no summary", err)
	}
	if err := os.WriteFile(summaries[0], []byte("damaged"), 0o600); err != nil {
		t.Fatal(err)
	}
	server.Restart()
	conn = servertest.Connect(t, server.DSN())
	servertest.Await(t, "the sample is rebuilt", func() bool {
		return estimateOf(t, conn, "SELECT * FROM t t1 JOIN t t2 USING (k) WHERE t1.k + 1 < 3").Rows == 20000
	})
	servertest.Await(t, "the summary is rewritten", func() bool {
		contents, err := os.ReadFile(summaries[0])
		return err == nil && string(contents) != "damaged"
	})
}

func TestTargetErrorSizesTheSketch(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, "ALTER SYSTEM SET winnow.max_map_size = 64")
	servertest.Exec(t, conn, `SELECT setseed(0); CREATE TABLE t AS SELECT floor(50000 ^ random())::int AS skewed, i AS id FROM generate_series(1, 50000) i;
		ALTER TABLE t ALTER COLUMN skewed SET (target_error = 0.0002)`)
	const meets = "SELECT max_error <= 0.0002 * row_count, max_map_size > 64, stale FROM winnow.column_stats WHERE column_name = 'skewed'"
	servertest.Exec(t, conn, "ANALYZE t")
	servertest.Expect(t, conn, meets, "[[t t f]]")

	servertest.Exec(t, conn, "ALTER SYSTEM SET winnow.max_map_size = 8192")
	servertest.Exec(t, conn, "ALTER TABLE t ALTER COLUMN id SET (target_error = 0.01); ALTER TABLE t ALTER COLUMN skewed SET (max_map_size = 16)")
	servertest.Exec(t, conn, "ANALYZE t")
	servertest.Expect(t, conn, "SELECT max_map_size FROM winnow.column_stats", "[[16] [256]]")
}
