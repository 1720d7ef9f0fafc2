package storage_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/parquet-go/parquet-go"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

type idRow struct {
	ID int64 `parquet:"id,plain"`
}

// put writes a file in place. Files of as many rows have the same size.
func (l *lake) put(name string, ids ...int64) {
	rows := make([]idRow, len(ids))
	for i, id := range ids {
		rows[i].ID = id
	}
	l.must(parquet.WriteFile(l.path(name), rows))
}

// settle waits until the times of what has been written can be relied on, so that the next query takes the short way.
func settle() { time.Sleep(40 * time.Millisecond) }

func TestAQuerySeesTheFolderAsItIs(t *testing.T) {
	const problems = "SELECT path, problem FROM winnow.validate_locations('public.f')"
	l := newLake(t)
	l.put("f/k=1/a.parquet", 1)
	l.put("f/k=2/a.parquet", 2)
	l.put("f/k=3/a.parquet", 3)
	settle()
	l.create("f", "")
	l.exec("ANALYZE f; PREPARE totals AS SELECT count(*), count(id), min(id), max(id) FROM f")
	l.expect("EXECUTE totals", "[[3 3 1 3]]")

	l.put("f/k=1/a.parquet", 10, 20)
	l.put("f/k=3/b.parquet", 30)
	l.put("f/k=4/a.parquet", 40)
	l.must(os.RemoveAll(l.path("f/k=2")))
	for range 2 {
		l.expect(problems, "[[@/f/k=1/a.parquet changed] [@/f/k=2/a.parquet missing] [@/f/k=3/b.parquet unlisted] [@/f/k=4/a.parquet unlisted]]")
	}
	l.expect("BEGIN READ ONLY; SELECT k FROM f WHERE id = 20 AND k < 3", "[[1]]")
	l.expect(problems, "[[@/f/k=3/b.parquet unlisted] [@/f/k=4/a.parquet unlisted]]")
	l.expect("EXECUTE totals", "[[5 5 3 40]]")
	l.exec("COMMIT")
	l.restart()
	l.expect(problems, "[]")

	// A query does not look into the partitions that it rules out.
	l.must(os.WriteFile(l.path("f/k=4/half.parquet"), []byte("PAR1 and no more"), 0o600))
	l.expect("SELECT sum(id) FROM f WHERE k = 3", "[[33]]")
	l.refuse("SELECT sum(id) FROM f WHERE k >= 3", "XX001", "half.parquet")
	l.put("f/k=4/half.parquet", 1)
	l.put("f/k=3/k=4/a.parquet", 1)
	l.expect("SELECT sum(id) FROM f WHERE k = 4", "[[41]]")
	l.refuse("TABLE f", "42P16", "different values")
	l.must(os.RemoveAll(l.path("f")))
	l.refuse("TABLE f", "58P01", "/f")
	l.put("f/k=9/a.parquet", 9)
	l.expect("TABLE f", "[[9 9]]")
}

func TestARewriteThatKeepsSizeAndTimeIsSeen(t *testing.T) {
	l, then := newLake(t), time.Unix(1_700_000_000, 0)
	rewrite := func(id int64) {
		l.put("f/a.parquet", id)
		l.must(os.Chtimes(l.path("f/a.parquet"), then, then))
	}
	rewrite(0)
	l.create("f", "")
	l.exec("CREATE FOREIGN TABLE one () SERVER parquet OPTIONS (path '@/f/a.parquet')")
	l.exec("CREATE FOREIGN TABLE manual () SERVER parquet OPTIONS (path '@/f', refresh 'manual')")
	for id := range int64(12) {
		if rewrite(id); id%4 == 0 {
			settle()
		}
		l.exec("ANALYZE manual")
		for _, table := range []string{"f", "one", "manual"} {
			l.expect(fmt.Sprintf("SELECT id FROM %s WHERE id = %d", table, id), fmt.Sprintf("[[%d]]", id))
		}
	}

	// Statistics outlast a change of mode, and not one of contents.
	const highest = "SELECT max_value FROM winnow.column_stats WHERE table_name = 'f'"
	l.exec("ANALYZE f")
	l.must(os.Chmod(l.path("f/a.parquet"), 0o400))
	l.expect("TABLE f; "+highest, "[[11]]")
	l.must(os.Chmod(l.path("f/a.parquet"), 0o600))
	rewrite(99)
	l.expect("TABLE f; ANALYZE f; "+highest, "[[99]]")
}

func TestRandomChangesToATree(t *testing.T) {
	l, random, model := newLake(t), rand.New(rand.NewPCG(14, 14)), map[[3]int]int64{}
	name := func(at [3]int) string { return fmt.Sprintf("f/a=%d/b=%d/%d.parquet", at[0], at[1], at[2]) }
	l.put(name([3]int{}), 0)
	l.must(os.WriteFile(l.path("f/README"), nil, 0o600))
	l.create("f", "")
	for step := range 150 {
		switch at := [3]int{random.IntN(4), random.IntN(3), random.IntN(2)}; random.IntN(8) {
		case 0:
			l.must(os.RemoveAll(filepath.Dir(l.path(name(at)))))
			delete(model, [3]int{at[0], at[1], 0})
			delete(model, [3]int{at[0], at[1], 1})
		case 1:
			l.must(os.RemoveAll(l.path(name(at))))
			delete(model, at)
		case 2:
			settle()
		default:
			model[at] = random.Int64N(1000)
			l.put(name(at), model[at])
		}
		if step%50 == 49 {
			l.restart()
		}
		a, b, least := random.IntN(4), random.IntN(3), random.Int64N(1000)
		c := []struct {
			where string
			test  func(at [3]int) bool
		}{
			{fmt.Sprint("a = ", a), func(at [3]int) bool { return at[0] == a }},
			{fmt.Sprint("b <> ", b), func(at [3]int) bool { return at[1] != b }},
			{fmt.Sprint("(a < ", a, " OR b = ", b, ")"), func(at [3]int) bool { return at[0] < a || at[1] == b }},
			{fmt.Sprint("a + b = ", a), func(at [3]int) bool { return at[0]+at[1] == a }},
			{fmt.Sprint("a IN (SELECT g FROM generate_series(", a, ", 2) g)"), func(at [3]int) bool { return at[0] >= a && at[0] <= 2 }},
		}[random.IntN(5)]
		var sum int64
		for at, id := range model {
			if c.test(at) && id >= least {
				sum += id
			}
		}
		l.expect(fmt.Sprint("SELECT coalesce(sum(id), 0) FROM f WHERE ", c.where, " AND id >= ", least), fmt.Sprintf("[[%d]]", sum))
	}
}

func TestConcurrentQueriesEachSeeWhatCameBefore(t *testing.T) {
	l := newLake(t)
	l.put("f/k=0/0.parquet", 1)
	l.create("f", "")
	var writers sync.WaitGroup
	for k := 1; k <= 4; k++ {
		conn := servertest.Connect(t, l.server.DSN())
		writers.Go(func() {
			for n := 1; n <= 15; n++ {
				l.put(fmt.Sprintf("f/k=%d/.hidden", k), 1)
				l.must(os.Rename(l.path(fmt.Sprintf("f/k=%d/.hidden", k)), l.path(fmt.Sprintf("f/k=%d/%d.parquet", k, n))))
				servertest.Expect(t, conn, fmt.Sprint("SELECT sum(id) FROM f WHERE k = ", k), fmt.Sprintf("[[%d]]", n))
				servertest.Expect(t, conn, "SELECT (SELECT sum(id) FROM f) - (SELECT count(*) FROM f)", "[[0]]")
			}
		})
	}
	writers.Wait()
	l.expect("SELECT count(*) FROM f", "[[61]]")
}

func TestAQueryNeedsNoRoomForTheIndex(t *testing.T) {
	l := newLake(t)
	l.put("f/a.parquet", 1)
	l.create("f", "")
	folder := filepath.Join(l.server.Dir(), "tables", strings.Trim(l.exec("SELECT 'f'::regclass::oid"), "[]"))
	l.must(errors.Join(os.RemoveAll(folder), os.WriteFile(folder, nil, 0o600)))
	l.put("f/b.parquet", 2)
	l.expect("SELECT sum(id) FROM f", "[[3]]")
}

func TestNoParquetIsLeftOutWithoutAWord(t *testing.T) {
	l := newLake(t)
	for _, name := range []string{"a.parquet", "b.parquet.gzip", "c.PARQUET.snappy", "000000_0.gz", "2024.05.01", "d.bin"} {
		l.put("f/"+name, 1)
	}
	l.must(os.WriteFile(l.path("f/notes.txt"), []byte("PAR"), 0o600))
	l.expectNotice("CREATE FOREIGN TABLE f () SERVER parquet OPTIONS (path '@/f')", "")
	for _, name := range []string{"a.parquet.bak", "a.parquet.1", "a.parquet~", "e.inprogress"} {
		l.put("f/"+name, 100)
		l.expect("SELECT sum(id) FROM f", "[[6]]")
		l.expectNotice("TABLE f", name+`" is left out`)
		l.must(os.Remove(l.path("f/" + name)))
	}
	l.put("f/notes.txt", 1)
	l.expect("SELECT sum(id) FROM f", "[[7]]")
	l.must(os.WriteFile(l.path("f/whole.parquet.gz"), []byte("\x1f\x8b\x08\x00"), 0o600))
	l.refuse("TABLE f", "0A000", "whole.parquet.gz")
}

func TestTablesWithALogAreRefusedByName(t *testing.T) {
	l := newLake(t)
	for format, log := range map[string]string{"Delta": "_delta_log/0.json", "Hudi": ".hoodie/hoodie.properties", "Iceberg": "metadata/v1.metadata.json"} {
		l.put(format+"/t/data/k=1/a.parquet", 1)
		l.exec(fmt.Sprintf("CREATE FOREIGN TABLE %s () SERVER parquet OPTIONS (path '@/%[1]s/t')", format))
		l.must(os.WriteFile(l.path(format+"/t/"+log), []byte("{}"), 0o600))
		l.refuse("SELECT * FROM "+format+" WHERE k = 1", "0A000", format)
		for _, path := range []string{"", "/t", "/t/data", "/t/data/k=1"} {
			l.refuse(fmt.Sprintf("CREATE FOREIGN TABLE g () SERVER parquet OPTIONS (path '@/%s%s')", format, path), "0A000", " "+format)
		}
		l.expect(fmt.Sprintf("CREATE FOREIGN TABLE one_%s () SERVER parquet OPTIONS (path '@/%[1]s/t/data/k=1/a.parquet'); TABLE one_%[1]s", format), "[[1]]")
	}
}

func TestALaterFileIsNeverRounded(t *testing.T) {
	l := newLake(t)
	for i, c := range []struct{ first, fits, shown, finer, wider string }{
		{"1.25::numeric(10,2)", "1.230::numeric(10,3)", "1.23", "1.239::numeric(10,3)", "numeric"},
		{"1.25::numeric(10,2)", "0.1::float8", "0.10", "0.125::float8", "float8"},
		{"1.25::numeric(10,2)", "'2.5'", "2.50", "'2.555'", "text"},
		{"1", "12::int8", "12", "12.5::numeric(3,1)", "numeric"},
		{"0.5::float4", "0.1::float4::float8", "0.1", "0.123456789::float8", "float8"},
		{"0.5::float4", "16777216", "1.6777216e+07", "16777217", "float8"},
		{"0.5::float8", "9007199254740992", "9.007199254740992e+15", "9007199254740993", "numeric"},
		{"0.5::float8", "0.1::numeric(30,20)", "0.1", "0.10000000000000000001::numeric(30,20)", "numeric"},
		{"date '2024-05-01'", "timestamp '2024-05-02'", "2024-05-02", "timestamp '2024-05-02 23:59'", "timestamp"},
		{"date '2024-05-01'", "timestamptz '2024-05-02Z'", "2024-05-02", "timestamptz '2024-05-02 00:00+02'", "timestamptz"},
		{"timestamp(0) '2024-05-01'", "date '2024-05-02'", "2024-05-02 00:00:00", "timestamp '2024-05-02 10:00:00.5'", "timestamp"},
		{"timestamp '2024-05-01'", "'2024-05-02 10:00'", "2024-05-02 10:00:00", "'2024-05-02 10:00+02'", "timestamptz"},
		{"time(0) '10:00'", "time '11:00'", "11:00:00", "time '11:00:00.5'", "time"},
		{"'a'::varchar(2)", "'b '", "b ", "'b  '", "text"},
	} {
		table := fmt.Sprint("t", i)
		l.export(table+"/k=1/a.parquet", "SELECT "+c.first+" AS v")
		l.create(table, "")
		l.export(table+"/k=2/a.parquet", "SELECT "+c.fits+" AS v")
		l.export(table+"/k=3/a.parquet", "SELECT "+c.finer+" AS v")
		l.exec("ALTER FOREIGN TABLE " + table + " ADD other int")
		l.expect("SELECT v FROM "+table+" WHERE k = 2", "[["+c.shown+"]]")
		for _, query := range []string{"SELECT v FROM ", "SELECT max(v) FROM "} {
			if _, err := servertest.Query(l.conn, query+table); !strings.HasPrefix(servertest.SQLState(err), "22") {
				t.Errorf("%s after %s: got %v", c.finer, c.first, err)
			}
		}
		l.exec("ALTER FOREIGN TABLE " + table + " ALTER v TYPE " + c.wider)
		l.expect("SELECT v = "+c.finer+" FROM "+table+" WHERE k = 3", "[[t]]")
	}

	// A type that is declared coarser than the files are is meant to round, and one that is not is not.
	l.expectNotice("CREATE FOREIGN TABLE coarse (v numeric(4,1)) SERVER parquet OPTIONS (path '@/t0')", "will be rounded")
	l.expect("TABLE coarse", "[[1.3] [1.2] [1.2]]")
	l.export("f/day=2024-05-01/a.parquet", "SELECT 1.25::numeric(4,2) AS v")
	l.create("f", "v numeric(10,2), day date")
	l.export("f/day=2024-05-02/a.parquet", "SELECT 1.255::numeric(4,3) AS v")
	l.refuse("TABLE f", "22000", "rounded")
	l.export("f/day=2024-05-01 10%3A00/a.parquet", "SELECT 1 AS v")
	l.refuse("SELECT count(*) FROM f WHERE day = '2024-05-01'", "22000", "rounded")
}

func TestAViewHidesThePathsOfItsFiles(t *testing.T) {
	l := newLake(t)
	l.export("t/k=open/a.parquet", "SELECT 1 AS v")
	l.create("t", "")
	l.exec("CREATE ROLE reader; CREATE VIEW v WITH (security_barrier) AS SELECT * FROM t WHERE v < 9; " +
		"CREATE VIEW w AS SELECT * FROM read_parquet('" + l.path("t") + "') WHERE v < 9; GRANT SELECT ON v, w TO reader")
	l.export("t/k=secret/a.parquet.bak", "SELECT 10 AS v")
	l.exec("SET ROLE reader")
	l.expectNotice("TABLE v", "")
	l.exec("RESET ROLE; CREATE VIEW plain AS TABLE t; GRANT SELECT ON plain TO reader; SET ROLE reader")
	l.refuse("SELECT * FROM plain WHERE 1 / (v - 1) > 0", "22012", "division by zero")
	for _, spoil := range []func(){
		func() { l.exec("RESET ROLE"); l.export("t/k=secret/b.parquet", "SELECT 5.5 AS v") },
		func() { l.must(os.WriteFile(l.path("t/k=secret/b.parquet"), []byte("damaged"), 0o600)) },
	} {
		spoil()
		for _, role := range []string{"postgres", "reader"} {
			l.exec("SET ROLE " + role)
			for _, query := range []string{"TABLE v", "TABLE w"} {
				_, err := servertest.Query(l.conn, query)
				failure, failed := errors.AsType[*pgconn.PgError](err)
				if !failed || strings.Contains(failure.Message+failure.Detail+failure.Where, "secret") != (role == "postgres") {
					t.Errorf("%s as %s: %#v", query, role, err)
				}
			}
		}
	}
}
