package metastore

// SQLite syncs with fdatasync where its own build finds that call, but the driver's build never looks, and so uses fsync. That also
// writes the log's time of change, which costs each commit a second write, or a commit of the file system's journal.
// The definition below takes the place of libc's for the C code in this program. Go's own syncs do not pass through it.

/*
// The flag keeps the build cache from giving this checkout the paths of another.
#cgo CFLAGS: -I.
#include <unistd.h>

__attribute__((visibility("hidden"))) int fsync(int fd) { return fdatasync(fd); }
*/
import "C"
