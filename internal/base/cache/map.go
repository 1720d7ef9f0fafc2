package cache

import (
	"sync"
	"sync/atomic"
)

// itemBytes is about what an item and its key take, in a map and in a pool.
const itemBytes = 200

// Map holds values of one kind under keys. It is safe for concurrent use.
type Map[K comparable, V any] struct {
	cache *Cache
	// items changes only while both this mutex and the cache's are held.
	mutex sync.RWMutex
	items map[K]*item[K, V]
}

type item[K comparable, V any] struct {
	in    *Map[K, V]
	key   K
	value V
	used  atomic.Bool
	at    int
}

// NewMap returns an empty map whose values are part of c.
func NewMap[K comparable, V any](c *Cache) *Map[K, V] {
	return &Map[K, V]{cache: c, items: map[K]*item[K, V]{}}
}

// Get returns the value of a key, if it is still kept.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	m.mutex.RLock()
	found := m.items[key]
	m.mutex.RUnlock()
	if found == nil {
		return value, false
	}
	if !found.used.Load() {
		found.used.Store(true)
	}
	return found.value, true
}

// Put offers a value of the given size, in place of any that the key has.
func (m *Map[K, V]) Put(key K, value V, size int64) {
	if m.cache == nil {
		return
	}
	m.cache.mutex.Lock()
	defer m.cache.mutex.Unlock()
	if earlier := m.items[key]; earlier != nil {
		m.cache.remove(&m.cache.mapped, earlier.at)
		m.forget(key)
	}
	m.add(key, value, size)
}

func (m *Map[K, V]) add(key K, value V, size int64) {
	if added := (&item[K, V]{in: m, key: key, value: value}); m.cache.admit(&m.cache.mapped, entry{added, size + itemBytes}) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		m.items[key] = added
	}
}

func (m *Map[K, V]) forget(key K) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	delete(m.items, key)
}

func (i *item[K, V]) evict() bool {
	if i.used.Swap(false) {
		return false
	}
	i.in.forget(i.key)
	return true
}

func (i *item[K, V]) moved(at int) { i.at = at }

// Key names the contents of a file.
type Key struct {
	Path          string
	Size, Version int64
}

// Load returns what is kept for a file, or else what read makes of it. A key must always be used with the same T.
func Load[T any](c *Cache, key Key, read func() (value *T, size int64, err error)) (*T, error) {
	if c != nil {
		if kept, ok := c.files.Get(key); ok {
			return kept.(*T), nil
		}
	}
	value, size, err := read()
	if c == nil || err != nil {
		return value, err
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if earlier, ok := c.files.Get(key); ok {
		return earlier.(*T), nil // it may have slots that are filled already
	}
	c.files.add(key, value, size)
	return value, nil
}
