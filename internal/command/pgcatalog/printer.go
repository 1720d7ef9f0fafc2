package pgcatalog

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/sqlfront"
)

func isFunctionCall(e *expr.Expr) bool {
	return e.Op == expr.OpCall && e.Func != function.MakeArray && (e.Func.Routine != 0 || strings.ContainsFunc(e.Func.Name, unicode.IsLetter))
}

// isCallable reports whether a function's name finds it, under some collation.
func isCallable(f *function.Function) bool {
	return slices.ContainsFunc(function.Lookup(f.Name), func(named *function.Function) bool { return named == f || named.ASCII == f })
}

// printer spells a bound expression. When pretty, it leaves out the parentheses that are plainly not needed.
type printer struct {
	env    *types.Env
	pretty bool
	// atTimeZone says that timezone() was written as AT TIME ZONE.
	atTimeZone bool
	failed     bool
}

var comparisons = map[expr.Op]string{expr.OpEq: "=", expr.OpNe: "<>", expr.OpLt: "<", expr.OpLe: "<=", expr.OpGt: ">", expr.OpGe: ">="}

func (p *printer) print(e *expr.Expr) string {
	switch {
	case e.Op == expr.OpConst:
		return literal(p.env, e.Type, e.Value)
	case e.Op == expr.OpColumn:
		return p.env.Quote(e.Name)
	case e.Op == expr.OpCast:
		return p.cast(e.Args[0], e.Type)
	case e.Op == expr.OpCoalesce:
		return "COALESCE(" + p.list(e.Args) + ")"
	case e.Op == expr.OpCall && e.Func == function.MakeArray:
		return "ARRAY[" + p.list(e.Args) + "]" + pick(len(e.Args) == 0, "::"+spellType(p.env, e.Type), "")
	case isFunctionCall(e) && e.Func.Routine != 0:
		name, found := p.env.Names.ObjectName(types.RegProcOID, e.Func.Routine)
		// The binder has put in the defaults, and gathered the arguments of a VARIADIC parameter.
		p.failed = p.failed || !found || len(e.Func.Defaults) > 0 || slices.ContainsFunc(e.Func.Args, takesArray)
		return name + "(" + p.list(e.Args) + ")"
	case isFunctionCall(e) && p.atTimeZone && e.Func.Name == "timezone" && len(e.Args) == 2:
		return "(" + p.operand(e, e.Args[1]) + " AT TIME ZONE " + p.operand(e, e.Args[0]) + ")"
	case isFunctionCall(e):
		p.failed = p.failed || !isCallable(e.Func) || types.QuoteIdentifier(e.Func.Name) != e.Func.Name
		args := each(e.Args, p.print)
		if isSearch := e.Type.Base == types.TSVectorOID || e.Type.Base == types.TSQueryOID; isSearch && len(args) == 2 && e.Args[0].Type == types.Text {
			args[0] = strings.TrimSuffix(args[0], "::text") + "::regconfig" // PostgreSQL takes no text for a configuration
		}
		return p.env.Quote(e.Func.Name) + "(" + strings.Join(args, ", ") + ")"
	}
	operation := p.operation(e)
	return pick(p.pretty, operation, "("+operation+")")
}

func takesArray(parameter types.Type) bool {
	return sqlfront.VariadicElement(parameter) != types.Type{}
}

func (p *printer) list(exprs []*expr.Expr) string { return strings.Join(each(exprs, p.print), ", ") }

func (p *printer) array(elements []*expr.Expr) string {
	array := "ARRAY[" + p.list(elements) + "]"
	if elements[0].Type.Base == types.VarcharOID {
		return pick(p.pretty, array, "("+array+")") + "::text[]"
	}
	return array
}

func (p *printer) cast(arg *expr.Expr, to types.Type) string {
	// The binder applies a modifier in a step of its own.
	if to.Mod >= 0 && arg.Op == expr.OpCast && arg.Type == to.Bare() {
		arg = arg.Args[0]
	}
	if arg.Op == expr.OpConst && arg.Type == to.Bare() {
		return literal(p.env, to, arg.Value)
	}
	if p.pretty && isAtom(arg) {
		return p.print(arg) + "::" + spellType(p.env, to)
	}
	return "(" + p.print(arg) + ")::" + spellType(p.env, to)
}

func (p *printer) operation(e *expr.Expr) string {
	operand := func(arg *expr.Expr) string {
		if e.Op != expr.OpIsNull && arg.Type.Base == types.VarcharOID {
			return p.cast(arg, types.Text) // varchar has no operators of its own
		}
		return p.operand(e, arg)
	}
	switch {
	case comparisons[e.Op] != "":
		return operand(e.Args[0]) + " " + comparisons[e.Op] + " " + operand(e.Args[1])
	case e.Op == expr.OpCall && len(e.Args) == 2:
		return operand(e.Args[0]) + " " + e.Func.Name + " " + operand(e.Args[1])
	case e.Op == expr.OpCall && len(e.Args) == 1:
		return e.Func.Name + " " + operand(e.Args[0])
	case e.Op == expr.OpAnd, e.Op == expr.OpOr:
		return strings.Join(each(e.Args, operand), pick(e.Op == expr.OpAnd, " AND ", " OR "))
	case e.Op == expr.OpIn:
		return operand(e.Args[0]) + " = ANY (" + p.array(e.Args[1:]) + ")"
	case e.Op == expr.OpNot && e.Args[0].Op == expr.OpIn:
		return operand(e.Args[0].Args[0]) + " <> ALL (" + p.array(e.Args[0].Args[1:]) + ")"
	case isOverList(e):
		return operand(e.Args[1].Args[0]) + " " + comparisons[e.Args[1].Op] + " ANY (" + p.array(e.Args[0].Args) + ")"
	case e.Op == expr.OpNot && isOverList(e.Args[0]):
		array, test := e.Args[0].Args[0], e.Args[0].Args[1]
		return operand(test.Args[0]) + " " + comparisons[test.Op.Negate()] + " ALL (" + p.array(array.Args) + ")"
	case e.Op == expr.OpIsNull:
		return operand(e.Args[0]) + " IS NULL"
	case e.Op == expr.OpNot && e.Args[0].Op == expr.OpIsNull:
		return p.operand(e.Args[0], e.Args[0].Args[0]) + " IS NOT NULL"
	case e.Op == expr.OpNot:
		return "NOT " + operand(e.Args[0])
	}
	p.failed = true
	return ""
}

// isOverList matches "x op ANY (ARRAY[...])", which is how a dump spells IN.
func isOverList(e *expr.Expr) bool {
	return e.Op == expr.OpAny && e.Args[0].Func == function.MakeArray && len(e.Args[0].Args) > 0 &&
		e.Args[1].Op.IsComparison() && e.Args[1].Args[1].Op == expr.OpLocal
}

func (p *printer) operand(parent, e *expr.Expr) string {
	if !p.pretty || isAtom(e) || bindsTighter(e, parent) {
		return p.print(e)
	}
	return "(" + p.print(e) + ")"
}

func isAtom(e *expr.Expr) bool {
	return isFunctionCall(e) || e.Func == function.MakeArray || slices.Contains([]expr.Op{expr.OpConst, expr.OpColumn, expr.OpCast, expr.OpCoalesce}, e.Op)
}

func bindsTighter(e, parent *expr.Expr) bool {
	if parent.Op == expr.OpAnd || parent.Op == expr.OpOr || parent.Op == expr.OpNot {
		test := e
		if e.Op == expr.OpNot {
			test = e.Args[0]
		}
		isList := test.Op == expr.OpIn || test.Op == expr.OpAny
		return !isList && (e.Op != expr.OpAnd && e.Op != expr.OpOr || e.Op == parent.Op || parent.Op == expr.OpOr)
	}
	inner, outer := arithmeticRank(e), arithmeticRank(parent)
	return outer > 0 && (inner > outer || inner == outer && e == parent.Args[0])
}

func arithmeticRank(e *expr.Expr) int {
	if e.Op != expr.OpCall || len(e.Args) != 2 {
		return 0
	}
	return map[string]int{"+": 1, "-": 1, "*": 2, "/": 2, "%": 2}[e.Func.Name]
}

// literal spells a constant, with its type unless the parser would give it that type anyway.
func literal(env *types.Env, t types.Type, value types.Value) string {
	if value.Null {
		return "NULL::" + spellType(env, t)
	}
	spelled := types.Format(env, t, value)
	switch unsigned := spelled != "" && unicode.IsDigit(rune(spelled[0])); {
	case t.Base == types.BoolOID:
		return strconv.FormatBool(value.IsTrue())
	case t.Base == types.Int4OID && unsigned:
		return spelled
	case t.Base == types.NumericOID && unsigned && strings.Contains(spelled, "."):
		return spelled + pick(t.Mod < 0, "", "::"+t.String())
	}
	return "'" + strings.ReplaceAll(spelled, "'", "''") + "'::" + spellType(env, t)
}
