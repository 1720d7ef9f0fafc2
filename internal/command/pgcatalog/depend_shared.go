package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	define(1214, "pg_shdepend", "dbid oid, classid oid, objid oid, objsubid int4, refclassid oid, refobjid oid, deptype char", func(l *listing) {
		catalog := l.Catalog.Catalog()
		for database := range catalog.Databases() {
			l.dependOnRoles(0, database)
			for namespace := range catalog.Namespaces(database.OID) {
				l.dependOnRoles(database.OID, namespace)
			}
			for member := range catalog.Members(database.OID) {
				l.dependOnRoles(database.OID, member)
			}
		}
	})
}

// dependOnRoles records the owner of an object, and the other roles in its grants. The first role cannot be dropped,
// so nothing is said to depend on it.
func (l *listing) dependOnRoles(database types.OID, object schema.Owned) {
	note := func(field schema.FieldID, role types.OID, kind byte) {
		if role >= schema.FirstUserOID {
			l.add(num(database), num(catalogOf(object)), num(object.ID()), num(field), num(authidCatalog), num(role), num(kind))
		}
	}
	noteGrants := func(field schema.FieldID, acl schema.ACL) {
		var roles []types.OID
		for _, g := range acl {
			roles = append(roles, g.Grantee, g.Grantor)
		}
		slices.Sort(roles)
		for _, role := range slices.Compact(roles) {
			if role != object.Owner() {
				note(field, role, 'a')
			}
		}
	}
	note(0, object.Owner(), 'o')
	noteGrants(0, object.Grants())
	if table, ok := object.(*schema.Table); ok {
		for _, column := range table.Columns {
			noteGrants(column.Field, column.ACL)
		}
	}
}
