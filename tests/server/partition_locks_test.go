package server_test

import (
	"fmt"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// pg_restore sends such statements at the same time.
func TestChangesToOneTreeOfPartitionsQueue(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	below, above, watcher := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, below, "CREATE TABLE whole (a int, b int) PARTITION BY RANGE (a); CREATE TABLE part PARTITION OF whole DEFAULT")
	servertest.Exec(t, below, "BEGIN; ALTER TABLE part ALTER b SET DEFAULT 1")
	done := make(chan error)
	go func() {
		_, err := servertest.Query(above, "CREATE INDEX ON whole (a)")
		done <- err
	}()
	servertest.Await(t, "the second statement to wait", func() bool {
		return fmt.Sprint(servertest.Exec(t, watcher, "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock'")) == "[[1]]"
	})
	servertest.Exec(t, below, "CREATE INDEX ON part (b); COMMIT")
	if err := <-done; err != nil {
		t.Fatal(err)
	}
	servertest.Expect(t, watcher, "SELECT count(*) FROM pg_indexes WHERE tablename = 'part'", "[[2]]")
}
