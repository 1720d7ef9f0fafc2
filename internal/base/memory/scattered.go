package memory

import "unsafe"

// hugePageBytes is the size of a huge page on the usual processors.
const hugePageBytes = 2 << 20

// Scattered returns n zero values that will be visited in no order. For a large slice it asks for huge pages,
// without which nearly every visit misses the processor's table of pages too.
func Scattered[T any](n int) []T {
	size := n * int(unsafe.Sizeof(*new(T)))
	Expect(size)
	s := make([]T, n)
	if size >= 2*hugePageBytes {
		bytes := unsafe.Slice((*byte)(unsafe.Pointer(&s[0])), size)
		adviseHugePages(bytes[-uintptr(unsafe.Pointer(&s[0]))%hugePageBytes:])
	}
	return s
}
