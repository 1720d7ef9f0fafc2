package storage_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// storedBytes adds up a table's files with an ending.
func storedBytes(t *testing.T, server *servertest.Server, ending string) (total int) {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(server.Dir(), "tables", "*", "*"+ending))
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			t.Fatal(err)
		}
		total += int(info.Size())
	}
	if total == 0 {
		t.Fatalf("no %s file", ending)
	}
	return total
}

func TestKeysThatAreDataTakeNoMoreRoom(t *testing.T) {
	for name, documents := range map[string]string{
		"one large":      `SELECT jsonb_object_agg('k' || i, i) || '{"kind": "a"}' FROM generate_series(1, 100000) i UNION ALL SELECT '{"kind": "a"}' FROM generate_series(1, 9999)`,
		"none in common": `SELECT jsonb_build_object('k' || i, i, 'kind', 'a', 'x' || i, jsonb_build_object('y' || i, 1)) FROM generate_series(1, 10000) i`,
		"many elements":  `SELECT jsonb_build_object('k77', CASE WHEN i = 1 THEN 77 END, 'kind', 'a', 'ids', ARRAY[i, -i, i * 100003, i * 7001]) FROM generate_series(1, 10000) i`,
	} {
		t.Run(name, func(t *testing.T) {
			server := servertest.Start(t)
			conn := servertest.Connect(t, server.DSN())
			servertest.Exec(t, conn, "CREATE TABLE t (doc jsonb) WITH (compression = 'none'); INSERT INTO t "+documents)
			var text int
			if _, err := fmt.Sscan(servertest.Exec(t, conn, "SELECT sum(length(doc::text)) FROM t")[0][0], &text); err != nil {
				t.Fatal(err)
			}
			if data, summary := storedBytes(t, server, ".parquet"), storedBytes(t, server, ".stats"); data > 2*text || summary > text {
				t.Errorf("%d bytes of text take %d in Parquet, and %d of statistics", text, data, summary)
			}
			servertest.Expect(t, conn, "SELECT count(*) < 5, max(row_count - null_count) FILTER (WHERE path = '$.kind') FROM winnow.column_stats", "[[t 10000]]")
			servertest.Expect(t, conn, `SELECT count(*) FROM t WHERE doc @> '{"k77": 77, "kind": "a"}'`, "[[1]]")
		})
	}
}

// A query that read a document would meet the damage.
func TestPathsReadOnlyTheirLeaves(t *testing.T) {
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, `CREATE TABLE t (doc jsonb) WITH (compression = 'none');
		INSERT INTO t SELECT jsonb_build_object('n', i, 'a', jsonb_build_object('b', 'leaf' || i), 'tags', ARRAY[i % 3]) FROM generate_series(1, 3000) i`)
	paths, _ := filepath.Glob(filepath.Join(server.Dir(), "tables", "*", "*.parquet"))
	damage := func(find func(data []byte) int) {
		t.Helper()
		server.Stop()
		data, err := os.ReadFile(paths[0])
		if err == nil {
			data[find(data)] ^= 1
			err = os.WriteFile(paths[0], data, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		server.Restart()
		conn = servertest.Connect(t, server.DSN())
	}
	damage(func(data []byte) int { return bytes.Index(data, []byte(`"leaf2000"`)) })
	for _, condition := range []string{
		"doc->'a'->>'b' = 'leaf7'", `doc->'a'->'b' = '"leaf7"'`, "doc #>> '{a,b}' LIKE '%f7'", `doc #> '{n}' = '7'`, "doc['n'] = '7.0'",
		"jsonb_extract_path_text(doc, 'n') = '7'", "jsonb_extract_path(doc, 'n')::numeric = 7", `doc @> '{"n": 7, "tags": [1]}'`,
		"doc ? 'a' AND doc ?| '{n,z}' AND doc->'a' ?& '{b}' AND jsonb_typeof(doc->'a') = 'object' AND (doc->>'n')::int = 7",
		"doc @? '$.n ? (@ > 6 && @ < 8)'", `doc @@ '$.a.b == "leaf7" && $.tags[*] == 1'`, "jsonb_array_length(doc->'tags') = 1 AND doc->'n' = '7'",
	} {
		servertest.Expect(t, conn, "SELECT doc->>'n', doc->'tags'->0 FROM t WHERE "+condition, "[[7 1]]")
	}
	if _, err := servertest.Query(conn, "SELECT max(doc::text) FROM t"); servertest.SQLState(err) != "XX001" {
		t.Fatalf("the documents give %v", err)
	}
	damage(func(data []byte) int { return regexp.MustCompile("leaf2000leaf2001").FindIndex(data)[0] })
	if _, err := servertest.Query(conn, "SELECT max(doc->'a'->>'b') FROM t"); servertest.SQLState(err) != "XX001" {
		t.Fatalf("the leaf gives %v", err)
	}
}

// The table is larger than its sample, and its rare values are in no more than a few sampled rows.
func TestPathsAreEstimatedFromTheirSketches(t *testing.T) {
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	const load = `INSERT INTO t SELECT jsonb_build_object('v', CASE WHEN i %% 3 = 0 THEN to_jsonb(i %% 900) ELSE to_jsonb((i %% 700)::text) END), ARRAY[i %% 2000]
		FROM generate_series(%d, %d) i`
	servertest.Exec(t, conn, "CREATE TABLE t (doc jsonb, tags int[]); "+fmt.Sprintf(load, 1, 34000)+"; "+fmt.Sprintf(load, 34001, 38000))
	for _, change := range []string{fmt.Sprintf(load, 38001, 38100), "DELETE FROM t WHERE 5 = ANY (tags); ANALYZE t", ""} {
		if change == "" {
			server.Restart()
			conn = servertest.Connect(t, server.DSN())
		} else {
			servertest.Exec(t, conn, change)
		}
		for _, condition := range []string{"doc->>'v' = '33'", "doc->>'v' IN ('3', '899', '4')", "doc->>'w' IS NULL", "jsonb_typeof(doc->'v') = 'number'", "tags @> '{7}'", "doc @? '$.v ? (@ < 30)'"} {
			rows := servertest.Exec(t, conn, "SELECT count(*) FROM t WHERE "+condition)[0][0]
			plan := fmt.Sprint(servertest.Exec(t, conn, "EXPLAIN VERBOSE SELECT FROM t WHERE "+condition))
			if bounds := scanEstimate.FindStringSubmatch(plan); bounds[1] != rows || bounds[2] != rows {
				t.Errorf("after %q, %s has %s rows, but %s", change, condition, rows, plan)
			}
		}
	}
}
