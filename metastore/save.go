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
	return s.write(func(w *writer) {
		for _, change := range before.Catalog.Diff(after.Catalog) {
			switch {
			case change.New == nil && change.Old.Durable():
				w.exec(`DELETE FROM objects WHERE oid = $1`, int64(change.Key))
			case change.New != nil && change.New.Durable():
				w.putObject(change.New)
			}
		}
		for _, change := range before.Sequences.Diff(after.Sequences) {
			if object, p := after.Catalog.Object(change.Key), change.New; object != nil && object.Durable() {
				w.exec(`INSERT INTO sequences VALUES ($1, $2, $3, $4) ON CONFLICT (oid)
					DO UPDATE SET generation = $2, last_value = $3, is_called = $4`, int64(change.Key), p.Generation, p.Last, p.Used)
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
			w.exec(`UPDATE store SET last_oid = $1, last_file_id = $2`, int64(after.LastOID), after.LastFileID)
		}
	})
}

func (w *writer) putObject(object schema.Object) {
	kind, definition, err := encodeObject(object)
	w.fail(err)
	path := object.Path()
	w.exec(`INSERT INTO objects VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (oid)
		DO UPDATE SET schema_name = $4, name = $5, definition = $6`,
		int64(object.ID()), kind, int64(path.Database), path.Schema, path.Name, string(definition))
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
		w.exec(`INSERT INTO partitions VALUES ($1, $2, $3, $4)`, w.table, w.key, after.Name, encodeValues(after.Values))
	case after == nil:
		after = &snapshot.Partition{}
		w.exec(`DELETE FROM partitions WHERE table_oid = $1 AND partition_key = $2`, w.table, w.key)
	case before.Name != after.Name || !slices.Equal(before.Values, after.Values):
		w.exec(`UPDATE partitions SET name = $1, typed_values = $2 WHERE table_oid = $3 AND partition_key = $4`,
			after.Name, encodeValues(after.Values), w.table, w.key)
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
			w.insertFile(f)
		case old != f:
			w.exec(`UPDATE files SET deleted_count = $1, deleted = $2 WHERE table_oid = $3 AND file_id = $4`,
				f.Rows-f.LiveRows(), encodeBitmap(w.writer, f.Deleted), w.table, f.ID)
		}
		delete(gone, f.ID)
	}
	for id := range gone {
		w.exec(`DELETE FROM files WHERE table_oid = $1 AND file_id = $2`, w.table, id)
	}
}

// insertFile puts the file after all others of its table.
func (w partitionWriter) insertFile(f *snapshot.File) {
	w.exec(`INSERT INTO files VALUES ($1, $2, $3, (SELECT coalesce(max(ordinal), 0) + 1 FROM files WHERE table_oid = $1),
		$4, $5, $6, $7, $8, $9, $10, $11)`,
		w.table, f.ID, w.key, f.Path, f.Rows, f.Bytes, f.FirstRowID, encodeBitmap(w.writer, f.RowIDs),
		encodeBounds(f.Bounds), f.Rows-f.LiveRows(), encodeBitmap(w.writer, f.Deleted))
}

// saveIntraday compares rows by id, so it does not matter how they are cut into batches.
func (w partitionWriter) saveIntraday(before, after []*snapshot.Batch) {
	before, after = withoutShared(before, after), withoutShared(after, before)
	stored := snapshot.IntradayRowIDs(before)
	for _, b := range after {
		for row, id := range b.RowIDs {
			if !stored.CheckedRemove(uint64(id)) {
				w.exec(`INSERT INTO intraday_rows VALUES ($1, $2, $3, $4)`, w.table, id, w.key, encodeRow(b, row))
			}
		}
	}
	w.deleteIntraday(stored)
}

func (w partitionWriter) deleteIntraday(ids *roaring64.Bitmap) {
	for list := ids.ToArray(); len(list) > 0; {
		run := 1
		for run < len(list) && list[run] == list[0]+uint64(run) {
			run++
		}
		w.exec(`DELETE FROM intraday_rows WHERE table_oid = $1 AND row_id BETWEEN $2 AND $3`, w.table, int64(list[0]), int64(list[run-1]))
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
