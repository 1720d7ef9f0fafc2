package auth

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// BuiltInRoles returns the roles that every store has.
func BuiltInRoles() []*schema.Role {
	roles := []*schema.Role{
		{OID: schema.BootstrapRole, Name: "postgres", Superuser: true, Login: true, CreateRole: true, CreateDB: true, Replication: true, BypassRLS: true},
		{OID: schema.DatabaseOwnerRole, Name: "pg_database_owner"},
		{OID: schema.ReadAllDataRole, Name: "pg_read_all_data"},
		{OID: schema.WriteAllDataRole, Name: "pg_write_all_data"},
		{OID: schema.ReadAllStatsRole, Name: "pg_read_all_stats"},
		{OID: schema.SignalBackendRole, Name: "pg_signal_backend"},
		{OID: schema.MonitorRole, Name: "pg_monitor", MemberOf: []schema.Membership{
			{OID: schema.MonitorRole, Role: schema.ReadAllStatsRole, Grantor: schema.BootstrapRole, Inherit: true, Set: true},
		}},
	}
	for _, role := range roles {
		role.Inherit, role.ConnectionLimit = true, -1
	}
	return roles
}

// reach returns the role and, nearest first, those that it is a member of by a chain of memberships that pass a test.
func (r Rights) reach(follow func(schema.Membership) bool) []types.OID {
	database, _ := r.catalog.Object(r.database).(*schema.Database)
	roles := []types.OID{r.OID}
	for i := 0; i < len(roles); i++ {
		if member := r.catalog.Role(roles[i]); member != nil {
			for _, m := range member.MemberOf {
				if follow(m) && !slices.Contains(roles, m.Role) {
					roles = append(roles, m.Role)
				}
			}
		}
		if database != nil && database.Owner() == roles[i] && roles[i] != schema.DatabaseOwnerRole {
			roles = append(roles, schema.DatabaseOwnerRole)
		}
	}
	return roles
}

func anyMembership(schema.Membership) bool { return true }

func (r Rights) inherited() []types.OID {
	return r.reach(func(m schema.Membership) bool { return m.Inherit })
}

// Inherits reports whether the role has the privileges of another. A superuser has those of all.
func (r Rights) Inherits(role types.OID) bool {
	return r.Superuser || slices.Contains(r.inherited(), role)
}

// MayBecome reports whether the role may SET ROLE to another.
func (r Rights) MayBecome(role types.OID) bool {
	return r.Superuser || slices.Contains(r.reach(func(m schema.Membership) bool { return m.Set }), role)
}

// RequireBecome refuses to give something to a role that this one may not become.
func (r Rights) RequireBecome(role *schema.Role) error {
	if r.MayBecome(role.OID) {
		return nil
	}
	return Denied(`must be able to SET ROLE "%s"`, role.Name)
}

// IsMember reports whether the role is another, or belongs to it in any way. Being a superuser does not count.
func (r Rights) IsMember(role types.OID) bool { return slices.Contains(r.reach(anyMembership), role) }

// Administers reports whether the role has the ADMIN option on another.
func (r Rights) Administers(role types.OID) bool {
	_, found := r.firstAdmin(r.reach(anyMembership), role)
	return r.Superuser || found
}

// MembershipGrantor returns the role in whose name this one grants and revokes another, if it can.
func (r Rights) MembershipGrantor(role types.OID) (types.OID, bool) {
	if r.Superuser {
		return schema.BootstrapRole, true
	}
	return r.firstAdmin(r.inherited(), role)
}

func (r Rights) firstAdmin(candidates []types.OID, role types.OID) (types.OID, bool) {
	for _, candidate := range candidates {
		if HasAdminOption(r.As(candidate).Role, role) {
			return candidate, true
		}
	}
	return 0, false
}

// HasAdminOption reports whether a member was itself granted a role with the ADMIN option.
func HasAdminOption(member *schema.Role, role types.OID) bool {
	return slices.ContainsFunc(member.MemberOf, func(m schema.Membership) bool { return m.Role == role && m.Admin })
}
