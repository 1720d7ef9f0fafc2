package snapshot

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Within returns the rows of some declared partitions, or with nil all.
func (t *Table) Within(only *schema.Confinement) *Table {
	if only == nil {
		return t
	}
	var kept []*Partition
	for _, leaf := range only.Leaves {
		if p := t.Partition(PartitionKey([]types.Type{types.ObjectID}, []types.Value{types.IntValue(int64(leaf))})); p != nil {
			kept = append(kept, p)
		}
	}
	return TableOf(kept)
}

// PartitionNames returns what gives the name that users see of each partition of a table. A declared one's can change.
func PartitionNames(table *schema.Table) func(*Partition) string {
	declared := map[int64]string{}
	table.Tree.Walk(func(b *schema.Branch) { declared[int64(b.OID)] = b.Name })
	return func(p *Partition) string {
		if table.Tree == nil {
			return p.Name
		}
		return declared[p.Values[0].Int]
	}
}

// Partitions returns the declared partitions of a table, in order of OID.
func (c Catalog) Partitions(parent types.OID) (partitions []*schema.Table) {
	for dependent := range c.Dependents(parent) {
		if dependent.PartitionOf != nil && dependent.PartitionOf.Parent == parent {
			partitions = append(partitions, dependent)
		}
	}
	return partitions
}

// Enforcing returns a constraint, and the table whose rows obey it: the given one, or that confined to the partition whose own
// constraint it is. The constraint is nil if there is none.
func (c Catalog) Enforcing(table, constraint types.OID) (*schema.Table, *schema.Constraint) {
	root := c.Relation(table)
	if found := root.Constraint(constraint); found != nil || root == nil {
		return root, found
	}
	enforcing := root
	root.Tree.Walk(func(branch *schema.Branch) {
		if slices.ContainsFunc(branch.Constraints, func(own schema.Constraint) bool { return own.OID == constraint }) {
			enforcing = root.Confined(root.Tree.Path(branch.OID))
		}
	})
	return enforcing, enforcing.Constraint(constraint)
}
