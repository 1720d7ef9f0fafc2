package modify

import (
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// trail gathers what one change leaves for its [Aftermath]: the rows that need a test, and the keys that have gone.
type trail struct {
	env  *Env
	node *plan.Modify
	// keyPlaces says which of the old values belong to a key.
	keyPlaces []int
	// referrers are the foreign keys that refer to the table.
	referrers []snapshot.Reference

	mu      sync.Mutex
	watches []*watch
	// deleted and rekeyed are nil until they have rows.
	deleted, rekeyed *removal
}

// watch follows the updates of rows for one constraint of their table. A row that keeps its values needs no test, unless it did before.
type watch struct {
	schema.Constraint
	// places says where its columns are among the old values. It is nil if none is assigned.
	places  []int
	earlier txn.Unchecked
	// changed holds old ids, and the others new ones.
	changed, exempt, abandoned *roaring64.Bitmap
}

// removal is keys that have gone from a table. Each row has the old values that the plan lists, and after an update the new ones too.
type removal struct {
	plan.Buffer
	node    *plan.Modify
	rows    int64
	updated bool
}

func formerTypes(node *plan.Modify) (columnTypes []types.Type) {
	for _, position := range node.Former {
		columnTypes = append(columnTypes, node.Table.Columns[position].Type)
	}
	return columnTypes
}

// placesOf returns where some fields are among the old values, or nil unless all are.
func placesOf(node *plan.Modify, fields []schema.FieldID) (places []int) {
	for _, position := range node.Table.Positions(fields) {
		place := slices.Index(node.Former, position)
		if place < 0 {
			return nil
		}
		places = append(places, place)
	}
	return places
}

func newTrail(env *Env, node *plan.Modify) *trail {
	t, table := &trail{env: env, node: node}, node.Table
	for place, position := range node.Former {
		if table.InKey(position) && slices.Contains(node.Assigned, position) {
			t.keyPlaces = append(t.keyPlaces, place)
		}
	}
	if len(node.Former) > 0 && env.enforcesReferences(table) {
		t.referrers = env.Changes.Catalog().ReferencesTo(table)
	}
	for _, c := range table.Constraints {
		if !node.Stores() || !env.testsLater(table, c) {
			continue
		}
		w := &watch{Constraint: c, earlier: env.Changes.Unchecked(table, c), changed: roaring64.New(), exempt: roaring64.New(), abandoned: roaring64.New()}
		if table.HasAny(c.Fields, node.Assigned) {
			w.places = placesOf(node, c.Fields)
		}
		if node.Kind != plan.Update || w.places != nil || !w.earlier.Written.IsEmpty() || !w.earlier.Abandoned.IsEmpty() {
			t.watches = append(t.watches, w)
		}
	}
	return t
}

// enforcesReferences reports whether a change of a table has foreign keys to answer to.
func (e *Env) enforcesReferences(table *schema.Table) bool {
	return e.Aftermath != nil && !table.TriggersDisabled && !e.Changes.Settings().Replica
}

// testsLater reports whether a constraint of a table is tested in the aftermath of a change, or at commit.
func (e *Env) testsLater(table *schema.Table, c schema.Constraint) bool {
	if c.Kind == schema.ForeignKey {
		return e.enforcesReferences(table)
	}
	return c.Rules.Deferrable && e.Aftermath != nil
}

func (t *trail) noteDeleted(c change) error {
	if len(t.referrers) == 0 {
		return nil
	}
	return t.remove(&t.deleted, &vector.Batch{Columns: c.former, Rows: c.rows})
}

// noteUpdated comes before the rows are stored. rekeyed are those that get another key.
func (t *trail) noteUpdated(c change, rekeyed []uint32) error {
	for _, w := range t.watches {
		changed := c.idsOf(c.differing(t.node, w.places))
		t.mu.Lock()
		w.changed.Or(changed)
		t.mu.Unlock()
	}
	if len(t.referrers) == 0 || len(rekeyed) == 0 {
		return nil
	}
	both := &vector.Batch{Columns: slices.Clone(c.former), Rows: c.rows}
	for _, position := range t.node.Former {
		both.Columns = append(both.Columns, c.values[position])
	}
	var selected vector.Batch
	selected.Gather(both, rekeyed)
	return t.remove(&t.rekeyed, &selected)
}

func (t *trail) remove(into **removal, keys *vector.Batch) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if *into == nil {
		columnTypes, updated := formerTypes(t.node), into == &t.rekeyed
		if updated {
			columnTypes = slices.Concat(columnTypes, columnTypes)
		}
		*into = &removal{Buffer: t.env.Aftermath.own(t.env.Plans.NewBuffer(columnTypes)), node: t.node, updated: updated}
	}
	(*into).rows += int64(keys.Rows)
	return (*into).Add(keys)
}

// noteReplaced learns which old rows the new ones from first on replace. A zero replaces none.
func (t *trail) noteReplaced(replaced []int64, first int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, w := range t.watches {
		for i, id := range replaced {
			old, successor := uint64(id), uint64(first)+uint64(i)
			if old == 0 || w.changed.Contains(old) || w.earlier.Written.Contains(old) {
				continue
			}
			if w.exempt.Add(successor); w.earlier.Abandoned.Contains(old) {
				w.abandoned.Add(successor)
			}
		}
	}
}

func (t *trail) leaveUnchecked(added *snapshot.Table) {
	for _, w := range t.watches {
		t.env.Changes.AddUnchecked(t.node.Table, w.Constraint, roaring64.AndNot(added.RowIDs(), w.exempt), w.abandoned)
	}
}

func (t *trail) leaveRemovals() {
	for _, gone := range []*removal{t.deleted, t.rekeyed} {
		for _, key := range t.referrers {
			if gone != nil && (!gone.updated || t.node.Table.HasAny(key.ReferencedFields, t.node.Assigned)) {
				t.env.Aftermath.add(loss{reference{t.env, key}, gone})
			}
		}
	}
}
