package vector

import (
	"encoding/binary"
	"math"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/types"
)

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

// AppendFirstMember adds the first of some members of a packed array, and returns the others.
func (v *Vector) AppendFirstMember(members []byte) (rest []byte) {
	member, null, rest := types.CutMember(members)
	switch {
	case null:
		v.AppendNull()
	case v.Type.Base == types.NumericOID:
		v.AppendValue(types.BytesValue(string(member)))
	case v.Kind == types.Int:
		v.AppendInt(int64(binary.BigEndian.Uint64(member)))
	case v.Kind == types.Float:
		v.AppendFloat(math.Float64frombits(binary.BigEndian.Uint64(member)))
	default:
		v.Expect(len(member))
		v.AppendBytes(member)
	}
	return rest
}

// PackEntry appends entry i to a packed array.
func (v *Vector) PackEntry(dst []byte, i int) []byte {
	if v.Kind == types.Int && !v.IsScaled() && !v.IsNull(i) {
		return binary.BigEndian.AppendUint64(append(memory.Grow(dst, 12), 0, 0, 0, 8), uint64(v.Ints[i]))
	}
	if v.Kind != types.Bytes || v.IsNull(i) {
		return types.AppendMember(dst, v.Type.Kind(), v.Value(i))
	}
	entry := v.Bytes(i)
	return append(binary.BigEndian.AppendUint32(memory.Grow(dst, 4+len(entry)), uint32(len(entry))), entry...)
}
