package metastore

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
)

// IdentityFile is the file that makes a folder a data directory.
const IdentityFile = "winnow.json"

// TempFolder holds what need not survive a restart.
const TempFolder = "tmp"

// AsideFolder holds what the store does not use and the user may still want. Only the user removes it.
const AsideFolder = "set-aside"

const (
	lockFile = "winnow.lock"
	// directoryFormat is the version of the data directory's layout, and witnessedFormat the first with a witness.
	directoryFormat = 2
	witnessedFormat = 2
	// bucketFormat is directoryFormat with a [Home], to which an older server would take all files to be lost.
	bucketFormat = 3
)

// identity needs no checksum: the metastore and the witness repeat the id.
type identity struct {
	Format  int    `json:"format"`
	StoreID string `json:"store_id"`
	Home
}

// Home says where the files of tables lie. The zero value means the data directory.
type Home struct {
	URL string `json:"store,omitempty"`
	// Endpoint is the service at which they were last found.
	Endpoint string `json:"endpoint,omitempty"`
}

// lockDirectory takes a lock that ends with the process, however that ends.
func lockDirectory(dir *objstore.Local, take func(key string) (io.Closer, error)) (io.Closer, error) {
	lock, err := take(lockFile)
	if errors.Is(err, objstore.ErrLocked) {
		err = fmt.Errorf("data directory %s is in use by another server", dir.Name(""))
	}
	return lock, err
}

// readIdentity returns the zero value if the directory is new.
func readIdentity(ctx context.Context, dir *objstore.Local) (found identity, _ error) {
	data, err := dir.At(IdentityFile).ReadAll(ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return identity{}, requireNew(ctx, dir)
	case err != nil:
		return identity{}, err
	}
	err = json.Unmarshal(data, &found)
	switch {
	case err == nil && found.Format > bucketFormat:
		return identity{}, fmt.Errorf("data directory %s has format %d, and this build of Winnow reads up to %d", dir.Name(""), found.Format, bucketFormat)
	case err != nil || found.Format < 1 || found.StoreID == "" || (found.Format == bucketFormat) != (found.URL != ""):
		return identity{}, damaged(dir, Problem{Text: dir.Name(IdentityFile) + " does not hold a format and a store id"})
	}
	return found, nil
}

// requireNew refuses a directory with folders that a server would take for its own, and clear.
func requireNew(ctx context.Context, dir *objstore.Local) error {
	for _, name := range []string{snapshot.TablesFolder, TempFolder} {
		if _, err := dir.Stat(ctx, name); err == nil {
			return fmt.Errorf("%s is not a Winnow data directory: it holds %q but no %s, as does a backup that did not finish. If only that file was lost, run \"winnow repair\"",
				dir.Name(""), name, IdentityFile)
		}
	}
	return nil
}

func notPaired(dir *objstore.Local, directoryID, metastoreID string) error {
	return fmt.Errorf("data directory %s has store id %q, but its metastore has %q: give it its own metastore, or run \"winnow check\"",
		dir.Name(""), directoryID, metastoreID)
}

func writeIdentity(ctx context.Context, dir *objstore.Local, id string, home Home) error {
	now := identity{directoryFormat, id, home}
	if home.URL != "" {
		now.Format = bucketFormat
	}
	data, err := json.Marshal(now)
	if err != nil {
		return err
	}
	return dir.At(IdentityFile).WriteBytes(ctx, objstore.Durable, append(data, '\n'))
}

// closeToOthers takes other accounts' rights to all that is the store's. The directory itself may hold more, and keeps its mode.
// With trusting, a folder that is closed is taken to hold nothing that is open.
func closeToOthers(ctx context.Context, dir *objstore.Local, trusting bool) error {
	for _, key := range []string{
		IdentityFile, lockFile, witnessFile, reserveFile, keyFile, sqliteFile, logFile, logIndexFile, snapshot.TablesFolder, TempFolder, AsideFolder,
	} {
		if err := ctx.Err(); err != nil {
			return err
		}
		if trusting && dir.IsPrivate(key) {
			continue
		}
		if err := dir.MakePrivate(key); err != nil {
			return fmt.Errorf("could not close the data directory to other accounts; its files must belong to the server's: %w", err)
		}
	}
	return nil
}
