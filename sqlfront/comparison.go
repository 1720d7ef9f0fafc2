package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// operand is one side of a comparison. A row constructor is kept as its fields, which compare one by one.
type operand struct {
	fields []value
	isRow  bool
}

func (s *scope) operand(node *pg.Node) operand {
	if row := node.GetRowExpr(); row != nil {
		if fields := s.exprList(row.Args); s.checkRowWidth(len(fields)) {
			return operand{fields: fields, isRow: true}
		}
	}
	return operand{fields: []value{s.expr(node)}}
}

func (s *scope) whole(o operand) value {
	if o.isRow {
		return s.row(o.fields)
	}
	return o.fields[0]
}

func (o operand) share(body func(operand) *expr.Expr) *expr.Expr {
	return shareAll(o.fields, func(fields []value) *expr.Expr { return body(operand{fields: fields, isRow: o.isRow}) })
}

func (s *scope) operation(n *pg.A_Expr) value {
	symbol := builtinName(n.Name)
	switch n.Kind {
	case pg.A_Expr_Kind_AEXPR_OP_ANY, pg.A_Expr_Kind_AEXPR_OP_ALL:
		return s.overArray(n, symbol)
	case pg.A_Expr_Kind_AEXPR_DISTINCT:
		return value{Expr: expr.Not(s.notDistinct(n))}
	case pg.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		return value{Expr: s.notDistinct(n)}
	case pg.A_Expr_Kind_AEXPR_NULLIF:
		return s.nullIf(n)
	case pg.A_Expr_Kind_AEXPR_IN:
		return value{Expr: s.operand(n.Lexpr).share(func(left operand) *expr.Expr { return s.inList(n, symbol, left) })}
	case pg.A_Expr_Kind_AEXPR_BETWEEN, pg.A_Expr_Kind_AEXPR_BETWEEN_SYM:
		return value{Expr: s.between(n)}
	case pg.A_Expr_Kind_AEXPR_NOT_BETWEEN, pg.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		return value{Expr: expr.Not(s.between(n))}
	}
	if n.Lexpr == nil {
		return s.operator(symbol, n.Location, s.expr(n.Rexpr))
	}
	left := s.operand(n.Lexpr)
	if link := n.Rexpr.GetSubLink(); left.isRow && link.GetSubLinkType() == pg.SubLinkType_EXPR_SUBLINK {
		return value{Expr: s.compareWithRow(symbol, n.Location, left.fields, link)}
	}
	return s.infix(symbol, n.Location, left, s.operand(n.Rexpr))
}

func (s *scope) infix(symbol string, at int32, left, right operand) value {
	if left.isRow && right.isRow {
		return value{Expr: s.compareRows(symbol, at, left.fields, right.fields)}
	}
	return s.operator(symbol, at, s.whole(left), s.whole(right))
}

func (s *scope) sameWidth(at int32, left, right []value) bool {
	if len(left) != len(right) {
		s.fail(at, pgerr.SyntaxError, "unequal number of entries in row expressions")
	}
	return len(left) == len(right)
}

func (s *scope) compareRows(symbol string, at int32, left, right []value) *expr.Expr {
	test := func(symbol string, x, y value) *expr.Expr {
		result := s.operator(symbol, at, x, y)
		if result.Type != types.Bool {
			s.fail(at, pgerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", result.Type.Bare())
		}
		return result.Expr
	}
	switch _, compares := comparisonOps[symbol]; {
	case !s.sameWidth(at, left, right):
		return expr.False
	case len(left) == 0:
		return s.fail(at, pgerr.FeatureNotSupported, "cannot compare rows of zero length").Expr
	case len(left) == 1:
		return test(symbol, left[0], right[0])
	case !compares:
		test(symbol, left[0], right[0])
		return s.fail(at, pgerr.FeatureNotSupported, "could not determine interpretation of row comparison operator %s", symbol).Expr
	case symbol == "=" || symbol == "<>":
		tests := make([]*expr.Expr, len(left))
		for i := range left {
			tests[i] = test(symbol, left[i], right[i])
		}
		if symbol == "=" {
			return expr.And(tests...)
		}
		return expr.Or(tests...)
	}
	return shareAll([]value{left[0], right[0]}, func(first []value) *expr.Expr {
		test(symbol, first[0], first[1]) // so that an error names the operator as written
		decides, ties := test(symbol[:1], first[0], first[1]), test("=", first[0], first[1])
		rest := s.compareRows(symbol, at, left[1:], right[1:])
		if rest.MayFail() {
			return expr.Case(types.Bool, ties, rest, decides) // AND would go on to the rest after a NULL
		}
		return expr.Or(decides, expr.And(ties, rest))
	})
}

func (s *scope) notDistinct(n *pg.A_Expr) *expr.Expr {
	switch {
	case n.Rexpr.GetAConst().GetIsnull():
		return expr.IsNull(s.expr(n.Lexpr).Expr)
	case n.Lexpr.GetAConst().GetIsnull():
		return expr.IsNull(s.expr(n.Rexpr).Expr)
	}
	left, right := s.operand(n.Lexpr), s.operand(n.Rexpr)
	if !left.isRow || !right.isRow {
		left.fields, right.fields = []value{s.whole(left)}, []value{s.whole(right)}
	}
	if !s.sameWidth(n.Location, left.fields, right.fields) {
		return expr.False
	}
	tests := make([]*expr.Expr, len(left.fields))
	for i := range tests {
		tests[i] = expr.Predicate(expr.OpNotDistinct, s.operator("=", n.Location, left.fields[i], right.fields[i]).Args...)
	}
	return expr.And(tests...)
}

func (s *scope) nullIf(n *pg.A_Expr) value {
	args := []value{s.expr(n.Lexpr), s.expr(n.Rexpr)}
	match, ok := s.findOperator("=", n.Location, typesOf(args)...)
	if !ok {
		return args[0]
	}
	args = s.apply(match, args).args
	return s.oneOf(share(args[0], func(first value) *expr.Expr {
		return expr.Case(first.Type, s.operator("=", n.Location, first, args[1]).Expr, expr.Null(first.Type), first.Expr)
	}), args)
}

func (s *scope) between(n *pg.A_Expr) *expr.Expr {
	bounds := n.Rexpr.GetList().Items
	return s.operand(n.Lexpr).share(func(x operand) *expr.Expr {
		test := func(symbol string, bound operand) *expr.Expr { return s.infix(symbol, n.Location, x, bound).Expr }
		if n.Kind == pg.A_Expr_Kind_AEXPR_BETWEEN || n.Kind == pg.A_Expr_Kind_AEXPR_NOT_BETWEEN {
			return expr.And(test(">=", s.operand(bounds[0])), test("<=", s.operand(bounds[1])))
		}
		return s.operand(bounds[0]).share(func(a operand) *expr.Expr {
			return s.operand(bounds[1]).share(func(b operand) *expr.Expr {
				return expr.Or(expr.And(test(">=", a), test("<=", b)), expr.And(test(">=", b), test("<=", a)))
			})
		})
	})
}

// inList binds IN, or NOT IN if symbol is <>. The items that read no column are brought to one type,
// if they have one. Any other is compared by itself.
func (s *scope) inList(n *pg.A_Expr, symbol string, left operand) *expr.Expr {
	items := mapped(n.Rexpr.GetList().Items, s.operand)
	isFixed := func(o operand) bool { return !o.isRow && !o.fields[0].Has(expr.OpColumn) }
	var fixed []value
	for _, item := range items {
		if isFixed(item) {
			fixed = append(fixed, item.fields[0])
		}
	}
	var tests []*expr.Expr
	if !left.isRow && len(fixed) > 1 && !slices.ContainsFunc(slices.Concat(fixed, left.fields), value.isLoose) {
		common, ok := convergentType(append(typesOf(left.fields), typesOf(fixed)...))
		if ok && !common.IsArray() && common != types.Record {
			tests, items = append(tests, s.inSet(symbol, n.Location, left.fields[0], fixed, common)), slices.DeleteFunc(items, isFixed)
		}
	}
	for _, item := range items {
		tests = append(tests, s.infix(symbol, n.Location, left, item).Expr)
	}
	if symbol == "=" {
		return expr.Or(tests...)
	}
	return expr.And(tests...)
}

func (s *scope) inSet(symbol string, at int32, left value, members []value, common types.Type) *expr.Expr {
	for i, member := range members {
		members[i] = member.with(s.coerce(member, common, implicit))
	}
	s.commonCollation(append(members, left)...)
	// A comparison with a stand-in shows which conversions each side needs.
	standIn := expr.NewColumn("member", common)
	model := s.operator(symbol, at, left, value{Expr: standIn.Local()})
	if s.failed() {
		return expr.False
	}
	args := append(make([]*expr.Expr, 0, len(members)+1), model.Args[0])
	for _, member := range members {
		args = append(args, s.coerce(member, model.Args[1].Type.Bare(), implicit))
	}
	if symbol == "=" {
		return expr.Predicate(expr.OpIn, args...)
	}
	return expr.Not(expr.Predicate(expr.OpIn, args...))
}

// overArray binds "x op ANY (array)" and "x op ALL (array)".
func (s *scope) overArray(n *pg.A_Expr, symbol string) value {
	left, array := s.expr(n.Lexpr), s.expr(n.Rexpr)
	if array.isUnknown() {
		match, ok := s.findOperator(symbol, n.Location, left.Type, array.Type)
		if !ok {
			return left
		}
		in, _ := match.instantiate([]types.Type{left.Type, array.Type})
		array = array.with(s.coerce(array, s.arrayOf(s.concrete(in, match.params[1]), n.Location), implicit))
	}
	if !array.Type.IsArray() {
		return s.fail(n.Location, pgerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	return value{Expr: share(left, func(left value) *expr.Expr {
		element := expr.NewColumn("element", array.Type.Element())
		test := s.operator(symbol, n.Location, left, value{Expr: element.Local(), shape: array.shape, collation: array.collation})
		if test.Type != types.Bool {
			s.fail(n.Location, pgerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
		}
		if n.Kind == pg.A_Expr_Kind_AEXPR_OP_ANY {
			return expr.Any(array.Expr, element, test.Expr)
		}
		return expr.Not(expr.Any(array.Expr, element, negated(test.Expr)))
	})}
}
