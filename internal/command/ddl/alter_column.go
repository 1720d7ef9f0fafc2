package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// alterAddColumn rewrites no file, unless the column's value differs from row to row.
func (a *alteration) alterAddColumn(table *schema.Table, def *pg_query.ColumnDef) error {
	return a.redefine(table, func(t *schema.Table) error {
		constraints, err := a.addColumn(t, def)
		if err != nil {
			return err
		}
		column := &t.Columns[len(t.Columns)-1]
		if column.Generated {
			a.scheduleConstraints(constraints[1:]...)
			a.computed[column.Field] = expr.Null(column.Type) // it is computed as the rows are stored
			return a.addConstraint(t, constraints[0])
		}
		a.scheduleConstraints(constraints...)
		initial, err := a.Binder.CompileDefault(column)
		if err != nil || initial.IsNullConst() {
			return err
		}
		if initial.IsVolatile() {
			a.computed[column.Field] = initial
			return nil
		}
		missing, err := expr.Evaluate(a.Env, initial)
		if err != nil && column.Type.IsDomain() {
			a.computed[column.Field] = initial // a domain that forbids the value matters only if there are rows
			return nil
		}
		column.Missing = &missing
		return err
	})
}

func (r *Runner) dropColumn(table *schema.Table, name string, cascade bool) error {
	position, err := table.ColumnPosition(name)
	if err != nil {
		return err
	}
	if err := r.dropGeneratedFrom(table, position, cascade); err != nil {
		return err
	}
	// The partitions come first, since their defaults may use a sequence that goes with this column.
	for _, partition := range r.Catalog().Partitions(table.OID) {
		if err := r.Lock(partition.OID, lock.AccessExclusive); err != nil {
			return err
		}
		if err := r.dropColumn(r.Catalog().Relation(partition.OID), name, cascade); err != nil {
			return err
		}
	}
	table = r.Catalog().Relation(table.OID)
	position, _ = table.Position(name)
	views, err := r.removeColumn(table, position)
	if err != nil {
		return err
	}
	what := "column " + name + " of " + r.describe(table)
	if err := r.dropWithDependents(what, []types.OID{table.OID}, views, cascade); err != nil {
		return err
	}
	return r.dropUsersOfField(what, table, cascade) // before a later action can give the name to another column
}

// removeColumn redefines a locked table without a column, and returns the views and functions that use it.
func (r *Runner) removeColumn(table *schema.Table, position int) (views []schema.Member, _ error) {
	field := table.Columns[position].Field
	if err := r.refusePartitionKey(table, position, "drop"); err != nil {
		return nil, err
	}
	views = r.usersOfColumn(table, position)
	without := func(fields []schema.FieldID) []schema.FieldID {
		return slices.DeleteFunc(slices.Clone(fields), func(f schema.FieldID) bool { return f == field })
	}
	return views, r.redefine(table, func(t *schema.Table) error {
		t.Columns = slices.Delete(t.Columns, position, position+1)
		t.Constraints = slices.DeleteFunc(t.Constraints, func(c schema.Constraint) bool {
			return slices.Contains(c.Fields, field) || slices.Contains(c.Declared.Included, field)
		})
		t.Indexes = slices.DeleteFunc(t.Indexes, func(index schema.Index) bool {
			return slices.Contains(index.Fields, field) || slices.Contains(index.Declared.Included, field)
		})
		t.TracksOrder = t.TracksOrder || slices.Contains(t.Options.Order(), field)
		t.Options.SortBy, t.Options.GroupBy = without(t.Options.SortBy), without(t.Options.GroupBy)
		return nil
	})
}

// A columnAction changes one column of a copy of its table.
type columnAction func(r *Runner, table *schema.Table, column *schema.Column, cmd *pg_query.AlterTableCmd) error

var columnActions = map[pg_query.AlterTableType]columnAction{
	pg_query.AlterTableType_AT_ColumnDefault:  (*Runner).alterDefault,
	pg_query.AlterTableType_AT_DropExpression: (*Runner).dropExpression,
	pg_query.AlterTableType_AT_SetNotNull:     (*Runner).alterNotNull,
	pg_query.AlterTableType_AT_DropNotNull:    (*Runner).alterNotNull,
	pg_query.AlterTableType_AT_SetOptions:     (*Runner).alterColumnOptions,
	pg_query.AlterTableType_AT_ResetOptions:   (*Runner).alterColumnOptions,
	pg_query.AlterTableType_AT_AddIdentity:    (*Runner).alterAddIdentity,
	pg_query.AlterTableType_AT_SetIdentity:    (*Runner).alterIdentity,
	pg_query.AlterTableType_AT_DropIdentity:   (*Runner).alterIdentity,
}

func columnError(code pgerr.Code, table *schema.Table, column *schema.Column, problem string) error {
	return pgerr.New(code, `column "%s" of relation "%s" %s`, column.Name, table.Name, problem)
}

func (r *Runner) alterDefault(table *schema.Table, column *schema.Column, cmd *pg_query.AlterTableCmd) error {
	if column.Identity != "" {
		return columnError(pgerr.SyntaxError, table, column, "is an identity column")
	}
	if column.Generated {
		return columnError(pgerr.SyntaxError, table, column, "is a generated column")
	}
	return r.setDefault(column, cmd.Def)
}

func (r *Runner) alterNotNull(table *schema.Table, column *schema.Column, cmd *pg_query.AlterTableCmd) error {
	switch column.NotNull = cmd.Subtype == pg_query.AlterTableType_AT_SetNotNull; {
	case column.NotNull:
	case column.Identity != "":
		return columnError(pgerr.SyntaxError, table, column, "is an identity column")
	case slices.Contains(table.PrimaryKey().Fields, column.Field):
		return pgerr.New(pgerr.InvalidTableDefinition, `column "%s" is in a primary key`, column.Name)
	}
	return nil
}

func (r *Runner) alterColumnOptions(_ *schema.Table, column *schema.Column, cmd *pg_query.AlterTableCmd) error {
	return setColumnOptions(column, cmd.Def.GetList().GetItems(), cmd.Subtype == pg_query.AlterTableType_AT_ResetOptions)
}

func (r *Runner) alterAddIdentity(table *schema.Table, column *schema.Column, cmd *pg_query.AlterTableCmd) error {
	switch {
	case !column.NotNull:
		return columnError(pgerr.ObjectNotInPrerequisiteState, table, column, "must be declared NOT NULL before identity can be added")
	case !column.Default.IsZero():
		return columnError(pgerr.ObjectNotInPrerequisiteState, table, column, "already has a default value or an identity")
	}
	return r.addIdentity(table, column, cmd.Def.GetConstraint())
}

func (r *Runner) alterIdentity(table *schema.Table, column *schema.Column, cmd *pg_query.AlterTableCmd) error {
	if column.Identity == "" {
		err := columnError(pgerr.ObjectNotInPrerequisiteState, table, column, "is not an identity column")
		return r.SkipIf(cmd.MissingOk, err, pgerr.ObjectNotInPrerequisiteState)
	}
	sequence := column.Default.Uses[0]
	if cmd.Subtype == pg_query.AlterTableType_AT_DropIdentity {
		if err := r.Lock(sequence, lock.AccessExclusive); err != nil {
			return err
		}
		column.Identity, column.Default = "", schema.StoredExpr{}
		r.Define(table.Clone())
		r.Drop(sequence)
		return r.dropWithDependents("the identity of column "+column.Name, []types.OID{sequence}, nil, false)
	}
	options := cmd.Def.GetList().GetItems()
	for _, node := range options {
		if option := node.GetDefElem(); option.Defname == "generated" {
			column.Identity = identityKinds[string(option.Arg.GetInteger().GetIval())]
		}
	}
	return r.changeSequence(sequence, options...)
}
