package engine

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/command/ddl"
	"github.com/winnowdb/winnow/internal/command/grant"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/server/monitor"
	"github.com/winnowdb/winnow/internal/server/subscriber"
	"github.com/winnowdb/winnow/internal/table/progress"
	"github.com/winnowdb/winnow/sqlfront"
)

// route is all that the engine knows of a kind of statement.
type route struct {
	run    runner
	metric monitor.Command
	// local says that it leaves the transaction's modes open, since it reads nothing stored.
	local bool
	// query says that the binder takes it, and gives its parameters and columns.
	query bool
	// inner, unless nil, is the query in it that has its parameters.
	inner *pg_query.Node
	// columns, unless nil, returns those of its rows.
	columns func(*session) ([]backend.Column, error)
}

type runner func(*session, context.Context, command) (*result, error)

var grantVerbs = map[bool]string{true: "GRANT", false: "REVOKE"}

// routeOf is the one place where statements are told apart. A new kind of statement is a new case.
func routeOf(node *pg_query.Node) route {
	if tag, ok := subscriber.TagOf(node); ok {
		return subscriptionRoute(tag)
	}
	switch n := node.Node.(type) {
	// Rows.
	case *pg_query.Node_SelectStmt:
		if tableAs(node) != nil {
			return route{run: (*session).createTableAs, metric: monitor.Select, query: true}
		}
		return queryRoute(monitor.Select)
	case *pg_query.Node_InsertStmt:
		return queryRoute(monitor.Insert)
	case *pg_query.Node_UpdateStmt:
		return queryRoute(monitor.Update)
	case *pg_query.Node_DeleteStmt:
		return queryRoute(monitor.Delete)
	case *pg_query.Node_MergeStmt:
		return queryRoute(monitor.Other)
	case *pg_query.Node_CreateTableAsStmt:
		return route{run: (*session).createTableAs, metric: monitor.Other, inner: n.CreateTableAsStmt.Query}
	case *pg_query.Node_RefreshMatViewStmt:
		return route{run: given((*session).refresh, n.RefreshMatViewStmt), metric: monitor.Other}
	case *pg_query.Node_CopyStmt:
		return route{run: given((*session).copy, n.CopyStmt), metric: monitor.Copy}
	case *pg_query.Node_ExplainStmt:
		return route{
			run: given((*session).explain, n.ExplainStmt), metric: monitor.Other, inner: n.ExplainStmt.Query,
			columns: func(*session) ([]backend.Column, error) {
				options, err := readExplainOptions(n.ExplainStmt)
				return options.columns(), err
			},
		}
	case *pg_query.Node_VacuumStmt:
		if n.VacuumStmt.IsVacuumcmd {
			return route{run: given((*session).vacuum, n.VacuumStmt), metric: monitor.Vacuum}
		}
		return route{run: given((*session).vacuum, n.VacuumStmt), metric: monitor.Analyze}

	// Cursors and prepared statements.
	case *pg_query.Node_DeclareCursorStmt:
		return route{run: given((*session).declare, n.DeclareCursorStmt), metric: monitor.Select, inner: n.DeclareCursorStmt.Query}
	case *pg_query.Node_FetchStmt:
		return route{
			run: given((*session).fetch, n.FetchStmt), metric: monitor.Fetch, local: true,
			columns: func(s *session) ([]backend.Column, error) { return s.fetchColumns(n.FetchStmt), nil },
		}
	case *pg_query.Node_ClosePortalStmt:
		return local((*session).closeCursor, n.ClosePortalStmt)
	case *pg_query.Node_PrepareStmt:
		return route{run: given((*session).prepareInSQL, n.PrepareStmt), metric: monitor.Other, local: true}
	case *pg_query.Node_ExecuteStmt:
		// It is not run: it gives way to the statement that it names.
		return route{metric: monitor.Other, columns: func(s *session) ([]backend.Column, error) { return s.preparedColumns(n.ExecuteStmt.Name), nil }}
	case *pg_query.Node_DeallocateStmt:
		return local((*session).deallocate, n.DeallocateStmt)

	// The session.
	case *pg_query.Node_TransactionStmt:
		return route{metric: monitor.Transaction, local: true, run: func(s *session, ctx context.Context, _ command) (*result, error) {
			return tagged(s.controlTransaction(ctx, n.TransactionStmt))
		}}
	case *pg_query.Node_LockStmt:
		return route{run: given((*session).lockTables, n.LockStmt), metric: monitor.Other, local: true}
	case *pg_query.Node_VariableSetStmt:
		return local((*session).setVariable, n.VariableSetStmt)
	case *pg_query.Node_VariableShowStmt:
		return route{
			metric: monitor.Other, local: true,
			run:     func(s *session, _ context.Context, _ command) (*result, error) { return s.show(n.VariableShowStmt) },
			columns: func(*session) ([]backend.Column, error) { return showColumns(n.VariableShowStmt), nil },
		}
	case *pg_query.Node_AlterSystemStmt:
		return local(func(s *session, set *pg_query.VariableSetStmt) (string, error) {
			return "ALTER SYSTEM", s.alterSystem(set)
		}, n.AlterSystemStmt.Setstmt)
	case *pg_query.Node_DiscardStmt:
		return local((*session).discard, n.DiscardStmt)
	case *pg_query.Node_UnlistenStmt:
		return noEffect("UNLISTEN") // nothing can be listened to
	case *pg_query.Node_ConstraintsSetStmt:
		return route{run: given((*session).setConstraints, n.ConstraintsSetStmt), metric: monitor.Other, local: true}
	case *pg_query.Node_CheckPointStmt:
		return noEffect("CHECKPOINT") // every commit is one

	// Definitions.
	case *pg_query.Node_CreatedbStmt:
		return soleDefinition("CREATE DATABASE", (*ddl.Runner).CreateDatabase, n.CreatedbStmt)
	case *pg_query.Node_DropdbStmt:
		return soleDefinition("DROP DATABASE", (*ddl.Runner).DropDatabase, n.DropdbStmt)
	case *pg_query.Node_AlterDatabaseSetStmt:
		return storedSetting("ALTER DATABASE", (*grant.Runner).AlterDatabaseSettings, n.AlterDatabaseSetStmt, n.AlterDatabaseSetStmt.Setstmt)
	case *pg_query.Node_CreateStmt:
		return definition("CREATE TABLE", (*ddl.Runner).CreateTable, n.CreateStmt)
	case *pg_query.Node_CreateForeignTableStmt:
		return definition("CREATE FOREIGN TABLE", (*ddl.Runner).CreateForeignTable, n.CreateForeignTableStmt)
	case *pg_query.Node_ViewStmt:
		return definition("CREATE VIEW", (*ddl.Runner).CreateView, n.ViewStmt)
	case *pg_query.Node_CreateFunctionStmt:
		return definition("CREATE FUNCTION", (*ddl.Runner).CreateFunction, n.CreateFunctionStmt)
	case *pg_query.Node_AlterFunctionStmt:
		return definition("ALTER "+sqlfront.ObjectWord(n.AlterFunctionStmt.Objtype), (*ddl.Runner).AlterFunction, n.AlterFunctionStmt)
	case *pg_query.Node_CreateExtensionStmt:
		return definition("CREATE EXTENSION", (*ddl.Runner).CreateExtension, n.CreateExtensionStmt)
	case *pg_query.Node_CreateSeqStmt:
		return definition("CREATE SEQUENCE", (*ddl.Runner).CreateSequence, n.CreateSeqStmt)
	case *pg_query.Node_IndexStmt:
		return indexing(progress.CreateIndex, n.IndexStmt.Relation, (*ddl.Runner).CreateIndex, n.IndexStmt)
	case *pg_query.Node_ReindexStmt:
		return indexing(progress.Reindex, n.ReindexStmt.Relation, (*ddl.Runner).Reindex, n.ReindexStmt)
	case *pg_query.Node_CreateSchemaStmt:
		return route{run: given((*session).createSchema, n.CreateSchemaStmt), metric: monitor.Other}
	case *pg_query.Node_CreateEnumStmt:
		return definition("CREATE TYPE", (*ddl.Runner).CreateEnum, n.CreateEnumStmt)
	case *pg_query.Node_CompositeTypeStmt:
		return definition("CREATE TYPE", (*ddl.Runner).CreateComposite, n.CompositeTypeStmt)
	case *pg_query.Node_CreateDomainStmt:
		return definition("CREATE DOMAIN", (*ddl.Runner).CreateDomain, n.CreateDomainStmt)
	case *pg_query.Node_DefineStmt:
		return definition("CREATE COLLATION", (*ddl.Runner).CreateCollation, n.DefineStmt)
	case *pg_query.Node_AlterCollationStmt:
		return definition("ALTER COLLATION", (*ddl.Runner).RefreshCollation, n.AlterCollationStmt)
	case *pg_query.Node_AlterEnumStmt:
		return definition("ALTER TYPE", (*ddl.Runner).AlterEnum, n.AlterEnumStmt)
	case *pg_query.Node_AlterDomainStmt:
		return definition("ALTER DOMAIN", (*ddl.Runner).AlterDomain, n.AlterDomainStmt)
	case *pg_query.Node_AlterSeqStmt:
		return definition("ALTER SEQUENCE", (*ddl.Runner).AlterSequence, n.AlterSeqStmt)
	case *pg_query.Node_TruncateStmt:
		return definition("TRUNCATE TABLE", (*ddl.Runner).TruncateTables, n.TruncateStmt)
	case *pg_query.Node_CommentStmt:
		return definition("COMMENT", (*ddl.Runner).Comment, n.CommentStmt)
	case *pg_query.Node_DropStmt:
		return definition("DROP "+sqlfront.ObjectWord(n.DropStmt.RemoveType), (*ddl.Runner).DropObjects, n.DropStmt)
	case *pg_query.Node_AlterTableStmt:
		return definition("ALTER "+sqlfront.ObjectWord(n.AlterTableStmt.Objtype), (*ddl.Runner).AlterTable, n.AlterTableStmt)
	case *pg_query.Node_RenameStmt:
		return definition("ALTER "+sqlfront.ObjectWord(ddl.RenamedKind(n.RenameStmt)), (*ddl.Runner).Rename, n.RenameStmt)
	case *pg_query.Node_AlterObjectSchemaStmt:
		return definition("ALTER "+sqlfront.ObjectWord(n.AlterObjectSchemaStmt.ObjectType), (*ddl.Runner).SetSchema, n.AlterObjectSchemaStmt)
	case *pg_query.Node_AlterOwnerStmt:
		return ofRoles("ALTER "+sqlfront.ObjectWord(n.AlterOwnerStmt.ObjectType), (*grant.Runner).AlterOwner, n.AlterOwnerStmt)

	// Roles and rights.
	case *pg_query.Node_AlterRoleSetStmt:
		return storedSetting("ALTER ROLE", (*grant.Runner).AlterRoleSettings, n.AlterRoleSetStmt, n.AlterRoleSetStmt.Setstmt)
	case *pg_query.Node_CreateRoleStmt:
		return ofRoles("CREATE ROLE", (*grant.Runner).CreateRole, n.CreateRoleStmt)
	case *pg_query.Node_AlterRoleStmt:
		return ofRoles("ALTER ROLE", (*grant.Runner).AlterRole, n.AlterRoleStmt)
	case *pg_query.Node_DropRoleStmt:
		return ofRoles("DROP ROLE", (*grant.Runner).DropRoles, n.DropRoleStmt)
	case *pg_query.Node_GrantRoleStmt:
		return ofRoles(grantVerbs[n.GrantRoleStmt.IsGrant]+" ROLE", (*grant.Runner).GrantRoles, n.GrantRoleStmt)
	case *pg_query.Node_GrantStmt:
		return ofRoles(grantVerbs[n.GrantStmt.IsGrant], (*grant.Runner).Grant, n.GrantStmt)
	case *pg_query.Node_AlterDefaultPrivilegesStmt:
		return ofRoles("ALTER DEFAULT PRIVILEGES", (*grant.Runner).AlterDefaultPrivileges, n.AlterDefaultPrivilegesStmt)
	case *pg_query.Node_ReassignOwnedStmt:
		return ofRoles("REASSIGN OWNED", (*grant.Runner).ReassignOwned, n.ReassignOwnedStmt)
	case *pg_query.Node_DropOwnedStmt:
		return definition("DROP OWNED", (*ddl.Runner).DropOwned, n.DropOwnedStmt)
	}
	return route{metric: monitor.Other, run: func(s *session, ctx context.Context, c command) (*result, error) {
		return s.attempt(ctx, func(st *statement) (*result, error) { return nil, st.ddl(c).Refuse() })
	}}
}

func tagged(tag string, err error) (*result, error) { return &result{tag: tag}, err }

func queryRoute(metric monitor.Command) route {
	return route{run: (*session).startQuery, metric: metric, query: true}
}

// given returns a runner that passes its statement on with its type.
func given[S any](run func(*session, context.Context, command, S) (*result, error), stmt S) runner {
	return func(s *session, ctx context.Context, c command) (*result, error) { return run(s, ctx, c, stmt) }
}

// local is the route of a statement that concerns the session alone, and returns only a tag.
func local[S any](run func(*session, S) (string, error), stmt S) route {
	return route{metric: monitor.Other, local: true, run: func(s *session, _ context.Context, _ command) (*result, error) {
		return tagged(run(s, stmt))
	}}
}

func noEffect(tag string) route {
	return local(func(_ *session, tag string) (string, error) { return tag, nil }, tag)
}

// definition is the route of a statement that changes definitions.
func definition[S any](tag string, run func(*ddl.Runner, S) error, stmt S) route {
	return route{metric: monitor.Other, run: func(s *session, ctx context.Context, c command) (*result, error) {
		return s.attempt(ctx, func(st *statement) (*result, error) {
			if err := st.RequireWritable(tag); err != nil {
				return nil, err
			}
			r := st.ddl(c)
			return tagged(tag, r.Following(func() error { return run(r, stmt) }))
		})
	}}
}

// indexing is definition, for a statement that shows in pg_stat_progress_create_index.
func indexing[S any](tag progress.Command, on *pg_query.RangeVar, run func(*ddl.Runner, S) error, stmt S) route {
	return route{metric: monitor.Other, run: func(s *session, ctx context.Context, c command) (*result, error) {
		return definition(string(tag), func(r *ddl.Runner, stmt S) error {
			task := &progress.Task{Command: tag}
			if table, err := r.Lookup(schema.Name{Schema: on.GetSchemaname(), Name: on.GetRelname()}); err == nil {
				task.Table = table.OID
			}
			defer s.showProgress(task)()
			return run(r, stmt)
		}, stmt).run(s, ctx, c)
	}}
}

// ofRoles is definition, for a statement about roles and their rights.
func ofRoles[S any](tag string, run func(*grant.Runner, S) error, stmt S) route {
	return definition(tag, func(r *ddl.Runner, stmt S) error { return run(r.Roles(), stmt) }, stmt)
}

// soleDefinition is definition, for a statement that must be all that its transaction does.
func soleDefinition[S any](tag string, run func(*ddl.Runner, S) error, stmt S) route {
	return route{metric: monitor.Other, run: func(s *session, ctx context.Context, c command) (*result, error) {
		if err := s.requireAlone(tag); err != nil {
			return nil, err
		}
		return definition(tag, run, stmt).run(s, ctx, c)
	}}
}

// storedSetting is definition, for a statement that stores the value of a SET.
func storedSetting[S any](tag string, run func(*grant.Runner, S, string) error, stmt S, set *pg_query.VariableSetStmt) route {
	return route{metric: monitor.Other, run: func(s *session, ctx context.Context, c command) (*result, error) {
		value, err := s.valueOf(set)
		if err != nil {
			return nil, err
		}
		return ofRoles(tag, func(r *grant.Runner, stmt S) error { return run(r, stmt, value) }, stmt).run(s, ctx, c)
	}}
}
