package engine

import (
	"context"
	"time"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/table/txn"
	"github.com/winnowdb/winnow/internal/table/usage"
)

// transaction is a session's current transaction. It is implicit, and ends at the next Sync,
// unless BEGIN makes it a block.
type transaction struct {
	*txn.Txn
	began time.Time
	// savepoints starts with a nameless one, at the start of the transaction.
	savepoints []savepoint

	inBlock, failed bool
	// severalStatements is set while the statements of one Query message run, if there is more than one.
	severalStatements bool
	// started counts the statements that have begun to run.
	started int
	// hasRead is set once a statement has looked at the database, which fixes the transaction's modes.
	hasRead bool
	// analyses are done again after the commit, since ANALYZE sees only committed rows.
	analyses []tableAnalysis
	// subscribes says that a statement has been about a subscription, whose worker waits for the end.
	subscribes bool
}

type savepoint struct {
	name     string
	store    txn.Mark
	settings settings.State
	portals  int64
}

var errAborted = pgerr.New(pgerr.InFailedSQLTransaction,
	"current transaction is aborted, commands ignored until end of transaction block")

// begin returns the current transaction, starting an implicit one if there is none.
func (s *session) begin() *transaction {
	if s.tx == nil {
		s.tx = &transaction{Txn: s.store.Begin(), began: time.Now()}
		s.addSavepoint("")
	}
	return s.tx
}

func (s *session) addSavepoint(name string) {
	s.tx.savepoints = append(s.tx.savepoints, savepoint{name, s.tx.Mark(), s.settings.Mark(), s.portalsMade})
}

// admit refuses a statement in a failed block, unless it is one that can end the failure.
func (s *session) admit(node *pg_query.Node) error {
	if !s.begin().failed {
		return nil
	}
	switch node.GetTransactionStmt().GetKind() {
	case pg_query.TransactionStmtKind_TRANS_STMT_COMMIT, pg_query.TransactionStmtKind_TRANS_STMT_ROLLBACK,
		pg_query.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		return nil
	}
	return errAborted
}

// commit ends the transaction. If it fails, the transaction has been rolled back.
func (s *session) commit(ctx context.Context) error {
	s.closePortals(func(p *portal) bool { return !p.hold || p.failed })
	err := s.checkDeferred(ctx)
	if err == nil {
		err = s.detachCursors(ctx)
	}
	if err == nil {
		err = s.tx.Commit(ctx)
	}
	if err != nil {
		s.rollback()
		return err
	}
	analyses := s.tx.analyses
	s.end(usage.Database{Commits: 1})
	s.analyzeAgain(ctx, analyses)
	return nil
}

func (s *session) rollback() {
	s.rollbackTo(0)
	s.tx.Rollback()
	s.end(usage.Database{Rollbacks: 1})
}

func (s *session) end(outcome usage.Database) {
	s.flushCounts(outcome)
	if s.tx.subscribes {
		s.engine.subscriber.Reconcile()
	}
	s.tx = nil
	s.settings.EndTransaction()
}

// rollbackTo undoes everything since a savepoint, and keeps the savepoint.
func (s *session) rollbackTo(index int) {
	point := s.tx.savepoints[index]
	s.closePortals(func(p *portal) bool { return p.number > point.portals })
	s.tx.RollbackTo(point.store)
	s.settings.Restore(point.settings)
	s.tx.savepoints, s.tx.failed = s.tx.savepoints[:index+1], false
}

// requireBlock refuses a command that would have no effect outside a transaction block.
func (s *session) requireBlock(name string) error {
	if s.tx.inBlock {
		return nil
	}
	return pgerr.New(pgerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", name)
}

// outlastsStatement reports whether more statements are known to follow in the transaction.
func (t *transaction) outlastsStatement() bool { return t.inBlock || t.severalStatements }

// requireAlone refuses a command that a rollback could not undo, unless it is all that its transaction does.
func (s *session) requireAlone(name string) error {
	switch {
	case s.tx.outlastsStatement():
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", name)
	case s.tx.started > 1:
		return pgerr.New(pgerr.ActiveSQLTransaction, "%s cannot be executed within a pipeline", name)
	}
	return nil
}

func (s *session) controlTransaction(ctx context.Context, stmt *pg_query.TransactionStmt) (tag string, err error) {
	switch stmt.Kind {
	case pg_query.TransactionStmtKind_TRANS_STMT_BEGIN:
		return "BEGIN", s.beginBlock(stmt.Options)
	case pg_query.TransactionStmtKind_TRANS_STMT_START:
		return "START TRANSACTION", s.beginBlock(stmt.Options)
	case pg_query.TransactionStmtKind_TRANS_STMT_COMMIT:
		return s.endBlock(ctx, "COMMIT", stmt.Chain)
	case pg_query.TransactionStmtKind_TRANS_STMT_ROLLBACK:
		return s.endBlock(ctx, "ROLLBACK", stmt.Chain)
	case pg_query.TransactionStmtKind_TRANS_STMT_SAVEPOINT:
		if err = s.requireBlock("SAVEPOINT"); err == nil {
			s.addSavepoint(stmt.SavepointName)
		}
		return "SAVEPOINT", err
	case pg_query.TransactionStmtKind_TRANS_STMT_RELEASE:
		index, err := s.findSavepoint("RELEASE SAVEPOINT", stmt.SavepointName)
		if err == nil {
			s.tx.savepoints = s.tx.savepoints[:index]
		}
		return "RELEASE", err
	case pg_query.TransactionStmtKind_TRANS_STMT_ROLLBACK_TO:
		index, err := s.findSavepoint("ROLLBACK TO SAVEPOINT", stmt.SavepointName)
		if err == nil {
			s.rollbackTo(index)
		}
		return "ROLLBACK", err
	}
	return "", pgerr.Unsupported("two-phase commit")
}

func (s *session) beginBlock(modes []*pg_query.Node) error {
	if s.tx.inBlock {
		s.warn(pgerr.ActiveSQLTransaction, "there is already a transaction in progress")
	}
	if err := s.setModes("", modes); err != nil {
		return err
	}
	s.tx.inBlock = true
	return nil
}

func (s *session) endBlock(ctx context.Context, tag string, chain bool) (string, error) {
	if chain {
		if err := s.requireBlock(tag + " AND CHAIN"); err != nil {
			return "", err
		}
	} else if !s.tx.inBlock {
		s.warn(pgerr.NoActiveSQLTransaction, "there is no transaction in progress")
	}
	modes := s.Settings()
	if tag == "ROLLBACK" || s.tx.failed {
		tag = "ROLLBACK"
		s.rollback()
	} else if err := s.commit(ctx); err != nil {
		return "", err
	}
	if chain {
		s.begin().inBlock = true
		s.settings.KeepModes(modes)
	}
	return tag, nil
}

// findSavepoint returns the newest savepoint of a name.
func (s *session) findSavepoint(command, name string) (int, error) {
	if err := s.requireBlock(command); err != nil {
		return 0, err
	}
	for i := len(s.tx.savepoints) - 1; i > 0; i-- {
		if s.tx.savepoints[i].name == name {
			return i, nil
		}
	}
	return 0, pgerr.New(pgerr.InvalidSavepointSpecification, "savepoint %q does not exist", name)
}

func (s *session) lockTables(ctx context.Context, c command, stmt *pg_query.LockStmt) (*result, error) {
	if !s.tx.outlastsStatement() {
		return nil, s.requireBlock("LOCK TABLE")
	}
	return s.attempt(ctx, func(st *statement) (*result, error) { return tagged("LOCK TABLE", st.ddl(c).LockTables(stmt)) })
}
