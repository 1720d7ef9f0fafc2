// Package ddl runs the statements that change definitions, and TRUNCATE and LOCK.
//
// Every change is part of its transaction. An object is locked before it is changed, and a name
// before it is taken; either lock may fail with txn.ErrRetry, so a statement may be run several times.
// Rights are checked before the lock that would stop others is taken.
package ddl

import (
	"context"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/resolve"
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
	resolve.Resolver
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

	// scanned holds the tokens of SQL, once they have been needed.
	scanned *sqlfront.Tokens
}

// Refuse returns the error for a statement of a kind that Winnow lacks.
func (r *Runner) Refuse() error { return pgerr.Unsupported("%s", r.tokens().CommandName()) }

func (r *Runner) tokens() *sqlfront.Tokens {
	if r.scanned == nil {
		r.scanned = r.SQL.Tokens()
	}
	return r.scanned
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
