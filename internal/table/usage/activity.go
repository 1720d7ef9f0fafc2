package usage

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Activity has the counts of every database, table and index, and the scans that advice is drawn from. It is safe for concurrent use.
type Activity struct {
	config Config
	// recorded is the size of all the workloads.
	recorded atomic.Int64

	mu        sync.RWMutex
	tables    map[types.OID]*tableRecord
	databases map[types.OID]*databaseRecord
	// sweepAt is at how many records those of what has been dropped are looked for.
	sweepAt int
}

// Config is what an Activity needs to know of its server.
type Config struct {
	// Exists reports whether a table or a database has been committed, and not dropped.
	Exists func(types.OID) bool
	// LastOldOID is the highest OID of the objects that are older than the counts.
	LastOldOID types.OID
	// WorkloadBytes bounds the scans that are kept, of all tables together.
	WorkloadBytes int64
}

type tableRecord struct {
	database types.OID
	// touched says that it has been asked for since the last sweep.
	touched atomic.Bool

	mu      sync.Mutex
	counts  Table
	indexes map[types.OID]*Index
	// A declared partition has no workload or indexes of its own: they are its root's.
	workload workload
	disuse   disuse
}

type databaseRecord struct {
	mu     sync.Mutex
	counts Database
}

// sweepInterval is how many records are added between sweeps, at least.
const sweepInterval = 1024

// NewActivity returns one that has counted nothing.
func NewActivity(config Config) *Activity {
	return &Activity{config: config, tables: map[types.OID]*tableRecord{}, databases: map[types.OID]*databaseRecord{}, sweepAt: sweepInterval}
}

// findTable returns nil if nothing has been counted of it.
func (a *Activity) findTable(oid types.OID) *tableRecord {
	a.mu.RLock()
	defer a.mu.RUnlock()
	return a.tables[oid]
}

func (a *Activity) table(database, oid types.OID) *tableRecord {
	record := a.findTable(oid)
	if record == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		if record = a.tables[oid]; record == nil {
			a.sweep()
			record = &tableRecord{database: database}
			a.tables[oid] = record
		}
	}
	if !record.touched.Load() {
		record.touched.Store(true)
	}
	return record
}

func (a *Activity) database(oid types.OID) *databaseRecord {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.databases[oid] == nil {
		a.sweep()
		a.databases[oid] = &databaseRecord{}
	}
	return a.databases[oid]
}

// sweep forgets what has been dropped. A table that is temporary or uncommitted looks the same, and stays while it is used.
func (a *Activity) sweep() {
	if len(a.tables)+len(a.databases) < a.sweepAt {
		return
	}
	maps.DeleteFunc(a.databases, func(oid types.OID, _ *databaseRecord) bool { return !a.config.Exists(oid) })
	existing := 0
	for oid, record := range a.tables {
		if touched := record.touched.Swap(false); a.config.Exists(oid) {
			existing++
		} else if !touched {
			a.forgetWorkload(record)
			delete(a.tables, oid)
		}
	}
	a.sweepAt = len(a.tables) + len(a.databases) + max(existing, sweepInterval)
}

// Table returns the counts of a table or a declared partition.
func (a *Activity) Table(oid types.OID) Table {
	record := a.findTable(oid)
	if record == nil {
		return Table{}
	}
	record.mu.Lock()
	defer record.mu.Unlock()
	return record.counts
}

// Index returns the counts of an index or a key of a table.
func (a *Activity) Index(table, index types.OID) Index {
	if record := a.findTable(table); record != nil {
		record.mu.Lock()
		defer record.mu.Unlock()
		if counts := record.indexes[index]; counts != nil {
			return *counts
		}
	}
	return Index{}
}

// Database returns the counts of a database.
func (a *Activity) Database(oid types.OID) Database {
	record := a.database(oid)
	record.mu.Lock()
	defer record.mu.Unlock()
	return record.counts
}

// Maintained counts some upkeep of a table, and so of its declared partitions.
func (a *Activity) Maintained(table *schema.Table, kind Maintenance) {
	now := time.Now()
	for _, oid := range append(table.Tree.Leaves(), table.OID) {
		record := a.table(table.Database, oid)
		record.mu.Lock()
		record.counts.Maintained[kind]++
		if record.counts.LastMaintained[kind] = now; kind == Vacuum || kind == Autovacuum {
			record.counts.InsertedSinceVacuum = 0
		} else {
			record.counts.ChangedSinceAnalyze = 0
		}
		record.mu.Unlock()
	}
}

// Reset zeroes the counts of a database and of all in it, and forgets their scans.
func (a *Activity) Reset(database types.OID) {
	a.mu.RLock()
	for _, record := range a.tables {
		if record.database == database {
			a.resetTable(record)
			record.mu.Lock()
			record.indexes = nil
			record.mu.Unlock()
		}
	}
	a.mu.RUnlock()
	record := a.database(database)
	record.mu.Lock()
	defer record.mu.Unlock()
	record.counts = Database{Reset: time.Now()}
}

// ResetRelation is Reset for a table, or for one index of it. As in PostgreSQL, a table's indexes keep their counts.
func (a *Activity) ResetRelation(table *schema.Table, oid types.OID) {
	record := a.table(table.Database, table.OID)
	if oid == table.OID {
		a.resetTable(record)
	}
	record.mu.Lock()
	delete(record.indexes, oid)
	record.mu.Unlock()
	database := a.database(table.Database)
	database.mu.Lock()
	defer database.mu.Unlock()
	database.counts.Reset = time.Now()
}

func (a *Activity) resetTable(record *tableRecord) {
	a.forgetWorkload(record)
	record.mu.Lock()
	defer record.mu.Unlock()
	record.counts = Table{}
	record.disuse.restart()
}
