package exec

import (
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// givesElements reports whether all that an Expand does is to give the elements of one array.
func givesElements(n *plan.Expand) bool {
	return len(n.Calls) == 1 && returnsSet(n.Calls[0].Call) && n.Calls[0].Call.Func.GivesElements && len(n.Calls[0].Columns) == 1
}

// unnester is the expander for such a node, which reads the arrays where they lie.
type unnester struct {
	*expander
	// members is what is left of the array in the row before the next.
	members []byte
}

func (u *unnester) Pull() (*vector.Batch, error) {
	u.made.Reset()
	u.sources = u.sources[:0]
	arrays, elements := u.batch.Columns[u.args[0][0]], u.made.Columns[0]
	for len(u.sources) < vector.BatchRows && len(elements.Data) < vector.BatchBytes {
		if len(u.members) > 0 {
			u.members, u.sources = elements.AppendFirstMember(u.members), append(u.sources, uint32(u.row-1))
			if u.ordinal++; u.Ordinality != nil {
				u.made.Columns[1].AppendInt(u.ordinal)
			}
			continue
		}
		if u.row == u.batch.Rows {
			break
		}
		if !arrays.IsNull(u.row) {
			_, u.members = types.CutArrayHeader(arrays.Bytes(u.row))
		}
		if u.KeepsEmpty && len(u.members) == 0 {
			u.sources = append(u.sources, uint32(u.row))
			for _, column := range u.made.Columns {
				column.AppendNull()
			}
		}
		u.row, u.ordinal = u.row+1, 0
	}
	if len(u.sources) == 0 {
		return nil, nil
	}
	return u.output(), nil
}

func (u *unnester) Push(morsel int, batch *vector.Batch) error {
	u.members = nil
	return u.expander.Push(morsel, batch)
}
