package sqlfront

import (
	"cmp"
	"slices"

	"github.com/winnowdb/winnow/internal/value/cast"
	collations "github.com/winnowdb/winnow/internal/value/collation"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// The evaluator orders text by its bytes. Under any other collation the binder gives it sort keys to order instead.

// isLinguistic reports whether a value, or a field of it, has such a collation.
func (v value) isLinguistic() bool {
	return anyCollation(v.collated().name, v.shape, types.Collation.IsLinguistic)
}

func anyCollation(own types.Collation, shape []field, test func(types.Collation) bool) bool {
	return test(own) || slices.ContainsFunc(shape, func(f field) bool {
		return anyCollation(cmp.Or(f.collation.name, f.t.Collation()), f.shape, test)
	})
}

// sortsAlike reports whether the collations of two values give one order.
func sortsAlike(a, b value) bool {
	return a.collated().name == b.collated().name || !a.isLinguistic() && !b.isLinguistic()
}

// ordered returns what to sort in place of a value.
func (b *binding) ordered(v value) *expr.Expr { return b.orderedTogether(v)[0] }

// orderedTogether returns what to compare in place of values of one type.
func (b *binding) orderedTogether(values ...value) []*expr.Expr {
	if !slices.ContainsFunc(values, value.isLinguistic) {
		return exprsOf(values)
	}
	if slices.ContainsFunc(values, func(v value) bool { return v.shape != nil }) {
		return b.orderedRecords(values)
	}
	common := b.commonCollation(values...)
	if b.requireDetermined(common); !common.name.IsLinguistic() {
		return exprsOf(values)
	}
	return mapped(values, func(v value) *expr.Expr { return keyOf(collations.Key(common.name), v) })
}

func keyOf(f *function.Function, v value) *expr.Expr {
	key := types.Bytea
	if v.Type.IsArray() {
		key, _ = types.ArrayOf(key)
	}
	return expr.Call(f, key, v.Expr)
}

// orderedRecords makes each record anew, of what its fields are ordered by.
func (b *binding) orderedRecords(records []value) []*expr.Expr {
	if slices.ContainsFunc(records, func(v value) bool {
		return v.Type.IsArray() || len(v.shape) != len(records[0].shape) || v.Has(expr.OpSubquery) || v.IsVolatile()
	}) {
		b.refuse(records[0].at(), "ordering such records by the collation of a field")
		return exprsOf(records)
	}
	fields := make([][]*expr.Expr, len(records))
	for position := range records[0].shape {
		for i, key := range b.orderedTogether(mapped(records, func(v value) value { return fieldAt(v, position) })...) {
			fields[i] = append(fields[i], key)
		}
	}
	keys := make([]*expr.Expr, len(records))
	for i, record := range records {
		keys[i] = expr.Case(types.Record, expr.IsNull(record.Expr), expr.Null(types.Record), expr.Call(function.MakeRecord, types.Record, fields[i]...))
	}
	return keys
}

// textOfKey returns the value of type t of which key is the sort key.
func textOfKey(key *expr.Expr, t types.Type) *expr.Expr {
	text := expr.Call(collations.Text, t.Bare(), key)
	if t.Mod < 0 {
		return text
	}
	return expr.Relabel(expr.Cast(cast.Fit(true), t, text), t.Bare()) // the key of a char lacks its padding
}

// inCollatedOrder makes a call that orders its arguments do so by their collation.
func (b *binding) inCollatedOrder(c call) call {
	isExtreme := c.Computes == function.Minimum || c.Computes == function.Maximum
	for i, arg := range c.args {
		if !arg.isLinguistic() || !isExtreme && !slices.Contains(c.Compares, i) {
			continue
		}
		switch key := b.ordered(arg); {
		case i > 0:
			c.args[i] = arg.with(key) // it only chooses among the values of the first
		case arg.shape != nil || !isExtreme:
			b.refuse(arg.at(), "%s under the collation %q", c.Name, b.nameOf(arg.collated().name))
		default:
			key = keyOf(collations.FullKey(arg.collated().name), arg)
			c.args[i], c.result, c.ofKey = arg.with(key), key.Type, arg.Type
		}
	}
	return c
}

// extremeOf returns GREATEST or LEAST of some values of type t.
func (b *binding) extremeOf(f *function.Function, t types.Type, values []value) *expr.Expr {
	keys := b.orderedTogether(values...)
	switch {
	case keys[0] == values[0].Expr:
		return expr.Call(f, t, keys...)
	case values[0].shape != nil:
		return b.refuse(nowhere, "%s of records with a collation", f.Name).Expr
	}
	full := collations.FullKey(b.commonCollation(values...).name)
	keys = mapped(values, func(v value) *expr.Expr { return keyOf(full, v) })
	return textOfKey(expr.Call(f, keys[0].Type, keys...), t)
}
