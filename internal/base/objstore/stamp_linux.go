package objstore

import (
	"io/fs"
	"syscall"
	"time"
)

func lastChange(info fs.FileInfo) (inode uint64, at time.Time) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, time.Unix(stat.Ctim.Unix())
}

// datesFolders reports whether a folder's time moves when a name in it does. A bucket mounted through FUSE makes one up.
func datesFolders(folder string) bool {
	const fuseMagic = 0x65735546
	var system syscall.Statfs_t
	return syscall.Statfs(folder, &system) == nil && system.Type != fuseMagic
}
