package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
)

func (s *scope) onConflict(stmt *pg.InsertStmt, table *schema.Table) *plan.OnConflict {
	clause := stmt.OnConflictClause
	updates := clause.Action == pg.OnConflictAction_ONCONFLICT_UPDATE
	if updates && clause.Infer == nil {
		s.report(clause.Location, pgerr.New(pgerr.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name)."))
	}
	conflict := &plan.OnConflict{Existing: table.NewColumns(), Excluded: table.NewColumns()}
	existing := s.targetItem(stmt.Relation, table, conflict.Existing)
	s.items = []*item{existing}
	conflict.Arbiters = s.arbiters(clause.Infer, table)
	if clause.Infer != nil {
		s.access(table, plan.Reads)
	}
	if !updates {
		return conflict
	}
	s.access(table, plan.Updates)
	s.items = append(s.items, s.add(nil, &item{name: "excluded", columns: tableColumns(table, conflict.Excluded)}, nil).items...)
	set := assignments{row: expr.Refs(conflict.Existing), inline: true}
	s.setList(table, clause.TargetList, &set)
	conflict.Set = set.row
	if clause.WhereClause != nil {
		conflict.Where = expr.And(s.conditions(whereClause, "WHERE", clause.WhereClause)...)
	}
	return conflict
}

// arbiters returns the keys that ON CONFLICT names, or all of them if it names none.
func (s *scope) arbiters(infer *pg.InferClause, table *schema.Table) []schema.Constraint {
	keys := slices.DeleteFunc(slices.Clone(table.Constraints), func(c schema.Constraint) bool { return !c.IsKey() })
	if infer == nil {
		return keys
	}
	if infer.Conname != "" {
		switch i := slices.IndexFunc(table.Constraints, func(c schema.Constraint) bool { return c.Name == infer.Conname }); {
		case i < 0:
			s.fail(nowhere, pgerr.UndefinedObject, "constraint %q for table %q does not exist", infer.Conname, table.Name)
		case !table.Constraints[i].IsKey():
			s.fail(nowhere, pgerr.WrongObjectType, "constraint in ON CONFLICT clause has no associated index")
		default:
			return table.Constraints[i : i+1]
		}
		return nil
	}
	fields := mapped(infer.IndexElems, func(node *pg.Node) schema.FieldID { return s.inferredField(node.GetIndexElem(), infer.Location) })
	// A key covers every row, so it serves whatever the predicate says.
	s.conditions(IndexClause, "WHERE", infer.WhereClause)
	sorted := func(fields []schema.FieldID) []schema.FieldID {
		return slices.Compact(slices.Sorted(slices.Values(fields)))
	}
	keys = slices.DeleteFunc(keys, func(key schema.Constraint) bool { return !slices.Equal(sorted(key.Fields), sorted(fields)) })
	if len(keys) == 0 {
		s.fail(nowhere, pgerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	return keys
}

// inferredField returns the column that an element of a conflict target names, or 0 for any other expression.
func (s *scope) inferredField(element *pg.IndexElem, at int32) schema.FieldID {
	switch {
	case element.Ordering != pg.SortByDir_SORTBY_DEFAULT:
		s.fail(at, pgerr.InvalidColumnReference, "ASC/DESC is not allowed in ON CONFLICT clause")
	case element.NullsOrdering != pg.SortByNulls_SORTBY_NULLS_DEFAULT:
		s.fail(at, pgerr.InvalidColumnReference, "NULLS FIRST/LAST is not allowed in ON CONFLICT clause")
	case len(element.Collation)+len(element.Opclass) > 0:
		s.refuse(at, "a collation or operator class in ON CONFLICT")
	}
	node := element.Expr
	if node == nil {
		node = pg.MakeColumnRefNode([]*pg.Node{pg.MakeStrNode(element.Name)}, at)
	}
	return s.exprIn(IndexClause, node).origin.field
}
