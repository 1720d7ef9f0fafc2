package schema

import (
	"encoding/json"
	"math"
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
)

// A declared partition is a name for some rows of the table at the top of its tree, the root, which stores them all.
// Each leaf is one partition of the root's storage, whose only value is the leaf's OID. Columns correspond by name.

// Strategy is how a table divides its rows among declared partitions.
type Strategy string

// The strategies.
const (
	ByRange Strategy = "range"
	ByList  Strategy = "list"
	ByHash  Strategy = "hash"
)

// PartitionOf says which rows of its parent a partition has.
type PartitionOf struct {
	Parent types.OID `json:"parent"`
	Bound  Bound     `json:"bound"`
}

// Bound is FOR VALUES. It has the fields of one strategy, or else Default.
type Bound struct {
	Default   bool    `json:"default,omitempty"`
	In        []Datum `json:"in,omitempty"`
	From      []Datum `json:"from,omitempty"`
	To        []Datum `json:"to,omitempty"`
	Modulus   int     `json:"modulus,omitempty"`
	Remainder int     `json:"remainder,omitempty"`
}

// Datum is a value of a bound. Edge is -1 for MINVALUE and 1 for MAXVALUE.
type Datum struct {
	Value types.Value
	Edge  int
}

// storedDatum is a Datum that JSON can hold, whatever its bytes and if it is NaN.
type storedDatum struct {
	Null  bool   `json:"null,omitempty"`
	Int   int64  `json:"int,omitempty"`
	Float uint64 `json:"float_bits,omitempty"`
	Bytes []byte `json:"bytes,omitempty"`
	Edge  int    `json:"edge,omitempty"`
}

// MarshalJSON implements json.Marshaler.
func (d Datum) MarshalJSON() ([]byte, error) {
	return json.Marshal(storedDatum{d.Value.Null, d.Value.Int, math.Float64bits(d.Value.Float), []byte(d.Value.Bytes), d.Edge})
}

// UnmarshalJSON implements json.Unmarshaler.
func (d *Datum) UnmarshalJSON(data []byte) error {
	var s storedDatum
	err := json.Unmarshal(data, &s)
	*d = Datum{types.Value{Null: s.Null, Int: s.Int, Float: math.Float64frombits(s.Float), Bytes: string(s.Bytes)}, s.Edge}
	return err
}

// Tree repeats in a root what the definitions of its partitions say, so that reading and writing it needs no other.
type Tree struct {
	Strategy Strategy     `json:"strategy"`
	Keys     []StoredExpr `json:"keys"`
	// Branches are in order of bound under ByRange, with the default last.
	Branches []Branch `json:"branches,omitempty"`
}

// Branch is a partition within a Tree.
type Branch struct {
	OID   types.OID `json:"oid"`
	Name  string    `json:"name"`
	Bound Bound     `json:"bound"`
	// Below is nil for a leaf.
	Below *Tree `json:"below,omitempty"`
	// NotNull and Constraints are what the partition demands beyond its parent, in terms of the root's fields.
	NotNull     []FieldID    `json:"not_null,omitempty"`
	Constraints []Constraint `json:"constraints,omitempty"`
}

// Path returns the branches that lead to a partition, topmost first, or nil.
func (t *Tree) Path(oid types.OID) []*Branch {
	for i := 0; t != nil && i < len(t.Branches); i++ {
		if branch := &t.Branches[i]; branch.OID == oid {
			return []*Branch{branch}
		} else if rest := branch.Below.Path(oid); rest != nil {
			return append([]*Branch{branch}, rest...)
		}
	}
	return nil
}

// Walk visits every branch, before those below it.
func (t *Tree) Walk(visit func(*Branch)) {
	for i := 0; t != nil && i < len(t.Branches); i++ {
		visit(&t.Branches[i])
		t.Branches[i].Below.Walk(visit)
	}
}

// Leaves returns the partitions that are not divided further, in order of OID.
func (t *Tree) Leaves() (oids []types.OID) {
	t.Walk(func(b *Branch) {
		if b.Below == nil {
			oids = append(oids, b.OID)
		}
	})
	slices.Sort(oids)
	return oids
}

// Leaves is [Tree.Leaves] for a branch, which may be one itself.
func (b *Branch) Leaves() []types.OID { return (&Tree{Branches: []Branch{*b}}).Leaves() }

// Confinement limits a root to the rows of some leaves, which are in order.
type Confinement struct {
	// Partition, unless zero, is the one whose leaves they are.
	Partition types.OID
	Leaves    []types.OID
}

// Admits reports whether a leaf is among them. Nil admits all.
func (c *Confinement) Admits(leaf types.OID) bool {
	if c == nil {
		return true
	}
	_, found := slices.BinarySearch(c.Leaves, leaf)
	return found
}

// Confined returns a root as it is for the rows of a partition, given the path to that: under its name and its rules.
func (t *Table) Confined(path []*Branch) *Table {
	confined, last := t.Clone(), path[len(path)-1]
	confined.Name, confined.Only = last.Name, &Confinement{last.OID, last.Leaves()}
	for _, branch := range path {
		for _, position := range t.Positions(branch.NotNull) {
			confined.Columns[position].NotNull = true
		}
		confined.Constraints = append(confined.Constraints, branch.Constraints...)
	}
	return confined
}

// Root returns the table that stores a relation's rows: itself, unless it is a partition. find gives a relation by its OID.
// It is nil while a tree is being dropped.
func (t *Table) Root(find func(types.OID) *Table) *Table {
	for t != nil && t.PartitionOf != nil {
		t = find(t.PartitionOf.Parent)
	}
	return t
}

// Stored returns the table through which a relation is read and written: itself, or for a partition its confined root,
// with the partition's defaults.
func (t *Table) Stored(find func(types.OID) *Table) *Table {
	root := t.Root(find)
	if root == t {
		return t
	}
	stored := root.Confined(root.Tree.Path(t.OID))
	stored.Schema = t.Schema
	for _, own := range t.Columns {
		position, _ := stored.Position(own.Name)
		stored.Columns[position].Default, stored.Columns[position].Identity = own.Default, own.Identity
	}
	for i, c := range stored.Constraints {
		if own := t.heirOf(c.OID, find); own != nil {
			stored.Constraints[i].Name, stored.Constraints[i].Rules.NotValid = own.Name, c.Rules.NotValid && own.Rules.NotValid
		}
	}
	return stored
}

// heirOf returns the relation's constraint that is, or stands for, one of its own or an ancestor's. It may be nil.
func (t *Table) heirOf(oid types.OID, find func(types.OID) *Table) *Constraint {
	if i := slices.IndexFunc(t.Constraints, func(c Constraint) bool { return c.OID == oid }); i >= 0 {
		return &t.Constraints[i]
	}
	if t.PartitionOf == nil {
		return nil
	}
	above := find(t.PartitionOf.Parent).heirOf(oid, find)
	if i := slices.IndexFunc(t.Constraints, func(c Constraint) bool { return above != nil && c.Inherits == above.OID }); i >= 0 {
		return &t.Constraints[i]
	}
	return nil
}

// FieldsIn returns the fields that another relation of the same tree has for some of this one's.
func (t *Table) FieldsIn(other *Table, fields []FieldID) (theirs []FieldID) {
	for _, name := range t.ColumnNames(fields) {
		position, _ := other.Position(name)
		theirs = append(theirs, other.Columns[position].Field)
	}
	return theirs
}
