package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// mergeClause is a bound WHEN clause.
type mergeClause struct {
	// applies is true of the joined rows that it takes, unless an earlier one does.
	applies *expr.Expr
	// acts is false for DO NOTHING.
	acts   bool
	action plan.ModifyKind
	// row has the value to store in each column, unless it deletes.
	row []*expr.Expr
}

// merge joins the source with the target, finds for each pair the clause that applies, and computes that clause's row.
func (s *scope) merge(stmt *pg.MergeStmt) relation {
	if stmt.WithClause.GetRecursive() {
		s.fail(nowhere, pgerr.SyntaxError, "WITH RECURSIVE is not supported for MERGE statement")
	}
	ctes := s.with(stmt.WithClause)
	whens := mapped(stmt.MergeWhenClauses, (*pg.Node).GetMergeWhenClause)
	s.checkReachable(whens)
	t := s.mergeTarget(stmt.Relation)
	if t == nil {
		return noRelation()
	}
	old := s.oldRows(t)
	s.leftSides = []*leftSide{{items: old.items, forbidden: true}}
	given := s.fromItem(stmt.SourceRelation)
	if s.leftSides = nil; len(given.items) > 0 && given.items[len(given.items)-1].name == old.items[0].name {
		s.report(nowhere, pgerr.New(pgerr.DuplicateAlias, "name %q specified more than once", old.items[0].name).
			WithDetail("The name is used both as MERGE target table and data source."))
	}
	both := slices.Concat(old.items, given.items)
	s.items = both
	join := &plan.Join{Left: given.node, Right: old.node, Conditions: s.conditions(joinClause, "JOIN/ON", stmt.JoinCondition)}

	change := &plan.Modify{Kind: plan.Merge, Table: t.table, Counted: true}
	clauses := mapped(whens, func(when *pg.MergeWhenClause) mergeClause {
		if s.items = both; !when.Matched {
			s.items = given.items
		}
		if when.CommandType == pg.CmdType_CMD_INSERT {
			join.Kind = plan.LeftJoin
		}
		return s.mergeClause(when, old, change)
	})
	s.noteReads(t, old.items[0])
	if s.addMarkers(); s.failed() {
		return noRelation()
	}
	change.Assigned = t.table.WithGenerated(change.Assigned)
	s.feedMerge(change, join, old, clauses)
	return ctes.wrap(relation{node: change})
}

func (s *scope) checkReachable(whens []*pg.MergeWhenClause) {
	exhausted := map[bool]bool{}
	for _, when := range whens {
		if exhausted[when.Matched] {
			s.fail(nowhere, pgerr.SyntaxError, "unreachable WHEN clause specified after unconditional WHEN clause")
		}
		exhausted[when.Matched] = when.Condition == nil
	}
}

func (s *scope) mergeTarget(n *pg.RangeVar) *target {
	table := s.lookup(n)
	if table == nil {
		return nil
	}
	if table.ShownKind() != schema.Managed {
		s.report(nowhere, pgerr.New(pgerr.FeatureNotSupported, "cannot execute MERGE on relation %q", table.Name).
			WithDetail("This operation is not supported for %ss.", table.ShownKind()))
		return nil
	}
	t := newTarget(table)
	t.name, t.table = n, s.storageOf(n, table)
	return t
}

// mergeClause binds a WHEN clause, and notes in change the columns that it updates.
func (s *scope) mergeClause(when *pg.MergeWhenClause, old oldRows, change *plan.Modify) mergeClause {
	side := expr.IsNull(old.rowID.Ref())
	if when.Matched {
		side = expr.Not(side)
	}
	c := mergeClause{applies: side, acts: true}
	if when.Condition != nil {
		c.applies = expr.Case(types.Bool, side, expr.And(s.conditions(mergeWhenClause, "WHEN", when.Condition)...), expr.False)
	}
	switch when.CommandType {
	case pg.CmdType_CMD_INSERT:
		s.accessTarget(old.target, plan.Inserts)
		c.action, c.row = plan.Insert, s.mergedRow(when, old.target)
	case pg.CmdType_CMD_UPDATE:
		s.accessTarget(old.target, plan.Updates)
		set := assignments{row: expr.Refs(old.row), inline: true}
		s.setList(old.target, when.TargetList, &set)
		c.action, c.row, change.Assigned = plan.Update, set.row, append(change.Assigned, set.positions...)
	case pg.CmdType_CMD_DELETE:
		s.accessTarget(old.target, plan.Deletes)
		c.action = plan.Delete
	default:
		s.accessTarget(old.target, plan.Reads)
		c.acts = false
	}
	return c
}

// mergedRow binds the INSERT of a WHEN clause.
func (s *scope) mergedRow(when *pg.MergeWhenClause, t *target) []*expr.Expr {
	defer s.enter(valuesClause)()
	in := &insertion{scope: s, stmt: &pg.InsertStmt{Cols: when.TargetList, Override: when.Override}, target: t}
	in.listColumns()
	given := s.assignedList(when.Values)
	if !in.checkWidth(given) {
		return nil
	}
	return s.completeRow(t, nil, in.positions, in.convert(given, nil)).Exprs
}

// feedMerge gives a change its input, from the joined rows.
func (s *scope) feedMerge(change *plan.Modify, joined plan.Node, old oldRows, clauses []mergeClause) {
	var choices []*expr.Expr
	for i, c := range clauses {
		if choices = append(choices, c.applies, int4Const(i)); !c.acts {
			choices[len(choices)-1] = expr.Null(types.Int4)
		}
	}
	chosen := expr.NewColumn("clause", types.Int4)
	joined = extend(joined, []expr.Column{chosen}, []*expr.Expr{expr.Case(types.Int4, append(choices, expr.Null(types.Int4))...)})
	// byClause returns the value that each row's own clause gives, if it gives one.
	byClause := func(t types.Type, of func(mergeClause) *expr.Expr) *expr.Expr {
		var args []*expr.Expr
		for i, c := range clauses {
			if value := of(c); value != nil && c.acts {
				args = append(args, expr.Predicate(expr.OpEq, chosen.Ref(), int4Const(i)), value)
			}
		}
		if len(args) == 0 {
			return expr.Null(t)
		}
		return expr.Case(t, append(args, expr.Null(t))...)
	}
	input := &plan.Project{
		Input:   filtering(joined, []*expr.Expr{expr.Not(expr.IsNull(chosen.Ref()))}),
		Columns: slices.Insert(old.table.NewColumns(), 0, old.rowID), Exprs: []*expr.Expr{old.rowID.Ref()},
	}
	for position, column := range old.table.Columns {
		input.Exprs = append(input.Exprs, byClause(column.Type, func(c mergeClause) *expr.Expr {
			if c.row == nil {
				return nil
			}
			return c.row[position]
		}))
	}
	s.withFormer(change, input, old, slices.ContainsFunc(clauses, func(c mergeClause) bool { return c.action == plan.Delete }))
	input.Columns = append(input.Columns, expr.NewColumn("action", types.Int4))
	input.Exprs = append(input.Exprs, byClause(types.Int4, func(c mergeClause) *expr.Expr { return int4Const(int(c.action)) }))
	change.Input = input
}
