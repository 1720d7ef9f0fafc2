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
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// Runner runs one statement. It has a method for each kind, whose caller has made sure that the transaction may write.
type Runner struct {
	Definitions
	Caller
	Locks
	Storage
	// Modify writes and checks rows.
	Modify    *modify.Env
	Env       *expr.Env
	Compiler  schema.Compiler
	Locations *lake.Store
	Notify    pgerr.Notifier
	// Binder's catalog includes the system's relations.
	Binder *sqlfront.Binder
	SQL    sqlfront.Statement
	// Evict ends all the sessions of a database, or none if the current role may not end them all.
	Evict func(database types.OID) error

	// tokens are those of SQL, once an expression's text has been needed.
	tokens []token
}

// Refuse returns the error for a statement of a kind that Winnow lacks.
func (r *Runner) Refuse() error { return pgerr.Unsupported("%s", r.commandName()) }

// ObjectWord returns how SQL spells a kind of object.
func ObjectWord(kind pg_query.ObjectType) string {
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
