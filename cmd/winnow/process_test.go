package main

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/s3test"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
	"github.com/winnowdb/winnow/internal/testkit/servertest/testmeta"
)

var kills = flag.Int("kills", 5, "how often the crash test kills the server")

// asProgram makes the test binary run as the program itself.
const asProgram = "RUN_AS_WINNOW"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

// program returns the command that runs Winnow after a line of shell.
func program(shell string, args ...string) *exec.Cmd {
	cmd := exec.Command("sh", append([]string{"-c", shell + `; exec "$0" "$@"`, os.Args[0]}, args...)...)
	cmd.Env = []string{asProgram + "=1", "WINNOW_LISTEN=127.0.0.1:0", "WINNOW_MEMORY_LIMIT=256MB"}
	return cmd
}

type process struct {
	*exec.Cmd
	dsn string
	log *transcript
}

// transcript is text that is read while it grows.
type transcript struct {
	mu   sync.Mutex
	text strings.Builder
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

func serve(t *testing.T, shell string, args ...string) process {
	t.Helper()
	cmd := program(shell, append([]string{"serve"}, args...)...)
	log, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(process{Cmd: cmd}.kill)
	var said transcript
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		var entry struct{ Address string }
		if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Address != "" {
			go io.Copy(&said, log) //nolint:errcheck // it ends with the process
			host, port, _ := net.SplitHostPort(entry.Address)
			return process{cmd, fmt.Sprintf("host=%s port=%s user=postgres dbname=postgres sslmode=disable", host, port), &said}
		}
	}
	t.Fatalf("the server did not start:\n%s", &said)
	return process{}
}

func (p process) kill() {
	// Both fail if the process has already been waited for.
	_ = p.Process.Kill()
	_ = p.Wait()
}

func TestKillLosesNoCommit(t *testing.T) {
	dir, metastore := t.TempDir(), testmeta.Location(t)
	ledgers := []*servertest.Ledger{{Writer: 1}, {Writer: 2}, {Writer: 3}}
	shell, awaitNoStrays := ":", func(conn *pgconn.PgConn) { servertest.AwaitNoStrayFiles(t, conn, dir) }
	if servertest.PrefersBucket() {
		objects := s3test.Start(t)
		shell = "export " + strings.Join(objects.Environment(), " ") + " WINNOW_STORE=" + servertest.InBucket(engine.Config{}, objects).Store
		awaitNoStrays = func(conn *pgconn.PgConn) { servertest.AwaitNoStrayObjects(t, conn, objects) }
	}
	for round := 0; ; round++ {
		server := serve(t, shell, "--data", dir, "--metastore", metastore)
		conn := servertest.Connect(t, server.dsn)
		if round == 0 {
			servertest.Exec(t, conn, servertest.LedgerSchema)
		}
		for _, ledger := range ledgers {
			ledger.Check(t, conn)
		}
		if awaitNoStrays(conn); round == *kills || t.Failed() {
			break
		}

		var clients sync.WaitGroup
		untilKilled := func(conn *pgconn.PgConn, work func(*pgconn.PgConn) error) {
			clients.Go(func() {
				defer conn.Conn().Close()
				err := work(conn)
				for err == nil {
					err = work(conn)
				}
				if servertest.SQLState(err) != "" {
					t.Error(err)
				}
			})
		}
		var commits atomic.Int64
		for _, ledger := range ledgers {
			untilKilled(servertest.Connect(t, server.dsn), func(conn *pgconn.PgConn) error {
				defer commits.Add(1)
				return ledger.Advance(conn)
			})
		}
		untilKilled(conn, func(conn *pgconn.PgConn) error {
			_, err := servertest.Query(conn, []string{"VACUUM", "VACUUM FULL entries"}[rand.IntN(2)])
			return err
		})
		// The moment follows the work done, so that a slow machine tests as much as a fast one.
		began, wanted := time.Now(), 1+rand.Int64N(6)
		servertest.Await(t, "some steps have ended", func() bool { return commits.Load() >= wanted || t.Failed() })
		time.Sleep(rand.N(time.Since(began)))
		server.kill()
		clients.Wait()
	}
	t.Logf("%d kills; the writers reached steps %d, %d and %d", *kills, ledgers[0].Acknowledged, ledgers[1].Acknowledged, ledgers[2].Acknowledged)
}

func TestTerminationIsClean(t *testing.T) {
	dir := t.TempDir()
	server := serve(t, ":", "--data", dir)
	conn := servertest.Connect(t, server.dsn)
	servertest.Exec(t, conn, "CREATE TABLE t AS SELECT 1 AS a")
	servertest.Exec(t, conn, "BEGIN; INSERT INTO t VALUES (2)")
	if err := server.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if _, err := conn.ReceiveMessage(servertest.Context(t)); servertest.SQLState(err) != "57P01" {
		t.Errorf("the client was told %v", err)
	}
	if err := server.Wait(); err != nil {
		t.Error(err)
	}
	servertest.Expect(t, servertest.Connect(t, serve(t, ":", "--data", dir).dsn), "TABLE t", "[[1]]")
}

func TestProgramDescribesItself(t *testing.T) {
	for args, want := range map[string]string{"": "winnow serve", "--version": "for PostgreSQL 16", "serve --help": "$WINNOW_HTTP", "backup -h": "To restore"} {
		if said, err := program(":", strings.Fields(args)...).Output(); err != nil || !strings.Contains(strings.Join(strings.Fields(string(said)), " "), want) {
			t.Errorf("winnow %s: got %v and %q, want %q", args, err, said, want)
		}
	}
}

func TestRefusalsToStart(t *testing.T) {
	busy, newer := t.TempDir(), t.TempDir()
	serve(t, ":", "--data", busy)
	if err := os.WriteFile(filepath.Join(newer, "winnow.json"), []byte(`{"format": 999, "store_id": "x"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for reason, args := range map[string][]string{
		"in use by another server": {"--data", busy},
		"has format 999":           {"--data", newer},
		"missing port":             {"--data", t.TempDir(), "--http", "9433"},
		"is not a size":            {"--data", t.TempDir(), "--memory-limit", "lots"},
	} {
		said, err := program(":", append([]string{"serve"}, args...)...).CombinedOutput()
		if err == nil || !strings.Contains(string(said), reason) {
			t.Errorf("%v: got %v and %q, want %q", args, err, said, reason)
		}
	}
}

// A limit on the size of files makes real writes fail, to Parquet and to the metastore, as a full disk does.
func TestFailedWritesLoseNothing(t *testing.T) {
	dir := t.TempDir()
	server := serve(t, "ulimit -f 2000", "--data", dir)
	conn := servertest.Connect(t, server.dsn)
	servertest.Exec(t, conn, "CREATE TABLE t (a float8)")
	insert := func(rows int) error {
		_, err := servertest.Query(conn, fmt.Sprintf("INSERT INTO t SELECT random() FROM generate_series(1, %d)", rows))
		if err != nil && servertest.SQLState(err) != "58030" && servertest.SQLState(err) != "53100" {
			t.Fatal(err)
		}
		return err
	}
	if insert(500_000) == nil {
		t.Fatal("a file grew past the limit")
	}
	stored := 0
	for insert(100) == nil {
		stored += 100
	}
	want := fmt.Sprintf("[[%d]]", stored)
	servertest.Expect(t, conn, "SELECT count(a) FROM t", want)
	servertest.AwaitNoStrayFiles(t, conn, dir)
	server.kill()
	conn = servertest.Connect(t, serve(t, "ulimit -f 2000", "--data", dir).dsn)
	servertest.Expect(t, conn, "SELECT count(a) FROM t", want)
	servertest.Exec(t, conn, "DROP TABLE t")
}
