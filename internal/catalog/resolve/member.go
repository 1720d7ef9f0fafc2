package resolve

import (
	"slices"
	"strings"

	"github.com/winnowdb/winnow/internal/catalog/schema"
	"github.com/winnowdb/winnow/internal/value/types"
)

// Member implements [schema.Catalog]. Maintenance has no database, and follows pinned names into any.
func (r Resolver) Member(oid types.OID) schema.Member {
	if member, ok := r.scope.Catalog().Object(oid).(schema.Member); ok && (member.Path().Database == r.scope.Database() || r.scope.Database() == 0) {
		return member
	}
	return nil
}

// FindMember implements [schema.Catalog]. A schema that the role may not use has no members.
func (r Resolver) FindMember(name schema.Name, space string) schema.Member {
	paths, _ := r.Candidates(name)
	for _, path := range paths {
		path.Space = space
		if member, ok := r.scope.Catalog().Find(path).(schema.Member); ok {
			return member
		}
	}
	return nil
}

// Routines implements [schema.Catalog]. Of those that take the same types, the first on the search path hides the others.
func (r Resolver) Routines(name schema.Name) (visible []*schema.Routine) {
	all := r.scope.Catalog().Routines(r.scope.Database(), name.Name)
	if len(all) == 0 {
		return nil
	}
	paths, _ := r.Candidates(name)
	for _, path := range paths {
		for _, routine := range all {
			hides := func(earlier *schema.Routine) bool { return earlier.Path().Space == routine.Path().Space }
			if routine.Schema == path.Schema && !slices.ContainsFunc(visible, hides) {
				visible = append(visible, routine)
			}
		}
	}
	return visible
}

// Type implements [schema.Types].
func (r Resolver) Type(name schema.Name) (types.Type, bool) {
	if t, ok := r.BuiltIns.Type(name); ok {
		return t, true
	}
	if t, ok := schema.TypeOf(r.FindMember(name, "")); ok || !strings.HasPrefix(name.Name, "_") {
		return t, ok
	}
	name.Name = name.Name[1:]
	element, _ := schema.TypeOf(r.FindMember(name, ""))
	return types.ArrayOf(element)
}

// TypeByOID implements [schema.Types].
func (r Resolver) TypeByOID(oid types.OID) (types.Type, error) {
	t, ok := schema.TypeOf(r.Member(oid &^ types.ArrayOffset))
	switch {
	case !ok:
		return r.BuiltIns.TypeByOID(oid)
	case oid != t.OID():
		t, _ = types.ArrayOf(t)
	}
	return t, nil
}
