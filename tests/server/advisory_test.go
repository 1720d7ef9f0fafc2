package server_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func TestAdvisoryLockIsHeldUntilItsSessionEnds(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	holder, waiter, watcher := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, holder, "BEGIN; SELECT pg_advisory_lock(7); ROLLBACK")
	servertest.Expect(t, waiter, "SELECT pg_try_advisory_lock(7), pg_try_advisory_lock_shared(7), pg_try_advisory_xact_lock(0, 7)", "[[f f t]]")
	if _, err := servertest.Query(waiter, "SET LOCAL lock_timeout = 10; SELECT pg_advisory_lock(7)"); servertest.SQLState(err) != "55P03" {
		t.Fatalf("the wait ended with %v", err)
	}
	got := make(chan error)
	go func() {
		_, err := servertest.Query(waiter, "SELECT pg_advisory_lock(7)")
		got <- err
	}()
	servertest.Await(t, "the waiter to show", func() bool {
		return fmt.Sprint(servertest.Exec(t, watcher, "SELECT granted FROM pg_locks WHERE locktype = 'advisory' ORDER BY 1")) == "[[f] [t]]"
	})
	if err := holder.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	if err := <-got; err != nil {
		t.Fatal(err)
	}
	servertest.Expect(t, watcher, "SELECT pid FROM pg_locks WHERE locktype = 'advisory'", fmt.Sprintf("[[%d]]", waiter.PID()))
}

func TestDeadlockBetweenAnAdvisoryLockAndARow(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	servertest.Exec(t, servertest.Connect(t, server.DSN()), "CREATE TABLE t AS SELECT 0 AS n")
	steps := []string{"SELECT pg_advisory_xact_lock(1)", "UPDATE t SET n = n + 1"}
	var holding sync.WaitGroup
	var refused atomic.Int32
	holding.Add(2)
	together(t, server, 2, func(client int, conn *pgconn.PgConn) error {
		_, err := servertest.Query(conn, "BEGIN; "+steps[client])
		holding.Done()
		if holding.Wait(); err == nil {
			_, err = servertest.Query(conn, steps[1-client]+"; COMMIT")
		}
		if servertest.SQLState(err) == "40P01" {
			refused.Add(1)
			return nil
		}
		return err
	})
	if refused.Load() != 1 {
		t.Errorf("%d of the two were refused", refused.Load())
	}
}
