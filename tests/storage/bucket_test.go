package storage_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/bucket"
	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/table/backup"
	"github.com/winnowdb/winnow/internal/table/check"
	"github.com/winnowdb/winnow/internal/testkit/s3test"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/metastore"
)

// inBucket is a server whose files lie in a bucket.
type inBucket struct {
	t       testing.TB
	objects *s3test.Server
	config  engine.Config
	server  *servertest.Server
	conn    *pgconn.PgConn

	mutex sync.Mutex
	log   bytes.Buffer
}

func newBucketServer(t testing.TB, patience time.Duration) *inBucket {
	b := &inBucket{t: t, objects: s3test.Start(t)}
	b.config = servertest.InBucket(engine.Config{Dir: t.TempDir()}, b.objects)
	b.config.Buckets.S3.Patience = patience
	return b
}

func (b *inBucket) start() *inBucket {
	b.server = servertest.StartOn(b.t, b.config, servertest.Network{LogTo: servertest.WriterFunc(func(line []byte) {
		b.mutex.Lock()
		defer b.mutex.Unlock()
		b.log.Write(line)
	})})
	b.conn = servertest.Connect(b.t, b.server.DSN())
	return b
}

func (b *inBucket) restart() {
	b.server.Stop()
	b.start()
}

func (b *inBucket) restartCold() {
	b.server.Stop()
	b.must(os.RemoveAll(filepath.Join(b.config.Dir, "cache")))
	b.start()
}

func (b *inBucket) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *inBucket) exec(sql string) string {
	b.t.Helper()
	return fmt.Sprint(servertest.Exec(b.t, b.conn, sql))
}

func (b *inBucket) expect(sql, want string) {
	b.t.Helper()
	servertest.Expect(b.t, b.conn, sql, want)
}

func (b *inBucket) fails(sql, code string) {
	b.t.Helper()
	_, err := servertest.Query(b.conn, sql)
	if said := fmt.Sprint(err); servertest.SQLState(err) != code || strings.Contains(said, s3test.AccessKey) {
		b.t.Errorf("%s: got %v, want %s", sql, err, code)
	}
}

// refuses expects that a server does not start, and changes no object. It gets a proxy of its own, since one that runs may change some.
func (b *inBucket) refuses(config engine.Config, reason string) {
	b.t.Helper()
	service, err := url.Parse(config.Buckets.S3.Endpoint)
	b.must(err)
	forward := httputil.NewSingleHostReverseProxy(service)
	forward.ModifyResponse = func(reply *http.Response) error {
		if asked := reply.Request; asked.Method != http.MethodGet && asked.Method != http.MethodHead && reply.StatusCode < http.StatusMultipleChoices {
			b.t.Errorf("a start that is to be refused with %q made the request %s %s", reason, asked.Method, asked.URL)
		}
		return nil
	}
	proxy := httptest.NewServer(forward)
	defer proxy.Close()
	config.MemoryLimit, config.Buckets.S3.Endpoint = 64<<20, proxy.URL
	db, err := engine.Open(b.t.Context(), config)
	if err == nil {
		b.must(db.Close())
	}
	if !strings.Contains(fmt.Sprint(err), reason) {
		b.t.Errorf("got %v, want %q", err, reason)
	}
}

func (b *inBucket) check() (*check.Report, error) {
	return check.Target{Dir: b.config.Dir, S3: b.config.Buckets.S3}.Check(b.t.Context())
}

const (
	smallTable = "CREATE TABLE t AS SELECT i, i % 7 AS k FROM generate_series(1, 3000) i"
	sumOfTable = "SELECT sum(i) FROM t"
)

func TestBucketBelongsToOneDirectory(t *testing.T) {
	t.Parallel()
	b := newBucketServer(t, 0)
	at := func(dir, prefix string) engine.Config {
		config := b.config
		config.Dir, config.Store = dir, s3test.Path(prefix)
		return config
	}
	copyOf := func(dir string) string {
		copied := t.TempDir()
		b.must(os.CopyFS(copied, os.DirFS(dir)))
		return copied
	}
	b.objects.Put("theirs/tables/1/1.parquet", []byte("not ours"))
	b.start().exec(smallTable)
	saved, hot := t.TempDir(), copyOf(b.config.Dir)
	_, err := backup.Save(t.Context(), b.conn, saved, io.Discard)
	b.must(err)
	b.exec("INSERT INTO t SELECT * FROM t")
	other := t.TempDir()
	b.refuses(at(other, "winnow"), "in use by another data directory")
	b.refuses(at(other, "winnow/tables/9"), "lies within")
	b.refuses(at(other, ""), "choose an empty prefix")
	b.refuses(at(other, "theirs"), "choose an empty prefix")
	b.refuses(at(saved, "winnow"), "in use by another data directory")
	b.refuses(at(hot, "winnow"), "is a copy")
	b.server.Stop()
	b.refuses(at(b.config.Dir, "elsewhere"), "keeps its files in s3://lake/winnow")
	wrongService := b.config
	wrongService.Buckets.S3 = s3test.Start(t).Config()
	b.refuses(wrongService, "has no winnow.owner")

	// The directory remembers its store, and may be renamed.
	moved := filepath.Join(t.TempDir(), "moved")
	b.must(os.Rename(b.config.Dir, moved))
	b.config.Dir, b.config.Store = moved, ""
	b.start().expect(sumOfTable, "[[9003000]]")
	b.server.Stop()
	b.refuses(at(hot, "winnow"), "is an older copy")

	// A copy that is told to take over keeps the files that it does not know.
	b.config.Dir, b.config.AdoptStore = hot, true
	b.start().expect(sumOfTable, "[[4501500]]")
	if aside := b.objects.Keys("winnow/set-aside/"); !slices.ContainsFunc(aside, func(key string) bool { return strings.HasSuffix(key, ".parquet") }) {
		t.Errorf("set aside: %v", aside)
	}
	b.config.AdoptStore = false
	b.refuses(at(moved, "winnow"), "is an older copy")
}

// A snapshot of the disk that misses only the last seconds cannot be told from the directory after a crash.
func TestRecentSnapshotOfTheDiskLosesNoFile(t *testing.T) {
	t.Parallel()
	b := newBucketServer(t, 0).start()
	b.exec(smallTable + "; CREATE TABLE leased AS TABLE t")
	leased := servertest.Exec(t, b.conn, "SELECT path FROM winnow.locations WHERE table_name = 'leased'")[0][0]
	b.server.Stop()
	meta, err := metastore.Open(t.Context(), b.config.Dir, "")
	b.must(err)
	leased = strings.TrimPrefix(leased, b.config.Store+"/")
	oid, err := strconv.ParseUint(path.Base(path.Dir(leased)), 10, 32)
	b.must(err)
	now := time.Now().UnixMilli()
	b.must(errors.Join(meta.SaveLeases([]metastore.Lease{
		{Table: types.OID(oid), Path: leased, LastLoad: now}, {Table: types.OID(oid), Path: path.Dir(leased), LastLoad: now},
	}, nil), meta.Close()))
	b.start().exec("TRUNCATE leased")

	snapshot, deed := t.TempDir(), filepath.Join(b.config.Dir, bucket.DeedFile)
	copyMetastore(t, b.config.Dir, snapshot)
	earlierDeed, err := os.ReadFile(deed)
	b.must(err)
	b.exec("INSERT INTO t TABLE t; CREATE TABLE u AS TABLE t")
	b.server.Stop()
	lateDeed, err := os.ReadFile(deed)
	b.must(err)
	// The token may have been renewed meanwhile, which the snapshot is to have.
	running := regexp.MustCompile(`"tokens":\[.*?]`)
	b.must(errors.Join(os.WriteFile(deed, running.ReplaceAll(earlierDeed, running.Find(lateDeed)), 0o600), os.Rename(deed, filepath.Join(snapshot, bucket.DeedFile))))

	b.config.Dir = snapshot
	b.start().expect(sumOfTable, "[[4501500]]")
	b.restart()
	b.server.Stop()
	aside := slices.DeleteFunc(b.objects.Keys("winnow/set-aside/"), func(key string) bool { return !strings.HasSuffix(key, ".parquet") })
	if len(aside) != 2 || b.objects.Get("winnow/"+leased) == nil {
		t.Errorf("want the two later files set aside, and %s in its place: %v", leased, b.objects.Keys(""))
	}

	// After a clean stop nothing is in doubt.
	stray := "winnow/" + path.Dir(leased) + "/7.parquet"
	b.objects.Put(stray, []byte("rows of no commit"))
	before := b.objects.Keys("winnow/set-aside/")
	b.start().server.Stop()
	if b.objects.Get(stray) != nil || !slices.Equal(b.objects.Keys("winnow/set-aside/"), before) {
		t.Errorf("%s is kept: %v", stray, b.objects.Keys(""))
	}
}

func TestRefusedStartLeavesNoCache(t *testing.T) {
	t.Parallel()
	b := newBucketServer(t, 0)
	b.config.AllowedPaths = []string{s3test.Path("theirs")}
	b.start()
	second := b.config
	second.Buckets.CacheDir = filepath.Join(t.TempDir(), "cache")
	b.refuses(second, "in use")
	if _, err := os.Stat(second.Buckets.CacheDir); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the cache was opened before the directory: %v", err)
	}
}

func TestDirectoryMovesIntoABucketAndBack(t *testing.T) {
	t.Parallel()
	b := newBucketServer(t, 0)
	store := b.config.Store
	b.config.Store = ""
	b.start().exec(smallTable + "; CREATE INDEX ON t (i)")
	local := servertest.Exec(t, b.conn, "SELECT path FROM winnow.locations")[0][0]
	b.server.Stop()

	b.config.Store = store
	b.objects.Inject(func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, ".stats") {
			return s3test.Deny
		}
		return s3test.None
	})
	config := b.config
	config.MemoryLimit = 64 << 20
	if _, err := engine.Open(t.Context(), config); err == nil {
		t.Fatal("the server started without all its files")
	}
	written := map[string]int{}
	// What an earlier attempt has left is written over. A removal might arrive after the write.
	b.objects.Put("winnow/"+strings.TrimPrefix(local, b.config.Dir+"/"), []byte("other contents"))
	b.objects.Inject(func(r *http.Request) s3test.Fault {
		if r.Method == http.MethodDelete && strings.HasSuffix(r.URL.Path, ".parquet") {
			t.Errorf("%s is removed", r.URL.Path)
		}
		return s3test.None
	})
	b.start().expect("SELECT k FROM t WHERE i = 10", "[[3]]")
	b.expect("SELECT path FROM winnow.locations", "[["+strings.Replace(local, b.config.Dir, store, 1)+"]]")
	b.objects.Fail(s3test.None)
	if _, err := os.Stat(filepath.Join(b.config.Dir, "tables")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the local files stay: %v", err)
	}
	b.objects.TakeRequests()
	for _, sql := range []string{"DELETE FROM t WHERE i > 2990", "ANALYZE t", "REINDEX TABLE t", "CREATE DATABASE twin TEMPLATE postgres", "VACUUM FULL t", "REINDEX TABLE t"} {
		b.exec(sql)
	}
	requests, _ := b.objects.TakeRequests()
	for _, request := range requests {
		if written[request]++; strings.HasPrefix(request, "PUT") && written[request] > 1 && !strings.HasSuffix(request, ".owner") {
			t.Errorf("%s was made twice", request)
		}
	}
	// What is cached does not hide the loss of an object, which may be put back.
	key := strings.TrimPrefix(servertest.Exec(t, b.conn, "SELECT path FROM winnow.locations")[0][0], s3test.Path("")+"/")
	lost := b.objects.Get(key)
	b.objects.Remove(key)
	if _, err := backup.Save(t.Context(), b.conn, t.TempDir(), io.Discard); servertest.SQLState(err) != "58P01" {
		t.Errorf("a backup without %s: %v", key, err)
	}
	b.restartCold()
	b.fails(sumOfTable, "58P01")
	b.objects.Put(key, lost)
	b.expect(sumOfTable, "[[4471545]]")
	servertest.Expect(t, servertest.Connect(t, b.server.DSN()+" dbname=twin"), sumOfTable, "[[4471545]]")
	saved := t.TempDir()
	_, err := backup.Save(t.Context(), b.conn, saved, io.Discard)
	b.must(err)
	b.server.Stop()
	if keys := b.objects.Keys("winnow/tables/"); len(keys) != 6 {
		t.Errorf("two tables of one file each have %v", keys)
	}
	servertest.Expect(t, servertest.Connect(t, servertest.StartWith(t, engine.Config{Dir: saved}).DSN()), sumOfTable, "[[4471545]]")
}

func TestCheckReadsTheBucket(t *testing.T) {
	t.Parallel()
	b := newBucketServer(t, 0).start()
	b.exec(smallTable + "; INSERT INTO t SELECT * FROM t")
	key := strings.TrimPrefix(servertest.Exec(t, b.conn, "SELECT path FROM winnow.locations")[0][0], s3test.Path("")+"/")
	b.server.Stop()
	b.objects.Inject(func(r *http.Request) s3test.Fault {
		if strings.HasSuffix(r.URL.Path, ".parquet") {
			return s3test.Internal
		}
		return s3test.None
	})
	target := check.Target{Dir: b.config.Dir, S3: b.config.Buckets.S3}
	target.S3.Patience = 100 * time.Millisecond
	if report, err := target.Repair(t.Context(), true); !errors.Is(err, objstore.ErrUnavailable) || len(b.objects.Keys("winnow/set-aside")) > 0 {
		t.Errorf("an outage was repaired: %v, %v", report, err)
	}
	b.objects.Fail(s3test.None)
	target.S3.Patience = 0
	if report, err := b.check(); err != nil || len(report.Problems) > 0 || report.Files != 2 {
		t.Errorf("%+v, %v", report, err)
	}
	damaged := b.objects.Get(key)
	damaged[len(damaged)/4] ^= 1
	b.objects.Put(key, damaged)
	if report, err := b.check(); err != nil || !report.Loss() || !strings.Contains(report.Problems[0].Text, s3test.Path(key)) {
		t.Errorf("%+v, %v", report, err)
	}
	b.must(os.Remove(filepath.Join(b.config.Dir, "winnow.json")))
	if _, err := target.Repair(t.Context(), true); !strings.Contains(fmt.Sprint(err), "--store") {
		t.Errorf("a repair that does not know the bucket: %v", err)
	}
	target.Store, b.config.Store = b.config.Store, ""
	_, err := target.Repair(t.Context(), true)
	b.must(err)
	b.start().expect(sumOfTable, "[[4501500]]")
}

func TestOutageFailsStatementsAndLosesNothing(t *testing.T) {
	t.Parallel()
	b := newBucketServer(t, 0).start()
	b.exec(smallTable + "; CREATE INDEX ON t (i); CREATE TABLE gone AS TABLE t")
	const estimate = "EXPLAIN SELECT * FROM t WHERE i % 10 = k"
	planned := b.exec(estimate)
	b.restartCold()
	b.objects.Fail(s3test.Hang)
	b.fails("SET statement_timeout = 30; "+sumOfTable, "57014")
	b.fails("SET statement_timeout = 30; CREATE TABLE u AS SELECT generate_series(1, 3000)", "57014")
	b.objects.Fail(s3test.None)

	b.config.Buckets.S3.Patience = 300 * time.Millisecond
	b.restartCold()
	for fault, code := range map[s3test.Fault]string{s3test.Drop: "58030", s3test.Deny: "42501"} {
		b.objects.Fail(fault)
		b.exec(estimate)
		for _, sql := range []string{sumOfTable, "SELECT k FROM t WHERE i = 5", "ANALYZE t", "VACUUM FULL t", "INSERT INTO t SELECT generate_series(1, 3000)"} {
			b.fails(sql, code)
		}
	}
	b.expect("DROP TABLE gone; CREATE TABLE small AS SELECT 1; SELECT count(*) FROM t", "[[3000]]")
	b.objects.Fail(s3test.None)
	b.expect(estimate, planned)
	b.expect(sumOfTable, "[[4501500]]")
	servertest.AwaitNoStrayObjects(t, b.conn, b.objects)
	b.server.Stop()
	for _, word := range []string{s3test.AccessKey, s3test.SecretKey, s3test.SessionToken, "will be rebuilt", "missing"} {
		if strings.Contains(b.log.String(), word) {
			t.Errorf("the log has %q:\n%s", word, &b.log)
		}
	}
}

// A crash before any write or removal of an object loses no commit, though replies get lost and cut off all the while.
func TestCrashAtAnyRequestLosesNoCommit(t *testing.T) {
	t.Parallel()
	b := newBucketServer(t, 2*time.Second).start()
	b.exec(servertest.LedgerSchema)
	type crash struct {
		left    engine.Config
		objects map[string][]byte
		known   servertest.Ledger
	}
	var crashes []crash
	ledger, turn := servertest.Ledger{Writer: 1}, 0
	acknowledged := func() {
		known := ledger
		b.objects.Inject(func(r *http.Request) s3test.Fault {
			if turn++; strings.HasSuffix(r.URL.Path, ".parquet") && r.Method != http.MethodGet && turn%3 == 0 {
				c := crash{engine.Config{Dir: t.TempDir(), AdoptStore: true}, map[string][]byte{}, known}
				for _, key := range b.objects.Keys("") {
					c.objects[key] = b.objects.Get(key)
				}
				copyMetastore(t, b.config.Dir, c.left.Dir)
				crashes = append(crashes, c)
			}
			return []s3test.Fault{s3test.None, s3test.LoseReply, s3test.None, s3test.None, s3test.Throttle, s3test.None, s3test.Cut}[turn%7]
		})
	}
	for range 4 {
		acknowledged()
		b.must(ledger.Advance(b.conn))
	}
	acknowledged()
	b.exec("VACUUM FULL entries")
	servertest.AwaitNoStrayObjects(t, b.conn, b.objects)
	b.objects.Fail(s3test.None)
	if len(crashes) < 3 {
		t.Fatalf("only %d crashes were staged", len(crashes))
	}
	for _, c := range crashes {
		objects := s3test.Start(t)
		for key, data := range c.objects {
			objects.Put(key, data)
		}
		server := servertest.StartWith(t, servertest.InBucket(c.left, objects))
		c.known.Check(t, servertest.Connect(t, server.DSN()))
		server.Stop()
	}
}

func TestCommitThatWaitsForTheBucketCanBeStopped(t *testing.T) {
	t.Parallel()
	b := newBucketServer(t, time.Hour)
	b.config.Buckets.CacheBytes = 1 // so that what has been written must be fetched
	b.start()
	b.exec("CREATE TABLE t WITH (sort_by = 'i') AS SELECT 100 - i AS i FROM generate_series(1, 99) i")
	// The row moves to a rewritten file, in which the commit must find it.
	b.exec("BEGIN; DELETE FROM t WHERE i = 9")
	servertest.Exec(t, servertest.Connect(t, b.server.DSN()), "VACUUM t")
	b.objects.Fail(s3test.Hang)
	b.fails("SET statement_timeout = 30; COMMIT", "57014")
	b.objects.Fail(s3test.None)
	b.expect("SELECT count(*) FROM t", "[[99]]")
}
