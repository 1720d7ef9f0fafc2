package retain

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/metastore"
)

// Inventory is how the files in a store differ from those that a snapshot lists.
type Inventory struct {
	// Strays are files and folders that no table uses. They have only names that a server could have given.
	Strays []objstore.Ref
	// Leased are those that would be strays, had readers outside the server not been given them.
	Leased []objstore.Ref
	// Missing are data files that are listed and not there.
	Missing []*snapshot.File
}

// TakeInventory compares a store with a snapshot and some leases, and changes nothing.
func TakeInventory(ctx context.Context, files objstore.Store, state *snapshot.Snapshot, leases []metastore.Lease) (*Inventory, error) {
	folders, err := listIfThere(ctx, objstore.Ref{Store: files, Key: snapshot.TablesFolder})
	if err != nil {
		return nil, err
	}
	var v Inventory
	for _, folder := range folders {
		if oid, err := strconv.ParseUint(folder.Base(), 10, 32); err == nil && state.Catalog.Relation(types.OID(oid)) == nil {
			v.Strays = append(v.Strays, folder.Ref)
		}
	}
	for object := range state.Catalog.Objects() {
		if table, ok := object.(*schema.Table); ok && table.HasFiles() {
			if err := v.addTable(ctx, snapshot.TableFolder(files, table.OID), state.Rows(table.OID), index.Tags(table)); err != nil {
				return nil, err
			}
		}
	}
	held := map[string]bool{}
	for _, lease := range leases {
		held[lease.Path] = true
	}
	v.Leased = slices.DeleteFunc(slices.Clone(v.Strays), func(ref objstore.Ref) bool { return !held[ref.Key] })
	v.Strays = slices.DeleteFunc(v.Strays, func(ref objstore.Ref) bool { return held[ref.Key] })
	return &v, nil
}

func listIfThere(ctx context.Context, folder objstore.Ref) ([]objstore.Entry, error) {
	entries, err := folder.List(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

func (v *Inventory) addTable(ctx context.Context, folder objstore.Ref, rows *snapshot.Table, indexTags []string) error {
	entries, err := listIfThere(ctx, folder)
	if err != nil {
		return err
	}
	unused := map[objstore.Ref]bool{}
	for _, entry := range entries {
		if entry.Base() == snapshot.PublishedFolder {
			published, err := listIfThere(ctx, entry.Ref)
			if err != nil {
				return err
			}
			for _, file := range published {
				v.Strays = append(v.Strays, file.Ref)
			}
		}
		number, _, _ := strings.Cut(entry.Base(), ".")
		_, err := strconv.ParseUint(number, 10, 63)
		unused[entry.Ref] = err == nil || entry.Unfinished()
	}
	for f := range rows.Files() {
		if !unused[f.Data().Ref] {
			v.Missing = append(v.Missing, f)
		}
		if unused[f.Indexes()] {
			indexes, err := listIfThere(ctx, f.Indexes())
			if err != nil {
				return err
			}
			for _, entry := range indexes {
				if !slices.Contains(indexTags, entry.Base()) {
					v.Strays = append(v.Strays, entry.Ref)
				}
			}
		}
		unused[f.Data().Ref], unused[f.Summary()], unused[f.Indexes()] = false, false, false
	}
	for _, entry := range entries {
		if unused[entry.Ref] {
			v.Strays = append(v.Strays, entry.Ref)
		} else if entry.Ref == index.ForeignFolder(folder) {
			if err := v.addForeignIndexes(ctx, entry.Ref, indexTags); err != nil {
				return err
			}
		}
	}
	return nil
}

// addForeignIndexes leaves the indexes of files that have changed to the next build, which knows the files.
func (v *Inventory) addForeignIndexes(ctx context.Context, folder objstore.Ref, indexTags []string) error {
	tags, err := listIfThere(ctx, folder)
	if err != nil {
		return err
	}
	for _, tag := range tags {
		if !slices.Contains(indexTags, tag.Base()) {
			v.Strays = append(v.Strays, tag.Ref)
			continue
		}
		files, err := listIfThere(ctx, tag.Ref)
		if err != nil {
			return err
		}
		for _, file := range files {
			if file.Unfinished() {
				v.Strays = append(v.Strays, file.Ref)
			}
		}
	}
	return nil
}

// Sweep removes what interrupted writes have left. No table may be written meanwhile, since ids are about to be used again.
//
// It trusts state only if that is proven to have every commit, and lists no file that is missing. Otherwise what looks
// left over may be all that remains of committed rows, and is set aside. If a file is missing all leases end, since theirs may be too.
func Sweep(ctx context.Context, files objstore.Store, state *snapshot.Snapshot, store *metastore.Store, proven bool, log zerolog.Logger) (Spared, error) {
	leases, err := store.Leases(ctx)
	if err != nil {
		return Spared{}, err
	}
	v, err := TakeInventory(ctx, files, state, leases)
	if err != nil {
		return Spared{}, err
	}
	trusted := proven && len(v.Missing) == 0
	kept, void := v.sortLeases(state, leases)
	if len(v.Missing) > 0 {
		kept, void, v.Strays, v.Leased = nil, leases, append(v.Strays, v.Leased...), nil
	}
	if len(void) > 0 {
		if err := store.SaveLeases(nil, void); err != nil {
			return Spared{}, err
		}
	}
	return Spared{kept, v.Leased}, v.clear(ctx, files, trusted, log)
}

// Spared is the leases that outlive a restart, and what only they hold.
type Spared struct {
	leases []metastore.Lease
	files  []objstore.Ref
}

// sortLeases takes as void those of published files that are gone, which the next load must not give out again.
func (v *Inventory) sortLeases(state *snapshot.Snapshot, leases []metastore.Lease) (kept, void []metastore.Lease) {
	found := map[string]bool{}
	for _, ref := range v.Leased {
		found[ref.Key] = true
	}
	for _, lease := range leases {
		if !found[lease.Path] && state.Catalog.Relation(lease.Table) != nil && path.Base(path.Dir(lease.Path)) == snapshot.PublishedFolder {
			void = append(void, lease)
		} else {
			kept = append(kept, lease)
		}
	}
	return kept, void
}

// remoteMoves is how many strays a bucket is asked to move at once.
const remoteMoves = 16

func (v *Inventory) clear(ctx context.Context, files objstore.Store, trusted bool, log zerolog.Logger) error {
	if len(v.Missing) > 0 {
		log.Error().Int("count", len(v.Missing)).Str("first", v.Missing[0].Data().Name()).
			Msg(`data files are missing, and queries that need them will fail: put them back, or stop the server and run "winnow check"`)
	}
	if len(v.Strays) == 0 {
		return nil
	}
	if !trusted && slices.ContainsFunc(v.Strays, func(stray objstore.Ref) bool { return mayHoldRows(ctx, stray) }) {
		aside := NewAsideFolder(files)
		log.Warn().Str("folder", aside.Name()).Msg("setting aside what no table uses: remove the folder once you know that no rows are missing")
		workers := 1
		if aside.IsRemote() {
			workers = remoteMoves
		}
		return task.Each(ctx, workers, len(v.Strays), func(i int) error { return SetAside(ctx, aside, v.Strays[i:i+1]) })
	}
	log.Info().Int("count", len(v.Strays)).Msg("removing files that no table uses")
	for _, stray := range v.Strays {
		if err := stray.Delete(ctx); err != nil {
			log.Warn().Err(err).Msg("could not remove an unused file")
		}
	}
	return nil
}

func mayHoldRows(ctx context.Context, stray objstore.Ref) bool {
	files, err := DataFilesIn(ctx, stray)
	return err != nil || len(files) > 0
}

// DataFilesIn returns the data files that a stray file or folder is or holds.
func DataFilesIn(ctx context.Context, stray objstore.Ref) ([]objstore.Entry, error) {
	entry, err := stray.Stat(ctx)
	files := []objstore.Entry{entry}
	if err == nil && entry.Folder {
		files, err = stray.Walk(ctx)
	}
	return slices.DeleteFunc(files, func(file objstore.Entry) bool { return !strings.HasSuffix(file.Key, snapshot.DataSuffix) }), err
}

// NewAsideFolder names a folder for [SetAside] that is not in use.
func NewAsideFolder(files objstore.Store) objstore.Ref {
	return objstore.Ref{Store: files, Key: metastore.AsideFolder}.Join(time.Now().UTC().Format("20060102-150405.000000"))
}

// SetAside moves files and folders into a folder, under the keys that they had. It passes over those that are missing.
func SetAside(ctx context.Context, aside objstore.Ref, unused []objstore.Ref) error {
	for _, ref := range unused {
		if _, err := ref.Stat(ctx); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := ref.Store.Move(ctx, ref.Key, aside.Join(ref.Key).Key); err != nil {
			return fmt.Errorf("could not set aside %s; move it out of the data directory: %w", ref.Name(), err)
		}
	}
	return nil
}
