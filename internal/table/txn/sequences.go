package txn

import (
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/table/sequence"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Sequences returns the positions of the store's sequences.
func (db *DB) Sequences() *sequence.Counters { return &db.sequences }

// SavedPosition implements [sequence.Statement].
func (s *Statement) SavedPosition(oid types.OID) snapshot.SequencePosition {
	return s.base.Sequences.Get(oid)
}

// SaveAtCommit implements [sequence.Statement].
func (s *Statement) SaveAtCommit(oid types.OID) {
	t := s.txn
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.advanced == nil {
		t.advanced = map[types.OID]bool{}
	}
	t.advanced[oid] = true
}

// NewestCatalog implements [sequence.Statement].
func (s *Statement) NewestCatalog() snapshot.Catalog { return s.txn.NewestCatalog() }
