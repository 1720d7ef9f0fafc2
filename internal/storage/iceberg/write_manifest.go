package iceberg

import (
	"io"
	"slices"

	icebergo "github.com/apache/iceberg-go"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Written is the format of all that is published.
const Written = 2

// fileSequence is the sequence number of every file. Deleted positions hold for a data file whose number is no higher than theirs,
// and name that file. So nothing needs an order, and a manifest stays right in every snapshot.
const fileSequence = 1

// Listed is a file that a manifest lists.
type Listed struct {
	Location    string
	Rows, Bytes int64
	// Partition has the values of all the table's partition expressions.
	Partition []types.Value
	// Target is set for a file of deleted positions. It is the location of the data file that they are in.
	Target string

	offsets                    []int64
	sizes, values, nulls, nans map[int]int64
	lower, upper               map[int][]byte
}

// Measure gives a data file the counts and bounds of its footer. It must be one that readers of the layout take as it is.
func (l *Layout) Measure(listed *Listed, footer *columnstore.File) {
	listed.sizes, listed.values, listed.nulls, listed.nans = map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int]int64{}
	listed.lower, listed.upper = map[int][]byte{}, map[int][]byte{}
	var sizes []int64
	listed.offsets, sizes = footer.Footing()
	for i, field := range l.Schema.Fields {
		column, id := footer.Find(field.ID), int(field.ID)
		if field.Type.IsNested() {
			continue
		}
		b := columnstore.Counted(listed.Rows, listed.Rows, 0)
		if column >= 0 {
			b, listed.sizes[id] = footer.ColumnBounds(column), sizes[column]
		}
		if listed.values[id] = listed.Rows; b.Has(columnstore.NullCount) {
			listed.nulls[id] = b.Nulls
		}
		if (field.Type.Kind == Float || field.Type.Kind == Double) && b.Has(columnstore.NaNCount) {
			listed.nans[id] = b.NaNs
		}
		if lower, upper, ok := l.Forms[i].Enclose(&b); ok {
			listed.lower[id], listed.upper[id] = lower, upper
		}
	}
}

func contentOf(files []Listed) icebergo.ManifestContent {
	if files[0].Target != "" {
		return icebergo.ManifestContentDeletes
	}
	return icebergo.ManifestContentData
}

// WriteManifest writes a manifest of some data files, or of some files of deleted positions, for the snapshot that first has it.
func (l *Layout) WriteManifest(out io.Writer, snapshot int64, files []Listed) error {
	columns, spec, err := l.inLibrary()
	if err != nil {
		return err
	}
	w, err := icebergo.NewManifestWriter(Written, out, spec, columns, snapshot, icebergo.WithManifestWriterContent(contentOf(files)))
	if err != nil {
		return err
	}
	for _, f := range files {
		described, err := l.describe(columns, spec, f)
		if err == nil {
			err = w.Existing(icebergo.NewManifestEntry(icebergo.EntryStatusEXISTING, &snapshot, new(int64(fileSequence)), new(int64(fileSequence)), described))
		}
		if err != nil {
			return err
		}
	}
	return w.Close()
}

func (l *Layout) describe(columns *icebergo.Schema, spec icebergo.PartitionSpec, f Listed) (icebergo.DataFile, error) {
	partition := map[int]any{}
	for i, key := range l.keys {
		field, value := l.Spec.Fields[i], key.valueIn(f.Partition)
		if partition[int(field.ID)] = nil; value.Null {
			continue
		}
		data, err := key.single(value)
		if err != nil {
			return nil, err
		}
		source, _ := columns.FindTypeByID(int(field.SourceID))
		literal, err := icebergo.LiteralFromBytes(spec.Field(i).Transform.ResultType(source), data)
		if err != nil {
			return nil, err
		}
		partition[int(field.ID)] = literal.Any()
	}
	content := icebergo.EntryContentData
	if f.Target != "" {
		// Readers of every age find the data file by these bounds.
		content, f.lower = icebergo.EntryContentPosDeletes, map[int][]byte{DeletedPathID: []byte(f.Target)}
		f.upper = f.lower
	}
	b, err := icebergo.NewDataFileBuilder(spec, content, f.Location, icebergo.ParquetFile, partition, nil, nil, f.Rows, f.Bytes)
	if err != nil {
		return nil, err
	}
	if b.LowerBoundValues(f.lower).UpperBoundValues(f.upper); f.Target != "" {
		return b.ReferencedDataFile(f.Target).Build(), nil
	}
	return b.ColumnSizes(f.sizes).ValueCounts(f.values).NullValueCounts(f.nulls).NaNValueCounts(f.nans).SplitOffsets(f.offsets).Build(), nil
}

// ListedManifest is a manifest that a snapshot has.
type ListedManifest struct {
	Location string
	Bytes    int64
	// Snapshot and Files are what it was written with, though these need not have been measured.
	Snapshot int64
	Files    []Listed
}

// WriteManifestList writes that of a snapshot, whose id is its sequence number too.
func (l *Layout) WriteManifestList(out io.Writer, snapshot int64, manifests []ListedManifest) error {
	listed := make([]icebergo.ManifestFile, len(manifests))
	for i, m := range manifests {
		var rows int64
		for _, f := range m.Files {
			rows += f.Rows
		}
		summaries := make([]icebergo.FieldSummary, len(l.keys))
		for k, key := range l.keys {
			var err error
			if summaries[k], err = key.summarize(m.Files); err != nil {
				return err
			}
		}
		listed[i] = icebergo.NewManifestFile(Written, m.Location, m.Bytes, int32(l.Spec.ID), m.Snapshot).Content(contentOf(m.Files)).
			SequenceNum(m.Snapshot, fileSequence).ExistingFiles(int32(len(m.Files))).ExistingRows(rows).Partitions(summaries).Build()
	}
	return icebergo.WriteManifestList(Written, out, snapshot, nil, &snapshot, 0, listed)
}

func (k partitionKey) summarize(files []Listed) (icebergo.FieldSummary, error) {
	var values []types.Value
	for _, f := range files {
		if value := k.valueIn(f.Partition); !value.Null {
			values = append(values, value)
		}
	}
	summary := icebergo.FieldSummary{ContainsNull: len(values) < len(files), ContainsNaN: new(false)}
	if values == nil {
		return summary, nil
	}
	lower, err := k.single(slices.MinFunc(values, k.form.compare))
	if err != nil {
		return summary, err
	}
	upper, err := k.single(slices.MaxFunc(values, k.form.compare))
	summary.LowerBound, summary.UpperBound = &lower, &upper
	return summary, err
}
