package grant

import (
	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/sqlfront"
)

// addColumns notes a privilege that is named with a list of columns. Zero stands for ALL.
func (g *granting) addColumns(privilege schema.Privileges, names []*pg_query.Node) error {
	switch {
	case g.class != schema.RelationClass || g.Targtype == pg_query.GrantTargetType_ACL_TARGET_DEFAULTS:
		return pgerr.New(pgerr.InvalidGrantOperation, "column privileges are only valid for relations")
	case privilege&^auth.ColumnPrivileges != 0:
		return pgerr.New(pgerr.InvalidGrantOperation, "invalid privilege type %s for column", auth.Names(privilege)[0])
	case privilege == 0:
		privilege = auth.ColumnPrivileges
	}
	if g.columns == nil {
		g.columns = map[string]schema.Privileges{}
	}
	for _, name := range sqlfront.Names(names) {
		g.columns[name] |= privilege
	}
	return nil
}

// grantOnColumns applies what the statement says of columns. To revoke a privilege on the table is to revoke it on them too.
func (r *Runner) grantOnColumns(g granting, table *schema.Table, onTable schema.Privileges) error {
	for name := range g.columns {
		if _, err := table.ColumnPosition(name); err != nil {
			return err
		}
	}
	if g.IsGrant {
		onTable = 0
	}
	if err := r.Rights().RequireOnColumns(table, nil, auth.All(table.Class())); err != nil {
		return err
	}
	return r.change(table.OID, func(object schema.Owned) (_ schema.Owned, err error) {
		table := object.(*schema.Table).Clone()
		for i := 0; i < len(table.Columns) && err == nil; i++ {
			column := &table.Columns[i]
			named := g.columns[column.Name]
			grantor, grantable := r.Rights().ColumnGrantor(table, column, named|onTable&auth.ColumnPrivileges)
			if _, byTable := r.Rights().Grantor(table, named); named&^grantable&byTable != 0 {
				return nil, pgerr.Unsupported("a privilege on a column by virtue of a grant option on its table").WithHint("The table's owner can grant it.")
			}
			if named&^grantable != 0 {
				r.Notify(pgerr.Warning, g.shortfall(table, named&grantable == 0))
			}
			if grantable != 0 {
				column.ACL, err = g.apply(column.ACL, table.Owner(), grantor, grantable)
			}
		}
		return table, err
	})
}
