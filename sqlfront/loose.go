package sqlfront

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/plan"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Under a nondeterministic collation, equality too is that of sort keys. Whatever tests or groups values has them
// equated here, or else refuses them.

// isLoose reports whether a value, or a field of it, has such a collation.
func (v value) isLoose() bool {
	return anyCollation(v.collated().name, v.shape, types.Collation.IsLoose)
}

// IsLoose reports whether a column, or a field of it, has a nondeterministic collation.
func IsLoose(c *schema.Column) bool {
	return anyCollation(c.EffectiveCollation(), shapeOf(c.Type), types.Collation.IsLoose)
}

// equated returns what to group by in place of a value.
func (b *binding) equated(v value) *expr.Expr { return b.equatedTogether(v)[0] }

// equatedTogether returns what to test for equality in place of values of one type.
func (b *binding) equatedTogether(values ...value) []*expr.Expr {
	if slices.ContainsFunc(values, value.isLoose) {
		return b.orderedTogether(values...)
	}
	return exprsOf(values)
}

func (b *binding) refuseLoose(what string, values ...value) {
	if slices.ContainsFunc(values, value.isLoose) {
		b.fail(nowhere, pgerr.FeatureNotSupported, "nondeterministic collations are not supported for %s", what)
	}
}

// comparesNothing lists the built-in functions of several texts, or of an array, that never look for one text in another.
var comparesNothing = strings.Fields(`|| concat concat_ws format string_agg lag lead lpad rpad overlay min max arg_min arg_max min_by max_by
	count any_value array_agg unnest cardinality array_length array_to_string array_append array_prepend array_cat num_nulls num_nonnulls pg_typeof`)

// checkLooseCall refuses a function that would compare the bytes of texts that are equal without being the same.
func (b *binding) checkLooseCall(c call) {
	if !c.collation.name.IsLoose() && !slices.ContainsFunc(c.args, func(v value) bool { return v.shape != nil && v.isLoose() }) {
		return
	}
	texts := slices.DeleteFunc(slices.Clone(c.args), func(v value) bool { return v.Type.Collation() == "" && v.shape == nil })
	// A comparison, or the body of a user's function, is bound under the collation.
	isBound := c.NewKernel == nil && c.NewAccumulator == nil && c.Expand == nil
	mayCompare := len(texts) > 1 || len(texts) == 1 && texts[0].Type.IsArray() || c.OrderedSet || c.FromSketches != nil
	if mayCompare && !isBound && !c.Result.IsJSON() && !slices.Contains(comparesNothing, c.Name) {
		b.refuseLoose(c.Name, c.args...)
	}
}

// anyOf returns the aggregate that stands for a group of equal values.
func anyOf(e *expr.Expr) plan.AggregateCall {
	return plan.AggregateCall{Result: expr.NewColumn(expr.Format(e), e.Type), Func: function.Exact("any_value", types.Of(types.AnyElementOID)), Args: []*expr.Expr{e}}
}

// looseKey adds the key of a value with a nondeterministic collation to a GROUP BY.
func (g *grouping) looseKey(v value) int {
	if v.Has(expr.OpSubquery) || v.IsVolatile() {
		g.refuseLoose("grouping by a subquery or a volatile function", v)
	}
	g.standIns = append(g.standIns, anyOf(v.Expr))
	return g.addKey(g.equated(v))
}

// IsLooseKey reports whether a key of a table has a nondeterministic collation.
func (b *Binder) IsLooseKey(key schema.StoredExpr, table *schema.Table) bool {
	s := b.newScope()
	s.over(table, table.NewColumns())
	return s.exprIn(storedClause, parseExpr(key.Text)).isLoose()
}
