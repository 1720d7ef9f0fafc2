package storage_test

import (
	"regexp"
	"strconv"
	"testing"
)

func TestJoinsAreEstimatedBeforeAnalyze(t *testing.T) {
	l := newLake(t)
	l.export("shops/a.parquet", `SELECT g AS id, g % 20 AS region, 'kind ' || g % 8 AS kind, ('{"n": ' || g || '}')::json AS doc FROM generate_series(1, 400) g`)
	for part := range 2 {
		l.export("sales/part="+strconv.Itoa(part)+"/a.parquet", `SELECT g / 4 AS ticket, 1 + g * 7919 % 400 AS shop, g * g % 30011 % 20 AS region,
			(g * 104729 % 1000) ^ 3 AS amount FROM generate_series(1::bigint, 20000) s(n), LATERAL (SELECT n + 20000 * `+strconv.Itoa(part)+` AS g) x`)
	}
	l.create("shops", "")
	l.create("sales", "")
	for _, query := range []string{
		"SELECT 1 FROM sales s JOIN shops ON s.region = shops.region",
		"SELECT 1 FROM sales JOIN shops ON shop = id WHERE kind = 'kind 3'",
		"SELECT 1 FROM sales JOIN shops ON shop = id WHERE kind LIKE '%5' AND doc::text <> ''",
		"SELECT 1 FROM sales JOIN shops ON shop = id WHERE amount < 1e6",
		"SELECT 1 FROM sales JOIN shops ON shop = id WHERE ticket < 300",
		"SELECT 1 FROM sales a JOIN sales b USING (ticket)",
		"SELECT ticket FROM sales JOIN shops ON shop = id GROUP BY ticket",
		"SELECT part, kind FROM sales JOIN shops ON shop = id GROUP BY part, kind",
	} {
		number := func(sql, pattern string) float64 {
			value, err := strconv.ParseFloat(regexp.MustCompile(pattern).FindStringSubmatch(l.exec(sql))[1], 64)
			l.must(err)
			return value
		}
		estimate, rows := number("EXPLAIN "+query, `rows=(\d+)`), number("SELECT count(*) FROM ("+query+") q", `(\d+)`)
		if max(estimate/rows, rows/estimate) > 1.5 {
			t.Errorf("%s: estimated %v rows of %v", query, estimate, rows)
		}
	}
	l.expect("SELECT count(*) FROM winnow.column_stats", "[[0]]")
}
