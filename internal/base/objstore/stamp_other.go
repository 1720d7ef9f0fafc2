//go:build !linux && !darwin

package objstore

import (
	"io/fs"
	"time"
)

func lastChange(info fs.FileInfo) (inode uint64, at time.Time) { return 0, info.ModTime() }

func datesFolders(string) bool { return false }
