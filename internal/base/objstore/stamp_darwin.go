package objstore

import (
	"io/fs"
	"syscall"
	"time"
)

func lastChange(info fs.FileInfo) (inode uint64, at time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, time.Unix(stat.Ctimespec.Unix())
}

// datesFolders reports whether a folder's time is known to move when a name in it does.
func datesFolders(string) bool { return false }
