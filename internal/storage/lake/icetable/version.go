// Package icetable gives the files and the deleted rows of an Iceberg table that another program writes.
//
// A statement finds the newest [Version] once, and sees only that. A [Table] joins it to the columns of a foreign table, and reads
// no more than it is asked for:
//
//	metadata file ─ manifest list ─ the manifests that a scan cannot rule out ─ the deletes of each file that it opens
//
// Every path is held to the allowed ones. What is parsed is cached under the version of the file that it came from. Nothing is stored.
package icetable

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
)

// Finder reaches all tables. It is safe for concurrent use.
type Finder struct {
	resolve func(path string) (objstore.Ref, error)
	cache   *columnstore.Cache
	// objects has the files that metadata has named, as they were found.
	objects  *cache.Map[string, objstore.Object]
	listings *cache.Map[string, *Listing]
	// changes counts the times that one of those was found to be out of date.
	changes atomic.Int64
}

// NewFinder takes what returns the file at a path, or refuses it.
func NewFinder(resolve func(path string) (objstore.Ref, error), c *columnstore.Cache) *Finder {
	return &Finder{resolve: resolve, cache: c, objects: cache.NewMap[string, objstore.Object](c), listings: cache.NewMap[string, *Listing](c)}
}

// Version is one metadata file, as one statement reads it. It is safe for concurrent use.
type Version struct {
	*iceberg.Metadata
	reader
	file objstore.Object
	// movedTo, unless empty, stands for the table's Location in its paths.
	movedTo string
}

// reader is what a statement reads files with.
type reader struct {
	*Finder
	ctx     context.Context
	workers int
}

// bucketReads is how many small files are fetched from a bucket at once, which takes no processor.
const bucketReads = 16

// Find returns the version in a metadata file, or the newest in a table's folder.
func (f *Finder) Find(ctx context.Context, path string, workers int) (*Version, error) {
	top, err := f.resolve(path)
	if err != nil {
		return nil, err
	}
	if top.IsRemote() {
		workers = max(workers, bucketReads)
	}
	v := &Version{reader: reader{f, ctx, workers}}
	// A writer may remove the file that was newest a moment ago.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		if err = v.choose(top); err == nil {
			return v, nil
		}
		if attempt == attempts || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, objstore.ErrChanged) {
			return nil, err
		}
	}
}

// choose makes v the version at a path.
func (v *Version) choose(top objstore.Ref) (err error) {
	v.movedTo = ""
	if v.file, v.Metadata, err = v.locate(top); err != nil {
		return err
	}
	if err := v.noticeMove(); err != nil || v.file.Ref == top {
		return err
	}
	return v.refuseIfWithdrawn()
}

func (r reader) each(n int, do func(i int) error) error { return task.Each(r.ctx, r.workers, n, do) }

// keyOf names what is made of one version of a file, and of some more facts.
func keyOf(what string, file objstore.Object, facts string) cache.Key {
	return cache.Key{Path: fmt.Sprint(file.Name(), "\x00", file.Stamp, "\x00iceberg ", what, "\x00", facts), Size: file.Size, Version: file.Version}
}

// parse reads a whole file, and returns what use makes of it with the memory that use has reserved.
func parse[T any](r reader, what string, file objstore.Object, use func(data []byte, reserve func(int64) error) (*T, error)) (_ *T, size int64, _ error) {
	reserved := r.cache.Budget().NewReservation()
	defer reserved.Release()
	if err := reserved.Grow(file.Size); err != nil {
		return nil, 0, err
	}
	data, err := file.ReadRange(r.ctx, 0, file.Size)
	if err != nil {
		return nil, 0, err
	}
	value, err := use(data, func(bytes int64) error {
		if size += bytes; r.ctx.Err() != nil {
			return r.ctx.Err()
		}
		return reserved.Grow(bytes)
	})
	return value, size, r.describe(err, what, file.Ref)
}

// describe names the file in an error, and takes one without a code for damage.
func (r reader) describe(err error, what string, file objstore.Ref) error {
	if known, ok := errors.AsType[*pgerr.Error](err); ok {
		return known.WithWhere("reading %q", file.Name())
	}
	if err == nil || r.ctx.Err() != nil {
		return err
	}
	return pgerr.New(pgerr.DataCorrupted, "invalid Iceberg %s %q: %s", what, file.Name(), strings.ToValidUTF8(err.Error(), "?"))
}

var scheme = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:`)

// ownSpelling returns a location in metadata as a user would write it. Writers do not escape paths, so nothing is decoded.
func ownSpelling(location string) (string, error) {
	prefix := scheme.FindString(location)
	switch rest := location[len(prefix):]; strings.ToLower(prefix) {
	case "":
		return location, nil
	case "s3:", "s3a:", "s3n:":
		return "s3:" + rest, nil
	case "file:":
		if host, named := strings.CutPrefix(rest, "//"); named && (strings.HasPrefix(host, "/") || strings.HasPrefix(host, "localhost/")) {
			return strings.TrimPrefix(host, "localhost"), nil
		} else if !named {
			return rest, nil
		}
	}
	return "", pgerr.Unsupported("the location %q", location).WithHint("Files must lie on this machine or in S3.")
}

// ref returns the file at a location in the metadata, if that is allowed.
func (v *Version) ref(location string) (objstore.Ref, error) {
	name, err := ownSpelling(location)
	if within, ok := v.withinTable(location); ok && v.movedTo != "" {
		name, err = v.movedTo+"/"+within, nil
	}
	if err != nil {
		return objstore.Ref{}, err
	}
	ref, err := v.resolve(name)
	if err != nil {
		return ref, pgerr.From(err).WithWhere("following the metadata in %q", v.file.Name())
	}
	return ref, nil
}

// withinTable returns the part of a location after the table's own.
func (v *Version) withinTable(location string) (string, bool) {
	plain := func(location string) string {
		if name, err := ownSpelling(location); err == nil {
			return strings.TrimPrefix(name, "./")
		}
		return location
	}
	within, ok := strings.CutPrefix(plain(location), strings.TrimRight(plain(v.Location), "/")+"/")
	return strings.TrimLeft(within, "/"), ok
}

const metadataFolder = "metadata"

// noticeMove takes the table to have been moved if its manifest list is not where the metadata says, but is in the folder that it was found in.
func (v *Version) noticeMove() error {
	folder, found := strings.CutSuffix(v.file.Name(), "/"+metadataFolder+"/"+v.file.Base())
	s := v.Current()
	if s == nil || !found {
		return nil
	}
	first := s.ManifestList
	if first == "" && len(s.Manifests) > 0 {
		first = s.Manifests[0]
	}
	within, ok := v.withinTable(first)
	written, err := v.ref(first)
	if !ok || err == nil && written.Name() == folder+"/"+path.Clean(within) {
		return nil
	}
	if err == nil {
		if _, err = written.Stat(v.ctx); !errors.Is(err, fs.ErrNotExist) && !pgerr.Is(err, pgerr.InsufficientPrivilege) {
			return err
		}
	}
	if moved, err := v.resolve(folder + "/" + within); err == nil {
		if _, err := moved.Stat(v.ctx); err == nil {
			v.movedTo = folder
		}
	}
	return nil
}

// identity differs between any two versions that could give different files.
func (v *Version) identity() string {
	return fmt.Sprint(keyOf("version", v.file, v.movedTo))
}

// object finds a file that metadata names. No writer changes such a file, so a bucket is asked only once, for as long as it is
// named with the same facts.
func (v *Version) object(ref objstore.Ref, facts string) (objstore.Object, error) {
	key := v.objectKey(ref, facts)
	known, wasFound := v.objects.Get(key)
	if wasFound && ref.IsRemote() {
		return known, nil
	}
	found, err := ref.Stat(v.ctx)
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && found.Folder:
		return known, missing(ref).
			WithDetail("The snapshot in %q has it.", v.file.Name()).
			WithHint("If the table's writer has expired that snapshot, name the table's folder or a later metadata file.")
	case err == nil && known != found.Object:
		v.objects.Put(key, found.Object, int64(2*len(key)))
	}
	return found.Object, err
}

func missing(file objstore.Ref) *pgerr.Error {
	return pgerr.New(pgerr.UndefinedFile, "file %q of an Iceberg table is missing: %w", file.Name(), fs.ErrNotExist)
}

func (v *Version) objectKey(ref objstore.Ref, facts string) string {
	return ref.Name() + "\x00" + v.UUID + "\x00" + facts + "\x00" + strconv.FormatInt(v.changes.Load(), 10)
}

func (v *Version) hasFound(ref objstore.Ref, facts string) bool {
	_, found := v.objects.Get(v.objectKey(ref, facts))
	return found
}

// Heed takes any error of reading a table, and returns it. If a file has changed after all, as when a bucket is restored from a
// copy, the next statement asks for each anew.
func (f *Finder) Heed(err error) error {
	if errors.Is(err, objstore.ErrChanged) {
		f.changes.Add(1)
	}
	return err
}

// find is object for a location.
func (v *Version) find(location, facts string) (objstore.Object, error) {
	ref, err := v.ref(location)
	if err != nil {
		return objstore.Object{}, err
	}
	return v.object(ref, facts)
}
