package engine

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
	"github.com/winnowdb/winnow/sqlfront"
)

// maxInvocationDepth bounds the recursion of functions. Each level holds a statement open.
const maxInvocationDepth = 500

// invoke is the statement's sqlfront.Invoker. The body's statements belong to the same transaction,
// and one that asks to be run again has the caller's statement run again.
func (st *statement) invoke(in *sqlfront.Invocation, emit func(*vector.Vector) error) error {
	st.invoking.Lock()
	defer st.invoking.Unlock()
	s, routine := st.session, in.Routine()
	if len(s.callers) >= maxInvocationDepth {
		return pgerr.New(pgerr.StatementTooComplex, "stack depth limit exceeded").WithDetail("Functions can call each other %d deep.", maxInvocationDepth)
	}
	s.callers = append(s.callers, st)
	defer func() { s.callers = s.callers[:len(s.callers)-1] }()
	statements, err := in.Statements()
	if err != nil {
		return pgerr.From(err).Unplaced()
	}
	g := guise{settings: routine.Settings}
	if routine.SecurityDefiner {
		g.role = routine.Owner()
	}
	return s.under(g, func() (err error) {
		for i := 0; i < len(statements) && err == nil; i++ {
			if err = st.env.Canceled(); err != nil {
				break
			}
			if sqlfront.IsQuery(statements[i].Node) {
				err = st.runInvoked(in, i, emit)
			} else {
				err = st.runUtility(in, statements[i])
			}
		}
		return err
	})
}

func errNotVolatile() error {
	return pgerr.New(pgerr.FeatureNotSupported, "only a query is allowed in a non-volatile function")
}

func (st *statement) runInvoked(in *sqlfront.Invocation, statement int, emit func(*vector.Vector) error) error {
	inner, isVolatile := st.session.newStatement(st.env.Context), in.Routine().Volatility == function.Volatile
	defer inner.close()
	if inner.env.StatementTime = st.env.StatementTime; !isVolatile {
		inner.SeeAs(st.Statement)
	}
	query, err := inner.binder(command{}).BindInvoked(in, statement)
	if err != nil {
		return err
	}
	p, err := inner.plan(query)
	if err != nil {
		return err
	}
	if p.writes && !isVolatile {
		return errNotVolatile()
	}
	if err := inner.refuseSecondChange(); err != nil {
		return err
	}
	_, err = inner.run(p, nil, func(rows *vector.Batch) error {
		if len(query.Results) == 0 || rows.Rows == 0 {
			return nil
		}
		return emit(rows.Columns[0])
	})
	return err
}

// callersUse reports whether a statement that has called the running function has such an access to a table, or to any of its tree.
func (s *session) callersUse(table types.OID, counts func(plan.Access) bool) bool {
	return slices.ContainsFunc(s.callers, func(caller *statement) bool {
		root := caller.catalog.ByOID(table).Root(caller.catalog.ByOID)
		return root != nil && slices.ContainsFunc(caller.accesses, func(a plan.Access) bool {
			return counts(a) && a.Table.Root(caller.catalog.ByOID).OID == root.OID
		})
	})
}

// refuseSecondChange keeps a function from the rows that its caller is changing, since one of two changes of a row would be lost.
func (st *statement) refuseSecondChange() error {
	changes := func(a plan.Access) bool { return a.Right == plan.Updates || a.Right == plan.Deletes }
	for _, a := range st.accesses {
		if changes(a) && st.session.callersUse(a.Table.OID, changes) {
			return pgerr.Unsupported("a function that updates or deletes rows of %q while its caller does", a.Table.Name)
		}
	}
	return nil
}

func (st *statement) runUtility(in *sqlfront.Invocation, parsed sqlfront.Statement) error {
	switch parsed.Node.Node.(type) {
	case *pg_query.Node_TransactionStmt, *pg_query.Node_CopyStmt, *pg_query.Node_DeclareCursorStmt, *pg_query.Node_FetchStmt,
		*pg_query.Node_ClosePortalStmt, *pg_query.Node_ExecuteStmt:
		return pgerr.Unsupported("%s in a function", parsed.Tokens().CommandName())
	}
	if in.Routine().Volatility != function.Volatile {
		return errNotVolatile()
	}
	r, err := st.session.start(st.env.Context, command{Statement: parsed, elsewhere: true})
	if err == nil {
		r.close()
	}
	return err
}
