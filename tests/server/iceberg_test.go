package server_test

import (
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/iceberg-go/puffin"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/table/backup"
	"github.com/winnowdb/winnow/internal/table/check"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/pgwire"
)

func startPublishing(t *testing.T, config engine.Config, setUp string) (lakeReader, *pgconn.PgConn) {
	server := servertest.StartOn(t, config, servertest.Network{HTTP: true})
	server.Dir() // skips the test unless the files lie on disk
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, setUp)
	return lakeReader{t: t, server: server}.as("postgres", ""), conn
}

func TestIcebergFollowsRandomChanges(t *testing.T) {
	t.Parallel()
	reader, conn := startPublishing(t, engine.Config{}, `CREATE TABLE t (id serial, part int, n numeric(5,1), c0 text) WITH (iceberg, partition_by = 'part')`)
	random, added := rand.New(rand.NewPCG(1, 2)), 0
	for step := range 40 {
		n := random.IntN(5)
		changes := []string{
			fmt.Sprintf("INSERT INTO t (part, n) SELECT nullif(i %% 3, 0), i FROM generate_series(0, %d) i", n*n*4),
			fmt.Sprintf("INSERT INTO t (part, n) VALUES (%d, 0.5)", n),
			fmt.Sprintf("UPDATE t SET n = n + 1, part = %d WHERE id %% 11 = %d", n%3, n),
			fmt.Sprintf("DELETE FROM t WHERE id %% 7 = %d", n),
			"VACUUM t",
			fmt.Sprintf("ALTER TABLE t DROP c%d, ADD c%d text DEFAULT nullif('%d', '0')", added, added+1, n),
			fmt.Sprintf("ALTER TABLE t ALTER n TYPE numeric(%d,1)", 6+step/2),
		}
		chosen := random.IntN(len(changes)+2) % len(changes)
		if strings.Contains(changes[chosen], "DROP") {
			added++
		}
		servertest.Exec(t, conn, changes[chosen])
		reader.agree(conn, "t")
	}
}

func TestIcebergLeaseOutlastsAllButItsTerm(t *testing.T) {
	t.Parallel()
	// The age also sets how often leases are looked at.
	reader, conn := startPublishing(t, engine.Config{MaxIntradayAge: 20 * time.Millisecond}, `CREATE TABLE t (id int PRIMARY KEY) WITH (iceberg);
		CREATE TABLE kept WITH (iceberg) AS SELECT generate_series(1, 3000) AS id`)
	type promise struct {
		table loadedTable
		rows  [][]string
	}
	var promises []promise
	for _, change := range []string{
		"INSERT INTO t SELECT generate_series(1, 3000)", "DELETE FROM t WHERE id = 7", "VACUUM FULL t", "TRUNCATE t; INSERT INTO t VALUES (1)",
	} {
		servertest.Exec(t, conn, change)
		table, rows := reader.agree(conn, "t")
		promises = append(promises, promise{table, rows})
	}
	table, rows := reader.agree(conn, "kept")
	promises = append(promises, promise{table, rows})
	servertest.Exec(t, conn, "DROP TABLE t")
	servertest.Exec(t, conn, "VACUUM FULL kept")

	copied := filepath.Join(t.TempDir(), "copy")
	_, err := backup.Save(servertest.Context(t), conn, copied, io.Discard)
	reader.must(err)
	restored := lakeReader{t: t, server: servertest.StartOn(t, engine.Config{Dir: copied}, servertest.Network{HTTP: true}), token: reader.token}
	if files := restored.stored("*/*.parquet"); len(files) != 1 {
		t.Errorf("a backup has %v", files)
	}
	restored.expect("GET", "config", 401, "")
	restored.expectRows(restored.as("postgres", "").load("kept"), rows)

	reader.server.Stop()
	report, err := check.Target{Dir: reader.server.Dir(), Metastore: reader.server.Store().Metastore}.Check(t.Context())
	if reader.must(err); len(report.Problems)+len(report.Unlisted) > 0 {
		t.Errorf("a check finds %v and %v", report.Problems, report.Unlisted)
	}
	stray := filepath.Join(filepath.Dir(strings.TrimPrefix(table.Location, "file://")), "1-unleased.avro")
	reader.must(os.WriteFile(stray, nil, 0o600))
	reader.server.Restart()
	if _, err := os.Stat(stray); err == nil {
		t.Error("a published file that no lease holds has outlived a start")
	}
	for _, p := range promises {
		reader.expectRows(p.table, p.rows)
	}
}

func TestIcebergFilesGoWithTheirLease(t *testing.T) {
	t.Parallel()
	reader, conn := startPublishing(t, engine.Config{MaxIntradayAge: 20 * time.Millisecond}, `CREATE TABLE t WITH (iceberg) AS SELECT generate_series(1, 3000) AS id;
		CREATE TABLE dropped WITH (iceberg) AS TABLE t`)
	reader.load("dropped")
	for _, change := range []string{"DROP TABLE dropped", "DELETE FROM t WHERE id = 1", "VACUUM FULL t"} {
		servertest.Exec(t, conn, change)
		reader.load("t")
	}
	if files := reader.stored("*/*.parquet"); len(files) != 3 {
		t.Fatalf("leases hold %v", files)
	}
	expectFailure(t, conn, "SET winnow.iceberg_lease = 0", "55P02")
	servertest.Exec(t, conn, "ALTER SYSTEM SET winnow.iceberg_lease = 0")
	servertest.Await(t, "only the table's own file is left", func() bool {
		return len(reader.stored("*")) == 1 && len(reader.stored("*/*.parquet")) == 1 && len(reader.stored("*/iceberg/*")) == 0
	})
	servertest.Exec(t, conn, "ALTER SYSTEM RESET winnow.iceberg_lease")
	reader.agree(conn, "t")
}

func TestIcebergWritesOnlyWhatHasChanged(t *testing.T) {
	t.Parallel()
	reader, conn := startPublishing(t, engine.Config{}, `CREATE TABLE t WITH (iceberg, partition_by = 'part') AS SELECT i AS id, i % 200 AS part FROM generate_series(1, 2000) i`)
	servertest.Exec(t, conn, "VACUUM ANALYZE t")
	first, files := reader.load("t"), reader.stored("*/iceberg/*")
	if len(reader.manifests(first)) < 2 {
		t.Fatal("the table needs more files to have several manifests")
	}
	added := func(change string) (endings []string) {
		servertest.Exec(t, conn, change)
		reader.agree(conn, "t")
		before := files
		files = reader.stored("*/iceberg/*")
		for _, name := range files {
			if _, ending, _ := strings.Cut(filepath.Base(name), "."); !slices.Contains(before, name) {
				endings = append(endings, ending)
			}
		}
		slices.Sort(endings)
		return endings
	}
	reader.server.Restart()
	conn = servertest.Connect(t, reader.server.DSN())
	for _, step := range [][2]string{
		{"SELECT", "[]"},
		{"INSERT INTO t VALUES (0, 0)", "[list.avro manifest.avro metadata.json rows.parquet stats.puffin]"},
		{"SELECT", "[]"},
		{"DELETE FROM t WHERE id = 1", "[deleted.parquet list.avro manifest.avro metadata.json stats.puffin]"},
	} {
		if got := fmt.Sprint(added(step[0])); got != step[1] {
			t.Errorf("after %s a load wrote %s, want %s", step[0], got, step[1])
		}
	}
	if history := reader.load("t").Metadata.Snapshots; len(history) != 3 || history[0].ID != *first.Metadata.CurrentSnapshotID {
		t.Errorf("the snapshots are %+v", history)
	}
	// One that is lost while the server is down must not be given out again.
	reader.server.Stop()
	reader.must(os.Remove(reader.stored("*/iceberg/*.deleted.parquet")[0]))
	reader.server.Restart()
	reader.agree(servertest.Connect(t, reader.server.DSN()), "t")
}

func TestIcebergRefusesWhatItCannotHold(t *testing.T) {
	t.Parallel()
	reader, conn := startPublishing(t, engine.Config{}, `CREATE TABLE t (id int, n numeric(30,2), d date, at timestamptz, clock time, grid int[], days date[]) WITH (iceberg)`)
	for column, values := range map[string][]string{
		"n": {"NaN"}, "d": {"-infinity"}, "at": {"infinity", "294276-01-01"}, "clock": {"24:00"}, "grid": {"{{1},{2}}", "[0:0]={1}"}, "days": {"{NULL,infinity}"},
	} {
		for _, value := range values {
			servertest.Exec(t, conn, fmt.Sprintf("INSERT INTO t (id, %s) VALUES (1, NULL), (2, '%s')", column, value))
			refusal := fmt.Sprintf(`column \"%s\" of table \"t\" has`, column)
			reader.expect("GET", "namespaces/public/tables/t", 400, refusal)
			servertest.Exec(t, conn, "VACUUM t")
			reader.expect("GET", "namespaces/public/tables/t", 400, refusal)
			servertest.Exec(t, conn, "DELETE FROM t WHERE id = 2")
			reader.agree(conn, "t")
		}
	}
	servertest.Exec(t, conn, "ALTER TABLE t ADD until date DEFAULT 'infinity'")
	reader.expect("GET", "namespaces/public/tables/t", 400, "has the value infinity")
	servertest.Exec(t, conn, `ALTER TABLE t DROP until, ADD "grid.element" int`)
	reader.expect("GET", "namespaces/public/tables/t", 400, "has the name that Iceberg gives the elements")
}

func TestIcebergHasOurDistinctCounts(t *testing.T) {
	t.Parallel()
	reader, conn := startPublishing(t, engine.Config{}, `CREATE TABLE t WITH (iceberg) AS
		SELECT i AS id, (i % 3)::text::char(4) AS code, (i % 50 / 4.0)::numeric(6,2) AS price, NULL::date AS never FROM generate_series(1, 20000) i`)
	for _, change := range []string{"SELECT", "INSERT INTO t VALUES (0, 'new', 1)", "DELETE FROM t WHERE id > 40", "TRUNCATE t"} {
		servertest.Exec(t, conn, change)
		servertest.Exec(t, conn, "ANALYZE t")
		m := reader.load("t").Metadata
		file, err := os.Open(strings.TrimPrefix(m.Statistics[0].Path, "file://"))
		reader.must(err)
		blobs, err := puffin.NewReader(file)
		reader.must(err)
		for i, field := range m.Schemas[0].Fields {
			ours := servertest.Exec(t, conn, fmt.Sprintf("SELECT coalesce(max(distinct_count), 0), (SELECT count(DISTINCT %s) FROM t) FROM winnow.column_stats WHERE column_name = '%[1]s'", field.Name))[0]
			blob, err := blobs.ReadBlob(i)
			reader.must(err)
			sketch, err := iceberg.ParseTheta(blob.Data)
			reader.must(err)
			var exact float64
			_, err = fmt.Sscan(ours[1], &exact)
			reader.must(err)
			if given := m.Statistics[0].Blobs[i].Properties["ndv"]; given != ours[0] || sketch.Estimate < 0.9*exact || sketch.Estimate > 1.1*exact {
				t.Errorf("after %s, %s is given %s values and a sketch of %.0f; our count and the true one are %v", change, field.Name, given, sketch.Estimate, ours)
			}
		}
		reader.must(file.Close())
	}
}

func TestIcebergShowsARoleWhatItMayRead(t *testing.T) {
	t.Parallel()
	admin, conn := startPublishing(t, engine.Config{}, `CREATE ROLE ann LOGIN PASSWORD 'a+b'; CREATE SCHEMA s;
		CREATE TABLE s.t (a int) WITH (iceberg); CREATE TABLE s.private (a int); GRANT SELECT ON s.private TO ann`)
	servertest.Exec(t, conn, "CREATE DATABASE other")
	ann := admin.as("ann", "a+b")
	_, absent := ann.ask("GET", "namespaces/s/tables/none", "")
	seesNothing := func() {
		t.Helper()
		ann.expect("GET", "namespaces", 200, `{"namespaces":[]}`)
		ann.expect("GET", "namespaces/s", 404, "NoSuchNamespace")
		ann.expect("GET", "namespaces/s/tables", 404, "NoSuchNamespace")
		ann.expect("HEAD", "namespaces/s/tables/t", 404, "")
		ann.expect("GET", "namespaces/s/tables/t", 404, strings.Replace(absent, "none", "t", 1))
	}
	for _, change := range []string{"GRANT SELECT ON s.t TO ann", "REVOKE SELECT ON s.t FROM ann; GRANT USAGE ON SCHEMA s TO ann; GRANT SELECT (a) ON s.t TO ann"} {
		servertest.Exec(t, conn, change)
		seesNothing()
	}
	servertest.Exec(t, conn, "GRANT SELECT ON s.t TO ann")
	ann.expect("GET", "db-postgres/namespaces/s/tables", 200, `{"identifiers":[{"namespace":["s"],"name":"t"}]}`)
	ann.expect("HEAD", "namespaces/s/tables/t", 204, "")
	ann.expect("GET", "namespaces/s/tables/t", 200, "metadata-location")
	ann.expect("GET", "namespaces/s/tables/private", 404, "NoSuchTable")
	ann.expect("GET", "config?warehouse=other", 200, `"prefix":"db-other"`)
	ann.expect("GET", "db-other/namespaces/s/tables/t", 404, "NoSuchTable")
	ann.expect("GET", "config", 200, `"endpoints":["GET `)
	for _, write := range [][2]string{{"POST", "namespaces"}, {"POST", "namespaces/s/tables/t"}, {"DELETE", "namespaces/s/tables/t"}, {"POST", "tables/rename"}} {
		admin.expect(write[0], write[1], 403, "read-only")
	}
	servertest.Exec(t, conn, "ALTER TABLE s.t RESET (iceberg)")
	seesNothing()
	servertest.Exec(t, conn, "ALTER TABLE s.t SET (iceberg = true); REVOKE CONNECT ON DATABASE postgres FROM PUBLIC")
	for _, path := range []string{"config", "namespaces", "namespaces/s/tables/t", "config?warehouse=none"} {
		ann.expect("GET", path, 404, "NoSuchWarehouse")
	}
}

func TestIcebergTokens(t *testing.T) {
	t.Parallel()
	var stranger atomic.Bool
	server := servertest.StartOn(t, engine.Config{}, servertest.Network{HTTP: true, Config: pgwire.Config{IsTrusted: func(net.Conn) bool { return !stranger.Load() }}})
	conn, nobody := servertest.Connect(t, server.DSN()), lakeReader{t: t, server: server}
	servertest.Exec(t, conn, "CREATE ROLE ann LOGIN PASSWORD 'a+b'; CREATE ROLE closed PASSWORD 'x'")
	exchange := func(token string) url.Values {
		return url.Values{"grant_type": {"urn:ietf:params:oauth:grant-type:token-exchange"}, "subject_token": {token}}
	}
	basic := func(credential string) string {
		return "Basic " + base64.StdEncoding.EncodeToString([]byte(credential))
	}
	ann, acting := nobody.as("ann", "a+b"), exchange("someone")
	acting.Set("actor_token", ann.token)
	for name, refused := range map[string]lakeReader{
		"none": nobody, "wrong": nobody.as("ann", "b"), "empty": nobody.as("ann", ""), "unknown": nobody.as("bob", "a+b"), "closed": nobody.as("closed", "x"),
		"exchanged": ann.granted(exchange("made up")), "acting": ann.granted(acting), "long": nobody.as("postgres", strings.Repeat("x", 20_000)),
		"basic": nobody.granted(exchange(ann.token), "Authorization", basic("ann:b")),
	} {
		if refused.token != "" {
			t.Errorf("%s got a token", name)
		}
	}
	for _, path := range []string{"config", "namespaces", "namespaces/public/tables/t", "nothing"} {
		nobody.expect("GET", path, 401, "NotAuthorized")
	}
	ann.granted(exchange(ann.token)).expect("GET", "config", 200, "")
	nobody.granted(exchange("expired"), "Authorization", basic("ann:a+b")).expect("GET", "config", 200, "")
	nobody.granted(url.Values{"grant_type": {"client_credentials"}}, "Authorization", basic("ann:a%2Bb")).expect("GET", "config", 200, "")

	trusted := nobody.as("postgres", "")
	stranger.Store(true)
	trusted.expect("GET", "config", 401, "")
	ann.expect("GET", "config", 200, "")
	stranger.Store(false)
	trusted.expect("GET", "config", 200, "")

	for _, change := range []string{"ALTER ROLE ann NOLOGIN", "ALTER ROLE ann VALID UNTIL '2001-01-01'", "ALTER ROLE ann PASSWORD 'new'", "ALTER ROLE ann PASSWORD NULL", "DROP ROLE ann; CREATE ROLE ann"} {
		ann = nobody.as("ann", "a+b")
		ann.expect("GET", "config", 200, "")
		servertest.Exec(t, conn, change)
		if ann.expect("GET", "config", 401, ""); ann.granted(exchange(ann.token)).token != "" {
			t.Errorf("a token was exchanged after %s", change)
		}
		servertest.Exec(t, conn, "ALTER ROLE ann LOGIN PASSWORD 'a+b' VALID UNTIL 'infinity'")
	}

	remote := lakeReader{t: t, server: servertest.StartOn(t, engine.Config{Password: "first"}, servertest.Network{HTTP: true, Remote: true})}
	remote.expect("POST", "oauth/tokens", 403, "must use TLS")
}
