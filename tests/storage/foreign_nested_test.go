package storage_test

import (
	"testing"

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
