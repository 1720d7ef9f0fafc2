package main

import (
	"context"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"
)

// tourData has a few tickers that make most trades, and a venue and a price that follow from the ticker.
const tourData = `
	SELECT setseed(0.5);
	CREATE TABLE trades (id bigint, ts timestamptz, venue text, ticker text, price numeric(10,2), shares int)
		PARTITION BY LIST (venue) WITH (sort_by = 'ts');
	INSERT INTO trades
	SELECT id, timestamptz '2025-01-01' + id * (interval '90 days' / %[1]d),
		(ARRAY['XNYS', 'XNAS', 'XLON', 'XTKS'])[1 + rank %% 4], 'T' || rank,
		20 + rank %% 7 * 30 + 25 * (random() + random()), 1 / (0.0001 + random())
	FROM (SELECT id, floor(20000 ^ (random() ^ 1.5))::int AS rank FROM generate_series(1, %[1]d) id) drawn;
	CREATE TABLE companies AS
	SELECT 'T' || rank AS ticker, CASE WHEN rank <= 20 THEN 'giant' ELSE 'small' END AS size FROM generate_series(1, 20000) rank`

// tourEvents has a few countries that make most events, and a coupon in few of them.
const tourEvents = `
	CREATE TABLE events (doc jsonb) WITH (page_rows = 1024);
	INSERT INTO events
	SELECT jsonb_build_object('id', id, 'at', timestamptz '2025-01-01' + id * (interval '90 days' / %[1]d),
			'actor', jsonb_build_object('country', (ARRAY['US', 'IN', 'BR', 'DE', 'JP', 'NG', 'NZ'])[floor(8 ^ (random() ^ 3))]),
			'tags', ARRAY['tag' || floor(50 ^ random()), 'week' || id * 13 / %[1]d])
		|| CASE WHEN random() < 0.0001 THEN jsonb '{"coupon": "FREE"}' ELSE '{}' END
	FROM generate_series(1, %[1]d) id`

// Fewer events would stay intraday, where there are no pages to skip.
const tradesPerEvent, leastEvents = 20, 3000

// tour shows what Winnow is for. After the first error it does nothing.
type tour struct {
	ctx  context.Context
	conn *pgx.Conn
	out  *tabwriter.Writer
	err  error
}

func runTour(ctx context.Context, conn *pgx.Conn, rows int, out io.Writer) error {
	t := &tour{ctx: ctx, conn: conn, out: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	t.say("Loading %s generated trades, in which a few tickers are very common and most are rare.", humanize.Comma(int64(rows)))
	start := time.Now()
	t.exec(fmt.Sprintf(tourData, rows))
	t.say("That took %.1f s. They are now sorted Parquet files, summarised as they were written.", time.Since(start).Seconds())
	t.estimates()
	t.pruning(rows)
	t.documents(max(rows/tradesPerEvent, leastEvents))
	t.histogram()
	return t.err
}

func (t *tour) say(format string, args ...any) {
	t.row(format, args...)
	if t.err == nil {
		t.err = t.out.Flush()
	}
}

func (t *tour) row(format string, args ...any) {
	if t.err == nil {
		_, t.err = fmt.Fprintf(t.out, format+"\n", args...)
	}
}

func (t *tour) exec(sql string) {
	if t.err == nil {
		_, t.err = t.conn.Exec(t.ctx, sql)
	}
}

// planNode is what the tour reads of EXPLAIN's JSON.
type planNode struct {
	Rows            int64  `json:"Plan Rows"`
	Source          string `json:"Estimate Source"`
	Actual          int64  `json:"Actual Rows"`
	PartitionsRead  int64  `json:"Partitions Read"`
	PartitionsTotal int64  `json:"Partitions Total"`
	PagesRead       int64  `json:"Pages Read"`
	PagesTotal      int64  `json:"Pages Total"`
	Plans           []planNode
}

func (n planNode) scan() planNode {
	for len(n.Plans) > 0 {
		n = n.Plans[0]
	}
	return n
}

// explain runs a query, and returns its plan and how long it took.
func (t *tour) explain(query string) (node planNode, milliseconds float64) {
	var plans []struct {
		Plan      planNode
		Execution float64 `json:"Execution Time"`
	}
	if t.err == nil {
		t.err = t.conn.QueryRow(t.ctx, "EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) "+query).Scan(&plans)
	}
	if t.err != nil {
		return node, 0
	}
	return plans[0].Plan, plans[0].Execution
}

func (t *tour) estimates() {
	t.say("\n1. The planner knows how many rows to expect, with no ANALYZE. A good plan depends on that.\n")
	t.row("   rows of trades\ttrue\testimate\tfixed guess\tsource")
	for _, clause := range []string{
		"WHERE ticker = 'T1'",
		"WHERE ticker = 'T15000'",
		"WHERE shares > 2000",
		"WHERE venue = 'XNAS' AND ticker = 'T5'",
		"WHERE ticker = 'T2' AND price > 100",
		"JOIN companies USING (ticker) WHERE size = 'giant'",
	} {
		t.exec("SET winnow.use_statistics = off")
		guessed, _ := t.explain("SELECT FROM trades " + clause)
		t.exec("RESET winnow.use_statistics")
		node, _ := t.explain("SELECT FROM trades " + clause)
		t.row("   %s\t%s\t%s\t%s\t%s", clause, humanize.Comma(node.Actual), humanize.Comma(node.Rows), humanize.Comma(guessed.Rows), node.Source)
	}
}

func (t *tour) pruning(rows int) {
	t.say("\n2. A scan reads only what it cannot rule out.\n")
	t.row("   rows of trades\trows\tpartitions\tpages\ttime")
	for _, clause := range []string{
		"WHERE shares > 2000",
		"WHERE venue = 'XLON' AND shares > 2000",
		"WHERE ts >= '2025-02-03' AND ts < '2025-02-04'",
		fmt.Sprintf("WHERE venue = 'XLON' AND id BETWEEN %d AND %d", rows/2, rows/2+100),
		"ORDER BY ts DESC LIMIT 10",
	} {
		node, milliseconds := t.explain("SELECT id, price FROM trades " + clause)
		scan := node.scan()
		t.row("   %s\t%s\t%d of %d\t%d of %d\t%.1f ms", clause, humanize.Comma(node.Actual),
			scan.PartitionsRead, scan.PartitionsTotal, scan.PagesRead, scan.PagesTotal, milliseconds)
	}
}

func (t *tour) documents(rows int) {
	t.say("\n3. So it is with each path within %s JSON documents, with no hint and no index.\n", humanize.Comma(int64(rows)))
	t.exec(fmt.Sprintf(tourEvents, rows))
	t.row("   rows of events\ttrue\testimate\tpages\ttime")
	for _, clause := range []string{
		"WHERE doc->'actor'->>'country' = 'NG'",
		"WHERE (doc->>'at')::timestamptz >= '2025-03-30'",
		`WHERE doc @> '{"tags": ["week3"]}'`,
		"WHERE doc ? 'coupon'",
	} {
		node, milliseconds := t.explain("SELECT FROM events " + clause)
		t.row("   %s\t%s\t%s\t%d of %d\t%.1f ms", clause, humanize.Comma(node.Actual), humanize.Comma(node.Rows), node.scan().PagesRead, node.scan().PagesTotal, milliseconds)
	}
}

func (t *tour) histogram() {
	const query = "SELECT low, high, row_count, bar FROM winnow.histogram WHERE column_name = 'price'"
	t.say("\n4. The statistics are yours to query.\n\n   %s\n", query)
	if t.err != nil {
		return
	}
	var low, high, bar string
	var count int64
	buckets, _ := t.conn.Query(t.ctx, query) // ForEachRow returns its error
	_, t.err = pgx.ForEachRow(buckets, []any{&low, &high, &count, &bar}, func() error {
		t.row("   %7s to %7s\t%8s\t%s", low, high, humanize.Comma(count), bar)
		return t.err
	})
	if t.err == nil {
		t.err = t.out.Flush()
	}
}
