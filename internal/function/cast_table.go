package function

import "github.com/winnowdb/winnow/internal/types"

// CastContext says where a cast may be applied without being written.
type CastContext uint8

// The contexts, from the most freely applied.
const (
	Implicit CastContext = iota
	Assignment
	Explicit
)

type castEntry struct {
	function *Function
	context  CastContext
}

var casts = map[[2]types.OID]castEntry{}

// LookupCast returns the cast between two types. Its function is nil when the value stays as it is.
func LookupCast(from, to types.OID) (f *Function, context CastContext, ok bool) {
	entry, ok := casts[[2]types.OID{from, to}]
	return entry.function, entry.context, ok
}
