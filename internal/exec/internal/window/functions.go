package window

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// ranks is what dense_rank and ntile remember of a partition.
type ranks struct {
	// firstPeers is the number of its first group of peers.
	firstPeers int64
	// buckets is 0 until a row has given their number, and first is that row.
	buckets, first int64
}

func (e *evaluator) windowFunction(call *callState, from int) error {
	switch call.Func.Window {
	case function.RowNumber, function.Rank, function.DenseRank, function.PercentRank, function.CumulativeDistribution:
		e.rank(call)
	case function.Tile:
		return e.ntile(call)
	case function.Lag:
		e.shifted(call, from, -1)
	case function.Lead:
		e.shifted(call, from, 1)
	case function.FirstValue, function.LastValue, function.NthValue:
		return e.frameValue(call, from)
	default:
		return pgerr.Unsupported("this window function")
	}
	return nil
}

func (e *evaluator) partitionSize(row int) int64 {
	return e.tape.reach(e.partitions.findEnds(e.tape)[row]) - e.partitions.starts[row]
}

func (e *evaluator) rank(call *callState) {
	out, kind := &call.results, call.Func.Window
	out.Resize(e.page.Rows)
	for row, first := range e.partitions.starts {
		switch position := e.page.start + int64(row); kind {
		case function.RowNumber:
			out.Ints[row] = position - first + 1
		case function.Rank:
			out.Ints[row] = e.peers.starts[row] - first + 1
		case function.DenseRank:
			if position == first {
				call.ranks.firstPeers = e.peers.numbers[row]
			}
			out.Ints[row] = e.peers.numbers[row] - call.ranks.firstPeers + 1
		case function.PercentRank:
			out.Floats[row] = float64(e.peers.starts[row]-first) / float64(max(e.partitionSize(row)-1, 1))
		default:
			out.Floats[row] = float64(e.tape.reach(e.peers.findEnds(e.tape)[row])-first) / float64(e.partitionSize(row))
		}
	}
}

// ntile follows PostgreSQL in taking the number of buckets from the first row of the partition that has one.
func (e *evaluator) ntile(call *callState) error {
	counts, out, r := e.page.Columns[call.Args[0]], &call.results, &call.ranks
	for row, start := range e.partitions.starts {
		position := e.page.start + int64(row)
		if position == start {
			r.buckets = 0
		}
		if r.buckets == 0 && counts.IsNull(row) {
			out.AppendNull()
			continue
		}
		if r.buckets == 0 {
			if r.buckets, r.first = counts.Ints[row], position; r.buckets <= 0 {
				return pgerr.New(pgerr.InvalidArgumentForNtile, "argument of ntile must be greater than zero")
			}
		}
		size, before := e.partitionSize(row), position-r.first
		small, larger := size/r.buckets, size%r.buckets
		if before < larger*(small+1) {
			out.AppendInt(before/(small+1) + 1)
		} else {
			out.AppendInt((before-larger)/small + 1)
		}
	}
	return nil
}

// appendFrom gives a call the result that its first argument has at a position, unless the tape ends before that.
func (e *evaluator) appendFrom(call *callState, position int64) bool {
	p := e.tape.page(position)
	if p != nil {
		call.results.AppendFrom(p.Columns[call.Args[0]], int(position-p.start))
	}
	return p != nil
}

func (e *evaluator) shifted(call *callState, from int, direction int64) {
	args, out := flow.Columns(nil, e.page.Batch, call.Args), &call.results
	firsts, ends := e.partitions.starts, e.partitions.findEnds(e.tape)
	for row := from; row < e.page.Rows && len(out.Data) < vector.BatchBytes; row++ {
		offset := direction
		if len(args) > 1 {
			offset *= args[1].Ints[row]
		}
		switch source := e.page.start + int64(row) + offset; {
		case len(args) > 1 && args[1].IsNull(row):
			out.AppendNull()
		case source >= firsts[row] && source < ends[row] && e.appendFrom(call, source):
		case len(args) > 2:
			out.AppendFrom(args[2], row)
		default:
			out.AppendNull()
		}
	}
}

func (e *evaluator) frameValue(call *callState, from int) error {
	args, out, last := flow.Columns(nil, e.page.Batch, call.Args), &call.results, call.Func.Window == function.LastValue
	for row := from; row < e.page.Rows && len(out.Data) < vector.BatchBytes; row++ {
		source, skip := int64(-1), int64(0)
		if len(args) > 1 {
			if args[1].IsNull(row) {
				out.AppendNull()
				continue
			}
			if skip = args[1].Ints[row] - 1; skip < 0 {
				return pgerr.New(pgerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
			}
		}
		for _, rows := range e.frame(call, row) {
			size := rows.to - rows.from
			if last && size > 0 {
				source = rows.to - 1
			} else if !last && skip >= 0 && skip < size {
				source = rows.from + skip
			}
			skip -= size
		}
		if source < 0 || !e.appendFrom(call, source) {
			out.AppendNull()
		}
	}
	return nil
}
