package index

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The indexes of files that other programs write lie in the server's own store:
//
//	tables/OID/indexes/TAG/FINGERPRINT
//
// The fingerprint covers the file's name and version, and how its columns are read. So nothing has to notice a change:
// a file that has changed, or is read in another way, asks for an index that is not there, and is read without.

// ForeignFolder returns the folder, within that of a foreign table, that has a folder for each of its tags.
func ForeignFolder(table objstore.Ref) objstore.Ref { return table.Join("indexes") }

func (k *key) foreignFolder(files objstore.Store) objstore.Ref {
	return ForeignFolder(snapshot.TableFolder(files, k.table)).Join(k.Tag)
}

// fileFor names the key's index of a data file. A foreign one must have come from [versioned].
func (k *key) fileFor(f *snapshot.File) objstore.Ref {
	if f.Foreign == nil {
		return f.Index(k.Tag)
	}
	return k.foreignFolder(f.Foreign.Summaries.Store).Join(fingerprint(f))
}

func fingerprint(f *snapshot.File) string {
	data := f.Data()
	facts := fmt.Appendf(nil, "%q %d %d %d %q", data.Name(), data.Size, data.Version, data.Stamp, f.Foreign.Projection.Digest())
	for _, column := range f.Bounds {
		if column.Constant {
			value, _ := f.Constant(column.Field)
			facts = snapshot.AppendValue(binary.AppendVarint(facts, int64(column.Field)), value)
		}
	}
	sum := xxh3.Hash128(facts).Bytes()
	return hex.EncodeToString(sum[:])
}

type statFunc func(objstore.Ref, context.Context) (objstore.Entry, error)

// versioned returns a foreign file with the version and the stamp that it has now. It returns nil if the file is gone, or
// has another size or version than was recorded.
func versioned(ctx context.Context, f *snapshot.File, stat statFunc) (*snapshot.File, error) {
	if f.Modified != 0 && f.Data().IsRemote() {
		return f, nil // a bucket tells all contents apart by version, and holds each read to that
	}
	found, err := stat(f.Data().Ref, ctx)
	switch {
	case isInFlux(err):
		return nil, nil
	case err != nil:
		return nil, err
	case found.Size != f.Bytes || f.Modified != 0 && found.Version != f.Modified:
		return nil, nil
	}
	now := *f
	now.Modified, now.Stamp = found.Version, found.Stamp
	return &now, nil
}

func isInFlux(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, objstore.ErrChanged)
}

// asRecorded is versioned for a scan, which reads what is cached under the recorded stamp. It returns nil if it cannot tell.
func asRecorded(ctx context.Context, f *snapshot.File) *snapshot.File {
	if f.Foreign == nil {
		return f
	}
	now, _ := versioned(ctx, f, objstore.Ref.Stat) // the scan meets the same error, if it needs the file
	if now == nil || f.Stamp != 0 && now.Stamp != f.Stamp {
		return nil
	}
	return now
}

// storedIn returns the names of the key's indexes of foreign files.
func (k *key) storedIn(ctx context.Context, files objstore.Store) (map[string]bool, error) {
	entries, err := k.foreignFolder(files).Walk(ctx)
	names := make(map[string]bool, len(entries))
	for _, entry := range entries {
		if !entry.Unfinished() {
			names[entry.Base()] = true
		}
	}
	return names, err
}

// ForeignBuild is one pass over the files of a foreign table.
type ForeignBuild struct {
	// Files is the server's own store.
	Files   objstore.Store
	Workers int
	// Skip, unless nil, has the pass build only what is missing, and takes the error of each file that it cannot index.
	// Calls are made one at a time.
	Skip func(error)
	// KeepsUnused leaves the indexes that no file asks for.
	KeepsUnused bool
}

// RebuildForeign indexes the files that a foreign table has now, and removes the indexes of all others. A file that changes
// meanwhile is left without. It reports whether some file has another stamp than rows records.
func (b *Builders) RebuildForeign(rows *snapshot.Table, build ForeignBuild) (restamped bool, err error) {
	ctx, files := b.Env.Context, filesWithRows(rows)
	stored := map[*key]map[string]bool{}
	for _, k := range b.keys {
		if stored[k], err = k.storedIn(ctx, build.Files); err != nil {
			return false, err
		}
	}
	var mutex sync.Mutex
	used := map[string]bool{}
	err = task.Each(ctx, build.Workers, len(files), func(i int) error {
		now, err := versioned(ctx, files[i], objstore.Ref.StatAtRest)
		if now == nil {
			return err
		}
		name := fingerprint(now)
		missing := slices.DeleteFunc(slices.Clone(b.keys), func(k *key) bool { return build.Skip != nil && stored[k][name] })
		failure, err := b.buildEach(missing, now)
		if build.Skip == nil {
			err = cmp.Or(err, failure)
		}
		mutex.Lock()
		defer mutex.Unlock()
		used[name], restamped = true, restamped || files[i].Stamp != 0 && now.Stamp != files[i].Stamp
		if err == nil && failure != nil {
			build.Skip(failure)
		}
		return err
	})
	if err != nil || build.KeepsUnused {
		return restamped, err
	}
	var unused []objstore.Ref
	for k, names := range stored {
		for name := range names {
			if !used[name] {
				unused = append(unused, k.foreignFolder(build.Files).Join(name))
			}
		}
	}
	return restamped, task.Each(ctx, build.Workers, len(unused), func(i int) error { return unused[i].Delete(ctx) })
}

// buildEach builds one key at a time, so that one which fails on the file's data does not keep the others from it.
func (b *Builders) buildEach(keys []*key, f *snapshot.File) (ofTheData, _ error) {
	for _, k := range keys {
		one := *b
		one.keys = []*key{k}
		err := one.rebuildFile(f)
		if isInFlux(err) {
			break
		} else if err == nil {
			continue
		}
		failure := pgerr.From(err).WithWhere("building index %q of file %q", k.Name, f.Data().Name())
		if !isOfTheData(failure.Code) || errors.Is(err, objstore.ErrUnavailable) {
			return nil, failure
		}
		ofTheData = failure
	}
	return ofTheData, nil
}

// isOfTheData tells what is wrong with a file from what is wrong with the server, its store or the statement.
func isOfTheData(code pgerr.Code) bool {
	return !slices.Contains([]pgerr.Code{"08", "53", "57", "58"}, code[:2]) && code != pgerr.InternalError
}

func filesWithRows(rows *snapshot.Table) []*snapshot.File {
	return slices.DeleteFunc(slices.Collect(rows.Files()), func(f *snapshot.File) bool { return f.Rows == 0 })
}

// checkUnchanged fails if the rows that have been read of a foreign file may be those of another. Reads from disk are not held to a stamp.
func checkUnchanged(ctx context.Context, f *snapshot.File) error {
	if f.Foreign == nil || f.Data().IsRemote() {
		return nil
	}
	now, err := versioned(ctx, f, objstore.Ref.Stat)
	if err == nil && (now == nil || now.Stamp != f.Stamp) {
		return objstore.ErrChanged
	}
	return err
}

// Coverage returns, for each of [Lookup.Indexes], how many of a foreign table's files have it, and how many could.
func (l *Lookup) Coverage(rows *snapshot.Table, own objstore.Store) (indexed []int, files int, _ error) {
	ctx := l.env.Context
	var names []string
	for _, f := range filesWithRows(rows) {
		now, err := versioned(ctx, f, objstore.Ref.Stat)
		if files++; err != nil {
			return nil, 0, err
		} else if now != nil {
			names = append(names, fingerprint(now))
		}
	}
	for _, index := range l.Indexes {
		covered := slices.Clone(names)
		for _, k := range l.keys {
			if k.Name != index {
				continue
			}
			stored, err := k.storedIn(ctx, own)
			if err != nil {
				return nil, 0, err
			}
			covered = slices.DeleteFunc(covered, func(name string) bool { return !stored[name] })
		}
		indexed = append(indexed, len(covered))
	}
	return indexed, files, nil
}

// ForeignBytes adds up the files of one index of a foreign table, or with OID 0 of all its indexes.
func ForeignBytes(ctx context.Context, table objstore.Ref, tags []string, only types.OID) (total int64) {
	for _, tag := range tags {
		if only == 0 || IsTagOf(tag, only) {
			entries, _ := ForeignFolder(table).Join(tag).Walk(ctx) // what cannot be listed takes no room
			for _, entry := range entries {
				total += entry.Size
			}
		}
	}
	return total
}
