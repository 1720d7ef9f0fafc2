package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/server/engine"
	"github.com/winnowdb/winnow/internal/testkit/servertest"
)

func TestAMadePasswordIsAPrivateWayIn(t *testing.T) {
	t.Parallel()
	config := engine.Config{Dir: t.TempDir(), MemoryLimit: 1 << 28}
	db, err := engine.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	var log bytes.Buffer
	for range 2 {
		if err := makeFirstPassword(db, config.Dir, zerolog.New(&log)); err != nil {
			t.Fatal(err)
		}
	}
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(config.Dir, passwordFile)
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 || strings.Count(log.String(), path) != 1 {
		t.Errorf("the file is %v, %v, and the log %s", info, err, &log)
	}
	conn := servertest.Connect(t, servertest.StartWith(t, config).DSN()+" passfile="+path)
	servertest.Expect(t, conn, "SELECT passwd IS NOT NULL FROM pg_shadow", "[[t]]")
}
