package storage_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/winnowdb/winnow/internal/base/objstore/bucket"
	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/s3test"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// bucketLake is a lake under the prefix "data" of a bucket.
type bucketLake struct {
	*lake
	s3 *s3test.Server
}

func newBucketLake(t *testing.T) bucketLake {
	t.Parallel()
	l := bucketLake{&lake{T: t, dir: s3test.Path("data")}, s3test.Start(t)}
	l.server = servertest.StartWith(t, engine.Config{AllowedPaths: []string{l.dir}, Buckets: bucket.Config{S3: l.s3.Config()}})
	l.connect()
	return l
}

// idFile returns a file whose size depends only on the number of its rows.
func (l bucketLake) idFile(ids ...int64) []byte {
	rows := make([]idRow, len(ids))
	for i, id := range ids {
		rows[i].ID = id
	}
	var file bytes.Buffer
	l.must(parquet.Write(&file, rows))
	return file.Bytes()
}

func (l bucketLake) put(name string, ids ...int64) { l.s3.Put("data/"+name, l.idFile(ids...)) }

// requests returns how many of a statement's requests mention something, and the most of all that were under way at once.
func (l bucketLake) requests(sql, mention string) (count, atOnce int) {
	l.s3.TakeRequests()
	l.exec(sql)
	all, atOnce := l.s3.TakeRequests()
	return len(slices.DeleteFunc(all, func(r string) bool { return !strings.Contains(r, mention) })), atOnce
}

func TestATableInABucketFollowsItsObjects(t *testing.T) {
	const totals, problems = "SELECT count(*), sum(id) FROM ", "SELECT path, problem FROM winnow.validate_locations('public.m')"
	l := newBucketLake(t)
	l.s3.SetPageSize(3)
	l.put("f/k=a b+c/x #?.parquet", 1)
	l.put("f/k=é%2F%25/no extension", 2)
	l.put("f/k=z/job.parquet/part-0.parquet", 3)
	l.put("f/_temporary//k=z/a.parquet", 100)
	l.put("f2/k=z/a.parquet", 100)
	for _, marker := range []string{"f", "f/", "f/k=z/", "f/k=z_$folder$", "f/k=z/job.parquet", "f/k=empty/", "f/_SUCCESS", "empty/"} {
		l.s3.Put("data/"+marker, nil)
	}
	l.create("f", "")
	l.create("empty", "id int")
	l.exec("CREATE FOREIGN TABLE m () SERVER parquet OPTIONS (path '@/f/', refresh 'manual'); ANALYZE f")
	for _, table := range []string{"f", "m", "read_parquet('@/f')"} {
		l.expect("SELECT * FROM "+table+" ORDER BY 1", "[[1 a b+c] [2 é/%] [3 z]]")
	}
	l.expect("TABLE empty", "[]")
	l.expect("SELECT * FROM read_parquet('@/f/k=a b+c/x #?.parquet')", "[[1]]")

	l.put("f/k=a b+c/x #?.parquet", 10)
	l.put("f/k=new/a.parquet", 20)
	l.s3.Remove("data/f/k=é%2F%25/no extension")
	l.restart()
	l.expect(totals+"f", "[[3 33]]")
	l.expect(totals+"m WHERE k = 'z'", "[[1 3]]")
	l.refuse(totals+"m WHERE id = 1", "55000", "x #?.parquet")
	l.refuse(totals+"m WHERE id = 2", "58P01", "no extension")
	l.expect(problems, "[[@/f/k=a b+c/x #?.parquet changed] [@/f/k=new/a.parquet unlisted] [@/f/k=é%2F%25/no extension missing]]")
	l.expect("SELECT files FROM winnow.update_locations('public.m'); "+totals+"m", "[[3 33]]")

	l.put("f/k=new//b.parquet", 1)
	l.expect(totals+"f WHERE k = 'z'", "[[1 3]]")
	l.refuse(totals+"f", "42602", "k=new//b.parquet")
	l.s3.Put("data/_delta_log/0.json", []byte("{}"))
	l.refuse(totals+"f WHERE k = 'z'", "0A000", `"s3://lake/data" holds a Delta Lake`)
	for _, key := range l.s3.Keys("data/") {
		l.s3.Remove(key)
	}
	l.refuse(totals+"f", "58P01", "data/f")
	for path, code := range map[string]string{"@/../other": "42501", "@2/f": "42501", "@//f": "42602", "@/absent": "58P01", "s3://other/data": "42501"} {
		l.refuse("SELECT * FROM read_parquet('"+path+"')", code, "")
		l.refuse("SELECT * FROM read_csv('"+path+"')", code, "")
	}
}

func TestCopyAndCSVInABucket(t *testing.T) {
	l := newBucketLake(t)
	l.exec("CREATE TABLE t (id int, note text); INSERT INTO t SELECT g, 'a,' || g FROM generate_series(1, 100) g")
	for _, format := range []string{"text", "csv", "binary", "parquet"} {
		l.expect(fmt.Sprintf(`BEGIN; COPY t TO '@/out/a b+%%é.%s' (FORMAT %[1]s); TRUNCATE t; COPY t FROM '@/out/a b+%%é.%[1]s' (FORMAT %[1]s);
			COMMIT; SELECT sum(id), max(note) FROM t`, format), "[[5050 a,99]]")
	}
	l.s3.Put("data/csv/day=2024-05-01/a.csv", []byte("id,note\n1,x\n"))
	l.s3.Put("data/csv/day=2024-05-02/a+b.csv", []byte("id,note\n2,y\n"))
	l.s3.Put("data/csv/day=2024-05-02/", nil)
	l.expect("SELECT * FROM read_csv('@/csv') ORDER BY 1", "[[1 x 2024-05-01] [2 y 2024-05-02]]")
	l.s3.Put("data/csv/day=2024-05-01/a.csv", []byte("id,note\n3,z\n"))
	l.expect("SELECT sum(id) FROM read_csv('@/csv')", "[[5]]")

	before, old := l.s3.Keys(""), l.s3.Get("data/out/a b+%é.csv")
	for _, name := range []string{"out/a b+%é.csv", "new"} {
		l.refuse("COPY (SELECT 1 / (9000 - g) FROM generate_series(1, 9000) g) TO '@/"+name+"'", "22012", "")
	}
	for path, code := range map[string]string{"@": "42809", "@/out": "42809", "@/new/": "42809", "@/../x": "42501", "@/./x": "42602"} {
		l.refuse("COPY t TO '"+path+"'", code, "")
	}
	l.refuse("COPY t FROM '@/out'", "42809", "")
	l.refuse("COPY t FROM '@/absent'", "58P01", "absent")
	if !slices.Equal(l.s3.Keys(""), before) || !bytes.Equal(l.s3.Get("data/out/a b+%é.csv"), old) {
		t.Errorf("the bucket has %v", l.s3.Keys(""))
	}
}

func TestABucketIsListedInFewRequests(t *testing.T) {
	const listing = "prefix=data%2Ff%2F"
	l := newBucketLake(t)
	for i := range 24 {
		l.put(fmt.Sprintf("f/a=%d/b=%d/0", i/8, i%8), int64(i))
	}
	l.s3.SetDelay(25 * time.Millisecond)
	if lists, atOnce := l.requests("CREATE FOREIGN TABLE f () SERVER parquet OPTIONS (path '@/f')", listing); lists > 4 || atOnce < 5 {
		t.Errorf("the table was made with %d listings, and %d requests at once", lists, atOnce)
	}
	l.s3.SetDelay(0)
	if all, _ := l.requests("SELECT sum(id) FROM f", ""); all > 3 {
		t.Errorf("a query of cached files made %d requests", all)
	}

	// Of a large tree, only the parts that a query may need.
	for i := range 2100 {
		l.s3.Put(fmt.Sprintf("data/f/a=%d/b=0/%d.log", i%3, i), nil)
	}
	l.expect("SELECT count(*) FROM f", "[[24]]")
	l.put("f/a=1/b=9/0", 100)
	if lists, _ := l.requests("SELECT sum(id) FROM f WHERE a = 1", listing); lists != 2 {
		t.Errorf("one partition took %d listings", lists)
	}
	l.expect("SELECT count(*), max(id) FROM f", "[[25 100]]")
}

func TestAnObjectIsNeverMixedWithTheNext(t *testing.T) {
	const rows = 100_000
	l := newBucketLake(t)
	versions := [][]byte{l.idFile(slices.Repeat([]int64{1}, rows)...), l.idFile(slices.Repeat([]int64{2}, rows)...)}
	l.s3.Put("data/f/a.parquet", versions[0])
	l.create("f", "")
	l.s3.Put("data/f/a.parquet", versions[1])
	l.s3.Inject(func(r *http.Request) s3test.Fault {
		if strings.HasPrefix(r.Header.Get("Range"), "bytes=0-") {
			l.s3.Put("data/f/a.parquet", versions[0])
		}
		return s3test.None
	})
	l.refuse("SELECT sum(id) FROM f", "55000", "changed")
	l.expect("SELECT sum(id) FROM f", "[[100000]]")
}

func TestAnOutageIsNoEmptyTable(t *testing.T) {
	l := newBucketLake(t)
	l.put("f/k=secret/a.parquet", 1)
	l.s3.Put("data/a.csv", []byte("id\n1\n"))
	l.create("f", "")
	l.exec("CREATE TABLE t (id int); CREATE INDEX ON f (id); CREATE ROLE reader; CREATE VIEW v AS TABLE f; GRANT SELECT ON v TO reader")
	statements := []string{
		"TABLE f", "ANALYZE f", "REINDEX TABLE f", "SELECT * FROM winnow.validate_locations('public.f')", "SELECT * FROM read_parquet('@/f')",
		"SELECT * FROM read_csv('@/a.csv')", "COPY t FROM '@/a.csv' (FORMAT csv, HEADER)", "COPY t TO '@/out'",
	}
	l.s3.Fail(s3test.Deny)
	for _, sql := range statements {
		l.refuse(sql, "42501", "object storage")
	}
	l.exec("SET ROLE reader")
	l.refuse("TABLE v", "42501", `a file of "f" cannot be read`)
	l.exec("RESET ROLE; SET statement_timeout = 20")
	l.s3.Fail(s3test.Hang)
	for _, sql := range statements {
		l.refuse(sql, "57014", "timeout")
	}
	// The files are found, and then cannot be read.
	l.s3.Inject(func(r *http.Request) s3test.Fault {
		if r.Header.Get("Range") != "" {
			return s3test.Hang
		}
		return s3test.None
	})
	l.refuse("SELECT * FROM read_csv('@/a.csv')", "57014", "timeout")
	l.s3.Fail(s3test.None)
	l.connect()
	l.expect("TABLE f", "[[1 secret]]")
}

// The objects have one size and the same bounds, and most are replaced within a second.
func TestAnIndexOfObjectsFollowsThem(t *testing.T) {
	l, random, held := newBucketLake(t), rand.New(rand.NewPCG(3, 3)), map[int]int64{0: 5}
	l.put("f/0.parquet", 0, 5, 9)
	l.create("f", "")
	l.exec("CREATE INDEX i ON f (id)")
	for range 20 {
		file := random.IntN(3)
		held[file] = 1 + random.Int64N(3)
		if l.put(fmt.Sprintf("f/%d.parquet", file), 0, held[file], 9); random.IntN(2) == 0 {
			l.exec("ANALYZE f")
			l.expectPlan("SELECT * FROM f WHERE id = 8", "Skipped By", "index i")
		}
		want := 0
		for _, id := range held {
			if id == 2 {
				want++
			}
		}
		l.expect("SELECT count(*) FROM f WHERE id = 2", fmt.Sprintf("[[%d]]", want))
	}
}
