package sqlfront

import (
	"fmt"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/internal/catalog/schema"
)

func dotted(nodes []*pg.Node) string { return strings.Join(Names(nodes), ".") }

// objectName returns the name of a function or a type. Of more than three parts the first are one schema, which nothing has.
func objectName(nodes []*pg.Node) schema.Name {
	if name, err := schema.NameOf(Names(nodes)); err == nil {
		return name
	}
	return schema.Name{Schema: dotted(nodes[:len(nodes)-1]), Name: lastWord(nodes)}
}

// builtinName returns the name of an operator, a collation or the like, without pg_catalog before it.
func builtinName(nodes []*pg.Node) string {
	if len(nodes) == 3 {
		nodes = nodes[1:]
	}
	return strings.TrimPrefix(dotted(nodes), "pg_catalog.")
}

func nodeName(node *pg.Node) string {
	return strings.TrimPrefix(fmt.Sprintf("%T", node.GetNode()), "*pg_query.Node_")
}

// content returns the message that a Node wraps, or nil.
func content(node *pg.Node) proto.Message {
	if node.GetNode() == nil {
		return nil
	}
	message := node.ProtoReflect()
	return message.Get(message.WhichOneof(message.Descriptor().Oneofs().Get(0))).Message().Interface()
}

// location returns where the text of an expression starts.
func location(node *pg.Node) int32 {
	switch n := content(node).(type) {
	case *pg.A_Expr:
		return leftmost(n.Location, location(n.Lexpr))
	case *pg.BoolExpr:
		return leftmost(n.Location, location(n.Args[0]))
	case *pg.FuncCall:
		if len(n.Args) > 0 {
			return leftmost(n.Location, location(n.Args[0]))
		}
		return n.Location
	case *pg.TypeCast:
		if n.Location < 0 {
			return location(n.Arg) // a literal after the name of its type
		}
		return leftmost(n.Location, location(n.Arg))
	case *pg.NullTest:
		return location(n.Arg)
	case *pg.BooleanTest:
		return location(n.Arg)
	case *pg.JsonValueExpr:
		return location(n.RawExpr)
	case *pg.CollateClause:
		return location(n.Arg)
	case *pg.A_Indirection:
		return location(n.Arg)
	case *pg.SortBy:
		return location(n.Node)
	case *pg.SubLink:
		return leftmost(n.Location, location(n.Testexpr))
	case interface{ GetLocation() int32 }:
		return n.GetLocation()
	}
	return nowhere
}

func leftmost(a, b int32) int32 {
	if a < 0 || b < 0 {
		return max(a, b)
	}
	return min(a, b)
}

// sameSyntax reports whether two trees differ only in their locations.
func sameSyntax(a, b protoreflect.Message) bool {
	fields := a.Descriptor().Fields()
	same, unmatched := true, 0
	b.Range(func(protoreflect.FieldDescriptor, protoreflect.Value) bool { unmatched++; return true })
	a.Range(func(field protoreflect.FieldDescriptor, x protoreflect.Value) bool {
		unmatched--
		switch y := b.Get(field); {
		case field == fields.ByName("location"):
		case !b.Has(field):
			same = false
		case field.Message() == nil:
			same = x.Equal(y)
		case !field.IsList():
			same = sameSyntax(x.Message(), y.Message())
		default:
			same = x.List().Len() == y.List().Len()
			for i := 0; same && i < x.List().Len(); i++ {
				same = sameSyntax(x.List().Get(i).Message(), y.List().Get(i).Message())
			}
		}
		return same
	})
	return same && unmatched == 0
}

// columnName returns the name of the result column that an expression without an alias makes.
func (b *binding) columnName(node *pg.Node) string {
	if name, _ := b.suggestName(node); name != "" {
		return name
	}
	return "?column?"
}

// suggestName returns a name for an expression. One that is not firm gives way to that of a cast or CASE around it.
func (b *binding) suggestName(node *pg.Node) (name string, firm bool) {
	switch n := node.GetNode().(type) {
	case *pg.Node_ColumnRef:
		return lastWord(n.ColumnRef.Fields), true
	case *pg.Node_AIndirection:
		if name := lastWord(n.AIndirection.Indirection); name != "" {
			return name, true
		}
		return b.suggestName(n.AIndirection.Arg)
	case *pg.Node_FuncCall:
		return lastWord(n.FuncCall.Funcname), true
	case *pg.Node_AExpr:
		if n.AExpr.Kind == pg.A_Expr_Kind_AEXPR_NULLIF {
			return "nullif", true
		}
	case *pg.Node_TypeCast:
		if name, firm := b.suggestName(n.TypeCast.Arg); firm {
			return name, true
		}
		return lastWord(n.TypeCast.TypeName.Names), false
	case *pg.Node_CaseExpr:
		if name, firm := b.suggestName(n.CaseExpr.Defresult); firm {
			return name, true
		}
		return "case", false
	case *pg.Node_CollateClause:
		return b.suggestName(n.CollateClause.Arg)
	case *pg.Node_SubLink:
		switch n.SubLink.SubLinkType {
		case pg.SubLinkType_EXISTS_SUBLINK:
			return "exists", true
		case pg.SubLinkType_ARRAY_SUBLINK:
			return "array", true
		case pg.SubLinkType_EXPR_SUBLINK:
			return b.scalarNames[n.SubLink], true
		}
	case *pg.Node_GroupingFunc:
		return "grouping", true
	case *pg.Node_AArrayExpr:
		return "array", true
	case *pg.Node_RowExpr:
		return "row", true
	case *pg.Node_CoalesceExpr:
		return "coalesce", true
	case *pg.Node_MinMaxExpr:
		return strings.ToLower(minMaxKeyword(n.MinMaxExpr)), true
	case *pg.Node_SqlvalueFunction:
		return valueKeyword(n.SqlvalueFunction), true
	}
	name = jsonColumnName(node)
	return name, name != ""
}

func lastWord(nodes []*pg.Node) string {
	for i := len(nodes) - 1; i >= 0; i-- {
		if word := nodes[i].GetString_(); word != nil {
			return word.Sval
		}
	}
	return ""
}

func minMaxKeyword(n *pg.MinMaxExpr) string { return strings.TrimPrefix(n.Op.String(), "IS_") }

// valueKeyword returns the keyword of a function that is called without brackets, such as current_date.
func valueKeyword(n *pg.SQLValueFunction) string {
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(n.Op.String(), "SVFOP_"), "_N"))
}

func endsWithStar(nodes []*pg.Node) bool {
	return len(nodes) > 0 && nodes[len(nodes)-1].GetAStar() != nil
}
