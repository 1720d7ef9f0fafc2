package modify

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Validate tests the rows of a table, which is locked against writers, by the rules that it has and before had not.
func Validate(env *Env, before, table *schema.Table) error {
	stored, err := env.Storage.Rows(table)
	if err != nil || stored.Totals().Rows == 0 {
		return err
	}
	for position, column := range table.Columns {
		if old := before.FieldPosition(column.Field); column.NotNull && (old < 0 || !before.Columns[old].NotNull) {
			if err := validateNotNull(env, table, stored, position); err != nil {
				return err
			}
		}
	}
	for _, c := range table.Constraints {
		switch old := before.Constraint(c.OID); {
		case c.Rules.NotValid, old != nil && !old.Rules.NotValid:
		case c.Kind == schema.ForeignKey:
			err = ValidateReference(env, env.referenceOf(table, c).Reference)
		case c.Kind == schema.Check:
			err = validateCheck(env, table, stored, c)
		case c.IsKey():
			err = validateKey(env, table, stored, c)
		}
		if err != nil {
			return err
		}
	}
	if slices.Equal(before.Options.GroupBy, table.Options.GroupBy) {
		return nil
	}
	return checkGroups(env, table, slices.Collect(stored.Partitions()))
}

// ValidateReference tests all rows by a foreign key. Its child is locked against writers, and so against those who remove parents.
func ValidateReference(env *Env, key snapshot.Reference) error {
	children, err := env.Storage.Rows(key.Child)
	if err != nil || children.Totals().Rows == 0 {
		return err
	}
	parents, err := env.Storage.Rows(key.Parent)
	if err != nil {
		return err
	}
	r := reference{env, key}
	_, err = r.findParents(r.needsOf(children), parents, r.notPresent)
	return err
}

// refuseAny returns failure if the scan gives a row.
func refuseAny(env *Env, node *plan.Scan, stored *snapshot.Table, failure error) error {
	node.FilterOnly = len(node.Columns)
	return env.each(node, stored, func(*vector.Batch) error { return failure })
}

func validateNotNull(env *Env, table *schema.Table, stored *snapshot.Table, position int) error {
	node := rows.NewScan(table, position)
	node.Filters = []*expr.Expr{expr.IsNull(node.Columns[0].Ref())}
	failure := violation(table, "", pgerr.NotNullViolation, `column "%s" of relation "%s" contains null values`, node.Columns[0].Name, table.Name)
	failure.Column = node.Columns[0].Name
	return refuseAny(env, node, stored, failure)
}

func validateCheck(env *Env, table *schema.Table, stored *snapshot.Table, check schema.Constraint) error {
	node := rows.NewScan(table, table.Positions(check.Fields)...)
	condition, err := env.Compiler.CompileExpr(check.Expr, table, node.Columns, types.Bool)
	if err != nil {
		return err
	}
	node.Filters = []*expr.Expr{expr.Not(condition)}
	return refuseAny(env, node, stored,
		violation(table, check.Name, pgerr.CheckViolation, `check constraint "%s" of relation "%s" is violated by some row`, check.Name, table.Name))
}

func validateKey(env *Env, table *schema.Table, stored *snapshot.Table, key schema.Constraint) error {
	k, err := newKeyScanner(env, table, key)
	if err != nil {
		return err
	}
	found, err := k.anyDuplicate(stored, nil, stored)
	if err != nil || found.ids == nil {
		return err
	}
	return violation(table, key.Name, pgerr.UniqueViolation, `could not create unique index "%s"`, key.Name).
		WithDetail("Key %s is duplicated.", found.shown)
}
