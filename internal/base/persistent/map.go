// Package persistent provides an immutable ordered map.
//
// A change returns a new map that shares all but a logarithmic number of nodes with the old one.
// The map is a treap whose shape depends only on its keys, which lets [Map.Diff] compare two
// versions in time that follows their differences and not their size.
package persistent

import (
	"cmp"
	"hash/maphash"
	"iter"
)

var seed = maphash.MakeSeed()

// Map is an ordered map. The zero value is empty. Two maps that compare equal have the same contents.
type Map[K cmp.Ordered, V comparable] struct {
	root *node[K, V]
}

type node[K cmp.Ordered, V comparable] struct {
	key         K
	value       V
	priority    uint64
	size        int
	left, right *node[K, V]
}

// FromSorted returns the map of some values whose keys rise, in time that is linear in their number.
func FromSorted[K cmp.Ordered, V comparable](values []V, keyOf func(V) K) Map[K, V] {
	nodes := make([]node[K, V], len(values))
	// spine is the path from the root to the last node. A node is complete once it leaves the spine.
	var spine []*node[K, V]
	popBelow := func(n *node[K, V]) (last *node[K, V]) {
		for len(spine) > 0 && (n == nil || n.outranks(spine[len(spine)-1])) {
			top := spine[len(spine)-1]
			top.right, top.size = last, top.left.len()+1+last.len()
			last, spine = top, spine[:len(spine)-1]
		}
		return last
	}
	for i, value := range values {
		n := &nodes[i]
		n.key, n.value = keyOf(value), value
		n.priority = maphash.Comparable(seed, n.key)
		n.left = popBelow(n)
		spine = append(spine, n)
	}
	return Map[K, V]{popBelow(nil)}
}

// Len returns the number of keys.
func (m Map[K, V]) Len() int { return m.root.len() }

// Get returns the value of key, or the zero value if it is absent.
func (m Map[K, V]) Get(key K) (value V) {
	for n := m.root; n != nil; {
		switch order := cmp.Compare(key, n.key); {
		case order < 0:
			n = n.left
		case order > 0:
			n = n.right
		default:
			return n.value
		}
	}
	return value
}

// Set returns the map with key set to value.
func (m Map[K, V]) Set(key K, value V) Map[K, V] {
	return Map[K, V]{m.root.insert(&node[K, V]{key: key, value: value, priority: maphash.Comparable(seed, key)})}
}

// Delete returns the map without key.
func (m Map[K, V]) Delete(key K) Map[K, V] { return Map[K, V]{m.root.remove(key)} }

// All yields the entries in key order.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { m.root.walk(yield) }
}

// Values yields the values in key order.
func (m Map[K, V]) Values() iter.Seq[V] {
	return func(yield func(V) bool) { m.root.walk(func(_ K, value V) bool { return yield(value) }) }
}

// Change is a key whose value differs between two maps. An absent key has the zero value.
type Change[K cmp.Ordered, V comparable] struct {
	Key      K
	Old, New V
}

// Diff returns, in key order, what differs between m and next.
func (m Map[K, V]) Diff(next Map[K, V]) []Change[K, V] { return diff(nil, m.root, next.root) }

func diff[K cmp.Ordered, V comparable](changes []Change[K, V], a, b *node[K, V]) []Change[K, V] {
	switch {
	case a == b:
		return changes
	case a != nil && b != nil && a.key == b.key:
		changes = diff(changes, a.left, b.left)
		if a.value != b.value {
			changes = append(changes, Change[K, V]{a.key, a.value, b.value})
		}
		return diff(changes, a.right, b.right)
	case a.outranks(b):
		// Had b this key, it would be b's root.
		left, right := b.split(a.key)
		return diff(append(diff(changes, a.left, left), Change[K, V]{Key: a.key, Old: a.value}), a.right, right)
	}
	left, right := a.split(b.key)
	return diff(append(diff(changes, left, b.left), Change[K, V]{Key: b.key, New: b.value}), right, b.right)
}

func (n *node[K, V]) len() int {
	if n == nil {
		return 0
	}
	return n.size
}

func (n *node[K, V]) outranks(other *node[K, V]) bool {
	return n != nil && (other == nil || n.priority > other.priority || n.priority == other.priority && n.key < other.key)
}

// with returns n with the given children: n itself if it already has them.
func (n *node[K, V]) with(left, right *node[K, V]) *node[K, V] {
	if n.size > 0 && left == n.left && right == n.right {
		return n
	}
	return &node[K, V]{n.key, n.value, n.priority, left.len() + 1 + right.len(), left, right}
}

func (n *node[K, V]) insert(entry *node[K, V]) *node[K, V] {
	switch {
	case n != nil && n.key == entry.key:
		return entry.with(n.left, n.right)
	case entry.outranks(n):
		return entry.with(n.split(entry.key))
	case entry.key < n.key:
		return n.with(n.left.insert(entry), n.right)
	}
	return n.with(n.left, n.right.insert(entry))
}

func (n *node[K, V]) remove(key K) *node[K, V] {
	switch {
	case n == nil:
		return nil
	case key < n.key:
		return n.with(n.left.remove(key), n.right)
	case key > n.key:
		return n.with(n.left, n.right.remove(key))
	}
	return n.left.join(n.right)
}

// split divides a tree around a key that it does not hold.
func (n *node[K, V]) split(key K) (below, above *node[K, V]) {
	switch {
	case n == nil:
		return nil, nil
	case key < n.key:
		below, above = n.left.split(key)
		return below, n.with(above, n.right)
	}
	below, above = n.right.split(key)
	return n.with(n.left, below), above
}

func (n *node[K, V]) join(above *node[K, V]) *node[K, V] {
	switch {
	case n == nil:
		return above
	case above == nil:
		return n
	case n.outranks(above):
		return n.with(n.left, n.right.join(above))
	}
	return above.with(n.join(above.left), above.right)
}

func (n *node[K, V]) walk(yield func(K, V) bool) bool {
	return n == nil || n.left.walk(yield) && yield(n.key, n.value) && n.right.walk(yield)
}
