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
}

func (s *splice) start(t types.Type, n int) {
	s.pieces.Reset(t)
	s.place = vector.Resized(s.place, n)
	s.open = append(s.open[:0], vector.All(n)...)
}

// fill gives the open entry at each of positions, which rise, the matching one of the chosen values, and closes it.
func (s *splice) fill(in *input, positions []uint32, values *vector.Vector, chosen []uint32) error {
	if values.Kind == types.Bytes {
		bytes := len(s.pieces.Data)
		for _, entry := range chosen {
			bytes += values.Spans[entry].Len()
		}
		if in.widest = max(in.widest, bytes); bytes > vector.BatchBytes && in.divisible {
			return function.ErrBatchFull
		}
	}
	start := s.pieces.Len()
	s.pieces.AppendSelected(values, chosen)
	for i, position := range positions {
		s.place[s.open[position]] = uint32(start + i)
		s.open[position] = vector.NoRow
	}
	stillOpen := 0
	for _, entry := range s.open {
		s.open[stillOpen] = entry
		stillOpen += int(types.BoolInt(entry != vector.NoRow))
	}
	s.open = s.open[:stillOpen]
	return nil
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
		n.openRows = pick(n.openRows, rows, n.open)
		taken := vector.All(len(n.open))
		if len(args) > 1 {
			condition, err := args[0].eval(in, n.openRows)
			if err != nil {
				return nil, err
			}
			n.taken = vector.Resized(n.taken, len(taken))
			taken, args = selectTrue(n.taken, taken, condition), args[1:]
		}
		if len(taken) == 0 {
			continue
		}
		n.takenRows = pick(n.takenRows, n.openRows, taken)
		values, err := args[0].eval(in, n.takenRows)
		if err != nil {
			return nil, err
		}
		if err := n.fill(in, taken, values, vector.All(len(taken))); err != nil {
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
		n.openRows = pick(n.openRows, rows, n.open)
		values, err := n.args[i].eval(in, n.openRows)
		if err != nil {
			return nil, err
		}
		taken := vector.All(len(n.open))
		if i < len(n.args)-1 {
			n.taken = values.SelectNotNull(n.taken[:0], taken)
			taken = n.taken
		}
		if err := n.fill(in, taken, values, taken); err != nil {
			return nil, err
		}
	}
	return n.finish(), nil
}
