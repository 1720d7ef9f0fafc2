package txn

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/winnowdb/winnow/internal/base/durable"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Target gives out the names of new files and the ids of new rows, for one table.
// A file that does not become part of a commit is removed.
type Target struct {
	txn   *Txn
	table types.OID
}

// Target returns where the transaction's new rows of a table go.
func (s *Statement) Target(table *schema.Table) Target { return Target{s.txn, table.OID} }

// NewFile returns the id and path of a file for the caller to create, write and sync.
func (t Target) NewFile() (id int64, path string, err error) {
	db := t.txn.db
	if err := os.Mkdir(db.TableDir(t.table), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return 0, "", err
	}
	id = db.lastFileID.Add(1)
	path = filepath.Join(db.TableDir(t.table), strconv.FormatInt(id, 10)+snapshot.DataSuffix)
	db.inUse.Store(path, true)
	t.txn.mu.Lock()
	defer t.txn.mu.Unlock()
	t.txn.created = append(t.txn.created, path)
	return id, path, nil
}

// Sync makes the contents of a new file last. The commit does the same for its name.
func (t Target) Sync(file *os.File) error { return t.txn.db.config.Sync(file) }

// ReserveRows returns the first of n consecutive row ids.
func (t Target) ReserveRows(n int64) int64 {
	db := t.txn.db
	db.mu.Lock()
	defer db.mu.Unlock()
	first := max(db.nextRowID[t.table], 1)
	db.nextRowID[t.table] = first + n
	return first
}

// InUse reports whether a data file is one that this run of the server has made, or has replaced and not yet removed.
func (db *DB) InUse(path string) bool {
	_, ok := db.inUse.Load(path)
	return ok
}

// TableDir returns the folder of a table's files, which need not exist.
func (db *DB) TableDir(table types.OID) string {
	return filepath.Join(db.store.Dir(), durable.TablesDir, strconv.FormatUint(uint64(table), 10))
}

// syncDirs makes the names of new files last, and those of their tables' folders.
func (db *DB) syncDirs(paths []string) error {
	synced := map[string]bool{}
	for _, path := range paths {
		for _, dir := range []string{filepath.Dir(path), filepath.Dir(filepath.Dir(path))} {
			if synced[dir] {
				continue
			}
			if err := db.config.Sync.SyncDir(dir); err != nil {
				return err
			}
			synced[dir] = true
		}
	}
	return nil
}

// obsolete returns the data files, and then the table folders, that before has and after has not.
func (db *DB) obsolete(before, after *snapshot.Snapshot) (paths []leftover) {
	for _, table := range before.Tables.Diff(after.Tables) {
		for _, p := range before.Rows(table.Key).Diff(after.Rows(table.Key)) {
			if p.Old == nil || p.New != nil && slices.Equal(p.Old.Files, p.New.Files) {
				continue
			}
			kept := map[int64]bool{}
			if p.New != nil {
				for _, f := range p.New.Files {
					kept[f.ID] = true
				}
			}
			for _, f := range p.Old.Files {
				if !kept[f.ID] {
					paths = append(paths, leftover{f.Path, f.ID})
				}
			}
		}
	}
	for _, change := range before.Catalog.Diff(after.Catalog) {
		paths = append(paths, droppedIndexes(before.Catalog.Relation(change.Key), after)...)
		if table, ok := change.Old.(*schema.Table); ok && change.New == nil && table.HasFiles() {
			paths = append(paths, leftover{path: db.TableDir(table.OID)})
		}
	}
	return paths
}

// droppedIndexes returns the index files that a table, which may be nil, no longer has a use for.
func droppedIndexes(old *schema.Table, after *snapshot.Snapshot) (paths []leftover) {
	if old == nil || after.Catalog.Relation(old.OID) == nil {
		return nil
	}
	kept := index.Tags(after.Catalog.Relation(old.OID))
	for _, tag := range index.Tags(old) {
		if slices.Contains(kept, tag) {
			continue
		}
		for f := range after.Rows(old.OID).Files() {
			paths = append(paths, leftover{index.Path(f.Path, tag), f.ID})
		}
	}
	return paths
}

// remove deletes data files, with their summaries and indexes, single indexes, and table folders. What it cannot, the next startup does.
func (db *DB) remove(paths []string) {
	for _, path := range paths {
		err := os.RemoveAll(path)
		db.inUse.Delete(path)
		if strings.HasSuffix(path, snapshot.DataSuffix) {
			err = errors.Join(err, os.RemoveAll(snapshot.SummaryPath(path)), os.RemoveAll(snapshot.IndexDir(path)))
		}
		if err != nil {
			db.config.Log.Warn().Err(err).Msg("could not remove an unused file")
		}
	}
}

// sweep removes what interrupted writes left behind. It touches only names that we could have made.
func (db *DB) sweep(state *snapshot.Snapshot) error {
	root := filepath.Join(db.store.Dir(), durable.TablesDir)
	dirs, err := os.ReadDir(root)
	if err != nil {
		return err
	}
	var orphans []string
	for _, dir := range dirs {
		oid, err := strconv.ParseUint(dir.Name(), 10, 32)
		switch {
		case err != nil:
		case state.Catalog.Relation(types.OID(oid)) == nil:
			orphans = append(orphans, filepath.Join(root, dir.Name()))
		default:
			found, err := orphansIn(filepath.Join(root, dir.Name()), state.Rows(types.OID(oid)), index.Tags(state.Catalog.Relation(types.OID(oid))))
			if err != nil {
				return err
			}
			orphans = append(orphans, found...)
		}
	}
	if len(orphans) > 0 {
		db.config.Log.Info().Int("count", len(orphans)).Msg("removing files that no table uses")
	}
	db.remove(orphans)
	return nil
}

func orphansIn(dir string, rows *snapshot.Table, indexTags []string) (orphans []string, err error) {
	used := map[string]bool{}
	for f := range rows.Files() {
		used[f.Path], used[snapshot.SummaryPath(f.Path)] = true, true
		used[snapshot.IndexDir(f.Path)] = true
		indexes, _ := os.ReadDir(snapshot.IndexDir(f.Path)) // a file need have none
		for _, entry := range indexes {
			if !slices.Contains(indexTags, entry.Name()) {
				orphans = append(orphans, index.Path(f.Path, entry.Name()))
			}
		}
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		number, _, _ := strings.Cut(entry.Name(), ".")
		if _, err := strconv.ParseUint(number, 10, 63); err == nil && !used[filepath.Join(dir, entry.Name())] {
			orphans = append(orphans, filepath.Join(dir, entry.Name()))
		}
	}
	return orphans, err
}
