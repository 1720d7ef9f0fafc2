package ddl

import (
	"cmp"
	"iter"
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// Stored text is bound anew each time that it is used. These refuse a change of columns after which it would fail, or mean something else.

// followColumnsOf does what a statement's change to the columns of a relation asks of its own rules and of other definitions.
func (r *Runner) followColumnsOf(before, table *schema.Table) error {
	if err := r.requireRulesBind(before, table); err != nil {
		return err
	}
	if slices.EqualFunc(before.Columns, table.Columns, func(a, b schema.Column) bool { return a.Name == b.Name && a.Type.OID() == b.Type.OID() }) {
		return nil
	}
	return r.requireFieldsKept(table)
}

// requireRulesBind refuses new types for columns if a check, an index or the partitioning could not have been made over those.
func (r *Runner) requireRulesBind(before, table *schema.Table) (err error) {
	var retyped []int
	for position, column := range table.Columns {
		if old := before.FieldPosition(column.Field); old >= 0 && !before.Columns[old].Type.Is(column.Type) {
			retyped = append(retyped, position)
		}
	}
	if retyped == nil {
		return nil
	}
	try := func(clause sqlfront.Clause, as types.Type, exprs ...schema.StoredExpr) {
		for _, stored := range exprs {
			var compiled *expr.Expr
			if err != nil || stored.IsZero() {
				continue
			}
			if compiled, err = r.Compiler.CompileExpr(stored, table, table.NewColumns(), as); err == nil {
				err = checkVolatility(compiled, clause)
			}
		}
	}
	indexes := slices.Clone(table.Indexes)
	for _, c := range table.Constraints {
		if c.Kind == schema.Check && table.HasAny(c.Fields, retyped) {
			try(sqlfront.CheckClause, types.Bool, c.Expr)
		} else if c.Kind == schema.ComputedKey {
			indexes = append(indexes, c.Index())
		}
	}
	for _, index := range indexes {
		if table.HasAny(index.Fields, retyped) {
			try(sqlfront.IndexClause, types.Type{}, index.Keys...)
			try(sqlfront.PredicateClause, types.Bool, index.Where)
		}
	}
	try(sqlfront.PartitionClause, types.Type{}, table.PartitionBy...)
	return err
}

// brokenBy gives the other definitions whose text does not bind with the present fields of a relation or a composite, and why.
// Such text names the row type, or calls a function that takes or returns it.
func (r *Runner) brokenBy(table *schema.Table) iter.Seq2[schema.Member, error] {
	sources := []types.OID{table.OID}
	for _, holder := range r.holdersOf(table.OID) {
		if holder.Class() == schema.FunctionClass {
			sources = append(sources, holder.ID())
		}
	}
	return func(yield func(schema.Member, error) bool) {
		for _, used := range sources {
			for dependent := range r.Catalog().AllDependents(used) {
				if err := r.rebind(dependent, used); err != nil && dependent.ID() != table.OID && !yield(dependent, err) {
					return
				}
			}
		}
	}
}

func (r *Runner) requireFieldsKept(table *schema.Table) error {
	for dependent, err := range r.brokenBy(table) {
		return pgerr.New(pgerr.DependentObjectsStillExist, "cannot alter %s because %s depends on its fields", r.describe(table), r.describe(dependent)).
			WithDetail("It would fail with: %s.", pgerr.From(err).Message)
	}
	return nil
}

// dropUsersOfField follows the removal of a field, by dropping the views and functions that read it through the row type.
func (r *Runner) dropUsersOfField(what string, table *schema.Table, cascade bool) error {
	if err := r.spreadType(table.OID); err != nil {
		return err
	}
	var doomed []schema.Member
	for dependent := range r.brokenBy(table) {
		if !schema.QueryOf(dependent).IsZero() {
			doomed = append(doomed, dependent)
		}
	}
	if err := r.dropWithDependents(what, nil, doomed, cascade); err != nil {
		return err
	}
	return r.requireFieldsKept(table)
}

// requireFieldUnused refuses to retype a field that a view or a check reads through the row type. Its text might still bind,
// but to other operators, so the test is whether it would bind without the field.
func (r *Runner) requireFieldUnused(table *schema.Table, position int) error {
	without := table.Clone()
	without.Columns = slices.Delete(without.Columns, position, position+1)
	r.Define(without)
	if err := cmp.Or(r.spreadType(table.OID), r.requireFieldsKept(table)); err != nil {
		return err
	}
	r.Define(table)
	return r.spreadType(table.OID)
}

// rebind binds those of a member's expressions that use an object.
func (r *Runner) rebind(member schema.Member, used types.OID) (err error) {
	try := func(over *schema.Table, as types.Type, exprs ...schema.StoredExpr) {
		for _, stored := range exprs {
			if err == nil && slices.Contains(stored.Uses, used) {
				_, err = r.Compiler.CompileExpr(stored, over, over.NewColumns(), as)
			}
		}
	}
	switch member := member.(type) {
	case *schema.Routine:
		if member.Standard && slices.Contains(member.Body.Uses, used) {
			err = r.Binder.CheckBody(member)
		}
	case *schema.Type:
		try(member.Subject(), member.Over, member.Default)
		for _, check := range member.Checks {
			try(member.Subject(), types.Bool, check.Expr)
		}
	case *schema.Table:
		if member.View != nil && slices.Contains(member.View.Query.Uses, used) {
			_, err = r.Binder.SettleView(member)
		}
		for _, column := range member.Columns {
			try(member, column.Type, column.Default)
		}
		for _, c := range member.Constraints {
			try(member, types.Type{}, c.Expr)
		}
		for _, index := range member.Indexes {
			try(member, types.Type{}, append(slices.Clone(index.Keys), index.Where)...)
		}
		try(member, types.Type{}, member.PartitionBy...)
	}
	return err
}
