package schema

import (
	_ "github.com/winnowdb/winnow/internal/value/aggregate" // registers the aggregates
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// SystemSchema holds what is built in. It is searched first, whatever the search path.
const SystemSchema = "pg_catalog"

// Types is the part of a Catalog that finds types.
type Types interface {
	// Type returns the type that pg_type has under a name.
	Type(name Name) (types.Type, bool)
	// TypeByOID returns a type, or an error with 42704.
	TypeByOID(oid types.OID) (types.Type, error)
}

// BuiltIns finds the types and functions that every database has. A Catalog embeds it.
type BuiltIns struct{}

// registeredName is how the registries know an object: with its schema, unless that is SystemSchema.
func registeredName(name Name) string {
	if name.Schema == "" || name.Schema == SystemSchema {
		return name.Name
	}
	return name.Schema + "." + name.Name
}

// Type implements Types.
func (BuiltIns) Type(name Name) (types.Type, bool) { return types.ByName(registeredName(name)) }

// TypeByOID implements Types.
func (BuiltIns) TypeByOID(oid types.OID) (types.Type, error) { return types.Lookup(oid) }

// Member implements Catalog.
func (BuiltIns) Member(types.OID) Member { return nil }

// FindMember implements Catalog.
func (BuiltIns) FindMember(Name, string) Member { return nil }

// Routines implements Catalog.
func (BuiltIns) Routines(Name) []*Routine { return nil }

// Functions implements Catalog.
func (BuiltIns) Functions(name Name) []*function.Function {
	return function.Lookup(registeredName(name))
}
