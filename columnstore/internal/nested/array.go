package nested

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

var (
	errRagged = pgerr.New(pgerr.DataException, "lists within a list that are NULL or differ in length cannot be read as an array").
			WithHint("Read the column as jsonb.")
	errArrayTooLarge = pgerr.New(pgerr.ProgramLimitExceeded, "a list is too large to be read as an array")
)

// array adds lists within a list that is not NULL, as an array with a dimension for each depth.
func (a *assembler) array(out *vector.Vector, list *node) {
	a.members, a.lengths = a.members[:0], a.lengths[:0]
	if a.addItems(list, 0, 0, out.Type.Element().Kind()); a.err != nil {
		return
	}
	var inner []types.Dimension
	for i := 1; i < len(a.lengths) && len(a.members) > 0; i++ {
		inner = append(inner, types.Dimension{Lower: 1, Length: a.lengths[i]})
	}
	out.AppendBuilt(append(types.AppendArrayHeader(memory.Grow(out.Data, len(a.members)), 1, inner...), a.members...))
}

// addItems packs the scalars within a list, and holds its length against that of the others at its depth.
func (a *assembler) addItems(list *node, repetition uint8, depth int, kind types.Kind) {
	const unknownLength = -1
	if depth == len(a.lengths) {
		a.lengths = append(a.lengths, unknownLength)
	}
	item, length := list.children[0], int64(0)
	a.eachItem(list, repetition, func(repetition uint8) {
		length++
		switch isNull := a.takeNull(item, repetition); {
		case item.kind == ListKind && isNull:
			a.fail(errRagged)
		case item.kind == ListKind:
			a.addItems(item, repetition, depth+1, kind)
		case isNull:
			a.members = types.AppendMember(a.members, kind, types.Null)
		default:
			if values, at := a.takeScalar(item, repetition); values != nil {
				a.members = values.PackEntry(a.members, at)
			}
		}
		const roomForHeader = 64
		if len(a.members) > vector.MaxValueBytes-roomForHeader || length > types.MaxArrayElements {
			a.fail(errArrayTooLarge)
		} else if err := a.reserve(len(a.members)); err != nil {
			a.fail(err)
		}
	})
	if a.lengths[depth] != unknownLength && a.lengths[depth] != length {
		a.fail(errRagged)
	}
	a.lengths[depth] = length
}
