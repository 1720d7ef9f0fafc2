package function

import (
	"slices"
	"sync"

	"github.com/winnowdb/winnow/internal/value/types"
	"github.com/winnowdb/winnow/internal/value/vector"
)

// Greatest and Least take arguments of the call's result type, and ignore those that are NULL.
var (
	Greatest = extremeArgument("GREATEST", 1)
	Least    = extremeArgument("LEAST", -1)
)

func init() {
	countNulls := func(wanted bool) Function {
		return Lift(func(c *Call) (count int64, _ error) {
			for _, arg := range c.Args {
				count += types.BoolInt(arg.IsNull(c.Row) == wanted)
			}
			return count, nil
		})
	}
	Define("num_nulls(any...) int4 nulls infallible", countNulls(true))
	Define("num_nonnulls(any...) int4 nulls infallible", countNulls(false))
	typeOf := Lift(func(c *Call) (int64, error) { return int64(c.Args[0].Type.OID()), nil })
	typeOf.TakesUnknown = true
	Define("pg_typeof(any) regtype stable nulls infallible", typeOf)
	Define("pg_column_size(any) int4 stable infallible", Lift(columnSize))
}

// columnSize gives the width of a type that has one, and otherwise the bytes of the value in memory and four for its length.
func columnSize(c *Call) (int64, error) {
	const lengthBytes = 4
	if width := c.Args[0].Type.Info().Length; width > 0 {
		return int64(width), nil
	}
	return lengthBytes + int64(len(c.Arg(0).Bytes)), nil
}

func extremeArgument(name string, sign int) *Function {
	f := Batchwise(func(c *Call, rows int) error {
		args, out := c.Args, c.Out
		if out.Type.Base == types.NumericOID && slices.ContainsFunc(args, func(arg *vector.Vector) bool { return !arg.IsScaled() || arg.Scale != args[0].Scale }) {
			out.TryWide()
		}
		for row := range rows {
			best := args[0]
			for _, arg := range args[1:] {
				if !arg.IsNull(row) && (best.IsNull(row) || sign*compareEntries(arg, best, row) > 0) {
					best = arg
				}
			}
			if out.AppendFrom(best, row); c.IsFull(out, rows) {
				return ErrBatchFull
			}
		}
		out.Narrow()
		return nil
	})
	f.TakesNulls = true
	return f.AsInfallible().TakingWide().Named(name)
}

// compareEntries orders the entries that two vectors of one type have in a row.
func compareEntries(a, b *vector.Vector, row int) int {
	switch {
	case a.Kind == types.Int && b.Kind == types.Int && a.Scale == b.Scale:
		return int(types.BoolInt(a.Ints[row] > b.Ints[row]) - types.BoolInt(a.Ints[row] < b.Ints[row]))
	case a.Kind == types.Bytes && b.Kind == types.Bytes:
		return types.CompareBytes(a.Type, a.Bytes(row), b.Bytes(row))
	case a.Type.Base == types.NumericOID:
		x, xFits := a.Wide(row)
		if y, yFits := b.Wide(row); xFits && yFits {
			return x.Compare(y)
		}
	}
	return types.Compare(a.Type, a.Value(row), b.Value(row))
}

// spreads keeps one result of Spread for each function, since expressions compare their functions by address.
var spreads sync.Map

// Spread returns the function for a call of f whose variadic arguments come as one array, or nil if there is none.
func Spread(f *Function) *Function {
	if !f.Variadic || f.NewKernel == nil {
		return nil
	}
	spread := *f
	spread.NewKernel = func(env *Env) Kernel {
		kernel := f.NewKernel(env)
		var result vector.Vector
		return func(args []*vector.Vector, rows int, out *vector.Vector) error {
			for row := range rows {
				single, ok := spreadRow(args, row)
				if result.Reset(out.Type); !ok && !f.SpreadsNull {
					result.AppendNull()
				} else if err := kernel(single, 1, &result); err != nil {
					return err
				}
				if out.AppendFrom(&result, 0); env.IsFull(out, rows) {
					return ErrBatchFull
				}
			}
			return nil
		}
	}
	stored, _ := spreads.LoadOrStore(f, &spread)
	return stored.(*Function)
}

// spreadRow returns a row's arguments, the last one's elements in place of it, and whether that is not NULL.
func spreadRow(args []*vector.Vector, row int) (single []*vector.Vector, ok bool) {
	array := args[len(args)-1]
	for _, arg := range args[:len(args)-1] {
		single = append(single, vector.FromValues(arg.Type, arg.Value(row)))
	}
	for _, element := range types.UnpackArray(array.Type, array.Value(row).Bytes).Elements {
		single = append(single, vector.FromValues(array.Type.Element(), element))
	}
	return single, !array.IsNull(row)
}
