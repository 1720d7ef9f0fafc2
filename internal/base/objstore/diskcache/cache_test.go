package diskcache

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/winnowdb/winnow/internal/base/objstore"
)

// origin has one file, and counts the downloads of it.
type origin struct {
	objstore.Memory
	data      []byte
	file      objstore.Object
	downloads atomic.Int64
	before    func(context.Context) error
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newOrigin(t testing.TB, size int) *origin {
	o := &origin{data: make([]byte, size), before: func(context.Context) error { return nil }}
	_, _ = rand.NewChaCha8([32]byte{}).Read(o.data) // it never fails
	o.put(t)
	return o
}

func (o *origin) put(t testing.TB) {
	must(t, objstore.Ref{Store: o, Key: "f"}.WriteBytes(t.Context(), objstore.Durable, o.data))
	entry, err := o.Stat(t.Context(), "f")
	must(t, err)
	o.file = entry.Object
}

func (o *origin) Download(ctx context.Context, _ objstore.Object, span objstore.Span, out io.Writer) error {
	o.downloads.Add(1)
	if err := o.before(ctx); err != nil {
		return err
	}
	_, err := out.Write(o.data[span.Offset:][:span.Length])
	return err
}

func (o *origin) read(ctx context.Context, c *Cache, offset, length int) error {
	r, err := c.File(o, o.file).Open(ctx)
	if err != nil {
		return err
	}
	defer r.Close()
	got := make([]byte, length)
	if err = r.ReadAt(ctx, got, int64(offset)); err == nil && !bytes.Equal(got, o.data[offset:][:length]) {
		err = errors.New("other bytes were read")
	}
	return err
}

func open(t testing.TB, dir string, limit int64) *Cache {
	c, warning, err := Open(dir, limit)
	must(t, errors.Join(warning, err))
	return c
}

func segmentsIn(dir string) []string {
	names, _ := filepath.Glob(filepath.Join(dir, "*.blocks1"))
	return names
}

func TestAnyDamageGivesTheSameBytesWithinTheLimit(t *testing.T) {
	ctx, dir, o, random := t.Context(), t.TempDir(), newOrigin(t, 9<<20+123), rand.New(rand.NewPCG(1, 2))
	must(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600))
	for round, limit := range []int64{64 << 20, 6 << 20, 1 << 20, 1, 5 << 20, 64 << 20} {
		c := open(t, dir, limit)
		for step := range 40 {
			offset := random.IntN(len(o.data))
			length := random.IntN(min(len(o.data)-offset, 1<<random.IntN(20))) + 1
			if names := segmentsIn(dir); len(names) > 0 && step%8 == 0 {
				switch name := names[random.IntN(len(names))]; random.IntN(3) {
				case 0:
					_ = os.Remove(name) // it may just have been evicted
				case 1:
					_ = os.Truncate(name, random.Int64N(headerBytes*2))
				default:
					if file, err := os.OpenFile(name, os.O_WRONLY, 0); err == nil {
						_, err = file.WriteAt([]byte("damage"), random.Int64N(headerBytes*2))
						must(t, errors.Join(err, file.Close()))
					}
				}
			}
			c.File(o, o.file).Fetch(ctx, objstore.Span{Offset: int64(random.IntN(len(o.data))), Length: 200_000})
			must(t, o.read(ctx, c, offset, length))
		}
		c.Close()
		var total int64
		for _, name := range segmentsIn(dir) {
			info, err := os.Stat(name)
			must(t, err)
			total += info.Size()
		}
		if total > limit || c.Used() > limit || c.promised != 0 {
			t.Errorf("round %d: %d bytes on disk, %d counted and %d promised, within %d", round, total, c.Used(), c.promised, limit)
		}
	}
	_, err := os.Stat(filepath.Join(dir, "notes.txt"))
	must(t, err)
}

func TestCacheIsFoundByVersionAfterARestart(t *testing.T) {
	ctx, dir, o := t.Context(), t.TempDir(), newOrigin(t, 4<<20+5)
	c := open(t, dir, 64<<20)
	if _, _, err := Open(dir, 1); err == nil {
		t.Error("two caches share a folder")
	}
	filler := c.NewFiller()
	filler.Add(o.data)
	filler.Keep(c.File(o, o.file))
	c.Close()
	c = open(t, dir, 64<<20)
	defer c.Close()
	if must(t, o.read(ctx, c, 0, len(o.data))); o.downloads.Load() > 0 {
		t.Error("what was written was fetched")
	}
	o.data[0]++
	o.put(t)
	must(t, o.read(ctx, c, 0, 1))

	// A folder that cannot be written is as a full disk.
	must(t, errors.Join(os.RemoveAll(dir), os.WriteFile(dir, nil, 0o600)))
	must(t, o.read(ctx, c, 1, 3<<20))
}

func TestMissesShareARequestAndOutliveItsStatement(t *testing.T) {
	o, c := newOrigin(t, 1<<20), open(t, t.TempDir(), 64<<20)
	defer c.Close()
	first, cancel := context.WithCancel(t.Context())
	o.before = func(ctx context.Context) error {
		if ctx == first {
			<-ctx.Done()
		}
		return ctx.Err()
	}
	c.File(o, o.file).Fetch(first, objstore.Span{Length: 10}, objstore.Span{Offset: 300_000, Length: 10})
	var readers sync.WaitGroup
	for range 8 {
		readers.Go(func() {
			if err := o.read(t.Context(), c, 5, 200_000); err != nil {
				t.Error(err)
			}
		})
	}
	cancel()
	if readers.Wait(); o.downloads.Load() != 2 {
		t.Errorf("%d downloads", o.downloads.Load())
	}
}

func FuzzSegment(f *testing.F) {
	f.Add(bytes.Repeat([]byte{0xff}, headerBytes+9))
	f.Fuzz(func(t *testing.T, stored []byte) {
		dir, o := t.TempDir(), newOrigin(t, 100_000)
		c := open(t, dir, 1<<20)
		must(t, os.WriteFile(c.path(segmentID{c.File(o, o.file).id, 0}), stored, 0o600))
		c.Close()
		c = open(t, dir, 1<<20)
		defer c.Close()
		must(t, o.read(t.Context(), c, 0, len(o.data)))
	})
}
