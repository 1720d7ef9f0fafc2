// Package window computes window functions over rows that are already sorted.
//
// The rows are laid on a tape, which spills, and the calls are computed for one page of it after another. Frames reach
// other pages by position, so no partition need fit in memory. With PARTITION BY, each tape holds some whole partitions
// and is a morsel. Without, there is one tape, which reads its input no further than the frames so far need, and forgets
// what they have left behind.
package window

import (
	"slices"
	"sort"

	"github.com/winnowdb/winnow/internal/exec/internal/group"
	"github.com/winnowdb/winnow/internal/exec/internal/spill"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/extsort"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Spec describes the calls of one window. All operands are positions in the input, which has the given Types.
type Spec struct {
	Env     *function.Env
	TempDir string
	Types   []types.Type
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

// tapeRows is the size from which a tape ends with its partition.
var tapeRows = 8 * vector.BatchRows

// Run returns the sorted rows with the result of each call added.
func Run(spec *Spec, sorted flow.Next) plan.Morsels {
	budget := spec.Env.Memory.Child()
	store, m := spill.NewStore(budget, spec.TempDir).Recycling(), newMarker(spec, sorted)
	release := func() {
		store.Close()
		budget.Close()
	}
	if len(spec.PartitionBy) == 0 {
		return flow.Serial(m.newEvaluator(&tape{rows: store.NewBuffer(m.types), more: m.next}, budget).next, release)
	}
	c := &cutter{marker: m, store: store}
	return flow.OnClose(flow.Tasks(-1, func(int) (flow.Next, error) {
		rows, err := c.cut()
		if err != nil || rows.Rows() == 0 {
			return nil, err
		}
		return m.newEvaluator(&tape{rows: rows, size: rows.Rows()}, budget).next, nil
	}), release)
}

// RunSorted is Run for the rows of a sorter. If they are in memory, each morsel fetches and marks its own.
func RunSorted(spec *Spec, sorter *extsort.Sorter) (plan.Morsels, error) {
	rows, order, err := sorter.Arranged()
	if err != nil {
		return nil, err
	}
	if rows == nil || len(spec.PartitionBy) == 0 {
		merge, err := sorter.Sorted()
		if err != nil {
			return nil, err
		}
		return Run(spec, merge.Next), nil
	}
	budget := spec.Env.Memory.Child()
	store := spill.NewStore(budget, spec.TempDir).Recycling()
	return flow.OnClose(flow.Tasks(-1, func(int) (flow.Next, error) {
		if len(order) == 0 {
			return nil, nil
		}
		end := min(tapeRows, len(order))
		last := order[end-1]
		end += sort.Search(len(order)-end, func(i int) bool { return !spec.samePartition(rows, last, order[end+i]) })
		own, gathered := order[:end], &vector.Batch{}
		order = order[end:]
		m := newMarker(spec, func() (*vector.Batch, error) {
			if len(own) == 0 {
				return nil, nil
			}
			gathered.Gather(rows, own[:min(len(own), vector.BatchRows)])
			own = own[gathered.Rows:]
			return gathered, nil
		})
		return m.newEvaluator(&tape{rows: store.NewBuffer(m.types), more: m.next}, budget).next, nil
	}), func() {
		store.Close()
		budget.Close()
	}), nil
}

func (s *Spec) samePartition(rows *vector.Batch, a, b uint32) bool {
	return !slices.ContainsFunc(s.PartitionBy, func(key int) bool {
		x, y := rows.Columns[key].Value(int(a)), rows.Columns[key].Value(int(b))
		return x.Null != y.Null || !x.Null && types.Compare(s.Types[key], x, y) != 0
	})
}

// cutter cuts the marked rows between partitions.
type cutter struct {
	*marker
	store *spill.Store
	// rest is the part of the last batch that belongs to the next tape.
	rest *vector.Batch
}

func (c *cutter) cut() (rows *spill.Buffer, err error) {
	rows = c.store.NewBuffer(c.types)
	batch, count := c.rest, 0
	for c.rest = nil; c.rest == nil; batch = nil {
		partition := c.partitions.number
		if batch == nil {
			if batch, err = c.next(); err != nil {
				return nil, err
			} else if batch == nil {
				break
			}
		}
		if count += batch.Rows; count >= tapeRows && c.partitions.number != partition {
			if at, _ := slices.BinarySearch(batch.Columns[c.partitions.column].Ints, c.partitions.number); count > batch.Rows-at {
				batch, c.rest = batch.Slice(0, at), batch.Slice(at, batch.Rows)
			}
		}
		if err := rows.Add(batch); err != nil {
			return nil, err
		}
	}
	return rows, rows.Flush()
}
