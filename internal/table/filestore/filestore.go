// Package filestore opens the store of a data directory's tables: the directory itself, or a place in a bucket.
//
// The directory remembers which. One that has had no bucket moves its files into the first that it is given.
package filestore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/objstore/bucket"
	"github.com/winnowdb/winnow/internal/base/objstore/s3"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/metastore"
)

// Config is what the user has said of the store. The zero value serves a directory that has no bucket.
type Config struct {
	Buckets *bucket.Access
	// URL is s3://BUCKET/PREFIX, or empty for whatever the directory has.
	URL string
	// Adopt lets a copy of a directory take over its place, or follow its objects to another.
	Adopt bool
}

// Files is an open store. It must be closed.
type Files struct {
	Store objstore.Store
	// FirstID is above the id of any file that a run may have left unfinished, or else zero.
	FirstID int64
	// MayBeNewer says that it may hold files of commits that the metastore lacks.
	MayBeNewer bool

	owned *bucket.Owned
}

// Swept notes that what the metastore does not list has been removed or set aside.
func (f Files) Swept() error {
	if f.owned == nil {
		return nil
	}
	return f.owned.Reconciled()
}

// Close closes it.
func (f Files) Close() error {
	if f.owned == nil {
		return nil
	}
	return f.owned.Close()
}

// isReused reports whether a key is that of statistics or of an index, which are made again under it.
func isReused(key string) bool {
	file := objstore.Ref{Key: key}
	return strings.HasSuffix(key, snapshot.SummarySuffix) || strings.Contains(key, "indexes/") || file == lake.IndexIn(objstore.Ref{Key: path.Dir(key)})
}

// owner returns one without a URL if the files lie in the directory.
func (c Config) owner(dir *objstore.Local, id string, home metastore.Home, lastFileID int64) (bucket.Owner, error) {
	owner := bucket.Owner{Dir: dir, ID: id, URL: home.URL, Endpoint: home.Endpoint, IsNew: home.URL == "", Adopt: c.Adopt, LastNumber: lastFileID, IsReused: isReused}
	if c.URL != "" {
		place, err := s3.ParsePlace(c.URL)
		if err != nil {
			return owner, err
		}
		if owner.URL = place.String(); !owner.IsNew && owner.URL != home.URL && !c.Adopt {
			return owner, fmt.Errorf("data directory %s keeps its files in %s, and not in %s. If all its objects have been copied there, start once with --adopt-store",
				dir.Name(""), home.URL, owner.URL)
		}
	}
	if owner.URL != "" && c.Buckets == nil {
		return owner, fmt.Errorf("data directory %s keeps its files in %s", dir.Name(""), owner.URL)
	}
	return owner, nil
}

func (c Config) own(ctx context.Context, owner bucket.Owner, home metastore.Home) (Files, metastore.Home, error) {
	if !owner.IsNew && owner.URL != home.URL {
		// A place without the marker is no copy of the old one, whatever the user says.
		if _, err := c.Buckets.Inspect(ctx, owner); err != nil {
			return Files{}, home, fmt.Errorf("the objects of %s have not all been copied: %w", home.URL, err)
		}
	}
	owned, err := c.Buckets.Own(ctx, owner)
	if err != nil {
		return Files{}, home, err
	}
	endpoint, _ := owned.Service()
	return Files{owned, owned.FirstNumber(), owned.MayBeNewer(), owned}, metastore.Home{URL: owner.URL, Endpoint: endpoint}, nil
}

// Open opens the files of a metastore that a server is about to use.
func Open(ctx context.Context, c Config, meta *metastore.Store, log zerolog.Logger) (Files, error) {
	owner, err := c.owner(meta.Dir(), meta.ID(), meta.Home(), meta.LastFileID())
	if err != nil || owner.URL == "" {
		return Files{Store: meta.Dir()}, err
	}
	files, home, err := c.own(ctx, owner, meta.Home())
	if err != nil {
		return files, err
	}
	local := meta.Dir().At(snapshot.TablesFolder)
	if owner.IsNew {
		err = files.moveIn(ctx, local, log)
	}
	if err == nil && home != meta.Home() {
		err = meta.SetHome(ctx, home)
	}
	if err == nil {
		err = files.removeMoved(ctx, local)
	}
	if err != nil {
		return files, errors.Join(err, files.Close())
	}
	return files, nil
}

// concurrentUploads is how many files are moved at once.
const concurrentUploads = 8

// moveIn copies the files of a folder. Until the directory names the bucket they are only copies, so it may be cut short.
func (f Files) moveIn(ctx context.Context, folder objstore.Ref, log zerolog.Logger) error {
	files, err := folder.Walk(ctx)
	if err != nil || len(files) == 0 {
		return err
	}
	log.Info().Int("count", len(files)).Stringer("store", f.owned.Place()).Msg("moving the files of tables into the bucket")
	// An earlier attempt may have left other contents under these keys, and a data file must have its plain name.
	for _, file := range files {
		f.owned.Disregard(file.Key)
	}
	return task.Each(ctx, concurrentUploads, len(files), func(i int) error {
		if files[i].Unfinished() {
			return nil
		}
		source, err := files[i].Stream(ctx)
		if err != nil {
			return err
		}
		defer source.Close()
		return objstore.Ref{Store: f.owned, Key: files[i].Key}.Write(ctx, objstore.Durable, func(out io.Writer) error {
			_, err := io.Copy(out, source)
			return err
		})
	})
}

// removeMoved removes from a folder the files that the bucket has, and the folder if that is all.
func (f Files) removeMoved(ctx context.Context, folder objstore.Ref) error {
	files, err := folder.Walk(ctx)
	left := len(files)
	for _, file := range files {
		if moved, absent := f.owned.Stat(ctx, file.Key); file.Unfinished() || absent == nil && moved.Size == file.Size {
			err, left = errors.Join(err, file.Delete(ctx)), left-1
		}
	}
	if err != nil || left > 0 {
		return err
	}
	return folder.Delete(ctx)
}

// Inspect opens the files of a directory that is being checked, and gives them to the inspection.
func Inspect(ctx context.Context, c Config, in *metastore.Inspection, forRepair bool) (files Files, _ error) {
	if _, err := in.Dir.Stat(ctx, bucket.DeedFile); in.HasLostHome && c.URL == "" && !errors.Is(err, fs.ErrNotExist) {
		return files, fmt.Errorf("%s cannot be read, and it named the bucket of the directory's files: give that as --store", in.Dir.Name(metastore.IdentityFile))
	}
	if in.HasLostHome {
		in.Home.URL = strings.TrimSuffix(c.URL, "/")
	}
	if in.Home.URL == "" {
		if c.URL != "" {
			return files, fmt.Errorf("data directory %s keeps its files in itself, and not in a bucket", in.Dir.Name(""))
		}
		return Files{Store: in.Dir}, nil
	}
	owner, err := c.owner(in.Dir, in.ID, in.Home, in.State.LastFileID)
	if err == nil && forRepair {
		files, in.Home, err = c.own(ctx, owner, in.Home)
	} else if err == nil {
		files.Store, err = c.Buckets.Inspect(ctx, owner)
	}
	if err != nil {
		return files, err
	}
	if err := in.Relocate(ctx, files.Store); err != nil {
		return files, errors.Join(err, files.Close())
	}
	return files, nil
}
