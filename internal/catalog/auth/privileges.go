package auth

import (
	"math/bits"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// privilegeNames and privilegeLetters spell the bits of schema.Privileges, from the lowest.
var privilegeNames = []string{
	"INSERT", "SELECT", "UPDATE", "DELETE", "TRUNCATE", "REFERENCES", "TRIGGER", "EXECUTE", "USAGE", "CREATE", "TEMPORARY", "CONNECT",
}

const privilegeLetters = "arwdDxtXUCTc"

// classes holds all the privileges of each class of object, and those that everyone has by default.
var classes = map[schema.Class]struct{ all, public schema.Privileges }{
	schema.RelationClass: {all: schema.Insert | schema.Select | schema.Update | schema.Delete | schema.Truncate | schema.References | schema.Trigger},
	schema.SequenceClass: {all: schema.Select | schema.Update | schema.Usage},
	schema.SchemaClass:   {all: schema.Usage | schema.Create},
	schema.DatabaseClass: {all: schema.Create | schema.Temporary | schema.Connect, public: schema.Temporary | schema.Connect},
	schema.FunctionClass: {all: schema.Execute, public: schema.Execute},
	schema.TypeClass:     {all: schema.Usage, public: schema.Usage},
}

// All returns the privileges that apply to a class of object.
func All(class schema.Class) schema.Privileges { return classes[class].all }

// ParsePrivilege returns the privilege that a keyword names, or none.
func ParsePrivilege(name string) schema.Privileges {
	if name = strings.ToUpper(name); name == "TEMP" {
		return schema.Temporary
	}
	if i := slices.Index(privilegeNames, name); i >= 0 {
		return 1 << i
	}
	return 0
}

// Names returns the keyword of each privilege.
func Names(privileges schema.Privileges) (names []string) {
	for i, name := range privilegeNames {
		if privileges&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return names
}

func count(privileges schema.Privileges) int { return bits.OnesCount16(uint16(privileges)) }

// Letters returns the privileges of a grant as an aclitem shows them, such as "r*w".
func Letters(grant schema.Grant) string {
	var letters []byte
	for i := range len(privilegeLetters) {
		if grant.Privileges&(1<<i) != 0 {
			letters = append(letters, privilegeLetters[i])
		}
		if grant.Grantable&(1<<i) != 0 {
			letters = append(letters, '*')
		}
	}
	return string(letters)
}

// ParseLetters is the inverse of Letters. It passes over any other character.
func ParseLetters(letters string) (privileges, grantable schema.Privileges) {
	for i := range len(privilegeLetters) {
		if strings.Contains(letters, privilegeLetters[i:i+1]) {
			privileges |= 1 << i
		}
		if strings.Contains(letters, privilegeLetters[i:i+1]+"*") {
			grantable |= 1 << i
		}
	}
	return privileges, grantable
}

// BuiltInACL returns the grants on an object that nobody has changed.
func BuiltInACL(class schema.Class, owner types.OID) (acl schema.ACL) {
	if public := classes[class].public; public != 0 {
		acl = append(acl, schema.Grant{Grantee: schema.PublicRole, Grantor: owner, Privileges: public})
	}
	return append(acl, schema.Grant{Grantee: owner, Grantor: owner, Privileges: All(class)})
}

// EffectiveACL returns the grants on an object. By default, everyone may read what belongs to the system.
func EffectiveACL(object schema.Owned) schema.ACL {
	if acl := object.Grants(); acl != nil {
		return acl
	}
	acl := BuiltInACL(object.Class(), object.Owner())
	if IsSystem(object) {
		return append(acl, schema.Grant{Grantor: object.Owner(), Privileges: All(object.Class()) & (schema.Select | schema.Usage)})
	}
	return acl
}

// PublicSchema returns the schema that a database starts with. Everyone may use it, and only the database's owner create in it.
func PublicSchema(oid, database types.OID) *schema.Namespace {
	const owner = schema.DatabaseOwnerRole
	acl := append(BuiltInACL(schema.SchemaClass, owner), schema.Grant{Grantee: schema.PublicRole, Grantor: owner, Privileges: schema.Usage})
	return &schema.Namespace{OID: oid, Database: database, Name: "public", Ownership: schema.Ownership{OwnedBy: owner, ACL: acl}}
}
