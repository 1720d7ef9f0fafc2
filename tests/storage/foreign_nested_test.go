package storage_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
)

type place struct {
	City string   `parquet:"city"`
	Zip  *int32   `parquet:"zip"`
	Tags []string `parquet:"tags,list"`
}

func TestNestedColumnsAreArraysOrDocuments(t *testing.T) {
	type row struct {
		ID     int64           `parquet:"id"`
		Tags   []string        `parquet:"tags,list"`
		Bare   []int32         `parquet:"bare"`
		Home   *place          `parquet:"home"`
		Counts map[int32]int64 `parquet:"counts"`
		Grid   [][]int32       `parquet:"grid,list"`
	}
	l := newLake(t)
	l.must(parquet.WriteFile(l.path("f"), []row{
		{1, []string{"a", "b"}, []int32{7}, &place{"Lagos", new(int32(100)), []string{"x"}}, map[int32]int64{10: 1, 9: 2}, [][]int32{{1, 2}, {3, 4}}},
		{ID: 2, Home: &place{City: "Oslo"}},
		{ID: 3, Grid: [][]int32{{1}, {}}},
	}))
	l.create("f", "")
	l.expect("SELECT DISTINCT pg_typeof(tags), pg_typeof(bare), pg_typeof(home), pg_typeof(counts), pg_typeof(grid) FROM f", "[[text[] integer[] jsonb jsonb jsonb]]")
	l.expect("SELECT f FROM (SELECT tags, bare FROM f) f", `[[("{a,b}",{7})] [({},{})] [({},{})]]`)
	l.expect("SELECT home FROM f WHERE home IS NOT NULL", `[[{"zip": 100, "city": "Lagos", "tags": ["x"]}] [{"zip": null, "city": "Oslo", "tags": []}]]`)
	l.expect("SELECT counts, grid FROM f", `[[{"9": 2, "10": 1} [[1, 2], [3, 4]]] [{} []] [{} [[1], []]]]`)
	if plan := l.exec("EXPLAIN SELECT FROM f a JOIN f b ON a.tags = b.tags WHERE cardinality(a.tags) > 1 AND b.home->>'city' LIKE '%o%'"); !strings.Contains(plan, "Hash Join") {
		t.Errorf("before ANALYZE the plan is %s", plan)
	}
	l.exec("ANALYZE f")

	l.exec("CREATE FOREIGN TABLE g (id int, tags text, bare jsonb, grid numeric[], home int) SERVER parquet OPTIONS (path '@/f')")
	l.expect("SELECT tags, bare FROM g WHERE id = 1", "[[{a,b} [7]]]")
	l.refuse("SELECT home FROM g", "42804", "has type jsonb")
	l.refuse("SELECT grid FROM g", "22000", "differ in length")

	l.must(parquet.WriteFile(l.path("even"), []row{{Grid: [][]int32{{1, 2}, {3, 4}}}}))
	l.exec("CREATE TABLE loaded (grid int8[])")
	l.exec("COPY loaded (grid) FROM '@/even' (FORMAT parquet)")
	l.expect("SELECT * FROM loaded", "[[{{1,2},{3,4}}]]")
}

func TestArraysSurviveCopyTo(t *testing.T) {
	l := newLake(t)
	const arrays = `'[0:1][1:1]={{1},{NULL}}'::int[] AS a, '{1.5,2.25}'::numeric[] AS n, '{1 day}'::interval[] AS i, '{-1 day}'::interval[] AS back, '{t}'::regclass[] AS r`
	l.exec("CREATE TABLE t ()")
	l.export("f/a.parquet", "SELECT "+arrays)
	l.create("f", "")
	l.expect("SELECT *, pg_typeof(n), pg_typeof(i), pg_typeof(back) FROM f", `[[[0:1][1:1]={{1},{NULL}} {1.50,2.25} {"1 day"} {"-1 days"} {t} numeric[] interval[] text[]]]`)
	l.exec("CREATE FOREIGN TABLE g (a jsonb, back interval[]) SERVER parquet OPTIONS (path '@/f')")
	l.expect("SELECT a, back[1] FROM g", "[[[[1], [null]] -1 days]]")

	l.export("f/b.parquet", "SELECT '{5000000000}'::int8[] AS a")
	l.expect("SELECT a FROM read_parquet('@/f')", "[[[0:1][1:1]={{1},{NULL}}] [{5000000000}]]")
}

type sale struct {
	N     *int64    `parquet:"n"`
	Price float64   `parquet:"price"`
	Cost  int64     `parquet:"cost,decimal(2:18)"`
	At    time.Time `parquet:"at,timestamp(microsecond)"`
	Home  place     `parquet:"home"`
}

// putSales writes two files of five row groups, in which every field but the zip rises. Each seventh sale is NULL.
func (l *lake) putSales() {
	type row struct {
		Tags []string `parquet:"tags,list"`
		Doc  *sale    `parquet:"doc"`
	}
	rows := make([]row, 1000)
	for i := range rows {
		if rows[i].Tags = []string{fmt.Sprintf("t%03d", i/10)}; i%7 > 0 {
			home := place{City: fmt.Sprintf("c%03d", i/2), Zip: new(int32(i % 3))}
			rows[i].Doc = &sale{new(int64(i)), float64(i-500) / 4, int64(i), time.Unix(int64(i)*3600, 0), home}
		}
	}
	for half, name := range []string{"f/a.parquet", "f/b.parquet"} {
		l.must(parquet.WriteFile(l.path(name), rows[500*half:][:500], parquet.MaxRowsPerRowGroup(100), parquet.CreatedBy("sales", "1", "0")))
	}
}

func TestFieldsOfStructsPrune(t *testing.T) {
	l := newLake(t)
	l.putSales()
	l.create("f", "")
	for condition, want := range map[string]string{
		"(doc->>'n')::int BETWEEN 310 AND 313":                "[[4]]",
		"doc->'n' = '310'":                                    "[[1]]",
		"doc->'home'->>'city' = 'c155'":                       "[[2]]",
		"(doc->>'cost')::numeric = 3.1":                       "[[1]]",
		"(doc->>'price')::float8 = -47.5":                     "[[1]]",
		"(doc->>'price')::numeric < -120":                     "[[17]]",
		"(doc->>'at')::timestamptz = '1970-01-13 22:00+00'":   "[[1]]",
		"doc->>'at' BETWEEN '1970-01-14' AND '1970-01-14T02'": "[[2]]",
		"'t031' = ANY (tags)":                                 "[[10]]",
	} {
		for _, source := range []string{"f", "read_parquet('@/f')"} {
			query := "SELECT count(*) FROM " + source + " WHERE " + condition
			if l.expect(query, want); l.figure("Row Groups Read", query) != "1" {
				t.Errorf("%s reads %s row groups", query, l.figure("Row Groups Read", query))
			}
		}
	}
	if files := l.figure("Files Read", "SELECT count(*) FROM f WHERE (doc->>'n')::int < 10"); files != "1" {
		t.Errorf("%s files are read", files)
	}
	l.expect("SELECT count(doc->'home'), count(doc->'nothing'), count(*) FILTER (WHERE doc ? 'n'), sum((doc->>'price')::float8) FROM f", "[[857 0 857 -17.75]]")

	l.exec("ANALYZE f")
	if rows := l.figure("Plan Rows", "SELECT 1 FROM f WHERE (doc->'home'->>'zip')::int = 1"); rows != "285" {
		t.Errorf("a third of the sales are estimated as %s", rows)
	}
}

func TestAFieldIsReadAlone(t *testing.T) {
	type row struct {
		Doc struct {
			N    int64  `parquet:"n"`
			Text string `parquet:"text"`
		} `parquet:"doc"`
	}
	var broken row
	broken.Doc.N, broken.Doc.Text = 7, "\xff"
	l := newLake(t)
	l.must(parquet.WriteFile(l.path("f"), []row{broken}))
	l.create("f", "")
	l.expect("SELECT doc->'n', doc->>'n' FROM f WHERE doc ? 'n'", "[[7 7]]")
	l.refuse("SELECT doc FROM f", "22021", "invalid byte sequence")
}
