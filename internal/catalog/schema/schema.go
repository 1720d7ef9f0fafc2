// Package schema describes the objects of a database.
//
// Definitions are immutable: a change makes a new one. An expression within one is a [StoredExpr],
// and compiled when a statement needs it.
package schema

import (
	"strings"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/value/function"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Name is a name as a statement gives it. An empty Schema means the search path.
type Name struct {
	Database, Schema, Name string
}

// NameOf returns the name that has one to three parts.
func NameOf(parts []string) (Name, error) {
	if len(parts) > 3 {
		return Name{}, pgerr.New(pgerr.SyntaxError, "improper relation name (too many dotted names): %s", strings.Join(parts, "."))
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	return Name{parts[0], parts[1], parts[2]}, nil
}

// ParsePattern reads *, schema or schema.table, whose names are spelled as in SQL. An empty result stands for any name.
func ParsePattern(pattern string) (namespace, table string, _ error) {
	if pattern == "*" || pattern == "*.*" {
		return "", "", nil
	}
	parts, ok := types.SplitIdentifiers(strings.TrimSuffix(pattern, ".*"), '.')
	if !ok || len(parts) == 0 || len(parts) > 2 {
		return "", "", pgerr.New(pgerr.InvalidName, "invalid pattern %q", pattern).WithHint("A pattern is *, a schema, or schema.table.")
	}
	return parts[0], append(parts, "")[1], nil
}

// Catalog finds objects as one statement sees them.
type Catalog interface {
	Types
	// Functions returns every signature of a name or an operator's symbol.
	Functions(name Name) []*function.Function
	// Routines returns the users' functions that a name can mean.
	Routines(name Name) []*Routine
	// Lookup returns the relation of that name, or an error with 42P01.
	Lookup(name Name) (*Table, error)
	// ByOID returns a relation, or nil.
	ByOID(oid types.OID) *Table
	// Member returns what a schema of the database holds under an OID, or nil.
	Member(oid types.OID) Member
	// FindMember returns what a name means in a [Path.Space], or nil.
	FindMember(name Name, space string) Member
}
