package schema

import "github.com/winnowdb/winnow/internal/value/types"

// The roles that every store has, under PostgreSQL's OIDs.
const (
	// PublicRole stands for everyone in a grant.
	PublicRole        types.OID = 0
	BootstrapRole     types.OID = 10
	MonitorRole       types.OID = 3373
	ReadAllStatsRole  types.OID = 3375
	SignalBackendRole types.OID = 4200
	DatabaseOwnerRole types.OID = 6171
	ReadAllDataRole   types.OID = 6181
	WriteAllDataRole  types.OID = 6182
)

// Role is the definition of a role. Roles belong to no database.
type Role struct {
	OID     types.OID `json:"oid"`
	Name    string    `json:"name"`
	Comment string    `json:"comment,omitempty"`

	Superuser  bool `json:"superuser,omitempty"`
	Login      bool `json:"login,omitempty"`
	CreateRole bool `json:"create_role,omitempty"`
	CreateDB   bool `json:"create_db,omitempty"`
	// Inherit is the default for the role's new memberships.
	Inherit bool `json:"inherit,omitempty"`
	// Replication and BypassRLS are only recorded: there is nothing that they could allow.
	Replication bool `json:"replication,omitempty"`
	BypassRLS   bool `json:"bypass_rls,omitempty"`
	// ConnectionLimit is -1 for none.
	ConnectionLimit int32 `json:"connection_limit"`

	// Password is a SCRAM verifier, or empty for none. ValidUntil is the timestamptz at which it expires.
	Password   string `json:"password,omitempty"`
	ValidUntil *int64 `json:"valid_until,omitempty"`

	MemberOf []Membership `json:"member_of,omitempty"`
	Settings []Setting    `json:"settings,omitempty"`
}

// Membership is one grant of a role to another.
type Membership struct {
	OID     types.OID `json:"oid"`
	Role    types.OID `json:"role"`
	Grantor types.OID `json:"grantor"`
	// Admin allows granting the role, Inherit gives its privileges, and Set allows SET ROLE.
	Admin   bool `json:"admin,omitempty"`
	Inherit bool `json:"inherit,omitempty"`
	Set     bool `json:"set,omitempty"`
}

// Setting is a parameter that the sessions of a role or a database start with. A role's may hold in one Database only.
type Setting struct {
	Database types.OID `json:"database,omitempty"`
	Name     string    `json:"name"`
	Value    string    `json:"value"`
}

// RolePath returns the path of the role with a name.
func RolePath(name string) Path { return Path{Schema: "pg_authid", Name: name} }

// ID implements Object.
func (r *Role) ID() types.OID { return r.OID }

// Path implements Object.
func (r *Role) Path() Path { return RolePath(r.Name) }

// Durable implements Object.
func (r *Role) Durable() bool { return true }
