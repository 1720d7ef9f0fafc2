package server_test

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// together runs work on several connections at once, and fails the test for each error.
func together(t *testing.T, server *servertest.Server, clients int, work func(client int, conn *pgconn.PgConn) error) {
	var running sync.WaitGroup
	for client := range clients {
		conn := servertest.Connect(t, server.DSN())
		running.Go(func() {
			if err := work(client, conn); err != nil {
				t.Errorf("client %d: %v", client, err)
			}
		})
	}
	running.Wait()
}

// meanwhile repeats work on a connection of its own until stop is called.
func meanwhile(t *testing.T, server *servertest.Server, work func(*pgconn.PgConn) error) (stop func()) {
	conn := servertest.Connect(t, server.DSN())
	var stopped atomic.Bool
	var running sync.WaitGroup
	running.Go(func() {
		for !stopped.Load() {
			if err := work(conn); err != nil {
				t.Error(err)
				return
			}
		}
	})
	return func() {
		stopped.Store(true)
		running.Wait()
	}
}

func vacuum(conn *pgconn.PgConn) error {
	_, err := servertest.Query(conn, "VACUUM")
	return err
}

func TestTransfersAlwaysAddUp(t *testing.T) {
	t.Parallel()
	const accounts, clients, transfers = 300, 100, 6
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	// An account changes its partition, and its place in a file, with its balance.
	servertest.Exec(t, conn, fmt.Sprintf(`
		CREATE TABLE accounts (id int PRIMARY KEY, balance int8) PARTITION BY LIST ((balance < 0)) WITH (sort_by='balance');
		INSERT INTO accounts SELECT i, 0 FROM generate_series(0, %d) i`, accounts-1))
	audit := func(begin string) func(*pgconn.PgConn) error {
		return func(conn *pgconn.PgConn) error {
			rows, err := servertest.Query(conn, begin+"SELECT count(*), count(DISTINCT id), sum(balance) FROM accounts")
			if got := fmt.Sprint(rows); err == nil && got != fmt.Sprintf("[[%d %[1]d 0]]", accounts) {
				return fmt.Errorf("a snapshot has %s", got)
			}
			return err
		}
	}
	stops := []func(){
		meanwhile(t, server, vacuum),
		meanwhile(t, server, audit("")),
		// One snapshot serves two statements, so half the accounts are copied before the others are.
		meanwhile(t, server, audit(`ROLLBACK; BEGIN ISOLATION LEVEL REPEATABLE READ;
			CREATE TEMP TABLE accounts AS SELECT * FROM public.accounts WHERE id % 2 = 0;
			INSERT INTO accounts SELECT * FROM public.accounts WHERE id % 2 = 1;`)),
	}

	var balances [accounts]atomic.Int64
	together(t, server, clients, func(client int, conn *pgconn.PgConn) error {
		random := rand.New(rand.NewPCG(1, uint64(client)))
		isolation := []string{"READ COMMITTED", "REPEATABLE READ"}[client%2]
		for done := 0; done < transfers; {
			from, to, amount := random.IntN(accounts), random.IntN(accounts), random.Int64N(100)
			_, err := servertest.Query(conn, fmt.Sprintf(`ROLLBACK; BEGIN ISOLATION LEVEL %s;
				UPDATE accounts SET balance = balance - %[2]d WHERE id = %[3]d;
				UPDATE accounts SET balance = balance + %[2]d WHERE id = %[4]d; COMMIT`, isolation, amount, from, to))
			switch code := servertest.SQLState(err); {
			case err == nil:
				balances[from].Add(-amount)
				balances[to].Add(amount)
				done++
			case code != "40P01" && (code != "40001" || client%2 == 0):
				return err
			}
		}
		return nil
	})
	for _, stop := range stops {
		stop()
	}

	var want [][]string
	for id := range balances {
		want = append(want, []string{strconv.FormatInt(balances[id].Load(), 10)})
	}
	servertest.Expect(t, conn, "SELECT balance FROM accounts ORDER BY id", fmt.Sprint(want))
	server.Restart()
	conn = servertest.Connect(t, server.DSN())
	servertest.Expect(t, conn, "SELECT balance FROM accounts ORDER BY id", fmt.Sprint(want))
	server.AwaitNoStrayFiles(conn)
}

// None of these may fail or deadlock, though they meet on the same few keys in every order.
func TestUpsertsAndUpdatesLoseNoIncrement(t *testing.T) {
	t.Parallel()
	const clients, rounds = 12, 30
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE counts (k int PRIMARY KEY, n int)")
	stop := meanwhile(t, server, vacuum)
	together(t, server, clients, func(client int, conn *pgconn.PgConn) error {
		for round := range rounds {
			for _, sql := range []string{
				"INSERT INTO counts VALUES (%d, 1) ON CONFLICT (k) DO UPDATE SET n = counts.n + 1",
				[]string{"UPDATE counts SET n = n + 1 WHERE k = %d",
					"WITH old AS (DELETE FROM counts WHERE k = %d RETURNING *) INSERT INTO counts SELECT k, n + 1 FROM old"}[client%2],
			} {
				if _, err := servertest.Query(conn, fmt.Sprintf(sql, round/10)); err != nil {
					return err
				}
			}
		}
		return nil
	})
	stop()
	servertest.Expect(t, conn, "SELECT count(*), min(n), max(n) FROM counts", "[[3 240 240]]")
}

func TestOneOfManyGetsAKeyANameOrAParent(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE keys (k int UNIQUE, client int); CREATE TABLE tree (child int, parent int) WITH (group_by='parent,child')")
	for sql, refusal := range map[string]string{
		"INSERT INTO keys VALUES (%d, %d)":       "23505",
		"INSERT INTO tree VALUES (%d, %d)":       "23514",
		"CREATE TABLE made_%d AS SELECT %d AS a": "42P07",
	} {
		var winners [10]atomic.Int64
		together(t, server, 8, func(client int, conn *pgconn.PgConn) error {
			for round := range winners {
				if _, err := servertest.Query(conn, fmt.Sprintf(sql, round, client)); err == nil {
					winners[round].Add(1)
				} else if servertest.SQLState(err) != refusal {
					return err
				}
			}
			return nil
		})
		for round := range winners {
			if n := winners[round].Load(); n != 1 {
				t.Errorf("%s: %d clients succeeded", sql, n)
			}
		}
	}
}

func TestDefinitionsChangeUnderWriters(t *testing.T) {
	t.Parallel()
	const clients, rounds = 4, 40
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (id serial PRIMARY KEY, n int)")
	stops := []func(){meanwhile(t, server, vacuum), meanwhile(t, server, func(conn *pgconn.PgConn) error {
		_, err := servertest.Query(conn, `ALTER TABLE t ADD extra text DEFAULT 'x', ALTER n TYPE numeric; COMMIT;
			ALTER TABLE t DROP extra, ALTER n TYPE int`)
		return err
	})}
	together(t, server, clients, func(_ int, conn *pgconn.PgConn) error {
		for range rounds {
			rows, err := servertest.Query(conn, "INSERT INTO t (n) VALUES (1) RETURNING id")
			if err == nil {
				_, err = servertest.Query(conn, "UPDATE t SET n = n + 1 WHERE id = "+rows[0][0])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	for _, stop := range stops {
		stop()
	}
	servertest.Expect(t, conn, "SELECT count(*), min(n), max(n) FROM t", fmt.Sprintf("[[%d 2 2]]", clients*rounds))
}

// Some row of any snapshot is changed soon after, and never one that an earlier try has claimed.
func TestLargeUpdateIsNotStarved(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t AS SELECT id, 0 AS n FROM generate_series(1, 100000) id")
	var last atomic.Int64
	for range 4 {
		defer meanwhile(t, server, func(conn *pgconn.PgConn) error {
			_, err := servertest.Query(conn, fmt.Sprintf("INSERT INTO t VALUES (%d, 0); COMMIT; DELETE FROM t WHERE id = %[1]d", last.Add(-1)))
			return err
		})()
	}
	servertest.Exec(t, conn, "UPDATE t SET n = n + 1")
	servertest.Expect(t, conn, "SELECT count(*), sum(n) FROM t WHERE id > 0", "[[100000 100000]]")
}

func TestDeadlockFailsOneOfTwo(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t AS SELECT id, 0 AS n FROM generate_series(0, 1) id")
	var holding sync.WaitGroup
	holding.Add(2)
	together(t, server, 2, func(client int, conn *pgconn.PgConn) error {
		_, err := servertest.Query(conn, fmt.Sprintf("BEGIN; UPDATE t SET n = n + 1 WHERE id = %d", client))
		holding.Done()
		if holding.Wait(); err == nil {
			_, err = servertest.Query(conn, fmt.Sprintf("UPDATE t SET n = n + 1 WHERE id = %d; COMMIT", 1-client))
		}
		if servertest.SQLState(err) == "40P01" {
			return nil
		}
		return err
	})
	servertest.Expect(t, conn, "SELECT n FROM t", "[[1] [1]]")
}

func TestSkipLockedGivesEachJobToOneWorker(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE jobs AS SELECT id, 0 AS runs FROM generate_series(0, 200) id")
	// Whoever waited for a lock would wait for this one, for ever.
	servertest.Exec(t, conn, "BEGIN; SELECT FROM jobs WHERE id = 0 FOR UPDATE")
	together(t, server, 6, func(_ int, conn *pgconn.PgConn) error {
		for {
			taken, err := servertest.Query(conn, `UPDATE jobs SET runs = runs + 1
				WHERE id IN (SELECT id FROM jobs WHERE runs = 0 ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED) RETURNING id`)
			if len(taken) == 0 {
				return err
			}
		}
	})
	servertest.Expect(t, conn, "COMMIT; SELECT runs, count(*) FROM jobs GROUP BY runs ORDER BY runs", "[[0 1] [1 200]]")
}

func TestWaiterShowsWhoBlocksIt(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	holder, waiter, watcher := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, holder, "CREATE TABLE t AS SELECT 1 AS a")
	for _, sql := range []string{"UPDATE t SET a = 2", "DROP TABLE t"} {
		servertest.Exec(t, holder, "BEGIN; DELETE FROM t")
		var waiting sync.WaitGroup
		waiting.Go(func() {
			if _, err := servertest.Query(waiter, sql); err != nil {
				t.Error(err)
			}
		})
		const waits = "SELECT pid, pg_blocking_pids(pid) FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
		awaitRows(t, watcher, waits, fmt.Sprintf("[[%d {%d}]]", waiter.PID(), holder.PID()))
		servertest.Exec(t, holder, "ROLLBACK")
		waiting.Wait()
		servertest.Expect(t, watcher, waits, "[]")
	}
}
