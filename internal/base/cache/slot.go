package cache

import "sync/atomic"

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

// IsFilled reports whether it has a value, which this does not count as a use of.
func (s *Slot[T]) IsFilled() bool { return s.value.Load() != nil }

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
	if c.admit(&c.slotted, entry{s, size}) {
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

func (*Slot[T]) moved(int) {}
