package txn

import (
	"github.com/winnowdb/winnow/internal/catalog/schema"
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

// Edited reports whether a table that has a counter is marked as changed by others than the counter's keeper.
// The mark is stored as the counter's Used, which SetCounter leaves alone.
func (s *Statement) Edited(table types.OID) bool {
	if own := s.txn.changes.edits.Get(table); own.set {
		return own.edited
	}
	return s.base.Sequences.Get(table).Used
}

// editMark is a transaction's change to what Edited reports.
type editMark struct{ set, edited bool }

// SetEdited changes that mark.
func (s *Statement) SetEdited(table types.OID, edited bool) {
	s.txn.mu.Lock()
	defer s.txn.mu.Unlock()
	s.txn.changes.edits = s.txn.changes.edits.Set(table, editMark{true, edited})
}

// NoteEdit marks a stored table, and all its partitions, as far as they have counters.
func (s *Statement) NoteEdit(stored *schema.Table) {
	if s.base.Sequences.Get(stored.OID).Set {
		s.SetEdited(stored.OID, true)
	}
	if stored.Tree == nil && stored.Only == nil {
		return
	}
	for oid, counter := range s.base.Sequences.All() {
		if counter.Used {
			continue
		}
		if root := s.catalog.Relation(oid).Root(s.catalog.Relation); root != nil && root.OID == stored.OID {
			s.SetEdited(oid, true)
		}
	}
}
