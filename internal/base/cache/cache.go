// Package cache keeps immutable values while the memory budget has room for them. A server has one Cache.
//
// A value lives in a [Slot] of the structure that it belongs to, which is read with one atomic load and no lock, or
// under a key in a [Map]. Eviction only forgets it, so whoever already holds the value may go on using it.
// A nil Cache keeps nothing.
package cache

import (
	"math/rand/v2"
	"sync"

	"github.com/winnowdb/winnow/internal/base/memory"
)

const (
	// budgetShare is the inverse of the share of the budget that the cache may take.
	budgetShare = 2
	// shelteredShare is the inverse of the share of the budget within which what is in maps outlasts all that is in slots.
	// It costs more to make again, and one large scan would otherwise flush it all.
	shelteredShare = 8
)

// Cache is safe for concurrent use.
type Cache struct {
	budget *memory.Budget
	files  *Map[Key, any]

	mutex           sync.Mutex
	slotted, mapped pool
}

// pool is some entries, in no order.
type pool struct {
	entries []entry
	size    int64
}

type entry struct {
	holder holder
	size   int64
}

// holder is where a value lives. Its methods are called with the cache's mutex held.
type holder interface {
	// evict forgets the value, unless it was used since the last call.
	evict() bool
	// moved gives the new place of its entry.
	moved(at int)
}

// New returns a cache that takes up to half of the budget, and gives it back when others need it.
func New(budget *memory.Budget) *Cache {
	c := &Cache{budget: budget}
	c.files = NewMap[Key, any](c)
	budget.OnShortage(func(bytes int64) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		// Others reserve at the same time, so freeing only what is asked for would often not do.
		c.shrinkTo(c.size() - bytes - budget.Limit()/64)
	})
	return c
}

// Budget returns the budget that the cache draws on.
func (c *Cache) Budget() *memory.Budget {
	if c == nil {
		return nil
	}
	return c.budget
}

func (c *Cache) size() int64 { return c.slotted.size + c.mapped.size }

// shrinkTo picks victims at random. Unlike the least recently used, that keeps part of a table
// that is scanned again and again and does not fit.
func (c *Cache) shrinkTo(size int64) {
	for c.size() > max(size, 0) {
		from, exposed := &c.slotted, len(c.slotted.entries)
		if exposed == 0 || c.mapped.size > c.budget.Limit()/shelteredShare {
			exposed += len(c.mapped.entries)
		}
		at := rand.IntN(exposed)
		if at >= len(from.entries) {
			from, at = &c.mapped, at-len(from.entries)
		}
		if from.entries[at].holder.evict() {
			c.remove(from, at)
		}
	}
}

func (c *Cache) remove(from *pool, at int) {
	last, size := len(from.entries)-1, from.entries[at].size
	from.entries[last].holder.moved(at)
	from.entries[at], from.entries[last] = from.entries[last], entry{}
	from.entries, from.size = from.entries[:last], from.size-size
	c.budget.Release(size)
}

// admit makes room for an entry. The mutex is held.
func (c *Cache) admit(to *pool, e entry) bool {
	limit := c.budget.Limit() / budgetShare
	if e.size > limit/2 {
		return false
	}
	if c.shrinkTo(limit - e.size); !c.budget.TryReserve(e.size) {
		if c.shrinkTo(c.size() - e.size); !c.budget.TryReserve(e.size) {
			return false
		}
	}
	e.holder.moved(len(to.entries))
	to.entries, to.size = append(to.entries, e), to.size+e.size
	return true
}
