package schema

import (
	"cmp"

	"github.com/winnowdb/winnow/internal/value/types"
)

// Privileges is a set of things that may be done to an object. The bits are stored.
type Privileges uint16

// The privileges, in the order in which PostgreSQL lists them.
const (
	Insert Privileges = 1 << iota
	Select
	Update
	Delete
	Truncate
	References
	Trigger
	Execute
	Usage
	Create
	Temporary
	Connect
)

// Grant is what one role has given another. Grantable is the part that the grantee may pass on.
type Grant struct {
	Grantee    types.OID  `json:"grantee"`
	Grantor    types.OID  `json:"grantor"`
	Privileges Privileges `json:"privileges"`
	Grantable  Privileges `json:"grantable,omitempty"`
}

// ACL has at most one grant for each pair of roles. Nil stands for the defaults, and an empty one gives nothing.
type ACL []Grant

// Ownership says whose an object is, and who else may use it.
type Ownership struct {
	// OwnedBy is zero for what belongs to the system.
	OwnedBy types.OID `json:"owner,omitempty"`
	ACL     ACL       `json:"acl,omitzero"`
}

// Owner returns the role that owns the object.
func (o Ownership) Owner() types.OID { return cmp.Or(o.OwnedBy, BootstrapRole) }

// Grants implements Owned.
func (o Ownership) Grants() ACL { return o.ACL }

// Class is a kind of object that privileges apply to, under its letter in pg_default_acl.
type Class string

// The classes.
const (
	RelationClass Class = "r"
	SequenceClass Class = "S"
	SchemaClass   Class = "n"
	DatabaseClass Class = "d"
	FunctionClass Class = "f"
	TypeClass     Class = "T"
	// CollationClass and ExtensionClass have an owner, and no privileges.
	ExtensionClass Class = "extension"
	CollationClass Class = "collation"
)

// DefaultACL is what ALTER DEFAULT PRIVILEGES has set for the objects of a class that a role will create.
// That of a database replaces the built-in defaults, and that of a schema adds to them.
type DefaultACL struct {
	OID   types.OID `json:"oid"`
	Role  types.OID `json:"role"`
	Class Class     `json:"class"`
	ACL   ACL       `json:"acl"`
}

// DefaultsOf returns the default privileges that a database or a schema holds.
func DefaultsOf(holder Object) []DefaultACL {
	switch holder := holder.(type) {
	case *Database:
		return holder.Defaults
	case *Namespace:
		return holder.Defaults
	}
	return nil
}

// Owned is a *Database, a *Namespace, a *Subscription or a Member.
type Owned interface {
	Object
	Class() Class
	Owner() types.OID
	Grants() ACL
	// WithOwnership returns a changed copy.
	WithOwnership(Ownership) Owned
}

// Class implements Owned.
func (d *Database) Class() Class { return DatabaseClass }

// Class implements Owned.
func (n *Namespace) Class() Class { return SchemaClass }

// Class implements Owned.
func (t *Table) Class() Class {
	switch t.Kind {
	case Sequence:
		return SequenceClass
	case Composite:
		return TypeClass
	}
	return RelationClass
}

// WithOwnership implements Owned.
func (d *Database) WithOwnership(o Ownership) Owned {
	changed := *d
	changed.Ownership = o
	return &changed
}

// WithOwnership implements Owned.
func (n *Namespace) WithOwnership(o Ownership) Owned {
	changed := *n
	changed.Ownership = o
	return &changed
}

// WithOwnership implements Owned.
func (t *Table) WithOwnership(o Ownership) Owned {
	changed := t.Clone()
	changed.Ownership = o
	return changed
}
