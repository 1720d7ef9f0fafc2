package expr

import (
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// splice builds one result from the pieces that different branches give.
type splice struct {
	pieces vector.Vector
	// place holds, for each entry of the result, its position in pieces.
	place []uint32
	// open lists the entries that no branch has filled.
	open []uint32
	out  vector.Vector
	// view is the result when one branch has given it all.
	view vector.Vector
}

func (s *splice) start(t types.Type, n int) {
	s.pieces.Reset(t)
	s.place = vector.Resized(s.place, n)
	s.open = append(s.open[:0], vector.All(n)...)
}

// fill gives the open entry at each of positions, which rise, the matching one of the chosen values, and closes it.
func (s *splice) fill(in *input, positions []uint32, values *vector.Vector, chosen []uint32) error {
	if len(chosen) == 0 {
		return nil
	} else if values.IsScaled() && s.pieces.IsScaled() && values.Scale != s.pieces.Scale {
		s.pieces.TryWide()
	} else if values.Kind == types.Bytes {
		bytes := len(s.pieces.Data)
		for _, entry := range chosen {
			bytes += values.Spans[entry].Len()
		}
		if in.widest = max(in.widest, bytes); bytes > vector.BatchBytes && in.divisible {
			return function.ErrBatchFull
		}
	}
	first, open, place := uint32(s.pieces.Len()), s.open, s.place
	s.pieces.AppendSelected(values, chosen)
	for i, position := range positions {
		place[open[position]], open[position] = first+uint32(i), vector.NoRow
	}
	stillOpen := 0
	if len(positions) < len(open) {
		for _, entry := range open {
			open[stillOpen] = entry
			stillOpen += int(types.BoolInt(entry != vector.NoRow))
		}
	}
	s.open = open[:stillOpen]
	return nil
}

// sole returns the result where one branch has given every entry.
func (s *splice) sole(values *vector.Vector) *vector.Vector {
	s.view = values.Slice(0, len(s.place))
	s.view.Type = s.pieces.Type
	return &s.view
}

func (s *splice) finish() *vector.Vector {
	s.out.Gather(&s.pieces, s.place)
	return &s.out
}

type caseNode struct {
	t    types.Type
	args []node
	splice
	openRows, taken, takenRows []uint32
}

func (n *caseNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	n.start(n.t, len(rows))
	for args := n.args; len(n.open) > 0; args = args[1:] {
		open := narrowed(&n.openRows, rows, n.open)
		taken := vector.All(len(n.open))
		if len(args) > 1 {
			condition, err := args[0].eval(in, open)
			if err != nil {
				return nil, err
			}
			n.taken = vector.Resized(n.taken, len(taken))
			taken, args = selectTrue(n.taken, taken, condition), args[1:]
		}
		if len(taken) == 0 {
			continue
		}
		values, err := args[0].eval(in, narrowed(&n.takenRows, open, taken))
		if err != nil {
			return nil, err
		}
		if len(taken) == len(rows) {
			return n.sole(values), nil
		} else if err := n.fill(in, taken, values, vector.All(len(taken))); err != nil {
			return nil, err
		}
	}
	return n.finish(), nil
}

type coalesceNode struct {
	t    types.Type
	args []node
	splice
	openRows, taken []uint32
}

func (n *coalesceNode) eval(in *input, rows []uint32) (*vector.Vector, error) {
	n.start(n.t, len(rows))
	for i := 0; len(n.open) > 0; i++ {
		values, err := n.args[i].eval(in, narrowed(&n.openRows, rows, n.open))
		if err != nil {
			return nil, err
		}
		taken := vector.All(len(n.open))
		if i < len(n.args)-1 && values.HasNulls() {
			n.taken = values.SelectNotNull(n.taken[:0], taken)
			taken = n.taken
		}
		if len(taken) == len(rows) {
			return n.sole(values), nil
		} else if err := n.fill(in, taken, values, taken); err != nil {
			return nil, err
		}
	}
	return n.finish(), nil
}
