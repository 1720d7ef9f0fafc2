package lock

import (
	"context"
	"slices"
)

// Reserve waits until no other owner has any of the hashes, and takes them all.
func (o *Owner) Reserve(ctx context.Context, resource Resource, hashes []uint64, patience Patience) error {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	if err := o.wait(ctx, patience, nil, func() []*Owner { return o.reservers(resource, hashes) }); err != nil {
		return err
	}
	h, g := o.holding(resource), grant{resource: resource, reserved: make([]uint64, 0, len(hashes))}
	if h.reserved == nil {
		h.reserved = make(map[uint64]struct{}, len(hashes))
	}
	for _, hash := range hashes {
		if _, held := h.reserved[hash]; !held {
			h.reserved[hash], g.reserved = struct{}{}, append(g.reserved, hash)
		}
	}
	o.grants = append(o.grants, g)
	return nil
}

// Unreserve gives up those of the hashes that were first reserved since mark.
func (o *Owner) Unreserve(mark int, hashes map[uint64]bool) {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	for i := mark; i < len(o.grants); i++ {
		g := &o.grants[i]
		g.reserved = slices.DeleteFunc(g.reserved, func(hash uint64) bool {
			if hashes[hash] {
				delete(o.holding(g.resource).reserved, hash)
			}
			return hashes[hash]
		})
	}
	o.wakeWaiters()
}

// AwaitUnreserved waits until no other owner has any of the hashes, and takes nothing.
func (o *Owner) AwaitUnreserved(ctx context.Context, resource Resource, hashes []uint64, patience Patience) error {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	return o.wait(ctx, patience, nil, func() []*Owner { return o.reservers(resource, hashes) })
}

// OthersReserve reports whether another owner has reserved anything of a resource.
func (o *Owner) OthersReserve(resource Resource) bool {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	return len(o.others(resource, func(h *holding) bool { return len(h.reserved) > 0 })) > 0
}

func (o *Owner) reservers(resource Resource, hashes []uint64) []*Owner {
	return o.others(resource, func(h *holding) bool {
		return slices.ContainsFunc(hashes, func(hash uint64) bool {
			_, held := h.reserved[hash]
			return held
		})
	})
}

// severalValues stands for the value of a number that one owner has pledged in more than one way.
const severalValues = 0

// Pledge waits until no other owner has pledged one of the numbers with another value, and pledges them all.
func (o *Owner) Pledge(ctx context.Context, resource Resource, values map[uint64]uint64, patience Patience) error {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	disagrees := func(h *holding) bool {
		for number, value := range values {
			if theirs, ok := h.pledged[number]; ok && (theirs != value || value == severalValues) {
				return true
			}
		}
		return false
	}
	if err := o.wait(ctx, patience, nil, func() []*Owner { return o.others(resource, disagrees) }); err != nil {
		return err
	}
	h, g := o.holding(resource), grant{resource: resource}
	if h.pledged == nil {
		h.pledged = make(map[uint64]uint64, len(values))
	}
	for number, value := range values {
		if earlier, ok := h.pledged[number]; !ok {
			h.pledged[number], g.pledged = value, append(g.pledged, number)
		} else if earlier != value {
			h.pledged[number] = severalValues
		}
	}
	o.grants = append(o.grants, g)
	return nil
}
