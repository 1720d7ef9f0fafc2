package memory

import (
	"runtime"
	"runtime/metrics"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/winnowdb/winnow/internal/base/pgerr"
)

// The budget counts what structures keep. It does not see garbage, nor the copies that are made on the way,
// and for one huge value those are several times its size. So large allocations also ask the heap itself.

// largeBytes is the size from which an allocation is checked against the ceiling.
const largeBytes = 4 << 20

// maxCollections is how many are tried before an allocation is refused.
const maxCollections = 3

var (
	ceiling    atomic.Int64
	collecting sync.Mutex
	// guarded is the budget of what fills the heap, if that is known.
	guarded atomic.Pointer[Budget]
	// unchecked counts the bytes of the small reservations since the last check.
	unchecked atomic.Int64
)

// SetCeiling bounds the heap of the process for large allocations. Zero, which it starts with, is no bound.
func SetCeiling(bytes int64) { ceiling.Store(bytes) }

// FillsHeap makes b the budget whose caches give way at the ceiling, and whose statements raise it.
func (b *Budget) FillsHeap() {
	if ceiling.Load() != 0 {
		guarded.Store(b)
	}
}

func heapBytes() int64 {
	sample := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(sample)
	return int64(sample[0].Value.Uint64())
}

// makeRoom collects garbage if an allocation would pass the ceiling, then empties the caches, and fails with 53200
// if it still would.
func makeRoom(bytes int64) error {
	most := ceiling.Load()
	fits := func() bool { return heapBytes()+bytes <= most }
	if most == 0 || fits() {
		return nil
	}
	collecting.Lock()
	defer collecting.Unlock()
	// What others allocate during a collection outlives it, so one may not be enough.
	for tries := 0; tries < maxCollections && bytes <= most && !fits(); tries++ {
		runtime.GC()
	}
	if b := guarded.Load(); b != nil && bytes <= most && !fits() {
		if b.reclaim != nil {
			b.reclaim(heapBytes() + bytes - most)
			runtime.GC()
		}
		// What would pass alone must not fail for the statements that are waiting for it to end.
		most += b.pool.crowding()
	}
	if fits() {
		return nil
	}
	return errOutOfMemory.WithDetail("There is no room for another %d bytes.", bytes)
}

// noteReserved checks the ceiling once for each largeBytes bytes that are reserved, since many small structures
// may each hold more than they count.
func noteReserved(bytes int64) error {
	if unchecked.Add(bytes) < largeBytes {
		return nil
	}
	unchecked.Store(0)
	return makeRoom(max(bytes, largeBytes))
}

// Expect comes before an allocation that may be large, in code that has no error to return. Without room it panics
// with 53200, which [pgerr.Recover] hands on as it is.
func Expect(bytes int) {
	if bytes >= largeBytes {
		if err := makeRoom(int64(bytes)); err != nil {
			panic(pgerr.From(err))
		}
	}
}

// Grow returns s with room for n more elements, under [Expect].
func Grow[T any](s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	size := max(len(s)+n, len(s)+len(s)/2, 4)
	Expect(size * int(unsafe.Sizeof(*new(T))))
	return append(make([]T, 0, size), s...)
}
