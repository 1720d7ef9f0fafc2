package icetable

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/cache"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// deleteFile is a file of deletes, or one vector in a file of them.
type deleteFile struct {
	*iceberg.Entry
	partition string
	// isGlobal marks equality deletes that apply in every partition.
	isGlobal bool
	// id differs for other contents.
	id uint64
}

// deleteIndex finds the deletes that apply to a data file. It has read none of them, and does not change.
type deleteIndex struct {
	all []*deleteFile
	// targeted has, by the path of a data file, those that are about that alone. The others are by partition.
	targeted   map[string][]*deleteFile
	untargeted map[string]*positionFiles
	equalities map[string][]*equalityGroup
	global     []*equalityGroup
	// These count the files and vectors of positions, their entries, and those of equality deletes.
	positionFiles, positions, keys int64
}

// positionFiles are those of one partition that may each be about many data files.
type positionFiles struct {
	files  []*deleteFile
	digest uint64
}

func factsOfEntry(e *iceberg.Entry) string { return fmt.Sprint(e.Sequence, e.Bytes) }

func joinIDs(a, b uint64) uint64 { return xxh3.HashSeed(binary.LittleEndian.AppendUint64(nil, a), b) }

func (t *Table) readDeleteManifest(m *iceberg.Manifest) (*[]deleteFile, error) {
	return readManifest(t, m, func(found manifestEntries, reserve func(int64) error) (*[]deleteFile, error) {
		const deleteFileBytes = 64
		files := make([]deleteFile, len(found.entries))
		for i := range files {
			e := &found.entries[i]
			if _, err := t.ref(e.Path); err != nil {
				return nil, err
			}
			files[i] = deleteFile{e, t.partitionKey(found.spec, e), !found.spec.Divides(), joinIDs(uint64(i), found.version)}
		}
		return &files, reserve(int64(len(files)) * deleteFileBytes)
	})
}

func (t *Table) indexDeletes() (*deleteIndex, error) {
	manifests, err := t.manifests()
	if err != nil {
		return nil, err
	}
	return cache.Load(t.cache, cache.Key{Path: "iceberg deletes\x00" + t.listingKey()}, func() (*deleteIndex, int64, error) {
		read := make([]*[]deleteFile, len(manifests))
		err := t.each(len(manifests), func(i int) (err error) {
			if manifests[i].Deletes {
				read[i], err = t.readDeleteManifest(&manifests[i])
			}
			return err
		})
		if err != nil {
			return nil, 0, err
		}
		x := &deleteIndex{targeted: map[string][]*deleteFile{}, untargeted: map[string]*positionFiles{}, equalities: map[string][]*equalityGroup{}}
		for _, files := range read {
			for i := 0; files != nil && i < len(*files); i++ {
				x.all = append(x.all, &(*files)[i])
			}
		}
		slices.SortStableFunc(x.all, func(a, b *deleteFile) int { return cmp.Compare(b.Sequence, a.Sequence) })
		keys := map[string]*equalityKey{}
		for _, d := range x.all {
			if d.Content == iceberg.PositionDeletes {
				x.addPositions(d)
			} else if err := t.addEqualities(x, d, keys); err != nil {
				return nil, 0, err
			}
		}
		const indexedBytes = 1024
		return x, indexedBytes * int64(1+len(x.all)), nil
	})
}

func (x *deleteIndex) addPositions(d *deleteFile) {
	if x.positionFiles, x.positions = x.positionFiles+1, x.positions+d.Rows; d.Target != "" {
		x.targeted[d.Target] = append(x.targeted[d.Target], d)
		return
	}
	if x.untargeted[d.partition] == nil {
		x.untargeted[d.partition] = &positionFiles{}
	}
	p := x.untargeted[d.partition]
	p.files, p.digest = append(p.files, d), joinIDs(p.digest, d.id)
}

// deletedFrom returns the positions of a file's deleted rows, or nil. They must not be changed.
func (t *Table) deletedFrom(f *dataFile) (*roaring.Bitmap, error) {
	x, err := t.deletes()
	if err != nil {
		return nil, err
	}
	deleted, err := t.deletedPositions(x, f)
	if err != nil {
		return nil, err
	}
	parts := []*roaring.Bitmap{deleted}
	for _, applied := range x.equalitiesFor(f) {
		matched, err := t.deletedByEquality(applied, f)
		if err != nil {
			return nil, err
		}
		parts = append(parts, matched)
	}
	return union(parts, f.Rows), nil
}

// union returns the positions that are among so many rows, or nil. It changes none of the parts, which may be nil, but may return one.
func union(parts []*roaring.Bitmap, rows int64) *roaring.Bitmap {
	parts = slices.DeleteFunc(parts, func(b *roaring.Bitmap) bool { return b == nil || b.IsEmpty() })
	if len(parts) == 1 && int64(parts[0].Maximum()) < rows {
		return parts[0]
	}
	all := roaring.New()
	for _, part := range parts {
		all.Or(part)
	}
	if all.RemoveRange(uint64(rows), math.MaxUint32+1); all.IsEmpty() {
		return nil
	}
	return all
}

// deletedPositions leaves out the equality deletes. Positions apply to the files of their own commit too.
func (t *Table) deletedPositions(x *deleteIndex, f *dataFile) (*roaring.Bitmap, error) {
	var vectors, files []*deleteFile
	for _, d := range x.targeted[f.entry.Path] {
		if d.Sequence >= f.entry.Sequence && d.IsVector {
			vectors = append(vectors, d)
		} else if d.Sequence >= f.entry.Sequence {
			files = append(files, d)
		}
	}
	switch {
	case len(vectors) > 1:
		return nil, pgerr.New(pgerr.DataCorrupted, "the snapshot in %q has several deletion vectors for %q", t.file.Name(), f.entry.Path)
	case len(vectors) == 1: // it has taken over all earlier positions
		deleted, err := t.readVector(vectors[0])
		return union([]*roaring.Bitmap{deleted}, f.Rows), err
	}
	var parts []*roaring.Bitmap
	for _, d := range files {
		byPath, err := t.readPositions(d)
		if err != nil {
			return nil, err
		}
		parts = append(parts, (*byPath)[f.entry.Path])
	}
	if shared := x.untargeted[f.in.key]; shared != nil && shared.files[0].Sequence >= f.entry.Sequence {
		byPath, err := t.readShared(shared)
		if err != nil {
			return nil, err
		}
		for _, part := range (*byPath)[f.entry.Path] {
			if part.sequence >= f.entry.Sequence {
				parts = append(parts, part.positions)
			}
		}
	}
	return union(parts, f.Rows), nil
}

func (t *Table) findDeletes(d *deleteFile) (objstore.Object, error) {
	return t.find(d.Path, factsOfEntry(d.Entry))
}

func keyOfID(what string, id uint64) cache.Key {
	return cache.Key{Path: "iceberg " + what, Version: int64(id)}
}

func (t *Table) readVector(d *deleteFile) (*roaring.Bitmap, error) {
	return cache.Load(t.cache, keyOfID("vector", d.id), func() (*roaring.Bitmap, int64, error) {
		file, err := t.findDeletes(d)
		if err != nil {
			return nil, 0, err
		}
		if d.Offset > file.Size || d.Length > file.Size-d.Offset {
			return nil, 0, t.describe(errors.New("it is cut off"), "delete file", file.Ref)
		}
		reserved := t.cache.Budget().NewReservation()
		defer reserved.Release()
		if err := reserved.Grow(3 * d.Length); err != nil {
			return nil, 0, err
		}
		data, err := file.ReadRange(t.ctx, d.Offset, d.Length)
		if err != nil {
			return nil, 0, err
		}
		positions, err := iceberg.ReadDeletionVector(data, d.Rows)
		return positions, 2 * d.Length, t.describe(err, "delete file", file.Ref)
	})
}

var positionColumns = columnstore.NewProjectionByID([]columnstore.Identified{
	{Column: columnstore.Column{Name: "file_path", Field: 1, Type: types.Text}, Stored: &columnstore.Declared{ID: iceberg.DeletedPathID, Aliases: []string{"file_path"}}},
	{Column: columnstore.Column{Name: "pos", Field: 2, Type: types.Int8}, Stored: &columnstore.Declared{ID: iceberg.DeletedPositionID, Aliases: []string{"pos"}}},
}, true)

// openDeletes opens a Parquet file of deletes, which must have all of so many columns.
func (t *Table) openDeletes(d *deleteFile, as *columnstore.Projection, columns int) (*columnstore.File, objstore.Ref, error) {
	file, err := t.findDeletes(d)
	if err != nil {
		return nil, file.Ref, err
	}
	footer, err := columnstore.Open(t.ctx, t.cache, columnstore.Location{Object: file, As: as})
	switch {
	case err != nil:
	case len(footer.Columns()) < columns:
		err = t.describe(errors.New("it lacks a column"), "delete file", file.Ref)
	case footer.Rows() != d.Rows:
		err = t.describe(fmt.Errorf("it has %d rows, but is listed with %d", footer.Rows(), d.Rows), "delete file", file.Ref)
	}
	return footer, file.Ref, err
}

// eachStretch visits some columns of a file together, a stretch of rows at a time. The values are valid during the call.
func (t *Table) eachStretch(footer *columnstore.File, columns []int, visit func(first int64, rows int, values []*vector.Vector) error) error {
	const stretchRows = 1 << 15
	pages, values := columnstore.NewReader(t.ctx), make([]*vector.Vector, len(columns))
	defer pages.Close()
	for i := range values {
		values[i] = &vector.Vector{}
	}
	for first := int64(0); first < footer.Rows(); first += stretchRows {
		for i, column := range columns {
			values[i].Reset(footer.Columns()[column].Type)
			err := pages.EachIn(footer, column, first, first+stretchRows, func(_ int64, some *vector.Vector) error {
				values[i].Append(some)
				return t.ctx.Err()
			})
			if err != nil {
				return err
			}
		}
		if err := visit(first, int(min(stretchRows, footer.Rows()-first)), values); err != nil {
			return err
		}
	}
	return nil
}

// readPositions returns those of a file by the path of their data file.
func (t *Table) readPositions(d *deleteFile) (*map[string]*roaring.Bitmap, error) {
	return cache.Load(t.cache, keyOfID("positions", d.id), func() (*map[string]*roaring.Bitmap, int64, error) {
		footer, file, err := t.openDeletes(d, positionColumns, 2)
		if err != nil {
			return nil, 0, err
		}
		reserved := t.cache.Budget().NewReservation()
		defer reserved.Release()
		byPath := map[string]*roaring.Bitmap{}
		var path string
		var current *roaring.Bitmap
		err = t.eachStretch(footer, []int{0, 1}, func(_ int64, rows int, values []*vector.Vector) error {
			// A position takes two bytes at most, and a path begins a bitmap.
			grown := int64(2 * rows)
			for row, position := range values[1].Ints {
				if values[0].IsNull(row) || values[1].IsNull(row) || position < 0 {
					return t.describe(errors.New("a position is NULL or negative"), "delete file", file)
				}
				if current == nil || string(values[0].Bytes(row)) != path {
					if path = string(values[0].Bytes(row)); byPath[path] == nil {
						byPath[path], grown = roaring.New(), grown+int64(bitmapBytes+len(path))
					}
					current = byPath[path]
				}
				if position <= math.MaxUint32 {
					current.Add(uint32(position))
				}
			}
			return reserved.Grow(grown)
		})
		var size int64
		for path, positions := range byPath {
			positions.RunOptimize()
			size += int64(bitmapBytes+len(path)) + int64(positions.GetSizeInBytes())
		}
		return &byPath, size, err
	})
}

// bitmapBytes is about the memory of an empty one.
const bitmapBytes = 256

type sequencedPositions struct {
	sequence  int64
	positions *roaring.Bitmap
}

// readShared joins the files of a partition, so that no data file has to look through them all.
func (t *Table) readShared(p *positionFiles) (*map[string][]sequencedPositions, error) {
	key := keyOfID("shared positions", p.digest)
	return once(t, fmt.Sprint(key), func() (*map[string][]sequencedPositions, error) {
		return cache.Load(t.cache, key, func() (*map[string][]sequencedPositions, int64, error) {
			read := make([]*map[string]*roaring.Bitmap, len(p.files))
			err := t.each(len(read), func(i int) (err error) {
				read[i], err = t.readPositions(p.files[i])
				return err
			})
			if err != nil {
				return nil, 0, err
			}
			joined, size := map[string][]sequencedPositions{}, int64(0)
			for i, byPath := range read {
				for path, positions := range *byPath {
					joined[path] = append(joined[path], sequencedPositions{p.files[i].Sequence, positions})
					size += bitmapBytes + int64(positions.GetSizeInBytes())
				}
			}
			return &joined, size, nil
		})
	})
}
