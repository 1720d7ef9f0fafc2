package vector

import "github.com/winnowdb/winnow/internal/value/types"

// Arrays unpacks the entries of one vector of arrays. A long one that many rows share, as after a join,
// is unpacked once. Reset must be called whenever the vector changes.
type Arrays struct {
	shared map[Span]types.Array
}

// minSharedBytes is the length from which remembering an array costs less than unpacking it.
const minSharedBytes = 128

// Reset forgets the arrays seen so far.
func (a *Arrays) Reset() { clear(a.shared) }

// At returns an entry that is not NULL. Its elements must not be changed.
func (a *Arrays) At(v *Vector, row int) types.Array {
	span := v.Spans[row]
	if span.Len() < minSharedBytes && !v.Constant {
		return types.UnpackArray(v.Type, v.Bytes(row))
	}
	array, ok := a.shared[span]
	if !ok {
		if a.shared == nil {
			a.shared = map[Span]types.Array{}
		}
		array = types.UnpackArray(v.Type, v.Bytes(row))
		a.shared[span] = array
	}
	return array
}
