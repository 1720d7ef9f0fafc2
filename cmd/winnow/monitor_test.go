package main

import (
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/internal/testkit/servertest/testmeta"
)

// entries returns the lines of the server's log that have a message.
func (p process) entries(message string) (found []map[string]any) {
	for line := range strings.Lines(p.log.String()) {
		var entry map[string]any
		if json.Unmarshal([]byte(line), &entry) == nil && entry["message"] == message {
			found = append(found, entry)
		}
	}
	return found
}

func (p process) get(t *testing.T, path string) (status int, body string) {
	t.Helper()
	response, err := http.Get("http://" + p.entries("serving HTTP")[0]["http"].(string) + path)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(data)
}

func (p process) metrics(t *testing.T) map[string]float64 {
	_, body := p.get(t, "/metrics")
	values := map[string]float64{}
	for line := range strings.Lines(body) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			values[name], _ = strconv.ParseFloat(value, 64) // a label with a space is in none that we look at
		}
	}
	return values
}

func TestMetricsFollowTheWork(t *testing.T) {
	server := serve(t, ":", "--data", t.TempDir(), "--http", "127.0.0.1:0")
	if status, body := server.get(t, "/healthz"); status != http.StatusOK || body != "ok\n" {
		t.Errorf("health: %d %q", status, body)
	}
	conn := servertest.Connect(t, server.dsn)
	servertest.Exec(t, conn, `CREATE TABLE t (p int, a int) PARTITION BY LIST (p);
		INSERT INTO t SELECT i % 4, i FROM generate_series(1, 20000) i; INSERT INTO t VALUES (0, 0), (0, 0)`)
	if _, err := conn.ExecParams(t.Context(), "SELECT sum(a) FROM t WHERE p = 1", nil, nil, nil, nil).Close(); err != nil {
		t.Fatal(err)
	}
	for _, sql := range []string{"SELECT 1 / 0", "SELEKT"} {
		if _, err := servertest.Query(conn, sql); err == nil {
			t.Fatal(sql)
		}
	}
	expect := func(want map[string]float64) {
		t.Helper()
		got := server.metrics(t)
		for name, value := range want {
			if found, ok := got[name]; !ok || found != value {
				t.Errorf("%s is %v (present: %t), want %v", name, found, ok, value)
			}
		}
	}
	got := server.metrics(t)
	expect(map[string]float64{
		`winnow_queries_total{command="insert",outcome="ok"}`:    2,
		`winnow_queries_total{command="select",outcome="ok"}`:    1,
		`winnow_queries_total{command="select",outcome="error"}`: 1,
		`winnow_query_duration_seconds_count{command="select"}`:  2,
		`winnow_errors_total{sqlstate="42601"}`:                  1,
		`winnow_estimate_error_ratio_bucket{le="1"}`:             1,
		"winnow_estimate_error_ratio_count":                      1,
		"winnow_scan_read_bytes_total":                           float64(int64(got["winnow_data_bytes"]) / 4),
		"winnow_scan_skipped_bytes_total":                        got["winnow_data_bytes"] - got["winnow_scan_read_bytes_total"],
		"winnow_memory_limit_bytes":                              256 << 20,
		"winnow_merge_backlog_rows":                              2,
		"winnow_data_files":                                      4,
		"winnow_sessions":                                        1,
	})
	if got["winnow_memory_used_bytes"] == 0 || got["winnow_scan_read_bytes_total"] == 0 {
		t.Errorf("nothing was read or cached: %v", got)
	}
	servertest.Exec(t, conn, "VACUUM t")
	expect(map[string]float64{"winnow_merge_backlog_rows": 0, "winnow_merges_total": 1, "winnow_rows": 20002})

	// Without statistics the estimate is a guess.
	servertest.Exec(t, conn, "SET winnow.use_statistics = off")
	servertest.Await(t, "a guess is judged", func() bool {
		servertest.Exec(t, conn, "SELECT sum(a) FROM t WHERE a >= 0")
		return server.metrics(t)["winnow_estimate_error_ratio_count"] == 2
	})
	expect(map[string]float64{`winnow_estimate_error_ratio_bucket{le="1.5"}`: 1})
}

func TestHealthFollowsTheMetastore(t *testing.T) {
	metastore := testmeta.InPostgreSQL(t)
	server := serve(t, ":", "--data", t.TempDir(), "--http", "127.0.0.1:0", "--metastore", metastore)
	for _, step := range []struct {
		sql  string
		want int
	}{{"ALTER TABLE store RENAME TO away", http.StatusServiceUnavailable}, {"ALTER TABLE away RENAME TO store", http.StatusOK}} {
		testmeta.Exec(t, metastore, step.sql)
		if status, body := server.get(t, "/healthz"); status != step.want {
			t.Errorf("after %s: %d %q", step.sql, status, body)
		}
	}
}

func TestSlowStatementsAreLogged(t *testing.T) {
	server := serve(t, ":", "--data", t.TempDir())
	conn := servertest.Connect(t, server.dsn+" application_name=report")
	servertest.Exec(t, conn, "SELECT 'off'; SET log_min_duration_statement = '1h'; SELECT 'quick'; SET log_min_duration_statement = 0; SELECT 'a\nb'")
	if _, err := conn.ExecParams(t.Context(), "SELECT $1::int / 0", [][]byte{[]byte("424242424")}, nil, nil, nil).Close(); err == nil {
		t.Fatal("divided by zero")
	}
	servertest.Await(t, "the lines are logged", func() bool { return len(server.entries("slow statement")) >= 3 })
	for i, want := range []map[string]any{
		{"statement": "SET log_min_duration_statement = 0"},
		{"statement": "SELECT 'a\nb'", "result": "SELECT 1", "user": "postgres", "database": "postgres", "application": "report", "pid": float64(conn.PID())},
		{"statement": "SELECT $1::int / 0", "sqlstate": "22012"},
	} {
		got := server.entries("slow statement")[i]
		for field, value := range want {
			if _, timed := got["duration_ms"].(float64); !timed || got[field] != value {
				t.Errorf("line %d is %v, want %s of %q", i, got, field, value)
			}
		}
	}
	if strings.Contains(server.log.String(), "424242424") {
		t.Error("a parameter's value was logged")
	}
}

func TestBackupCommand(t *testing.T) {
	server := serve(t, ":", "--data", t.TempDir(), "--metastore", testmeta.Location(t))
	servertest.Exec(t, servertest.Connect(t, server.dsn), "CREATE TABLE t AS SELECT generate_series(1, 5000) a; INSERT INTO t VALUES (1)")
	dir := filepath.Join(t.TempDir(), "copy")
	if said, err := program(":", "backup", dir, "--dsn", server.dsn).CombinedOutput(); err != nil || !strings.Contains(string(said), "backed up 5 files") {
		t.Fatalf("%v: %s", err, said)
	}
	if said, err := program("ulimit -f 20", "backup", t.TempDir(), "--dsn", server.dsn).CombinedOutput(); err == nil || !strings.Contains(string(said), "no backup was made") {
		t.Errorf("short of disk: %v: %s", err, said)
	}
	servertest.Expect(t, servertest.Connect(t, serve(t, ":", "--data", dir).dsn), "SELECT count(a) FROM t", "[[5001]]")
}
