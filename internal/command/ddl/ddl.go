// Package ddl runs the statements that change definitions, and TRUNCATE and LOCK.
//
// Every change is part of its transaction. An object is locked before it is changed, and a name
// before it is taken; either lock may fail with txn.ErrRetry, so a statement may be run several times.
// Rights are checked before the lock that would stop others is taken.
// Expressions are stored as the user wrote them, except that a sequence is named by its OID.
package ddl

import (
	"context"
	"strings"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/rows"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// Runner runs one statement.
type Runner struct {
	*rows.Access
	// Binder's catalog includes the system's relations.
	Binder *sqlfront.Binder
	SQL    sqlfront.Statement
	// Evict ends all the sessions of a database, or none if the current role may not end them all.
	Evict func(database types.OID) error

	// tokens are those of SQL, once an expression's text has been needed.
	tokens []token
}

// Run runs the statement and returns its command tag. It refuses any that is not this package's.
func (r *Runner) Run() (tag string, err error) {
	if stmt := r.SQL.Node.GetLockStmt(); stmt != nil {
		return "LOCK TABLE", r.lockTables(stmt)
	}
	tag, run := r.dispatch()
	if run == nil {
		return "", pgerr.Unsupported("%s", r.commandName())
	}
	if err := r.RequireWritable(tag); err != nil {
		return "", err
	}
	return tag, run()
}

func (r *Runner) dispatch() (tag string, run func() error) {
	switch n := r.SQL.Node.Node.(type) {
	case *pg_query.Node_CreateStmt:
		return "CREATE TABLE", func() error { return r.createTable(n.CreateStmt) }
	case *pg_query.Node_CreateForeignTableStmt:
		return "CREATE FOREIGN TABLE", func() error { return r.createForeignTable(n.CreateForeignTableStmt) }
	case *pg_query.Node_ViewStmt:
		return "CREATE VIEW", func() error { return r.createView(n.ViewStmt) }
	case *pg_query.Node_CreateSeqStmt:
		return "CREATE SEQUENCE", func() error { return r.createSequence(n.CreateSeqStmt) }
	case *pg_query.Node_IndexStmt:
		return "CREATE INDEX", func() error { return r.createIndex(n.IndexStmt) }
	case *pg_query.Node_ReindexStmt:
		return "REINDEX", func() error { return r.reindex(n.ReindexStmt) }
	case *pg_query.Node_CreateSchemaStmt:
		return "CREATE SCHEMA", func() error { return r.createSchema(n.CreateSchemaStmt) }
	case *pg_query.Node_CreatedbStmt:
		return "CREATE DATABASE", func() error { return r.createDatabase(n.CreatedbStmt) }
	case *pg_query.Node_DropdbStmt:
		return "DROP DATABASE", func() error { return r.dropDatabase(n.DropdbStmt) }
	case *pg_query.Node_AlterSeqStmt:
		return "ALTER SEQUENCE", func() error { return r.alterSequence(n.AlterSeqStmt) }
	case *pg_query.Node_TruncateStmt:
		return "TRUNCATE TABLE", func() error { return r.truncate(n.TruncateStmt) }
	case *pg_query.Node_CommentStmt:
		return "COMMENT", func() error { return r.comment(n.CommentStmt) }
	case *pg_query.Node_DropStmt:
		return "DROP " + objectWord(n.DropStmt.RemoveType), func() error { return r.drop(n.DropStmt) }
	case *pg_query.Node_AlterTableStmt:
		return "ALTER " + objectWord(n.AlterTableStmt.Objtype), func() error { return r.alterTable(n.AlterTableStmt) }
	case *pg_query.Node_RenameStmt:
		return "ALTER " + objectWord(renamedKind(n.RenameStmt)), func() error { return r.rename(n.RenameStmt) }
	case *pg_query.Node_AlterObjectSchemaStmt:
		return "ALTER " + objectWord(n.AlterObjectSchemaStmt.ObjectType), func() error { return r.setSchema(n.AlterObjectSchemaStmt) }
	case *pg_query.Node_AlterOwnerStmt:
		return "ALTER " + objectWord(n.AlterOwnerStmt.ObjectType), func() error { return r.alterOwner(n.AlterOwnerStmt) }
	}
	return r.dispatchAccess()
}

func (r *Runner) dispatchAccess() (tag string, run func() error) {
	verbs := map[bool]string{true: "GRANT", false: "REVOKE"}
	switch n := r.SQL.Node.Node.(type) {
	case *pg_query.Node_CreateRoleStmt:
		return "CREATE ROLE", func() error { return r.createRole(n.CreateRoleStmt) }
	case *pg_query.Node_AlterRoleStmt:
		return "ALTER ROLE", func() error { return r.alterRole(n.AlterRoleStmt) }
	case *pg_query.Node_DropRoleStmt:
		return "DROP ROLE", func() error { return r.dropRoles(n.DropRoleStmt) }
	case *pg_query.Node_GrantRoleStmt:
		return verbs[n.GrantRoleStmt.IsGrant] + " ROLE", func() error { return r.grantRoles(n.GrantRoleStmt) }
	case *pg_query.Node_GrantStmt:
		return verbs[n.GrantStmt.IsGrant], func() error { return r.grant(n.GrantStmt) }
	case *pg_query.Node_AlterDefaultPrivilegesStmt:
		return "ALTER DEFAULT PRIVILEGES", func() error { return r.alterDefaultPrivileges(n.AlterDefaultPrivilegesStmt) }
	case *pg_query.Node_ReassignOwnedStmt:
		return "REASSIGN OWNED", func() error { return r.reassignOwned(n.ReassignOwnedStmt) }
	case *pg_query.Node_DropOwnedStmt:
		return "DROP OWNED", func() error { return r.dropOwned(n.DropOwnedStmt) }
	}
	return "", nil
}

// objectWord returns how SQL spells a kind of object.
func objectWord(kind pg_query.ObjectType) string {
	if kind == pg_query.ObjectType_OBJECT_MATVIEW {
		return "MATERIALIZED VIEW"
	}
	return strings.ReplaceAll(strings.TrimPrefix(kind.String(), "OBJECT_"), "_", " ")
}

// commandWords is the most keywords that it takes to name a statement, as in CREATE OR REPLACE FUNCTION.
const commandWords = 4

// commandName returns the keywords that the statement starts with.
func (r *Runner) commandName() string {
	var words []string
	for _, t := range r.statementTokens() {
		if !t.keyword || len(words) == commandWords {
			break
		}
		words = append(words, strings.ToUpper(t.text))
	}
	return strings.Join(words, " ")
}

func (r *Runner) ctx() context.Context { return r.Env.Context }

func (r *Runner) lock(oid types.OID, mode lock.Mode) error {
	return r.LockObject(r.ctx(), oid, mode, r.Patience())
}

func (r *Runner) notice(format string, args ...any) {
	r.Notify(pgerr.Notice, pgerr.New(pgerr.SuccessfulCompletion, format, args...))
}

// skipIf turns an error with one of the codes into a notice, if the statement said IF EXISTS or IF NOT EXISTS.
func (r *Runner) skipIf(tolerated bool, err error, codes ...pgerr.Code) error {
	for _, code := range codes {
		if tolerated && pgerr.Is(err, code) {
			if !strings.HasSuffix(err.Error(), "already exists") {
				code = pgerr.SuccessfulCompletion
			}
			r.Notify(pgerr.Notice, pgerr.New(code, "%s, skipping", err))
			return nil
		}
	}
	return err
}

// firstUnsupported refuses the first of some features that is in use.
func firstUnsupported(features ...feature) error {
	for _, f := range features {
		if f.used {
			return pgerr.Unsupported("%s", f.name)
		}
	}
	return nil
}

type feature struct {
	name string
	used bool
}
