package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// alterColumnType is ALTER COLUMN ... TYPE.
func (a *alteration) alterColumnType(table *schema.Table, name string, def *pg_query.ColumnDef) error {
	position, err := table.ColumnPosition(name)
	if err != nil {
		return err
	}
	changed := table.Clone()
	column := &changed.Columns[position]
	if column.Type != a.old.Columns[a.old.Table.FieldPosition(column.Field)].Type {
		return pgerr.New(pgerr.FeatureNotSupported, `cannot alter type of column "%s" twice`, name)
	}
	if column.Generated && def.RawDefault != nil {
		return pgerr.New(pgerr.InvalidColumnDefinition, "cannot specify USING when altering type of generated column")
	}
	if err := a.setType(table, column, def); err != nil {
		return err
	}
	if a.computed[column.Field], err = a.conversion(column, def.RawDefault); err != nil {
		return err
	}
	if err := a.refuseRetypeInUse(table, position); err != nil {
		return err
	}
	if names := generatedFrom(table, position); names != nil {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used by a generated column").
			WithDetail(`Column "%s" is used by generated column "%s".`, name, names[0])
	}
	a.keepLiterals(table, changed, position)
	if err := a.retypeDefault(changed, column); err != nil {
		return err
	}
	err = a.widen(table, changed, column)
	a.Define(changed)
	return err
}

// setType gives a column the type and the collation of a definition.
func (a *alteration) setType(table *schema.Table, column *schema.Column, def *pg_query.ColumnDef) (err error) {
	if column.Type, err = sqlfront.ResolveType(a.Binder.Catalog, def.TypeName); err != nil {
		return err
	}
	if err := checkColumnType(table, column.Name, column.Type); err != nil {
		return err
	}
	column.Collation, err = a.declaredCollation(def.CollClause, column.Type)
	return err
}

// refuseRetypeInUse keeps the type of a column that another definition reads.
func (r *Runner) refuseRetypeInUse(table *schema.Table, position int) error {
	if views := r.usersOfColumn(table, position); len(views) > 0 {
		return pgerr.New(pgerr.FeatureNotSupported, "cannot alter type of a column used by a view or rule").
			WithDetail(`The %s depends on column "%s".`, r.describe(views[0]), table.Columns[position].Name)
	}
	return r.requireFieldUnused(r.Catalog().Relation(table.OID), position)
}

// conversion returns the value of a column in its new type, over the old row. using may be nil.
func (a *alteration) conversion(column *schema.Column, using *pg_query.Node) (*expr.Expr, error) {
	if using != nil {
		return a.Binder.CompileNode(using, a.old.Table, a.old.Columns, column.Type, sqlfront.CheckClause)
	}
	value, err := a.Compiler.CompileExpr(schema.ColumnExpr(column.Name), a.old.Table, a.old.Columns, column.Type)
	if err != nil {
		return nil, pgerr.New(pgerr.DatatypeMismatch, `column "%s" cannot be cast automatically to type %s`, column.Name, column.Type).
			WithHint(`You might need to specify "USING %s::%s".`, types.QuoteIdentifier(column.Name), column.Type)
	}
	return value, nil
}

// keepLiterals makes the strings in the default and the rules of a column keep their types, now that its own has changed.
// Otherwise they would be read anew, and a label of an enum, which is stored as its rank, would become another value.
func (r *Runner) keepLiterals(before, table *schema.Table, position int) {
	old, column := before.Columns[position], &table.Columns[position]
	if widens(old.Type, column.Type) {
		return
	}
	typed := func(keys []schema.StoredExpr) (kept []schema.StoredExpr) {
		for _, key := range keys {
			kept = append(kept, r.Binder.WithTypedLiterals(key, before, types.Type{}))
		}
		return kept
	}
	column.Default = r.Binder.WithTypedLiterals(column.Default, before, old.Type)
	for i, c := range table.Constraints {
		if slices.Contains(c.Fields, column.Field) {
			table.Constraints[i].Keys, table.Constraints[i].Expr = typed(c.Keys), r.Binder.WithTypedLiterals(c.Expr, before, types.Bool)
		}
	}
	for i, index := range table.Indexes {
		if slices.Contains(index.Fields, column.Field) {
			table.Indexes[i].Keys, table.Indexes[i].Where = typed(index.Keys), r.Binder.WithTypedLiterals(index.Where, before, types.Bool)
		}
	}
	if r.refusePartitionKey(before, position, "alter") != nil { // only automatic partitions allow that
		table.PartitionBy = typed(table.PartitionBy)
	}
}

// retypeDefault makes sure that a column's default suits its new type.
func (r *Runner) retypeDefault(table *schema.Table, column *schema.Column) error {
	if column.Identity != "" {
		as := &pg_query.Node{Node: &pg_query.Node_TypeName{TypeName: &pg_query.TypeName{Names: []*pg_query.Node{pg_query.MakeStrNode(column.Type.Info().Name)}}}}
		return r.changeSequence(column.Default.Uses[0], pg_query.MakeSimpleDefElemNode("as", as, -1))
	}
	if column.Default.IsZero() {
		return nil
	}
	if _, err := r.Compiler.CompileExpr(column.Default, table, table.NewColumns(), column.Type); err != nil {
		return pgerr.New(pgerr.DatatypeMismatch, `default for column "%s" cannot be cast automatically to type %s`, column.Name, column.Type)
	}
	return nil
}
