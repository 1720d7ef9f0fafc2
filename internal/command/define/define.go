// Package define holds what the statements that change definitions share: those of packages ddl and grant.
//
// Every change is part of its transaction. An object is locked before it is changed, and a name
// before it is taken; either lock may fail with txn.ErrRetry, so a statement may be run several times.
// Rights are checked before the lock that would stop others is taken.
package define

import (
	"context"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/resolve"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/pgcatalog"
	"github.com/winnowdb/winnow/internal/table/lock"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// Statement is one run of such a statement. Its caller has made sure that the transaction may write.
type Statement struct {
	Definitions
	Caller
	Locks
	resolve.Resolver
	Context context.Context
	Notify  pgerr.Notifier
	// Binder's catalog includes the system's relations.
	Binder *sqlfront.Binder
}

// Lock locks an object, waiting as long as lock_timeout allows.
func (s *Statement) Lock(oid types.OID, mode lock.Mode) error {
	return s.LockObject(s.Context, oid, mode, s.Patience())
}

// Notice sends the client a notice.
func (s *Statement) Notice(format string, args ...any) {
	s.Notify(pgerr.Notice, pgerr.New(pgerr.SuccessfulCompletion, format, args...))
}

// SkipIf turns an error with one of the codes into a notice, if the statement said IF EXISTS or IF NOT EXISTS.
func (s *Statement) SkipIf(tolerated bool, err error, codes ...pgerr.Code) error {
	for _, code := range codes {
		if tolerated && pgerr.Is(err, code) {
			if !strings.HasSuffix(err.Error(), "already exists") {
				code = pgerr.SuccessfulCompletion
			}
			s.Notify(pgerr.Notice, pgerr.New(code, "%s, skipping", err))
			return nil
		}
	}
	return err
}

// CurrentDatabase returns the session's database.
func (s *Statement) CurrentDatabase() *schema.Database {
	return s.Catalog().Object(s.Database()).(*schema.Database)
}

// FindDatabase returns the named database, or the error for a missing one.
func (s *Statement) FindDatabase(name string) (*schema.Database, error) {
	if database := s.Catalog().Database(name); database != nil {
		return database, nil
	}
	return nil, pgerr.New(pgerr.InvalidCatalogName, `database "%s" does not exist`, name)
}

// LookupOwnDatabase finds a database that the current role may change.
func (s *Statement) LookupOwnDatabase(name string) (*schema.Database, error) {
	database, err := s.FindDatabase(name)
	if err != nil {
		return nil, err
	}
	return database, s.Rights().RequireOwner(database)
}

// LookupSchema finds and locks a schema that is not the system's.
func (s *Statement) LookupSchema(name string, mode lock.Mode) (*schema.Namespace, error) {
	namespace := s.Catalog().Namespace(s.Database(), name)
	switch {
	case pgcatalog.IsSystemSchema(name), namespace != nil && namespace.Temporary:
		return nil, pgerr.New(pgerr.InsufficientPrivilege, `permission denied: schema "%s" belongs to the system`, name)
	case namespace == nil:
		return nil, pgerr.New(pgerr.InvalidSchemaName, `schema "%s" does not exist`, name)
	}
	return namespace, s.Lock(namespace.OID, mode)
}

// RelationsIn returns those of a schema.
func (s *Statement) RelationsIn(namespace string) []*schema.Table {
	relations := slices.Collect(s.Catalog().Relations(s.Database()))
	return slices.DeleteFunc(relations, func(relation *schema.Table) bool { return relation.Schema != namespace })
}

// OwnedSequences returns the sequences that go with a table.
func (s *Statement) OwnedSequences(table types.OID) (owned []*schema.Table) {
	for relation := range s.Catalog().Dependents(table) {
		if relation.Sequence != nil && relation.Sequence.OwnerTable == table {
			owned = append(owned, relation)
		}
	}
	return owned
}

// RequireKind refuses a relation of another kind.
func RequireKind(table *schema.Table, kind schema.Kind) error {
	if table.ShownKind() != kind {
		return pgerr.New(pgerr.WrongObjectType, `"%s" is not a %s`, table.Name, kind)
	}
	return nil
}

// ShownDependents is the most dependents that a message lists.
const ShownDependents = 100
