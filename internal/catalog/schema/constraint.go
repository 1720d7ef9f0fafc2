package schema

import "github.com/winnowdb/winnow/internal/value/types"

// ConstraintKind says what a constraint demands.
type ConstraintKind string

// The kinds of constraint.
const (
	Check      ConstraintKind = "check"
	PrimaryKey ConstraintKind = "primary key"
	Unique     ConstraintKind = "unique"
	// ForeignKey is recorded for tools that read the catalog, and is not enforced.
	ForeignKey ConstraintKind = "foreign key"
)

// Constraint is a rule that every row obeys.
type Constraint struct {
	OID    types.OID      `json:"oid"`
	Name   string         `json:"name"`
	Kind   ConstraintKind `json:"kind"`
	Fields []FieldID      `json:"fields"`
	// Expr is the condition of a CHECK.
	Expr StoredExpr `json:"expr,omitzero"`
	// NullsNotDistinct makes a unique key treat NULL as a value.
	NullsNotDistinct bool `json:"nulls_not_distinct,omitempty"`
	// FromIndex marks a unique key that CREATE UNIQUE INDEX made, and that shows as an index and not as a constraint.
	FromIndex bool `json:"from_index,omitempty"`
	// References and ReferencedFields are the other end of a foreign key.
	References       types.OID `json:"references,omitempty"`
	ReferencedFields []FieldID `json:"referenced_fields,omitempty"`
	// Rules is the rest of what a foreign key declares.
	Rules   ForeignRules `json:"rules,omitzero"`
	Comment string       `json:"comment,omitempty"`
}

// ForeignRules is kept so that tools and dumps show a foreign key as it was declared.
type ForeignRules struct {
	// An action is CASCADE, RESTRICT, SET NULL or SET DEFAULT, or empty for NO ACTION.
	OnUpdate   string `json:"on_update,omitempty"`
	OnDelete   string `json:"on_delete,omitempty"`
	MatchFull  bool   `json:"match_full,omitempty"`
	Deferrable bool   `json:"deferrable,omitempty"`
	Deferred   bool   `json:"deferred,omitempty"`
	NotValid   bool   `json:"not_valid,omitempty"`
}

// ForeignActions has each action by its letter in the parser and in pg_constraint.
var ForeignActions = map[string]string{"a": "", "r": "RESTRICT", "c": "CASCADE", "n": "SET NULL", "d": "SET DEFAULT"}

// IsKey reports whether the constraint is a primary or a unique key.
func (c Constraint) IsKey() bool { return c.Kind == PrimaryKey || c.Kind == Unique }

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
	// FalsePositives is a bloom index's rate of them. Zero means not set.
	FalsePositives float64 `json:"fpp,omitempty"`
	Comment        string  `json:"comment,omitempty"`
}
