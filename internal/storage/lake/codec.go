package lake

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The index. Numbers are varints, strings follow their lengths, and values are as snapshot.AppendValue writes them.
//
//	kind | version | digest of the definition (8) | partitions | files | bounds | partition... | folders | folder... | CRC-32C
//	partition = key | name | value... | files | file...
//	file      = id (8) | path | bytes | time | rows | columns | (as snapshot.AppendBounds writes it)... | stamp (8)
//	folder    = path | stamp (8) | files that are not data | (path | bytes | time | stamp (8) | role)...
//
// The counts at the start are totals, so that a reader allocates once. Partitions are in order of key.
// The version must rise whenever columnstore stops trusting some writer's bounds, since the index holds copies of them.
var indexFormat = frame.Format{Kind: 'l', Version: 2}

// firstIndexFormat has field | flags | NULLs | NaNs | minimum | maximum for a column, and no stamps or folders.
// It took every footer at its word.
var firstIndexFormat = frame.Format{Kind: 'l', Version: 1}

func openIndex(data []byte) (r *frame.Reader, isFirstFormat bool, err error) {
	if r, err = indexFormat.Open(data); err != nil {
		if old, oldErr := firstIndexFormat.Open(data); oldErr == nil {
			return old, true, nil
		}
	}
	return r, false, err
}

var errRedefined = errors.New("it describes the table as it was defined before")

func appendCount(data []byte, n int) []byte { return binary.AppendUvarint(data, uint64(n)) }

func countBounds(rows *snapshot.Table) (count int) {
	for f := range rows.Files() {
		count += len(f.Bounds)
	}
	return count
}

// footprint returns about how much memory an index takes that has so many of each.
func (d *Directory) footprint(partitions, files, bounds int) int64 {
	const partitionBytes, fileBytes, boundsBytes = 512, 320, 160
	return int64(partitions*(partitionBytes+len(d.table.PartitionFields)*boundsBytes) + (1+files)*fileBytes + bounds*boundsBytes)
}

func (d *Directory) sizeOf(known *index) int64 {
	return d.footprint(known.rows.PartitionCount(), int(known.rows.Totals().Files), countBounds(known.rows))
}

func (d *Directory) encode(known *index) []byte {
	rows := known.rows
	data := binary.LittleEndian.AppendUint64(indexFormat.Start(), d.digest)
	data = appendCount(appendCount(appendCount(data, rows.PartitionCount()), int(rows.Totals().Files)), countBounds(rows))
	for p := range rows.Partitions() {
		data = frame.AppendBytes(frame.AppendBytes(data, p.Key), p.Name)
		for _, value := range p.Values {
			data = snapshot.AppendValue(data, value)
		}
		data = appendCount(data, len(p.Files))
		for _, f := range p.Files {
			data = appendFile(data, f)
		}
	}
	folders := slices.Collect(known.top.all())
	data = appendCount(data, len(folders))
	for _, f := range folders {
		data = appendFolder(data, f)
	}
	return frame.Seal(data)
}

func appendFolder(data []byte, f *folder) []byte {
	others := slices.DeleteFunc(slices.Clone(f.files), isData)
	data = appendCount(binary.LittleEndian.AppendUint64(frame.AppendBytes(data, f.path), f.stamp), len(others))
	for _, e := range others {
		data = binary.AppendVarint(binary.AppendVarint(frame.AppendBytes(data, e.path), e.size), e.modified)
		data = appendCount(binary.LittleEndian.AppendUint64(data, e.stamp), int(e.role))
	}
	return data
}

func appendFile(data []byte, f *snapshot.File) []byte {
	data = frame.AppendBytes(binary.LittleEndian.AppendUint64(data, uint64(f.ID)), f.Path)
	data = appendCount(binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(data, f.Bytes), f.Modified), f.Rows), len(f.Bounds))
	for i := range f.Bounds {
		data = snapshot.AppendBounds(data, &f.Bounds[i])
	}
	return binary.LittleEndian.AppendUint64(data, f.Stamp)
}

// take cuts n elements off a slab, or none if the index has claimed too few.
func take[T any](r *frame.Reader, slab *[]T, n int) (taken []T) {
	if n > len(*slab) {
		r.Fail()
		return nil
	}
	taken, *slab = (*slab)[:n:n], (*slab)[n:]
	return taken
}

// decode returns the index, and about how much memory it takes.
func (d *Directory) decode(data []byte) (*index, int64, error) {
	r, isFirstFormat, err := openIndex(data)
	if err != nil {
		return nil, 0, err
	}
	if r.Uint64() != d.digest {
		return nil, 0, errRedefined
	}
	partitionCount, fileCount, boundsCount, keys := r.Count(), r.Count(), r.Count(), len(d.table.PartitionFields)
	size := max(int64(len(data)), d.footprint(partitionCount, fileCount, boundsCount))
	reserved := d.cache.Budget().NewReservation()
	defer reserved.Release()
	if err := reserved.Grow(size); err != nil {
		return nil, 0, err
	}
	partitions, values := pointersTo[snapshot.Partition](partitionCount), make([]types.Value, partitionCount*keys)
	files, bounds, source := pointersTo[snapshot.File](fileCount), make([]snapshot.FileColumn, boundsCount), d.source()
	source.Unbounded = isFirstFormat
	for i, p := range partitions {
		p.Key, p.Name, p.Values = string(r.Bytes()), string(r.Bytes()), take(r, &values, keys)
		for k := range p.Values {
			p.Values[k] = snapshot.ReadValue(r)
		}
		if p.Files = take(r, &files, r.Count()); len(p.Files) == 0 || i > 0 && p.Key <= partitions[i-1].Key {
			r.Fail()
		}
		for _, f := range p.Files {
			f.Foreign = source
			readFile(r, f, &bounds)
		}
	}
	folders := planter{d.tree, map[string]*folder{"": d.newFolder("")}}
	if !isFirstFormat {
		folders.read(r)
	}
	if err := r.Close(); err != nil {
		return nil, 0, err
	}
	rows := snapshot.TableOf(partitions)
	return &index{folders.finish(rows), rows}, size, nil
}

// planter builds the folders of an index from paths.
type planter struct {
	tree   tree
	byPath map[string]*folder
}

func (p planter) folder(path string) *folder {
	f := p.byPath[path]
	if f == nil {
		f = p.tree.newFolder(path)
		above := p.above(path)
		p.byPath[path], above.folders = f, append(above.folders, f)
	}
	return f
}

func (p planter) above(path string) *folder {
	return p.folder(path[:max(0, strings.LastIndexByte(path, '/'))])
}

func (p planter) read(r *frame.Reader) {
	for range r.Count() {
		f := p.folder(string(r.Bytes()))
		f.stamp = r.Uint64()
		for range r.Count() {
			e := entry{path: string(r.Bytes()), size: r.Varint(), modified: r.Varint(), stamp: r.Uint64(), role: role(r.Uvarint())}
			if f.files = append(f.files, e); e.role != otherRole && e.role != asideRole {
				r.Fail()
			}
		}
	}
}

// finish puts the data files in their folders, and returns the top one.
func (p planter) finish(rows *snapshot.Table) *folder {
	for file := range rows.Files() {
		f := p.above(file.Path)
		f.files = append(f.files, entry{file.Path, file.Bytes, file.Modified, file.Stamp, dataRole, file})
	}
	for _, f := range p.byPath {
		slices.SortFunc(f.files, byEntryPath)
		slices.SortFunc(f.folders, func(a, b *folder) int { return byFolderPath(a, b.path) })
	}
	return p.byPath[""]
}

func pointersTo[T any](n int) []*T {
	slab, pointers := make([]T, n), make([]*T, n)
	for i := range slab {
		pointers[i] = &slab[i]
	}
	return pointers
}

func readFile(r *frame.Reader, f *snapshot.File, bounds *[]snapshot.FileColumn) {
	f.ID, f.Path, f.Bytes, f.Modified, f.Rows = int64(r.Uint64()), string(r.Bytes()), r.Varint(), r.Varint(), r.Varint()
	f.FirstRowID, f.Bounds = f.ID, take(r, bounds, r.Count())
	for i := range f.Bounds {
		if f.Foreign.Unbounded {
			f.Bounds[i] = readFirstBounds(r, f.Rows)
		} else {
			f.Bounds[i] = snapshot.ReadBounds(r, f.Rows)
		}
	}
	if !f.Foreign.Unbounded {
		f.Stamp = r.Uint64()
	}
}

// readFirstBounds keeps only what came from a file's path.
func readFirstBounds(r *frame.Reader, rows int64) snapshot.FileColumn {
	stored := snapshot.StoredBounds{Field: r.Varint(), Flags: r.Varint(), Nulls: r.Varint(), NaNs: r.Varint(), Min: snapshot.ReadValue(r), Max: snapshot.ReadValue(r)}
	c := stored.Restore(rows)
	if !c.Constant {
		c.Forget(columnstore.AllFacts)
	}
	return c
}
