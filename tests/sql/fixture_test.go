package sql_test

import (
	"bytes"
	"compress/gzip"
	"flag"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/internal/testkit/servertest/testmeta"
)

var writeFixture = flag.String("write-fixture", "", "make, or make anew, the data directory of this name in fixtures/")

const fixtureMark = "# The fixtures were made here."

// Each fixture is a data directory that an earlier version wrote, and that every later one must read and change.
func TestFixtures(t *testing.T) {
	t.Parallel()
	checkFixtures(t, "format-", "storage/stored.test")
	checkFixtures(t, "objects-", "storage/stored_objects.test")
	checkFixtures(t, "published-", "storage/stored_published.test")
}

func checkFixtures(t *testing.T, prefix, script string) {
	before, after := splitAtMark(t, script)
	if strings.HasPrefix(*writeFixture, prefix) {
		dir := filepath.Join("../fixtures", *writeFixture)
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
		playOn(t, dir, script, before)
		for _, name := range []string{"winnow.reserve", "winnow.lock", "winnow.counts"} {
			if err := os.Remove(filepath.Join(dir, name)); err != nil {
				t.Fatal(err)
			}
		}
	}
	fixtures, err := filepath.Glob("../fixtures/" + prefix + "*")
	if err != nil || len(fixtures) == 0 {
		t.Fatalf("found no fixtures: %v", err)
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) { playOn(t, copyOf(t, fixture), script, after) })
	}
}

// The release that wrote format 1 made this one with its metastore in PostgreSQL, of which it holds a dump.
func TestFixtureWithMetastoreInPostgreSQL(t *testing.T) {
	t.Parallel()
	const script, fixture = "storage/stored.test", "../fixtures/postgresql-1"
	config := engine.Config{Metastore: testmeta.InPostgreSQL(t), Dir: copyOf(t, fixture)}
	packed, err := os.ReadFile(filepath.Join(fixture, "metastore.sql.gz"))
	if err != nil {
		t.Fatal(err)
	}
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		t.Fatal(err)
	}
	dump, err := io.ReadAll(unpacked)
	if err != nil {
		t.Fatal(err)
	}
	testmeta.Exec(t, config.Metastore, string(dump))
	_, after := splitAtMark(t, script)
	newWinnowPlayer(t, servertest.StartWith(t, config), layoutRun).check(script, after)
}

// Format 1 kept names in the text of definitions. The fixture was made by the release that wrote that format.
func TestFixtureOfNamesInDefinitions(t *testing.T) {
	t.Parallel()
	const script = "storage/stored_names.test"
	_, after := splitAtMark(t, script)
	dir := copyOf(t, "../fixtures/names-1")
	playOn(t, dir, script, nil) // what the upgrade finds must outlast a restart
	playOn(t, dir, script, after)
}

// Some functions give other results than when these keys were stored. The same release made this fixture.
func TestFixtureOfRevisedKeys(t *testing.T) {
	t.Parallel()
	const script = "storage/stored_keys.test"
	_, after := splitAtMark(t, script)
	playOn(t, copyOf(t, "../fixtures/keys-1"), script, after)
}

func splitAtMark(t *testing.T, script string) (before, after []*block) {
	blocks, err := readScript(script)
	if err != nil {
		t.Fatal(err)
	}
	mark := slices.IndexFunc(blocks, func(b *block) bool { return b.head[0] == fixtureMark })
	return blocks[:mark], blocks[mark:]
}

func copyOf(t *testing.T, fixture string) string {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(fixture)); err != nil {
		t.Fatal(err)
	}
	return dir
}

func playOn(t *testing.T, dir, script string, blocks []*block) {
	playWith(t, engine.Config{Dir: dir}, script, blocks)
}

func playWith(t *testing.T, config engine.Config, script string, blocks []*block) {
	server := servertest.StartWith(t, config)
	defer server.Stop()
	newWinnowPlayer(t, server, layoutRun).check(script, blocks)
}
