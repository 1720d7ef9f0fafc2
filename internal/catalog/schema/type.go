package schema

import (
	"slices"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Type is the definition of an enum or a domain. A composite type is a Table.
type Type struct {
	Header
	// Labels are those of an enum, in order.
	Labels []types.Label `json:"labels,omitempty"`

	// Over is the type beneath a domain. It and all that follows are zero for an enum.
	Over      types.Type      `json:"over,omitzero"`
	Collation types.Collation `json:"collation,omitempty"`
	NotNull   bool            `json:"not_null,omitempty"`
	Default   StoredExpr      `json:"default,omitzero"`
	// Checks are in order of name, in which they are tested. Their expressions are over Subject.
	Checks []Constraint `json:"checks,omitempty"`
}

// IsDomain reports whether the type is one.
func (t *Type) IsDomain() bool { return t.Over != types.Type{} }

func (t *Type) base() types.OID {
	if t.IsDomain() {
		return 0
	}
	return types.AnyEnumOID
}

// Subject returns a table whose one column is the VALUE of a domain's checks.
func (t *Type) Subject() *Table {
	return &Table{Name: t.Name, Columns: []Column{{Field: 1, Name: "value", Type: t.Over, Collation: t.Collation}}}
}

// Clone returns a copy whose own fields, labels and checks may be changed.
func (t *Type) Clone() *Type {
	clone := *t
	clone.Labels, clone.Checks = slices.Clone(t.Labels), slices.Clone(t.Checks)
	return &clone
}

// Path implements Object. Types and relations share their names, since a relation has a row type.
func (t *Type) Path() Path { return t.pathIn("") }

// Class implements Owned.
func (t *Type) Class() Class { return TypeClass }

// WithOwnership implements Owned.
func (t *Type) WithOwnership(o Ownership) Owned { return withOwnership(t, o) }

// Noun implements Member.
func (t *Type) Noun() string { return "type" }

// Prerequisites implements Member.
func (t *Type) Prerequisites() []types.OID {
	return sortedSet(slices.Concat(TypesUsed(t.Over), CollationsUsed(t.Collation), t.Default.Uses))
}

// Dependencies implements Member.
func (t *Type) Dependencies() []types.OID {
	oids := t.Prerequisites()
	for _, c := range t.Checks {
		oids = append(oids, c.Expr.Uses...)
	}
	return sortedSet(oids)
}

// Moved implements Member.
func (t *Type) Moved(namespace, name string) Member { return moved(t, namespace, name) }

// WithTypes implements Member.
func (t *Type) WithTypes(follow func(types.Type) types.Type) Member {
	if follow(t.Over) == t.Over {
		return t
	}
	changed := t.Clone()
	changed.Over = follow(t.Over)
	return changed
}
