package ddl

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// stored is [schema.Table.Stored] for a relation as it now is.
func (r *Runner) stored(oid types.OID) *schema.Table {
	return r.Catalog().Relation(oid).Stored(r.Catalog().Relation)
}

// lockRoot keeps out the writers of a relation's rows, who lock only the table that stores them.
func (r *Runner) lockRoot(table *schema.Table) error {
	return r.Lock(table.Root(r.Catalog().Relation).OID, lock.AccessExclusive)
}

// lockRelation locks one that is to be changed. A change anywhere in a tree may reach its root, and one there any
// partition, so the root comes first: statements on one tree then queue, and never deadlock.
func (r *Runner) lockRelation(table *schema.Table) error {
	if err := r.lockRoot(table); err != nil {
		return err
	}
	return r.Lock(table.OID, lock.AccessExclusive)
}

// joinParent makes a partition of a definition. It returns the parent, whose partitions are declared from now on.
func (r *Runner) joinParent(table, parent *schema.Table, spec *pg_query.PartitionBoundSpec) (_ *schema.Table, err error) {
	switch {
	case parent.ShownKind() != schema.Managed:
		return nil, define.RequireKind(parent, schema.Managed)
	case parent.PartitionBy == nil:
		return nil, pgerr.New(pgerr.InvalidObjectDefinition, `"%s" is not partitioned`, parent.Name)
	case parent.Temporary != table.Temporary:
		return nil, pgerr.New(pgerr.WrongObjectType, `a partition of "%s" must be temporary if and only if that is`, parent.Name)
	case table.OnCommit == schema.DeleteRows:
		return nil, pgerr.Unsupported("a partition with ON COMMIT DELETE ROWS")
	}
	if err := r.lockRoot(parent); err != nil {
		return nil, err
	}
	if parent.Tree == nil {
		parent = parent.Clone()
		if err := r.declare(parent, schema.ByList); err != nil {
			return nil, err
		}
		r.Define(parent)
	}
	table.Kind, table.PartitionOf = schema.Partition, &schema.PartitionOf{Parent: parent.OID}
	table.PartitionOf.Bound, err = r.readBound(parent, table.Name, spec)
	return parent, err
}

// startPartition gives a new table what PARTITION OF takes from the parent.
func (r *Runner) startPartition(table *schema.Table, stmt *pg_query.CreateStmt) error {
	parent, err := r.lookupLocked(sqlfront.RelationName(stmt.InhRelations[0].GetRangeVar()))
	if err == nil {
		parent, err = r.joinParent(table, parent, stmt.Partbound)
	}
	if err != nil {
		return err
	}
	inheritColumns(table, &schema.Table{}, parent)
	return r.inheritRules(&schema.Table{}, parent, table)
}

// refineColumn applies what PARTITION OF says of an inherited column, and returns the constraints that belong to the table.
func (r *Runner) refineColumn(table *schema.Table, def *pg_query.ColumnDef) ([]*pg_query.Constraint, error) {
	position, err := table.ColumnPosition(def.Colname)
	if err != nil {
		return nil, err
	}
	column := &table.Columns[position]
	for _, node := range def.Constraints {
		switch c := node.GetConstraint(); c.Contype {
		case pg_query.ConstrType_CONSTR_IDENTITY, pg_query.ConstrType_CONSTR_GENERATED:
			return nil, pgerr.Unsupported("an identity or a generation expression in a partition").At(c.Location)
		case pg_query.ConstrType_CONSTR_DEFAULT:
			column.Default = schema.StoredExpr{}
		}
	}
	return r.constrainColumn(table, column, def)
}

// admitPartition follows the definition of a new partition, by making sure that the parent's rows lie where they now belong.
func (r *Runner) admitPartition(table *schema.Table) error {
	if err := r.settleTrees(); err != nil {
		return err
	}
	if before := r.Started.Relation(table.PartitionOf.Parent); before != nil && before.Tree == nil {
		old := plan.NewScan(before)
		err := r.rewrite(old, r.Catalog().Relation(before.OID).Clone(), expr.Refs(old.Columns))
		if pgerr.Is(err, pgerr.CheckViolation) {
			return pgerr.From(err).WithHint("A table's first partition must take all the rows that it has, as a DEFAULT one does.")
		}
		return err
	}
	for _, sibling := range r.Catalog().Partitions(table.PartitionOf.Parent) {
		if sibling.PartitionOf.Bound.Default && sibling.OID != table.OID {
			r.Refresh()
			return modify.RequirePlaced(r.Modify, r.stored(sibling.OID))
		}
	}
	return nil
}

// attachPartition is ATTACH PARTITION. It moves the table's rows into the root.
func (r *Runner) attachPartition(parent *schema.Table, cmd *pg_query.PartitionCmd) error {
	own, err := r.lookupLocked(sqlfront.RelationName(cmd.Name))
	if err == nil {
		err = r.checkAttachable(parent, own)
	}
	if err != nil {
		return err
	}
	table := own.Clone()
	table.Storage = schema.Storage{Rewrites: own.Rewrites + 1, PartitionBy: own.PartitionBy}
	for i := range table.Columns {
		table.Columns[i].Missing = nil
	}
	if own.Tree != nil {
		err = r.declare(table, own.Tree.Strategy)
	} else if own.PartitionBy != nil {
		err = r.declare(table, schema.ByList)
	}
	if err == nil {
		parent, err = r.joinParent(table, parent, cmd.Bound)
	}
	if err == nil {
		err = r.inheritRules(&schema.Table{}, parent, table)
	}
	if err == nil {
		err = r.admitPartition(table)
	}
	if err != nil {
		return err
	}
	r.Refresh()
	rows, err := r.Rows(own)
	if err != nil {
		return err
	}
	r.Truncate(own)
	within := r.stored(table.OID)
	if err := r.moveRows(own, rows, within); pgerr.Is(err, pgerr.CheckViolation) && pgerr.From(err).Constraint == "" {
		return pgerr.New(pgerr.CheckViolation, `partition constraint of relation "%s" is violated by some row`, table.Name)
	} else if err != nil {
		return err
	}
	r.Refresh()
	for _, c := range within.Constraints {
		if c.Kind == schema.ForeignKey && !c.Rules.NotValid && c.Partition != table.OID {
			if err := modify.ValidateReference(r.Modify, snapshot.Reference{Constraint: c, Child: within, Parent: r.Catalog().Relation(c.References)}); err != nil {
				return err
			}
		}
	}
	return nil
}

// moveRows adds some rows of one table to another that has columns of the same names.
func (r *Runner) moveRows(from *schema.Table, rows *snapshot.Table, to *schema.Table) error {
	old := plan.NewScan(from)
	values := make([]*expr.Expr, len(to.Columns))
	for i, column := range to.Columns {
		position, _ := from.Position(column.Name)
		values[i] = old.Columns[position].Ref()
	}
	return r.copyRows(old, rows, to, values)
}

func (r *Runner) checkAttachable(parent, table *schema.Table) error {
	switch {
	case table.Kind == schema.Foreign:
		return pgerr.Unsupported("a foreign table as a partition")
	case table.ShownKind() != schema.Managed:
		return define.RequireKind(table, schema.Managed)
	case table.PartitionOf != nil:
		return pgerr.New(pgerr.WrongObjectType, `"%s" is already a partition`, table.Name)
	case parent.Root(r.Catalog().Relation).OID == table.OID:
		return pgerr.New(pgerr.DuplicateTable, "circular inheritance not allowed")
	case len(r.Catalog().ReferencesTo(table)) > 0:
		return pgerr.Unsupported("attaching a table that a foreign key refers to")
	}
	for _, column := range table.Columns {
		if _, ok := parent.Position(column.Name); !ok {
			return pgerr.New(pgerr.DatatypeMismatch, `table "%s" contains column "%s" not found in parent "%s"`, table.Name, column.Name, parent.Name)
		}
	}
	for _, wanted := range parent.Columns {
		position, ok := table.Position(wanted.Name)
		if !ok {
			return pgerr.New(pgerr.DatatypeMismatch, `child table is missing column "%s"`, wanted.Name)
		}
		if err := checkInheritedColumn(table, &table.Columns[position], &wanted); err != nil {
			return err
		}
	}
	for _, c := range parent.Constraints {
		if c.Kind == schema.Check && constraintIndex(table, c.Name) < 0 {
			return pgerr.New(pgerr.DatatypeMismatch, `child table is missing constraint "%s"`, c.Name)
		}
	}
	return r.requireUnread(table, "ALTER TABLE")
}

func checkInheritedColumn(table *schema.Table, column, wanted *schema.Column) error {
	switch {
	case column.Type != wanted.Type:
		return pgerr.New(pgerr.DatatypeMismatch, `child table "%s" has different type for column "%s"`, table.Name, column.Name)
	case column.Collation != wanted.Collation:
		return pgerr.New(pgerr.CollationMismatch, `child table "%s" has different collation for column "%s"`, table.Name, column.Name)
	case column.Generated != wanted.Generated:
		return pgerr.New(pgerr.DatatypeMismatch, `column "%s" in child table must be a generated column if and only if the parent's is`, column.Name)
	case column.Generated && !sqlfront.SameExpr(column.Default, wanted.Default):
		return pgerr.Unsupported(`generating column "%s" otherwise in a partition than in its parent`, column.Name)
	case wanted.NotNull && !column.NotNull:
		return pgerr.New(pgerr.DatatypeMismatch, `column "%s" in child table must be marked NOT NULL`, column.Name)
	}
	return nil
}

// detachPartition is DETACH PARTITION. It moves the rows out of the root, into a table that has the root's options.
func (r *Runner) detachPartition(parent *schema.Table, cmd *pg_query.PartitionCmd) error {
	if parent.Tree == nil {
		return pgerr.New(pgerr.InvalidObjectDefinition, `table "%s" is not partitioned`, parent.Name)
	}
	table, err := r.lookupStored(sqlfront.RelationName(cmd.Name))
	if err != nil {
		return err
	}
	if table.PartitionOf == nil || table.PartitionOf.Parent != parent.OID {
		return pgerr.New(pgerr.UndefinedTable, `relation "%s" is not a partition of relation "%s"`, table.Name, parent.Name)
	}
	if err := r.Lock(table.OID, lock.AccessExclusive); err != nil {
		return err
	}
	if err := r.lockRoot(parent); err != nil {
		return err
	}
	within, table := r.stored(table.OID), table.Clone()
	table.Kind, table.PartitionOf, table.Salt, table.Options = schema.Managed, nil, within.Salt, within.Options
	table.Options.GroupBy, table.Options.SortBy = within.FieldsIn(table, within.Options.GroupBy), within.FieldsIn(table, within.Options.SortBy)
	table.Options.Iceberg = false // a table is published only by name
	table.Rewrites++
	for i := range table.Constraints {
		table.Constraints[i].Inherits = 0
	}
	for i := range table.Indexes {
		table.Indexes[i].Inherits = 0
	}
	r.Define(table)
	r.Truncate(table)
	if err := r.settleTrees(); err != nil {
		return err
	}
	r.Refresh()
	rows, err := r.Rows(within)
	if err != nil {
		return err
	}
	return r.moveRows(within, rows, r.stored(table.OID))
}

// emptyPartition deletes the rows of a confined table, whose root is locked.
func (r *Runner) emptyPartition(confined *schema.Table) error {
	r.Refresh()
	rows, err := r.Rows(confined)
	if err != nil {
		return err
	}
	return r.Modify.Changes.Delete(confined, rows.RowIDs())
}

// attachIndexes is ALTER INDEX ... ATTACH PARTITION, which a dump uses to say that one index stands for another.
func (r *Runner) attachIndexes(parentName, name schema.Name) error {
	parent, err := r.lookupIndex(parentName)
	if err != nil {
		return err
	}
	table, err := r.lookupIndex(name)
	if err != nil {
		return err
	}
	if table.PartitionOf == nil || table.PartitionOf.Parent != parent.OID {
		return pgerr.New(pgerr.ObjectNotInPrerequisiteState, `cannot attach index "%s" as a partition of index "%s"`, name.Name, parentName.Name).
			WithDetail(`It is not an index on any partition of table "%s".`, parent.Name)
	}
	named := func(t *schema.Table, name string) (*schema.Index, *schema.Constraint) {
		if i := slices.IndexFunc(t.Indexes, func(index schema.Index) bool { return index.Name == name }); i >= 0 {
			return &t.Indexes[i], nil
		}
		return nil, &t.Constraints[constraintIndex(t, name)]
	}
	index, key := named(table, name.Name)
	switch parentIndex, parentKey := named(parent, parentName.Name); {
	case index != nil && parentIndex != nil && sameIndex(*index, indexFor(table, parent, *parentIndex)):
		index.Inherits = parentIndex.OID
	case key != nil && parentKey != nil && sameConstraint(*key, constraintFor(table, parent, *parentKey)):
		key.Inherits = parentKey.OID
	default:
		return pgerr.New(pgerr.InvalidObjectDefinition, `cannot attach index "%s" as a partition of index "%s"`, name.Name, parentName.Name).
			WithDetail("The index definitions do not match.")
	}
	r.Define(table)
	return nil
}

// checkInheritance refuses an action of ALTER TABLE that would leave a partition and its parent at odds.
func (r *Runner) checkInheritance(table *schema.Table, cmd *pg_query.AlterTableCmd) error {
	reshapes := slices.Contains([]pg_query.AlterTableType{
		pg_query.AlterTableType_AT_AddColumn, pg_query.AlterTableType_AT_DropColumn, pg_query.AlterTableType_AT_AlterColumnType, pg_query.AlterTableType_AT_DropExpression,
	}, cmd.Subtype)
	kind := cmd.Def.GetConstraint().GetContype()
	position, isColumn := table.Position(cmd.Name)
	switch {
	case r.only && len(r.Catalog().Partitions(table.OID)) > 0 &&
		(reshapes || kind == pg_query.ConstrType_CONSTR_CHECK || cmd.Subtype == pg_query.AlterTableType_AT_DropConstraint || cmd.Subtype == pg_query.AlterTableType_AT_DropNotNull):
		return pgerr.New(pgerr.InvalidTableDefinition, "the change must be made to the partitions too").WithHint("Do not specify the ONLY keyword.")
	case cmd.Subtype == pg_query.AlterTableType_AT_AlterColumnType && isColumn && table.Tree != nil:
		if err := r.refusePartitionKey(table, position, "alter"); err != nil {
			return err
		}
	}
	if table.PartitionOf == nil {
		return nil
	}
	parent, constraint := r.Catalog().Relation(table.PartitionOf.Parent), constraintIndex(table, cmd.Name)
	switch {
	case cmd.Subtype == pg_query.AlterTableType_AT_AddColumn:
		return pgerr.New(pgerr.WrongObjectType, "cannot add column to a partition")
	case reshapes && isColumn && (cmd.Subtype != pg_query.AlterTableType_AT_DropExpression || table.Columns[position].Generated):
		return pgerr.New(pgerr.InvalidTableDefinition, `cannot change inherited column "%s"`, cmd.Name)
	case cmd.Subtype == pg_query.AlterTableType_AT_DropNotNull && isColumn:
		if above, _ := parent.Position(cmd.Name); parent.Columns[above].NotNull {
			return pgerr.New(pgerr.InvalidTableDefinition, `column "%s" is marked NOT NULL in parent table`, cmd.Name)
		}
	case cmd.Subtype == pg_query.AlterTableType_AT_DropConstraint && constraint >= 0 && table.Constraints[constraint].Inherits != 0:
		return pgerr.New(pgerr.InvalidTableDefinition, `cannot drop inherited constraint "%s" of relation "%s"`, cmd.Name, table.Name)
	case cmd.Subtype == pg_query.AlterTableType_AT_AlterConstraint:
		if c, _ := findConstraint(table, cmd.Def.GetConstraint().Conname); c != nil && c.Inherits != 0 {
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot alter inherited constraint "%s" of relation "%s"`, c.Name, table.Name)
		}
	}
	return nil
}

// refusePartitionKey refuses to drop or alter a column that a partitioning reads.
func (r *Runner) refusePartitionKey(table *schema.Table, position int, verb string) error {
	columns := table.NewColumns()
	for _, stored := range table.PartitionBy {
		key, err := r.Compiler.CompileExpr(stored, table, columns, types.Type{})
		if err != nil {
			return err
		}
		if expr.Used(key)[columns[position].ID] {
			return pgerr.New(pgerr.InvalidTableDefinition, `cannot %s column "%s" because it is part of the partition key of relation "%s"`,
				verb, columns[position].Name, table.Name)
		}
	}
	return nil
}
