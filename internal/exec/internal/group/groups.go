package group

import (
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// groups is a table of keys, with the state of every call for each.
type groups struct {
	grouping *grouping
	// table is nil when there are no keys, and so one group.
	table *hashtable.Table
	// shown holds the first value met of each key whose type the table cannot give back, and nil for the others.
	shown    []*vector.Vector
	calls    []*callState
	reserved memory.Reservation

	keys  []*vector.Vector
	zeros []uint32
}

func (g *grouping) newGroups(expected int) *groups {
	made := &groups{grouping: g, shown: make([]*vector.Vector, len(g.keyTypes)), reserved: g.memory.NewReservation()}
	if len(g.keyTypes) > 0 {
		made.table = hashtable.New(g.keyTypes, expected)
	}
	for i, t := range g.keyTypes {
		if !hashtable.KeepsValues(t) {
			made.shown[i] = vector.New(t)
		}
	}
	for i := range g.Calls {
		made.calls = append(made.calls, g.newCallState(&g.Calls[i], made.calls))
	}
	made.growCalls()
	return made
}

// free gives up the memory of groups that no goroutine will use again.
func (g *groups) free() {
	if g.reserved.Release(); g.table != nil {
		g.table.Release()
	}
}

// clear drops the groups, and keeps what memory it can for others.
func (g *groups) clear() {
	g.table.Clear()
	for _, shown := range g.shown {
		if shown != nil {
			shown.Reset(shown.Type)
		}
	}
	for i, call := range g.calls {
		if states, ok := call.accumulator.(function.Compact); ok && call.mergeable() {
			states.Clear()
		} else {
			g.calls[i] = g.grouping.newCallState(call.Call, g.calls[:i])
		}
	}
}

func (g *groups) len() int {
	if g.table == nil {
		return 1
	}
	return g.table.Len()
}

func (g *groups) growCalls() {
	for _, call := range g.calls {
		call.accumulator.Grow(g.len())
	}
}

func (g *groups) size() (size int64) {
	if g.table != nil {
		size = g.table.Size()
	}
	for _, shown := range g.shown {
		if shown != nil {
			size += shown.Size()
		}
	}
	for _, call := range g.calls {
		size += call.size()
	}
	return size
}

// insert returns the group of each key, making those that are new.
func (g *groups) insert(keys []*vector.Vector, rows int) []uint32 {
	if g.table == nil {
		if len(g.zeros) < rows {
			g.zeros = make([]uint32, rows)
		}
		return g.zeros[:rows]
	}
	ids, fresh := g.table.Insert(keys, rows)
	if len(fresh) > 0 {
		for i, shown := range g.shown {
			if shown != nil {
				shown.AppendSelected(keys[i], fresh)
			}
		}
		g.growCalls()
	}
	return ids
}

func (g *groups) keysOf(batch *vector.Batch) []*vector.Vector {
	g.keys = flow.Columns(g.keys, batch, g.grouping.keys)
	return g.keys
}

func (g *groups) update(ids []uint32, batch *vector.Batch) error {
	for _, call := range g.calls {
		if err := call.update(ids, batch); err != nil {
			return err
		}
	}
	return nil
}

// keyReader fetches the keys of groups, for one goroutine.
type keyReader struct {
	groups  *groups
	keys    *vector.Batch
	scratch vector.Vector
}

func (g *groups) newKeyReader() *keyReader {
	return &keyReader{groups: g, keys: vector.NewBatch(g.grouping.keyTypes)}
}

func (r *keyReader) read(ids []uint32) []*vector.Vector {
	for i, key := range r.keys.Columns {
		if shown := r.groups.shown[i]; shown != nil {
			key.Gather(shown, ids)
		} else {
			r.groups.table.Keys(i, ids, key, &r.scratch)
		}
	}
	return r.keys.Columns
}

// merge adds some groups of other.
func (g *groups) merge(other *groups, ids []uint32) error {
	keys := other.newKeyReader()
	for len(ids) > 0 {
		from := ids[:min(len(ids), vector.BatchRows)]
		ids = ids[len(from):]
		targets := g.insert(keys.read(from), len(from))
		for i, call := range g.calls {
			if err := call.accumulator.Merge(targets, other.calls[i].accumulator, from); err != nil {
				return err
			}
		}
		if err := g.grouping.Env.Context.Err(); err != nil {
			return err
		}
	}
	return g.reserve()
}

// finish frees what only served to take rows.
func (g *groups) finish() error {
	for _, call := range g.calls {
		call.seen, call.finder = nil, nil
	}
	return g.reserve()
}

func (g *groups) reserve() error { return g.reserved.Resize(g.size()) }

// results returns the keys and then the results of some groups. With a backlog, those must be all of them, in order.
func (g *groups) results(rest []uint32) flow.Next {
	keys, out := g.newKeyReader(), &vector.Batch{}
	values := make([]vector.Vector, len(g.calls))
	wanted := g.grouping.newSieve()
	return func() (_ *vector.Batch, err error) {
		var ids []uint32
		for len(ids) == 0 {
			if len(rest) == 0 {
				return nil, nil
			}
			from := int(rest[0])
			end := from + min(len(rest), vector.BatchRows)
			for _, call := range g.calls {
				if end, err = call.backlog.complete(from, end, g.reserve); err != nil {
					return nil, err
				}
			}
			ids, rest = rest[:end-from], rest[end-from:]
			if ids, err = wanted.narrow(g, ids); err != nil {
				return nil, err
			}
		}
		out.Columns, out.Rows = append(out.Columns[:0], keys.read(ids)...), len(ids)
		for i, call := range g.calls {
			if err := call.results(ids, &values[i]); err != nil {
				return nil, err
			}
			out.Columns = append(out.Columns, &values[i])
			if states, ok := call.accumulator.(function.Discarder); ok && call.backlog != nil {
				states.Discard(ids)
			}
		}
		return out, nil
	}
}

func (s *callState) results(ids []uint32, out *vector.Vector) error {
	out.Reset(s.Result)
	return s.accumulator.Results(ids, out)
}

// sieve drops the groups that a Spec's Wanted rejects, before their other results are computed. It serves one goroutine.
type sieve struct {
	test   Test
	values vector.Vector
	ids    []uint32
	// idle counts the batches to pass untested, since a test that keeps most groups costs more than it saves.
	idle int
}

func (g *grouping) newSieve() *sieve {
	if g.Wanted == nil || !g.mergeable() {
		return nil
	}
	return &sieve{test: g.Wanted.NewTest()}
}

func (s *sieve) narrow(g *groups, ids []uint32) ([]uint32, error) {
	const idleBatches = 15
	if s == nil {
		return ids, nil
	} else if s.idle > 0 {
		s.idle--
		return ids, nil
	}
	if err := g.calls[g.grouping.Wanted.Call].results(ids, &s.values); err != nil {
		return nil, err
	}
	rows, err := s.test(&s.values)
	if len(rows) > len(ids)/2 {
		s.idle = idleBatches
	}
	s.ids = vector.Resized(s.ids, len(rows))
	for i, row := range rows {
		s.ids[i] = ids[row]
	}
	return s.ids, err
}
