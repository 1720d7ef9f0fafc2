package usage

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/winnowdb/winnow/columnstore"
	"github.com/winnowdb/winnow/internal/base/memory"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Tally is what one session has yet to add to the counts of an [Activity]. As in PostgreSQL it does so when a transaction ends.
// It is safe for concurrent use.
type Tally struct {
	activity *Activity
	database *databaseRecord

	mu     sync.Mutex
	counts Database
	tables map[types.OID]*tableTally
	cost   Cost
}

type tableTally struct {
	definition *schema.Table
	Access
	indexes []indexTally
}

type indexTally struct {
	oid types.OID
	Index
}

// NewTally returns that of a new session of a database.
func (a *Activity) NewTally(database types.OID) *Tally {
	return &Tally{activity: a, database: a.database(database), tables: map[types.OID]*tableTally{}}
}

// of returns the tally of the relation that a statement named. The caller holds mu.
func (t *Tally) of(table *schema.Table) *tableTally {
	oid := table.OID
	if table.Only != nil && table.Only.Partition != 0 {
		oid = table.Only.Partition
	}
	own := t.tables[oid]
	if own == nil {
		own = &tableTally{}
		t.tables[oid] = own
	}
	own.definition = table
	return own
}

// Scanned counts a scan that a role began at some time, and may keep its conditions.
func (t *Tally) Scanned(request *plan.ScanRequest, funnel *plan.Funnel, role types.OID, at time.Time) {
	table := request.Scan.Table
	if !table.IsTransient() {
		t.activity.observe(request, funnel, role, at)
	}
	if request.Scan.Concealed {
		funnel = unmeasured(funnel)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	work := &funnel.Work
	data, index := blocksOf(work.Traffic), blocksOf(work.IndexTraffic())
	for _, blocks := range [...]*Blocks{&t.counts.Blocks, &t.cost.Blocks} {
		blocks.add(data)
		blocks.add(index)
	}
	// The parts of a scan after the first bring no totals, so this adds up to what none of them read.
	t.cost.PagesRead, t.cost.PagesSkipped = t.cost.PagesRead+funnel.Pages.Read, t.cost.PagesSkipped-funnel.Pages.Read
	if !request.LaterPart {
		t.cost.PagesSkipped += funnel.Pages.Total
	}
	if table.IsTransient() {
		return
	}
	own, scans := t.of(table), Scans{Count: types.BoolInt(!request.LaterPart), Rows: work.RowsExamined, Last: at}
	own.Data.add(data)
	own.Index.add(index)
	narrowed := false
	for _, use := range work.Indexes {
		counts := Index{Blocks: blocksOf(use.Traffic)}
		if use.Narrowed {
			narrowed, counts.Scans, counts.Named = true, scans, use.Rows
			t.counts.Returned += use.Rows
		}
		own.addIndex(indexOID(table, use.Name), &counts)
	}
	if narrowed {
		own.Indexed.add(scans)
		t.counts.Fetched += scans.Rows
	} else {
		own.Sequential.add(scans)
		t.counts.Returned += scans.Rows
	}
}

// unmeasured keeps only which indexes a scan used. Every role may read the counts, and the rest would tell of the rows behind a security barrier.
func unmeasured(funnel *plan.Funnel) *plan.Funnel {
	bare := &plan.Funnel{}
	for _, use := range funnel.Work.Indexes {
		bare.Work.AddIndexUse(plan.IndexUse{Name: use.Name, Narrowed: use.Narrowed})
	}
	return bare
}

// indexOID returns zero for one that no catalog lists.
func indexOID(table *schema.Table, name string) types.OID {
	if i := slices.IndexFunc(table.Indexes, func(index schema.Index) bool { return index.Name == name }); i >= 0 {
		return table.Indexes[i].OID
	}
	if i := slices.IndexFunc(table.Constraints, func(c schema.Constraint) bool { return c.Name == name && c.IsKey() }); i >= 0 {
		return table.Constraints[i].OID
	}
	return 0
}

func (t *tableTally) addIndex(oid types.OID, counts *Index) {
	if i := slices.IndexFunc(t.indexes, func(index indexTally) bool { return index.oid == oid }); i >= 0 {
		t.indexes[i].add(counts)
	} else if oid != 0 {
		t.indexes = append(t.indexes, indexTally{oid, *counts})
	}
}

// Summarized counts a scan that metadata answered as one that read no row.
func (t *Tally) Summarized(table *schema.Table, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.of(table).Sequential.add(Scans{Count: 1, Last: at})
}

// Changed counts changes of a table's rows. t may be nil.
func (t *Tally) Changed(table *schema.Table, changes Changes) {
	if t == nil || changes == (Changes{}) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.of(table).Add(changes)
	t.counts.Add(changes)
}

// Spilled counts the temporary files of a budget that is done with.
func (t *Tally) Spilled(used memory.Usage) {
	if used.SpillFiles == 0 {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.TempFiles, t.counts.TempBytes = t.counts.TempFiles+used.SpillFiles, t.counts.TempBytes+used.SpilledBytes
	t.cost.TempBlocks += columnstore.Blocks(used.SpilledBytes)
}

// Add counts events of the session itself.
func (t *Tally) Add(events *Database) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts.add(events)
}

// TakeCost returns what has been read and written since it was last called.
func (t *Tally) TakeCost() (cost Cost) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cost, t.cost = t.cost, Cost{}
	cost.PagesSkipped = max(0, cost.PagesSkipped)
	return cost
}

// Pending returns what the current transaction has done to a table.
func (t *Tally) Pending(table types.OID) Access {
	t.mu.Lock()
	defer t.mu.Unlock()
	if own := t.tables[table]; own != nil {
		return own.Access
	}
	return Access{}
}

// manyTables is past how many a map costs more to clear each time than to make again.
const manyTables = 64

// Flush adds some last events, and hands everything on. The changes of rows stand if the events have a commit.
func (t *Tally) Flush(events *Database) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for oid, own := range t.tables {
		t.activity.table(own.definition.Database, oid).addAccess(&own.Access, events.Commits > 0)
		if own.indexes != nil {
			t.activity.table(own.definition.Database, own.definition.OID).addIndexes(own)
		}
	}
	if len(t.tables) > manyTables {
		t.tables = map[types.OID]*tableTally{}
	}
	clear(t.tables)
	t.counts.add(events)
	t.database.mu.Lock()
	defer t.database.mu.Unlock()
	t.database.counts.add(&t.counts)
	t.counts = Database{}
}

func (r *tableRecord) addAccess(access *Access, committed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.counts.add(access)
	if r.counts.InsertedSinceVacuum += access.Inserted; committed {
		r.counts.ChangedSinceAnalyze += access.Inserted + access.Updated + access.Deleted
	}
}

func (r *tableRecord) addIndexes(own *tableTally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.indexes == nil {
		r.indexes = map[types.OID]*Index{}
	}
	for i := range own.indexes {
		used := &own.indexes[i]
		if r.indexes[used.oid] == nil {
			maps.DeleteFunc(r.indexes, func(oid types.OID, _ *Index) bool { return oid < used.oid && !hasIndex(own.definition, oid) })
			r.indexes[used.oid] = &Index{}
		}
		r.indexes[used.oid].add(&used.Index)
	}
}

func hasIndex(table *schema.Table, oid types.OID) bool {
	return table.Constraint(oid) != nil || slices.ContainsFunc(table.Indexes, func(index schema.Index) bool { return index.OID == oid })
}
