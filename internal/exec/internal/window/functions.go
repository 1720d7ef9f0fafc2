package window

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func (c *chunk) windowFunction(call *Call, out *vector.Vector) error {
	args := flow.Columns(nil, c.rows, call.Args)
	switch kind := call.Func.Window; kind {
	case function.RowNumber, function.Rank, function.DenseRank, function.PercentRank, function.CumulativeDistribution:
		c.rank(kind, out)
	case function.Tile:
		return c.ntile(args[0], out)
	case function.Lag:
		c.shifted(args, -1, out)
	case function.Lead:
		c.shifted(args, 1, out)
	case function.FirstValue, function.LastValue, function.NthValue:
		return c.frameValue(call, args, out)
	default:
		return pgerr.Unsupported("this window function")
	}
	return nil
}

func (c *chunk) rank(kind function.WindowKind, out *vector.Vector) {
	out.Resize(c.rows.Rows)
	var peerGroups int64
	for row, first := range c.partitions.start {
		size, before := c.partitions.end[row]-first, c.peers.start[row]-first
		switch kind {
		case function.RowNumber:
			out.Ints[row] = int64(row) - int64(first) + 1
		case function.Rank:
			out.Ints[row] = int64(before) + 1
		case function.DenseRank:
			if int(first) == row {
				peerGroups = 0
			}
			peerGroups += types.BoolInt(int(c.peers.start[row]) == row)
			out.Ints[row] = peerGroups
		case function.PercentRank:
			out.Floats[row] = float64(before) / float64(max(size-1, 1))
		default:
			out.Floats[row] = float64(c.peers.end[row]-first) / float64(size)
		}
	}
}

// ntile follows PostgreSQL in taking the number of buckets from the first row of the partition that has one.
func (c *chunk) ntile(counts, out *vector.Vector) error {
	var buckets, first int64
	for row, start := range c.partitions.start {
		if int(start) == row {
			buckets = 0
		}
		if buckets == 0 && counts.IsNull(row) {
			out.AppendNull()
			continue
		}
		if buckets == 0 {
			if buckets, first = counts.Ints[row], int64(row); buckets <= 0 {
				return pgerr.New(pgerr.InvalidArgumentForNtile, "argument of ntile must be greater than zero")
			}
		}
		size, position := int64(c.partitions.end[row]-start), int64(row)-first
		small, larger := size/buckets, size%buckets
		if position < larger*(small+1) {
			out.AppendInt(position/(small+1) + 1)
		} else {
			out.AppendInt((position-larger)/small + 1)
		}
	}
	return nil
}

func (c *chunk) shifted(args []*vector.Vector, direction int64, out *vector.Vector) {
	for row := range c.rows.Rows {
		source := int64(row) + direction
		if len(args) > 1 {
			source = int64(row) + direction*args[1].Ints[row]
		}
		switch {
		case len(args) > 1 && args[1].IsNull(row):
			out.AppendNull()
		case source >= int64(c.partitions.start[row]) && source < int64(c.partitions.end[row]):
			out.AppendFrom(args[0], int(source))
		case len(args) > 2:
			out.AppendFrom(args[2], row)
		default:
			out.AppendNull()
		}
	}
}

func (c *chunk) frameValue(call *Call, args []*vector.Vector, out *vector.Vector) error {
	frames, sources, last := c.frames(call), make([]uint32, c.rows.Rows), call.Func.Window == function.LastValue
	for row := range sources {
		sources[row] = vector.NoRow
		var skip int64
		if len(args) > 1 {
			if args[1].IsNull(row) {
				continue
			}
			if skip = args[1].Ints[row] - 1; skip < 0 {
				return pgerr.New(pgerr.InvalidArgumentForNthValue, "argument of nth_value must be greater than zero")
			}
		}
		for _, rows := range frames.of(row) {
			size := int64(rows.to - rows.from)
			if last && size > 0 {
				sources[row] = uint32(rows.to - 1)
			} else if !last && skip >= 0 && skip < size {
				sources[row] = uint32(int64(rows.from) + skip)
			}
			skip -= size
		}
	}
	out.GatherOrNull(args[0], sources, nil)
	out.Type = call.Result
	return nil
}
