package join

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/exec/internal/spill"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// rounds joins as many of the built rows as fit with all the probing rows, and then the next. What becomes of a probing
// row for having a match or none is decided in the last round. A nil *rounds is the only round.
type rounds struct {
	*builder
	// probe has the probing rows, each with its number as a last column. matched is nil if their matches do not matter.
	probe   *spill.Buffer
	matched marks
	// block is the first of the built rows that no round has taken.
	block   int
	current *flow.Iterator
}

func (b *builder) joinInRounds(openProbe OpenProbe) (plan.Morsels, error) {
	s := b.spec
	if err := cmp.Or(flow.Over(b.take()...).Each(b.unsplit.Add), b.unsplit.Flush()); err != nil {
		return nil, err
	}
	b.reserved.Release()
	probe, err := openProbe(nil)
	if err != nil {
		return nil, err
	}
	r := &rounds{builder: b, probe: b.store.NewBuffer(append(expr.Types(s.Probe.Columns), types.Int8)), current: s.Workers.InOrder(flow.Empty())}
	var count int64
	numbers := vector.New(types.Int8)
	err = s.Workers.InOrder(probe).Each(func(batch *vector.Batch) error {
		numbers.Resize(batch.Rows)
		for row := range numbers.Ints {
			numbers.Ints[row], count = count, count+1
		}
		return r.probe.Add(&vector.Batch{Columns: append(slices.Clip(batch.Columns), numbers), Rows: batch.Rows})
	})
	if err := cmp.Or(err, r.probe.Flush()); err != nil {
		return nil, err
	}
	if s.keepsUnmatched(!s.Join.BuildLeft) || s.existenceOnly() && !s.Join.BuildLeft {
		r.matched = newMarks(count)
	}
	return flow.Serial(r.next, func() { r.current.Close() }), nil
}

func (r *rounds) next() (*vector.Batch, error) {
	for {
		if batch, err := r.current.Next(); batch != nil || err != nil || !r.moreFollow() {
			return batch, err
		}
		r.current.Close()
		r.dropTable()
		if err := r.start(); err != nil {
			return nil, err
		}
	}
}

func (r *rounds) start() error {
	for r.reserved.Release(); r.moreFollow(); r.block++ {
		rows, err := r.unsplit.Block(r.block)
		if err != nil {
			return err
		}
		if r.keep(0, rows) {
			continue
		}
		if len(r.kept) == 0 {
			r.kept, r.block = []piece{{rows: rows}}, r.block+1
		}
		break
	}
	r.unsplit.Forget(r.block)
	joined, err := r.joinInMemory(func([]*expr.Expr) (plan.Morsels, error) { return r.probe.Morsels(), nil }, r)
	if err == nil {
		r.current = r.spec.Workers.InOrder(joined)
	}
	return err
}

func (r *rounds) moreFollow() bool { return r != nil && r.block < r.unsplit.Blocks() }

func numbersOf(probe *vector.Batch) []int64 { return probe.Columns[len(probe.Columns)-1].Ints }

// recall sets matched to 1 for the rows that have had a match in an earlier round.
func (r *rounds) recall(probe *vector.Batch, matched []int64) {
	if r != nil && r.matched != nil {
		for row, number := range numbersOf(probe) {
			matched[row] = types.BoolInt(r.matched.has(uint64(number)))
		}
	}
}

// remember notes that some rows have a match.
func (r *rounds) remember(probe *vector.Batch, rows []uint32) {
	if r != nil && r.matched != nil {
		numbers := numbersOf(probe)
		for _, row := range rows {
			r.matched.set(uint64(numbers[row]))
		}
	}
}
