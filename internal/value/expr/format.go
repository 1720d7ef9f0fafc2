package expr

import (
	"strings"
	"time"
	"unicode"

	"github.com/winnowdb/winnow/internal/value/types"
)

var symbols = map[Op]string{
	OpEq: "=", OpNe: "<>", OpLt: "<", OpLe: "<=", OpGt: ">", OpGe: ">=",
	OpNotDistinct: "IS NOT DISTINCT FROM", OpAnd: "AND", OpOr: "OR",
}

// maxFormattedItems keeps a long IN list from swamping a plan.
const maxFormattedItems = 20

// Format returns an expression as text for people to read. It is close to SQL, but need not parse.
func Format(e *Expr) string {
	switch e.Op {
	case OpConst:
		return formatConst(e)
	case OpColumn, OpLocal, OpParam:
		return e.Name
	case OpOuter:
		return "outer." + e.Name
	case OpCall:
		return formatCall(e)
	case OpCast:
		return "(" + Format(e.Args[0]) + ")::" + e.Type.String()
	case OpIn:
		list := FormatList(e.Args[1:min(len(e.Args), 1+maxFormattedItems)], ", ")
		if len(e.Args) > 1+maxFormattedItems {
			list += ", ..."
		}
		return "(" + Format(e.Args[0]) + " IN (" + list + "))"
	case OpIsNull:
		return "(" + Format(e.Args[0]) + " IS NULL)"
	case OpNot:
		if arg := e.Args[0]; arg.Op == OpIsNull {
			return "(" + Format(arg.Args[0]) + " IS NOT NULL)"
		}
		return "(NOT " + Format(e.Args[0]) + ")"
	case OpCase:
		text, args := "CASE", e.Args
		for ; len(args) > 1; args = args[2:] {
			text += " WHEN " + Format(args[0]) + " THEN " + Format(args[1])
		}
		return text + " ELSE " + Format(args[0]) + " END"
	case OpCoalesce:
		return "COALESCE(" + FormatList(e.Args, ", ") + ")"
	case OpLet:
		return "(" + Format(e.Args[1]) + " WHERE value = " + Format(e.Args[0]) + ")"
	case OpAny:
		return "(" + Format(e.Args[1]) + " FOR ANY OF " + Format(e.Args[0]) + ")"
	case OpSubquery:
		return [...]string{"", "EXISTS ", "ANY ", "ARRAY "}[e.Subquery.Kind] + "SubPlan(" + FormatList(e.Args, ", ") + ")"
	}
	return "(" + FormatList(e.Args, " "+symbols[e.Op]+" ") + ")"
}

// FormatList formats each expression, with separator between them.
func FormatList(exprs []*Expr, separator string) string {
	parts := make([]string, len(exprs))
	for i, e := range exprs {
		parts[i] = Format(e)
	}
	return strings.Join(parts, separator)
}

func formatCall(e *Expr) string {
	name := e.Func.Name
	switch {
	case strings.ContainsFunc(name, unicode.IsLetter):
		return name + "(" + FormatList(e.Args, ", ") + ")"
	case len(e.Args) == 1:
		return "(" + name + " " + Format(e.Args[0]) + ")"
	}
	return "(" + FormatList(e.Args, " "+name+" ") + ")"
}

func formatConst(e *Expr) string {
	switch {
	case e.Value.Null:
		return "NULL"
	case e.Type.Base == types.BoolOID && e.Value.IsTrue():
		return "true"
	case e.Type.Base == types.BoolOID:
		return "false"
	}
	text := string(types.AppendText(nil, &types.Env{Location: time.UTC}, e.Type, e.Value))
	if e.Type.Base == types.Int4OID {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'::" + e.Type.String()
}
