package icetable

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strconv"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
)

// Listing is all the files of a table. It does not change.
type Listing struct {
	Rows *snapshot.Table
	// Doubtful is how many more of the rows may have been deleted, and Likely how many probably have.
	Doubtful, Likely int64
	// IsOutline says that each file of Rows stands for a whole manifest.
	IsOutline bool
}

func (t *Table) listingKey() string { return fmt.Sprint(t.identity(), " ", t.digest) }

// keep caches a listing, which holds on to what the manifests gave.
func (t *Table) keep(l *Listing) *Listing {
	size := int64(l.Rows.PartitionCount()) * partitionBytes
	for f := range l.Rows.Files() {
		if size += 2 * (fileBytes + int64(len(f.Bounds))*boundsBytes); f.Deleted != nil {
			size += int64(f.Deleted.GetSizeInBytes())
		}
	}
	t.listings.Put(t.listingKey(), l, size)
	return l
}

// mapFiles returns the sifted rows with what change makes of each file.
func (s *sifting) mapFiles(change func(*dataFile) (*snapshot.File, error)) (*snapshot.Table, error) {
	var partitions []*snapshot.Partition
	var places []**snapshot.File
	for p := range s.result.Rows.Partitions() {
		own := &snapshot.Partition{Key: p.Key, Name: p.Name, Files: slices.Clone(p.Files)}
		for i := range own.Files {
			places = append(places, &own.Files[i])
		}
		partitions = append(partitions, own)
	}
	err := s.each(len(places), func(i int) (err error) {
		*places[i], err = change(s.files[(*places[i]).ID])
		return err
	})
	if err != nil {
		return nil, err
	}
	return snapshot.TableOf(partitions), nil
}

// Counted returns every file with its deleted rows. It opens only those that equality deletes may touch, so the others have no time.
func (t *Table) Counted() (*snapshot.Table, error) {
	if known, ok := t.listings.Get(t.listingKey()); ok && known.Doubtful == 0 {
		return known.Rows, nil
	}
	s, err := t.sift(nil)
	if err != nil {
		return nil, err
	}
	rows, err := s.mapFiles(t.withDeletes)
	if err != nil {
		return nil, err
	}
	return t.keep(&Listing{Rows: rows}).Rows, nil
}

func (t *Table) withDeletes(f *dataFile) (_ *snapshot.File, err error) {
	file := f.File
	file.Deleted, err = t.deletedFrom(f)
	return &file, err
}

// Opened returns every file as it can be read in all its columns.
func (t *Table) Opened() (*snapshot.Table, error) {
	s, err := t.sift(nil)
	if err == nil {
		err = s.readable()
	}
	if err != nil {
		return nil, err
	}
	rows, err := s.mapFiles(t.open)
	if err != nil {
		return nil, err
	}
	return t.keep(&Listing{Rows: rows}).Rows, nil
}

// Planning reads no more than so many manifests that are new to it, or bytes of them, nor files of deleted positions.
const (
	maxPlannedManifests     = 128
	maxPlannedManifestBytes = 64 << 20
	maxPlannedDeleteFiles   = 256
)

// ForPlanning returns what can be known of the files without opening any data file. Unless thorough is set it is only an outline
// where much would have to be read, so that a scan which needs few of the manifests does not pay for all.
func (t *Table) ForPlanning(thorough bool) (*Listing, error) {
	if known, ok := t.listings.Get(t.listingKey()); ok {
		return known, nil
	}
	manifests, err := t.manifests()
	if err != nil {
		return nil, err
	}
	if !thorough && t.areCostly(manifests) {
		return t.outline(manifests), nil
	}
	s, err := t.sift(nil)
	if err != nil {
		return nil, err
	}
	deletes, err := t.deletes()
	if err != nil {
		return nil, err
	}
	l, readsPositions := &Listing{Rows: s.result.Rows}, deletes.positionFiles <= maxPlannedDeleteFiles
	if readsPositions && deletes.positionFiles > 0 {
		l.Rows, err = s.mapFiles(func(f *dataFile) (_ *snapshot.File, err error) {
			file := f.File
			file.Deleted, err = t.deletedPositions(deletes, f)
			return &file, err
		})
		if err != nil {
			return nil, err
		}
	}
	for file := range l.Rows.Files() {
		if len(deletes.equalitiesFor(s.files[file.ID])) > 0 {
			l.Doubtful += file.LiveRows()
		}
	}
	// A writer that upserts deletes each key that it adds, whether or not the table has it.
	if l.Likely = min(deletes.keys, l.Doubtful/2); !readsPositions {
		l.addDoubt(deletes.positions, deletes.positions)
	}
	return t.keep(l), nil
}

func (l *Listing) addDoubt(most, likely int64) {
	rows := l.Rows.Totals().Rows
	l.Doubtful, l.Likely = min(rows, l.Doubtful+most), min(rows, l.Likely+likely)
}

func (t *Table) areCostly(manifests []iceberg.Manifest) bool {
	var count, bytes int64
	for i := range manifests {
		m := &manifests[i]
		ref, err := t.ref(m.Path)
		if err != nil || m.Rows < 0 {
			return false
		}
		if !t.hasFound(ref, factsOf(m)) {
			count, bytes = count+1, bytes+m.Bytes
		}
	}
	return count > maxPlannedManifests || bytes > maxPlannedManifestBytes
}

// outline describes the table from its manifest list alone.
func (t *Table) outline(manifests []iceberg.Manifest) *Listing {
	all, deletes, layouts := &snapshot.Partition{}, int64(0), map[int]*layout{}
	for i := range manifests {
		m := &manifests[i]
		if m.Deletes {
			deletes += m.Rows
			continue
		}
		f := &snapshot.File{ID: int64(i + 1), Rows: m.Rows, Bounds: make([]snapshot.FileColumn, len(t.columns))}
		spec := t.Spec(m.SpecID)
		if spec != nil && layouts[spec.ID] == nil {
			layouts[spec.ID] = t.layoutOf(spec)
		}
		for j := range t.columns {
			c := &t.columns[j]
			f.Bounds[j] = snapshot.FileColumn{Field: c.Field, Bounds: columnstore.Bounds{Rows: m.Rows}}
			if c.failure == nil && spec != nil && len(spec.Fields) == len(m.Partitions) {
				f.Bounds[j].Bounds = c.adopt(layouts[spec.ID].narrow(c.field.ID, f.Bounds[j].Bounds, m.Partitions))
			}
		}
		all.Files = append(all.Files, f)
	}
	l := &Listing{Rows: snapshot.Empty.With(all), IsOutline: true}
	if rows := l.Rows.Totals().Rows; deletes > 0 {
		l.addDoubt(rows, min(deletes, rows/2))
	}
	return l
}

// FileBytes returns the size of the table's files, if its snapshot says.
func (v *Version) FileBytes() int64 {
	if s := v.Current(); s != nil {
		if bytes, err := strconv.ParseInt(s.Summary["total-files-size"], 10, 64); err == nil {
			return max(bytes, 0)
		}
	}
	return 0
}

// Validate returns the names of the data and delete files that are missing, and of the data files that have another size than is listed.
func (t *Table) Validate() (missing, changed []string, _ error) {
	s, err := t.sift(nil)
	if err != nil {
		return nil, nil, err
	}
	deletes, err := t.deletes()
	if err != nil {
		return nil, nil, err
	}
	entries := map[string]*iceberg.Entry{}
	for _, f := range s.files {
		entries[f.entry.Path] = f.entry
	}
	for _, d := range deletes.all {
		entries[d.Path] = d.Entry
	}
	for _, path := range slices.Sorted(maps.Keys(entries)) {
		ref, err := t.ref(path)
		if err != nil {
			return nil, nil, err
		}
		switch found, err := ref.Stat(t.ctx); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, ref.Name())
		case err != nil:
			return nil, nil, err
		case entries[path].Content == iceberg.Data && found.Size != entries[path].Bytes:
			changed = append(changed, ref.Name())
		}
	}
	return missing, changed, nil
}
