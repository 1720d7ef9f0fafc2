package objstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// Sandbox is the folders, and the places in buckets, in which statements may name files. The zero value allows none.
type Sandbox struct {
	folders []shared
	places  []Remote
	// reserved, unless empty, names the server's own store in a bucket.
	reserved string
}

// NewSandbox allows some folders, which must exist, and some s3:// places, which openPlace opens.
func NewSandbox(dirs []string, openPlace func(url string) (Remote, error)) (sandbox Sandbox, _ error) {
	for _, dir := range dirs {
		if IsBucketPath(dir) {
			place, err := openPlace(dir)
			if err != nil {
				return Sandbox{}, fmt.Errorf("cannot allow a path: %w", err)
			}
			sandbox.places = append(sandbox.places, place)
			continue
		}
		absolute, err := filepath.Abs(dir)
		if err == nil {
			_, err = os.Stat(absolute)
		}
		if err != nil {
			return Sandbox{}, fmt.Errorf("cannot allow a path: %w", err)
		}
		sandbox.folders = append(sandbox.folders, shared(absolute))
	}
	return sandbox, nil
}

// Resolve returns what a user's path names, or refuses it. Neither ".." nor a link can lead out of the store that it returns.
func (s Sandbox) Resolve(name string) (Ref, error) {
	if IsBucketPath(name) {
		return s.resolveInBucket(name)
	}
	if scheme, _, isURL := strings.Cut(name, "://"); isURL && !filepath.IsAbs(name) {
		return Ref{}, pgerr.New(pgerr.InvalidName, `a path on the server cannot start with "%s://"`, scheme).WithHint("It is absolute, or of the form s3://BUCKET/KEY.")
	}
	if !filepath.IsAbs(name) {
		return Ref{}, pgerr.New(pgerr.InvalidName, `the path "%s" of a file on the server must be absolute`, name)
	}
	for _, folder := range s.folders {
		switch within, err := filepath.Rel(string(folder), name); {
		case err == nil && within == ".":
			return Ref{Store: folder}, nil
		case err == nil && filepath.IsLocal(within):
			return Ref{folder, within}, nil
		}
	}
	return Ref{}, notAllowed(name)
}

func notAllowed(name string) error {
	return pgerr.New(pgerr.InsufficientPrivilege, `permission denied for file "%s"`, name).
		WithHint(`Start the server with --allow-path for its folder, or use psql's \copy.`)
}

// shared is a store in a folder that other programs use too. It checks the version of a file at every read, makes
// no folder, and gives its errors the SQLSTATE that PostgreSQL would.
type shared string

// sharedFile is the mode of a file that a statement makes for others to read.
const sharedFile = 0o644

func (s shared) Name(key string) string { return filepath.Join(string(s), key) }

func (s shared) failure(key string, err error) error {
	code := pgerr.InsufficientPrivilege // as for a link that leads out of the folder
	switch {
	case err == nil:
		return nil
	case errors.Is(err, fs.ErrNotExist):
		code = pgerr.UndefinedFile
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		code = pgerr.DiskFull
	case errors.Is(err, syscall.EIO), errors.Is(err, syscall.EMFILE):
		code = pgerr.IOError
	}
	return pgerr.New(code, `could not open file "%s": %w`, s.Name(key), cmp.Or(errors.Unwrap(err), err))
}

// within opens the folder anew for each use, since it may have been replaced or mounted since the last.
func (s shared) within(ctx context.Context, key string, use func(*os.Root) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	root, err := os.OpenRoot(string(s))
	if err != nil {
		return s.failure(key, err)
	}
	defer root.Close()
	return use(root)
}

func (s shared) Stat(ctx context.Context, key string) (entry Entry, err error) {
	err = s.within(ctx, key, func(root *os.Root) error {
		asked := time.Now()
		info, err := root.Stat(orTop(key))
		if err != nil {
			return s.failure(key, err)
		}
		if entry = describe(Ref{s, key}, info, asked); entry.Folder && !datesFolders(s.Name(key)) {
			entry.Stamp = 0
		}
		return entry.Err
	})
	return entry, err
}

func (s shared) List(ctx context.Context, folder string) (entries []Entry, err error) {
	err = s.within(ctx, folder, func(root *os.Root) (err error) {
		entries, err = list(root, Ref{s, folder}, s.failure)
		return err
	})
	return entries, err
}

func (s shared) Open(ctx context.Context, file Object) (reader Reader, err error) {
	err = s.within(ctx, file.Key, func(root *os.Root) error {
		// Opening a pipe would block, beyond the reach of a cancel.
		handle, err := root.OpenFile(orTop(file.Key), os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return s.failure(file.Key, err)
		}
		if _, err = readVersion(handle, file); err == nil {
			reader = sharedReader{diskReader{handle}, file}
		}
		return err
	})
	return reader, err
}

// sharedReader reads a file that another program may write over while it is open.
type sharedReader struct {
	diskReader
	version Object
}

func (r sharedReader) ReadAt(ctx context.Context, data []byte, offset int64) error {
	err := r.diskReader.ReadAt(ctx, data, offset)
	return cmp.Or(checkVersion(r.file, r.version), err)
}

// Create gives the new file the mode of the one that it replaces, which may have been private.
func (s shared) Create(ctx context.Context, key string, durability Durability) (Writer, error) {
	hidden := path.Join(parent(key), unfinishedPrefix+rand.Text())
	w := &diskWriter{name: s.Name(key), durability: durability}
	w.discard = func() error { return s.Delete(context.WithoutCancel(ctx), hidden) }
	w.publish = func() error {
		if err := s.Move(ctx, hidden, key); err != nil || durability != Durable {
			return err
		}
		return s.Sync(ctx, key)
	}
	err := s.within(ctx, key, func(root *os.Root) error {
		mode := fs.FileMode(sharedFile)
		switch old, err := root.Stat(orTop(key)); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return s.failure(key, err)
		case !old.Mode().IsRegular():
			return notRegular(w.name)
		case old.Mode()&0o222 == 0:
			return s.failure(key, syscall.EACCES)
		default:
			mode = old.Mode().Perm()
		}
		var err error
		w.file, err = root.OpenFile(hidden, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		return s.failure(key, err)
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (s shared) Sync(ctx context.Context, keys ...string) error {
	return s.within(ctx, "", func(root *os.Root) (err error) {
		for _, folder := range foldersOf(keys) {
			err = errors.Join(err, syncFolder(root, folder))
		}
		return err
	})
}

func (s shared) Link(ctx context.Context, from, to string) error {
	return s.within(ctx, to, func(root *os.Root) error { return s.failure(to, root.Link(from, to)) })
}

func (s shared) Move(ctx context.Context, from, to string) error {
	return s.within(ctx, to, func(root *os.Root) error { return s.failure(to, root.Rename(from, to)) })
}

func (s shared) Delete(ctx context.Context, key string) error {
	return s.within(ctx, key, func(root *os.Root) error { return s.failure(key, root.RemoveAll(key)) })
}
