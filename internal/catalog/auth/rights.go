// Package auth decides what a role may do, by PostgreSQL 16's rules, and keeps passwords as SCRAM verifiers.
//
// Roles, owners and grants are definitions like any other (package schema), so they are as durable and
// transactional as tables. This package only reads them, and computes changed copies for package ddl to store.
//
// A role that does not exist, because it was dropped while a session used it, has only what PUBLIC has.
package auth

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Rights is what one role may do in one database. An object is judged by its definition in the catalog,
// which may be newer than the one that a caller has.
type Rights struct {
	*schema.Role
	catalog  snapshot.Catalog
	database types.OID
}

// Of returns the rights of a role.
func Of(catalog snapshot.Catalog, database, role types.OID) Rights {
	found := catalog.Role(role)
	if found == nil {
		found = &schema.Role{OID: role}
	}
	return Rights{found, catalog, database}
}

// As returns the rights of another role.
func (r Rights) As(role types.OID) Rights { return Of(r.catalog, r.database, role) }

// OfOwner returns the rights of an object's owner.
func (r Rights) OfOwner(object schema.Owned) Rights { return r.As(r.newest(object).Owner()) }

// FindRole returns the role with a name, or an error with 42704.
func FindRole(catalog snapshot.Catalog, name string) (*schema.Role, error) {
	if role, ok := catalog.Find(schema.RolePath(name)).(*schema.Role); ok {
		return role, nil
	}
	return nil, pgerr.New(pgerr.UndefinedObject, `role "%s" does not exist`, name)
}

// Denied returns an error with 42501.
func Denied(format string, args ...any) *pgerr.Error {
	return pgerr.New(pgerr.InsufficientPrivilege, format, args...)
}

// RequireSuperuser refuses an action, such as "back up the server", to all but superusers.
func (r Rights) RequireSuperuser(action string) error {
	if r.Superuser {
		return nil
	}
	return Denied("permission denied to %s", action).WithDetail("Only roles with the SUPERUSER attribute may.")
}

// RequireSetting refuses a role that may not change a parameter.
func (r Rights) RequireSetting(name string) error {
	if !settings.IsGuarded(name) {
		return nil
	}
	return r.RequireSuperuser(`set parameter "` + name + `"`)
}

func (r Rights) newest(object schema.Owned) schema.Owned {
	if found, ok := r.catalog.Object(object.ID()).(schema.Owned); ok && !IsSystem(object) {
		return found
	}
	return object
}

// IsSystem reports whether an object is a schema or a relation that all databases share, such as pg_catalog.
func IsSystem(object schema.Owned) bool {
	return object.Path().Database == 0 && object.Class() != schema.DatabaseClass
}

// Owns reports whether the role may act as the owner of an object.
func (r Rights) Owns(object schema.Owned) bool {
	return r.Superuser || r.Inherits(r.newest(object).Owner())
}

// RequireOwner refuses a role that may not act as the owner of an object.
func (r Rights) RequireOwner(object schema.Owned) error {
	if r.Owns(object) {
		return nil
	}
	return Denied("must be owner of %s", Describe(object))
}

// Has reports whether the role has any of the privileges on an object.
func (r Rights) Has(object schema.Owned, anyOf schema.Privileges) bool {
	if r.Superuser {
		return true
	}
	object = r.newest(object)
	roles := r.inherited()
	return gives(EffectiveACL(object), roles, anyOf) || anyOf&blanketPrivileges(roles, object) != 0
}

// blanketPrivileges returns what pg_read_all_data and pg_write_all_data give, if they are among the roles.
func blanketPrivileges(roles []types.OID, object schema.Owned) (given schema.Privileges) {
	var toRead, toWrite schema.Privileges
	switch object.Class() {
	case schema.SchemaClass:
		toRead, toWrite = schema.Usage, schema.Usage
	case schema.RelationClass, schema.SequenceClass:
		if toRead = schema.Select; !IsSystem(object) {
			toWrite = schema.Insert | schema.Update | schema.Delete
		}
	}
	if slices.Contains(roles, schema.ReadAllDataRole) {
		given |= toRead
	}
	if slices.Contains(roles, schema.WriteAllDataRole) {
		given |= toWrite
	}
	return given
}

// Require refuses a role that has none of the privileges on an object.
func (r Rights) Require(object schema.Owned, anyOf schema.Privileges) error {
	if r.Has(object, anyOf) {
		return nil
	}
	return Denied("permission denied for %s", Describe(object))
}

// MayRead reports whether the role could select from a relation by its name. Whatever tells of a
// table's values, as its statistics do, is shown only then.
func (r Rights) MayRead(table *schema.Table) bool {
	if table.IsTransient() {
		return r.Superuser
	}
	namespace := r.catalog.Namespace(table.Database, table.Schema)
	return r.Has(table, schema.Select) && (namespace == nil || namespace.Temporary || r.Has(namespace, schema.Usage))
}

// MayMaintain reports whether the role may vacuum and analyze a table.
func (r Rights) MayMaintain(table *schema.Table) bool {
	return r.Owns(table) || r.Inherits(schema.DatabaseOwnerRole)
}

// MayWatch reports whether the role may see what the sessions of a role are doing.
func (r Rights) MayWatch(role types.OID) bool {
	return r.Inherits(role) || r.Inherits(schema.ReadAllStatsRole)
}

// MaySignal reports whether the role may cancel and terminate the sessions of a role.
func (r Rights) MaySignal(role types.OID) bool {
	return r.Superuser || !r.As(role).Superuser && (r.Inherits(role) || r.Inherits(schema.SignalBackendRole))
}

// Grantor returns the role in whose name this one would grant or revoke privileges on an object,
// and those of them that it can.
func (r Rights) Grantor(object schema.Owned, wanted schema.Privileges) (grantor types.OID, grantable schema.Privileges) {
	object = r.newest(object)
	return r.grantorIn(object.Grants(), object.Owner(), wanted)
}

func (r Rights) grantorIn(acl schema.ACL, owner types.OID, wanted schema.Privileges) (grantor types.OID, grantable schema.Privileges) {
	if r.Superuser {
		return owner, wanted
	}
	grantor = r.OID
	for _, role := range r.inherited() {
		if held := grantOptions(acl, owner, role) & wanted; count(held) > count(grantable) {
			grantor, grantable = role, held
		}
	}
	return grantor, grantable
}

// Describe returns how messages name an object, such as "table trades".
func Describe(object schema.Owned) string {
	kind := "database"
	switch object := object.(type) {
	case *schema.Namespace:
		kind = "schema"
	case *schema.Subscription:
		kind = "subscription"
	case schema.Member:
		kind = object.Noun()
	}
	return kind + " " + object.Path().Name
}
