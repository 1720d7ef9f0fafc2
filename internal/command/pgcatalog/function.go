package pgcatalog

import (
	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// call is one call of a system function.
type call struct {
	*Catalog
	env  *function.Env
	args []types.Value
	// types holds the type of each argument.
	types []types.Type
}

func (c call) oid(arg int) types.OID { return oidOf(c.args[arg]) }
func (c call) text(arg int) string   { return c.args[arg].Bytes }

// typeAt returns the type whose OID is an argument, or the zero Type, which prints as ???.
func (c call) typeAt(arg int) types.Type { return c.typeOrNone(c.oid(arg)) }

// option returns a boolean argument, which is false if the signature lacks it.
func (c call) option(arg int) bool { return arg < len(c.args) && c.args[arg].IsTrue() }

func newCall(env *function.Env, argTypes []types.Type) (call, error) {
	catalog, ok := env.Names.(*Catalog)
	if !ok {
		return call{}, pgerr.Unsupported("calling a system function outside a session")
	}
	return call{Catalog: catalog, env: env, types: argTypes}, nil
}

// provide adds a function, stable unless its signatures say otherwise, that is computed one row at a time.
func provide(compute func(call) (types.Value, error), signatures ...string) {
	newKernel := func(env *function.Env) function.Kernel {
		return func(args []*vector.Vector, rows int, out *vector.Vector) error {
			c, err := newCall(env, each(args, func(v *vector.Vector) types.Type { return v.Type }))
			if err != nil {
				return err
			}
			c.args = make([]types.Value, len(args))
			for row := range rows {
				for i, arg := range args {
					c.args[i] = arg.Value(row)
				}
				value, err := compute(c)
				if err != nil {
					return err
				}
				out.AppendValue(value)
			}
			return nil
		}
	}
	for _, signature := range signatures {
		function.Define(signature, function.Function{Volatility: function.Stable, NewKernel: newKernel})
	}
}

// provideFact is provide for a function that cannot fail.
func provideFact(compute func(call) types.Value, signatures ...string) {
	provide(func(c call) (types.Value, error) { return compute(c), nil }, signatures...)
}

// provideConstant is provide for a function whose answer Winnow's objects can never change.
func provideConstant(value types.Value, signatures ...string) {
	provideFact(func(call) types.Value { return value }, signatures...)
}

// provideSet adds a function that returns a few rows.
func provideSet(compute func(call) [][]types.Value, signature string, columns ...function.Column) {
	provideRows(func(c call) ([][]types.Value, error) { return compute(c), nil }, signature, columns...)
}

// provideRows is provideSet for a function that can fail.
func provideRows(compute func(call) ([][]types.Value, error), signature string, columns ...function.Column) {
	expand := func(env *function.Env, argTypes []types.Type, args []types.Value) (function.RowSet, error) {
		c, err := newCall(env, argTypes)
		if err != nil {
			return nil, err
		}
		c.args = args
		rows, err := compute(c)
		if err != nil {
			return nil, err
		}
		return func(out []*vector.Vector, limit int) (int, error) {
			limit = min(limit, len(rows))
			for _, row := range rows[:limit] {
				(&vector.Batch{Columns: out}).AppendRow(row...)
			}
			rows = rows[limit:]
			return limit, nil
		}, nil
	}
	function.Define(signature, function.Function{Volatility: function.Stable, Expand: expand, Columns: columns})
}

func output(name string, of types.OID) function.Column {
	return function.Column{Name: name, Type: types.Of(of)}
}
