package schema

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
)

// ConstraintKind says what a constraint demands.
type ConstraintKind string

// The kinds of constraint.
const (
	Check      ConstraintKind = "check"
	PrimaryKey ConstraintKind = "primary key"
	Unique     ConstraintKind = "unique"
	ForeignKey ConstraintKind = "foreign key"
	// ComputedKey is a unique index that has an expression or a predicate. It says nothing of its Fields as such.
	ComputedKey ConstraintKind = "computed key"
)

// Constraint is a rule that every row obeys.
type Constraint struct {
	OID    types.OID      `json:"oid"`
	Name   string         `json:"name"`
	Kind   ConstraintKind `json:"kind"`
	Fields []FieldID      `json:"fields"`
	// Expr is the condition of a CHECK, or the predicate of a ComputedKey.
	Expr StoredExpr `json:"expr,omitzero"`
	// Keys holds each column or expression of a ComputedKey, whose Fields are all that they and the predicate read.
	Keys []StoredExpr `json:"keys,omitempty"`
	// NullsNotDistinct makes a unique key treat NULL as a value.
	NullsNotDistinct bool `json:"nulls_not_distinct,omitempty"`
	// FromIndex marks a unique key that CREATE UNIQUE INDEX made, and that shows as an index and not as a constraint.
	FromIndex bool `json:"from_index,omitempty"`
	// Declared is only shown.
	Declared Declared `json:"declared,omitzero"`
	// References and ReferencedFields are the other end of a foreign key.
	References       types.OID `json:"references,omitempty"`
	ReferencedFields []FieldID `json:"referenced_fields,omitempty"`
	// Inherits is the constraint of the parent that this one of a partition repeats.
	Inherits types.OID `json:"inherits,omitempty"`
	// Partition is set within a Tree, to the one whose own constraint this is.
	Partition types.OID `json:"partition,omitempty"`
	// Rules is the rest of what it declares.
	Rules   Rules  `json:"rules,omitzero"`
	Comment string `json:"comment,omitempty"`
}

// Rules says when a constraint is checked, and what a foreign key does about a change of the key that it refers to.
type Rules struct {
	OnUpdate Action `json:"on_update,omitempty"`
	OnDelete Action `json:"on_delete,omitempty"`
	// SetOnDelete, unless empty, narrows the columns that SET NULL or SET DEFAULT changes.
	SetOnDelete []FieldID `json:"set_on_delete,omitempty"`
	MatchFull   bool      `json:"match_full,omitempty"`
	Deferrable  bool      `json:"deferrable,omitempty"`
	Deferred    bool      `json:"deferred,omitempty"`
	// NotValid says that rows older than a CHECK or a foreign key may break it.
	NotValid bool `json:"not_valid,omitempty"`
}

// Action is what becomes of the rows that refer to a key, when that is deleted or changed.
type Action string

// The actions.
const (
	NoAction   Action = ""
	Restrict   Action = "RESTRICT"
	Cascade    Action = "CASCADE"
	SetNull    Action = "SET NULL"
	SetDefault Action = "SET DEFAULT"
)

// ForeignActions has each action by its letter in the parser and in pg_constraint.
var ForeignActions = map[string]Action{"a": NoAction, "r": Restrict, "c": Cascade, "n": SetNull, "d": SetDefault}

// IsKey reports whether the constraint is a key of any kind, and so has an index.
func (c Constraint) IsKey() bool { return c.IsPlainKey() || c.Kind == ComputedKey }

// IsPlainKey reports whether it is a key of whole columns, over all rows.
func (c Constraint) IsPlainKey() bool { return c.Kind == PrimaryKey || c.Kind == Unique }

// IsSureKey reports whether its Fields are unique whenever a statement starts. Only such a key proves anything, or can be referred to.
func (c Constraint) IsSureKey() bool { return c.IsPlainKey() && !c.Rules.Deferrable }

// Serves reports whether a foreign key can refer to it by some fields.
func (c Constraint) Serves(fields []FieldID) bool {
	return c.IsSureKey() && slices.Equal(slices.Sorted(slices.Values(c.Fields)), slices.Sorted(slices.Values(fields)))
}

// Index returns a key as an index. That of a plain key has no Keys.
func (c Constraint) Index() Index {
	return Index{OID: c.OID, Name: c.Name, Method: SortedIndex, Keys: c.Keys, Fields: c.Fields, Where: c.Expr, Declared: c.Declared, Inherits: c.Inherits}
}

// Uses returns the objects that its expressions name.
func (c Constraint) Uses() []types.OID { return c.Index().Uses() }

// Constraint returns the one with an OID, or nil. The table may be nil.
func (t *Table) Constraint(oid types.OID) *Constraint {
	for i := 0; t != nil && i < len(t.Constraints); i++ {
		if t.Constraints[i].OID == oid {
			return &t.Constraints[i]
		}
	}
	return nil
}

// PrimaryKey returns the table's, or the zero Constraint.
func (t *Table) PrimaryKey() Constraint {
	if i := slices.IndexFunc(t.Constraints, func(c Constraint) bool { return c.Kind == PrimaryKey }); i >= 0 {
		return t.Constraints[i]
	}
	return Constraint{}
}

// HasAny reports whether one of some fields is at one of some positions.
func (t *Table) HasAny(fields []FieldID, positions []int) bool {
	return slices.ContainsFunc(positions, func(position int) bool { return slices.Contains(fields, t.Columns[position].Field) })
}

// WithGenerated adds to the positions of some columns those of the columns that are generated from them.
func (t *Table) WithGenerated(positions []int) []int {
	all := slices.Clone(positions)
	for position, column := range t.Columns {
		if t.HasAny(column.Sources, positions) && !slices.Contains(all, position) {
			all = append(all, position)
		}
	}
	return all
}

// FormerPositions lists the columns whose old values a change must know: those of each key and foreign key of which it
// assigns a column, and of each key that can be referred to if it removes rows that others may refer to.
func (t *Table) FormerPositions(assigned []int, removesReferenced bool) (positions []int) {
	for _, c := range t.Constraints {
		if removesReferenced && c.IsSureKey() || (c.IsPlainKey() || c.Kind == ForeignKey) && t.HasAny(c.Fields, assigned) {
			positions = append(positions, t.Positions(c.Fields)...)
		}
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// IndexMethod is a kind of index, as USING names it.
type IndexMethod string

// The kinds of index.
const (
	SortedIndex IndexMethod = "btree"
	BloomIndex  IndexMethod = "bloom"
	TextIndex   IndexMethod = "gin"
)

// Index is the definition of an index. Its name is unique among the relations, keys and indexes of its schema.
type Index struct {
	OID    types.OID   `json:"oid"`
	Name   string      `json:"name"`
	Method IndexMethod `json:"method"`
	// Keys holds each column or expression, and Fields the columns that they read.
	Keys   []StoredExpr `json:"keys"`
	Fields []FieldID    `json:"fields"`
	// Where is the predicate of a partial index. Fields includes what it reads.
	Where StoredExpr `json:"where,omitzero"`
	// Classes has the operator class that each key of a gin index names, or "". It is empty for other indexes.
	Classes []string `json:"classes,omitempty"`
	// Declared is only shown.
	Declared Declared `json:"declared,omitzero"`
	// Inherits is the index of the parent that this one of a partition repeats.
	Inherits types.OID `json:"inherits,omitempty"`
	// Leaves is set among a root's PartitionIndexes, to those whose rows it is for, in order.
	Leaves []types.OID `json:"leaves,omitempty"`
	// FalsePositives is a bloom index's rate of them. Zero means not set.
	FalsePositives float64 `json:"fpp,omitempty"`
	Comment        string  `json:"comment,omitempty"`
}

// PathOps is the operator class of a gin index of jsonb that serves only containment.
const PathOps = "jsonb_path_ops"

// Class returns the operator class that a key names, or "".
func (i Index) Class(key int) string {
	if key < len(i.Classes) {
		return i.Classes[key]
	}
	return ""
}
