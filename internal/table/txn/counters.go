package txn

import (
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Counter returns a number that an object other than a sequence keeps, such as a subscription's position.
// Unlike a sequence's, it commits and rolls back with its transaction.
func (s *Statement) Counter(oid types.OID) snapshot.SequencePosition {
	if own := s.txn.changes.counters.Get(oid); own.Set {
		return own
	}
	return s.base.Sequences.Get(oid)
}

// SetCounter changes it. The caller holds a lock that keeps others from doing so.
func (s *Statement) SetCounter(oid types.OID, generation, value int64) {
	s.txn.changes.counters = s.txn.changes.counters.Set(oid, snapshot.SequencePosition{Generation: generation, Last: value, Set: true})
}
