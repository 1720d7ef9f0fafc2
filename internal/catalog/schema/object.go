package schema

import "github.com/winnowdb/winnow/internal/value/types"

// The OIDs that every store starts with.
const (
	FirstDatabaseOID types.OID = 5
	PublicSchemaOID  types.OID = 2200
	// FirstUserOID is the lowest OID that an object made by a user can have.
	FirstUserOID types.OID = 16384
)

// Object is a *Role, a *Database, a *Namespace, a *Subscription or a Member.
type Object interface {
	ID() types.OID
	Path() Path
	// Durable reports whether the object outlives its session.
	Durable() bool
}

// Path is the full name of an object, which no other has. That of a schema has no Schema, and that
// of a database has only a Name.
type Path struct {
	Database     types.OID
	Schema, Name string
	// Space tells apart the members of a schema that may share a name. It is empty for relations and types.
	Space string
}

// Database is the definition of a database.
type Database struct {
	OID     types.OID `json:"oid"`
	Name    string    `json:"name"`
	Comment string    `json:"comment,omitempty"`
	Ownership
	Defaults []DefaultACL `json:"default_acls,omitempty"`
	Settings []Setting    `json:"settings,omitempty"`
}

// Namespace is the definition of a schema.
type Namespace struct {
	OID      types.OID `json:"oid"`
	Database types.OID `json:"database"`
	Name     string    `json:"name"`
	Comment  string    `json:"comment,omitempty"`
	Ownership
	Defaults []DefaultACL `json:"default_acls,omitempty"`
	// Temporary marks the schema that holds one session's temporary relations.
	Temporary bool `json:"-"`
}

// ID implements Object.
func (d *Database) ID() types.OID { return d.OID }

// Path implements Object.
func (d *Database) Path() Path { return Path{Name: d.Name} }

// Durable implements Object.
func (d *Database) Durable() bool { return true }

// ID implements Object.
func (n *Namespace) ID() types.OID { return n.OID }

// Path implements Object.
func (n *Namespace) Path() Path { return Path{Database: n.Database, Name: n.Name} }

// Durable implements Object.
func (n *Namespace) Durable() bool { return !n.Temporary }

// ID implements Object.
func (t *Table) ID() types.OID { return t.OID }

// Path implements Object.
func (t *Table) Path() Path { return Path{Database: t.Database, Schema: t.Schema, Name: t.Name} }

// Durable implements Object.
func (t *Table) Durable() bool { return !t.Temporary }
