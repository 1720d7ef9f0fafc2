package group

import (
	"slices"

	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// morselGroups is the number of groups in a morsel of the output.
var morselGroups = 16 * vector.BatchRows

// mergeTables merges the workers' tables in pairs. Of the last pair, if it is large, both stay and give their groups.
func (g *grouping) mergeTables() (plan.Morsels, error) {
	tables := g.partials
	g.partials = nil
	for len(tables) > 2 || len(tables) == 2 && tables[1].len() <= morselGroups/4 {
		kept := (len(tables) + 1) / 2
		err := g.Workers.Each(len(tables)-kept, func(i int) (flow.Job, error) {
			return func() error {
				other := tables[kept+i]
				defer other.free()
				return tables[i].merge(other.groups, vector.All(other.len()))
			}, nil
		})
		if err != nil {
			return nil, err
		}
		clear(tables[kept:])
		tables = tables[:kept]
	}
	g.partials = tables
	var morsels []flow.Next
	for i, table := range tables {
		ids, err := vector.All(table.len()), error(nil)
		if i > 0 {
			if ids, err = tables[0].absorb(table.groups); err != nil {
				return nil, err
			}
		}
		for some := range slices.Chunk(ids, morselGroups) {
			morsels = append(morsels, flow.Lazily(func() (flow.Next, error) { return table.groups.results(some), nil }))
		}
	}
	return flow.Tasks(len(morsels), func(i int) (next flow.Next, _ error) {
		next, morsels[i] = morsels[i], nil
		return next, nil
	}), nil
}

// absorb merges those groups of other that g has too, and returns the rest. Since no key is inserted, all the workers look them up.
func (g *groups) absorb(other *groups) (rest []uint32, err error) {
	workers, all := g.grouping.Workers, vector.All(other.len())
	targets, share := make([]uint32, len(all)), max(morselGroups/4, len(all)/(4*workers.Count))
	err = workers.Each((len(all)+share-1)/share, func(i int) (flow.Job, error) {
		return func() error {
			keys, finder := other.newKeyReader(), g.table.NewFinder()
			for ids := range slices.Chunk(all[i*share:min((i+1)*share, len(all))], vector.BatchRows) {
				copy(targets[ids[0]:], finder.Find(keys.read(ids), len(ids)))
			}
			return nil
		}, nil
	})
	if err != nil {
		return nil, err
	}
	// The groups to merge fill the list from its start, and the rest from its end.
	from, found, missing := make([]uint32, len(all)), 0, len(all)
	for id, target := range targets {
		if target == hashtable.Missing {
			missing--
			from[missing] = uint32(id)
		} else {
			targets[found], from[found] = target, uint32(id)
			found++
		}
	}
	slices.Reverse(from[missing:])
	err = workers.Each(len(g.calls), func(i int) (flow.Job, error) {
		return func() error {
			return g.calls[i].accumulator.Merge(targets[:found], other.calls[i].accumulator, from[:found])
		}, nil
	})
	if err != nil {
		return nil, err
	}
	return from[missing:], g.reserve()
}
