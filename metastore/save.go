package metastore

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
)

// Save durably turns the stored state, which must be before, into after. It leaves out temporary
// objects. After an error nothing has changed, unless the error is [ErrUnknownOutcome].
func (s *Store) Save(before, after *snapshot.Snapshot) error {
	return s.write(func(w *writer) { w.save(before, after) })
}

func (w *writer) save(before, after *snapshot.Snapshot) {
	for _, change := range before.Catalog.Diff(after.Catalog) {
		switch {
		case change.New == nil && change.Old.Durable():
			w.removeObject(int64(change.Key))
		case change.New != nil && change.New.Durable():
			w.putObject(change.New, change.Old == nil)
		}
	}
	for _, change := range before.Sequences.Diff(after.Sequences) {
		if object, p := after.Catalog.Object(change.Key), change.New; object != nil && object.Durable() {
			w.put(sequencesTable, int64(change.Key), p.Generation, p.Last, p.Used)
		}
	}
	for _, change := range before.Tables.Diff(after.Tables) {
		if object := after.Catalog.Object(change.Key); object != nil && object.Durable() {
			for _, p := range before.Rows(change.Key).Diff(after.Rows(change.Key)) {
				partitionWriter{w, int64(change.Key), []byte(p.Key)}.save(p.Old, p.New)
			}
		}
	}
	if before.LastOID != after.LastOID || before.LastFileID != after.LastFileID {
		w.head.lastOID, w.head.lastFileID, w.essential = int64(after.LastOID), after.LastFileID, true
	}
}

// removeObject does not leave the object's rows to the foreign keys, which would not keep the digest.
func (w *writer) removeObject(oid int64) {
	for _, t := range slices.Backward(digestedTables) {
		if t.owned || t == objectsTable {
			w.remove(t, t.columns[0]+` = $1`, oid)
		}
	}
}

func (w *writer) putObject(object schema.Object, isNew bool) {
	kind, definition, err := encodeObject(object)
	w.fail(err)
	path, write := object.Path(), w.put
	if isNew {
		write = w.insert
	}
	write(objectsTable, int64(object.ID()), kind, int64(path.Database), path.Schema, path.Name, string(definition))
}

type partitionWriter struct {
	*writer
	table int64
	key   []byte
}

func (w partitionWriter) save(before, after *snapshot.Partition) {
	switch {
	case before == nil:
		before = &snapshot.Partition{}
		w.insert(partitionsTable, w.table, w.key, after.Name, encodeValues(after.Values))
	case after == nil:
		after = &snapshot.Partition{}
		w.remove(partitionsTable, partitionsTable.byKey, w.table, w.key)
	case before.Name != after.Name || !slices.Equal(before.Values, after.Values):
		w.put(partitionsTable, w.table, w.key, after.Name, encodeValues(after.Values))
	}
	w.saveFiles(before.Files, after.Files)
	w.saveIntraday(before.Batches, after.Batches)
}

func (w partitionWriter) saveFiles(before, after []*snapshot.File) {
	same := commonPrefix(before, after)
	gone := map[int64]*snapshot.File{}
	for _, f := range before[same:] {
		gone[f.ID] = f
	}
	for _, f := range after[same:] {
		switch old := gone[f.ID]; {
		case old == nil:
			last := w.sum(`SELECT coalesce(max(ordinal), 0) FROM files WHERE table_oid = $1`, w.table)
			w.insert(filesTable, w.fileRow(f, last+1)...)
			w.listsFiles = true
		case old != f:
			w.put(filesTable, w.fileRow(f, w.sum(`SELECT ordinal FROM files WHERE `+filesTable.byKey, w.table, f.ID))...)
		}
		delete(gone, f.ID)
	}
	for id := range gone {
		w.remove(filesTable, filesTable.byKey, w.table, id)
	}
}

// fileRow takes the file's place among all those of its table.
func (w partitionWriter) fileRow(f *snapshot.File, ordinal int64) []any {
	return []any{w.table, f.ID, w.key, ordinal, f.Path, f.Rows, f.Bytes, f.FirstRowID, encodeBitmap(w.writer, f.RowIDs),
		encodeBounds(f.Bounds), f.Rows - f.LiveRows(), encodeBitmap(w.writer, f.Deleted)}
}

// saveIntraday compares rows by id, so it does not matter how they are cut into batches.
func (w partitionWriter) saveIntraday(before, after []*snapshot.Batch) {
	before, after = withoutShared(before, after), withoutShared(after, before)
	stored := snapshot.IntradayRowIDs(before)
	var values []any
	for _, b := range after {
		for row, id := range b.RowIDs {
			if !stored.CheckedRemove(uint64(id)) {
				values = append(values, w.table, id, w.key, encodeRow(b, row))
			}
			if len(values) == maxInsertedRows*len(intradayTable.columns) {
				w.insert(intradayTable, values...)
				values = values[:0]
			}
		}
	}
	w.insert(intradayTable, values...)
	w.deleteIntraday(stored)
}

func (w partitionWriter) deleteIntraday(ids *roaring64.Bitmap) {
	for list := ids.ToArray(); len(list) > 0; {
		run := 1
		for run < len(list) && list[run] == list[0]+uint64(run) {
			run++
		}
		w.remove(intradayTable, `table_oid = $1 AND row_id BETWEEN $2 AND $3`, w.table, int64(list[0]), int64(list[run-1]))
		list = list[run:]
	}
}

func commonPrefix[T comparable](a, b []T) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

// withoutShared returns the batches that others does not have.
func withoutShared(batches, others []*snapshot.Batch) []*snapshot.Batch {
	same := commonPrefix(batches, others)
	return slices.DeleteFunc(slices.Clone(batches[same:]), func(b *snapshot.Batch) bool { return slices.Contains(others[same:], b) })
}
