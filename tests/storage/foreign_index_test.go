package storage_test

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/table/backup"
	"github.com/winnowdb/winnow/internal/table/check"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

var indexSeeds = flag.Int("index-seeds", 1, "how many histories of indexed foreign files to try")

// expectPlan looks at one line of the plan of a query that has been run.
func (l *lake) expectPlan(query, label, want string) {
	l.Helper()
	var got string
	if found := regexp.MustCompile(label + `: ([^\]]*)`).FindStringSubmatch(l.exec("EXPLAIN ANALYZE " + query)); found != nil {
		got = found[1]
	}
	if got != want {
		l.Errorf("%s: %s is %q, want %q", query, label, got, want)
	}
}

func (l *lake) indexFiles() []string {
	names, err := filepath.Glob(l.server.Dir() + "/tables/*/indexes/*/*")
	l.must(err)
	return names
}

// exportScattered writes ids whose bounds rule nothing out.
func (l *lake) exportScattered(name string, first int) {
	l.export(name, fmt.Sprintf(`SELECT id, 'word' || id AS note, ARRAY['t' || id] AS tags, jsonb_build_object('k' || id, id) AS doc
		FROM (SELECT g * 10 + %d AS id FROM generate_series(0, 399) g) ids`, first))
}

func TestEveryKindOfIndexServesAForeignTable(t *testing.T) {
	l := newLake(t)
	l.exportScattered("f/k=1/a.parquet", 1)
	l.exportScattered("f/k=2/a.parquet", 2)
	l.export("f/k=3/old.parquet", "SELECT 5 AS id")
	l.export("f/k=3/empty.parquet", "SELECT 5 AS id WHERE false")
	l.create("f", "")
	for index, condition := range map[string]string{
		"(id)":                      "id BETWEEN 2002 AND 2003",
		"USING hash (note)":         "note = 'word2002'",
		"USING bloom (id, note)":    "id IN (2002, 2004)",
		"((id + k))":                "id + k = 2004",
		"(upper(note)) WHERE k > 1": "upper(note) = 'WORD2002' AND k > 1",
		"USING gin (tags)":          "tags @> '{t2002}'",
		"USING gin (doc)":           `doc @> '{"k2002": 2002}'`,
		"USING gin (to_tsvector('english', note))": "to_tsvector('english', note) @@ 'word2002'",
	} {
		query := "SELECT id, k FROM f WHERE " + condition
		l.expectNotice("CREATE INDEX i ON f "+index, "")
		l.expect(query, "[[2002 2]]")
		l.expectPlan(query, "Usable Indexes", "i")
		if plan := l.exec("EXPLAIN ANALYZE " + query); !strings.Contains(plan, "index i") || l.figure("Files Read", query) != "1" {
			t.Errorf("the index on %s has skipped nothing: %s", index, plan)
		}
		l.exec("DROP INDEX i")
	}
	l.refuse("CREATE INDEX ON f ((id + random()))", "42P17", "IMMUTABLE")
	l.refuse("CREATE INDEX ON f ((1 / (id - 5)))", "22012", "division")
	l.refuse("CREATE INDEX ON f USING brin (id)", "0A000", "brin")
	l.restart()
	if left := l.indexFiles(); len(left) > 0 {
		t.Errorf("%v are left", left)
	}
}

func TestAForeignIndexFollowsItsFiles(t *testing.T) {
	const query = "SELECT count(*) FROM f WHERE id = 2003"
	l := newLake(t)
	expectCovered := func(usable string, files int) {
		t.Helper()
		l.expectNotice(query, "")
		l.expectPlan(query, "Usable Indexes", usable)
		servertest.Await(t, fmt.Sprint(files, " index files"), func() bool { return len(l.indexFiles()) == files })
	}
	l.exportScattered("f/a.parquet", 1)
	l.exportScattered("f/b.parquet", 2)
	l.create("f", "")
	l.exec("CREATE INDEX i ON f (id)")
	for n, build := range []string{"ANALYZE f", "REINDEX TABLE f", "REINDEX INDEX i", "SELECT * FROM winnow.update_locations('*')"} {
		l.exportScattered("f/b.parquet", 3+n)
		expectCovered("i (1 of 2 files)", 2)
		l.exec(build)
		expectCovered("i", 2)
	}
	l.must(os.Remove(l.path("f/a.parquet")))
	l.exportScattered("f/b.parquet", 3)
	l.exec("VACUUM f")
	expectCovered("i", 1)
	l.exec("ALTER FOREIGN TABLE f ALTER id TYPE numeric; ALTER FOREIGN TABLE f ADD more int, ADD less int")
	expectCovered("i", 2)
	l.exec("BEGIN; ALTER FOREIGN TABLE f DROP more; ANALYZE f; ROLLBACK")
	expectCovered("i", 3)
	l.exec("ANALYZE f")
	expectCovered("i", 1)
	l.refuse("ALTER FOREIGN TABLE f ALTER id TYPE json", "42704", "operator class")
	l.expect("SELECT relhasindex, indexdef, pg_relation_size('i') = pg_indexes_size('f'), pg_total_relation_size('f') > 0 FROM pg_class JOIN pg_indexes ON tablename = relname",
		"[[t CREATE INDEX i ON public.f USING btree (id) t t]]")

	// A file whose key fails is read without an index, and keeps nothing else from being done.
	l.exec("BEGIN; CREATE FUNCTION share(numeric) RETURNS numeric IMMUTABLE LANGUAGE sql RETURN 1 / $1; CREATE INDEX shares ON f (share(id)); ANALYZE f; COMMIT")
	l.exportScattered("f/zero.parquet", 0)
	l.expectNotice("ANALYZE f", "division by zero")
	expectCovered("i", 3)
	l.exec("DROP FUNCTION share CASCADE")
	expectCovered("i", 2)

	l.exec("BEGIN; CREATE INDEX ON f (note); ROLLBACK")
	l.restart()
	expectCovered("i", 2)
	copied := t.TempDir()
	_, err := backup.Save(servertest.Context(t), l.conn, copied, io.Discard)
	l.must(err)
	l.server = servertest.StartWith(t, engine.Config{Dir: copied, AllowedPaths: []string{l.dir}})
	l.connect()
	expectCovered("i", 2)

	// Each passes for the other's but for its label.
	l.server.Stop()
	names := l.indexFiles()
	l.must(errors.Join(os.Rename(names[0], names[1]), os.WriteFile(names[0], []byte("damaged"), 0o600)))
	report, err := check.Target{Dir: copied}.Check(t.Context())
	if l.must(err); len(report.Problems) != 1 || report.Loss() || !strings.Contains(report.Problems[0].Text, "REINDEX") {
		t.Errorf("the check has found %+v", report.Problems)
	}
	l.server = servertest.StartWith(t, engine.Config{Dir: copied, AllowedPaths: []string{l.dir}})
	l.connect()
	l.expectNotice(query, "missing or damaged")
	l.expect("SELECT id FROM f WHERE id IN (2000, 2003) ORDER BY 1", "[[2000] [2003]]")
	l.exec("REINDEX SCHEMA public")
	expectCovered("i", 2)
	l.exec("ALTER FOREIGN TABLE f DROP id")
	servertest.Await(t, "no index files", func() bool { return len(l.indexFiles()) == 0 })
}

func TestAnIndexServesAnIcebergTable(t *testing.T) {
	const query = "SELECT id FROM t WHERE id IN (4, 5) ORDER BY 1"
	l := newLake(t)
	table := l.newTheirTable("t", 2, idColumn, cityColumn)
	table.partitionBy(partitionOn(2, iceberg.Identity))
	oslo := table.insert(inCity("Oslo", 1, 4, 5, 9)...)[0]
	table.insert(inCity("Lima", 1, 3, 9)...)
	table.commit()
	table.attach("")
	l.exec("CREATE INDEX i ON t (id); CREATE INDEX ON t USING bloom ((city || id::text))")
	expectServed := func(usable, filesRead, ids string) {
		t.Helper()
		l.expect(query, ids)
		if l.expectPlan(query, "Usable Indexes", usable); l.figure("Files Read", query) != filesRead {
			t.Errorf("with %s: %s", usable, l.exec("EXPLAIN ANALYZE "+query))
		}
	}
	expectServed("i", "1", "[[4] [5]]")
	l.expect("SELECT id FROM t WHERE city || id::text = 'Lima3'", "[[3]]")

	table.add(table.positionDeletes(oslo, 1))
	table.insert(inCity("Lima", 2, 8)...)
	table.commit()
	expectServed("i (2 of 3 files)", "2", "[[5]]")
	l.exec("ANALYZE t")
	l.restart()
	expectServed("i", "1", "[[5]]")

	// A column that is dropped and added again is another one.
	table.evolve(iceField(3, "id", iceberg.Long), cityColumn)
	table.insert(iceRow{3: int64(4), 2: "Oslo"})
	table.commit()
	l.expect(query, "[[4]]")
	l.exec("REINDEX TABLE t")
	if expectServed("i", "1", "[[4]]"); len(l.indexFiles()) != 8 {
		t.Errorf("four files have the indexes %v", l.indexFiles())
	}
}

func TestAForeignIndexOutlastsNoRenamedLabel(t *testing.T) {
	l := newLake(t)
	l.export("f/a.parquet", "SELECT g AS id, CASE g WHEN 7 THEN 'b' WHEN 8 THEN 'c' WHEN 9 THEN 'd' ELSE 'a' END AS e FROM generate_series(1, 999) g")
	l.exec("CREATE TYPE e AS ENUM ('a', 'b', 'c', 'd')")
	l.create("f", "id int, e e")
	l.expect("CREATE INDEX ON f (e); SELECT id FROM f WHERE e = 'b'", "[[7]]")
	l.exec("ALTER TYPE e RENAME VALUE 'b' TO 'x'; ALTER TYPE e RENAME VALUE 'c' TO 'b'; ALTER TYPE e RENAME VALUE 'x' TO 'c'")
	l.expect("SELECT id FROM f WHERE e = 'b'", "[[7]]")
}

type pairRow struct {
	A int64 `parquet:"a,plain"`
	B int64 `parquet:"b,plain"`
}

// All the files have the same size, time and bounds, so that only an index tells them apart.
func TestAForeignIndexChangesNoAnswer(t *testing.T) {
	t.Parallel()
	for seed := range uint64(*indexSeeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { tryIndexedHistory(newLake(t), rand.New(rand.NewPCG(seed, 21))) })
	}
}

func tryIndexedHistory(l *lake, random *rand.Rand) {
	const groupRows, values = 16, 200
	then := time.Unix(1_700_000_000, 0)
	pick := func(among ...string) string { return among[random.IntN(len(among))] }
	anyName := func() string {
		return l.path(pick("one", "two") + pick("/k=1/", "/k=2/") + pick("a.parquet", "b.parquet"))
	}
	write := func(name string) {
		rows := make([]pairRow, 3*groupRows)
		for i := range rows {
			if rows[i] = (pairRow{random.Int64N(values), random.Int64N(values)}); i%groupRows < 2 {
				rows[i].A, rows[i].B = int64(i%2*values), int64(i%2*values)
			}
		}
		l.must(errors.Join(parquet.WriteFile(name, rows, parquet.MaxRowsPerRowGroup(groupRows)), os.Chtimes(name, then, then)))
	}
	swap := func(a, b string) {
		aside := l.path("aside")
		for _, move := range [][2]string{{a, aside}, {b, a}, {aside, b}} {
			if err := os.Rename(move[0], move[1]); !errors.Is(err, os.ErrNotExist) {
				l.must(err)
			}
		}
	}
	for _, name := range []string{"one/k=1/a", "one/k=2/a", "two/k=1/a", "two/k=2/b"} {
		write(l.path(name + ".parquet"))
	}
	tables := []string{"auto", "manual"}
	for _, table := range tables {
		l.exec(fmt.Sprintf(`CREATE FOREIGN TABLE %s (a int8, b int8, k int8) SERVER parquet OPTIONS (path '@/one', refresh '%[1]s');
			CREATE INDEX ON %[1]s (a); CREATE INDEX ON %[1]s USING bloom (b); CREATE INDEX ON %[1]s ((a + k)) WHERE b > 50`, table))
	}
	served := map[string]int{}
	for step := range 40 {
		switch table := pick(tables...); random.IntN(10) {
		case 0, 1:
			write(anyName())
		case 2:
			swap(anyName(), anyName())
		case 3:
			swap(l.path("one"), l.path("two")) // which leaves the files' own stamps as they are
		case 4:
			swap(anyName(), l.path("put away"))
		case 5:
			l.exec("ALTER FOREIGN TABLE " + table + " OPTIONS (SET path '@/" + pick("one", "two") + "')")
		case 6:
			l.exec(pick("", "BEGIN;") + "ALTER FOREIGN TABLE " + table + pick(" ALTER a OPTIONS (ADD column_name '"+pick("a", "b")+"')", " ALTER a TYPE "+pick("int4", "float8", "numeric")) + ";" + pick("COMMIT", "ROLLBACK"))
		default:
			l.exec(pick("ANALYZE ", "REINDEX TABLE ") + table)
		}
		if step == 20 {
			l.restart()
		}
		for _, table := range slices.Repeat(tables, 3) {
			v := random.IntN(values)
			condition := pick("a BETWEEN %d AND %[1]d + 4", "b IN (%d, %[1]d + 1, %[1]d + 2)", "a + k BETWEEN %d AND %[1]d + 9 AND b > 50", "a = %d OR b = %[1]d")
			query := "SELECT * FROM " + table + " WHERE " + fmt.Sprintf(condition, v) + " ORDER BY 1, 2, 3"
			with, err := servertest.Query(l.conn, query)
			if err == nil && strings.Contains(l.exec("EXPLAIN ANALYZE "+query), "index "+table) {
				served[table]++
			}
			without, otherErr := servertest.Query(l.conn, "SET LOCAL winnow.index_pruning = off; "+query)
			if fmt.Sprint(with) != fmt.Sprint(without) || (err == nil) != (otherErr == nil) || err != nil && table == "auto" {
				l.Fatalf("step %d, %s:\n   with %v %v\nwithout %v %v", step, query, with, err, without, otherErr)
			}
		}
	}
	if served["auto"] < 10 || served["manual"] < 10 {
		l.Errorf("indexes have served only %v queries", served)
	}
}
