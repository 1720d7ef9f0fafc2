package publish

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/task"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
)

const (
	// manifestFiles is how many files a manifest lists on average.
	manifestFiles = 128
	// filesAtOnce is how many are opened or written at a time, since each may wait for a bucket.
	filesAtOnce = 16
)

// member is a data file of the table or, if file is nil, the intraday rows of a partition.
type member struct {
	partition *snapshot.Partition
	file      *snapshot.File
}

// groups cuts members after each whose hash says so. So a member that comes or goes changes its own group, and no other.
func groups(members []member) (cut [][]member) {
	start := 0
	for i, m := range members {
		hash := xxh3.HashString(m.partition.Key)
		if m.file != nil {
			hash = xxh3.Hash(binary.LittleEndian.AppendUint64(nil, uint64(m.file.ID)))
		}
		if hash%manifestFiles == 0 || i == len(members)-1 {
			cut, start = append(cut, members[start:i+1]), i+1
		}
	}
	return cut
}

// manifests writes those of one snapshot, and the files that they list and the table lacks.
type manifests struct {
	*subject
	draft *draft
	run   int64

	listed []iceberg.ListedManifest
	// misread has the data files that must be rewritten first. With any, the rest is of no use.
	misread []*snapshot.File
}

func (m *manifests) write() error {
	var stored, intraday []member
	for p := range m.rows.Partitions() {
		for _, f := range p.Files {
			stored = append(stored, member{p, f})
		}
		if len(p.Batches) > 0 {
			intraday = append(intraday, member{partition: p})
		}
	}
	for _, group := range groups(stored) {
		if err := m.addData(group); err != nil {
			return err
		}
	}
	if len(m.misread) > 0 {
		return nil
	}
	for _, group := range groups(intraday) {
		if err := m.addData(group); err != nil {
			return err
		}
	}
	for _, group := range groups(stored) {
		if err := m.addDeleted(slices.DeleteFunc(slices.Clone(group), func(each member) bool { return each.file.Deleted == nil })); err != nil {
			return err
		}
	}
	return nil
}

var errMisread = errors.New("readers would misread a file")

func (m *manifests) addData(group []member) error {
	files, listed := make([]objstore.Object, len(group)), make([]iceberg.Listed, len(group))
	describe := func(i int) (err error) {
		if f := group[i].file; f != nil {
			files[i], listed[i].Rows = f.Data(), f.Rows
			m.draft.hold(files[i])
		} else {
			listed[i].Rows = group[i].partition.Totals().IntradayRows
			files[i], err = m.intradayFile(group[i].partition)
		}
		listed[i].Location, listed[i].Bytes, listed[i].Partition = locate(files[i].Ref), files[i].Size, group[i].partition.Values
		return err
	}
	workers := filesAtOnce
	if group[0].file != nil {
		workers = 1 // there is nothing to wait for
	}
	if err := task.Each(m.draft.ctx, workers, len(group), describe); err != nil {
		return err
	}
	err := m.add(listed, func() error { return m.measure(group, files, listed) })
	if errors.Is(err, errMisread) {
		return nil
	}
	return err
}

// intradayFile goes by the ids of the rows, which stand for their values. Only a restart may give an id out again.
func (m *manifests) intradayFile(p *snapshot.Partition) (objstore.Object, error) {
	of := facts(m.definition).number(m.run)
	for _, batch := range p.Batches {
		for _, id := range batch.RowIDs {
			of = of.number(id)
		}
	}
	file, err := m.draft.provide(of, ".rows.parquet", func(out io.Writer) error { return iceberg.WriteIntraday(out, m.table, p.Batches) })
	return file.Object, err
}

// measure reads the footers of a manifest that must be written. One that is there already vouches for its files.
func (m *manifests) measure(group []member, files []objstore.Object, listed []iceberg.Listed) error {
	right := make([]bool, len(group))
	err := task.Each(m.draft.ctx, filesAtOnce, len(group), func(i int) error {
		footer, err := columnstore.Open(m.draft.ctx, m.access.Cache, columnstore.Location{Object: files[i], Own: true})
		if err != nil {
			return err
		}
		if right[i], err = m.vet(footer, group[i].file != nil && group[i].file.Deleted != nil); right[i] {
			m.layout.Measure(&listed[i], footer)
		}
		return err
	})
	if err != nil {
		return err
	}
	for i, each := range group {
		if !right[i] && each.file == nil {
			return errors.New("readers would misread a file of intraday rows")
		} else if !right[i] {
			m.misread = append(m.misread, each.file)
		}
	}
	if len(m.misread) > 0 {
		return errMisread
	}
	return nil
}

// addDeleted goes by how many rows each file has lost, since it never gets one back.
func (m *manifests) addDeleted(group []member) error {
	if len(group) == 0 {
		return nil
	}
	listed := make([]iceberg.Listed, len(group))
	err := task.Each(m.draft.ctx, filesAtOnce, len(group), func(i int) error {
		f := group[i].file
		target, count := locate(f.Data().Ref), f.Rows-f.LiveRows()
		file, err := m.draft.provide(facts{}.text(target).number(count), ".deleted.parquet", func(out io.Writer) error {
			return iceberg.WriteDeleted(out, target, f.Deleted)
		})
		listed[i] = iceberg.Listed{Location: locate(file.Ref), Rows: count, Bytes: file.Size, Partition: group[i].partition.Values, Target: target}
		return err
	})
	if err != nil {
		return err
	}
	return m.add(listed, func() error { return nil })
}

// add adds the manifest of some files. If it must be written, prepare comes first.
func (m *manifests) add(files []iceberg.Listed, prepare func() error) error {
	of := facts(m.definition)
	for _, f := range files {
		of = of.text(f.Location)
	}
	manifest, err := m.draft.provide(of, ".manifest.avro", func(out io.Writer) error {
		if err := prepare(); err != nil {
			return err
		}
		return m.layout.WriteManifest(out, m.draft.stamp, files)
	})
	// What was measured is let go, or a large table's would add up.
	for i, f := range files {
		files[i] = iceberg.Listed{Rows: f.Rows, Bytes: f.Bytes, Partition: f.Partition, Target: f.Target}
	}
	m.listed = append(m.listed, iceberg.ListedManifest{Location: locate(manifest.Ref), Bytes: manifest.Size, Snapshot: manifest.stamp, Files: files})
	return err
}

// snapshot returns the one that has the manifests. It has no parent, since the commits since the last load are not known.
func (m *manifests) snapshot() (pastSnapshot, error) {
	of := facts(m.definition)
	var data, deleted snapshot.Totals
	for _, manifest := range m.listed {
		of = of.text(manifest.Location)
		for _, f := range manifest.Files {
			if one := (snapshot.Totals{Files: 1, Rows: f.Rows, FileBytes: f.Bytes}); f.Target == "" {
				data = data.Plus(one)
			} else {
				deleted = deleted.Plus(one)
			}
		}
	}
	list, err := m.draft.provide(of, ".list.avro", func(out io.Writer) error { return m.layout.WriteManifestList(out, m.draft.stamp, m.listed) })
	text := func(n int64) string { return strconv.FormatInt(n, 10) }
	const microsPerMilli = 1000
	return pastSnapshot{iceberg.Snapshot{
		ID: list.stamp, SequenceNumber: list.stamp, TimestampMillis: list.stamp / microsPerMilli, ManifestList: locate(list.Ref), SchemaID: new(m.layout.Schema.ID),
		Summary: map[string]string{
			"operation": "overwrite", "total-records": text(data.Rows), "total-data-files": text(data.Files), "total-files-size": text(data.FileBytes + deleted.FileBytes),
			"total-delete-files": text(deleted.Files), "total-position-deletes": text(deleted.Rows), "total-equality-deletes": "0",
		},
	}, list.Key}, err
}
