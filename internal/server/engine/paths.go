package engine

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// allowedPaths are the absolute folders in which statements may open files.
type allowedPaths []string

func allowPaths(dirs []string) (paths allowedPaths, _ error) {
	for _, dir := range dirs {
		absolute, err := filepath.Abs(dir)
		if err == nil {
			_, err = os.Stat(absolute)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot allow a path: %w", err)
		}
		paths = append(paths, absolute)
	}
	return paths, nil
}

// resolve returns the folder that a path lies in, and the rest of the path.
func (p allowedPaths) resolve(path string) (root, within string, _ error) {
	if !filepath.IsAbs(path) {
		return "", "", pgerr.New(pgerr.InvalidName, `the path "%s" of a file on the server must be absolute`, path)
	}
	for _, dir := range p {
		if within, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(within) {
			return dir, within, nil
		}
	}
	return "", "", pgerr.New(pgerr.InsufficientPrivilege, `permission denied for file "%s"`, path).
		WithHint(`Start the server with --allow-path for its folder, or use psql's \copy.`)
}

// open opens a regular file that lies in one of the folders. Neither ".." nor a link can lead out of it.
func (p allowedPaths) open(path string, flags int) (*os.File, error) {
	dir, name, err := p.resolve(path)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	// Opening a pipe would block, beyond the reach of a cancel.
	file, err := root.OpenFile(name, flags|syscall.O_NONBLOCK, 0o644)
	if err != nil {
		code := pgerr.InsufficientPrivilege
		if errors.Is(err, fs.ErrNotExist) {
			code = pgerr.UndefinedFile
		}
		return nil, pgerr.New(code, `could not open file "%s": %w`, filepath.Join(dir, name), errors.Unwrap(err))
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = pgerr.New(pgerr.WrongObjectType, `"%s" is not a regular file`, file.Name())
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// replace gives a file the contents that write makes, once they are whole. Until then they have a hidden name.
func (p allowedPaths) replace(path string, write func(io.Writer) error) error {
	dir, name, err := p.resolve(path)
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	if info, err := root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a regular file`, path)
	}
	hidden := filepath.Join(filepath.Dir(name), ".winnow-"+rand.Text())
	file, err := p.open(filepath.Join(dir, hidden), os.O_WRONLY|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return pgerr.From(err).WithWhere("writing %q", path)
	}
	if err = errors.Join(write(file), file.Sync(), file.Close()); err == nil {
		err = root.Rename(hidden, name)
	}
	if err != nil {
		return errors.Join(err, root.Remove(hidden))
	}
	return nil
}
