package engine

import (
	"context"
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/command/ddl"
	"github.com/winnowdb/winnow/internal/server/backend"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

// command is a statement, or a part of one, with its parameters.
type command struct {
	sqlfront.Statement
	parameterTypes []types.Type
	arguments      []types.Value
	// promised is the columns that the client has been told of, if any.
	promised []backend.Column
	// elsewhere says that the text is not that of the client's present message.
	elsewhere bool
}

// inner returns a part of the command.
func (c command) inner(node *pg_query.Node) command {
	c.Node, c.promised = node, nil
	return c
}

// locate drops the position of an error, if it would point into the wrong text.
func (c command) locate(err error) error {
	if err == nil || !c.elsewhere {
		return err
	}
	unplaced := *pgerr.From(err)
	unplaced.Position = 0
	return &unplaced
}

func isQuery(node *pg_query.Node) bool {
	switch node.GetNode().(type) {
	case *pg_query.Node_SelectStmt, *pg_query.Node_InsertStmt, *pg_query.Node_UpdateStmt, *pg_query.Node_DeleteStmt, *pg_query.Node_MergeStmt:
		return true
	}
	return false
}

// start runs a command, apart from reading its rows.
func (s *session) start(ctx context.Context, c command) (r *result, err error) {
	if err := s.admit(c.Node); err != nil {
		return nil, err
	}
	s.tx.started++
	s.showRunning(c.Source)
	if c, err = s.resolve(ctx, c); err == nil {
		r, err = s.dispatch(ctx, c)
	}
	return r, c.locate(err)
}

func tagged(tag string, err error) (*result, error) { return &result{tag: tag}, err }

// dispatch runs the commands that concern the session alone, and passes the others on.
func (s *session) dispatch(ctx context.Context, c command) (*result, error) {
	switch n := c.Node.Node.(type) {
	case *pg_query.Node_TransactionStmt:
		return tagged(s.controlTransaction(ctx, n.TransactionStmt))
	case *pg_query.Node_VariableSetStmt:
		return tagged(s.setVariable(n.VariableSetStmt))
	case *pg_query.Node_VariableShowStmt:
		return s.show(n.VariableShowStmt)
	case *pg_query.Node_AlterSystemStmt:
		return tagged("ALTER SYSTEM", s.alterSystem(n.AlterSystemStmt.Setstmt))
	case *pg_query.Node_DiscardStmt:
		return tagged(s.discard(n.DiscardStmt))
	case *pg_query.Node_PrepareStmt:
		return tagged("PREPARE", s.prepareInSQL(ctx, c, n.PrepareStmt))
	case *pg_query.Node_DeallocateStmt:
		return tagged(s.deallocate(n.DeallocateStmt))
	case *pg_query.Node_FetchStmt:
		return s.fetch(ctx, c, n.FetchStmt)
	case *pg_query.Node_ClosePortalStmt:
		return tagged(s.closeCursor(n.ClosePortalStmt))
	case *pg_query.Node_UnlistenStmt:
		return tagged("UNLISTEN", nil) // nothing can be listened to
	case *pg_query.Node_ConstraintsSetStmt:
		return tagged("SET CONSTRAINTS", nil) // no constraint that is enforced can be deferred
	case *pg_query.Node_CheckPointStmt:
		return tagged("CHECKPOINT", nil) // every commit is one
	case *pg_query.Node_LockStmt:
		if !s.tx.outlastsStatement() {
			return nil, s.requireBlock("LOCK TABLE")
		}
		return s.define(ctx, c)
	}
	s.tx.hasRead = true
	return s.dispatchToStore(ctx, c)
}

func (s *session) dispatchToStore(ctx context.Context, c command) (*result, error) {
	var err error
	switch n := c.Node.Node.(type) {
	case *pg_query.Node_DeclareCursorStmt:
		return tagged("DECLARE CURSOR", s.declare(ctx, c, n.DeclareCursorStmt))
	case *pg_query.Node_ExplainStmt:
		return s.explain(ctx, c, n.ExplainStmt)
	case *pg_query.Node_CopyStmt:
		return s.copy(ctx, c, n.CopyStmt)
	case *pg_query.Node_VacuumStmt:
		return tagged(s.vacuum(ctx, n.VacuumStmt))
	case *pg_query.Node_AlterRoleSetStmt:
		return s.alterRoleSettings(ctx, c, n.AlterRoleSetStmt)
	case *pg_query.Node_AlterDatabaseSetStmt:
		return s.alterDatabaseSettings(ctx, c, n.AlterDatabaseSetStmt)
	case *pg_query.Node_CreatedbStmt:
		err = s.requireAlone("CREATE DATABASE")
	case *pg_query.Node_DropdbStmt:
		err = s.requireAlone("DROP DATABASE")
	}
	switch {
	case err != nil:
		return nil, err
	case tableAs(c.Node) != nil:
		return s.createTableAs(ctx, c)
	case isQuery(c.Node):
		return s.startQuery(ctx, c)
	}
	return s.define(ctx, c)
}

func (s *session) define(ctx context.Context, c command) (*result, error) {
	return s.attempt(ctx, func(st *statement) (*result, error) { return tagged(st.ddl(c).Run()) })
}

func (st *statement) ddl(c command) *ddl.Runner {
	return &ddl.Runner{Access: &st.Access, Binder: st.binder(command{}), SQL: c.Statement, Evict: st.evict}
}

// describe infers the types of a command's parameters, and returns the columns of its rows, or nil if it has none.
func (s *session) describe(ctx context.Context, c command) (parameters []types.Type, columns []backend.Column, err error) {
	var inner *pg_query.Node
	switch n := c.Node.Node.(type) {
	case *pg_query.Node_VariableShowStmt:
		columns = showColumns(n.VariableShowStmt)
	case *pg_query.Node_FetchStmt:
		columns = s.fetchColumns(n.FetchStmt)
	case *pg_query.Node_ExecuteStmt:
		if p := s.prepared[n.ExecuteStmt.Name]; p != nil {
			columns = p.columns
		}
	case *pg_query.Node_ExplainStmt:
		var options explainOptions
		options, err = readExplainOptions(n.ExplainStmt)
		inner, columns = n.ExplainStmt.Query, options.columns()
	case *pg_query.Node_DeclareCursorStmt:
		inner = n.DeclareCursorStmt.Query
	case *pg_query.Node_CreateTableAsStmt:
		inner = n.CreateTableAsStmt.Query
	}
	switch {
	case err != nil:
	case inner != nil:
		parameters, _, err = s.describe(ctx, c.inner(inner))
		return parameters, columns, err
	case isQuery(c.Node):
		st := s.newStatement(ctx)
		defer st.closeUnread()
		binder := st.binder(c)
		binder.ParameterTypes, binder.Describing = slices.Clone(c.parameterTypes), true
		query, err := binder.Bind(c.Node)
		if err == nil && tableAs(c.Node) == nil {
			columns = resultColumns(c.Node, query)
		}
		return binder.ParameterTypes, columns, err
	}
	return c.parameterTypes, columns, err
}
