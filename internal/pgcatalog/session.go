package pgcatalog

import (
	"runtime"
	"slices"

	"github.com/winnowdb/winnow/internal/function"
	"github.com/winnowdb/winnow/internal/pgerr"
	"github.com/winnowdb/winnow/internal/settings"
	"github.com/winnowdb/winnow/internal/types"
	"github.com/winnowdb/winnow/internal/vector"
)

func init() {
	user := func(c *Catalog) types.Value { return text(c.User()) }
	function.Register(
		fact("current_user", types.NameOID, user),
		fact("session_user", types.NameOID, user),
		fact("current_database", types.NameOID, func(c *Catalog) types.Value { return text(c.Catalog().Object(c.Database()).Path().Name) }),
		fact("current_schema", types.NameOID, currentSchema),
		fact("pg_backend_pid", types.Int4OID, func(c *Catalog) types.Value { return types.IntValue(int64(c.Session.ProcessID())) }),
		fact("version", types.TextOID, func(*Catalog) types.Value {
			return text("PostgreSQL " + settings.ServerVersion + " (Winnow) on " + runtime.GOARCH + "-" + runtime.GOOS + ", compiled by " + runtime.Version())
		}),
		scalar("current_schemas", types.NameArrayOID, currentSchemas, types.BoolOID),
	)
}

// scalar returns a strict, stable function that is computed one row at a time from the statement's catalog.
func scalar(name string, result types.OID, compute func(*Catalog, []types.Value) (types.Value, error), args ...types.OID) *function.Function {
	newKernel := func(env *function.Env) function.Kernel {
		return func(args []*vector.Vector, rows int, out *vector.Vector) error {
			c, ok := env.Names.(*Catalog)
			if !ok {
				return pgerr.Unsupported("calling %s outside a session", name)
			}
			batch := vector.Batch{Columns: args, Rows: rows}
			for row := range rows {
				value, err := compute(c, batch.Row(row))
				if err != nil {
					return err
				}
				out.AppendValue(value)
			}
			return nil
		}
	}
	return &function.Function{Name: name, Args: args, Result: result, Volatility: function.Stable, NewKernel: newKernel}
}

// fact is scalar for a function that has no arguments and cannot fail.
func fact(name string, result types.OID, compute func(*Catalog) types.Value) *function.Function {
	return scalar(name, result, func(c *Catalog, _ []types.Value) (types.Value, error) { return compute(c), nil })
}

func currentSchema(c *Catalog) types.Value {
	if path := c.SearchPath(); len(path) > 0 {
		return text(path[0])
	}
	return types.Null
}

func currentSchemas(c *Catalog, args []types.Value) (types.Value, error) {
	path := c.SearchPath()
	if withImplicit := args[0].IsTrue(); withImplicit {
		path = slices.Insert(path, 0, catalogSchema)
		if temp := c.TempSchema(); c.Catalog().Namespace(c.Database(), temp) != nil && !slices.Contains(path, temp) {
			path = slices.Insert(path, 0, temp)
		}
	}
	names := make([]types.Value, len(path))
	for i, name := range path {
		names[i] = text(name)
	}
	return types.PackArray(types.Of(types.NameArrayOID), names...), nil
}
