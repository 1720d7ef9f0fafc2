package engine

import (
	"context"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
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
	// kept is set for a prepared INSERT.
	kept *keptPlan
	// elsewhere says that the text is not that of the client's present message.
	elsewhere bool
}

// inner returns a part of the command.
func (c command) inner(node *pg_query.Node) command {
	c.Node, c.promised, c.kept = node, nil, nil
	return c
}

// locate drops the position of an error, if it would point into the wrong text.
func (c command) locate(err error) error {
	if err == nil || !c.elsewhere {
		return err
	}
	return pgerr.From(err).Unplaced()
}

// start runs a command, apart from reading its rows.
func (s *session) start(ctx context.Context, c command) (r *result, err error) {
	if err := s.admit(c.Node); err != nil {
		return nil, err
	}
	s.tx.started++
	s.showRunning(c.Source)
	if c, err = s.resolve(ctx, c); err == nil {
		way := routeOf(c.Node)
		s.tx.hasRead = s.tx.hasRead || !way.local
		r, err = way.run(s, ctx, c)
	}
	return r, c.locate(err)
}

// describe infers the types of a command's parameters, and returns the columns of its rows, or nil if it has none.
func (s *session) describe(ctx context.Context, c command) (parameters []types.Type, columns []backend.Column, err error) {
	way := routeOf(c.Node)
	if way.columns != nil {
		columns, err = way.columns(s)
	}
	switch {
	case err != nil:
	case way.inner != nil:
		parameters, _, err = s.describe(ctx, c.inner(way.inner))
		return parameters, columns, err
	case way.query:
		st := s.newStatement(ctx)
		defer st.closeUnread()
		parameters, query, err := st.describe(c)
		if err == nil && tableAs(c.Node) == nil {
			columns = resultColumns(c.Node, query)
		}
		return parameters, columns, err
	}
	return c.parameterTypes, columns, err
}
