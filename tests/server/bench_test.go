package server_test

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// insertSingly has 16 clients insert rows with a prepared statement, each row in a transaction of its own.
func insertSingly(b *testing.B, dsn string, rows int) {
	var next atomic.Int64
	var running sync.WaitGroup
	for range 16 {
		conn := servertest.Connect(b, dsn)
		running.Go(func() {
			_, err := conn.Prepare(b.Context(), "add", "INSERT INTO winnow_bench VALUES ($1, now(), 'some note', $1::int8 % 1000)", nil)
			for id := next.Add(1); err == nil && id <= int64(rows); id = next.Add(1) {
				_, err = conn.ExecPrepared(b.Context(), "add", [][]byte{strconv.AppendInt(nil, id, 10)}, nil, nil).Close()
			}
			if err != nil {
				b.Error(err)
			}
		})
	}
	running.Wait()
}

func BenchmarkSmallCommit(b *testing.B) {
	for _, partitions := range []int{5, 5000} {
		b.Run(fmt.Sprint(partitions, "partitions"), func(b *testing.B) {
			conn := servertest.Connect(b, servertest.Start(b).DSN())
			servertest.Exec(b, conn, fmt.Sprintf(`CREATE TABLE t (p int, v int) PARTITION BY LIST (p);
				INSERT INTO t SELECT i %% %d, i FROM generate_series(1, 50000) i`, partitions))
			for i := 0; b.Loop(); i++ {
				servertest.Exec(b, conn, fmt.Sprintf("INSERT INTO t VALUES (%d, 0)", i%partitions))
			}
		})
	}
}

func BenchmarkQueryAfterSingleInserts(b *testing.B) {
	server := servertest.Start(b)
	conn := servertest.Connect(b, server.DSN())
	servertest.Exec(b, conn, "CREATE TABLE winnow_bench (id int8, ts timestamptz, note text, amount numeric(12,2))")
	insertSingly(b, server.DSN(), 100_000)
	query := func(b *testing.B) {
		for b.Loop() {
			servertest.Exec(b, conn, "SELECT note, count(*), sum(amount) FROM winnow_bench WHERE amount > 100 GROUP BY note")
		}
	}
	b.Run("fresh", query)
	servertest.Exec(b, conn, "VACUUM")
	b.Run("vacuumed", query)
}
