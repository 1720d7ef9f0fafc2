package storage_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// A key must be found in whichever of many partitions it has come to lie, by a session that has not seen another's changes too.
func TestKeysAreFoundAmongManyPartitions(t *testing.T) {
	const keys, partitions = 300, 24
	server, random := servertest.Start(t), rand.New(rand.NewPCG(1, 2))
	conn, other := servertest.Connect(t, server.DSN()), servertest.Connect(t, server.DSN())
	servertest.Exec(t, conn, "CREATE TABLE t (id int PRIMARY KEY, part int, n int) PARTITION BY LIST (part)")
	servertest.Exec(t, conn, fmt.Sprintf("INSERT INTO t SELECT i, i %% %d, 0 FROM generate_series(0, 4999) i", partitions))
	deleted, counts := map[int]bool{}, map[int]int{}
	for step := range 300 {
		id, part := random.IntN(keys), random.IntN(partitions+2)
		upsert := func(id int) string {
			return fmt.Sprintf("INSERT INTO t VALUES (%d, %d, 0) ON CONFLICT (id) DO UPDATE SET n = t.n + 1, part = excluded.part RETURNING n", id, part)
		}
		switch kind := random.IntN(10); {
		case step%100 == 50:
			servertest.Exec(t, other, "VACUUM t")
		case kind == 0:
			servertest.Exec(t, conn, fmt.Sprint("DELETE FROM t WHERE id = ", id))
			deleted[id] = true
		case kind == 1:
			servertest.Exec(t, other, fmt.Sprintf("BEGIN; DELETE FROM t WHERE id < %d; %s; %s; ROLLBACK", keys, upsert(id), upsert(4000)))
		case kind == 2 && !deleted[id]:
			if _, err := servertest.Query(conn, fmt.Sprintf("INSERT INTO t VALUES (%d, %d, 0)", id, part)); servertest.SQLState(err) != "23505" {
				t.Fatalf("step %d: a second row with key %d gave %v", step, id, err)
			}
		default:
			if counts[id]++; deleted[id] {
				counts[id] = 0
			}
			delete(deleted, id)
			servertest.Expect(t, conn, upsert(id), fmt.Sprintf("[[%d]]", counts[id]))
		}
	}
	servertest.Expect(t, conn, "SELECT count(*), count(DISTINCT id) FROM t", fmt.Sprintf("[[%d %[1]d]]", 5000-len(deleted)))
}
