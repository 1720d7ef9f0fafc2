package modify

import (
	"errors"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/vector"
)

func (r reference) lockParent() error {
	return r.env.Locks.LockRows(r.env.Exprs.Context, r.Parent, lock.RowShare, false)
}

// needsOf returns the keys that some rows of the child need a parent for.
func (r reference) needsOf(children *snapshot.Table) side {
	needs, scan := r.stored(r.Child, children, r.Fields)
	var given []*expr.Expr
	for i, column := range needs.key {
		if !r.Child.Columns[scan.Positions[i]].NotNull {
			given = append(given, expr.Not(expr.IsNull(column.Ref())))
		}
	}
	switch {
	case !r.Rules.MatchFull:
		scan.Filters = given
	case len(given) == len(needs.key):
		scan.Filters = []*expr.Expr{expr.Or(given...)}
	}
	return needs
}

// manyChildren is from how many rows for each parent it pays to drop repeated keys before the join. Measured with loads
// of 3 million rows, that saved a third of the check at 30 for each, and doubled it at one.
const manyChildren = 16

// findParents returns the ids of the rows that have some keys, or the complaint about a key that none has.
func (r reference) findParents(needs side, among *snapshot.Table, missing complaint) (*roaring64.Bitmap, error) {
	parents, scan := r.stored(r.Parent, among, r.ReferencedFields, schema.RowID)
	if needs.rows > int64(vector.BatchRows) && needs.rows > manyChildren*parents.rows {
		distinct := &plan.Aggregate{Input: needs.node, KeyExprs: expr.Refs(needs.key)}
		for _, column := range needs.key {
			distinct.Keys = append(distinct.Keys, expr.NewColumn(column.Name, column.Type))
		}
		needs.node, needs.key = distinct, distinct.Keys
	}
	join, err := r.join(plan.LeftJoin, needs, parents)
	if err != nil {
		return nil, err
	}
	width, ids := len(needs.key), idMarks{}
	join.Keep = append(slices.Clone(needs.key), scan.Columns[width])
	err = r.env.Plans.Run(join, func(batch *vector.Batch) error {
		found := batch.Columns[width]
		if row := slices.Index(found.Nulls, true); row >= 0 {
			return missing(batch.Columns[:width], row)
		}
		ids.add(found.Ints[:batch.Rows])
		return nil
	})
	return ids.bitmap(), err
}

// requireParents refuses rows of the child if one has no parent, and otherwise keeps others from taking their parents away.
func (r reference) requireParents(children *snapshot.Table, missing complaint) error {
	if children.Totals().Rows == 0 {
		return nil
	}
	if err := r.lockParent(); err != nil {
		return err
	}
	return r.env.Changes.WithSeenRows(r.Parent, func(seen *snapshot.Table) error { return r.holdParents(r.needsOf(children), seen, missing) })
}

// requireParentsOf is requireParents for rows whose parents have gone, and which others may have taken the place of.
func (r reference) requireParentsOf(abandoned *roaring64.Bitmap) error {
	if abandoned.IsEmpty() {
		return nil
	}
	return r.withChildren(abandoned, func(children *snapshot.Table) error { return r.requireParents(children, r.stillReferenced) })
}

func (r reference) withChildren(ids *roaring64.Bitmap, use func(*snapshot.Table) error) error {
	return r.env.Changes.WithNewestRows(r.Child, func(newest *snapshot.Table) error {
		children, err := r.env.Changes.Only(newest, ids)
		if err != nil {
			return err
		}
		return use(children)
	})
}

// holdParents claims the rows that have some keys. If one changes first, it looks again for the keys of only those that it
// did not hold before, so that each try is shorter and a row that is often updated cannot starve a large load.
func (r reference) holdParents(needs side, among *snapshot.Table, missing complaint) error {
	ids, err := r.findParents(needs, among, missing)
	if err != nil {
		return err
	}
	unsure, err := r.env.Locks.HoldRows(r.env.Exprs.Context, r.Parent, ids, lock.ForKeyShare)
	if unsure == nil {
		return err
	}
	former, err := r.env.Changes.Only(among, unsure)
	if err != nil {
		return err
	}
	needs, _ = r.stored(r.Parent, former, r.ReferencedFields)
	if conflict := r.env.Locks.Conflict(); !errors.Is(conflict, txn.ErrRetry) {
		missing = func([]*vector.Vector, int) error { return conflict }
	}
	return r.env.Changes.WithNewestRows(r.Parent, func(newest *snapshot.Table) error { return r.holdParents(needs, newest, missing) })
}
