package objstore

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// This file has what a data directory needs and no bucket can give.

// ErrLocked says that another process, or another part of this one, holds a lock.
var ErrLocked = errors.New("it is locked")

// Lock takes the lock on a file, which it makes if need be. The lock ends with the process, however that ends.
func (s *Local) Lock(key string) (io.Closer, error) {
	return s.lock(key, os.O_CREATE|os.O_RDWR, syscall.LOCK_EX)
}

// LockShared keeps others from taking [Local.Lock] on a file that exists, and changes nothing.
func (s *Local) LockShared(key string) (io.Closer, error) {
	return s.lock(key, os.O_RDONLY, syscall.LOCK_SH)
}

func (s *Local) lock(key string, flags, kind int) (io.Closer, error) {
	file, err := s.dir.OpenFile(key, flags, privateFile)
	if err != nil {
		return nil, err
	}
	err = syscall.Flock(int(file.Fd()), kind|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrLocked
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return heldLock{file}, nil
}

type heldLock struct{ file *os.File }

// Close unlocks first, since a child process that is just starting shares the open file, and would keep the lock.
func (l heldLock) Close() error {
	return errors.Join(syscall.Flock(int(l.file.Fd()), syscall.LOCK_UN), l.file.Close())
}

// Mutable is a file that is changed in place, which takes no new room on a full disk.
type Mutable interface {
	io.WriterAt
	io.Closer
	Truncate(size int64) error
	Sync() error
}

// OpenMutable opens a file to change it in place, and makes an empty one if there is none.
func (s *Local) OpenMutable(key string) (Mutable, error) {
	file, err := s.dir.OpenFile(key, os.O_CREATE|os.O_WRONLY, privateFile)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// Claim makes a folder, and fails with fs.ErrExist if another has made it first.
func (s *Local) Claim(key string) error {
	if err := os.Mkdir(s.Name(key), privateFolder); err != nil {
		return err
	}
	return syncFolder(s.dir, parent(key))
}

// Inode returns a number that a file keeps when its folder is renamed, and that a copy of it does not have.
func (s *Local) Inode(key string) (uint64, error) {
	info, err := s.dir.Stat(key)
	if err != nil {
		return 0, err
	}
	inode, _ := lastChange(info)
	return inode, nil
}

// IsPrivate reports whether a file or a folder is there, and closed to other accounts.
func (s *Local) IsPrivate(key string) bool {
	info, err := s.dir.Stat(key)
	return err == nil && info.Mode().Perm()&^privateFolder == 0
}

// MakePrivate takes from other accounts their rights to a file, or to a folder and all in it, if there is one.
// It follows a link only at the key itself.
func (s *Local) MakePrivate(key string) error {
	top, err := filepath.EvalSymlinks(s.Name(key))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return filepath.WalkDir(top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink != 0 {
			return err
		}
		if entry.Name() == "lost+found" {
			return fs.SkipDir // it is root's, where the folder is a disk of its own
		}
		info, err := entry.Info()
		if err != nil || info.Mode().Perm()&^privateFolder == 0 {
			return err
		}
		return os.Chmod(name, info.Mode().Perm()&privateFolder)
	})
}
