package server_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// arrivals has 64 pages in the order of id, and each of the other columns is scattered.
const arrivals = `WITH (page_rows = 128) AS SELECT id, (id * id % 9973 + id) % 50 AS tenant, id * 7919 % 1000003 AS key, md5(id::text) AS name
	FROM generate_series(1::int8, 8192) id`

// runEach runs a statement for each of 1 to count, and returns the pages that they read.
func runEach(t *testing.T, conn *pgconn.PgConn, count int, statement string) int {
	t.Helper()
	script := "SELECT pg_stat_statements_reset();"
	for i := range count {
		script += strings.ReplaceAll(statement, "#", strconv.Itoa(i+1)) + ";"
	}
	return integer(t, servertest.Exec(t, conn, script+"SELECT sum(pages_read) FROM pg_stat_statements")[0][0])
}

func integer(t *testing.T, text string) int {
	t.Helper()
	n, err := strconv.Atoi(text)
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func TestAdviceIsFollowedAndGoesAway(t *testing.T) {
	t.Parallel()
	const table = `"My Schema"."it's"`
	for _, c := range []struct{ name, setup, workload, want string }{
		{"scattered", `ALTER TABLE ` + table + ` RENAME tenant TO "Who's, ""it"""`, `SELECT sum(id) FROM ` + table + ` WHERE "Who's, ""it""" = #`,
			`ALTER TABLE ` + table + ` SET (sort_by = '"Who''s, ""it"""')`},
		{"keys and ranges", `CREATE TABLE "My Schema"."it's_key_idx" (); PREPARE one(int8) AS SELECT name FROM ` + table + ` WHERE key = $1`,
			`EXECUTE one(# * 7919); SELECT sum(key) FROM ` + table + ` WHERE id BETWEEN # * 700 AND # * 700 + 200`, `CREATE INDEX ON ` + table + ` (key)`},
		{"expression", "", `SELECT id FROM ` + table + ` WHERE upper(name) = upper(md5('#')) AND tenant >= 0`, `CREATE INDEX ON ` + table + ` (upper(name))`},
		{"path", `ALTER TABLE ` + table + ` ALTER name TYPE jsonb USING jsonb_build_object('k', name)`, `SELECT id FROM ` + table + ` WHERE name->>'k' = md5('#')`,
			`CREATE INDEX ON ` + table + ` ((name ->> 'k'::text))`},
		{"pending", `ALTER TABLE ` + table + ` SET (sort_by = 'tenant')`, `SELECT sum(id) FROM ` + table + ` WHERE tenant IN (#, 40)`, `VACUUM ` + table},
		{"as much lost as gained", "", `SELECT sum(key) FROM ` + table + ` WHERE tenant = #; SELECT sum(key) FROM ` + table + ` WHERE id BETWEEN # * 700 AND # * 700 + 400`, ""},
		{"full scans", "", `SELECT sum(key) FROM ` + table + `; SELECT sum(id) FROM ` + table + ` WHERE tenant <> #`, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			conn := servertest.Connect(t, servertest.Start(t).DSN())
			servertest.Exec(t, conn, `CREATE SCHEMA "My Schema"; CREATE TABLE `+table+" "+arrivals+";"+c.setup)
			before := runEach(t, conn, 10, c.workload)
			advice := servertest.Exec(t, conn, "SELECT statement, pages_now, pages_after FROM winnow.advice")
			if c.want == "" && len(advice) == 0 {
				return
			}
			if len(advice) != 1 || advice[0][0] != c.want {
				t.Fatalf("the advice is %v, want %s", advice, c.want)
			}
			servertest.Exec(t, conn, c.want)
			servertest.Exec(t, conn, "VACUUM "+table)
			servertest.Expect(t, conn, "SELECT statement FROM winnow.advice", "[]")
			after, predicted := runEach(t, conn, 10, c.workload), integer(t, advice[0][2])
			if integer(t, advice[0][1]) != before || after*10 > before || predicted > 2*after || after > 2*predicted {
				t.Errorf("%d pages became %d, and the advice was %v", before, after, advice)
			}
			servertest.Expect(t, conn, "SELECT statement FROM winnow.advice", "[]")
		})
	}
}

func TestAdviceForAPartitionIsForItsRoot(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, "CREATE TABLE source "+arrivals+`; CREATE TABLE t (LIKE source) PARTITION BY RANGE (id) WITH (page_rows = 128);
		CREATE TABLE early PARTITION OF t FOR VALUES FROM (1) TO (4097); CREATE TABLE late PARTITION OF t DEFAULT; INSERT INTO t TABLE source`)
	runEach(t, conn, 5, "SELECT sum(id) FROM early WHERE tenant = 20 + #; SELECT id FROM t WHERE key = 7919 * (60 + #) OR name = md5('#')")
	servertest.Expect(t, conn, "SELECT statement, follow_up FROM winnow.advice",
		"[[ALTER TABLE public.t SET (sort_by = 'tenant') VACUUM public.t] [CREATE INDEX ON public.t (key) ] [CREATE INDEX ON public.t (name) ]]")
	servertest.Expect(t, conn, "SELECT partition_by, partitions FROM winnow.table_layout WHERE table_name = 't'", "[[RANGE (id) 2]]")
}

func TestAdviceKeepsSecrets(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, "CREATE TABLE open "+arrivals+"; CREATE TABLE closed AS TABLE open LIMIT 0; CREATE USER ann; GRANT SELECT ON open TO ann")
	servertest.Exec(t, conn, "ALTER TABLE closed SET (page_rows = 128); INSERT INTO closed TABLE open")
	runEach(t, conn, 5, "SELECT id FROM open WHERE name || 'secret' = 'private#'; SELECT id FROM open WHERE key = 7919 * #; DELETE FROM closed WHERE tenant = #")
	const summary = "SELECT count(*), bool_or(a::text ~ 'secret'), bool_or(a::text ~ 'private|7919') FROM winnow.advice a"
	servertest.Expect(t, conn, summary, "[[3 t f]]")
	servertest.Exec(t, conn, "SET ROLE ann")
	servertest.Expect(t, conn, summary, "[[1 f f]]")
	servertest.Expect(t, conn, "SELECT table_name FROM winnow.table_layout UNION SELECT table_name FROM winnow.column_layout", "[[open]]")
}

func TestOnlyAnIndexKnownToBeIdleIsToBeDropped(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := servertest.StartWith(t, engine.Config{Dir: dir})
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t "+arrivals+`; CREATE TABLE tenants (id int8 PRIMARY KEY); CREATE INDEX idle ON t (name); CREATE INDEX used ON t (key);
		CREATE UNIQUE INDEX ON t (upper(name)); CREATE INDEX ON t (tenant); ALTER TABLE t ADD FOREIGN KEY (tenant) REFERENCES tenants NOT VALID`)
	const workload, advice = "SELECT name FROM t WHERE id = #", "SELECT statement FROM winnow.advice"
	runEach(t, conn, 10, workload+"; SELECT id FROM t WHERE key = 7919")
	servertest.Expect(t, conn, advice, "[]")
	runEach(t, conn, 110, workload)
	servertest.Expect(t, conn, advice, "[[DROP INDEX public.idle]]")

	server.Restart()
	conn = servertest.Connect(t, server.DSN())
	const uses = "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 'used'"
	servertest.Expect(t, conn, uses, "[[10]]")
	servertest.Expect(t, conn, advice, "[]")
	runEach(t, conn, 110, workload)
	servertest.Expect(t, conn, advice, "[[DROP INDEX public.idle]]")

	// A crash leaves no counts, and so no proof that an index has never been used.
	counts := filepath.Join(dir, "winnow.counts")
	if _, err := os.Stat(counts); err == nil {
		t.Error("the counts of the last run would outlast a crash")
	}
	server.Stop()
	if err := os.Remove(counts); err != nil {
		t.Fatal(err)
	}
	conn = servertest.Connect(t, servertest.StartWith(t, engine.Config{Dir: dir}).DSN())
	runEach(t, conn, 110, workload)
	servertest.Expect(t, conn, uses, "[[0]]")
	servertest.Expect(t, conn, advice, "[]")
}

func TestNothingIsMeasuredBehindABarrier(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, "CREATE TABLE t "+arrivals+`; CREATE INDEX ON t (key); CREATE USER ann;
		CREATE VIEW few WITH (security_barrier) AS SELECT * FROM t WHERE tenant = 7; GRANT SELECT ON few TO ann`)
	servertest.Exec(t, conn, "SET ROLE ann")
	const probe = "SELECT name FROM few WHERE key = 7919"
	if whole, _ := explainAnalyzed(t, conn, probe); whole.Peak != 0 {
		t.Errorf("the statement's memory shows: %+v", whole)
	}
	servertest.Exec(t, conn, probe)
	servertest.Expect(t, conn, `SELECT idx_scan, idx_tup_read + idx_tup_fetch, (SELECT sum(pages_read + pages_skipped + shared_blks_hit + shared_blks_read)
		FROM pg_stat_statements WHERE query LIKE '%FROM few%') FROM pg_stat_user_indexes`, "[[2 0 0]]")
	servertest.Exec(t, conn, "RESET ROLE; "+probe)
	servertest.Expect(t, conn, "SELECT idx_scan, idx_tup_read FROM pg_stat_user_indexes", "[[3 1]]")
}

func TestFilesOfFormat1KeepTheirOrderUntilItIsSetAgain(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../fixtures/format-1")); err != nil {
		t.Fatal(err)
	}
	conn := servertest.Connect(t, servertest.StartWith(t, engine.Config{Dir: dir}).DSN())
	const files, unsorted = "SELECT path FROM winnow.locations WHERE table_name = 'notes'", "SELECT unsorted_rows FROM winnow.table_layout WHERE table_name = 'notes'"
	before := fmt.Sprint(servertest.Exec(t, conn, files))
	servertest.Exec(t, conn, "VACUUM notes")
	servertest.Expect(t, conn, files, before)
	servertest.Exec(t, conn, "ALTER TABLE notes SET (sort_by = 'id')")
	servertest.Expect(t, conn, unsorted, "[[2400]]")
	servertest.Exec(t, conn, "VACUUM notes")
	servertest.Expect(t, conn, unsorted, "[[0]]")
}

func TestVacuumSortsFilesOfAnotherOrderOnce(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t "+arrivals+"; ALTER TABLE t SET (sort_by = 'tenant, key')")
	const layout = "SELECT sort_by, partition_by IS NULL, pages, row_count, unsorted_rows FROM winnow.table_layout"
	const clustering = "SELECT column_name, round(clustering), data_bytes > 0 FROM winnow.column_layout WHERE column_name IN ('id', 'tenant')"
	servertest.Expect(t, conn, layout, "[[tenant,key t 64 8192 8192]]")
	servertest.Expect(t, conn, clustering, "[[id 1 t] [tenant 0 t]]")
	servertest.Exec(t, conn, "VACUUM t")
	servertest.Expect(t, conn, layout, "[[tenant,key t 64 8192 0]]")
	servertest.Expect(t, conn, clustering, "[[id 0 t] [tenant 1 t]]")
	files := fmt.Sprint(servertest.Exec(t, conn, "TABLE winnow.locations"))

	server.Restart()
	conn = servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "ALTER TABLE t SET (sort_by = 'tenant')")
	servertest.Exec(t, conn, "VACUUM t")
	servertest.Expect(t, conn, "TABLE winnow.locations", files)
}

// explainedNode has the members of EXPLAIN's JSON that tests look at.
type explainedNode struct {
	Plan   *explainedNode
	Plans  []explainedNode
	Why    string `json:"Not Skipped"`
	Hint   string
	Read   int `json:"Bytes Read"`
	Hits   int `json:"Cache Hits"`
	Misses int `json:"Cache Misses"`
	Peak   int `json:"Peak Memory Bytes"`
}

// explainAnalyzed returns the document, and its first scan.
func explainAnalyzed(t *testing.T, conn *pgconn.PgConn, query string) (whole, scan explainedNode) {
	t.Helper()
	var documents []explainedNode
	if err := json.Unmarshal([]byte(servertest.Exec(t, conn, "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) "+query)[0][0]), &documents); err != nil {
		t.Fatal(err)
	}
	for scan = *documents[0].Plan; scan.Plans != nil; {
		scan = scan.Plans[0]
	}
	return documents[0], scan
}

func TestExplainSaysWhatWasReadAndWhy(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.Start(t).DSN())
	servertest.Exec(t, conn, "CREATE TABLE t "+arrivals)
	const sorted = "SELECT name FROM t ORDER BY name"
	if whole, scan := explainAnalyzed(t, conn, sorted); scan.Misses != 64 || scan.Hits != 0 || scan.Read < 8192*16 || whole.Plan.Read != scan.Read ||
		whole.Plan.Peak < 8192*32 || whole.Peak < whole.Plan.Peak {
		t.Errorf("at first: %+v, and above it %+v", scan, *whole.Plan)
	}
	if _, scan := explainAnalyzed(t, conn, sorted); scan.Misses != 0 || scan.Hits != 64 || scan.Read != 0 {
		t.Errorf("again: %+v", scan)
	}
	for _, c := range []struct{ setup, filter, why, hint string }{
		{"", "tenant = 25", "values of tenant are scattered", "sort_by = 'tenant'"},
		{"", "key = 7919 * 64 AND id % 2 = 0", "values of key are scattered", "index on key"},
		{"", "upper(name) = 'A'", "upper(name) hides name", "index on upper(name)"},
		{"", "id::text = '7'", "cast to text hides id", "its own type"},
		{"", "name LIKE '%abcd%'", "pattern on name", "start%"},
		{"", "key = 7919 * 64 OR tenant = 25", "every arm", "index on each"},
		{"CREATE TABLE wanted AS SELECT 25::int8 AS tenant", "tenant IN (TABLE wanted)", "a join looks for values of tenant", "sort_by = 'tenant'"},
		{"CREATE TABLE spread AS SELECT generate_series(1::int8, 8192, 100)", "id IN (TABLE spread)", "lie in the order of id", "fewer values"},
		{"", "id IN (" + servertest.Exec(t, conn, "SELECT string_agg(id::text, ',') FROM t WHERE id % 100 = 1")[0][0] + ")", "lie in the order of id", "fewer values"},
		{"", "id = 7", "", ""},
		{"", "tenant < 40", "", ""},
		{"CREATE INDEX few ON t (tenant)", "tenant IN (21, 22, 23, 24)", "too many rows match for index few", "sort_by"},
		{"SET winnow.minmax_pruning = off", "id = 7", "minmax_pruning is off", "= on"},
	} {
		if c.setup != "" {
			servertest.Exec(t, conn, c.setup)
		}
		_, scan := explainAnalyzed(t, conn, "SELECT * FROM t WHERE "+c.filter)
		if !strings.Contains(scan.Why, c.why) || !strings.Contains(scan.Hint, c.hint) || (scan.Why == "") != (c.why == "") {
			t.Errorf("%s: %q and %q, want %q and %q", c.filter, scan.Why, scan.Hint, c.why, c.hint)
		}
	}
}
