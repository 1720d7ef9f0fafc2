package server_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// A condition that is cast to a number is tested on every pair, which gives the answer to compare with.
func TestRangeJoinsAgreeWithTestingEveryPair(t *testing.T) {
	t.Parallel()
	conn, random := servertest.Connect(t, servertest.Start(t).DSN()), rand.New(rand.NewPCG(1, 2))
	values := []string{
		"%s", "(%s / 4.0)::numeric(8,2)", "round(%[1]s / 4.0, i %% 3)", "'key' || %s", "(%s || '')::char(4)", "date '2024-01-01' + %s",
		"CASE i %% 19 WHEN 0 THEN 'NaN' WHEN 1 THEN '-0' ELSE %s::float8 END", "%s * interval '10 days' - i %% 2 * interval '1 month'",
	}
	for _, value := range values {
		servertest.Exec(t, conn, "DROP TABLE IF EXISTS a, b; SELECT setseed(0.5)")
		for i, name := range []string{"a", "b"} {
			servertest.Exec(t, conn, fmt.Sprintf(`CREATE TABLE %s AS SELECT i, nullif(i %% 3, 2) AS k, %s AS lo, %s AS hi FROM
				(SELECT i, nullif(x, 3) AS x, nullif(x + i %% 7, 9) AS y FROM (SELECT i, (random() * 40)::int - 10 AS x FROM generate_series(1, %d) i) r) r`,
				name, fmt.Sprintf(value, "x"), fmt.Sprintf(value, "y"), []int{150, 2200}[i]))
		}
		inequality := func() string {
			columns := []string{"lo", "hi"}
			return fmt.Sprintf("l.%s %s r.%s", columns[random.IntN(2)], []string{"<", "<=", ">", ">="}[random.IntN(4)], columns[random.IntN(2)])
		}
		for _, shape := range []string{
			"SELECT count(*), sum(l.i * r.i) FROM %s l JOIN %s r ON %s", "SELECT count(*), sum(l.i), sum(r.i) FROM %s l LEFT JOIN %s r ON %s",
			"SELECT count(*), sum(l.i), sum(r.i) FROM %s l FULL JOIN %s r ON %s", "SELECT sum(i) FROM %s l WHERE EXISTS (SELECT FROM %s r WHERE %s)",
			"SELECT sum(i) FROM %s l WHERE NOT EXISTS (SELECT FROM %s r WHERE %s)", "SELECT sum(i) FROM %s l WHERE i = 1 OR EXISTS (SELECT FROM %s r WHERE %s)",
		} {
			for _, tables := range [][2]string{{"a", "b"}, {"b", "a"}} {
				condition := inequality() + []string{"", " AND " + inequality(), " AND l.k = r.k AND " + inequality()}[random.IntN(3)]
				want := servertest.Exec(t, conn, fmt.Sprintf(shape, tables[0], tables[1], "("+condition+")::int = 1"))
				servertest.Expect(t, conn, fmt.Sprintf(shape, tables[0], tables[1], condition), fmt.Sprint(want))
			}
		}
	}
}

// Testing every pair would take many minutes.
func TestRangeJoinsOfLargeTables(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, `CREATE TABLE points AS SELECT i FROM generate_series(1, 400000) i;
		CREATE TABLE spans AS SELECT 2 * i - 1 AS lo, 2 * i AS hi FROM generate_series(1, 200000) i`)
	servertest.Expect(t, conn, "SELECT count(*) FROM points JOIN spans ON i BETWEEN lo AND hi", "[[400000]]")
	servertest.Expect(t, conn, "SELECT count(*) FROM points a JOIN points b ON b.i BETWEEN a.i AND a.i + 2", "[[1199997]]")
	servertest.Expect(t, conn, "SELECT sum((SELECT count(*) FROM points b WHERE b.i BETWEEN a.i - 2 AND a.i)) FROM points a", "[[1199997]]")
	servertest.Expect(t, conn, "SELECT count(*) FROM spans WHERE lo > ALL (SELECT i - 399990 FROM points)", "[[199995]]")
	// The product overflows only in a row that has no partner.
	servertest.Expect(t, conn, `SELECT count(*) FROM (SELECT lo, lo / 1000 AS k FROM spans WHERE lo < 200) s
		JOIN (SELECT i, i / 300 AS k FROM points) p ON p.k = s.k AND s.lo > p.i * 100000`, "[[0]]")
}
