package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/server/engine"
)

// passwordFile lies in the data directory, in the format of libpq's ~/.pgpass.
const passwordFile = "pgpass"

// makeFirstPassword is the way in on a system where no role can do without a password. If the first role has none it makes one,
// and leaves it where only the server's account can read it.
func makeFirstPassword(db *engine.Engine, dir string, log zerolog.Logger) error {
	user, hasPassword := db.FirstRole()
	if hasPassword {
		return nil
	}
	path, err := filepath.Abs(filepath.Join(dir, passwordFile))
	if err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, passwordFile)
	if err != nil {
		return err
	}
	password := rand.Text()
	_, err = fmt.Fprintf(file, "*:*:*:*:%s\n", password)
	if err := errors.Join(err, file.Sync(), file.Close(), os.Rename(file.Name(), path)); err != nil {
		return err
	}
	log.Warn().Msgf("this system cannot tell whose a connection is, so role %q has been given a password: connect with PGPASSFILE=%s", user, path)
	return db.SetFirstPassword(password)
}
