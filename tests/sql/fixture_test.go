package sql_test

import (
	"flag"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

var writeFixture = flag.String("write-fixture", "", "make, or make anew, the data directory of this name in fixtures/")

const (
	fixtureScript = "storage/stored.test"
	fixtureMark   = "# The fixtures were made here."
)

// Each fixture is a data directory that an earlier version wrote, and that every later one must read and change.
func TestFixtures(t *testing.T) {
	t.Parallel()
	blocks, err := readScript(fixtureScript)
	if err != nil {
		t.Fatal(err)
	}
	mark := slices.IndexFunc(blocks, func(b *block) bool { return b.head[0] == fixtureMark })
	if *writeFixture != "" {
		dir := filepath.Join("../fixtures", *writeFixture)
		if err := os.RemoveAll(dir); err != nil {
			t.Fatal(err)
		}
		playOn(t, dir, blocks[:mark])
	}
	fixtures, err := filepath.Glob("../fixtures/format-*")
	if err != nil || len(fixtures) == 0 {
		t.Fatalf("found no fixtures: %v", err)
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			dir := t.TempDir()
			if err := os.CopyFS(dir, os.DirFS(fixture)); err != nil {
				t.Fatal(err)
			}
			playOn(t, dir, blocks[mark:])
		})
	}
}

func playOn(t *testing.T, dir string, blocks []*block) {
	server := servertest.StartWith(t, engine.Config{Dir: dir})
	defer server.Stop()
	newWinnowPlayer(t, server, layoutRun).check(fixtureScript, blocks)
}
