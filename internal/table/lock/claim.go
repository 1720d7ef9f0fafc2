package lock

import (
	"context"
	"math"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/plan"
)

// Intent says why rows are claimed, and so which other claims it conflicts with.
type Intent uint8

// The first four are the locking clauses of SELECT, and conflict as in PostgreSQL.
const (
	ForKeyShare    = Intent(plan.ForKeyShare)
	ForShare       = Intent(plan.ForShare)
	ForNoKeyUpdate = Intent(plan.ForNoKeyUpdate)
	ForUpdate      = Intent(plan.ForUpdate)
)

const (
	// Updating is ForNoKeyUpdate for rows that are being replaced under the same keys.
	Updating = ForUpdate + 1 + iota
	// Rekeying is ForUpdate for rows whose keys are coming or going.
	Rekeying
	// Observing is never held. It conflicts with those who change a row, and not with those who only lock it.
	Observing
)

var intentConflicts = [...][]Intent{
	ForKeyShare:    {ForUpdate, Rekeying},
	ForShare:       {ForNoKeyUpdate, ForUpdate, Updating, Rekeying},
	ForNoKeyUpdate: {ForShare, ForNoKeyUpdate, ForUpdate, Updating, Rekeying},
	Updating:       {ForShare, ForNoKeyUpdate, ForUpdate, Updating, Rekeying},
	ForUpdate:      {ForKeyShare, ForShare, ForNoKeyUpdate, ForUpdate, Updating, Rekeying},
	Rekeying:       {ForKeyShare, ForShare, ForNoKeyUpdate, ForUpdate, Updating, Rekeying},
	Observing:      {Updating, Rekeying},
}

// claims is the rows that one owner holds with each intent. An entry is nil until it is needed.
type claims [Observing]*roaring64.Bitmap

func (c *claims) has(intent Intent, ids *roaring64.Bitmap) bool {
	return c[intent] != nil && c[intent].Intersects(ids)
}

func (c *claims) isEmpty() bool {
	for _, ids := range c {
		if ids != nil && !ids.IsEmpty() {
			return false
		}
	}
	return true
}

// fewRows is up to how many are added one by one. A union would visit every row already held.
const fewRows = 64

// add takes over ids, and removes from them those that were held before.
func (c *claims) add(intent Intent, ids *roaring64.Bitmap) {
	if c[intent] == nil {
		c[intent] = roaring64.New()
	}
	if ids.AndNot(c[intent]); ids.GetCardinality() <= fewRows {
		c[intent].AddMany(ids.ToArray())
	} else {
		c[intent].Or(ids)
	}
}

// Claim takes the given rows of a resource. It takes them in rising order and keeps those it has
// while it waits, so a large claim is not starved by small ones, and two claims alone cannot deadlock.
func (o *Owner) Claim(ctx context.Context, resource Resource, ids *roaring64.Bitmap, intent Intent, patience Patience) error {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	takeFree := func() {
		free := o.covered(resource, ids, intent).Clone()
		if refused := o.refused(resource, free, intent); !refused.IsEmpty() {
			free.RemoveRange(refused.Minimum(), math.MaxUint64)
		}
		o.holding(resource).claimed.add(intent, free)
		o.grants = append(o.grants, grant{resource: resource, intent: intent, claimed: free})
	}
	return o.wait(ctx, patience, takeFree, func() []*Owner { return o.claimants(resource, ids, intent) })
}

// Await waits until a claim could be granted, and takes nothing.
func (o *Owner) Await(ctx context.Context, resource Resource, ids *roaring64.Bitmap, intent Intent, patience Patience) error {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	return o.wait(ctx, patience, nil, func() []*Owner { return o.claimants(resource, ids, intent) })
}

// Unclaimed returns those of the rows that the owner does not hold with an intent.
func (o *Owner) Unclaimed(resource Resource, ids *roaring64.Bitmap, intent Intent) *roaring64.Bitmap {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	if e := o.manager.resources[resource]; e != nil && e.holders[o] != nil && e.holders[o].claimed[intent] != nil {
		return roaring64.AndNot(ids, e.holders[o].claimed[intent])
	}
	return ids.Clone()
}

// Unavailable returns those of the rows for which a claim would have to wait.
func (o *Owner) Unavailable(resource Resource, ids *roaring64.Bitmap, intent Intent) *roaring64.Bitmap {
	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	covered := o.covered(resource, ids, intent)
	refused := o.refused(resource, covered, intent)
	if covered != ids {
		for _, other := range o.others(resource, func(h *holding) bool { return len(h.successions) > 0 }) {
			other.holding(resource).addPredecessors(refused)
		}
		refused.And(ids)
	}
	return refused
}

// refused returns those of ids that other owners hold with a conflicting intent.
func (o *Owner) refused(resource Resource, ids *roaring64.Bitmap, intent Intent) *roaring64.Bitmap {
	refused := roaring64.New()
	for _, other := range o.others(resource, conflicting(ids, intent)) {
		for _, theirs := range intentConflicts[intent] {
			if held := other.holding(resource).claimed[theirs]; held != nil {
				refused.Or(roaring64.And(ids, held))
			}
		}
	}
	return refused
}

func (o *Owner) claimants(resource Resource, ids *roaring64.Bitmap, intent Intent) []*Owner {
	return o.others(resource, conflicting(o.covered(resource, ids, intent), intent))
}

func conflicting(ids *roaring64.Bitmap, intent Intent) func(*holding) bool {
	return func(h *holding) bool {
		for _, theirs := range intentConflicts[intent] {
			if h.claimed.has(theirs, ids) {
				return true
			}
		}
		return false
	}
}
