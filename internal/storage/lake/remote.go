package lake

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
)

// This file has how a tree in a bucket is looked at. No time there tells whether a folder has changed, each request
// is slow, and one lists many files at any depth.

const (
	// remoteWorkers is how many requests a tree has under way. They wait, and take little of a processor.
	remoteWorkers = 32
	// pageFiles is how many files S3 lists in one request.
	pageFiles = 1000
)

func pagesOf(files int) int { return files/pageFiles + 1 }

// lookRemote is look for a folder in a bucket.
func (t tree) lookRemote(v *visit, within scope) (_ *folder, err error) {
	old, isTop := v.old, v.old.path == ""
	var listed []objstore.Entry
	isKnownFolder := !isTop || len(old.folders) > 0 || len(old.files) > 0 && old.files[0].path != ""
	if isKnownFolder {
		if listed, err = t.listRemote(v, within); err != nil {
			return nil, err
		}
	}
	if isTop && len(listed) == 0 {
		found, err := t.top.Stat(t.ctx)
		switch {
		case err != nil:
			return nil, err
		case !found.Folder:
			return old.asFile(found), nil
		}
		if listed, err = t.listRemote(v, within); err != nil {
			return nil, err
		}
	}
	if isTop {
		if err := t.refuseEnclosingTable(); err != nil {
			return nil, err
		}
	}
	return t.read(old, &folder{path: old.path, keys: old.keys}, listed)
}

// listRemote returns what lies directly in a folder, which is nothing if it is gone.
func (t tree) listRemote(v *visit, within scope) ([]objstore.Entry, error) {
	ref := t.top.Join(v.old.path)
	switch {
	case v.parent != nil && v.parent.below != nil:
		v.below = v.parent.below
	case v.old.isListedInParts(within):
		listed, err := ref.List(t.ctx)
		if errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		return listed, err
	default:
		files, err := ref.Walk(t.ctx)
		if err != nil {
			return nil, err
		}
		v.below = byFolder(ref, files)
	}
	return v.below[ref.Key], nil
}

// isListedInParts reports whether the folders within a large one are better listed each for itself, going by what they
// last held. The pages of one listing come in turn and cover them all; the parts come at once, and only those that are wanted.
func (f *folder) isListedInParts(within scope) bool {
	files, inParts := len(f.files), pagesOf(len(f.files)+len(f.folders))
	for _, inner := range f.folders {
		own := inner.countFiles()
		if files += own; within.enters(inner) {
			inParts += pagesOf(own)
		}
	}
	// The parts take two rounds at least, and may take twice the requests.
	return pagesOf(files) > 2 && inParts <= 2*pagesOf(files)
}

func (f *folder) countFiles() int {
	count := len(f.files)
	for _, inner := range f.folders {
		count += inner.countFiles()
	}
	return count
}

// byFolder returns, by key, the listing of each folder that some files under a top one lie in.
func byFolder(top objstore.Ref, files []objstore.Entry) map[string][]objstore.Entry {
	listings := map[string][]objstore.Entry{top.Key: nil}
	prefix := len(top.Key) + min(len(top.Key), len("/"))
	for _, file := range files {
		in, rest := top, file.Key[prefix:]
		for {
			name, after, isFolder := strings.Cut(rest, "/")
			if !isFolder || name == "" || name == "." || name == ".." {
				break // a key with such a part has an Err, which fails whoever enters the folder
			}
			inner := objstore.Ref{Store: in.Store, Key: file.Key[:len(file.Key)-len(after)-1]}
			if _, known := listings[inner.Key]; !known {
				listings[inner.Key] = nil
				listings[in.Key] = append(listings[in.Key], objstore.Entry{Object: objstore.Object{Ref: inner}, Folder: true})
			}
			in, rest = inner, after
		}
		listings[in.Key] = append(listings[in.Key], file)
	}
	for key, listed := range listings {
		// Some programs mark a folder with an empty object of its name.
		listings[key] = slices.DeleteFunc(listed, func(e objstore.Entry) bool {
			_, isFolder := listings[e.Key]
			return isFolder && !e.Folder && e.Size == 0
		})
		slices.SortFunc(listings[key], func(a, b objstore.Entry) int { return strings.Compare(a.Key, b.Key) })
	}
	return listings
}

// statsPerPage is for how many requests about single files, which run at once, one page of a listing is taken.
const statsPerPage = 8

// Check fails if one of some files, out of so many in the table, is not as it was recorded. It is for a bucket, where a
// scan would otherwise not ask about a file that is cached, or that an index rules out. On disk, opening the file tells.
func (d *Directory) Check(files []*snapshot.File, among int64) error {
	if !d.top.IsRemote() {
		return nil
	}
	listed := map[string]objstore.Entry{}
	if len(files) > statsPerPage*pagesOf(int(among)) {
		entries, err := d.top.Walk(d.ctx)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			listed[entry.Key] = entry
		}
	}
	return d.each(len(files), func(i int) (err error) {
		location := files[i].Location()
		found, isListed := listed[location.Key]
		if !isListed {
			found, err = location.Stat(d.ctx)
		}
		if err == nil && (found.Size != location.Size || found.Version != location.Version) {
			err = objstore.ErrChanged
		}
		return location.Outdated(err)
	})
}
