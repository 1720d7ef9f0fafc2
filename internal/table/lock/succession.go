package lock

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// An update gives a row a new id, and a ForKeyShare claim does not stop it. The claim must then hold for the new row too,
// whether it was made before the update or while the update was yet to commit.

// succession says which rows some new ones replace.
type succession struct {
	// first is the id of the first new row. The others follow in order.
	first uint64
	// steps has the id that each one replaces, as a varint of its difference from the last: mostly one byte.
	steps []byte
	// lowest and highest bound those ids.
	lowest, highest uint64
}

// pairs yields the old id and the new one of each row.
func (s succession) pairs() iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		for rest, old, id := s.steps, int64(0), s.first; len(rest) > 0; id++ {
			step, size := binary.Varint(rest)
			if rest, old = rest[size:], old+step; !yield(uint64(old), id) {
				return
			}
		}
	}
}

// successors returns the rows that replace any of ids.
func (s succession) successors(ids *roaring64.Bitmap) *roaring64.Bitmap {
	found, candidates := roaring64.New(), ids.Iterator()
	if candidates.AdvanceIfNeeded(s.lowest); candidates.HasNext() && candidates.PeekNext() <= s.highest {
		for old, id := range s.pairs() {
			if ids.Contains(old) {
				found.Add(id)
			}
		}
	}
	return found
}

// addPredecessors adds to ids the rows that they replace, however long ago in the transaction.
func (h *holding) addPredecessors(ids *roaring64.Bitmap) {
	for _, s := range slices.Backward(h.successions) {
		if ids.IsEmpty() || ids.Maximum() < s.first {
			continue
		}
		for old, id := range s.pairs() {
			if ids.Contains(id) {
				ids.Add(old)
			}
		}
	}
}

// Replace notes that the rows from first on replace the given ones, which the owner has claimed. A zero replaces none.
func (o *Owner) Replace(resource Resource, replaced []int64, first int64) {
	s := succession{first: uint64(first), lowest: uint64(slices.Min(replaced)), highest: uint64(slices.Max(replaced))}
	if s.highest == 0 {
		return
	}
	s.steps = make([]byte, 0, len(replaced)+binary.MaxVarintLen64)
	var last int64
	for _, old := range replaced {
		s.steps, last = binary.AppendVarint(s.steps, old-last), old
	}

	o.manager.mu.Lock()
	defer o.manager.mu.Unlock()
	mine := o.holding(resource)
	mine.successions = append(mine.successions, s)
	o.grants = append(o.grants, grant{resource: resource, succession: true})
	for _, other := range o.others(resource, func(h *holding) bool { return h.claimed[ForKeyShare] != nil }) {
		other.inherit(resource, s)
	}
}

// inherit extends each ForKeyShare grant, so that a new row is let go together with the old one.
func (o *Owner) inherit(resource Resource, s succession) {
	held := o.holding(resource).claimed[ForKeyShare]
	heirs := s.successors(held)
	if heirs.IsEmpty() {
		return
	}
	held.Or(heirs)
	for _, g := range o.grants {
		if g.resource == resource && g.claimed != nil && g.intent == ForKeyShare {
			g.claimed.Or(s.successors(g.claimed))
		}
	}
}

// covered returns the rows that a claim on ids extends to. If there are no others it returns ids itself.
func (o *Owner) covered(resource Resource, ids *roaring64.Bitmap, intent Intent) *roaring64.Bitmap {
	if intent != ForKeyShare {
		return ids
	}
	covered := ids
	for _, other := range o.others(resource, func(h *holding) bool { return h.claimed.has(Updating, ids) }) {
		covered = covered.Clone()
		for _, s := range other.holding(resource).successions {
			covered.Or(s.successors(covered))
		}
	}
	return covered
}
