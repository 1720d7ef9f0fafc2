package memory

import (
	"runtime/debug"
	"unsafe"
)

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

// UseHugePages asks for huge pages under the next bytes that the heap grows by, which takes no memory until it does.
// A fault for each small page costs more than decoding what is put there.
//
// Go maps its heap as it goes, and gives no such advice. So this has it map the room now, and frees that untouched.
func UseHugePages(bytes int64) {
	// Go clears the whole of a slice of which any part was used before, so no piece is large.
	const pieceBytes = 4 * hugePageBytes
	if !mayMapAhead() {
		return
	}
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	pieces := make([][]byte, min(bytes, debug.SetMemoryLimit(-1))/pieceBytes)
	for i := range pieces {
		pieces[i] = make([]byte, pieceBytes)
		adviseHugePages(pieces[i])
	}
	clear(pieces)
	debug.FreeOSMemory()
}
