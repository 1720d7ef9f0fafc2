package sqlfront

import (
	"strconv"
	"strings"

	pg "github.com/pganalyze/pg_query_go/v5"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Names returns the strings of a list of names.
func Names(nodes []*pg.Node) []string {
	return mapped(nodes, func(node *pg.Node) string { return node.GetString_().GetSval() })
}

// RelationName returns the name that a statement gives a relation.
func RelationName(relation *pg.RangeVar) schema.Name {
	return schema.Name{Database: relation.Catalogname, Schema: relation.Schemaname, Name: relation.Relname}
}

// OptionText returns the text of a literal, or of the value of an option.
func OptionText(node *pg.Node) string {
	constant := node.GetAConst()
	switch {
	case constant.GetIval() != nil, node.GetInteger() != nil:
		return strconv.Itoa(int(constant.GetIval().GetIval() + node.GetInteger().GetIval()))
	case constant.GetFval() != nil, node.GetFloat() != nil:
		return constant.GetFval().GetFval() + node.GetFloat().GetFval()
	case node.GetBoolean() != nil:
		return strconv.FormatBool(node.GetBoolean().GetBoolval())
	case node.GetAStar() != nil:
		return "*"
	case node.GetTypeName() != nil:
		return strings.Join(Names(node.GetTypeName().Names), ".")
	}
	return constant.GetSval().GetSval() + node.GetString_().GetSval()
}

// BoolOption returns the value of an option that is on unless it says otherwise.
func BoolOption(option *pg.DefElem) (bool, error) {
	on, ok := types.ParseBool(OptionText(option.Arg))
	if option.Arg != nil && !ok {
		return false, pgerr.New(pgerr.SyntaxError, "%s requires a Boolean value", option.Defname)
	}
	return on || option.Arg == nil, nil
}

// ObjectWord returns how SQL spells a kind of object.
func ObjectWord(kind pg.ObjectType) string {
	if kind == pg.ObjectType_OBJECT_MATVIEW {
		return "MATERIALIZED VIEW"
	}
	return strings.ReplaceAll(strings.TrimPrefix(kind.String(), "OBJECT_"), "_", " ")
}

// walk visits a node of the parser and all within it.
func walk(node protoreflect.Message, visit func(protoreflect.Message)) {
	visit(node)
	node.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.Message() == nil:
		case field.IsList():
			for i := range value.List().Len() {
				walk(value.List().Get(i).Message(), visit)
			}
		default:
			walk(value.Message(), visit)
		}
		return true
	})
}

// Cascades reports whether a statement says CASCADE.
func Cascades(behavior pg.DropBehavior) bool {
	return behavior == pg.DropBehavior_DROP_CASCADE
}
