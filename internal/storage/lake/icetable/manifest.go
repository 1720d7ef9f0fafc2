package icetable

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/value/types"
)

func (t *Table) readManifestList() (manifests []iceberg.Manifest, _ error) {
	s := t.Current()
	if s == nil {
		return nil, nil
	}
	if s.ManifestList == "" {
		for _, path := range s.Manifests {
			manifests = append(manifests, iceberg.UnlistedManifest(path, s.ID))
		}
		return manifests, nil
	}
	facts := fmt.Sprint(s.ID, s.TimestampMillis)
	file, err := t.find(s.ManifestList, facts)
	if err != nil {
		return nil, err
	}
	list, err := cache.Load(t.cache, keyOf("list", file, facts), func() (*[]iceberg.Manifest, int64, error) {
		return parse(t.reader, "manifest list", file, func(data []byte, reserve func(int64) error) (*[]iceberg.Manifest, error) {
			manifests, err := iceberg.ReadManifestList(data, s, reserve)
			return &manifests, err
		})
	})
	if err != nil {
		return nil, err
	}
	return *list, nil
}

// factsOf is what a list says of a manifest that bears on its entries.
func factsOf(m *iceberg.Manifest) string {
	return fmt.Sprint(m.SnapshotID, m.Sequence, m.SpecID, m.Bytes, m.Deletes, m.Files, m.Entries)
}

// partitionKey is the same for two files just if deletes that are not global can apply to both. It is empty in a table that has never been partitioned.
func (t *Table) partitionKey(spec *iceberg.PartitionSpec, e *iceberg.Entry) string {
	if len(spec.Fields) == 0 && spec.ID == 0 && len(t.PartitionSpecs) == 1 {
		return ""
	}
	return string(binary.BigEndian.AppendUint32(nil, uint32(spec.ID))) + e.PartitionKey()
}

// readManifest returns what use makes of a manifest's entries, which may depend on the table's digest and on nothing else of it.
func readManifest[T any](t *Table, m *iceberg.Manifest, use func(found manifestEntries, reserve func(int64) error) (*T, error)) (*T, error) {
	file, err := t.find(m.Path, factsOf(m))
	if err != nil {
		return nil, err
	}
	key := keyOf("manifest", file, fmt.Sprint(factsOf(m), " ", t.digest, len(t.PartitionSpecs) == 1, t.Location, "\x00", t.movedTo))
	return cache.Load(t.cache, key, func() (*T, int64, error) {
		return parse(t.reader, "manifest", file, func(data []byte, reserve func(int64) error) (*T, error) {
			entries, spec, err := iceberg.ReadManifest(data, m, t.Metadata, reserve)
			if err != nil {
				return nil, err
			}
			return use(manifestEntries{entries, spec, xxh3.HashString(fmt.Sprint(keyOf("entries", file, factsOf(m))))}, reserve)
		})
	})
}

type manifestEntries struct {
	entries []iceberg.Entry
	spec    *iceberg.PartitionSpec
	// version differs for a manifest with other contents.
	version uint64
}

// dataFile is a file as its manifest describes it. It has no deleted rows, and no time yet.
type dataFile struct {
	snapshot.File
	entry *iceberg.Entry
	in    *partition
	// failures has why a column cannot be given its partition value.
	failures map[schema.FieldID]error
}

// partition is the files of one manifest that share their partition values.
type partition struct {
	key, name string
	spec      *iceberg.PartitionSpec
	values    []iceberg.Summary
	bounds    []snapshot.FileColumn
	files     []*dataFile
	rows      int64
}

// layout is a partition spec, joined to the table's columns.
type layout struct {
	*iceberg.PartitionSpec
	// sources has the type of each field's source, and columns the columns that read that.
	sources []iceberg.Type
	columns [][]*column
}

func (t *Table) layoutOf(spec *iceberg.PartitionSpec) *layout {
	l := &layout{spec, make([]iceberg.Type, len(spec.Fields)), make([][]*column, len(spec.Fields))}
	for i, f := range spec.Fields {
		if path := t.PathTo(f.SourceID); path != nil {
			l.sources[i] = path[len(path)-1].Type
		}
		for j := range t.columns {
			if c := &t.columns[j]; c.field != nil && c.field.ID == f.SourceID {
				l.columns[i] = append(l.columns[i], c)
			}
		}
	}
	return l
}

// narrow adds what partition values prove of a field to its bounds, which are in its own type.
func (l *layout) narrow(id int32, b columnstore.Bounds, values []iceberg.Summary) columnstore.Bounds {
	for i, f := range l.Fields {
		if f.SourceID != id {
			continue
		}
		if own, known := l.sources[i].SQL(); known {
			b = iceberg.Narrowed(own, b, f.Transform.Bounds(l.sources[i], values[i], b.Rows))
		}
	}
	return b
}

// boundsOf returns what some partition values prove of the columns that they come from.
func (l *layout) boundsOf(values []iceberg.Summary) (bounds []snapshot.FileColumn) {
	// Only whether a count is none or all matters, so any number of rows will do.
	const rows = 1
	for _, columns := range l.columns {
		for _, c := range columns {
			if !slices.ContainsFunc(bounds, func(b snapshot.FileColumn) bool { return b.Field == c.Field }) {
				bounds = append(bounds, snapshot.FileColumn{Field: c.Field, Bounds: c.adopt(l.narrow(c.field.ID, columnstore.Bounds{Rows: rows}, values))})
			}
		}
	}
	return bounds
}

func (l *layout) nameOf(values []iceberg.Summary) string {
	var labels []string
	var texts []types.Value
	for i, f := range l.Fields {
		if f.Transform != iceberg.Void {
			labels, texts = append(labels, f.Name), append(texts, f.Transform.Spell(l.sources[i], values[i]))
		}
	}
	return snapshot.PartitionName(labels, slices.Repeat([]types.Type{types.Text}, len(texts)), texts)
}

// identityOf returns the place of the partition field that is a field as it is, or -1.
func identityOf(spec *iceberg.PartitionSpec, id int32) int {
	return slices.IndexFunc(spec.Fields, func(f iceberg.PartitionField) bool { return f.SourceID == id && f.Transform == iceberg.Identity })
}

// About the memory that each takes.
const partitionBytes, fileBytes, boundsBytes, shapeBytes = 256, 256, 128, 256

func (t *Table) readDataManifest(m *iceberg.Manifest) ([]*partition, error) {
	read, err := readManifest(t, m, func(found manifestEntries, reserve func(int64) error) (*[]*partition, error) {
		var partitions []*partition
		l, byKey, sources := t.layoutOf(found.spec), map[string]*partition{}, map[objstore.Store]*snapshot.Foreign{}
		for i := range found.entries {
			e := &found.entries[i]
			ref, err := t.ref(e.Path)
			if err != nil {
				return nil, err
			}
			key, size := t.partitionKey(found.spec, e), fileBytes+len(ref.Key)
			if byKey[key] == nil {
				byKey[key] = &partition{key: key, name: l.nameOf(e.Partition), spec: found.spec, values: e.Partition, bounds: l.boundsOf(e.Partition)}
				partitions, size = append(partitions, byKey[key]), size+partitionBytes+len(l.Fields)*boundsBytes
			}
			if sources[ref.Store] == nil {
				sources[ref.Store] = &snapshot.Foreign{Top: objstore.Ref{Store: ref.Store}, Projection: t.projection, Summaries: t.summaries}
			}
			p := byKey[key]
			f := t.describeFile(l, p, e)
			f.Foreign, f.Path = sources[ref.Store], ref.Key
			p.files, p.rows = append(p.files, f), p.rows+f.Rows
			if err := reserve(int64(size) + f.boundsSize()); err != nil {
				return nil, err
			}
		}
		return &partitions, nil
	})
	if err != nil {
		return nil, err
	}
	return *read, nil
}

func (f *dataFile) boundsSize() (size int64) {
	for _, b := range f.Bounds {
		size += int64(boundsBytes + len(b.Min.Bytes) + len(b.Max.Bytes))
		for range b.Shape.All() {
			size += shapeBytes
		}
	}
	return size
}

// describeFile gives a file bounds for every column, since a manifest does not say which it lacks.
func (t *Table) describeFile(l *layout, p *partition, e *iceberg.Entry) *dataFile {
	facts := binary.AppendVarint(binary.AppendVarint(frame.AppendBytes(frame.AppendBytes(nil, e.Path), e.PartitionKey()), e.Bytes), e.Rows)
	// The id leaves room above it for those of the rows.
	id := int64(xxh3.HashSeed(facts, t.digest)>>2) + 1
	f := &dataFile{File: snapshot.File{ID: id, FirstRowID: id, Rows: e.Rows, Bytes: e.Bytes, Bounds: make([]snapshot.FileColumn, len(t.columns))}, entry: e, in: p}
	for i := range t.columns {
		c := &t.columns[i]
		var err error
		if f.Bounds[i], err = t.describeColumn(l, c, e); err != nil {
			if f.failures == nil {
				f.failures = map[schema.FieldID]error{}
			}
			f.failures[c.Field] = pgerr.From(err).WithWhere("reading column %q from the partition of %q", c.Name, e.Path)
		}
	}
	return f
}

func (t *Table) describeColumn(l *layout, c *column, e *iceberg.Entry) (snapshot.FileColumn, error) {
	described := snapshot.FileColumn{Field: c.Field, Bounds: columnstore.Bounds{Rows: e.Rows}}
	switch {
	case c.failure != nil:
		return described, nil //nolint:nilerr // only a scan that reads the column fails
	case c.field.Type.Kind == iceberg.Unknown:
		return snapshot.ConstantColumn(c.Field, c.Type, types.Null, e.Rows), nil
	case c.shapeOf != nil:
		described.Shape = c.shapeOf(func(id int32) columnstore.Bounds {
			return l.narrow(id, e.MetricsOf(id).NestedBounds(c.field.Type.Within(id), e.Rows), e.Partition)
		})
		return described, nil
	case c.field.Type.IsNested():
		return described, nil
	}
	value, isConstant, err := constantOf(l.PartitionSpec, c.field, e)
	if isConstant {
		value, err = c.recast(value)
	}
	switch {
	case err != nil:
		return described, err
	case isConstant:
		return snapshot.ConstantColumn(c.Field, c.Type, value, e.Rows), nil
	}
	described.Bounds = c.adopt(l.narrow(c.field.ID, e.MetricsOf(c.field.ID).Bounds(c.field.Type, e.Rows), e.Partition))
	return described, nil
}

// constantOf returns the value that a file's partition gives a field, which the file itself may lack.
func constantOf(spec *iceberg.PartitionSpec, field *iceberg.Field, e *iceberg.Entry) (_ types.Value, isConstant bool, _ error) {
	i := identityOf(spec, field.ID)
	if i < 0 {
		return types.Null, false, nil
	}
	value, ok := e.Partition[i].Constant(field.Type)
	if !ok && !e.MetricsOf(field.ID).IsGiven() {
		return value, false, pgerr.New(pgerr.DataException, "a partition value is out of range for the Iceberg type %s", field.Type)
	}
	return value, ok, nil
}
