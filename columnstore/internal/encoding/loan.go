package encoding

import (
	"unsafe"

	"github.com/parquet-go/bitpack/unsafecast"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/simd"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Loan is memory for decoded values that will not be kept. Memory that is touched for the first time costs several times
// what decoding does. A nil Loan gives memory for good.
type Loan struct{ taken [][]uint64 }

var lendable memory.Shelf[uint64]

// Pointerless is what a loan can hold.
type Pointerless interface {
	simd.Narrow | int64 | float64 | vector.Span | simd.Miniblock | Range
}

// Take returns n values, which may hold anything.
func Take[T Pointerless](from *Loan, n int) []T {
	if from == nil {
		return memory.Scattered[T](n)
	}
	words := lendable.Take((n*int(unsafe.Sizeof(*new(T))) + 7) / 8)
	from.taken = append(from.taken, words)
	return unsafecast.Slice[T](words)[:n:n]
}

// Copy returns a copy of some values, with spare room for more.
func Copy[T Pointerless](from *Loan, values []T, spare int) []T {
	room := Take[T](from, len(values)+spare)
	return room[:copy(room, values)]
}

// Return ends the use of all that has been taken.
func (l *Loan) Return() {
	for _, words := range l.taken {
		lendable.Give(words)
	}
	clear(l.taken)
	l.taken = l.taken[:0]
}
