package pgcatalog

import (
	"net/netip"
	"time"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

var (
	null = types.Null
	yes  = flag(true)
	no   = flag(false)
)

func text(s string) types.Value { return types.BytesValue(s) }
func flag(b bool) types.Value   { return types.BoolValue(b) }

// num returns an integer, an OID or a "char".
func num[N ~int | ~int16 | ~int32 | ~int64 | ~uint8 | ~uint32](n N) types.Value {
	return types.IntValue(int64(n))
}

func typeOID(t types.Type) types.Value { return num(t.OID()) }

func oidOf(v types.Value) types.OID { return types.OID(v.Int) }

func textOrNull(s string) types.Value { return pick(s != "", text(s), null) }

func timeOrNull(t time.Time) types.Value {
	return pick(!t.IsZero(), num(types.TimestampFromTime(t)), null)
}

func pick[T any](condition bool, then, otherwise T) T {
	if condition {
		return then
	}
	return otherwise
}

// list returns an array of an element type, or NULL if it would be empty.
func list(element types.OID, values []types.Value) types.Value {
	if len(values) == 0 {
		return null
	}
	array, _ := types.ArrayOf(types.Of(element))
	return types.PackArray(array, values...)
}

// catalogVector returns an int2vector or an oidvector, which count from 0.
func catalogVector(of types.OID, values []types.Value) types.Value {
	return types.Array{Lower: 0, Elements: values}.Pack(types.Of(of))
}

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func fieldList(fields []schema.FieldID) types.Value { return list(types.Int2OID, each(fields, num)) }

func inet(address netip.Addr) types.Value {
	if !address.IsValid() {
		return null
	}
	return types.Host(address.Unmap()).Value()
}
