package lake

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// tree is a file or a directory under an allowed one.
type tree struct {
	ctx     context.Context
	top     objstore.Ref
	cache   *columnstore.Cache
	workers int
	// keysOf, unless nil, returns the keys of the folder at a path.
	keysOf func(folder string) []*types.Value
}

func (s *Store) tree(ctx context.Context, path string, workers int) (tree, error) {
	top, err := s.resolve(path)
	if top.IsRemote() {
		workers = max(workers, remoteWorkers)
	}
	return tree{ctx: ctx, top: top, cache: s.cache, workers: workers}, err
}

// folder is what a folder held when it was last listed. It does not change once it is shared: a later look makes a copy.
// A table of one file has a top folder with just that in it.
type folder struct {
	// path counts from the top of the tree.
	path string
	// stamp, unless zero, is one that the folder had no later than its listing.
	stamp uint64
	// files and folders are in order of path, and leave out what is hidden.
	files   []entry
	folders []*folder
	// keys has the value that the path gives each partition column, or nil.
	keys []*types.Value
}

// entry is a file as a listing finds it.
type entry struct {
	// path counts from the top of the tree, and is empty if that is the file itself.
	path           string
	size, modified int64
	stamp          uint64
	role           role
	// file describes a data file. A walk leaves that of an earlier version, or nil.
	file *snapshot.File
}

func (e entry) is(found objstore.Entry) bool {
	return !found.Folder && e.size == found.Size && e.modified == found.Version && e.stamp == found.Stamp
}

func (t tree) newFolder(path string) *folder {
	f := &folder{path: path}
	if t.keysOf != nil {
		f.keys = t.keysOf(path)
	}
	return f
}

func (t tree) object(e entry) objstore.Object {
	return objstore.Object{Ref: t.top.Join(e.path), Size: e.size, Version: e.modified, Stamp: e.stamp}
}

func (t tree) name(path string) string { return t.top.Join(path).Name() }

// each does n jobs on the tree's workers, and returns the error of the first that fails.
func (t tree) each(n int, do func(i int) error) error {
	return task.Each(t.ctx, t.workers, n, do)
}

// all yields a folder, and then those within it at any depth.
func (f *folder) all() iter.Seq[*folder] {
	return func(yield func(*folder) bool) {
		for queue := []*folder{f}; len(queue) > 0 && yield(queue[0]); {
			queue = append(queue[1:], queue[0].folders...)
		}
	}
}

// entries returns the files at any depth that pass a test, in order of path.
func (f *folder) entries(test func(entry) bool) (found []entry) {
	for within := range f.all() {
		for _, e := range within.files {
			if test(e) {
				found = append(found, e)
			}
		}
	}
	slices.SortFunc(found, byEntryPath)
	return found
}

func byEntryPath(a, b entry) int { return strings.Compare(a.path, b.path) }

func isData(e entry) bool { return e.role == dataRole }

// list returns the whole tree as it is now, without the stamps and keys that would serve a later walk.
func (t tree) list() (*folder, error) { return t.listWithin(scope{unstamped: true}) }

func (t tree) listWithin(within scope) (*folder, error) {
	t.keysOf = nil
	visits, err := t.walk(t.newFolder(""), within)
	if err != nil {
		return nil, err
	}
	return link(visits), nil
}

// keyOf returns the key under which to cache something that depends only on the versions of some files.
func (t tree) keyOf(what string, entries []entry) cache.Key {
	var facts []byte
	for _, e := range entries {
		facts = binary.AppendUvarint(binary.AppendVarint(binary.AppendVarint(frame.AppendBytes(facts, e.path), e.size), e.modified), e.stamp)
	}
	return cache.Key{Path: fmt.Sprint(t.top.Name(), "\x00", what, xxh3.Hash128(facts))}
}

// scope says how much of a tree a walk looks at. The zero scope is all of it.
type scope struct {
	// excludes reports the keys of folders that are not to be entered.
	excludes func(keys []*types.Value) bool
	// seen has the paths of folders that are passed through without a look.
	seen map[string]bool
	// unstamped lists folders without asking for their stamps.
	unstamped bool
	// unjudged leaves files without their roles.
	unjudged bool
}

func (s scope) enters(f *folder) bool { return s.excludes == nil || !s.excludes(f.keys) }

// visit is a folder that a walk has entered. If it has not changed, now is the same as old.
type visit struct {
	old, now *folder
	// The folder is at place among those of parent.
	parent *visit
	place  int
	// below, unless nil, has the listings of the folder and all within it, by key.
	below map[string][]objstore.Entry
}

// own returns a version of the folder that may be changed.
func (v *visit) own() *folder {
	if v.now == v.old {
		v.now = new(*v.old)
		v.now.files, v.now.folders = slices.Clone(v.old.files), slices.Clone(v.old.folders)
	}
	return v.now
}

// walk compares what is known of a tree with what is there. It returns the folders that it entered, each after its parent.
func (t tree) walk(top *folder, within scope) ([]*visit, error) {
	visits := []*visit{{old: top, now: top}}
	for level := visits; len(level) > 0; {
		err := t.each(len(level), func(i int) (err error) {
			switch v := level[i]; {
			case within.seen[v.old.path]:
			case t.top.IsRemote():
				v.now, err = t.lookRemote(v, within)
			default:
				v.now, err = t.look(v.old, within.unstamped)
			}
			return err
		})
		if err == nil && !within.unjudged {
			err = t.judge(level)
		}
		if err != nil {
			return nil, err
		}
		next := len(visits)
		for _, v := range level {
			for place, f := range v.now.folders {
				if within.enters(f) {
					visits = append(visits, &visit{old: f, now: f, parent: v, place: place})
				}
			}
		}
		level = visits[next:]
	}
	return visits, nil
}

// judge gives a role to the files that are new or changed in some folders, which may take a read of each.
func (t tree) judge(visits []*visit) error {
	var unjudged []*entry
	for _, v := range visits {
		for i := 0; v.now != v.old && i < len(v.now.files); i++ {
			if v.now.files[i].role == unjudgedRole {
				unjudged = append(unjudged, &v.now.files[i])
			}
		}
	}
	return t.each(len(unjudged), func(i int) (err error) {
		unjudged[i].role, err = t.roleOf(t.object(*unjudged[i]))
		return err
	})
}

// link puts the folders that have changed in their parents, and returns the top one.
func link(visits []*visit) *folder {
	for _, v := range slices.Backward(visits[1:]) {
		if v.now != v.old {
			v.parent.own().folders[v.place] = v.now
		}
	}
	return visits[0].now
}

// look returns a folder as it is now, which is the same one unless it has changed.
func (t tree) look(old *folder, unstamped bool) (*folder, error) {
	now, isTop := &folder{path: old.path, stamp: old.stamp, keys: old.keys}, old.path == ""
	// A file can change while its folder does not, and a listing is the cheapest way to learn of many.
	if mostlyFolders := len(old.files) < len(old.folders); mostlyFolders || isTop || len(old.files) == 0 && !unstamped {
		found, err := t.top.Join(old.path).Stat(t.ctx)
		if err == nil && isTop && found.Folder {
			err = t.refuseEnclosingTable()
		}
		switch {
		case err != nil:
			return nil, err
		case isTop && !found.Folder:
			return old.asFile(found), nil
		case mostlyFolders && found.Stamp != 0 && found.Stamp == old.stamp && !slices.ContainsFunc(old.files, t.hasChanged):
			return old, nil
		}
		now.stamp = found.Stamp
	}
	listed, err := t.top.Join(old.path).List(t.ctx)
	if err != nil {
		return nil, err
	}
	return t.read(old, now, listed)
}

// asFile returns the top folder of a table that is one file.
func (f *folder) asFile(found objstore.Entry) *folder {
	e, _ := f.entry("", found)
	e.role = dataRole
	return f.unlessChangedTo(&folder{keys: f.keys, files: []entry{e}})
}

func (t tree) hasChanged(e entry) bool {
	found, err := t.top.Join(e.path).Stat(t.ctx)
	return err != nil || !e.is(found)
}

func (f *folder) unlessChangedTo(now *folder) *folder {
	if now.stamp == f.stamp && slices.Equal(now.files, f.files) && slices.Equal(now.folders, f.folders) {
		return f
	}
	return now
}

// entry returns a file of the folder as it was found, with what is known of it, and whether that still holds.
func (f *folder) entry(path string, found objstore.Entry) (e entry, unchanged bool) {
	if i, known := slices.BinarySearchFunc(f.files, path, func(e entry, path string) int { return strings.Compare(e.path, path) }); known {
		e, unchanged = f.files[i], f.files[i].is(found)
	}
	e.path, e.size, e.modified, e.stamp = path, found.Size, found.Version, found.Stamp
	return e, unchanged
}

func byFolderPath(f *folder, path string) int { return strings.Compare(f.path, path) }

// read puts a folder's listing into now, and takes over from old what is still there. It returns old if nothing has changed.
func (t tree) read(old, now *folder, listed []objstore.Entry) (*folder, error) {
	name := t.name(old.path)
	for _, found := range listed {
		if err := RefuseTableFormat(name, found.Base()); err != nil {
			return nil, err
		}
		switch path := path.Join(old.path, found.Base()); {
		case IsHidden(found.Base()):
		case found.Err != nil:
			return nil, found.Err
		case found.Folder:
			if i, known := slices.BinarySearchFunc(old.folders, path, byFolderPath); known {
				now.folders = append(now.folders, old.folders[i])
			} else {
				now.folders = append(now.folders, t.newFolder(path))
			}
		default:
			e, unchanged := old.entry(path, found)
			if !unchanged {
				e.role = unjudgedRole
			}
			now.files = append(now.files, e)
		}
	}
	return old.unlessChangedTo(now), nil
}

// untilStill repeats a reading of the tree that a writer got in the way of. A tree that never rests cannot be read.
func untilStill[T any](read func() (T, error)) (T, error) {
	const attempts = 4
	for attempt := 1; ; attempt++ {
		result, err := read()
		if attempt == attempts || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, objstore.ErrChanged) {
			return result, err
		}
	}
}
