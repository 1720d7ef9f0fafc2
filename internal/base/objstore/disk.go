package objstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// This file has what the two kinds of store on disk share.

// tree reaches files by key. It is an *os.Root, or else a folder that links may lead out of.
type tree interface {
	OpenFile(name string, flags int, mode fs.FileMode) (*os.File, error)
	Stat(name string) (fs.FileInfo, error)
}

// orTop returns the name under which a tree knows a key.
func orTop(key string) string {
	if key == "" {
		return "."
	}
	return key
}

func notRegular(name string) error {
	return pgerr.New(pgerr.WrongObjectType, `"%s" is not a regular file`, name)
}

// describe sets Err for anything but a file or a folder. asked is a time before info was taken.
func describe(ref Ref, info fs.FileInfo, asked time.Time) Entry {
	entry := Entry{Object: Object{Ref: ref, Size: info.Size(), Version: info.ModTime().UnixNano()}, Folder: info.IsDir(), Modified: info.ModTime()}
	if _, isShared := ref.Store.(shared); isShared {
		inode, changed := lastChange(info)
		entry.Stamp = stamp(inode, changed, asked, entry.Folder)
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		entry.Err = notRegular(ref.Name())
	}
	return entry
}

// list follows links. It leaves out devices and pipes, and any folder that this one lies in, so that a walk ends.
// failure describes the error for a key.
func list(t tree, folder Ref, failure func(key string, err error) error) ([]Entry, error) {
	dir, err := t.OpenFile(orTop(folder.Key), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, failure(folder.Key, err)
	}
	defer dir.Close()
	asked := time.Now()
	infos, err := dir.Readdir(0)
	if err != nil {
		return nil, failure(folder.Key, err)
	}
	var above []fs.FileInfo
	entries := make([]Entry, 0, len(infos))
	for _, info := range infos {
		ref := Ref{folder.Store, path.Join(folder.Key, info.Name())}
		if info.Mode()&fs.ModeSymlink != 0 {
			if info, err = t.Stat(ref.Key); err != nil {
				entries = append(entries, Entry{Object: Object{Ref: ref}, Err: failure(ref.Key, err)})
				continue
			}
		}
		if info.IsDir() && above == nil {
			if above, err = foldersAbove(t, ref.Key); err != nil {
				return nil, failure(folder.Key, err)
			}
		}
		if info.Mode().IsRegular() || info.IsDir() && !slices.ContainsFunc(above, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
			entries = append(entries, describe(ref, info, asked))
		}
	}
	slices.SortFunc(entries, byKey)
	return entries, nil
}

func byKey(a, b Entry) int { return strings.Compare(a.Key, b.Key) }

func foldersAbove(t tree, key string) (folders []fs.FileInfo, _ error) {
	for key != "" {
		key = parent(key)
		info, err := t.Stat(orTop(key))
		if err != nil {
			return nil, err
		}
		folders = append(folders, info)
	}
	return folders, nil
}

type diskReader struct{ file *os.File }

// readVersion returns a reader of an open file if that is the version wanted, and otherwise closes it.
func readVersion(file *os.File, wanted Object) (Reader, error) {
	if err := checkVersion(file, wanted); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return diskReader{file}, nil
}

func checkVersion(file *os.File, wanted Object) error {
	info, err := file.Stat()
	if err == nil && (!info.Mode().IsRegular() || info.Size() != wanted.Size || info.ModTime().UnixNano() != wanted.Version) {
		return Changed(wanted.Name())
	}
	return err
}

func (r diskReader) ReadAt(ctx context.Context, data []byte, offset int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	_, err := r.file.ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (r diskReader) Close() { _ = r.file.Close() } // it was only read

// diskWriter writes a file under a hidden name.
type diskWriter struct {
	// file is nil once the writer has ended.
	file       *os.File
	name       string
	durability Durability
	// publish gives the file its name, and discard removes it.
	publish, discard func() error
}

func (w *diskWriter) Write(data []byte) (int, error) {
	n, err := w.file.Write(data)
	return n, w.named(err)
}

// named keeps the hidden name out of an error.
func (w *diskWriter) named(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return &fs.PathError{Op: failure.Op, Path: w.name, Err: failure.Err}
	}
	return err
}

func (w *diskWriter) Finish() (err error) {
	defer w.Abort()
	if w.durability != Volatile {
		err = w.file.Sync()
	}
	if err == nil {
		err = w.file.Close()
	}
	if err == nil {
		err = w.publish()
	}
	if err == nil {
		w.file = nil
	}
	return w.named(err)
}

func (w *diskWriter) Abort() {
	if w.file != nil {
		// The contents are not wanted. What cannot be removed is hidden, and known as [Ref.Unfinished].
		_, _ = w.file.Close(), w.discard()
		w.file = nil
	}
}

func syncFolder(t tree, key string) error {
	dir, err := t.OpenFile(orTop(key), os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// foldersOf returns the folders that some keys lie in, each once.
func foldersOf(keys []string) []string {
	folders := make([]string, len(keys))
	for i, key := range keys {
		folders[i] = parent(key)
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
