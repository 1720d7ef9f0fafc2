package storage_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// stall holds up an operation on any data file until release is called, and closes reached at the first.
func stall(t *testing.T, files *objstore.Memory, stalled objstore.Operation) (reached chan struct{}, release func()) {
	reached, released := make(chan struct{}), make(chan struct{})
	reach := sync.OnceFunc(func() { close(reached) })
	files.Intercept(func(op objstore.Operation, key string) error {
		if op == stalled && strings.HasSuffix(key, snapshot.DataSuffix) {
			reach()
			<-released
		}
		return nil
	})
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return reached, release
}

func TestSlowFilesHoldUpNoOtherCommit(t *testing.T) {
	t.Parallel()
	files := new(objstore.Memory)
	server := servertest.StartWith(t, engine.Config{Files: files})
	deleter, other := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, other, "CREATE TABLE t WITH (sort_by = 'i') AS SELECT 100 - i AS i FROM generate_series(1, 99) i; CREATE TABLE u (i int)")
	// The row moves to a rewritten file before its deletion commits, and the commit must find it there.
	servertest.Exec(t, deleter, "BEGIN; DELETE FROM t WHERE i = 9")
	servertest.Exec(t, other, "VACUUM t")
	reached, release := stall(t, files, objstore.OpRead)
	committed := make(chan error, 1)
	go func() {
		_, err := servertest.Query(deleter, "COMMIT")
		committed <- err
	}()
	select {
	case <-reached:
	case err := <-committed:
		t.Fatalf("the commit read no file, and gave %v", err)
	}
	servertest.Exec(t, other, "INSERT INTO u VALUES (1)")
	release()
	must(t, <-committed)
	servertest.Expect(t, other, "SELECT count(*), sum(i) FROM t", "[[98 4941]]")

	reached, _ = stall(t, files, objstore.OpDelete)
	servertest.Exec(t, other, "DROP TABLE t")
	<-reached
	servertest.Exec(t, other, "INSERT INTO u VALUES (2)")
}
