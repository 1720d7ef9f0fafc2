package storage_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// ranNode is a node of EXPLAIN ANALYZE.
type ranNode struct {
	estimate
	Type   string  `json:"Node Type"`
	Actual float64 `json:"Actual Rows"`
	Loops  float64 `json:"Actual Loops"`
	Plans  []ranNode
}

func ran(t testing.TB, conn *pgconn.PgConn, query string) ranNode {
	t.Helper()
	var plans []struct{ Plan ranNode }
	if err := json.Unmarshal([]byte(servertest.Exec(t, conn, "EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) "+query)[0][0]), &plans); err != nil {
		t.Fatal(err)
	}
	return plans[0].Plan
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// randomRows gives rows of (id, p, a, b, s), where a is skewed, and b is even or follows it.
func randomRows(random *rand.Rand, first, rows int) string {
	return fmt.Sprintf(`SELECT i, i %% 3, nullif(a, 5), %s, repeat('x', a %% 2 * 70) || a
		FROM (SELECT i, floor(%d ^ (i * %d %% 1009 / 1009.0))::int AS a FROM generate_series(%d, %d::bigint) i) drawn`,
		oneOf(random, "i % 97", "a / 2", "i", "nullif(i % 400, 0)"), 50<<random.IntN(7), 1+random.IntN(1008), first, first+rows-1)
}

func fillRandomly(t *testing.T, conn *pgconn.PgConn, random *rand.Rand, name string) {
	servertest.Exec(t, conn, fmt.Sprintf("CREATE TABLE %s (id int %s, p int, a %s, b int, s text) %s", name,
		oneOf(random, "", "PRIMARY KEY"), oneOf(random, "int", "bigint", "numeric(9,1)"), oneOf(random, "", "WITH (partition_by = 'p')")))
	for _, column := range []string{"id", "a", "b", "s"} {
		servertest.Exec(t, conn, fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET (max_map_size = %d)", name, column, oneOf(random, 8, 32, 1024)))
	}
	for load := range 1 + random.IntN(2) {
		servertest.Exec(t, conn, "INSERT INTO "+name+" "+randomRows(random, 1+load*300, 1+random.IntN(300)))
		servertest.Exec(t, conn, fmt.Sprintf(oneOf(random, "VACUUM %s", "ANALYZE %s", "DELETE FROM %s WHERE a < 3 AND id %% 2 = 0",
			"VACUUM %s", "UPDATE %s SET a = 1 WHERE id %% 20 = 0"), name))
		servertest.Exec(t, conn, fmt.Sprintf(oneOf(random, "TABLE %s", "DELETE FROM %s WHERE a = 1 AND id %% 3 > 0", "UPDATE %s SET b = 7 WHERE id %% 15 = 0"), name))
	}
}

func randomInput(random *rand.Rand) string {
	table, other := fmt.Sprint("t", random.IntN(4)), fmt.Sprint("t", random.IntN(4))
	if random.IntN(2) == 0 {
		return table
	}
	return "(" + oneOf(random,
		fmt.Sprintf("SELECT * FROM %s WHERE a > %d", table, random.IntN(20)),
		fmt.Sprintf("SELECT * FROM %s WHERE p = 1 AND b < %d", table, random.IntN(99)),
		fmt.Sprintf("SELECT id, p, a, b, s FROM %s UNION ALL SELECT b, 0, id, 1, s FROM %s", table, other),
		fmt.Sprintf("SELECT min(id) AS id, p, a, count(*) AS b, min(s) AS s FROM %s GROUP BY p, a", table),
		fmt.Sprintf("SELECT max(id) AS id, p, a, 1 AS b, '' AS s FROM %s GROUP BY ROLLUP (a, p)", table),
		fmt.Sprintf("SELECT id, p, lag(a) OVER w AS a, row_number() OVER w AS b, s FROM %s WINDOW w AS (PARTITION BY b ORDER BY id)", table),
		fmt.Sprintf("SELECT DISTINCT 1 AS id, 1 AS p, lag(a, 9) OVER (ORDER BY id) AS a, 1 AS b, '' AS s FROM %s", table),
		fmt.Sprintf("SELECT id / 2 AS id, p, coalesce(a, 1) AS a, b::smallint, s::char(3)::text FROM %s", table),
		fmt.Sprintf("SELECT DISTINCT ON (a) * FROM %s ORDER BY a, id", table),
		fmt.Sprintf("SELECT x.id, y.p, y.a, x.b, x.s FROM %s x FULL JOIN %s y ON x.b = y.id", table, other),
		"SELECT * FROM shared", "SELECT * FROM shared WHERE p < 2",
	) + ")"
}

func randomJoin(random *rand.Rand) string {
	from, where := randomInput(random)+" r0", []string{"true"}
	visible := []int{0}
	for i := 1; i <= 1+random.IntN(3); i++ {
		left := oneOf(random, visible...)
		on := fmt.Sprintf("r%d.%s %s r%d.%s", left, oneOf(random, "id", "a", "b"), oneOf(random, "=", "=", "=", "IS NOT DISTINCT FROM"), i, oneOf(random, "id", "id", "a", "b"))
		on += fmt.Sprintf(oneOf(random, "%[3]s", "%[3]s", "%[3]s", " AND r%d.p = r%d.p%s", " AND r%d.s = r%d.s%s", " AND r%d.id < r%d.id%s"), left, i, "")
		switch kind := oneOf(random, "JOIN", "JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "EXISTS", "NOT EXISTS"); kind {
		case "EXISTS", "NOT EXISTS":
			where = append(where, fmt.Sprintf("%s (SELECT FROM %s r%d WHERE %s)", kind, randomInput(random), i, on))
		default:
			from, visible = fmt.Sprintf("%s %s %s r%d ON %s", from, kind, randomInput(random), i, on), append(visible, i)
		}
	}
	if last := visible[len(visible)-1]; random.IntN(5) == 0 {
		where = append(where, fmt.Sprintf("r%d.%s IS NULL", last, oneOf(random, "id", "a", "b")))
	}
	return "WITH shared AS MATERIALIZED (SELECT x.id, x.p, y.a, y.b, y.s FROM t0 x JOIN t1 y ON x.b = y.id) SELECT FROM " + from + " WHERE " + strings.Join(where, " AND ")
}

func TestJoinsLieWithinStatedBounds(t *testing.T) {
	const mostRows = 1e6
	judged, tight := 0, 0
	for seed := range uint64(8) {
		random, conn := rand.New(rand.NewPCG(seed, 17)), servertest.Connect(t, servertest.Start(t).DSN())
		servertest.Exec(t, conn, "SET winnow.runtime_filters = off")
		for table := range 4 {
			fillRandomly(t, conn, random, fmt.Sprint("t", table))
		}
		servertest.Exec(t, conn, "BEGIN; INSERT INTO t2 SELECT -i, 1, 1, 1, '' FROM generate_series(1, 9) i")
		for range 60 {
			query := randomJoin(random)
			stated := estimateOf(t, conn, query)
			if stated.Rows > mostRows {
				continue
			}
			// The plan of a count may differ, and so this also holds the rewrites to one answer.
			truth, root := countOf(t, conn, query), ran(t, conn, query)
			if judged++; truth < stated.Low || truth > stated.High || truth != root.Actual {
				t.Errorf("seed %d: %v rows, stated as %+v, and run as %v: %s", seed, truth, stated, root.Actual, query)
			}
			if stated.High <= 30*max(1, truth) {
				tight++
			}
		}
	}
	if tight < judged/2 {
		t.Errorf("only %d of %d upper bounds are within 30 times the truth", tight, judged)
	}
}

func TestBoundsHoldHoweverEqualValuesAreSpelled(t *testing.T) {
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, `
		CREATE TABLE a AS SELECT 1::numeric(9,2) AS n, 'a'::char(2) AS c, 'NaN'::float8 AS f, rpad('1', 2 + i % 2)::varchar AS v FROM generate_series(1, 10) i;
		CREATE TABLE b AS SELECT 1::numeric(9,0) AS n, 'a'::char(3) AS c, 'NaN'::float8 AS f FROM generate_series(1, 10);
		CREATE TABLE bytes (b bytea);
		ALTER TABLE bytes ALTER COLUMN b SET (max_map_size = 8);
		INSERT INTO bytes SELECT start || i::text::bytea FROM generate_series(1, 2000) i, unnest('{a\\377,\\377\\377}'::bytea[]) start`)
	for _, query := range []string{
		"SELECT FROM a JOIN b USING (n)", "SELECT FROM a JOIN b USING (c)", "SELECT FROM a JOIN b USING (f)",
		"SELECT FROM a WHERE v::bpchar = '1'", "SELECT FROM a WHERE v = '1'::char(4)", "SELECT DISTINCT v::bpchar, n FROM a",
		"SELECT FROM bytes WHERE b LIKE 'a%'", `SELECT FROM bytes WHERE b LIKE '\377%'`,
	} {
		if stated, truth := estimateOf(t, conn, query), countOf(t, conn, query); truth == 0 || truth < stated.Low || truth > stated.High {
			t.Errorf("%v rows, stated as %+v: %s", truth, stated, query)
		}
	}
}

func TestKeysBoundJoinsThroughShiftsAndCasts(t *testing.T) {
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t SELECT generate_series(1, 500)")
	for on, most := range map[string]float64{
		"a.id + 1 = b.id + 2": 500, "a.id::text = (501 - b.id)::text": 500,
		"a.id - a.id = b.id * 0": 500 * 500, "a.id::varchar(1) = b.id::varchar(1)": 500 * 500,
	} {
		query := "SELECT FROM t a JOIN t b ON " + on
		if stated, truth := estimateOf(t, conn, query), countOf(t, conn, query); truth > stated.High || stated.High > most {
			t.Errorf("%v rows, stated as %+v: %s", truth, stated, query)
		}
	}
}

func TestJoinsAreEstimatedStraightAfterALoad(t *testing.T) {
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, `
		CREATE TABLE sales AS SELECT i / 10 AS ticket, i * 7 % 1000 AS item, i / 10 % 300 AS day, i AS id FROM generate_series(0, 139999) i;
		CREATE TABLE returns AS SELECT ticket, item FROM sales WHERE id::bigint * 2654435761 % 1013 < 101;
		CREATE TABLE days AS SELECT day, day / 7 AS week FROM generate_series(-20000, 20000) day;
		CREATE TABLE users AS SELECT id, 20000 / id AS posts FROM generate_series(1, 40000) id;
		CREATE TABLE posts AS SELECT id AS user_id FROM users, generate_series(1, posts / 2);
		CREATE TABLE badges AS SELECT id AS user_id FROM users, generate_series(0, posts / 9)`)
	for _, query := range []string{
		"SELECT FROM sales JOIN returns USING (ticket, item)",
		"SELECT FROM sales a JOIN sales b ON a.id = b.ticket WHERE a.id BETWEEN 100 AND 130",
		"SELECT FROM sales s LEFT JOIN returns r USING (ticket, item) WHERE r.ticket IS NULL",
		"SELECT FROM sales JOIN days USING (day) WHERE week BETWEEN 3 AND 9",
		"SELECT FROM sales JOIN days USING (day) WHERE week = (SELECT week FROM days WHERE day = 77)",
		"SELECT FROM users JOIN posts p ON p.user_id = id JOIN badges b ON b.user_id = id WHERE posts < 30",
		"SELECT DISTINCT id + 1 FROM sales", "SELECT DISTINCT id::text FROM sales", "SELECT DISTINCT day, day % 7, day / 30 FROM sales",
		"SELECT FROM sales a JOIN sales b ON a.id + 1 = b.id + 2",
		"SELECT FROM sales WHERE item BETWEEN (SELECT 5) AND (SELECT 9)",
		"WITH c AS MATERIALIZED (SELECT item, day, count(*) FROM sales GROUP BY 1, 2) SELECT FROM c a JOIN c b USING (item, day) WHERE a.day < 30",
		"SELECT FROM (SELECT day FROM sales UNION ALL SELECT item FROM returns) u JOIN days USING (day) WHERE week < 9",
		"SELECT FROM sales WHERE day > (SELECT max(day) - 7 FROM sales)", "SELECT FROM sales WHERE id < (SELECT min(id) FROM sales) + 3000",
		"SELECT id FROM sales EXCEPT SELECT item FROM returns", "SELECT id FROM sales INTERSECT SELECT ticket FROM sales",
		"SELECT FROM (SELECT row_number() OVER (PARTITION BY item ORDER BY id) AS place FROM sales) ranked WHERE place <= 3",
	} {
		stated, truth := estimateOf(t, conn, query), countOf(t, conn, query)
		if max(stated.Rows/truth, truth/stated.Rows) > 2 || truth < stated.Low || truth > stated.High {
			t.Errorf("%v rows, stated as %+v: %s", truth, stated, query)
		}
	}
}
