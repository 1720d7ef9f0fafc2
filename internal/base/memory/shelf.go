package memory

import (
	"math/bits"
	"sync"
	"weak"
)

// Shelf keeps slices for use again, which spares zeroing them and faulting in their pages. It holds them weakly, so
// they are garbage to the collector and cost the budget nothing. The zero Shelf is empty, and safe for concurrent use.
type Shelf[T any] struct {
	// Capacities are rounded up to three significant bits. Each pool holds weak.Pointer[[]T].
	bySize [64 * 8]sync.Pool
}

// minShelved is the length from which a shelf costs less than an allocation.
const minShelved = 256

func (s *Shelf[T]) class(length int) (pool *sync.Pool, capacity int) {
	shift := bits.Len(uint(length-1)) - 3
	steps := (length - 1) >> shift
	return &s.bySize[8*shift+steps], (steps + 1) << shift
}

// Take returns a slice of some length, whose elements may hold anything.
func (s *Shelf[T]) Take(length int) []T {
	slice, _ := s.take(length)
	return slice
}

// Zeroed is Take for a slice of zero values.
func (s *Shelf[T]) Zeroed(length int) []T {
	slice, used := s.take(length)
	if used {
		clear(slice)
	}
	return slice
}

func (s *Shelf[T]) take(length int) (_ []T, used bool) {
	if length < minShelved {
		return make([]T, length), false
	}
	pool, capacity := s.class(length)
	for held := pool.Get(); held != nil; held = pool.Get() {
		if slice := held.(weak.Pointer[[]T]).Value(); slice != nil {
			return (*slice)[:length], true
		}
	}
	return Scattered[T](capacity)[:length], false
}

// Grow returns a slice with room for more elements. If that is a copy it takes the original, to which nothing else may refer.
func (s *Shelf[T]) Grow(slice []T, more int) []T {
	if more <= cap(slice)-len(slice) {
		return slice
	}
	grown := append(s.Take(1 << bits.Len(uint(len(slice)+more-1)))[:0], slice...)
	s.Give(slice)
	return grown
}

// Give takes a slice that nothing refers to any more.
func (s *Shelf[T]) Give(slice []T) {
	if cap(slice) < minShelved {
		return
	}
	if pool, capacity := s.class(cap(slice)); capacity == cap(slice) {
		held := slice
		pool.Put(weak.Make(&held)) //nolint:staticcheck // a weak pointer is one word, and is boxed without allocating
	}
}
