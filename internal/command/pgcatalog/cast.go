package pgcatalog

import (
	"sync"

	"github.com/winnowdb/winnow/internal/value/cast"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// firstCastOID starts the numbering of the casts, which ends below the OIDs that pg_dump takes for a user's.
const firstCastOID = 10000

// listedCasts adds to the registry's casts the one from each type to itself that applies a modifier.
var listedCasts = sync.OnceValue(func() []cast.Cast {
	casts := cast.All()
	for t := range types.BuiltIns() {
		if t.TakesModifier() {
			fit := &function.Function{Name: t.Info().Name, Args: []types.Type{t, types.Int4}, Result: t}
			casts = append(casts, cast.Cast{Source: t, Target: t, Function: fit, Context: cast.Implicit})
		}
	}
	return casts
})

func init() {
	define(2605, "pg_cast", "oid oid, castsource oid, casttarget oid, castfunc oid, castcontext char, castmethod char", func(l *listing) {
		for i, c := range listedCasts() {
			l.add(num(firstCastOID+i), typeOID(c.Source), typeOID(c.Target), num(procedures().oids[c.Function]),
				num("iae"[c.Context]), num(pick(c.Function == nil, 'b', 'f')))
		}
	})
}
