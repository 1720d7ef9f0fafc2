package txn

import (
	"slices"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/base/persistent"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// changes is all that a transaction has done up to some moment. The zero value is nothing.
type changes struct {
	// The definitions changed are the difference between these two.
	catalogBefore, catalogAfter snapshot.Catalog
	tables                      persistent.Map[types.OID, *delta]
	counters                    persistent.Map[types.OID, snapshot.SequencePosition]
	edits                       persistent.Map[types.OID, editMark]
}

// delta is what a transaction has done to the rows of one table.
type delta struct {
	truncated bool
	// deleted holds row ids, which stay valid when a merge moves the rows.
	deleted *roaring64.Bitmap
	// near has the keys of the partitions in which those may well lie.
	near []string
	// added holds those of the transaction's own rows that are still live.
	added *snapshot.Table
	// laid remembers the delta laid over one base. Each change carries it forward, so that a
	// statement costs what it changed and not what its transaction has. It is nil until there is a change.
	laid *atomic.Pointer[overlay]
}

type overlay struct{ base, rows *snapshot.Table }

// edited returns the delta with the same edit made to its own rows, and to what it remembers.
func (d delta) edited(edit func(*snapshot.Table) (*snapshot.Table, error)) (_ *delta, err error) {
	var known *overlay
	if d.laid != nil {
		known = d.laid.Load()
	}
	d.laid = new(atomic.Pointer[overlay])
	if d.added, err = edit(d.added); err != nil || known == nil {
		return &d, err
	}
	// The base may have lost its readers, and so its files. Then the next statement lays the delta afresh.
	if rows, err := edit(known.rows); err == nil {
		d.laid.Store(&overlay{known.base, rows})
	}
	return &d, nil
}

var noDelta = delta{deleted: roaring64.New(), added: snapshot.Empty}

func (c changes) delta(table types.OID) delta {
	if d := c.tables.Get(table); d != nil {
		return *d
	}
	return noDelta
}

func (c changes) catalogOver(base snapshot.Catalog) snapshot.Catalog {
	return base.Replay(c.catalogBefore, c.catalogAfter)
}

func (d delta) over(base *snapshot.Table, locate snapshot.Locator) (*snapshot.Table, error) {
	if d.truncated || base.PartitionCount() == 0 && d.added.PartitionCount() > 0 {
		return d.added, nil
	}
	if d.laid == nil {
		return base, nil
	}
	if known := d.laid.Load(); known != nil && known.base == base {
		return known.rows, nil
	}
	rows, err := base.DeleteNear(d.near, d.deleted, locate)
	if err != nil {
		return nil, err
	}
	for p := range d.added.Partitions() {
		rows = rows.Append(p)
	}
	d.laid.Store(&overlay{base, rows})
	return rows, nil
}

// applyTo lays the changes over a snapshot, which locks and claims have kept free of conflict.
func (c changes) applyTo(state *snapshot.Snapshot, locate snapshot.Locator) error {
	state.SetCatalog(c.catalogOver(state.Catalog))
	for oid, d := range c.tables.All() {
		if state.Catalog.Relation(oid) == nil {
			continue
		}
		rows, err := d.over(state.Rows(oid), locate)
		if err != nil {
			return err
		}
		state.Tables = state.Tables.Set(oid, rows)
	}
	for oid, counter := range c.counters.All() {
		if state.Catalog.Object(oid) != nil {
			counter.Used = state.Sequences.Get(oid).Used
			state.Sequences = state.Sequences.Set(oid, counter)
		}
	}
	for oid, mark := range c.edits.All() {
		if counter := state.Sequences.Get(oid); counter.Set && counter.Used != mark.edited {
			counter.Used = mark.edited
			state.Sequences = state.Sequences.Set(oid, counter)
		}
	}
	return nil
}

// atCommit returns the changes without what ON COMMIT discards, and without rows of dropped tables.
func (c changes) atCommit(newest snapshot.Catalog) changes {
	defined := c.catalogBefore.Diff(c.catalogAfter)
	// What depends on a table made in this transaction was made or changed in it too.
	for dropped := true; dropped; {
		dropped = false
		for _, change := range defined {
			table := c.catalogAfter.Relation(change.Key)
			if table != nil && table.Temporary && (table.OnCommit == schema.DropTable || lacksDependency(table, c.catalogAfter)) {
				c.catalogAfter, dropped = c.catalogAfter.Remove(table.OID), true
			}
		}
	}
	for _, change := range defined {
		if table := c.catalogAfter.Relation(change.Key); table != nil && table.Temporary {
			c.catalogAfter = withoutDanglingKeys(table, c.catalogAfter)
		}
	}
	catalog := c.catalogOver(newest)
	for oid := range c.tables.All() {
		if table := catalog.Relation(oid); table == nil || table.OnCommit == schema.DeleteRows {
			c.tables = c.tables.Delete(oid)
		}
	}
	return c
}

// withoutDanglingKeys drops the foreign keys of a table whose parents are gone.
func withoutDanglingKeys(table *schema.Table, catalog snapshot.Catalog) snapshot.Catalog {
	dangles := func(c schema.Constraint) bool {
		return c.Kind == schema.ForeignKey && catalog.Object(c.References) == nil
	}
	if !slices.ContainsFunc(table.Constraints, dangles) {
		return catalog
	}
	mended := table.Clone()
	mended.Constraints = slices.DeleteFunc(mended.Constraints, dangles)
	return catalog.Put(mended)
}

func lacksDependency(table *schema.Table, catalog snapshot.Catalog) bool {
	for _, oid := range table.Prerequisites() {
		if oid >= schema.FirstUserOID && catalog.Object(oid) == nil {
			return true
		}
	}
	return false
}
