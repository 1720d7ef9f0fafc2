package ddl

import (
	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/sqlfront"
)

// setGeneration gives a generated column its expression, once the table has all the columns that it may read.
func (r *Runner) setGeneration(table *schema.Table, column *schema.Column, node *pg_query.Node) (err error) {
	if column.Default, column.Sources, err = r.store(node, table, column.Type, sqlfront.GeneratedClause); err != nil {
		return err
	}
	for _, position := range table.Positions(column.Sources) {
		if source := table.Columns[position]; source.Generated {
			return pgerr.New(pgerr.InvalidObjectDefinition, `cannot use generated column "%s" in column generation expression`, source.Name).
				WithDetail("A generated column cannot reference another generated column.")
		}
	}
	return nil
}

// generatedFrom returns the names of the columns that are generated from the one at a position.
func generatedFrom(table *schema.Table, position int) (names []string) {
	for _, generated := range table.WithGenerated([]int{position})[1:] {
		names = append(names, table.Columns[generated].Name)
	}
	return names
}

// dropGeneratedFrom drops those columns, if the statement says CASCADE.
func (r *Runner) dropGeneratedFrom(table *schema.Table, position int, cascade bool) error {
	for _, name := range generatedFrom(table, position) {
		err := r.reportLost("column "+table.Columns[position].Name+" of "+r.describe(table), []string{"column " + name + " of " + r.describe(table)}, cascade)
		if err == nil {
			err = r.dropColumn(r.Catalog().Relation(table.OID), name, cascade)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropExpression makes an ordinary column of a generated one, which keeps its values.
func (r *Runner) dropExpression(table *schema.Table, column *schema.Column, cmd *pg_query.AlterTableCmd) error {
	if !column.Generated {
		err := columnError(pgerr.ObjectNotInPrerequisiteState, table, column, "is not a stored generated column")
		return r.SkipIf(cmd.MissingOk, err, pgerr.ObjectNotInPrerequisiteState)
	}
	column.Default, column.Generated, column.Sources = schema.StoredExpr{}, false, nil
	return nil
}

func refuseGeneratedKey(table *schema.Table, fields []schema.FieldID) error {
	for _, position := range table.Positions(fields) {
		if column := table.Columns[position]; column.Generated {
			return pgerr.New(pgerr.InvalidObjectDefinition, "cannot use generated column in partition key").WithDetail(`Column "%s" is a generated column.`, column.Name)
		}
	}
	return nil
}
