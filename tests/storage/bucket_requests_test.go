package storage_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/winnowdb/winnow/internal/testkit/s3test"
)

// reading is a query, and the most requests that it may take after what is done first.
type reading struct {
	name   string
	first  func()
	sql    string
	atMost int
}

// loadReadings loads a table of four partitions, and returns what is asked of it.
func loadReadings(b *inBucket, rows int, options string) []reading {
	b.exec(`CREATE TABLE events (region int, id bigint, price float8, note text, quantity int, at timestamp, kind int, account bigint)
		WITH (partition_by='region', sort_by='id'` + options + `)`)
	b.exec(fmt.Sprintf(`INSERT INTO events SELECT i %% 4, i, random() * 1000, 'note ' || i * 7919 %% 1000003, random() * 10000,
		timestamp '2025-01-01' + i * interval '1 second', random() * 20, random() * 1e12 FROM generate_series(1::bigint, %d) i`, rows))
	b.exec("ANALYZE events")
	const aggregate = "SELECT kind, sum(quantity), max(price) FROM events GROUP BY 1 ORDER BY 1"
	row := fmt.Sprintf("SELECT * FROM events WHERE region = 1 AND id = %d", rows/8*4+1)
	return []reading{
		{"written", b.restart, aggregate, 0},
		{"cold", b.restartCold, aggregate, 150},
		{"again", func() {}, aggregate, 0},
		{"restarted", b.restart, aggregate, 0},
		{"row", b.restartCold, row, 12},
		{"row-again", b.restart, row, 0},
		{"count", b.restartCold, "SELECT count(*) FROM events", 0},
	}
}

// measure returns the requests of a reading, the most that were under way at once, and its time.
func (r reading) measure(b *inBucket) (answer string, requests []string, atOnce int, took time.Duration) {
	r.first()
	b.objects.TakeRequests()
	began := time.Now()
	answer = b.exec(r.sql)
	took = time.Since(began)
	requests, atOnce = b.objects.TakeRequests()
	return answer, requests, atOnce, took
}

func TestBucketIsAskedLittle(t *testing.T) {
	t.Parallel()
	b, answers := newBucketServer(t, 0).start(), map[string]string{}
	// It has the 32 row groups of the full size.
	for _, r := range loadReadings(b, 128_000, ", row_group_rows=4000") {
		answer, requests, _, _ := r.measure(b)
		if len(requests) > r.atMost || r.atMost > 0 && len(requests) == 0 {
			t.Errorf("%s took %d requests, and may take %d:\n%s", r.name, len(requests), r.atMost, strings.Join(requests, "\n"))
		}
		if len(slices.Compact(slices.Sorted(slices.Values(requests)))) < len(requests) {
			t.Errorf("%s repeats a request:\n%s", r.name, strings.Join(requests, "\n"))
		}
		if before, ok := answers[r.sql]; ok && answer != before {
			t.Errorf("%s gave %s after %s", r.name, answer, before)
		}
		answers[r.sql] = answer
	}
	b.exec(`CREATE TABLE documents WITH (row_group_rows = 1000, compression = none) AS
		SELECT jsonb_build_object('n', i, 'noise', repeat(i::text, 200), 'more', repeat(i::text, 100)) AS doc FROM generate_series(1000, 4999) i`)
	b.restartCold()
	b.exec("SET max_parallel_workers_per_gather = 0")
	b.objects.SetDelay(30 * time.Millisecond)
	for _, sql := range []string{"SELECT sum(price) FROM events", "SELECT sum((doc->>'n')::int) FROM documents"} {
		if _, _, atOnce, _ := (reading{first: func() {}, sql: sql}).measure(b); atOnce < 2 {
			t.Errorf("%s: one worker kept %d requests under way", sql, atOnce)
		}
	}
}

func TestManySmallFilesDoNotWaitForEachOther(t *testing.T) {
	t.Parallel()
	b := newBucketServer(t, 0)
	b.start().exec("ALTER SYSTEM SET winnow.workers = 1")
	b.exec("CREATE TABLE t (part int, a int) WITH (partition_by = 'part'); CREATE INDEX ON t (a)")
	b.objects.SetDelay(40 * time.Millisecond)
	if _, _, atOnce, _ := (reading{first: func() {}, sql: "INSERT INTO t SELECT i % 16, i FROM generate_series(1, 3200) i"}).measure(b); atOnce < 3 {
		t.Errorf("a load kept %d requests under way", atOnce)
	}
	b.objects.SetDelay(0)
	b.restartCold()
	b.expect("SELECT part FROM t WHERE a = 1000", "[[8]]")
	b.objects.Fail(s3test.Deny)
	b.fails("INSERT INTO t SELECT i % 16, i FROM generate_series(1, 3200) i", "42501")
	b.expect("SELECT count(*) FROM t", "[[3200]]")
}

// BenchmarkBucket prints the figures of docs/object-storage.md. Run it with -benchtime 1x.
func BenchmarkBucket(bench *testing.B) {
	b := newBucketServer(bench, 0).start()
	readings := loadReadings(b, 4_000_000, "")
	b.objects.SetDelay(25 * time.Millisecond)
	for _, r := range readings {
		_, requests, atOnce, took := r.measure(b)
		var bytes int64
		for _, request := range requests {
			var first, last int64
			if _, err := fmt.Sscanf(request[strings.LastIndex(request, " ")+1:], "bytes=%d-%d", &first, &last); err == nil {
				bytes += last - first + 1
			}
		}
		bench.Logf("%-10s %3d requests (at most %3d), %2d at once, %6.1f MB, %5.2f s", r.name, len(requests), r.atMost, atOnce, float64(bytes)/1e6, took.Seconds())
	}
}
