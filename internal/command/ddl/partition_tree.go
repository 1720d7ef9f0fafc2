package ddl

import (
	"maps"
	"reflect"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/partition"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/storage/index"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Statements change one relation at a time. Whatever that means for the rest of its tree follows here, from the difference.

// finishTrees ends a statement that has changed definitions. It takes the rows of partitions that are gone, and builds the indexes of new ones.
func (r *Runner) finishTrees() error {
	if err := r.settleTrees(); err != nil {
		return err
	}
	for _, oid := range slices.Sorted(maps.Keys(r.changedRoots)) {
		before, root := r.Started.Relation(oid), r.Catalog().Relation(oid)
		if before == nil || root == nil || root.PartitionOf != nil {
			continue
		}
		kept := &schema.Confinement{Leaves: root.Tree.Leaves()}
		if gone := slices.DeleteFunc(before.Tree.Leaves(), kept.Admits); len(gone) > 0 {
			if err := r.removeLeaves(root, gone); err != nil {
				return err
			}
		}
		if !index.Same(before, root) {
			r.Refresh()
			if err := r.BuildIndexes(root, index.Lacking(before), true); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Runner) removeLeaves(root *schema.Table, leaves []types.OID) error {
	gone := root.Clone()
	gone.Only = &schema.Confinement{Leaves: leaves}
	if err := r.requireUnread(root, "DROP TABLE"); err != nil {
		return err
	}
	if err := r.emptyPartition(gone); err != nil {
		return err
	}
	for _, key := range r.Catalog().ReferencesTo(root) {
		if err := r.Lock(key.Child.OID, lock.Share); err != nil {
			return err
		}
		r.Refresh()
		if err := modify.ValidateReference(r.Modify, key); err != nil {
			return err
		}
	}
	return nil
}

// settleTrees hands the changes of partitioned tables down to their partitions, and then brings each root's Tree up to date.
func (r *Runner) settleTrees() error {
	if r.settled == (snapshot.Catalog{}) {
		r.settled, r.changedRoots = r.Started, map[types.OID]bool{}
	}
	touched := map[types.OID]bool{}
	for r.settled != r.Catalog() {
		changes := r.settled.Diff(r.Catalog())
		r.settled = r.Catalog()
		for _, change := range changes {
			before, _ := change.Old.(*schema.Table)
			table, _ := change.New.(*schema.Table)
			if before != nil && before.PartitionOf != nil {
				touched[before.PartitionOf.Parent] = true
			}
			if table == nil || table.Tree == nil && table.PartitionOf == nil {
				continue
			}
			if touched[table.OID] = true; before == nil {
				continue
			}
			if err := r.handDown(before, table); err != nil {
				return err
			}
		}
	}
	roots := map[types.OID]bool{}
	for oid := range touched {
		if root := r.Catalog().Relation(oid).Root(r.Catalog().Relation); root != nil {
			roots[root.OID], r.changedRoots[root.OID] = true, true
		}
	}
	for _, oid := range slices.Sorted(maps.Keys(roots)) {
		if err := r.replant(r.Catalog().Relation(oid)); err != nil {
			return err
		}
	}
	r.settled = r.Catalog()
	return nil
}

// replant defines a root with the tree and the indexes that its partitions call for.
func (r *Runner) replant(root *schema.Table) (err error) {
	changed := root.Clone()
	changed.PartitionIndexes = nil
	if changed.Tree, err = r.growTree(changed, root, root.PartitionIndexes); err != nil || reflect.DeepEqual(changed.Storage, root.Storage) {
		return err
	}
	if err := r.Lock(root.OID, lock.AccessExclusive); err != nil {
		return err
	}
	r.Define(changed)
	return nil
}

// growTree returns the tree below a table, and gives the root the indexes that it needs, reusing those that it had.
func (r *Runner) growTree(root, table *schema.Table, had []schema.Index) (*schema.Tree, error) {
	if table.Tree == nil {
		return nil, nil
	}
	keyTypes, err := r.partitionKeyTypes(table)
	if err != nil {
		return nil, err
	}
	if err := r.requireLocalKeys(table); err != nil {
		return nil, err
	}
	tree := &schema.Tree{Strategy: table.Tree.Strategy, Keys: table.PartitionBy}
	for _, member := range r.Catalog().Partitions(table.OID) {
		if !reflect.ValueOf(member.Options).IsZero() || member.TriggersDisabled {
			return nil, pgerr.Unsupported("an option of a partition's own").WithHint(`Set it on "%s".`, root.Name)
		}
		branch := ownRules(root, table, member)
		if branch.Below, err = r.growTree(root, member, had); err != nil {
			return nil, err
		}
		for _, wanted := range ownIndexes(member) {
			r.shareIndex(root, indexFor(root, member, wanted), branch.Leaves(), had)
		}
		tree.Branches = append(tree.Branches, branch)
	}
	slices.SortStableFunc(tree.Branches, func(a, b schema.Branch) int { return partition.Compare(keyTypes, a.Bound, b.Bound) })
	return tree, nil
}

// requireLocalKeys refuses a key, of a table or of one above it, whose equal values could lie in different partitions of the table.
func (r *Runner) requireLocalKeys(table *schema.Table) error {
	for above := table; ; above = r.Catalog().Relation(above.PartitionOf.Parent) {
		for _, key := range above.Constraints {
			has := func(part schema.StoredExpr) bool {
				return slices.ContainsFunc(above.ColumnNames(key.Fields), func(name string) bool { return schema.ColumnExpr(name).Text == part.Text }) &&
					(key.IsPlainKey() || slices.ContainsFunc(key.Keys, func(own schema.StoredExpr) bool { return own.Text == part.Text }))
			}
			if key.IsKey() && slices.ContainsFunc(table.PartitionBy, func(part schema.StoredExpr) bool { return !has(part) }) {
				return pgerr.New(pgerr.FeatureNotSupported, "unique constraint on partitioned table must include all partitioning columns").
					WithDetail(`"%s" lacks a part of the partition key of table "%s".`, key.Name, table.Name)
			}
		}
		if above.PartitionOf == nil {
			return nil
		}
	}
}

// ownRules returns the branch of a partition, without what lies below it.
func ownRules(root, parent, member *schema.Table) schema.Branch {
	branch := schema.Branch{OID: member.OID, Name: member.Name, Bound: member.PartitionOf.Bound}
	for _, column := range member.Columns {
		if !column.NotNull {
			continue
		}
		if above, _ := parent.Position(column.Name); !parent.Columns[above].NotNull {
			branch.NotNull = append(branch.NotNull, member.FieldsIn(root, []schema.FieldID{column.Field})...)
		}
	}
	for _, c := range member.Constraints {
		if c.Inherits == 0 {
			own := constraintFor(root, member, c)
			own.Comment, own.Inherits, own.Partition = "", 0, member.OID
			branch.Constraints = append(branch.Constraints, own)
		}
	}
	return branch
}

// ownIndexes returns what would serve the indexes and keys that a partition has not inherited.
func ownIndexes(member *schema.Table) []schema.Index {
	indexes := slices.DeleteFunc(slices.Clone(member.Indexes), func(index schema.Index) bool { return index.Inherits != 0 })
	for _, c := range member.Constraints {
		if c.Kind == schema.ComputedKey && c.Inherits == 0 {
			indexes = append(indexes, c.Index())
		} else if c.IsKey() && c.Inherits == 0 {
			first := c.Fields[:1]
			indexes = append(indexes, schema.Index{
				Name: c.Name, Method: schema.SortedIndex, Keys: []schema.StoredExpr{schema.ColumnExpr(member.ColumnNames(first)[0])}, Fields: first,
			})
		}
	}
	return indexes
}

// shareIndex gives a root an index for the rows of some leaves. Partitions that want the same one share it.
func (r *Runner) shareIndex(root *schema.Table, wanted schema.Index, leaves []types.OID, had []schema.Index) {
	serves := func(index schema.Index) bool { return sameIndex(index, wanted) }
	if len(leaves) == 0 || slices.ContainsFunc(root.Indexes, serves) {
		return
	}
	if i := slices.IndexFunc(root.PartitionIndexes, serves); i >= 0 {
		shared := &root.PartitionIndexes[i]
		shared.Leaves = slices.Compact(slices.Sorted(slices.Values(slices.Concat(shared.Leaves, leaves))))
		return
	}
	if i := slices.IndexFunc(had, serves); i >= 0 {
		wanted.OID = had[i].OID
	} else {
		wanted.OID = r.NewOID()
	}
	wanted.Comment, wanted.Inherits, wanted.Declared, wanted.Leaves = "", 0, schema.Declared{}, leaves
	root.PartitionIndexes = append(root.PartitionIndexes, wanted)
}
