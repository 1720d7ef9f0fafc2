// Package group computes aggregates.
//
// Each worker fills a table of its own, and the tables are merged at the end. A table stops taking new keys once it
// outgrows the cache or its share of memory. Rows with other keys are then split by hash, in memory or on disk, and each
// part is grouped by itself as a morsel of the output. Calls that cannot be merged see all the rows of a group in one
// table: that of a part if there are many rows, and otherwise the only one. Their rows wait in a sort if they have an order of their own, or
// once their states have grown too large.
package group

import (
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Spec describes an aggregation.
type Spec struct {
	Env     *function.Env
	Workers flow.Workers
	TempDir string
	// Types are those of the input.
	Types []types.Type
	// Sets lists the positions of the keys of each grouping.
	Sets  [][]int
	Calls []Call
	// Expected is a guess at the number of groups in a set, and InputRows at that of the rows. Either may be 0, for none.
	Expected, InputRows int
	// Wanted may be nil.
	Wanted *Wanted
}

// Wanted says which groups are of use, by the result of one call. Others may be left out.
type Wanted struct {
	Call int
	// NewTest is called for each goroutine.
	NewTest func() Test
}

// Test returns the rows of the results that pass.
type Test func(results *vector.Vector) ([]uint32, error)

// From this input on, calls that cannot be merged gain by a split.
var minScatteredRows = 64 * vector.BatchRows

const minScatteredMorsels = 8

// Run reads all of input, and returns the groups of each set: its keys, and then the result of each call.
func Run(spec *Spec, input plan.Morsels) ([]plan.Morsels, error) {
	groupings := make([]*grouping, len(spec.Sets))
	for i, keys := range spec.Sets {
		groupings[i] = &grouping{Spec: spec, keys: keys, keyTypes: typesAt(spec.Types, keys), memory: spec.Env.Memory.Child(), copiesValues: spec.copiesLongValues(keys)}
		groupings[i].scatters = len(keys) > 0 && !spec.mergeable() && (spec.InputRows >= minScatteredRows || input.Count() >= minScatteredMorsels)
	}
	err := spec.consume(groupings, input)
	results := make([]plan.Morsels, len(groupings))
	for i := 0; i < len(groupings) && err == nil; i++ {
		results[i], err = groupings[i].finish()
		results[i] = flow.OnClose(results[i], groupings[i].close)
	}
	if err != nil {
		for _, g := range groupings {
			g.close()
		}
		return nil, err
	}
	return results, nil
}

func (s *Spec) mergeable() bool {
	return !slices.ContainsFunc(s.Calls, func(call Call) bool { return !call.mergeable() })
}

func (s *Spec) copiesLongValues(keys []int) bool {
	const shortLength = 256
	mayBeLong := func(t types.Type) bool {
		length, limited := t.MaxLength()
		return t.Kind() == types.Bytes && t.Base != types.NumericOID && (!limited || length > shortLength)
	}
	return slices.ContainsFunc(typesAt(s.Types, keys), func(t types.Type) bool { return mayBeLong(t) && !hashtable.KeepsValues(t) }) ||
		slices.ContainsFunc(s.Calls, func(call Call) bool { return slices.ContainsFunc(typesAt(s.Types, call.Args), mayBeLong) })
}

func (s *Spec) consume(groupings []*grouping, input plan.Morsels) error {
	newConsumer := func() func(*vector.Batch) error {
		adders := make([]func(*vector.Batch) error, len(groupings))
		for i, g := range groupings {
			if p := g.newWorker(); g.scatters {
				adders[i] = p.writer.Add
			} else {
				adders[i] = p.add
			}
		}
		return func(batch *vector.Batch) error {
			for _, add := range adders {
				if err := add(batch); err != nil {
					return err
				}
			}
			return nil
		}
	}
	if !s.mergeable() && (slices.ContainsFunc(groupings, func(g *grouping) bool { return !g.scatters }) ||
		slices.ContainsFunc(s.Calls, func(call Call) bool { return call.heedsArrival(s.Types) })) {
		return s.Workers.InOrder(input).Each(newConsumer())
	}
	return s.Workers.Drain(input, func() (flow.Consumer, error) {
		add := newConsumer()
		return flow.Consumer{Add: func(_ int, batch *vector.Batch) error { return add(batch) }}, nil
	})
}

// grouping is the work for one set of keys.
type grouping struct {
	*Spec
	keys     []int
	keyTypes []types.Type
	memory   *memory.Budget
	// copiesValues is set if a table may keep a copy of a long value for each row that repeats it.
	copiesValues bool
	// scatters is set if every row goes to the overflow.
	scatters bool
	partials []*partial
	// overflow is shared by the workers' tables.
	overflow *overflow

	mutex   sync.Mutex
	closers []func()
	// spare holds the tables of parts that are done.
	spare []*groups
}

func (g *grouping) onClose(release func()) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.closers = append(g.closers, release)
}

func (g *grouping) close() {
	for _, release := range g.closers {
		release()
	}
	for _, p := range g.partials {
		p.free()
	}
	for _, spare := range g.spare {
		spare.free()
	}
	g.closers, g.partials, g.spare = nil, nil, nil
	g.memory.Close()
}

func (g *grouping) newWorker() *partial {
	if g.overflow == nil {
		g.overflow = g.newOverflow(0)
	}
	p := g.newPartial(g.overflow, min(g.Expected, trialGroups))
	if p.shared = g.mergeable(); p.table != nil {
		p.table.Reach(g.trusted(min(g.Expected, cacheGroups)))
	}
	if g.scatters {
		p.writer = g.overflow.split().NewWriter()
	}
	g.partials = append(g.partials, p)
	return p
}

func (g *grouping) finish() (plan.Morsels, error) {
	if len(g.partials) == 0 {
		g.newWorker()
	}
	switch first := g.partials[0]; {
	case !first.shared && !g.scatters:
		next, err := first.results()
		return flow.Serial(next, func() {}), err
	case slices.ContainsFunc(g.partials, func(p *partial) bool { return p.writer != nil }):
		return g.finishByParts()
	}
	return g.mergeTables()
}
