package memory

import (
	"math"

	"golang.org/x/sys/unix"
)

// mayMapAhead reports whether memory that is mapped and untouched costs nothing. It does cost under a limit on the address
// space, or where the kernel does not overcommit.
func mayMapAhead() bool {
	const vast = min(1<<38, math.MaxInt)
	trial, err := unix.Mmap(-1, 0, vast, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	return err == nil && unix.Munmap(trial) == nil
}

func adviseHugePages(aligned []byte) {
	_ = unix.Madvise(aligned[:len(aligned)/hugePageBytes*hugePageBytes], unix.MADV_HUGEPAGE) // it is only advice
}
