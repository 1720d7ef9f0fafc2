package sqlfront

import (
	"slices"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// sqlJSON binds the constructors and the predicate of SQL/JSON. It declines any other node.
func (s *scope) sqlJSON(node *pg.Node) (_ value, ok bool) {
	switch n := content(node).(type) {
	case *pg.JsonValueExpr:
		v := s.jsonValue(s.expr(n.RawExpr), n.Format)
		if s.jsonValueTypes == nil {
			s.jsonValueTypes = map[*pg.JsonValueExpr]types.Type{}
		}
		s.jsonValueTypes[n] = v.Type
		return v, true
	case *pg.JsonIsPredicate:
		return s.isJSON(n), true
	case *pg.JsonObjectConstructor:
		var args []*pg.Node
		for _, member := range n.Exprs {
			args = append(args, memberNodes(member.GetJsonKeyValue())...)
		}
		return s.jsonConstructor(function.JSONStyle{Object: true, OmitsNulls: n.AbsentOnNull, UniqueKeys: n.Unique}, args, n.Output), true
	case *pg.JsonArrayConstructor:
		return s.jsonConstructor(function.JSONStyle{OmitsNulls: n.AbsentOnNull}, n.Exprs, n.Output), true
	case *pg.JsonArrayQueryConstructor:
		return s.jsonArrayOfQuery(n), true
	case *pg.JsonObjectAgg:
		return s.jsonAggregate(function.JSONStyle{Object: true, OmitsNulls: n.AbsentOnNull, UniqueKeys: n.Unique}, memberNodes(n.Arg), n.Constructor), true
	case *pg.JsonArrayAgg:
		return s.jsonAggregate(function.JSONStyle{OmitsNulls: n.AbsentOnNull}, []*pg.Node{jsonValueNode(n.Arg)}, n.Constructor), true
	}
	return value{}, false
}

// jsonColumnName returns the name that a constructor gives its column, or nothing for another node.
func jsonColumnName(node *pg.Node) string {
	switch content(node).(type) {
	case *pg.JsonObjectConstructor:
		return "json_object"
	case *pg.JsonArrayConstructor, *pg.JsonArrayQueryConstructor:
		return "json_array"
	case *pg.JsonObjectAgg:
		return "json_objectagg"
	case *pg.JsonArrayAgg:
		return "json_arrayagg"
	}
	return ""
}

func jsonValueNode(n *pg.JsonValueExpr) *pg.Node {
	return &pg.Node{Node: &pg.Node_JsonValueExpr{JsonValueExpr: n}}
}

func memberNodes(n *pg.JsonKeyValue) []*pg.Node { return []*pg.Node{n.Key, jsonValueNode(n.Value)} }

func saysFormatJSON(format *pg.JsonFormat) bool {
	return format.GetFormatType() == pg.JsonFormatType_JS_FORMAT_JSON
}

func saysEncoding(format *pg.JsonFormat) bool {
	return format.GetEncoding() > pg.JsonEncoding_JS_ENC_DEFAULT
}

// transcoded converts between text and its bytes.
func (b *binding) transcoded(direction string, v value) value {
	return b.builtin(direction, v, value{Expr: expr.Const(types.Name, types.BytesValue("UTF8"))})
}

// jsonValue binds a value within a constructor. FORMAT JSON says that a string is JSON already.
func (s *scope) jsonValue(v value, format *pg.JsonFormat) value {
	switch v = s.resolved(v); {
	case saysEncoding(format) && v.Type.Base != types.ByteaOID:
		return s.fail(format.Location, pgerr.DatatypeMismatch, "JSON ENCODING clause is only allowed for bytea input type")
	case !saysFormatJSON(format) || v.Type.IsJSON():
	case v.Type.Base == types.ByteaOID:
		v = s.cast(s.transcoded("convert_from", v), types.JSON, v.at())
	case v.Type.IsString():
		v = s.cast(v, types.JSON, v.at())
	default:
		return s.fail(format.Location, pgerr.DatatypeMismatch, "cannot use non-string types with explicit FORMAT JSON clause")
	}
	return v
}

// returnedType returns the type that a constructor names, or none.
func (s *scope) returnedType(output *pg.JsonOutput) types.Type {
	if output == nil {
		return types.Type{}
	}
	t, format := s.typeName(output.TypeName), output.GetReturning().GetFormat()
	switch isBytea := t.Base == types.ByteaOID; {
	case t.Info().Category == types.PseudoCategory:
		s.fail(nowhere, pgerr.FeatureNotSupported, "returning pseudo-types is not supported in SQL/JSON functions")
	case saysFormatJSON(format) && !isBytea && !t.IsJSON() && !t.IsString():
		s.fail(format.Location, pgerr.FeatureNotSupported, "cannot use JSON format with non-string output types")
	case saysEncoding(format) && !isBytea:
		s.fail(format.Location, pgerr.FeatureNotSupported, "cannot set JSON encoding for non-bytea output types")
	case format.GetEncoding() > pg.JsonEncoding_JS_ENC_UTF8:
		s.report(format.Location, pgerr.New(pgerr.FeatureNotSupported, "unsupported JSON encoding").WithHint("Only UTF8 JSON encoding is supported."))
	}
	return t
}

// returned converts a constructor's result. Without a type it is jsonb if one of the values was, and otherwise json.
func (s *scope) returned(v value, t types.Type, sawBinary bool) value {
	switch {
	case t == types.Type{} && sawBinary:
		t = types.JSONB
	case t == types.Type{} || s.failed():
		return v
	case t.Base == types.ByteaOID:
		v = s.transcoded("convert_to", s.cast(v, types.Text, nowhere))
	}
	return s.cast(v, t, nowhere)
}

func (s *scope) jsonConstructor(style function.JSONStyle, nodes []*pg.Node, output *pg.JsonOutput) value {
	args, t := mapped(nodes, s.expr), s.returnedType(output)
	style.Binary = t.Base == types.JSONBOID || output == nil && slices.ContainsFunc(args, func(v value) bool { return v.Type.Base == types.JSONBOID })
	c := signature{Function: function.JSONConstructors[style], params: slices.Repeat([]types.Type{types.Any}, len(args))}
	if len(args) == 0 {
		return s.returned(value{Expr: expr.Call(c.Function, c.Result)}, t, false)
	}
	return s.returned(s.apply(c, args).scalar(), t, false)
}

func (s *scope) jsonAggregate(style function.JSONStyle, args []*pg.Node, n *pg.JsonAggConstructor) value {
	t := s.returnedType(n.Output)
	style.Binary = t.Base == types.JSONBOID
	name := []*pg.Node{pg.MakeStrNode(schema.SystemSchema), pg.MakeStrNode(style.AggregateName())}
	v := s.funcCall(&pg.FuncCall{Funcname: name, Args: args, AggOrder: n.AggOrder, AggFilter: n.AggFilter, Over: n.Over, Location: n.Location})
	return s.returned(v, t, s.jsonValueTypes[args[len(args)-1].GetJsonValueExpr()].Base == types.JSONBOID)
}

func (s *scope) jsonArrayOfQuery(n *pg.JsonArrayQueryConstructor) value {
	// The link holds the whole constructor, so that it is written like no other subquery.
	whole := &pg.Node{Node: &pg.Node_JsonArrayQueryConstructor{JsonArrayQueryConstructor: n}}
	q := s.subquery(&pg.SubLink{SubLinkType: pg.SubLinkType_EXPR_SUBLINK, Subselect: n.Query, Testexpr: whole, Location: n.Location})
	if len(q.columns) != 1 {
		return s.fail(n.Location, pgerr.SyntaxError, "subquery must return only one column")
	}
	element, t := s.jsonValue(q.columns[0].value, n.Format), s.returnedType(n.Output)
	style := function.JSONStyle{Binary: t.Base == types.JSONBOID || n.Output == nil && element.Type.Base == types.JSONBOID, OmitsNulls: true}
	collect := function.Lookup(style.AggregateName())[0]
	q.node = &plan.Aggregate{Input: q.node, Calls: []plan.AggregateCall{{
		Result: expr.NewColumn(collect.Name, collect.Result), Func: collect, Args: []*expr.Expr{withFieldNames(element).Expr},
	}}}
	return s.returned(value{Expr: s.close(q, expr.SubqueryScalar, collect.Result, nil)}, t, false)
}

var jsonKinds = map[pg.JsonValueType]int{
	pg.JsonValueType_JS_TYPE_ANY:    function.JSONObjects | function.JSONArrays | function.JSONScalars,
	pg.JsonValueType_JS_TYPE_OBJECT: function.JSONObjects,
	pg.JsonValueType_JS_TYPE_ARRAY:  function.JSONArrays,
	pg.JsonValueType_JS_TYPE_SCALAR: function.JSONScalars,
}

func (s *scope) isJSON(n *pg.JsonIsPredicate) value {
	v := s.resolved(s.expr(n.Expr))
	switch {
	case v.Type.Base == types.ByteaOID:
		v = s.transcoded("convert_from", v)
	case !v.Type.IsString() && !v.Type.IsJSON():
		return s.fail(nowhere, pgerr.DatatypeMismatch, "cannot use type %s in IS JSON predicate", v.Type.Bare())
	}
	return value{Expr: expr.Call(function.IsJSON, types.Bool, v.Expr, int4Const(jsonKinds[n.ItemType]), expr.Const(types.Bool, types.BoolValue(n.UniqueKeys)))}
}

// withFieldNames readies a record, or an array of them, for a function that makes or reads JSON.
func withFieldNames(v value) value {
	if v.shape != nil && (v.Type.Is(types.Record) || v.Type.Element().Is(types.Record)) {
		v.Expr = expr.Call(function.NameFields, v.Type, v.Expr, expr.Const(types.Record, fieldNames(v.shape)))
	}
	return v
}

// withDefinitions hands a function that fills records its column definition list.
func withDefinitions(call *expr.Expr, columns []*column) *expr.Expr {
	args := slices.Clone(call.Args)
	for _, c := range columns {
		args = append(args, textConst(c.name), expr.Null(c.Type))
	}
	return call.WithArgs(args...)
}

// jsonSubscripts binds those of a jsonb as the steps of a path, and reports whether the first is an integer.
func (s *scope) jsonSubscripts(subscripts []*pg.A_Indices) (steps []*expr.Expr, startsWithInteger bool) {
	for i, n := range subscripts {
		if n.IsSlice {
			s.fail(max(location(n.Uidx), location(n.Lidx)), pgerr.DatatypeMismatch, "jsonb subscript does not support slices")
			return nil, false
		}
		step := s.resolved(s.expr(n.Uidx))
		isInteger := canCast(step.Type, types.Int4, implicit)
		if isInteger == canCast(step.Type, types.Text, implicit) {
			s.report(step.at(), pgerr.New(pgerr.DatatypeMismatch, "subscript type %s is not supported", step.Type.Bare()).
				WithHint("jsonb subscript must be coercible to either integer or text."))
		}
		steps, startsWithInteger = append(steps, s.coerce(step, types.Text, explicit)), startsWithInteger || isInteger && i == 0
	}
	return steps, startsWithInteger
}

func (s *scope) subscriptJSON(document value, subscripts []*pg.A_Indices) value {
	steps, _ := s.jsonSubscripts(subscripts)
	return document.with(expr.Call(function.Exact("jsonb_extract_path", types.JSONB, types.Text), types.JSONB, slices.Insert(steps, 0, document.Expr)...))
}

func (s *scope) assignInJSON(document *expr.Expr, subscripts []*pg.A_Indices, v value, c *schema.Column) *expr.Expr {
	steps, asArray := s.jsonSubscripts(subscripts)
	args := slices.Insert(steps, 0, document, s.assignedPart(v, types.JSONB, c), expr.Const(types.Bool, types.BoolValue(asArray)))
	return expr.Call(function.AssignJSON, types.JSONB, args...)
}
