package pgcatalog

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/pgerr"
	"github.com/winnowdb/winnow/internal/schema"
	"github.com/winnowdb/winnow/internal/types"
)

// All that the catalogs say of roles, owners and privileges comes from this file.

// The roles that every store has.
const (
	bootstrapRole     types.OID = 10
	databaseOwnerRole types.OID = 6171
	// publicRole stands for everyone.
	publicRole types.OID = 0
)

type role struct {
	oid                                          types.OID
	name                                         string
	superuser, createsRoles, createsDB, canLogin bool
}

func (c *Catalog) roles() []role {
	return []role{
		{oid: bootstrapRole, name: "postgres", superuser: true, createsRoles: true, createsDB: true, canLogin: true},
		{oid: databaseOwnerRole, name: "pg_database_owner"},
	}
}

// currentRole returns the role whose rights the statement has.
func (c *Catalog) currentRole() types.OID { return bootstrapRole }

// owner returns the role that owns a database, a schema or a relation.
func (c *Catalog) owner(object schema.Object) types.OID {
	if namespace, ok := object.(*schema.Namespace); ok && namespace.Name == "public" {
		return databaseOwnerRole
	}
	return bootstrapRole
}

// acl returns an object's aclitem[], or NULL while it has the default privileges.
func (c *Catalog) acl(schema.Object) types.Value { return null }

// holds reports whether a role has a privilege, such as SELECT or SELECT WITH GRANT OPTION, on an object.
func (c *Catalog) holds(who types.OID, _ schema.Object, _ string) bool { return who == bootstrapRole }

// maySee reports whether information_schema lists a relation.
func (c *Catalog) maySee(table *schema.Table) bool {
	return slices.ContainsFunc(tablePrivileges, func(p string) bool { return c.holds(c.currentRole(), table, p) })
}

// maySignal reports whether the session may stop another, and see its query.
func (c *Catalog) maySignal(Activity) bool { return true }

var tablePrivileges = []string{"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER"}

// securable is a kind of object that has a has_KIND_privilege function.
type securable struct {
	kind string
	// class is the reg* type that reads its name, if there is one.
	class      types.OID
	privileges []string
}

func init() {
	define(12000, "pg_roles", `rolname, rolsuper bool, rolinherit bool = t, rolcreaterole bool, rolcreatedb bool, rolcanlogin bool,
		rolreplication bool, rolconnlimit int4 = -1, rolpassword text = ********, rolvaliduntil timestamptz = null, rolbypassrls bool,
		rolconfig text[] = null, oid oid`, func(l *listing) {
		for _, r := range l.roles() {
			l.add(text(r.name), flag(r.superuser), flag(r.createsRoles), flag(r.createsDB), flag(r.canLogin), flag(r.superuser), flag(r.superuser), num(r.oid))
		}
	})
	define(12014, "pg_user", `usename, usesysid oid, usecreatedb bool, usesuper bool, userepl bool, usebypassrls bool, passwd text = ********,
		valuntil timestamptz = null, useconfig text[] = null`, func(l *listing) {
		for _, r := range l.roles() {
			if r.canLogin {
				l.add(text(r.name), num(r.oid), flag(r.createsDB), flag(r.superuser), flag(r.superuser), flag(r.superuser))
			}
		}
	})
	define(1261, "pg_auth_members", "oid oid, roleid oid, member oid, grantor oid, admin_option bool, inherit_option bool, set_option bool", nil)

	provideFact(func(c call) types.Value { return text(c.roleName(c.oid(0))) }, "pg_get_userbyid(oid) name")
	provide(defaultACL, "acldefault(char, oid) aclitem[]")
	provide(hasRole, withAndWithoutRole("pg_has_role", "name, text", "oid, text")...)
	columnPrivileges := []string{"SELECT", "INSERT", "UPDATE", "REFERENCES"}
	for _, s := range []securable{
		{"table", types.RegClassOID, tablePrivileges},
		{"any_column", types.RegClassOID, columnPrivileges},
		{"sequence", types.RegClassOID, []string{"USAGE", "SELECT", "UPDATE"}},
		{"schema", types.RegNamespaceOID, []string{"CREATE", "USAGE"}},
		{"database", 0, []string{"CREATE", "CONNECT", "TEMPORARY", "TEMP"}},
	} {
		provide(func(c call) (types.Value, error) { return s.check(c, len(c.args)-2) },
			withAndWithoutRole("has_"+s.kind+"_privilege", "text, text", "oid, text")...)
	}
	provide(func(c call) (types.Value, error) {
		return hasColumnPrivilege(c, securable{"column", types.RegClassOID, columnPrivileges})
	},
		withAndWithoutRole("has_column_privilege", "text, text, text", "text, int2, text", "oid, text, text", "oid, int2, text")...)
}

func withAndWithoutRole(name string, argLists ...string) (signatures []string) {
	for _, args := range argLists {
		for _, who := range []string{"", "name, ", "oid, "} {
			signatures = append(signatures, name+"("+who+args+") bool")
		}
	}
	return signatures
}

func (c *Catalog) findRole(matches func(role) bool) (role, bool) {
	roles := c.roles()
	if i := slices.IndexFunc(roles, matches); i >= 0 {
		return roles[i], true
	}
	return role{}, false
}

func (c *Catalog) roleName(oid types.OID) string {
	if r, ok := c.findRole(func(r role) bool { return r.oid == oid }); ok {
		return r.name
	}
	return "unknown (OID=" + types.Format(nil, types.ObjectID, num(oid)) + ")"
}

func (c *Catalog) roleByName(name string) (types.OID, error) {
	r, ok := c.findRole(func(r role) bool { return r.name == name })
	if !ok {
		return 0, pgerr.New(pgerr.UndefinedObject, `role "%s" does not exist`, name)
	}
	return r.oid, nil
}

func (c *Catalog) ownerName(object schema.Object) types.Value {
	return text(c.roleName(c.owner(object)))
}

// role returns the role that an argument names. Argument -1 stands for the current one.
func (c call) role(arg int) (types.OID, error) {
	switch {
	case arg < 0:
		return c.currentRole(), nil
	case c.types[arg].OID == types.ObjectIDOID:
		return c.oid(arg), nil
	case c.text(arg) == "public":
		return publicRole, nil
	}
	return c.roleByName(c.text(arg))
}

func hasRole(c call) (types.Value, error) {
	member, err := c.role(len(c.args) - 3)
	if err != nil {
		return null, err
	}
	group, err := c.role(len(c.args) - 2)
	r, _ := c.findRole(func(r role) bool { return r.oid == member })
	return flag(r.superuser || member == group), err
}

// object returns what an argument names. It is nil for an OID that nothing has.
func (s securable) object(c call, arg int) (_ schema.Object, err error) {
	oid := c.oid(arg)
	if name := c.text(arg); c.types[arg].OID == types.TextOID {
		switch s.class {
		case types.RegClassOID:
			oid, err = c.ObjectByName(s.class, name)
		case types.RegNamespaceOID:
			oid, err = c.ObjectByName(s.class, types.QuoteIdentifier(name))
		default:
			oid, err = c.databaseByName(name)
		}
	}
	if table := c.tableOf(oid); table != nil && s.class == types.RegClassOID {
		return table, err
	}
	if namespace := c.namespaceByOID(oid); namespace != nil && s.class == types.RegNamespaceOID {
		return namespace, err
	}
	if database, ok := c.Catalog.Catalog().Object(oid).(*schema.Database); ok && s.class == 0 {
		return database, err
	}
	return nil, err
}

// check reports whether any privilege in the last argument is held on the object that an argument names.
func (s securable) check(c call, arg int) (types.Value, error) {
	who, err := c.role(arg - 1)
	if err != nil {
		return null, err
	}
	object, err := s.object(c, arg)
	if object == nil || err != nil {
		return null, err
	}
	held := false
	for spelled := range strings.SplitSeq(c.text(len(c.args)-1), ",") {
		privilege := strings.ToUpper(strings.TrimSpace(spelled))
		if !slices.Contains(s.privileges, strings.TrimSuffix(privilege, " WITH GRANT OPTION")) {
			return null, pgerr.New(pgerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, strings.TrimSpace(spelled))
		}
		held = held || c.holds(who, object, privilege)
	}
	return flag(held), nil
}

// hasColumnPrivilege answers for the whole table, since columns have no privileges of their own.
func hasColumnPrivilege(c call, s securable) (types.Value, error) {
	column := len(c.args) - 2
	object, err := s.object(c, column-1)
	table, ok := object.(*schema.Table)
	if !ok || err != nil {
		return null, err
	}
	if c.types[column].OID == types.TextOID {
		if _, err := columnByName(table, c.text(column)); err != nil {
			return null, err
		}
	} else if table.FieldPosition(schema.FieldID(c.args[column].Int)) < 0 {
		return null, nil
	}
	return s.check(c, column-1)
}

// defaultPrivileges holds what everyone has and what the owner has, for each of acldefault's kinds of object.
var defaultPrivileges = map[byte][2]string{
	'c': {}, 'r': {"", "arwdDxt"}, 's': {"", "rwU"}, 'd': {"Tc", "CTc"}, 'f': {"X", "X"}, 'l': {"U", "U"}, 'L': {"", "rw"},
	'n': {"", "UC"}, 'p': {"", "sA"}, 't': {"", "C"}, 'F': {"", "U"}, 'S': {"", "U"}, 'T': {"U", "U"},
}

func defaultACL(c call) (types.Value, error) {
	letters, ok := defaultPrivileges[byte(c.args[0].Int)]
	if !ok {
		return null, pgerr.New(pgerr.InvalidParameterValue, "unrecognized object type abbreviation: %c", c.args[0].Int)
	}
	var items []types.Value
	owner := types.QuoteIdentifier(c.roleName(c.oid(1)))
	for i, grantee := range []string{"", owner} {
		if letters[i] != "" {
			items = append(items, text(grantee+"="+letters[i]+"/"+owner))
		}
	}
	return types.PackArray(typeNamed("aclitem[]"), items...), nil
}
