package retain

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
)

// Garbage is something that has gone out of use.
type Garbage struct {
	parts []objstore.Ref
	// file is the id of the data file that it belongs to, or zero.
	file int64
}

// Files returns some data files as garbage, with their statistics and indexes.
func Files(files ...*snapshot.File) (garbage []Garbage) {
	for _, f := range files {
		garbage = append(garbage, Garbage{[]objstore.Ref{f.Data().Ref, f.Summary(), f.Indexes()}, f.ID})
	}
	return garbage
}

// Folder returns a folder, such as a table's, as garbage.
func Folder(folder objstore.Ref) Garbage { return Garbage{parts: []objstore.Ref{folder}} }

// Single returns a file that has nothing beside it as garbage.
func Single(file objstore.Ref) Garbage { return Garbage{parts: []objstore.Ref{file}} }

// Obsolete returns the data files, and then the indexes and the folders of tables, that before has and after has not.
func Obsolete(files objstore.Store, before, after *snapshot.Snapshot) (garbage []Garbage) {
	for _, table := range before.Tables.Diff(after.Tables) {
		for _, p := range before.Rows(table.Key).Diff(after.Rows(table.Key)) {
			garbage = append(garbage, Files(droppedFiles(p.Old, p.New)...)...)
		}
	}
	for _, change := range before.Catalog.Diff(after.Catalog) {
		garbage = append(garbage, droppedIndexes(files, before.Catalog.Relation(change.Key), after)...)
		if table, ok := change.Old.(*schema.Table); ok && change.New == nil && table.HasFiles() {
			garbage = append(garbage, Folder(snapshot.TableFolder(files, table.OID)))
		}
	}
	return garbage
}

// droppedFiles takes nil for a partition that does not exist.
func droppedFiles(before, after *snapshot.Partition) []*snapshot.File {
	switch {
	case before == nil || after != nil && slices.Equal(before.Files, after.Files):
		return nil
	case after == nil:
		return before.Files
	}
	kept := map[int64]bool{}
	for _, f := range after.Files {
		kept[f.ID] = true
	}
	return slices.DeleteFunc(slices.Clone(before.Files), func(f *snapshot.File) bool { return kept[f.ID] })
}

// droppedIndexes returns the index files that a table, which may be nil, no longer has a use for.
func droppedIndexes(files objstore.Store, old *schema.Table, after *snapshot.Snapshot) (garbage []Garbage) {
	if old == nil || after.Catalog.Relation(old.OID) == nil {
		return nil
	}
	kept := index.Tags(after.Catalog.Relation(old.OID))
	for _, tag := range index.Tags(old) {
		if slices.Contains(kept, tag) {
			continue
		}
		if old.Kind == schema.Foreign {
			garbage = append(garbage, Folder(index.ForeignFolder(snapshot.TableFolder(files, old.OID)).Join(tag)))
		}
		for f := range after.Rows(old.OID).Files() {
			garbage = append(garbage, Garbage{[]objstore.Ref{f.Index(tag)}, f.ID})
		}
	}
	return garbage
}
