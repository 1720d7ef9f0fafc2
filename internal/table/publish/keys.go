package publish

import (
	"github.com/winnowdb/winnow/internal/storage/iceberg"
	"github.com/winnowdb/winnow/internal/value/expr"
	"github.com/winnowdb/winnow/internal/value/types"
)

// keys returns those of the table's partition expressions that are one of Iceberg's transforms. A declared partition's only
// value is its OID.
func (s *subject) keys() (keys []iceberg.Key, _ error) {
	if s.table.Tree != nil {
		return nil, nil
	}
	columns := s.table.NewColumns()
	for at, key := range s.table.PartitionBy {
		e, err := s.access.Compiler.CompileExpr(key, s.table, columns, types.Type{})
		if err != nil {
			return nil, err
		}
		source, transform := e, iceberg.Identity
		if e.Op != expr.OpColumn {
			if source, transform = periodOf(e); source == nil || transform == iceberg.Identity {
				continue
			}
		}
		keys = append(keys, iceberg.Key{At: at, Type: e.Type, Column: expr.Position(columns, source.ID), Transform: transform})
	}
	return keys, nil
}

// periods has, for a unit, the shortest period that holds all of one.
var periods = map[types.Unit]iceberg.Transform{
	types.Microsecond: iceberg.Identity, types.Second: iceberg.Hour, types.Minute: iceberg.Hour, types.Hour: iceberg.Hour,
	types.Day: iceberg.Day, types.Month: iceberg.Month, types.Year: iceberg.Year,
}

// periodOf returns a column of dates or timestamps, and the shortest period that an expression is sure to share with it.
// The column is nil if there is none. Like Iceberg's transforms, partition expressions are computed in UTC.
func periodOf(e *expr.Expr) (column *expr.Expr, period iceberg.Transform) {
	if base := e.Type.Base; base != types.DateOID && base != types.TimestampOID && base != types.TimestampTZOID {
		return nil, ""
	}
	if period = iceberg.Identity; e.Type.Base == types.DateOID {
		period = iceberg.Day
	}
	var from *expr.Expr
	switch {
	case e.Op == expr.OpColumn:
		return e, period
	case e.Op == expr.OpCast && (e.Func == nil || e.Type.Mod == types.NoMod): // a precision would round up
		from = e.Args[0]
	case e.Op == expr.OpCall && e.Func.Floors != nil:
		from, period = e.Args[1], periods[e.Func.Floors(constants(e.Args))]
	}
	if from == nil || period == "" {
		return nil, ""
	}
	column, inner := periodOf(from)
	if period.IsFinerThan(inner) {
		period = inner
	}
	return column, period
}

// constants has NULL for each argument that is not one.
func constants(args []*expr.Expr) []types.Value {
	values := make([]types.Value, len(args))
	for i, arg := range args {
		if values[i] = types.Null; arg.Op == expr.OpConst {
			values[i] = arg.Value
		}
	}
	return values
}
