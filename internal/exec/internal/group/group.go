// Package group computes aggregates.
//
// Each worker fills a table of its own, and the tables are merged at the end. A table stops taking new keys once it
// outgrows the cache or its share of memory. Rows with other keys are then split by hash, in memory or on disk, and each
// part is grouped by itself as a morsel of the output. Calls that cannot be merged see their rows in order, in one table.
// Their rows wait in a sort if they have an order of their own, or once their states have grown too large.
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
	// Expected is a guess at the number of groups.
	Expected int
}

// Run reads all of input, and returns the groups of each set: its keys, and then the result of each call.
func Run(spec *Spec, input plan.Morsels) ([]plan.Morsels, error) {
	groupings := make([]*grouping, len(spec.Sets))
	for i, keys := range spec.Sets {
		groupings[i] = &grouping{Spec: spec, keys: keys, keyTypes: typesAt(spec.Types, keys), memory: spec.Env.Memory.Child(), copiesValues: spec.copiesLongValues(keys)}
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
		partials := make([]*partial, len(groupings))
		for i, g := range groupings {
			partials[i] = g.newWorker()
		}
		return func(batch *vector.Batch) error {
			for _, p := range partials {
				if err := p.add(batch); err != nil {
					return err
				}
			}
			return nil
		}
	}
	if !s.mergeable() {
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
	partials     []*partial
	// overflow is shared by the workers' tables.
	overflow *overflow

	mutex   sync.Mutex
	closers []func()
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
	g.closers = nil
	g.memory.Close()
}

func (g *grouping) newWorker() *partial {
	if g.overflow == nil {
		g.overflow = g.newOverflow(0)
	}
	p := g.newPartial(g.overflow, min(g.Expected, cacheGroups))
	p.shared = g.mergeable()
	g.partials = append(g.partials, p)
	return p
}

// morselGroups is the number of groups in a morsel of the output.
var morselGroups = 16 * vector.BatchRows

func (g *grouping) finish() (plan.Morsels, error) {
	if len(g.partials) == 0 {
		g.newWorker()
	}
	first := g.partials[0]
	switch {
	case !first.shared:
		next, err := first.results()
		return flow.Serial(next, func() {}), err
	case slices.ContainsFunc(g.partials, func(p *partial) bool { return p.writer != nil }):
		return g.finishByParts()
	}
	for _, other := range g.partials[1:] {
		if err := first.merge(other.groups, vector.All(other.len())); err != nil {
			return nil, err
		}
		other.reserved.Release()
	}
	g.partials = nil
	return flow.Tasks((first.len()+morselGroups-1)/morselGroups, func(morsel int) (flow.Next, error) {
		return first.groups.results(morsel*morselGroups, min((morsel+1)*morselGroups, first.len())), nil
	}), nil
}
