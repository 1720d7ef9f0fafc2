package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

// smallDisk returns a folder on a file system of its own. Mounting one takes a namespace, so the test runs again in one,
// and in the outer run smallDisk returns nothing.
func smallDisk(t *testing.T, size string) string {
	const inNamespace = "RUN_IN_NAMESPACE"
	if os.Getenv(inNamespace) != "" {
		dir := t.TempDir()
		if err := syscall.Mount("none", dir, "tmpfs", 0, "size="+size); err != nil {
			t.Skip("cannot mount: ", err)
		}
		t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) }) // failing that, it ends with the namespace
		return dir
	}
	cmd := exec.Command(os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), inNamespace+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Unshareflags: syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	said, err := cmd.CombinedOutput()
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		t.Errorf("%s", said)
	} else if err != nil || strings.Contains(string(said), "--- SKIP") {
		t.Skipf("this system gives no namespace to mount in: %v %s", err, said)
	}
	return ""
}

func TestFullDiskCanBeEmptied(t *testing.T) {
	t.Parallel()
	disk := smallDisk(t, "24m")
	if disk == "" {
		return
	}
	fill := func() {
		filler, err := os.CreateTemp(disk, "filler")
		for err == nil {
			_, err = filler.Write(make([]byte, 64<<10))
		}
		if filler.Close(); !errors.Is(err, syscall.ENOSPC) {
			t.Fatal(err)
		}
	}
	dir := filepath.Join(disk, "data")
	server := serve(t, ":", "--data", dir)
	conn := servertest.Connect(t, server.dsn)
	for _, table := range []string{"a", "b", "c", "d"} {
		servertest.Exec(t, conn, "CREATE TABLE "+table+" AS SELECT random() AS x FROM generate_series(1, 250000)")
	}
	// Deleting these rows takes more room in the log than any fixed reserve of a sensible size.
	servertest.Exec(t, conn, "CREATE TABLE small (x text)")
	for range 3 {
		servertest.Exec(t, conn, "INSERT INTO small SELECT repeat(md5(i::text), 12) FROM generate_series(1, 1500) i")
	}
	servertest.Exec(t, conn, "CREATE TABLE kept (x text)")
	kept := 0
	insert := func() error {
		_, err := servertest.Query(conn, "INSERT INTO kept SELECT repeat(md5(i::text), 100) FROM generate_series(1, 10) i")
		if err == nil {
			kept += 10
		} else if servertest.SQLState(err) != "53100" {
			t.Fatal(err)
		}
		return err
	}
	for _, step := range []struct {
		stop      syscall.Signal
		statement string
	}{{0, "DROP TABLE a"}, {syscall.SIGTERM, "DROP TABLE small, b"}, {syscall.SIGKILL, "TRUNCATE c"}, {0, "TRUNCATE d"}} {
		for fill(); insert() == nil; {
		}
		if step.stop != 0 {
			if err := server.Process.Signal(step.stop); err != nil {
				t.Fatal(err)
			}
			_ = server.Wait() // it may have been killed
			fill()
			server = serve(t, ":", "--data", dir)
			conn = servertest.Connect(t, server.dsn)
		}
		fill()
		servertest.Exec(t, conn, step.statement)
		servertest.AwaitNoStrayFiles(t, conn, dir)
		// A file's name goes a moment before its room is free.
		servertest.Await(t, "there is room after "+step.statement, func() bool { return insert() == nil })
		servertest.Expect(t, conn, "SELECT count(*) FROM kept", fmt.Sprintf("[[%d]]", kept))
	}
	server.kill()
	if said, err := program(":", "check", dir).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, said)
	}
}
