package window

import (
	"cmp"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// evaluator computes the calls for one tape.
type evaluator struct {
	*marker
	tape *tape
	// page is being computed, and its rows before given are out.
	page              *page
	given             int
	partitions, peers runs
	calls             []*callState
	reserved          memory.Reservation
	out               vector.Batch
}

// callState is how far a call has come.
type callState struct {
	*Call
	frames frames
	// aggregate is nil for a window function.
	aggregate *aggregator
	ranks     ranks
	// results are those of the page's rows from first. A call stops early when they are wide.
	results, view vector.Vector
	first         int
}

func (m *marker) newEvaluator(t *tape, budget *memory.Budget) *evaluator {
	e := &evaluator{marker: m, tape: t, page: &page{Batch: &vector.Batch{}}, reserved: budget.NewReservation()}
	e.partitions = runs{column: m.partitions.column, endless: len(m.PartitionBy) == 0}
	e.peers = runs{column: m.peers.column, endless: len(m.PartitionBy)+len(m.peers.keys) == 0}
	for i := range m.Calls {
		call := &callState{Call: &m.Calls[i]}
		if !call.Func.IsWindow() {
			call.aggregate = e.newAggregator(call)
		}
		e.calls = append(e.calls, call)
	}
	return e
}

func (e *evaluator) next() (*vector.Batch, error) {
	if e.given == e.page.Rows && !e.turnPage() {
		e.reserved.Release()
		e.tape.rows.Forget(e.tape.rows.Blocks())
		return nil, e.tape.err
	}
	from, to := e.given, e.page.Rows
	for _, call := range e.calls {
		if call.first+call.results.Len() == from {
			call.first = from
			call.results.Reset(call.Result)
			if err := e.compute(call, from); err != nil || e.tape.err != nil {
				return nil, cmp.Or(e.tape.err, err)
			}
		}
		to = min(to, call.first+call.results.Len())
	}
	passed := vector.Batch{Columns: e.page.Columns[:e.Passed]}
	e.out.Columns, e.out.Rows, e.given = append(e.out.Columns[:0], passed.Slice(from, to).Columns...), to-from, to
	for _, call := range e.calls {
		call.view = call.results.Slice(from-call.first, to-call.first)
		e.out.Columns = append(e.out.Columns, &call.view)
	}
	return &e.out, e.Env.Context.Err()
}

// compute appends the results of some of the page's rows, starting with from.
func (e *evaluator) compute(call *callState, from int) error {
	if from == 0 && call.usesFrame() {
		e.findFrames(call)
	}
	if call.aggregate != nil {
		return call.aggregate.compute(from)
	}
	return e.windowFunction(call, from)
}

// turnPage reports whether there is another.
func (e *evaluator) turnPage() bool {
	if e.page.Rows > 0 && e.partitions.endless {
		needed := e.page.end
		for _, call := range e.calls {
			needed = min(needed, e.firstNeeded(call))
		}
		e.tape.rows.Forget(e.tape.rows.Find(needed))
	}
	next := e.tape.page(e.page.end)
	if next == nil {
		return false
	}
	e.page, e.given = next, 0
	e.partitions.turnTo(next)
	e.peers.turnTo(next)
	for _, call := range e.calls {
		call.first = 0
		call.results.Reset(call.Result)
	}
	return true
}

// firstNeeded returns a position before which the call will read nothing after this page.
func (e *evaluator) firstNeeded(call *callState) int64 {
	last := e.page.Rows - 1
	switch kind := call.Func.Window; {
	case kind == function.Lag && len(call.Args) == 1:
		return e.page.end - 1
	case (kind == function.Lag || kind == function.Lead) && len(call.Args) > 1:
		return 0
	case !call.usesFrame():
		return e.page.end
	case call.measures(call.Start) || call.measures(call.End):
		return 0 // an edge in months or days can move backwards
	case call.aggregate != nil && call.grows():
		return call.frames.end.at[last]
	}
	return min(call.frames.start.at[last], call.frames.end.at[last])
}

// reserve counts the states of the aggregates.
func (e *evaluator) reserve() error {
	var size int64
	for _, call := range e.calls {
		if call.aggregate != nil {
			size += call.aggregate.size()
		}
	}
	return e.reserved.Resize(size)
}

// runs says, for each row of a page, where its partition or its group of peers starts and ends.
type runs struct {
	column int
	// endless is set if the whole tape is one run.
	endless bool
	page    *page
	numbers []int64
	starts  []int64
	// number and start are of the last run on the pages so far. ends is empty until it is asked for.
	number, start int64
	ends          []int64
	furthestEnd   int64
}

func (r *runs) turnTo(p *page) {
	r.page, r.numbers, r.starts, r.ends = p, p.Columns[r.column].Ints, vector.Resized(r.starts, p.Rows), r.ends[:0]
	for row, number := range r.numbers {
		if number != r.number {
			r.number, r.start = number, p.start+int64(row)
		}
		r.starts[row] = r.start
	}
}

func (r *runs) findEnds(t *tape) []int64 {
	if len(r.ends) > 0 {
		return r.ends
	}
	end := int64(openEnd)
	if !r.endless {
		r.furthestEnd = t.seek(r.column, r.number+1, max(r.furthestEnd, r.page.end))
		end = r.furthestEnd
	}
	r.ends = vector.Resized(r.ends, r.page.Rows)
	for row := len(r.ends) - 1; row >= 0; row-- {
		if r.ends[row] = end; r.starts[row] == r.page.start+int64(row) {
			end = r.starts[row]
		}
	}
	return r.ends
}

func (r *runs) side(t *tape, end bool) []int64 {
	if end {
		return r.findEnds(t)
	}
	return r.starts
}
