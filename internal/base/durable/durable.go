// Package durable changes the file system in ways that survive a loss of power, and names the
// folders of a data directory.
package durable

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// The folders of a data directory.
const (
	// TablesDir has a folder for each table, named by its OID.
	TablesDir = "tables"
	// TempDir holds what queries spill. It is emptied at startup.
	TempDir = "tmp"
)

// Syncer makes the contents of an open file, or the names in an open directory, last.
// A test passes its own, to stage a failure or a loss of power.
type Syncer func(*os.File) error

// Disk is the real Syncer.
func Disk() Syncer { return (*os.File).Sync }

// SyncDir makes the names in a directory last.
func (sync Syncer) SyncDir(dir string) error {
	file, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(sync(file), file.Close())
}

// MakeDir makes a directory, and any that it lies in, unless it exists.
func (sync Syncer) MakeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := sync.MakeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return sync.SyncDir(filepath.Dir(dir))
}

// WriteFile gives a file new contents. After a crash it has the old ones or the new, whole.
func WriteFile(path string, data []byte) error {
	return Disk().Write(path, func(out io.Writer) error {
		_, err := out.Write(data)
		return err
	})
}

// Write is WriteFile for the contents that fill writes.
func (sync Syncer) Write(path string, fill func(io.Writer) error) error {
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	if err = errors.Join(fill(file), sync(file), file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return sync.SyncDir(filepath.Dir(path))
}
