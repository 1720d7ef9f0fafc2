package schema

import "github.com/winnowdb/winnow/internal/value/types"

// Reads returns the relations that a view reads, in order.
func (t *Table) Reads() []types.OID {
	if t.View == nil {
		return nil
	}
	return t.View.Query.Reads()
}

// Prerequisites returns the objects that the relation cannot exist without, in order: those that its query or its
// partitioning uses, and the owner of a sequence.
func (t *Table) Prerequisites() (oids []types.OID) {
	if t.View != nil {
		oids = append(t.View.Query.Dependencies(), TypesUsed(t.Types()...)...)
	}
	for _, key := range t.PartitionBy {
		oids = append(oids, key.Uses...)
	}
	if t.PartitionOf != nil {
		oids = append(oids, t.PartitionOf.Parent)
	}
	if t.Sequence != nil && t.Sequence.OwnerTable != 0 {
		oids = append(oids, t.Sequence.OwnerTable)
	}
	return sortedSet(oids)
}

// Dependencies adds to the prerequisites what only a column, a constraint or an index needs.
func (t *Table) Dependencies() []types.OID {
	oids := t.Prerequisites()
	for i := range t.Columns {
		oids = append(append(oids, t.Columns[i].Default.Uses...), t.Columns[i].Prerequisites()...)
	}
	for _, c := range t.Constraints {
		if oids = append(oids, c.Uses()...); c.Kind == ForeignKey {
			oids = append(oids, c.References)
		}
	}
	for _, index := range t.Indexes {
		oids = append(oids, index.Uses()...)
	}
	return sortedSet(oids)
}

// Uses returns the objects that the keys and the predicate name.
func (i Index) Uses() (oids []types.OID) {
	oids = append(oids, i.Where.Uses...)
	for _, key := range i.Keys {
		oids = append(oids, key.Uses...)
	}
	return sortedSet(oids)
}

// Prerequisites returns the objects that define the column's type and collation, and those that it is generated with.
func (c *Column) Prerequisites() []types.OID {
	oids := append(TypesUsed(c.Type), CollationsUsed(c.Collation)...)
	if c.Generated {
		oids = append(oids, c.Default.Uses...)
	}
	return oids
}

// KeyUses returns the objects that the keys of the table's indexes and partitioning depend on.
func (t *Table) KeyUses() (oids []types.OID) {
	for _, key := range t.PartitionBy {
		oids = append(oids, key.Uses...)
	}
	for _, index := range t.Indexes {
		oids = append(oids, index.Uses()...)
	}
	for _, c := range t.Constraints {
		if c.IsKey() {
			oids = append(oids, c.Uses()...)
		}
	}
	return oids
}
