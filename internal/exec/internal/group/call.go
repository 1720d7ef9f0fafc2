package group

import (
	"slices"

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
	Func   *function.Function
	Result types.Type
	// Fixed holds the first arguments, if they are constants that need no column. Args are the others.
	Fixed    []types.Field
	Args     []int
	Filter   int
	Distinct bool
	Order    []extsort.Key
}

func (c *Call) mergeable() bool { return c.Func.Associative && !c.Distinct && len(c.Order) == 0 }

// heedsArrival reports whether the result may depend on the order in which the rows come.
func (c *Call) heedsArrival(input []types.Type) bool {
	return !c.Func.Associative && slices.ContainsFunc(c.Args, func(arg int) bool {
		sorted := c.Distinct || slices.ContainsFunc(c.Order, func(key extsort.Key) bool { return key.Column == arg })
		return !sorted || !c.Func.OrderedSet && !hashtable.KeepsValues(input[arg])
	})
}

// sharesSort reports whether two calls sort the same rows in the same way.
func (c *Call) sharesSort(other *Call) bool {
	return len(c.Order) > 0 && !c.Distinct && !other.Distinct && c.Filter == other.Filter && c.Func.TakesNulls == other.Func.TakesNulls &&
		slices.Equal(c.Args, other.Args) && slices.Equal(c.Order, other.Order)
}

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
	var args []types.Type
	for _, arg := range c.Fixed {
		args = append(args, arg.Type)
	}
	return c.Func.NewAccumulator(env, append(args, typesAt(input, c.Args)...))
}

// Readable returns the arguments in a form that the accumulator reads.
func (c *Call) Readable(args []*vector.Vector, plainer *vector.Plainer) []*vector.Vector {
	if c.Func.TakesWide {
		return args
	}
	return plainer.Columns(args)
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
	// operands lists the arguments, and then the other sort keys.
	operands []int
	// seen holds each group's distinct arguments, and takes no more once there is a finder. It may be nil.
	seen   *hashtable.Table
	finder *hashtable.Finder
	// backlog, unless nil, takes the rows in place of the accumulator. Several calls may have the same.
	backlog *backlog

	fixed            []vector.Vector
	args             []*vector.Vector
	plainer          vector.Plainer
	accepted, ids    []uint32
	picked, gathered vector.Batch
	// tagged is the group number and then the operands.
	taggedTypes   []types.Type
	tagged, fresh vector.Batch
	numbers       vector.Vector
}

func (g *grouping) newCallState(call *Call, earlier []*callState) *callState {
	s := &callState{Call: call, accumulator: call.NewAccumulator(g.Env, g.Types), operands: slices.Clip(call.Args)}
	for _, key := range call.Order {
		if !slices.Contains(s.operands, key.Column) {
			s.operands = append(s.operands, key.Column)
		}
	}
	s.taggedTypes = append([]types.Type{types.Int8}, typesAt(g.Types, s.operands)...)
	if call.Distinct {
		s.seen = hashtable.New(s.taggedTypes[:1+len(call.Args)], 0)
	}
	// PostgreSQL finds duplicates by sorting, and users count on the order that this leaves.
	if i := slices.IndexFunc(earlier, func(other *callState) bool { return call.sharesSort(other.Call) }); i >= 0 {
		s.backlog = earlier[i].backlog
		s.backlog.calls = append(s.backlog.calls, s)
	} else if len(call.Order) > 0 || call.Distinct && !call.Func.Associative {
		s.backlog = g.newBacklog(s)
	}
	return s
}

// stopGrowing puts off the rows that would make the call's state larger.
func (s *callState) stopGrowing(g *grouping) {
	if s.seen != nil && s.finder == nil {
		s.finder = s.seen.NewFinder()
	}
	_, grows := s.accumulator.(function.Discarder)
	if s.backlog == nil && (s.Distinct || grows && !s.Func.Associative && len(g.keys) > 0) {
		s.backlog = g.newBacklog(s)
	}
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
	if s.seen == nil && s.backlog == nil {
		return s.accumulator.Update(ids, s.withFixed(operands.Columns, len(ids)))
	}
	if counter, ok := s.accumulator.(function.Counter); ok && !s.Distinct {
		counter.Count(ids)
	}
	if s.backlog != nil && s.backlog.calls[0] != s {
		return nil
	}

	tagged := s.tag(ids, operands)
	if s.seen != nil {
		if tagged = flow.Pick(tagged, s.unseen(tagged), &s.fresh); tagged.Rows == 0 {
			return nil
		}
	}
	if s.backlog != nil {
		return s.backlog.run.Add(0, tagged)
	}
	return s.updateTagged(tagged)
}

func (s *callState) unseen(tagged *vector.Batch) []uint32 {
	keys := tagged.Columns[:1+len(s.Args)]
	if s.finder == nil {
		_, fresh := s.seen.Insert(keys, tagged.Rows)
		return fresh
	}
	s.accepted = s.accepted[:0]
	for row, id := range s.finder.Find(keys, tagged.Rows) {
		if id == hashtable.Missing {
			s.accepted = append(s.accepted, uint32(row))
		}
	}
	return s.accepted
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
	return s.accumulator.Update(s.groupsOf(tagged), s.withFixed(tagged.Columns[1:1+len(s.Args)], tagged.Rows))
}

func (s *callState) withFixed(args []*vector.Vector, rows int) []*vector.Vector {
	s.fixed, s.args = vector.Resized(s.fixed, len(s.Fixed)), s.args[:0]
	for i, arg := range s.Fixed {
		s.fixed[i].Fill(arg.Type, arg.Value, rows)
		s.args = append(s.args, &s.fixed[i])
	}
	s.args = append(s.args, s.Readable(args, &s.plainer)...)
	return s.args
}

func (s *callState) groupsOf(tagged *vector.Batch) []uint32 {
	s.ids = vector.Resized(s.ids, tagged.Rows)
	for i, number := range tagged.Columns[0].Ints {
		s.ids[i] = uint32(number)
	}
	return s.ids
}
