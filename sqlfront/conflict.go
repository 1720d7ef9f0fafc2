package sqlfront

import (
	"context"
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func (s *scope) onConflict(node *plan.Modify, clause *pg.OnConflictClause, t *target) {
	updates := clause.Action == pg.OnConflictAction_ONCONFLICT_UPDATE
	if updates && clause.Infer == nil {
		s.report(clause.Location, pgerr.New(pgerr.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name)."))
	}
	conflict := &plan.OnConflict{Existing: t.table.NewColumns(), Excluded: t.table.NewColumns()}
	s.items, node.OnConflict = []*item{s.named(t, s.show(t, tableItem(t.table, conflict.Existing), true))}, conflict
	conflict.Arbiters = s.arbiters(clause.Infer, t.table, conflict.Existing)
	if slices.ContainsFunc(conflict.Arbiters, func(key schema.Constraint) bool { return key.Rules.Deferrable }) {
		s.fail(nowhere, pgerr.ObjectNotInPrerequisiteState, "ON CONFLICT does not support deferrable unique constraints/exclusion constraints as arbiters")
	}
	if clause.Infer != nil {
		for _, key := range conflict.Arbiters {
			for own, column := range t.relation.Columns {
				if t.position(own) >= 0 && t.table.HasAny(key.Fields, []int{t.position(own)}) {
					t.fields[plan.Reads] = append(t.fields[plan.Reads], column.Field)
				}
			}
		}
		s.accessTarget(t, plan.Reads)
	}
	if !updates {
		return
	}
	s.accessTarget(t, plan.Updates)
	proposed := s.show(t, tableItem(t.table, conflict.Excluded), true)
	s.items = append(s.items, s.add(nil, &item{name: "excluded", columns: proposed.columns}, nil).items...)
	t.shown = append(t.shown, proposed.columns...)
	set := assignments{row: expr.Refs(conflict.Existing), inline: true}
	s.setList(t, clause.TargetList, &set)
	conflict.Set, node.Assigned = set.row, t.table.WithGenerated(set.positions)
	node.Former = t.table.FormerPositions(node.Assigned, false)
	if clause.WhereClause != nil {
		conflict.Where = expr.And(s.conditions(whereClause, "WHERE", clause.WhereClause)...)
	}
}

// arbiters returns the keys that ON CONFLICT names, or all of them if it names none. row has the columns that its names find.
func (s *scope) arbiters(infer *pg.InferClause, table *schema.Table, row []expr.Column) []schema.Constraint {
	keys := slices.DeleteFunc(slices.Clone(table.Constraints), func(c schema.Constraint) bool { return !c.IsKey() })
	if infer == nil {
		return keys
	}
	if infer.Conname != "" {
		switch i := slices.IndexFunc(table.Constraints, func(c schema.Constraint) bool { return c.Name == infer.Conname && c.Kind != schema.ComputedKey }); {
		case i < 0:
			s.fail(nowhere, pgerr.UndefinedObject, "constraint %q for table %q does not exist", infer.Conname, table.Name)
		case !table.Constraints[i].IsKey():
			s.fail(nowhere, pgerr.WrongObjectType, "constraint in ON CONFLICT clause has no associated index")
		default:
			return table.Constraints[i : i+1]
		}
		return nil
	}
	parts := mapped(infer.IndexElems, func(node *pg.Node) *expr.Expr {
		return s.normalized(s.inferredPart(node.GetIndexElem(), infer.Location))
	})
	given := s.normalized(expr.And(s.conditions(PredicateClause, "WHERE", infer.WhereClause)...)).Conjuncts()
	within := func(some, all []*expr.Expr) bool {
		return !slices.ContainsFunc(some, func(e *expr.Expr) bool { return expr.Index(all, e) < 0 })
	}
	keys = slices.DeleteFunc(keys, func(key schema.Constraint) bool {
		own := mapped(key.Keys, func(stored schema.StoredExpr) *expr.Expr {
			return s.normalized(s.storedExpr(stored, table, row, types.Type{}))
		})
		if key.IsPlainKey() {
			own = mapped(table.Positions(key.Fields), func(position int) *expr.Expr { return row[position].Ref() })
		}
		return !within(own, parts) || !within(parts, own) ||
			!key.Expr.IsZero() && !expr.Implies(given, s.normalized(s.storedExpr(key.Expr, table, row, types.Bool)))
	})
	if len(keys) == 0 {
		s.fail(nowhere, pgerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	return keys
}

// normalized returns an expression in the form that its other spellings have, such as that of a dump.
func (s *scope) normalized(e *expr.Expr) *expr.Expr {
	if s.failed() || e.Op == expr.OpColumn || e.Volatility() != function.Immutable || e.Has(expr.OpParam) {
		return e
	}
	e, _ = expr.Simplify(&expr.Env{Env: &function.Env{Context: context.Background()}}, e) // what fails stays as it is
	return e.Rewrite(func(part *expr.Expr) *expr.Expr {
		if bare := part.Unwrap(); part.Type.Bytewise() && bare.Type.Bytewise() {
			if bare.Op == expr.OpConst {
				return expr.Const(types.Text, bare.Value)
			}
			return bare
		}
		return part
	})
}

// inferredPart binds an element of a conflict target.
func (s *scope) inferredPart(element *pg.IndexElem, at int32) *expr.Expr {
	switch {
	case element.Ordering != pg.SortByDir_SORTBY_DEFAULT:
		s.fail(at, pgerr.InvalidColumnReference, "ASC/DESC is not allowed in ON CONFLICT clause")
	case element.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_DEFAULT:
		s.fail(at, pgerr.InvalidColumnReference, "NULLS FIRST/LAST is not allowed in ON CONFLICT clause")
	}
	node := element.Expr
	if node == nil {
		node = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(element.Name)}, at)
	}
	// No collation or operator class changes which values are equal, so any key will serve them.
	return s.exprIn(IndexClause, node).Expr
}
