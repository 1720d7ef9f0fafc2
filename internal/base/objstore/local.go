package objstore

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Only the server's account may read what it stores.
const (
	privateFile   = 0o600
	privateFolder = 0o700
)

// maxLasting bounds the folders that a Local remembers having synced.
const maxLasting = 4096

// Local is a store in a folder of this machine that no other program writes to.
type Local struct {
	dir openFolder

	mu sync.Mutex
	// lasting holds some folders whose own names are known to be safe from a loss of power.
	lasting map[string]bool
}

// NewLocal returns the store in a folder, which need not exist yet.
func NewLocal(dir string) (*Local, error) {
	absolute, err := filepath.Abs(dir)
	return &Local{dir: openFolder(strings.TrimSuffix(absolute, "/")), lasting: map[string]bool{}}, err
}

// openFolder is a tree that links may lead out of, as they do when tables lie on another disk. It ends in no slash.
type openFolder string

func (f openFolder) path(key string) string {
	if key == "" && f != "" {
		return string(f)
	}
	return string(f) + "/" + key
}

func (f openFolder) OpenFile(key string, flags int, mode fs.FileMode) (*os.File, error) {
	return os.OpenFile(f.path(key), flags, mode)
}

func (f openFolder) Stat(key string) (fs.FileInfo, error) { return os.Stat(f.path(key)) }

// At names a file or a folder of the store.
func (s *Local) At(key string) Ref { return Ref{s, key} }

// Name implements Store. It is an absolute path.
func (s *Local) Name(key string) string { return s.dir.path(key) }

// Stat implements Store.
func (s *Local) Stat(ctx context.Context, key string) (Entry, error) {
	if err := ctx.Err(); err != nil {
		return Entry{}, err
	}
	info, err := s.dir.Stat(key)
	if err != nil {
		return Entry{}, err
	}
	entry := describe(s.At(key), info, time.Time{})
	return entry, entry.Err
}

// List implements Store.
func (s *Local) List(ctx context.Context, folder string) ([]Entry, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return list(s.dir, s.At(folder), func(_ string, err error) error { return err })
}

// Open implements Store.
func (s *Local) Open(_ context.Context, file Object) (Reader, error) {
	handle, err := os.Open(s.Name(file.Key))
	switch {
	case err != nil:
		return nil, err
	case file.Version == 0:
		return diskReader{handle}, nil
	}
	return readVersion(handle, file)
}

// Create implements Store.
func (s *Local) Create(ctx context.Context, key string, durability Durability) (Writer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := s.makeFolder(parent(key)); err != nil {
		return nil, err
	}
	hidden := s.Name(path.Join(parent(key), unfinishedPrefix+rand.Text()))
	w := &diskWriter{name: s.Name(key), durability: durability, discard: func() error { return os.Remove(hidden) }}
	w.publish = func() error {
		if err := os.Rename(hidden, w.name); err != nil || durability != Durable {
			return asPathError(err)
		}
		return s.Sync(ctx, key)
	}
	var err error
	if w.file, err = os.OpenFile(hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateFile); err != nil {
		return nil, w.named(err)
	}
	return w, nil
}

// asPathError gives a failed rename the form of other failures on disk, which decides its SQLSTATE.
func asPathError(err error) error {
	if failure, ok := errors.AsType[*os.LinkError](err); ok {
		return &fs.PathError{Op: failure.Op, Path: failure.New, Err: failure.Err}
	}
	return err
}

// MakeFolder makes a folder that lasts, unless it exists. The empty key is the store's own folder.
func (s *Local) MakeFolder(ctx context.Context, key string) error {
	if err := s.makeFolder(key); err != nil || key == "" {
		return err
	}
	return s.Sync(ctx, key)
}

// makeFolder leaves it to Sync to make the folder's name last, if that lies within the store.
func (s *Local) makeFolder(key string) error {
	if key == "" {
		return makeTopFolder(s.Name(""))
	}
	if _, err := s.dir.Stat(key); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.makeFolder(parent(key)); err != nil {
		return err
	}
	s.mu.Lock()
	delete(s.lasting, key)
	s.mu.Unlock()
	if err := os.Mkdir(s.Name(key), privateFolder); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

func makeTopFolder(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeTopFolder(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, privateFolder); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(openFolder(filepath.Dir(dir)), "")
}

// Sync implements Store.
func (s *Local) Sync(_ context.Context, keys ...string) error {
	for _, folder := range foldersOf(keys) {
		if err := syncFolder(s.dir, folder); err != nil {
			return err
		}
		if err := s.syncName(folder); err != nil {
			return err
		}
	}
	return nil
}

// syncName makes the name of a folder last, and those of the folders above it.
func (s *Local) syncName(folder string) error {
	s.mu.Lock()
	known := folder == "" || s.lasting[folder]
	s.mu.Unlock()
	if known {
		return nil
	}
	if err := errors.Join(syncFolder(s.dir, parent(folder)), s.syncName(parent(folder))); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.lasting) == maxLasting {
		clear(s.lasting)
	}
	s.lasting[folder] = true
	return nil
}

// Link implements Store.
func (s *Local) Link(_ context.Context, from, to string) error {
	if err := s.makeFolder(parent(to)); err != nil {
		return err
	}
	if err := os.Link(s.Name(from), s.Name(to)); err != nil {
		return asPathError(err)
	}
	return nil
}

// Move implements Store.
func (s *Local) Move(ctx context.Context, from, to string) error {
	if err := s.makeFolder(parent(to)); err != nil {
		return err
	}
	if err := os.Rename(s.Name(from), s.Name(to)); err != nil {
		return asPathError(err)
	}
	return s.Sync(ctx, to)
}

// Delete implements Store.
func (s *Local) Delete(_ context.Context, key string) error { return os.RemoveAll(s.Name(key)) }
