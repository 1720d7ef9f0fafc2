package metastore

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
)

// IdentityFile is the file that makes a folder a data directory.
const IdentityFile = "winnow.json"

// TempFolder holds what need not survive a restart.
const TempFolder = "tmp"

const (
	lockFile = "winnow.lock"
	// directoryFormat is the version of the data directory's layout.
	directoryFormat = 1
)

type identity struct {
	Format  int    `json:"format"`
	StoreID string `json:"store_id"`
}

// lockDirectory takes a lock that ends with the process, however that ends.
func lockDirectory(ctx context.Context, dir *objstore.Local) (io.Closer, error) {
	if err := dir.MakeFolder(ctx, ""); err != nil {
		return nil, err
	}
	lock, err := dir.Lock(lockFile)
	if errors.Is(err, objstore.ErrLocked) {
		err = fmt.Errorf("data directory %s is in use by another server", dir.Name(""))
	}
	return lock, err
}

// readIdentity returns the directory's store id, or nothing if the directory is new.
func readIdentity(ctx context.Context, dir *objstore.Local) (string, error) {
	path := dir.Name(IdentityFile)
	data, err := dir.At(IdentityFile).ReadAll(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return "", requireNew(ctx, dir)
	}
	if err != nil {
		return "", err
	}
	var found identity
	if err := json.Unmarshal(data, &found); err != nil {
		return "", fmt.Errorf("%s is damaged: %w", path, err)
	}
	if found.Format > directoryFormat {
		return "", fmt.Errorf("data directory %s has format %d, and this build of Winnow reads up to %d", dir.Name(""), found.Format, directoryFormat)
	}
	if found.StoreID == "" {
		return "", fmt.Errorf("%s is damaged: it has no store id", path)
	}
	return found.StoreID, nil
}

// requireNew refuses a directory with folders that a server would take for its own, and clear.
func requireNew(ctx context.Context, dir *objstore.Local) error {
	for _, name := range []string{snapshot.TablesFolder, TempFolder} {
		if _, err := dir.Stat(ctx, name); err == nil {
			return fmt.Errorf("%s is not a Winnow data directory: it holds %q but no %s, as does a backup that did not finish", dir.Name(""), name, IdentityFile)
		}
	}
	return nil
}

// pair checks that the directory and the metastore belong together, or makes them so if both are
// new. The metastore gets the id first, so a start that was cut short can be run again.
func (s *Store) pair(ctx context.Context, directoryID string) error {
	var id string
	var objects int64
	err := s.db.QueryRowContext(ctx, `SELECT id, (SELECT count(*) FROM objects) FROM store`).Scan(&id, &objects)
	switch {
	case err != nil && !errors.Is(err, sql.ErrNoRows):
		return err
	case directoryID != "" && id == directoryID:
		s.id = id
		return nil
	case directoryID != "" || objects > 0:
		return fmt.Errorf("data directory %s has store id %q, but its metastore has %q", s.dir.Name(""), directoryID, id)
	}
	id = rand.Text()
	s.id = id
	err = s.write(func(w *writer) {
		w.exec(`DELETE FROM store`)
		w.exec(`INSERT INTO store VALUES ($1, $2, 0)`, id, int64(schema.FirstUserOID-1))
	})
	if err != nil {
		return err
	}
	return writeIdentity(ctx, s.dir, id)
}

func writeIdentity(ctx context.Context, dir *objstore.Local, id string) error {
	data, err := json.Marshal(identity{Format: directoryFormat, StoreID: id})
	if err != nil {
		return err
	}
	return dir.At(IdentityFile).WriteBytes(ctx, objstore.Durable, append(data, '\n'))
}

// ID returns the store id, which is random and never shown to clients.
func (s *Store) ID() string { return s.id }
