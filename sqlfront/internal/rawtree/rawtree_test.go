package rawtree

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
)

// agrees fails unless a text gives the library's trees, or none. It reports whether it gave any.
func agrees(t *testing.T, sql string) bool {
	t.Helper()
	statements := Parse(sql)
	if statements == nil {
		return false
	}
	want, err := pg.Parse(sql)
	got := &pg.ParseResult{Version: want.GetVersion()}
	for _, s := range statements {
		got.Stmts = append(got.Stmts, &pg.RawStmt{Stmt: s.Node, StmtLocation: int32(s.Start), StmtLen: int32(s.Length)})
	}
	if err != nil || !proto.Equal(got, want) {
		t.Errorf("%s\ngave %v\nand the library %v, %v", sql, got, want, err)
	}
	return true
}

func TestTreesAreTheLibrarys(t *testing.T) {
	files, err := filepath.Glob("../../../tests/sql/*/*.test")
	if err != nil {
		t.Fatal(err)
	}
	// A statement follows a blank line and any comments and marks.
	statement, read := regexp.MustCompile(`(?s)\n\n(?:[#@][^\n]*\n)*(.*?)\n(?:----|<<<<)\n`), 0
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range statement.FindAllStringSubmatch(string(text), -1) {
			if agrees(t, match[1]) {
				read++
			}
		}
	}
	if read < 1500 {
		t.Errorf("only %d statements were read", read)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("SELECT DISTINCT -1, -1.5, b'01', true, NULL, 'é', $1, t.* FROM ONLY t; UPDATE t SET (a, b) = (1, DEFAULT)")
	f.Add("EXPLAIN (ANALYZE off, FORMAT 'json', x -1, y 1.5) DELETE FROM t USING u WHERE a[1:] IS NOT TRUE")
	f.Fuzz(func(t *testing.T, sql string) {
		if len(sql) < 2000 && strings.ToValidUTF8(sql, "") == sql {
			agrees(t, sql)
		}
	})
}

func TestOtherTextsAreDeclined(t *testing.T) {
	for _, sql := range []string{"", ";", "SELECT FROM FROM", "SELECT 1; DROP TABLE t", "SELECT 1 + f(xmlelement(name a))"} {
		if got := Parse(sql); got != nil {
			t.Errorf("%q gave %v", sql, got)
		}
	}
}

func TestFingerprints(t *testing.T) {
	kinds := [][]string{
		{"SELECT a FROM t1 WHERE b = 1", "select a AS x /* y */ from t1 where b=-2.5", "SELECT a FROM t1 WHERE b = $2"},
		{"SELECT a FROM t10 WHERE b = 1"}, {"SELECT a FROM t11 WHERE b = 1"}, {"SELECT a FROM t1 HAVING b = 1"}, {"SELECT a FROM t1 WHERE 1 = b"},
		{"SELECT a.a FROM t1 WHERE b = 1"}, {"SELECT a FROM t1 WHERE b < 1"}, {"SELECT a FROM t1 WHERE b = 1 LIMIT 1"}, {"SELECT a FROM ONLY t1 WHERE b = 1"},
		{"SELECT a, b FROM t x", "SELECT a, b FROM t y"}, {"SELECT b, a FROM t x"},
		{"SELECT a IN (1)", "SELECT a IN ('a', $1, NULL)"}, {"SELECT a IN (1, b)"}, {"SELECT a NOT IN (1)"},
		{"INSERT INTO t (a) VALUES (1)", "INSERT INTO t (a) VALUES (2), (3)"}, {"INSERT INTO t (b) VALUES (1)"},
		{"UPDATE t SET a = (SELECT 1 x), b = 1", "UPDATE t SET a = (SELECT 2 y), b = 2"}, {"UPDATE t SET a = (SELECT 1 x), c = 1"},
	}
	seen := map[uint64]string{}
	for _, kind := range kinds {
		first := Parse(kind[0])[0].Fingerprint
		if other, taken := seen[first]; taken {
			t.Errorf("%s is taken for %s", kind[0], other)
		}
		seen[first] = kind[0]
		for _, sql := range kind[1:] {
			if Parse(sql)[0].Fingerprint != first {
				t.Errorf("%s is told from %s", sql, kind[0])
			}
		}
	}
}

func BenchmarkParse(b *testing.B) {
	const sql = "SELECT v.name, sum(t.size) FROM trades t JOIN venues v ON v.id = t.venue WHERE v.country = 'JP' GROUP BY 1"
	b.Run("direct", func(b *testing.B) {
		for b.Loop() {
			Parse(sql)
		}
	})
	b.Run("protobuf", func(b *testing.B) {
		for b.Loop() {
			_, _ = pg.Parse(sql)
		}
	})
}
