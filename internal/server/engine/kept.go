package engine

import (
	"slices"

	pg_query "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// keptPlan is the plan of a prepared INSERT that reads no table. Neither its arguments nor statistics could improve
// such a plan, so it runs as it was bound, with its parameters still in it.
type keptPlan struct {
	// query is nil if there is none, and then never again will be.
	query *plan.Query
	under circumstances
	// bytes is its part of the session's footprints.
	bytes int64
}

// circumstances are all that decides what a text means.
type circumstances struct {
	catalog  snapshot.Catalog
	rights   auth.Rights
	settings *settings.Values
}

func (st *statement) circumstances() circumstances {
	return circumstances{st.Catalog(), st.Rights(), st.Settings()}
}

// keptExprBytes is about the memory of one node of a kept expression, with the column that it may fill.
const keptExprBytes = 256

// keep makes a described query the command's kept plan, if it is fit to be one and there is room.
func (st *statement) keep(c command, parameterTypes []types.Type, query *plan.Query) {
	st.session.forget(c.kept)
	nodes, isFit := countIfSelfContained(query)
	// An argument of a domain is checked as it is bound, and arguments may decide which partial keys a conflict target means.
	if !isFit || slices.ContainsFunc(parameterTypes, types.Type.IsDefined) || conflictPredicate(c.Node) != nil ||
		st.session.footprints.take(nodes*keptExprBytes) != nil {
		return
	}
	for i, access := range query.Accesses {
		if access.Columns != nil {
			fields := access.Columns() // that function would keep the whole statement in memory
			query.Accesses[i].Columns = func() []schema.FieldID { return fields }
		}
	}
	query.Root = volatileLast(query.Root)
	*c.kept = keptPlan{query, st.circumstances(), nodes * keptExprBytes}
}

// volatileLast computes the other values of a single row before the volatile ones, as folding them would.
// A row with a bad argument then draws nothing from a sequence.
func volatileLast(node plan.Node) plan.Node {
	row, ok := node.(*plan.Project)
	if !ok || !isEmptyRow(row.Input) {
		return node.Map(volatileLast, func(e *expr.Expr) *expr.Expr { return e })
	}
	if !slices.ContainsFunc(row.Exprs, (*expr.Expr).IsVolatile) {
		return &plan.Values{Columns: row.Columns, Rows: [][]*expr.Expr{row.Exprs}}
	}
	first := &plan.Values{Rows: make([][]*expr.Expr, 1)}
	last := &plan.Project{Input: first, Columns: row.Columns, Exprs: slices.Clone(row.Exprs)}
	for i, e := range row.Exprs {
		if !e.IsVolatile() {
			column := expr.NewColumn(row.Columns[i].Name, e.Type)
			first.Columns, first.Rows[0], last.Exprs[i] = append(first.Columns, column), append(first.Rows[0], e), column.Ref()
		}
	}
	return last
}

func isEmptyRow(node plan.Node) bool {
	values, ok := node.(*plan.Values)
	return ok && len(values.Rows) == 1 && len(values.Columns) == 0
}

func conflictPredicate(node *pg_query.Node) *pg_query.Node {
	return node.GetInsertStmt().GetOnConflictClause().GetInfer().GetWhereClause()
}

// countIfSelfContained counts the nodes of the expressions of a query that only stores values which it lists.
func countIfSelfContained(query *plan.Query) (nodes int64, is bool) {
	is = len(query.Executes) == 0 && !query.Invokes
	plan.Walk(query.Root, func(n plan.Node) {
		switch n.(type) {
		case *plan.Modify, *plan.Project, *plan.Values:
		default:
			is = false
		}
		for _, e := range plan.Exprs(n) {
			e.Walk(func(part *expr.Expr) { nodes, is = nodes+1, is && part.Op != expr.OpSubquery })
		}
	})
	return nodes, is
}

// forget takes nil too.
func (s *session) forget(kept *keptPlan) {
	if kept != nil {
		s.footprints.giveBack(kept.bytes)
		*kept = keptPlan{}
	}
}

// bind returns the query of a command, and whether that is its kept plan, which needs no optimizing.
func (st *statement) bind(c command) (_ *plan.Query, isKept bool, _ error) {
	if c.kept != nil && c.kept.query != nil && c.kept.under != st.circumstances() {
		if _, _, err := st.describe(c); err != nil {
			return nil, false, err
		}
	}
	if c.kept != nil && c.kept.query != nil {
		st.env.Arguments = c.arguments
		return c.kept.query, true, nil
	}
	query, err := st.binder(c).Bind(c.Node)
	return query, false, err
}

// describe binds a query without its arguments, and infers the types of its parameters.
func (st *statement) describe(c command) ([]types.Type, *plan.Query, error) {
	binder := st.binder(c)
	binder.ParameterTypes, binder.Describing = slices.Clone(c.parameterTypes), true
	query, err := binder.Bind(c.Node)
	if err == nil && c.kept != nil {
		st.keep(c, binder.ParameterTypes, query)
	}
	return binder.ParameterTypes, query, err
}
