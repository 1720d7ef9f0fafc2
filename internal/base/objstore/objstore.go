// Package objstore is the server's one way to files.
//
// A [Store] holds files under keys, whose parts "/" divides. A file is written once, from start to end, and appears
// whole or not at all. A folder is only the files under it: writing makes it, and an empty one may or may not be listed.
// That is all that a bucket offers, so callers need not know which kind of store they have:
//
//	Local    a folder of the server's own, private to its account
//	Sandbox  the folders and buckets that statements may name, whose files other programs change
//	Memory   for tests: it fails when told to, and shows what a loss of power would leave
//	Remote   a bucket, as package bucket opens it
//
// The error for a file that is missing has fs.ErrNotExist in its chain. Stores are safe for concurrent use.
package objstore

import (
	"context"
	"errors"
	"io"
	"path"
	"strings"
	"time"
)

// ErrChanged is in the chain of the error for a file that no longer has the size and version that it was named by.
var ErrChanged = errors.New("has changed")

// Store holds files. Two stores are the same if they compare equal.
type Store interface {
	// Name returns a key as users know it. No other store gives the same name.
	Name(key string) string
	// Stat describes a file or a folder. The empty key is the top folder.
	Stat(ctx context.Context, key string) (Entry, error)
	// List describes what lies directly in a folder, in order of key.
	List(ctx context.Context, folder string) ([]Entry, error)
	// Open prepares to read a file. It, or a read, fails with ErrChanged if the file is not the version asked for.
	Open(ctx context.Context, file Object) (Reader, error)
	// Create begins a file, which takes the place of any other of that key when it is finished.
	Create(ctx context.Context, key string, durability Durability) (Writer, error)
	// Sync makes files last that were finished as Batched.
	Sync(ctx context.Context, keys ...string) error
	// Link gives a file's content a second key, which is not in use, and copies it only if the store can do no better.
	// The new file is as if finished as Batched. Replacing or deleting either leaves the other as it is.
	Link(ctx context.Context, from, to string) error
	// Move gives a file, or a folder with all in it, a key that is not in use.
	Move(ctx context.Context, from, to string) error
	// Delete removes a file, or a folder with all in it. It is no error if there is none.
	Delete(ctx context.Context, key string) error
}

// Durability says when a new file becomes safe from a loss of power.
type Durability uint8

const (
	// Durable files are safe once they are finished.
	Durable Durability = iota
	// Batched files are whole or missing until [Store.Sync], which costs less for many than for each.
	Batched
	// Volatile files may be left with any contents, so they must have a checksum and be of the kind that can be made again.
	Volatile
)

// Reader reads parts of one file. It must be closed.
type Reader interface {
	// ReadAt fills data from an offset, or fails: with io.ErrUnexpectedEOF if the file ends too soon.
	ReadAt(ctx context.Context, data []byte, offset int64) error
	Close()
}

// Writer takes the contents of a new file. It ends with Finish or Abort.
type Writer interface {
	io.Writer
	// Finish makes the file appear.
	Finish() error
	// Abort discards the file. It does nothing after Finish.
	Abort()
}

// Ref names a file or a folder, which need not exist.
type Ref struct {
	Store Store
	Key   string
}

// Object names one version of a file.
type Object struct {
	Ref
	Size int64
	// Version tells apart files that had the same key. In a folder on disk it is the time of modification, in Unix
	// nanoseconds. In a bucket the fraction of that second stands for the ETag. It may be left zero for a file of the
	// server's own whose key is never used again.
	Version int64
	// Stamp changes with the contents even where Size and Version do not, as when a program sets the time back, and may
	// change without them. It is for finding what is cached, and a read is not held to it. A folder's changes with the
	// names in it, but only as Stat gives it, and zero there tells nothing. A Sandbox gives stamps.
	// So does a bucket, where they stand for the ETag, and reads are held to them.
	Stamp uint64
}

// Entry is a file or a folder as it was found.
type Entry struct {
	Object
	Folder   bool
	Modified time.Time
	// Err is set in a listing for what is there and cannot be read, such as a broken link.
	Err error
}

// Name returns the whole path, as users know it.
func (r Ref) Name() string { return r.Store.Name(r.Key) }

// Base returns the last part of the key.
func (r Ref) Base() string { return path.Base(r.Key) }

// Join names something within a folder. An empty name gives the folder itself.
func (r Ref) Join(name string) Ref { return Ref{r.Store, path.Join(r.Key, name)} }

// Stat is [Store.Stat].
func (r Ref) Stat(ctx context.Context) (Entry, error) { return r.Store.Stat(ctx, r.Key) }

// List is [Store.List].
func (r Ref) List(ctx context.Context) ([]Entry, error) { return r.Store.List(ctx, r.Key) }

// Create is [Store.Create].
func (r Ref) Create(ctx context.Context, durability Durability) (Writer, error) {
	return r.Store.Create(ctx, r.Key, durability)
}

// Delete is [Store.Delete].
func (r Ref) Delete(ctx context.Context) error { return r.Store.Delete(ctx, r.Key) }

// Open is [Store.Open].
func (o Object) Open(ctx context.Context) (Reader, error) { return o.Store.Open(ctx, o) }

// unfinishedPrefix hides a file from readers of Parquet folders while it is written.
const unfinishedPrefix = ".winnow-"

// Unfinished reports whether a listed file is one that is being written, or was when the server crashed.
func (r Ref) Unfinished() bool { return strings.HasPrefix(r.Base(), unfinishedPrefix) }

// parent returns the key of the folder that a key lies in.
func parent(key string) string { return key[:max(0, strings.LastIndexByte(key, '/'))] }
