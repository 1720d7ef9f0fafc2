package sqlfront

import (
	"maps"
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

var comparisonOps = map[string]expr.Op{"=": expr.OpEq, "<>": expr.OpNe, "<": expr.OpLt, "<=": expr.OpLe, ">": expr.OpGt, ">=": expr.OpGe}

// comparisonFamilies lists the types that have comparisons. Those of a family compare with each other, as the later of the two.
var comparisonFamilies = [][]types.OID{
	{types.Int2OID, types.Int4OID, types.Int8OID},
	{types.Float4OID, types.Float8OID},
	{types.NameOID, types.TextOID},
	{types.DateOID, types.TimestampOID, types.TimestampTZOID},
	{types.NumericOID}, {types.CharOID}, {types.BoolOID}, {types.TimeOID}, {types.IntervalOID}, {types.ByteaOID}, {types.UUIDOID},
	{types.SingleCharOID}, {types.ObjectIDOID}, {types.OIDVectorOID}, {types.TidOID}, {types.XidOID}, {types.ACLItemOID},
	{types.JSONBOID}, {types.RecordOID}, {types.AnyArrayOID}, {types.AnyEnumOID},
	{types.InetOID}, {types.BitOID}, {types.VarbitOID}, {types.TSVectorOID}, {types.TSQueryOID},
	{types.Int4RangeOID}, {types.Int8RangeOID}, {types.NumRangeOID}, {types.DateRangeOID}, {types.TSRangeOID}, {types.TSTZRangeOID},
}

// comparisons are the signatures of every comparison. They have no kernel, since the evaluator compares by itself.
var comparisons = func() (all []*function.Function) {
	for _, family := range comparisonFamilies {
		for _, left := range family {
			for _, right := range family {
				all = append(all, &function.Function{Args: []types.Type{types.Of(left), types.Of(right)}, Result: types.Bool})
			}
		}
	}
	return all
}()

// Comparisons returns the operators that the evaluator computes by itself, for the catalog to list.
func Comparisons() (all []*function.Function) {
	for _, symbol := range slices.Sorted(maps.Keys(comparisonOps)) {
		for _, c := range comparisons {
			all = append(all, &function.Function{Name: symbol, Args: c.Args, Result: c.Result})
		}
	}
	return all
}

// findOperator chooses among the prefix or the infix operators of a symbol.
func (b *binding) findOperator(symbol string, at int32, given ...types.Type) (signature, bool) {
	supposed := mapped(given, types.Type.Plain)
	if i := slices.Index(given, types.Unknown); i >= 0 && len(given) == 2 {
		supposed[i] = supposed[1-i]
	}
	operators := comparisons
	if _, compares := comparisonOps[symbol]; !compares || len(given) != 2 {
		operators = b.Catalog.Functions(schema.Name{Name: symbol})
	}
	if f := find(operators, func(f *function.Function) bool { return slices.EqualFunc(f.Args, supposed, types.Type.Is) }); f != nil {
		return signature{Function: f, params: f.Args}, true
	}
	var candidates []signature
	for _, f := range operators {
		if c := (signature{Function: f, params: f.Args}); len(f.Args) == len(given) && c.accepts(given) {
			candidates = append(candidates, c)
		}
	}
	best := closest(candidates, given)
	if len(best) == 1 {
		return best[0], true
	}
	names := mapped(given, func(t types.Type) string { return t.WithMod(types.NoMod).String() })
	written := strings.Join(slices.Insert(names, len(names)-1, symbol), " ")
	switch {
	case len(best) > 1:
		b.report(at, pgerr.New(pgerr.AmbiguousFunction, "operator is not unique: %s", written).
			WithHint("Could not choose a best candidate operator. You might need to add explicit type casts."))
	default:
		b.report(at, pgerr.New(pgerr.UndefinedFunction, "operator does not exist: %s", written).
			WithHint("No operator matches the given name and argument types. You might need to add explicit type casts."))
	}
	return signature{}, false
}

// operator binds a prefix or an infix operator.
func (b *binding) operator(symbol string, at int32, operands ...value) value {
	for i, operand := range operands {
		operands[i] = b.refreshed(operand)
	}
	match, ok := b.findOperator(symbol, at, typesOf(operands)...)
	if !ok {
		return value{Expr: expr.Null(types.Bool)}
	}
	applied := b.apply(match, operands)
	if match.NewKernel != nil {
		return applied.scalar()
	}
	left, right := applied.args[0], applied.args[1]
	b.checkComparable(left, right)
	common := comparedAs(left.Type, right.Type)
	op := comparisonOps[symbol]
	operands = []value{left.with(b.comparand(left, common)), right.with(b.comparand(right, common))}
	b.requireDetermined(applied.collation)
	if op == expr.OpEq || op == expr.OpNe {
		return value{Expr: expr.Predicate(op, b.equatedTogether(operands...)...)}
	}
	b.refuseSearchOrder(left)
	return value{Expr: expr.Predicate(op, b.orderedTogether(operands...)...)}
}

// comparedAs returns the type in which two of one family are compared.
func comparedAs(left, right types.Type) types.Type {
	if !left.Is(right) {
		for _, family := range comparisonFamilies {
			if slices.Index(family, right.OID()) > slices.Index(family, left.OID()) {
				return right.Bare()
			}
		}
	}
	return left.Bare()
}

// comparand converts an operand no further than the evaluator needs, which takes the integers alike, and text as varchar.
func (b *binding) comparand(v value, common types.Type) *expr.Expr {
	switch {
	case common.IsInteger():
		return v.Expr
	case common == types.Text && v.Op == expr.OpCast && v.Func == nil && v.Args[0].Type.Base == types.VarcharOID:
		return v.Args[0]
	}
	return b.coerce(v, common, implicit)
}

// checkComparable refuses to compare arrays or records whose members do not.
func (b *binding) checkComparable(left, right value) {
	b.requireEquality(value{Expr: left.Expr})
	if left.shape == nil || right.shape == nil {
		return
	}
	for i := range min(len(left.shape), len(right.shape)) {
		if x, y := left.shape[i].t.Bare(), right.shape[i].t.Bare(); x != y {
			b.fail(nowhere, pgerr.DatatypeMismatch, "cannot compare dissimilar column types %s and %s at record column %d", x, y, i+1)
		}
	}
	if len(left.shape) != len(right.shape) {
		b.fail(nowhere, pgerr.DatatypeMismatch, "cannot compare record types with different numbers of columns")
	}
}

// negated returns NOT e, in the form that joins and pruning understand best.
func negated(e *expr.Expr) *expr.Expr {
	switch {
	case e.Op.IsComparison():
		return expr.Predicate(e.Op.Negate(), e.Args...)
	case e.Op == expr.OpOr:
		return expr.And(expr.Map(e.Args, negated)...)
	}
	return expr.Not(e)
}
