package storage_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/internal/table/check"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func TestWideningRewritesNothing(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, `CREATE TABLE t (n numeric(7,2) PRIMARY KEY, s varchar(5) UNIQUE) WITH (page_rows=100, row_group_rows=500);
		INSERT INTO t SELECT i * 7 % 3001 / 100.0, i FROM generate_series(1, 3000) i; INSERT INTO t VALUES (-1, 'fresh')`)
	const files = "SELECT * FROM winnow.locations ORDER BY path"
	const reads = "SELECT sum(n), min(n), max(s), (SELECT s FROM t WHERE n = 0.07), (SELECT n FROM t WHERE s = '2'), (SELECT count(*) FROM t WHERE n < 1.005) FROM t"
	before, answer := fmt.Sprint(servertest.Exec(t, conn, files)), fmt.Sprint(servertest.Exec(t, conn, reads))
	servertest.Exec(t, conn, "BEGIN; ALTER TABLE t ALTER n TYPE numeric(30,2); ROLLBACK")
	servertest.Exec(t, conn, "ALTER TABLE t ALTER n TYPE numeric(12,2), ALTER s TYPE varchar(9) USING s::varchar(9)")
	servertest.Expect(t, conn, "SELECT sum(row_count), bool_or(stale) FROM winnow.column_stats", "[[6002 f]]")
	for _, change := range []string{"s TYPE text", "n TYPE numeric(30,2)", "n TYPE numeric(50,2)", "n TYPE numeric"} {
		servertest.Exec(t, conn, "ALTER TABLE t ALTER "+change)
		servertest.Expect(t, conn, files, before)
		servertest.Expect(t, conn, reads, answer)
		if _, err := servertest.Query(conn, "INSERT INTO t VALUES (0.07)"); servertest.SQLState(err) != "23505" {
			t.Errorf("after %s a duplicate gave %v", change, err)
		}
	}
	servertest.Exec(t, conn, "INSERT INTO t VALUES (1e40, 'much longer')")
	server.Restart()
	conn = servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "VACUUM FULL t")
	servertest.Expect(t, conn, "DELETE FROM t WHERE n = 1e40 RETURNING s", "[[much longer]]")
	servertest.Expect(t, conn, reads, answer)
}

func TestDatabaseSharesTheFilesOfItsTemplate(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE DATABASE model")
	model := servertest.Connect(t, server.DSN()+" dbname=model")
	servertest.Exec(t, model, `CREATE SCHEMA s; CREATE TYPE s.mood AS ENUM ('low', 'high'); CREATE DOMAIN moods AS s.mood[] CHECK (VALUE <> '{}');
		CREATE TABLE s.t (id serial PRIMARY KEY, m s.mood DEFAULT 'high'::s.mood, ms moods) PARTITION BY LIST ((id % 2));
		CREATE TABLE child (id int REFERENCES s.t ON DELETE CASCADE) PARTITION BY RANGE (id); CREATE TABLE leaf PARTITION OF child DEFAULT;
		CREATE FUNCTION children() RETURNS bigint RETURN (SELECT count(*) FROM leaf);
		CREATE VIEW v AS SELECT 's.t'::regclass AS name, count(*), sum(id), max(m::s.mood) FROM s.t;
		INSERT INTO s.t (ms) SELECT '{low}' FROM generate_series(1, 5000); DELETE FROM s.t WHERE id = 5000; INSERT INTO child VALUES (1), (2)`)
	if err := model.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	servertest.Exec(t, conn, "CREATE DATABASE first TEMPLATE model")
	servertest.Exec(t, conn, "CREATE DATABASE second TEMPLATE first")

	var distinct []os.FileInfo
	names := filesOfTables(t, server.Dir())
	for _, name := range names {
		info, err := os.Stat(filepath.Join(server.Dir(), name))
		if err != nil {
			t.Fatal(err)
		}
		if !slices.ContainsFunc(distinct, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			distinct = append(distinct, info)
		}
	}
	if len(distinct) != 6 || len(names) != 18 {
		t.Errorf("%v are %d files", names, len(distinct))
	}

	first := servertest.Connect(t, server.DSN()+" dbname=first")
	servertest.Exec(t, first, "INSERT INTO s.t DEFAULT VALUES; DELETE FROM s.t WHERE id = 1")
	servertest.Exec(t, first, "VACUUM FULL")
	servertest.Exec(t, conn, "DROP DATABASE model")
	copied := restored(t, conn, io.Discard)
	server.Restart()
	for _, s := range []*servertest.Server{server, copied} {
		const contents = "SELECT *, children(), nextval('s.t_id_seq') FROM v"
		servertest.Expect(t, servertest.Connect(t, s.DSN()+" dbname=first"), contents, "[[s.t 4999 12502500 high 1 5002]]")
		second := servertest.Connect(t, s.DSN()+" dbname=second")
		servertest.Expect(t, second, contents, "[[s.t 4999 12497500 high 2 5001]]")
		servertest.Expect(t, second, "ALTER TYPE s.mood RENAME VALUE 'low' TO 'calm'; SELECT ms FROM s.t WHERE id = 77", "[[{calm}]]")
		s.Stop()
		if report, err := (check.Target{Dir: s.Store().Dir, Metastore: s.Store().Metastore}).Check(t.Context()); err != nil || len(report.Problems)+len(report.Unlisted) > 0 {
			t.Errorf("the check gave %+v, %v", report, err)
		}
	}
}
