package lake

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// List returns the files as a survey of the table's path has just found them, or as they are now if that is nil.
// It leaves the index alone. It reads every footer, unless it has lately and no file has changed.
func (d *Directory) List(survey *Survey) (*Listing, error) {
	return untilStill(func() (_ *Listing, err error) {
		var top *folder
		if survey != nil {
			top, survey = survey.top, nil // a second attempt must look for itself
		} else if top, err = d.list(); err != nil {
			return nil, err
		}
		entries := top.entries(isData)
		listed, err := cache.Load(d.cache, d.keyOf(fmt.Sprint("files", d.digest), entries), func() (*index, int64, error) {
			source, files := d.source(), make([]*snapshot.File, len(entries))
			err := d.each(len(entries), func(i int) (err error) {
				files[i], err = d.describe(source, entries[i])
				return err
			})
			if err != nil {
				return nil, 0, err
			}
			listed := &index{rows: d.partition(files)}
			return listed, d.sizeOf(listed), nil
		})
		if err != nil {
			return nil, err
		}
		d.warnOfAside(d.notify, slices.Collect(top.all()))
		return &Listing{d: d, index: listed}, nil
	})
}

// These say whether the description that a data file has still holds.

func never(entry) bool { return false }

func byTime(e entry) bool { return sameTime(e) && !e.file.Foreign.Unbounded }

func byStamp(e entry) bool { return byTime(e) && e.file.Stamp == e.stamp }

func sameTime(e entry) bool {
	return e.file != nil && e.file.Bytes == e.size && e.file.Modified == e.modified
}

// revise returns an index in which part of the directory is as it is now, and the folders that it looked at.
// If nothing has changed, the index is the same one.
func (d *Directory) revise(known *index, within scope, holds func(entry) bool) (_ *index, looked []*folder, _ error) {
	visits, err := untilStill(func() ([]*visit, error) {
		visits, err := d.walk(known.top, within)
		if err != nil {
			return nil, err
		}
		return visits, d.describeChanged(visits, holds)
	})
	if err != nil {
		return nil, nil, err
	}
	for _, v := range visits {
		if !within.seen[v.now.path] {
			looked = append(looked, v.now)
		}
	}
	d.warnOfAside(d.notify, looked)
	top := link(visits)
	if top == known.top {
		return known, looked, nil
	}
	var files []*snapshot.File
	for _, e := range top.entries(isData) {
		files = append(files, e.file)
	}
	return &index{top, d.partition(files)}, looked, nil
}

// describeChanged reads the footer of each data file in some folders whose description no longer holds.
func (d *Directory) describeChanged(visits []*visit, holds func(entry) bool) error {
	var changed []*entry
	for _, v := range visits {
		for i, e := range v.now.files {
			if isData(e) && !holds(e) {
				changed = append(changed, &v.own().files[i])
			}
		}
	}
	source := d.source()
	return d.each(len(changed), func(i int) error {
		e := changed[i]
		f, err := d.describe(source, *e)
		if err == nil && sameTime(*e) {
			// A copy or a new mode changes the stamp too, so the statistics are kept unless the footer shows other contents.
			if f.ID = e.file.ID; !e.file.Foreign.Unbounded && !sameFooter(f, e.file) {
				f.ID = d.fileID(entry{path: e.path, size: f.ID, modified: int64(e.stamp)})
			}
			f.FirstRowID = f.ID
		}
		e.file = f
		return err
	})
}

func sameFooter(a, b *snapshot.File) bool {
	return a.Rows == b.Rows && slices.EqualFunc(a.Bounds, b.Bounds, func(a, b snapshot.FileColumn) bool {
		return bytes.Equal(snapshot.AppendBounds(nil, &a), snapshot.AppendBounds(nil, &b))
	})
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
	footer, err := columnstore.Open(d.ctx, d.cache, columnstore.Location{Object: d.object(e), As: d.projection})
	if err != nil {
		return nil, err
	}
	id, keys := d.fileID(e), folderKeys(e.path)
	f := &snapshot.File{ID: id, FirstRowID: id, Foreign: source, Path: e.path, Bytes: e.size, Modified: e.modified, Stamp: e.stamp, Rows: footer.Rows()}
	for _, column := range d.table.Columns {
		stored := footer.Find(int32(column.Field))
		switch value, err := keyValue(keys, &column, d.table); {
		case err != nil:
			return nil, pgerr.From(err).WithWhere("reading column %q from the path %q", column.Name, d.name(e.path))
		case value != nil:
			f.Bounds = append(f.Bounds, snapshot.ConstantColumn(column.Field, column.Type, *value, f.Rows))
		case stored >= 0 && slices.Contains(d.table.PartitionFields, column.Field):
			return nil, pgerr.New(pgerr.InvalidTableDefinition, "file %q holds partition column %q, but lies in no folder for it", d.name(e.path), column.Name).
				WithHint("Move the file, or give it a table of its own.")
		case stored >= 0:
			f.Bounds = append(f.Bounds, columnBounds(footer, stored))
		}
	}
	return f, nil
}

// partitionKeys returns the value that the path of a folder gives each partition column. One that cannot be read is nil,
// like one that is not there, so that the folder is entered and its files say what is wrong.
func (d *Directory) partitionKeys(folder string) []*types.Value {
	keys, values := folderKeys(folder+"/"), make([]*types.Value, len(d.table.PartitionFields))
	for i, field := range d.table.PartitionFields {
		values[i], _ = keyValue(keys, &d.table.Columns[d.table.FieldPosition(field)], d.table)
	}
	return values
}

// maxBoundBytes keeps writers that store whole long strings as bounds from swelling the index.
const maxBoundBytes = 256

func columnBounds(footer *columnstore.File, stored int) snapshot.FileColumn {
	c := snapshot.FileColumn{Field: schema.FieldID(footer.Columns()[stored].Field), Bounds: footer.ColumnBounds(stored), Shape: footer.Shape(stored)}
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
