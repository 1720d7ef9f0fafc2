package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func TestLostCommitsAreNoticedAndRecovered(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	run := func(succeeds bool, want string, args ...string) {
		t.Helper()
		if said, err := program(":", args...).CombinedOutput(); (err == nil) != succeeds || !strings.Contains(string(said), want) {
			t.Fatalf("%v: got %v and %q, want %q", args, err, said, want)
		}
	}
	server := serve(t, ":", "--data", dir)
	conn := servertest.Connect(t, server.dsn)
	servertest.Exec(t, conn, "CREATE TABLE t (i int)")
	log := filepath.Join(dir, "metastore.db-wal")
	before, err := os.Stat(log)
	if err != nil {
		t.Fatal(err)
	}
	for range 4 {
		servertest.Exec(t, conn, "INSERT INTO t SELECT generate_series(1, 3000)")
	}
	run(false, "in use by another server", "check", dir)
	server.kill()
	run(true, "4 data files and 12000 rows. Problems: 0", "check", "--data", dir)

	data, err := os.ReadFile(log)
	if err == nil {
		data[before.Size()+100] ^= 1
		err = os.WriteFile(log, data, 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	run(false, "acknowledged commits are missing", "serve", "--data", dir)
	run(false, "in no table: "+dir, "check", dir)
	run(false, "--accept-loss", "repair", dir)
	run(true, "Repaired", "repair", "--accept-loss", dir)

	server = serve(t, ":", "--data", dir)
	aside, err := filepath.Glob(filepath.Join(dir, "set-aside/*/tables/*/*.parquet"))
	if err != nil {
		t.Fatal(err)
	}
	run(true, "", append([]string{"import", "--dsn", server.dsn, "--table", "t"}, aside...)...)
	servertest.Expect(t, servertest.Connect(t, server.dsn), "SELECT count(*) FROM t", "[[12000]]")
}
