// Package sketches summarises a stream of values in fixed space, and states its own error.
//
// [Frequent] finds the most common values and bounds the count of every value. [Distinct]
// estimates how many different values there are. Both are Apache DataSketches algorithms. They
// merge, and the same updates in the same order always give the same bytes.
//
// Any number of goroutines may read a sketch that none is changing. A sketch keeps no reference to
// the memory of its arguments.
//
// The stored form of either is the DataSketches serialization inside a frame:
//
//	kind (1) | version (1) | DataSketches bytes | CRC-32C of all that precedes (4)
package sketches

import "github.com/winnowdb/winnow/internal/base/frame"

// ErrCorrupt is in the chain of the error for bytes that are not a sketch of the expected kind.
var ErrCorrupt = frame.ErrCorrupt

// must guards library calls that fail only on arguments which this package has already checked.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic("sketches: " + err.Error())
	}
}
