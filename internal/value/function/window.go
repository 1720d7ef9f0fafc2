package function

import "github.com/winnowdb/winnow/internal/value/types"

func init() {
	window := func(name string, result types.OID, args ...types.OID) {
		Register(&Function{Name: name, Args: args, Result: result, Window: true})
	}
	window("row_number", types.Int8OID)
	window("rank", types.Int8OID)
	window("dense_rank", types.Int8OID)
	window("percent_rank", types.Float8OID)
	window("cume_dist", types.Float8OID)
	window("ntile", types.Int4OID, types.Int4OID)
	for _, name := range []string{"lag", "lead"} {
		window(name, types.AnyElementOID, types.AnyElementOID)
		window(name, types.AnyElementOID, types.AnyElementOID, types.Int4OID)
		window(name, types.AnyCompatibleOID, types.AnyCompatibleOID, types.Int4OID, types.AnyCompatibleOID)
	}
	window("first_value", types.AnyElementOID, types.AnyElementOID)
	window("last_value", types.AnyElementOID, types.AnyElementOID)
	window("nth_value", types.AnyElementOID, types.AnyElementOID, types.Int4OID)
}
