package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

const (
	authidCatalog types.OID = 1260
	shadowView    types.OID = 12005
)

func init() {
	const attributes = "rolname, rolsuper bool, rolinherit bool, rolcreaterole bool, rolcreatedb bool, rolcanlogin bool, rolreplication bool, "
	attributesOf := func(r *schema.Role) []types.Value {
		return []types.Value{text(r.Name), flag(r.Superuser), flag(r.Inherit), flag(r.CreateRole), flag(r.CreateDB), flag(r.Login), flag(r.Replication)}
	}
	define(authidCatalog, "pg_authid", "oid oid, "+attributes+"rolbypassrls bool, rolconnlimit int4, rolpassword text, rolvaliduntil timestamptz",
		forEachRole(func(l *listing, r *schema.Role) {
			l.add(append(append([]types.Value{num(r.OID)}, attributesOf(r)...), flag(r.BypassRLS), num(r.ConnectionLimit), textOrNull(r.Password), expiry(r))...)
		}))
	define(12000, "pg_roles", attributes+"rolconnlimit int4, rolpassword text = ********, rolvaliduntil timestamptz, rolbypassrls bool, rolconfig text[], oid oid",
		forEachRole(func(l *listing, r *schema.Role) {
			l.add(append(attributesOf(r), num(r.ConnectionLimit), expiry(r), flag(r.BypassRLS), settingPairs(r.Settings, 0), num(r.OID))...)
		}))

	const userColumns = "usename, usesysid oid, usecreatedb bool, usesuper bool, userepl bool, usebypassrls bool, passwd text, valuntil timestamptz, useconfig text[]"
	users := func(showsPassword bool) func(*listing) {
		return forEachRole(func(l *listing, r *schema.Role) {
			if r.Login {
				l.add(text(r.Name), num(r.OID), flag(r.CreateDB), flag(r.Superuser), flag(r.Replication), flag(r.BypassRLS),
					pick(showsPassword, textOrNull(r.Password), text("********")), expiry(r), settingPairs(r.Settings, 0))
			}
		})
	}
	define(12014, "pg_user", userColumns, users(false))
	define(shadowView, "pg_shadow", userColumns, users(true))
	for _, secret := range []types.OID{authidCatalog, shadowView} {
		relationsByOID[secret].ACL = auth.BuiltInACL(schema.RelationClass, schema.BootstrapRole)
	}

	define(12010, "pg_group", "groname, grosysid oid, grolist oid[]", forEachRole(addGroup))
	define(1261, "pg_auth_members", "oid oid, roleid oid, member oid, grantor oid, admin_option bool, inherit_option bool, set_option bool",
		forEachRole(func(l *listing, r *schema.Role) {
			for _, m := range r.MemberOf {
				l.add(num(m.OID), num(m.Role), num(r.OID), num(m.Grantor), flag(m.Admin), flag(m.Inherit), flag(m.Set))
			}
		}))
	define(2964, "pg_db_role_setting", "setdatabase oid, setrole oid, setconfig text[]", fillStoredSettings)
	define(13060, "information_schema.enabled_roles", "role_name", forEachRole(func(l *listing, r *schema.Role) {
		if l.Rights().Inherits(r.OID) {
			l.add(text(r.Name))
		}
	}))
	applicable := func(adminOnly bool) func(*listing) {
		return forEachRole(func(l *listing, r *schema.Role) {
			for _, m := range r.MemberOf {
				if l.Rights().Inherits(r.OID) && (m.Admin || !adminOnly) {
					l.add(text(r.Name), text(l.roleName(m.Role)), yesOrNo(m.Admin))
				}
			}
		})
	}
	define(13061, "information_schema.applicable_roles", "grantee, role_name, is_grantable varchar", applicable(false))
	define(12438, "information_schema.administrable_role_authorizations", "grantee, role_name, is_grantable varchar", applicable(true))

	provideFact(func(c call) types.Value { return text(c.roleName(c.oid(0))) }, "pg_get_userbyid(oid) name")
	provideFact(func(c call) types.Value { return text(c.roleName(c.Rights().OID)) }, "current_user() name")
	provideFact(func(c call) types.Value { return text(c.roleName(c.SessionRole())) }, "session_user() name")
}

func forEachRole(add func(*listing, *schema.Role)) func(*listing) {
	return func(l *listing) {
		for role := range l.Catalog.Catalog().Roles() {
			add(l, role)
		}
	}
}

func expiry(r *schema.Role) types.Value {
	if r.ValidUntil == nil {
		return null
	}
	return num(*r.ValidUntil)
}

func addGroup(l *listing, group *schema.Role) {
	if group.Login {
		return
	}
	var members []types.Value
	for member := range l.Catalog.Catalog().Roles() {
		if slices.ContainsFunc(member.MemberOf, func(m schema.Membership) bool { return m.Role == group.OID }) {
			members = append(members, num(member.OID))
		}
	}
	l.add(text(group.Name), num(group.OID), types.PackArray(function.TypeNamed("oid[]"), members...))
}

func settingPairs(stored []schema.Setting, database types.OID) types.Value {
	var pairs []types.Value
	for _, setting := range stored {
		if setting.Database == database {
			pairs = append(pairs, text(setting.Name+"="+setting.Value))
		}
	}
	return list(types.TextOID, pairs)
}

func fillStoredSettings(l *listing) {
	for database := range l.Catalog.Catalog().Databases() {
		if pairs := settingPairs(database.Settings, 0); !pairs.Null {
			l.add(num(database.OID), num(0), pairs)
		}
	}
	forEachRole(addRoleSettings)(l)
}

func addRoleSettings(l *listing, r *schema.Role) {
	databases := []types.OID{0}
	for database := range l.Catalog.Catalog().Databases() {
		databases = append(databases, database.OID)
	}
	for _, database := range databases {
		if pairs := settingPairs(r.Settings, database); !pairs.Null {
			l.add(num(database), num(r.OID), pairs)
		}
	}
}

func (c *Catalog) roleName(oid types.OID) string {
	if name := c.Rights().As(oid).Name; name != "" {
		return name
	}
	return "unknown (OID=" + types.Format(nil, types.ObjectID, num(oid)) + ")"
}

func (c *Catalog) roleByName(name string) (types.OID, error) {
	role, err := auth.FindRole(c.Catalog(), name)
	if err != nil {
		return 0, err
	}
	return role.OID, nil
}
