package storage_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// volatileDisk remembers what has been synced among a data directory's tables, so that it can show
// the least that a loss of power would leave. SQLite syncs the metastore itself, and is taken to lose nothing.
type volatileDisk struct {
	dir string

	mu       sync.Mutex
	contents map[string][]byte
	named    map[string]bool
	// beforeSync is called at each moment that power may be lost.
	beforeSync func()
}

func (d *volatileDisk) sync(file *os.File) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.beforeSync != nil {
		d.beforeSync()
	}
	entries, err := os.ReadDir(file.Name())
	if errors.Is(err, syscall.ENOTDIR) {
		d.contents[file.Name()], err = os.ReadFile(file.Name())
	}
	for _, entry := range entries {
		d.named[filepath.Join(file.Name(), entry.Name())] = true
	}
	return err
}

// survivors writes what would be left into another directory. Every removal is taken to have reached the disk.
func (d *volatileDisk) survivors(into string) error {
	return filepath.WalkDir(d.dir, func(path string, entry fs.DirEntry, err error) error {
		within := strings.TrimPrefix(path, d.dir)
		data, isTables := d.contents[path], strings.HasPrefix(within, "/tables")
		switch {
		case err != nil, strings.HasSuffix(path, "-shm"):
			return err
		case isTables && !d.named[path] && entry.IsDir():
			return fs.SkipDir
		case isTables && !d.named[path]:
			return nil
		case entry.IsDir():
			return os.MkdirAll(into+within, 0o700)
		case !isTables:
			if data, err = os.ReadFile(path); err != nil {
				return err
			}
		}
		return os.WriteFile(into+within, data, 0o600)
	})
}

func TestPowerLossLosesNoCommit(t *testing.T) {
	t.Parallel()
	disk := &volatileDisk{dir: t.TempDir(), contents: map[string][]byte{}, named: map[string]bool{}}
	conn := servertest.Connect(t, servertest.StartWith(t, engine.Config{Dir: disk.dir, Sync: disk.sync}).DSN())
	servertest.Exec(t, conn, servertest.LedgerSchema)

	ledger, crashes := servertest.Ledger{Writer: 1}, map[string]servertest.Ledger{}
	var known servertest.Ledger
	crash := func() {
		dir := t.TempDir()
		if crashes[dir] = known; disk.survivors(dir) != nil {
			t.Error("cannot copy the directory")
		}
	}
	acknowledged := func() {
		disk.mu.Lock()
		defer disk.mu.Unlock()
		known, disk.beforeSync = ledger, crash
		crash()
	}
	for step := range 12 {
		acknowledged()
		if err := ledger.Advance(conn); err != nil {
			t.Fatal(err)
		}
		if step%4 == 3 {
			acknowledged()
			servertest.Exec(t, conn, "VACUUM")
		}
	}
	acknowledged()
	disk.mu.Lock()
	disk.beforeSync = nil
	disk.mu.Unlock()

	for dir, ledger := range crashes {
		server := servertest.StartWith(t, engine.Config{Dir: dir})
		ledger.Check(t, servertest.Connect(t, server.DSN()))
		server.Stop()
	}
}

func TestFailedSyncFailsOneStatement(t *testing.T) {
	t.Parallel()
	var syncs, failures atomic.Int64
	server := servertest.StartWith(t, engine.Config{Sync: func(file *os.File) error {
		// The gaps between failures grow, so that they fall on every kind of sync, and steps get through.
		if n := syncs.Add(1); n > 1 && n%(5+failures.Load()) == 0 {
			failures.Add(1)
			return &fs.PathError{Op: "sync", Path: file.Name(), Err: syscall.ENOSPC}
		}
		return nil
	}})
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, servertest.LedgerSchema)
	ledger := servertest.Ledger{Writer: 1}
	for failures.Load() < 10 {
		err := ledger.Advance(conn)
		if err == nil {
			_, err = servertest.Query(conn, "VACUUM")
		}
		if err != nil && servertest.SQLState(err) != "53100" {
			t.Fatal(err)
		}
		servertest.Exec(t, conn, "ROLLBACK")
		before := ledger
		if ledger.Check(t, conn); ledger != before {
			t.Fatal("a step that failed is there")
		}
		servertest.AwaitNoStrayFiles(t, conn, server.Dir())
	}
	server.Restart()
	ledger.Check(t, servertest.Connect(t, server.DSN()))
}

func TestDamagedFileIsNamed(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t AS SELECT i * i AS a FROM generate_series(1, 10000) i")
	path := servertest.Exec(t, conn, "SELECT path FROM winnow.locations")[0][0]
	sound, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	flipped := slices.Clone(sound)
	flipped[len(sound)/2] ^= 1
	for name, data := range map[string][]byte{"a flipped bit": flipped, "cut short": sound[:len(sound)/2], "empty": nil} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
		server.Restart()
		conn = servertest.Connect(t, server.DSN())
		if _, err := servertest.Query(conn, "SELECT sum(a) FROM t"); !strings.Contains(fmt.Sprint(err), filepath.Base(path)) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	servertest.Expect(t, conn, "TRUNCATE t; SELECT count(*) FROM t", "[[0]]")
}
