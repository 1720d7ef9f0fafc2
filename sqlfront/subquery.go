package sqlfront

import (
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// subquery is the query of a SubLink, with the outer values that it reads.
type subquery struct {
	relation
	link    *pg.SubLink
	closure *capture
}

// maxSubqueryDepth bounds the nesting of subqueries in expressions. Making joins of them takes its cube in time.
const maxSubqueryDepth = 50

func (s *scope) subquery(link *pg.SubLink) subquery {
	if !s.clause.allowsSubqueries() {
		s.fail(link.Location, pgerr.FeatureNotSupported, "cannot use subquery in %s", strings.TrimSuffix(s.clause.name(), "s"))
	}
	if s.openSubqueries++; s.openSubqueries > maxSubqueryDepth {
		s.fail(link.Location, pgerr.StatementTooComplex, "subqueries are nested more than %d levels deep", maxSubqueryDepth)
	}
	defer func() { s.openSubqueries-- }()
	edge := s.child()
	edge.closure, edge.barrier = &capture{}, "a subquery"
	return subquery{relation: edge.query(link.Subselect.GetSelectStmt(), queryOptions{}), link: link, closure: edge.closure}
}

// close returns the subquery as an expression.
func (b *binding) close(q subquery, kind expr.SubqueryKind, t types.Type, test *expr.Expr) *expr.Expr {
	if b.failed() {
		return expr.Null(t)
	}
	closed := &expr.Subquery{Kind: kind, Plan: q.node, Params: q.closure.params, Test: test}
	closed.Volatile = plan.IsVolatile(q.node) || test != nil && test.IsVolatile()
	if b.sublinks == nil {
		b.sublinks = map[*expr.Subquery]*pg.SubLink{}
	}
	b.sublinks[closed] = q.link
	return &expr.Expr{Op: expr.OpSubquery, Type: t, Subquery: closed, Args: q.closure.args}
}

func (s *scope) subLink(link *pg.SubLink) value {
	q := s.subquery(link)
	switch link.SubLinkType {
	case pg.SubLinkType_EXISTS_SUBLINK:
		return value{Expr: s.close(q, expr.SubqueryExists, types.Bool, nil)}
	case pg.SubLinkType_ANY_SUBLINK, pg.SubLinkType_ALL_SUBLINK:
		return value{Expr: s.quantified(q)}
	}
	if len(q.columns) != 1 {
		return s.fail(link.Location, pgerr.SyntaxError, "subquery must return only one column")
	}
	only := q.columns[0]
	if link.SubLinkType == pg.SubLinkType_ARRAY_SUBLINK {
		return value{Expr: s.close(q, expr.SubqueryArray, s.arrayHolding(only.Type, link.Location), nil), shape: only.shape, collation: only.collation.asColumn()}
	}
	if s.scalarNames == nil {
		s.scalarNames = map[*pg.SubLink]string{}
	}
	s.scalarNames[link] = only.name
	return value{Expr: s.close(q, expr.SubqueryScalar, only.Type, nil), shape: only.shape, collation: only.collation.asColumn()}
}

func (s *scope) checkWidth(q subquery, width int, at int32) {
	switch {
	case len(q.columns) > width:
		s.fail(at, pgerr.SyntaxError, "subquery has too many columns")
	case len(q.columns) < width:
		s.fail(at, pgerr.SyntaxError, "subquery has too few columns")
	}
}

// quantified binds IN, ANY and ALL over a subquery.
func (s *scope) quantified(q subquery) *expr.Expr {
	symbol := "="
	if len(q.link.OperName) > 0 {
		symbol = builtinName(q.link.OperName)
	}
	left := mapped(s.operand(q.link.Testexpr).fields, func(v value) value { return v.with(s.take(q.closure, v.Expr)) })
	s.checkWidth(q, len(left), q.link.Location)
	right := valuesOf(q.columns)
	for i := range right {
		right[i].collation = right[i].collation.asColumn()
	}
	test := s.compareRows(symbol, q.link.Location, left, right)
	if q.link.SubLinkType == pg.SubLinkType_ANY_SUBLINK {
		return s.close(q, expr.SubqueryAny, types.Bool, test)
	}
	return expr.Not(s.close(q, expr.SubqueryAny, types.Bool, negated(test)))
}

// asRecord returns the only row of a subquery as one value.
func (s *scope) asRecord(q subquery) value {
	record := s.record(q.columns)
	q.node = &plan.Project{Input: q.node, Columns: []expr.Column{expr.NewColumn("row", types.Record)}, Exprs: []*expr.Expr{record.Expr}}
	return record.with(s.close(q, expr.SubqueryScalar, types.Record, nil))
}

// compareWithRow binds "(a, b) op (SELECT x, y ...)".
func (s *scope) compareWithRow(symbol string, at int32, left []value, link *pg.SubLink) *expr.Expr {
	q := s.subquery(link)
	s.checkWidth(q, len(left), at)
	return share(s.asRecord(q), func(record value) *expr.Expr { return s.compareRows(symbol, at, left, fieldsOf(record)) })
}
