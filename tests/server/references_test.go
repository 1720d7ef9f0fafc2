package server_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func TestRacingWritersLeaveNoOrphan(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	conn := servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, `CREATE TABLE parent (id int PRIMARY KEY, n int DEFAULT 0);
		CREATE TABLE kept (id int REFERENCES parent DEFERRABLE INITIALLY DEFERRED, n int);
		CREATE TABLE follower (id int REFERENCES parent ON DELETE CASCADE ON UPDATE CASCADE, n int);
		INSERT INTO parent SELECT generate_series(0, 5)`)
	const orphans = "SELECT count(*) FROM (TABLE kept UNION ALL TABLE follower) c WHERE id NOT IN (SELECT id FROM parent)"
	statements := []string{
		"INSERT INTO parent VALUES ($1), ($2) ON CONFLICT DO NOTHING", "INSERT INTO parent VALUES ($1) ON CONFLICT (id) DO UPDATE SET n = 1",
		"DELETE FROM parent WHERE id = $1", "UPDATE parent SET id = $2 WHERE id = $1", "UPDATE parent SET n = n + 1 WHERE id = $1",
		"INSERT INTO kept VALUES ($1)", "DELETE FROM kept WHERE id <> $1", "UPDATE kept SET n = $2 WHERE id = $1",
		"INSERT INTO follower VALUES ($1), ($2)", "UPDATE follower SET id = $2 WHERE id = $1", "UPDATE follower SET n = $2 WHERE id = $1",
		"MERGE INTO parent USING (SELECT $1 AS id) s ON parent.id = s.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (s.id)",
	}
	var committed atomic.Int64
	together(t, server, 6, func(client int, conn *pgconn.PgConn) error {
		random := rand.New(rand.NewPCG(19, uint64(client)))
		for range 120 {
			script := []string{"BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ"}[client%2]
			for range 1 + random.IntN(2) {
				keys := strings.NewReplacer("$1", strconv.Itoa(random.IntN(6)), "$2", strconv.Itoa(random.IntN(6)))
				script += "; " + keys.Replace(statements[random.IntN(len(statements))])
			}
			if _, err := servertest.Query(conn, script+"; COMMIT"); err == nil {
				committed.Add(1)
			} else if !slices.Contains([]string{"23503", "23505", "40001", "40P01"}, servertest.SQLState(err)) {
				return err
			}
			if rows, err := servertest.Query(conn, "ROLLBACK; "+orphans); err != nil || rows[0][0] != "0" {
				return errors.Join(err, fmt.Errorf("%v orphans after %s", rows, script))
			}
		}
		return nil
	})
	if servertest.Expect(t, conn, orphans, "[[0]]"); committed.Load() < 150 {
		t.Errorf("only %d transactions committed", committed.Load())
	}
}

func TestWritersOfChildAndParentWaitForEachOther(t *testing.T) {
	t.Parallel()
	server := servertest.Start(t)
	first, second, watcher := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, first, `CREATE TABLE parent (id int PRIMARY KEY);
		CREATE TABLE child (id int REFERENCES parent ON UPDATE CASCADE, n int)`)
	const add, remove, rekey = "INSERT INTO child VALUES (1)", "DELETE FROM parent WHERE id = 1", "UPDATE parent SET id = 3 WHERE id = 1"
	const repeatably = "BEGIN ISOLATION LEVEL REPEATABLE READ; "
	for _, c := range []struct{ first, second, end, code, children string }{
		{add, remove, "COMMIT", "23503", "{1,2}"},
		{add, remove, "ROLLBACK", "", "{2}"},
		{add, rekey, "COMMIT", "", "{2,3}"},
		{add, repeatably + rekey, "COMMIT", "40001", "{1,2}"},
		{remove, add, "COMMIT", "23503", "{2}"},
		{remove, add, "ROLLBACK", "", "{1,2}"},
		{remove, repeatably + add, "COMMIT", "40001", "{2}"},
		{remove + "; INSERT INTO parent VALUES (1)", add, "COMMIT", "", "{1,2}"},
		{"DELETE FROM child", "DELETE FROM parent", "COMMIT", "", "{}"},
		{"UPDATE child SET n = 1", "DELETE FROM parent", "COMMIT", "23503", "{2}"},
		{"UPDATE child SET n = 1", "UPDATE parent SET id = -id", "COMMIT", "", "{-2}"},
	} {
		servertest.Exec(t, first, "TRUNCATE parent, child; INSERT INTO parent VALUES (1), (2); INSERT INTO child VALUES (2); COMMIT; BEGIN; "+c.first)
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
		servertest.Exec(t, second, "COMMIT")
		servertest.Expect(t, watcher, "SELECT ARRAY(SELECT id FROM child ORDER BY 1)", "[["+c.children+"]]")
	}
}
