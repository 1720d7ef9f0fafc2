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
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sqlfront"
)

// AlterTable takes the actions in order, each on the table as the one before left it.
func (r *Runner) AlterTable(stmt *pg_query.AlterTableStmt) error {
	table, err := r.lookupAltered(stmt.Relation, stmt.Objtype)
	if err != nil {
		return r.SkipIf(stmt.MissingOk, err, pgerr.UndefinedTable)
	}
	for _, node := range stmt.Cmds {
		cmd := node.GetAlterTableCmd()
		if cmd.Subtype == pg_query.AlterTableType_AT_ChangeOwner {
			err = r.Roles().SetOwner(r.Catalog().Relation(table.OID), cmd.Newowner)
		} else if table.Kind == schema.View {
			err = r.alterView(r.Catalog().Relation(table.OID), cmd)
		} else if table.Kind == schema.Foreign {
			err = r.alterForeign(r.Catalog().Relation(table.OID), cmd)
		} else if err = define.RequireKind(table, schema.Managed); err == nil {
			err = r.alter(r.Catalog().Relation(table.OID), cmd)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var wordStart = regexp.MustCompile(`\B[A-Z]`)

func actionName(cmd *pg_query.AlterTableCmd) string {
	return "ALTER TABLE ... " + strings.ToUpper(wordStart.ReplaceAllString(strings.TrimPrefix(cmd.Subtype.String(), "AT_"), " $0"))
}

func (r *Runner) alter(table *schema.Table, cmd *pg_query.AlterTableCmd) error {
	switch cmd.Subtype {
	case pg_query.AlterTableType_AT_AddColumn:
		return r.SkipIf(cmd.MissingOk, r.alterAddColumn(table, cmd.Def.GetColumnDef()), pgerr.DuplicateColumn)
	case pg_query.AlterTableType_AT_DropColumn:
		return r.SkipIf(cmd.MissingOk, r.dropColumn(table, cmd.Name, sqlfront.Cascades(cmd.Behavior)), pgerr.UndefinedColumn)
	case pg_query.AlterTableType_AT_AlterColumnType:
		return r.alterColumnType(table, cmd.Name, cmd.Def.GetColumnDef())
	case pg_query.AlterTableType_AT_AddConstraint:
		return r.change(table, func(t *schema.Table) error {
			return r.addConstraints(t, []*pg_query.Constraint{cmd.Def.GetConstraint()})
		})
	case pg_query.AlterTableType_AT_DropConstraint:
		return r.SkipIf(cmd.MissingOk, r.dropConstraint(table, cmd.Name, sqlfront.Cascades(cmd.Behavior)), pgerr.UndefinedObject)
	case pg_query.AlterTableType_AT_SetRelOptions, pg_query.AlterTableType_AT_ResetRelOptions:
		reset := cmd.Subtype == pg_query.AlterTableType_AT_ResetRelOptions
		return r.change(table, func(t *schema.Table) error { return setTableOptions(t, cmd.Def.GetList().GetItems(), reset) })
	case pg_query.AlterTableType_AT_SetLogged, pg_query.AlterTableType_AT_SetUnLogged:
		return nil // every table is durable
	case pg_query.AlterTableType_AT_ClusterOn, pg_query.AlterTableType_AT_DropCluster, pg_query.AlterTableType_AT_ReplicaIdentity,
		pg_query.AlterTableType_AT_EnableTrigAll, pg_query.AlterTableType_AT_DisableTrigAll,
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
	return r.change(table, func(t *schema.Table) error { return action(r, t, &t.Columns[position], cmd) })
}

// change defines what edit makes of a copy of a locked table, and tests its rows by any new rule.
func (r *Runner) change(table *schema.Table, edit func(*schema.Table) error) error {
	changed := table.Clone()
	if err := edit(changed); err != nil {
		return err
	}
	r.Define(changed)
	r.Refresh()
	if err := r.buildNewIndexes(table, changed); err != nil {
		return err
	}
	return modify.Validate(r.Modify, table, changed)
}

func (r *Runner) dropConstraint(table *schema.Table, name string, cascade bool) error {
	if _, err := findConstraint(table, name); err != nil {
		return err
	}
	changed := table.Clone()
	changed.Constraints = slices.DeleteFunc(changed.Constraints, func(c schema.Constraint) bool { return c.Name == name })
	r.Define(changed)
	return r.dropWithDependents("constraint "+name+" on "+r.describe(table), []types.OID{table.OID}, nil, cascade)
}

// rewrite defines changed in place of a locked table, and writes all rows anew under its rules.
// values has the value of each new column over the scan's, which are the old ones.
func (r *Runner) rewrite(old *plan.Scan, changed *schema.Table, values []*expr.Expr) error {
	r.Refresh()
	rows, err := r.Rows(old.Table)
	if err != nil {
		return err
	}
	changed.Rewrites++
	for i := range changed.Columns {
		changed.Columns[i].Missing = nil
	}
	r.Define(changed)
	r.Truncate(changed)

	program, err := expr.Compile(r.Env, values, old.Columns)
	if err != nil {
		return err
	}
	sink, err := modify.NewSink(r.Modify, &plan.Modify{Kind: plan.Insert, Table: changed}, r.Env)
	if err != nil {
		return err
	}
	writer, err := sink.NewWriter()
	morsel := 0
	if err == nil {
		err = r.Each(old, rows, func(batch *vector.Batch) error {
			converted, err := program.Eval(batch)
			if err == nil {
				_, err = writer.Write(morsel, converted)
			}
			if morsel++; err != nil {
				return err
			}
			return writer.EndMorsel(morsel - 1)
		})
	}
	if err != nil {
		sink.Abort()
		return err
	}
	_, err = sink.Finish()
	return err
}
