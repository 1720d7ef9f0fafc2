package grant

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// membershipChange grants each of some roles to each of some members, or revokes it.
type membershipChange struct {
	roles, members []*pg_query.Node
	// options has those of admin, inherit and set that the statement names. A REVOKE with one takes only that.
	options         map[string]bool
	grantor         *pg_query.RoleSpec
	revoke, cascade bool
}

// GrantRoles is GRANT or REVOKE of roles.
func (r *Runner) GrantRoles(stmt *pg_query.GrantRoleStmt) error {
	change := membershipChange{
		members: stmt.GranteeRoles, options: map[string]bool{}, grantor: stmt.Grantor, revoke: !stmt.IsGrant, cascade: sqlfront.Cascades(stmt.Behavior),
	}
	for _, node := range stmt.Opt {
		option := node.GetDefElem()
		if !slices.Contains([]string{"admin", "inherit", "set"}, option.Defname) {
			return pgerr.New(pgerr.SyntaxError, `unrecognized role option "%s"`, option.Defname).At(option.Location)
		}
		change.options[option.Defname] = option.Arg.GetBoolean().GetBoolval()
	}
	for _, node := range stmt.GrantedRoles {
		if len(node.GetAccessPriv().Cols) > 0 {
			return pgerr.New(pgerr.InvalidGrantOperation, "column names cannot be included in GRANT/REVOKE ROLE")
		}
		change.roles = append(change.roles, &pg_query.Node{Node: &pg_query.Node_RoleSpec{RoleSpec: NamedRole(node.GetAccessPriv().PrivName)}})
	}
	return r.changeMemberships(change)
}

// allMemberships is a name that nothing has. Its lock keeps two transactions from each making half of a cycle.
var allMemberships = schema.RolePath("")

func (r *Runner) changeMemberships(change membershipChange) error {
	if len(change.roles) == 0 || len(change.members) == 0 {
		return nil
	}
	if err := r.LockName(r.Context, allMemberships); err != nil {
		return err
	}
	members, err := r.lookupRoles(change.members)
	if err != nil {
		return err
	}
	roles, err := r.lookupRoles(change.roles)
	if err != nil {
		return err
	}
	for _, role := range roles {
		grantor, err := r.membershipGrantor(role, change)
		for i := 0; i < len(members) && err == nil; i++ {
			err = r.changeRole(members[i].OID, func(member *schema.Role) error { return r.editMembership(member, role, grantor, change) })
		}
		if err == nil {
			err = r.dropUnfoundedMemberships(role.OID, change.cascade)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// membershipGrantor returns the role in whose name the current one grants or revokes a role, and refuses if there is none.
func (r *Runner) membershipGrantor(role *schema.Role, change membershipChange) (*schema.Role, error) {
	rights, verb := r.Rights(), "grant"
	if change.revoke {
		verb = "revoke"
	}
	grantor, isAdmin := rights.MembershipGrantor(role.OID)
	switch {
	case role.OID == schema.DatabaseOwnerRole && !change.revoke:
		return nil, pgerr.New(pgerr.FeatureNotSupported, `role "%s" cannot have explicit members`, role.Name)
	case role.Superuser && !rights.Superuser:
		return nil, rights.RequireSuperuser(verb + ` role "` + role.Name + `"`)
	case !isAdmin:
		return nil, auth.Denied(`permission denied to %s role "%s"`, verb, role.Name).WithDetail("Only roles with the ADMIN option on it may.")
	case change.grantor == nil:
		return r.lookupRole(NamedRole(rights.As(grantor).Name))
	}
	named, err := r.lookupRole(change.grantor)
	if err == nil && (!rights.Inherits(named.OID) || !change.revoke && named.OID != schema.BootstrapRole && !auth.HasAdminOption(named, role.OID)) {
		err = auth.Denied(`permission denied to %s privileges as role "%s"`, verb, named.Name)
	}
	return named, err
}

// editMembership applies a change to a copy of a member.
func (r *Runner) editMembership(member, role, grantor *schema.Role, change membershipChange) error {
	i := slices.IndexFunc(member.MemberOf, func(m schema.Membership) bool { return m.Role == role.OID && m.Grantor == grantor.OID })
	isNew := i < 0
	switch {
	case change.revoke && isNew:
		r.Notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning,
			`role "%s" has not been granted membership in role "%s" by role "%s"`, member.Name, role.Name, grantor.Name))
		return nil
	case change.revoke && len(change.options) == 0:
		member.MemberOf = slices.Delete(member.MemberOf, i, i+1)
		return nil
	case member.OID == schema.DatabaseOwnerRole:
		return pgerr.New(pgerr.FeatureNotSupported, `role "%s" cannot be a member of any role`, member.Name)
	case isNew && r.Rights().As(role.OID).IsMember(member.OID):
		return pgerr.New(pgerr.InvalidGrantOperation, `role "%s" is a member of role "%s"`, role.Name, member.Name)
	case change.options["admin"] && !r.foundedAdmins(role.OID, member.OID)[grantor.OID]:
		return pgerr.New(pgerr.InvalidGrantOperation, "ADMIN option cannot be granted back to your own grantor")
	case isNew:
		i = len(member.MemberOf)
		member.MemberOf = append(member.MemberOf, schema.Membership{OID: r.NewOID(), Role: role.OID, Grantor: grantor.OID, Inherit: member.Inherit, Set: true})
	}
	m, before := &member.MemberOf[i], member.MemberOf[i]
	for name, on := range change.options {
		*map[string]*bool{"admin": &m.Admin, "inherit": &m.Inherit, "set": &m.Set}[name] = on
	}
	if *m == before && !isNew && !change.revoke {
		r.Notice(`role "%s" has already been granted membership in role "%s" by role "%s"`, member.Name, role.Name, grantor.Name)
	}
	return nil
}

// foundedAdmins returns the roles whose ADMIN option on a role goes back to a superuser, by a chain that avoids one member.
func (r *Runner) foundedAdmins(role, avoided types.OID) map[types.OID]bool {
	admins, members := map[types.OID]bool{schema.BootstrapRole: true}, slices.Collect(r.Catalog().Roles())
	for known := 0; known < len(admins); {
		known = len(admins)
		for _, member := range members {
			for _, m := range member.MemberOf {
				if m.Role == role && m.Admin && admins[m.Grantor] && member.OID != avoided {
					admins[member.OID] = true
				}
			}
		}
	}
	return admins
}

// dropUnfoundedMemberships removes the grants of a role that were made by those who have lost the ADMIN option.
func (r *Runner) dropUnfoundedMemberships(role types.OID, cascade bool) error {
	before, admins := r.Catalog(), r.foundedAdmins(role, 0)
	err := r.RemoveMemberships(func(m schema.Membership) bool { return m.Role == role && !admins[m.Grantor] })
	if err == nil && !cascade && r.Catalog() != before {
		return auth.ErrDependentGrants
	}
	return err
}

// RemoveMemberships takes from every role those that pass a test.
func (r *Runner) RemoveMemberships(doomed func(schema.Membership) bool) error {
	for member := range r.Catalog().Roles() {
		if !slices.ContainsFunc(member.MemberOf, doomed) {
			continue
		}
		err := r.changeRole(member.OID, func(member *schema.Role) error {
			member.MemberOf = slices.DeleteFunc(member.MemberOf, doomed)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
