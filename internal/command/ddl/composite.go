package ddl

import (
	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/sqlfront"
)

// CreateComposite is CREATE TYPE ... AS, with a list of attributes.
func (r *Runner) CreateComposite(stmt *pg_query.CompositeTypeStmt) error {
	composite, err := r.newRelation(sqlfront.RelationName(stmt.Typevar), false, schema.Composite)
	if pgerr.Is(err, pgerr.DuplicateTable) {
		return pgerr.New(pgerr.DuplicateObject, `type "%s" already exists`, stmt.Typevar.Relname)
	}
	for i := 0; i < len(stmt.Coldeflist) && err == nil; i++ {
		err = r.addAttribute(composite, stmt.Coldeflist[i].GetColumnDef())
	}
	if err == nil {
		r.Define(composite)
	}
	return err
}

func (r *Runner) addAttribute(composite *schema.Table, def *pg_query.ColumnDef) error {
	t, err := sqlfront.ResolveType(r.Binder.Catalog, def.TypeName)
	if err != nil {
		return err
	}
	collation, err := r.declaredCollation(def.CollClause, t)
	if err == nil {
		_, err = appendColumn(composite, def.Colname, t, collation)
	}
	return err
}

// alterComposite takes an action of ALTER TYPE on attributes.
func (a *alteration) alterComposite(composite *schema.Table, cmd *pg_query.AlterTableCmd) error {
	switch cmd.Subtype {
	case pg_query.AlterTableType_AT_AddColumn:
		return a.redefine(composite, func(t *schema.Table) error { return a.addAttribute(t, cmd.Def.GetColumnDef()) })
	case pg_query.AlterTableType_AT_DropColumn:
		return a.SkipIf(cmd.MissingOk, a.dropColumn(composite, cmd.Name, sqlfront.Cascades(cmd.Behavior)), pgerr.UndefinedColumn)
	case pg_query.AlterTableType_AT_AlterColumnType:
		position, err := composite.ColumnPosition(cmd.Name)
		if err == nil {
			err = a.requireFieldUnused(composite, position)
		}
		if err != nil {
			return err
		}
		return a.redefine(composite, func(t *schema.Table) error { return a.setType(t, &t.Columns[position], cmd.Def.GetColumnDef()) })
	}
	return define.RequireKind(composite, schema.Managed)
}
