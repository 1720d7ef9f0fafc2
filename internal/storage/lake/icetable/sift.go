package icetable

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/iceberg"
)

// sifting is one pass over the manifests of data files.
type sifting struct {
	*Table
	// sieve is nil if all files are wanted.
	sieve  snapshot.Sieve
	judges map[int]*specJudge
	result snapshot.Sifted
	files  map[int64]*dataFile
}

// specJudge rules out the partitions of one spec.
type specJudge struct {
	*layout
	// buckets has, for each field, some sets of which each has the bucket of every matching row.
	buckets [][]iceberg.Buckets
}

func (s *sifting) judgeOf(spec *iceberg.PartitionSpec) *specJudge {
	if j := s.judges[spec.ID]; j != nil {
		return j
	}
	j := &specJudge{s.layoutOf(spec), make([][]iceberg.Buckets, len(spec.Fields))}
	for i, f := range spec.Fields {
		for _, c := range j.columns[i] {
			if !c.keepsValues() || s.HasChangedHash(f.SourceID) {
				continue
			}
			for _, values := range s.sieve.Values(c.Field) {
				if buckets, ok := f.Transform.BucketsOf(j.sources[i], values); ok {
					j.buckets[i] = append(j.buckets[i], buckets)
				}
			}
		}
	}
	s.judges[spec.ID] = j
	return j
}

func (j *specJudge) admitsBuckets(values []iceberg.Summary) bool {
	for i, sets := range j.buckets {
		if slices.ContainsFunc(sets, func(b iceberg.Buckets) bool { return !b.Meets(values[i]) }) {
			return false
		}
	}
	return true
}

func (s *sifting) admitsManifest(m *iceberg.Manifest) bool {
	spec := s.Spec(m.SpecID)
	if s.sieve == nil || spec == nil || len(m.Partitions) != len(spec.Fields) {
		return true
	}
	j := s.judgeOf(spec)
	return j.admitsBuckets(m.Partitions) && s.sieve.Admits(j.boundsOf(m.Partitions))
}

func (s *sifting) admitsPartition(p *partition) bool {
	return s.sieve == nil || s.judgeOf(p.spec).admitsBuckets(p.values) && s.sieve.Admits(p.bounds)
}

// sift reads the manifests that a sieve, which may be nil, does not rule out.
func (t *Table) sift(sieve snapshot.Sieve) (*sifting, error) {
	manifests, err := t.manifests()
	if err != nil {
		return nil, err
	}
	s := &sifting{Table: t, sieve: sieve, judges: map[int]*specJudge{}, files: map[int64]*dataFile{}}
	var wanted []*iceberg.Manifest
	for i := range manifests {
		m := &manifests[i]
		if m.Deletes {
			continue
		}
		if s.result.Manifests++; s.admitsManifest(m) {
			wanted = append(wanted, m)
		} else {
			s.result.SkippedFiles, s.result.SkippedRows = s.result.SkippedFiles+max(m.Files, 0), s.result.SkippedRows+max(m.Rows, 0)
		}
	}
	read := make([][]*partition, len(wanted))
	err = t.each(len(wanted), func(i int) (err error) {
		read[i], err = t.readDataManifest(wanted[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	// A list has the latest manifest first, and people expect rows in the order in which they were added.
	slices.Reverse(read)
	s.result.ManifestsRead = int64(len(wanted))
	return s, s.gather(slices.Concat(read...))
}

// gather joins the parts that manifests have of each partition.
func (s *sifting) gather(parts []*partition) error {
	kept, skipped := map[string]*snapshot.Partition{}, map[string]bool{}
	for _, part := range parts {
		p := kept[part.key]
		if p == nil && (skipped[part.key] || !s.admitsPartition(part)) {
			skipped[part.key] = true
			s.result.SkippedFiles, s.result.SkippedRows = s.result.SkippedFiles+int64(len(part.files)), s.result.SkippedRows+part.rows
			continue
		}
		if p == nil {
			p = &snapshot.Partition{Key: part.key, Name: part.name}
			kept[part.key] = p
		}
		for _, f := range part.files {
			if s.files[f.ID] != nil {
				return pgerr.New(pgerr.DataCorrupted, "the snapshot in %q has the file %q twice", s.file.Name(), f.entry.Path)
			}
			p.Files, s.files[f.ID] = append(p.Files, &f.File), f
		}
	}
	s.result.SkippedPartitions = int64(len(skipped))
	s.result.Rows = snapshot.TableOf(slices.SortedFunc(maps.Values(kept), func(a, b *snapshot.Partition) int { return strings.Compare(a.Key, b.Key) }))
	return nil
}

// Sift implements snapshot.Lister. It leaves out the files that the scan can rule out by their partitions.
func (t *Table) Sift(sieve snapshot.Sieve) (*snapshot.Sifted, error) {
	for _, c := range t.columns {
		if c.failure != nil && sieve.Reads(c.Field) {
			return nil, c.failure
		}
	}
	s, err := t.sift(sieve)
	if err != nil {
		return nil, err
	}
	s.result.Open = func(listed *snapshot.File) (*snapshot.File, error) {
		f := s.files[listed.ID]
		for field, failure := range f.failures {
			if sieve.Reads(field) {
				return nil, failure
			}
		}
		return t.open(f)
	}
	s.result.Prepare = s.prepare
	return &s.result, nil
}

// prepare asks a bucket at once for what opening some files would ask it for in turn. What fails is left to that.
func (s *sifting) prepare(listed []*snapshot.File) {
	var cold []*dataFile
	for _, file := range listed {
		if f := s.files[file.ID]; f.Data().IsRemote() && !s.hasFound(f.Data().Ref, factsOfEntry(f.entry)) {
			cold = append(cold, f)
		}
	}
	if len(cold) == 0 {
		return
	}
	_ = s.each(len(cold), func(i int) error {
		found, err := s.findData(cold[i])
		if err == nil {
			columnstore.Location{Object: found}.FetchFooter(s.ctx)
			_, err = s.deletedFrom(cold[i])
		}
		return err
	})
}

// open returns a file as it can be read, with its deleted rows.
func (t *Table) open(f *dataFile) (*snapshot.File, error) {
	opened := f.File
	found, err := t.findData(f)
	if err != nil {
		return nil, err
	}
	// Some writers have listed wrong sizes. But the file may also be another, so only its own bounds are believed.
	if found.Size != f.Bytes {
		opened.Bounds = slices.Clone(f.Bounds)
		for i, b := range opened.Bounds {
			if !b.Constant {
				opened.Bounds[i] = snapshot.FileColumn{Field: b.Field, Bounds: columnstore.Bounds{Rows: f.Rows}}
			}
		}
	}
	opened.Bytes, opened.Modified, opened.Stamp = found.Size, found.Version, found.Stamp
	opened.Deleted, err = t.deletedFrom(f)
	return &opened, err
}

func (t *Table) findData(f *dataFile) (objstore.Object, error) {
	return t.object(f.Data().Ref, factsOfEntry(f.entry))
}

// readable returns the first reason why some column cannot be read from some file, or nil.
func (s *sifting) readable() (failure error) {
	for _, c := range s.columns {
		failure = cmp.Or(failure, c.failure)
	}
	for _, f := range s.files {
		for _, err := range f.failures {
			failure = cmp.Or(failure, err)
		}
	}
	return failure
}
