package window

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/exec/internal/group"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// feeder adds rows of the tape to the groups of an accumulator, a batch at a time. A group gets its rows in order.
type feeder struct {
	*evaluator
	call        *Call
	accumulator function.Accumulator
	// waiting is in the order of the pages. Past its length lie entries whose memory can be used again.
	waiting []*waitingRows
	count   int
	// latest is the entry last added to, if it still waits.
	latest *waitingRows

	args, gathered vector.Batch
	plainer        vector.Plainer
	err            error
}

// waitingRows is rows of one page, with the group of each.
type waitingRows struct {
	*page
	groups, rows []uint32
	// sifted is set if the call may not see every row of the page.
	sifted bool
}

// maxWaitingPages is enough for both ends of a frame and of what it excludes.
const maxWaitingPages = 6

func (f *feeder) restart(groups int) {
	if states, ok := f.accumulator.(function.Compact); ok {
		states.Clear()
	} else {
		f.accumulator = f.call.NewAccumulator(f.Env, f.Types)
	}
	f.accumulator.Grow(groups)
}

func (f *feeder) add(target uint32, rows span) {
	if w := f.latest; w != nil && rows.to == rows.from+1 && w.holds(rows.from) && !w.sifted && f.count < vector.BatchRows {
		w.groups, w.rows, f.count = append(w.groups, target), append(w.rows, uint32(rows.from-w.start)), f.count+1
		return
	}
	for rows.from < rows.to && f.err == nil {
		w := f.waitingFor(rows.from)
		if w == nil {
			f.err = f.tape.err
			return
		}
		from, to := int(rows.from-w.start), int(min(rows.to, w.end)-w.start)
		n := len(w.rows)
		groups, list := vector.Resized(w.groups, n+to-from), vector.Resized(w.rows, n+to-from)
		for row := from; row < to; row++ {
			if !w.sifted || f.sees(w.page, row) {
				groups[n], list[n] = target, uint32(row)
				n++
			}
		}
		w.groups, w.rows, f.latest = groups[:n], list[:n], w
		if rows.from, f.count = w.end, f.count+to-from; f.count >= vector.BatchRows {
			f.flush()
			f.err = cmp.Or(f.err, f.Env.Context.Err(), f.reserve())
		}
	}
}

func (f *feeder) sees(p *page, row int) bool {
	if f.call.Filter != group.NoFilter {
		if verdicts := p.Columns[f.call.Filter]; verdicts.Ints[row] == 0 || verdicts.IsNull(row) {
			return false
		}
	}
	return f.call.Func.TakesNulls || !slices.ContainsFunc(f.call.Args, func(arg int) bool { return p.Columns[arg].IsNull(row) })
}

func (f *feeder) waitingFor(position int64) *waitingRows {
	at := 0
	for ; at < len(f.waiting) && f.waiting[at].start <= position; at++ {
		if f.waiting[at].holds(position) {
			return f.waiting[at]
		}
	}
	p := f.tape.page(position)
	if p == nil {
		return nil
	}
	if len(f.waiting) == maxWaitingPages {
		f.flush()
		at = 0
	}
	unused := slices.Grow(f.waiting, 1)[:len(f.waiting)+1]
	w := unused[len(f.waiting)]
	if w == nil {
		w = &waitingRows{}
	}
	w.page, w.groups, w.rows = p, w.groups[:0], w.rows[:0]
	w.sifted = f.call.Filter != group.NoFilter || slices.ContainsFunc(f.call.Args, func(arg int) bool { return p.Columns[arg].HasNulls() })
	f.waiting = slices.Insert(unused[:len(f.waiting)], at, w)
	return w
}

func (f *feeder) flush() {
	for _, w := range f.waiting {
		if f.err != nil || len(w.rows) == 0 {
			continue
		}
		f.args.Columns = flow.Columns(f.args.Columns, w.Batch, f.call.Args)
		f.gathered.Gather(&f.args, w.rows)
		for _, arg := range f.gathered.Columns {
			if !f.call.Func.TakesNulls {
				arg.Nulls = arg.Nulls[:0]
			}
		}
		f.err = f.accumulator.Update(w.groups, f.call.Readable(f.gathered.Columns, &f.plainer))
	}
	f.waiting, f.count, f.latest = f.waiting[:0], 0, nil
}

func (f *feeder) results(groups []uint32, out *vector.Vector) {
	if f.flush(); f.err == nil {
		f.err = f.accumulator.Results(groups, out)
	}
}
