package pgcatalog

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

func init() {
	const table, privilege = "table_catalog, table_schema, table_name, ", "privilege_type varchar, is_grantable varchar"
	defineGrants(13017, 13062, "table", table+privilege+", with_hierarchy varchar", func(l *listing, withPublic bool) {
		forEachTable(func(l *listing, t *schema.Table) { l.addTableGrants(t, withPublic) })(l)
	})
	defineGrants(12482, 12541, "column", table+"column_name, "+privilege, func(l *listing, withPublic bool) {
		forEachTable(func(l *listing, t *schema.Table) { l.addColumnGrants(t, withPublic) })(l)
	})
	defineGrants(12550, 12555, "routine", "specific_catalog, specific_schema, specific_name, routine_catalog, routine_schema, routine_name, "+privilege,
		func(l *listing, withPublic bool) {
			for _, r := range l.contents().routines {
				l.addGrantsOf(r, "EXECUTE", withPublic, append(l.specificName(procedureOf(r)), l.memberName(r, r.Name)...))
			}
		})
	defineGrants(12642, 12647, "udt", "udt_catalog, udt_schema, udt_name, privilege_type varchar, is_grantable varchar", func(l *listing, withPublic bool) {
		for _, t := range l.contents().relations {
			if t.Kind == schema.Composite {
				l.eachGrant(t, auth.EffectiveACL(t), withPublic, func(roles []types.Value, _ string, grantable types.Value) {
					l.add(slices.Concat(roles, l.fullName(t, t.Name), []types.Value{text("TYPE USAGE"), grantable})...)
				})
			}
		}
	})
	defineGrants(12651, 12656, "usage", "object_catalog, object_schema, object_name, object_type varchar, "+privilege, func(l *listing, withPublic bool) {
		for _, t := range l.contents().types {
			if t.IsDomain() {
				l.addGrantsOf(t, "USAGE", withPublic, append(l.memberName(t, t.Name), text("DOMAIN")))
			}
		}
		for _, t := range l.relationsOfKind('S', "object_name") {
			l.addGrantsOf(t, "USAGE", withPublic, append(l.fullName(t, t.Name), text("SEQUENCE")))
		}
	})
}

// defineGrants defines the two views of the grants on a kind of object: with those to PUBLIC, and without.
func defineGrants(all, ofRoles types.OID, kind, columns string, fill func(l *listing, withPublic bool)) {
	define(all, "information_schema."+kind+"_privileges", "grantor, grantee, "+columns, func(l *listing) { fill(l, true) })
	define(ofRoles, "information_schema.role_"+kind+"_grants", "grantor, grantee, "+columns, func(l *listing) { fill(l, false) })
}

func (l *listing) addGrantsOf(object schema.Owned, wanted string, withPublic bool, names []types.Value) {
	l.eachGrant(object, auth.EffectiveACL(object), withPublic, func(roles []types.Value, privilege string, grantable types.Value) {
		if privilege == wanted {
			l.add(slices.Concat(roles, names, []types.Value{text(privilege), grantable})...)
		}
	})
}

// eachGrant visits each privilege of an ACL that the current role gives or gets, and if asked those of PUBLIC.
func (l *listing) eachGrant(object schema.Owned, acl schema.ACL, withPublic bool, visit func(roles []types.Value, privilege string, grantable types.Value)) {
	rights := l.Rights()
	for _, g := range acl {
		isPublic := g.Grantee == schema.PublicRole
		if !rights.Inherits(g.Grantor) && !pick(isPublic, withPublic, rights.Inherits(g.Grantee)) {
			continue
		}
		for _, name := range auth.Names(g.Privileges) {
			visit([]types.Value{text(l.roleName(g.Grantor)), text(pick(isPublic, "PUBLIC", l.roleName(g.Grantee)))}, name,
				yesOrNo(g.Grantable&auth.ParsePrivilege(name) != 0 || !isPublic && rights.As(g.Grantee).Owns(object)))
		}
	}
}

func (l *listing) addTableGrants(table *schema.Table, withPublic bool) {
	l.eachGrant(table, auth.EffectiveACL(table), withPublic, func(roles []types.Value, privilege string, grantable types.Value) {
		l.add(slices.Concat(roles, l.fullName(table, table.Name), []types.Value{text(privilege), grantable, yesOrNo(privilege == "SELECT")})...)
	})
}

func (l *listing) addColumnGrants(table *schema.Table, withPublic bool) {
	for _, column := range table.Columns {
		l.eachGrant(table, auth.Sorted(slices.Concat(auth.EffectiveACL(table), column.ACL)), withPublic, func(roles []types.Value, privilege string, grantable types.Value) {
			if auth.ParsePrivilege(privilege)&auth.ColumnPrivileges != 0 {
				l.add(slices.Concat(roles, l.fullName(table, table.Name), []types.Value{text(column.Name), text(privilege), grantable})...)
			}
		})
	}
}
