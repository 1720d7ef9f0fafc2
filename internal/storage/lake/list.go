package lake

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// List returns the files as they are now. It reads the directory and every footer, and leaves the index alone.
func (d *Directory) List() (*snapshot.Table, error) { return d.list(snapshot.Empty) }

// list takes over from known the files that have not changed.
func (d *Directory) list(known *snapshot.Table) (*snapshot.Table, error) {
	entries, err := d.entries()
	if err != nil {
		return nil, err
	}
	described := map[int64]*snapshot.File{}
	for f := range known.Files() {
		if !f.Foreign.Unbounded {
			described[f.ID] = f
		}
	}
	source, files := d.source(), make([]*snapshot.File, len(entries))
	err = d.each(len(entries), func(i int) (err error) {
		if files[i] = described[d.fileID(entries[i])]; files[i] == nil {
			files[i], err = d.describe(source, entries[i])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return d.partition(files), nil
}

func (d *Directory) source() *snapshot.Foreign {
	return &snapshot.Foreign{Top: d.top, Projection: d.projection, Summaries: d.folder.Join(summariesDir)}
}

// fileID leaves room above every id for the file's rows, whose ids start there.
func (d *Directory) fileID(e entry) int64 {
	facts := binary.AppendVarint(binary.AppendVarint(frame.AppendBytes(nil, e.path), e.size), e.modified)
	return int64(xxh3.HashSeed(facts, d.digest)>>2) + 1
}

func (d *Directory) describe(source *snapshot.Foreign, e entry) (*snapshot.File, error) {
	footer, err := columnstore.Open(d.ctx, d.cache, d.locate(e, d.projection))
	if err != nil {
		return nil, err
	}
	id, keys := d.fileID(e), folderKeys(e.path)
	f := &snapshot.File{ID: id, FirstRowID: id, Foreign: source, Path: e.path, Bytes: e.size, Modified: e.modified, Rows: footer.Rows()}
	for _, column := range d.table.Columns {
		stored := footer.Find(int32(column.Field))
		switch key, inPath := findKey(keys, column.StoredName, d.table); {
		case inPath:
			value, err := key.parse(column.Type)
			if err != nil {
				return nil, pgerr.From(err).WithWhere("reading column %q from the path %q", column.Name, d.name(e.path))
			}
			f.Bounds = append(f.Bounds, snapshot.ConstantColumn(column.Field, column.Type, value, f.Rows))
		case stored >= 0 && slices.Contains(d.table.PartitionFields, column.Field):
			return nil, pgerr.New(pgerr.InvalidTableDefinition, "file %q holds partition column %q, but lies in no folder for it", d.name(e.path), column.Name).
				WithHint("Move the file, or give it a table of its own.")
		case stored >= 0:
			f.Bounds = append(f.Bounds, columnBounds(footer, stored))
		}
	}
	return f, nil
}

// maxBoundBytes keeps writers that store whole long strings as bounds from swelling the index.
const maxBoundBytes = 256

func columnBounds(footer *columnstore.File, stored int) snapshot.FileColumn {
	c := snapshot.FileColumn{Field: schema.FieldID(footer.Columns()[stored].Field), Bounds: footer.ColumnBounds(stored)}
	if max(len(c.Min.Bytes), len(c.Max.Bytes)) > maxBoundBytes {
		c.Forget(columnstore.Enclosure)
	}
	return c
}

// partition groups files by the values of the partition columns, which folders may spell in several ways.
func (d *Directory) partition(files []*snapshot.File) *snapshot.Table {
	var labels []string
	var keyTypes []types.Type
	for _, position := range d.table.Positions(d.table.PartitionFields) {
		labels, keyTypes = append(labels, d.table.Columns[position].StoredName), append(keyTypes, d.table.Columns[position].Type)
	}
	partitions := map[string]*snapshot.Partition{}
	for _, f := range files {
		values := make([]types.Value, len(keyTypes))
		for i, field := range d.table.PartitionFields {
			values[i], _ = f.Constant(field)
		}
		key := snapshot.PartitionKey(keyTypes, values)
		if partitions[key] == nil {
			partitions[key] = &snapshot.Partition{Key: key, Name: snapshot.PartitionName(labels, keyTypes, values), Values: values}
		}
		partitions[key].Files = append(partitions[key].Files, f)
	}
	return snapshot.TableOf(slices.SortedFunc(maps.Values(partitions), func(a, b *snapshot.Partition) int { return strings.Compare(a.Key, b.Key) }))
}
