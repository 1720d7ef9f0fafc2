package pgcatalog

import (
	"regexp"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(826, "pg_default_acl", "oid oid, defaclrole oid, defaclnamespace oid, defaclobjtype char, defaclacl aclitem[]", func(l *listing) {
		addDefaults := func(holder schema.Object, namespace types.OID) {
			for _, d := range schema.DefaultsOf(holder) {
				l.add(num(d.OID), num(d.Role), num(namespace), num(d.Class[0]), l.aclItems(d.ACL))
			}
		}
		addDefaults(l.Catalog.Catalog().Object(l.Database()), 0)
		for _, namespace := range l.contents().namespaces {
			addDefaults(namespace, namespace.OID)
		}
	})

	provide(defaultACL, "acldefault(char, oid) aclitem[]")
	provideSet(explodeACL, "aclexplode(aclitem[]) record", output("grantor", types.ObjectIDOID), output("grantee", types.ObjectIDOID),
		output("privilege_type", types.TextOID), output("is_grantable", types.BoolOID))
}

func (c *Catalog) ownerName(object schema.Owned) types.Value { return text(c.roleName(object.Owner())) }

// acl returns an object's aclitem[], or NULL while it has the default privileges. It is NULL for all that
// belongs to the system, since pg_dump would take anything else for a change to restore.
func (c *Catalog) acl(object schema.Owned) types.Value {
	if object.Grants() == nil || auth.IsSystem(object) {
		return null
	}
	return c.aclItems(object.Grants())
}

func (c *Catalog) aclItems(acl schema.ACL) types.Value {
	return types.PackArray(function.TypeNamed("aclitem[]"), each(acl, func(g schema.Grant) types.Value { return c.aclItem(g.Grantee, auth.Letters(g), g.Grantor) })...)
}

var (
	plainInACL  = regexp.MustCompile(`^\w*$`)
	aclItemForm = regexp.MustCompile(`^(\w*|"(?:[^"]|"")*")=([a-zA-Z*]*)/(\w+|"(?:[^"]|"")*")$`)
)

// aclItem spells a grant as grantee=letters/grantor. PUBLIC has no name.
func (c *Catalog) aclItem(grantee types.OID, letters string, grantor types.OID) types.Value {
	spell := func(role types.OID) string {
		name := pick(role == schema.PublicRole, "", c.roleName(role))
		return pick(plainInACL.MatchString(name), name, `"`+strings.ReplaceAll(name, `"`, `""`)+`"`)
	}
	return text(spell(grantee) + "=" + letters + "/" + spell(grantor))
}

// explodeACL gives a row for each privilege. An aclitem is text here, and one that cannot be read gives none.
func explodeACL(c call) (rows [][]types.Value) {
	role := func(spelled string) types.Value {
		if strings.HasPrefix(spelled, `"`) {
			spelled = strings.ReplaceAll(spelled[1:len(spelled)-1], `""`, `"`)
		}
		oid, err := c.roleByName(spelled)
		return pick(err == nil || spelled == "", num(oid), null)
	}
	for _, item := range types.UnpackArray(c.types[0], c.text(0)).Elements {
		if parts := aclItemForm.FindStringSubmatch(item.Bytes); parts != nil {
			privileges, grantable := auth.ParseLetters(parts[2])
			for _, name := range auth.Names(privileges) {
				rows = append(rows, []types.Value{role(parts[3]), role(parts[1]), text(name), flag(grantable&auth.ParsePrivilege(name) != 0)})
			}
		}
	}
	return rows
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
	owner := c.oid(1)
	for i, grantee := range []types.OID{schema.PublicRole, owner} {
		if letters[i] != "" {
			items = append(items, c.aclItem(grantee, letters[i], owner))
		}
	}
	return types.PackArray(function.TypeNamed("aclitem[]"), items...), nil
}
