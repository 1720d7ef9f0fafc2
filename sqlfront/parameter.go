package sqlfront

import (
	"math"
	"strconv"

	pg "github.com/pganalyze/pg_query_go/v5"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// maxParameters is as many as the protocol can count.
const maxParameters = math.MaxUint16

func (b *binding) parameter(ref *pg.ParamRef) value {
	number := int(ref.Number)
	if number < 1 || number > maxParameters || !b.Describing && number > len(b.Arguments) {
		return b.fail(ref.Location, pgerr.UndefinedParameter, "there is no parameter $%d", number)
	}
	if !b.Describing {
		t := b.ParameterTypes[number-1]
		return value{Expr: b.checked(expr.Const(t, b.Arguments[number-1]), t)}
	}
	for len(b.ParameterTypes) < number {
		b.ParameterTypes = append(b.ParameterTypes, types.Type{})
	}
	e := &expr.Expr{Op: expr.OpParam, Type: b.ParameterTypes[number-1], Name: "$" + strconv.Itoa(number)}
	if e.Type == (types.Type{}) {
		if b.untyped == nil {
			b.untyped = map[*expr.Expr]int32{}
		}
		e.Type, b.untyped[e] = types.Unknown, ref.Location
	}
	return value{Expr: e}
}

// parameterType returns where the type of an OpParam is kept.
func (b *binding) parameterType(e *expr.Expr) *types.Type {
	number, _ := strconv.Atoi(e.Name[1:])
	return &b.ParameterTypes[number-1]
}

func (b *binding) inferParameter(v value, t types.Type) *expr.Expr {
	known := b.parameterType(v.Expr)
	if *known != (types.Type{}) && *known != t {
		b.report(v.at(), pgerr.New(pgerr.AmbiguousParameter, "inconsistent types deduced for parameter %s", v.Name).
			WithDetail("%s versus %s", *known, t))
	}
	*known = t
	delete(b.untyped, v.Expr)
	return &expr.Expr{Op: expr.OpParam, Type: t, Name: v.Name}
}

// refreshed returns an operand that is used more than once, with the type that an earlier use inferred for it.
func (b *binding) refreshed(v value) value {
	if _, unused := b.untyped[v.Expr]; v.Op != expr.OpParam || !v.isUnknown() || unused {
		return v
	}
	return v.with(b.inferParameter(v, *b.parameterType(v.Expr)))
}

// checkParameters refuses a parameter that one use leaves without a type while a later one gives it one.
func (b *binding) checkParameters() {
	var first *expr.Expr
	for e, at := range b.untyped {
		if *b.parameterType(e) != (types.Type{}) && (first == nil || at < b.untyped[first]) {
			first = e
		}
	}
	if first != nil {
		b.fail(b.untyped[first], pgerr.AmbiguousParameter, "could not determine data type of parameter %s", first.Name)
	}
}
