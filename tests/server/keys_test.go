package server_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// loadKeys adds more rows than are reserved one by one: every third key, so that the ranges of two loads overlap.
func loadKeys(first int) string {
	return fmt.Sprintf("INSERT INTO t SELECT %d + 3 * i FROM generate_series(0, 39999) i", first)
}

func TestLoadsOfDifferentKeysDoNotWait(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	a, b := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, a, "CREATE TABLE t (k int PRIMARY KEY)")
	servertest.Exec(t, a, "SET lock_timeout = 1; BEGIN; INSERT INTO t VALUES (2)")
	servertest.Exec(t, b, "SET lock_timeout = 1; BEGIN; INSERT INTO t VALUES (5)")
	servertest.Exec(t, a, loadKeys(0))
	servertest.Exec(t, b, loadKeys(1))
	servertest.Exec(t, a, "INSERT INTO t VALUES (8) ON CONFLICT DO NOTHING; COMMIT")
	servertest.Expect(t, b, "COMMIT; SELECT count(*), count(DISTINCT k) FROM t", "[[80003 80003]]")
}

func TestWritesOfOneKeyWaitWhateverTheirSize(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	first, second, watcher := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, first, "CREATE TABLE t (k int PRIMARY KEY)")
	const one = "INSERT INTO t VALUES (119997)"
	for _, c := range []struct{ first, second, end, code, rows string }{
		{one, loadKeys(0), "COMMIT", "23505", "1"},
		{one, loadKeys(0), "ROLLBACK", "", "40000"},
		{loadKeys(0), one, "COMMIT", "23505", "40000"},
		{loadKeys(0), one + " ON CONFLICT DO NOTHING", "COMMIT", "", "40000"},
		{loadKeys(0), one + " ON CONFLICT DO NOTHING", "ROLLBACK", "", "1"},
		{loadKeys(0), loadKeys(119997), "COMMIT", "23505", "40000"},
		{loadKeys(0), loadKeys(119997), "ROLLBACK", "", "40000"},
	} {
		servertest.Exec(t, first, "TRUNCATE t; COMMIT; BEGIN; "+c.first)
		outcome := make(chan error)
		go func() {
			_, err := servertest.Query(second, c.second)
			outcome <- err
		}()
		awaitRows(t, watcher, fmt.Sprintf("SELECT pg_blocking_pids(%d)", second.PID()), fmt.Sprintf("[[{%d}]]", first.PID()))
		servertest.Exec(t, first, c.end)
		if err := <-outcome; (err == nil) != (c.code == "") || err != nil && servertest.SQLState(err) != c.code {
			t.Errorf("%+v: got %v", c, err)
		}
		servertest.Expect(t, watcher, "SELECT count(*) FROM t", "[["+c.rows+"]]")
	}
}

func TestOneOfRacingLoadsGetsTheKeys(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (k int PRIMARY KEY)")
	together(t, server, 4, func(client int, conn *pgconn.PgConn) error {
		if _, err := servertest.Query(conn, "BEGIN; "+loadKeys(0)+[]string{"; COMMIT", "; ROLLBACK"}[client%2]); servertest.SQLState(err) != "23505" {
			return err
		}
		return nil
	})
	servertest.Expect(t, conn, "SELECT count(*) FROM t", "[[40000]]")
}

// The hashes of these keys do not fit the budget, so they are compared a share at a time.
func TestOneDuplicateIsFoundAmongManyKeys(t *testing.T) {
	t.Parallel()
	conn := servertest.Connect(t, servertest.StartWith(t, engine.Config{MemoryLimit: 4 << 20}).DSN()+" options=--winnow.workers=3")
	servertest.Exec(t, conn, "CREATE TABLE t (k int PRIMARY KEY); INSERT INTO t SELECT 2 * i FROM generate_series(1, 600000) i")
	for _, key := range []int{2, 777_778, 1_200_000, 1_000_021} {
		_, err := servertest.Query(conn, fmt.Sprintf("INSERT INTO t SELECT 20 * i + 1 FROM generate_series(0, 60000) i UNION ALL SELECT %d", key))
		if failure, ok := errors.AsType[*pgconn.PgError](err); !ok || failure.Detail != fmt.Sprintf("Key (k)=(%d) already exists.", key) {
			t.Errorf("key %d: got %v", key, err)
		}
	}
	servertest.Expect(t, conn, "INSERT INTO t SELECT 20 * i + 1 FROM generate_series(0, 60000) i; SELECT count(*) FROM t", "[[660001]]")
}

// Single writes are proved unique by the key's directory, once a few have been searched for without.
func TestSingleKeysStayUniqueThroughChanges(t *testing.T) {
	t.Parallel()
	for name, layout := range map[string]string{"whole": "", "partitioned": "PARTITION BY LIST (p)"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			conn := servertest.Connect(t, servertest.Start(t).DSN())
			servertest.Exec(t, conn, "CREATE TABLE t (id numeric UNIQUE, p int) "+layout)
			random, present := rand.New(rand.NewPCG(1, 2)), map[int]bool{}
			write := func(isDuplicate bool, format string, args ...any) bool {
				sql := fmt.Sprintf(format, args...)
				_, err := servertest.Query(conn, sql)
				if isDuplicate && servertest.SQLState(err) != "23505" || !isDuplicate && err != nil {
					t.Fatalf("%s gave %v, and a duplicate is %t", sql, err, isDuplicate)
				}
				return err == nil
			}
			for range 600 {
				id, other, p := random.IntN(400), random.IntN(400), random.IntN(20)
				switch choice := random.IntN(100); {
				case choice < 55:
					write(present[id], "INSERT INTO t VALUES (%d, %d), (NULL, 0)", id, p)
					present[id] = true
				case choice < 65:
					if write(present[id] || present[other] || id == other, "INSERT INTO t VALUES (%d.0, %d), (%d, 1)", id, p, other) {
						present[id], present[other] = true, true
					}
				case choice < 70:
					write(true, "INSERT INTO t VALUES (%d, 0); INSERT INTO t VALUES (%[1]d.00, %d)", id, p)
				case choice < 85:
					if write(present[id] && present[other] && id != other, "UPDATE t SET id = %d, p = %d WHERE id = %d", other, p, id) && present[id] {
						present[id] = false
						present[other] = true
					}
				case choice < 99:
					write(false, "DELETE FROM t WHERE id = %d", id)
					present[id] = false
				default:
					write(false, "VACUUM t")
				}
			}
		})
	}
}
