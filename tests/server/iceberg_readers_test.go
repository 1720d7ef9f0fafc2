package server_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	icebergo "github.com/apache/iceberg-go"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/pgwire"
)

// anotherServer returns a connection to one that may read the published files, and what attaches a table there under its own name.
func (r lakeReader) anotherServer() (*pgconn.PgConn, func(table string)) {
	conn := servertest.Connect(r.t, servertest.StartWith(r.t, engine.Config{AllowedPaths: []string{r.server.Dir()}}).DSN())
	return conn, func(table string) {
		servertest.Exec(r.t, conn, fmt.Sprintf("DROP FOREIGN TABLE IF EXISTS %s; CREATE FOREIGN TABLE %[1]s () SERVER iceberg OPTIONS (path '%s')",
			table, strings.TrimPrefix(r.load(table).Location, "file://")))
	}
}

func TestIcebergPartitionsByPeriods(t *testing.T) {
	t.Parallel()
	reader, conn := startPublishing(t, engine.Config{}, `CREATE TABLE source AS SELECT at AS z, at::timestamp(6) AS ts, at::date AS d, 0 AS ts_day, 1::numeric(9) AS whole
		FROM unnest('{1969-12-31 23:59:59.999999, 1970-01-01, 2024-02-29 23:30, 0001-01-01 00:00 BC, NULL}'::timestamptz[]) at;
		SET timezone = 'Asia/Kathmandu'`)
	for key, want := range map[string]string{
		"date_trunc('month', z)":                           "z_month",
		"date_trunc('YEARS', d)":                           "d_year",
		"date_trunc('minute', z, 'UTC')":                   "z_hour",
		"date_trunc('hour', d::timestamp)":                 "d_day",
		"date_trunc('month', ts)::date":                    "ts_month",
		"(z AT TIME ZONE 'UTC')::date":                     "z_day",
		"date_trunc('year', ts)), (date(ts)), (z::date":    "ts_day_ z_day",
		"date_trunc('day', z, 'Asia/Tokyo')), (whole":      "",
		"date_trunc('week', d)), (ts::timestamp(0)::date":  "",
		"ts::timestamptz), ((z + interval '1 hour')::date": "",
	} {
		servertest.Exec(t, conn, fmt.Sprintf("DROP TABLE IF EXISTS t; CREATE TABLE t WITH (iceberg, partition_by = $$(%s)$$) AS TABLE source", key))
		table := reader.load("t")
		var names []string
		for _, field := range table.Metadata.PartitionSpecs[0].Fields {
			names = append(names, field.Name)
		}
		if strings.Join(names, " ") != want {
			t.Errorf("(%s) gives the partition fields %v, want %q", key, names, want)
		}
		for _, manifest := range reader.manifests(table) {
			entries, err := icebergo.ReadManifest(manifest, reader.open(manifest.FilePath()), true)
			reader.must(err)
			for _, entry := range entries {
				reader.expectPartition(table, entry.DataFile())
			}
		}
	}
}

// expectPartition holds a file's partition against the library's transforms of its bounds.
func (r lakeReader) expectPartition(table loadedTable, f icebergo.DataFile) {
	r.t.Helper()
	for _, field := range table.Metadata.PartitionSpecs[0].Fields {
		transform, err := icebergo.ParseTransform(string(field.Transform))
		r.must(err)
		for _, bound := range [][]byte{f.LowerBoundValues()[int(field.SourceID)], f.UpperBoundValues()[int(field.SourceID)]} {
			want, source := "<nil>", icebergo.PrimitiveTypes.Timestamp
			if len(bound) == 4 {
				source = icebergo.PrimitiveTypes.Date
			}
			if bound != nil {
				value, err := icebergo.LiteralFromBytes(source, bound)
				r.must(err)
				want = fmt.Sprint(transform.Apply(icebergo.Optional[icebergo.Literal]{Val: value, Valid: true}).Val.Any())
			}
			if got := fmt.Sprint(f.Partition()[int(field.ID)]); got != want {
				r.t.Errorf("a file has the %s %s, and a value in %s", field.Name, got, want)
			}
		}
	}
}

func TestIcebergManifestsPruneByPeriod(t *testing.T) {
	t.Parallel()
	reader, conn := startPublishing(t, engine.Config{}, `CREATE TABLE t WITH (iceberg, partition_by = '(at::date)') AS
		SELECT timestamptz '2024-01-01 12:00' + i * interval '1 day' AS at FROM generate_series(0, 199) i`)
	servertest.Exec(t, conn, "VACUUM t")
	other, attach := reader.anotherServer()
	attach("t")
	plan := fmt.Sprint(servertest.Exec(t, other, "EXPLAIN ANALYZE SELECT at FROM t WHERE at < '2024-01-02'"))
	if manifests := len(reader.manifests(reader.load("t"))); manifests < 2 || !strings.Contains(plan, fmt.Sprintf("manifests 1/%d,", manifests)) {
		t.Errorf("with %d manifests, the plan is %s", manifests, plan)
	}
}

func TestIcebergIsTheSameToAnotherWinnow(t *testing.T) {
	t.Parallel()
	reader, conn := startPublishing(t, engine.Config{Dir: filepath.Join(t.TempDir(), "a #?")}, `CREATE TYPE mood AS ENUM ('sad', 'glad'); SET IntervalStyle = iso_8601;
		CREATE MATERIALIZED VIEW t WITH (iceberg, page_rows = 128) AS SELECT i, i::oid AS o, ARRAY[i::oid] AS os, i * interval '1 h' AS span, ARRAY[i * interval '1 d'] AS spans,
			(enum_range(NULL::mood))[i / 1000] AS m, (i / 100)::text::char(4) AS code, i / 8.0 AS n, jsonb_build_object('i', i) AS doc FROM generate_series(1, 3000) i`)
	if location := reader.load("t").Location; strings.HasPrefix(location, "file:") {
		t.Errorf("readers would cut %s short", location)
	}
	other, attach := reader.anotherServer()
	attach("t")
	const published = "(SELECT i, o::int8, os::text::int8[], span::text, spans::text[], m::text, code::text, n::text, doc::text FROM t)"
	for _, condition := range []string{"true", "o = 7", "span = 'PT9H'", "span > 'PT5'", "m < 'h'", "code > '3'", "n >= '99'", `doc = '{"i": 5}'`} {
		query := "SELECT count(*), md5(string_agg(t::text, '' ORDER BY i)) FROM %s t WHERE %s"
		servertest.Expect(t, other, fmt.Sprintf(query, "t", condition), fmt.Sprint(servertest.Exec(t, conn, fmt.Sprintf(query, published, condition))))
	}
	servertest.Exec(t, conn, "REFRESH MATERIALIZED VIEW t WITH NO DATA")
	reader.expect("GET", "namespaces/public/tables/t", 400, "has not been populated")
}

func TestIcebergServesOtherMachinesOverTLS(t *testing.T) {
	t.Parallel()
	certificate, err := pgwire.LoadTLS(selfSigned(t))
	if err != nil {
		t.Fatal(err)
	}
	network := servertest.Network{Config: pgwire.Config{TLS: certificate, AllowPlaintext: true}, Remote: true, HTTP: true}
	server := servertest.StartOn(t, engine.Config{Password: "first"}, network)
	servertest.Exec(t, servertest.Connect(t, server.DSN()+" password=first"), "CREATE TABLE t (a int) WITH (iceberg)")
	encrypted := lakeReader{t: t, server: server, tls: &tls.Config{RootCAs: x509.NewCertPool()}}
	encrypted.tls.RootCAs.AddCert(certificate.Config().Certificates[0].Leaf)
	encrypted.as("postgres", "").expect("GET", "namespaces/public/tables/t", 401, "")

	encrypted = encrypted.as("postgres", "first")
	encrypted.expect("GET", "namespaces/public/tables/t", 200, "metadata-location")
	plain := lakeReader{t: t, server: server, token: encrypted.token}
	plain.expect("GET", "namespaces/public/tables/t", 403, "must use TLS")
	if plain.as("postgres", "first").token != "" {
		t.Error("a password in the clear got a token")
	}
}
