package index

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

// Access is what reading or building the indexes of a table needs.
type Access struct {
	Table    *schema.Table
	Compiler schema.Compiler
	Env      *expr.Env
	// Cache may be nil.
	Cache *columnstore.Cache
}

// Lookup narrows the files of one scan. It belongs to one goroutine, and must be closed.
type Lookup struct {
	// Indexes names those that it may ask.
	Indexes []string
	keys    []*key
	probe   probe
	search
}

// search is a lookup's state while it probes one data file.
type search struct {
	env   *expr.Env
	cache *columnstore.Cache
	files columnstore.Reader
	file  *snapshot.File
	data  *columnstore.File
	// used names the indexes that ruled out a row of the file.
	used []string
	// work has what each index has given, over all files.
	work plan.ScanWork
	// faults has a warning for each index that could not be read, and faulty their names.
	faults []*pgerr.Error
	faulty []string
}

// NewLookup returns the lookup for the AND of some conditions over the table's columns, or nil if no index serves them.
func (a Access) NewLookup(conditions []*expr.Expr, columns []expr.Column) (*Lookup, error) {
	var keys []*key
	used := expr.Used(conditions...)
	for _, d := range Definitions(a.Table) {
		if !slices.ContainsFunc(a.Table.Positions(d.fields), func(position int) bool { return used[columns[position].ID] }) {
			continue
		}
		k, err := d.compile(a.Env, a.Table, a.Compiler, columns)
		if err != nil {
			return nil, err
		}
		if expr.Implies(conditions, k.covers) {
			keys = append(keys, k)
		}
	}
	if p, names := conjunction(keys, conditions); p != nil {
		return &Lookup{names, keys, p, search{env: a.Env, cache: a.Cache, files: columnstore.NewReader(a.Env.Context)}}, nil
	}
	return nil, nil
}

// Candidates returns the positions of the rows of a file that may match, or nil for all, and the names of the indexes that say so.
func (l *Lookup) Candidates(f *snapshot.File, data *columnstore.File) (positions *roaring.Bitmap, by []string) {
	if l.file, l.data, l.used = asRecorded(l.env.Context, f), data, l.used[:0]; l.file == nil {
		return nil, nil
	}
	return l.probe.rows(&l.search), l.used
}

// Another returns the same lookup for another goroutine. l may be nil.
func (l *Lookup) Another() *Lookup {
	if l == nil {
		return nil
	}
	return &Lookup{l.Indexes, l.keys, l.probe, search{env: l.env, cache: l.cache, files: columnstore.NewReader(l.env.Context)}}
}

// Uses returns what it has got from each index that it asked. l may be nil.
func (l *Lookup) Uses() []plan.IndexUse {
	if l == nil {
		return nil
	}
	return l.work.Indexes
}

// Close returns a warning for each index that the lookup had to do without. l may be nil.
func (l *Lookup) Close() []*pgerr.Error {
	if l == nil {
		return nil
	}
	l.files.Close()
	return l.faults
}

// use runs find on the current file's index for a key. If that fails it notes why, and rules out nothing.
func (s *search) use(k *key, find func(index *columnstore.File) (*roaring.Bitmap, error)) (found *roaring.Bitmap) {
	use := plan.IndexUse{Name: k.Name}
	s.files.Traffic = columnstore.Traffic{}
	index, err := k.open(s.env.Context, s.cache, s.file)
	if err == nil {
		found, err = find(index)
	}
	if err == nil {
		if found != nil && int64(found.GetCardinality()) < s.file.Rows {
			s.used, use.Narrowed, use.Rows = append(s.used, k.Name), true, int64(found.GetCardinality())
		}
		use.Traffic = s.files.Traffic
		s.work.AddIndexUse(use)
		return found
	}
	if (s.file.Foreign != nil || k.leaves != nil) && errors.Is(err, fs.ErrNotExist) {
		return nil // the file is newer than the last build, or is another partition's
	}
	if errors.Is(err, objstore.ErrUnavailable) {
		return nil // the scan meets the same error, unless the cache has all that it needs
	}
	if s.env.Context.Err() == nil && !pgerr.Is(err, pgerr.OutOfMemory) && !slices.Contains(s.faulty, k.Name) {
		fault := pgerr.New(pgerr.IndexCorrupted, "index %q is missing or damaged, so rows are read without it", k.Name).
			WithDetail("For data file %q: %v.", s.file.Data().Name(), err).WithHint("REINDEX the table to build it again.")
		s.faults, s.faulty = append(s.faults, fault), append(s.faulty, k.Name)
	}
	return nil
}

func (k *key) open(ctx context.Context, cache *columnstore.Cache, f *snapshot.File) (*columnstore.File, error) {
	file, err := k.fileFor(f).Stat(ctx)
	if err != nil {
		return nil, err
	}
	index, err := columnstore.Open(ctx, cache, columnstore.Location{Object: file.Object, Own: true})
	if err == nil && !k.describes(index, f) {
		return nil, errors.New("it belongs to another file, or to another version of Winnow")
	}
	return index, err
}
