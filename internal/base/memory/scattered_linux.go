package memory

import "golang.org/x/sys/unix"

const hasHugePages = true

func adviseHugePages(aligned []byte) {
	_ = unix.Madvise(aligned[:len(aligned)/hugePageBytes*hugePageBytes], unix.MADV_HUGEPAGE) // it is only advice
}
