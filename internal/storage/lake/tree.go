package lake

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/base/task"
)

// tree is a file or a directory under an allowed one.
type tree struct {
	ctx     context.Context
	top     objstore.Ref
	cache   *columnstore.Cache
	workers int
}

func (s *Store) tree(ctx context.Context, path string, workers int) (tree, error) {
	top, err := s.resolve(path)
	return tree{ctx: ctx, top: top, cache: s.cache, workers: workers}, err
}

// entry is a data file as a listing finds it.
type entry struct {
	// path counts from the top of the tree, and is empty if that is the file itself.
	path           string
	size, modified int64
}

func (t tree) locate(e entry, as *columnstore.Projection) columnstore.Location {
	return columnstore.Location{Object: objstore.Object{Ref: t.top.Join(e.path), Size: e.size, Version: e.modified}, As: as}
}

func (t tree) name(path string) string { return t.top.Join(path).Name() }

// entries lists the data files, in order of path.
func (t tree) entries() ([]entry, error) {
	top, err := t.top.Stat(t.ctx)
	if err != nil {
		return nil, err
	}
	if !top.Folder {
		return []entry{{"", top.Size, top.Version}}, nil
	}
	var found []entry
	for level := []*folder{{}}; len(level) > 0; {
		if err := t.each(len(level), func(i int) error { return t.read(level[i]) }); err != nil {
			return nil, err
		}
		var next []*folder
		for _, f := range level {
			found, next = append(found, f.files...), append(next, f.folders...)
		}
		level = next
	}
	slices.SortFunc(found, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	return found, nil
}

// each does n jobs on the tree's workers, and returns the error of the first that fails.
func (t tree) each(n int, do func(i int) error) error {
	return task.Each(t.ctx, t.workers, n, do)
}

type folder struct {
	path    string
	files   []entry
	folders []*folder
}

func (t tree) read(f *folder) error {
	listed, err := t.top.Join(f.path).List(t.ctx)
	if err != nil {
		return err
	}
	for _, found := range listed {
		switch path := filepath.Join(f.path, found.Base()); {
		case IsHidden(found.Base()):
		case found.Err != nil:
			return found.Err
		case found.Folder:
			f.folders = append(f.folders, &folder{path: path})
		default:
			if isData, err := t.isData(found.Object); err != nil {
				return err
			} else if isData {
				f.files = append(f.files, entry{path, found.Size, found.Version})
			}
		}
	}
	return nil
}

// IsHidden reports the names that writers give to markers, checksums and unfinished work.
func IsHidden(name string) bool {
	return name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=")
}

// isData goes by a file's extension. Hive and Trino give none, so such a file counts if it starts as Parquet does.
func (t tree) isData(file objstore.Object) (bool, error) {
	if extension := strings.ToLower(filepath.Ext(file.Key)); extension != "" {
		return slices.Contains([]string{".parquet", ".parq", ".pq", ".pqt"}, extension), nil
	}
	start, err := file.ReadRange(t.ctx, 0, min(4, file.Size))
	return string(start) == "PAR1", err
}
