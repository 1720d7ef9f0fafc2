package pgcatalog

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/winnowdb/winnow/internal/expr"
	"github.com/winnowdb/winnow/internal/function"
	"github.com/winnowdb/winnow/internal/schema"
	"github.com/winnowdb/winnow/internal/types"
	"github.com/winnowdb/winnow/sqlfront"
)

func init() {
	provide(getExpression, "pg_get_expr(pg_node_tree, oid) text", "pg_get_expr(pg_node_tree, oid, bool) text")
}

// storedExpressions is the content of a pg_node_tree.
type storedExpressions struct {
	// Type is what a bare literal is read as, or zero.
	Type  types.OID `json:"type"`
	Texts []string  `json:"sql"`
}

// nodeTree returns NULL for no texts.
func nodeTree(of types.OID, texts ...string) types.Value {
	if len(texts) == 0 {
		return null
	}
	encoded, _ := json.Marshal(storedExpressions{of, texts}) // strings always encode
	return text(string(encoded))
}

func getExpression(c call) (types.Value, error) {
	var stored storedExpressions
	table := pick(c.oid(1) == 0, &schema.Table{}, c.ByOID(c.oid(1)))
	if err := json.Unmarshal([]byte(c.text(0)), &stored); err != nil || table == nil {
		return null, err
	}
	return text(strings.Join(each(stored.Texts, func(sql string) string {
		shown, _ := c.showExpression(table, sql, stored.Type, c.option(2))
		return shown
	}), ", ")), nil
}

func (c *Catalog) binder() *sqlfront.Binder {
	env := c.Settings().Format
	env.Names = c
	return &sqlfront.Binder{Catalog: c, Env: &env}
}

var (
	bareLiteral    = regexp.MustCompile(`(?is)^(null|e?'([^']|'')*')$`)
	sessionKeyword = regexp.MustCompile(`(?i)\b(current_(date|timestamp|user|role|catalog|schema)|localtime(stamp)?|session_user)\b(\(\d+\))?`)
	pinnedSequence = regexp.MustCompile(`\b\d+::regclass\b`)
)

// showExpression returns a stored expression as PostgreSQL prints it, which is what clients parse.
// One that the binder turns into something with no spelling of its own stays as its author wrote it.
func (c *Catalog) showExpression(table *schema.Table, sql string, of types.OID, pretty bool) (shown string, isCall bool) {
	keyword := sessionKeyword.FindString(sql)
	if keyword == sql {
		return strings.ToUpper(sql), true
	}
	var as types.Type
	if of != 0 && bareLiteral.MatchString(sql) {
		as = types.Of(of)
	}
	binder := c.binder()
	if compiled, err := binder.CompileExpr(sql, table.NewColumns(), as); err == nil && keyword == "" {
		p := printer{env: binder.Env, pretty: pretty}
		if shown := p.print(compiled); !p.failed {
			return shown, isFunctionCall(compiled)
		}
	}
	sql = pinnedSequence.ReplaceAllStringFunc(sql, func(pinned string) string {
		oid, _ := strconv.Atoi(strings.TrimSuffix(pinned, "::regclass"))
		return literal(binder.Env, types.Of(types.RegClassOID), num(oid))
	})
	return pick(pretty, sql, "("+sql+")"), false
}

func isFunctionCall(e *expr.Expr) bool {
	return e.Op == expr.OpCall && strings.ContainsFunc(e.Func.Name, unicode.IsLetter)
}

// printer spells a bound expression. When pretty, it leaves out the parentheses that are plainly not needed.
type printer struct {
	env    *types.Env
	pretty bool
	failed bool
}

var comparisons = map[expr.Op]string{expr.OpEq: "=", expr.OpNe: "<>", expr.OpLt: "<", expr.OpLe: "<=", expr.OpGt: ">", expr.OpGe: ">="}

func (p *printer) print(e *expr.Expr) string {
	switch {
	case e.Op == expr.OpConst:
		return literal(p.env, e.Type, e.Value)
	case e.Op == expr.OpColumn:
		return types.QuoteIdentifier(e.Name)
	case e.Op == expr.OpCast:
		return p.cast(e.Args[0], e.Type)
	case e.Op == expr.OpCoalesce:
		return "COALESCE(" + p.list(e.Args) + ")"
	case isFunctionCall(e):
		p.failed = p.failed || !slices.Contains(function.Lookup(e.Func.Name), e.Func) || types.QuoteIdentifier(e.Func.Name) != e.Func.Name
		return e.Func.Name + "(" + p.list(e.Args) + ")"
	}
	operation := p.operation(e)
	return pick(p.pretty, operation, "("+operation+")")
}

func (p *printer) list(exprs []*expr.Expr) string { return strings.Join(each(exprs, p.print), ", ") }

func (p *printer) cast(arg *expr.Expr, to types.Type) string {
	// The binder applies a modifier in a step of its own.
	if to.Mod >= 0 && arg.Op == expr.OpCast && arg.Type == types.Of(to.OID) {
		arg = arg.Args[0]
	}
	if arg.Op == expr.OpConst && arg.Type == types.Of(to.OID) {
		return literal(p.env, to, arg.Value)
	}
	if p.pretty && isAtom(arg) {
		return p.print(arg) + "::" + spellType(to)
	}
	return "(" + p.print(arg) + ")::" + spellType(to)
}

func (p *printer) operation(e *expr.Expr) string {
	operand := func(arg *expr.Expr) string {
		if e.Op != expr.OpIsNull && arg.Type.OID == types.VarcharOID {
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
		return operand(e.Args[0]) + " = ANY (ARRAY[" + p.list(e.Args[1:]) + "])"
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

func (p *printer) operand(parent, e *expr.Expr) string {
	if !p.pretty || isAtom(e) || bindsTighter(e, parent) {
		return p.print(e)
	}
	return "(" + p.print(e) + ")"
}

func isAtom(e *expr.Expr) bool {
	return isFunctionCall(e) || slices.Contains([]expr.Op{expr.OpConst, expr.OpColumn, expr.OpCast, expr.OpCoalesce}, e.Op)
}

func bindsTighter(e, parent *expr.Expr) bool {
	if parent.Op == expr.OpAnd || parent.Op == expr.OpOr || parent.Op == expr.OpNot {
		return e.Op != expr.OpIn && (e.Op != expr.OpAnd && e.Op != expr.OpOr || e.Op == parent.Op || parent.Op == expr.OpOr)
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
		return "NULL::" + spellType(t)
	}
	spelled := types.Format(env, t, value)
	switch unsigned := spelled != "" && unicode.IsDigit(rune(spelled[0])); {
	case t.OID == types.BoolOID:
		return strconv.FormatBool(value.IsTrue())
	case t.OID == types.Int4OID && unsigned:
		return spelled
	case t.OID == types.NumericOID && unsigned && strings.Contains(spelled, "."):
		return spelled + pick(t.Mod < 0, "", "::"+t.String())
	}
	return "'" + strings.ReplaceAll(spelled, "'", "''") + "'::" + spellType(t)
}
