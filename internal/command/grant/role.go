package grant

import (
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
)

// NamedRole returns how a statement would name a role.
func NamedRole(name string) *pg_query.RoleSpec {
	return &pg_query.RoleSpec{Roletype: pg_query.RoleSpecType_ROLESPEC_CSTRING, Rolename: name}
}

// lookupRole finds a role, and locks it against being dropped.
func (r *Runner) lookupRole(spec *pg_query.RoleSpec) (*schema.Role, error) {
	name := spec.Rolename
	switch spec.Roletype {
	case pg_query.RoleSpecType_ROLESPEC_CURRENT_USER, pg_query.RoleSpecType_ROLESPEC_CURRENT_ROLE:
		name = r.Rights().Name
	case pg_query.RoleSpecType_ROLESPEC_SESSION_USER:
		name = r.Rights().As(r.SessionRole()).Name
	case pg_query.RoleSpecType_ROLESPEC_PUBLIC:
		name = "public"
	}
	role, err := auth.FindRole(r.Catalog(), name)
	if err != nil || role.OID < schema.FirstUserOID {
		return role, err
	}
	return role, r.Lock(role.OID, lock.AccessShare)
}

func (r *Runner) lookupRoles(specs []*pg_query.Node) (roles []*schema.Role, _ error) {
	for _, spec := range specs {
		role, err := r.lookupRole(spec.GetRoleSpec())
		if err != nil {
			return nil, err
		}
		roles = append(roles, role)
	}
	return roles, nil
}

// CurrentRole returns the role that owns what the statement creates.
func (r *Runner) CurrentRole() (*schema.Role, error) {
	return r.lookupRole(&pg_query.RoleSpec{Roletype: pg_query.RoleSpecType_ROLESPEC_CURRENT_USER})
}

// changeRole locks a role, and defines what edit makes of a copy.
func (r *Runner) changeRole(oid types.OID, edit func(*schema.Role) error) error {
	if err := r.Lock(oid, lock.ShareUpdateExclusive); err != nil {
		return err
	}
	changed := *r.Catalog().Role(oid)
	changed.MemberOf, changed.Settings = slices.Clone(changed.MemberOf), slices.Clone(changed.Settings)
	if err := edit(&changed); err != nil {
		return err
	}
	r.Define(&changed)
	return nil
}

func checkUnreserved(role string) error {
	if strings.HasPrefix(role, "pg_") {
		return pgerr.New(pgerr.ReservedName, `role name "%s" is reserved`, role).WithDetail(`Role names starting with "pg_" are reserved.`)
	}
	return nil
}

func (r *Runner) takeRoleName(name string) error {
	if err := checkUnreserved(name); err != nil {
		return err
	}
	if err := r.LockName(r.Context, schema.RolePath(name)); err != nil {
		return err
	}
	if r.Catalog().Find(schema.RolePath(name)) != nil {
		return pgerr.New(pgerr.DuplicateObject, `role "%s" already exists`, name)
	}
	return nil
}

// requireManager refuses to alter, rename or drop a role that the current one does not manage.
func (r *Runner) requireManager(verb string, role *schema.Role) error {
	switch rights := r.Rights(); {
	case role.Superuser:
		return rights.RequireSuperuser(verb + " role")
	case rights.Superuser, rights.CreateRole && rights.Administers(role.OID):
		return nil
	}
	return auth.Denied("permission denied to %s role", verb).
		WithDetail(`Only roles with the CREATEROLE attribute and the ADMIN option on role "%s" may.`, role.Name)
}

// CreateRole is CREATE ROLE.
func (r *Runner) CreateRole(stmt *pg_query.CreateRoleStmt) error {
	options, err := readRoleOptions(stmt.Options)
	if err != nil {
		return err
	}
	creator := r.Rights()
	if !creator.Superuser && !creator.CreateRole {
		return auth.Denied("permission denied to create role").WithDetail("Only roles with the CREATEROLE attribute may create roles.")
	}
	role := &schema.Role{Name: stmt.Role, Login: stmt.StmtType == pg_query.RoleStmtType_ROLESTMT_USER, Inherit: true, ConnectionLimit: -1}
	if err := r.applyRoleOptions(role, options); err != nil {
		return err
	}
	if err := r.takeRoleName(role.Name); err != nil {
		return err
	}
	role.OID = r.NewOID()
	r.Define(role)
	if !creator.Superuser {
		err := r.changeRole(creator.OID, func(creator *schema.Role) error {
			creator.MemberOf = append(creator.MemberOf, schema.Membership{OID: r.NewOID(), Role: role.OID, Grantor: schema.BootstrapRole, Admin: true})
			return nil
		})
		if err != nil {
			return err
		}
	}
	self := []*pg_query.Node{{Node: &pg_query.Node_RoleSpec{RoleSpec: NamedRole(role.Name)}}}
	for _, change := range []membershipChange{
		{roles: options.list("addroleto"), members: self},
		{roles: self, members: options.list("rolemembers")},
		{roles: self, members: options.list("adminmembers"), options: map[string]bool{"admin": true}},
	} {
		if err := r.changeMemberships(change); err != nil {
			return err
		}
	}
	return nil
}

// AlterRole is ALTER ROLE.
func (r *Runner) AlterRole(stmt *pg_query.AlterRoleStmt) error {
	options, err := readRoleOptions(stmt.Options)
	if err != nil {
		return err
	}
	role, err := r.lookupUnreservedRole(stmt.Role)
	if err != nil {
		return err
	}
	if members := options.list("rolemembers"); members != nil {
		group := []*pg_query.Node{{Node: &pg_query.Node_RoleSpec{RoleSpec: stmt.Role}}}
		return r.changeMemberships(membershipChange{roles: group, members: members, revoke: stmt.Action < 0})
	}
	if isOwnPassword := len(options) == 1 && options["password"] != nil && role.OID == r.Rights().OID; !isOwnPassword {
		if err := r.requireManager("alter", role); err != nil {
			return err
		}
	}
	return r.changeRole(role.OID, func(role *schema.Role) error {
		err := r.applyRoleOptions(role, options)
		if err == nil && role.OID == schema.BootstrapRole && !role.Superuser {
			return pgerr.New(pgerr.FeatureNotSupported, "permission denied to alter role").WithDetail("The first role must stay a superuser.")
		}
		return err
	})
}

func (r *Runner) lookupUnreservedRole(spec *pg_query.RoleSpec) (*schema.Role, error) {
	if err := checkUnreserved(spec.Rolename); err != nil {
		return nil, err
	}
	return r.lookupRole(spec)
}

// RenameRole is ALTER ROLE ... RENAME.
func (r *Runner) RenameRole(from, to string) error {
	role, err := r.lookupUnreservedRole(NamedRole(from))
	if err != nil {
		return err
	}
	if role.OID == r.SessionRole() || role.OID == r.Rights().OID {
		return pgerr.New(pgerr.FeatureNotSupported, "the current or session user cannot be renamed")
	}
	if err := r.takeRoleName(to); err != nil {
		return err
	}
	if err := r.requireManager("rename", role); err != nil {
		return err
	}
	return r.changeRole(role.OID, func(role *schema.Role) error {
		role.Name = to
		return nil
	})
}

// CommentOnRole is COMMENT ON ROLE.
func (r *Runner) CommentOnRole(name, comment string) error {
	role, err := r.lookupRole(NamedRole(name))
	if err == nil {
		err = r.requireManager("comment on", role)
	}
	if err != nil {
		return err
	}
	return r.changeRole(role.OID, func(role *schema.Role) error {
		role.Comment = comment
		return nil
	})
}

// DropRoles is DROP ROLE.
func (r *Runner) DropRoles(stmt *pg_query.DropRoleStmt) error {
	if rights := r.Rights(); !rights.Superuser && !rights.CreateRole {
		return auth.Denied("permission denied to drop role").WithDetail("Only roles with the CREATEROLE attribute may drop roles.")
	}
	var dropped []*schema.Role
	for _, node := range stmt.Roles {
		if node.GetRoleSpec().Roletype != pg_query.RoleSpecType_ROLESPEC_CSTRING {
			return pgerr.New(pgerr.InvalidParameterValue, "cannot use special role specifier in DROP ROLE")
		}
		role, err := r.lookupRole(node.GetRoleSpec())
		if err == nil {
			dropped, err = append(dropped, role), r.dropRole(role)
		}
		if err := r.SkipIf(stmt.MissingOk, err, pgerr.UndefinedObject); err != nil {
			return err
		}
	}
	for _, role := range dropped {
		if dependents := r.dependentsOfRole(role.OID); len(dependents) > 0 {
			return pgerr.New(pgerr.DependentObjectsStillExist, `role "%s" cannot be dropped because some objects depend on it`, role.Name).
				WithDetail("%s", strings.Join(dependents[:min(len(dependents), define.ShownDependents)], "\n")).
				WithHint("Use REASSIGN OWNED and DROP OWNED in each database.")
		}
	}
	return nil
}

func (r *Runner) dropRole(role *schema.Role) error {
	if slices.Contains([]types.OID{r.Rights().OID, r.SessionRole()}, role.OID) {
		return pgerr.New(pgerr.ObjectInUse, "the current or session user cannot be dropped")
	}
	if err := r.requireManager("drop", role); err != nil {
		return err
	}
	if role.OID < schema.FirstUserOID {
		return pgerr.New(pgerr.DependentObjectsStillExist, "cannot drop role %s because it is required by the database system", role.Name)
	}
	if err := r.Lock(role.OID, lock.AccessExclusive); err != nil {
		return err
	}
	r.Drop(role.OID)
	return r.RemoveMemberships(func(m schema.Membership) bool { return m.Role == role.OID })
}
