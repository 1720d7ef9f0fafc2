package importer

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/objstore"
	"github.com/winnowdb/winnow/internal/command/infer"
	"github.com/winnowdb/winnow/internal/command/ingest"
	"github.com/winnowdb/winnow/internal/storage/lake"
)

// StandardInput is the path that stands for it.
const StandardInput = "-"

// inputs returns the file at a path, or those under it in order of name.
func (j *Job) inputs(path string) ([]ingest.Input, error) {
	if path == StandardInput {
		return j.copied("standard input", j.In)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case info.Mode().IsRegular():
		in, err := localInput(path, info.Size(), folderKeys(filepath.Dir(path), ""))
		return []ingest.Input{in}, err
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
func (j *Job) walk(top, within string, above []fs.FileInfo) (found []ingest.Input, _ error) {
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
			in, err := localInput(path, info.Size(), folderKeys(top, within))
			if err != nil {
				return nil, err
			}
			found = append(found, in)
		default:
			j.Note(path + ": skipped, since it is empty or its name is not that of a file of data")
		}
	}
	return found, nil
}

// folderKeys returns the keys of the folders within top, and of the unbroken run of key=value folders that ends in top.
func folderKeys(top, within string) []infer.Key {
	for top = filepath.Clean(top); strings.Contains(filepath.Base(top), "="); top = filepath.Dir(top) {
		within = filepath.Join(filepath.Base(top), within)
	}
	return infer.FolderKeys(within)
}

// copied saves what can be read only once in a temporary file.
func (j *Job) copied(name string, pipe io.Reader) ([]ingest.Input, error) {
	file, err := memory.NewSpillFile("")
	if err != nil {
		return nil, err
	}
	j.cleanups = append(j.cleanups, file.Close)
	size, err := io.Copy(file, pipe)
	open := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(file, 0, size)), nil }
	return []ingest.Input{{Name: name, Size: size, Open: open}}, err
}

// localInput reads a file to the size that it had at first, so that one that grows reads the same twice.
func localInput(path string, size int64, keys []infer.Key) (ingest.Input, error) {
	folder, err := objstore.NewLocal(filepath.Dir(path))
	return ingest.Input{Name: path, Size: size, Keys: keys, File: folder.At(filepath.Base(path)), Open: func() (io.ReadCloser, error) {
		file, err := os.Open(path)
		return struct {
			io.Reader
			io.Closer
		}{io.LimitReader(file, size), file}, err
	}}, err
}
