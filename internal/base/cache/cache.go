// Package cache keeps immutable values while the memory budget has room for them.
//
// A value lives in a Slot, which its owner reads with one atomic load and no lock. Eviction only empties
// the slot, so whoever already holds the value may go on using it. A nil Cache keeps nothing.
package cache

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/winnowdb/winnow/internal/base/memory"
)

// Cache is safe for concurrent use.
type Cache struct {
	budget *memory.Budget
	// files maps a Key to its *Slot.
	files sync.Map

	mutex   sync.Mutex
	entries []entry
	size    int64
}

// Key names the contents of a file.
type Key struct {
	Path          string
	Size, Version int64
}

type entry struct {
	slot evictable
	size int64
	key  *Key
}

type evictable interface {
	// evict empties the slot, unless it was used since the last call.
	evict() bool
}

// New returns a cache that takes up to half of the budget, and gives it back when others need it.
func New(budget *memory.Budget) *Cache {
	c := &Cache{budget: budget}
	budget.OnShortage(func(bytes int64) {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		// Others reserve at the same time, so freeing only what is asked for would often not do.
		c.shrinkTo(c.size - bytes - budget.Limit()/64)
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

// shrinkTo picks victims at random. Unlike the least recently used, that keeps part of a table
// that is scanned again and again and does not fit.
func (c *Cache) shrinkTo(size int64) {
	for c.size > size && len(c.entries) > 0 {
		i, last := rand.IntN(len(c.entries)), len(c.entries)-1
		victim := c.entries[i]
		if !victim.slot.evict() {
			continue
		}
		if victim.key != nil {
			c.files.CompareAndDelete(*victim.key, victim.slot)
		}
		c.entries[i], c.entries[last] = c.entries[last], entry{}
		c.entries, c.size = c.entries[:last], c.size-victim.size
		c.budget.Release(victim.size)
	}
}

// admit makes room for an entry. The mutex is held.
func (c *Cache) admit(e entry) bool {
	limit := c.budget.Limit() / 2
	if e.size > limit/2 {
		return false
	}
	if c.shrinkTo(limit - e.size); !c.budget.TryReserve(e.size) {
		if c.shrinkTo(c.size - e.size); !c.budget.TryReserve(e.size) {
			return false
		}
	}
	c.entries, c.size = append(c.entries, e), c.size+e.size
	return true
}

// Slot holds a value or none. The zero Slot is empty.
type Slot[T any] struct {
	value atomic.Pointer[T]
	used  atomic.Bool
}

// Get returns the value, or nil.
func (s *Slot[T]) Get() *T {
	value := s.value.Load()
	if value != nil && !s.used.Load() {
		s.used.Store(true)
	}
	return value
}

// Put offers a value of the given size. It returns the one that the slot already holds, or else value.
func (s *Slot[T]) Put(c *Cache, value *T, size int64) *T {
	if c == nil {
		return value
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if earlier := s.value.Load(); earlier != nil {
		return earlier
	}
	if c.admit(entry{slot: s, size: size}) {
		s.value.Store(value)
	}
	return value
}

func (s *Slot[T]) evict() bool {
	if s.used.Swap(false) {
		return false
	}
	s.value.Store(nil)
	return true
}

// Load returns what is kept for a file, or else what read makes of it. A key must always be used with the same T.
func Load[T any](c *Cache, key Key, read func() (value *T, size int64, err error)) (*T, error) {
	if value := find[T](c, key); value != nil {
		return value, nil
	}
	value, size, err := read()
	if c == nil || err != nil {
		return value, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if earlier := find[T](c, key); earlier != nil {
		return earlier, nil
	}
	slot, kept := &Slot[T]{}, key
	if c.admit(entry{slot, size, &kept}) {
		slot.value.Store(value)
		c.files.Store(key, slot)
	}
	return value, nil
}

func find[T any](c *Cache, key Key) *T {
	if c != nil {
		if slot, ok := c.files.Load(key); ok {
			return slot.(*Slot[T]).Get()
		}
	}
	return nil
}
