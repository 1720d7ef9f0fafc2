package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func lockName(clause *pg.LockingClause) string {
	switch clause.Strength {
	case pg.LockClauseStrength_LCS_FORKEYSHARE:
		return "FOR KEY SHARE"
	case pg.LockClauseStrength_LCS_FORSHARE:
		return "FOR SHARE"
	case pg.LockClauseStrength_LCS_FORNOKEYUPDATE:
		return "FOR NO KEY UPDATE"
	}
	return "FOR UPDATE"
}

// lockOn returns the clause that locks the item of that name, or nil. Of several, it is the least willing to wait.
func (s *scope) lockOn(name string) (found *pg.LockingClause) {
	for _, clause := range s.locking {
		covers := len(clause.LockedRels) == 0 || slices.ContainsFunc(clause.LockedRels, func(n *pg.Node) bool { return n.GetRangeVar().Relname == name })
		if covers && (found == nil || waitPolicies[clause.WaitPolicy] > waitPolicies[found.WaitPolicy]) {
			found = clause
		}
	}
	return found
}

// lockedItems returns the tables whose rows the query locks. Subqueries and views have locked their own.
func (s *scope) lockedItems(stmt *pg.SelectStmt) (locked []*item) {
	for _, clause := range s.locking {
		s.checkLock(stmt, clause)
	}
	for _, it := range s.known {
		clause := s.lockOn(it.name)
		switch {
		case clause == nil || it.kind != "":
		case it.presence != nil:
			s.fail(nowhere, pgerr.FeatureNotSupported, "%s cannot be applied to the nullable side of an outer join", lockName(clause))
		case it.scan != nil && it.table.Kind != schema.Managed:
			s.fail(nowhere, pgerr.WrongObjectType, "cannot lock rows in %s %q", kindName(it.table), it.table.Name)
		case it.scan != nil:
			s.rowID(it, nowhere)
			s.access(it.table, plan.Updates)
			locked = append(locked, it)
		}
	}
	return locked
}

func (s *scope) checkLock(stmt *pg.SelectStmt, clause *pg.LockingClause) {
	name := lockName(clause)
	for _, conflict := range []struct {
		present bool
		what    string
	}{
		{len(stmt.DistinctClause) > 0, "DISTINCT clause"},
		{len(stmt.GroupClause) > 0, "GROUP BY clause"},
		{stmt.HavingClause != nil, "HAVING clause"},
		{len(s.aggregates) > 0, "aggregate functions"},
		{len(s.windows) > 0, "window functions"},
		{len(s.sets) > 0, "set-returning functions in the target list"},
	} {
		if conflict.present {
			s.fail(nowhere, pgerr.FeatureNotSupported, "%s is not allowed with %s", name, conflict.what)
		}
	}
	for _, node := range clause.LockedRels {
		named := node.GetRangeVar()
		switch it := find(s.known, func(it *item) bool { return it.name == named.Relname }); {
		case named.Schemaname != "":
			s.fail(named.Location, pgerr.SyntaxError, "%s must specify unqualified relation names", name)
		case it == nil:
			s.fail(named.Location, pgerr.UndefinedTable, "relation %q in %s clause not found in FROM clause", named.Relname, name)
		case it.kind != "":
			s.fail(named.Location, pgerr.FeatureNotSupported, "%s cannot be applied to %s", name, it.kind)
		}
	}
}

var waitPolicies = map[pg.LockWaitPolicy]plan.WaitPolicy{
	pg.LockWaitPolicy_LockWaitSkip: plan.SkipLocked, pg.LockWaitPolicy_LockWaitError: plan.NoWait,
}

func (s *scope) waitPolicy(it *item) plan.WaitPolicy {
	return waitPolicies[s.lockOn(it.name).WaitPolicy]
}

// skipLocked leaves out the rows that SKIP LOCKED passes over, before any are counted towards a limit.
func (s *scope) skipLocked(node plan.Node, locked []*item) plan.Node {
	var tests []*expr.Expr
	for _, it := range locked {
		if s.waitPolicy(it) == plan.SkipLocked {
			tests = append(tests, expr.Call(function.Unlocked, types.Bool, expr.Const(types.Int8, types.IntValue(int64(it.table.OID))), it.rowID.Ref()))
		}
	}
	return filtering(node, tests)
}

func (s *scope) lockRows(node plan.Node, locked []*item) plan.Node {
	for _, it := range locked {
		others := slices.DeleteFunc(slices.Clone(node.Output()), func(c expr.Column) bool { return c.ID == it.rowID.ID })
		node = &plan.Modify{Kind: plan.Lock, Table: it.table, Input: narrow(node, slices.Insert(others, 0, *it.rowID)), Returning: true, Policy: s.waitPolicy(it)}
	}
	return node
}
