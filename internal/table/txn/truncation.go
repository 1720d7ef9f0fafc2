package txn

import (
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// A REPEATABLE READ transaction may still read rows that TRUNCATE or a rewrite has removed since its snapshot. It may not
// mix them with rows of its own, which are checked against the table as it now is. So if it starts by adding rows to
// such a table, it sees the table as emptied, as in PostgreSQL. Any other write, or one after it has read the old rows, fails with 40001.

// sighting is what a REPEATABLE READ transaction has seen of a table's rows in its snapshot.
type sighting uint8

const (
	unseen sighting = iota
	seenWhole
	seenEmptied
)

// committedRows returns the rows that the statement's own changes are laid over.
func (s *Statement) committedRows(table types.OID) *snapshot.Table {
	t, rows := s.txn, s.base.Rows(table)
	if !s.repeatable || rows.PartitionCount() == 0 {
		return rows
	}
	if t.sight(table, seenWhole) == seenEmptied {
		return snapshot.Empty
	}
	return rows
}

func (s *Statement) acceptTruncation(table types.OID, addsOnly bool) error {
	first := seenEmptied
	if !addsOnly && s.base.Rows(table).PartitionCount() > 0 {
		first = seenWhole
	}
	if s.txn.sight(table, first) == seenWhole {
		return s.Conflict()
	}
	return nil
}

// sight returns how the transaction sees a table, which is settled by the first call.
func (t *Txn) sight(table types.OID, ifUnseen sighting) sighting {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.sightings == nil {
		t.sightings = map[types.OID]sighting{}
	}
	if t.sightings[table] == unseen {
		t.sightings[table] = ifUnseen
	}
	return t.sightings[table]
}

// noteTruncations follows a commit, whose locks still keep the tables from any other.
func (db *DB) noteTruncations(committed changes) {
	for oid, d := range committed.tables.All() {
		if d.truncated {
			db.mu.Lock()
			if number, locked := db.barriers[oid]; locked {
				db.truncations[oid] = number
			}
			db.mu.Unlock()
		}
	}
}
