package ddl

import (
	"cmp"
	"slices"
	"strconv"

	pg_query "github.com/pganalyze/pg_query_go/v5"
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/value/types"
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
	if stmt.Servername != schema.ParquetServer {
		return pgerr.New(pgerr.UndefinedObject, `server "%s" does not exist`, stmt.Servername).WithHint("The only server is %s.", schema.ParquetServer)
	}
	table.Salt = xxh3.HashString(table.Name)
	if table.Location, err = pathOption(stmt.Options); err != nil {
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
	survey, err := r.Locations.Survey(r.Context, table.Location, r.Settings().Workers)
	if err != nil {
		return err
	}
	if len(base.TableElts) > 0 {
		r.warnOfColumns(table, survey)
	} else if err := r.inferColumns(table, survey); err != nil {
		return err
	}
	return r.defineForeign(table, survey)
}

// defineForeign partitions a table by those keys of its folders that are among its columns, and indexes its files.
func (r *Runner) defineForeign(table *schema.Table, survey *lake.Survey) error {
	table.PartitionFields, table.PartitionBy = nil, nil
	for _, key := range survey.Keys {
		if i := slices.IndexFunc(table.Columns, func(c schema.Column) bool { return survey.Find(c.StoredName) == survey.Find(key) }); i >= 0 {
			table.PartitionFields = append(table.PartitionFields, table.Columns[i].Field)
			table.PartitionBy = append(table.PartitionBy, schema.ColumnExpr(table.Columns[i].Name))
		}
	}
	r.Define(table)
	_, err := r.UpdateLocations(table, false)
	return err
}

func pathOption(nodes []*pg_query.Node) (string, error) {
	path, err := onlyOption(nodes, "path", "")
	if err == nil && path == "" {
		err = pgerr.New(pgerr.FDWOptionNameNotFound, "a foreign table needs the option path").WithHint("Add OPTIONS (path '/a/file/or/directory').")
	}
	return path, err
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
	collation, err := declaredCollation(def.CollClause, t)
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

// warnOfColumns names the declared columns that will be of no use, as after a slip of the keyboard.
func (r *Runner) warnOfColumns(table *schema.Table, survey *lake.Survey) {
	for _, column := range table.Columns {
		switch found := survey.Find(column.StoredName); {
		case found == nil && survey.Files > 0:
			r.Notify(pgerr.Warning, pgerr.New(pgerr.GeneralWarning, `no file has a column "%s", so it reads as NULL`, column.StoredName))
		case found != nil && pgerr.Is(found.Refusal, pgerr.FeatureNotSupported):
			r.Notify(pgerr.Warning, pgerr.From(found.Refusal))
		}
	}
}

func (r *Runner) inferColumns(table *schema.Table, survey *lake.Survey) error {
	if survey.Files == 0 {
		return pgerr.New(pgerr.UndefinedFile, `there is no Parquet file in "%s" to take the columns from`, table.Location).WithHint("List the columns.")
	}
	for _, found := range survey.Columns {
		switch {
		case types.CheckUTF8([]byte(found.Name)) != nil:
			return pgerr.New(pgerr.CharacterNotInRepertoire, "the name of column %q is not valid text", found.Name).WithHint("List the other columns.")
		case pgerr.Is(found.Refusal, pgerr.FeatureNotSupported):
			if table.LeftOut == nil {
				table.LeftOut = map[string]string{}
			}
			table.LeftOut[types.ClipName(found.Name)] = found.Refusal.Error()
			r.Notify(pgerr.Warning, pgerr.New(pgerr.FeatureNotSupported, "%s, and is left out", found.Refusal))
			continue
		case found.Refusal != nil:
			return pgerr.From(found.Refusal).WithHint("List the columns and their types.")
		}
		column, err := appendColumn(table, freeColumnName(table, found.Name), found.Type, "")
		if err != nil {
			return err
		}
		column.StoredName = found.Name
	}
	return nil
}

// freeColumnName returns a name from a file, changed only if SQL could not spell it or tell it from another.
func freeColumnName(table *schema.Table, stored string) string {
	stored = cmp.Or(stored, "column")
	name := types.ClipName(stored)
	for n := 2; checkColumnName(table, name) != nil; n++ {
		suffix := "_" + strconv.Itoa(n)
		name = fitName(stored, "", types.MaxNameBytes-len(suffix)) + suffix
	}
	return name
}

// alterForeign takes the actions that change how files are read, or how their statistics are kept.
func (a *alteration) alterForeign(table *schema.Table, cmd *pg_query.AlterTableCmd) (err error) {
	changed := table.Clone()
	switch cmd.Subtype {
	case pg_query.AlterTableType_AT_SetOptions, pg_query.AlterTableType_AT_ResetOptions:
		return a.alter(table, cmd)
	case pg_query.AlterTableType_AT_DropColumn:
		err = a.alter(table, cmd)
		changed = a.Catalog().Relation(table.OID).Clone()
	case pg_query.AlterTableType_AT_AddColumn:
		err = a.SkipIf(cmd.MissingOk, a.addForeignColumn(changed, cmd.Def.GetColumnDef()), pgerr.DuplicateColumn)
	case pg_query.AlterTableType_AT_GenericOptions:
		if err = a.Rights().RequireSuperuser("change the path of a foreign table"); err == nil {
			changed.Location, err = pathOption(cmd.Def.GetList().GetItems())
		}
	case pg_query.AlterTableType_AT_AlterColumnGenericOptions:
		var position int
		if position, err = table.ColumnPosition(cmd.Name); err == nil {
			changed.Columns[position].StoredName, err = onlyOption(cmd.Def.GetList().GetItems(), "column_name", cmd.Name)
		}
	default:
		return pgerr.Unsupported("%s on a foreign table", actionName(cmd)).WithHint("Drop the table and create it again, which changes no file.")
	}
	if err != nil {
		return err
	}
	survey, err := a.Locations.Survey(a.Context, changed.Location, a.Settings().Workers)
	if err != nil {
		return err
	}
	return a.defineForeign(changed, survey)
}
