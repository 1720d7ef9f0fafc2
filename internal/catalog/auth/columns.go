package auth

import (
	"slices"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// ColumnPrivileges are those that can be granted on single columns.
const ColumnPrivileges = schema.Select | schema.Insert | schema.Update | schema.References

// HasOnColumns reports whether the role has any of the privileges on a table, or else on each of some columns.
// Without fields, any one column will do.
func (r Rights) HasOnColumns(table *schema.Table, fields []schema.FieldID, anyOf schema.Privileges) bool {
	if r.Has(table, anyOf) {
		return true
	}
	table, roles := r.newest(table).(*schema.Table), r.inherited()
	has := func(column schema.Column) bool { return gives(column.ACL, roles, anyOf) }
	if len(fields) == 0 {
		return slices.ContainsFunc(table.Columns, has)
	}
	return !slices.ContainsFunc(table.Positions(fields), func(position int) bool { return position < 0 || !has(table.Columns[position]) })
}

// RequireOnColumns refuses a role for which HasOnColumns is false.
func (r Rights) RequireOnColumns(table *schema.Table, fields []schema.FieldID, anyOf schema.Privileges) error {
	if r.HasOnColumns(table, fields, anyOf) {
		return nil
	}
	return r.Require(table, anyOf)
}

func gives(acl schema.ACL, roles []types.OID, anyOf schema.Privileges) bool {
	return slices.ContainsFunc(acl, func(g schema.Grant) bool {
		return g.Privileges&anyOf != 0 && (g.Grantee == schema.PublicRole || slices.Contains(roles, g.Grantee))
	})
}

// ColumnGrantor is Grantor for one column.
func (r Rights) ColumnGrantor(table *schema.Table, column *schema.Column, wanted schema.Privileges) (grantor types.OID, grantable schema.Privileges) {
	return r.grantorIn(column.ACL, r.newest(table).Owner(), wanted)
}

// EachACL returns an object with edit applied to its grants, unless those are the defaults, and to those on its columns.
func EachACL(object schema.Owned, owner types.OID, edit func(schema.ACL) schema.ACL) schema.Owned {
	ownership := schema.Ownership{OwnedBy: owner}
	if object.Grants() != nil {
		ownership.ACL = edit(object.Grants())
	}
	object = object.WithOwnership(ownership)
	if table, ok := object.(*schema.Table); ok {
		for i, column := range table.Columns {
			if len(column.ACL) > 0 {
				table.Columns[i].ACL = edit(column.ACL)
			}
		}
	}
	return object
}

// IsMentioned reports whether a role gives or gets any grant on an object or its columns.
func IsMentioned(object schema.Owned, role types.OID) bool {
	table, isTable := object.(*schema.Table)
	return Mentions(object.Grants(), role) || isTable && slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return Mentions(c.ACL, role) })
}
