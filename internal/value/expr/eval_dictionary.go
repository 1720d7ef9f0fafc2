package expr

import (
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// A table must be cleared whenever the dictionary changes. Past maxRememberedCodes, and up to maxLastingCodes,
// that is done only for a function, and for a dictionary that has come twice running.
const maxRememberedCodes, maxLastingCodes = 1 << 14, 1 << 18

// maxRememberedBytes bounds the results that are kept from one batch to the next.
const maxRememberedBytes = 2 * vector.BatchBytes

// soleTextColumn returns the position of the one column that e computes from, if it could come with a dictionary.
func (c *compiler) soleTextColumn(e *Expr) (int, bool) {
	if c.perEntry || len(e.Args) == 0 || e.Op == OpIsNull || e.Unwrap().Op == OpColumn {
		return 0, false
	}
	var column *Expr
	unfit := e.Contains(func(e *Expr) bool {
		if e.Op == OpColumn && column == nil {
			column = e
		}
		return e.Op == OpColumn && (e.ID != column.ID || e.Type.Kind() != types.Bytes) ||
			e.Op == OpLocal || e.Op == OpSubquery || e.Func != nil && e.Func.Volatility == function.Volatile
	})
	if unfit || column == nil {
		return 0, false
	}
	position := Position(c.columns, column.ID)
	return position, position >= 0
}

// dictionaryNode evaluates a function of one column once for each dictionary code.
// It does so on the first row that holds the code, so an entry that no row holds raises no error.
type dictionaryNode struct {
	column int
	inner  node
	calls  bool

	dict, previous *vector.Vector
	// known holds, for each code and lastly for NULL, one more than its position in results, or 0.
	known   []uint32
	results vector.Vector

	fresh, place []uint32
	out          vector.Vector
}

func (n *dictionaryNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	column := in.batch.Columns[n.column]
	most := maxRememberedCodes
	if n.calls && n.previous == column.Dict {
		most = maxLastingCodes
	}
	if n.previous = column.Dict; column.Dict == nil || column.Dict.Len() > most || len(rows) == 0 {
		return n.inner.eval(in, rows)
	}
	if column.Dict != n.dict || len(n.results.Data) > maxRememberedBytes {
		n.dict, n.known = column.Dict, vector.Resized(n.known, column.Dict.Len()+1)
		clear(n.known)
		n.results.Reset(types.Bool)
	}

	n.fresh, n.place = n.fresh[:0], vector.Resized(n.place, len(rows))
	remembered, nullCode := n.results.Len(), uint32(len(n.known)-1)
	for i, row := range rows {
		code := column.Codes[row]
		if column.IsNull(int(row)) {
			code = nullCode
		}
		if n.known[code] == 0 {
			n.fresh = append(n.fresh, row)
			n.known[code] = uint32(remembered + len(n.fresh))
		}
		n.place[i] = n.known[code] - 1
	}
	if len(n.fresh) > 0 {
		values, err := n.inner.eval(in, n.fresh)
		if err != nil {
			n.dict = nil
			return nil, err
		}
		if remembered == 0 {
			n.results.ResetLike(values)
		}
		n.results.Append(values)
	}
	n.out.Gather(&n.results, n.place)
	return &n.out, nil
}
