package ddl

import (
	pg_query "github.com/pganalyze/pg_query_go/v5"
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/sqlfront"
)

// CreateForeignTable is CREATE FOREIGN TABLE.
func (r *Runner) CreateForeignTable(stmt *pg_query.CreateForeignTableStmt) error {
	if err := r.Rights().RequireSuperuser("create a foreign table"); err != nil {
		return err
	}
	base := stmt.BaseStmt
	if err := firstUnsupported(feature{"PARTITION OF", base.Partbound != nil}, feature{"INHERITS", len(base.InhRelations) > 0}); err != nil {
		return err
	}
	table, err := r.newRelation(sqlfront.RelationName(base.Relation), false, schema.Foreign)
	if err != nil {
		return r.SkipIf(base.IfNotExists, err, pgerr.DuplicateTable)
	}
	if stmt.Servername == schema.IcebergServer {
		table.Server = stmt.Servername
	} else if stmt.Servername != schema.ParquetServer {
		return pgerr.New(pgerr.UndefinedObject, `server "%s" does not exist`, stmt.Servername).WithHint("The servers are %s and %s.", schema.ParquetServer, schema.IcebergServer)
	}
	table.Salt = xxh3.HashString(table.Name)
	if err := setForeignOptions(table, stmt.Options); err != nil {
		return err
	}
	for _, element := range base.TableElts {
		if element.GetColumnDef() == nil {
			return pgerr.Unsupported("LIKE or a constraint in a foreign table")
		}
		if err := r.addForeignColumn(table, element.GetColumnDef()); err != nil {
			return err
		}
	}
	survey, err := r.Locations.SurveyFor(r.Context, table, r.Settings().Workers)
	if err != nil {
		return err
	}
	if err := survey.Complete(table, r.Notify); err != nil {
		return err
	}
	return r.defineForeign(table)
}

// defineForeign stores a definition, and indexes the table's files.
func (r *Runner) defineForeign(table *schema.Table) error {
	r.Define(table)
	return r.DefineLocations(table)
}

// setForeignOptions applies an OPTIONS clause to a table.
func setForeignOptions(table *schema.Table, nodes []*pg_query.Node) error {
	given := map[string]bool{}
	for _, node := range nodes {
		option, value := node.GetDefElem(), ""
		dropped := option.Defaction == pg_query.DefElemAction_DEFELEM_DROP
		if !dropped {
			value = sqlfront.OptionText(option.Arg)
		}
		switch name := option.Defname; {
		case given[name]:
			return pgerr.New(pgerr.DuplicateObject, `option "%s" provided more than once`, name)
		case name == "path":
			table.Location = value
		case table.ServerName() == schema.IcebergServer:
			return pgerr.New(pgerr.FDWInvalidOptionName, `invalid option "%s"`, name).
				WithHint("The only option here is path. That of a metadata file keeps the table at one snapshot.")
		case name != "refresh":
			return pgerr.New(pgerr.FDWInvalidOptionName, `invalid option "%s"`, name).WithHint("The options here are path and refresh.")
		case dropped || value == "auto" || value == "manual":
			table.ManualRefresh = value == "manual"
		default:
			return pgerr.New(pgerr.InvalidParameterValue, `invalid value for option "refresh": "%s"`, value).WithHint("It is 'auto' or 'manual'.")
		}
		given[option.Defname] = true
	}
	if table.Location == "" {
		return pgerr.New(pgerr.FDWOptionNameNotFound, "a foreign table needs the option path").WithHint("Add OPTIONS (path '/a/file/or/directory').")
	}
	return nil
}

// onlyOption returns the value of the one option that an OPTIONS clause may have.
func onlyOption(nodes []*pg_query.Node, name, fallback string) (string, error) {
	for i, node := range nodes {
		option := node.GetDefElem()
		if option.Defname != name {
			return "", pgerr.New(pgerr.FDWInvalidOptionName, `invalid option "%s"`, option.Defname).WithHint("The only option here is %s.", name)
		}
		if i > 0 {
			return "", pgerr.New(pgerr.DuplicateObject, `option "%s" provided more than once`, name)
		}
		if option.Defaction != pg_query.DefElemAction_DEFELEM_DROP {
			fallback = sqlfront.OptionText(option.Arg)
		}
	}
	return fallback, nil
}

func (r *Runner) addForeignColumn(table *schema.Table, def *pg_query.ColumnDef) error {
	t, err := sqlfront.ResolveType(r.Binder.Catalog, def.TypeName)
	if err != nil {
		return err
	}
	collation, err := r.declaredCollation(def.CollClause, t)
	if err != nil {
		return err
	}
	for _, node := range def.Constraints {
		switch c := node.GetConstraint(); c.Contype {
		case pg_query.ConstrType_CONSTR_NULL:
		case pg_query.ConstrType_CONSTR_NOTNULL:
			// The planner would rely on it, and nothing keeps the files to it.
			r.Notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning, `NOT NULL is ignored for column "%s" of a foreign table`, def.Colname))
		default:
			return pgerr.Unsupported("a default or a constraint in a foreign table").At(c.Location)
		}
	}
	column, err := appendColumn(table, def.Colname, t, collation)
	if err == nil {
		column.StoredName, err = onlyOption(def.Fdwoptions, "column_name", def.Colname)
	}
	return err
}

// alterForeign takes the actions that change how files are read, or how their statistics are kept.
func (a *alteration) alterForeign(table *schema.Table, cmd *pg_query.AlterTableCmd) (err error) {
	// declared is the position of a column whose type or source the action states.
	changed, declared := table.Clone(), -1
	switch cmd.Subtype {
	case pg_query.AlterTableType_AT_SetOptions, pg_query.AlterTableType_AT_ResetOptions:
		return a.alter(table, cmd)
	case pg_query.AlterTableType_AT_DropColumn:
		err = a.alter(table, cmd)
		changed = a.Catalog().Relation(table.OID).Clone()
	case pg_query.AlterTableType_AT_AddColumn:
		if err = a.addForeignColumn(changed, cmd.Def.GetColumnDef()); err == nil {
			declared = len(table.Columns)
		}
		err = a.SkipIf(cmd.MissingOk, err, pgerr.DuplicateColumn)
	case pg_query.AlterTableType_AT_AlterColumnType:
		if declared, err = table.ColumnPosition(cmd.Name); err == nil {
			err = a.retypeForeign(changed, declared, cmd.Def.GetColumnDef())
		}
	case pg_query.AlterTableType_AT_GenericOptions:
		if err = setForeignOptions(changed, cmd.Def.GetList().GetItems()); err == nil && changed.Location != table.Location {
			err = a.Rights().RequireSuperuser("change the path of a foreign table")
		}
	case pg_query.AlterTableType_AT_AlterColumnGenericOptions:
		if declared, err = table.ColumnPosition(cmd.Name); err == nil {
			changed.Columns[declared].StoredName, err = onlyOption(cmd.Def.GetList().GetItems(), "column_name", cmd.Name)
		}
	default:
		return pgerr.Unsupported("%s on a foreign table", actionName(cmd)).WithHint("Drop the table and create it again, which changes no file.")
	}
	if err != nil {
		return err
	}
	survey, err := a.Locations.SurveyFor(a.Context, changed, a.Settings().Workers)
	if err != nil {
		return err
	}
	if declared >= 0 {
		survey.Declare(&changed.Columns[declared], a.Notify)
	}
	survey.Partition(changed)
	return a.defineForeign(changed)
}

// retypeForeign changes the type that a column is read as.
func (a *alteration) retypeForeign(table *schema.Table, position int, def *pg_query.ColumnDef) error {
	if def.RawDefault != nil {
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a table`, table.Name).WithDetail("USING would have to change the files.")
	}
	before := table.Clone()
	if err := a.setType(table, &table.Columns[position], def); err != nil {
		return err
	}
	a.keepLiterals(before, table, position)
	return a.refuseRetypeInUse(table, position)
}
