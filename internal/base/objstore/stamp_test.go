package objstore

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func TestAStampIsRepeatedOnlyOnceItsTickIsOver(t *testing.T) {
	whole, fine := time.Unix(1000, 0), time.Unix(1000, 5)
	for _, c := range []struct {
		changed time.Time
		age     time.Duration
		settled bool
	}{{fine, time.Millisecond, false}, {fine, time.Second, true}, {whole, time.Second, false}, {whole, time.Minute, true}, {fine, -time.Hour, true}} {
		now := c.changed.Add(c.age)
		first, again, folder := stamp(7, c.changed, now, false), stamp(7, c.changed, now, false), stamp(7, c.changed, now, true)
		if (first == again) != c.settled || (folder != 0) != c.settled || first == stamp(8, c.changed, now, false) {
			t.Errorf("%v: %x, %x and for a folder %x", c, first, again, folder)
		}
	}
}

func TestAReadNoticesARewriteOfAnOpenFile(t *testing.T) {
	dir := t.TempDir()
	write := func(text string) {
		if err := os.WriteFile(filepath.Join(dir, "f"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write("old")
	file, err := Ref{shared(dir), "f"}.Stream(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	write("newer")
	if _, err := file.Read(make([]byte, 3)); !errors.Is(err, ErrChanged) {
		t.Errorf("got %v", err)
	}
}
