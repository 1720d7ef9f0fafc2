package lake

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/base/task"
)

// tree is a file or a directory under an allowed one.
type tree struct {
	ctx          context.Context
	root, within string
	cache        *columnstore.Cache
	workers      int
}

func (s *Store) tree(ctx context.Context, path string, workers int) (tree, error) {
	root, within, err := s.resolve(path)
	return tree{ctx: ctx, root: root, within: within, cache: s.cache, workers: workers}, err
}

// entry is a data file as a listing finds it.
type entry struct {
	// path counts from the top of the tree, and is empty if that is the file itself.
	path           string
	size, modified int64
}

func (t tree) locate(e entry, as *columnstore.Projection) columnstore.Location {
	return columnstore.Location{Root: t.root, Path: filepath.Join(t.within, e.path), Size: e.size, Version: e.modified, As: as}
}

func (t tree) name(path string) string { return filepath.Join(t.root, t.within, path) }

func (t tree) failure(path string, err error) error {
	code := pgerr.InsufficientPrivilege // as for a link that leads out of the root
	if errors.Is(err, fs.ErrNotExist) {
		code = pgerr.UndefinedFile
	}
	return pgerr.New(code, `could not open "%s": %w`, t.name(path), cmp.Or(errors.Unwrap(err), err))
}

// entries lists the data files, in order of path.
func (t tree) entries() ([]entry, error) {
	root, err := os.OpenRoot(t.root)
	if err != nil {
		return nil, t.failure("", err)
	}
	defer root.Close()
	top, err := root.Stat(t.within)
	switch {
	case err != nil:
		return nil, t.failure("", err)
	case top.Mode().IsRegular():
		return []entry{{"", top.Size(), top.ModTime().UnixNano()}}, nil
	case !top.IsDir():
		return nil, pgerr.New(pgerr.WrongObjectType, `"%s" is neither a regular file nor a directory`, t.name(""))
	}
	var found []entry
	for level := []*folder{{info: top}}; len(level) > 0; {
		if err := t.each(len(level), func(i int) error { return t.read(root, level[i]) }); err != nil {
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
	info    fs.FileInfo
	parent  *folder
	files   []entry
	folders []*folder
}

// liesIn reports whether a directory is the folder or one above it, as a link may be.
func (f *folder) liesIn(dir fs.FileInfo) bool {
	return f != nil && (os.SameFile(f.info, dir) || f.parent.liesIn(dir))
}

func (t tree) read(root *os.Root, f *folder) error {
	dir, err := root.OpenFile(filepath.Join(t.within, f.path), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return t.failure(f.path, err)
	}
	defer dir.Close()
	infos, err := dir.Readdir(0)
	if err != nil {
		return t.failure(f.path, err)
	}
	for _, info := range infos {
		name := info.Name()
		path := filepath.Join(f.path, name)
		if isHidden(name) {
			continue
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			if info, err = root.Stat(filepath.Join(t.within, path)); err != nil {
				return t.failure(path, err)
			}
		}
		if info.IsDir() && !f.liesIn(info) {
			f.folders = append(f.folders, &folder{path: path, info: info, parent: f})
		} else if info.Mode().IsRegular() {
			if isData, err := t.isData(root, path); err != nil {
				return t.failure(path, err)
			} else if isData {
				f.files = append(f.files, entry{path, info.Size(), info.ModTime().UnixNano()})
			}
		}
	}
	return nil
}

// isHidden reports the names that writers give to markers, checksums and unfinished work.
func isHidden(name string) bool {
	return name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=")
}

// isData goes by a file's extension. Hive and Trino give none, so such a file counts if it starts as Parquet does.
func (t tree) isData(root *os.Root, path string) (bool, error) {
	if extension := strings.ToLower(filepath.Ext(path)); extension != "" {
		return slices.Contains([]string{".parquet", ".parq", ".pq", ".pqt"}, extension), nil
	}
	file, err := root.OpenFile(filepath.Join(t.within, path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return false, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, 4))
	return string(start) == "PAR1", err
}
