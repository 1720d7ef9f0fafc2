package group

import (
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/exec/internal/hashtable"
	"github.com/winnowdb/winnow/internal/exec/internal/spill"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/plan/flow"
	"github.com/winnowdb/winnow/internal/value/vector"
)

const (
	// cacheGroups is the size past which splitting rows costs less than a hash table's cache misses and its merge.
	cacheGroups = 1 << 18
	// A table that reaches trialGroups, and whose second half took hardly more rows than its first, will far outgrow the cache.
	// With keys drawn evenly, a tenth more rows means some 350,000 keys in all.
	trialGroups = 1 << 16
	// memoryShare is the inverse of the share of the budget that the tables of all workers may reach.
	// A table can double in one step.
	memoryShare = 8
	// A full table is no longer searched when, of trialRows, fewer than one in minHitRate were found in it.
	trialRows  = 64 << 10
	minHitRate = 2
)

// overflow takes the rows that full tables have no group for.
type overflow struct {
	depth int
	split func() *spill.Split
	// lastGroups is the size of the part last grouped. The next will be much the same.
	lastGroups atomic.Int64
}

func (g *grouping) newOverflow(depth int) *overflow {
	return &overflow{depth: depth, split: sync.OnceValue(func() *spill.Split {
		split := spill.New(spill.Options{
			Types: g.Types, Keys: g.keys, KeyTypes: g.keyTypes, Depth: depth, Writers: g.Workers.Count * len(g.Sets),
			Recycles: true, Memory: g.memory, TempDir: g.TempDir,
		})
		g.onClose(split.Close)
		return split
	})}
}

// partial is a table that takes new keys until it is full.
type partial struct {
	*groups
	overflow *overflow
	// shared is set if the table will be merged with the overflow, so that a key may be in both.
	shared bool

	// halfway is the rows for each group at half of trialGroups, and negative once the trial is over.
	rows    int
	halfway float64

	// writer and finder are set once the table is full.
	writer       *spill.Writer
	finder       *hashtable.Finder
	tried, found int

	known, unknown, ids []uint32
	picked              vector.Batch
}

func (g *grouping) newPartial(overflow *overflow, expected int) *partial {
	return &partial{groups: g.newGroups(g.trusted(expected)), overflow: overflow}
}

// trusted bounds a guess, which may take four slots of 16 bytes for each key.
func (g *grouping) trusted(expected int) int { return int(min(int64(expected), g.tableBytes()/64)) }

// outgrowsCache is called after each batch for a worker's table.
func (p *partial) outgrowsCache(rows int) bool {
	p.rows += rows
	switch groups := p.len(); {
	case groups >= trialGroups/2 && p.halfway == 0:
		p.halfway = float64(p.rows) / float64(groups)
		p.table.Reach(p.grouping.trusted(cacheGroups))
	case groups >= trialGroups && p.halfway > 0:
		steady := float64(p.rows)/float64(groups) < 1.05*p.halfway
		p.halfway = -1
		return steady && !p.table.IsDirect()
	}
	return p.len() > cacheGroups && !p.table.IsDirect()
}

// partTable returns a table for a part, with the memory of an earlier part's if there is one.
func (g *grouping) partTable(from *overflow) *partial {
	own := g.newOverflow(from.depth + 1)
	g.mutex.Lock()
	var spare *groups
	if last := len(g.spare) - 1; last >= 0 {
		spare, g.spare = g.spare[last], g.spare[:last]
	}
	g.mutex.Unlock()
	if spare == nil {
		return g.newPartial(own, max(int(from.lastGroups.Load()), g.Expected>>(spill.PartBits*own.depth)))
	}
	spare.clear()
	return &partial{groups: spare, overflow: own}
}

// release frees a table whose groups are out, or keeps that of a part for the next if it is well within its share.
func (p *partial) release() {
	g := p.grouping
	if p.overflow.depth == 0 || p.writer != nil || p.size() > g.tableBytes()/2 {
		p.free()
		return
	}
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.spare = append(g.spare, p.groups)
}

// tableBytes is the size at which a table takes no more keys.
func (g *grouping) tableBytes() int64 {
	return g.memory.Limit() / memoryShare / int64(g.Workers.Count*len(g.Sets))
}

func (p *partial) add(batch *vector.Batch) error {
	if p.grouping.copiesValues {
		return batch.EachPiece(vector.BatchBytes, p.addPiece)
	}
	return p.addPiece(batch)
}

func (p *partial) addPiece(batch *vector.Batch) (err error) {
	if p.writer != nil {
		err = p.addWhenFull(batch)
	} else {
		err = p.update(p.insert(p.keysOf(batch), batch.Rows), batch)
	}
	if err != nil {
		return err
	}
	size, g := p.size(), p.grouping
	refused := !p.reserved.TryResize(size)
	if refused || size > g.tableBytes()*int64(g.Workers.Count) || g.scatters && size > g.tableBytes() {
		for _, call := range p.calls {
			call.stopGrowing(g)
		}
	}
	if p.writer == nil && p.table != nil && p.overflow.depth <= spill.MaxDepth &&
		(refused || size > g.tableBytes() || p.shared && p.outgrowsCache(batch.Rows)) {
		p.writer, p.finder = p.overflow.split().NewWriter(), p.table.NewFinder()
	}
	return p.reserved.Resize(size)
}

func (p *partial) addWhenFull(batch *vector.Batch) error {
	if p.shared && p.tried > trialRows && p.found < p.tried/minHitRate {
		return p.writer.Add(batch)
	}
	p.known, p.unknown, p.ids = p.known[:0], p.unknown[:0], p.ids[:0]
	for row, id := range p.finder.Find(p.keysOf(batch), batch.Rows) {
		if id == hashtable.Missing {
			p.unknown = append(p.unknown, uint32(row))
		} else {
			p.known, p.ids = append(p.known, uint32(row)), append(p.ids, id)
		}
	}
	p.tried, p.found = p.tried+batch.Rows, p.found+len(p.known)
	if err := p.writer.Add(flow.Pick(batch, p.unknown, &p.picked)); err != nil {
		return err
	}
	return p.update(p.ids, flow.Pick(batch, p.known, &p.picked))
}

// results returns the groups of a table that is not shared, and then those of its overflow.
func (p *partial) results() (flow.Next, error) {
	if err := p.finish(); err != nil {
		return nil, err
	}
	g, overflow, parts := p.grouping, p.overflow, 0
	if p.writer != nil {
		if err := p.writer.Flush(); err != nil {
			return nil, err
		}
		parts = spill.Parts
	}
	next, part := p.groups.results(vector.All(p.len())), 0
	return func() (*vector.Batch, error) {
		for {
			if batch, err := next(); batch != nil || err != nil {
				return batch, err
			}
			if p != nil {
				p.release()
				p, next = nil, flow.Over()
			}
			if part == parts {
				if parts > 0 {
					overflow.split().Close()
				}
				return nil, nil
			}
			next = g.groupPart(overflow, part, func(*partial) error { return nil })
			part++
		}
	}, nil
}

// groupPart groups one part of an overflow, in a table that seed has been given first.
func (g *grouping) groupPart(from *overflow, part int, seed func(*partial) error) flow.Next {
	return flow.Lazily(func() (flow.Next, error) {
		p := g.partTable(from)
		if err := seed(p); err != nil {
			return nil, err
		}
		err := from.split().Part(part).Drain().Each(func(batch *vector.Batch) error {
			if err := g.Env.Context.Err(); err != nil {
				return err
			}
			return p.add(batch)
		})
		if err != nil {
			return nil, err
		}
		from.lastGroups.Store(int64(p.len()))
		return p.results()
	})
}

// finishByParts splits the groups of the workers' tables as their overflow was, and makes a morsel of each part.
func (g *grouping) finishByParts() (plan.Morsels, error) {
	routed := make([][spill.Parts][]uint32, len(g.partials))
	err := g.Workers.Each(len(g.partials), func(i int) (flow.Job, error) {
		return func() error { return g.partials[i].route(&routed[i]) }, nil
	})

	return flow.Tasks(spill.Parts, func(part int) (flow.Next, error) {
		if g.scatters && g.overflow.split().Part(part).Rows() == 0 {
			return flow.Over(), nil
		}
		return g.groupPart(g.overflow, part, func(target *partial) error {
			for i, p := range g.partials {
				if err := target.merge(p.groups, routed[i][part]); err != nil {
					return err
				}
			}
			return nil
		}), nil
	}), err
}

// route flushes the table's overflow, and lists its groups by part.
func (p *partial) route(parts *[spill.Parts][]uint32) error {
	router, keys, all := p.overflow.split().NewRouter(), p.newKeyReader(), vector.All(p.len())
	for from := 0; from < len(all); from += vector.BatchRows {
		ids := all[from:min(from+vector.BatchRows, len(all))]
		for part, rows := range router.Route(keys.read(ids), len(ids)) {
			for _, row := range rows {
				parts[part] = append(parts[part], ids[row])
			}
		}
	}
	if p.writer == nil {
		return nil
	}
	return p.writer.Flush()
}
