// Package window computes window functions over rows that are already sorted.
//
// The rows are cut into chunks of whole partitions, and each chunk is a morsel. A call is computed for a whole chunk
// at once, so that many small partitions cost no more than one large one.
package window

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/exec/internal/group"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/extsort"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Spec describes the calls of one window. All operands are positions in the input, which has the given Types.
type Spec struct {
	Env   *function.Env
	Types []types.Type
	// Passed is how many of the first columns come out, ahead of the results.
	Passed      int
	PartitionBy []int
	OrderBy     []extsort.Key
	Calls       []Call
}

// Call is a window function or an aggregate, with its frame.
type Call struct {
	group.Call
	Unit       plan.FrameUnit
	Start, End Bound
	Exclude    plan.FrameExclusion
}

// Bound is one end of a frame. Offset serves ROWS and GROUPS, and Key and Edge serve RANGE.
type Bound struct {
	Kind      plan.BoundKind
	Offset    int64
	Key, Edge int
}

// chunkRows is the size from which a chunk ends with its partition.
var chunkRows = 8 * vector.BatchRows

// workBytesPerRow covers the arrays that a chunk needs besides its rows and its results.
const workBytesPerRow = 48

// Run returns the sorted rows with the result of each call added.
func Run(spec *Spec, sorted flow.Next) plan.Morsels {
	budget := spec.Env.Memory.Child()
	c := &cutter{Spec: spec, sorted: sorted}
	return flow.OnClose(flow.Tasks(-1, func(int) (flow.Next, error) {
		reserved := budget.NewReservation()
		rows, err := c.next(&reserved)
		if rows.Rows == 0 || err != nil {
			return nil, err
		}
		return flow.Lazily(func() (flow.Next, error) { return spec.compute(rows, &reserved) }), nil
	}), budget.Close)
}

// cutter cuts the sorted rows between partitions.
type cutter struct {
	*Spec
	sorted flow.Next
	// rest is the part of the last batch that belongs to the next chunk.
	rest *vector.Batch
}

func (c *cutter) next(reserved *memory.Reservation) (*vector.Batch, error) {
	chunk := vector.NewBatch(c.Types)
	if c.rest != nil {
		chunk.Append(c.rest)
		c.rest = nil
	}
	for c.rest == nil {
		batch, err := c.sorted()
		if batch == nil || err != nil {
			return chunk, err
		}
		if chunk.Rows+batch.Rows >= chunkRows && len(c.PartitionBy) > 0 {
			starts := c.runStarts(batch, c.PartitionBy, nil)
			if cut := int(starts[batch.Rows-1]); cut > 0 {
				batch, c.rest = batch.Slice(0, cut), batch.Slice(cut, batch.Rows)
			}
		}
		chunk.Append(batch)
		if err := reserved.Resize(chunk.Size() + int64(chunk.Rows)*int64(workBytesPerRow+8*len(c.Calls))); err != nil {
			return chunk, err
		}
	}
	return chunk, nil
}

// runStarts returns, for each row, the first of the neighbours that equal it in the given columns.
// If within is set, a run also starts wherever one of those does.
func (s *Spec) runStarts(rows *vector.Batch, columns []int, within []int32) []int32 {
	starts := make([]int32, rows.Rows)
	copy(starts, within)
	var scratch vector.Vector
	for _, position := range columns {
		keys := vector.Canonical(s.Types[position], rows.Columns[position], &scratch)
		for row := 1; row < rows.Rows; row++ {
			if !vector.SameKey(keys, row-1, row) {
				starts[row] = int32(row)
			}
		}
	}
	for row := 1; row < rows.Rows; row++ {
		starts[row] = max(starts[row], starts[row-1])
	}
	return starts
}

// runs says, for each row, where its run of rows starts and ends.
type runs struct {
	start, end []int32
}

func runsFrom(starts []int32) runs {
	ends, end := make([]int32, len(starts)), int32(len(starts))
	for row := len(starts) - 1; row >= 0; row-- {
		if ends[row] = end; starts[row] == int32(row) {
			end = int32(row)
		}
	}
	return runs{starts, ends}
}

// chunk is some whole partitions.
type chunk struct {
	*Spec
	rows              *vector.Batch
	partitions, peers runs
	reserved          *memory.Reservation
}

func (s *Spec) compute(rows *vector.Batch, reserved *memory.Reservation) (flow.Next, error) {
	order := make([]int, len(s.OrderBy))
	for i, key := range s.OrderBy {
		order[i] = key.Column
	}
	c := &chunk{Spec: s, rows: rows, reserved: reserved, partitions: runsFrom(s.runStarts(rows, s.PartitionBy, nil))}
	c.peers = runsFrom(s.runStarts(rows, order, c.partitions.start))

	out := &vector.Batch{Columns: rows.Columns[:s.Passed:s.Passed], Rows: rows.Rows}
	for i := range s.Calls {
		call, result := &s.Calls[i], vector.New(s.Calls[i].Result)
		compute := c.aggregate
		if call.Func.IsWindow() {
			compute = c.windowFunction
		}
		if err := compute(call, result); err != nil {
			return nil, err
		}
		out.Columns = append(out.Columns, result)
	}
	from := 0
	return func() (*vector.Batch, error) {
		if from >= out.Rows {
			reserved.Release()
			return nil, nil
		}
		from += vector.BatchRows
		return out.Slice(from-vector.BatchRows, min(from, out.Rows)), nil
	}, nil
}
