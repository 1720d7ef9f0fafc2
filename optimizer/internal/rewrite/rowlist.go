package rewrite

import (
	"slices"

	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// MinHashedRows is the length from which looking a row up in a list is faster than comparing it with each.
const MinHashedRows = 16

// HashRowLists rewrites a long list of rows, however it is spelled, as the subquery that has the same three-valued result:
//
//	(a = 1 AND b = 2) OR (a = 3 AND b = 4) OR ...     =  (a, b) IN (VALUES (1, 2), (3, 4), ...)
//	(a <> 1 OR b <> 2) AND (a <> 3 OR b <> 4) AND ... =  NOT (a, b) IN (VALUES (1, 2), (3, 4), ...)
//
// It declines where an operand is volatile, or can fail and is not the first, since those before may guard it.
func HashRowLists(env *expr.Env, root plan.Node) plan.Node {
	return BottomUp(env, root, func(node plan.Node) plan.Node {
		node = plan.MapExprs(node, func(e *expr.Expr) *expr.Expr { return e.Rewrite(hashRowList) })
		if filter, ok := node.(*plan.Filter); ok {
			filter.Conditions = hashRowList(expr.And(filter.Conditions...)).Conjuncts()
		}
		return node
	})
}

// rowList is some operands, and the rows of constants that they are compared with.
type rowList struct {
	operands []*expr.Expr
	rows     [][]*expr.Expr
}

func hashRowList(e *expr.Expr) *expr.Expr {
	if e.Op != expr.OpOr && e.Op != expr.OpAnd || len(e.Args) < MinHashedRows {
		return e
	}
	within, compares := expr.OpAnd, expr.OpEq
	if e.Op == expr.OpAnd {
		within, compares = expr.OpOr, expr.OpNe
	}
	var list rowList
	first := -1
	var args []*expr.Expr
	for _, arm := range e.Args {
		switch {
		case arm.Op != within || !list.add(arm.Args, compares):
			args = append(args, arm)
		case first < 0:
			first = len(args)
		}
	}
	if len(list.rows) < MinHashedRows {
		return e
	}
	if e.Op == expr.OpAnd {
		return expr.And(slices.Insert(args, first, expr.Not(list.subquery()))...)
	}
	return expr.Or(slices.Insert(args, first, list.subquery())...)
}

// add takes the tests of one row, if they compare the list's operands with constants.
func (l *rowList) add(tests []*expr.Expr, compares expr.Op) bool {
	operands, row := make([]*expr.Expr, len(tests)), make([]*expr.Expr, len(tests))
	for i, test := range tests {
		if test.Op != compares || test.Args[1].Op != expr.OpConst {
			return false
		}
		operands[i], row[i] = test.Args[0], expr.Const(memberType(test.Args[0].Type), test.Args[1].Value)
		if operand := operands[i]; operand.IsVolatile() || i > 0 && operand.MayFail() || operand.Type.Base == types.RecordOID {
			return false
		}
	}
	if l.operands != nil && !slices.EqualFunc(l.operands, operands, expr.Equal) {
		return false
	}
	l.operands, l.rows = operands, append(l.rows, row)
	return true
}

// memberType returns a type that holds any constant that an operand is compared with.
func memberType(operand types.Type) types.Type {
	if operand.IsInteger() {
		return types.Int8
	}
	return operand.Bare()
}

func (l *rowList) subquery() *expr.Expr {
	values := &plan.Values{Rows: l.rows}
	subquery := &expr.Subquery{Kind: expr.SubqueryAny, Plan: values}
	var tests []*expr.Expr
	for _, operand := range l.operands {
		param, member := expr.NewColumn(expr.Format(operand), operand.Type), expr.NewColumn("listed", memberType(operand.Type))
		subquery.Params, values.Columns = append(subquery.Params, param), append(values.Columns, member)
		tests = append(tests, expr.Predicate(expr.OpEq, param.Outer(), member.Ref()))
	}
	subquery.Test = expr.And(tests...)
	return &expr.Expr{Op: expr.OpSubquery, Type: types.Bool, Args: l.operands, Subquery: subquery}
}
