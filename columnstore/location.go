package columnstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Location says where a file is. What is cached is found again by all of it.
type Location struct {
	// Root, unless empty, is the directory that Path lies under, and that no link may lead out of. Other programs may
	// change a file there, so its Size and Version are checked whenever it is opened.
	Root, Path string
	Size       int64
	// Version tells apart files that had the same path. It is the time of modification, in Unix nanoseconds.
	Version int64
	// As, unless nil, chooses the file's columns and their types.
	As *Projection
}

// Name returns the whole path.
func (l Location) Name() string { return filepath.Join(l.Root, l.Path) }

func (l Location) key() cache.Key {
	key := cache.Key{Path: l.Path, Size: l.Size, Version: l.Version}
	if l.Root != "" {
		key.Path = l.Name()
	}
	if l.As != nil {
		key.Path += "\x00" + l.As.digest
	}
	return key
}

// Check returns the error that opening the file would give. A reader that finds all it needs in the cache opens nothing.
func (l Location) Check() error {
	file, err := l.open()
	if err != nil {
		return err
	}
	return file.Close()
}

func (l Location) open() (*os.File, error) {
	const relist = "Run ANALYZE on the table, or winnow.update_locations, to list its files again."
	if l.Root == "" {
		return os.Open(l.Path)
	}
	file, err := l.openInRoot()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, pgerr.New(pgerr.UndefinedFile, "file %q has gone missing since it was listed", l.Name()).WithHint(relist)
	case err != nil:
		return nil, pgerr.New(pgerr.IOError, "could not open file %q: %w", l.Name(), errors.Unwrap(err))
	}
	info, err := file.Stat()
	if err == nil && (info.Size() != l.Size || info.ModTime().UnixNano() != l.Version) {
		err = pgerr.New(pgerr.ObjectNotInPrerequisiteState, "file %q has changed since it was listed", l.Name()).WithHint(relist)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (l Location) openInRoot() (*os.File, error) {
	root, err := os.OpenRoot(l.Root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Opening a pipe would block, beyond the reach of a cancel.
	return root.OpenFile(l.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}
