package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"
	"github.com/zeebo/xxh3"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// newTable starts the definition of a table from what CREATE TABLE and CREATE TABLE AS share.
func (r *Runner) newTable(into *pg_query.IntoClause) (*schema.Table, error) {
	err := firstUnsupported(
		feature{"a table access method other than heap", into.AccessMethod != "" && into.AccessMethod != "heap"},
		feature{"TABLESPACE", into.TableSpaceName != "" && into.TableSpaceName != "pg_default"})
	if err != nil {
		return nil, err
	}
	table, err := r.newRelation(sqlfront.RelationName(into.Rel), isTemporary(into.Rel), schema.Managed)
	if err != nil {
		return nil, err
	}
	// The same statements give the same sample, and so the same plans.
	table.Salt = xxh3.HashString(table.Name)
	table.OnCommit = map[pg_query.OnCommitAction]schema.OnCommit{
		pg_query.OnCommitAction_ONCOMMIT_DELETE_ROWS: schema.DeleteRows, pg_query.OnCommitAction_ONCOMMIT_DROP: schema.DropTable,
	}[into.OnCommit]
	if !table.Temporary && into.OnCommit > pg_query.OnCommitAction_ONCOMMIT_NOOP {
		return nil, pgerr.New(pgerr.InvalidTableDefinition, "ON COMMIT can only be used on temporary tables")
	}
	return table, nil
}

// CreateTable is CREATE TABLE.
func (r *Runner) CreateTable(stmt *pg_query.CreateStmt) error {
	if err := firstUnsupported(feature{"INHERITS", len(stmt.InhRelations) > 0 && stmt.Partbound == nil}, feature{"a typed table", stmt.OfTypename != nil}); err != nil {
		return err
	}
	table, err := r.newTable(&pg_query.IntoClause{
		Rel: stmt.Relation, AccessMethod: stmt.AccessMethod, TableSpaceName: stmt.Tablespacename, OnCommit: stmt.Oncommit,
	})
	if err != nil {
		return r.SkipIf(stmt.IfNotExists, err, pgerr.DuplicateTable)
	}
	addColumn := r.addColumn
	if stmt.Partbound != nil {
		addColumn, err = r.refineColumn, r.startPartition(table, stmt)
	}
	if err != nil {
		return err
	}
	r.Define(table.Clone())

	// Constraints come after all columns, and foreign keys after the keys that they may refer to.
	var constraints []*pg_query.Constraint
	for _, element := range stmt.TableElts {
		more := []*pg_query.Constraint{element.GetConstraint()}
		if column := element.GetColumnDef(); column != nil {
			more, err = addColumn(table, column)
		} else if like := element.GetTableLikeClause(); like != nil {
			more, err = nil, r.addLike(table, like)
		}
		if err != nil {
			return err
		}
		constraints = append(constraints, more...)
	}
	if err := r.addConstraints(table, constraints); err != nil {
		return err
	}
	for i := range table.Constraints {
		table.Constraints[i].Rules.NotValid = false // there is no older row
	}
	if err := r.setPartitionBy(table, stmt.Partspec); err != nil {
		return err
	}
	if err := r.setLayout(table, stmt.Options); err != nil {
		return err
	}
	if r.Define(table); stmt.Partbound != nil {
		return r.admitPartition(table)
	}
	return nil
}

// CreateTableAs defines the table that is to hold a query's results. It returns nil if IF NOT EXISTS applied.
func (r *Runner) CreateTableAs(stmt *pg_query.CreateTableAsStmt, results []plan.Result) (*schema.Table, error) {
	into := stmt.Into
	if err := r.RequireWritable("CREATE TABLE AS"); err != nil {
		return nil, err
	}
	table, err := r.newTable(into)
	if err != nil {
		return nil, r.SkipIf(stmt.IfNotExists, err, pgerr.DuplicateTable)
	}
	if err := addResults(table, results, into.ColNames); err != nil {
		return nil, err
	}
	if err := r.setLayout(table, into.Options); err != nil {
		return nil, err
	}
	if stmt.Objtype == pg_query.ObjectType_OBJECT_MATVIEW {
		if err := r.materialize(table, into); err != nil {
			return nil, err
		}
	}
	r.Define(table)
	return table, nil
}

// addResults gives a table or a view a column for each result.
func addResults(table *schema.Table, results []plan.Result, aliases []*pg_query.Node) error {
	if len(aliases) > len(results) {
		return pgerr.New(pgerr.SyntaxError, "too many column names were specified")
	}
	names := sqlfront.Names(aliases)
	for i, result := range results {
		if i < len(names) {
			result.Name = names[i]
		}
		if result.Collation == types.Indeterminate {
			return pgerr.New(pgerr.IndeterminateCollation, `no collation was derived for column "%s" with collatable type %s`, result.Name, result.Type).
				WithHint("Use the COLLATE clause to set the collation explicitly.")
		}
		if _, err := appendColumn(table, result.Name, result.Type, result.Collation); err != nil {
			return err
		}
	}
	return nil
}

// partitionOption says what PARTITION BY LIST does, in a place where pg_dump and CREATE TABLE AS can say it.
const partitionOption = "partition_by"

// setLayout applies the WITH clause of a new table.
func (r *Runner) setLayout(table *schema.Table, options []*pg_query.Node) error {
	at := slices.IndexFunc(options, func(node *pg_query.Node) bool { return node.GetDefElem().Defname == partitionOption })
	if at < 0 {
		return setTableOptions(table, options, false)
	}
	o := option{name: partitionOption, text: sqlfront.OptionText(options[at].GetDefElem().Arg)}
	statements, err := sqlfront.Parse("CREATE TABLE t () PARTITION BY LIST (" + o.text + "\n)")
	switch {
	case table.PartitionBy != nil:
		return pgerr.New(pgerr.SyntaxError, "a table cannot have both PARTITION BY and %s", partitionOption)
	case err != nil || len(statements) != 1 || statements[0].Node.GetCreateStmt().Options != nil:
		return o.invalid().WithDetail("It must be columns or expressions, with commas between them.")
	}
	inner := *r
	inner.SQL, inner.scanned = statements[0], nil
	if err := inner.setPartitionBy(table, statements[0].Node.GetCreateStmt().Partspec); err != nil {
		return pgerr.From(err).Unplaced()
	}
	return setTableOptions(table, slices.Concat(options[:at], options[at+1:]), false)
}
