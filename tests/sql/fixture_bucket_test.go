package sql_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/s3test"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

const storedScript = "storage/stored.test"

// Each of these fixtures is a data directory, in data/, and the objects of its bucket, in objects/.
func TestFixturesInABucket(t *testing.T) {
	t.Parallel()
	before, after := splitAtMark(t, storedScript)
	if strings.HasPrefix(*writeFixture, "bucket-") {
		writeBucketFixture(t, filepath.Join("../fixtures", *writeFixture), before)
	}
	fixtures, err := filepath.Glob("../fixtures/bucket-*")
	if err != nil || len(fixtures) == 0 {
		t.Fatalf("found no fixtures: %v", err)
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			objects, files := s3test.Start(t), os.DirFS(filepath.Join(fixture, "objects"))
			if err := fs.WalkDir(files, ".", func(key string, entry fs.DirEntry, err error) error {
				if err != nil || entry.IsDir() {
					return err
				}
				data, err := fs.ReadFile(files, key)
				objects.Put(key, data)
				return err
			}); err != nil {
				t.Fatal(err)
			}
			// The directory names its store. Adoption takes any deed, so a start without it shows first that this one is understood.
			config := engine.Config{Dir: copyOf(t, filepath.Join(fixture, "data")), MemoryLimit: 64 << 20}
			config.Buckets.S3 = objects.Config()
			db, err := engine.Open(t.Context(), config)
			if err == nil { // the copy has by chance the inode of the original
				err = db.Close()
			}
			if err != nil && !strings.Contains(err.Error(), "is a copy of the one that it belongs to") {
				t.Fatal(err)
			}
			config.MemoryLimit, config.AdoptStore = 0, true
			playWith(t, config, storedScript, after)
		})
	}
}

func TestFixtureOfFormat1MovesIntoABucket(t *testing.T) {
	t.Parallel()
	_, after := splitAtMark(t, storedScript)
	playWith(t, servertest.InBucket(engine.Config{Dir: copyOf(t, "../fixtures/format-1")}, s3test.Start(t)), storedScript, after)
}

func writeBucketFixture(t *testing.T, fixture string, blocks []*block) {
	objects, dir := s3test.Start(t), filepath.Join(fixture, "data")
	if err := os.RemoveAll(fixture); err != nil {
		t.Fatal(err)
	}
	playWith(t, servertest.InBucket(engine.Config{Dir: dir}, objects), storedScript, blocks)
	var err error
	for _, name := range []string{"winnow.reserve", "winnow.lock", "cache"} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
	}
	for _, key := range objects.Keys("") {
		file := filepath.Join(fixture, "objects", key)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(file), 0o755), os.WriteFile(file, objects.Get(key), 0o644))
	}
	if err != nil {
		t.Fatal(err)
	}
}
