package servertest

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// LedgerSchema makes the tables that a Ledger writes.
const LedgerSchema = `
	CREATE TABLE steps (writer int, step int, PRIMARY KEY (writer, step));
	CREATE TABLE entries (writer int, step int, n int, amount int8) PARTITION BY LIST ((n % 2)) WITH (sort_by='n')`

// Ledger is one writer in a test of durability. Each of its steps is a transaction over two tables,
// and follows from its number, so what the tables must hold after any step can be worked out.
type Ledger struct {
	Writer int
	// Acknowledged is how many steps the server has said are committed.
	Acknowledged int
}

// keptSteps is for how many steps entries stay, which keeps the table small.
const keptSteps = 8

// step describes a transaction: it adds entries, and changes and deletes some of earlier steps.
type step struct {
	rows            int
	copies          bool
	raised, thinned int
}

func (l *Ledger) step(number int) step {
	random := rand.New(rand.NewPCG(uint64(l.Writer), uint64(number)))
	s := step{rows: 1 + random.IntN(20), copies: random.IntN(2) == 0, raised: number - random.IntN(keptSteps), thinned: number - 1 - random.IntN(keptSteps)}
	if random.IntN(3) == 0 {
		s.rows += 2000 + random.IntN(4000)
	}
	return s
}

// Advance runs the next step.
func (l *Ledger) Advance(conn *pgconn.PgConn) error {
	number := l.Acknowledged + 1
	s := l.step(number)
	_, err := Query(conn, fmt.Sprintf("BEGIN; INSERT INTO steps VALUES (%d, %d)", l.Writer, number))
	if err == nil && s.copies {
		var data strings.Builder
		for n := range s.rows {
			fmt.Fprintf(&data, "%d,%d,%d,%d\n", l.Writer, number, n, n)
		}
		_, err = conn.CopyFrom(context.Background(), strings.NewReader(data.String()), "COPY entries FROM STDIN (FORMAT csv)")
	} else if err == nil {
		_, err = Query(conn, fmt.Sprintf("INSERT INTO entries SELECT %d, %d, n, n FROM generate_series(0, %d) n", l.Writer, number, s.rows-1))
	}
	if err == nil {
		_, err = Query(conn, fmt.Sprintf(`UPDATE entries SET amount = amount + 1 WHERE writer = %[1]d AND step = %[2]d;
			DELETE FROM entries WHERE writer = %[1]d AND (step <= %[3]d OR step = %[4]d AND n %% 3 = 1);
			COMMIT`, l.Writer, s.raised, number-keptSteps, s.thinned))
	}
	if err == nil {
		l.Acknowledged++
	}
	return err
}

// expected returns the step, count and sum of the entries that are left after some steps.
func (l *Ledger) expected(steps int) (rows [][]string) {
	amounts := map[int]map[int]int{}
	for number := max(1, steps-keptSteps+1); number <= steps; number++ {
		s := l.step(number)
		amounts[number] = map[int]int{}
		for n := range s.rows {
			amounts[number][n] = n
		}
		for n := range amounts[s.raised] {
			amounts[s.raised][n]++
		}
		maps.DeleteFunc(amounts[s.thinned], func(n, _ int) bool { return n%3 == 1 })
	}
	for _, number := range slices.Sorted(maps.Keys(amounts)) {
		sum := 0
		for _, amount := range amounts[number] {
			sum += amount
		}
		rows = append(rows, []string{strconv.Itoa(number), strconv.Itoa(len(amounts[number])), strconv.Itoa(sum)})
	}
	return rows
}

// Check demands that every acknowledged step is there, whole, and nothing else, except that the step
// that was under way may be there too. It then counts that one as acknowledged.
func (l *Ledger) Check(t testing.TB, conn *pgconn.PgConn) {
	t.Helper()
	found := Exec(t, conn, fmt.Sprintf("SELECT count(*), coalesce(max(step), 0) FROM steps WHERE writer = %d", l.Writer))[0]
	steps, err := strconv.Atoi(found[0])
	if err != nil || found[1] != found[0] || steps < l.Acknowledged || steps > l.Acknowledged+1 {
		t.Fatalf("writer %d had %d steps acknowledged, and %s are there, up to step %s", l.Writer, l.Acknowledged, found[0], found[1])
	}
	l.Acknowledged = steps
	Expect(t, conn, fmt.Sprintf("SELECT step, count(*), sum(amount) FROM entries WHERE writer = %d GROUP BY step ORDER BY step", l.Writer),
		fmt.Sprint(l.expected(steps)))
}

// AwaitNoStrayFiles waits until a data directory holds just the Parquet files that its tables list.
func AwaitNoStrayFiles(t testing.TB, conn *pgconn.PgConn, dir string) {
	t.Helper()
	Await(t, "the files on disk are those in use", func() bool {
		listed := slices.Concat(Exec(t, conn, "SELECT path FROM winnow.locations ORDER BY path")...)
		found, err := filepath.Glob(filepath.Join(dir, "tables", "*", "*.parquet"))
		return err == nil && slices.Equal(found, listed)
	})
}
