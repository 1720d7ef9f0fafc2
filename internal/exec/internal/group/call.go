package group

import (
	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/extsort"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// NoFilter is the Filter of a call that takes every row.
const NoFilter = -1

// Call is an aggregate whose operands are positions in the input.
type Call struct {
	Func     *function.Function
	Result   types.Type
	Args     []int
	Filter   int
	Distinct bool
	Order    []extsort.Key
}

func (c *Call) mergeable() bool { return c.Func.Associative && !c.Distinct && len(c.Order) == 0 }

// Accepted returns those of the batch's rows that the call sees. It may overwrite scratch.
func (c *Call) Accepted(batch *vector.Batch, scratch *[]uint32) []uint32 {
	rows := vector.All(batch.Rows)
	if c.Filter != NoFilter {
		verdicts, passed := batch.Columns[c.Filter], 0
		*scratch = vector.Resized(*scratch, batch.Rows)
		for row, verdict := range verdicts.Ints {
			(*scratch)[passed] = uint32(row)
			passed += int(verdict & types.BoolInt(!verdicts.IsNull(row)))
		}
		rows = (*scratch)[:passed]
	}
	for _, position := range c.Args {
		if arg := batch.Columns[position]; arg.HasNulls() && !c.Func.TakesNulls {
			*scratch = arg.SelectNotNull((*scratch)[:0], rows)
			rows = *scratch
		}
	}
	return rows
}

// NewAccumulator returns an empty state of the call, for input of the given types.
func (c *Call) NewAccumulator(env *function.Env, input []types.Type) function.Accumulator {
	return c.Func.NewAccumulator(env, typesAt(input, c.Args))
}

func typesAt(all []types.Type, positions []int) []types.Type {
	picked := make([]types.Type, len(positions))
	for i, position := range positions {
		picked[i] = all[position]
	}
	return picked
}

// callState is one call's state for all the groups of a table.
type callState struct {
	*Call
	accumulator function.Accumulator
	// operands lists the arguments, and then the sort keys.
	operands []int
	// seen holds each group's distinct arguments, and sorter the rows that wait for their order. Either may be nil.
	seen   *hashtable.Table
	sorter *extsort.Sorter
	run    *extsort.Run

	accepted, ids    []uint32
	picked, gathered vector.Batch
	// tagged is the group number and then the operands.
	tagged, fresh vector.Batch
	numbers       vector.Vector
}

func (g *grouping) newCallState(call *Call) *callState {
	s := &callState{Call: call, accumulator: call.NewAccumulator(g.Env, g.Types), operands: call.Args}
	var order []extsort.Key
	for _, key := range call.Order {
		s.operands = append(s.operands[:len(s.operands):len(s.operands)], key.Column)
		key.Column = len(s.operands)
		order = append(order, key)
	}
	tagged := append([]types.Type{types.Int8}, typesAt(g.Types, s.operands)...)
	if call.Distinct {
		s.seen = hashtable.New(tagged[:1+len(call.Args)], 0)
		// PostgreSQL finds duplicates by sorting, and users count on the order that this leaves.
		for i := 0; i < len(call.Args) && !call.Func.Associative; i++ {
			order = append(order, extsort.Key{Column: 1 + i})
		}
	}
	if order != nil {
		s.sorter = extsort.New(g.Env.Context, extsort.Options{Types: tagged, Keys: order, Memory: g.memory, TempDir: g.TempDir})
		s.run = s.sorter.NewRun()
		g.onClose(s.sorter.Close)
	}
	return s
}

func (s *callState) size() int64 {
	if s.seen != nil {
		return s.accumulator.Size() + s.seen.Size()
	}
	return s.accumulator.Size()
}

func (s *callState) update(ids []uint32, batch *vector.Batch) error {
	rows := s.Accepted(batch, &s.accepted)
	if len(rows) == 0 {
		return nil
	}
	s.picked.Columns, s.picked.Rows = flow.Columns(s.picked.Columns, batch, s.operands), batch.Rows
	operands := flow.Pick(&s.picked, rows, &s.gathered)
	if len(rows) < batch.Rows {
		s.ids = vector.Resized(s.ids, len(rows))
		for i, row := range rows {
			s.ids[i] = ids[row]
		}
		ids = s.ids
	}
	if s.seen == nil && s.sorter == nil {
		return s.accumulator.Update(ids, operands.Columns)
	}

	tagged := s.tag(ids, operands)
	if s.seen != nil {
		_, fresh := s.seen.Insert(tagged.Columns[:1+len(s.Args)], tagged.Rows)
		if len(fresh) == 0 {
			return nil
		}
		tagged = flow.Pick(tagged, fresh, &s.fresh)
	}
	if s.sorter != nil {
		return s.run.Add(0, tagged)
	}
	return s.updateTagged(tagged)
}

func (s *callState) tag(ids []uint32, operands *vector.Batch) *vector.Batch {
	s.numbers.Reset(types.Int8)
	s.numbers.Resize(len(ids))
	for i, id := range ids {
		s.numbers.Ints[i] = int64(id)
	}
	s.tagged.Columns, s.tagged.Rows = append(append(s.tagged.Columns[:0], &s.numbers), operands.Columns...), len(ids)
	return &s.tagged
}

func (s *callState) updateTagged(tagged *vector.Batch) error {
	s.ids = vector.Resized(s.ids, tagged.Rows)
	for i, number := range tagged.Columns[0].Ints {
		s.ids[i] = uint32(number)
	}
	return s.accumulator.Update(s.ids, tagged.Columns[1:1+len(s.Args)])
}

func (s *callState) finish() error {
	if s.seen = nil; s.sorter == nil {
		return nil
	}
	defer s.sorter.Close()
	sorted, err := s.sorter.Sorted()
	if err != nil {
		return err
	}
	return flow.Next(sorted.Next).Each(s.updateTagged)
}
