package importer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/storage/lake"
)

// StandardInput is the path that stands for it.
const StandardInput = "-"

// input is a file that can be read more than once.
type input struct {
	name string
	size int64
	keys []infer.Key
	// copy, unless nil, holds what came through a pipe.
	copy *os.File
	// furthest is how much of it has been read.
	furthest int64
}

// inputs returns the file at a path, or those under it in order of name.
func (j *Job) inputs(path string) ([]*input, error) {
	if path == StandardInput {
		return j.copied("standard input", j.In)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		return []*input{{name: path, size: info.Size(), keys: folderKeys(filepath.Dir(path), "")}}, nil
	case info.IsDir():
		found, err := j.walk(path, "", []fs.FileInfo{info})
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("the folder %s has no file of data", path)
		}
		return found, err
	}
	pipe, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer pipe.Close()
	return j.copied(path, pipe)
}

// walk lists a folder within top. above has that folder and those that lead to it, to which a link may lead back.
func (j *Job) walk(top, within string, above []fs.FileInfo) (found []*input, _ error) {
	entries, err := os.ReadDir(filepath.Join(top, within))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := lake.RefuseTableFormat(filepath.Join(top, within), entry.Name()); err != nil {
			return nil, err
		}
		if lake.IsHidden(entry.Name()) || strings.HasPrefix(entry.Name(), "~$") { // Excel's lock
			continue
		}
		path := filepath.Join(top, within, entry.Name())
		info, err := os.Stat(path)
		if err != nil {
			return nil, err
		}
		switch {
		case info.IsDir() && !slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }):
			more, err := j.walk(top, filepath.Join(within, entry.Name()), append(slices.Clip(above), info))
			if err != nil {
				return nil, err
			}
			found = append(found, more...)
		case info.Mode().IsRegular() && info.Size() > 0 && infer.IsDataName(entry.Name()):
			found = append(found, &input{name: path, size: info.Size(), keys: folderKeys(top, within)})
		default:
			j.note(path + ": skipped, since it is empty or its name is not that of a file of data")
		}
	}
	return found, nil
}

// folderKeys returns the keys of the folders within top, and of the unbroken run of key=value folders that ends in top.
func folderKeys(top, within string) (keys []infer.Key) {
	for top = filepath.Clean(top); strings.Contains(filepath.Base(top), "="); top = filepath.Dir(top) {
		within = filepath.Join(filepath.Base(top), within)
	}
	for name, value := range lake.FolderKeys(within) {
		keys = slices.DeleteFunc(keys, func(outer infer.Key) bool { return outer.Name == name })
		keys = append(keys, infer.Key{Name: name, Value: value, Null: value == lake.NullFolder})
	}
	return keys
}

// copied saves what can be read only once in a temporary file.
func (j *Job) copied(name string, pipe io.Reader) ([]*input, error) {
	file, err := memory.NewSpillFile("")
	if err != nil {
		return nil, err
	}
	j.cleanups = append(j.cleanups, file.Close)
	size, err := io.Copy(file, pipe)
	return []*input{{name: name, size: size, copy: file}}, err
}

// reading is an input from its start to the size that it had at first, so that a file that grows reads the same twice.
type reading struct {
	*input
	job    *Job
	file   *os.File
	offset int64
}

func (j *Job) open(in *input) (io.ReadCloser, error) {
	if in.copy != nil {
		return &reading{input: in, job: j, file: in.copy}, nil
	}
	file, err := os.Open(in.name)
	return &reading{input: in, job: j, file: file}, err
}

func (r *reading) Read(p []byte) (int, error) {
	n, err := io.NewSectionReader(r.file, 0, r.size).ReadAt(p, r.offset)
	if r.offset += int64(n); r.offset > r.furthest {
		r.job.advance(r.offset - r.furthest)
		r.furthest = r.offset
	}
	return n, err
}

func (r *reading) Close() error {
	if r.copy != nil {
		return nil
	}
	return r.file.Close()
}

// parquetCacheBytes keeps each column's dictionary and current page from being decoded again for every block.
const parquetCacheBytes = 128 << 20

// file readies an input for package infer.
func (j *Job) file(in *input) (infer.File, error) {
	f := infer.File{Name: in.name, Keys: in.keys, Open: func(context.Context) (io.ReadCloser, error) { return j.open(in) }}
	contents, compressed, err := infer.Decompressed(j.ctx, f.Open)
	if err != nil {
		return f, err
	}
	defer contents.Close()
	magic, err := io.ReadAll(io.LimitReader(contents, 4))
	if err != nil || string(magic) != "PAR1" {
		return f, err
	}
	path := in.name
	if compressed || in.copy != nil {
		if path, err = j.saveNamed(io.MultiReader(strings.NewReader("PAR1"), contents)); err != nil {
			return f, err
		}
	}
	entry, err := objstore.LocalFile(j.ctx, path)
	if err != nil {
		return f, err
	}
	if j.cache == nil {
		j.cache = columnstore.NewCache(memory.NewBudget(parquetCacheBytes))
	}
	f.Parquet, err = columnstore.Open(j.ctx, j.cache, columnstore.Location{Object: entry.Object})
	return f, err
}

// saveNamed copies contents to a temporary file with a name, which the reader of Parquet needs.
func (j *Job) saveNamed(contents io.Reader) (string, error) {
	file, err := os.CreateTemp("", "winnow-import-*.parquet")
	if err != nil {
		return "", err
	}
	j.cleanups = append(j.cleanups, func() error { return os.Remove(file.Name()) })
	_, err = io.Copy(file, contents)
	return file.Name(), errors.Join(err, file.Close())
}

// tableName returns the name of a file or a folder without what leads to it, and without its extensions.
func tableName(path string) string {
	stem, _ := infer.Extension(filepath.Base(path))
	return infer.CleanName(strings.Trim(stem, "./"))
}
