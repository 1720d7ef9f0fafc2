// Package ddl runs the statements that change databases, schemas and relations, and TRUNCATE and LOCK.
// They keep to the rules of package define.
package ddl

import (
	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/command/define"
	"github.com/winnowdb/winnow/internal/command/grant"
	"github.com/winnowdb/winnow/internal/storage/lake"
	"github.com/winnowdb/winnow/internal/table/modify"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// Runner runs one statement. It has a method for each kind.
type Runner struct {
	*define.Statement
	Storage
	// Modify writes and checks rows.
	Modify    *modify.Env
	Env       *expr.Env
	Compiler  schema.Compiler
	Locations *lake.Store
	SQL       sqlfront.Statement
	// Reading reports whether an open cursor or portal of the session scans a table, or the caller of a running function uses it.
	Reading func(table types.OID) bool
	// Evict ends all the sessions of a database, or none if the current role may not end them all.
	Evict func(database types.OID) error

	// ValueOf returns the text that a SET gives.
	ValueOf func(*pg_query.VariableSetStmt) (string, error)

	// Position returns where a sequence stands.
	Position func(sequence types.OID) (snapshot.SequencePosition, error)
	// Started is the catalog as the statement found it.
	Started snapshot.Catalog

	// settled is the catalog as of when the trees of partitions last agreed with it. changedRoots are those that they have had to.
	settled      snapshot.Catalog
	changedRoots map[types.OID]bool
	// only says that the statement has named its table with ONLY.
	only bool
	// scanned holds the tokens of SQL, once they have been needed.
	scanned *sqlfront.Tokens
}

// Roles returns the runner for what the statement does with roles and their rights.
func (r *Runner) Roles() *grant.Runner { return &grant.Runner{Statement: r.Statement} }

// Refuse returns the error for a statement of a kind that Winnow lacks.
func (r *Runner) Refuse() error { return pgerr.Unsupported("%s", r.tokens().CommandName()) }

func (r *Runner) tokens() *sqlfront.Tokens {
	if r.scanned == nil {
		r.scanned = r.SQL.Tokens()
	}
	return r.scanned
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
