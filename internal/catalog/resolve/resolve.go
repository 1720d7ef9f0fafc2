// Package resolve finds the object that a name means to one statement, by its search path and its role's rights.
package resolve

import (
	"slices"

	"github.com/winnowdb/winnow/internal/base/pgerr"
	"github.com/winnowdb/winnow/internal/catalog/auth"
	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/catalog/settings"
	"github.com/winnowdb/winnow/internal/catalog/snapshot"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Scope is what the meaning of a name depends on.
type Scope interface {
	Catalog() snapshot.Catalog
	Database() types.OID
	Settings() *settings.Values
	Rights() auth.Rights
	// TempSchema returns the name of the session's temporary schema, which need not exist.
	TempSchema() string
}

// Resolver is a [schema.Catalog] of the stored objects, and of the built-in types and functions.
type Resolver struct {
	schema.BuiltIns
	scope Scope
}

// In returns the resolver of a scope, whose later changes it follows.
func In(scope Scope) Resolver { return Resolver{scope: scope} }

func (r Resolver) namespace(name string) *schema.Namespace {
	return r.scope.Catalog().Namespace(r.scope.Database(), name)
}

// mayUse reports whether the current role may look up names in a schema.
func (r Resolver) mayUse(namespace *schema.Namespace) bool {
	return namespace.Temporary || r.scope.Rights().Has(namespace, schema.Usage)
}

// SearchPath returns those schemas of search_path that exist and that the role may use, in order.
func (r Resolver) SearchPath() []string {
	var path []string
	for _, name := range r.scope.Settings().SearchPath {
		switch name {
		case "$user":
			name = r.scope.Rights().Name
		case "pg_temp":
			name = r.scope.TempSchema()
		}
		if namespace := r.namespace(name); namespace != nil && r.mayUse(namespace) && !slices.Contains(path, name) {
			path = append(path, name)
		}
	}
	return path
}

// SchemaOf returns the schema that a qualified name gives, which need not exist. It refuses another
// database, and the temporary schema of another session.
func (r Resolver) SchemaOf(name schema.Name) (string, error) {
	if name.Database != "" && name.Database != r.scope.Catalog().Object(r.scope.Database()).Path().Name {
		return "", pgerr.New(pgerr.FeatureNotSupported, "cross-database references are not implemented: \"%s.%s.%s\"", name.Database, name.Schema, name.Name)
	}
	if temp := r.scope.TempSchema(); name.Schema == "pg_temp" || name.Schema == temp {
		return temp, nil
	}
	if namespace := r.namespace(name.Schema); namespace != nil && namespace.Temporary {
		return "", pgerr.New(pgerr.FeatureNotSupported, "cannot access temporary tables of other sessions")
	}
	return name.Schema, nil
}

// Candidates returns where a relation or an index of that name could be, in the order to look.
func (r Resolver) Candidates(name schema.Name) ([]schema.Path, error) {
	var namespaces []string
	if name.Schema != "" {
		only, err := r.SchemaOf(name)
		if err != nil {
			return nil, err
		}
		if namespace := r.namespace(only); namespace != nil && !r.mayUse(namespace) {
			return nil, r.scope.Rights().Require(namespace, schema.Usage)
		}
		namespaces = []string{only}
	} else if namespaces = r.SearchPath(); !slices.Contains(namespaces, r.scope.TempSchema()) {
		namespaces = slices.Insert(namespaces, 0, r.scope.TempSchema())
	}
	paths := make([]schema.Path, len(namespaces))
	for i, namespace := range namespaces {
		paths[i] = schema.Path{Database: r.scope.Database(), Schema: namespace, Name: name.Name}
	}
	return paths, nil
}

// Lookup implements [schema.Catalog].
func (r Resolver) Lookup(name schema.Name) (*schema.Table, error) {
	paths, err := r.Candidates(name)
	if err != nil {
		return nil, err
	}
	for _, path := range paths {
		if table, ok := r.scope.Catalog().Find(path).(*schema.Table); ok {
			return table, nil
		}
	}
	shown := name.Name
	if name.Schema != "" {
		shown = name.Schema + "." + name.Name
	}
	return nil, pgerr.New(pgerr.UndefinedTable, "relation \"%s\" does not exist", shown)
}

// ByOID implements [schema.Catalog].
func (r Resolver) ByOID(oid types.OID) *schema.Table {
	if table := r.scope.Catalog().Relation(oid); table != nil && table.Database == r.scope.Database() {
		return table
	}
	return nil
}
