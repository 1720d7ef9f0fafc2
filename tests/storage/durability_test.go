package storage_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// afterPowerLoss returns the least that a loss of power would leave of a server whose tables lie in files.
// SQLite syncs the metastore itself, and is taken to lose nothing.
func afterPowerLoss(t *testing.T, dir string, files *objstore.Memory) engine.Config {
	left := engine.Config{Dir: t.TempDir(), Files: files.AfterPowerLoss()}
	copyMetastore(t, dir, left.Dir)
	return left
}

func copyMetastore(t *testing.T, from, to string) {
	for _, name := range []string{"winnow.json", "winnow.witness", "metastore.db", "metastore.db-wal"} {
		data, err := os.ReadFile(filepath.Join(from, name))
		if err := errors.Join(err, os.WriteFile(filepath.Join(to, name), data, 0o600)); err != nil {
			t.Error(err)
		}
	}
}

func TestPowerLossLosesNoCommit(t *testing.T) {
	t.Parallel()
	dir, files := t.TempDir(), new(objstore.Memory)
	conn := servertest.Connect(t, servertest.StartWith(t, engine.Config{Dir: dir, Files: files}).DSN())
	servertest.Exec(t, conn, servertest.LedgerSchema)

	type crash struct {
		left  engine.Config
		known servertest.Ledger
	}
	var mu sync.Mutex
	var crashes []crash
	ledger := servertest.Ledger{Writer: 1}
	acknowledged := func() {
		known := ledger
		lose := func(op objstore.Operation, key string) error {
			if op == objstore.OpSync || op == objstore.OpDelete && strings.HasSuffix(key, snapshot.DataSuffix) {
				mu.Lock()
				defer mu.Unlock()
				crashes = append(crashes, crash{afterPowerLoss(t, dir, files), known})
			}
			return nil
		}
		files.Intercept(lose)
		_ = lose(objstore.OpSync, "") // it never fails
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
	files.Intercept(nil)
	mu.Lock()
	defer mu.Unlock()
	for _, crash := range crashes {
		server := servertest.StartWith(t, crash.left)
		crash.known.Check(t, servertest.Connect(t, server.DSN()))
		server.Stop()
	}
}

func TestFailedSyncFailsOneStatement(t *testing.T) {
	t.Parallel()
	var steps, failures atomic.Int64
	files := new(objstore.Memory)
	files.Intercept(func(op objstore.Operation, _ string) error {
		if op != objstore.OpCreate && op != objstore.OpFinish && op != objstore.OpSync {
			return nil
		}
		// The gaps between failures grow, so that they fall on every kind of step, and statements get through.
		if steps.Add(1)%(11+2*failures.Load()) == 0 {
			failures.Add(1)
			return syscall.ENOSPC
		}
		return nil
	})
	server := servertest.StartWith(t, engine.Config{Files: files})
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
		servertest.Await(t, "no file is left over", func() bool {
			found, err := objstore.Ref{Store: files}.Walk(t.Context())
			found = slices.DeleteFunc(found, func(e objstore.Entry) bool { return !strings.HasSuffix(e.Key, snapshot.DataSuffix) })
			return err == nil && len(found) == len(servertest.Exec(t, conn, "SELECT path FROM winnow.locations"))
		})
	}
	server.Restart()
	ledger.Check(t, servertest.Connect(t, server.DSN()))
}

func TestDamagedFileIsNamed(t *testing.T) {
	servertest.NeedsDisk(t)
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
