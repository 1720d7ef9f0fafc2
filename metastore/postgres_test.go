package metastore

import (
	"os"
	"strings"
	"testing"

	"github.com/winnowdb/winnow/internal/testkit/servertest/testmeta"
)

func TestOneServerOwnsAMetastoreInPostgreSQL(t *testing.T) {
	location, twin := testmeta.InPostgreSQL(t), t.TempDir()
	s := open(t, t.TempDir(), location)
	check(t, os.CopyFS(twin, os.DirFS(s.dir.Name(""))))
	if _, err := Open(t.Context(), twin, location); err == nil || !strings.Contains(err.Error(), "in use by another server") {
		t.Errorf("a copy of the directory gave %v", err)
	}
	exported := t.TempDir()
	_, err := s.Export(t.Context(), exported, func(fix func() error) error { return fix() })
	check(t, err)
	check(t, s.Close())
	if _, err := Open(t.Context(), exported, location); err == nil || !strings.Contains(err.Error(), "but its metastore has") {
		t.Errorf("a backup with the original's metastore gave %v", err)
	}
	check(t, open(t, twin, location).Close())
}

func TestCommitsAreSynchronousAndOutliveAConnection(t *testing.T) {
	location := testmeta.InPostgreSQL(t)
	s := open(t, t.TempDir(), location+"&synchronous_commit=off")
	defer s.Close()
	testmeta.Exec(t, location, `SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity
		WHERE application_name = current_setting('application_name') AND pid <> pg_backend_pid()`)
	// The first write may be the one to find the connection gone.
	if err := s.SaveSettings(nil); err != nil {
		check(t, s.SaveSettings(nil))
	}
	var mode string
	if check(t, s.writer.QueryRow(`SHOW synchronous_commit`).Scan(&mode)); mode != "on" {
		t.Errorf("synchronous_commit is %s", mode)
	}
}
