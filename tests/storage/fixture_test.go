package storage_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/server/engine"
	lakes "github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/table/txn"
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

// Here the table's path leads to a copy of those files, with their dates and one more partition.
func TestAnIndexOfFormat1IsBroughtUpToDate(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	dir, files, dated := t.TempDir(), t.TempDir(), time.Date(2024, 5, 1, 0, 0, 0, 0, time.UTC)
	must(errors.Join(os.CopyFS(dir, os.DirFS("../fixtures/format-1")), os.CopyFS(files, os.DirFS("../fixtures/lake/trades"))))
	must(os.CopyFS(files+"/venue=NEW", os.DirFS(files+"/venue=XLON")))
	names, _ := filepath.Glob(files + "/*/*")
	for _, name := range names {
		must(os.Chtimes(name, dated, dated))
	}
	db, err := txn.Open(t.Context(), txn.Config{Dir: dir})
	must(err)
	defer db.Close()
	sandbox, err := objstore.NewSandbox([]string{files}, nil)
	must(err)
	store, analyzed := lakes.NewStore(db.Files(), func(string) (objstore.Ref, error) { return sandbox.Resolve(files) }, nil), 0
	for object := range db.Catalog().Objects() {
		table, ok := object.(*schema.Table)
		if !ok || table.Kind != schema.Foreign {
			continue
		}
		directory, err := store.Open(t.Context(), table, 1, func(_ pgerr.Severity, warning *pgerr.Error) { t.Error(warning) })
		must(err)
		listing, err := directory.Listing()
		must(err)
		_, err = listing.Current(nil)
		must(err)
		stored, err := directory.Indexed()
		must(err)
		for f := range stored.Files() {
			if _, err := f.Summary().Stat(t.Context()); err == nil {
				analyzed++
			}
			if !f.Bounds[0].Has(columnstore.Enclosure) || stored.Totals().Rows != 220 {
				t.Errorf("%s has the bounds %+v, among %+v", f.Path, f.Bounds[0], stored.Totals())
			}
		}
	}
	if analyzed != 4 {
		t.Errorf("%d files have kept their statistics", analyzed)
	}
}
