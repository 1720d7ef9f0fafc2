package nested

import (
	"errors"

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

// array adds a list that is not NULL. Without a header its dimensions are those of the lists, and start at 1.
func (a *assembler) array(out *vector.Vector, list *node, header []byte) {
	a.members, a.lengths = a.members[:0], a.lengths[:0]
	a.addItems(list, 0, 0, out.Type.Element().Kind())
	data := memory.Grow(out.Data, len(a.members))
	switch {
	case a.err != nil:
		return
	case len(a.members) == 0 || header == nil && len(a.lengths) == 1:
		data = append(data, types.PlainArrayHeader...)
	case header == nil:
		inner := make([]types.Dimension, len(a.lengths)-1)
		for i := range inner {
			inner[i] = types.Dimension{Lower: 1, Length: a.lengths[i+1]}
		}
		data = types.AppendArrayHeader(data, 1, inner...)
	case a.lengths[0]%int64(types.ArrayShape(header).Stride()) != 0:
		a.fail(errors.New("an array does not fill its dimensions"))
	default:
		data = append(data, header...)
	}
	out.AppendBuilt(append(data, a.members...))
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
		case item.kind == listKind && isNull:
			a.fail(errRagged)
		case item.kind == listKind:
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
