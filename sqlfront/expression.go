package sqlfront

import (
	"math"
	"slices"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

func (s *scope) exprIn(clause Clause, node *pg.Node) value {
	defer s.enter(clause)()
	return s.expr(node)
}

// conditions binds a WHERE, ON or HAVING clause, which may be absent.
func (s *scope) conditions(clause Clause, construct string, node *pg.Node) []*expr.Expr {
	if node == nil {
		return nil
	}
	return s.boolean(s.exprIn(clause, node), construct).Conjuncts()
}

func (s *scope) expr(node *pg.Node) value {
	if s.failed() {
		return value{Expr: expr.Null(types.Unknown)}
	}
	v := s.exprByKind(node)
	if v.node = node; v.Type.IsDefined() {
		v.shape = shapeOf(v.Type)
	}
	return v
}

func (s *scope) exprByKind(node *pg.Node) value {
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return s.columnRef(node)
	case *pg.Node_AConst:
		return s.constant(n.AConst)
	case *pg.Node_ParamRef:
		if s.parameters != nil {
			return s.numberedParameter(node)
		}
		return s.parameter(n.ParamRef)
	case *pg.Node_AExpr:
		return s.operation(n.AExpr)
	case *pg.Node_BoolExpr:
		return value{Expr: s.connective(n.BoolExpr)}
	case *pg.Node_FuncCall:
		return s.funcCall(n.FuncCall)
	case *pg.Node_TypeCast:
		return s.typeCast(n.TypeCast)
	case *pg.Node_SubLink:
		return s.subLink(n.SubLink)
	case *pg.Node_CaseExpr:
		return s.caseExpr(n.CaseExpr)
	case *pg.Node_CoalesceExpr:
		args := mapped(n.CoalesceExpr.Args, s.expr)
		t, exprs := s.unify(args, "COALESCE")
		return s.conditional(expr.Coalesce(t, exprs...), args, "COALESCE")
	case *pg.Node_MinMaxExpr:
		return s.minMax(n.MinMaxExpr)
	case *pg.Node_NullTest:
		return value{Expr: nullTest(s.expr(n.NullTest.Arg), n.NullTest.Nulltesttype == pg.NullTestType_IS_NULL)}
	case *pg.Node_BooleanTest:
		return value{Expr: s.booleanTest(n.BooleanTest)}
	case *pg.Node_AArrayExpr:
		return s.array(n.AArrayExpr, types.Type{})
	case *pg.Node_RowExpr:
		return s.row(s.exprList(n.RowExpr.Args))
	case *pg.Node_AIndirection:
		return s.indirection(n.AIndirection.Arg, n.AIndirection.Indirection)
	case *pg.Node_CollateClause:
		return s.collate(n.CollateClause)
	case *pg.Node_SqlvalueFunction:
		return s.valueFunction(n.SqlvalueFunction)
	case *pg.Node_GroupingFunc:
		return s.groupingFunc(n.GroupingFunc)
	case *pg.Node_SetToDefault:
		return s.fail(n.SetToDefault.Location, pgerr.SyntaxError, "DEFAULT is not allowed in this context")
	case *pg.Node_CurrentOfExpr:
		return s.refuse(nowhere, "WHERE CURRENT OF")
	}
	if v, ok := s.sqlJSON(node); ok {
		return v
	}
	name := nodeName(node)
	if strings.HasPrefix(name, "Xml") {
		name = "SQL/XML"
	}
	return s.refuse(location(node), "%s", name)
}

func (s *scope) constant(c *pg.A_Const) value {
	switch v := c.Val.(type) {
	case *pg.A_Const_Ival:
		return value{Expr: int4Const(int(v.Ival.GetIval()))}
	case *pg.A_Const_Sval:
		return value{Expr: expr.Const(types.Unknown, types.BytesValue(v.Sval.GetSval()))}
	case *pg.A_Const_Boolval:
		return value{Expr: expr.Const(types.Bool, types.BoolValue(v.Boolval.GetBoolval()))}
	case *pg.A_Const_Fval:
		return s.number(v.Fval.Fval, c.Location)
	case *pg.A_Const_Bsval:
		bits, err := types.ParseText(nil, types.Of(types.BitOID), v.Bsval.GetBsval())
		if err != nil {
			return s.report(c.Location, err)
		}
		return value{Expr: expr.Const(types.Of(types.BitOID), bits)}
	}
	return value{Expr: expr.Null(types.Unknown)}
}

// number reads a numeric literal as the narrowest of int4, int8 and numeric that holds it.
func (s *scope) number(text string, at int32) value {
	if !strings.Contains(text, ".") {
		if whole, err := types.ParseText(nil, types.Int8, text); err == nil {
			if whole.Int >= math.MinInt32 && whole.Int <= math.MaxInt32 {
				return value{Expr: expr.Const(types.Int4, whole)}
			}
			return value{Expr: expr.Const(types.Int8, whole)}
		}
	}
	numeric, err := types.ParseText(nil, types.Numeric, text)
	if err != nil {
		return s.report(at, err)
	}
	return value{Expr: expr.Const(types.Numeric, numeric)}
}

func (s *scope) connective(n *pg.BoolExpr) *expr.Expr {
	keyword := strings.TrimSuffix(n.Boolop.String(), "_EXPR")
	args := mapped(n.Args, func(arg *pg.Node) *expr.Expr { return s.boolean(s.expr(arg), keyword) })
	switch n.Boolop {
	case pg.BoolExprType_AND_EXPR:
		return expr.And(args...)
	case pg.BoolExprType_OR_EXPR:
		return expr.Or(args...)
	}
	return expr.Not(args[0])
}

func (s *scope) booleanTest(n *pg.BooleanTest) *expr.Expr {
	keywords := strings.ReplaceAll(n.Booltesttype.String(), "_", " ")
	arg := s.boolean(s.expr(n.Arg), keywords)
	var test *expr.Expr
	switch n.Booltesttype {
	case pg.BoolTestType_IS_TRUE, pg.BoolTestType_IS_NOT_TRUE:
		test = expr.Coalesce(types.Bool, arg, expr.False)
	case pg.BoolTestType_IS_FALSE, pg.BoolTestType_IS_NOT_FALSE:
		test = expr.Coalesce(types.Bool, expr.Not(arg), expr.False)
	default:
		test = expr.IsNull(arg)
	}
	if strings.HasPrefix(keywords, "IS NOT") {
		return expr.Not(test)
	}
	return test
}

// nullTest binds IS NULL or IS NOT NULL. Of a record, either asks about every field.
func nullTest(v value, wantsNull bool) *expr.Expr {
	test, ofFields := expr.IsNull, function.AllFieldsNull
	if !wantsNull {
		test, ofFields = func(e *expr.Expr) *expr.Expr { return expr.Not(expr.IsNull(e)) }, function.NoFieldNull
	}
	// A constant field that fails must do so even where another field settles the test.
	mayFailAlone := func(field *expr.Expr) bool { return field.MayFail() && !field.Has(expr.OpColumn) }
	switch {
	case v.Func == function.MakeRecord && !slices.ContainsFunc(v.Args, mayFailAlone):
		return expr.And(expr.Map(v.Args, test)...)
	case v.Type.Base == types.RecordOID:
		return expr.Coalesce(types.Bool, expr.Call(ofFields, types.Bool, v.Expr), expr.Const(types.Bool, types.BoolValue(wantsNull)))
	}
	return test(v.Expr)
}

func (s *scope) caseExpr(n *pg.CaseExpr) value {
	var results []value
	arms := func(condition func(*pg.CaseWhen) value) *expr.Expr {
		// The ELSE comes first, since it weighs most in the choice of type.
		results = []value{{Expr: expr.Null(types.Unknown)}}
		conditions := mapped(n.Args, func(arm *pg.Node) *expr.Expr {
			test := s.boolean(condition(arm.GetCaseWhen()), "CASE/WHEN")
			results = append(results, s.expr(arm.GetCaseWhen().Result))
			return test
		})
		if n.Defresult != nil {
			results[0] = s.expr(n.Defresult)
		}
		t, exprs := s.unify(results, "CASE")
		args := make([]*expr.Expr, 0, 2*len(conditions)+1)
		for i, test := range conditions {
			args = append(args, test, exprs[i+1])
		}
		return expr.Case(t, append(args, exprs[0])...)
	}
	var e *expr.Expr
	if n.Arg == nil {
		e = arms(func(arm *pg.CaseWhen) value { return s.expr(arm.Expr) })
	} else {
		e = share(s.resolved(s.expr(n.Arg)), func(subject value) *expr.Expr {
			return arms(func(arm *pg.CaseWhen) value { return s.operator("=", arm.Location, subject, s.expr(arm.Expr)) })
		})
	}
	return s.conditional(e, results, "CASE")
}

// conditional finishes an expression that picks one of several alternatives.
func (s *scope) conditional(e *expr.Expr, alternatives []value, construct string) value {
	if at, found := s.findCall(setKind, e); found {
		s.report(at, pgerr.New(pgerr.FeatureNotSupported, "set-returning functions are not allowed in %s", construct).WithHint(moveToLateral))
	}
	return s.oneOf(e, alternatives)
}

func (s *scope) minMax(n *pg.MinMaxExpr) value {
	values := mapped(n.Args, s.expr)
	t, args := s.unify(values, minMaxKeyword(n))
	if !hasEquality(t) {
		return s.fail(nowhere, pgerr.UndefinedFunction, "could not identify a comparison function for type %s", t.Bare())
	}
	for i, arg := range args {
		values[i] = values[i].with(arg)
	}
	if n.Op == pg.MinMaxOp_IS_GREATEST {
		return s.oneOf(s.extremeOf(function.Greatest, t, values), values)
	}
	return s.oneOf(s.extremeOf(function.Least, t, values), values)
}

func (s *scope) typeCast(n *pg.TypeCast) value {
	to := s.typeName(n.TypeName)
	var arg value
	if array := n.Arg.GetAArrayExpr(); array != nil && to.IsArray() {
		arg = s.array(array, to.Plain())
	} else {
		arg = s.expr(n.Arg)
	}
	at := n.Location
	if at < 0 {
		at = n.TypeName.Location
	}
	return s.cast(arg, to, at)
}

// cast is a conversion that the statement asks for.
func (s *scope) cast(v value, to types.Type, at int32) value {
	switch {
	case isPolymorphic(to) || to.Base == types.AnyOID || to == types.Record && v.Type.IsComposite():
		return v
	case !canCast(v.Type, to, explicit):
		return s.fail(at, pgerr.CannotCoerce, "cannot cast type %s to %s", v.Type.WithMod(types.NoMod), to.WithMod(types.NoMod))
	}
	result := v.with(expr.Relabel(s.coerce(v, to, explicit), to))
	if !v.Type.Is(to) {
		result.shape = shapeOf(to)
	}
	if own := to.Collation(); to.IsDomain() && own != types.DefaultCollation && result.collation.strength != explicitCollation {
		result.collation = declaredCollation(own)
	}
	return result
}

func (s *scope) typeName(name *pg.TypeName) types.Type {
	t, err := ResolveType(s.Catalog, name)
	if named := t; t.IsDefined() {
		if len(name.ArrayBounds) > 0 {
			named = t.Named()
		}
		s.noteName(name.Location, name.Names, types.RegTypeOID, named.OID())
	}
	if err != nil {
		s.report(name.Location, err)
	}
	return t
}

// valueFunctionNames maps the keywords that are not themselves the names of functions.
var valueFunctionNames = map[string]string{
	"current_timestamp": "now", "current_role": "current_user", "user": "current_user", "current_catalog": "current_database",
}

func (s *scope) valueFunction(n *pg.SQLValueFunction) value {
	name := valueKeyword(n)
	if alias, ok := valueFunctionNames[name]; ok {
		name = alias
	}
	f := function.Exact(name)
	if f == nil {
		return s.refuse(n.Location, "%s", strings.ToUpper(valueKeyword(n)))
	}
	v := value{Expr: expr.Call(f, f.Result)}
	if !strings.HasSuffix(n.Op.String(), "_N") {
		return v
	}
	rounded, err := v.Type.WithModifier(int(n.Typmod))
	if err != nil {
		return s.report(n.Location, err)
	}
	return s.cast(v, rounded, n.Location)
}
