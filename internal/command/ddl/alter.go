package ddl

import (
	"regexp"
	"slices"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/sqlfront"
)

// alteration is one ALTER TABLE. Its actions change only the definition. The rows follow at the end, in one pass, so every
// USING sees them as they were and only the final constraints are tested.
type alteration struct {
	*Runner
	// old reads the table as it was before the statement.
	old *plan.Scan
	// computed has the new values, over old's columns, of the columns that make a rewrite necessary.
	computed map[schema.FieldID]*expr.Expr
	steps    [passCount][]step
}

// A step takes an action on the table as the steps before have left it.
type step func(*schema.Table) error

// A pass is a kind of action. As in PostgreSQL they run in this order, and within one in the order written.
type pass int

const (
	dropPass pass = iota
	typePass
	columnPass
	attributePass
	keyPass
	defaultPass
	constraintPass
	otherPass
	passCount
)

func passOf(cmd *pg_query.AlterTableCmd) pass {
	switch cmd.Subtype {
	case pg_query.AlterTableType_AT_DropColumn, pg_query.AlterTableType_AT_DropConstraint,
		pg_query.AlterTableType_AT_DropNotNull, pg_query.AlterTableType_AT_DropIdentity, pg_query.AlterTableType_AT_DropExpression:
		return dropPass
	case pg_query.AlterTableType_AT_AlterColumnType:
		return typePass
	case pg_query.AlterTableType_AT_AddColumn:
		return columnPass
	case pg_query.AlterTableType_AT_SetNotNull:
		return attributePass
	case pg_query.AlterTableType_AT_ColumnDefault:
		if cmd.Def == nil {
			return dropPass
		}
		return defaultPass
	case pg_query.AlterTableType_AT_AddIdentity:
		return defaultPass
	case pg_query.AlterTableType_AT_AddConstraint:
		return attributePass // it only takes its place in a later pass, behind the constraints of new columns
	}
	return otherPass
}

// AlterTable is ALTER TABLE, and its forms for other relations.
func (r *Runner) AlterTable(stmt *pg_query.AlterTableStmt) error {
	first := stmt.Cmds[0].GetAlterTableCmd()
	if first.Subtype == pg_query.AlterTableType_AT_AttachPartition && stmt.Objtype == pg_query.ObjectType_OBJECT_INDEX {
		return r.attachIndexes(sqlfront.RelationName(stmt.Relation), sqlfront.RelationName(first.Def.GetPartitionCmd().Name))
	}
	table, err := r.lookupAltered(stmt.Relation, stmt.Objtype)
	if err != nil {
		return r.SkipIf(stmt.MissingOk, err, pgerr.UndefinedTable)
	}
	if err := r.requireUnread(table, "ALTER TABLE"); err != nil {
		return err
	}
	switch first.Subtype {
	case pg_query.AlterTableType_AT_AttachPartition:
		return r.attachPartition(table, first.Def.GetPartitionCmd())
	case pg_query.AlterTableType_AT_DetachPartition:
		return r.detachPartition(table, first.Def.GetPartitionCmd())
	}
	r.only = !stmt.Relation.Inh
	a := &alteration{Runner: r, old: plan.NewScan(table), computed: map[schema.FieldID]*expr.Expr{}}
	for _, node := range stmt.Cmds {
		cmd := node.GetAlterTableCmd()
		a.schedule(passOf(cmd), func(table *schema.Table) error { return a.take(table, cmd) })
	}
	for pass := range passCount {
		for _, step := range a.steps[pass] {
			if err := step(r.Catalog().Relation(table.OID)); err != nil {
				return err
			}
		}
	}
	if table.Kind == schema.Foreign {
		return r.followColumns(table, r.Catalog().Relation(table.OID))
	}
	if !table.IsWritten() {
		return nil
	}
	return a.finish(r.Catalog().Relation(table.OID))
}

// schedule adds a step to a pass that has not begun.
func (a *alteration) schedule(when pass, s step) { a.steps[when] = append(a.steps[when], s) }

func (a *alteration) scheduleConstraints(constraints ...*pg_query.Constraint) {
	for _, c := range constraints {
		when := constraintPass
		if c.Contype == pg_query.ConstrType_CONSTR_PRIMARY || c.Contype == pg_query.ConstrType_CONSTR_UNIQUE {
			when = keyPass
		}
		a.schedule(when, func(table *schema.Table) error {
			return a.redefine(table, func(t *schema.Table) error { return a.addConstraints(t, []*pg_query.Constraint{c}) })
		})
	}
}

func (a *alteration) take(table *schema.Table, cmd *pg_query.AlterTableCmd) error {
	switch {
	case cmd.Subtype == pg_query.AlterTableType_AT_ChangeOwner:
		return a.Roles().SetOwner(table, cmd.Newowner)
	case table.Kind == schema.View:
		return a.alterView(table, cmd)
	case table.Kind == schema.Composite:
		return a.alterComposite(table, cmd)
	case table.Kind == schema.Foreign:
		return a.alterForeign(table, cmd)
	case !table.IsWritten(), table.View != nil && !slices.Contains(layoutActions, cmd.Subtype):
		return define.RequireKind(table, schema.Managed)
	}
	if err := a.checkInheritance(table, cmd); err != nil {
		return err
	}
	return a.alter(table, cmd)
}

// finish brings the rows in line with the final definition.
func (a *alteration) finish(table *schema.Table) error {
	if len(a.computed) == 0 {
		return a.conform(a.old.Table, table)
	}
	values := make([]*expr.Expr, len(table.Columns))
	for i, column := range table.Columns {
		switch position := a.old.Table.FieldPosition(column.Field); {
		case a.computed[column.Field] != nil:
			values[i] = a.computed[column.Field]
		case position >= 0:
			values[i] = expr.Relabel(a.old.Columns[position].Ref(), column.Type)
		case column.Missing != nil:
			values[i] = expr.Const(column.Type, *column.Missing)
		default:
			values[i] = expr.Null(column.Type)
		}
	}
	table = table.Clone()
	if err := a.rewrite(a.old, table, values); err != nil {
		return err
	}
	return a.revalidate(a.Catalog().Relation(table.OID))
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

func actionName(cmd *pg_query.AlterTableCmd) string {
	return "ALTER TABLE ... " + strings.ToUpper(wordStart.ReplaceAllString(strings.TrimPrefix(cmd.Subtype.String(), "AT_"), " $0"))
}

func (a *alteration) alter(table *schema.Table, cmd *pg_query.AlterTableCmd) error {
	switch cmd.Subtype {
	case pg_query.AlterTableType_AT_AddColumn:
		return a.SkipIf(cmd.MissingOk, a.alterAddColumn(table, cmd.Def.GetColumnDef()), pgerr.DuplicateColumn)
	case pg_query.AlterTableType_AT_DropColumn:
		return a.SkipIf(cmd.MissingOk, a.dropColumn(table, cmd.Name, sqlfront.Cascades(cmd.Behavior)), pgerr.UndefinedColumn)
	case pg_query.AlterTableType_AT_AlterColumnType:
		return a.alterColumnType(table, cmd.Name, cmd.Def.GetColumnDef())
	case pg_query.AlterTableType_AT_AddConstraint:
		a.scheduleConstraints(cmd.Def.GetConstraint())
		return nil
	case pg_query.AlterTableType_AT_DropConstraint:
		return a.SkipIf(cmd.MissingOk, a.dropConstraint(table, cmd.Name, sqlfront.Cascades(cmd.Behavior)), pgerr.UndefinedObject)
	case pg_query.AlterTableType_AT_AlterConstraint:
		return a.redefine(table, func(t *schema.Table) error { return alterConstraint(t, cmd.Def.GetConstraint()) })
	case pg_query.AlterTableType_AT_ValidateConstraint:
		return a.redefine(table, func(t *schema.Table) error { return validateConstraint(t, cmd.Name) })
	case pg_query.AlterTableType_AT_EnableTrigAll, pg_query.AlterTableType_AT_DisableTrigAll:
		return a.redefine(table, func(t *schema.Table) error {
			return a.switchTriggers(t, cmd.Subtype == pg_query.AlterTableType_AT_DisableTrigAll)
		})
	case pg_query.AlterTableType_AT_SetRelOptions, pg_query.AlterTableType_AT_ResetRelOptions:
		reset := cmd.Subtype == pg_query.AlterTableType_AT_ResetRelOptions
		return a.redefine(table, func(t *schema.Table) error { return setTableOptions(t, cmd.Def.GetList().GetItems(), reset) })
	case pg_query.AlterTableType_AT_SetLogged, pg_query.AlterTableType_AT_SetUnLogged:
		return nil // every table is durable
	case pg_query.AlterTableType_AT_ClusterOn, pg_query.AlterTableType_AT_DropCluster, pg_query.AlterTableType_AT_ReplicaIdentity,
		pg_query.AlterTableType_AT_EnableTrigUser, pg_query.AlterTableType_AT_DisableTrigUser:
		return nil // dumps have these, which govern CLUSTER, replication and triggers
	case pg_query.AlterTableType_AT_SetStatistics, pg_query.AlterTableType_AT_SetStorage, pg_query.AlterTableType_AT_SetCompression:
		_, err := table.ColumnPosition(cmd.Name)
		return err // these tune PostgreSQL's own storage and planner
	}
	action := columnActions[cmd.Subtype]
	if action == nil {
		return pgerr.Unsupported("%s", actionName(cmd))
	}
	position, err := table.ColumnPosition(cmd.Name)
	if err != nil {
		return err
	}
	return a.redefine(table, func(t *schema.Table) error { return action(a.Runner, t, &t.Columns[position], cmd) })
}

// redefine defines what edit makes of a copy of a locked table.
func (r *Runner) redefine(table *schema.Table, edit func(*schema.Table) error) error {
	changed := table.Clone()
	if err := edit(changed); err != nil {
		return err
	}
	r.Define(changed)
	return nil
}
