package usage

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/winnowdb/winnow/internal/base/frame"
	"github.com/winnowdb/winnow/internal/value/types"
)

// savedFormat holds [saved] as JSON, so the names of the fields of the counts are part of it.
var savedFormat = frame.Format{Kind: 'u', Version: 1}

// saved is what one run of a server hands to the next. It leaves out the workloads, which hold the constants of queries.
type saved struct {
	At         time.Time
	LastOldOID types.OID
	Tables     map[types.OID]savedTable
	Databases  map[types.OID]Database
}

type savedTable struct {
	Database types.OID
	Counts   Table
	Indexes  map[types.OID]Index
	Disuse   disuse
}

// Save returns the counts of all that still exists, for a server that stops at some time.
func (a *Activity) Save(at time.Time) ([]byte, error) {
	all := saved{at, a.config.LastOldOID, map[types.OID]savedTable{}, map[types.OID]Database{}}
	a.mu.RLock()
	defer a.mu.RUnlock()
	for oid, record := range a.tables {
		if a.config.Exists(oid) {
			all.Tables[oid] = record.save()
		}
	}
	for oid, record := range a.databases {
		if a.config.Exists(oid) {
			record.mu.Lock()
			all.Databases[oid] = record.counts
			record.mu.Unlock()
		}
	}
	data, err := json.Marshal(all)
	return frame.Seal(append(savedFormat.Start(), data...)), err
}

func (r *tableRecord) save() savedTable {
	r.mu.Lock()
	defer r.mu.Unlock()
	table := savedTable{r.database, r.counts, map[types.OID]Index{}, slices.Clone(r.disuse)}
	for oid, counts := range r.indexes {
		table.Indexes[oid] = *counts
	}
	return table
}

// Restore takes up what the last run saved. It must come before any other call, and changes nothing if it fails.
func (a *Activity) Restore(data []byte, now time.Time) error {
	contents, err := savedFormat.Open(data)
	if err != nil {
		return err
	}
	var all saved
	if err := json.Unmarshal(contents.Rest(), &all); err != nil {
		return err
	}
	a.config.LastOldOID = min(a.config.LastOldOID, all.LastOldOID)
	for oid, table := range all.Tables {
		record := &tableRecord{database: table.Database, counts: table.Counts, indexes: map[types.OID]*Index{}, disuse: table.Disuse}
		for index, counts := range table.Indexes {
			record.indexes[index] = &counts
		}
		record.disuse.resume(max(0, now.Sub(all.At)))
		a.tables[oid] = record
	}
	for oid, counts := range all.Databases {
		a.databases[oid] = &databaseRecord{counts: counts}
	}
	return nil
}
