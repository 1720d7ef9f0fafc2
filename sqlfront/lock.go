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

var lockStrengths = map[pg.LockClauseStrength]plan.LockStrength{
	pg.LockClauseStrength_LCS_FORKEYSHARE: plan.ForKeyShare, pg.LockClauseStrength_LCS_FORSHARE: plan.ForShare,
	pg.LockClauseStrength_LCS_FORNOKEYUPDATE: plan.ForNoKeyUpdate, pg.LockClauseStrength_LCS_FORUPDATE: plan.ForUpdate,
}

var waitPolicies = map[pg.LockWaitPolicy]plan.WaitPolicy{
	pg.LockWaitPolicy_LockWaitSkip: plan.SkipLocked, pg.LockWaitPolicy_LockWaitError: plan.NoWait,
}

func lockName(clause *pg.LockingClause) string { return lockStrengths[clause.Strength].String() }

// rowLock is a lock that is yet to be taken, on the rows of a table that a column names.
type rowLock struct {
	table    *schema.Table
	rowID    expr.Column
	strength plan.LockStrength
	policy   plan.WaitPolicy
}

func rowIDsOf(locks []rowLock) []expr.Column {
	return mapped(locks, func(l rowLock) expr.Column { return l.rowID })
}

// lockOn returns the clause that locks the item of that name, or nil. Several add up to the strongest, and the least willing to wait.
func (s *scope) lockOn(name string) (found *pg.LockingClause) {
	for _, clause := range s.locking {
		if len(clause.LockedRels) > 0 && !slices.ContainsFunc(clause.LockedRels, func(n *pg.Node) bool { return n.GetRangeVar().Relname == name }) {
			continue
		}
		if found == nil {
			found = &pg.LockingClause{}
		}
		found.Strength, found.WaitPolicy = max(found.Strength, clause.Strength), max(found.WaitPolicy, clause.WaitPolicy)
	}
	return found
}

// rowLocks returns the locks that the query's clauses ask for, in its own tables and in those of its subqueries and views.
func (s *scope) rowLocks(stmt *pg.SelectStmt) (locks []rowLock) {
	for _, clause := range s.locking {
		s.checkLock(stmt, clause)
	}
	for _, it := range s.known {
		clause := s.lockOn(it.name)
		switch {
		case clause == nil || it.kind != "":
		case it.presence != nil:
			s.fail(nowhere, pgerr.FeatureNotSupported, "%s cannot be applied to the nullable side of an outer join", lockName(clause))
		case it.scan != nil && it.table.ShownKind() != schema.Managed:
			s.fail(nowhere, pgerr.WrongObjectType, "cannot lock rows in %s %q", kindName(it.table), it.table.Name)
		case it.scan != nil:
			s.accessColumns(it.table, plan.Updates, func() []schema.FieldID { return nil })
			locks = append(locks, rowLock{it.scan.Table, s.rowID(it, nowhere), lockStrengths[clause.Strength], waitPolicies[clause.WaitPolicy]})
		default:
			locks = append(locks, it.locks...)
		}
	}
	return locks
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

// skipLocked leaves out the rows that SKIP LOCKED passes over, before any are counted towards a limit.
func skipLocked(node plan.Node, locks []rowLock) plan.Node {
	var tests []*expr.Expr
	for _, l := range locks {
		if l.policy == plan.SkipLocked {
			tests = append(tests, expr.Call(function.Unlocked, types.Bool, int8Const(int64(l.table.OID)), int8Const(int64(l.strength)), l.rowID.Ref()))
		}
	}
	return filtering(node, tests)
}

// lockRows takes the locks that a relation has left to its reader.
func lockRows(r relation) relation {
	for _, l := range r.locks {
		others := slices.DeleteFunc(slices.Clone(r.node.Output()), func(c expr.Column) bool { return c.ID == l.rowID.ID })
		r.node = &plan.Modify{
			Kind: plan.Lock, Table: l.table, Input: narrow(r.node, slices.Insert(others, 0, l.rowID)), Returning: true, Strength: l.strength, Policy: l.policy,
		}
	}
	return relation{node: narrow(r.node, heldColumns(r.columns)), columns: r.columns}
}
