package storage_test

import (
	"os"
	"testing"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// The fixture's database "lake" has an analyzed foreign table. Its files lay in /srv/lake, dated 2024-05-01 00:00 UTC,
// and are kept in fixtures/lake. They are not there now, so every answer here comes from the stored index and summaries.
func TestFixtureOfALocationIndex(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("../fixtures/format-1")); err != nil {
		t.Fatal(err)
	}
	server := servertest.StartWith(t, engine.Config{Dir: dir, AllowedPaths: []string{"/"}})
	conn := servertest.Connect(t, server.DSN()+" dbname=lake")
	servertest.Expect(t, conn, "SELECT replace(path, '/srv/lake/trades/', ''), row_count FROM winnow.locations ORDER BY 1",
		"[[venue=XLON/a.parquet 30] [venue=XNYS/a.parquet 100] [venue=XNYS/b.parquet 50] [venue=__HIVE_DEFAULT_PARTITION__/a.parquet 10]]")
	servertest.Expect(t, conn, "SELECT row_count, min_value, max_value FROM winnow.column_stats WHERE column_name = 'id'", "[[190 1 190]]")
}
