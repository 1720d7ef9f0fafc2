package server_test

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// These tests read the heap of the process, and so do not run beside others.

// liveHeap returns what the last collection found, and its number.
func liveHeap() (bytes int64, cycle uint64) {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/cycles/total:gc-cycles"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64()), samples[1].Value.Uint64()
}

func collectedHeap() int64 {
	runtime.GC()
	runtime.GC() // pools take two
	bytes, _ := liveHeap()
	return bytes
}

// limited is a server with little memory.
type limited struct {
	*servertest.Server
	t    *testing.T
	conn *pgconn.PgConn
	// before is the heap before it did anything.
	before int64
}

func startLimited(t *testing.T, limit int64) *limited {
	server := servertest.StartWith(t, engine.Config{MemoryLimit: limit})
	conn := servertest.Connect(t, server.DSN()+" options=--winnow.workers=4")
	servertest.Exec(t, conn, "SELECT FROM pg_class")
	return &limited{server, t, conn, collectedHeap()}
}

func (l *limited) emptyCache() {
	l.Memory().Force(l.Memory().Limit())
	l.Memory().Release(l.Memory().Limit())
}

// held returns what is reserved apart from the cache.
func (l *limited) held() int64 {
	l.emptyCache()
	return l.Memory().Used()
}

// peak runs work, and fails the test if the heap or the budget pass twice the limit meanwhile.
func (l *limited) peak(what string, work func()) {
	l.t.Helper()
	defer debug.SetGCPercent(debug.SetGCPercent(25))
	runtime.GC()
	var heap, reserved int64
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		// A collection counts all that is allocated while it runs, so only what several in a row find is believed.
		var (
			recent [3]int64
			last   uint64
		)
		for {
			if live, cycle := liveHeap(); cycle != last {
				recent, last = [3]int64{recent[1], recent[2], live - l.before}, cycle
			}
			heap, reserved = max(heap, slices.Min(recent[:])), max(reserved, l.Memory().Used())
			select {
			case <-stop:
				return
			case <-time.After(time.Millisecond):
			}
		}
	}()
	func() {
		defer close(stop)
		work()
	}()
	<-stopped
	l.t.Logf("%s: heap %d MB, budget %d MB", what, heap>>20, reserved>>20)
	if limit := l.Memory().Limit(); max(heap, reserved) > 2*limit {
		l.t.Errorf("%s took %d MB of heap and %d MB of a budget of %d MB", what, heap>>20, reserved>>20, l.Memory().Limit()>>20)
	}
}

const idleRows = 40_000

func startWithRows(t *testing.T) *limited {
	l := startLimited(t, 16<<20)
	servertest.Exec(t, l.conn, fmt.Sprintf("CREATE TABLE t WITH (row_group_rows = 4096) AS SELECT i, lpad(i::text, 40, '0') AS s FROM generate_series(1, %d) i", idleRows))
	return l
}

func (l *limited) expectIdleWithin() {
	l.t.Helper()
	held, heap, limit := l.held(), collectedHeap()-l.before, l.Memory().Limit()
	l.t.Logf("idle: heap %d kB, budget %d kB", heap>>10, held>>10)
	if held > limit*3/4 || heap > limit {
		l.t.Errorf("idle cursors hold %d MB of heap and %d MB of a budget of %d MB", heap>>20, held>>20, limit>>20)
	}
}

// Each of these queries gives i from 1 up, or down, and holds a megabyte or more while it is paused.
func TestIdleCursorsKeepWithinTheLimit(t *testing.T) {
	const cursors, first = 24, 5000
	for name, c := range map[string]struct {
		cursor     string
		descending bool
	}{
		"sort": {"CURSOR FOR SELECT i, s FROM t ORDER BY s DESC", true},
		"scan": {"NO SCROLL CURSOR FOR SELECT i, s FROM t", false},
		"join": {"SCROLL CURSOR FOR SELECT a.i, b.s FROM t a JOIN t b ON b.i = a.i AND b.s = a.s", false},
		"hold": {"CURSOR WITH HOLD FOR SELECT i, s FROM t", false},
	} {
		t.Run(name, func(t *testing.T) {
			l := startWithRows(t)
			servertest.Exec(t, l.conn, "BEGIN")
			for n := range cursors {
				servertest.Exec(t, l.conn, fmt.Sprintf("DECLARE c%d %s; MOVE %d FROM c%[1]d", n, c.cursor, first))
			}
			if name == "hold" {
				servertest.Exec(t, l.conn, "COMMIT")
			}
			l.expectIdleWithin()
			for _, n := range []int{0, cursors / 2, cursors - 1} {
				rows := append(servertest.Exec(t, l.conn, fmt.Sprint("FETCH 3 FROM c", n)), servertest.Exec(t, l.conn, fmt.Sprint("FETCH ALL FROM c", n))...)
				seen := map[string]bool{}
				for at, row := range rows {
					want := first + at + 1
					if c.descending {
						want = idleRows + 1 - want
					}
					if seen[row[0]] || strings.TrimLeft(row[1], "0") != row[0] || name != "join" && row[0] != fmt.Sprint(want) {
						t.Fatalf("cursor %d gave %v for row %d", n, row, want)
					}
					seen[row[0]] = true
				}
				if len(rows) != idleRows-first {
					t.Errorf("cursor %d gave %d more rows", n, len(rows))
				}
			}
			if servertest.Exec(t, l.conn, "CLOSE ALL"); l.held() > 64<<10 {
				t.Errorf("%d bytes are still reserved", l.held())
			}
		})
	}
}

func TestSuspendedPortalsOfManySessionsKeepWithinTheLimit(t *testing.T) {
	l := startWithRows(t)
	fetch := func(conn *pgconn.PgConn, first ...pgproto3.FrontendMessage) (got string) {
		if err := servertest.Send(conn, append(first, &pgproto3.Execute{Portal: "p", MaxRows: 2}, &pgproto3.Sync{})...); err != nil {
			t.Fatal(err)
		}
		for {
			switch message, err := conn.ReceiveMessage(servertest.Context(t)); message := message.(type) {
			case *pgproto3.DataRow:
				got += string(message.Values[0]) + " "
			case *pgproto3.ReadyForQuery:
				return got
			case *pgproto3.ErrorResponse, nil:
				t.Fatal(message, err)
			}
		}
	}
	var conns []*pgconn.PgConn
	for range 30 {
		conn := servertest.Connect(t, l.DSN())
		servertest.Exec(t, conn, "BEGIN")
		fetch(conn, &pgproto3.Parse{Query: "SELECT i, s FROM t ORDER BY s DESC"}, &pgproto3.Bind{DestinationPortal: "p"})
		conns = append(conns, conn)
	}
	l.expectIdleWithin()
	for _, conn := range conns {
		if got := fetch(conn); got != "39998 39997 " {
			t.Errorf("got %s", got)
		}
	}
}

// A cursor that has run ahead to free its memory must not show it.
func TestParkingCannotBeSeen(t *testing.T) {
	l := startWithRows(t)
	const sorted = " FROM (SELECT * FROM t ORDER BY s OFFSET 0) o"
	servertest.Exec(t, l.conn, "CREATE SEQUENCE numbers; BEGIN")
	// These cannot be parked, and so fill the share of idle cursors.
	for n := int64(1); l.held() <= l.Memory().Limit()/4; n++ {
		servertest.Exec(t, l.conn, fmt.Sprintf("DECLARE c%d CURSOR FOR SELECT nextval('numbers'), s%s; FETCH 1 FROM c%[1]d", n, sorted))
		if rows := servertest.Exec(t, l.conn, fmt.Sprintf("SELECT nextval('numbers') < %d", n*idleRows/4)); rows[0][0] != "t" {
			t.Fatalf("cursor %d took numbers for rows that were not fetched", n)
		}
	}

	before := l.held()
	servertest.Expect(t, l.conn, "DECLARE failing CURSOR FOR SELECT i, 0 / (30000 - i), s = ''"+sorted+"; FETCH 2 FROM failing", "[[1 0 f] [2 0 f]]")
	if more := l.held() - before; more > 256<<10 {
		t.Errorf("the cursor holds %d bytes, and so was not parked", more)
	}
	servertest.Exec(t, l.conn, "DELETE FROM t")
	servertest.Expect(t, l.conn, "FETCH BACKWARD 1 FROM failing", "[[1 0 f]]")
	servertest.Expect(t, l.conn, "FETCH ABSOLUTE 20000 FROM failing", "[[20000 0 f]]")
	expectFailure(t, l.conn, "FETCH ALL FROM failing", "22012")
}

func TestManyColumnsKeepWithinTheLimit(t *testing.T) {
	const columns, rows = 400, 2000
	l := startLimited(t, 16<<20)
	servertest.Exec(t, l.conn, "CREATE TABLE wide ("+chain("c# int", ",", columns)+")")
	var text strings.Builder
	for row := range rows {
		for column := range columns {
			fmt.Fprint(&text, (row+1)*(column+1), "\t\n"[(column+1)/columns:][:1])
		}
	}
	l.before = collectedHeap()
	l.peak("COPY", func() {
		if _, err := l.conn.CopyFrom(servertest.Context(t), strings.NewReader(text.String()), "COPY wide FROM STDIN"); err != nil {
			t.Fatal(err)
		}
	})
	// The sketches and the samples have been to disk and back.
	const known = "SELECT count(*), min(row_count), max(row_count), min(distinct_count) FROM winnow.column_stats WHERE table_name = 'wide'"
	servertest.Expect(t, l.conn, known, "[[400 2000 2000 2000]]")
	l.peak("VACUUM FULL", func() { servertest.Exec(t, l.conn, "VACUUM FULL wide") })
	servertest.Expect(t, l.conn, "SELECT sum(c1), sum(c400) FROM wide", "[[2001000 800400000]]")
	runtime.KeepAlive(&text)
}

// The footers of these files together would fill the budget.
func TestManyPartitionsKeepWithinTheLimit(t *testing.T) {
	l := startLimited(t, 8<<20)
	servertest.Exec(t, l.conn, "CREATE TABLE parts (p int, "+chain("c# int", ",", 30)+") PARTITION BY LIST (p) WITH (row_group_rows = 4)")
	l.peak("INSERT", func() {
		servertest.Exec(t, l.conn, "INSERT INTO parts SELECT i % 50, "+chain("i", ",", 30)+" FROM generate_series(1, 3500) i")
	})
	l.emptyCache()
	before := collectedHeap()
	servertest.Expect(t, l.conn, "BEGIN; DECLARE c CURSOR FOR SELECT c1 FROM parts WHERE c1 % 3500 = 50; FETCH 1 FROM c", "[[50]]")
	l.emptyCache()
	if scanning := collectedHeap() - before; scanning > l.Memory().Limit()/4 {
		t.Errorf("an open scan holds %d kB", scanning>>10)
	}
	servertest.Expect(t, l.conn, "SELECT sum(c1 % 7), count(*) FROM parts", "[[10500 3500]]")
	servertest.Expect(t, l.conn, "SELECT c2 FROM parts ORDER BY c3 DESC LIMIT 2", "[[3500] [3499]]")
}

func TestManyLoadsKeepWithinTheLimit(t *testing.T) {
	l := startLimited(t, 32<<20)
	l.peak("12 loads", func() {
		together(t, l.Server, 12, func(client int, conn *pgconn.PgConn) error {
			_, err := servertest.Query(conn, fmt.Sprintf("CREATE TABLE t%d AS SELECT i, lpad(i::text, 250, 'x') FROM generate_series(1, 40000) i", client))
			return err
		})
	})
	servertest.Expect(t, l.conn, "SELECT count(*), sum(i) FROM t11", "[[40000 800020000]]")
}
