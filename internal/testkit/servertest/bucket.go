package servertest

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/s3test"
)

// storePrefix is where [InBucket] puts a server's files.
const storePrefix = "winnow"

// PrefersBucket reports whether WINNOW_TEST_STORE=s3 asks that servers keep their files in a bucket, where a test leaves that open.
func PrefersBucket() bool { return os.Getenv("WINNOW_TEST_STORE") == "s3" }

// NeedsDisk skips a test that has no meaning in a bucket, if it would run in one.
func NeedsDisk(t testing.TB) {
	t.Helper()
	if PrefersBucket() {
		t.Skip("it needs the files of tables in the data directory")
	}
}

// InBucket returns a configuration whose files lie in a test's bucket.
func InBucket(config engine.Config, objects *s3test.Server) engine.Config {
	config.Store, config.Buckets.S3 = s3test.Path(storePrefix), objects.Config()
	return config
}

// AwaitNoStrayObjects is [AwaitNoStrayFiles] for a server that is [InBucket].
func AwaitNoStrayObjects(t testing.TB, conn *pgconn.PgConn, objects *s3test.Server) {
	t.Helper()
	Await(t, "the objects in the bucket are those in use", func() bool {
		var found []string
		for _, key := range objects.Keys(storePrefix + "/tables/") {
			if strings.HasSuffix(key, ".parquet") && strings.Count(key, "/") == 3 {
				found = append(found, s3test.Path(key))
			}
		}
		return slices.Equal(found, slices.Concat(Exec(t, conn, "SELECT path FROM winnow.locations ORDER BY path")...))
	})
}

// AwaitNoStrayFiles is the function of that name, wherever the server keeps its files.
func (s *Server) AwaitNoStrayFiles(conn *pgconn.PgConn) {
	s.t.Helper()
	if s.objects != nil {
		AwaitNoStrayObjects(s.t, conn, s.objects)
	} else {
		AwaitNoStrayFiles(s.t, conn, s.config.Dir)
	}
}
