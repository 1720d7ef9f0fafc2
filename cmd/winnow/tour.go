package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jackc/pgx/v5"
)

// tourData has a few tickers that make most trades and most news, and a venue and a price that follow from the ticker.
// Few accounts are frozen, and few visits have a coupon.
const tourData = `
	SELECT setseed(0.5);
	CREATE TABLE trades (id bigint PRIMARY KEY, ts timestamptz, account int, venue text, ticker text, price numeric(10,2), shares int)
		PARTITION BY LIST (venue);
	INSERT INTO trades
	SELECT id * 2654435761 %% 4294967296, timestamptz '2025-01-01' + id * (interval '90 days' / %[1]d), 1 + floor(random() * %[2]d),
		(ARRAY['XNYS', 'XNAS', 'XLON', 'XTKS'])[1 + rank %% 4], 'T' || rank, 20 + rank %% 7 * 30 + 25 * (random() + random()), 1 / (0.0001 + random())
	FROM (SELECT id, floor(20000 ^ (random() ^ 1.5))::int AS rank FROM generate_series(1::bigint, %[1]d) id) drawn;
	CREATE TABLE accounts AS
	SELECT id, CASE WHEN id %% 1000 = 7 THEN 'frozen' ELSE 'open' END AS status FROM generate_series(1, %[2]d) id;
	CREATE TABLE news AS
	SELECT id, 'T' || floor(20000 ^ (random() ^ 1.5)) AS ticker, CASE WHEN id %% 10 = 0 THEN 'ja' ELSE 'en' END AS language FROM generate_series(1, 100) id;
	CREATE TABLE visits (doc jsonb) WITH (page_rows = 1024);
	INSERT INTO visits
	SELECT jsonb_build_object('id', id, 'at', timestamptz '2025-01-01' + id * (interval '90 days' / %[2]d),
			'actor', jsonb_build_object('country', (ARRAY['US', 'IN', 'BR', 'DE', 'JP', 'NG', 'NZ'])[floor(8 ^ (random() ^ 3))]),
			'tags', ARRAY['tag' || floor(50 ^ random()), 'week' || id * 13 / %[2]d])
		|| CASE WHEN id %% 50000 = 1500 THEN jsonb '{"coupon": "FREE"}' ELSE '{}' END
	FROM generate_series(1, %[2]d) id`

// Fewer accounts and visits would stay intraday, where there are no pages to skip.
const tradesPerAccount, leastAccounts = 20, 3000

// tour shows what Winnow is for. After the first error it does nothing.
type tour struct {
	ctx  context.Context
	conn *pgx.Conn
	out  *tabwriter.Writer
	err  error
}

func runTour(ctx context.Context, conn *pgx.Conn, rows int, out io.Writer) error {
	t := &tour{ctx: ctx, conn: conn, out: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
	t.say("Loading %s generated trades, with their accounts, some news, and visits as JSON.", humanize.Comma(int64(rows)))
	start := time.Now()
	t.exec(fmt.Sprintf(tourData, rows, max(rows/tradesPerAccount, leastAccounts)))
	t.say("That took %.1f s. They are now Parquet files, summarised as they were written. Nobody ran ANALYZE.", time.Since(start).Seconds())
	t.join()
	t.needles()
	t.advice()
	return t.err
}

func (t *tour) join() {
	const query = `SELECT count(*) FROM trades JOIN news USING (ticker) JOIN accounts ON accounts.id = account
   WHERE language = 'en' AND status <> 'open'`
	t.say("\n1. Statistics choose the plan. Here the = keeps nearly every row, and the <> nearly none.\n\n   %s\n", query)
	t.row("   statistics\tjoins first\trows expected\trows found\ttime")
	for _, setting := range []string{"off", "on"} {
		t.exec("SET winnow.use_statistics = " + setting)
		plan, milliseconds := t.explain(query)
		first := plan.firstJoin()
		t.row("   %s\t%s\t%s\t%s\t%.0f ms", setting, strings.Join(first.tables(), " and "), humanize.Comma(first.Rows), humanize.Comma(first.Actual), milliseconds)
	}
}

func (t *tour) needles() {
	t.say("\n2. A scan reads only what it cannot rule out, within documents too.\n")
	t.measure(
		"trades WHERE id = 2654435761",
		"trades WHERE venue = 'XLON' AND ts >= '2025-02-03 14:00' AND ts < '2025-02-03 15:00'",
		"visits WHERE doc->>'coupon' = 'FREE'",
	)
}

func (t *tour) advice() {
	const lookup, lookups = "trades WHERE account = %d", 20
	t.say("\n3. Each account's trades are scattered, so a query for one reads nearly everything.\n")
	t.measure(fmt.Sprintf(lookup, 42))
	for account := range lookups {
		t.exec("SELECT sum(price * shares) FROM " + fmt.Sprintf(lookup, 100+account))
	}
	type advice struct{ Statement, Reason, FollowUp string }
	var all []advice
	if t.err == nil {
		rows, _ := t.conn.Query(t.ctx, "SELECT statement, reason, coalesce(follow_up, '') FROM winnow.advice") // CollectRows returns its error
		all, t.err = pgx.CollectRows(rows, pgx.RowToStructByPos[advice])
	}
	if len(all) == 0 {
		t.say("\n   A table this small gets no advice.")
		return
	}
	t.say("\n   After %d more like it, winnow.advice says:", lookups)
	for _, a := range all {
		t.say("\n   %s\n   -- %s", strings.TrimSuffix(a.Statement+"; "+a.FollowUp, "; "), strings.ReplaceAll(a.Reason, ". ", ".\n   -- "))
		t.exec(a.Statement)
		t.exec(a.FollowUp)
	}
	t.say("\n   With that done:\n")
	t.measure(fmt.Sprintf(lookup, 42))
}

// measure shows what it takes to select all columns from some tables, each with a WHERE clause.
func (t *tour) measure(selections ...string) {
	t.row("   SELECT * FROM\trows\tpages read")
	for _, selection := range selections {
		scan, _ := t.explain("SELECT * FROM " + selection)
		t.row("   %s\t%s\t%d of %d", selection, humanize.Comma(scan.Actual), scan.PagesRead, scan.PagesTotal)
	}
	t.flush()
}

func (t *tour) say(format string, args ...any) {
	t.row(format, args...)
	t.flush()
}

func (t *tour) row(format string, args ...any) {
	if t.err == nil {
		_, t.err = fmt.Fprintf(t.out, format+"\n", args...)
	}
}

func (t *tour) flush() { t.err = errors.Join(t.err, t.out.Flush()) }

func (t *tour) exec(sql string) {
	if t.err == nil {
		_, t.err = t.conn.Exec(t.ctx, sql)
	}
}

// explain runs a query twice, so that no time is that of filling the cache. It returns the plan, and how long that took to make and run.
func (t *tour) explain(query string) (node planNode, milliseconds float64) {
	var plans []struct {
		Plan      planNode
		Planning  float64 `json:"Planning Time"`
		Execution float64 `json:"Execution Time"`
	}
	if t.exec(query); t.err == nil {
		t.err = t.conn.QueryRow(t.ctx, "EXPLAIN (ANALYZE, FORMAT JSON) "+query).Scan(&plans)
	}
	if t.err != nil {
		return node, 0
	}
	return plans[0].Plan, plans[0].Planning + plans[0].Execution
}

// planNode is what the tour reads of EXPLAIN's JSON.
type planNode struct {
	Table      string `json:"Relation Name"`
	Rows       int64  `json:"Plan Rows"`
	Actual     int64  `json:"Actual Rows"`
	PagesRead  int64  `json:"Pages Read"`
	PagesTotal int64  `json:"Pages Total"`
	Plans      []planNode
}

func (n planNode) tables() (names []string) {
	if n.Table != "" {
		return []string{n.Table}
	}
	for _, input := range n.Plans {
		names = append(names, input.tables()...)
	}
	return names
}

// firstJoin returns the lowest node that has two tables beneath it.
func (n planNode) firstJoin() planNode {
	for _, input := range n.Plans {
		if len(input.tables()) > 1 {
			return input.firstJoin()
		}
	}
	return n
}
