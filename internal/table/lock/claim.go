package lock

import (
	"context"
	"math"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// fewNumbers is up to how many are added one by one. A union would visit every number already held.
const fewNumbers = 64

// Claim takes the given numbers of a resource. It takes them in rising order and keeps those it has
// while it waits, so a large claim is not starved by small ones, and two claims alone cannot deadlock.
func (o *Owner) Claim(ctx context.Context, resource Resource, numbers *roaring64.Bitmap, patience Patience) error {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	takeFree := func() {
		free, h := numbers.Clone(), o.holding(resource)
		for _, other := range o.claimants(resource, numbers) {
			free.RemoveRange(roaring64.And(numbers, other.holding(resource).claimed).Minimum(), math.MaxUint64)
		}
		if free.AndNot(h.claimed); free.GetCardinality() <= fewNumbers {
			h.claimed.AddMany(free.ToArray())
		} else {
			h.claimed.Or(free)
		}
		o.grants = append(o.grants, grant{resource: resource, claimed: free})
	}
	return o.wait(ctx, patience, takeFree, func() []*Owner { return o.claimants(resource, numbers) })
}

// Contested reports whether another owner claims any of the numbers.
func (o *Owner) Contested(resource Resource, numbers *roaring64.Bitmap) bool {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	return len(o.claimants(resource, numbers)) > 0
}

// ClaimedByOthers returns those of the numbers that other owners claim.
func (o *Owner) ClaimedByOthers(resource Resource, numbers *roaring64.Bitmap) *roaring64.Bitmap {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	held := roaring64.New()
	for _, other := range o.claimants(resource, numbers) {
		held.Or(roaring64.And(numbers, other.holding(resource).claimed))
	}
	return held
}

// Await waits until no other owner claims any of the numbers, and takes nothing.
func (o *Owner) Await(ctx context.Context, resource Resource, numbers *roaring64.Bitmap, patience Patience) error {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	return o.wait(ctx, patience, nil, func() []*Owner { return o.claimants(resource, numbers) })
}

func (o *Owner) claimants(resource Resource, numbers *roaring64.Bitmap) []*Owner {
	return o.others(resource, func(h *holding) bool { return h.claimed.Intersects(numbers) })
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
